/* An archive's table of contents, and the SQL of chosen entries. */
#ifndef WORKERS_DUMP_CONTENTS_H
#define WORKERS_DUMP_CONTENTS_H

#include "workers/dump/job.h"

/* The task owns it all. */
struct contents {
	const char *program;  /* the pg_restore to use */
	const char *database; /* that was dumped */
	json_object *lines;   /* as for --use-list */
};

MUST_USE bool contents_read(struct task *t, const struct job *job, struct contents *contents);
/* What follows a line's numbers, as in "TABLE public users alice". */
const char *contents_entry(const char *line) NEVER_NULL;
/* The start of a pg_restore command for those lines. */
json_object *contents_command(struct task *t, const struct contents *contents,
			      const struct buf *list) NEVER_NULL;
/* The SQL of those lines, as [{kind, name, sql}]. The first element holds only the session's
 * settings. A `section`, as for --section, narrows them; it may be NULL. */
MUST_USE json_object *contents_script(struct task *t, const struct job *job,
				      const struct contents *contents, const struct buf *list,
				      const char *section);

/* What those two make of pg_restore's output, which these overwrite. It may be NULL. */
void contents_parse_list(struct task *t, char *text, struct contents *contents);
json_object *contents_parse_script(struct task *t, char *text) NEVER_NULL;

#endif
