#include "workers/exec/io/job.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "ipc/base/text.h"

#define ASK_STATUS "\033[5n"
#define STATUS_OK "\033[0n"

enum {
	QUIET_MS = 50,
	MAX_WAIT_MS = 2000,
};

bool job_lead_session(const struct streams *s)
{
	sigset_t stops;

	if (s->terminal.keyboard < 0)
		return false;
	/* The command must not be able to stop the process that watches it. */
	sigemptyset(&stops);
	sigaddset(&stops, SIGTSTP);
	sigaddset(&stops, SIGTTIN);
	sigaddset(&stops, SIGTTOU);
	sigprocmask(SIG_BLOCK, &stops, NULL);
	return setsid() >= 0 && ioctl(s->terminal.slave, TIOCSCTTY, 0) == 0;
}

bool job_enter_foreground(const struct streams *s)
{
	signal(SIGTSTP, SIG_DFL);
	return setpgid(0, 0) == 0 && tcsetpgrp(s->terminal.slave, getpgrp()) == 0;
}

/*
 * A terminal answers in order. So once it has answered a question of ours, it has answered the
 * command's, however slow the line is. The command may have asked the same, hence the further wait.
 */
void job_discard_input(const struct streams *s)
{
	const int keyboard = s->terminal.keyboard;
	const int64_t deadline_ms = now_ms() + MAX_WAIT_MS;
	AUTO_BUF struct buf input = { .wipe = true };

	if (keyboard < 0)
		return;
	bool awaits_answer = !text_blank(getenv("TERM")) && !text_equal(getenv("TERM"), "dumb") &&
			     write_all(s->terminal.screen, ASK_STATUS, strlen(ASK_STATUS));

	while (now_ms() < deadline_ms &&
	       fd_readable(keyboard, awaits_answer ? deadline_ms : now_ms() + QUIET_MS)) {
		const ssize_t got = read(keyboard, buf_reserve(&input, KIB(1)), KIB(1));

		if (got <= 0)
			break;
		buf_resize(&input, input.len + (size_t)got);
		awaits_answer &= !memmem(input.data, input.len, STATUS_OK, strlen(STATUS_OK));
	}
	tcflush(keyboard, TCIFLUSH);
}

void job_suspend(struct streams *s)
{
	struct relay *screen = &s->relays[STDOUT_FILENO];
	const int64_t deadline_ms = now_ms() + MAX_WAIT_MS;

	if (s->terminal.keyboard < 0)
		return;
	while (now_ms() < deadline_ms && screen->source >= 0) {
		if (!relay_is_writing(screen) && !fd_readable(screen->source, now_ms() + QUIET_MS))
			redactor_flush_idle(screen->redactor, &screen->pending);
		if (!relay_is_writing(screen) && !fd_readable(screen->source, 0))
			break;
		relay_step(screen, false);
	}
	job_discard_input(s);
	tcsetattr(s->terminal.keyboard, TCSANOW, &s->terminal.saved);
	s->terminal.lent_keyboard = s->terminal.keyboard;
	s->terminal.keyboard = -1;
	relay_free(&s->relays[STDIN_FILENO]);
}

void job_resume(struct streams *s)
{
	struct terminal *terminal = &s->terminal;

	if (terminal->master < 0 || tcgetattr(terminal->lent_keyboard, &terminal->saved) != 0)
		return;
	struct termios raw = terminal->saved;

	cfmakeraw(&raw);
	if (tcsetattr(terminal->lent_keyboard, TCSADRAIN, &raw) != 0)
		return;
	terminal->keyboard = terminal->lent_keyboard;
	terminal->lent_keyboard = -1;
	s->relays[STDIN_FILENO].source = fcntl(terminal->keyboard, F_DUPFD_CLOEXEC, STREAM_COUNT);
	s->relays[STDIN_FILENO].sink = fcntl(terminal->master, F_DUPFD_CLOEXEC, STREAM_COUNT);
	terminal_copy_size(terminal);
}
