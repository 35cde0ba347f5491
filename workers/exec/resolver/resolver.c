#include "workers/exec/resolver/resolver.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "ipc/wire/channel.h"
#include "policy/enforce/descriptors.h"
#include "policy/enforce/environment.h"
#include "policy/enforce/policy.h"
#include "workers/exec/resolver/names.h"

enum {
	MAX_CLIENTS = 256, /* past that, a new one takes the place of an old one */
	MAX_QUERY_BYTES = 1232,
};

struct client {
	int fd;
	bool is_stream;
	uint8_t input[2 + MAX_QUERY_BYTES];
	size_t len;
};

struct resolver {
	int channel;
	struct names *names;
	struct client clients[MAX_CLIENTS];
	size_t next_victim;
};

/* A client that does not read its replies is dropped, so that it cannot hold up the others. */
static bool answer(struct resolver *r, const struct client *c, const uint8_t *query, size_t len)
{
	const size_t prefix = c->is_stream ? 2 : 0;
	AUTO_BUF struct buf reply = { 0 };
	struct dns_question question;

	if (!dns_read_question(query, len, &question))
		return false;
	buf_add(&reply, "\0", prefix);
	names_answer(r->names, &question, &reply);
	if (c->is_stream) {
		reply.data[0] = (char)((reply.len - prefix) >> 8);
		reply.data[1] = (char)(reply.len - prefix);
	}
	return send(c->fd, reply.data, reply.len, MSG_DONTWAIT | MSG_NOSIGNAL) ==
	       (ssize_t)reply.len;
}

/* Reads what has arrived, and answers each whole query. Returns false if the client is done. */
static bool serve_client(struct resolver *r, struct client *c)
{
	const ssize_t got = recv(c->fd, c->input + c->len, sizeof(c->input) - c->len, MSG_DONTWAIT);

	if (got <= 0)
		return false;
	if (!c->is_stream)
		return answer(r, c, c->input, (size_t)got);
	for (c->len += (size_t)got; c->len >= 2;) {
		const size_t size = 2 + ((size_t)c->input[0] << 8 | c->input[1]);

		if (size > c->len)
			return size <= sizeof(c->input);
		if (!answer(r, c, c->input + 2, size - 2))
			return false;
		c->len -= size;
		memmove(c->input, c->input + size, c->len);
	}
	return true;
}

static void add_client(struct resolver *r, int fd, bool is_stream)
{
	size_t slot = 0;

	while (slot < MAX_CLIENTS && r->clients[slot].fd >= 0)
		slot++;
	if (slot == MAX_CLIENTS)
		slot = r->next_victim++ % MAX_CLIENTS;
	close_at(&r->clients[slot].fd);
	r->clients[slot] = (struct client){ fd, is_stream };
}

static bool serve_request(struct resolver *r)
{
	struct resolver_request request;
	struct fd_list fds;
	const char *name = NULL;

	if (!channel_receive(r->channel, &request, sizeof(request), &fds) ||
	    request.verb >= VERB_COUNT ||
	    !policy_accepts(ROLE_RESOLVER, ROLE_EXEC, (enum verb)request.verb))
		return false;
	if (request.verb == VERB_SERVE_DNS && fds.count == 1) {
		add_client(r, fds.fd[0], request.is_stream);
		return true;
	}
	if (request.verb != VERB_CHECK_ADDRESS || fds.count != 0)
		return false;
	const struct destination *found = names_check(r->names, &request.address, &name);
	struct resolver_reply reply = { request.id, found != NULL, found && found->is_server };

	snprintf(reply.name, sizeof(reply.name), "%s", name ? name : "");
	return channel_send(r->channel, &reply, sizeof(reply), NULL);
}

static _Noreturn void serve(int channel, const struct destinations *allowed)
{
	struct resolver *r = xcalloc(1, sizeof(*r));
	struct pollfd fds[MAX_CLIENTS + 1] = { [MAX_CLIENTS] = { channel, POLLIN, 0 } };

	r->channel = channel;
	r->names = names_new(allowed);
	for (size_t i = 0; i < MAX_CLIENTS; i++)
		r->clients[i].fd = -1;
	for (;;) {
		for (size_t i = 0; i < MAX_CLIENTS; i++)
			fds[i] = (struct pollfd){ r->clients[i].fd, POLLIN, 0 };
		if (poll(fds, COUNT_OF(fds), -1) < 0)
			continue;
		for (size_t i = 0; i < MAX_CLIENTS; i++)
			if (fds[i].revents && !serve_client(r, &r->clients[i]))
				close_at(&r->clients[i].fd);
		if (fds[MAX_CLIENTS].revents && !serve_request(r))
			_exit(0);
	}
}

bool resolver_make_channel(struct task *t, int *for_exec, int *for_resolver)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
		return fail(t, E_WORKER_FAILED, "cannot make a channel: %s", strerror(errno));
	*for_exec = ends[0];
	*for_resolver = ends[1];
	return true;
}

pid_t resolver_start(const struct destinations *allowed, int channel)
{
	const pid_t child = fork();

	if (child != 0)
		return child;
	struct task t = task_new();

	descriptors_keep_only(&channel, 1);
	environment_keep_only(ROLE_RESOLVER);
	prctl(PR_SET_NAME, resolver_policy.comm, 0L, 0L, 0L);
	if (!policy_enter(&t, ROLE_RESOLVER, NULL))
		die("%s", t.error.message);
	serve(channel, allowed);
}
