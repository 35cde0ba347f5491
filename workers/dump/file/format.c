#include "workers/dump/file/format.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ipc/wire/control.h"
#include "workers/dump/file/input.h"

#define ARCHIVE_MAGIC "PGDMP"
#define CONTENTS_FILE "toc.dat"
#define ARCHIVE_VERSION(major, minor) ((major) << 8 | (minor))

enum {
	TAR_BLOCK_BYTES = 512,
	TAR_MAGIC_AT = 257,
	DATE_FIELDS = 7,
};

const char *const format_names[] = { "plain", "custom", "tar", "directory" };

#define UNPACK(command) "Unpack it, as in `" command " | pgsandbox clone-database --dump-file -`."
#define FROM_POSTGRES "Give the output of pg_dump, or convert the database with pgloader."
#define AS_UTF8 "Convert it with `iconv -f UTF-16 -t UTF-8`, or have pg_dump write it with --file."

static const struct {
	const char *start, *what, *hint;
} foreign[] = {
	{ "PK\x03\x04", "a zip file", UNPACK("unzip -p FILE") },
	{ "\x28\xb5\x2f\xfd", "compressed with zstd", UNPACK("zstd -dc FILE") },
	{ "\x04\x22\x4d\x18", "compressed with lz4", UNPACK("lz4 -dc FILE") },
	{ "\3757zXZ", "compressed with xz", UNPACK("xz -dc FILE") },
	{ "BZh", "compressed with bzip2", UNPACK("bzip2 -dc FILE") },
	{ "7z\xbc\xaf", "a 7-Zip file", UNPACK("7z x -so FILE") },
	{ "\x1f\x8b", "compressed twice with gzip", UNPACK("gzip -dc FILE") },
	{ "\xff\xfe", "in UTF-16, as PowerShell's > writes it", AS_UTF8 },
	{ "\xfe\xff", "in UTF-16", AS_UTF8 },
	{ "SQLite format 3", "a SQLite database", FROM_POSTGRES },
	{ "PRAGMA foreign_keys", "a SQLite dump", FROM_POSTGRES },
	{ "-- MySQL dump", "a MySQL dump", FROM_POSTGRES },
	{ "-- phpMyAdmin", "a MySQL dump", FROM_POSTGRES },
	{ "/*!40", "a MySQL dump", FROM_POSTGRES },
	{ "-- MariaDB dump", "a MariaDB dump", FROM_POSTGRES },
	{ "/*M!", "a MariaDB dump", FROM_POSTGRES },
	{ "version https://git-lfs", "a Git LFS pointer", "Fetch the file with `git lfs pull`." },
	{ "<", "HTML or XML, as after a download that failed", "Fetch the dump again." },
};

/* The unread part of an archive's header. */
struct header {
	const unsigned char *next, *end;
	size_t int_bytes;
	bool damaged;
};

static unsigned read_byte(struct header *h)
{
	h->damaged |= h->next == h->end;
	return h->damaged ? 0 : *h->next++;
}

/* An integer is a byte for its sign, and then its magnitude, lowest byte first. */
static size_t read_int(struct header *h)
{
	const bool negative = read_byte(h) != 0;
	size_t value = 0;

	for (size_t i = 0; i < h->int_bytes && i < sizeof(value); i++)
		value |= (size_t)read_byte(h) << (8 * i);
	return negative ? 0 : value;
}

/* Reads a string, and returns the number that it starts with, or 0. */
static unsigned read_version(struct header *h)
{
	const size_t len = read_int(h);
	char start[4] = "";

	for (size_t i = 0; i < len && !h->damaged; i++) {
		const char c = (char)read_byte(h);

		if (i < sizeof(start) - 1)
			start[i] = c;
	}
	const unsigned long major = strtoul(start, NULL, 10);

	return major <= POSTGRES_MAX_MAJOR ? (unsigned)major : 0;
}

