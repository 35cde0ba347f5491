#include "workers/admin/tls_files.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <string.h>
#include <sys/stat.h>

#include "ipc/text.h"
#include "workers/pg/revocation.h"

#define MAX_KEY_BYTES KIB(32)

static bool add_file(struct buf *pem, const char *path)
{
	AUTO_FD int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0 || !buf_read(pem, fd, MIB(8)))
		return false;
	buf_add_char(pem, '\n');
	return true;
}

/* Only the blocks of one kind: a PEM file may hold the admin's private key as well. */
static void put_blocks(json_object *files, const char *key, const struct buf *pem, const char *kind)
{
	AUTO_FREE char *end_line = xasprintf("%s-----", kind);
	AUTO_BUF struct buf kept = { 0 };

	for (const char *at = buf_str(pem); (at = strstr(at, "-----BEGIN ")); at++) {
		const char *end = strstr(at, "-----END ");
		const size_t len = end ? strcspn(end, "\r\n") : 0;

		if (end && memmem(end, len, end_line, strlen(end_line)))
			buf_printf(&kept, "%.*s\n", (int)(end + len - at), at);
	}
	if (kept.len > 0)
		put_string(files, key, buf_str(&kept));
}

static bool add_list_dir(struct task *t, struct buf *revoked, const char *dir)
{
	glob_t lists;
	bool read = true;

	if (glob(task_printf(t, "%s/*.r[0-9]*", dir), 0, NULL, &lists) != 0)
		return true;
	for (size_t i = 0; read && i < lists.gl_pathc; i++)
		read = add_file(revoked, lists.gl_pathv[i]) ||
		       pg_revocation_unreadable(t, lists.gl_pathv[i]);
	globfree(&lists);
	return read;
}

static bool requires_tls(const struct pg_options *options)
{
	const char *mode = pg_option(options, "sslmode");

	return mode && (text_equal(mode, "require") || text_starts(mode, "verify-"));
}

bool tls_put_trust(struct task *t, const struct pg_options *options, json_object *files)
{
	const struct pg_trust trust = pg_trust_of(t, options);
	AUTO_BUF struct buf authorities = { .wipe = true };
	AUTO_BUF struct buf revoked = { .wipe = true };
	struct stat status;

	if (!trust.authorities || stat(trust.authorities, &status) != 0)
		return true;
	const bool read = add_file(&authorities, trust.authorities);
	const char *flaw = read ? "it holds no certificate" : strerror(errno);

	if (read)
		put_blocks(files, "sslrootcert", &authorities, "CERTIFICATE");
	/* Under `require`, a worker that finds no authorities would accept any server. */
	if (!get_string(files, "sslrootcert"))
		return !requires_tls(options) ||
		       fail(t, E_CONNECTION_FAILED, "cannot read the root certificate \"%s\": %s",
			    trust.authorities, flaw);
	if (trust.list && !add_file(&revoked, trust.list) && errno != ENOENT && errno != ENOTDIR)
		return pg_revocation_unreadable(t, trust.list);
	if (trust.list_dir && !add_list_dir(t, &revoked, trust.list_dir))
		return false;
	put_blocks(files, "sslcrl", &revoked, "CRL");
	return !trust.list_dir || get_string(files, "sslcrl") ||
	       fail(t, E_CONNECTION_FAILED, "\"%s\" holds no revocation list that can be read",
		    trust.list_dir);
}

/* libpq's own rule, which it cannot apply to a copy. */
static bool is_private(int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
	       !(status.st_mode & (S_IRWXO | (status.st_uid == 0 ? S_IWGRP | S_IXGRP : S_IRWXG)));
}

void tls_put_identity(const struct pg_options *options, json_object *files, struct buf *secret)
{
	const char *chain_path = pg_option(options, "sslcert");
	const char *key_path = pg_option(options, "sslkey");
	AUTO_BUF struct buf chain = { .wipe = true };
	AUTO_BUF struct buf key = { .wipe = true };

	if (text_equal(pg_option(options, "sslmode"), "disable") || !chain_path ||
	    !add_file(&chain, chain_path))
		return;
	put_blocks(files, "sslcert", &chain, "CERTIFICATE");
	AUTO_FD int fd = key_path ? open(key_path, O_RDONLY | O_CLOEXEC) : -1;

	if (fd >= 0 && is_private(fd) && buf_read(&key, fd, MAX_KEY_BYTES))
		buf_add(secret, key.data, key.len);
}
