#include "workers/admin/cleanup/cleanup.h"

#include <fnmatch.h>

#include "ipc/base/path.h"
#include "ipc/base/state_layout.h"
#include "workers/admin/cleanup/clusters.h"
#include "workers/admin/cleanup/queries.h"
#include "workers/admin/cluster/helper.h"
#include "workers/admin/core/names.h"
#include "workers/admin/core/template_files.h"
#include "workers/admin/sandbox/sandbox.h"

#define DRAFT STATE_JSON STATE_DRAFT
#define LOCK_NOT_AVAILABLE "55P03"

/* Removes the drafts or the scratch files that one row of the layout describes. */
static bool remove_matches(struct task *t, const struct admin *a, const struct state_entry *entry)
{
	const char *parent = path_parent(t, entry->pattern);
	const char *ending = entry->kind == ENTRY_DRAFT ? DRAFT : "";
	const json_object *names = state_list(t, &a->state, parent ? parent : ".", ending);

	for (size_t i = 0; i < json_count(names); i++) {
		const char *name = json_string_at(names, i);
		const char *stem = parent ? path_join(t, parent, name) : name;
		const char *path = task_printf(t, "%s%s", stem, ending);
		AUTO_FD int lock = -1;

		if (fnmatch(entry->pattern, path, 0) != 0)
			continue;
		if (entry->kind == ENTRY_DRAFT &&
		    !state_lock(t, &a->state, task_printf(t, "%s" STATE_LOCK, stem), &lock))
			return false;
		if (!state_remove(t, &a->state, path, NULL))
			return false;
	}
	return t->error.code == E_NONE;
}

static bool remove_drafts(struct task *t, struct admin *a, struct server *server)
{
	(void)server;
	for (const struct state_entry *entry = state_layout; entry->pattern; entry++)
		if ((entry->kind == ENTRY_DRAFT || entry->kind == ENTRY_SCRATCH) &&
		    !remove_matches(t, a, entry))
			return false;
	return true;
}

static bool remove_template_drafts(struct task *t, struct admin *a, struct server *server)
{
	return template_files_recover_all(t, a, server->profile->name);
}

static bool remove_snapshot_drafts(struct task *t, struct admin *a, struct server *server)
{
	const char *top =
		task_printf(t, STATE_SNAPSHOTS "/%s", names_file(t, server->profile->name));
	const json_object *ids = state_list(t, &a->state, top, "");

	for (size_t i = 0; i < json_count(ids); i++) {
		AUTO_TASK struct task one = task_new();
		const struct sandbox s = { .server = server, .id = json_string_at(ids, i) };
		const char *folder = task_printf(&one, "%s/%s", top, s.id);
		const json_object *drafts = state_list(&one, &a->state, folder, DRAFT);
		bool removed = true;

		if (json_count(drafts) == 0 || !sandbox_lock(&one, &s, false))
			continue;
		for (size_t j = 0; removed && j < json_count(drafts); j++)
			removed = state_remove(
				t, &a->state,
				task_printf(&one, "%s/%s" DRAFT, folder, json_string_at(drafts, j)),
				NULL);
		sandbox_unlock(&s);
		if (!removed)
			return false;
	}
	return ids != NULL;
}

/*
 * Has the cluster helper remove each orphan directory. The caller's lock on pg_database keeps
 * CREATE DATABASE out, which holds a conflicting one from before its mkdir until it commits.
 */
static bool remove_orphans_locked(struct task *t, const struct admin *a,
				  const struct server *server)
{
	const PGresult *orphans = pg_query(t, server->conn, sql_orphan_directories, PG_NO_PARAMS);

	/* After a checkpoint, neither a dirty buffer nor a replay of the WAL needs their files. */
	if (!orphans || (PQntuples(orphans) > 0 && !pg_command(t, server->conn, "CHECKPOINT")))
		return false;
	for (int i = 0; i < PQntuples(orphans); i++) {
		const struct cluster_request request = { .verb = VERB_CLUSTER_REMOVE_ORPHAN,
							 .oid = (uint32_t)pg_int(orphans, i,
										 "oid") };

		if (!helper_send(t, a, server->profile->major, -1, &request))
			return false;
	}
	return true;
}

/*
 * Removes the files of a CREATE DATABASE that a crash cut short, which Postgres keeps for ever. A
 * crash also ends every connection, so one that has found no orphan need not look again. While a
 * CREATE DATABASE runs, the work is left for the next cleanup.
 */
static bool remove_orphans(struct task *t, struct admin *a, struct server *server)
{
	if (!server->profile->managed || server->no_orphans)
		return true;
	const PGresult *suspects = pg_query(t, server->conn, sql_orphan_directories, PG_NO_PARAMS);

	server->no_orphans = suspects && PQntuples(suspects) == 0;
	if (!suspects || server->no_orphans)
		return suspects != NULL;
	const enum attempt lock =
		server_attempt(t, server->conn,
			       "BEGIN; SET LOCAL lock_timeout = '200ms'; "
			       "LOCK TABLE pg_catalog.pg_database IN SHARE ROW EXCLUSIVE MODE",
			       SQLSTATES(LOCK_NOT_AVAILABLE));
	const bool done = lock == ATTEMPT_DONE ? remove_orphans_locked(t, a, server)
					       : lock == ATTEMPT_REFUSED;

	return pg_command(t, server->conn, "ROLLBACK") && done;
}

void stale_files_remove(struct task *t, struct admin *a, struct server *server)
{
	static bool (*const steps[])(struct task *, struct admin *, struct server *) = {
		remove_drafts,	remove_template_drafts,	 remove_snapshot_drafts,
		remove_orphans, clusters_remove_orphans,
	};

	for (size_t i = 0; a->state.dir >= 0 && i < COUNT_OF(steps); i++) {
		AUTO_TASK struct task step = task_new();

		if (!steps[i](&step, a, server))
			task_warn(t, "Files that a killed process left were not removed: %s",
				  step.error.message);
	}
}
