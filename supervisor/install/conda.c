/*
 * Installs Postgres from conda-forge, in a directory of ours named for the major version. Conda
 * writes the final path into the files, so an installation cannot be built elsewhere and renamed
 * into place. Instead a marker directory, MAJOR.unfinished, stands beside MAJOR until the
 * installation is complete, and discovery skips an installation that has one. The marker also holds
 * the downloads.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ipc/base/file.h"
#include "ipc/base/home.h"
#include "ipc/base/path.h"
#include "policy/enforce/install_lists.h"
#include "policy/enforce/places.h"
#include "policy/enforce/programs.h"
#include "supervisor/install/step.h"

enum {
	DEFAULT_MAJOR = 18,
	LOCK_POLL_MS = 20,
};

struct target {
	const char *dir;	/* holds all our installations */
	const char *prefix;	/* dir/MAJOR */
	const char *unfinished; /* dir/MAJOR.unfinished */
};

static bool cannot(struct task *t, const char *what, const char *path)
{
	return fail(t, error_of_errno(errno, E_INSTALL_FAILED), "cannot %s %s: %s", what, path,
		    strerror(errno));
}

static bool remove_tree(struct task *t, const char *path)
{
	return file_remove_tree(AT_FDCWD, path) || cannot(t, "remove", path);
}

static bool refuse_dir(struct task *t, const char *dir, const char *why)
{
	return fail(t, E_INSTALL_FAILED, "cannot install in %s, because %s; set " INSTALL_DIR, dir,
		    why);
}

/*
 * Refuses a directory that others could put programs in, or that the cluster's user cannot reach.
 * The directory need not exist yet.
 */
static bool check_dir(struct task *t, const char *dir)
{
	const char *existing = path_resolve(t, dir);
	struct stat status;

	while (!path_exists(existing))
		existing = path_parent(t, existing);
	if (programs_distrust(t, existing) || programs_in_cache(t, path_resolve(t, dir)))
		return refuse_dir(t, dir, "it is in a repository or a cache");
	if (stat(dir, &status) == 0 && (status.st_uid != geteuid() || status.st_mode & S_IWOTH))
		return refuse_dir(t, dir, "other users can change it");
	for (; geteuid() == 0 && existing; existing = path_parent(t, existing))
		if (stat(existing, &status) != 0 || !(status.st_mode & S_IXOTH))
			return refuse_dir(
				t, dir,
				task_printf(t, "the cluster's user cannot enter %s", existing));
	return true;
}

