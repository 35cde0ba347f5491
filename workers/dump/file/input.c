#include "workers/dump/file/input.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "workers/dump/progress.h"

static void close_input(void *input)
{
	gzclose(input);
}

gzFile input_open(struct task *t, int fd)
{
	lseek(fd, 0, SEEK_SET); /* which a pipe refuses */
	gzFile input = gzdopen(dup(fd), "rb");

	if (!input || gzbuffer(input, KIB(64)) != 0)
		die("cannot open the dump: %s", strerror(errno));
	return task_own(t, input, close_input);
}

bool input_read(struct task *t, gzFile input, struct buf *out, size_t count)
{
	const int got = gzread(input, buf_reserve(out, count), (unsigned)count);
	const int cause = errno;
	int status = Z_OK;

	gzerror(input, &status);
	if (status == Z_ERRNO)
		return fail(t, E_INVALID_DUMP, "cannot read the dump: %s", strerror(cause));
	if (status != Z_OK || got < 0)
		return fail(t, E_INVALID_DUMP, "the dump is %s: its gzip data is not whole",
			    status == Z_BUF_ERROR ? "cut short" : "damaged");
	buf_resize(out, out->len + (size_t)got);
	progress_add((size_t)got);
	return true;
}
