/* The inputs of the tools that run commands, and of the exec worker. */
#ifndef IPC_ARGS_EXEC_H
#define IPC_ARGS_EXEC_H

#include "ipc/args/common.h"

enum {
	MAX_OUTPUT_BYTES = 8000,
	MAX_ENV_ALIASES = 16,
	MAX_EXTRA_DATABASES = 8,
};

/* What to keep of a command's output. */
struct output_options {
	bool strip_ansi;
	bool suppress_docker;
	int64_t stdout_limit;
	int64_t stderr_limit;
	struct optional_int tail_lines;
};

/* The further databases that a command gets. */
struct lease_options {
	bool first;
	struct strings_arg extra_names;
};

struct command_args {
	struct selector selector;
	const char *repo_path;
	struct strings_arg command;
	int64_t timeout_seconds;
	const char *stdin_text;
	struct strings_arg env_names;
	const char *url_scheme;
	const char *connection_mode;
	struct output_options output;
	bool migrated;
	const char *template_name;
	struct object_arg env;
	struct strings_arg capture;
	struct sandbox_spec spec; /* for a tool that may create a sandbox */
	struct lease_options lease;
	bool keeps_repo; /* no input: the tool leaves the repository as it found it */
};

/*
 * A request to the exec worker. The frame may carry the caller's stdin, and with `live` also the
 * caller's stdout and stderr.
 */
struct exec_args {
	struct strings_arg command;
	struct optional_int timeout_seconds;
	const char *stdin_text;
	struct strings_arg env_names;
	const char *url_scheme;
	struct object_arg env;
	struct object_arg project_env; /* the env of project.json */
	const char *directory;	       /* to run in, relative to the repository */
	bool local_container;
	struct output_options output;
	bool live;
	bool observed;			/* the command connects through an observer */
	bool leases;			/* the command gets PGSANDBOX_LEASE_URL */
	bool leases_first;		/* and its database is copied before it starts */
	struct strings_arg extra_names; /* the variables for its extra databases */
	/* the caller is in the terminal's foreground, so the command may read the keyboard */
	bool foreground;
	int64_t endpoint_port; /* of an agent's endpoint; 0 for any other command */
};

/* In VERB_GUARD_PATHS, each entry has one of these bytes before it and a NUL after. */
enum guard {
	GUARD_HIDE = 'h',
	GUARD_INSTALLATION = 'i', /* a bin directory of Postgres */
	GUARD_SHOW = 'r',	  /* a file that connecting to the sandbox takes */
	GUARD_SOCKET = 's',	  /* the socket of the sandbox's server */
	GUARD_SERVER = 'a',	  /* its HOST:PORT */
};

/* Returns the entry after `at`, or the first if `at` is NULL. Returns NULL after the last. */
const char *guard_next(const struct buf *guards, const char *at);

extern const struct params command_params, run_command_params, validate_params, exec_params;

#define REPO_PATH_HELP "The repository's directory; best given as an absolute path."
#define URL_SCHEME_HELP "A scheme for the URL other than postgresql, such as postgresql+psycopg2."

extern const char *const connection_modes[];

/* clang-format off */
#define URL_PARAMS(args, names, scheme, mode) \
	{ PARAM("databaseUrlEnvNames", args, names), .item_flag = "database-url-env", \
	  .max = 100000, .range_code = E_INVALID_ENV_ALIAS, \
	  .help = "Variables to hold the URL, besides DATABASE_URL." }, \
	{ PARAM("databaseUrlScheme", args, scheme), .help = URL_SCHEME_HELP }, \
	{ PARAM("connectionMode", args, mode), .choices = connection_modes, \
	  .help = "localContainer gives a URL for use inside a Docker container." }
#define LEASE_PARAMS(args, at) \
	{ PARAM("leases", args, at.first), \
	  .help = "Copy the database for PGSANDBOX_LEASE_URL before the command starts." }, \
	{ PARAM("extraDatabases", args, at.extra_names), .item_flag = "extra-database", \
	  .max = MAX_EXTRA_DATABASES, .help = "Variables that each get a further, empty database." }
/* clang-format on */

/* Checks that a command names a program, and is within the size limits. */
MUST_USE bool command_check_bounds(struct task *t, const json_object *command);
/*
 * Checks a tool's command: its size, that it runs no shell or launcher, and that no argument is
 * empty or holds a line end.
 */
MUST_USE bool command_check(struct task *t, const json_object *command);
/* Checks that a variable of this name may be set to the sandbox's URL. */
MUST_USE bool env_name_check(struct task *t, const char *name);
/* Checks an array of such variables' names, which may be NULL. */
MUST_USE bool env_names_check(struct task *t, const json_object *names);
/* Whether a name is one that libpq reads, or that a later libpq might. */
bool env_name_is_libpq(const char *name);
/* Checks the input `env`, which may be NULL: it sets no variable of ours, libpq's or the loader's.
 */
MUST_USE bool env_check(struct task *t, const json_object *env);
/* Checks the value of databaseUrlScheme, which may be NULL. */
MUST_USE bool url_scheme_check(struct task *t, const char *scheme);

#endif
