#include "workers/admin/write/pending.h"

#include <string.h>
#include <time.h>

#include "ipc/base/random.h"
#include "ipc/base/state_layout.h"
#include "ipc/base/text.h"
#include "workers/admin/core/identity.h"
#include "workers/admin/core/source.h"
#include "workers/admin/write/audit.h"

#define ENDING ".json"

enum {
	FORMAT_VERSION = 1,
	MAX_PENDING = 100,
	LIFE_S = 600,
	CLOCK_SLACK_S = 5,
	ID_LEN = 36,
	MAX_MEMBER_BYTES = MIB(1),
};

static const char *file_of(struct task *t, const char *id)
{
	return task_printf(t, STATE_PENDING_WRITES "/%s" ENDING, id);
}

bool pending_lock(struct task *t, const struct state *state, int *lock)
{
	return state_make_folder(t, state, STATE_PENDING_WRITES) &&
	       state_lock(t, state, STATE_PENDING_LOCK, lock);
}

int64_t pending_seconds_left(const struct pending_write *write)
{
	const int64_t now = time(NULL), made = write->proposed_at;

	/* If the clock has been set back, the write's age is unknown, so it has expired. */
	return made > now + CLOCK_SLACK_S || made <= now - LIFE_S ? 0 : made + LIFE_S - now;
}

bool pending_remove(struct task *t, const struct state *state, const struct pending_write *write)
{
	/* Rename first, since state_rename() flushes the directory. */
	return state_rename(t, state, file_of(t, write->id), STATE_PENDING_SPENT) &&
	       state_remove(t, state, STATE_PENDING_SPENT, NULL);
}

bool pending_store(struct task *t, const struct state *state, struct pending_write *write)
{
	return state_write_json(t, state, file_of(t, write->id), write->record);
}

static const struct param record_rows[] = {
	{ PARAM("pendingId", pending_write, id), .required = true },
	{ PARAM("source", pending_write, source), .required = true, .max = MAX_MEMBER_BYTES },
	{ PARAM("database", pending_write, database), .required = true, .verbatim = true,
	  .max = MAX_MEMBER_BYTES },
	{ PARAM("statement", pending_write, statement), .required = true, .verbatim = true,
	  .max = MAX_MEMBER_BYTES },
	{ PARAM("params", pending_write, params), .required = true, .max = MAX_MEMBER_BYTES },
	{ PARAM("timeoutSeconds", pending_write, timeout_s), .required = true, .min = 1 },
	{ PARAM("estimateNote", pending_write, estimate_note), .required = true },
	{ PARAM("proposedAtEpoch", pending_write, proposed_at) },
	{ PARAM("expiresAt", pending_write, expires_at), .required = true },
	{ PARAM("approved", pending_write, approved) },
	{ 0 },
};

/* Decodes the record of the write `id`. Unlike a caller's input, it must have the exact types. */
static struct pending_write *decode(struct task *t, const struct state *state, json_object *record,
				    const char *id)
{
	const struct params params = { record_rows, sizeof(struct pending_write) };
	json_object *members = task_object(t), *as_stored = task_object(t);

	if (get_int(record, "formatVersion") > FORMAT_VERSION) {
		task_set_error(t, E_UNSUPPORTED_FORMAT, "a later release proposed the write %s",
			       id);
		return NULL;
	}
	for (const struct param *row = record_rows; row->key; row++)
		if (get(record, row->key))
			put(members, row->key, json_object_get(get(record, row->key)));
	put_all(as_stored, members);
	struct pending_write *write = params_decode(t, &params, members);

	if (write && text_equal(write->id, id) && json_object_equal(members, as_stored)) {
		write->record = record;
		return write;
	}
	if (write)
		task_set_error(t, E_STATE_UNAVAILABLE,
			       "it holds another id, or a value of the wrong type");
	task_reclassify(t, E_STATE_UNAVAILABLE);
	task_add_context(t, "%s/%s is damaged", state->path, file_of(t, id));
	return NULL;
}

struct pending_write *pending_load(struct task *t, const struct state *state, const char *id)
{
	json_object *record = NULL;

