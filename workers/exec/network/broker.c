#include "workers/exec/network/broker.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include "ipc/base/path.h"
#include "ipc/base/text.h"
#include "ipc/wire/channel.h"
#include "policy/enforce/exec_lists.h"
#include "policy/enforce/landlock.h"
#include "workers/exec/confine/domain.h"
#include "workers/exec/network/listeners.h"
#include "workers/exec/network/refusals.h"
#include "workers/exec/network/sockets.h"
#include "workers/exec/resolver/resolver.h"

enum {
	DNS_PORT = 53,
	RETRY_MS = 10,
};

union socket_address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
	struct sockaddr_un local;
	struct sockaddr_storage storage;
};

/* One call of connect(). */
struct attempt {
	enum {
		DONE,
		CHECKING,   /* the resolver has been asked */
		CONNECTING, /* until the socket is writable */
		RETRYING,   /* a Unix socket's queue is full */
	} state;
	struct question q;
	struct held_socket socket;
	union socket_address to; /* our copy, which is what is checked and used */
	socklen_t to_len;
	struct address address; /* if `to` is an IP address */
	int file;		/* if it is a path: the socket that was checked, with O_PATH */
	bool is_server;
	bool is_free_port;
};

struct broker {
	const struct plan *plan;
	const struct destinations *allowed;
	int resolver;
	bool only_watches;
	bool connected;
	bool was_blind; /* a caller's memory could not be read */
	struct listeners listeners;
	struct refusals refusals;
	struct attempt attempts[BROKER_MAX_ATTEMPTS];
	size_t count;
};

static void on_alarm(int number)
{
	(void)number;
}

struct broker *broker_new(struct task *t, const struct plan *plan,
			  const struct destinations *allowed, int resolver)
{
	struct broker *b = task_alloc(t, 1, sizeof(*b));

	b->plan = plan;
	b->allowed = allowed;
	b->resolver = resolver;
	b->only_watches = resolver < 0;
	if (resolver >= 0)
		fcntl(resolver, F_SETFL, O_NONBLOCK);
	sigaction(SIGALRM, &(const struct sigaction){ .sa_handler = on_alarm }, NULL);
	return b;
}

bool broker_has_room(const struct broker *b)
{
	return b->count < BROKER_MAX_ATTEMPTS;
}

static void finish(struct attempt *a, int error)
{
	question_answer(&a->q, 0, error);
	a->state = DONE;
}

static void succeed(struct broker *b, struct attempt *a, int error)
{
	b->connected |= a->is_server;
	if (a->address.family && address_is_loopback(&a->address) && a->socket.type == SOCK_STREAM)
		refusals_forget_port(&b->refusals, a->address.port);
	finish(a, a->socket.is_substitute && !socket_replace(&a->q, a->socket.fd) ? errno : error);
}

/* Starts the connection without blocking. The caller waits for it only if its socket would. */
static void dial(struct broker *b, struct attempt *a)
{
	const int fd = a->socket.fd, flags = fcntl(fd, F_GETFL);
	const bool waits = !(flags & O_NONBLOCK);

	fcntl(fd, F_SETFL, flags | O_NONBLOCK);
	int error = connect(fd, &a->to.any, a->to_len) == 0 ? 0 : errno;
	struct pollfd outcome = { fd, POLLOUT, 0 };

	fcntl(fd, F_SETFL, flags);
	if (waits && (error == EINPROGRESS || error == EALREADY))
		a->state = CONNECTING;
	else if (waits && error == EAGAIN && a->socket.family == AF_UNIX)
		a->state = RETRYING;
	/* On loopback a refusal is already there, for the caller to read. */
	else if (error == 0 || (error == EINPROGRESS && poll(&outcome, 1, 0) >= 0 &&
				!(outcome.revents & POLLERR)))
		succeed(b, a, error);
	else
		finish(a, error);
}

static bool ask_resolver(const struct broker *b, struct resolver_request request, int fd)
{
	return channel_send(b->resolver, &request, sizeof(request),
			    &(const struct fd_list){ { fd }, fd >= 0 });
}

