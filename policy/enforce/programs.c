#include "policy/enforce/programs.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ipc/base/home.h"
#include "ipc/base/path.h"
#include "ipc/base/text.h"
#include "ipc/wire/control.h"
#include "policy/enforce/exec_lists.h"
#include "policy/enforce/places.h"

static void add_dir(json_object *list, const char *dir)
{
	if (dir && dir[0] == '/' && strlen(dir) < CLUSTER_PATH_SIZE)
		path_add(list, dir);
}

const char *programs_major_variable(struct task *t, unsigned major)
{
	return task_printf(t, "PGSANDBOX_POSTGRES_%u_BIN_DIR", major);
}

const char *programs_setting(struct task *t, const char *name)
{
	const char *dir = getenv(name);

	return dir && text_starts(dir, "~/") ? home_expand(t, dir) : dir;
}

json_object *programs_install_dirs(struct task *t)
{
	const char *setting = programs_setting(t, INSTALL_DIR), *home = home_user_dir(t);
	json_object *dirs = task_array(t);

	if (!text_blank(setting)) {
		add_dir(dirs, setting);
		return dirs;
	}
	if (geteuid() != 0 && home)
		add_dir(dirs, path_join(t, home, ".local/share/pgsandbox/installs"));
	add_dir(dirs, "/var/lib/pgsandbox/installs");
	return dirs;
}

static const char *installed_in(struct task *t, const char *dir, unsigned major, const char *part)
{
	const char *path = task_printf(t, "%s/%u/%s", dir, major, part);

	return path_exists(path) &&
			       !path_exists(task_printf(t, "%s/%u" UNFINISHED_ENDING, dir, major))
		       ? path
		       : NULL;
}

const char *programs_installed(struct task *t, unsigned major, const char *part)
{
	const json_object *dirs = programs_install_dirs(t);
	const char *path = NULL;

	for (size_t i = 0; !path && i < json_count(dirs); i++)
		path = installed_in(t, json_string_at(dirs, i), major, part);
	return path && !programs_distrust(t, path) ? path : NULL;
}

static void add_our_installs(struct task *t, json_object *list)
{
	const json_object *dirs = programs_install_dirs(t);

	for (size_t i = 0; i < json_count(dirs); i++) {
		const char *dir = json_string_at(dirs, i);

		if (!path_exists(dir) || programs_distrust(t, dir))
			continue;
		for (unsigned major = POSTGRES_MAX_MAJOR; major >= POSTGRES_MIN_MAJOR; major--)
			add_dir(list, installed_in(t, dir, major, "bin"));
	}
}

static int newest_first(const void *a, const void *b)
{
	return strverscmp(*(char *const *)b, *(char *const *)a);
}

/*
 * Adds every package in a place, such as /usr/lib/postgresql/15-custom, even if it has no bin yet.
 */
static void list_packages(struct task *t, const struct package_place *place, json_object *list)
{
	glob_t found;

	if (glob(task_printf(t, "%s/%s%s", place->folder, place->before_major, place->pattern),
		 GLOB_NOSORT | GLOB_ONLYDIR, NULL, &found) != 0)
		return;
	qsort(found.gl_pathv, found.gl_pathc, sizeof(char *), newest_first);
	for (size_t i = 0; i < found.gl_pathc; i++)
		add_dir(list, task_printf(t, "%s%s", found.gl_pathv[i], place->after_major));
	globfree(&found);
}

bool programs_in_cache(struct task *t, const char *path)
{
	for (const struct list_rule *rule = exec_distrusted_folders; rule->name; rule++)
		if (strstr(task_printf(t, "%s/", path), rule->name))
			return true;
	return false;
}

bool programs_distrust(struct task *t, const char *dir)
{
	const char *home = home_user_dir(t);
	char *path = task_own(t, realpath(dir, NULL), free);

	if (!path || programs_in_cache(t, path))
		return true;
	while (path[0] && !text_equal(path, home)) {
		for (const struct list_rule *mark = exec_repository_marks; mark->name; mark++)
			if (access(path_join(t, path, mark->name), F_OK) == 0)
				return true;
		*strrchr(path, '/') = '\0';
	}
	return false;
}

/* Returns the directory that a program on PATH resolves to; NULL if it is missing or distrusted. */
static const char *real_directory(struct task *t, const char *dir, const char *program)
{
	char *found = dir[0] == '/' ? task_own(t, realpath(path_join(t, dir, program), NULL), free)
				    : NULL;

	if (!found || programs_distrust(t, dir))
		return NULL;
	*strrchr(found, '/') = '\0';
	return programs_distrust(t, found) ? NULL : found;
}

static void add_path(struct task *t, const char *program, json_object *list)
{
	char *rest = task_strdup(t, getenv("PATH"));

	for (const char *dir; (dir = strsep(&rest, ":"));)
		add_dir(list, real_directory(t, dir, program));
}

static bool anyone_can_write(const char *path)
{
	struct stat status;

	return stat(path, &status) != 0 || status.st_mode & S_IWOTH;
}

static bool is_given_to_commands(struct task *t, const char *dir)
{
	char *rest = task_strdup(t, getenv("PGSANDBOX_EXEC_WRITE_PATHS"));

	for (char *item; (item = strsep(&rest, ":,"));) {
		const char *path = text_trim(item);

		path = strchr("/~", path[0]) && path[0] ? places_substitute(t, path) : NULL;
		if (path && !text_equal(path, "/") && path_within(dir, path_resolve(t, path)))
			return true;
	}
	return false;
}

static bool commands_can_write(struct task *t, const char *dir)
{
	return places_can_be_written(t, dir) || anyone_can_write(dir) ||
	       is_given_to_commands(t, dir);
}

const char *programs_find(struct task *t, const char *program)
{
	char *rest = task_strdup(t, getenv("PATH"));

	for (const char *entry; (entry = strsep(&rest, ":"));) {
		const char *real = real_directory(t, entry, program);
		const char *dir = real ? path_resolve(t, entry) : NULL;
		/* Keep the link's name, since a program such as dnf acts on its argv[0]. */
		const char *path = dir ? path_join(t, dir, program) : NULL;
		struct stat status;

		if (path && stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
		    access(path, X_OK) == 0 && !anyone_can_write(path) &&
		    !commands_can_write(t, dir) && !commands_can_write(t, real))
			return path;
	}
	return NULL;
}

json_object *programs_directories(struct task *t, const char *program, unsigned major)
{
	json_object *list = task_array(t);

	add_dir(list, programs_setting(t, programs_major_variable(t, major)));
	for (unsigned other = POSTGRES_MIN_MAJOR; other <= POSTGRES_MAX_MAJOR; other++)
		add_dir(list, programs_setting(t, programs_major_variable(t, other)));
	add_dir(list, programs_setting(t, ANY_BIN_DIR));
	if (major == 0)
		add_path(t, program, list);
	for (const struct package_place *place = postgres_package_places; place->folder; place++)
		list_packages(t, place, list);
	if (path_exists(postgres_source_build))
		add_dir(list, postgres_source_build);
	add_path(t, program, list);
	add_our_installs(t, list);
	return list;
}

unsigned programs_parse_major(const char *output)
{
	const char *version = strstr(output, "(PostgreSQL) ");
	const unsigned long major = version ? strtoul(strchr(version, ' '), NULL, 10) : 0;

	return major >= POSTGRES_MIN_MAJOR && major <= POSTGRES_MAX_MAJOR ? (unsigned)major : 0;
}
