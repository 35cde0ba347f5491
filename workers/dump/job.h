/* The one request that a dump worker serves, and its handlers. */
#ifndef WORKERS_DUMP_JOB_H
#define WORKERS_DUMP_JOB_H

#include "ipc/args/copy.h"
#include "workers/pg/pg.h"

struct job {
	const struct dump_args *args;
	struct pg_options options; /* with the password */
	int archive;
	const json_object *bin_dirs;
};

/* Each fills t->result, or fails. */
typedef bool job_handler(struct task *t, const struct job *job);

MUST_USE job_handler job_probe, job_dump, job_inspect, job_restore;
MUST_USE job_handler job_read_globals, job_make_roles, job_make_settings;

/* Adds to the result's `skipped`, which must exist. `schema` may be NULL. */
void job_report_skipped(struct task *t, const char *kind, const char *schema, const char *name,
			const char *reason);
/* Whether the server or the connection failed, and not the statement. */
bool job_is_outage(enum error_code code);

/* Sets or lifts FORCE ROW LEVEL SECURITY on each [schema, table]. */
MUST_USE bool job_force_row_security(struct task *t, PGconn *conn, const json_object *tables,
				     bool force);

#endif
