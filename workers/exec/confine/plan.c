#include "workers/exec/confine/plan.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ipc/args/agent.h"
#include "ipc/args/exec.h"
#include "ipc/base/home.h"
#include "ipc/base/path.h"
#include "ipc/base/text.h"
#include "ipc/wire/launch_limits.h"
#include "policy/enforce/exec_lists.h"
#include "policy/enforce/path_settings.h"
#include "policy/enforce/places.h"
#include "policy/enforce/programs.h"
#include "workers/exec/confine/agent.h"
#include "workers/exec/confine/hidden.h"
#include "workers/exec/confine/protected.h"
#include "workers/exec/confine/readable.h"
#include "workers/exec/confine/tmpdir.h"

/*
 * Adds the bin, lib and share directories of a Postgres installation to `programs`. The prefix
 * itself is left out, since it may be the home directory.
 */
static void add_installation(struct task *t, const char *bin_dir, json_object *programs)
{
	static const char *const parts[] = { "../lib", "../lib64", "../share" };
	const char *bin = home_expand(t, bin_dir);

	if (!bin || !path_exists(bin))
		return;
	path_add(programs, path_resolve(t, bin));
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		path_add(programs, path_resolve(t, path_join(t, bin, parts[i])));
}

/* Lists the programs that pgsandbox runs unconfined, beside those that the admin worker names. */
static void add_own_programs(struct task *t, json_object *programs)
{
	const json_object *installs = programs_install_dirs(t);

	for (char **entry = environ; *entry; entry++)
		if (text_starts(*entry, "PGSANDBOX_POSTGRES_") && strstr(*entry, "_BIN_DIR=") &&
		    strchr(*entry, '=')[1])
			add_installation(t, strchr(*entry, '=') + 1, programs);
	for (size_t i = 0; i < json_count(installs); i++)
		path_add(programs, path_resolve(t, json_string_at(installs, i)));
	path_add(programs, path_resolve(t, "/proc/self/exe"));
}

static void read_guards(struct task *t, const struct buf *guards, struct plan *plan,
			json_object *programs, json_object *shown)
{
	for (const char *at = NULL; (at = guard_next(guards, at));) {
		const char *path = at[0] != GUARD_SERVER && at[0] != GUARD_AGENT && at[1]
					   ? home_expand(t, at + 1)
					   : NULL;

		if (path && at[0] == GUARD_HIDE)
			hidden_add(t, plan, path);
		else if (path && at[0] == GUARD_SHOW)
			path_add(shown, path);
		else if (path && at[0] == GUARD_INSTALLATION)
			add_installation(t, path, programs);
		else if (path && at[0] == GUARD_SOCKET)
			path_add(plan->sockets, path);
	}
}

/* Returns the Git top level that holds the repository, if commands may be given all of it. */
static const char *find_top(struct task *t, const char *repo)
{
	const char *top = repo;

	while (top && !path_exists(path_join(t, top, ".git")))
		top = path_parent(t, top);
	return top && top != repo && launch_limits_cover(top) && !places_why_readonly(t, top)
		       ? top
		       : repo;
}

/*
 * Resolves the paths that a setting names. One that passes through a link in the repository is
 * refused, since an earlier command could have pointed that link anywhere.
 */
static json_object *resolve_setting(struct task *t, const char *top, const json_object *paths)
{
	json_object *real = task_array(t);

	for (size_t i = 0; i < json_count(paths); i++) {
		const char *path = json_string_at(paths, i);
		json_object *links = task_array(t);

		path_find_links(t, path, links);
		for (size_t j = 0; top && j < json_count(links); j++) {
			if (!path_within(json_string_at(links, j), top))
				continue;
			task_set_error(t, E_INVALID_CONFIG,
				       "cannot allow %s, since a command can replace the link %s",
				       path, json_string_at(links, j));
			task_set_hint(t, "Name the link's target in its place.");
		}
		path_add(real, path_resolve(t, path));
	}
	return real;
}

