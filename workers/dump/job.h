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

/* Sets or lifts FORCE ROW LEVEL SECURITY on each [schema, table]. */
MUST_USE bool job_force_row_security(struct task *t, PGconn *conn, const json_object *tables,
				     bool force);

#endif
