#include "workers/exec/network/broker.h"

#include <errno.h>
#include <fcntl.h>
#include <ifaddrs.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "ipc/base/address.h"
#include "ipc/base/path.h"
#include "ipc/base/text.h"
#include "ipc/wire/channel.h"
#include "policy/enforce/exec_lists.h"
#include "workers/exec/network/attempt.h"
#include "workers/exec/network/listeners.h"
#include "workers/exec/network/refusals.h"
#include "workers/exec/resolver/resolver.h"

enum {
	DNS_PORT = 53,
	RETRY_MS = 10,
};

struct broker {
	const struct plan *plan;
	const struct destinations *allowed;
	struct destination later[3]; /* the endpoint for leases, and their server */
	size_t later_count;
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

void broker_allow(struct broker *b, struct destination destination)
{
	if (b->later_count < COUNT_OF(b->later))
		b->later[b->later_count++] = destination;
}

static const struct destination *find_allowed(const struct broker *b, const struct address *address)
{
	for (size_t i = 0; i < b->later_count; i++)
		if (address_equal(&b->later[i].address, address))
			return &b->later[i];
	return destinations_find(b->allowed, address);
}

bool broker_has_room(const struct broker *b)
{
	return b->count < BROKER_MAX_ATTEMPTS;
}

static bool ask_resolver(const struct broker *b, struct resolver_request request, int fd)
{
	return channel_send(b->resolver, &request, sizeof(request),
			    &(const struct fd_list){ { fd }, fd >= 0 });
}

/* Puts a channel to the resolver in the place of a socket that was meant for a name server. */
static void divert_dns(const struct broker *b, struct attempt *a)
{
	const struct resolver_request request = { 0, VERB_SERVE_DNS,
						  a->socket.type == SOCK_STREAM };
	const int type = request.is_stream ? SOCK_STREAM : SOCK_SEQPACKET;
	int ends[2] = { -1, -1 };
	const bool diverted = socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends) == 0 &&
			      ask_resolver(b, request, ends[0]) && socket_replace(&a->q, ends[1]);

	close_at(&ends[0]);
	close_at(&ends[1]);
	attempt_finish(a, diverted ? 0 : ECONNREFUSED);
}

/* Where nobody listens, the caller gets the error that it would have got anyway. */
static void refuse(struct broker *b, struct attempt *a, enum refusal_kind kind, const char *address)
{
	refusals_add(&b->refusals, kind, address, a->address.port, a->is_unanswered);
	attempt_finish(a, a->is_unanswered ? ECONNREFUSED : EACCES);
}

static void refuse_tcp(struct broker *b, struct attempt *a, const char *name)
{
	AUTO_FREE char *text =
		name[0] ? xasprintf("%s:%u", name, a->address.port) : address_to_text(&a->address);

	refuse(b, a, REFUSED_TCP, text);
}

static bool is_this_machine(const struct address *address)
{
	struct ifaddrs *list = NULL;
	struct address one;
	bool found = address_is_loopback(address);

	if (found || getifaddrs(&list) != 0)
		return found;
	for (const struct ifaddrs *i = list; i && !found; i = i->ifa_next) {
		if (!i->ifa_addr || !address_from_socket(i->ifa_addr,
							 i->ifa_addr->sa_family == AF_INET6
								 ? sizeof(struct sockaddr_in6)
								 : sizeof(struct sockaddr_in),
							 &one))
			continue;
		one.port = address->port;
		found = address_equal(&one, address);
	}
	freeifaddrs(list);
	return found;
}

/* Whether the user has let other machines reach this port. */
static bool is_published(const struct broker *b, uint16_t port)
{
	return destinations_find(b->allowed, &(struct address){ AF_INET, port }) ||
	       destinations_find(b->allowed, &(struct address){ AF_INET6, port });
}

static void connect_ip(struct broker *b, struct attempt *a)
{
	const struct destination *given = find_allowed(b, &a->address);
	const bool is_udp = a->socket.type == SOCK_DGRAM;
	const enum owner owner = !given && !is_udp && is_this_machine(&a->address)
					 ? listeners_owner_of_address(&b->listeners, &a->address)
					 : OWNER_STRANGER;
	const struct resolver_request check = { a->q.id, VERB_CHECK_ADDRESS, 0, a->address };

	a->is_server = given && given->is_server && !is_udp;
	a->is_unanswered = owner == OWNER_NOBODY;
	if (a->address.port == DNS_PORT && (is_udp || (!given && owner != OWNER_COMMAND)))
		divert_dns(b, a);
	/* Its own listener is tied to loopback, yet bound to another address. */
	else if (owner == OWNER_COMMAND && !address_is_loopback(&a->address) &&
		 !is_published(b, a->address.port))
		refuse_tcp(b, a, "0.0.0.0");
	/* Connecting a UDP socket sends nothing. libc does it to rank a name's addresses. */
	else if (given || is_udp || owner == OWNER_COMMAND)
		attempt_dial(a);
	else if (ask_resolver(b, check, -1))
		a->state = ATTEMPT_CHECKING;
	else
		refuse_tcp(b, a, "");
}