/* Sets plan->top, which a caller's repoPath alone cannot make a home or a system directory. */
static void choose_top(struct task *t, struct plan *plan, const json_object *programs,
		       const json_object *write_paths, const json_object *read_paths)
{
	const char *why = places_why_readonly(t, plan->repo);

	if (!why && path_within_any(plan->repo, programs))
		why = "it is part of the Postgres installation";
	if (!why && protected_holds(t, plan->repo))
		why = "a later, unconfined step could run what is written there";
	if (plan->base.top)
		plan->top = plan->base.top;
	else if (!why)
		plan->top = find_top(t, plan->repo);
	else if (path_within_any(plan->repo, resolve_setting(t, NULL, write_paths)))
		plan->top = plan->repo;
	else if (!path_within_any(plan->repo, resolve_setting(t, NULL, read_paths)))
		task_warn(t,
			  "The command is not given the files of %s, because %s. Run it in a "
			  "project, or name what it needs with --allow-read.",
			  plan->repo, why);
}

static void plan_writable(struct task *t, struct plan *plan, const json_object *opened,
			  const json_object *programs)
{
	json_object *roots = task_array(t);

	push_all(roots, opened);
	if (plan->top) {
		path_add(roots, plan->top);
		path_add(plan->spellings, plan->top);
	}
	json_sort_strings(roots);
	for (size_t i = 0; i < json_count(roots); i++) {
		const char *root = json_string_at(roots, i);

		if (path_exists(root) && !path_within_any(root, plan->writable) &&
		    !path_within_any(root, plan->hidden) && !path_within_any(root, programs))
			path_add(plan->writable, root);
	}
	for (size_t i = 0; i < json_count(programs); i++)
		if (path_exists(json_string_at(programs, i)) &&
		    path_within_any(json_string_at(programs, i), plan->writable))
			path_add(plan->programs, json_string_at(programs, i));
}

/* Resolves plan->sockets. Docker's client needs its own files too. */
static void plan_sockets(struct task *t, struct plan *plan, json_object *shown)
{
	for (size_t i = 0; i < json_count(plan->sockets); i++)
		if (plan->sockets_were_allowed &&
		    strstr(json_string_at(plan->sockets, i), "docker"))
			push_all(shown, places_expand(t, exec_docker_files));
	push_all(plan->sockets, places_expand(t, exec_sockets));
	push_all(plan->spellings, plan->sockets);
	plan->sockets = resolve_setting(t, plan->top, plan->sockets);
}

static bool make_run_dir(struct task *t, struct plan *plan)
{
	const char *parent =
		path_within_any(tmpdir_parent(t), plan->hidden) ? "/tmp" : tmpdir_parent(t);

	plan->run_dir = mkdtemp(tmpdir_template(t, parent));
	plan->tmp = plan->run_dir ? path_join(t, plan->run_dir, "tmp") : NULL;
	if (!plan->tmp || mkdir(plan->tmp, 0700) != 0) {
		task_set_error(t, error_of_errno(errno, E_ISOLATION_UNAVAILABLE),
			       "cannot make a private directory in %s: %s", parent,
			       strerror(errno));
		if (plan->run_dir)
			rmdir(plan->run_dir);
		return with_hint(t, "Set TMPDIR to a directory that can be written.");
	}
	if (!path_within_any(plan->tmp, plan->writable))
		path_add(plan->writable, plan->tmp);
	return true;
}

static struct plan empty_plan(struct task *t, const char *repo_path)
{
	const char *home = home_user_dir(t);
	struct stat repo;

	return (struct plan){
		.repo = repo_path,
		.repo_is_foreign =
			geteuid() == 0 && stat(repo_path, &repo) == 0 && repo.st_uid != 0,
		.home = home && home[0] == '/' ? path_resolve(t, home) : "/",
		.readable = task_array(t),
		.writable = task_array(t),
		.spellings = task_array(t),
		.seeds = task_object(t),
		.sockets = task_array(t),
		.hidden = task_array(t),
		.secret_links = task_array(t),
		.programs = task_array(t),
		.protected_paths = task_array(t),
		.protected_ways = task_array(t),
		.absent = task_object(t),
		.checkouts = task_array(t),
		.submodules = task_array(t),
		.frozen = task_array(t),
		.private_dirs = task_array(t),
		.seed_prefix = "",
	};
}

