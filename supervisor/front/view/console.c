#include "supervisor/front/view/console.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "ipc/base/json_text.h"
#include "ipc/base/redact.h"
#include "ipc/base/signals.h"
#include "ipc/base/text.h"
#include "ipc/base/utf8.h"
#include "policy/enforce/descriptors.h"

#define MAX_FILE_BYTES MIB(32)

static bool stdout_has_colour, stderr_has_colour, stderr_is_terminal;

static bool is_file_flag(const char *argument)
{
	const size_t len = strcspn(argument, "=");

	if (text_starts(argument, "--tls"))
		return true;
	return text_starts(argument, "--") && len > 6 &&
	       strncasecmp(argument + len - 4, "file", 4) == 0 &&
	       (argument[len - 4] == 'F' || strchr("-_", argument[len - 5]));
}

void console_open(struct console *console, int argc, char **argv, int control, int sealed)
{
	int *kept = xcalloc((size_t)argc + 4, sizeof(*kept));
	sigset_t stop, resize;

	signals_fill_stop_set(&stop);
	sigemptyset(&resize);
	sigaddset(&resize, SIGWINCH);
	sigprocmask(SIG_BLOCK, &resize, NULL);
	*console = (struct console){ argc,
				     argv,
				     kept,
				     signalfd(-1, &stop, SFD_CLOEXEC),
				     signalfd(-1, &resize, SFD_CLOEXEC),
				     isatty(STDOUT_FILENO),
				     isatty(STDERR_FILENO),
				     tcgetpgrp(STDIN_FILENO) < 0 ||
					     tcgetpgrp(STDIN_FILENO) == getpgrp() };
	if (console->signals < 0 || console->resizes < 0)
		die("cannot watch for signals: %s", strerror(errno));
	const bool plain = !text_blank(getenv("NO_COLOR")) || text_equal(getenv("TERM"), "dumb");

	stdout_has_colour = console->is_terminal && !plain;
	stderr_is_terminal = console->shows_progress;
	stderr_has_colour = stderr_is_terminal && !plain;
	for (int i = 0; i < argc; i++)
		kept[i] = -EBADF;
	for (int i = 1; i < argc && !text_equal(argv[i], "--"); i++) {
		if (!is_file_flag(argv[i]))
			continue;
		const char *equals = strchr(argv[i], '=');
		const int at = equals ? i : i + 1;
		const char *path = equals ? equals + 1 : argv[at];

		if (!path)
			break;
		/* O_NONBLOCK, since a FIFO with no writer would block us with signals masked. */
		kept[at] = text_equal(path, "-")
				   ? STDIN_FILENO
				   : open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
		if (kept[at] < 0)
			kept[at] = -errno;
	}
	kept[argc] = control;
	kept[argc + 1] = console->signals;
	kept[argc + 2] = console->resizes;
	kept[argc + 3] = console->sealed = sealed;
	descriptors_keep_only(kept, (size_t)argc + 4);
}

int console_take_signal(int fd)
{
	struct signalfd_siginfo info;

	return read(fd, &info, sizeof(info)) == sizeof(info) ? (int)info.ssi_signo : 0;
}

bool console_read_all(int fd, int cancel_fd, size_t max_len, struct buf *text)
{
	for (ssize_t got = 1; got != 0;) {
		struct pollfd fds[] = { { fd, POLLIN, 0 }, { cancel_fd, POLLIN, 0 } };

		if (poll(fds, COUNT_OF(fds), -1) < 0 && errno == EINTR)
			continue;
		errno = fds[1].revents ? EINTR : EFBIG;
		if (fds[1].revents || text->len > max_len)
			return false;
		got = read(fd, buf_reserve(text, KIB(64)), KIB(64));
		if (got < 0 && errno != EAGAIN)
			return false;
		buf_resize(text, text->len + (got > 0 ? (size_t)got : 0));
	}
	return true;
}

static bool named_stdin_before(const struct console *console, int index)
{
	for (int i = 0; i < index; i++)
		if (console->files[i] == STDIN_FILENO)
			return true;
	return false;
}

static void refuse_file(struct task *t, const char *path, int error)
{
	if (error == EINTR)
		task_set_error(t, E_CANCELLED, "the call was cancelled");
	else if (error == EFBIG)
		task_set_error(t, E_INVALID_ARGUMENTS, "%s is larger than 32 MiB", path);
	else
		task_set_error(t, E_INVALID_ARGUMENTS, "cannot read %s: %s", path, strerror(error));
}

int console_file(struct task *t, const struct console *console, int index, const char *path)
{
	const int fd = console->files[index];

	if (fd == STDIN_FILENO && named_stdin_before(console, index))
		task_set_error(t, E_INVALID_ARGUMENTS, "only one flag can read stdin");
	else if (fd < 0)
		refuse_file(t, path, -fd);
	else
		return fd;
	return -1;
}

