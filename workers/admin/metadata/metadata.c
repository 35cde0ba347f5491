#include "workers/admin/metadata/metadata.h"

#include <inttypes.h>
#include <string.h>

#include "ipc/base/text.h"
#include "workers/admin/core/identity.h"
#include "workers/admin/metadata/holds.h"
#include "workers/admin/metadata/queries.h"

enum {
	METADATA_FORMAT = 1,
	MAX_PLANS = 96,
};

/* A query that the connection has run. */
struct kept_plan {
	const char *sql;
	const char *name;
	bool used, prepared;
};

struct kept_plans {
	struct task *scope;
	struct kept_plan items[MAX_PLANS];
	size_t count;
	int64_t table_bytes; /* of pgsandbox_databases, when last planned */
};

static const char *replace(struct task *t, const char *sql, const char *mark, const char *with)
{
	AUTO_BUF struct buf text = { 0 };

	for (const char *at; (at = strstr(sql, mark)); sql = at + strlen(mark)) {
		buf_add(&text, sql, (size_t)(at - sql));
		buf_add_str(&text, with);
	}
	buf_add_str(&text, sql);
	return task_strdup(t, buf_str(&text));
}

static const char *in_schema(struct task *t, const struct server *server, const char *sql)
{
	return replace(t, sql, ":meta.", task_printf(t, "%s.", server->schema));
}

/* Turns the marks :visible and :caller into further parameters, and adds their values. */
static const char *bind_caller(struct task *t, const char *sql, struct pg_params *params)
{
	const bool filters = strstr(sql, ":visible") != NULL;

	if (!filters && !strstr(sql, ":caller"))
		return sql;
	const int count = params->count;
	const char **values = task_alloc(t, (size_t)count + 2, sizeof(*values));
	const char *filter = task_printf(
		t, "(:caller IS NULL OR caller = :caller OR database_id = $%d::text)", count + 2);

	for (int i = 0; i < count; i++)
		values[i] = params->values[i];
	values[count] = identity_name();
	values[count + 1] = identity_current()->granted;
	*params = (struct pg_params){ count + 1 + filters, values };
	return replace(t, replace(t, sql, ":visible", filter), ":caller",
		       task_printf(t, "$%d::text", count + 1));
}

/* Finds or adds the query's entry. Returns NULL if the table of plans is full. */
static struct kept_plan *plan_of(const struct server *server, const char *sql)
{
	struct kept_plans *plans = server->plans;

	for (size_t i = 0; plans && i < plans->count; i++)
		if (text_equal(plans->items[i].sql, sql))
			return &plans->items[i];
	if (!plans || plans->count == MAX_PLANS)
		return NULL;
	plans->items[plans->count] =
		(struct kept_plan){ task_strdup(plans->scope, sql),
				    task_printf(plans->scope, "q%zu", plans->count) };
	return &plans->items[plans->count++];
}

static bool prepare(struct task *t, const struct server *server, struct kept_plan *plan)
{
	plan->prepared =
		plan->prepared || pg_check(t, server->conn,
					   PQprepare(server->conn, plan->name,
						     in_schema(t, server, plan->sql), 0, NULL));
	return plan->prepared;
}

/* A query is prepared on its second use, since a process that makes one call would lose by it. */
PGresult *metadata_query(struct task *t, const struct server *server, const char *sql,
			 struct pg_params params)
{
	if (server->shared)
		return metadata_query(t, server->shared, sql, params);
	sql = bind_caller(t, sql, &params);
	struct kept_plan *plan = params.count > 0 ? plan_of(server, sql) : NULL;

	if (plan && plan->used)
		return prepare(t, server, plan)
			       ? pg_check(t, server->conn,
					  PQexecPrepared(server->conn, plan->name, params.count,
							 params.values, NULL, NULL, 0))
			       : NULL;
	if (plan)
		plan->used = true;
	return pg_query(t, server->conn, in_schema(t, server, sql), params);
}

const char *metadata_call(struct task *t, const struct server *server, const char *sql,
			  struct pg_params params)
{
	struct kept_plan *plan = plan_of(server, bind_caller(t, sql, &params));
	AUTO_BUF struct buf values = { 0 };

	if (!plan || !prepare(t, server, plan))
		return NULL;
	for (int i = 0; i < params.count; i++)
		buf_join(&values, ", ",
			 params.values[i] ? pg_literal(t, server->conn, params.values[i]) : "NULL");
	return task_printf(t, "EXECUTE %s(%s);\n", plan->name, buf_str(&values));
}

