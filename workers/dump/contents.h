/* An archive's table of contents, and the SQL of chosen entries. */
#ifndef WORKERS_DUMP_CONTENTS_H
#define WORKERS_DUMP_CONTENTS_H

#include "workers/dump/job.h"

/* The task owns the members. */
struct contents {
	const char *program;  /* the pg_restore to use */
	const char *database; /* the name of the database that was dumped */
	json_object *lines;   /* as for --use-list */
};

MUST_USE bool contents_read(struct task *t, const struct job *job, struct contents *contents);
/* Returns what follows a line's numbers, such as "TABLE public users alice". */
const char *contents_entry(const char *line) NEVER_NULL;
/* Returns the arguments of a pg_restore that prints the SQL of the lines in `list`. */
json_object *contents_command(struct task *t, const struct contents *contents,
			      const struct buf *list) NEVER_NULL;
/*
 * Returns the SQL of the lines in `list`, as [{kind, name, schema, sql}]. The first element holds
 * only the session's settings. `section` is as for --section, and may be NULL.
 */
MUST_USE json_object *contents_script(struct task *t, const struct job *job,
				      const struct contents *contents, const struct buf *list,
				      const char *section);
/* Loads the data entries among the lines in `list`, in one transaction of a new session. */
MUST_USE bool load_data(struct task *t, const struct job *job, const struct contents *contents,
			const struct buf *list);
/* Runs the row copier's script from job->rows, in one transaction of a new session. */
MUST_USE bool load_rows(struct task *t, const struct job *job);

/* These parse pg_restore's list and script. They overwrite `text`, which may be NULL. */
void contents_parse_list(struct task *t, char *text, struct contents *contents);
json_object *contents_parse_script(struct task *t, char *text) NEVER_NULL;

#endif
