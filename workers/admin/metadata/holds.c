#include "workers/admin/metadata/holds.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ipc/args/admin.h"
#include "ipc/base/random.h"
#include "ipc/base/state_layout.h"
#include "ipc/base/text.h"
#include "ipc/wire/control.h"
#include "workers/admin/metadata/metadata.h"
#include "workers/admin/metadata/queries.h"

const char *holds_boot_id(void)
{
	static char id[BOOT_ID_SIZE];

	if (!id[0]) {
		AUTO_FD int fd = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);

		if (fd < 0 || read(fd, id, sizeof(id) - 1) < 0)
			return "";
	}
	return id;
}

/*
 * Opens the lock file, and returns an identity that is equal only for processes that see the same
 * locks: a copy of the state directory, as in an image, has another. Returns NULL if the file
 * cannot be used.
 */
static const char *open_lock_file(struct task *t, const struct state *state, int flags, int *file)
{
	struct stat status;

	*file = openat(state->dir, STATE_HOLDS_LOCK, O_RDONLY | O_CLOEXEC | flags, 0600);
	if (*file < 0 || fstat(*file, &status) != 0 || !holds_boot_id()[0])
		return NULL;
	return task_printf(t, "%s %ju %ju", holds_boot_id(), (uintmax_t)status.st_dev,
			   (uintmax_t)status.st_ino);
}

/* A hold's id is the offset of its byte. */
static struct flock byte_lock(short type, int64_t id)
{
	return (struct flock){ .l_type = type, .l_whence = SEEK_SET, .l_start = id, .l_len = 1 };
}

bool holds_take(struct task *t, const struct server *server, const char *sandbox, bool disposable,
		int *lock, int64_t *id)
{
	AUTO_FD int file = -1;
	const char *file_name = open_lock_file(t, server->state, O_CREAT, &file);
	int64_t byte = 0;

	*lock = -1;
	random_bytes(&byte, sizeof(byte));
	byte &= MAX_HOLD_ID;
	struct flock range = byte_lock(F_RDLCK, byte);
	const bool locked = file_name && fcntl(file, F_OFD_SETLK, &range) == 0;
	const PGresult *row = metadata_query(
		t, server, sql_take_hold,
		PG_PARAMS(sandbox, task_decimal(t, byte), locked ? file_name : NULL,
			  disposable ? "true" : "false", task_decimal(t, HOLD_LEASE_S)));

	if (!row)
		return false;
	if (PQntuples(row) == 0)
		return fail(t, E_DATABASE_NOT_FOUND, "sandbox %s has just been deleted", sandbox);
	if (locked)
		*lock = take_fd(&file);
	if (id)
		*id = byte;
	return true;
}

bool holds_renew(struct task *t, const struct server *server, const char *sandbox, int64_t id)
{
	return metadata_query(
		t, server, sql_renew_hold,
		PG_PARAMS(sandbox, task_decimal(t, id), task_decimal(t, HOLD_LEASE_S)));
}

bool holds_release(struct task *t, const struct server *server, const char *sandbox, int64_t id,
		   bool died)
{
	return metadata_query(t, server, sql_release_hold,
			      PG_PARAMS(sandbox, task_decimal(t, id), died ? "true" : "false"));
}

static bool holder_has_died(int file, int64_t id)
{
	struct flock range = byte_lock(F_WRLCK, id);

	return fcntl(file, F_OFD_GETLK, &range) == 0 && range.l_type == F_UNLCK;
}

bool holds_review(struct task *t, const struct server *server)
{
	AUTO_FD int file = -1;
	const char *file_name = open_lock_file(t, server->state, 0, &file);

	if (!file_name)
		return true;
	const PGresult *rows = metadata_query(
		t, server, sql_local_holds,
		PG_PARAMS(server->profile->name, file_name, task_decimal(t, HOLD_RENEWAL_S)));

	for (int i = 0; i < PQntuples(rows); i++) {
		const char *sandbox = pg_text(rows, i, "database_id");
		const int64_t id = pg_int(rows, i, "hold");

		if (holder_has_died(file, id)) {
			if (!holds_release(t, server, sandbox, id, true))
				return false;
		} else if (pg_bool(rows, i, "lapsing") && !holds_renew(t, server, sandbox, id)) {
			return false;
		}
	}
	return rows != NULL;
}

bool holds_find_use(struct task *t, const struct server *server, const char *sandbox,
		    enum sandbox_use *use)
{
	const PGresult *row = metadata_query(t, server, sql_sandbox_use,
					     PG_PARAMS(sandbox, task_decimal(t, HOLD_LEASE_S)));

	*use = USE_NONE;
	if (PQntuples(row) == 1 && pg_bool(row, 0, "busy"))
		*use = USE_BUSY;
	else if (PQntuples(row) == 1 && pg_bool(row, 0, "has_session"))
		*use = USE_SESSION;
	return row != NULL;
}
