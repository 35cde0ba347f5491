/*
 * Serving one command's leases, for as long as it runs. A lease worker parses each request and
 * passes on the client's socket, on which the answer is written from here.
 */
#include <openssl/crypto.h>
#include <string.h>
#include <unistd.h>

#include "ipc/args/admin.h"
#include "ipc/args/exec.h"
#include "policy/enforce/policy.h"
#include "workers/admin/core/url.h"
#include "workers/admin/core/verbs.h"
#include "workers/admin/lease/copies.h"
#include "workers/admin/sandbox/credential.h"
#include "workers/admin/sandbox/further.h"
#include "workers/admin/server/server.h"

struct service {
	struct admin *admin;
	const struct copy_args *args;
	int command; /* the channel to its exec worker */
	int parser;
	struct frame endpoint;
	struct task work; /* owns the origin and the copies; after its error, all requests fail */
	bool has_begun;
	bool connected_first; /* the command used its own database before any lease */
	struct origin origin;
	struct copies *copies;
	int waiting[MAX_LEASES]; /* clients, in the order of their requests */
	size_t waiting_count;
	int64_t renew_at_ms;
};

/* Lets the command reach the origin's server. Fails if a fork may hold something that it wrote. */
static bool announce(struct task *t, struct service *s, bool made)
{
	const struct dedicated *d = made ? s->origin.sandbox.dedicated : NULL;
	AUTO_FRAME struct frame copied = { VERB_LEASES_COPIED, json_new_object() };
	AUTO_FRAME struct frame reply = { 0 };

	put_int(copied.body, "port", d ? d->port : 0);
	if (!frame_send(s->command, &copied) || !frame_receive(s->command, &reply) ||
	    !policy_accepts(ROLE_ADMIN, ROLE_EXEC, reply.verb))
		return fail(t, E_CANCELLED, "the command has ended");
	s->connected_first = get_bool(get(reply.body, "result"), "connected");
	if (!made || s->args->fresh || !s->connected_first)
		return made;
	return fail(t, E_LEASE_UNAVAILABLE,
		    "the command connected to its sandbox before it asked for a lease, so the "
		    "database may no longer be as it was") ||
	       with_hint(
		       t,
		       "Run the command with leases (--leases), which copies the database first.");
}

static void begin(struct service *s)
{
	s->has_begun = true;
	if (announce(&s->work, s, origin_make(&s->work, s->admin, s->args, &s->origin)))
		s->copies = copies_new(&s->work, &s->origin);
	s->renew_at_ms = now_ms() + (int64_t)HOLD_RENEWAL_S * 1000;
}

static bool send_lease(const struct service *s, int client, uint32_t number)
{
	AUTO_TASK struct task t = task_new();
	AUTO_BUF struct buf body = { .wipe = true };
	struct pg_options options = credential_options(&s->origin.sandbox);
	const char *scheme = get_string(s->endpoint.body, "urlScheme");

	pg_option_set(&options, "dbname", further_name(&t, &s->origin.sandbox, "lease", number));
	/* A URL has no character that JSON would escape, and json-c does not wipe its copies. */
	buf_printf(&body, "{\"id\":\"%u\",\"url\":\"%s", number, scheme ? scheme : "postgresql");
	buf_add_str(&body,
		    strchr(url_format(&t, &options, secret_reveal(s->origin.password)), ':'));
	buf_add_str(&body, "\"}");
	return lease_respond(client, "200 OK", body.data);
}

static void answer_waiting(struct service *s)
{
	const struct error *error = &s->work.error;

	while (s->waiting_count > 0) {
		const uint32_t number = error->code == E_NONE ? copies_take(s->copies) : 0;

		if (error->code != E_NONE) {
			AUTO_FREE char *message = xasprintf("%s. %s", error->message, error->hint);

			lease_refuse(s->waiting[0], "503 Service Unavailable",
				     error_kinds[error->code].code, message);
		} else if (number == 0) {
			return;
		} else if (!send_lease(s, s->waiting[0], number)) {
			copies_give_back(s->copies, number);
		}
		close(s->waiting[0]);
		memmove(s->waiting, s->waiting + 1, --s->waiting_count * sizeof(*s->waiting));
	}
}

static void on_take(struct service *s, int *client)
{
	if (!s->has_begun)
		begin(s);
	if (s->waiting_count + (s->copies ? copies_on_lease(s->copies) : 0) < MAX_LEASES) {
		s->waiting[s->waiting_count++] = take_fd(client);
		return;
	}
	AUTO_FREE char *message = xasprintf(
		"%d leases are out, which is the limit. DELETE each one when its test ends.",
		MAX_LEASES);

	lease_refuse(*client, "429 Too Many Requests", "too_many_leases", message);
}

