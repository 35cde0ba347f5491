#include "workers/exec/run.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ipc/base/path.h"
#include "ipc/base/timeouts.h"
#include "ipc/wire/frame.h"
#include "policy/enforce/policy.h"
#include "workers/exec/confine/descendants.h"
#include "workers/exec/denial.h"
#include "workers/exec/environment.h"
#include "workers/exec/io/job.h"
#include "workers/pg/remedy.h"

enum {
	QUIET_MS = 20,		    /* until a terminal is shown what the redactor holds back */
	OWN_FDS = STREAM_COUNT + 2, /* the streams, the front and the signals */
};

struct run {
	int front;
	int signals;
	struct streams *streams;
	struct watch *watch;
	bool has_job_control;
	pid_t pid;
	bool is_suspended;
	bool ended;
	int status;
	bool timed_out;
	int64_t time_out_at_ms;
	int64_t kill_at_ms;
	int64_t flush_at_ms;
};

struct child {
	const struct run *run;
	char *const *argv;
	int report;
	const char *directory; /* relative to the repository, or NULL */
	char *const *environment;
};

/*
 * Runs in the child. It sends two replies on `report`: one once it is confined, with its filter's
 * descriptor, and one only if the command cannot be run.
 */
static int exec_command(void *context)
{
	const struct run *run = ((const struct child *)context)->run;
	char *const *argv = ((const struct child *)context)->argv;
	const int report = ((const struct child *)context)->report;
	const char *directory = ((const struct child *)context)->directory;
	const struct streams *streams = run->streams;
	struct task t = task_new();
	struct fd_list filter = { { -1 } };
	sigset_t none;
	bool ready = run->has_job_control
			     ? job_enter_foreground(streams)
			     : setsid() >= 0 && (streams->terminal.slave < 0 ||
						 ioctl(streams->terminal.slave, TIOCSCTTY, 0) == 0);

	for (int fd = 0; ready && fd < STREAM_COUNT; fd++)
		ready = dup2(streams->child[fd], fd) == fd;
	ready = (ready ||
		 fail(&t, E_SPAWN_FAILED, "cannot run %s: %s", argv[0], strerror(errno))) &&
		watch_confine_child(&t, run->watch, filter.fd);
	filter.count = filter.fd[0] >= 0;
	if (!frame_send(report, &(struct frame){ VERB_REPLY, task_to_reply(&t), .fds = filter }) ||
	    !ready)
		_exit(1);
	signal(SIGPIPE, SIG_DFL);
	signal(SIGINT, SIG_DFL); /* we forward these, even if we inherited SIG_IGN */
	signal(SIGQUIT, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	if (directory && chdir(directory) != 0)
		task_set_error(&t, E_SPAWN_FAILED, "cannot enter %s, the commandDirectory: %s",
			       directory, strerror(errno));
	else
		execvpe(argv[0], argv, ((const struct child *)context)->environment);
	task_set_error(&t, E_SPAWN_FAILED, "cannot run %s: %s", argv[0], strerror(errno));
	frame_reply(report, &t, NULL);
	_exit(127);
}

/*
 * Starts the child as posix_spawn() does: in our memory, while we wait. Copying the mappings of
 * libpq's libraries, only to drop them again, takes over two milliseconds.
 */
static pid_t start_child(struct task *t, struct child *child)
{
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
	const pid_t pid = fork(); /* the sanitizers know only their own stacks */

	(void)t;
	return pid == 0 ? exec_command(child) : pid;
#else
	const size_t stack_size = KIB(256);
	char *stack = task_alloc(t, stack_size, 1);

	return clone(exec_command, stack + stack_size, CLONE_VM | CLONE_VFORK | SIGCHLD, child);
#endif
}

static bool spawn(struct task *t, struct run *run, const struct exec_args *args)
{
	const json_object *command = args->command.items;
	const char **argv = task_alloc(t, json_count(command) + 1, sizeof(*argv));
	AUTO_FRAME struct frame confined = { 0 };
	AUTO_FRAME struct frame failure = { 0 };
	int ends[2] = { -1, -1 };

	for (size_t i = 0; i < json_count(command); i++)
		argv[i] = json_string_at(command, i);
	if (args->directory)
		setenv("PWD", path_join(t, run->watch->plan->repo, args->directory), 1);
	char *const *environment = environment_for_command(t, args);

	if (!environment)
		return false;
	run->pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0
			   ? start_child(t, &(struct child){ run, (char *const *)argv, ends[1],
							     args->directory, environment })
			   : -1;
	AUTO_FD int report = ends[0];

	close_at(&ends[1]);
	streams_release_child_ends(run->streams);
	if (run->pid < 0 || !frame_receive(report, &confined))
		return fail(t, E_SPAWN_FAILED, "cannot run %s: %s", argv[0],
			    run->pid < 0 ? strerror(errno) : "its process died");
	if (confined.fds.count == 1) {
		run->watch->filter = take_fd(confined.fds.fd);
		run->watch->was_asked = true;
	}
	if (!task_absorb(t, confined.body))
		return false;
	if (!frame_receive(report, &failure) || task_absorb(t, failure.body))
		return true;
	const char *advice =
		denial_explain(t, run->watch->plan, run->watch->tier, t->error.message, false);

	return advice && with_hint(t, "%s", advice);
}

/* Signals the command's process group, and schedules SIGKILL for `grace_ms` from now. */
static void signal_command(struct run *run, int signo, int grace_ms)
{
	if (!run->ended)
		kill(-run->pid, signo);
	if (now_ms() + grace_ms < run->kill_at_ms)
		run->kill_at_ms = now_ms() + grace_ms;
}

static void on_front(struct run *run)
{
	AUTO_FRAME struct frame frame = { 0 };

	if (!frame_receive(run->front, &frame) ||
	    (frame.verb != VERB_SIGNAL && frame.verb != VERB_RESUME) ||
	    !policy_accepts(ROLE_EXEC, ROLE_FRONT, frame.verb)) {
		run->front = -1;
		signal_command(run, SIGKILL, 0);
	} else if (frame.verb == VERB_RESUME) {
		if (get_bool(frame.body, "foreground"))
			job_resume(run->streams);
		run->is_suspended = false;
		if (!run->ended)
			kill(-run->pid, SIGCONT);
	} else if (get_int(frame.body, "signal") == SIGWINCH) {
		terminal_copy_size(&run->streams->terminal);
	} else {
		signal_command(run, (int)(get_int(frame.body, "signal") & 0x3f),
			       (int)(get_int(frame.body, "graceMs") & 0xffff));
	}
}

/* Gives the terminal back to the user's shell, and has the front stop until `fg`. */
static void suspend(struct run *run)
{
	if (run->is_suspended)
		return;
	job_suspend(run->streams);
	run->is_suspended = frame_send(run->front, &(struct frame){ .verb = VERB_SUSPEND });
}

static void on_signal(struct run *run)
{
	const int options = WNOHANG | __WALL | (run->has_job_control ? WUNTRACED : 0);
	struct signalfd_siginfo info;
	int status = 0;

	if (read(run->signals, &info, sizeof(info)) == sizeof(info) && info.ssi_signo == SIGTERM)
		signal_command(run, SIGKILL, 0); /* our parent has gone */
	for (pid_t pid; !run->ended && (pid = waitpid(-1, &status, options)) > 0;) {
		if (pid == run->pid && WIFSTOPPED(status))
			suspend(run);
		if (pid != run->pid || WIFSTOPPED(status))
			continue;
		run->ended = true;
		run->status = status;
		descendants_kill();
		relay_free(&run->streams->relays[STDIN_FILENO]);
	}
}

static void on_time(struct run *run)
{
	struct relay *screen = &run->streams->relays[STDOUT_FILENO];

	if (now_ms() >= run->time_out_at_ms) {
		run->time_out_at_ms = NO_DEADLINE;
		run->timed_out = !run->ended;
		if (run->timed_out)
			signal_command(run, SIGTERM, COMMAND_TIMEOUT_GRACE_MS);
	}
	if (now_ms() >= run->flush_at_ms) {
		run->flush_at_ms = NO_DEADLINE;
		if (screen->source >= 0)
			redactor_flush_idle(screen->redactor, &screen->pending);
	}
}

/*
 * Waits for and handles one round of events. Returns false once the command has ended and all its
 * output has been passed on.
 */
static bool watch_once(struct run *run)
{
	struct relay *relays = run->streams->relays;
	struct pollfd fds[OWN_FDS + WATCH_MAX_FDS] = { [STREAM_COUNT] = { run->front, POLLIN, 0 },
						       { run->signals, POLLIN, 0 } };
	int64_t wake_at_ms = MIN(MIN(run->time_out_at_ms, run->kill_at_ms), run->flush_at_ms);
	bool busy = !run->ended;

	for (int i = 0; i < STREAM_COUNT; i++) {
		while (run->ended && relays[i].source >= 0 && !relay_is_writing(&relays[i]))
			relay_step(&relays[i], true);
		fds[i] = relay_poll(&relays[i]);
		busy |= fds[i].fd >= 0;
	}
	if (!busy)
		return false;
	const size_t count = OWN_FDS + watch_poll(run->watch, fds + OWN_FDS, &wake_at_ms);

	poll(fds, count, ms_until(wake_at_ms));
	watch_step(run->watch, fds + OWN_FDS);
	for (int i = 0; i < STREAM_COUNT; i++)
		if (fds[i].revents)
			relay_step(&relays[i], run->ended);
	streams_pass_on_hangup(run->streams);
	if (fds[STDOUT_FILENO].revents && run->streams->terminal.master >= 0)
		run->flush_at_ms = now_ms() + QUIET_MS;
	if (fds[STREAM_COUNT].revents)
		on_front(run);
	if (fds[STREAM_COUNT + 1].revents)
		on_signal(run);
	on_time(run);
	if (now_ms() < run->kill_at_ms)
		return true;
	if (run->ended)
		return false; /* nobody reads what is left */
	kill(-run->pid, SIGKILL);
	run->kill_at_ms = now_ms() + COMMAND_TIMEOUT_GRACE_MS;
	return true;
}

static void put_result(struct task *t, const struct run *run, const struct exec_args *args)
{
	const bool exited = WIFEXITED(run->status) && !run->timed_out;

	put(t->result, "exitCode", exited ? json_object_new_int(WEXITSTATUS(run->status)) : NULL);
	put(t->result, "signal",
	    WIFSIGNALED(run->status) ? json_object_new_int(WTERMSIG(run->status)) : NULL);
	put_bool(t->result, "timedOut", run->timed_out);
	if (run->timed_out) {
		const char *line =
			task_printf(t, "\npgsandbox: the command timed out after %" PRId64 " s\n",
				    args->timeout_seconds.value);

		capture_feed(run->streams->relays[STDERR_FILENO].capture, line, strlen(line));
	}
	streams_put_output(run->streams, t->result);
}

static void explain_denials(struct task *t, const struct run *run, const struct exec_args *args,
			    const struct sandbox_rights *rights)
{
	const struct watch *w = run->watch;
	const char *output = task_printf(t, "%s\n%s", get_string(t->result, "stdout"),
					 get_string(t->result, "stderr"));
	const bool failed = run->status != 0 || run->timed_out;
	const char *remedy = failed ? remedy_for_output(t, rights, output) : NULL;
	const char *advice = failed ? denial_explain(t, w->plan, w->tier, output,
						     remedy || get(t->result, "networkAdvice"))
				    : NULL;

	if (remedy)
		put_string(t->result, "sandboxAdvice", remedy);
	if (advice)
		put_string(t->result, "fileAdvice", advice);
	denial_warn(t, w->plan, w->tier, args->command.items, run->status != 0);
}

bool run_command(struct task *t, int front, const struct exec_args *args, struct streams *streams,
		 struct watch *watch, const struct sandbox_rights *rights)
{
	const int64_t start_ms = now_ms();
	sigset_t watched;

	sigemptyset(&watched);
	sigaddset(&watched, SIGCHLD);
	sigaddset(&watched, SIGTERM);
	sigprocmask(SIG_BLOCK, &watched, NULL);
	AUTO_FD int signals = signalfd(-1, &watched, SFD_CLOEXEC);
	struct run run = { front,
			   signals,
			   streams,
			   watch,
			   watch->plan->agent && job_lead_session(streams),
			   .kill_at_ms = NO_DEADLINE,
			   .flush_at_ms = NO_DEADLINE,
			   .time_out_at_ms = args->timeout_seconds.set
						     ? start_ms + args->timeout_seconds.value * 1000
						     : NO_DEADLINE };

	if (signals < 0)
		return fail(t, E_WORKER_FAILED, "cannot watch for signals: %s", strerror(errno));
	if (!watch_begin(t, watch, front, run.time_out_at_ms))
		return false;
	if (!leases_open(t, &watch->leases, args, watch->broker) || !spawn(t, &run, args)) {
		watch_cancel(t, watch);
		return false;
	}
	on_time(&run);
	while (watch_once(&run))
		;
	put_int(t->result, "elapsedMs", now_ms() - start_ms);
	if (run.has_job_control)
		job_discard_input(streams);
	put_result(t, &run, args);
	watch_end(t, watch, args->local_container);
	explain_denials(t, &run, args, rights);
	return true;
}