	if (strlen(id) == ID_LEN && strspn(id, DIGITS "abcdef-") == ID_LEN &&
	    !state_read_json(t, state, file_of(t, id), &record))
		return NULL;
	if (!record || !identity_sees(get_string(record, "proposedBy"))) {
		task_set_error(
			t, E_WRITE_NOT_FOUND,
			"no write %.80s is pending: it has run, been discarded or expired, or "
			"was never proposed here",
			id);
		return NULL;
	}
	struct pending_write *write = decode(t, state, record, id);

	if (!write)
		return NULL;
	if (pending_seconds_left(write) > 0)
		return write;
	if (pending_remove(t, state, write)) {
		audit_note(t, state, audit_entry(t, write->record, "expired"));
		task_set_error(t, E_WRITE_EXPIRED, "the write %s has expired, and was not run", id);
	}
	return NULL;
}

static bool make_room(struct task *t, const struct state *state)
{
	const json_object *ids = state_list(t, state, STATE_PENDING_WRITES, ENDING);
	size_t live = 0;

	for (size_t i = 0; i < json_count(ids); i++) {
		AUTO_TASK struct task probe = task_new();
		const struct pending_write *write =
			pending_load(&probe, state, json_string_at(ids, i));

		/* Each caller has the limit to itself. */
		live += write && (identity_name() || !get(write->record, "proposedBy"));
	}
	return ids && (live < MAX_PENDING ||
		       fail(t, E_TOO_MANY_WRITES, "%d writes are pending already", MAX_PENDING));
}

static const char *option_or(const struct source *source, const char *key, const char *otherwise)
{
	const char *value = pg_option(&source->options, key);

	return value ? value : otherwise;
}

static void put_address(json_object *out, const struct source *source)
{
	const char *user = option_or(source, "user", ""),
		   *address = option_or(source, "hostaddr", NULL);

	put_string(out, "database", option_or(source, "dbname", user));
	json_object *server = put_object(out, "server");

	put_string(server, "host",
		   option_or(source, "host", address ? address : "the local socket"));
	if (address)
		put_string(server, "hostaddr", address);
	put_string(server, "port", option_or(source, "port", "5432"));
	put_string(server, "user", user);
}

struct pending_write *pending_new(struct task *t, const struct state *state,
				  const struct source *source, const struct write_args *args)
{
	json_object *record = task_object(t);
	const int64_t now = time(NULL);

	put_int(record, "formatVersion", FORMAT_VERSION);
	put_string(record, "pendingId", random_uuid(t));
	put_string(record, "source", source->name);
	if (identity_name())
		put_string(record, "proposedBy", identity_name());
	put_address(record, source);
	put_string(record, "statement", args->sql);
	push_all(put_array(record, "params"), args->params.items);
	put_int(record, "timeoutSeconds", args->timeout_seconds);
	put_optional(record, "estimatedRows", args->estimated_rows);
	put_string(record, "estimateNote", args->estimate_note);
	put_int(record, "proposedAtEpoch", now);
	put_string(record, "expiresAt", state_time(t, now + LIFE_S));
	put_bool(record, "approved", false);
	return make_room(t, state) ? decode(t, state, record, get_string(record, "pendingId"))
				   : NULL;
}

const struct source *pending_writable(struct task *t, const struct config *config, const char *name)
{
	const struct source *source = source_find(t, config, name);

	if (source && source->mask) {
		task_set_error(t, E_SOURCE_MASKED,
			       "the source \"%s\" is masked, and a write could show its values",
			       source->name);
		return NULL;
	}
	if (!source || source->allow_writes)
		return source;
	task_set_error(t, E_WRITES_NOT_ALLOWED, "the source \"%s\" does not have allowWrites",
		       source->name);
	return NULL;
}

bool pending_refuse(struct task *t, const struct state *state, const struct pending_write *write)
{
	audit_refusal(t, state, write->record, error_kinds[t->error.code].code);
	return false;
}

const struct source *pending_source(struct task *t, const struct admin *a,
				    const struct pending_write *write)
{
	const struct source *source = pending_writable(t, &a->config, write->source);
	json_object *now = task_object(t);

	if (source) {
		put_address(now, source);
		if (json_object_equal(get(now, "server"), get(write->record, "server")) &&
		    json_object_equal(get(now, "database"), get(write->record, "database")))
			return source;
		task_set_error(t, E_SOURCE_CHANGED,
			       "the source \"%s\" is not the one that the write was proposed for",
			       source->name);
	}
	pending_refuse(t, &a->state, write);
	return NULL;
}
