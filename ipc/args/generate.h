/* The inputs of generate_rows. */
#ifndef IPC_ARGS_GENERATE_H
#define IPC_ARGS_GENERATE_H

#include "ipc/args/common.h"

enum {
	GENERATE_MAX_ROWS = 100000000 /* for one table */
};

struct generate_args {
	struct selector selector;
	int64_t rows;
	struct object_arg tables;
	int64_t seed;
	const char *like;
	double scale;
	int64_t timeout_seconds;
};

#endif
