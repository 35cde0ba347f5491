/* Tells the admin worker how many bytes of a dump, or of rows, this worker and its children have
 * read. */
#ifndef WORKERS_DUMP_PROGRESS_H
#define WORKERS_DUMP_PROGRESS_H

#include "ipc/base/base.h"

enum {
	PROGRESS_INTERVAL_MS = 400
};

/* Starts to count. Only the calling process reports on `admin`, never a child of it. */
void progress_begin(int admin);
/* Adds to the count, and reports it if that is due. Does nothing before progress_begin(). */
void progress_add(size_t bytes);
/* Returns a zeroed counter that later children share with this process. It is never freed. */
_Atomic size_t *progress_shared_counter(void) NEVER_NULL;

#endif