/* Puts a channel to the resolver in the place of a socket that was meant for a name server. */
static void divert_dns(const struct broker *b, struct attempt *a)
{
	const bool is_stream = a->socket.type == SOCK_STREAM;
	int ends[2] = { -1, -1 };
	const bool made =
		socketpair(AF_UNIX, (is_stream ? SOCK_STREAM : SOCK_SEQPACKET) | SOCK_CLOEXEC, 0,
			   ends) == 0;
	AUTO_FD int ours = ends[0];
	AUTO_FD int theirs = ends[1];

	finish(a,
	       made &&
			       ask_resolver(
				       b, (struct resolver_request){ 0, VERB_SERVE_DNS, is_stream },
				       ours) &&
			       socket_replace(&a->q, theirs)
		       ? 0
		       : ECONNREFUSED);
}

static void refuse_tcp(struct broker *b, struct attempt *a, const char *name)
{
	AUTO_FREE char *text = name && name[0] ? xasprintf("%s:%u", name, a->address.port)
					       : address_to_text(&a->address);

	refusals_add(&b->refusals, a->is_free_port ? REFUSED_FREE_PORT : REFUSED_TCP, text,
		     a->address.port);
	finish(a, a->is_free_port ? ECONNREFUSED : EACCES);
}

static void connect_ip(struct broker *b, struct attempt *a)
{
	const struct destination *given = destinations_find(b->allowed, &a->address);
	const bool is_udp = a->socket.type == SOCK_DGRAM;
	const enum port_owner owner = !given && !is_udp && address_is_loopback(&a->address)
					      ? listeners_find_owner(&b->listeners, a->address.port)
					      : PORT_FOREIGN;

	a->is_server = given && given->is_server && !is_udp;
	a->is_free_port = owner == PORT_FREE;
	if (a->address.port == DNS_PORT && (is_udp || (!given && owner != PORT_OWN)))
		divert_dns(b, a);
	/* Connecting a UDP socket sends nothing. libc does it to rank a name's addresses. */
	else if (given || is_udp || owner == PORT_OWN)
		dial(b, a);
	else if (ask_resolver(
			 b, (struct resolver_request){ a->q.id, VERB_CHECK_ADDRESS, 0, a->address },
			 -1))
		a->state = CHECKING;
	else
		refuse_tcp(b, a, NULL);
}

/* Returns where a Unix socket's address leads, from the caller's working directory. */
static const char *socket_path(struct task *t, const struct attempt *a)
{
	const char *given = a->to.local.sun_path;
	AUTO_FREE char *cwd = question_proc_path(&a->q, "cwd", -1);

	if (text_starts(given, "/proc/self/"))
		given = task_printf(t, "/proc/%d/%s", a->q.thread, given + strlen("/proc/self/"));
	return path_resolve(t, given[0] == '/' ? given : path_join(t, cwd, given));
}

static bool is_unreported(const char *path)
{
	for (const struct list_rule *rule = exec_unreported_sockets; rule->name; rule++)
		if (path_within(path, rule->name))
			return true;
	return false;
}

static void connect_path(struct broker *b, struct attempt *a)
{
	AUTO_TASK struct task t = task_new();
	const struct plan *plan = b->plan;
	const char *path = socket_path(&t, a);
	const bool is_own =
		path_within_any(path, plan->writable) || path_within_any(path, plan->private_dirs);
	const bool is_allowed =
		(is_own || path_within_any(path, plan->sockets)) &&
		(path_within_any(path, plan->private_dirs) || !path_within_any(path, plan->hidden));

	a->file = is_allowed ? path_open_exact(path, O_PATH) : -1;
	const int error = is_allowed ? errno : path_exists(path) ? EACCES : ENOENT;

	/* In a private /tmp, another Postgres's socket is simply not there. */
	if (is_allowed
		    ? a->file < 0 && strstr(path, "/.s.PGSQL.") && !path_within(path, plan->tmp) &&
			      !path_within_any(path, plan->sockets)
		    : !is_unreported(path))
		refusals_add(&b->refusals, REFUSED_UNIX, path, 0);
	if (a->file < 0) {
		finish(a, error);
		return;
	}
	a->is_server = text_equal(path, b->allowed->server_socket);
	a->to = (union socket_address){ .local.sun_family = AF_UNIX };
	a->to_len = sizeof(a->to.local);
	snprintf(a->to.local.sun_path, sizeof(a->to.local.sun_path), "/proc/self/fd/%d", a->file);
	dial(b, a);
}

