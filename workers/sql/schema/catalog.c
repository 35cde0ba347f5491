/* Runs the model_*.sql queries, and builds a model of their rows. README.md gives their form. */
#include "workers/sql/schema/catalog.h"

#include <stdlib.h>
#include <string.h>

#include "ipc/base/json_parse.h"
#include "ipc/base/text.h"
#include "workers/sql/schema/canonical.h"
#include "workers/sql/schema/queries.h"
#include "workers/sql/session/source.h"
#include "workers/sql/session/type_oids.h"

#define ROLE_PLACEHOLDER "$sandbox_role"
#define DATABASE_PLACEHOLDER "$sandbox"
#define LOCK_NOT_AVAILABLE "55P03"

enum {
	MAX_READS = 6,
	MAX_RETRIES = 4, /* of a read that met a lock */
	COMMENTS = 0,	 /* places in `queries` */
	MEMBERS,
	FIRST_MODEL_QUERY,
};

static const char *const queries[] = {
	sql_catalog_comments, sql_catalog_members,
	sql_model_schemas,    sql_model_extensions,
	sql_model_types,      sql_model_relations,
	sql_model_columns,    sql_model_constraints,
	sql_model_indexes,    sql_model_triggers,
	sql_model_rules,      sql_model_policies,
	sql_model_sequences,  sql_model_routines,
	sql_model_statistics, sql_model_default_privileges,
	sql_model_others,     sql_model_members,
};

struct reader {
	struct task *t;
	enum model_form form;
	unsigned major;
	const char *role; /* both NULL on a source, whose names may be common words */
	const char *database;
	json_object *comments; /* by id */
	json_object *members;  /* the ids that are left out */
};

static const char *replace(struct task *t, const char *text, const char *old, const char *new)
{
	if (!text || !strstr(text, old))
		return text;
	struct buf out = { 0 };

	for (const char *at; (at = strstr(text, old)); text = at + strlen(old)) {
		buf_add(&out, text, (size_t)(at - text));
		buf_add_str(&out, new);
	}
	buf_add_str(&out, text);
	return task_own(t, buf_take(&out), free);
}

static const char *expand(struct task *t, const char *sql, unsigned major, const char *locked)
{
	struct buf lines = { 0 };

	for (size_t len; *sql; sql += len) {
		len = strcspn(sql, "\n") + 1;
		const char *note = memmem(sql, len, "-- ", 3);

		if (!note || sql[len - 2] != '+' || strtoul(note + 3, NULL, 10) <= major)
			buf_add(&lines, sql, len);
	}
	return replace(t,
		       replace(t, task_own(t, buf_take(&lines), free), ":user_schema",
			       "(n.nspname !~ '^pg_' AND n.nspname <> 'information_schema')"),
		       ":locked", task_printf(t, "'%s'::oid[]", locked));
}

const PGresult *catalog_begin(struct task *t, const struct session *session, enum lock_wait wait)
{
	const PGresult *start = pg_query(t, session->conn, sql_catalog_begin, PG_NO_PARAMS);

	return start && source_limit(t, session) &&
			       (wait == LOCK_WAIT_UNLIMITED ||
				pg_command(t, session->conn, "SET LOCAL lock_timeout = %d",
					   (int)wait))
		       ? start
		       : NULL;
}

const PGresult *catalog_query(struct task *t, const struct session *session, const char *sql,
			      const struct locks *locks)
{
	PGconn *conn = session->conn;
	const char *text = expand(t, sql, pg_major(conn), locks ? locks->tables : "{}");
	const PGresult *rows =
		catalog_begin(t, session, locks ? LOCK_WAIT_BRIEF : LOCK_WAIT_UNLIMITED)
			? pg_query(t, conn, text, PG_NO_PARAMS)
			: NULL;

	return pg_command(t, conn, "ROLLBACK") ? rows : NULL;
}

static bool find_locks(struct task *t, const struct session *s, struct locks *locks)
{
	const PGresult *row = catalog_query(t, s, sql_locked_relations, NULL);

	if (!row)
		return false;
	locks->tables = pg_text(row, 0, "tables");
	locks->unprintable = pg_text(row, 0, "unprintable");
	locks->names = pg_text(row, 0, "names");
	return true;
}