static bool on_request(struct task *t, struct service *s)
{
	struct lease_request request;
	struct fd_list fds;

	if (!channel_receive(s->parser, &request, sizeof(request), &fds) || fds.count != 1 ||
	    request.verb >= VERB_COUNT ||
	    !policy_accepts(ROLE_ADMIN, ROLE_LEASE, (enum verb)request.verb))
		return fail(t, E_WORKER_FAILED, "the lease worker died");
	AUTO_FD int client = fds.fd[0];

	if (CRYPTO_memcmp(request.token, secret_reveal(s->endpoint.secret), LEASE_TOKEN_LEN) != 0)
		lease_refuse(client, "404 Not Found", "not_found",
			     "this is not the URL of these leases");
	else if (request.verb == VERB_TAKE_LEASE)
		on_take(s, &client);
	else if (request.verb == VERB_RETURN_LEASE && s->copies &&
		 copies_give_back(s->copies, request.id))
		lease_respond(client, "200 OK", "{}");
	else
		lease_refuse(client, "404 Not Found", "lease_not_found",
			     "no lease with that id is out");
	return true;
}

static void renew_hold(struct service *s)
{
	AUTO_TASK struct task t = task_new();
	const struct sandbox *origin = &s->origin.sandbox;
	const struct server *server =
		origin->id ? server_open_at_once(&t, s->admin, origin->server->profile) : NULL;
	const bool renewed = server && holds_renew(&t, server, origin->id, s->origin.hold);

	s->renew_at_ms = now_ms() + (int64_t)HOLD_RENEWAL_S * (renewed ? 1000 : 100);
}

/* Waits for one round of events. Returns false once the command has ended, or on failure. */
static bool serve_once(struct task *t, struct service *s)
{
	enum {
		PARSER,
		COMMAND,
		FRONT,
		LANES
	};
	struct pollfd fds[LANES + COPIES_LANES] = { [PARSER] = { s->parser, POLLIN, 0 },
						    [COMMAND] = { s->command, POLLIN, 0 },
						    [FRONT] = { s->admin->front, POLLIN, 0 } };
	const bool copying = s->copies && s->work.error.code == E_NONE;

	if (copying)
		copies_poll(s->copies, s->waiting_count, fds + LANES);
	if (s->work.error.code != E_NONE)
		answer_waiting(s);
	poll(fds, copying ? COUNT_OF(fds) : LANES, ms_until(s->renew_at_ms));
	if (fds[COMMAND].revents || fds[FRONT].revents ||
	    (fds[PARSER].revents && !on_request(t, s)))
		return false;
	if (copying)
		copies_step(s->copies, fds + LANES);
	answer_waiting(s);
	if (now_ms() >= s->renew_at_ms)
		renew_hold(s);
	return true;
}

/* Takes the endpoint from the exec worker, and gives its socket to a new lease worker. */
static bool connect_workers(struct task *t, struct service *s)
{
	const int control = s->admin->control;
	struct frame *endpoint = &s->endpoint;
	struct worker command, parser;

	if (!control_call(
		    t, control,
		    (struct control_request){ VERB_CLAIM_LEASES, (uint32_t)s->args->worker, 0 },
		    &command))
		return false;
	s->command = command.channel;
	if (!fd_readable(s->command, 0) || !frame_receive(s->command, endpoint) ||
	    endpoint->verb != VERB_LEASE_ENDPOINT ||
	    !policy_accepts(ROLE_ADMIN, ROLE_EXEC, endpoint->verb) || endpoint->fds.count != 1 ||
	    !endpoint->secret || secret_len(endpoint->secret) != LEASE_TOKEN_LEN)
		return fail(t, E_WORKER_FAILED, "the exec worker gave no socket for leases");
	if (!url_scheme_check(t, get_string(endpoint->body, "urlScheme")) ||
	    !control_call(t, control, (struct control_request){ .verb = VERB_START_LEASE },
			  &parser))
		return false;
	s->parser = parser.channel;
	const bool sent =
		frame_send(s->parser, &(struct frame){ VERB_LEASE_ENDPOINT, .fds = endpoint->fds });

	fd_list_close(&endpoint->fds);
	return sent || fail(t, E_WORKER_FAILED, "the lease worker died");
}

bool verb_serve_leases(struct task *t, struct admin *a, const void *input)
{
	struct service s = { a, input, -1, -1, .work = task_new(), .renew_at_ms = NO_DEADLINE };

	a->is_unwatched = true;
	if (connect_workers(t, &s)) {
		if (get_bool(s.endpoint.body, "atOnce"))
			begin(&s);
		while (serve_once(t, &s))
			;
	}
	close_at(&s.parser);
	close_at(&s.command);
	while (s.waiting_count > 0)
		close(s.waiting[--s.waiting_count]);
	if (s.copies)
		copies_settle(s.copies);
	if (s.work.error.code != E_NONE && s.work.error.code != E_CANCELLED)
		task_warn(t, "Leases were refused: %s. %s", s.work.error.message,
			  s.work.error.hint);
	else if (s.connected_first && !s.args->template_name)
		task_warn(t,
			  "The leases were empty, as the database was when the command began. For "
			  "leases with your tables, migrate with --migrated or --template.");
	server_set_timeout(a, true); /* the front's stop must not cancel the deletion */
	const bool deleted = origin_delete(t, a, &s.origin);

	frame_free(&s.endpoint);
	task_free(&s.work);
	return deleted && t->error.code == E_NONE;
}
