#include "workers/exec/directories.h"

#include <fcntl.h>
#include <stdlib.h>

#include "ipc/base/file.h"
#include "ipc/base/path.h"
#include "policy/enforce/exec_lists.h"

/* Java ignores TMPDIR and HOME. Its own variable prints a notice, so it is set only for Java. */
static void export_for_java(struct task *t, const struct plan *plan)
{
	const char *given = getenv("JAVA_TOOL_OPTIONS"), *home = getenv("HOME");

	if (plan_repo_has(t, plan, "pom.xml " GRADLE_FILES))
		setenv("JAVA_TOOL_OPTIONS",
		       task_printf(t, "\"-Djava.io.tmpdir=%s\" \"-Duser.home=%s\" %s", plan->tmp,
				   home ? home : plan->home, given ? given : ""),
		       1);
}

/*
 * Git refuses a repository that another user owns, unless the user's own settings vouch for it, and
 * those are not shown. What Git may then run is confined like the rest of the command.
 */
static void export_for_git(struct task *t, const struct plan *plan)
{
	const char *file = path_join(t, plan->tmp, ".gitconfig");
	static const char text[] = "[safe]\n\tdirectory = *\n";

	if (plan->repo_is_foreign && !plan->agent &&
	    !path_within_any(path_join(t, plan->home, ".gitconfig"), plan->readable) &&
	    file_replace(AT_FDCWD, file, task_printf(t, "%s.new", file), 0600, text,
			 sizeof(text) - 1))
		setenv("GIT_CONFIG_GLOBAL", file, 0);
}

/*
 * The landlock tier's HOME is new for each command, and Cargo and Go compile a package again when
 * its path has changed. So the tools that remember paths are told where their caches really are.
 */
static void export_lasting_caches(struct task *t, const struct plan *plan)
{
	static const struct {
		const char *variable, *in_home, *unless;
	} caches[] = { { "XDG_CACHE_HOME", ".cache" },
		       { "CARGO_HOME", ".cargo" },
		       { "GOMODCACHE", "go/pkg/mod", "GOPATH" },
		       { "GRADLE_USER_HOME", ".gradle" } };
	const char *home = getenv("HOME");

	for (size_t i = 0; home && i < COUNT_OF(caches); i++) {
		const char *real = path_resolve(t, path_join(t, home, caches[i].in_home));

		if (path_within_any(real, plan->private_dirs) &&
		    !(caches[i].unless && getenv(caches[i].unless)))
			setenv(caches[i].variable, real, 0);
	}
}

/*
 * A base tree borrows its virtualenv, in which the project is installed from the checkout. Python
 * is to import the base's own code, and uv is not to install that in its place.
 */
static void export_for_base(struct task *t, const struct plan *plan)
{
	const char *src = path_join(t, plan->repo, "src"), *given = getenv("PYTHONPATH");

	setenv("PYTHONPATH",
	       task_printf(t, "%s%s%s",
			   path_exists(src) && !path_exists(path_join(t, src, "__init__.py"))
				   ? src
				   : plan->repo,
			   given ? ":" : "", given ? given : ""),
	       1);
	setenv("UV_NO_SYNC", "1", 0);
}

void directories_export(struct task *t, const struct plan *plan, enum tier tier)
{
	setenv("PWD", plan->repo, 1);
	setenv("TMPDIR", plan->tmp, 1);
	for (const char *const *name = (const char *const[]){ "TMP", "TEMP", NULL }; *name; name++)
		if (getenv(*name))
			setenv(*name, plan->tmp, 1);
	export_for_java(t, plan);
	if (plan->base.top)
		export_for_base(t, plan);
	if (tier == TIER_HOST)
		return;
	export_for_git(t, plan);
	for (const struct list_rule *rule = exec_cache_variables; rule->name; rule++) {
		const char *dir = getenv(rule->name);

		if (dir && dir[0] == '/' && !path_within_any(path_resolve(t, dir), plan->writable))
			unsetenv(rule->name);
	}
	/* The home cannot be written, and npm would ask its registry for a newer npm. */
	if (getenv("HOME"))
		setenv("PSQL_HISTORY", path_join(t, getenv("HOME"), ".cache/psql_history"), 1);
	setenv("npm_config_update_notifier", "false", 0);
	if (tier == TIER_LANDLOCK)
		export_lasting_caches(t, plan);
}
