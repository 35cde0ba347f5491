#include "workers/sql/run/fetch.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "ipc/base/utf8.h"
#include "workers/sql/run/types.h"
#include "workers/sql/session/type_oids.h"

enum {
	MAX_NOTICES = 100,
	MAX_NOTICE_PART = 2048,
	SCALAR_BYTES = 64, /* kept of any cell, since a number or a date is never cut */
	COPY_CHUNK = 65536,
};

static bool is_array(const json_object *value)
{
	return json_object_is_type(value, json_type_array);
}

static const char *plain_text(json_object *value)
{
	return json_object_is_type(value, json_type_string) ? json_object_get_string(value)
							    : json_text(value);
}

static void add_array(struct buf *out, const struct value_type *element, const json_object *items)
{
	const bool holds_json = element->kind == VALUE_JSON;

	buf_add_char(out, '{');
	for (size_t i = 0; i < json_count(items); i++) {
		json_object *item = json_at(items, i);

		if (i > 0)
			buf_add_char(out, element->delimiter);
		if (!item) {
			buf_add_str(out, "NULL");
		} else if (is_array(item) && !holds_json) {
			add_array(out, element, item);
		} else {
			buf_add_char(out, '"');
			for (const char *c = holds_json ? json_text(item) : plain_text(item); *c;
			     c++) {
				buf_add_str(out, *c == '"' || *c == '\\' ? "\\" : "");
				buf_add_char(out, *c);
			}
			buf_add_char(out, '"');
		}
	}
	buf_add_char(out, '}');
}

const PGresult *bind_describe(struct task *t, PGconn *conn, const char *sql, struct fetch *f)
{
	PGresult *result = PQprepare(conn, "", sql, 0, NULL);

	if (PQresultStatus(result) == PGRES_COMMAND_OK) {
		PQclear(result);
		result = PQdescribePrepared(conn, "");
	}
	if (PQresultStatus(result) == PGRES_COMMAND_OK)
		return pg_own(t, result);
	f->failure = result;
	return NULL;
}

bool bind_params(struct task *t, PGconn *conn, const char *sql, const json_object *values,
		 struct pg_params *params, struct fetch *f)
{
	const int count = (int)json_count(values);
	const char **texts = task_alloc(t, (size_t)count, sizeof(*texts));
	const PGresult *description = NULL;
	__attribute__((cleanup(types_forget))) struct type_cache types = { 0 };

	*params = (struct pg_params){ count, texts };
	for (int i = 0; i < count; i++) {
		json_object *value = json_at(values, (size_t)i);

		texts[i] = value ? plain_text(value) : NULL;
		if (!is_array(value))
			continue;
		/* Only the parameter's type tells a Postgres array from JSON. */
		if (!description && !(description = bind_describe(t, conn, sql, f)))
			return false;
		const struct value_type *type = types_find(
			t, conn, &types,
			i < PQnparams(description) ? PQparamtype(description, i) : OID_TEXT);
		struct buf literal = { 0 };

		if (!type)
			return false;
		if (type->kind == VALUE_ARRAY) {
			add_array(&literal, type->element, value);
			texts[i] = task_own(t, buf_take(&literal), free);
		}
	}
	return true;
}

static void put_notice_part(json_object *entry, const char *key, const PGresult *notice, int field)
{
	const char *text = PQresultErrorField(notice, field);

	if (!text)
		return;
	const size_t len = strlen(text), kept = utf8_cut(text, len, MAX_NOTICE_PART);

	put(entry, key, json_new_string_len(text, kept));
	if (kept < len)
		put_bool(entry, "truncated", true);
}

/* `context` is NULL between a caller's statements. */
static void on_notice(void *context, const PGresult *notice)
{
	struct fetch *f = context;

	if (!f)
		return;
	if (json_count(f->notices) == MAX_NOTICES) {
		f->notices_dropped++;
		return;
	}
	json_object *entry = push_object(f->notices);

	put_notice_part(entry, "severity", notice, PG_DIAG_SEVERITY_NONLOCALIZED);
	put_notice_part(entry, "message", notice, PG_DIAG_MESSAGE_PRIMARY);
	put_notice_part(entry, "sqlstate", notice, PG_DIAG_SQLSTATE);
	put_notice_part(entry, "detail", notice, PG_DIAG_MESSAGE_DETAIL);
	put_notice_part(entry, "hint", notice, PG_DIAG_MESSAGE_HINT);
}

/* Counts a row, and says whether there is room to keep it. */
static bool admit_row(struct fetch *f, const struct fetch_limits *limits)
{
	const bool room = f->rows_kept == f->rows_seen && f->rows_kept < limits->rows &&
			  f->cell_bytes <= limits->bytes;

	f->rows_seen++;
	f->rows_kept += room;
	return room;
}

/* Keeps the start of a value of `len` bytes. Reads only that part of `text`, and one byte more. */
static void keep_cell(struct fetch *f, const struct fetch_limits *limits, const char *text,
		      size_t len)
{
	const size_t kept = text ? utf8_cut(text, len, MAX(limits->cell_bytes, SCALAR_BYTES)) : 0;
	const struct cell_header header = { (uint32_t)kept, (uint32_t)len, !text };

	buf_add(&f->cells, &header, sizeof(header));
	buf_add(&f->cells, text, kept);
	buf_add_char(&f->cells, '\0');
	f->cell_bytes += MIN(kept, limits->cell_bytes) + 1;
}

