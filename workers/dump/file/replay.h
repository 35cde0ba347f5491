/*
 * Runs a dump's statements in a new sandbox, as its role. What the role may not make is left out
 * and listed in the result's `skipped`; any other error ends the load.
 */
#ifndef WORKERS_DUMP_FILE_REPLAY_H
#define WORKERS_DUMP_FILE_REPLAY_H

#include "workers/dump/file/outline.h"
#include "workers/dump/file/script.h"
#include "workers/dump/job.h"

enum search_path {
	PATH_AS_SET,	 /* by a script that was not written for an empty one */
	PATH_EMPTY,	 /* as pg_dump sets it */
	PATH_OF_DATABASE /* for now, in place of that empty one */
};

/* One load, or one lane of it. A task owns the members, but for `conn`. */
struct replay {
	const struct job *job;
	const struct dump_survey *survey;
	struct task *task; /* whose result lists what was left out */
	bool is_archive;
	PGconn *conn;	      /* NULL until a statement needs it */
	const char *database; /* one of the survey's other databases; NULL for the sandbox's own */
	enum search_path path;
	json_object *listed; /* as keys, the entries of `skipped` */
	bool has_created;    /* anything, so that a DROP is no longer that of --clean */
	bool lost_object, lost_extension, lost_policy;
};

/* Returns a load that shares no session with `parent`, and reports to that task. */
struct replay replay_for_lane(struct task *t, const struct replay *parent);
MUST_USE bool replay_script(struct task *t, struct replay *r, struct script *script);
/* Adds an entry to `skipped`, unless it is there. `schema` may be NULL. */
void replay_skip(struct replay *r, const char *kind, const char *schema, const char *name,
		 const char *reason);

#endif