/* If the task has failed for a lock, makes its error name the tables and who holds them. */
static void locks_explain(struct task *t, const struct session *s)
{
	AUTO_TASK struct task scratch = task_new();
	struct locks locks = LOCKS_NONE;

	if (pg_failed_with(t, LOCK_NOT_AVAILABLE) && find_locks(&scratch, s, &locks) && locks.names)
		task_extend_error(t, "Locked by another session: %s.", locks.names);
}

bool locks_retry(struct task *t, const struct session *s, struct locks *locks)
{
	if (!pg_failed_with(t, LOCK_NOT_AVAILABLE))
		return false;
	if (locks->retries++ == MAX_RETRIES) {
		locks_explain(t, s);
		return false;
	}
	task_clear_error(t);
	return find_locks(t, s, locks);
}

void locks_warn(struct task *t, const struct locks *locks, const char *consequence)
{
	if (locks->names)
		task_warn(t, "Locked by another session: %s. %s", locks->names, consequence);
}

static const char *with_placeholders(const struct reader *r, const char *text)
{
	return r->form == AS_IT_IS || !r->role
		       ? text
		       : replace(r->t, replace(r->t, text, r->role, ROLE_PLACEHOLDER), r->database,
				 DATABASE_PLACEHOLDER);
}

/* Returns JSON in compact form, as in a digest. Lists whose order means nothing are sorted. */
static const char *normalize_json(const struct reader *r, const char *name, const char *text)
{
	static const char *const unordered[] = { "grants",	 "_usual_grants",
						 "roles",	 "options",
						 "toastOptions", "foreignOptions",
						 "dependsOn",	 NULL };
	AUTO_JSON json_object *value = NULL;

	if (!json_parse(text, strlen(text), JSON_REPLY, &value, NULL))
		die("the catalog gave JSON that is not valid");
	if (json_count(value) > 1 && text_in(name, unordered))
		json_sort_strings(value);
	return task_strdup(r->t, attribute_text(value));
}

static const char *field(const PGresult *rows, int row, const char *column)
{
	const int index = PQfnumber(rows, column);

	return index < 0 || PQgetisnull(rows, row, index) ? NULL : PQgetvalue(rows, row, index);
}

static bool is_usual(const struct reader *r, const PGresult *rows, int row,
		     const struct attribute *a)
{
	const char *usual =
		text_equal(a->name, "grants") ? field(rows, row, "_usual_grants") : NULL;

	return usual &&
	       text_equal(a->value, normalize_json(r, a->name, with_placeholders(r, usual)));
}

/* Adds the owner or grants that a clone would have. Only the schema public has any. */
static void add_cloned_access(const struct reader *r, struct attribute a, struct object *o)
{
	if (!object_is(o, "schema") || !text_equal(o->name, "public"))
		return;
	if (text_equal(a.name, "owner"))
		a.value = r->major >= 15 ? "pg_database_owner" : NULL;
	else if (r->major >= 15)
		a.value = "[\"=U/pg_database_owner\",\"pg_database_owner=UC/pg_database_owner\"]";
	else
		a.value = "[\"" ROLE_PLACEHOLDER "=UC/" ROLE_PLACEHOLDER
			  "\",\"=UC/" ROLE_PLACEHOLDER "\"]";
	if (a.value)
		o->attributes[o->attribute_count++] = a;
}

/* Whether the row is there only because of a grant. */
static bool is_only_access(const PGresult *rows, int row)
{
	const char *kind = field(rows, row, "kind");

	return text_equal(kind, "default_privileges") ||
	       (text_equal(kind, "extension_member") && !field(rows, row, "\"rowSecurity\""));
}

static void read_attribute(const struct reader *r, const PGresult *rows, int row, int column,
			   struct object *o)
{
	static const char *const structure[] = { "kind",  "id",	  "parent", "schema",
						 "table", "name", "suffix", "_usual_grants",
						 NULL };
	const Oid type = PQftype(rows, column);
	struct attribute a = { PQfname(rows, column), PQgetvalue(rows, row, column),
			       type == OID_BOOL || type == OID_JSON };

	if (r->form == AS_CLONED && (text_equal(a.name, "owner") || text_equal(a.name, "grants"))) {
		add_cloned_access(r, a, o);
		return;
	}
	if (PQgetisnull(rows, row, column) || text_in(a.name, structure) ||
	    (text_equal(a.name, "owner") && text_equal(a.value, r->role)))
		return;
	a.value = type == OID_BOOL ? (a.value[0] == 't' ? "true" : "false")
				   : with_placeholders(r, a.value);
	if (type == OID_JSON)
		a.value = normalize_json(r, a.name, a.value);
	if (!is_usual(r, rows, row, &a))
		o->attributes[o->attribute_count++] = a;
}

