/* Reads a source for a masked clone or a subset: the schema by pg_dump, and the rows by itself. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "ipc/wire/frame.h"
#include "workers/dump/mask/mask.h"
#include "workers/dump/subset/subset.h"

/* Gives the admin worker the pipe for the restore, and writes the rows to it. */
static bool send_rows(struct task *t, const struct job *job, const struct rows *rows)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) != 0)
		die("cannot make a pipe: %s", strerror(errno));
	const bool sent = frame_send(job->admin, &(struct frame){ VERB_ROWS_READY, t->result,
								  .fds = { { ends[0] }, 1 } });

	close(ends[0]);
	if (sent && rows_write(t, rows, ends[1]))
		return close(ends[1]) == 0;
	/* The pipe outlives our reply, so that the cause is there when the restore fails. */
	task_own_fd(t, ends[1]);
	return fail(t, E_WORKER_FAILED, "cannot answer the admin worker");
}

static bool read_source(struct task *t, const struct job *job, PGconn *conn)
{
	struct subset *subset = NULL;
	struct rows rows;

	put_array(t->result, "skipped");
	if (!rows_open(t, job, conn, &rows) ||
	    (job->args->mask.object && !mask_plan(t, job, &rows)))
		return false;
	if (job->args->dry_run)
		return true;
	if (job->args->subset.object && !(subset = subset_plan(t, job, &rows)))
		return false;
	if (!job_dump_schema(t, job, rows.snapshot) || !rows_lock(t, &rows) ||
	    !rows_report_left_out(t, &rows) || (subset && !subset_choose(t, subset)) ||
	    !send_rows(t, job, &rows))
		return false;
	if (subset)
		subset_report(t, subset);
	return true;
}

/* The usual hints are written for a sandbox. */
static void explain(struct task *t)
{
	if (t->error.code == E_PERMISSION_DENIED)
		task_default_hint(t, JOB_PRIVILEGE_HINT);
	if (t->error.code == E_READONLY_VIOLATION)
		task_default_hint(t, "Give a condition that only reads.");
}

bool job_read_rows(struct task *t, const struct job *job)
{
	PGconn *conn = pg_connect(t, &job->options);
	const bool done = conn && read_source(t, job, conn);

	/* Nobody reads our reply until the restore has ended, and the locks must go before that. */
	PQfinish(conn);
	explain(t);
	return done;
}
