#include "supervisor/cluster/initdb.h"

#include <dirent.h>
#include <errno.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

#include "ipc/base/file.h"
#include "ipc/base/text.h"
#include "supervisor/cluster/failure.h"
#include "supervisor/cluster/program.h"

#define ROOM_TO_INIT MIB(48)

static const char metadata_sql[] =
	"CREATE DATABASE " CLUSTER_METADATA_DATABASE " TEMPLATE template0\n"
	"REVOKE ALL ON DATABASE " CLUSTER_METADATA_DATABASE ", postgres, template1 FROM PUBLIC\n";

unsigned initdb_data_major(struct task *t, const struct cluster_dir *cluster)
{
	const char *version = cluster_dir_read(t, cluster, "data/PG_VERSION");

	return version ? (unsigned)strtoul(version, NULL, 10) : 0;
}

bool initdb_data_is_empty(const struct cluster_dir *cluster)
{
	struct dirent **entries = NULL;
	const int count = scandirat(cluster->dir_fd, "data", &entries, NULL, NULL);

	for (int i = 0; i < count; i++)
		free(entries[i]);
	free(entries);
	return count == 2; /* . and .. */
}

/* Returns initdb's option for the C.UTF-8 locale, or for C where libc lacks that. */
static const char *locale_option(void)
{
	const locale_t utf8 = newlocale(LC_ALL_MASK, "C.UTF-8", NULL);

	if (!utf8)
		return "--locale=C";
	freelocale(utf8);
	return "--locale=C.UTF-8";
}

static bool run_logged(struct task *t, const struct cluster_dir *cluster, const char *const *argv,
		       const char *input)
{
	const off_t log_start = cluster_dir_log_size(cluster);
	/* The program inherits the lock, so if we are killed nobody starts over while it writes. */
	const struct program program = {
		argv, input, cluster->log_fd, cluster->dir_fd, cluster->lock_fd, false
	};

	return program_run(&program) ||
	       failure_report(t, cluster, task_printf(t, "%s failed", argv[0]),
			      cluster_dir_log_since(t, cluster, log_start), ROOM_TO_INIT);
}

bool initdb_run(struct task *t, const struct cluster_dir *cluster,
		const struct cluster_request *request, const char *bin_dir)
{
	const char *verifier = request->verifier;
	const char *const initdb[] = { task_printf(t, "%s/initdb", bin_dir),
				       task_printf(t, "--pgdata=%s", cluster->data_path),
				       task_printf(t, "--username=%s", CLUSTER_ADMIN_ROLE),
				       "--pwfile=/proc/self/fd/0",
				       "--auth=scram-sha-256",
				       "--encoding=UTF8",
				       locale_option(),
				       cluster->is_dedicated ? "--wal-segsize=1"
							     : "--wal-segsize=16",
				       "--no-sync",
				       NULL };
	const char *const single_user[] = { task_printf(t, "%s/postgres", bin_dir),
					    "--single",
					    "--fsync=off",
					    "-D",
					    cluster->data_path,
					    "--exit_on_error=on",
					    "postgres",
					    NULL };
	/* Set the password again, since the initdb of Postgres 13 reads only 99 bytes of it. */
	const char *finish_sql =
		task_printf(t, "ALTER ROLE " CLUSTER_ADMIN_ROLE " PASSWORD '%s'\n%s", verifier,
			    cluster->is_dedicated ? "" : metadata_sql);

	if (!text_starts(verifier, "SCRAM-SHA-256$") || strpbrk(verifier, WHITESPACE "'\\"))
		return fail(t, E_LOCAL_POSTGRES_UNAVAILABLE, "the request holds no SCRAM verifier");
	if (!file_remove_contents(cluster->dir_fd, "data"))
		return fail(t, E_LOCAL_POSTGRES_UNAVAILABLE,
			    "cannot clear an unfinished data directory: %s", strerror(errno));
	return run_logged(t, cluster, initdb, task_printf(t, "%s\n", verifier)) &&
	       run_logged(t, cluster, single_user, finish_sql) &&
	       (!cluster->durable || cluster_dir_flush(t, cluster));
}