/* Reads the majors ourselves, since a pg_restore that is too old cannot tell them. */
static bool parse_archive(struct task *t, const char *head, size_t len, struct format *format)
{
	struct header h = { (const unsigned char *)head, (const unsigned char *)head + len };

	for (const char *c = ARCHIVE_MAGIC; *c; c++)
		h.damaged |= read_byte(&h) != (unsigned char)*c;
	const unsigned high = read_byte(&h), version = ARCHIVE_VERSION(high, read_byte(&h));

	read_byte(&h); /* the revision */
	h.int_bytes = read_byte(&h);
	read_byte(&h); /* the size of an offset */
	read_byte(&h); /* the format */
	if (version >= ARCHIVE_VERSION(1, 15))
		read_byte(&h); /* the compression's method */
	else
		read_int(&h); /* its level */
	for (int i = 0; i < DATE_FIELDS; i++)
		read_int(&h);
	read_version(&h); /* the database's name */
	format->source_major = read_version(&h);
	const unsigned writer = read_version(&h);
	const unsigned oldest = version > ARCHIVE_VERSION(1, 16)    ? writer
				: version == ARCHIVE_VERSION(1, 16) ? 17
				: version == ARCHIVE_VERSION(1, 15) ? 16
								    : 0;

	format->reader_major = oldest > format->source_major ? oldest : format->source_major;
	return (!h.damaged && format->source_major > 0) ||
	       fail(t, E_INVALID_DUMP, "the archive's header is cut short or damaged");
}

static bool starts(const char *head, size_t len, const char *start)
{
	return len >= strlen(start) && memcmp(head, start, strlen(start)) == 0;
}

bool format_parse(struct task *t, const char *head, size_t len, struct format *format)
{
	if (starts(head, len, ARCHIVE_MAGIC)) {
		format->kind = FORMAT_CUSTOM;
		return parse_archive(t, head, len, format);
	}
	if (len >= TAR_BLOCK_BYTES && starts(head + TAR_MAGIC_AT, len - TAR_MAGIC_AT, "ustar")) {
		format->kind = FORMAT_TAR;
		if (memcmp(head, CONTENTS_FILE, sizeof(CONTENTS_FILE)) == 0)
			return parse_archive(t, head + TAR_BLOCK_BYTES, len - TAR_BLOCK_BYTES,
					     format);
		return fail(t, E_INVALID_DUMP,
			    "the dump is a tar file that pg_dump did not write") ||
		       with_hint(t, "Unpack it, and give the file or directory that it holds.");
	}
	format->kind = FORMAT_PLAIN;
	for (size_t i = 0; i < COUNT_OF(foreign); i++)
		if (starts(head, len, foreign[i].start))
			return fail(t, E_INVALID_DUMP, "the dump is %s", foreign[i].what) ||
			       with_hint(t, "%s", foreign[i].hint);
	if (len == 0)
		return fail(t, E_INVALID_DUMP, "the dump is empty") ||
		       with_hint(t, "Check that the command that made it succeeded.");
	if (memchr(head, '\0', len))
		return fail(t, E_INVALID_DUMP,
			    "the dump is neither an archive of pg_dump's nor SQL: it holds NUL "
			    "bytes, as a binary file or UTF-16 does");
	const char *cr = memchr(head, '\r', len);

	return !cr || cr == head + len - 1 || memchr(head, '\n', len) ||
	       fail(t, E_INVALID_DUMP, "the dump's lines end with a carriage return alone") ||
	       with_hint(t, "Convert it with `tr '\\r' '\\n'`.");
}

bool format_read(struct task *t, int dump, struct format *format)
{
	AUTO_TASK struct task scope = task_new();
	AUTO_BUF struct buf head = { 0 };
	struct stat status;
	const bool is_directory = fstat(dump, &status) == 0 && S_ISDIR(status.st_mode);
	const int file = is_directory ? task_own_fd(&scope, openat(dump, CONTENTS_FILE,
								   O_RDONLY | O_NOFOLLOW |
									   O_NONBLOCK | O_CLOEXEC))
				      : dump;

	if (file < 0)
		return fail(t, E_INVALID_DUMP, "cannot read " CONTENTS_FILE " in the directory: %s",
			    strerror(errno)) ||
		       with_hint(t, "Give a file, or what `pg_dump --format=directory` wrote.");
	gzFile input = input_open(&scope, file);

	if (!input_read(t, input, &head, FORMAT_HEAD_BYTES))
		return false;
	*format =
		(struct format){ is_directory ? FORMAT_DIRECTORY : FORMAT_PLAIN, !gzdirect(input) };
	return (is_directory ? parse_archive : format_parse)(t, buf_str(&head), head.len, format);
}
