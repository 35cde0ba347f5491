/* The agent's proxy takes only a whole CONNECT request, and leaves what follows it unread. */
#include "tests/fuzz/fuzz.h"

#include <sys/mman.h>
#include <unistd.h>

#include "supervisor/agent_proxy.h"

void fuzz(struct task *t, struct input *in)
{
	AUTO_FD int client = memfd_create("request", MFD_CLOEXEC);
	struct authority target;

	CHECK(write_all(client, in->data, in->len) && lseek(client, 0, SEEK_SET) == 0);
	if (!agent_proxy_read_target(client, &target))
		return;
	const char *end = memmem(in->data, in->len, "\r\n\r\n", 4);

	CHECK(end && lseek(client, 0, SEEK_CUR) == end + 4 - in->data);
	CHECK(target.has_port && text_starts(input_text(t, in), "CONNECT "));
}
