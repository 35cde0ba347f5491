/* The inputs of check_migration and of its steps, and the codes that its workers report. */
#ifndef IPC_ARGS_MIGRATION_H
#define IPC_ARGS_MIGRATION_H

#include "ipc/args/exec.h"

enum {
	MAX_LISTED_STATEMENTS = 200
};

/* The inputs of check_migration and of its steps. Each table fills the members that it needs. */
struct migration_args {
	struct command_args run; /* with the starting point and the time limit */
	const char *template_name;
	const char *sql;
	const char *down_sql;
	struct strings_arg down_command;
	bool transaction;
	const char *time_zone;
	const char *fail_on;
	struct strings_arg ignore;
	struct strings_arg bookkeeping;
	const char *format;
	const char *base; /* a Git ref */
	bool fill;
	const char *source;
	struct strings_arg app_command;
	struct array_arg accept;
	const char *lock_timeout;
	/* Only in requests to the SQL worker */
	const char *file_name;	      /* of a plain folder's file */
	const char *former_name;      /* under which it was applied; file_name if it never was */
	struct object_arg new_tables; /* as keys, those that a branch's earlier files have made */
	bool transaction_given;
	bool way_back;	  /* run the Down half of a migrator's file */
	bool failed;	  /* the run that is being compared has failed */
	bool one_message; /* the migrator sends a script whole, and opens no transaction */
};

extern const struct params check_migration_params;

/* The problems that a check can find, worst first. */
enum finding_code {
	F_MIGRATION_FAILED,
	F_STATEMENT_CUT,
	F_MERGED_MIGRATION_CHANGED,
	F_DATA_LOSS,
	F_BREAKS_QUERY,
	F_BREAKS_DATABASE_CODE,
	F_SEQUENCE_BEHIND,
	F_ROW_SECURITY_BYPASSED,
	F_TABLE_REWRITE,
	F_BLOCKING_INDEX_BUILD,
	F_BLOCKING_SCAN,
	F_INVALID_INDEX,
	F_ROLLBACK_FAILED,
	F_ROLLBACK_SCHEMA_DRIFT,
	F_ROLLBACK_DATA_LOSS,
	F_REAPPLY_FAILED,
	F_FIRST_WARNING,
	F_BREAKS_RUNNING_CODE = F_FIRST_WARNING,
	F_DEPENDS_ON_DATA,
	F_ACCESS_CHANGED,
	F_UNBATCHED_UPDATE,
	F_BLOCKING_INDEX_DROP,
	F_MISSING_LOCK_TIMEOUT,
	F_NO_CHANGE,
	F_UNMATCHED_ACCEPTANCE,
	F_COUNT
};

/* The reasons for which something is listed under notChecked. */
enum gap_code {
	GAP_NOT_REACHED,
	GAP_NO_SUPERUSER, /* never given, but `ignore` may name it */
	GAP_NO_STATISTICS,
	GAP_UNREADABLE_TABLE,
	GAP_UNATTRIBUTED_CHANGE,
	GAP_UNSEEN_SCAN, /* never given, but `ignore` may name it */
	GAP_INNER_COMMITS,
	GAP_HIDDEN_ROWS,
	GAP_EMPTY_TABLE,
	GAP_NOT_COUNTED,
	GAP_UNTRIED_QUERIES,
	GAP_UNTRIED_CODE,
	GAP_TIME_ZONE,
	GAP_TRANSACTION,
	GAP_COMMAND_STATEMENTS,
	GAP_ROLLBACK,
	GAP_COUNT
};

/* The codes' names. Each array ends with NULL. */
extern const char *const finding_codes[F_COUNT + 1], *const gap_codes[GAP_COUNT + 1];

/* Returns the severity with which a code's findings start: "error" or "warning". */
const char *finding_code_severity(enum finding_code code) NEVER_NULL;
/*
 * Appends a finding with the evidence "observed". `table` may be NULL, and `statement` 0. A later
 * step may change its "severity" to any of error, warning and note.
 */
json_object *finding_add(json_object *list, enum finding_code code, const char *table,
			 int64_t statement, const char *message) NEVER_NULL;
bool finding_is(const json_object *finding, enum finding_code code);
/* Adds an entry of notChecked. `table` may be NULL. */
void gap_add(json_object *list, enum gap_code code, const char *table, bool prevents_pass,
	     const char *message);

#endif
