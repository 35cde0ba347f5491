#include "workers/sql/observer/exchange.h"

#include <stdio.h>
#include <string.h>

#include "ipc/base/text.h"

#define ACTIVE_SQL_TRANSACTION "25001"

static bool is_among(char type, const char *types)
{
	return type && strchr(types, type);
}

static void keep(struct buf *kept, struct message m)
{
	buf_resize(kept, 0);
	buf_add(kept, m.at, (size_t)(m.end - m.at));
}

struct message exchange_error(const struct connection *c)
{
	return (struct message){ 'E', buf_str(&c->error), buf_str(&c->error) + c->error.len };
}

void exchange_complete(struct connection *c)
{
	buf_add(&c->client.out, buf_str(&c->completion), c->completion.len);
	buf_resize(&c->completion, 0);
}

void exchange_ready(struct connection *c)
{
	const char *status = c->state == STATE_IDLE ? "I" : c->state == STATE_FAILED ? "E" : "T";

	if (!c->server.ended)
		wire_put(&c->client.out, (struct message){ 'Z', status, status + 1 });
}

void exchange_pass(struct connection *c, struct message m)
{
	struct message setting = m;

	if (m.type == 'S' && text_equal(wire_read_string(&setting), "standard_conforming_strings"))
		c->standard_strings = text_equal(wire_read_string(&setting), "on");
	if (m.type != 'N')
		wire_put(&c->client.out, m);
	else if (!c->hides_begin || !text_equal(wire_field(m, 'C'), ACTIVE_SQL_TRANSACTION))
		wire_put_shifted(&c->client.out, m, c->shift);
}

/* Passes on what the client has sent for COPY FROM STDIN. Returns whether more is to come. */
static bool pass_copy_data(struct connection *c)
{
	static const char gone[] = "the client has gone";
	struct message m;

	while (!peer_is_full(&c->server)) {
		if (!peer_take(&c->client, &m)) {
			if (!c->client.ended)
				return true;
			m = (struct message){ 'f', gone, gone + sizeof(gone) };
		}
		if (is_among(m.type, "HS")) /* the server would ignore these */
			continue;
		wire_put(&c->server.out, m);
		if (m.type != 'd') {
			wire_put_empty(&c->server.out, 'H');
			return false;
		}
	}
	return true;
}

static void read_answer(struct connection *c, enum audience audience, struct message m)
{
	if (m.type == 'Z') {
		const uint32_t status = wire_read_int(&m, 1);

		c->state = status == 'I' ? STATE_IDLE : status == 'T' ? STATE_BLOCK : STATE_FAILED;
	} else if (m.type == 'E') {
		keep(&c->error, m);
	} else if (is_among(m.type, "ANS")) {
		exchange_pass(c, m);
	} else if (audience == FOR_US) {
		if (m.type == 'D')
			keep(&c->row, m);
	} else if (is_among(m.type, "CIs")) {
		exchange_complete(c);
		wire_put(&c->completion, m);
		snprintf(c->tag, sizeof(c->tag), "%s", wire_read_string(&m));
	} else if (audience == FOR_CLIENT || !is_among(m.type, "12n")) {
		exchange_complete(c);
		wire_put(&c->client.out, m);
	}
}

bool exchange_await(struct connection *c, enum audience audience, const char *ends)
{
	bool failed = false, copying = false;
	struct message m;

	for (;;) {
		if (peer_is_full(&c->client)) {
			peers_wait(&c->client, &c->server);
		} else if (peer_take(&c->server, &m)) {
			read_answer(c, audience, m);
			failed |= m.type == 'E';
			copying = (copying || m.type == 'G') && !failed;
			if (is_among(m.type, ends) || (failed && !is_among('Z', ends)))
				return !failed;
		} else if (c->server.ended) {
			return false;
		} else {
			copying = copying && pass_copy_data(c);
			peers_wait(&c->client, &c->server);
		}
	}
}

bool exchange_flush(struct connection *c, enum audience audience, const char *ends)
{
	wire_put_empty(&c->server.out, 'H');
	return exchange_await(c, audience, ends);
}

bool exchange_sync(struct connection *c)
{
	wire_put_empty(&c->server.out, 'S');
	return exchange_await(c, FOR_US, "Z");
}

bool exchange_query(struct connection *c, const char *sql)
{
	wire_put_query(&c->server.out, sql);
	return exchange_await(c, FOR_US, "Z");
}
