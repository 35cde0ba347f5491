#include "supervisor/cluster/discover.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ipc/text.h"
#include "policy/programs.h"
#include "supervisor/cluster/program.h"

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
	return programs_parse_major(answer);
}

static bool probe(struct task *t, const char *dir, struct postgres_install *install)
{
	install->major = major_in(t, dir);
	snprintf(install->bin_dir, sizeof(install->bin_dir), "%s", dir);
	return install->major != 0;
}

void discover_all(struct task *t, struct cluster_reply *reply)
{
	const json_object *list = programs_directories(t, "postgres", 0);
	bool seen[POSTGRES_MAX_MAJOR + 1] = { false };

	for (size_t i = 0; i < json_count(list) && reply->install_count < CLUSTER_MAX_INSTALLS;
	     i++) {
		struct postgres_install *install = &reply->installs[reply->install_count];

		if (probe(t, json_string_at(list, i), install) && !seen[install->major]) {
			seen[install->major] = true;
			reply->install_count++;
		}
	}
}

/* Someone who names a directory wants that one, not whichever else is installed. */
static bool check_setting(struct task *t, const struct site *site, const char *name)
{
	const char *dir = programs_setting(t, name);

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
	if (saved[0] == '/' && probe(t, saved, install) && install->major == major)
		return true;
	if (!check_setting(t, site, programs_major_variable(t, major)) ||
	    !check_setting(t, site, ANY_BIN_DIR))
		return false;
	const json_object *list = programs_directories(t, "postgres", major);

	for (size_t i = 0; i < json_count(list); i++)
		if (probe(t, json_string_at(list, i), install) &&
		    (major == 0 || install->major == major))
			return true;
	return fail(t, E_LOCAL_POSTGRES_UNAVAILABLE,
		    "found no installation of Postgres %s that %s can run; install the server "
		    "package, or name its bin directory in %s",
		    major ? task_printf(t, "%u", major) : "13 or later",
		    site->user ? site->user : "this user",
		    major ? programs_major_variable(t, major) : ANY_BIN_DIR);
}
