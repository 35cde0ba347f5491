/*
 * Replacing and copying files, and reading and removing directories. A failure sets errno.
 */
#ifndef IPC_BASE_FILE_H
#define IPC_BASE_FILE_H

#include <dirent.h>
#include <sys/types.h>

#include "ipc/base/base.h"

/*
 * Writes `draft`, which must not exist, flushes it, and renames it to `name`. Both are relative to
 * `dir`. After a crash, `name` is whole, old or new. A failure removes the draft.
 */
MUST_USE bool file_replace(int dir, const char *name, const char *draft, mode_t mode,
			   const void *data, size_t len);
/* Writes `len` bytes of `from`, starting at `offset`, to `to`. Fails with EIO if it has fewer. */
MUST_USE bool file_copy(int to, int from, off_t offset, off_t len);
/* Returns the next entry other than . and .., or NULL at the end. A NULL `dir` has none. */
const struct dirent *file_next_entry(DIR *dir);
/*
 * Removes `name`, and all beneath it. It follows no link and crosses no mount, so it is safe in a
 * tree that another user can change. It removes all that it can; what is missing counts as removed.
 */
bool file_remove_tree(int dir, const char *name);
/* Empties a directory, as safely as file_remove_tree(). The directory may be a mount point. */
bool file_remove_contents(int dir, const char *name);

#endif