/* Returns where a Unix socket's address leads, from the caller's working directory. */
static const char *socket_path(struct task *t, const struct attempt *a)
{
	return path_resolve(t, question_path(t, &a->q, AT_FDCWD, a->to.local.sun_path));
}

static bool is_unreported(const char *path)
{
	for (const struct list_rule *rule = exec_unreported_sockets; rule->name; rule++)
		if (path_within(path, rule->name))
			return true;
	return false;
}

/* A socket in the repository need not be the command's: a project's Postgres often has one there.
 */
static enum owner owner_of_path(const struct broker *b, const struct attempt *a)
{
	const struct plan *plan = b->plan;
	const bool is_shown = !path_within_any(a->path, plan->hidden);

	if (a->file < 0)
		return OWNER_NOBODY;
	if (is_shown && path_within_any(a->path, plan->sockets))
		return OWNER_COMMAND;
	if (is_shown && path_within_any(a->path, plan->writable))
		return a->socket.type == SOCK_DGRAM /* which has no listener to go by */
			       ? OWNER_COMMAND
			       : listeners_owner_of_file(&b->listeners, a->file);
	return plan_is_private(plan, a->path) ? OWNER_COMMAND : OWNER_STRANGER;
}

/* Whether it is no news that nobody listens there. A private /tmp lacks others' sockets. */
static bool may_be_unanswered(const struct plan *plan, const char *path)
{
	return path_within_any(path, plan->sockets) || path_within(path, plan->tmp) ||
	       (path_within_any(path, plan->writable) && !strstr(path, "/" POSTGRES_SOCKET_PREFIX));
}

static void connect_path(struct broker *b, struct attempt *a)
{
	AUTO_TASK struct task t = task_new();

	a->path = xstrdup(socket_path(&t, a));
	a->file = path_open_exact(a->path, O_PATH);
	const int missing = a->file < 0 ? errno : 0;
	const enum owner owner = owner_of_path(b, a);

	a->is_server = text_equal(a->path, b->allowed->server_socket);
	a->is_unanswered = owner == OWNER_NOBODY;
	if (owner == OWNER_COMMAND) {
		attempt_dial(a);
		return;
	}
	if (!is_unreported(a->path) && !(a->is_unanswered && may_be_unanswered(b->plan, a->path)))
		refusals_add(&b->refusals, REFUSED_PATH, a->path, 0, a->is_unanswered);
	attempt_finish(a, missing ? missing : a->is_unanswered ? ECONNREFUSED : EACCES);
}

/* The command has datagram sockets only where Landlock keeps them from others' abstract ones. */
static void connect_abstract(struct broker *b, struct attempt *a)
{
	const char *name = a->to.local.sun_path;
	const enum owner owner = a->socket.type == SOCK_DGRAM
					 ? OWNER_COMMAND
					 : listeners_owner_of_name(&b->listeners, name,
								   a->to_len - sizeof(sa_family_t));
	AUTO_FREE char *text = xasprintf("@%s", name + 1);

	if (owner == OWNER_COMMAND)
		attempt_dial(a);
	else if (owner == OWNER_NOBODY)
		attempt_finish(a, ECONNREFUSED);
	else
		refuse(b, a, REFUSED_ABSTRACT, text);
}

static void watch_connect(struct broker *b, const struct attempt *a)
{
	AUTO_TASK struct task t = task_new();
	const struct destination *given = find_allowed(b, &a->address);

	b->connected |= a->to.any.sa_family == AF_UNIX
				? text_equal(socket_path(&t, a), b->allowed->server_socket)
				: given && given->is_server;
	question_continue(&a->q);
}

static void on_connect(struct broker *b, struct attempt *a)
{
	const int error = attempt_read_address(a, 1);
	const int family = a->to.any.sa_family;
	/* The first undoes a connection, and the second talks to the kernel. */
	const bool reaches_nobody = family == AF_UNSPEC || family == AF_NETLINK;

	b->was_blind |= error == EACCES || error == EPERM;
	/* The kernel would send a connection to 0.0.0.0 wherever the socket is bound. */
	if (a->address.family)
		a->address = address_as_target(a->address);
	if (b->only_watches)
		watch_connect(b, a);
	else if (error || !socket_hold(&a->q, &a->socket))
		attempt_finish(a, error ? error : errno);
	else if (a->address.family)
		connect_ip(b, a);
	else if (family == AF_UNIX && a->to.local.sun_path[0])
		connect_path(b, a);
	else if (family == AF_UNIX)
		connect_abstract(b, a);
	else if (reaches_nobody && !a->socket.is_substitute)
		attempt_dial(a);
	else
		attempt_finish(a, reaches_nobody ? 0 : EAFNOSUPPORT);
}