const char *console_read_file(struct task *t, const struct console *console, int index,
			      const char *path)
{
	AUTO_BUF struct buf text = { 0 };
	const int fd = console_file(t, console, index, path);
	size_t line = 0;

	if (fd < 0)
		return NULL;
	if (!console_read_all(fd, console->signals, MAX_FILE_BYTES, &text))
		refuse_file(t, path, errno);
	else if (!utf8_decode_file(&text, &line))
		task_set_error(t, E_INVALID_ARGUMENTS,
			       "line %zu of %s is not UTF-8 text; convert the file, as with iconv",
			       line, path);
	else
		return task_own(t, buf_take(&text), free);
	return NULL;
}

static void write_stdout(const struct buf *text)
{
	if (!write_all(STDOUT_FILENO, text->data, text->len) && errno != EPIPE)
		die("cannot write to stdout: %s", strerror(errno));
}

void console_paint(enum colour colour, const char *format, ...)
{
	const bool coloured = stdout_has_colour && colour != NO_COLOUR;
	AUTO_BUF struct buf painted = { 0 };
	va_list args;

	va_start(args, format);
	AUTO_FREE char *text = xvasprintf(format, args);
	va_end(args);
	if (coloured)
		buf_printf(&painted, "\033[%um", colour);
	utf8_add_printable(&painted, text, strlen(text));
	buf_add_str(&painted, coloured ? "\033[0m" : "");
	write_stdout(&painted);
}

void console_progress(void *context, const char *message)
{
	static size_t shown;
	AUTO_BUF struct buf line = { 0 };

	(void)context;
	if (shown > 0)
		buf_printf(&line, "\r%*s\r", (int)shown, "");
	shown = message ? strlen(message) : 0;
	utf8_add_printable(&line, message, shown);
	if (!write_all(STDERR_FILENO, line.data, line.len))
		return;
}

void console_note(const char *format, ...)
{
	AUTO_BUF struct buf line = { 0 };
	va_list args;

	va_start(args, format);
	AUTO_FREE char *text = xvasprintf(format, args);
	va_end(args);
	buf_add_str(&line, "pgsandbox: ");
	utf8_add_printable(&line, text, strlen(text));
	buf_add_char(&line, '\n');
	if (!write_all(STDERR_FILENO, line.data, line.len))
		return;
}

void console_note_lines(const json_object *lines)
{
	AUTO_BUF struct buf text = { 0 };

	for (size_t i = 0; i < json_count(lines); i++) {
		utf8_add_printable(&text, json_string_at(lines, i),
				   strlen(json_string_at(lines, i)));
		buf_add_char(&text, '\n');
	}
	if (!write_all(STDERR_FILENO, text.data, text.len))
		return;
}

void console_print_json(const struct console *console, json_object *json)
{
	AUTO_BUF struct buf text = { 0 };

	if (console->is_terminal)
		json_indent(&text, json_text(json));
	else
		utf8_add_printable(&text, json_text(json), strlen(json_text(json)));
	buf_add_char(&text, '\n');
	write_stdout(&text);
}

static void add_redacted(struct buf *out, const char *text)
{
	AUTO_BUF struct buf redacted = { 0 };

	text_add_redacted(&redacted, text);
	utf8_add_printable(out, buf_str(&redacted), redacted.len);
}

static void add_error_for_terminal(struct buf *out, const struct error *error)
{
	const size_t len = strlen(error->message);
	const bool plain = !stderr_has_colour;

	buf_add_str(out, plain ? "Error" : "\033[31mError\033[0m");
	if (get(error->details, "line"))
		buf_printf(out, " at line %" PRId64 ", column %" PRId64,
			   get_int(error->details, "line"), get_int(error->details, "column"));
	buf_add_str(out, ": ");
	add_redacted(out, error->message);
	buf_add_str(out, len > 0 && strchr(".?!", error->message[len - 1]) ? "\n" : ".\n");
	buf_add_str(out, plain ? "Hint: " : "\033[33mHint\033[0m: ");
	add_redacted(out, error->hint);
	buf_add_char(out, '\n');
}

int console_report(const struct task *t)
{
	AUTO_BUF struct buf text = { 0 };
	AUTO_BUF struct buf safe = { 0 };

	for (size_t i = 0; i < json_count(t->warnings); i++)
		buf_printf(&text, "pgsandbox: warning: %s\n", json_string_at(t->warnings, i));
	if (t->error.code != E_NONE && !stderr_is_terminal)
		buf_printf(&text, "pgsandbox: %s (%s)\n", t->error.message, t->error.hint);
	add_redacted(&safe, buf_str(&text));
	if (t->error.code != E_NONE && stderr_is_terminal)
		add_error_for_terminal(&safe, &t->error);
	return write_all(STDERR_FILENO, safe.data, safe.len) && t->error.code == E_NONE ? 0 : 1;
}
