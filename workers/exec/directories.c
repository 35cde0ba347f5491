#include "workers/exec/directories.h"

#include <fcntl.h>
#include <stdlib.h>

#include "ipc/base/file.h"
#include "ipc/base/path.h"
#include "policy/enforce/exec_lists.h"

/* Java ignores TMPDIR and HOME. Its own variable prints a notice, so it is set only for Java. */
static void export_for_java(struct task *t, const struct plan *plan)
{
	static const char *const build_files[] = { "pom.xml", "build.gradle", "build.gradle.kts" };
	const char *given = getenv("JAVA_TOOL_OPTIONS"), *home = getenv("HOME");
	bool is_java = false;

	for (size_t i = 0; i < COUNT_OF(build_files); i++)
		is_java |= path_exists(build_files[i]) ||
			   (plan->top && path_exists(path_join(t, plan->top, build_files[i])));
	if (is_java)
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

	if (plan->repo_is_foreign &&
	    !path_within_any(path_join(t, plan->home, ".gitconfig"), plan->readable) &&
	    file_replace(AT_FDCWD, file, task_printf(t, "%s.new", file), 0600, text,
			 sizeof(text) - 1))
		setenv("GIT_CONFIG_GLOBAL", file, 0);
}

void directories_export(struct task *t, const struct plan *plan, enum tier tier)
{
	setenv("PWD", plan->repo, 1);
	setenv("TMPDIR", plan->tmp, 1);
	for (const char *const *name = (const char *const[]){ "TMP", "TEMP", NULL }; *name; name++)
		if (getenv(*name))
			setenv(*name, plan->tmp, 1);
	export_for_java(t, plan);
	if (tier == TIER_HOST)
		return;
	export_for_git(t, plan);
	for (const struct list_rule *rule = exec_cache_variables; rule->name; rule++) {
		const char *dir = getenv(rule->name);

		if (dir && dir[0] == '/' && !path_within_any(path_resolve(t, dir), plan->writable))
			unsetenv(rule->name);
	}
}
