/*
 * Applies what read_globals.c has read, as a sandbox's superuser. Roles come before a restore,
 * which names them. Settings come after all else, which they could hinder.
 */
#include "ipc/base/text.h"
#include "ipc/wire/control.h"
#include "workers/dump/faithful.h"
#include "workers/dump/queries.h"

static PGconn *begin(struct task *t, const struct job *job)
{
	PGconn *conn = pg_connect_for(t, &job->options);

	put_array(t->result, "skipped");
	return conn && pg_command(t, conn,
				  "SET search_path = pg_catalog, pg_temp; "
				  "SET synchronous_commit = off")
		       ? conn
		       : NULL;
}

static const char *globals_text(const struct job *job)
{
	return job->args->globals.object ? json_text(job->args->globals.object) : "{}";
}

/* Runs a row's statement, or else reports why it is left out. Fails only for an outage. */
static bool run_step(struct task *t, PGconn *conn, const PGresult *steps, int row)
{
	AUTO_TASK struct task one = task_new();
	const char *reason = pg_text(steps, row, "reason");

	if (!reason && pg_command(&one, conn, "%s", pg_text(steps, row, "statement")))
		return true;
	if (job_is_outage(one.error.code))
		return task_inherit(t, &one);
	job_report_skipped(t, pg_text(steps, row, "kind"), NULL, pg_text(steps, row, "name"),
			   reason ? reason : one.error.message);
	return true;
}

static bool run_steps(struct task *t, PGconn *conn, const char *sql, struct pg_params params)
{
	const PGresult *steps = pg_query(t, conn, sql, params);

	for (int i = 0; i < PQntuples(steps); i++)
		if (!run_step(t, conn, steps, i))
			return false;
	return steps != NULL;
}

static void report_each(struct task *t, const json_object *names, const char *kind,
			const char *reason)
{
	for (size_t i = 0; i < json_count(names); i++)
		job_report_skipped(t, kind, NULL, json_string_at(names, i), reason);
}

bool job_make_roles(struct task *t, const struct job *job)
{
	const json_object *globals = job->args->globals.object;
	PGconn *conn = begin(t, job);

	report_each(t, get(globals, "unreadable"), "catalog", "the source's login may not read it");
	if (job->args->faithful)
		report_each(t, get(globals, "tablespaces"), "tablespace",
			    "what it held is in the default tablespace");
	return conn &&
	       run_steps(t, conn, sql_role_steps, PG_PARAMS(globals_text(job), CLUSTER_ADMIN_ROLE));
}

/* Makes one setting, unless it names a library that is missing here: nobody could then log in. */
static bool make_setting(struct task *t, const struct job *job, PGconn *conn, const PGresult *steps,
			 int row)
{
	AUTO_TASK struct task load = task_new();
	const char *libraries = pg_text(steps, row, "libraries");
	const char *preparation = pg_text(steps, row, "preparation");
	/* A library may change how its session behaves, so it gets a session of its own. */
	PGconn *other = libraries ? pg_connect_for(&load, &job->options) : NULL;

	if (other && !pg_command(&load, other, "%s", libraries) && pg_failed_with(&load, "58P01")) {
		job_report_skipped(t, "setting", NULL, pg_text(steps, row, "name"),
				   load.error.message);
		return true;
	}
	if (preparation)
		pg_try(t, conn, preparation, PG_NO_PARAMS);
	if (pg_bool(steps, row, "needs_restart"))
		put_bool(t->result, "needsRestart", true);
	return run_step(t, conn, steps, row);
}

bool job_make_settings(struct task *t, const struct job *job)
{
	const struct dump_args *args = job->args;
	const char *globals = globals_text(job);
	PGconn *conn = begin(t, job);

	if (!conn ||
	    (args->faithful && !run_steps(t, conn, sql_privilege_steps, PG_PARAMS(globals))))
		return false;
	const PGresult *steps =
		pg_query(t, conn, sql_setting_steps,
			 PG_PARAMS(globals, CLUSTER_ADMIN_ROLE, args->faithful ? "true" : "false"));

	for (int i = 0; i < PQntuples(steps); i++)
		if (!make_setting(t, job, conn, steps, i))
			return false;
	return steps && faithful_resume_triggers(t, conn, args->event_triggers.object) &&
	       (json_count(get(args->globals.object, "systemSettings")) == 0 ||
		pg_command(t, conn, "SELECT pg_reload_conf()"));
}
