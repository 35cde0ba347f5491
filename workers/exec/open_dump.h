/* Opens a caller's dumpPath, if a command in its repository could read it. No command is run. */
#ifndef WORKERS_EXEC_OPEN_DUMP_H
#define WORKERS_EXEC_OPEN_DUMP_H

#include "ipc/base/task.h"

/*
 * Replies to the front with the descriptor of a file or a directory, or with an error. `paths` is
 * repoPath and dumpPath, each with a NUL after it.
 */
void open_dump(int front, const struct buf *paths, const json_object *root_only);

#endif
