#include "workers/admin/copy/masked.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "ipc/base/state_layout.h"
#include "ipc/base/text.h"
#include "workers/admin/copy/dumper.h"
#include "workers/admin/core/source.h"

enum {
	KEY_DIGITS = 64
};

const struct secret *masked_key(struct task *t, const struct state *state)
{
	if (!state_ensure_secret(t, state, STATE_MASK_KEY, STATE_MASK_KEY_PROOF))
		return NULL;
	AUTO_FD int fd = openat(state->dir, STATE_MASK_KEY, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	AUTO_BUF struct buf text = { .wipe = true };

	if (fd < 0 || !buf_read(&text, fd, KIB(4))) {
		task_set_error(t, E_STATE_UNAVAILABLE, "cannot read %s/" STATE_MASK_KEY ": %s",
			       state->path, strerror(errno));
		return NULL;
	}
	const char *key = text.len > 0 ? text_trim(text.data) : "";

	/* A file that was emptied or cut would give a key that anyone can guess. */
	if (text_starts(key, STATE_MASK_KEY_PROOF) &&
	    strlen(key) == strlen(STATE_MASK_KEY_PROOF) + KEY_DIGITS)
		return task_own_secret(t, secret_from_str(key));
	task_set_error(t, E_STATE_UNAVAILABLE, "%s/" STATE_MASK_KEY " is damaged", state->path);
	task_set_hint(t, "Restore it; or remove it to get a new key, and other replacements.");
	return NULL;
}

/* Returns the dump worker's plan for a masked source, or NULL if a rule is wrong. */
static const json_object *ask_plan(struct task *t, const struct job *job,
				   const struct source *source, const struct pg_options *options,
				   json_object *excluded)
{
	json_object *request = task_object(t);

	put(request, "mask", json_object_get(source->mask));
	put(request, "excludeTableData", json_object_get(excluded));
	put_bool(request, "dryRun", true);
	return dumper_ask(t, job, VERB_READ_ROWS, options, request, -1);
}

bool masked_check_rules(struct task *t, const struct job *job, const struct source *source,
			const struct pg_options *options)
{
	json_object *all = task_array(t);

	push_string(all, "*.*");
	return ask_plan(t, job, source, options, all) != NULL;
}

bool masked_dry_run(struct task *t, const struct job *job, const struct copy_args *args)
{
	const struct config *config = &job->admin->config;
	const struct source *source = args->source ? source_find(t, config, args->source) : NULL;
	struct pg_options options;

	if (t->error.code != E_NONE)
		return false;
	if (!source || !source->mask || job->admin->file >= 0)
		return fail(t, E_INVALID_ARGUMENTS, "dryRun needs a source that has a mask") ||
		       with_hint(t, "Without one, a clone keeps every column. list_profiles shows "
				    "which sources are masked.");
	const json_object *plan =
		source_resolve(t, config, args->source, args->source_url, &options)
			? ask_plan(t, job, source, &options, args->exclude_table_data.items)
			: NULL;

	put_string(t->result, "sourceName", source->name);
	put(t->result, "masked", json_object_get(get(plan, "masked")));
	put(t->result, "kept", json_object_get(get(plan, "kept")));
	return plan != NULL;
}
