#include "workers/admin/core/token_store.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "ipc/args/token.h"
#include "ipc/base/state_layout.h"
#include "ipc/base/text.h"
#include "ipc/wire/launch_limits.h"
#include "ipc/wire/token.h"
#include "workers/admin/core/password.h"
#include "workers/admin/core/source.h"
#include "workers/admin/core/verbs.h"

#define DAY_S INT64_C(86400)
#define MAX_LIFE_DAYS 3650

enum {
	FORMAT_VERSION = 1,
	MAX_TOKENS = 1000,
};

struct record {
	const char *file;
	int64_t format;
	const char *name;
	int64_t created_at; /* this and the next are in seconds since the epoch */
	struct optional_int expires_at;
	struct optional_int quota;
	const char *tools;
	struct strings_arg sources;
};

/* An unknown key makes a record invalid, so that no limit is lost to a misspelling. */
/* clang-format off */
static const struct params record_params = PARAM_TABLE(record,
	{ PARAM("formatVersion", record, format), .required = true, .min = 1 },
	{ PARAM("tokenName", record, name), .required = true, .verbatim = true },
	{ PARAM("createdAtEpoch", record, created_at), .required = true },
	{ PARAM("expiresAtEpoch", record, expires_at) },
	{ PARAM("quota", record, quota), .min = 1 },
	{ PARAM("tools", record, tools), .required = true, .max = TOKEN_GROUPS_SIZE - 3 },
	{ PARAM("sources", record, sources) });
/* clang-format on */

static const char *file_of(struct task *t, const char *digest)
{
	return task_printf(t, STATE_TOKENS "/%s" STATE_JSON, digest);
}

/* Reads a token's record. NULL without an error means that there is none. */
static struct record *load(struct task *t, const struct state *state, const char *digest)
{
	const char *file = file_of(t, digest);
	json_object *json = NULL;

	if (!state_read_json(t, state, file, &json) || !json)
		return NULL;
	if (get_int(json, "formatVersion") > FORMAT_VERSION) {
		task_set_error(t, E_UNSUPPORTED_FORMAT, "%s/%s was written by a newer pgsandbox",
			       state->path, file);
		return NULL;
	}
	struct record *record = params_decode(t, &record_params, json);

	if (record && token_check_name(t, record->name)) {
		record->file = file;
		return record;
	}
	task_reclassify(t, E_STATE_UNAVAILABLE);
	task_add_context(t, "%s/%s is damaged", state->path, file);
	return NULL;
}

static bool has_expired(const struct record *record)
{
	return record->expires_at.set && record->expires_at.value <= time(NULL);
}

const struct identity *token_store_identify(struct task *t, const struct state *state,
					    const struct sha256 *digest)
{
	const struct record *record = load(t, state, digest->hex);

	if (!record || has_expired(record)) {
		task_set_error(t, E_TOKEN_REFUSED, "the token is wrong, expired or revoked");
		return NULL;
	}
	struct identity *who = task_alloc(t, 1, sizeof(*who));

	*who = (struct identity){ record->name,
				  text_equal(record->tools, TOKEN_ALL_TOOLS) ? NULL : record->tools,
				  record->sources.items, record->quota };
	return who;
}

struct records {
	const struct record **items;
	size_t count;
};

static int by_name(const void *one, const void *other)
{
	return strcmp((*(const struct record *const *)one)->name,
		      (*(const struct record *const *)other)->name);
}

/* Reads all records, in the order of their names. One that cannot be read is a warning. */
static bool load_all(struct task *t, const struct state *state, struct records *all)
{
	const json_object *digests = state_list(t, state, STATE_TOKENS, STATE_JSON);

	*all = (struct records){ task_alloc(t, json_count(digests) + 1, sizeof(void *)) };
	for (size_t i = 0; i < json_count(digests); i++) {
		const struct record *record = load(t, state, json_string_at(digests, i));

		if (record)
			all->items[all->count++] = record;
		else if (t->error.code != E_NONE)
			task_warn(t, "A token is left out, and this release refuses it: %s",
				  t->error.message);
		task_clear_error(t);
	}
	qsort((void *)all->items, all->count, sizeof(void *), by_name);
	return digests != NULL;
}

static void describe(struct task *t, json_object *out, const struct record *record)
{
	put_string(out, "name", record->name);
	put_string(out, "createdAt", state_time(t, record->created_at));
	put_string(out, "expiresAt",
		   record->expires_at.set ? state_time(t, record->expires_at.value) : NULL);
	put_bool(out, "expired", has_expired(record));
	put_optional(out, "quota", record->quota);
	put_string(out, "tools", record->tools);
	push_all(put_array(out, "sources"), record->sources.items);
}

