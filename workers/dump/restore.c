/*
 * Restoring as a plain role. pg_restore takes the bulk in one transaction. What such a role may be
 * refused, or what names the source's role, follows entry by entry, and is reported if it fails.
 * If the bulk holds such a thing too, its schema goes entry by entry as well.
 */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "ipc/text.h"
#include "workers/dump/contents.h"
#include "workers/dump/tool.h"

/* Row security comes last too, or it would hide rows from a materialized view's refresh. */
static const char *const late_kinds[] = {
	"FOREIGN DATA WRAPPER ",
	"SERVER ",
	"USER MAPPING ",
	"FOREIGN TABLE ",
	"EVENT TRIGGER ",
	"PUBLICATION ",
	"SUBSCRIPTION ",
	"POLICY ",
	"ROW SECURITY ",
	"SECURITY LABEL ",
	"COMMENT ",
	"ACL ",
	"DEFAULT ACL ",
	NULL,
};

/* An identifier as pg_dump prints it. */
static const char *read_name(struct task *t, const char *at)
{
	struct buf name = { 0 };

	if (*at != '"')
		return task_printf(t, "%.*s", (int)strcspn(at, " ;"), at);
	for (at++; *at && (at[0] != '"' || at[1] == '"'); at += *at == '"' ? 2 : 1)
		buf_add_char(&name, *at);
	return task_own(t, buf_take(&name), free);
}

bool job_inspect(struct task *t, const struct job *job)
{
	static const char mark[] = " WITH SCHEMA ";
	AUTO_BUF struct buf list = { 0 };
	struct contents contents;

	if (!contents_read(t, job, &contents))
		return false;
	json_object *extensions = put_object(t->result, "extensions");

	for (size_t i = 0; i < json_count(contents.lines); i++)
		if (text_starts(contents_entry(json_string_at(contents.lines, i)), "EXTENSION "))
			buf_printf(&list, "%s\n", json_string_at(contents.lines, i));
	const json_object *entries =
		list.len > 0 ? contents_script(t, job, &contents, &list, NULL) : NULL;

	for (size_t i = 1; i < json_count(entries); i++) {
		const char *name = get_string(json_at(entries, i), "name");
		const char *schema = strstr(get_string(json_at(entries, i), "sql"), mark);

		if (name && schema)
			put_string(extensions, name, read_name(t, schema + strlen(mark)));
	}
	return t->error.code == E_NONE;
}

/* The name of a schema or an extension; NULL for another kind of entry. */
static const char *name_of(struct task *t, const struct job *job, const struct contents *contents,
			   const char *line, const char *kind)
{
	const char *entry = contents_entry(line);
	AUTO_BUF struct buf list = { 0 };

	if (!text_starts(entry, kind))
		return NULL;
	const char *name = entry + strlen(kind);

	if (strchr(name, ' ') == strrchr(name, ' '))
		return task_printf(t, "%.*s", (int)strcspn(name, " "), name);
	/* The list does not say where the name ends and its owner's begins. */
	buf_printf(&list, "%s\n", line);
	return get_string(json_at(contents_script(t, job, contents, &list, NULL), 1), "name");
}

static bool divide(struct task *t, const struct job *job, const struct contents *contents,
		   struct buf *bulk, struct buf *late)
{
	for (size_t i = 0; i < json_count(contents->lines) && t->error.code == E_NONE; i++) {
		const char *line = json_string_at(contents->lines, i);
		const char *extension = name_of(t, job, contents, line, "EXTENSION - ");
		const char *schema = name_of(t, job, contents, line, "SCHEMA - ");
		struct buf *list = text_equal(schema, "public") ? late : bulk;

		if ((extension && json_has_string(job->args->skip_extensions.items, extension)) ||
		    (schema && json_has_string(job->args->skip_schemas.items, schema)))
			continue;
		for (const char *const *kind = late_kinds; *kind; kind++)
			list = text_starts(contents_entry(line), *kind) ? late : list;
		buf_printf(list, "%s\n", line);
	}
	return t->error.code == E_NONE;
}

/* A sandbox's role is named after its database, which ends with ten digits of its id. */
static const char *with_own_role(struct task *t, const struct job *job, const char *database,
				 const char *sql)
{
	const char *id = strrchr(database, '_'), *old = task_printf(t, "%s_role", database);
	struct buf out = { 0 };

	if (!id || strlen(id + 1) != 10 || strspn(id + 1, DIGITS "abcdef") != 10)
		return sql;
	for (const char *at; (at = strstr(sql, old)); sql = at + strlen(old))
		buf_printf(&out, "%.*s%s", (int)(at - sql), sql, pg_option(&job->options, "user"));
	buf_add_str(&out, sql);
	return task_own(t, buf_take(&out), free);
}

static void report_skipped(struct task *t, const json_object *entry, const char *reason)
{
	const char *name = get_string(entry, "name"), *schema = get_string(entry, "schema");
	char *kind = task_strdup(t, get_string(entry, "kind"));

	/* An extension that the admin installed has its own comment already. */
	if (!kind || (text_equal(kind, "COMMENT") && text_starts(name, "EXTENSION ")))
		return;
	for (char *c = kind; *c; c++)
		*c = (char)(*c == ' ' ? '_' : tolower((unsigned char)*c));
	json_object *row = push_object(get(t->result, "skipped"));

	put_string(row, "kind", text_equal(kind, "acl") ? "grant" : kind);
	put_string(row, "name", name);
	put_string(row, "schema", schema);
	put_string(row, "reason", reason);
}

