/*
 * The protected files of a repository, as they were before any of the commands that now run in it.
 * A command that starts while another runs cannot trust what it finds, so they share one record.
 */
#ifndef WORKERS_EXEC_UNDO_ORIGINALS_H
#define WORKERS_EXEC_UNDO_ORIGINALS_H

#include <sys/types.h>

#include "ipc/base/task.h"

/* A file or a link. Directories count only through what they hold, but for a .git. */
struct version {
	mode_t mode; /* 0 if there is none */
	uid_t owner;
	gid_t group;
	const char *content; /* a link's target; a NUL follows it */
	size_t len;
};

enum original_kind {
	ORIGINAL_FILE, /* what was at a path */
	ORIGINAL_TREE, /* all that was at or beneath a path has been recorded */
	ORIGINAL_WAY,  /* a path was a directory or missing, unless it has been recorded */
	ORIGINAL_KINDS,
};

struct originals {
	json_object *paths[ORIGINAL_KINDS]; /* as keys */
	int fd;
	off_t place; /* in the order of the commands' starts */
	struct buf unwritten;
	struct originals *abandoned; /* the record of commands that were killed; or NULL */
};

/*
 * Counts this command among those that share the file `fd`, and reads what they have recorded. With
 * -1, it shares nothing. Other commands then wait until originals_publish().
 */
struct originals *originals_join(struct task *t, int fd) NEVER_NULL;
/* Records a path, unless the record covers it. A file's `version` is borrowed; others have NULL. */
void originals_add(struct task *t, struct originals *o, enum original_kind kind, const char *path,
		   const struct version *version);
/* Writes what was added, for later commands. Sets errno on failure. */
MUST_USE bool originals_publish(struct originals *o);
/* Returns what was at `path`, whose mode is 0 if there was nothing. */
const struct version *originals_get(const struct originals *o, const char *path) NEVER_NULL;

/* Has other commands wait until originals_leave(). Returns true if an earlier one still runs. */
bool originals_take_turn(const struct originals *o);
/* Lets them go on, while this command still counts as running. */
void originals_end_turn(const struct originals *o);
void originals_leave(struct task *t, const struct originals *o);

#endif