/* Only Landlock can tell the command's own abstract sockets from others'. */
static void connect_abstract(struct broker *b, struct attempt *a)
{
	if (landlock_abi() >= LANDLOCK_SCOPES_ABI) {
		dial(b, a);
		return;
	}
	AUTO_FREE char *name = xasprintf("@%s", a->to.local.sun_path + 1);

	refusals_add(&b->refusals, REFUSED_UNIX, name, 0);
	finish(a, EACCES);
}

/* Reads the address that is argument `index` of the call. Returns 0, or an errno value. */
static int read_address(struct broker *b, struct attempt *a, unsigned index)
{
	a->to_len = (socklen_t)a->q.args[index + 1];
	if (a->to_len < sizeof(sa_family_t) || a->to_len > sizeof(a->to))
		return EINVAL;
	/* No address needs more, and so the rest of ours stays zero and ends a path. */
	if (a->to_len > sizeof(a->to.local))
		a->to_len = sizeof(a->to.local);
	const ssize_t got = question_read(&a->q, a->q.args[index], &a->to, a->to_len);

	b->was_blind |= got < 0 && (errno == EACCES || errno == EPERM);
	if (got != (ssize_t)a->to_len)
		return got < 0 ? errno : EFAULT;
	if (a->to.any.sa_family != AF_INET && a->to.any.sa_family != AF_INET6)
		return 0;
	if (!address_from_socket(&a->to, a->to_len, &a->address))
		return EINVAL;
	a->address = address_as_target(a->address);
	/* The kernel would send a connection to 0.0.0.0 wherever the socket is bound. */
	if (a->to.any.sa_family == AF_INET)
		memcpy(&a->to.v4.sin_addr, a->address.bytes, sizeof(a->to.v4.sin_addr));
	else if (a->address.family == AF_INET)
		memcpy(a->to.v6.sin6_addr.s6_addr + 12, a->address.bytes,
		       sizeof(a->to.v4.sin_addr));
	else
		memcpy(&a->to.v6.sin6_addr, a->address.bytes, sizeof(a->to.v6.sin6_addr));
	return 0;
}

static void watch_connect(struct broker *b, const struct attempt *a)
{
	AUTO_TASK struct task t = task_new();
	const struct destination *given = destinations_find(b->allowed, &a->address);

	b->connected |= a->to.any.sa_family == AF_UNIX
				? text_equal(socket_path(&t, a), b->allowed->server_socket)
				: given && given->is_server;
	question_continue(&a->q);
}

static void on_connect(struct broker *b, struct attempt *a)
{
	const int error = read_address(b, a, 1);
	const int family = a->to.any.sa_family;

	if (b->only_watches)
		watch_connect(b, a);
	else if (error || !socket_hold(&a->q, &a->socket))
		finish(a, error ? error : errno);
	else if (family == AF_INET || family == AF_INET6)
		connect_ip(b, a);
	else if (family == AF_UNIX && a->to.local.sun_path[0])
		connect_path(b, a);
	else if (family == AF_UNIX)
		connect_abstract(b, a);
	/* These reach nobody: the first undoes a connection, and the second talks to the kernel. */
	else if ((family == AF_UNSPEC || family == AF_NETLINK) && a->socket.is_substitute)
		finish(a, 0);
	else if (family == AF_UNSPEC || family == AF_NETLINK)
		dial(b, a);
	else
		finish(a, EAFNOSUPPORT);
}

/* No UDP socket of the command's can send, so this only gives the refusal a name. */
static void on_sendto(struct broker *b, struct attempt *a)
{
	if (read_address(b, a, 4) != 0 || !a->address.family || !socket_hold(&a->q, &a->socket) ||
	    a->socket.type != SOCK_DGRAM) {
		question_continue(&a->q);
		return;
	}
	AUTO_FREE char *address = address_to_text(&a->address);
	AUTO_FREE char *text = xasprintf("udp://%s", address);

	refusals_add(&b->refusals, REFUSED_UDP, text, a->address.port);
	finish(a, EACCES);
}

static void on_socket(const struct question *q)
{
	const int family = (int)q->args[0], type = (int)q->args[1], protocol = (int)q->args[2];

	if ((family != AF_INET && family != AF_INET6) || (protocol && protocol != IPPROTO_UDP)) {
		question_answer(q, 0, EACCES);
		return;
	}
	AUTO_FD int fd = socket_new_mute(family, type);
	const int number = fd < 0 ? -1 : question_give(q, fd, -1, type & SOCK_CLOEXEC);

	question_answer(q, number, number < 0 ? errno : 0);
}

