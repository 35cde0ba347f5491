/*
 * What one process grants to another, or reports as granted: credentials, approvals and a command's
 * isolation. The receiver decodes each by its table, and acts only on the structure.
 */
#ifndef IPC_ARGS_GRANT_H
#define IPC_ARGS_GRANT_H

#include "ipc/wire/param.h"

/* What a sandbox has, and what its profile could give a new one. Only hints depend on it. */
struct sandbox_rights {
	bool superuser;
	bool managed;
	bool allows_create_database;
	struct strings_arg allowed_extensions;
};

/* The body of VERB_CREDENTIAL, to a SQL worker. The frame's secret is the password. */
struct sandbox_credential {
	struct object_arg options; /* libpq's, by keyword */
	struct object_arg files;   /* the contents of the TLS files, by libpq's keyword */
	const char *database_id;
	const char *created_at;
	int64_t wait_s;		 /* for a free connection */
	const char *login_state; /* NULL if the session may not be kept idle */
	struct sandbox_rights rights;
};

/* The body of VERB_SOURCE_CREDENTIAL and VERB_WRITE_CREDENTIAL. The options are in the secret. */
struct source_credential {
	const char *name;
	bool allow_superuser;
	bool masked; /* so the session may show none of its values */
	const char *search_path;
	struct object_arg files; /* the contents of the TLS files, by libpq's keyword */
};

/* The body of VERB_CREDENTIAL, to an exec worker. The secret holds the password and the URLs. */
struct command_credential {
	struct object_arg options; /* libpq's, by keyword */
	const char *clients;	   /* a folder of Postgres's client programs for PATH, or NULL */
	struct strings_arg extras; /* the names of its extra databases */
	struct sandbox_rights rights;
};

/* An exec worker's first reply, sent from inside its confinement. */
struct command_confinement {
	const char *tier;
	bool has_any_network; /* only for doctor */
	struct strings_arg dropped_variables;
	/* Only for an agent: */
	const char *worktree;
	const char *token_digest;
};

/* The reply to VERB_READ_SETTINGS. */
struct source_settings {
	bool allow_writes; /* on at least one source */
};

/* The reply to VERB_PROPOSE_WRITE, VERB_CHECK_WRITE and VERB_SHOW_WRITE. */
struct write_status {
	struct object_arg write; /* its description, for people */
	bool approved;
	bool terminal_only; /* a client's own prompt cannot approve it */
	int64_t seconds_left;
};

extern const struct params sandbox_credential_params, source_credential_params,
	command_credential_params, command_confinement_params, source_settings_params,
	write_status_params;

#endif
