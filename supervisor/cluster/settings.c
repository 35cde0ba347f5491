#include "supervisor/cluster/settings.h"

#include <errno.h>
#include <string.h>

#define BLOCK_BEGIN "# BEGIN PGSandbox local runtime\n"
#define BLOCK_END "# END PGSandbox local runtime\n"

/* trust or peer would hand the admin role to any local command. */
static const char access_rules[] = "# Written by pgsandbox at every start.\n"
				   "local all all scram-sha-256\n"
				   "host all all 127.0.0.1/32 scram-sha-256\n";

static const char fixed_settings[] =
	"listen_addresses = '127.0.0.1'\n"
	"unix_socket_directories = '../run'  # relative, so that no home is too long for it\n"
	"password_encryption = scram-sha-256\n"
	"fsync = off  # synchronous_commit stays on, so a killed server loses nothing\n"
	"max_connections = 200\n"
	"max_locks_per_transaction = 256\n";

bool settings_write(struct task *t, const struct site *site, unsigned port, bool preload_statistics)
{
	const char *old = site_read(t, site, "data/postgresql.conf");
	AUTO_BUF struct buf new = { 0 };

	if (!old)
		return fail(t, E_LOCAL_POSTGRES_UNAVAILABLE,
			    "cannot read the cluster's postgresql.conf: %s", strerror(errno));
	const char *begin = strstr(old, BLOCK_BEGIN);
	const char *end = begin ? strstr(begin, BLOCK_END) : NULL;

	/* In place, so that a setting which the user added after the block still wins. */
	buf_add(&new, old, end ? (size_t)(begin - old) : strlen(old));
	if (new.len > 0 && new.data[new.len - 1] != '\n')
		buf_add_char(&new, '\n');
	buf_printf(&new, BLOCK_BEGIN "port = %u\n%s", port, fixed_settings);
	if (preload_statistics)
		buf_add_str(&new, "shared_preload_libraries = 'pg_stat_statements'\n");
	buf_add_str(&new, end ? end : BLOCK_END);
	return site_write(t, site, "data/postgresql.conf", buf_str(&new)) &&
	       site_write(t, site, "data/pg_hba.conf", access_rules);
}
