/* A request for a lease is taken only if its first line says exactly that, and never too early. */
#include "tests/fuzz/fuzz.h"

#include "ipc/wire/verb.h"
#include "workers/lease/request.h"

void fuzz(struct task *t, struct input *in)
{
	const char *text = input_text(t, in);
	const size_t len = strlen(text);
	struct lease_request request;
	const enum parsed parsed = request_parse(text, len, &request);

	CHECK(parsed != PARSED_PART || len < REQUEST_MAX_BYTES);
	if (parsed != PARSED_WHOLE)
		return;
	const bool takes = request.verb == VERB_TAKE_LEASE;
	const char *start = task_printf(t, "%s /%.*s", takes ? "POST" : "DELETE", LEASE_TOKEN_LEN,
					request.token);

	CHECK(takes || request.verb == VERB_RETURN_LEASE);
	CHECK(text_starts(text, start) && strstr(text, "\r\n\r\n"));
	CHECK(request.id == (takes ? 0 : strtoul(text + strlen(start) + 1, NULL, 10)));
}
