#include "workers/exec/network/attempt.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int attempt_read_address(struct attempt *a, unsigned index)
{
	a->to_len = (socklen_t)a->q.args[index + 1];
	if (a->to_len < sizeof(sa_family_t) || a->to_len > sizeof(a->to))
		return EINVAL;
	/* No address needs more, and so the rest of ours stays zero and ends a path. */
	if (a->to_len > sizeof(a->to.local))
		a->to_len = sizeof(a->to.local);
	const ssize_t got = question_read(&a->q, a->q.args[index], &a->to, a->to_len);

	if (got != (ssize_t)a->to_len)
		return got < 0 ? errno : EFAULT;
	if (a->to.any.sa_family != AF_INET && a->to.any.sa_family != AF_INET6)
		return 0;
	return address_from_socket(&a->to, a->to_len, &a->address) ? 0 : EINVAL;
}

/* Makes `to` name exactly what was checked. */
static void aim(struct attempt *a)
{
	const size_t v4_size = sizeof(a->to.v4.sin_addr), v6_size = sizeof(a->to.v6.sin6_addr);

	if (a->file >= 0) {
		a->to.local = (struct sockaddr_un){ AF_UNIX };
		a->to_len = sizeof(a->to.local);
		snprintf(a->to.local.sun_path, sizeof(a->to.local.sun_path), "/proc/self/fd/%d",
			 a->file);
	} else if (a->to.any.sa_family == AF_INET) {
		memcpy(&a->to.v4.sin_addr, a->address.bytes, v4_size);
	} else if (a->address.family == AF_INET) {
		memcpy(a->to.v6.sin6_addr.s6_addr + v6_size - v4_size, a->address.bytes, v4_size);
	} else if (a->address.family == AF_INET6) {
		memcpy(&a->to.v6.sin6_addr, a->address.bytes, v6_size);
	}
}

void attempt_finish(struct attempt *a, int error)
{
	question_answer(&a->q, 0, error);
	a->state = ATTEMPT_DONE;
}

/* `status` is 0 or EINPROGRESS. */
static void succeed(struct attempt *a, int status)
{
	a->has_connected = true;
	attempt_finish(a, a->socket.is_substitute && !socket_replace(&a->q, a->socket.fd) ? errno
											  : status);
}

static void on_in_progress(struct attempt *a)
{
	struct pollfd outcome = { a->socket.fd, POLLOUT, 0 };
	const bool is_settled = poll(&outcome, 1, 0) > 0; /* as is usual on loopback */

	/*
	 * The command could abort a substitute that is still connecting, and listen on it. So it
	 * gets one early only if that is tied to the loopback device.
	 */
	if (a->socket.blocks ||
	    (a->socket.is_substitute && (is_settled || !address_is_loopback(&a->address) ||
					 !socket_tie_to_loopback(a->socket.fd))))
		a->state = ATTEMPT_CONNECTING;
	else if (outcome.revents & POLLERR)
		attempt_finish(a, EINPROGRESS); /* the caller will read the error */
	else
		succeed(a, EINPROGRESS);
}

void attempt_dial(struct attempt *a)
{
	const int fd = a->socket.fd, flags = fcntl(fd, F_GETFL);

	aim(a);
	fcntl(fd, F_SETFL, flags | O_NONBLOCK);
	const int error = connect(fd, &a->to.any, a->to_len) == 0 ? 0 : errno;

	fcntl(fd, F_SETFL, flags);
	if (error == 0)
		succeed(a, 0);
	else if (error == EINPROGRESS || (error == EALREADY && a->socket.blocks))
		on_in_progress(a);
	else if (error == EAGAIN && a->socket.blocks && a->socket.family == AF_UNIX)
		a->state = ATTEMPT_RETRYING;
	else
		attempt_finish(a, error);
}

void attempt_complete(struct attempt *a)
{
	/* A second connect() gives the outcome of the first, and updates the socket's state. */
	if (connect(a->socket.fd, &a->to.any, a->to_len) == 0 || errno == EISCONN)
		succeed(a, 0);
	else
		attempt_finish(a, errno);
}

void attempt_free(struct attempt *a)
{
	close_at(&a->socket.fd);
	close_at(&a->file);
	free(a->path);
}
