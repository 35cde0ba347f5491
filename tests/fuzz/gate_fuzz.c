/*
 * The HTTP gate admits only the hosts, origins and token that it should, as a regular expression
 * spells them. Input: a Host, an Origin and an Authorization header, as lines.
 */
#include "tests/fuzz/fuzz.h"

#include <regex.h>
#include <string.h>

#include "ipc/wire/token.h"
#include "supervisor/front/http/gate.h"

#define LOCAL "localhost|127(\\.[0-9]{1,3}){3}|\\[[0:]*:(0*1|0\\.0\\.0\\.1)\\]"
#define PORT "(:[0-9]+)?"

static bool matches(regex_t *compiled, const char *pattern, const char *text)
{
	if (compiled->re_nsub == 0)
		CHECK(regcomp(compiled, pattern, REG_EXTENDED | REG_ICASE) == 0);
	return regexec(compiled, text, 0, NULL, 0) == 0;
}

void fuzz(struct task *t, struct input *in)
{
	static regex_t hosts, origins, bearers;
	json_object *listed = task_array(t);
	const struct gate gate = { .hosts = listed,
				   .token_digest = token_digest(token_proof("1234", 4).hex) };
	const char *host = input_line(t, in), *origin = input_line(t, in);
	const char *authorization = input_line(t, in);

	push_string(listed, "db.example");
	CHECK(!gate_admits_host(&gate, host) ||
	      matches(&hosts, "^(" LOCAL "|db\\.example)" PORT "$", host));
	CHECK(gate_judge_origin(&gate, origin) == ORIGIN_FOREIGN ||
	      matches(&origins, "^https?://(" LOCAL ")" PORT "$", origin));
	if (strstr(authorization, TOKEN_PREFIX))
		return; /* only an admin worker knows named tokens */
	CHECK((gate_identify(&gate, authorization, &(struct caller){ 0 }) == BEARER_ADMITTED) ==
	      matches(&bearers, "^(Bearer) +1234[[:space:]]*$", authorization));
}
