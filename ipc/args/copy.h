/* The inputs of the tools that copy databases, and of the dump worker. */
#ifndef IPC_ARGS_COPY_H
#define IPC_ARGS_COPY_H

#include "ipc/args/common.h"

/* The inputs of all the copying tools. Each tool's table fills the members that it needs. */
struct copy_args {
	struct selector selector; /* only `target` is set, if the tool names no sandbox */
	struct sandbox_spec spec;
	int64_t timeout_seconds;
	/* Of a clone */
	const char *source_url;
	const char *source;
	const char *dump_path; /* the front has it opened, and sends the descriptor */
	const char *repo_path;
	bool schema_only;
	struct strings_arg exclude_extensions;
	struct strings_arg exclude_table_data;
	struct object_arg subset;
	bool dry_run;
	/* Of a template */
	const char *template_name;
	const char *created_by;
	const char *notes;
	const char *key;
	bool replace;
	struct object_arg built_from;
	bool migrated; /* the front turns this into a template's id */
	/* Of a reset */
	bool empty;
	/* Of the origin of a command's leases */
	int64_t worker; /* the command's */
	bool fresh;	/* the sandbox was made for the command, by `spec` and `template_name` */
};

/*
 * A request to the dump worker. The frame's secret holds the connection options, and its descriptor
 * is the archive.
 */
struct dump_args {
	int64_t source_major;
	int64_t target_major;
	bool keep_grants; /* of every role; otherwise only those of PUBLIC */
	/* To dump */
	bool schema_only;
	struct strings_arg exclude_table_data;
	/* the database is a private copy, so FORCE ROW LEVEL SECURITY may be lifted for the dump */
	bool lift_forced;
	/* To read rows */
	struct object_arg subset;
	struct object_arg mask;
	bool dry_run;		 /* only list what the mask would do */
	const char *source;	 /* its name, or NULL for a caller's URL */
	const char *search_path; /* the schema that its URL names, quoted; or NULL */
	bool allow_superuser;
	int64_t time_left_ms;
	/* To restore */
	struct strings_arg skip_extensions;
	struct strings_arg skip_schemas;
	struct object_arg settings; /* of the source's sessions, by name */
	/* leave FORCE ROW LEVEL SECURITY off, so that the new owner sees all rows */
	bool show_all_rows;
	/* the source has no schema public, which an archive does not record */
	bool lacks_public;
	struct array_arg forced; /* [schema, table] for each table whose FORCE was lifted */
	/* set only if the rows are masked: {schema, owner, name} of each CHECK on such a column */
	struct array_arg relaxed_checks;
	/* For a superuser's sandbox */
	bool faithful;	      /* owners, grants and the database's own settings are kept */
	const char *own_role; /* the role of the sandbox that is the source, or NULL */
	struct object_arg globals;
	struct object_arg event_triggers; /* to enable again, as a faithful restore listed them */
	/* To load a caller's dump */
	struct object_arg survey;
};

/* What a dump worker found in a caller's dump. All of it is the dump's own word. */
struct dump_survey {
	const char *format;
	bool spooled;	 /* the dump is now in the scratch file */
	int64_t major;	 /* of the server that was dumped, or 0 */
	bool is_cluster; /* pg_dumpall wrote it */
	struct strings_arg other_databases;
	/* Of the database that becomes the sandbox's */
	const char *database; /* NULL if the dump does not name it */
	struct object_arg locale;
	struct object_arg extensions; /* with the schema of each, or null */
	bool has_rows;		      /* that pg_dump wrote */
};

extern const struct params dump_params, dump_survey_params;

/* In a dump worker's VERB_LAUNCH, each path has one of these bytes before it and a NUL after. */
enum {
	LAUNCH_TLS_FILE = 't',
	LAUNCH_BIN_DIR = 'b',
	LAUNCH_SOCKET = 's', /* or @NAME, for an abstract socket */
};

#endif
