#include "supervisor/front/view/pending_write.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "ipc/base/text.h"
#include "ipc/base/utf8.h"

/*
 * Returns whether a code point could mislead a reader: a control character, or one that reorders
 * text, is invisible, or looks like a space or a line end.
 */
static bool is_misleading(uint32_t code)
{
	static const uint32_t ranges[][2] = {
		{ 0x00, 0x08 },	      { 0x0a, 0x1f },	    { 0x7f, 0xa0 },
		{ 0xad, 0xad },	      { 0x34f, 0x34f },	    { 0x61c, 0x61c },
		{ 0x115f, 0x1160 },   { 0x1680, 0x1680 },   { 0x17b4, 0x17b5 },
		{ 0x180b, 0x180f },   { 0x2000, 0x200f },   { 0x2028, 0x202f },
		{ 0x205f, 0x206f },   { 0x2800, 0x2800 },   { 0x3000, 0x3000 },
		{ 0x3164, 0x3164 },   { 0xfe00, 0xfe0f },   { 0xfeff, 0xfeff },
		{ 0xffa0, 0xffa0 },   { 0xfff0, 0xfffb },   { 0x1bca0, 0x1bca3 },
		{ 0x1d173, 0x1d17a }, { 0xe0000, 0xe0fff },
	};

	for (size_t i = 0; i < COUNT_OF(ranges); i++)
		if (code >= ranges[i][0] && code <= ranges[i][1])
			return true;
	return false;
}

/* Appends valid UTF-8 text, with each misleading character spelt as <U+XXXX>. */
static void add_escaped(struct buf *out, const char *text, size_t len)
{
	for (size_t at = 0, size; at < len && (size = utf8_char_len(text + at, len - at));
	     at += size) {
		uint32_t code = (unsigned char)text[at] & (size == 1 ? 0x7fU : 0x7fU >> size);

		for (size_t i = 1; i < size; i++)
			code = code << 6 | ((unsigned char)text[at + i] & 0x3fU);
		if (is_misleading(code))
			buf_printf(out, "<U+%04" PRIX32 ">", code);
		else
			buf_add(out, text + at, size);
	}
}

static void add_line(struct buf *out, const char *text)
{
	add_escaped(out, text, strlen(text));
	buf_add_char(out, '\n');
}

/*
 * Appends the statement with numbered lines, so that none can pass for a line of ours, and returns
 * their number. A lone CR starts a new line too, since for Postgres it ends a comment.
 */
static size_t add_statement(struct buf *out, const char *sql)
{
	size_t lines = 0;

	while (*sql) {
		size_t len = strcspn(sql, "\r\n");
		const bool crlf = text_starts(sql + len, "\r\n");

		len += sql[len] == '\r' && !crlf;
		buf_printf(out, "%3zu | ", ++lines);
		add_escaped(out, sql, len);
		buf_add_char(out, '\n');
		sql += len + (crlf ? 2 : sql[len] == '\n');
	}
	return lines;
}

/* Names the host, and also the address if one is set, since libpq then connects to the address. */
static const char *describe_host(struct task *t, const json_object *server)
{
	const char *host = get_string(server, "host"), *address = get_string(server, "hostaddr");

	return address && !text_equal(address, host) ? task_printf(t, "%s (%s)", host, address)
						     : host;
}

const char *pending_write_describe(struct task *t, const json_object *pending)
{
	const json_object *params = get(pending, "params"), *server = get(pending, "server");
	struct buf out = { 0 };

	add_line(&out, task_printf(t, "A write to the source \"%s\" needs your approval.",
				   get_string(pending, "source")));
	buf_add_char(&out, '\n');
	const size_t lines = add_statement(&out, get_string(pending, "statement"));

	buf_add_char(&out, '\n');
	for (size_t i = 0; i < json_count(params); i++)
		add_line(&out, task_printf(t, "$%zu = %s", i + 1, json_text(json_at(params, i))));
	/* These facts come last, so that a long statement cannot push them off the screen. */
	buf_printf(&out, "Lines: %zu. Parameters: %zu. Time limit: %" PRId64 " s.\n", lines,
		   json_count(params), get_int(pending, "timeoutSeconds"));
	add_line(&out, task_printf(t, "Database: %s on %s:%s, as %s",
				   get_string(pending, "database"), describe_host(t, server),
				   get_string(server, "port"), get_string(server, "user")));
	add_line(&out, task_printf(t, "Estimated rows: %s. %s",
				   get(pending, "estimatedRows")
					   ? json_text(get(pending, "estimatedRows"))
					   : "unknown",
				   get_string(pending, "estimateNote")));
	if (get_string(pending, "proposedBy"))
		add_line(&out, task_printf(t, "Proposed by the token %s",
					   get_string(pending, "proposedBy")));
	add_line(&out, task_printf(t, "Id: %s, until %s", get_string(pending, "pendingId"),
				   get_string(pending, "expiresAt")));
	return task_own(t, buf_take(&out), free);
}
