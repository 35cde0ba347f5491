/* The loop over a client's requests, and those of the extended protocol. */
#include <string.h>

#include "workers/sql/observer/exchange.h"
#include "workers/sql/observer/steps.h"

#define PROGRAM_LIMIT_EXCEEDED "54000"
#define PROTOCOL_VIOLATION "08P01"

/* The SQL of the client's prepared statements and portals, by name. */
struct names {
	json_object *statements, *portals;
};

static const char *text_of(const json_object *names, const char *name)
{
	return get_string(names, name) ? get_string(names, name) : "";
}

static bool forward(struct connection *c, struct message m, const char *ends)
{
	wire_put(&c->server.out, m);
	return exchange_flush(c, FOR_CLIENT, ends);
}

/* Each of these sets *sql to the statement that an error would belong to. */

static bool serve_parse(struct connection *c, const struct names *names, struct message m,
			const char **sql)
{
	struct message body = m;
	const char *name = wire_read_string(&body);

	*sql = wire_read_string(&body);
	if (!step_prepare(c, *sql) || !forward(c, m, "1"))
		return false;
	put_string(names->statements, name, *sql);
	return true;
}

static bool serve_bind(struct connection *c, const struct names *names, struct message m,
		       const char **sql)
{
	struct message body = m;
	const char *portal = wire_read_string(&body), *statement = wire_read_string(&body);

	*sql = text_of(names->statements, statement);
	if (!step_prepare(c, *sql) || !forward(c, m, "2"))
		return false;
	put(names->portals, portal, json_object_get(get(names->statements, statement)));
	return true;
}

static bool serve_execute(struct connection *c, const struct names *names, struct message m,
			  const char **sql)
{
	struct message body = m;

	*sql = text_of(names->portals, wire_read_string(&body));
	if (!step_prepare(c, *sql) || !step_begin(c, *sql) || !forward(c, m, "CIs") ||
	    !step_end(c, *sql))
		return false;
	exchange_complete(c);
	return true;
}

/* A Describe or a Close. */
static bool serve_about(struct connection *c, const struct names *names, struct message m,
			const char **sql)
{
	struct message body = m;
	json_object *known = wire_read_int(&body, 1) == 'S' ? names->statements : names->portals;
	const char *name = wire_read_string(&body);

	if (m.type == 'C') {
		json_object_object_del(known, name);
		return forward(c, m, "3");
	}
	*sql = text_of(known, name);
	return step_prepare(c, *sql) && forward(c, m, "Tn");
}

/* Returns false after an error in the extended protocol, which voids all up to the next Sync. */
static bool serve(struct connection *c, const struct names *names, struct message m)
{
	const char *sql = "";
	bool served = true;

	switch (m.type) {
	case 'Q':
		query_serve(c, wire_read_string(&m));
		return true;
	case 'S':
	case 'F': /* a call of a function by its OID, as libpq makes for large objects */
		wire_put(&c->server.out, m);
		if (!exchange_await(c, FOR_CLIENT, "Z"))
			step_fail(c, sql);
		exchange_ready(c);
		return true;
	case 'P':
		served = serve_parse(c, names, m, &sql);
		break;
	case 'B':
		served = serve_bind(c, names, m, &sql);
		break;
	case 'E':
		served = serve_execute(c, names, m, &sql);
		break;
	case 'C':
	case 'D':
		served = serve_about(c, names, m, &sql);
		break;
	default: /* these have no answer, unless the server ends the session over one */
		wire_put(&c->server.out, m);
	}
	if (!served)
		step_fail(c, sql);
	return served;
}

/* Waits for a request, and passes on what the server sends meanwhile. False once either has gone.
 */
static bool next_request(struct connection *c, struct message *m)
{
	for (;;) {
		while (!peer_is_full(&c->client) && peer_take(&c->server, m))
			exchange_pass(c, *m);
		if (c->server.ended && !peer_is_full(&c->client))
			return false;
		if (!peer_is_full(&c->server) && peer_take(&c->client, m))
			return m->type != 'X';
		if (c->client.ended && !peer_is_full(&c->server))
			return false;
		peers_wait(&c->client, &c->server);
	}
}

static bool is_one_string(struct message m)
{
	wire_read_string(&m);
	return !m.malformed && m.at == m.end;
}

void requests_serve(struct connection *c)
{
	AUTO_TASK struct task t = task_new();
	AUTO_BUF struct buf body = { 0 };
	const struct names names = { task_object(&t), task_object(&t) };
	bool skipping = false;

	for (struct message m; next_request(c, &m);) {
		if (!c->is_to_copy) {
			wire_put(&c->server.out, m);
		} else if (m.type == 'Q' && !is_one_string(m)) {
			wire_put_fatal(&c->client.out, PROTOCOL_VIOLATION,
				       "invalid message format");
			return;
		} else if (!skipping || m.type == 'S') {
			/* The client's buffer moves while we wait for the server. */
			buf_resize(&body, 0);
			buf_add(&body, m.at, (size_t)(m.end - m.at));
			skipping = !serve(c, &names,
					  (struct message){ m.type, buf_str(&body),
							    buf_str(&body) + body.len });
		}
	}
	if (c->client.invalid || c->server.invalid)
		wire_put_fatal(&c->client.out, PROGRAM_LIMIT_EXCEEDED,
			       "pgsandbox: a message's length is invalid, or above 256 MiB");
}