static void keep_row(struct fetch *f, const struct fetch_limits *limits, const PGresult *rows,
		     int row)
{
	const size_t start = f->cells.len;

	if (!admit_row(f, limits))
		return;
	for (int i = 0; i < PQnfields(rows); i++) {
		keep_cell(f, limits, PQgetisnull(rows, row, i) ? NULL : PQgetvalue(rows, row, i),
			  (size_t)PQgetlength(rows, row, i));
		if (f->cell_bytes >
		    4 * limits->bytes + KIB(64)) { /* too large even once minified */
			buf_resize(&f->cells, start);
			f->rows_kept--;
			return;
		}
	}
}

/* Keeps a row of a binary COPY as a bytea. Only its start is turned into hex. */
static void keep_binary(struct fetch *f, const struct fetch_limits *limits, const char *data,
			size_t len)
{
	AUTO_BUF struct buf hex = { 0 };

	buf_add_str(&hex, "\\x");
	buf_add_hex(&hex, data, MIN(len, limits->cell_bytes + SCALAR_BYTES));
	keep_cell(f, limits, hex.data, 2 + 2 * len);
}

static void copy_out(PGconn *conn, bool binary, const struct fetch_limits *limits, struct fetch *f)
{
	char *line = NULL;
	int got = 0;

	f->copy_type = binary ? OID_BYTEA : OID_TEXT;
	for (; (got = PQgetCopyData(conn, &line, 0)) > 0; PQfreemem(line)) {
		const size_t len = (size_t)got;

		if (!admit_row(f, limits))
			continue;
		if (binary)
			keep_binary(f, limits, line, len);
		else
			keep_cell(f, limits, line, len - (line[len - 1] == '\n'));
	}
	/* With no memory for a line, libpq stays in the COPY and would offer it for ever. */
	if (got == -2 && !f->failure)
		f->failure = PQmakeEmptyPGresult(conn, PGRES_FATAL_ERROR);
}

/* Sends the data of a COPY FROM stdin. A failure shows in the next result. */
static void copy_in(PGconn *conn, const struct statement *statement)
{
	for (size_t sent = 0, len; sent < statement->copy_len; sent += len) {
		len = MIN(statement->copy_len - sent, COPY_CHUNK);
		if (PQputCopyData(conn, statement->copy_data + sent, (int)len) != 1)
			break;
	}
	PQputCopyEnd(conn, statement->copy_data ? NULL : "only COPY FROM stdin can be given data");
}

/* Handles one result from libpq, and keeps or clears it. */
static void on_result(PGconn *conn, PGresult *result, const struct statement *statement,
		      const struct fetch_limits *limits, struct fetch *f)
{
	const ExecStatusType status = PQresultStatus(result);

	for (int row = 0; row < PQntuples(result); row++)
		keep_row(f, limits, result, row);
	if (status == PGRES_TUPLES_OK || status == PGRES_COMMAND_OK)
		snprintf(f->tag, sizeof(f->tag), "%s", PQcmdStatus(result));
	if (status == PGRES_COPY_IN)
		copy_in(conn, statement);
	if (status == PGRES_COPY_OUT)
		copy_out(conn, PQbinaryTuples(result), limits, f);
	/* An error may follow the tag: deferred constraints are checked at the commit. */
	if ((status == PGRES_FATAL_ERROR || status == PGRES_BAD_RESPONSE) && !f->failure)
		f->failure = result;
	else if (status == PGRES_TUPLES_OK && !f->shape)
		f->shape = result;
	else
		PQclear(result);
}

void fetch_keep_notices(PGconn *conn, struct fetch *f)
{
	if (f && !f->notices)
		f->notices = json_new_array();
	PQsetNoticeReceiver(conn, on_notice, f);
}

bool fetch_receive(PGconn *conn, const struct statement *statement,
		   const struct fetch_limits *limits, struct fetch *f)
{
	PQsetSingleRowMode(conn);
	fetch_keep_notices(conn, f);
	for (PGresult *result; (result = PQgetResult(conn));) {
		const bool copies_out = PQresultStatus(result) == PGRES_COPY_OUT;

		on_result(conn, result, statement, limits, f);
		if (f->failure && (copies_out || PQstatus(conn) != CONNECTION_OK))
			break;
	}
	fetch_keep_notices(conn, NULL);
	for (PGnotify *notification; (notification = PQnotifies(conn));)
		PQfreemem(notification);
	return !f->failure && PQstatus(conn) == CONNECTION_OK;
}

bool fetch_run(PGconn *conn, const char *sql, struct pg_params params,
	       const struct statement *statement, const struct fetch_limits *limits,
	       struct fetch *f)
{
	return PQsendQueryParams(conn, sql, params.count, NULL, params.values, NULL, NULL, 0) &&
	       fetch_receive(conn, statement, limits, f);
}

bool fetch_fail_at(struct task *t, const PGconn *conn, const struct fetch *f, size_t prefix_len)
{
	const char *position = PQresultErrorField(f->failure, PG_DIAG_STATEMENT_POSITION);

	pg_fail(t, conn, f->failure);
	if (position)
		put_int(task_details(t), "position",
			strtoll(position, NULL, 10) - (int64_t)prefix_len);
	return false;
}

void fetch_free(struct fetch *f)
{
	PQclear(f->shape);
	PQclear(f->failure);
	buf_free(&f->cells);
	json_free_at(&f->notices);
	*f = (struct fetch){ 0 };
}
