#include "workers/exec/confine/git_index.h"

#include <limits.h>
#include <string.h>

#include "ipc/base/path.h"

enum {
	HEADER_LEN = 12,
	MODE_AT = 24,
	HASH_AT = 40,
	TYPE_MASK = 0170000,
	TYPE_SUBMODULE = 0160000,
	FLAG_EXTENDED = 0x4000,
	NAME_LEN_MASK = 0xfff, /* all ones for a name that is at least that long */
	COMPRESSED_VERSION = 4,
};

struct reader {
	const char *at, *end;
	char name[PATH_MAX]; /* of the last entry */
};

static bool skip(struct reader *r, size_t len)
{
	if (len > (size_t)(r->end - r->at))
		return false;
	r->at += len;
	return true;
}

/* A compressed name starts with the number of bytes to drop from the end of the one before. */
static bool read_kept_len(struct reader *r, size_t *kept)
{
	size_t dropped = 0;

	for (bool more = true; more; dropped += more) {
		if (dropped > PATH_MAX || !skip(r, 1))
			return false;
		dropped = dropped << 7 | (r->at[-1] & 0x7f);
		more = r->at[-1] & 0x80;
	}
	*kept = strlen(r->name) - dropped;
	return dropped <= strlen(r->name);
}

static bool read_entry(struct reader *r, uint32_t version, size_t hash_len, json_object *paths)
{
	const char *entry = r->at;
	size_t kept = 0;

	if (!skip(r, HASH_AT + hash_len + 2))
		return false;
	const uint32_t flags = read_big_endian(r->at - 2, 2);

	if ((flags & FLAG_EXTENDED && !skip(r, 2)) ||
	    (version == COMPRESSED_VERSION && !read_kept_len(r, &kept)))
		return false;
	const size_t added = strnlen(r->at, (size_t)(r->end - r->at)), len = kept + added;

	if (len >= sizeof(r->name) || len != (flags & NAME_LEN_MASK))
		return false;
	memcpy(r->name + kept, r->at, added);
	r->name[len] = '\0';
	if ((read_big_endian(entry + MODE_AT, 4) & TYPE_MASK) == TYPE_SUBMODULE && len > 0)
		path_append(paths, r->name);
	r->at += added;
	return skip(r, version == COMPRESSED_VERSION ? 1 : 8 - (size_t)(r->at - entry) % 8);
}

bool git_index_submodules(const char *data, size_t len, size_t hash_len, json_object *paths)
{
	if (len < HEADER_LEN + hash_len || memcmp(data, "DIRC", 4) != 0)
		return false;
	struct reader r = { data + HEADER_LEN, data + len - hash_len };
	const uint32_t version = read_big_endian(data + 4, 4);

	for (uint32_t left = read_big_endian(data + 8, 4); left > 0; left--)
		if (!read_entry(&r, version, hash_len, paths))
			return false;
	/* Git finds the table of offsets by its last extension, which it looks for from the end. */
	if ((size_t)(r.end - data) >= hash_len + 12 &&
	    memcmp(r.end - hash_len - 12, "EOIE", 4) == 0)
		return false;
	while (r.at < r.end)
		if (!skip(&r, 8) || memcmp(r.at - 8, "link", 4) == 0 ||
		    !skip(&r, read_big_endian(r.at - 4, 4)))
			return false;
	return version <= COMPRESSED_VERSION;
}
