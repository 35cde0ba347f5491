#include "workers/exec/io/streams.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

/* Opens a pseudo-terminal like the user's, and puts `keyboard` in raw mode unless it is -1. */
static bool terminal_open(struct task *t, struct terminal *terminal, int screen, int keyboard)
{
	const int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
	struct termios inner, raw;

	terminal->screen = screen;
	terminal->master = posix_openpt(flags | O_NONBLOCK);
	if (terminal->master < 0 || unlockpt(terminal->master) != 0 ||
	    (terminal->slave = ioctl(terminal->master, TIOCGPTPEER, flags)) < 0 ||
	    tcgetattr(keyboard >= 0 ? keyboard : screen, &terminal->saved) != 0)
		return fail(t, E_SPAWN_FAILED, "cannot make a terminal for the command: %s",
			    strerror(errno));
	inner = raw = terminal->saved;
	cfmakeraw(&raw);
	if (keyboard >= 0 && tcsetattr(keyboard, TCSADRAIN, &raw) == 0)
		terminal->keyboard = keyboard;
	else
		inner.c_oflag &= ~(tcflag_t)OPOST; /* the user's terminal translates newlines */
	tcsetattr(terminal->slave, TCSANOW, &inner);
	terminal_copy_size(terminal);
	return true;
}

void terminal_copy_size(const struct terminal *terminal)
{
	struct winsize size;

	if (terminal->master >= 0 && ioctl(terminal->screen, TIOCGWINSZ, &size) == 0)
		ioctl(terminal->master, TIOCSWINSZ, &size);
}

/* Closes the pseudo-terminal, and restores the settings of the user's terminal. */
static void terminal_close(struct terminal *terminal)
{
	if (terminal->keyboard >= 0)
		tcsetattr(terminal->keyboard, TCSANOW, &terminal->saved);
	close_at(&terminal->master);
	close_at(&terminal->slave);
	*terminal = NO_TERMINAL;
}

static int copy_of(int fd)
{
	return fcntl(fd, F_DUPFD_CLOEXEC, STREAM_COUNT);
}

/* Makes a pipe between us and the command. Only our end is non-blocking. */
static bool make_pipe(int *ours, int *theirs, bool we_read)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) != 0)
		return false;
	*ours = ends[!we_read];
	*theirs = ends[we_read];
	return fcntl(*ours, F_SETFL, O_NONBLOCK) == 0;
}

static bool open_input(struct streams *s, const struct exec_args *args, const struct fd_list *given)
{
	struct relay *relay = &s->relays[STDIN_FILENO];
	int *child = &s->child[STDIN_FILENO];

	if (s->terminal.keyboard >= 0) {
		relay->source = copy_of(s->terminal.keyboard);
		relay->sink = copy_of(s->terminal.master);
		*child = copy_of(s->terminal.slave);
	} else if (given->count > 0 && !args->stdin_text &&
		   !(args->endpoint_port && isatty(given->fd[STDIN_FILENO]))) {
		/* An agent that held the user's terminal could read it from the background. */
		*child = copy_of(given->fd[STDIN_FILENO]);
	} else if (args->stdin_text && args->stdin_text[0]) {
		buf_add_str(&relay->pending, args->stdin_text);
		return make_pipe(&relay->sink, child, false);
	} else {
		*child = open("/dev/null", O_RDONLY | O_CLOEXEC);
	}
	return *child >= 0;
}

static bool same_file(int a, int b)
{
	struct stat first, second;

	return fstat(a, &first) == 0 && fstat(b, &second) == 0 && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

static bool open_output(struct streams *s, int number, const struct exec_args *args,
			const struct fd_list *given, const struct secrets *secrets)
{
	const struct output_options *options = &args->output;
	struct relay *relay = &s->relays[number];

	relay->capture = capture_new(
		secrets, options,
		(size_t)(number == STDOUT_FILENO ? options->stdout_limit : options->stderr_limit));
	/* After 2>&1, one pipe keeps the lines in their order. */
	if (args->live && number == STDERR_FILENO &&
	    same_file(given->fd[STDOUT_FILENO], given->fd[number]))
		return (s->child[number] = copy_of(s->child[STDOUT_FILENO])) >= 0;
	if (args->live) {
		relay->sink = copy_of(given->fd[number]);
		relay->redactor = redactor_new(secrets);
	}
	if (number != STDOUT_FILENO || s->terminal.master < 0)
		return make_pipe(&relay->source, &s->child[number], true);
	relay->source = copy_of(s->terminal.master);
	return (s->child[number] = copy_of(s->terminal.slave)) >= 0;
}

bool streams_open(struct task *t, struct streams *s, const struct exec_args *args,
		  const struct fd_list *given, const struct secrets *secrets)
{
	*s = (struct streams){ { -1, -1, -1 }, { NO_RELAY, NO_RELAY, NO_RELAY }, NO_TERMINAL };
	if (args->live && given->count != STREAM_COUNT)
		return fail(t, E_WORKER_FAILED, "the exec worker got no descriptors to relay to");
	if (args->live && isatty(given->fd[STDOUT_FILENO]) &&
	    !terminal_open(t, &s->terminal, given->fd[STDOUT_FILENO],
			   args->foreground && isatty(given->fd[STDIN_FILENO])
				   ? given->fd[STDIN_FILENO]
				   : -1))
		return false;
	return (open_input(s, args, given) && open_output(s, STDOUT_FILENO, args, given, secrets) &&
		open_output(s, STDERR_FILENO, args, given, secrets)) ||
	       fail(t, E_SPAWN_FAILED, "cannot make the command's pipes: %s", strerror(errno));
}

void streams_release_child_ends(struct streams *s)
{
	for (int i = 0; i < STREAM_COUNT; i++)
		close_at(&s->child[i]);
}

void streams_pass_on_hangup(struct streams *s)
{
	if (s->terminal.master < 0 || !s->relays[STDOUT_FILENO].write_error)
		return;
	relay_free(&s->relays[STDIN_FILENO]);
	terminal_close(&s->terminal);
}

void streams_put_output(struct streams *s, json_object *result)
{
	static const char *const keys[STREAM_COUNT][2] = {
		[STDOUT_FILENO] = { "stdout", "stdoutTruncated" },
		[STDERR_FILENO] = { "stderr", "stderrTruncated" },
	};

	for (int i = STDOUT_FILENO; i < STREAM_COUNT; i++) {
		AUTO_BUF struct buf text = { 0 };
		const bool truncated = capture_finish(s->relays[i].capture, &text);

		put(result, keys[i][0], json_new_string_len(buf_str(&text), text.len));
		put_bool(result, keys[i][1], truncated);
		/* A reader that stops early, as head(1) does, is no failure. */
		if (s->relays[i].write_error && s->relays[i].write_error != EPIPE)
			put_string(result, "writeError", strerror(s->relays[i].write_error));
	}
}

void streams_close(struct streams *s)
{
	streams_release_child_ends(s);
	for (int i = 0; i < STREAM_COUNT; i++)
		relay_free(&s->relays[i]);
	terminal_close(&s->terminal);
}