/* Turns a time such as "12h" into seconds. */
static bool parse_life(struct task *t, const char *text, int64_t *seconds)
{
	static const char units[] = "smhd";
	static const int64_t unit_s[] = { 1, 60, 3600, DAY_S };
	const size_t digits = strspn(text, DIGITS);
	const char *unit =
		digits <= 9 && strlen(text) == digits + 1 ? strchr(units, text[digits]) : NULL;

	*seconds = unit ? strtoll(text, NULL, 10) * unit_s[unit - units] : 0;
	return (*seconds > 0 && *seconds <= MAX_LIFE_DAYS * DAY_S) ||
	       fail(t, E_INVALID_ARGUMENTS, "--expires-in must be from 1s to %dd, not \"%.40s\"",
		    MAX_LIFE_DAYS, text_shown_name(text)) ||
	       with_hint(t, "Give a whole number and one of s, m, h and d, such as 12h.");
}

/* A source may be unknown only here, since a person's shell need not have the server's settings. */
static void warn_of_unknown(struct task *t, const struct config *config, const json_object *sources)
{
	for (size_t i = 0; i < json_count(sources); i++) {
		AUTO_TASK struct task probe = task_new();

		if (!source_find(&probe, config, json_string_at(sources, i)))
			task_warn(t, "With this shell's settings, %s.", probe.error.message);
	}
}

static json_object *new_record(struct task *t, const struct token_args *args)
{
	json_object *json = task_object(t);
	const int64_t now = time(NULL);
	int64_t life_s = 0;

	if (args->expires_in && !parse_life(t, args->expires_in, &life_s))
		return NULL;
	for (size_t i = 0; i < json_count(args->sources.items); i++) {
		const char *source = json_string_at(args->sources.items, i);

		if (!text_equal(text_shown_name(source), source)) {
			task_set_error(t, E_INVALID_ARGUMENTS, "--source takes a source's name");
			return NULL;
		}
	}
	put_int(json, "formatVersion", FORMAT_VERSION);
	put_string(json, "tokenName", args->name);
	put_int(json, "createdAtEpoch", now);
	put_optional(json, "expiresAtEpoch", (struct optional_int){ life_s > 0, now + life_s });
	put_optional(json, "quota", args->quota);
	put_string(json, "tools", args->tools ? args->tools : TOKEN_ALL_TOOLS);
	push_all(put_array(json, "sources"), args->sources.items);
	return json;
}

static bool create(struct task *t, const struct admin *a, const struct token_args *args,
		   const struct records *all)
{
	json_object *json = new_record(t, args);
	const struct record *record = json ? params_decode(t, &record_params, json) : NULL;

	if (!record)
		return false;
	for (size_t i = 0; i < all->count; i++)
		if (text_equal(all->items[i]->name, args->name))
			return fail(t, E_TOKEN_EXISTS, "there is already a token named %s%s",
				    args->name,
				    has_expired(all->items[i]) ? ", which has expired" : "");
	if (all->count >= MAX_TOKENS)
		return fail(t, E_INVALID_ARGUMENTS, "there are %d tokens already", MAX_TOKENS) ||
		       with_hint(t, "Revoke those that are no longer used.");
	const char *token = task_printf(t, TOKEN_PREFIX "%s", secret_reveal(password_new(t)));
	const struct sha256 proof = token_proof(token, strlen(token));
	const struct sha256 digest = token_digest(proof.hex);

	if (!state_write_json(t, &a->state, file_of(t, digest.hex), json))
		return false;
	warn_of_unknown(t, &a->config, args->sources.items);
	describe(t, t->result, record);
	put_string(t->result, "token", token);
	return true;
}

static bool revoke_named(struct task *t, const struct state *state, const char *name,
			 const struct records *all)
{
	bool found = false;

	for (size_t i = 0; i < all->count; i++) {
		if (!text_equal(all->items[i]->name, name))
			continue;
		/* Rename first, since state_rename() flushes the directory. */
		if (!state_rename(t, state, all->items[i]->file, STATE_TOKEN_REVOKED) ||
		    !state_remove(t, state, STATE_TOKEN_REVOKED, NULL))
			return false;
		found = true;
	}
	put_string(t->result, "name", name);
	put_bool(t->result, "revoked", true);
	return found || fail(t, E_TOKEN_NOT_FOUND, "%s has no token named %s", state->path, name);
}

bool verb_manage_tokens(struct task *t, struct admin *a, const void *input)
{
	const struct token_args *args = input;
	const bool lists = text_equal(args->action, "list");
	AUTO_FD int lock = -1;
	struct records all;

	if (!launch_limits.may_manage_tokens)
		return launch_limits_refuse_verb(t, "token");
	if (!lists &&
	    !(token_check_name(t, args->name) && state_make_folder(t, &a->state, STATE_TOKENS) &&
	      state_lock(t, &a->state, STATE_TOKENS_LOCK, &lock)))
		return false;
	if (!load_all(t, &a->state, &all))
		return false;
	if (!lists)
		return text_equal(args->action, "create")
			       ? create(t, a, args, &all)
			       : revoke_named(t, &a->state, args->name, &all);
	json_object *list = put_array(t->result, "tokens");

	for (size_t i = 0; i < all.count; i++)
		describe(t, push_object(list), all.items[i]);
	return true;
}
