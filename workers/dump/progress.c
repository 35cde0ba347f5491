#include "workers/dump/progress.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "ipc/wire/frame.h"

static struct {
	int admin;
	pid_t reporter;
	int64_t due_ms;
	_Atomic size_t *bytes;
} progress;

_Atomic size_t *progress_shared_counter(void)
{
	void *counter = mmap(NULL, sizeof(_Atomic size_t), PROT_READ | PROT_WRITE,
			     MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (counter == MAP_FAILED)
		die("cannot share memory: %s", strerror(errno));
	return counter;
}

void progress_begin(int admin)
{
	progress.admin = admin;
	progress.reporter = getpid();
	progress.due_ms = now_ms() + PROGRESS_INTERVAL_MS;
	progress.bytes = progress_shared_counter();
}

void progress_add(size_t bytes)
{
	if (!progress.bytes)
		return;
	const size_t total = atomic_fetch_add(progress.bytes, bytes) + bytes;

	if (now_ms() < progress.due_ms || getpid() != progress.reporter)
		return;
	AUTO_FRAME struct frame frame = { .verb = VERB_PROGRESS, .body = json_new_object() };

	progress.due_ms = now_ms() + PROGRESS_INTERVAL_MS;
	put_int(frame.body, "bytes", (int64_t)total);
	if (!frame_send(progress.admin, &frame))
		die("the admin worker has gone");
}
