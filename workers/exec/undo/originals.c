/*
 * The shared file is a row of records, which only we write. Locks on its bytes say the rest: the
 * first byte is held by whoever reads or changes anything, and each running command holds one more.
 */
#include "workers/exec/undo/originals.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ipc/base/path.h"

#define MAX_SHARED_BYTES MIB(256)

/* The path and the content follow, each with a NUL. */
struct record {
	uint32_t kind, mode, owner, group, path_len, len;
};

static void lock_byte(int fd, off_t byte, short type)
{
	fcntl(fd, F_OFD_SETLKW, &(struct flock){ .l_type = type, .l_start = byte, .l_len = 1 });
}

/* Whether another command holds one of `count` bytes after the first; 0 stands for all. */
static bool is_held(int fd, off_t count)
{
	struct flock lock = { .l_type = F_WRLCK, .l_start = 1, .l_len = count };

	return fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

static void remember(struct task *t, struct originals *o, enum original_kind kind, const char *path,
		     const struct version *version)
{
	json_object *holder = json_new_object();

	json_object_set_userdata(
		holder, memcpy(task_alloc(t, 1, sizeof(*version)), version, sizeof(*version)),
		NULL);
	path_put(o->paths[kind], path, holder);
}

/* Returns the length of the whole records, since a full disk can cut the last one short. */
static size_t read_records(struct task *t, struct originals *o, const char *data, size_t len)
{
	size_t at = 0;

	for (struct record r; len - at >= sizeof(r);) {
		memcpy(&r, data + at, sizeof(r));
		const size_t size = sizeof(r) + r.path_len + r.len + 2;
		const char *path = data + at + sizeof(r);

		if (size > len - at)
			break;
		if (r.kind < ORIGINAL_KINDS)
			remember(t, o, r.kind, path,
				 &(struct version){ r.mode, r.owner, r.group, path + r.path_len + 1,
						    r.len });
		at += size;
	}
	return at;
}

static void add_record(struct originals *o, enum original_kind kind, const char *path,
		       const struct version *v)
{
	const struct record r = {
		kind, v->mode, v->owner, v->group, (uint32_t)strlen(path), (uint32_t)v->len
	};

	buf_add(&o->unwritten, &r, sizeof(r));
	buf_add(&o->unwritten, path, r.path_len + 1);
	buf_add(&o->unwritten, v->content, v->len + 1);
}

static const struct version none = { .content = "" };

static struct originals *originals_new(struct task *t, int fd)
{
	struct originals *o = task_alloc(t, 1, sizeof(*o));

	*o = (struct originals){ { task_object(t), task_object(t), task_object(t) }, fd };
	return o;
}

struct originals *originals_join(struct task *t, int fd)
{
	struct originals *o = originals_new(t, fd);
	AUTO_BUF struct buf shared = { 0 };

	lock_byte(fd, 0, F_WRLCK);
	if (buf_read(&shared, fd, MAX_SHARED_BYTES) && shared.len > 0) {
		const size_t len = shared.len;
		const char *records = task_own(t, buf_take(&shared), free);

		if (is_held(fd, 0))
			o->place = (off_t)read_records(t, o, records, len);
		else
			read_records(t, o->abandoned = originals_new(t, -1), records, len);
	}
	lock_byte(fd, 1 + o->place, F_WRLCK);
	add_record(o, ORIGINAL_KINDS, "", &none); /* so that the next command has a later place */
	return o;
}

static bool has(const struct originals *o, enum original_kind kind, const char *path)
{
	return get(o->paths[kind], path) != NULL;
}

static bool is_known(struct task *t, const struct originals *o, const char *path)
{
	const char *tree = path;

	while (tree && !has(o, ORIGINAL_TREE, tree))
		tree = path_parent(t, tree);
	return tree || has(o, ORIGINAL_WAY, path);
}

void originals_add(struct task *t, struct originals *o, enum original_kind kind, const char *path,
		   const struct version *version)
{
	if (has(o, kind, path) || is_known(t, o, path))
		return;
	remember(t, o, kind, path, version ? version : &none);
	add_record(o, kind, path, version ? version : &none);
}

bool originals_publish(struct originals *o)
{
	const bool written = o->fd < 0 || (ftruncate(o->fd, o->place) == 0 &&
					   write_all(o->fd, o->unwritten.data, o->unwritten.len));

	buf_free(&o->unwritten);
	lock_byte(o->fd, 0, F_UNLCK);
	return written;
}

const struct version *originals_get(const struct originals *o, const char *path)
{
	json_object *holder = get(o->paths[ORIGINAL_FILE], path);

	return holder ? json_object_get_userdata(holder) : &none;
}

bool originals_take_turn(const struct originals *o)
{
	lock_byte(o->fd, 0, F_WRLCK);
	return o->place > 0 && is_held(o->fd, o->place);
}

void originals_end_turn(const struct originals *o)
{
	lock_byte(o->fd, 0, F_UNLCK);
}

void originals_leave(struct task *t, const struct originals *o)
{
	lock_byte(o->fd, 1 + o->place, F_UNLCK);
	/* The copies may hold a project's secrets, so the last command leaves none behind. */
	if (o->fd >= 0 && !is_held(o->fd, 0) && ftruncate(o->fd, 0) != 0)
		task_warn(t, "The copies of protected files stay in the state directory: %s.",
			  strerror(errno));
	lock_byte(o->fd, 0, F_UNLCK);
}