/* Only for want of a privilege, or of something else that was left out; and never a table. */
static bool may_skip(const json_object *entry, const struct error *error, bool late)
{
	static const char *const wants[] = { "42501", "42704", "42883", "42P01", "3F000", NULL };
	const char *kind = get_string(entry, "kind"), *state = error->sqlstate;

	if (!kind || !state || text_equal(kind, "TABLE") || error->code == E_CONNECTION_FAILED)
		return false;
	if (text_equal(kind, "FK CONSTRAINT") && text_equal(state, "23503"))
		return true;
	return text_in(state, wants) ||
	       (late &&
		(text_starts(state, "42") || text_starts(state, "0") || text_starts(state, "22")));
}

/* `section` is one of the bulk's, or NULL for the late entries. */
static bool restore_each(struct task *t, const struct job *job, const struct contents *contents,
			 const struct buf *list, const char *section)
{
	if (list->len == 0)
		return true;
	const json_object *entries = contents_script(t, job, contents, list, section);
	PGconn *conn = entries ? job_connect(t, job) : NULL;

	for (size_t i = 0; conn && i < json_count(entries); i++) {
		AUTO_TASK struct task one = task_new();
		const json_object *entry = json_at(entries, i);
		const char *sql = get_string(entry, "sql");

		if (!section)
			sql = with_own_role(&one, job, contents->database, sql);
		/* The SELECT keeps an entry that is all comments from being an empty query. */
		if (pg_command(&one, conn, "%s\n;SELECT", sql))
			continue;
		if (!may_skip(entry, &one.error, !section))
			return fail(t,
				    one.error.code == E_CONNECTION_FAILED ? E_CONNECTION_FAILED
									  : E_RESTORE_FAILED,
				    "%s could not be restored: %s",
				    get_string(entry, "name") ? get_string(entry, "name")
							      : "a setting",
				    one.error.message);
		report_skipped(t, entry, one.error.message);
	}
	return conn != NULL;
}

static bool restore_at_once(struct task *t, const struct job *job, const struct contents *contents,
			    const struct buf *list, bool data_only)
{
	AUTO_BUF struct buf ignored = { 0 };
	json_object *argv = contents_command(t, contents, list);

	push_string(argv, TOOL_DATABASE);
	push_string(argv, "--no-password");
	push_string(argv, "--no-owner");
	push_string(argv, "--single-transaction");
	if (data_only)
		push_string(argv, "--section=data");
	return tool_run(t, job, argv, &ignored, E_RESTORE_FAILED);
}

/* An extension's tables are not the role's to fill. The archive has their rows, but not them. */
static void list_own_data(struct task *t, const struct contents *contents, struct buf *list)
{
	static const char *const kinds[][2] = { { "TABLE DATA ", "TABLE " },
						{ "SEQUENCE SET ", "SEQUENCE " } };
	json_object *entries = task_object(t);

	for (size_t i = 0; i < json_count(contents->lines); i++)
		put_bool(entries, contents_entry(json_string_at(contents->lines, i)), true);
	for (size_t i = 0; i < json_count(contents->lines); i++) {
		const char *line = json_string_at(contents->lines, i),
			   *entry = contents_entry(line);
		const bool is_data = text_starts(line + strspn(line, DIGITS), "; 0 ");
		char *name = NULL;

		for (size_t k = 0; is_data && k < COUNT_OF(kinds); k++)
			if (text_starts(entry, kinds[k][0]) &&
			    !get(entries,
				 task_printf(t, "%s%s", kinds[k][1], entry + strlen(kinds[k][0]))))
				name = task_strdup(t, entry + strlen(kinds[k][0]));
		if (!name) {
			buf_printf(list, "%s\n", line);
			continue;
		}
		json_object *row = push_object(get(t->result, "skipped"));
		const char *owner = strrchr(name, ' ');

		put_string(row, "kind", "extension_data");
		put_string(row, "name",
			   task_printf(t, "%.*s", (int)(owner ? owner - name : 0), name));
		put_string(row, "reason",
			   "it belongs to an extension, and keeps only what that installs");
	}
}

static bool restore_bulk(struct task *t, const struct job *job, const struct contents *contents,
			 const struct buf *list)
{
	if (restore_at_once(t, job, contents, list, false))
		return true;
	if (t->error.code != E_PERMISSION_DENIED && !strstr(t->error.message, "superuser") &&
	    !strstr(t->error.message, "does not exist") &&
	    !strstr(t->error.message, "violates foreign key"))
		return false;
	AUTO_BUF struct buf data = { 0 };

	task_forgive(t);
	list_own_data(t, contents, &data);
	return restore_each(t, job, contents, list, "pre-data") &&
	       restore_at_once(t, job, contents, &data, true) &&
	       restore_each(t, job, contents, list, "post-data");
}

bool job_restore(struct task *t, const struct job *job)
{
	AUTO_BUF struct buf bulk = { 0 };
	AUTO_BUF struct buf late = { 0 };
	struct contents contents;

	put_array(t->result, "skipped");
	if (!contents_read(t, job, &contents))
		return false;
	if (!divide(t, job, &contents, &bulk, &late) || !restore_bulk(t, job, &contents, &bulk) ||
	    !restore_each(t, job, &contents, &late, NULL))
		return false;
	if (json_count(job->args->forced.items) == 0 && !job->args->lacks_public)
		return true;
	AUTO_TASK struct task aside = task_new();
	PGconn *conn = job_connect(t, job);

	if (conn && job->args->lacks_public && !pg_command(&aside, conn, "DROP SCHEMA public"))
		task_warn(t, "The source has no schema public, but the copy keeps it: %s",
			  aside.error.message);

	return conn && job_force_row_security(t, conn, job->args->forced.items, true);
}
