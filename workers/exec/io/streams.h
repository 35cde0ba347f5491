/* Connects a command's stdin, stdout and stderr to pipes, a pseudo-terminal or the caller's own. */
#ifndef WORKERS_EXEC_IO_STREAMS_H
#define WORKERS_EXEC_IO_STREAMS_H

#include <termios.h>

#include "ipc/wire/channel.h"
#include "workers/exec/io/relay.h"

enum {
	STREAM_COUNT = 3
};

/* A pseudo-terminal between the user's terminal and a command, which never gets the real one. */
struct terminal {
	int master; /* -1 if there is none */
	int slave;
	int screen;	   /* the user's terminal, for output; borrowed */
	int keyboard;	   /* the user's terminal, for input, in raw mode; or -1 */
	int lent_keyboard; /* that, while the command is suspended; or -1 */
	struct termios saved;
};

#define NO_TERMINAL \
	((struct terminal){ \
		.master = -1, .slave = -1, .screen = -1, .keyboard = -1, .lent_keyboard = -1 })

/* Both arrays are indexed by descriptor number. */
struct streams {
	int child[STREAM_COUNT]; /* the command's ends */
	struct relay relays[STREAM_COUNT];
	struct terminal terminal;
};

/*
 * Opens the three streams. `given` holds the caller's own descriptors, if it sent any. Call
 * streams_close() even after a failure.
 */
MUST_USE bool streams_open(struct task *t, struct streams *s, const struct exec_args *args,
			   const struct fd_list *given, const struct secrets *secrets);
/* Closes our copies of the command's ends, once the command has been forked. */
void streams_release_child_ends(struct streams *s);
/* Closes the command's terminal if the user's is gone, so that its writes cannot block for ever. */
void streams_pass_on_hangup(struct streams *s);
/* Adds stdout and stderr, and whether each was truncated, to the result. */
void streams_put_output(struct streams *s, json_object *result);
void terminal_copy_size(const struct terminal *terminal);
void streams_close(struct streams *s);

#endif
