/* The verbs that must work while a sandbox has filled the lock table: see server/lock_table.h. */
#include <string.h>

#include "ipc/args/admin.h"
#include "ipc/base/text.h"
#include "ipc/base/timeouts.h"
#include "workers/admin/core/identity.h"
#include "workers/admin/core/verbs.h"
#include "workers/admin/sandbox/sandbox.h"
#include "workers/admin/server/lock_table.h"

enum {
	POLL_MS = 10,
	MAX_EVICTIONS = 3, /* a client may come back and fill the table again */
};

/* Names the sessions that fill the lock table, for an error that a SQL worker met. */
bool verb_lock_holders(struct task *t, struct admin *a, const void *input)
{
	AUTO_TASK struct task search = task_new();
	struct sandbox s = { .dedicated = NULL };

	/* The search opens the sandbox's server, or finds that it cannot be opened. */
	if (!sandbox_find_any(&search, a, &((const struct selector_args *)input)->selector, &s) &&
	    !lock_table_is_cause(&search))
		return task_inherit(t, &search);
	if (!s.dedicated) /* whose lock table only its own sessions can fill */
		lock_table_describe(t, a, t->result);
	return true;
}

/* Returns "ID.NAME" for lock_holders.sql, or NULL if no sandbox can have such an id or name. */
static const char *deletion_key(struct task *t, const struct selector *selector)
{
	const char *id = sandbox_key(t, selector->database_id, true),
		   *name = sandbox_key(t, selector->database_name, false);
	const char *key = task_printf(t, "%s.%s", id ? id : "", name ? name : "");

	return key[strspn(key, "abcdefghijklmnopqrstuvwxyz_-." DIGITS)] ? NULL : key;
}

/* Returns whether the sandbox is among the holders that the caller can see. */
static bool may_evict(struct task *t, struct admin *a, const struct selector *selector)
{
	const json_object *holders = lock_table_holders(t, a, NULL);
	const char *id = sandbox_key(t, selector->database_id, true),
		   *name = sandbox_key(t, selector->database_name, false);

	for (size_t i = 0; i < json_count(holders); i++)
		if (id ? text_equal(get_string(json_at(holders, i), "databaseId"), id)
		       : text_equal(get_string(json_at(holders, i), "databaseName"), name))
			return true;
	return false;
}

/* Ends the sandbox's sessions if it is among the holders, and says whether there will be room. */
static bool evict(struct task *t, struct admin *a, const struct selector *selector)
{
	const char *key =
		!identity_name() || may_evict(t, a, selector) ? deletion_key(t, selector) : NULL;
	const json_object *holders = key ? lock_table_holders(t, a, key) : NULL;

	/* The report also covers other processes' deletions, which make room too. */
	for (size_t i = 0; i < json_count(holders); i++)
		if (get_bool(json_at(holders, i), "ended"))
			return true;
	return holders && json_count(holders) == 0;
}

/* Deletes a sandbox. If it has filled the lock table, its sessions are ended first. */
bool verb_delete_despite_locks(struct task *t, struct admin *a, const void *input)
{
	const struct selector *selector = &((const struct selector_args *)input)->selector;
	int64_t deadline_ms = 0;

	for (int evictions = 0; !verb_delete(t, a, input); sleep_ms(POLL_MS)) {
		if (!lock_table_is_cause(t))
			return false;
		if (now_ms() >= deadline_ms) {
			if (evictions++ == MAX_EVICTIONS || !evict(t, a, selector))
				return false;
			deadline_ms = now_ms() + LOCK_RELEASE_WAIT_MS;
		}
		task_clear_error(t);
	}
	return true;
}
