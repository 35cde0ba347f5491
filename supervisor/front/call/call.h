/*
 * Tools, and the state of one call of a tool, whether it came over MCP or from the command line. A
 * tool fills in the call, and call_envelope() turns the call into the JSON that the caller sees.
 */
#ifndef SUPERVISOR_FRONT_CALL_CALL_H
#define SUPERVISOR_FRONT_CALL_CALL_H

#include "ipc/args/common.h"

/* The answer to call.ask_person(). */
enum approval {
	APPROVAL_UNAVAILABLE, /* no person can be asked, or none answered */
	APPROVAL_WITHHELD,    /* declined, dismissed, or not ticked */
	APPROVAL_GIVEN,
	APPROVAL_ASKED, /* the tool must fail; the client calls again with the answer */
};

struct call {
	struct task task;
	int cancel_fd;	    /* becomes readable, and stays so, when the caller gives up */
	json_object *input; /* checked against the tool's params before the tool runs */
	const void *args;   /* the input, decoded by those params */
	int file;	    /* borrowed: an input's file, to go with a slow request; or -1 */
	const json_object *input_paths; /* by key, the file that the shell read an input from */
	const char *summary;		/* one sentence about a success */
	/* Receives messages about slow work, and then NULL once the work ends. May be NULL. */
	void (*on_progress)(void *context, const char *message);
	/* Asks the client's user to approve something. NULL if the client cannot ask. */
	enum approval (*ask_person)(struct call *c, const char *question, int64_t timeout_ms);
	void *context; /* for on_progress and ask_person */
	bool holds_reply_permit;
	const char *database_id; /* for the log, if neither input nor result has the id */
	int exit_status;	 /* for the CLI, if it is not simply 0 or 1 */
	/* The next four are set by workflow tools. */
	json_object *handle;	      /* the detail handle of a success */
	bool has_result;	      /* the result is shown despite an error */
	json_object *changed_objects; /* counts of added, removed and changed objects */
	const char *changes_unknown;  /* why there are no counts; may be NULL */
	const struct tool *tool;
	json_object *envelope; /* of an operation, or from PGSANDBOX_URL, to be relayed whole */
	bool relays_failure;   /* the operation failed, which is not this call's error */
};

/* What a tool may do. MCP's annotations are derived from this, so the order matters. */
enum effect {
	EFFECT_READS,
	EFFECT_ADDS,	 /* makes something new each time */
	EFFECT_FETCHES,	 /* makes something new, and may contact any server */
	EFFECT_ADJUSTS,	 /* changes something, but loses no data */
	EFFECT_DESTROYS, /* loses data, but a second call loses no more */
	EFFECT_ANY,	 /* does whatever the caller's SQL does */
	EFFECT_RUNS,	 /* runs a program, which can also reach the network */
};

/* The groups that PGSANDBOX_TOOLS can name. */
enum tool_group {
	GROUP_CORE,
	GROUP_SCHEMA,
	GROUP_MIGRATIONS,
	GROUP_REPO,
	GROUP_COPIES,
	GROUP_UPKEEP,
	GROUP_INSIGHT,
	GROUP_WRITES,
	GROUP_COUNT
};

/* A tool. Each is defined beside its handler in tools/, and has a row in ipc/args/tools.def. */
struct tool {
	const char *name; /* also in logs, metrics and telemetry */
	enum tool_group group;
	const char *help;   /* its first sentence stands alone in lists */
	const char *result; /* the result's keys, in Markdown, for the reference */
	enum effect effect;
	bool workflow; /* its envelope has changedObjects and a handle */
	const struct params *params;
	/* Fills task.result and calls call_done(), or fails. */
	bool (*run)(struct call *c);
	/* Prints the result for a person at a terminal. If NULL, the envelope is printed. */
	void (*show)(const struct call *c);
	bool shows_in_pipe; /* also to a pipe, as `pgsandbox tool-name` without --input or --set */
};

#define AUTO_CALL __attribute__((cleanup(call_free)))

/* Returns an empty call. `cancel_fd` is -1 if the call cannot be cancelled. */
struct call call_new(int cancel_fd);
void call_free(struct call *c);
/* Returns whether the call's envelope reports a failure. */
bool call_failed(const struct call *c);
bool call_cancelled(const struct call *c);
/* Fails with E_CANCELLED if the call has been cancelled. */
bool call_check_not_cancelled(struct call *c);
/* Returns the sandbox or source that the call's input names. */
struct selector call_selector(const struct call *c);
/* Sets the summary of a successful call, and returns true. */
bool call_done(struct call *c, const char *format, ...) PRINTF(2, 3);
/*
 * Waits for a permit to hold a worker's reply, which can take tens of megabytes until it has been
 * sent on. Only a few calls have a permit at once. call_free() releases the permit too.
 */
void call_hold_reply(struct call *c);
void call_release_reply(struct call *c);
/* Returns counts of zero for changed_objects. The call owns them. */
json_object *call_no_changes(struct call *c) NEVER_NULL;
/* Sets the detail handle of a successful call, and returns the handle for more keys. */
json_object *call_handle(struct call *c, const char *type) NEVER_NULL;

/* Returns the envelope: ok, summary, result, warnings and errors. The call owns it. */
json_object *call_envelope(struct call *c) NEVER_NULL;

#endif
