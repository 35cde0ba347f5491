/*
 * Finds Postgres's programs and the package managers. None is ever taken from a relative path, a
 * repository or a cache, where a confined command could have planted it.
 */
#ifndef POLICY_ENFORCE_PROGRAMS_H
#define POLICY_ENFORCE_PROGRAMS_H

#include "ipc/base/task.h"

#define ANY_BIN_DIR "PGSANDBOX_POSTGRES_BIN_DIR"
#define INSTALL_DIR "PGSANDBOX_POSTGRES_INSTALL_DIR"
/* The entry MAJOR.unfinished stands beside an installation of ours until that is complete. */
#define UNFINISHED_ENDING ".unfinished"
/* A folder in an installation of ours, with links to the client programs only. */
#define CLIENTS_FOLDER "pgsandbox-clients"

/* Where a distribution installs each major: FOLDER/BEFORE_MAJOR, the major, and AFTER_MAJOR. */
struct package_place {
	const char *folder, *before_major;
	const char *pattern; /* the glob that stands for the major */
	const char *after_major;
};

/* These are in policy/cluster.c. The table ends with a zero row. */
extern const struct package_place postgres_package_places[];
extern const char postgres_source_build[];

/* The task owns all results. */

/* Lists the directories that may hold `program`, best first for `major`, which may be 0 for any. */
json_object *programs_directories(struct task *t, const char *program, unsigned major) NEVER_NULL;
/* Returns the first `program` on PATH that no confined command can have written, or NULL. */
const char *programs_find(struct task *t, const char *program);
/* Returns true if a repository's code may have put programs in `dir`. */
bool programs_distrust(struct task *t, const char *dir);
/* Returns true if a resolved path, which need not exist, is in a folder of downloads or caches. */
bool programs_in_cache(struct task *t, const char *path);

/*
 * Lists the folders that hold our own installations of Postgres. New ones go in the first. The
 * folders are outside the state directory, which neither commands nor root's Postgres may enter.
 */
json_object *programs_install_dirs(struct task *t) NEVER_NULL;
/* Returns a subdirectory, such as "bin", of our complete installation of `major`, or NULL. */
const char *programs_installed(struct task *t, unsigned major, const char *part);

/* Returns the name of the variable that gives a major's bin directory. */
const char *programs_major_variable(struct task *t, unsigned major) NEVER_NULL;
/* Returns the directory that a variable names, with ~/ expanded, or NULL. */
const char *programs_setting(struct task *t, const char *name);
/* Returns the major in the output of --version, or 0 if it is not one that we support. */
unsigned programs_parse_major(const char *output);

#endif