/* Creates and locks the directory, which admin workers of other state directories share. */
static bool lock_dir(struct task *t, const struct installer *installer, const char *dir, int *lock)
{
	if (!home_make_dirs(AT_FDCWD, dir, 0755) ||
	    (*lock = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
		return cannot(t, "create", dir);
	while (flock(*lock, LOCK_EX | LOCK_NB) != 0) {
		if (errno != EWOULDBLOCK)
			return cannot(t, "lock", dir);
		if (!step_check_not_cancelled(t, installer))
			return false;
		sleep_ms(LOCK_POLL_MS);
	}
	return true;
}

static bool has_server(struct task *t, const struct target *target)
{
	return access(path_join(t, target->prefix, "bin/postgres"), X_OK) == 0 &&
	       access(path_join(t, target->prefix, "bin/initdb"), X_OK) == 0;
}

static bool mark_unfinished(struct task *t, const struct target *target, int dir)
{
	return ((mkdir(target->unfinished, 0700) == 0 || errno == EEXIST) && fsync(dir) == 0) ||
	       cannot(t, "create", target->unfinished);
}

static bool begin_install(struct task *t, const struct target *target, int dir)
{
	if (path_exists(target->prefix) && !path_exists(target->unfinished) &&
	    !path_exists(path_join(t, target->prefix, CLIENTS_FOLDER)))
		return fail(t, E_INSTALL_FAILED, "%s exists and is not ours; move it away",
			    target->prefix);
	/* Remove an earlier attempt, and its marker with the downloads only after the rest. */
	return mark_unfinished(t, target, dir) && remove_tree(t, target->prefix) &&
	       remove_tree(t, target->unfinished) && mark_unfinished(t, target, dir);
}

/*
 * Makes a directory of links to the client programs, for a command's PATH. With the whole of bin
 * there, conda's openssl and others would hide the system's.
 */
static bool link_clients(struct task *t, const struct target *target)
{
	static const char *const clients[] = { "psql",	     "pg_dump",	 "pg_dumpall", "pg_restore",
					       "pg_isready", "createdb", "dropdb",     "pgbench",
					       "reindexdb",  "vacuumdb", "clusterdb" };
	const char *folder = path_join(t, target->prefix, CLIENTS_FOLDER);

	if (mkdir(folder, 0755) != 0)
		return cannot(t, "create", folder);
	for (size_t i = 0; i < COUNT_OF(clients); i++)
		if (symlink(path_join(t, "../bin", clients[i]), path_join(t, folder, clients[i])))
			return cannot(t, "write in", folder);
	return true;
}

static bool finish_install(struct task *t, const struct target *target, int dir)
{
	if (!has_server(t, target))
		return fail(t, E_INSTALL_FAILED, "it left no postgres and initdb in %s/bin",
			    target->prefix);
	return link_clients(t, target) && (syncfs(dir) == 0 || cannot(t, "sync", target->prefix)) &&
	       remove_tree(t, target->unfinished);
}

/* Gives conda the user's settings, but not the user's package caches, which commands may write. */
static void set_environment(struct task *t, const struct target *target, json_object *environment)
{
	static const char *const scratch[] = { "HOME", "TMPDIR", "XDG_CACHE_HOME",
					       "MAMBA_ROOT_PREFIX", "CONDA_PKGS_DIRS" };
	static const char *const settings[][2] = { { "CONDARC", "~/.condarc" },
						   { "MAMBARC", "~/.mambarc" } };

	for (size_t i = 0; i < COUNT_OF(scratch); i++)
		push_string(environment, task_printf(t, "%s=%s", scratch[i], target->unfinished));
	for (size_t i = 0; i < COUNT_OF(settings); i++) {
		const char *given = getenv(settings[i][0]);
		const char *path =
			places_substitute(t, given && given[0] == '/' ? given : settings[i][1]);

		if (path && path_exists(path))
			push_string(environment, task_printf(t, "%s=%s", settings[i][0], path));
	}
}

static bool install_locked(struct task *t, const struct installer *installer,
			   const struct target *target, const struct step *step)
{
	AUTO_FD int lock = -1;

	if (!lock_dir(t, installer, target->dir, &lock))
		return false;
	if (has_server(t, target) && !path_exists(target->unfinished)) {
		put(t->result, "package", NULL); /* another process installed it meanwhile */
		return true;
	}
	if (!begin_install(t, target, lock))
		return false;
	if (step_run(t, installer, step) && finish_install(t, target, lock))
		return true;
	/* The marker goes last, so that an installation that cannot be removed stays marked. */
	if (remove_tree(t, target->prefix))
		remove_tree(t, target->unfinished);
	return false;
}

bool conda_install(struct task *t, const struct installer *installer)
{
	const unsigned major = installer->major ? installer->major : DEFAULT_MAJOR;
	const char *dir = json_string_at(programs_install_dirs(t), 0), *program = NULL;
	const struct conda_client *client = install_conda_clients;

	while (client->program && !(program = programs_find(t, client->program)))
		client++;
	if (!client->program)
		return fail(t, E_LOCAL_POSTGRES_UNAVAILABLE,
			    "found no micromamba, mamba or conda on PATH");
	put_string(t->result, "installMethod", client->program);
	put_string(t->result, "package", task_printf(t, "postgresql=%u", major));
	if (!dir)
		return fail(t, E_INSTALL_FAILED, INSTALL_DIR " must be an absolute path");
	const struct target target = { dir, task_printf(t, "%s/%u", dir, major),
				       task_printf(t, "%s/%u" UNFINISHED_ENDING, dir, major) };
	const struct step step = step_new(t);

	push_string(step.argv, program);
	step_add_words(t, step.argv, client->create, major);
	push_string(step.argv, "--prefix");
	push_string(step.argv, target.prefix);
	push_string(step.argv, get_string(t->result, "package"));
	set_environment(t, &target, step.environment);
	return check_dir(t, dir) &&
	       (installer->plan ? step_run(t, installer, &step)
				: install_locked(t, installer, &target, &step));
}
