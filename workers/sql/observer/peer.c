#include "workers/sql/observer/peer.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "workers/sql/observer/tls.h"

#define CHUNK_BYTES KIB(16) /* one TLS record, so that a read leaves nothing in the library */
#define FULL_BYTES MIB(1)

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

void turn_take(void)
{
	pthread_mutex_lock(&turn);
}

void turn_give(void)
{
	pthread_mutex_unlock(&turn);
}

static enum wire_parse peek(const struct peer *p, struct message *m)
{
	return wire_parse(buf_str(&p->in) + p->taken, p->in.len - p->taken, p->typed, m);
}

bool peer_take(struct peer *p, struct message *m)
{
	const enum wire_parse found = peek(p, m);

	if (found == WIRE_WHOLE)
		p->taken = (size_t)(m->end - p->in.data);
	p->invalid = found == WIRE_INVALID;
	p->ended |= p->invalid;
	return found == WIRE_WHOLE;
}

bool peer_is_full(const struct peer *p)
{
	return p->out.len - p->sent >= FULL_BYTES;
}

static bool wants_input(const struct peer *p)
{
	return !p->ended &&
	       (p->in.len - p->taken < FULL_BYTES || peek(p, &(struct message){ 0 }) == WIRE_PART);
}

/* Whether a transfer that returned `result` failed for good, and not for want of data or room. */
static bool is_final(ssize_t result)
{
	return result == 0 || (errno != EAGAIN && errno != EINTR);
}

/* Drops the first *done bytes of a buffer, once that is at least as many as must be moved. */
static void compact(struct buf *b, size_t *done)
{
	if (*done == 0 || *done < b->len - *done)
		return;
	memmove(b->data, b->data + *done, b->len - *done);
	buf_resize(b, b->len - *done);
	*done = 0;
}

static void receive(struct peer *p)
{
	compact(&p->in, &p->taken);
	char *room = buf_reserve(&p->in, CHUNK_BYTES);
	const ssize_t got = p->tls ? tls_read(p->tls, room, CHUNK_BYTES)
				   : recv(p->fd, room, CHUNK_BYTES, MSG_DONTWAIT);

	p->ended = got <= 0 && is_final(got);
	buf_resize(&p->in, p->in.len + (size_t)MAX(got, 0));
}

/* Returns whether the buffer shrank. */
static bool transmit(struct peer *p)
{
	const size_t before = p->sent;

	while (!p->deaf && p->sent < p->out.len) {
		const char *data = p->out.data + p->sent;
		const size_t len = p->out.len - p->sent;
		const ssize_t put = p->tls ? tls_write(p->tls, data, MIN(len, CHUNK_BYTES))
					   : send(p->fd, data, len, MSG_DONTWAIT | MSG_NOSIGNAL);

		if (put <= 0) {
			p->deaf = is_final(put);
			break;
		}
		p->sent += (size_t)put;
	}
	if (p->deaf)
		p->sent = p->out.len;
	const bool shrank = p->sent > before;

	compact(&p->out, &p->sent);
	return shrank;
}

void peers_wait(struct peer *a, struct peer *b)
{
	struct peer *const peers[] = { a, b };
	struct pollfd fds[] = { { .fd = -1 }, { .fd = -1 } };
	bool made_room = false;

	for (size_t i = 0; i < COUNT_OF(peers) && peers[i]; i++) {
		struct peer *p = peers[i];

		made_room |= transmit(p);
		fds[i].events = (short)((wants_input(p) ? POLLIN : 0) | (p->out.len ? POLLOUT : 0));
		fds[i].fd = fds[i].events ? p->fd : -1;
	}
	turn_give();
	poll(fds, COUNT_OF(fds), made_room ? 0 : -1);
	turn_take();
	for (size_t i = 0; i < COUNT_OF(peers) && peers[i]; i++)
		if (fds[i].events & POLLIN && fds[i].revents & ~POLLOUT)
			receive(peers[i]);
}

void peer_finish(struct peer *p)
{
	p->ended = true;
	while (p->out.len > 0)
		peers_wait(p, NULL);
	buf_free(&p->in);
	buf_free(&p->out);
}
