/*
 * Picks facts out of a project's source and settings, in any language, without parsing it. These
 * are guesses: what they return is checked against the repository, and shown to the user.
 */
#ifndef WORKERS_REPO_DETECT_CODE_H
#define WORKERS_REPO_DETECT_CODE_H

#include "ipc/base/task.h"

enum {
	CODE_MAX_VALUES = 64,
};

/* Blanks the comments that begin a line and, in SQL, those that end one. */
void code_blank_comments(char *text, bool is_sql);
/*
 * Appends each path that `key` is set to, up to CODE_MAX_VALUES. It reads key = a, key: "a",
 * key: ["a", "b"], key: join(here, "a", "b") and, if the key begins with a dash, -key a.
 */
void code_paths(struct task *t, const char *text, const char *key, json_object *paths);
/*
 * Returns the end of the next occurrence of `phrase`, as whole words in any case, or NULL. A space
 * in the phrase stands for any whitespace.
 */
const char *code_find(const char *text, const char *phrase);
/* Returns the end of `phrase` if the text begins with it, after any whitespace; or else NULL. */
const char *code_skip(const char *text, const char *phrase);
/* Reads a name such as uuid-ossp, in any quotes, and steps over it. Returns NULL if there is none.
 */
const char *code_name(struct task *t, const char **text);
/* Steps to the next word that has only capitals, digits and underscores, and returns it or NULL. */
const char *code_next_constant(const char **text, size_t *len);

#endif
