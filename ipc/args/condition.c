#include "ipc/args/condition.h"

#include "ipc/args/common.h"

enum {
	MAX_COLUMNS = 1600
};

static const char *const kinds[] = { "rows", "duplicates", "orphans", "errors", NULL };

/* clang-format off */
const struct params condition_params = PARAM_TABLE(condition,
	{ PARAM("kind", condition, kind), .choices = kinds },
	{ PARAM("table", condition, table), .required = true, .verbatim = true },
	{ PARAM("only", condition, only) },
	{ PARAM("columns", condition, columns), .max = MAX_COLUMNS, .verbatim = true },
	{ PARAM("aliases", condition, aliases), .max = MAX_COLUMNS, .verbatim = true },
	{ PARAM("values", condition, values), .max = MAX_COLUMNS, .verbatim = true },
	{ PARAM("where", condition, where), .max = MIB(1), .verbatim = true },
	{ PARAM("keys", condition, keys), .verbatim = true },
	{ PARAM("parent", condition, parent), .verbatim = true },
	{ PARAM("parentColumns", condition, parent_columns), .verbatim = true },
	{ PARAM("timeoutSeconds", condition, timeout_seconds), .max = MAX_TIMEOUT_S });
/* clang-format on */
