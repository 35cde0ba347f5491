#include "workers/exec/confine/home.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ipc/base/home.h"
#include "ipc/base/path.h"
#include "ipc/base/text.h"
#include "workers/exec/confine/agent.h"

/* Returns what follows the user's home in `path`, or NULL if it is not beneath it. */
static const char *within_home(struct task *t, const struct plan *plan, const char *path)
{
	const char *const homes[] = { home_user_dir(t), plan->home };

	for (size_t i = 0; path && i < COUNT_OF(homes); i++)
		if (homes[i] && strlen(homes[i]) > 1 && path_within(path, homes[i]) &&
		    path[strlen(homes[i])] && !strstr(path, "/.."))
			return path + strlen(homes[i]) + 1;
	return NULL;
}

/* Makes a link, unless the name is taken. It follows none, since commands write in the caches. */
static void make_link(struct task *t, const char *link, const char *target)
{
	AUTO_FD int dir = path_make_exact(path_parent(t, link));
	const char *name = strrchr(link, '/') + 1;

	if (dir < 0 || symlinkat(target, dir, name) == 0 || errno != EEXIST ||
	    text_equal(path_resolve(t, link), target))
		return;
	/* A link from an earlier run leads where this one's target used to be. */
	if (unlinkat(dir, name, 0) == 0 && symlinkat(target, dir, name) != 0)
		return;
}

/* Returns where `name`, a path within the new home, really is. */
static const char *locate(struct task *t, const char *home, const json_object *caches,
			  const char *name)
{
	json_object_object_foreach(caches, cache, dir) {
		if (path_within(name, cache))
			return task_printf(t, "%s%s", json_object_get_string(dir),
					   name + strlen(cache));
	}
	return path_join(t, home, name);
}

/* Has each entry of a readable home linked by itself, so that the caches stay the command's own. */
static void spell_entries(struct task *t, struct plan *plan)
{
	DIR *dir = opendir(plan->home);

	for (const struct dirent *entry; dir && (entry = readdir(dir));)
		if (!text_equal(entry->d_name, "."))
			path_add(plan->spellings, path_join(t, plan->home, entry->d_name));
	if (dir)
		closedir(dir);
}

void home_link(struct task *t, struct plan *plan, const char *home, const json_object *caches)
{
	static const char *const variables[] = { "XDG_CONFIG_HOME", "XDG_DATA_HOME",
						 "XDG_STATE_HOME" };
	const char *name = NULL;

	json_object_object_foreach(caches, cache, dir) {
		make_link(t, path_join(t, home, cache), json_object_get_string(dir));
		path_append(plan->private_dirs, json_object_get_string(dir));
	}
	if (path_within_any(plan->home, plan->readable))
		spell_entries(t, plan);
	json_sort_strings(plan->spellings);
	for (size_t i = 0; i < json_count(plan->spellings); i++)
		if ((name = within_home(t, plan, json_string_at(plan->spellings, i))) && name[0])
			make_link(t, locate(t, home, caches, name),
				  path_resolve(t, json_string_at(plan->spellings, i)));
	for (size_t i = 0; i < COUNT_OF(variables); i++)
		if ((name = within_home(t, plan, getenv(variables[i]))))
			setenv(variables[i], path_join(t, home, name), 1);
	path_append(plan->agent ? plan->private_dirs : plan->readable, home);
	setenv("HOME", home, 1);
}

bool home_build(struct task *t, struct plan *plan, const json_object *caches)
{
	const char *home = plan->agent ? plan->agent->home : path_join(t, plan->run_dir, "home");

	/* A user who lets commands write in the whole home means the real one. */
	if (!plan->agent && path_within_any(plan->home, plan->writable))
		return true;
	if (!plan->agent && mkdir(home, 0700) != 0)
		return fail(t, E_ISOLATION_UNAVAILABLE, "cannot make %s: %s", home,
			    strerror(errno));
	home_link(t, plan, home, caches);
	return true;
}
