/* Writes that wait for approval. Each is a file, shared by all processes of one state directory. */
#ifndef WORKERS_ADMIN_WRITE_PENDING_H
#define WORKERS_ADMIN_WRITE_PENDING_H

#include "ipc/args/write.h"
#include "workers/admin/core/admin.h"

/* The contents of one such file. The task that loaded or made it owns it. */
struct pending_write {
	json_object *record; /* as stored; the members below are decoded from it */
	const char *id;
	const char *source;
	const char *database;
	const char *statement;
	struct array_arg params;
	int64_t timeout_s;
	const char *estimate_note;
	int64_t proposed_at; /* in seconds since the epoch */
	const char *expires_at;
	bool approved; /* at a terminal */
};

/* Takes the lock for reading and changing pending writes. The caller always closes *lock. */
MUST_USE bool pending_lock(struct task *t, const struct state *state, int *lock);
/* Removes expired writes, and returns a new one that is not stored yet. */
MUST_USE struct pending_write *pending_new(struct task *t, const struct state *state,
					   const struct source *source,
					   const struct write_args *args);
/* Reads a pending write. Fails unless it exists and has time left. */
MUST_USE struct pending_write *pending_load(struct task *t, const struct state *state,
					    const char *id);
MUST_USE bool pending_store(struct task *t, const struct state *state, struct pending_write *write);
/* Removes a write durably, so that no crash brings it back. */
MUST_USE bool pending_remove(struct task *t, const struct state *state,
			     const struct pending_write *write);
int64_t pending_seconds_left(const struct pending_write *write);

/* Returns the source of that name, provided that it has allowWrites and no mask. */
MUST_USE const struct source *pending_writable(struct task *t, const struct config *config,
					       const char *name);
/* Returns the write's source, or audits a refusal if that has changed or lost allowWrites. */
MUST_USE const struct source *pending_source(struct task *t, const struct admin *a,
					     const struct pending_write *write);
/* Audits the task's error as the reason why the write was not run. Returns false. */
bool pending_refuse(struct task *t, const struct state *state, const struct pending_write *write);

#endif
