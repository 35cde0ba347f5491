#include "workers/exec/confine/readable.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ipc/base/home.h"
#include "ipc/base/path.h"
#include "ipc/base/text.h"
#include "policy/enforce/exec_lists.h"
#include "policy/enforce/places.h"
#include "workers/exec/confine/git.h"

static void add(struct plan *plan, const char *path, const char *real)
{
	if (path_within_any(real, plan->hidden) || access(real, F_OK) != 0)
		return;
	path_add(plan->spellings, path);
	if (!path_within_any(real, plan->writable))
		path_add(plan->readable, real);
}

/* A link that stays in its own directory shows nothing that its maker could not read. */
const char *readable_resolve_unasked(struct task *t, const struct plan *plan, const char *path)
{
	if (access(path, F_OK) != 0)
		return NULL;
	const char *real = path_resolve(t, path);
	json_object *links = task_array(t);

	if (path_within_any(real, plan->readable))
		return real;
	path_find_links(t, path, links);
	for (size_t i = 0; i < json_count(links); i++) {
		const char *dir = path_parent(t, json_string_at(links, i));

		if (!path_within(real, dir) &&
		    (path_within_any(dir, plan->writable) || places_can_be_written(t, dir)))
			return NULL;
	}
	return places_is_shared(t, real) ? NULL : real;
}

static const char *add_unasked(struct task *t, struct plan *plan, const char *path)
{
	const char *real = readable_resolve_unasked(t, plan, path);

	if (real)
		add(plan, path, real);
	return real;
}

static void add_all_unasked(struct task *t, struct plan *plan, const json_object *paths)
{
	for (size_t i = 0; i < json_count(paths); i++)
		add_unasked(t, plan, json_string_at(paths, i));
}

/*
 * Adds the directory above `bin` if that is an installation, such as a virtualenv or a JDK: it has
 * a lib beside its bin, and is neither a project nor ~/.local, where programs keep their data.
 */
static void add_installation(struct task *t, struct plan *plan, const char *bin)
{
	const char *prefix = path_parent(t, bin);

	if (!prefix || !text_equal(strrchr(bin, '/'), "/bin") ||
	    text_equal(strrchr(prefix, '/'), "/.local") ||
	    (!path_exists(path_join(t, prefix, "lib")) &&
	     !path_exists(path_join(t, prefix, "libexec"))))
		return;
	/* Homebrew is a Git checkout, and a virtualenv may lie in another project. */
	if (!places_is_project(t, prefix) || path_exists(path_join(t, prefix, "Cellar")))
		add_unasked(t, plan, prefix);
}

/* Adds the programs that links in `bin` lead to, as pipx's in ~/.local/bin do. */
static void add_linked_programs(struct task *t, struct plan *plan, const char *bin)
{
	DIR *dir = opendir(bin);
	struct stat status;

	for (const struct dirent *entry; dir && (entry = readdir(dir));) {
		if (entry->d_type == DT_REG ||
		    fstatat(dirfd(dir), entry->d_name, &status, 0) != 0 ||
		    !S_ISREG(status.st_mode) || !(status.st_mode & S_IXUSR))
			continue;
		const char *link = path_join(t, bin, entry->d_name);
		const char *real = readable_resolve_unasked(t, plan, link);

		if (!real || path_within_any(real, plan->readable))
			continue;
		add_installation(t, plan, path_parent(t, real));
		add(plan, link, real);
	}
	if (dir)
		closedir(dir);
}

static void add_path(struct task *t, struct plan *plan)
{
	char *rest = task_strdup(t, getenv("PATH"));

	for (const char *dir; (dir = strsep(&rest, ":"));) {
		const char *real = dir[0] == '/' ? add_unasked(t, plan, dir) : NULL;

		/* The distribution's thousands of links lead nowhere but to the system. */
		if (!real || path_within_any(real, plan->writable) ||
		    text_in(real, (const char *const[]){ "/usr/bin", "/usr/sbin", "/bin", "/sbin",
							 NULL }))
			continue;
		add_installation(t, plan, real);
		add_linked_programs(t, plan, real);
	}
}

static void add_library_paths(struct task *t, struct plan *plan)
{
	for (const struct list_rule *rule = exec_library_paths; rule->name; rule++) {
		char *rest = task_strdup(t, getenv(rule->name));

		for (const char *dir; (dir = strsep(&rest, ":"));)
			if (dir[0] == '/')
				add_unasked(t, plan, dir);
	}
}

/* Version managers look for these in each directory above the repository, and then in the home. */
static void add_version_files(struct task *t, struct plan *plan, const char *dir)
{
	for (const struct list_rule *rule = exec_version_files; rule->name; rule++) {
		const char *path = path_join(t, dir, rule->name);

		if (text_equal(strrchr(path_resolve(t, path), '/') + 1, rule->name))
			add_unasked(t, plan, path);
	}
}

static void add_seed(struct task *t, struct plan *plan, const struct list_rule *rule)
{
	char *rest = task_strdup(t, rule->moved_to);
	const char *path = NULL;

	for (const char *pattern; !path && (pattern = strsep(&rest, " "));)
		path = places_substitute(t, pattern);
	path = path ? path : places_substitute(t, rule->name);
	const char *real = path ? readable_resolve_unasked(t, plan, path) : NULL;

	if (real && !path_within_any(real, plan->writable) &&
	    !path_within_any(real, plan->hidden) && plan_repo_has(t, plan, rule->when))
		put_string(plan->seeds, rule->name, real);
}

void readable_plan(struct task *t, struct plan *plan, const json_object *allowed,
		   const json_object *needed)
{
	plan->git_dir = plan->top ? git_outside_dir(t, plan->top) : NULL;
	for (const struct list_rule *rule = exec_system; rule->name; rule++)
		add(plan, rule->name, path_resolve(t, rule->name));
	add_all_unasked(t, plan, places_expand(t, exec_toolchains));
	add_all_unasked(t, plan, needed);
	add_path(t, plan);
	add_library_paths(t, plan);
	for (size_t i = 0; i < json_count(allowed); i++)
		add(plan, json_string_at(allowed, i), path_resolve(t, json_string_at(allowed, i)));
	for (const char *dir = plan->top; dir && (dir = path_parent(t, dir));)
		add_version_files(t, plan, dir);
	add_version_files(t, plan, plan->home);
	if (plan->git_dir)
		add(plan, plan->git_dir, plan->git_dir);
	for (const struct list_rule *rule = exec_seeds; rule->name; rule++)
		add_seed(t, plan, rule);
	if (home_user_dir(t) && home_user_dir(t)[0] == '/')
		path_add(plan->spellings, home_user_dir(t)); /* which may go through a link */
}
