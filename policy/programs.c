#include "policy/programs.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ipc/control.h"
#include "ipc/home.h"
#include "ipc/path.h"
#include "ipc/text.h"

static void add(json_object *list, const char *dir)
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

static int newest_first(const void *a, const void *b)
{
	return strverscmp(*(char *const *)b, *(char *const *)a);
}

static void add_packaged(struct task *t, json_object *list)
{
	static const char *const patterns[] = {
		"/usr/lib/postgresql/*/bin",	  "/usr/pgsql-*/bin",
		"/usr/lib/postgresql[0-9]*/bin",  "/usr/libexec/postgresql[0-9]*",
		"/opt/local/lib/postgresql*/bin", "/usr/local/pgsql/bin",
	};

	for (size_t i = 0; i < COUNT_OF(patterns); i++) {
		glob_t found;

		if (glob(patterns[i], GLOB_NOSORT, NULL, &found) != 0)
			continue;
		qsort(found.gl_pathv, found.gl_pathc, sizeof(char *), newest_first);
		for (size_t j = 0; j < found.gl_pathc; j++)
			add(list, task_strdup(t, found.gl_pathv[j]));
		globfree(&found);
	}
}

/* Whether a repository's code may have put programs there. */
static bool is_project_dir(struct task *t, const char *dir)
{
	const char *home = home_user_dir(t);
	char *path = task_own(t, realpath(dir, NULL), free);

	if (!path || strstr(path, "/node_modules/") || strstr(path, "/.cache/"))
		return true;
	while (path[0] && !text_equal(path, home)) {
		if (access(task_printf(t, "%s/.git", path), F_OK) == 0 ||
		    access(task_printf(t, "%s/.pgsandbox/project.json", path), F_OK) == 0)
			return true;
		*strrchr(path, '/') = '\0';
	}
	return false;
}

static void add_path(struct task *t, const char *program, json_object *list)
{
	char *rest = task_strdup(t, getenv("PATH"));

	for (const char *dir; (dir = strsep(&rest, ":"));) {
		/* Through any link, to where the rest of the installation is. */
		char *found =
			task_own(t, realpath(task_printf(t, "%s/%s", dir, program), NULL), free);

		if (dir[0] != '/' || !found || is_project_dir(t, dir))
			continue;
		*strrchr(found, '/') = '\0';
		if (!is_project_dir(t, found))
			add(list, found);
	}
}

json_object *programs_directories(struct task *t, const char *program, unsigned major)
{
	json_object *list = task_array(t);

	add(list, programs_setting(t, programs_major_variable(t, major)));
	for (unsigned other = POSTGRES_MIN_MAJOR; other <= POSTGRES_MAX_MAJOR; other++)
		add(list, programs_setting(t, programs_major_variable(t, other)));
	add(list, programs_setting(t, ANY_BIN_DIR));
	if (major == 0)
		add_path(t, program, list);
	add_packaged(t, list);
	add_path(t, program, list);
	return list;
}

unsigned programs_parse_major(const char *output)
{
	const char *version = strstr(output, "(PostgreSQL) ");
	const unsigned long major = version ? strtoul(strchr(version, ' '), NULL, 10) : 0;

	return major >= POSTGRES_MIN_MAJOR && major <= POSTGRES_MAX_MAJOR ? (unsigned)major : 0;
}
