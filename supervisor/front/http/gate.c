#include "supervisor/front/http/gate.h"

#include <stdio.h>
#include <string.h>

#include "ipc/base/address.h"
#include "ipc/base/text.h"
#include "supervisor/front/client/link.h"

#define BEARER "Bearer "

enum {
	IDENTIFY_TIMEOUT_MS = 3000
};

static bool is_local(const struct authority *authority)
{
	return strcasecmp(authority->name, "localhost") == 0 ||
	       (authority->is_numeric && address_is_loopback(&authority->address));
}

/* Returns what follows an origin's scheme, or NULL. */
static const char *authority_of(const char *origin)
{
	const char *end = strstr(origin, "://");

	return end && end > origin ? end + strlen("://") : NULL;
}

bool gate_check_lists(struct task *t, const struct gate *gate)
{
	struct authority parsed;

	for (size_t i = 0; i < json_count(gate->hosts); i++)
		if (!authority_parse(json_string_at(gate->hosts, i), &parsed))
			return fail(
				t, E_INVALID_ARGUMENTS,
				"--allowed-host takes a name such as db.example.com, not \"%s\"",
				json_string_at(gate->hosts, i));
	for (size_t i = 0; i < json_count(gate->origins); i++)
		if (!authority_parse(authority_of(json_string_at(gate->origins, i)), &parsed))
			return fail(
				t, E_INVALID_ARGUMENTS,
				"--allowed-origin takes an origin such as https://app.example.com, "
				"with no path, not \"%s\"",
				json_string_at(gate->origins, i));
	return true;
}

/* DNS rebinding needs a name that the attacker owns, so addresses and all ports are safe. */
bool gate_admits_host(const struct gate *gate, const char *host)
{
	struct authority asked;

	if (!authority_parse(host, &asked))
		return false;
	for (size_t i = 0; i < json_count(gate->hosts); i++) {
		const char *listed = json_string_at(gate->hosts, i);

		if (strcasecmp(listed, host) == 0 || strcasecmp(listed, asked.name) == 0)
			return true;
	}
	return is_local(&asked) || (gate->remote && asked.is_numeric);
}

enum origin gate_judge_origin(const struct gate *gate, const char *origin)
{
	struct authority from;

	if (!origin)
		return ORIGIN_LOCAL;
	for (size_t i = 0; i < json_count(gate->origins); i++)
		if (strcasecmp(json_string_at(gate->origins, i), origin) == 0)
			return ORIGIN_LISTED;
	return (text_starts(origin, "http://") || text_starts(origin, "https://")) &&
			       authority_parse(authority_of(origin), &from) && is_local(&from)
		       ? ORIGIN_LOCAL
		       : ORIGIN_FOREIGN;
}

/*
 * Asks who has the current caller's proof. The worker is kept for this alone, and only reads one
 * small file, so the main thread can wait for it. Sets *stale if a new worker should be asked.
 */
static const json_object *ask_worker(struct task *t, bool *stale)
{
	static struct link link = { .worker.channel = -1 };
	AUTO_FRAME struct frame reply = { 0 };

	if (link.worker.channel >= 0 && fd_readable(link.worker.channel, 0))
		link_close(&link); /* it died while it was idle */
	if (link.worker.channel < 0 && !link_open(t, ROLE_ADMIN, &link))
		return NULL;
	link_send(&link, &(struct frame){ .verb = VERB_IDENTIFY });
	const bool read = link_wait(&link, -1, now_ms() + IDENTIFY_TIMEOUT_MS) == WAIT_READY &&
			  link_read(&link, &reply);

	*stale = read && reply.verb == VERB_NOT_RUN;
	if (!*stale)
		return link_take_reply(t, &link, read ? &reply : NULL, NULL);
	link_close(&link);
	return NULL;
}

static enum bearer identify_named(struct caller *caller)
{
	AUTO_TASK struct task t = task_new();
	bool stale = false;

	caller_become(caller);
	const json_object *who = ask_worker(&t, &stale);

	if (stale)
		who = ask_worker(&t, &stale);
	caller_become(NULL);
	if (!get_string(who, "name"))
		return t.error.code == E_TOKEN_REFUSED ? BEARER_REFUSED : BEARER_UNCHECKED;
	snprintf(caller->name, sizeof(caller->name), "%s", get_string(who, "name"));
	if (get_string(who, "groups"))
		snprintf(caller->groups, sizeof(caller->groups), ",%s,", get_string(who, "groups"));
	return BEARER_ADMITTED;
}

bool gate_now_refuses(const struct caller *caller)
{
	struct caller again = *caller;

	return identify_named(&again) == BEARER_REFUSED;
}

/* Digests are compared, so that timing does not reveal even the token's length. */
enum bearer gate_identify(const struct gate *gate, const char *authorization, struct caller *caller)
{
	*caller = (struct caller){ 0 };
	if (!authorization || strncasecmp(authorization, BEARER, strlen(BEARER)) != 0)
		return BEARER_REFUSED;
	const char *token = authorization + strlen(BEARER);

	token += strspn(token, " ");
	const size_t len = strcspn(token, WHITESPACE);

	if (!text_blank(token + len))
		return BEARER_REFUSED;
	caller->proof = token_proof(token, len);
	const struct sha256 digest = token_digest(caller->proof.hex);

	if (token_digests_match(&gate->token_digest, &digest))
		return BEARER_ADMITTED;
	return text_starts(token, TOKEN_PREFIX) ? identify_named(caller) : BEARER_REFUSED;
}
