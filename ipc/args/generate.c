#include "ipc/args/generate.h"

/* clang-format off */
const struct params generate_params = PARAM_TABLE(generate_args,
	SELECTOR_PARAMS(generate_args, selector),
	{ PARAM("rows", generate_args, rows), .preset = 100, .min = 1, .max = GENERATE_MAX_ROWS,
	  .help = "Rows to add to each table." },
	{ PARAM("tables", generate_args, tables), .item_flag = "table", .max = KIB(256),
	  .help = "Only these, as {\"orders\": 500}, and the parents that they need." },
	{ PARAM("seed", generate_args, seed), .help = "The same seed gives the same rows." },
	{ PARAM("like", generate_args, like),
	  .help = "A source whose counts of rows, NULLs and distinct values to follow." },
	{ PARAM("scale", generate_args, scale), .max = 1000,
	  .help = "Multiplies the row counts of like, as 0.01 does." },
	{ PARAM("timeoutSeconds", generate_args, timeout_seconds), .preset = MAX_TIMEOUT_S, .min = 1,
	  .max = 7200, .clamp = true, .help = "Time for the call." });
