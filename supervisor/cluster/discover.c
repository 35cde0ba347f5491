#include "supervisor/cluster/discover.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ipc/home.h"
#include "ipc/text.h"
#include "supervisor/cluster/program.h"

#define ANY_BIN_DIR "PGSANDBOX_POSTGRES_BIN_DIR"

enum {
	MAX_CANDIDATES = 256
};

struct candidates {
	const char *dirs[MAX_CANDIDATES];
	size_t count;
};

static void add(struct candidates *list, const char *dir)
{
	if (!dir || dir[0] != '/' || strlen(dir) >= CLUSTER_PATH_SIZE)
		return;
	for (size_t i = 0; i < list->count; i++)
		if (text_equal(list->dirs[i], dir))
			return;
	if (list->count < MAX_CANDIDATES)
		list->dirs[list->count++] = dir;
}

static const char *major_variable(struct task *t, unsigned major)
{
	return task_printf(t, "PGSANDBOX_POSTGRES_%u_BIN_DIR", major);
}

static const char *setting(struct task *t, const char *name)
{
	const char *dir = getenv(name);

	return dir && text_starts(dir, "~/") ? home_expand(t, dir) : dir;
}

static int newest_first(const void *a, const void *b)
{
	return strverscmp(*(char *const *)b, *(char *const *)a);
}

static void add_packaged(struct task *t, struct candidates *list)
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

static void add_path(struct task *t, struct candidates *list)
{
	char *rest = task_strdup(t, getenv("PATH"));

	for (const char *dir; (dir = strsep(&rest, ":"));) {
		/* Through any link, to where the rest of the installation is. */
		char *server =
			task_own(t, realpath(task_printf(t, "%s/postgres", dir), NULL), free);

		if (dir[0] != '/' || !server || is_project_dir(t, dir))
			continue;
		*strrchr(server, '/') = '\0';
		if (!is_project_dir(t, server))
			add(list, server);
	}
}

static void list_candidates(struct task *t, unsigned major, struct candidates *list)
{
	add(list, setting(t, major_variable(t, major)));
	for (unsigned other = POSTGRES_MIN_MAJOR; other <= POSTGRES_MAX_MAJOR; other++)
		add(list, setting(t, major_variable(t, other)));
	add(list, setting(t, ANY_BIN_DIR));
	if (major == 0)
		add_path(t, list);
	add_packaged(t, list);
	add_path(t, list);
}

/* 0 unless `dir` holds a server that this uid can run and that not just anyone can replace. */
static unsigned major_in(struct task *t, const char *dir)
{
	const char *server = task_printf(t, "%s/postgres", dir);
	const char *const argv[] = { server, "--version", NULL };
	char answer[256] = "";
	struct stat status;

	if (access(server, X_OK) != 0 || access(task_printf(t, "%s/initdb", dir), X_OK) != 0 ||
	    stat(dir, &status) != 0 || status.st_mode & S_IWOTH)
		return 0;
	AUTO_FD int output = memfd_create("version", MFD_CLOEXEC);

	if (!program_run(&(struct program){ argv, .output = output, .dir = -1, .lock = -1 }) ||
	    pread(output, answer, sizeof(answer) - 1, 0) <= 0)
		return 0;
	const char *version = strstr(answer, "(PostgreSQL) ");
	const unsigned long major = version ? strtoul(strchr(version, ' '), NULL, 10) : 0;

	return major >= POSTGRES_MIN_MAJOR && major <= POSTGRES_MAX_MAJOR ? (unsigned)major : 0;
}

static bool probe(struct task *t, const char *dir, struct postgres_install *install)
{
	install->major = major_in(t, dir);
	snprintf(install->bin_dir, sizeof(install->bin_dir), "%s", dir);
	return install->major != 0;
}

void discover_all(struct task *t, struct cluster_reply *reply)
{
	struct candidates list = { 0 };
	bool seen[POSTGRES_MAX_MAJOR + 1] = { false };

	list_candidates(t, 0, &list);
	for (size_t i = 0; i < list.count && reply->install_count < CLUSTER_MAX_INSTALLS; i++) {
		struct postgres_install *install = &reply->installs[reply->install_count];

		if (probe(t, list.dirs[i], install) && !seen[install->major]) {
			seen[install->major] = true;
			reply->install_count++;
		}
	}
}

/* Someone who names a directory wants that one, not whichever else is installed. */
static bool check_setting(struct task *t, const struct site *site, const char *name)
{
	const char *dir = setting(t, name);

	if (text_blank(dir) || (dir[0] == '/' && major_in(t, dir) != 0))
		return true;
	return fail(t, E_LOCAL_POSTGRES_UNAVAILABLE,
		    "%s must be the absolute path of a directory, not writable by everyone, with a "
		    "postgres and an initdb of version %d or later that %s can run; %s is not",
		    name, POSTGRES_MIN_MAJOR, site->user ? site->user : "this user", dir);
}

bool discover_one(struct task *t, const struct site *site, unsigned major, const char *saved,
		  struct postgres_install *install)
{
	struct candidates list = { 0 };

	if (saved[0] == '/' && probe(t, saved, install) && install->major == major)
		return true;
	if (!check_setting(t, site, major_variable(t, major)) ||
	    !check_setting(t, site, ANY_BIN_DIR))
		return false;
	list_candidates(t, major, &list);
	for (size_t i = 0; i < list.count; i++)
		if (probe(t, list.dirs[i], install) && (major == 0 || install->major == major))
			return true;
	return fail(t, E_LOCAL_POSTGRES_UNAVAILABLE,
		    "found no installation of Postgres %s that %s can run; install the server "
		    "package, or name its bin directory in %s",
		    major ? task_printf(t, "%u", major) : "13 or later",
		    site->user ? site->user : "this user",
		    major ? major_variable(t, major) : ANY_BIN_DIR);
}
