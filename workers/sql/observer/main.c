/* The observer: a worker that stands between a checked command and its copy. See README.md. */
#include "workers/sql/main.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "policy/enforce/policy.h"
#include "workers/sql/observer/steps.h"
#include "workers/sql/observer/tls.h"
#include "workers/sql/session/session.h"

#define STACK_BYTES KIB(512)

static void connection_free(struct connection **place)
{
	struct connection *c = *place;

	*place = NULL;
	PQfinish(c->conn);
	tls_free(c->client.tls);
	close(c->client.fd);
	timeline_end_transaction(&c->timeline);
	buf_free(&c->error);
	buf_free(&c->completion);
	buf_free(&c->row);
	free(c);
}

static void *serve_connection(void *context)
{
	struct connection **place = context;

	turn_take();
	struct connection *c = *place;

	if (login_serve(c))
		requests_serve(c);
	peer_finish(&c->client);
	peer_finish(&c->server);
	connection_free(place);
	turn_give();
	return NULL;
}

static void refuse_connection(int fd)
{
	AUTO_BUF struct buf error = { 0 };

	wire_put_fatal(&error, PG_TOO_MANY_CONNECTIONS,
		       "pgsandbox: a checked command has too many connections");
	send(fd, error.data, error.len, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void accept_connection(struct observer *o, int listener)
{
	struct connection **place = o->connections;
	AUTO_FD int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
	pthread_attr_t attributes;
	pthread_t thread;

	while (place < o->connections + MAX_CONNECTIONS && *place)
		place++;
	if (fd < 0)
		return;
	if (place == o->connections + MAX_CONNECTIONS) {
		refuse_connection(fd);
		return;
	}
	put_bool(o->t->result, "reached", true);
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	*place = xcalloc(1, sizeof(**place));
	**place = (struct connection){
		o, { take_fd(&fd), .in.wipe = true }, { -1 }, .timeline = { o->trace }
	};
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	if (pthread_create(&thread, &attributes, serve_connection, place) != 0)
		connection_free(place);
	pthread_attr_destroy(&attributes);
}

static bool expect(struct task *t, int channel, enum role from, enum verb verb, struct frame *frame)
{
	return (frame_receive(channel, frame) && frame->verb == verb &&
		policy_accepts(ROLE_OBSERVER, from, verb)) ||
	       fail(t, E_WORKER_FAILED, "the observer got no %s", verb_name(t, verb));
}

/* Accepts connections until the front says that the command has ended, or has gone itself. */
static void serve(struct observer *o, int front)
{
	AUTO_FRAME struct frame given = { 0 };

	/* If the command could not be started, the STOP comes in place of the listener. */
	if (!frame_receive(front, &given) || given.verb != VERB_OBSERVER_LISTENER ||
	    !policy_accepts(ROLE_OBSERVER, ROLE_FRONT, given.verb) || given.fds.count != 1)
		return;
	struct pollfd fds[] = { { front, POLLIN, 0 }, { given.fds.fd[0], POLLIN, 0 } };

	while (!fds[0].revents) {
		turn_give();
		poll(fds, COUNT_OF(fds), -1);
		turn_take();
		if (fds[1].revents)
			accept_connection(o, fds[1].fd);
	}
	AUTO_FRAME struct frame stop = { 0 };

	if (!expect(o->t, front, ROLE_FRONT, VERB_STOP, &stop))
		return;
	for (size_t i = 0; i < MAX_CONNECTIONS; i++)
		if (o->connections[i])
			step_abandon(o->connections[i]);
}

/* This ends the process itself, since threads that wait for their turn still use its variables. */
int observer_main(int front, int admin)
{
	struct task t = task_new();
	struct observer o = { &t };
	struct frame credential = { 0 }, request = { 0 };
	struct buf trace = { 0 };

	turn_take();
	if ((tls_load() || fail(&t, E_WORKER_FAILED, "libpq was built without OpenSSL")) &&
	    policy_enter(&t, ROLE_OBSERVER, NULL) &&
	    expect(&t, admin, ROLE_ADMIN, VERB_CREDENTIAL, &credential) &&
	    session_sandbox_options(&t, &credential, &o.options) &&
	    expect(&t, front, ROLE_FRONT, VERB_OBSERVE, &request) &&
	    (request.blob.len == 0 || (o.trace = timeline_parse(&t, request.blob.data))))
		serve(&o, front);
	frame_reply(front, &t, o.trace && timeline_write(&t, o.trace, &trace) ? &trace : NULL);
	_exit(0);
}
