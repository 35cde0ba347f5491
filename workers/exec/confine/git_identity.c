#include "workers/exec/confine/git_identity.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ipc/base/home.h"
#include "ipc/base/path.h"
#include "ipc/base/text.h"
#include "policy/enforce/descriptors.h"
#include "policy/enforce/exec_lists.h"
#include "policy/enforce/privilege.h"
#include "policy/enforce/programs.h"

#define MAX_LIST_BYTES MIB(4)

static _Noreturn void exec_git(struct task *t, const char *git, const char *top, int out)
{
	const int null = open("/dev/null", O_RDWR);

	if (dup2(null, STDIN_FILENO) >= 0 && dup2(out, STDOUT_FILENO) >= 0 &&
	    dup2(null, STDERR_FILENO) >= 0) {
		descriptors_keep_only(NULL, 0);
		if (privilege_forbid_gain(t) && policy_tighten(t, ROLE_EXEC, "git"))
			execl(git, "git", "-C", top, "config", "--list", "--show-scope", "-z",
			      (char *)NULL);
	}
	_exit(1);
}

/*
 * Asks Git for its settings, since an identity often depends on an includeIf. `git config` runs no
 * program that a setting names. Without Git the list stays empty.
 */
static void list_settings(struct task *t, const char *top, struct buf *list)
{
	const char *git = programs_find(t, "git");
	int ends[2] = { -1, -1 };
	const pid_t child = git && pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;

	if (child == 0)
		exec_git(t, git, top, ends[1]);
	close_at(&ends[1]);
	if (child > 0 && !buf_read(list, ends[0], MAX_LIST_BYTES))
		buf_resize(list, 0);
	close_at(&ends[0]);
	if (child > 0)
		waitpid(child, NULL, 0);
}

static bool is_passed(const char *key)
{
	for (const struct list_rule *rule = exec_agent_git_keys; rule->name; rule++)
		if (fnmatch(rule->name, key, 0) == 0)
			return true;
	return false;
}

/* Writes `key`, which is SECTION.NAME or SECTION.SUBSECTION.NAME. A NULL `value` means true. */
static void add_setting(struct buf *config, const char *key, const char *value)
{
	const char *first = strchr(key, '.'), *last = strrchr(key, '.');

	buf_printf(config, "[%.*s", (int)(first - key), key);
	if (last > first)
		buf_printf(config, " \"%.*s\"", (int)(last - first - 1), first + 1);
	buf_printf(config, "]\n\t%s = \"", last + 1);
	for (const char *at = value ? value : "true"; *at; at++) {
		if (strchr("\"\\\n", *at))
			buf_add_char(config, '\\');
		buf_add_char(config, (char)(*at == '\n' ? 'n' : *at));
	}
	buf_add_str(config, "\"\n");
}

const char *git_identity_config(struct task *t, const struct plan *plan, json_object *shown)
{
	AUTO_BUF struct buf list = { .wipe = true };
	AUTO_BUF struct buf config = { 0 };

	list_settings(t, plan->top, &list);
	/* Each setting is its scope, a NUL, its key, a line end and its value if it has one, a NUL.
	 */
	for (size_t at = 0; at < list.len;) {
		const bool is_global = text_equal(list.data + at, "global");

		at += strlen(list.data + at) + 1;
		if (at >= list.len)
			break;
		char *value = list.data + at;

		at += strlen(value) + 1;
		const char *key = strsep(&value, "\n");

		if (!is_global || !is_passed(key))
			continue;
		const char *file = value && fnmatch("core.*file", key, 0) == 0 && value[0]
					   ? home_try_expand(t, value)
					   : NULL;

		if (file)
			path_add(shown, file);
		add_setting(&config, key, file ? file : value);
	}
	if (plan->repo_is_foreign)
		add_setting(&config, "safe.directory", "*");
	return task_strdup(t, buf_str(&config));
}
