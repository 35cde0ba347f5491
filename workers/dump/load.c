/*
 * Loads an archive's rows. pg_restore prints them as a script, and we send that to the server, so
 * that a failure comes with its SQLSTATE. pg_restore itself would give only the message.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "ipc/base/text.h"
#include "workers/dump/contents.h"
#include "workers/dump/progress.h"
#include "workers/dump/tool.h"

#define COPY_BATCH_BYTES KIB(64)

struct loader {
	PGconn *conn;
	struct buf pending; /* the start of a statement, or rows of a COPY */
	char quote;	    /* the quote that is open at the end of that statement, or NUL */
	bool in_copy;
	bool committed;
};

/* Reads the server's answer to a statement, or to the end of a COPY's rows. */
static bool read_result(struct task *t, struct loader *loader, PGresult *result)
{
	const ExecStatusType status = PQresultStatus(result);

	loader->in_copy = status == PGRES_COPY_IN;
	const bool succeeded = loader->in_copy || status == PGRES_COMMAND_OK ||
			       status == PGRES_TUPLES_OK || pg_fail(t, loader->conn, result);

	loader->committed = text_equal(PQcmdStatus(result), "COMMIT");
	PQclear(result);
	buf_resize(&loader->pending, 0);
	return succeeded;
}

static bool add_row(struct task *t, struct loader *loader, const char *line, size_t len)
{
	const bool is_end = text_equal(line, "\\.\n");
	struct buf *rows = &loader->pending;

	buf_add(rows, line, is_end ? 0 : len);
	if (!is_end && rows->len < COPY_BATCH_BYTES)
		return true;
	if (PQputCopyData(loader->conn, buf_str(rows), (int)rows->len) != 1 ||
	    (is_end && PQputCopyEnd(loader->conn, NULL) != 1))
		return pg_fail(t, loader->conn, pg_own(t, PQgetResult(loader->conn)));
	progress_add(rows->len);
	buf_resize(rows, 0);
	return !is_end || read_result(t, loader, PQgetResult(loader->conn));
}

static bool add_sql(struct task *t, struct loader *loader, const char *line, size_t len)
{
	/* Skip comments, psql's \restrict, and a setting that servers before 17 lack. */
	if (loader->pending.len == 0 &&
	    (strchr("-\\\n", line[0]) || text_starts(line, "SET transaction_timeout ")))
		return true;
	buf_add(&loader->pending, line, len);
	for (const char *c = line; (c = strpbrk(c, "'\"")); c++)
		if (!loader->quote || *c == loader->quote)
			loader->quote = (char)(loader->quote ? '\0' : *c);
	return loader->quote || !strstr(line, ";\n") ||
	       read_result(t, loader, PQexec(loader->conn, loader->pending.data));
}

/* A script that is cut short lacks its COMMIT, and closing the connection rolls it back. */
static bool run_script(struct task *t, const struct job *job, FILE *script, bool *committed)
{
	struct loader loader = { pg_connect(t, &job->options) };
	AUTO_FREE char *line = NULL;
	bool ok = loader.conn != NULL;
	size_t size = 0;

	for (ssize_t len; ok && (len = getline(&line, &size, script)) > 0;)
		ok = (loader.in_copy ? add_row : add_sql)(t, &loader, line, (size_t)len);
	*committed = loader.committed;
	PQfinish(loader.conn);
	buf_free(&loader.pending);
	return ok && (feof(script) ||
		      fail(t, E_RESTORE_FAILED, "cannot read its output: %s", strerror(errno)));
}

bool load_data(struct task *t, const struct job *job, const struct contents *contents,
	       const struct buf *list)
{
	json_object *argv = contents_command(t, contents, list);
	int ends[2];
	FILE *script = pipe2(ends, O_CLOEXEC) == 0 ? fdopen(ends[0], "r") : NULL;

	if (!script)
		die("cannot make a pipe: %s", strerror(errno));
	push_string(argv, "--no-owner");
	push_string(argv, "--single-transaction");
	push_string(argv, "--section=data");
	struct tool tool = tool_start(t, argv, NULL, job->archive, ends[1]);

	close(ends[1]);
	const bool loaded = run_script(t, job, script, &(bool){ false });

	fclose(script);
	const bool printed = tool_wait(t, &tool);

	if (loaded)
		return printed || tool_fail(t, &tool, E_RESTORE_FAILED);
	if (t->error.code == E_SQL_ERROR)
		task_reclassify(t, E_RESTORE_FAILED);
	task_add_context(t, "pg_restore failed");
	return false;
}

bool load_rows(struct task *t, const struct job *job)
{
	FILE *script = fdopen(dup(job->rows), "r");
	bool committed = false;

	if (!script)
		die("cannot read the rows: %s", strerror(errno));
	progress_begin(job->admin);
	const bool loaded = run_script(t, job, script, &committed);

	fclose(script);
	if (loaded)
		return committed || fail(t, E_WORKER_FAILED, "the source's rows were cut short");
	if (t->error.code == E_SQL_ERROR)
		task_reclassify(t, E_RESTORE_FAILED);
	task_add_context(t, "the rows could not be loaded");
	return false;
}
