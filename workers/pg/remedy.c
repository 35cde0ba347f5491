#include "workers/pg/remedy.h"

#include <string.h>

#include "ipc/base/text.h"

#define SUPERUSER "superuser (--superuser)"
#define SETTINGS "serverSettings (--server-setting)"
#define LOGICAL "serverSettings {\"wal_level\": \"logical\"} (--server-setting wal_level=logical)"

/* What the statement lacked. */
enum need {
	NEED_NOTHING, /* that an input would give */
	NEED_SUPERUSER,
	NEED_ROLE,
	NEED_EXTENSION,
	NEED_REPLICATION,
	NEED_CREATEDB,
	NEED_SETTING,
	NEED_WAL_LEVEL,
	NEED_PREPARED_TRANSACTIONS,
	NEED_COMMIT_TIMESTAMPS,
	NEED_PRELOAD,
};

/* The needs that only a cluster of the sandbox's own can meet. */
static const struct {
	const char *cause;
	const char *inputs;
	bool is_privilege; /* a superuser's sandbox has it already */
} needs[] = {
	[NEED_SUPERUSER] = { "The sandbox's role is no superuser", SUPERUSER, true },
	[NEED_ROLE] = { "That role has to be made first, which this sandbox's role may not do",
			SUPERUSER, true },
	[NEED_EXTENSION] = { "Only a superuser may install that extension", SUPERUSER, true },
	[NEED_REPLICATION] = { "The sandbox's role may not use replication",
			       SUPERUSER " and, for logical decoding, " LOGICAL, true },
	[NEED_SETTING] = { "That setting is the whole server's", "it in " SETTINGS },
	[NEED_WAL_LEVEL] = { "The server's wal_level is too low", LOGICAL },
	[NEED_PREPARED_TRANSACTIONS] = { "The server allows no prepared transactions",
					 "max_prepared_transactions in " SETTINGS },
	[NEED_COMMIT_TIMESTAMPS] = { "The server keeps no commit timestamps",
				     "track_commit_timestamp in " SETTINGS },
	[NEED_PRELOAD] = { "The server has not loaded that library",
			   "shared_preload_libraries in " SETTINGS },
};

/* Returns the extension in the message if the admin would install it, or else NULL. */
static const char *allowed_extension(const struct sandbox_rights *rights, const char *message)
{
	const json_object *allowed = rights->allowed_extensions.items;

	for (size_t i = 0; i < json_count(allowed); i++)
		if (pg_mentions(message, json_string_at(allowed, i), strstr))
			return json_string_at(allowed, i);
	return NULL;
}

static const char *advise_extension(struct task *t, const struct sandbox_rights *rights,
				    const char *message)
{
	const char *name = allowed_extension(rights, message);

	if (name)
		return task_printf(t,
				   "Create the sandbox with %s in extensions (--extension %s), "
				   "after which CREATE EXTENSION needs IF NOT EXISTS.%s",
				   name, name,
				   rights->managed ? " Or create it with " SUPERUSER
						     ", and change nothing."
						   : "");
	return rights->managed
		       ? NULL
		       : "Only the admin can install that extension. Add it to the profile's "
			 "allowedExtensions, and create the sandbox with it in extensions "
			 "(--extension).";
}

static const char *advise(struct task *t, const struct sandbox_rights *rights, enum need need,
			  const char *message)
{
	if (need == NEED_NOTHING ||
	    (rights->superuser && (need == NEED_CREATEDB || needs[need].is_privilege)))
		return NULL;
	if (need == NEED_CREATEDB)
		return task_printf(t,
				   "Create the sandbox with allowCreateDatabase "
				   "(--allow-create-database)%s.",
				   rights->allows_create_database
					   ? ""
					   : ", once the profile's setting of that name is true");
	const char *advice = need == NEED_EXTENSION ? advise_extension(t, rights, message) : NULL;

	if (advice)
		return advice;
	if (rights->managed)
		return task_printf(t, "%s. Create the sandbox with %s.", needs[need].cause,
				   needs[need].inputs);
	return task_printf(
		t,
		"%s. This profile's server is not managed by pgsandbox, so ask its admin; "
		"only a managed profile can create a sandbox with %s.",
		needs[need].cause, needs[need].inputs);
}

/* Whether an object that the role may not use or change is the server's, and not the caller's. */
static bool is_about_system_object(const struct statement *statement, const char *message)
{
	return strstr(message, "pg_") || statement_has_keyword(statement, true, "language") ||
	       statement_has_keyword(statement, true, "extension") ||
	       statement_begins(statement, "alter database");
}

static bool sets_role(const struct statement *statement)
{
	return statement_begins(statement, "set") &&
	       (statement_has_keyword(statement, true, "role") ||
		statement_has_keyword(statement, true, "authorization"));
}