/* Frees the attempts that are done. */
static void sweep(struct broker *b)
{
	size_t kept = 0;

	for (struct attempt *a = b->attempts; a < b->attempts + b->count; a++) {
		if (a->state != DONE) {
			b->attempts[kept++] = *a;
			continue;
		}
		close_at(&a->socket.fd);
		close_at(&a->file);
	}
	b->count = kept;
}

/*
 * Nothing here should block, but the command shares its sockets' flags with us and could make it
 * so. The alarm ends such a call, and the command's time limit stays in force.
 */
bool broker_take(struct broker *b, const struct question *q)
{
	struct attempt *a = &b->attempts[b->count++];
	bool taken = true;

	*a = (struct attempt){ DONE, *q, .socket.fd = -1, .file = -1 };
	alarm(1);
	if (q->call == SYS_connect)
		on_connect(b, a);
	else if (q->call == SYS_listen)
		listeners_answer(&b->listeners, b->allowed, q);
	else if (q->call == SYS_sendto)
		on_sendto(b, a);
	else if (q->call == SYS_socket)
		on_socket(q);
	else
		taken = false;
	sweep(b);
	alarm(0);
	return taken;
}

size_t broker_poll(const struct broker *b, struct pollfd *fds, int64_t *deadline_ms)
{
	for (size_t i = 0; i < b->count; i++) {
		const struct attempt *a = &b->attempts[i];

		fds[i] = (struct pollfd){ a->state == CONNECTING ? a->socket.fd : -1, POLLOUT, 0 };
		if (a->state == RETRYING && now_ms() + RETRY_MS < *deadline_ms)
			*deadline_ms = now_ms() + RETRY_MS;
	}
	fds[b->count] = (struct pollfd){ b->resolver, POLLIN, 0 };
	return b->count + 1;
}

static void on_writable(struct broker *b, struct attempt *a)
{
	int error = EIO;

	getsockopt(a->socket.fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){ sizeof(error) });
	/* A second connect() completes the first, as far as the socket's own state goes. */
	if (error == 0 && connect(a->socket.fd, &a->to.any, a->to_len) != 0 && errno != EISCONN)
		error = errno;
	if (error)
		finish(a, error);
	else
		succeed(b, a, 0);
}

/* If the resolver has gone, what it was asked is refused. */
static void on_resolver(struct broker *b)
{
	struct resolver_reply reply = { 0 };

	if (!channel_receive(b->resolver, &reply, sizeof(reply), NULL))
		close_at(&b->resolver);
	reply.name[sizeof(reply.name) - 1] = '\0';
	for (struct attempt *a = b->attempts; a < b->attempts + b->count; a++) {
		if (a->state != CHECKING || (b->resolver >= 0 && a->q.id != reply.id))
			continue;
		a->is_server = reply.is_server;
		if (b->resolver >= 0 && reply.is_allowed)
			dial(b, a);
		else
			refuse_tcp(b, a, reply.name);
	}
}

void broker_step(struct broker *b, const struct pollfd *fds)
{
	if (b->count == 0 && !fds[0].revents)
		return;
	for (size_t i = 0; i < b->count; i++) {
		struct attempt *a = &b->attempts[i];

		alarm(1);
		if (!question_is_open(&a->q))
			a->state = DONE;
		else if (a->state == RETRYING)
			dial(b, a);
		else if (fds[i].revents)
			on_writable(b, a);
	}
	alarm(1);
	if (fds[b->count].revents)
		on_resolver(b);
	sweep(b);
	alarm(0);
}

/* Whether a broker that only watches would recognise the server, which it can by address alone. */
static bool knows_server(const struct broker *b)
{
	for (size_t i = 0; b->only_watches && i < b->allowed->count; i++)
		if (b->allowed->items[i].is_server && b->allowed->items[i].name)
			return false;
	return true;
}

void broker_report(struct task *t, const struct broker *b, bool saw_all)
{
	const bool is_known =
		b->connected || (saw_all && knows_server(b) && !(b->only_watches && b->was_blind));

	put(t->result, "connected", is_known ? json_object_new_boolean(b->connected) : NULL);
	refusals_report(t, &b->refusals, is_known && !b->connected);
	if (b->was_blind && !b->only_watches)
		task_warn(t,
			  "A connection was refused because its address could not be read: the "
			  "program forbids tracing, or kernel.yama.ptrace_scope is above 1. Only "
			  "--allow-network any allows it.");
}
