/*
 * libpq's connection options. Passwords and keys are kept apart from the other values, each in a
 * struct secret, so that code which walks through the options cannot leak one.
 */
#ifndef WORKERS_PG_OPTIONS_H
#define WORKERS_PG_OPTIONS_H

#include "ipc/base/task.h"

enum {
	PG_MAX_OPTIONS = 80,
};

/* The value for a file option that keeps libpq from using its default in the home directory. */
#define PG_NO_FILE "/dev/null/none"

/* The keywords whose values are secret. */
enum pg_secret {
	PG_PASSWORD,
	PG_SSLPASSWORD,
	PG_SCRAM_CLIENT_KEY,
	PG_SCRAM_SERVER_KEY,
	PG_OAUTH_CLIENT_SECRET,
	PG_SECRET_COUNT
};

extern const char *const pg_secret_keys[PG_SECRET_COUNT];

/* Who chose a connection's options, which decides what is checked once it is open. */
enum pg_origin {
	PG_OURS,	 /* pgsandbox, for an admin or a sandbox's role */
	PG_NAMED_SOURCE, /* the user, in the configuration */
	PG_CALLERS_URL,	 /* a tool's caller, who must not log in as the user by peer or trust */
};

/* A set of options. It borrows all that it points to, and a zeroed struct is an empty set. */
struct pg_options {
	const char *keys[PG_MAX_OPTIONS];
	const char *values[PG_MAX_OPTIONS];
	size_t count;
	const struct secret *secrets[PG_SECRET_COUNT]; /* NULL where unset */
	const struct pg_timeout *timeout;	       /* NULL to fail at once on a full server */
	enum pg_origin origin;
	bool distrusted; /* the server may be hostile, so no query waits for it without limit */
	const char *search_path; /* from a URL parameter that libpq lacks; may be NULL */
};

/* Sets an option, or unsets it if `value` is NULL. A secret keyword is a fatal error. */
void pg_option_set(struct pg_options *options, const char *key, const char *value);
/* Sets an option unless it already has a value. */
void pg_option_default(struct pg_options *options, const char *key, const char *value);
/* Returns an option's value, or NULL if it is unset or empty. A secret keyword is a fatal error. */
const char *pg_option(const struct pg_options *options, const char *key);
/* Copies a value for any keyword, secret or not, into the task, unless the option has a value. */
void pg_option_import(struct task *t, struct pg_options *options, const char *key,
		      const char *value);
/* Returns a copy of the keywords and secrets that lives as long as the task. */
struct pg_options pg_options_copy(struct task *t, const struct pg_options *options);
/* Returns the environment variable from which libpq reads a keyword, or NULL if there is none. */
const char *pg_option_variable(struct task *t, const char *key);

/*
 * Appends all options, secrets included, to the bytes of a frame's secret. Each key and each value
 * ends with a NUL, and an empty key ends the list.
 */
void pg_options_pack(const struct pg_options *options, struct buf *out);
/* Reads packed options at *offset, and moves *offset past them. False if they are malformed. */
MUST_USE bool pg_options_unpack(struct task *t, const struct secret *packed, size_t *offset,
				struct pg_options *options);

#endif
