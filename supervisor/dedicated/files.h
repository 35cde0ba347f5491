/* Copying a data directory. The caller has confined itself to the two clusters. */
#ifndef SUPERVISOR_DEDICATED_FILES_H
#define SUPERVISOR_DEDICATED_FILES_H

#include "ipc/base/task.h"

/*
 * Copies data/ from one cluster's directory to another's, and adds its size to *bytes. It gives up
 * once `cancel_fd` can be read.
 */
MUST_USE bool files_copy_data(struct task *t, int to, int from, int cancel_fd, uint64_t *bytes);
/* Whether the file system of `dir` copies by reflink, without writing the data again. */
bool files_can_reflink(int dir);

#endif
