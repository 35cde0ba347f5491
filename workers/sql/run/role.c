#include "workers/sql/run/role.h"

#include "ipc/base/text.h"
#include "workers/pg/remedy.h"
#include "workers/sql/run/queries.h"

static bool refuse_absent(struct task *t, const struct session *s, const char *role)
{
	const char *remedy = remedy_for_absent_role(t, &s->rights);

	task_set_error(t, E_INVALID_ARGUMENTS, "there is no role \"%s\"", text_shown_name(role));
	return with_hint(t, "Give the name as pg_roles has it, without quotes. %s",
			 remedy ? remedy : "CREATE ROLE makes one.");
}

bool role_take(struct task *t, struct session *s, const char *role)
{
	if (!role)
		return true;
	if (s->source)
		return fail(t, E_INVALID_ARGUMENTS, "role cannot be given with source") ||
		       with_hint(t,
				 "Clone the source with superuser (--superuser), which keeps its "
				 "roles; or configure a source that logs in as that role.");
	const PGresult *taken = pg_query(t, s->conn, sql_take_role, PG_PARAMS(role));

	if (!taken)
		return pg_failed_with(t, "42501") &&
		       with_hint(t, "The sandbox's role is not a member of that role.");
	if (PQntuples(taken) == 0)
		return refuse_absent(t, s, role);
	s->role = role;
	return true;
}

bool role_verify(struct task *t, const struct session *s)
{
	if (!s->role)
		return true;
	AUTO_TASK struct task check = task_new();
	/* A SELECT would take a snapshot, after which the script could not SET TRANSACTION. */
	const PGresult *row = pg_query(&check, s->conn, "SHOW role", PG_NO_PARAMS);

	if (!row)
		return task_inherit(t, &check);
	return text_equal(pg_text(row, 0, "role"), s->role) ||
	       fail(t, E_INVALID_ARGUMENTS, "the statement has left the role \"%s\"",
		    text_shown_name(s->role)) ||
	       with_hint(t, "To change roles within a script, leave out role, and use SET ROLE.");
}
