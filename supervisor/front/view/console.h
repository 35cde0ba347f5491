/*
 * The front's terminal and command line. All output for people goes through here, so that control
 * characters in data are escaped and cannot steer a terminal.
 */
#ifndef SUPERVISOR_FRONT_VIEW_CONSOLE_H
#define SUPERVISOR_FRONT_VIEW_CONSOLE_H

#include "ipc/base/task.h"

struct console {
	int argc;
	char **argv;
	int *files;	  /* for each argument that names a file: its descriptor, or minus errno */
	int signals;	  /* readable once we have been asked to end */
	int resizes;	  /* readable when the window has changed */
	bool is_terminal; /* stdout is a terminal */
	bool shows_progress; /* stderr is a terminal */
	bool is_foreground;  /* we are not a background job of stdin's terminal */
	int sealed;	     /* the secrets, in the setup process; otherwise -1 */
};

/*
 * Opens the file that each --*-file or --tls-* flag names, since the front's policy will forbid
 * that. Then closes every other inherited descriptor except stdio, `control` and `sealed`.
 */
void console_open(struct console *console, int argc, char **argv, int control, int sealed);

/* Returns the descriptor of the file that argv[index] names, or fails with -1; "-" is stdin. */
MUST_USE int console_file(struct task *t, const struct console *console, int index,
			  const char *path);
/* Returns the text of the file that argv[index] names, as UTF-8; "-" is stdin. The task owns it. */
MUST_USE const char *console_read_file(struct task *t, const struct console *console, int index,
				       const char *path);

/* Reads `fd` to its end. Fails with errno: EINTR once cancelled, and EFBIG past `max_len`. */
MUST_USE bool console_read_all(int fd, int cancel_fd, size_t max_len, struct buf *text);

/* Reads one signal from `signals` or `resizes`, and returns its number, or 0. */
int console_take_signal(int fd);

enum colour {
	NO_COLOUR,
	RED = 31,
	GREEN,
	YELLOW,
};

/* Prints to stdout. */
#define console_print(...) console_paint(NO_COLOUR, __VA_ARGS__)
/* Prints to stdout in colour, except in a pipe and under NO_COLOR or TERM=dumb. */
void console_paint(enum colour colour, const char *format, ...) PRINTF(2, 3);
/* Shows progress on one line of stderr, which a NULL message clears. Suits call.on_progress. */
void console_progress(void *context, const char *message);
/* Prints one line to stderr, after the program's name. */
void console_note(const char *format, ...) PRINTF(1, 2);
/* Prints lines to stderr as they are, for a report that must stay out of a command's stdout. */
void console_note_lines(const json_object *lines);
/* Prints JSON to stdout: indented on a terminal, and otherwise on one line. */
void console_print_json(const struct console *console, json_object *json);
/* Prints the task's warnings and error to stderr, and returns the exit status. */
int console_report(const struct task *t);

#endif
