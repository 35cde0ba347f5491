/* clone_database from a dump that another process has opened. Only dump workers read it. */
#ifndef WORKERS_ADMIN_COPY_DUMP_FILE_H
#define WORKERS_ADMIN_COPY_DUMP_FILE_H

#include "workers/admin/copy/copy.h"

/* A dump that has been read through once. The task owns the members. */
struct dump_file {
	int fd;
	json_object *reply; /* the survey, as the dump worker sent it */
	const struct dump_survey *survey;
};

/* Checks the request, and has the request's descriptor surveyed. */
MUST_USE bool dump_file_survey(struct task *t, const struct job *job, const struct copy_args *args,
			       struct dump_file *dump);
/* Takes the steps from create_begin() to create_finish(), but not that one. */
MUST_USE bool dump_file_load(struct task *t, const struct job *job, struct new_sandbox *fresh,
			     const struct copy_args *args, const struct dump_file *dump,
			     json_object *excluded);
/* Adds the keys that describe the dump to the result. */
void dump_file_describe(struct task *t, const struct dump_file *dump);

#endif
