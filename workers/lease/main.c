#include "workers/lease/main.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>

#include "ipc/wire/frame.h"
#include "policy/enforce/policy.h"
#include "workers/lease/request.h"

enum {
	MAX_CLIENTS = 128 /* past that, a new one takes the place of an old one */
};

struct client {
	int fd;
	struct buf input;
};

static void drop_client(struct client *c)
{
	close_at(&c->fd);
	buf_free(&c->input);
}

/* Reads what has arrived. Returns false once the client needs nothing more of us. */
static bool serve_client(int admin, struct client *c)
{
	const size_t room = REQUEST_MAX_BYTES - c->input.len;
	const ssize_t got = recv(c->fd, buf_reserve(&c->input, room), room, MSG_DONTWAIT);
	struct lease_request request;

	if (got <= 0)
		return got < 0 && errno == EAGAIN;
	buf_resize(&c->input, c->input.len + (size_t)got);
	const enum parsed parsed = request_parse(c->input.data, c->input.len, &request);

	if (parsed == PARSED_OTHER)
		lease_refuse(
			c->fd, "404 Not Found", "not_found",
			"POST to PGSANDBOX_LEASE_URL for a database, and DELETE that URL plus /ID "
			"to give it back");
	if (parsed == PARSED_WHOLE &&
	    !channel_send(admin, &request, sizeof(request), &(struct fd_list){ { c->fd }, 1 }))
		return false; /* and poll() will show that the admin worker has gone */
	return parsed == PARSED_PART;
}

static void accept_client(int listener, struct client *clients, size_t *next_victim)
{
	const int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
	size_t slot = 0;

	if (fd < 0)
		return;
	while (slot < MAX_CLIENTS && clients[slot].fd >= 0)
		slot++;
	if (slot == MAX_CLIENTS)
		slot = (*next_victim)++ % MAX_CLIENTS;
	drop_client(&clients[slot]);
	clients[slot].fd = fd;
}

static void serve(int admin, int listener)
{
	struct client clients[MAX_CLIENTS];
	struct pollfd fds[MAX_CLIENTS + 2] = { [MAX_CLIENTS] = { listener, POLLIN, 0 },
					       { admin, POLLIN, 0 } };
	size_t next_victim = 0;

	for (size_t i = 0; i < MAX_CLIENTS; i++)
		clients[i] = (struct client){ .fd = -1 };
	while (!fds[MAX_CLIENTS + 1].revents) {
		for (size_t i = 0; i < MAX_CLIENTS; i++)
			fds[i] = (struct pollfd){ clients[i].fd, POLLIN, 0 };
		if (poll(fds, COUNT_OF(fds), -1) < 0)
			continue;
		for (size_t i = 0; i < MAX_CLIENTS; i++)
			if (fds[i].revents && !serve_client(admin, &clients[i]))
				drop_client(&clients[i]);
		if (fds[MAX_CLIENTS].revents)
			accept_client(listener, clients, &next_victim);
	}
}

int lease_main(int admin)
{
	AUTO_TASK struct task t = task_new();
	AUTO_FRAME struct frame endpoint = { 0 };

	if (!policy_enter(&t, ROLE_LEASE, NULL))
		die("%s", t.error.message);
	if (!frame_receive_blob(admin, &endpoint) || endpoint.verb != VERB_LEASE_ENDPOINT ||
	    !policy_accepts(ROLE_LEASE, ROLE_ADMIN, endpoint.verb) || endpoint.fds.count != 1)
		return 1;
	serve(admin, endpoint.fds.fd[0]);
	return 0;
}
