/* Finds what the text of a JavaScript, TypeScript, Python, Ruby or psql script imports. */
#ifndef WORKERS_REPO_IMPORT_SCAN_H
#define WORKERS_REPO_IMPORT_SCAN_H

enum {
	IMPORT_MAX_PATH_LEN = 1024,
};

enum import_kind {
	IMPORT_JAVASCRIPT,
	IMPORT_PYTHON,		/* a.b, as "a/b" */
	IMPORT_PYTHON_RELATIVE, /* ..a, as "./../a" */
	IMPORT_RUBY,
	IMPORT_PSQL,	      /* \i */
	IMPORT_PSQL_RELATIVE, /* \ir */
};

/* The path has 1 to IMPORT_MAX_PATH_LEN bytes, and lasts only for the call. */
typedef void import_visitor(void *context, enum import_kind kind, const char *path);

/* The suffixes of JavaScript and TypeScript files, ending with NULL. */
extern const char *const import_script_suffixes[];

/*
 * Visits each import of the file `name`. Comments and strings are searched too, since a surplus
 * import costs only a rebuild. A file of no other language counts as psql's, which has no one
 * suffix.
 */
void import_scan(const char *name, const char *text, import_visitor *visit, void *context);

#endif
