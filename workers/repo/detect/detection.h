/* What the steps of detecting a repository's migrator share. detect.c takes those steps. */
#ifndef WORKERS_REPO_DETECT_DETECTION_H
#define WORKERS_REPO_DETECT_DETECTION_H

#include "workers/repo/files/files.h"

/* How a migrator's program is started, and so which lock files pin it. */
enum toolchain {
	TOOLCHAIN_NONE,
	TOOLCHAIN_PYTHON,
	TOOLCHAIN_NODE,
	TOOLCHAIN_RUBY,
	TOOLCHAIN_MAVEN,
	TOOLCHAIN_GRADLE,
	TOOLCHAIN_GO,
};

/* Where a migrator's command runs. */
enum runs_in {
	RUNS_AT_MARKER,	 /* the folder that the marker's pattern is relative to */
	RUNS_AT_PACKAGE, /* the nearest folder at or above that one which has a package.json */
	RUNS_AT_TOP, /* the repository; the marker is a migration, and its folder holds the rest */
};

struct detection;

/*
 * One way to recognise and run a migrator. A list is one string, with spaces between its items.
 * Paths and patterns are relative to the folder in which the command runs.
 */
struct migrator {
	const char *name;
	const char *markers;  /* patterns, one of which the end of a file's path must match */
	const char *evidence; /* text that this file must contain, or NULL */
	const char *dialect;  /* a setting which, if the file has it, must name Postgres */
	enum runs_in runs_in;
	enum toolchain toolchain;
	const char *command; /* {marker} and {folder} stand for those paths; NULL for plain SQL */
	const char *push;    /* the command for a project that keeps no migrations, or NULL */
	const char *folders; /* where the migrations usually are */
	const char *folder_keys; /* the marker's settings that may name other folders */
	const char *inputs;	 /* patterns of other files that the command reads */
	const char *settings; /* patterns of the files, besides the marker, that name the server */
	const char *env;      /* NAME=value */
	const char *seed; /* a path that shows a seed, and then the command that would load it */
	const char *superuser;	       /* why the project needs one, or NULL */
	const char *creates_databases; /* why it needs that right, or NULL */
	bool finds_server; /* it reaches the sandbox, whatever the project's settings say */
	bool needs_folder; /* the marker means nothing without migrations */
	int rank;	   /* it counts only if no migrator of a lower rank is found */
	void (*adjust)(struct detection *d); /* for what the other columns cannot say */
};

extern const struct migrator migrators[]; /* ends with a NULL name */

/* Paths are relative to the repository, which is ".". The task owns every member. */
struct detection {
	struct task *task;
	const struct repo *repo;
	const struct migrator *migrator;
	const char *marker;
	const char *marker_text;  /* without comments */
	const char *directory;	  /* in which the command runs */
	json_object *files;	  /* all that are beneath it */
	json_object *folders;	  /* of migrations */
	json_object *settings;	  /* the files that name the server */
	const char *command;	  /* the row's, unless adjust() has changed it */
	enum toolchain toolchain; /* likewise */
	const char *script;   /* of package.json; `command` then has only its further arguments */
	json_object *values;  /* for project.json */
	json_object *reasons; /* sentences for the user */
};

/* Returns the items of a list, which may be NULL, ending with NULL. The task owns them. */
const char **detect_words(struct task *t, const char *list) NEVER_NULL;
/* Returns the path of `name` in `dir` if that exists within the repository, or else NULL. */
const char *detect_path(const struct detection *d, const char *dir, const char *name);
/* Returns the nearest folder at or above d->directory that has `name`, or NULL. */
const char *detect_above(const struct detection *d, const char *name);
/* Returns the folder that holds `path`. */
const char *detect_parent(struct task *t, const char *path) NEVER_NULL;
/* Returns the way from d->directory to `path`. */
const char *detect_relative(const struct detection *d, const char *path) NEVER_NULL;
/* Returns whether the last parts of `path` match the pattern, and sets *start to the first. */
bool detect_matches(const char *path, const char *pattern, const char **start);
/* Returns a file's text, which `owner` owns. It is empty if `path` is NULL or cannot be read. */
char *detect_read_raw(struct task *owner, const struct repo *repo, const char *path) NEVER_NULL;
/* The same, without comments. */
char *detect_read(struct task *owner, const struct repo *repo, const char *path) NEVER_NULL;

/* Adds a string to an array of d->values, unless it is there. Returns whether it was added. */
bool detect_add(const struct detection *d, const char *key, const char *item);
/* Adds a path, which may be NULL, to migrationPaths. */
void detect_add_path(const struct detection *d, const char *path);
void detect_set_env(const struct detection *d, const char *name, const char *value);
/* Sets superuser or allowCreateDatabase, with the reason, unless it is set already. */
void detect_need(const struct detection *d, const char *key, const char *why);
#define detect_explain(d, ...) push_string((d)->reasons, task_printf((d)->task, __VA_ARGS__))

/* Sets migrationCommand, and adds the toolchain's lock files to migrationPaths. */
void toolchain_set_command(const struct detection *d);
/* Returns `words`, as the toolchain would start them. */
json_object *toolchain_command(const struct detection *d, const char *words) NEVER_NULL;
/* Sets the variables through which d->settings look for a database, or warns that there is none. */
void connection_detect(const struct detection *d);
/* Sets what the migrations need: extensions, or a superuser. */
void needs_detect(const struct detection *d);

#endif
