#include "supervisor/front/client/response.h"

#include <string.h>

#include "ipc/base/text.h"

#define DATA "data:"

static void end_message(struct response *r)
{
	if (r->message.len > 0)
		r->on_message(r->context, &r->message);
	buf_free(&r->message);
}

/* An event's data is JSON, so the space after the colon, and a line's CR, can stay. */
static void end_line(struct response *r)
{
	const char *line = buf_str(&r->line);

	if (r->line.len == 0 || (r->line.len == 1 && *line == '\r'))
		end_message(r);
	else if (text_starts(line, DATA))
		buf_add(&r->message, line + strlen(DATA), r->line.len - strlen(DATA));
	buf_free(&r->line);
}

void response_feed(struct response *r, const char *data, size_t len)
{
	const char *end = data + len;

	if (r->kind == RESPONSE_EMPTY && len > 0)
		r->kind = *data == '{' ? RESPONSE_JSON : RESPONSE_EVENTS;
	if (r->kind == RESPONSE_JSON) {
		buf_add(&r->message, data, len);
		return;
	}
	for (const char *newline; (newline = memchr(data, '\n', (size_t)(end - data)));
	     data = newline + 1) {
		buf_add(&r->line, data, (size_t)(newline - data));
		end_line(r);
	}
	buf_add(&r->line, data, (size_t)(end - data));
}

void response_end(struct response *r)
{
	if (r->kind == RESPONSE_JSON)
		end_message(r);
}

size_t response_held(const struct response *r)
{
	return r->line.len + r->message.len;
}

void response_free(struct response *r)
{
	buf_free(&r->line);
	buf_free(&r->message);
}
