#include "ipc/args/schema.h"

#include <string.h>

#include "ipc/args/sql.h"
#include "ipc/base/text.h"

/* clang-format off */
#define SCHEMA_PARAM { PARAM("schema", describe_args, schema), .help = "Only this schema." }
#define MAX_BYTES_PARAM \
	{ PARAM("maxBytes", describe_args, max_bytes), .preset = KIB(64), .min = 1, .max = MIB(4), \
	  .clamp = true, .help = "Bytes that the result may take." }
#define TIMEOUT_PARAM \
	{ PARAM("timeoutSeconds", describe_args, timeout_seconds), .min = 1, .max = MAX_TIMEOUT_S, \
	  .clamp = true, .help = "Time for the call: by default 30, or 5 on a source." }
#define SNAPSHOT_PARAMS \
	SELECTOR_PARAMS(snapshot_args, selector), \
	{ PARAM("snapshotName", snapshot_args, name), .required = true, .verbatim = true, \
	  .range_code = E_INVALID_ARTIFACT_NAME, .help = "Up to 80 letters, digits, _ . and -." }
#define NOTES_PARAM { PARAM("notes", snapshot_args, notes), .max = KIB(16), .help = "Free text." }

const struct params describe_schema_params = PARAM_TABLE(describe_args,
	READABLE_PARAMS(describe_args, selector),
	SCHEMA_PARAM,
	{ PARAM("table", describe_args, table), .help = "Only tables and views of this name." },
	MAX_BYTES_PARAM,
	TIMEOUT_PARAM);

const struct params describe_table_params = PARAM_TABLE(describe_args,
	READABLE_PARAMS(describe_args, selector),
	{ PARAM("table", describe_args, table), .required = true,
	  .help = "A table or view: name, or schema.name." },
	SCHEMA_PARAM,
	TIMEOUT_PARAM);

const struct params list_tables_params = PARAM_TABLE(describe_args,
	READABLE_PARAMS(describe_args, selector),
	SCHEMA_PARAM,
	MAX_BYTES_PARAM,
	TIMEOUT_PARAM);

const struct params schema_digest_params = PARAM_TABLE(describe_args,
	READABLE_PARAMS(describe_args, selector),
	TIMEOUT_PARAM);

const struct params explain_params = PARAM_TABLE(explain_args,
	READABLE_PARAMS(explain_args, selector),
	{ PARAM("sql", explain_args, sql), .required = true, .verbatim = true, .from_file = true,
	  .max = SQL_MAX_SCRIPT_BYTES, .help = "One query, INSERT, UPDATE, DELETE or MERGE." },
	{ PARAM("params", explain_args, params), .max = 65535, .item_flag = "param",
	  .help = "Values for $1, $2, ..." },
	ROLE_PARAM(explain_args),
	{ PARAM("analyze", explain_args, analyze),
	  .help = "Really run it, for true rows and times, and then roll it back." },
	{ PARAM("generic", explain_args, generic), .help = "Plan $1, $2, ... without values." },
	{ PARAM("setupSql", explain_args, setup_sql), .from_file = true, .max = SQL_MAX_SCRIPT_BYTES,
	  .help = "SQL to run first and roll back, such as CREATE INDEX." },
	{ PARAM("timeoutSeconds", explain_args, timeout_seconds), .preset = 45, .min = 1,
	  .max = MAX_TIMEOUT_S, .clamp = true,
	  .help = "Time for the call; on a source, 5 unless given." });

const struct params schema_diff_params = PARAM_TABLE(schema_diff_args,
	SELECTOR_PARAMS(schema_diff_args, selector),
	{ PARAM("baseDigest", schema_diff_args, base), .required = true, .from_file = true,
	  .max = MAX_DIGEST_BYTES, .range_code = E_INVALID_BASE_DIGEST,
	  .help = "An earlier result of schema_digest, of any sandbox or source." });

const struct params snapshot_params = PARAM_TABLE(snapshot_args, SNAPSHOT_PARAMS);

const struct params create_snapshot_params = PARAM_TABLE(snapshot_args,
	SNAPSHOT_PARAMS,
	NOTES_PARAM);

const struct params store_snapshot_params = PARAM_TABLE(snapshot_args,
	SNAPSHOT_PARAMS,
	NOTES_PARAM,
	{ PARAM("serverVersion", snapshot_args, postgres_version), .required = true },
	{ PARAM("objectCounts", snapshot_args, object_counts), .required = true });
/* clang-format on */

const char *artifact_name(struct task *t, const char *given)
{
	const size_t max_len = 80;
	const char *name = text_trim(task_strdup(t, given));
	const size_t len = strspn(name, ARTIFACT_CHARACTERS);

	if (len > 0 && len <= max_len && !name[len] && !text_equal(name, ".") &&
	    !text_equal(name, ".."))
		return name;
	task_set_error(t, E_INVALID_ARTIFACT_NAME, "\"%.100s\" cannot be a name",
		       text_shown_name(name));
	return NULL;
}
