/* The inputs of the SQL worker's verbs. */
#ifndef IPC_ARGS_SQL_H
#define IPC_ARGS_SQL_H

#include "ipc/args/common.h"

#define SQL_MAX_SCRIPT_BYTES MIB(8)

/* clang-format off */
#define ROLE_PARAM(args) \
	{ PARAM("role", args, role), \
	  .help = "Run as this role of the sandbox, such as anon, to see what it sees." }
/* clang-format on */

#define SQL_DUMP_HINT \
	"To load a dump, of any size or format, call clone_database with dumpPath and repoPath; " \
	"in a shell, `pgsandbox clone-database --dump-file PATH`."

struct run_sql_args {
	struct selector selector;
	const char *sql;
	struct array_arg params;
	const char *role;
	bool readonly;
	struct strings_arg capture;
	int64_t row_limit;
	const char *result_format;
	int64_t max_cell_bytes;
	int64_t max_bytes;
	int64_t timeout_seconds;
};

/* Whether a server may keep the SQL worker of such a request, and use a kept one for it. */
bool verb_keeps_session(enum verb verb);

#endif
