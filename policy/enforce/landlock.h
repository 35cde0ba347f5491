/*
 * Building and entering Landlock rulesets. The constants are defined here because distributions'
 * headers lag behind their kernels.
 */
#ifndef POLICY_ENFORCE_LANDLOCK_H
#define POLICY_ENFORCE_LANDLOCK_H

#include "ipc/base/task.h"

#define LANDLOCK_QUERY_VERSION 1

enum {
	LANDLOCK_MIN_ABI = 2, /* ABI 1 refuses renames across directories, which builds need */
	LANDLOCK_TRUNCATE_ABI = 3,
};

enum {
	RIGHT_EXECUTE = 1 << 0,
	RIGHT_WRITE_FILE = 1 << 1,
	RIGHT_READ_FILE = 1 << 2,
	RIGHT_READ_DIR = 1 << 3,
	RIGHT_REMOVE_DIR = 1 << 4,
	RIGHT_REMOVE_FILE = 1 << 5,
	RIGHT_MAKE_CHAR = 1 << 6,
	RIGHT_MAKE_DIR = 1 << 7,
	RIGHT_MAKE_REG = 1 << 8,
	RIGHT_MAKE_SOCK = 1 << 9,
	RIGHT_MAKE_FIFO = 1 << 10,
	RIGHT_MAKE_BLOCK = 1 << 11,
	RIGHT_MAKE_SYM = 1 << 12,
	RIGHT_REFER = 1 << 13,		 /* from ABI 2 */
	RIGHT_TRUNCATE = 1 << 14,	 /* from ABI 3 */
	RIGHT_CONNECT_UNIX = 1 << 16,	 /* from ABI 9 */
	KEEP_ABSTRACT_SOCKETS = 1 << 30, /* not a right; for landlock_begin() */

	RIGHTS_FILES = (RIGHT_TRUNCATE << 1) - 1,
	RIGHTS_READ = RIGHT_READ_FILE | RIGHT_READ_DIR,
	RIGHTS_READ_WRITE = RIGHTS_READ | RIGHT_WRITE_FILE | RIGHT_REMOVE_DIR | RIGHT_REMOVE_FILE |
			    RIGHT_MAKE_DIR | RIGHT_MAKE_REG | RIGHT_REFER | RIGHT_TRUNCATE,
};

/* From ABI 4. It can only be denied whole, since Landlock's rules know ports but not hosts. */
#define RIGHT_CONNECT_TCP (UINT64_C(1) << 63)

/* Returns the kernel's Landlock ABI version, or 0 if it has none. Only the first call asks. */
int landlock_abi(void);

/*
 * Starts a ruleset that denies those of the rights that the kernel knows. From ABI 6 it also denies
 * signals to outside processes and, with RIGHT_CONNECT_UNIX, their abstract sockets, unless
 * KEEP_ABSTRACT_SOCKETS is given.
 */
MUST_USE bool landlock_begin(struct task *t, uint64_t denied, int *ruleset);
/* Grants rights beneath a path. A path that cannot be opened is skipped, which only grants less. */
MUST_USE bool landlock_allow(struct task *t, int ruleset, const char *path, uint64_t rights);
MUST_USE bool landlock_allow_fd(struct task *t, int ruleset, int fd, bool is_dir, uint64_t rights);
MUST_USE bool landlock_enforce(struct task *t, int ruleset);

#endif