static enum need need_of_error(const struct statement *statement, const char *sqlstate,
			       const char *function, const char *message)
{
	/* The first row counts whose SQLSTATE matches, and whose name begins the function's. */
	static const struct {
		const char *sqlstate, *function;
		enum need need;
	} known[] = {
		{ "42501", "execute_extension_script", NEED_EXTENSION },
		{ "42501", "CheckSlotPermissions", NEED_REPLICATION },
		{ "42501", "check_permissions", NEED_REPLICATION }, /* its name before 15 */
		{ "42501", "createdb", NEED_CREATEDB },
		/* Not even a superuser's sandbox reaches the machine's files and programs. */
		{ "42501", "DoCopy", NEED_NOTHING },
		{ "42501", "CreateTableSpace", NEED_NOTHING },
		/* The caller's own grants, policies and RAISE are working as they were meant to. */
		{ "42501", "aclcheck_error", NEED_NOTHING },
		{ "42501", "ExecWithCheckOptions", NEED_NOTHING },
		{ "42501", "check_enable_rls", NEED_NOTHING },
		{ "42501", "exec_stmt_raise", NEED_NOTHING },
		{ "42501", "nextval", NEED_NOTHING },
		{ "42501", "currval", NEED_NOTHING },
		{ "42501", "do_setval", NEED_NOTHING },
		{ "42501", "", NEED_SUPERUSER },
		{ "42704", "get_role", NEED_ROLE },
		{ "42704", "regrolein", NEED_ROLE },
		{ "55P02", "set_config", NEED_SETTING },
		{ "55000", "CheckLogicalDecodingRequirements", NEED_WAL_LEVEL },
		{ "55000", "MarkAsPreparing", NEED_PREPARED_TRANSACTIONS },
		{ "55000", "error_commit_ts_disabled", NEED_COMMIT_TIMESTAMPS },
	};

	if (text_equal(function, "aclcheck_error") && is_about_system_object(statement, message))
		return NEED_SUPERUSER;
	if (text_equal(sqlstate, "22023") && sets_role(statement))
		return NEED_ROLE;
	if (text_equal(sqlstate, "55000") && strstr(message, "shared_preload_libraries"))
		return NEED_PRELOAD;
	for (size_t i = 0; i < COUNT_OF(known); i++)
		if (text_equal(sqlstate, known[i].sqlstate) &&
		    text_starts(function, known[i].function))
			return known[i].need;
	return NEED_NOTHING;
}

const char *remedy_for_error(struct task *t, const struct sandbox_rights *rights,
			     const struct statement *statement, const PGresult *error)
{
	const char *sqlstate = PQresultErrorField(error, PG_DIAG_SQLSTATE);
	const char *function = PQresultErrorField(error, PG_DIAG_SOURCE_FUNCTION);
	const char *message = PQresultErrorField(error, PG_DIAG_MESSAGE_PRIMARY);

	return function && message
		       ? advise(t, rights, need_of_error(statement, sqlstate, function, message),
				message)
		       : NULL;
}

/* Sets *message to where the server's words begin, since what a program puts first may be any. */
static enum need need_of_line(const char *line, const char **message)
{
	/* The first row counts whose words are in the line, followed somewhere by any `later`. */
	static const struct {
		const char *words;
		enum need need;
		const char *later;
	} known[] = {
		{ "to COPY ", NEED_NOTHING },
		{ "to create a tablespace", NEED_NOTHING },
		{ "does not exist, skipping", NEED_NOTHING },
		{ "FATAL:  role ",
		  NEED_NOTHING }, /* a login under another name than it was given */
		{ "permission denied to create extension", NEED_EXTENSION },
		{ "permission denied to create database", NEED_CREATEDB },
		{ "to use replication slots", NEED_REPLICATION },
		{ "replication role to start walsender", NEED_REPLICATION },
		{ "permission denied to start WAL sender", NEED_REPLICATION },
		{ "logical decoding requires ", NEED_WAL_LEVEL, "wal_level" },
		{ "prepared transactions are disabled", NEED_PREPARED_TRANSACTIONS },
		{ "could not get commit timestamp data", NEED_COMMIT_TIMESTAMPS },
		{ "must be loaded via ", NEED_PRELOAD, "shared_preload_libraries" },
		{ "cannot be changed without restarting the server", NEED_SETTING },
		{ "role \"", NEED_ROLE, "\" does not exist" },
		{ "role \\\"", NEED_ROLE, "\" does not exist" }, /* inside a quoted string */
		{ "must be superuser", NEED_SUPERUSER },
		{ "Must be superuser", NEED_SUPERUSER },
		{ "only superuser", NEED_SUPERUSER },
		{ "permission denied to ", NEED_SUPERUSER, " role" },
		{ "permission denied to set ", NEED_SUPERUSER },
		{ "permission denied to examine ", NEED_SUPERUSER },
		{ "permission denied to create event trigger", NEED_SUPERUSER },
		{ "permission denied to create subscription", NEED_SUPERUSER },
		{ "permission denied to create foreign-data wrapper", NEED_SUPERUSER },
		{ "permission denied to change default privileges", NEED_SUPERUSER },
		{ "permission denied for language ", NEED_SUPERUSER },
		{ "permission denied for ", NEED_SUPERUSER, " pg_" },
		{ "permission denied: ", NEED_SUPERUSER, " is a system trigger" },
		{ "must be owner of extension ", NEED_SUPERUSER },
		{ "must have admin option on role ", NEED_SUPERUSER },
		{ "must be member of role ", NEED_SUPERUSER },
		{ "must be able to SET ROLE ", NEED_SUPERUSER },
	};

	for (size_t i = 0; i < COUNT_OF(known); i++)
		if ((*message = strstr(line, known[i].words)) &&
		    (!known[i].later || strstr(*message, known[i].later)))
			return known[i].need;
	return NEED_NOTHING;
}

const char *remedy_for_output(struct task *t, const struct sandbox_rights *rights,
			      const char *output)
{
	char *rest = task_strdup(t, output);

	for (const char *line, *message; (line = strsep(&rest, "\n"));) {
		const enum need need = need_of_line(line, &message);
		const char *advice = advise(t, rights, need, message);

		if (advice)
			return advice;
	}
	return NULL;
}

const char *remedy_for_absent_role(struct task *t, const struct sandbox_rights *rights)
{
	return advise(t, rights, NEED_ROLE, "");
}