bool plan_make(struct task *t, const char *repo_path, const struct buf *guards,
	       const json_object *root_only, struct plan *plan)
{
	json_object *programs = task_array(t), *write_paths = task_array(t),
		    *read_paths = task_array(t), *shown = task_array(t);

	*plan = empty_plan(t, repo_path);
	plan->root_only = root_only;
	plan->base = base_trees_find(t, repo_path);
	if (!settings_read_paths(t, "PGSANDBOX_EXEC_SOCKETS", NULL, plan->sockets) ||
	    !settings_read_paths(t, "PGSANDBOX_EXEC_WRITE_PATHS", NULL, write_paths) ||
	    !settings_read_allowed(t, read_paths) || !hidden_plan(t, plan) ||
	    !agent_plan_read(t, guards, plan))
		return false;
	plan->sockets_were_allowed = json_count(plan->sockets) > 0;
	read_guards(t, guards, plan, programs, shown);
	add_own_programs(t, programs);
	if (path_within_any(plan->repo, plan->hidden))
		return fail(t, E_REPO_NOT_FOUND, "%s is inside %s, which is hidden from commands",
			    plan->repo, path_within_any(plan->repo, plan->hidden));
	choose_top(t, plan, programs, write_paths, read_paths);
	json_object *opened = resolve_setting(t, plan->top, write_paths);

	if (plan->agent && !agent_plan_paths(t, plan, opened, shown))
		return false;
	resolve_setting(t, plan->top, read_paths);
	plan_writable(t, plan, opened, programs);
	push_all(plan->spellings, write_paths);
	plan_sockets(t, plan, shown);
	if (t->error.code != E_NONE)
		return false;
	push_all(shown, programs);
	const json_object *lent = base_trees_find_lent(t, &plan->base);

	push_all(read_paths, lent);
	readable_plan(t, plan, read_paths, shown);
	const json_object *folders = protected_find_folders(t, plan);

	if (!folders)
		return false;
	protected_plan(t, plan, folders, opened);
	if (!hidden_add_config_files(t, plan, folders) ||
	    (json_count(lent) > 0 && !hidden_add_config_files(t, plan, lent)))
		return false;
	hidden_finish(t, plan);
	return make_run_dir(t, plan);
}

static bool folder_has(struct task *t, const char *dir, const char *names)
{
	char *rest = task_strdup(t, names);

	for (const char *name; (name = strsep(&rest, " "));)
		if (path_exists(path_join(t, dir, name)))
			return true;
	return false;
}

bool plan_repo_has(struct task *t, const struct plan *plan, const char *names)
{
	if (!plan->top)
		return false;
	DIR *repo = opendir(plan->repo);
	bool found = false;

	for (const struct dirent *entry; repo && !found && (entry = readdir(repo));)
		found = entry->d_type != DT_REG && entry->d_name[0] != '.' &&
			folder_has(t, path_join(t, plan->repo, entry->d_name), names);
	if (repo)
		closedir(repo);
	for (const char *dir = plan->repo; !found && dir && path_within(dir, plan->top);
	     dir = path_parent(t, dir))
		found = folder_has(t, dir, names);
	return found;
}

struct plan plan_make_bare(struct task *t, const struct plan *real)
{
	struct plan plan = empty_plan(t, "/");

	plan.home = "/";
	plan.run_dir = plan.caches = real->run_dir;
	push_string(plan.readable, "/usr");
	return plan;
}

const char *plan_secret_in_repo(const struct plan *plan)
{
	for (size_t i = 0; plan->top && i < json_count(plan->hidden); i++)
		if (path_within(json_string_at(plan->hidden, i), plan->top))
			return json_string_at(plan->hidden, i);
	return json_string_at(plan->secret_links, 0);
}

bool plan_is_private(const struct plan *plan, const char *path)
{
	for (size_t i = 0; i < json_count(plan->readable); i++)
		if (path_within(path, json_string_at(plan->readable, i)) &&
		    path_within_any(json_string_at(plan->readable, i), plan->private_dirs))
			return false;
	return path_within_any(path, plan->private_dirs);
}
