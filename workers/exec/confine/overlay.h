/* An overlay on the repository, which takes a command's changes and is then thrown away. */
#ifndef WORKERS_EXEC_CONFINE_OVERLAY_H
#define WORKERS_EXEC_CONFINE_OVERLAY_H

#include "ipc/base/task.h"

/*
 * Mounts an overlay of `top` in `run_dir`, and returns its path. Returns NULL if the kernel or the
 * file systems do not allow one, or if it would lack something that is mounted inside `top`.
 */
const char *overlay_mount(struct task *t, const char *top, const char *run_dir);

#endif
