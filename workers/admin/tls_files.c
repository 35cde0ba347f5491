#include "workers/admin/tls_files.h"

#include <fcntl.h>
#include <glob.h>
#include <string.h>
#include <sys/stat.h>

#include "ipc/home.h"
#include "ipc/text.h"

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

void tls_put_trust(struct task *t, const struct pg_options *options, json_object *files)
{
	const char *home = home_user_dir(t);
	const char *root = pg_option(options, "sslrootcert"), *list = pg_option(options, "sslcrl");
	const char *list_dir = pg_option(options, "sslcrldir");
	AUTO_BUF struct buf authorities = { .wipe = true };
	AUTO_BUF struct buf revoked = { .wipe = true };
	glob_t lists;

	if (text_equal(pg_option(options, "sslmode"), "disable") || text_equal(root, "system") ||
	    !add_file(&authorities, root ? root : task_printf(t, "%s/.postgresql/root.crt", home)))
		return;
	if (list || !list_dir)
		add_file(&revoked, list ? list : task_printf(t, "%s/.postgresql/root.crl", home));
	if (list_dir && glob(task_printf(t, "%s/*.r[0-9]", list_dir), 0, NULL, &lists) == 0) {
		for (size_t i = 0; i < lists.gl_pathc; i++)
			add_file(&revoked, lists.gl_pathv[i]);
		globfree(&lists);
	}
	put_blocks(files, "sslrootcert", &authorities, "CERTIFICATE");
	put_blocks(files, "sslcrl", &revoked, "CRL");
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
