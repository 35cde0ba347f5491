#include "supervisor/dedicated/sockets.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

#include "policy/enforce/policy.h"
#include "policy/enforce/question.h"

enum {
	TYPE_MASK = 0xf /* of socket()'s second argument, without its flags */
};

static bool listen_on_port(struct task *t, struct sockets *sockets, unsigned port)
{
	errno = EINVAL;
	if (port < DEDICATED_FIRST_PORT || port > DEDICATED_LAST_PORT)
		return false;
	for (size_t i = 0; i < sockets->addresses.count; i++) {
		const int fd = addresses_bind(sockets->addresses.items[i], port);

		if (fd < 0 || listen(task_own_fd(t, fd), SOMAXCONN) != 0)
			return false;
		sockets->listeners[i] = fd;
	}
	sockets->port = port;
	return true;
}

static bool open_statistics(struct task *t, struct sockets *sockets)
{
	struct sockaddr_in self = { .sin_family = AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	socklen_t size = sizeof(self);
	const int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	return fd >= 0 && (sockets->statistics = task_own_fd(t, fd)) >= 0 &&
	       bind(fd, (const struct sockaddr *)&self, size) == 0 &&
	       getsockname(fd, (struct sockaddr *)&self, &size) == 0 &&
	       connect(fd, (const struct sockaddr *)&self, size) == 0;
}

bool sockets_open(struct task *t, const struct dedicated_request *request, struct sockets *sockets)
{
	*sockets = (struct sockets){ .statistics = -1, .questions = -1 };
	if (!addresses_parse(t, request->addresses, &sockets->addresses))
		return false;
	for (size_t i = 0; i < DEDICATED_PORT_CHOICES && sockets->port == 0; i++)
		listen_on_port(t, sockets, request->ports[i]);
	if (sockets->port == 0 || (request->major < 15 && !open_statistics(t, sockets)))
		return fail(t, E_DEDICATED_UNAVAILABLE, "cannot listen on a port from %d to %d: %s",
			    DEDICATED_FIRST_PORT, DEDICATED_LAST_PORT, strerror(errno));
	if (!policy_tighten_ordered(t, ROLE_DEDICATED, (const char *const[]){ "sockets", NULL },
				    &sockets->questions))
		return false;
	task_own_fd(t, sockets->questions);
	return true;
}

void sockets_answer(struct sockets *sockets)
{
	struct question q;
	int fd = -1;

	if (!question_receive(sockets->questions, &q))
		return;
	if ((q.args[1] & TYPE_MASK) == SOCK_STREAM && sockets->given < sockets->addresses.count)
		fd = sockets->listeners[sockets->given++];
	else if ((q.args[1] & TYPE_MASK) == SOCK_DGRAM && q.args[0] == AF_INET)
		fd = sockets->statistics;
	const int number = fd < 0 ? -1 : question_give(&q, fd, -1, false);

	question_answer(&q, number, number < 0 ? EAFNOSUPPORT : 0);
}
