#include "supervisor/agent.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "ipc/args/agent.h"
#include "ipc/base/signals.h"
#include "ipc/base/text.h"
#include "ipc/wire/launch_limits.h"
#include "policy/enforce/descriptors.h"
#include "supervisor/supervise.h"

void agent_take_arguments(struct intake *intake)
{
	char **argv = intake->argv;

	if (!text_equal(argv[1], "agent") || !text_equal(argv[2], "run")) {
		if (launch_limits.agent.sources)
			die("--allow-source is a flag of `pgsandbox agent run`");
		return;
	}
	launch_limits.agent.may_run = launch_limits.may_name_sandboxes = true;
	if (argv[3] && argv[3][0] != '-') {
		launch_limits.agent.profile = xstrdup(argv[3]);
		memmove(argv + 3, argv + 4, (size_t)(intake->argc-- - 3) * sizeof(*argv));
	}
	while (*argv && !text_equal(*argv, "--"))
		argv++;
	launch_limits.agent.program = *argv && argv[1] ? xstrdup(argv[1]) : NULL;
}

void agent_join_run(void)
{
	const char *path = getenv("PATH"), *given = getenv("PGSANDBOX_URL");
	const char *end = path ? strstr(path, AGENT_RUN_FOLDER ":") : NULL, *start = end;
	AUTO_BUF struct buf text = { 0 };

	if (!end)
		return;
	while (start > path && start[-1] != ':')
		start--;
	AUTO_FREE char *file =
		xasprintf("%.*s" AGENT_RUN_FOLDER AGENT_ENDPOINT_FILE, (int)(end - start), start);
	AUTO_FD int fd = open(file, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	if (fd < 0 || !buf_read(&text, fd, KIB(1)) || text.len == 0)
		return;
	char *token = text.data;
	const char *url = strsep(&token, "\n");

	if (token && (text_blank(given) || text_equal(given, url))) {
		setenv("PGSANDBOX_URL", url, 1);
		setenv("PGSANDBOX_TOKEN", text_trim(token), 1);
	}
}

static _Noreturn void run_endpoint(const struct intake *outer,
				   const struct endpoint_request *request, int channel)
{
	static char agent[] = "agent", run[] = "run";
	char *argv[] = { outer->argv[0], agent, run, NULL };
	struct agent_limits *limits = &launch_limits.agent;
	struct intake intake = *outer;

	/* The supervisor's stdin is /dev/null already. */
	if (setsid() < 0 || dup2(channel, STDOUT_FILENO) < 0 ||
	    dup2(STDIN_FILENO, STDERR_FILENO) < 0)
		_exit(1);
	descriptors_keep_only(&intake.sealed, 1);
	intake.argv = argv;
	intake.argc = (int)COUNT_OF(argv) - 1;
	limits->may_run = launch_limits.may_name_sandboxes = false;
	limits->is_endpoint = launch_limits.over_http = true;
	/* The last byte of each stays NUL. */
	memcpy(launch_limits.repo_root, request->worktree, sizeof(launch_limits.repo_root) - 1);
	memcpy(limits->sandbox_id, request->sandbox_id, sizeof(limits->sandbox_id) - 1);
	memcpy(launch_limits.token_digest.hex, request->token_digest,
	       sizeof(launch_limits.token_digest.hex) - 1);
	_exit(supervise(&intake));
}

pid_t agent_start_endpoint(const struct intake *intake, const struct endpoint_request *request,
			   int *channel)
{
	const pid_t supervisor = getpid();
	int ends[2] = { -1, -1 };
	const pid_t pid =
		socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 ? fork() : -1;

	if (pid == 0) {
		if (prctl(PR_SET_PDEATHSIG, (long)SIGKILL, 0L, 0L, 0L) != 0 ||
		    getppid() != supervisor)
			_exit(1);
		run_endpoint(intake, request, ends[1]);
	}
	close_at(&ends[1]);
	*channel = ends[0];
	return pid;
}

static bool is_told_to_end(void)
{
	sigset_t stop, pending;

	signals_fill_stop_set(&stop);
	sigpending(&pending);
	for (int number = 1; number < SIGRTMIN; number++)
		if (sigismember(&stop, number) == 1 && sigismember(&pending, number) == 1)
			return true;
	return false;
}

bool agent_suspend_job(void)
{
	AUTO_FD int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC);
	sigset_t continued, before;
	bool is_background = false;

	sigemptyset(&continued);
	sigaddset(&continued, SIGCONT);
	sigprocmask(SIG_BLOCK, &continued, &before);
	/* After `bg` it stops again, since the agent would take the shell's keyboard. */
	do {
		kill(0, SIGTSTP);
		is_background = tcgetpgrp(terminal) >= 0 && tcgetpgrp(terminal) != getpgrp();
	} while (sigtimedwait(&continued, NULL, &(struct timespec){ 0 }) == SIGCONT &&
		 is_background && !is_told_to_end());
	sigprocmask(SIG_SETMASK, &before, NULL);
	return !is_background;
}
