/* The groups of inputs that many tools share. */
#ifndef IPC_ARGS_COMMON_H
#define IPC_ARGS_COMMON_H

#include "ipc/wire/param.h"

/* Chooses a server. */
struct target {
	const char *profile;
	const char *postgres_version;
};

/* Chooses a sandbox, or a source in its place. */
struct selector {
	struct target target;
	const char *database_id;
	const char *database_name;
	const char *source; /* only READABLE_PARAMS sets this */
	/* The front turns these two into database_id before a tool runs. */
	const char *name;
	const char *repo_path;
};

enum {
	SANDBOX_ID_LEN = 36,
	MAX_TIMEOUT_S = 600,
	SOURCE_TIMEOUT_S = 5 /* of a call to a source, unless the caller says otherwise */
};

/* The properties of a sandbox that is to be created. */
struct sandbox_spec {
	const char *name_hint;
	struct optional_int ttl_minutes;
	const char *owner;
	struct object_arg labels;
	bool allow_create_database;
	struct strings_arg extensions;
	const char *locale;
	bool dedicated;
	bool superuser;
	struct object_arg server_settings;
	bool include_credentials; /* only CREDENTIALS_PARAM sets this, and only the front reads it
				   */
	bool for_one_command;	  /* it is meant to end with a command; with-database sets this */
	bool is_scratch;	  /* an internal, temporary sandbox; no input sets this */
};

/* clang-format off */
#define TARGET_PARAMS(args, at) \
	{ PARAM("profile", args, at.profile), \
	  .help = "A profile from list_profiles, or auto; usually left out." }, \
	{ PARAM("postgresVersion", args, at.postgres_version), \
	  .help = "A Postgres major such as 17, to choose the profile by version." }

/* The selector of a tool that has a repoPath of its own. */
#define SELECTOR_IN_REPO_PARAMS(args, at) \
	{ PARAM("databaseId", args, at.database_id), \
	  .help = "The sandbox's id, or its first 8+ characters." }, \
	{ PARAM("databaseName", args, at.database_name), \
	  .help = "Its database's name, in place of its id." }, \
	{ PARAM("name", args, at.name), .help = "Or a named sandbox of repoPath, such as dev." }, \
	TARGET_PARAMS(args, at.target)

#define SELECTOR_PARAMS(args, at) \
	SELECTOR_IN_REPO_PARAMS(args, at), \
	{ PARAM("repoPath", args, at.repo_path), .max = 4096, .help = "The worktree that has name." }

#define CREDENTIALS_PARAM(args, at) \
	{ PARAM("includeCredentials", args, at.include_credentials), \
	  .help = "Also return the URLs with their password." }

#define READABLE_PARAMS(args, at) \
	SELECTOR_PARAMS(args, at), \
	{ PARAM("source", args, at.source), \
	  .help = "A source from list_profiles, in place of a sandbox; read-only." }

#define SPEC_PARAMS(args, at) \
	{ PARAM("nameHint", args, at.name_hint), \
	  .help = "What the sandbox is for; becomes part of its name." }, \
	{ PARAM("ttlMinutes", args, at.ttl_minutes), .min = 1, .range_code = E_INVALID_TTL, \
	  .help = "Minutes until cleanup may delete it; the profile sets the default." }, \
	{ PARAM("owner", args, at.owner), .help = "Who it belongs to, for filters and quotas." }, \
	{ PARAM("labels", args, at.labels), .item_flag = "label", \
	  .help = "Any JSON object, for filters." }, \
	{ PARAM("extensions", args, at.extensions), .item_flag = "extension", \
	  .range_code = E_INVALID_EXTENSIONS, .help = "Up to 25 extensions to install." }, \
	{ PARAM("locale", args, at.locale), .max = 128, \
	  .help = "How text sorts: en-US (ICU), en_US.UTF-8 (libc) or C. A copy keeps its source's." }, \
	{ PARAM("allowCreateDatabase", args, at.allow_create_database), \
	  .help = "Give the role CREATEDB, as Django's tests and Prisma's migrations need." }, \
	{ PARAM("dedicated", args, at.dedicated), .help = "Give it a Postgres cluster of its own." }, \
	{ PARAM("superuser", args, at.superuser), \
	  .help = "Make its role a superuser, as roles and most extensions need. Implies dedicated." }, \
	{ PARAM("serverSettings", args, at.server_settings), .item_flag = "server-setting", \
	  .max = KIB(16), .help = "Such as wal_level or shared_preload_libraries. Implies dedicated." }
/* clang-format on */

/* The keys of a request for a sandbox. create_database has more inputs than these. */
extern const struct params create_params;

/* Returns the selector as the keys of a request to the admin worker. The task owns the object. */
json_object *selector_to_json(struct task *t, const struct selector *selector) NEVER_NULL;
bool selector_names_sandbox(const struct selector *selector);
/* Checks the name of a named sandbox. */
MUST_USE bool selector_check_name(struct task *t, const char *name);
/* Returns whether `id` could be an id, or enough of its start to stand for one. */
bool selector_is_id_prefix(const char *id);
/* Fails if a source comes with any of the keys that choose a sandbox or its server. */
MUST_USE bool selector_check_source(struct task *t, const struct selector *selector);

#endif