bool metadata_try(const struct server *server, const char *sql, struct pg_params params)
{
	AUTO_TASK struct task t = task_new();

	return metadata_query(&t, server, sql, params);
}

bool metadata_finish(struct task *t, const struct server *server, bool worked)
{
	return pg_command(t, server->conn, "%s", worked ? "COMMIT" : "ROLLBACK") && worked;
}

const char *metadata_time(struct task *t, const PGresult *rows, int row, const char *column)
{
	const char *text = pg_text(rows, row, column); /* 2024-01-02 03:04:05.6+00 */
	const size_t date_len = 10, whole_len = 19;

	if (!text || strlen(text) <= whole_len || text[date_len] != ' ')
		return text;
	const int digits = text[whole_len] == '.' ? (int)strspn(text + whole_len + 1, DIGITS) : 0;

	return task_printf(t, "%.10sT%.8s.%.*s%.*sZ", text, text + date_len + 1, digits,
			   text + whole_len + 1, 6 - digits, "000000");
}

/*
 * Discards the plans once the table has doubled. A plan that suited a small table would otherwise
 * scan it until the server next analyzes it.
 */
static bool replan_if_grown(struct task *t, const struct server *server, int64_t table_bytes)
{
	const int64_t before = server->plans->table_bytes;

	if (table_bytes <= 2 * before)
		return true;
	server->plans->table_bytes = table_bytes;
	return server->plans->count == 1 || pg_command(t, server->conn, "DISCARD PLANS");
}

/* Fails if a newer release has changed the tables' format. */
static bool check_format(struct task *t, const struct server *server)
{
	const PGresult *rows =
		metadata_query(t, server, sql_format_version,
			       PG_PARAMS(in_schema(t, server, ":meta.pgsandbox_databases")));
	int64_t version = 0;

	for (int i = 0; i < PQntuples(rows); i++)
		if (pg_int(rows, i, "version") > version)
			version = pg_int(rows, i, "version");
	if (version > METADATA_FORMAT)
		return fail(t, E_UNSUPPORTED_FORMAT,
			    "the metadata of profile %s has format %" PRId64
			    ", from a newer pgsandbox; this one knows format %d",
			    server->profile->name, version, METADATA_FORMAT);
	return rows &&
	       (PQntuples(rows) == 0 || replan_if_grown(t, server, pg_int(rows, 0, "bytes")));
}

bool metadata_is_usable(const struct server *server)
{
	AUTO_TASK struct task t = task_new();

	return check_format(&t, server);
}

/* Pins the session's settings and runs `sql`, in one round trip. */
static const PGresult *pin_and_query(struct task *t, const struct server *server, const char *sql)
{
	return pg_query(t, server->conn, task_printf(t, "%s%s", sql_pin_session, sql),
			PG_NO_PARAMS);
}

/* Another process may be first to create the database. The caller checks who owns it. */
static bool create_own_database(struct task *t, PGconn *conn, const char *name)
{
	const char *sql =
		task_printf(t, "CREATE DATABASE %s TEMPLATE template0", pg_name(t, conn, name));

	return server_attempt(t, conn, sql, SQLSTATES("42P04", "23505")) != ATTEMPT_FAILED ||
	       with_hint(t, "The admin role needs CREATEDB and CREATEROLE.");
}

/*
 * Reconnects to a database of the admin's own, creating it if need be, and locates the metadata
 * there. This is for an admin that may not create tables where its URL leads, as in `postgres`
 * since 15.
 */
static const PGresult *move_to_own_database(struct task *t, struct server *server,
					    const PGresult *here)
{
	const char *name = pg_text(here, 0, "own_database");
	struct admin_role admin;

	if (!admin_role_read(t, server, &admin))
		return NULL;
	if (!admin.can_inherit) {
		admin_role_refuse_noinherit(t, server, &admin);
		return NULL;
	}
	if (!pg_bool(here, 0, "own_database_exists") && !create_own_database(t, server->conn, name))
		return NULL;
	pg_option_set(&server->login, "dbname", task_strdup(&server->scope, name));
	PQfinish(server->conn);
	server->conn = pg_connect(t, &server->login);
	const PGresult *there = server->conn ? pin_and_query(t, server, sql_locate_metadata) : NULL;

	/* A NOINHERIT owner lacks the rights of pg_database_owner in `public`. */
	if (there && pg_bool(there, 0, "own_database_exists") && !pg_text(there, 0, "schema"))
		there = pg_command(t, server->conn,
				   "%s; CREATE SCHEMA IF NOT EXISTS AUTHORIZATION %s",
				   sql_lock_metadata, admin.name)
				? pin_and_query(t, server, sql_locate_metadata)
				: NULL;
	if (there && !(pg_bool(there, 0, "own_database_exists") && pg_text(there, 0, "schema"))) {
		task_set_error(t, E_METADATA_UNTRUSTED, "the database %s belongs to another role",
			       name);
		return NULL;
	}
	return there;
}

