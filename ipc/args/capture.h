/* The input `capture`, which asks what a command or a script did, and the verbs behind it. */
#ifndef IPC_ARGS_CAPTURE_H
#define IPC_ARGS_CAPTURE_H

#include "ipc/args/common.h"

struct count_queries_args {
	struct selector selector;
	const char *since; /* the `counters` of an earlier reply; NULL asks for them */
	bool shapes;	   /* give every query, as ipc/sql/query_list.h does */
};

extern const char *const capture_kinds[], *const capture_rows_only[];

/* clang-format off */
#define CAPTURE_PARAM(args) \
	{ PARAM("capture", args, capture), .item_flag = "capture", .choices = capture_kinds, \
	  .help = "Also report its queries, most called first, or the rows that it changed." }
/* clang-format on */

#endif