static void on_listen(struct broker *b, struct attempt *a)
{
	struct stat status;

	/* Then we have made its TCP sockets, and they are tied to loopback already. */
	if (!sockets_can_be_taken()) {
		listeners_add(&b->listeners, socket_inode(&a->q));
		question_continue(&a->q);
		return;
	}
	a->to_len = sizeof(a->to);
	if (!socket_hold(&a->q, &a->socket) ||
	    getsockname(a->socket.fd, &a->to.any, &a->to_len) != 0 ||
	    (address_from_socket(&a->to, a->to_len, &a->address) &&
	     !is_published(b, a->address.port) && !socket_tie_to_loopback(a->socket.fd)) ||
	    listen(a->socket.fd, (int)a->q.args[1]) != 0 || fstat(a->socket.fd, &status) != 0) {
		attempt_finish(a, errno);
		return;
	}
	listeners_add(&b->listeners, status.st_ino);
	if (a->socket.family != AF_UNIX)
		refusals_excuse_port(&b->refusals, a->address.port);
	attempt_finish(a, 0);
}

/* Asked only where we make the TCP sockets. A published port needs one that is not tied. */
static void on_bind(struct broker *b, struct attempt *a)
{
	const bool is_ip = attempt_read_address(a, 1) == 0 && a->address.family;

	if (is_ip)
		refusals_excuse_port(&b->refusals, a->address.port);
	if (!is_ip || !is_published(b, a->address.port) || !socket_hold(&a->q, &a->socket))
		question_continue(&a->q);
	else if (bind(a->socket.fd, &a->to.any, a->to_len) != 0 ||
		 !socket_replace(&a->q, a->socket.fd))
		attempt_finish(a, errno);
	else
		attempt_finish(a, 0);
}

/* No UDP socket of the command's can send, so this only gives the refusal a name. */
static void on_sendto(struct broker *b, struct attempt *a)
{
	if (attempt_read_address(a, 4) != 0 || !a->address.family ||
	    !socket_hold(&a->q, &a->socket) || a->socket.type != SOCK_DGRAM) {
		question_continue(&a->q);
		return;
	}
	AUTO_FREE char *address = address_to_text(&a->address);
	AUTO_FREE char *text = xasprintf("udp://%s", address);

	refuse(b, a, REFUSED_UDP, text);
}

/* Notes what the attempts that are done have reached, and frees them. */
static void sweep(struct broker *b)
{
	size_t kept = 0;

	for (struct attempt *a = b->attempts; a < b->attempts + b->count; a++) {
		if (a->state != ATTEMPT_DONE) {
			b->attempts[kept++] = *a;
			continue;
		}
		b->connected |= a->has_connected && a->is_server;
		if (a->has_connected && a->path)
			refusals_excuse_path(&b->refusals, a->path);
		else if (a->has_connected && a->socket.type == SOCK_STREAM &&
			 address_is_loopback(&a->address))
			refusals_excuse_port(&b->refusals, a->address.port);
		attempt_free(a);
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

	*a = (struct attempt){ ATTEMPT_DONE, *q, .socket.fd = -1, .file = -1 };
	alarm(1);
	if (q->call == SYS_connect)
		on_connect(b, a);
	else if (q->call == SYS_listen)
		on_listen(b, a);
	else if (q->call == SYS_bind)
		on_bind(b, a);
	else if (q->call == SYS_sendto)
		on_sendto(b, a);
	else if (q->call == SYS_socket)
		socket_make_harmless(q);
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

		fds[i] = (struct pollfd){ a->state == ATTEMPT_CONNECTING ? a->socket.fd : -1,
					  POLLOUT, 0 };
		if (a->state == ATTEMPT_RETRYING && now_ms() + RETRY_MS < *deadline_ms)
			*deadline_ms = now_ms() + RETRY_MS;
	}
	fds[b->count] = (struct pollfd){ b->resolver, POLLIN, 0 };
	return b->count + 1;
}

/* If the resolver has gone, what it was asked is refused. */
static void on_resolver(struct broker *b)
{
	struct resolver_reply reply = { 0 };

	if (!channel_receive(b->resolver, &reply, sizeof(reply), NULL))
		close_at(&b->resolver);
	reply.name[sizeof(reply.name) - 1] = '\0';
	for (struct attempt *a = b->attempts; a < b->attempts + b->count; a++) {
		if (a->state != ATTEMPT_CHECKING || (b->resolver >= 0 && a->q.id != reply.id))
			continue;
		a->is_server = reply.is_server;
		if (b->resolver >= 0 && reply.is_allowed)
			attempt_dial(a);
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
			a->state = ATTEMPT_DONE;
		else if (a->state == ATTEMPT_RETRYING)
			attempt_dial(a);
		else if (fds[i].revents)
			attempt_complete(a);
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

bool broker_was_connected(const struct broker *b)
{
	return b->connected || !knows_server(b) || (b->only_watches && b->was_blind);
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
