/* Finds the files that a program needs in order to start, for Landlock's rules. */
#ifndef POLICY_ENFORCE_PROGRAM_FILES_H
#define POLICY_ENFORCE_PROGRAM_FILES_H

#include "ipc/base/task.h"

/* Two arrays of paths. */
struct program_files {
	json_object *to_run;  /* programs and their loaders */
	json_object *to_read; /* directories of libraries */
};

/* Adds what `program` needs. One that does not exist needs nothing. */
void program_files_add(struct task *t, const char *program, const struct program_files *files);

#endif
