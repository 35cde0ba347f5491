#include "ipc/args/capture.h"

const char *const capture_kinds[] = { "queries", "rows", NULL };
const char *const capture_rows_only[] = { "rows", NULL };

/* clang-format off */
const struct params count_queries_params = PARAM_TABLE(count_queries_args,
	SELECTOR_PARAMS(count_queries_args, selector),
	{ PARAM("since", count_queries_args, since), .max = MIB(16) },
	{ PARAM("shapes", count_queries_args, shapes) });
/* clang-format on */
