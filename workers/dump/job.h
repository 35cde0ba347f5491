/* The one request that a dump worker serves, and its handlers. */
#ifndef WORKERS_DUMP_JOB_H
#define WORKERS_DUMP_JOB_H

#include "ipc/args/copy.h"
#include "workers/pg/pg.h"

#define JOB_PRIVILEGE_HINT \
	"The role must be able to read every table, and to bypass any row security on it."

enum {
	JOB_MAX_LANES = 4 /* processes that load an archive at once */
};

struct job {
	const struct dump_args *args;
	struct pg_options options; /* with the password */
	int archive;
	const json_object *bin_dirs;
	int admin; /* the channel, for progress */
	int rows;  /* the row copier's script, to restore in place of the archive's rows; or -1 */
	const struct secret *key; /* of a mask, or NULL */
	/* For a caller's dump */
	int scratch;		  /* an empty file, or -1 */
	int lanes[JOB_MAX_LANES]; /* the archive, with a position of its own for each lane */
	size_t lane_count;
};

/* Each fills t->result, or fails. */
typedef bool job_handler(struct task *t, const struct job *job);

MUST_USE job_handler job_probe, job_dump, job_inspect, job_restore;
MUST_USE job_handler job_read_globals, job_make_roles, job_make_settings;
/* Dumps the schema, sends VERB_ROWS_READY, and then writes the rows: see rows/rows.h. */
MUST_USE job_handler job_read_rows;

/* Dumps all but rows, sequences' values and large objects, as of an exported snapshot. */
MUST_USE bool job_dump_schema(struct task *t, const struct job *job, const char *snapshot);
/* Returns the relations that a pattern of excludeTableData matches, and their partitions. */
MUST_USE const PGresult *job_match_tables(struct task *t, PGconn *conn, const char *pattern);

/* Adds to the result's `skipped`, which must exist. `schema` may be NULL. */
void job_report_skipped(struct task *t, const char *kind, const char *schema, const char *name,
			const char *reason);
/* Whether the server or the connection failed, and not the statement. */
bool job_is_outage(enum error_code code);
/* These two turn a caller's dump into a sandbox. The first answers with a struct dump_survey. */
MUST_USE job_handler job_survey, job_load;

/*
 * Fills job->lanes from a caller's dump, which it takes over. If that is a directory, *directory
 * becomes a path for it. Call it before the policy, under which no file can be opened again.
 */
MUST_USE bool job_open_lanes(struct task *t, int dump, struct job *job, const char **directory);

/* Lifts FORCE ROW LEVEL SECURITY wherever it hides rows, and lists that in `skipped`. */
MUST_USE bool job_show_all_rows(struct task *t, PGconn *conn);
/* Sets or lifts FORCE ROW LEVEL SECURITY on each [schema, table]. */
MUST_USE bool job_force_row_security(struct task *t, PGconn *conn, const json_object *tables,
				     bool force);

#endif
