#include "supervisor/dedicated/confine.h"

#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "ipc/base/path.h"
#include "ipc/base/text.h"
#include "policy/enforce/landlock.h"
#include "policy/enforce/policy.h"
#include "policy/enforce/program_files.h"
#include "supervisor/cluster/directory.h"

/* The user namespace maps no uid. It is there only to let an ordinary user make the other two. */
pid_t confine_fork(void)
{
	const long flags = CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWIPC | SIGCHLD;
	const pid_t child = text_equal(getenv("PGSANDBOX_ISOLATION"), "landlock")
				    ? -1
				    : (pid_t)syscall(SYS_clone, flags, 0L, 0L, 0L, 0L);

	return child < 0 ? fork() : child;
}

/*
 * Adds the installation's shared files. Its share/ may be ~/.local/share, which holds secrets, so
 * that is taken whole only if Postgres's own files lie directly in it.
 */
static void add_shared_files(struct task *t, const char *postgres, unsigned major,
			     json_object *paths)
{
	static const char *const parts[] = { "postgresql", "pgsql", "zoneinfo", "locale",
					     "icu",	   "proj",  "gdal" };
	const char *share = path_resolve(t, path_join(t, path_resolve(t, postgres), "../../share"));

	if (path_exists(path_join(t, share, "postgres.bki")))
		path_add(paths, share);
	path_add(paths, task_printf(t, "%s/postgresql@%u", share, major)); /* Homebrew */
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		path_add(paths, path_join(t, share, parts[i]));
}

bool confine_postgres(struct task *t, const struct dedicated_request *request)
{
	const char *postgres = path_join(t, request->bin_dir, "postgres");
	const struct program_files needed = { task_array(t), task_array(t) };

	program_files_add(t, postgres, &needed);
	add_shared_files(t, postgres, request->major, needed.to_read);
	struct path_binding *bindings = task_alloc(
		t, json_count(needed.to_run) + json_count(needed.to_read) + 6, sizeof(*bindings));
	struct path_binding *next = bindings;

	*next++ = (struct path_binding){ "$DATA_DIRECTORY", CLUSTER_DIR_PATH "/data" };
	*next++ = (struct path_binding){ "$CONFIGURATION", CLUSTER_DIR_PATH "/postgresql.conf" };
	*next++ = (struct path_binding){ "$CONFIGURATION", CLUSTER_DIR_PATH "/pg_hba.conf" };
	if (request->major < 15) {
		*next++ = (struct path_binding){ "$HOST_NAMES", "/etc/hosts" };
		*next++ = (struct path_binding){ "$HOST_NAMES", "/etc/nsswitch.conf" };
	}
	for (size_t i = 0; i < json_count(needed.to_run); i++)
		*next++ = (struct path_binding){ "$POSTGRES", json_string_at(needed.to_run, i) };
	for (size_t i = 0; i < json_count(needed.to_read); i++)
		*next++ =
			(struct path_binding){ "$INSTALLATION", json_string_at(needed.to_read, i) };
	/* This comes first, as the allow-list lets no further filter be loaded. */
	return (landlock_abi() >= LANDLOCK_TRUNCATE_ABI ||
		policy_tighten(t, ROLE_DEDICATED, "no-truncate")) &&
	       policy_enter(t, ROLE_DEDICATED, bindings);
}

static const char *path_of(struct task *t, int dir)
{
	return dir < 0 ? NULL : task_printf(t, "/proc/self/fd/%d", dir);
}

bool confine_helper(struct task *t, struct helper_dirs dirs)
{
	const struct path_binding bindings[] = { { "$CLUSTER", path_of(t, dirs.own) },
						 { "$CLUSTER", path_of(t, dirs.other) },
						 { "$SOURCE", path_of(t, dirs.source) },
						 { "$PARENT", path_of(t, dirs.parent) },
						 { 0 } };

	return policy_tighten_for(t, ROLE_DEDICATED, "helper", bindings);
}
