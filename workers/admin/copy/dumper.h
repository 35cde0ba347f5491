/* Requests to the dump worker, which runs pg_dump and pg_restore. Each starts a new worker. */
#ifndef WORKERS_ADMIN_COPY_DUMPER_H
#define WORKERS_ADMIN_COPY_DUMPER_H

#include "ipc/wire/control.h"
#include "workers/admin/core/job.h"
#include "workers/admin/metadata/connection.h"

/*
 * Sends one request, and reports progress until it is answered or the job ends. `options` may be
 * NULL, and `archive` -1. Returns the result, which the task owns.
 */
MUST_USE json_object *dumper_ask(struct task *t, const struct job *job, enum verb verb,
				 const struct pg_options *options, json_object *request,
				 int archive);
/* Asks for the survey of a caller's dump. What can be read only once is copied to `scratch`. */
MUST_USE json_object *dumper_survey(struct task *t, const struct job *job, int dump, int scratch);

/* A worker that reads a source's rows, while another restores them. The task owns the members. */
struct reader {
	const struct source *source; /* set by the caller; NULL for a caller's URL */
	struct worker worker;
	const char *mark; /* of its backend on the source, or NULL */
	int rows;	  /* the pipe */
};

/*
 * Starts a reader, and returns its result so far once it has dumped the schema to `archive`. `key`
 * is a mask's, or NULL. Unless this fails, dumper_finish_rows() must follow.
 */
MUST_USE json_object *dumper_read_rows(struct task *t, const struct job *job,
				       const struct pg_options *options, const struct secret *key,
				       json_object *request, int archive, struct reader *reader);
/* Restores the archive with the reader's rows, as dumper_ask() would with its own. */
MUST_USE json_object *dumper_restore_rows(struct task *t, const struct job *job,
					  const struct pg_options *options, json_object *request,
					  int archive, const struct reader *reader);
/*
 * Returns the reader's result. If the task has failed, ends the reader instead; and if the reader
 * failed first, its error replaces the task's.
 */
MUST_USE json_object *dumper_finish_rows(struct task *t, const struct job *job,
					 struct reader *reader);

/* Returns a new request that holds the source's and the target's majors. */
json_object *dumper_request(struct task *t, unsigned source_major,
			    const struct server *target) NEVER_NULL;

#endif
