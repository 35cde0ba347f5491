#include "workers/exec/base/git_run.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ipc/base/path.h"
#include "ipc/base/text.h"
#include "policy/enforce/descriptors.h"
#include "policy/enforce/policy.h"
#include "workers/exec/confine/descendants.h"
#include "workers/exec/confine/domain.h"

#define MAX_OUTPUT MIB(128)

enum {
	MAX_SHOWN_BYTES = 1000,
	CANNOT_RUN = 127,
};

/* These keep Git from writing in .git, which the tier would refuse, and from leaving files out. */
static char *const *make_arguments(struct task *t, const char *const *args)
{
	static const char *const settings[] = {
		"core.fsmonitor=",	     "core.hooksPath=/dev/null",
		"core.splitIndex=false",     "core.untrackedCache=false",
		"core.sparseCheckout=false", "core.warnAmbiguousRefs=false",
		"filter.lfs.process=",	     "filter.lfs.smudge=",
		"filter.lfs.required=false",
	};
	json_object *words = task_array(t);

	path_append(words, "git");
	for (size_t i = 0; i < COUNT_OF(settings); i++) {
		path_append(words, "-c");
		path_append(words, settings[i]);
	}
	for (; *args; args++)
		path_append(words, *args);
	return (char *const *)task_vector(t, words);
}

/*
 * With GIT_DIR, Git looks for no repository further up, and does not ask who owns this one. The
 * tier takes the place of that check.
 */
static char *const *make_environment(const struct git *git)
{
	struct task *t = git->t;
	json_object *entries = task_array(t);
	const char *path = getenv("PATH");

	path_append(entries, task_printf(t, "PATH=%s", path ? path : "/usr/bin:/bin"));
	path_append(entries, task_printf(t, "HOME=%s", git->tmp));
	path_append(entries, task_printf(t, "TMPDIR=%s", git->tmp));
	path_append(entries, task_printf(t, "GIT_DIR=%s/.git", git->top));
	path_append(entries, task_printf(t, "GIT_WORK_TREE=%s", git->tree ? git->tree : git->top));
	if (git->tree)
		path_append(entries, task_printf(t, "GIT_INDEX_FILE=%s/index", git->tmp));
	path_append(entries, "GIT_OPTIONAL_LOCKS=0");
	path_append(entries, "GIT_LITERAL_PATHSPECS=1");
	path_append(entries, "GIT_ALLOW_PROTOCOL="); /* a partial clone is not to fetch */
	return (char *const *)task_vector(t, entries);
}

_Noreturn static void exec_git(const struct git *git, const char *const *args, int out, int err)
{
	struct task *t = git->t;
	const int in = open(git->input ? git->input : "/dev/null", O_RDONLY);

	if (dup2(in, STDIN_FILENO) >= 0 && dup2(out, STDOUT_FILENO) >= 0 &&
	    dup2(err, STDERR_FILENO) >= 0 && setsid() >= 0 &&
	    chdir(git->tree ? git->tree : git->top) == 0) {
		descriptors_keep_only(NULL, 0);
		if (domain_nest(t, true) && policy_tighten(t, ROLE_EXEC, "git"))
			execvpe("git", make_arguments(t, args), make_environment(git));
	}
	const char *why = t->error.code != E_NONE ? t->error.message : strerror(errno);

	_exit(write_all(STDERR_FILENO, why, strlen(why)) ? CANNOT_RUN : CANNOT_RUN - 1);
}

/* Reads until Git closes its output. Returns false if it prints too much, or the front has gone. */
static bool read_output(const struct git *git, int from, struct buf *out)
{
	struct pollfd fds[] = { { from, POLLIN, 0 }, { git->front, POLLIN, 0 } };

	while (poll(fds, COUNT_OF(fds), -1) > 0 && !fds[1].revents && out->len <= MAX_OUTPUT) {
		const ssize_t got = read(from, buf_reserve(out, KIB(64)), KIB(64));

		if (got <= 0)
			return got == 0;
		buf_resize(out, out->len + (size_t)got);
	}
	return false;
}

static json_object *split(struct task *t, const struct buf *out, char terminator)
{
	json_object *records = task_array(t);

	for (char *at = out->data, *end;
	     at && (end = memchr(at, terminator, (size_t)(out->data + out->len - at)));
	     at = end + 1) {
		*end = '\0';
		path_append(records, at);
	}
	return records;
}

json_object *git_run(const struct git *git, char terminator, const char *const *args)
{
	struct task *t = git->t;
	AUTO_FD int err = open(path_join(t, git->tmp, "stderr"),
			       O_RDWR | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
	AUTO_BUF struct buf out = { 0 };
	char said[MAX_SHOWN_BYTES + 1] = "";
	int ends[2] = { -1, -1 }, status = -1;
	const pid_t child = err >= 0 && pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
	AUTO_FD int from = ends[0];

	if (child == 0)
		exec_git(git, args, ends[1], err);
	close_at(&ends[1]);
	if (child < 0) {
		task_set_error(t, E_SPAWN_FAILED, "cannot run git: %s", strerror(errno));
		return NULL;
	}
	if (read_output(git, from, &out))
		waitpid(child, &status, 0);
	descendants_kill();
	const bool is_silent = pread(err, said, MAX_SHOWN_BYTES, 0) == 0;
	const int code = WIFEXITED(status) ? WEXITSTATUS(status) : -1;

	if (code == 0 || (code == 1 && is_silent))
		return split(t, &out, terminator);
	if (code == CANNOT_RUN) {
		task_set_error(t, E_SPAWN_FAILED, "cannot run git: %s", said);
		task_set_hint(t, "base needs Git on PATH.");
	} else {
		task_set_error(t, E_BASE_UNAVAILABLE, "git %s failed: %s", args[0],
			       is_silent ? "it was ended" : text_trim(said));
		task_set_hint(t, "Git runs confined, with no network. Fetch what a partial clone "
				 "lacks, and name objects outside the checkout with --allow-read.");
	}
	return NULL;
}
