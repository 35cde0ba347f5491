#include "workers/lease/request.h"

#include <stdlib.h>
#include <string.h>

#include "ipc/base/text.h"
#include "ipc/wire/verb.h"

enum {
	MAX_ID_DIGITS = 9
};

static const char *header(const char *text, const char *body, const char *name)
{
	const char *found = strcasestr(text, name);

	return found && found < body ? found + strlen(name) : NULL;
}

static bool has_whole_body(const char *text, const char *body, size_t len)
{
	static const char last_chunk[] = "0\r\n\r\n";
	const size_t has = len - (size_t)(body - text), tail = strlen(last_chunk);
	const char *length = header(text, body, "\r\nContent-Length:");

	if (header(text, body, "\r\nTransfer-Encoding:"))
		return has >= tail && memcmp(body + has - tail, last_chunk, tail) == 0;
	return !length || strtoull(length, NULL, 10) <= has;
}

static bool parse_line(const char *line, struct lease_request *request)
{
	const bool takes = text_starts(line, "POST /");

	if (!takes && !text_starts(line, "DELETE /"))
		return false;
	const char *at = strchr(line, '/') + 1;

	if (strspn(at, DIGITS "abcdef") != LEASE_TOKEN_LEN)
		return false;
	*request = (struct lease_request){ .verb = takes ? VERB_TAKE_LEASE : VERB_RETURN_LEASE };
	memcpy(request->token, at, LEASE_TOKEN_LEN);
	at += LEASE_TOKEN_LEN;
	const size_t digits = *at == '/' ? strspn(++at, DIGITS) : 0;

	if (digits > MAX_ID_DIGITS || (digits == 0) != takes)
		return false;
	request->id = takes ? 0 : (uint32_t)strtoul(at, NULL, 10);
	return text_starts(at + digits, " HTTP/1.");
}

enum parsed request_parse(const char *text, size_t len, struct lease_request *request)
{
	const char *blank = strstr(text, "\r\n\r\n");

	if (!blank || !has_whole_body(text, blank + strlen("\r\n\r\n"), len))
		return len < REQUEST_MAX_BYTES ? PARSED_PART : PARSED_OTHER;
	return parse_line(text, request) ? PARSED_WHOLE : PARSED_OTHER;
}
