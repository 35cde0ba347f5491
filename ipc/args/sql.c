#include "ipc/args/sql.h"

#include "ipc/args/capture.h"

/* clang-format off */
static const char *const result_formats[] = { "objects", "compact", NULL };
const struct params run_sql_params = PARAM_TABLE(run_sql_args,
	READABLE_PARAMS(run_sql_args, selector),
	{ PARAM("sql", run_sql_args, sql), .required = true, .verbatim = true, .from_file = true,
	  .max = SQL_MAX_SCRIPT_BYTES, .size_hint = SQL_DUMP_HINT,
	  .help = "One statement, or a script of up to 8 MiB." },
	{ PARAM("params", run_sql_args, params), .max = 65535, .item_flag = "param",
	  .help = "Values for $1, $2, ... of a single statement." },
	ROLE_PARAM(run_sql_args),
	{ PARAM("readonly", run_sql_args, readonly),
	  .help = "Run in one read-only transaction." },
	{ PARAM("capture", run_sql_args, capture), .item_flag = "capture",
	  .choices = capture_rows_only, .help = "rows also reports what changed in every table." },
	{ PARAM("rowLimit", run_sql_args, row_limit), .preset = 100, .max = 1000, .clamp = true,
	  .range_code = E_INVALID_ROW_LIMIT, .help = "Rows to return for each statement." },
	{ PARAM("resultFormat", run_sql_args, result_format), .choices = result_formats,
	  .help = "compact gives the rows once, as arrays in the order of columns." },
	{ PARAM("maxCellBytes", run_sql_args, max_cell_bytes), .preset = KIB(16), .min = 1,
	  .max = MIB(4), .clamp = true,
	  .help = "A longer value is cut, and listed in truncatedCells." },
	{ PARAM("maxBytes", run_sql_args, max_bytes), .preset = MIB(1), .min = 1, .max = MIB(4),
	  .clamp = true, .help = "Bytes of rows to return from the whole call." },
	{ PARAM("timeoutSeconds", run_sql_args, timeout_seconds), .preset = 45, .min = 1,
	  .max = MAX_TIMEOUT_S, .clamp = true,
	  .help = "Time for the call; on a source, 5 unless given." });

bool verb_keeps_session(enum verb verb)
{
	return verb == VERB_RUN_SQL || verb == VERB_DIGEST || verb == VERB_LIST_TABLES ||
	       verb == VERB_DESCRIBE_TABLE || verb == VERB_DESCRIBE_SCHEMA;
}
