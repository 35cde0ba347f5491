/*
 * Editors for JSON and TOML that change one value of a document and keep every other byte, comments
 * included. They work on text in memory. A path is a list of keys that ends with NULL. An error
 * gives the line number and quotes nothing, since the text may hold secrets.
 */
#ifndef SUPERVISOR_SETUP_EDIT_SYNTAX_H
#define SUPERVISOR_SETUP_EDIT_SYNTAX_H

#include "ipc/base/task.h"

struct syntax {
	/* Sets *value to the value at `path`, which the task owns, or to NULL. */
	bool (*get)(struct task *t, const struct buf *text, const char *const *path,
		    json_object **value);
	/* Sets a value of strings, integers, arrays and objects. An equal one is left as written.
	 */
	bool (*set)(struct task *t, struct buf *text, const char *const *path, json_object *value);
	bool (*remove)(struct task *t, struct buf *text, const char *const *path);
};

/* JSON with comments and trailing commas; and TOML 1.0, with what 1.1 adds. */
extern const struct syntax syntax_jsonc, syntax_toml;

/* The rest is shared by the two editors. A position is an offset into the text. */

/* Returns the position after the byte order mark, or 0 if there is none. */
size_t syntax_start(const struct buf *text);
/* Returns the line ending of the text's first line. */
const char *syntax_newline(const struct buf *text) NEVER_NULL;
size_t syntax_line_start(const struct buf *text, size_t at);
/* Returns the spaces and tabs that begin the line at `at`. The task owns them. */
const char *syntax_indent(struct task *t, const struct buf *text, size_t at) NEVER_NULL;
/* Replaces the bytes from `from` up to `to`. */
void syntax_splice(struct buf *text, size_t from, size_t to, const char *replacement);
/* Wraps `value` in one object for each key of `path`. The task owns the result. */
json_object *syntax_nest(struct task *t, const char *const *path, json_object *value);
/* Sets an error that gives the line of position `at`, and returns false. */
bool syntax_refuse(struct task *t, const struct buf *text, size_t at, const char *what);

#endif
