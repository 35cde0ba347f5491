/* Requests to the dump worker, which runs pg_dump and pg_restore. Each starts a new worker. */
#ifndef WORKERS_ADMIN_COPY_DUMPER_H
#define WORKERS_ADMIN_COPY_DUMPER_H

#include "ipc/wire/verb.h"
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
/* Returns a new request that holds the source's and the target's majors. */
json_object *dumper_request(struct task *t, unsigned source_major,
			    const struct server *target) NEVER_NULL;

#endif
