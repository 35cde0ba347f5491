#include "workers/sql/observer/wire.h"

#include <stdlib.h>
#include <string.h>

enum {
	LENGTH_BYTES = 4
};

static const char *take(struct message *m, size_t count)
{
	m->malformed |= count > (size_t)(m->end - m->at);
	if (m->malformed)
		return NULL;
	m->at += count;
	return m->at - count;
}

uint32_t wire_read_int(struct message *m, size_t bytes)
{
	const char *at = take(m, bytes);
	uint32_t value = 0;

	for (size_t i = 0; at && i < bytes; i++)
		value = value << 8 | (unsigned char)at[i];
	return value;
}

const char *wire_read_string(struct message *m)
{
	const char *text = take(m, strnlen(m->at, (size_t)(m->end - m->at)) + 1);

	return text ? text : "";
}

char *wire_read_value(struct message *m)
{
	const uint32_t len = wire_read_int(m, LENGTH_BYTES);
	const char *value = len == UINT32_MAX ? NULL : take(m, len);

	return value ? xstrndup(value, len) : NULL;
}

enum wire_parse wire_parse(const char *data, size_t len, bool typed, struct message *message)
{
	if (len < (size_t)typed + LENGTH_BYTES)
		return WIRE_PART;
	struct message m = { WIRE_UNTYPED, data, data + len };

	if (typed)
		m.type = *m.at++;
	const size_t size = wire_read_int(&m, LENGTH_BYTES);

	if (size < LENGTH_BYTES || size > (typed ? WIRE_MAX_MESSAGE : WIRE_MAX_UNTYPED))
		return WIRE_INVALID;
	if (size - LENGTH_BYTES > (size_t)(m.end - m.at))
		return WIRE_PART;
	m.end = m.at + size - LENGTH_BYTES;
	*message = m;
	return WIRE_WHOLE;
}

const char *wire_field(struct message m, char code)
{
	for (char found; (found = (char)wire_read_int(&m, 1));) {
		const char *value = wire_read_string(&m);

		if (found == code && !m.malformed)
			return value;
	}
	return NULL;
}

static void store_int(char *at, uint32_t value, size_t bytes)
{
	for (; bytes > 0; value >>= 8)
		at[--bytes] = (char)(value & 0xff);
}

void wire_add_int(struct buf *out, uint32_t value, size_t bytes)
{
	store_int(buf_reserve(out, bytes), value, bytes);
	buf_resize(out, out->len + bytes);
}

void wire_add_string(struct buf *out, const char *text)
{
	buf_add(out, text, strlen(text) + 1);
}

size_t wire_begin(struct buf *out, char type)
{
	buf_add_char(out, type);
	wire_add_int(out, 0, LENGTH_BYTES);
	return out->len - LENGTH_BYTES;
}

void wire_end(struct buf *out, size_t start)
{
	store_int(out->data + start, (uint32_t)(out->len - start), LENGTH_BYTES);
}

void wire_put(struct buf *out, struct message m)
{
	const size_t start = wire_begin(out, m.type);

	buf_add(out, m.at, (size_t)(m.end - m.at));
	wire_end(out, start);
}

void wire_put_empty(struct buf *out, char type)
{
	wire_end(out, wire_begin(out, type));
}

void wire_put_query(struct buf *out, const char *sql)
{
	wire_put(out, (struct message){ 'Q', sql, sql + strlen(sql) + 1 });
}

void wire_put_parse(struct buf *out, const char *statement, const char *sql)
{
	const size_t start = wire_begin(out, 'P');

	wire_add_string(out, statement);
	wire_add_string(out, sql);
	wire_add_int(out, 0, 2); /* the server infers the parameters' types */
	wire_end(out, start);
}

void wire_put_bind(struct buf *out, const char *portal, const char *statement,
		   const char *const *values, size_t count)
{
	const size_t start = wire_begin(out, 'B');

	wire_add_string(out, portal);
	wire_add_string(out, statement);
	wire_add_int(out, 0, 2);
	wire_add_int(out, (uint32_t)count, 2);
	for (size_t i = 0; i < count; i++) {
		wire_add_int(out, values[i] ? (uint32_t)strlen(values[i]) : UINT32_MAX,
			     LENGTH_BYTES);
		buf_add_str(out, values[i] ? values[i] : "");
	}
	wire_add_int(out, 0, 2);
	wire_end(out, start);
}

void wire_put_execute(struct buf *out, const char *portal)
{
	const size_t start = wire_begin(out, 'E');

	wire_add_string(out, portal);
	wire_add_int(out, 0, 4); /* all rows */
	wire_end(out, start);
}

void wire_put_about(struct buf *out, char type, char kind, const char *name)
{
	const size_t start = wire_begin(out, type);

	buf_add_char(out, kind);
	wire_add_string(out, name);
	wire_end(out, start);
}

static void add_field(struct buf *out, char code, const char *value)
{
	buf_add_char(out, code);
	wire_add_string(out, value);
}

void wire_put_fatal(struct buf *out, const char *sqlstate, const char *text)
{
	const size_t start = wire_begin(out, 'E');

	add_field(out, 'S', "FATAL");
	add_field(out, 'V', "FATAL");
	add_field(out, 'C', sqlstate);
	add_field(out, 'M', text);
	buf_add_char(out, '\0');
	wire_end(out, start);
}

void wire_put_shifted(struct buf *out, struct message m, size_t shift)
{
	const size_t start = wire_begin(out, m.type);

	for (char code; (code = (char)wire_read_int(&m, 1));) {
		const char *value = wire_read_string(&m);
		AUTO_FREE char *moved =
			code == 'P' ? xasprintf("%lu", strtoul(value, NULL, 10) + shift) : NULL;

		add_field(out, code, moved ? moved : value);
	}
	buf_add_char(out, '\0');
	wire_end(out, start);
}