static void read_object(const struct reader *r, const PGresult *rows, int row, struct model *m)
{
	const char *id = field(rows, row, "id"), *parent_id = field(rows, row, "parent");
	const char *table = with_placeholders(r, field(rows, row, "table"));
	const char *suffix = with_placeholders(r, field(rows, row, "suffix"));
	const char *comment = with_placeholders(r, get_string(r->comments, id));
	size_t most = 2; /* the comment, and cloned grants */

	if (r->form == AS_CLONED && is_only_access(rows, row))
		return;
	/* The parts of an extension's table go with it, but for policies, which pg_dump prints. */
	if (get(r->members, id) || (table && get(r->members, parent_id) &&
				    !text_equal(field(rows, row, "kind"), "policy")))
		return;
	struct object *o = &m->objects[m->count++];

	for (int column = 0; column < PQnfields(rows); column++)
		most += !PQgetisnull(rows, row, column);
	*o = (struct object){ .kind = field(rows, row, "kind"),
			      .id = id,
			      .parent_id = parent_id,
			      .schema = with_placeholders(r, field(rows, row, "schema")),
			      .name = with_placeholders(r, field(rows, row, "name")),
			      .attributes = task_alloc(r->t, most, sizeof(*o->attributes)) };
	o->key = model_key(r->t, o->schema, table, o->name);
	if (suffix) {
		o->key = task_printf(r->t, "%s%s", o->key, suffix);
		o->name = task_printf(r->t, "%s%s", o->name, suffix);
	}
	for (int column = 0; column < PQnfields(rows); column++)
		read_attribute(r, rows, row, column, o);
	if (comment)
		o->attributes[o->attribute_count++] =
			(struct attribute){ "comment", comment, false };
}

/* `present` is the result of catalog_present.sql. */
static bool may_find_rows(const char *sql, const PGresult *present)
{
	return (sql != sql_model_types || pg_bool(present, 0, "types")) &&
	       (sql != sql_model_routines || pg_bool(present, 0, "routines")) &&
	       (sql != sql_model_others || pg_bool(present, 0, "others"));
}

/*
 * The queries are parsed with pg_catalog alone on the path, so that no function of the sandbox's
 * can stand in for a built-in one. They run with `public` on it, so that its names print bare.
 */
static bool fetch_all(struct task *t, PGconn *conn, const char *locked,
		      const PGresult *results[COUNT_OF(queries)])
{
	AUTO_BUF struct buf text = { 0 };
	const PGresult *present = pg_query(t, conn, sql_catalog_present, PG_NO_PARAMS);

	if (!present)
		return false;
	for (size_t i = 0; i < COUNT_OF(queries); i++)
		if (may_find_rows(queries[i], present))
			buf_printf(&text, "DECLARE pgsandbox_model_%zu NO SCROLL CURSOR FOR\n%s;\n",
				   i, expand(t, queries[i], pg_major(conn), locked));
	if (!pg_command(t, conn, "%sSET LOCAL search_path = pg_catalog, public, pg_temp",
			text.data))
		return false;
	for (size_t i = 0; i < COUNT_OF(queries); i++)
		if (may_find_rows(queries[i], present) &&
		    !(results[i] = pg_query(t, conn,
					    task_printf(t, "FETCH ALL FROM pgsandbox_model_%zu", i),
					    PG_NO_PARAMS)))
			return false;
	return true;
}

static void build(struct reader *r, const PGresult *const results[COUNT_OF(queries)],
		  struct model *m)
{
	size_t capacity = 0;

	for (int row = 0; row < PQntuples(results[COMMENTS]); row++)
		put_string(r->comments, PQgetvalue(results[COMMENTS], row, 0),
			   PQgetvalue(results[COMMENTS], row, 1));
	for (int row = 0; row < PQntuples(results[MEMBERS]); row++)
		put_bool(r->members, PQgetvalue(results[MEMBERS], row, 0), true);
	for (size_t i = FIRST_MODEL_QUERY; i < COUNT_OF(queries); i++)
		capacity += (size_t)PQntuples(results[i]);
	model_reserve(r->t, m, capacity);
	for (size_t i = FIRST_MODEL_QUERY; i < COUNT_OF(queries); i++)
		for (int row = 0; row < PQntuples(results[i]); row++)
			read_object(r, results[i], row, m);
}

