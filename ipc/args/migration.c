#include "ipc/args/migration.h"

#include "ipc/args/sql.h"
#include "ipc/base/text.h"

/* clang-format off */
#define SQL_PARAM \
	{ PARAM("sql", migration_args, sql), .verbatim = true, .from_file = true, \
	  .max = SQL_MAX_SCRIPT_BYTES, .help = "The migration, as a script or a whole goose or dbmate file." }
#define BASELINE_PARAMS \
	{ PARAM("timeZone", migration_args, time_zone), \
	  .help = "Production's, such as Europe/Paris." }, \
	{ PARAM("bookkeepingTables", migration_args, bookkeeping), \
	  .item_flag = "bookkeeping-table", \
	  .help = "The migrator's history tables, if they have unusual names." }

static const char *const fail_on_choices[] = { "error", "warning", "never", NULL };
static const char *const formats[] = { "report", "markdown", "github", "sarif", NULL };

const struct params check_migration_params = PARAM_TABLE(migration_args,
	SELECTOR_IN_REPO_PARAMS(migration_args, run.selector),
	{ PARAM("templateName", migration_args, template_name),
	  .range_code = E_INVALID_ARTIFACT_NAME,
	  .help = "A template to start from, in place of a sandbox." },
	{ PARAM("migrated", migration_args, run.migrated),
	  .help = "Or start from repoPath's migrations and seed." },
	{ PARAM("base", migration_args, base),
	  .help = "Or start from this Git ref's migrations, and check those added since." },
	SQL_PARAM,
	{ PARAM("command", migration_args, run.command), .item_flag = "command",
	  .range_code = E_UNCLEAR_COMMAND,
	  .help = "The migrator and its arguments, in place of sql; by default the stored one." },
	{ PARAM("repoPath", migration_args, run.repo_path), .max = 4096, .help = REPO_PATH_HELP },
	{ PARAM("downSql", migration_args, down_sql), .from_file = true,
	  .max = SQL_MAX_SCRIPT_BYTES,
	  .help = "The way back; runs up, down and up again." },
	{ PARAM("downCommand", migration_args, down_command), .range_code = E_UNCLEAR_COMMAND,
	  .help = "The way back, as a command such as [\"make\", \"rollback\"]." },
	{ PARAM("transaction", migration_args, transaction), .off_flag = "no-transaction",
	  .help = "Whether your migrator runs a script in one transaction; by default, where it can." },
	BASELINE_PARAMS,
	{ PARAM("lockTimeout", migration_args, lock_timeout), .max = 32,
	  .help = "The lock_timeout that your migrator sets, such as 5s." },
	{ PARAM("fill", migration_args, fill), .preset = true, .off_flag = "no-fill",
	  .help = "Generate rows for empty tables." },
	{ PARAM("source", migration_args, source),
	  .help = "Production, read for its sizes, counts and queries." },
	{ PARAM("appCommand", migration_args, app_command), .range_code = E_UNCLEAR_COMMAND,
	  .help = "Runs the application's queries, as its test suite does." },
	{ PARAM("accept", migration_args, accept), .item_flag = "accept",
	  .help = "Findings that are meant, each as \"CODE:TABLE REASON\" or {code, table, reason}." },
	{ PARAM("failOn", migration_args, fail_on), .choices = fail_on_choices,
	  .help = "The severity that makes the call fail." },
	{ PARAM("ignore", migration_args, ignore), .item_flag = "ignore",
	  .help = "Codes that do not count towards the verdict." },
	{ PARAM("format", migration_args, format), .choices = formats,
	  .help = "markdown is for a pull request, github for annotations." },
	{ PARAM("timeoutSeconds", migration_args, run.timeout_seconds), .preset = 300,
	  .max = MAX_TIMEOUT_S, .clamp = true,
	  .help = "Time for the copy, and for each run and comparison." },
	URL_PARAMS(migration_args, run.env_names, run.url_scheme, run.connection_mode));

const struct params migrate_params = PARAM_TABLE(migration_args,
	SQL_PARAM,
	{ PARAM("transaction", migration_args, transaction) },
	{ PARAM("transactionGiven", migration_args, transaction_given) },
	{ PARAM("oneMessage", migration_args, one_message) },
	{ PARAM("wayBack", migration_args, way_back) });

const struct params apply_file_params = PARAM_TABLE(migration_args,
	SQL_PARAM,
	{ PARAM("fileName", migration_args, file_name), .required = true, .verbatim = true,
	  .max = 4096 },
	{ PARAM("formerName", migration_args, former_name), .verbatim = true, .max = 4096 });

