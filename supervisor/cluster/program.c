#include "supervisor/cluster/program.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "policy/enforce/descriptors.h"

/* The user's locale and time zone are left out: a broken LANG must not break the cluster. */
static const char *const environment[] = { "PATH=/usr/bin:/bin", "LC_ALL=C", "TZ=UTC", NULL };

static int open_input(const char *text)
{
	if (!text)
		return open("/dev/null", O_RDONLY);
	const int fd = memfd_create("input", 0);

	if (fd < 0 || !write_all(fd, text, strlen(text)) || lseek(fd, 0, SEEK_SET) != 0)
		return -1;
	return fd;
}

void program_reset_signals(void)
{
	sigset_t none;

	for (int number = 1; number < SIGRTMIN; number++)
		signal(number, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

void program_prepare(const struct program *program)
{
	/* The program must inherit these two, and a duplicate is not closed on exec. */
	const int lock =
		program->lock_fd < 0 ? -1 : fcntl(program->lock_fd, F_DUPFD, CLUSTER_DIR_FD + 1);
	const int dir =
		program->dir_fd < 0 ? -1 : fcntl(program->dir_fd, F_DUPFD, CLUSTER_DIR_FD + 1);
	const int kept[] = { lock, dir < 0 ? -1 : CLUSTER_DIR_FD };

	if (dup2(program->output_fd, STDOUT_FILENO) < 0 ||
	    dup2(program->output_fd, STDERR_FILENO) < 0 ||
	    dup2(open_input(program->input), STDIN_FILENO) < 0 ||
	    (dir >= 0 && dup2(dir, CLUSTER_DIR_FD) < 0) || chdir("/") != 0 ||
	    (program->detach && setsid() < 0))
		die("cannot prepare to run %s: %s", program->argv[0], strerror(errno));
	descriptors_keep_only(kept, COUNT_OF(kept));
	program_reset_signals();
}

void program_exec(const struct program *program)
{
	execve(program->argv[0], (char *const *)program->argv, (char *const *)environment);
	die("cannot run %s: %s", program->argv[0], strerror(errno));
}

pid_t program_start(const struct program *program)
{
	const pid_t pid = fork();

	if (pid == 0) {
		program_prepare(program);
		program_exec(program);
	}
	return pid;
}

bool program_run(const struct program *program)
{
	const pid_t pid = program_start(program);
	int status = 0;

	return pid > 0 && TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) == pid && status == 0;
}