/* Reads a model once. Sets *no_commits if no transaction on the server committed meanwhile. */
static bool read_once(struct task *t, const struct session *session, const struct read_options *how,
		      struct model *m, bool *no_commits)
{
	PGconn *conn = session->conn;
	const PGresult *start = catalog_begin(t, session, how->wait);
	const PGresult *results[COUNT_OF(queries)] = { 0 }; /* NULL counts as no rows */
	const bool fetched =
		start && fetch_all(t, conn, how->skip_locked ? how->skip_locked : "{}", results);
	const PGresult *end = pg_query(t, conn, "ROLLBACK; SELECT pg_catalog.pg_current_snapshot()",
				       PG_NO_PARAMS);

	*no_commits =
		!start || !end || text_equal(pg_text(start, 0, "snapshot"), PQgetvalue(end, 0, 0));
	if (!fetched || !end)
		return false;
	struct reader r = { t, how->form, pg_major(conn), .comments = task_object(t),
			    .members = task_object(t) };

	if (!session->source) {
		r.role = pg_text(start, 0, "role");
		r.database = PQdb(conn);
	}
	*m = (struct model){ .lineage = task_printf(t, "%s/%s",
						    session->source ? session->source
								    : session->database_id,
						    pg_text(start, 0, "database")) };
	build(&r, results, m);
	if (how->form == AS_IT_IS)
		canonical_drop_server_options(t, m);
	else if (how->version_4)
		canonical_as_version_4(t, m);
	else
		canonical_apply(t, m);
	model_finish(t, m);
	return true;
}

static void release_task(void *task)
{
	task_free(task);
	free(task);
}

/*
 * The rows come from one snapshot, but pg_get_viewdef() and its kin read the newest catalog. So
 * if anything committed meanwhile, a reading counts only once the next one agrees with it.
 */
bool catalog_read_as(struct task *t, const struct session *session, const struct read_options *how,
		     struct model *m)
{
	const char *previous = NULL;

	for (int reads = 1;; reads++) {
		struct task *reading = xcalloc(1, sizeof(*reading));
		bool no_commits = false;

		*reading = task_new();
		const bool read = read_once(reading, session, how, m, &no_commits);
		const bool raced =
			!no_commits && (read ? !text_equal(m->checksum, previous)
					     : pg_failed_with(reading, "XX000") ||
							pg_failed_with(reading, "42P01") ||
							pg_failed_with(reading, "42704") ||
							pg_failed_with(reading, "40P01"));

		if (!raced)
			return task_inherit(t, task_own(t, reading, release_task));
		if (read)
			previous = task_strdup(t, m->checksum);
		release_task(reading);
		if (reads == MAX_READS)
			return fail(t, E_SCHEMA_CHANGING,
				    "the schema changed during each of %d readings", MAX_READS);
	}
}

bool catalog_read(struct task *t, const struct session *session, enum model_form form,
		  struct model *m)
{
	return catalog_read_as(t, session, &(struct read_options){ .form = form }, m);
}

bool catalog_read_whole(struct task *t, const struct session *session,
			const struct read_options *how, struct model *m)
{
	if (catalog_read_as(t, session, how, m))
		return true;
	locks_explain(t, session);
	return false;
}

static json_object *value_of(const char *text, Oid type)
{
	json_object *parsed = NULL;

	if (type == OID_BOOL)
		return json_object_new_boolean(text[0] == 't');
	/* Numbers keep their digits. NaN is no JSON, and stays text. */
	if ((type == OID_INT8 || type == OID_FLOAT8 || type == OID_JSON) &&
	    json_parse(text, strlen(text), JSON_REPLY, &parsed, NULL))
		return parsed;
	return json_new_string(text);
}

void catalog_put_row(json_object *object, const PGresult *rows, int row)
{
	for (int i = 0; i < PQnfields(rows); i++)
		if (PQfname(rows, i)[0] != '_')
			put(object, PQfname(rows, i),
			    PQgetisnull(rows, row, i)
				    ? NULL
				    : value_of(PQgetvalue(rows, row, i), PQftype(rows, i)));
}
