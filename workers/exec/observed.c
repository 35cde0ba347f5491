#include "workers/exec/observed.h"

#include <errno.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/socket.h>

#include "ipc/wire/frame.h"

/* Returns the port, or 0. A container comes by another address than loopback. */
static uint16_t send_listener(struct task *t, int front, bool for_container)
{
	struct sockaddr_in own = { AF_INET,
				   0,
				   { htonl(for_container ? INADDR_ANY : INADDR_LOOPBACK) } };
	socklen_t size = sizeof(own);
	AUTO_FD int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (listener >= 0 && bind(listener, (const struct sockaddr *)&own, size) == 0 &&
	    listen(listener, SOMAXCONN) == 0 &&
	    getsockname(listener, (struct sockaddr *)&own, &size) == 0 &&
	    frame_send(front,
		       &(struct frame){ VERB_OBSERVER_LISTENER, .fds = { { listener }, 1 } }))
		return ntohs(own.sin_port);
	task_set_error(t, E_SPAWN_FAILED, "cannot listen for the command's connections: %s",
		       strerror(errno));
	return 0;
}

static void allow(struct task *t, struct watch *watch, uint16_t port)
{
	const struct destinations *before = watch->allowed;
	struct destinations *after = task_alloc(t, 1, sizeof(*after));

	*after = *before;
	after->items = task_alloc(t, ++after->count, sizeof(*after->items));
	after->items[0] = (struct destination){ NULL, { AF_INET, port, { 127, 0, 0, 1 } }, true };
	for (size_t i = 0; i < before->count; i++)
		after->items[i + 1] = before->items[i];
	watch->allowed = after;
}

/* Only the observer's own connections to the server use TLS, and the URL's other options. */
const char *observed_divert(struct task *t, int front, struct watch *watch,
			    const struct exec_args *args, const char *url, json_object **options)
{
	const char *host = args->local_container ? "host.docker.internal" : "127.0.0.1";
	const char *after_login = strchr(url, '@'),
		   *path = strchr(after_login ? after_login : "", '/');
	const uint16_t port = path ? send_listener(t, front, args->local_container) : 0;
	json_object *diverted = task_object(t);

	if (port == 0) {
		task_set_error(t, E_WORKER_FAILED, "the exec worker got a malformed credential");
		return NULL;
	}
	allow(t, watch, port);
	put_string(diverted, "host", host);
	put_string(diverted, "port", task_decimal(t, port));
	put_string(diverted, "user", get_string(*options, "user"));
	put_string(diverted, "dbname", get_string(*options, "dbname"));
	put_string(diverted, "sslmode", "disable");
	*options = diverted;
	return task_printf(t, "%.*s@%s:%u%.*s?sslmode=disable", (int)(after_login - url), url, host,
			   port, (int)strcspn(path, "?"), path);
}
