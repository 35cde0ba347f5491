#include "supervisor/cluster/settings.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "supervisor/cluster/hba.h"

#define BLOCK_BEGIN "# BEGIN PGSandbox local runtime\n"
#define BLOCK_END "# END PGSandbox local runtime\n"

#define FSYNC_ON "fsync = on\n"
#define FSYNC_OFF "fsync = off  # synchronous_commit stays on, so a killed server loses nothing\n"

static const char fixed_settings[] =
	"unix_socket_directories = '../run'  # relative, so that no home is too long for it\n"
	"password_encryption = scram-sha-256\n"
	"max_connections = 200\n"
	"max_locks_per_transaction = 256\n";

/*
 * No setting keeps users' data out of a log: an error quotes values, any role can RAISE LOG, and a
 * crash is logged with its statement. Nor does any bound its size, as each failed login adds a
 * line. So Postgres logs only while it starts, and STARTING_FILE is empty otherwise.
 */
#define STARTING_FILE "pgsandbox-starting.conf"

static const char log_settings[] = "log_destination = ''\n"
				   "include_if_exists = '" STARTING_FILE "'\n";

static const char starting_settings[] = "log_destination = 'stderr'\n"
					"log_min_messages = log\n"
					"log_min_error_statement = panic\n";

static const char *listen_line(struct task *t, const struct addresses *addresses)
{
	AUTO_BUF struct buf list = { 0 };

	for (size_t i = 0; i < addresses->count; i++)
		buf_join(&list, ",", addresses->items[i]);
	return task_printf(t, "listen_addresses = '%s'\n", buf_str(&list));
}

bool settings_listen_on(struct task *t, const struct cluster_dir *cluster,
			const struct addresses *addresses)
{
	const char *text = cluster_dir_read(t, cluster, "data/postgresql.conf");
	const char *block = text ? strstr(text, BLOCK_BEGIN) : NULL;

	return block && strstr(block, listen_line(t, addresses));
}

static const char *read_settings(struct task *t, const struct cluster_dir *cluster)
{
	const char *text = cluster_dir_read(t, cluster, "data/postgresql.conf");

	if (!text)
		task_set_error(t, E_LOCAL_POSTGRES_UNAVAILABLE,
			       "cannot read the cluster's postgresql.conf: %s", strerror(errno));
	return text;
}

bool settings_drop_old_log(struct task *t, const struct cluster_dir *cluster)
{
	const char *text = read_settings(t, cluster);
	const char *begin = text ? strstr(text, BLOCK_BEGIN) : NULL;
	const char *end = begin ? strstr(begin, BLOCK_END) : NULL;

	if (!end || strstr(begin, STARTING_FILE))
		return text != NULL;
	return cluster_dir_log_clear(t, cluster) &&
	       cluster_dir_write(
		       t, cluster, "data/postgresql.conf",
		       task_printf(t, "%.*s%s%s", (int)(end - text), text, log_settings, end));
}

bool settings_enable_fsync(struct task *t, const struct cluster_dir *cluster)
{
	const char *text = read_settings(t, cluster);
	const char *off = text ? strstr(text, FSYNC_OFF) : NULL;

	if (!off)
		return text != NULL;
	return cluster_dir_write(t, cluster, "data/postgresql.conf",
				 task_printf(t, "%.*s" FSYNC_ON "%s", (int)(off - text), text,
					     off + strlen(FSYNC_OFF)));
}

void settings_end_logging(const struct cluster_dir *cluster)
{
	/* Truncating the file, unlike replacing it, works on a full disk. */
	int fd = openat(cluster->dir_fd, "data/" STARTING_FILE,
			O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	close_at(&fd);
}

bool settings_write(struct task *t, const struct cluster_dir *cluster,
		    const struct addresses *addresses, unsigned port, bool preload_statistics)
{
	const char *old = read_settings(t, cluster);
	AUTO_BUF struct buf new = { 0 };

	if (!old)
		return false;
	const char *begin = strstr(old, BLOCK_BEGIN);
	const char *end = begin ? strstr(begin, BLOCK_END) : NULL;

	/* The block keeps its place, so that the user's settings after it still win. */
	buf_add(&new, old, end ? (size_t)(begin - old) : strlen(old));
	if (new.len > 0 && new.data[new.len - 1] != '\n')
		buf_add_char(&new, '\n');
	buf_printf(&new, BLOCK_BEGIN "port = %u\n%s%s", port, listen_line(t, addresses),
		   fixed_settings);
	buf_add_str(&new, cluster->durable ? FSYNC_ON : FSYNC_OFF);
	if (preload_statistics)
		buf_add_str(&new, "shared_preload_libraries = 'pg_stat_statements'\n");
	/* In /dev/shm, the rows that parallel workers exchange would be open to the whole uid. */
	if (cluster->user)
		buf_add_str(&new, "dynamic_shared_memory_type = mmap\n");
	buf_add_str(&new, log_settings);
	buf_add_str(&new, end ? end : BLOCK_END);
	return cluster_dir_write(t, cluster, "data/postgresql.conf", buf_str(&new)) &&
	       cluster_dir_write(t, cluster, "data/" STARTING_FILE, starting_settings) &&
	       hba_write(t, cluster, addresses);
}