/*
 * Begins a transaction, takes the metadata's lock and locates the tables again. Of many processes
 * that start together, only the first then runs the DDL, which blocks those that are already at
 * work.
 */
static const PGresult *lock_and_locate(struct task *t, const struct server *server)
{
	return pg_command(t, server->conn, "BEGIN") &&
			       pg_query(t, server->conn, sql_lock_metadata, PG_NO_PARAMS)
		       ? pin_and_query(t, server, sql_locate_metadata)
		       : NULL;
}

static bool create_tables(struct task *t, const struct server *server, const char *own_database)
{

	const PGresult *found = lock_and_locate(t, server);

	if (found && !pg_bool(found, 0, "complete") &&
	    metadata_query(t, server, sql_create_metadata, PG_NO_PARAMS) &&
	    text_equal(PQdb(server->conn), own_database) &&
	    !pg_command(t, server->conn, "REVOKE ALL ON DATABASE %s FROM PUBLIC",
			pg_name(t, server->conn, own_database)))
		task_extend_error(t, "The metadata's database could not be closed to other roles.");
	return metadata_finish(t, server, t->error.code == E_NONE);
}

static bool extend_tables(struct task *t, const struct server *server)
{

	const PGresult *found = lock_and_locate(t, server);

	if (found && !pg_bool(found, 0, "indexed") &&
	    !metadata_query(t, server, sql_index_metadata, PG_NO_PARAMS) &&
	    t->error.code == E_PERMISSION_DENIED)
		task_set_hint(t,
			      "The metadata needs new columns, which only its owner can add. Run "
			      "`pgsandbox list-databases` once with the owner's URL as admin URL.");
	return metadata_finish(t, server, t->error.code == E_NONE);
}

/* Stores in `server` where the metadata was found. */
static void use_location(struct task *t, struct server *server, const PGresult *found)
{
	server->plans = task_alloc(&server->scope, 1, sizeof(*server->plans));
	server->plans->scope = &server->scope;
	server->superuser = pg_bool(found, 0, "superuser");
	server->schema =
		task_strdup(&server->scope, pg_name(t, server->conn, pg_text(found, 0, "schema")));
}

static bool find_or_create(struct task *t, struct server *server)
{
	const PGresult *found = pin_and_query(t, server, sql_locate_metadata);

	if (found && !pg_bool(found, 0, "has_tables") &&
	    (pg_bool(found, 0, "own_database_exists") || !pg_text(found, 0, "schema")))
		found = move_to_own_database(t, server, found);
	if (!found)
		return false;
	if (pg_text(found, 0, "stranger"))
		return fail(t, E_METADATA_UNTRUSTED,
			    "in schema %s of database %s, %s, not to the admin or a superuser",
			    pg_text(found, 0, "schema"), PQdb(server->conn),
			    pg_text(found, 0, "stranger"));
	use_location(t, server, found);
	/* First, since a newer format may well have other tables. */
	if (pg_bool(found, 0, "has_format") && !check_format(t, server))
		return false;
	if (!pg_bool(found, 0, "complete") &&
	    !create_tables(t, server, pg_text(found, 0, "own_database")))
		return false;
	return pg_bool(found, 0, "indexed") || extend_tables(t, server);
}

bool metadata_open(struct task *t, struct server *server)
{
	const PGresult *usual =
		server->profile->managed ? pin_and_query(t, server, sql_expect_metadata) : NULL;

	if (PQntuples(usual) > 0)
		use_location(t, server, usual);
	const bool opened = PQntuples(usual) > 0
				    ? check_format(t, server)
				    : t->error.code == E_NONE && find_or_create(t, server);

	/* Adoption and the check after a reboot have no state directory, and so no holds. */
	return opened && (!server->state || holds_review(t, server));
}