const struct params baseline_params = PARAM_TABLE(migration_args,
	BASELINE_PARAMS,
	{ PARAM("lockTimeout", migration_args, lock_timeout), .max = 32 },
	{ PARAM("newTables", migration_args, new_tables), .max = MIB(4) },
	{ PARAM("failed", migration_args, failed) });
/* clang-format on */

const char *const finding_codes[F_COUNT + 1] = {
	[F_MIGRATION_FAILED] = "migration_failed",
	[F_STATEMENT_CUT] = "statement_cut",
	[F_MERGED_MIGRATION_CHANGED] = "merged_migration_changed",
	[F_DATA_LOSS] = "data_loss",
	[F_BREAKS_QUERY] = "breaks_query",
	[F_BREAKS_DATABASE_CODE] = "breaks_database_code",
	[F_SEQUENCE_BEHIND] = "sequence_behind",
	[F_ROW_SECURITY_BYPASSED] = "row_security_bypassed",
	[F_TABLE_REWRITE] = "table_rewrite",
	[F_BLOCKING_INDEX_BUILD] = "blocking_index_build",
	[F_BLOCKING_SCAN] = "blocking_scan",
	[F_INVALID_INDEX] = "invalid_index",
	[F_ROLLBACK_FAILED] = "rollback_failed",
	[F_ROLLBACK_SCHEMA_DRIFT] = "rollback_schema_drift",
	[F_ROLLBACK_DATA_LOSS] = "rollback_data_loss",
	[F_REAPPLY_FAILED] = "reapply_failed",
	[F_BREAKS_RUNNING_CODE] = "breaks_running_code",
	[F_DEPENDS_ON_DATA] = "depends_on_data",
	[F_ACCESS_CHANGED] = "access_changed",
	[F_UNBATCHED_UPDATE] = "unbatched_update",
	[F_BLOCKING_INDEX_DROP] = "blocking_index_drop",
	[F_MISSING_LOCK_TIMEOUT] = "missing_lock_timeout",
	[F_NO_CHANGE] = "no_change",
	[F_UNMATCHED_ACCEPTANCE] = "unmatched_acceptance",
};

const char *const gap_codes[GAP_COUNT + 1] = {
	[GAP_NOT_REACHED] = "not_reached",
	[GAP_NO_SUPERUSER] = "no_superuser",
	[GAP_NO_STATISTICS] = "no_statistics",
	[GAP_UNREADABLE_TABLE] = "unreadable_table",
	[GAP_UNATTRIBUTED_CHANGE] = "unattributed_change",
	[GAP_UNSEEN_SCAN] = "unseen_scan",
	[GAP_INNER_COMMITS] = "inner_commits",
	[GAP_HIDDEN_ROWS] = "hidden_rows",
	[GAP_EMPTY_TABLE] = "empty_table",
	[GAP_NOT_COUNTED] = "not_counted",
	[GAP_UNTRIED_QUERIES] = "untried_queries",
	[GAP_UNTRIED_CODE] = "untried_code",
	[GAP_TIME_ZONE] = "time_zone",
	[GAP_TRANSACTION] = "transaction",
	[GAP_COMMAND_STATEMENTS] = "command_statements",
	[GAP_ROLLBACK] = "rollback",
};

const char *finding_code_severity(enum finding_code code)
{
	return code < F_FIRST_WARNING ? "error" : "warning";
}

json_object *finding_add(json_object *list, enum finding_code code, const char *table,
			 int64_t statement, const char *message)
{
	json_object *finding = push_object(list);

	put_string(finding, "code", finding_codes[code]);
	put_string(finding, "severity", finding_code_severity(code));
	put_string(finding, "table", table);
	put(finding, "statementIndex", statement ? json_object_new_int64(statement) : NULL);
	put_string(finding, "evidence", "observed");
	put_string(finding, "message", message);
	put(finding, "saferWay", NULL);
	return finding;
}

bool finding_is(const json_object *finding, enum finding_code code)
{
	return text_equal(get_string(finding, "code"), finding_codes[code]);
}

void gap_add(json_object *list, enum gap_code code, const char *table, bool prevents_pass,
	     const char *message)
{
	json_object *gap = push_object(list);

	put_string(gap, "code", gap_codes[code]);
	put_string(gap, "table", table);
	put_string(gap, "message", message);
	put_bool(gap, "preventsPass", prevents_pass);
}
