/*
 * A task is one piece of work in any process: its memory and other resources, its result, its
 * warnings and its error. All that a task owns lives until task_free(), so handlers only borrow.
 */
#ifndef IPC_BASE_TASK_H
#define IPC_BASE_TASK_H

#include "ipc/base/buf.h"
#include "ipc/base/error.h"
#include "ipc/base/secret.h"

struct task {
	struct release *releases;
	struct error error;
	json_object *result;   /* an object */
	json_object *warnings; /* an array of strings */
};

#define AUTO_TASK __attribute__((cleanup(task_free)))

struct task task_new(void);
void task_free(struct task *t);

/* Each task_own function returns its argument. task_free() releases them in reverse order. */
void *task_own(struct task *t, void *resource, void (*release)(void *));
int task_own_fd(struct task *t, int fd);
json_object *task_own_json(struct task *t, json_object *node);
const struct secret *task_own_secret(struct task *t, struct secret *secret);

void *task_alloc(struct task *t, size_t count, size_t size) NEVER_NULL;
/* Copies a string into the task. Returns NULL for NULL. */
char *task_strdup(struct task *t, const char *text);
char *task_printf(struct task *t, const char *format, ...) PRINTF(2, 3) NEVER_NULL;
char *task_decimal(struct task *t, int64_t value) NEVER_NULL;
json_object *task_object(struct task *t) NEVER_NULL;
json_object *task_array(struct task *t) NEVER_NULL;
/* Returns an array of strings as a list that ends with NULL, as for argv. It borrows the strings.
 */
const char *const *task_vector(struct task *t, const json_object *strings) NEVER_NULL;

void task_warn(struct task *t, const char *format, ...) PRINTF(2, 3);
void task_take_warnings(struct task *t, const struct task *other);
void task_set_error(struct task *t, enum error_code code, const char *format, ...) PRINTF(3, 4);
void task_set_hint(struct task *t, const char *format, ...) PRINTF(2, 3);

/* Returns false, for fail(). With a literal, the compiler would warn where the value is unused. */
static inline bool task_failure(void)
{
	return false;
}

/* Sets the task's error, unless it has one already, and yields false. */
#define fail(t, ...) (task_set_error(t, __VA_ARGS__), task_failure())
/* Replaces the error's default hint, unless its kind is `firm`, and yields false. */
#define with_hint(t, ...) (task_set_hint(t, __VA_ARGS__), task_failure())

/* The functions from here on refine an error that is set. Nothing else writes to its fields. */
void task_set_sqlstate(struct task *t, const char *sqlstate);
/* Sets the hint, unless the failure has already replaced the code's default one. */
void task_default_hint(struct task *t, const char *hint);
/* Changes the code and resets the hint, for a caller that knows what the failure means. */
void task_reclassify(struct task *t, enum error_code code);
/* Changes only the code, for a tool that promises a code of its own. The hint stays. */
void task_report_as(struct task *t, enum error_code code);
/* Puts "CONTEXT: " before the message. */
void task_add_context(struct task *t, const char *format, ...) PRINTF(2, 3);
/* Adds a sentence after the message. */
void task_extend_error(struct task *t, const char *format, ...) PRINTF(2, 3);
/* Returns the object that holds the error's extra keys, for the caller to add to. */
json_object *task_details(struct task *t) NEVER_NULL;
/* Adds an entry of that type to the error's detailHandles, and returns the entry. */
json_object *task_handle(struct task *t, const char *type) NEVER_NULL;
/* Forgets the error, where the caller has another way to go on. */
void task_clear_error(struct task *t);

/* Returns the result or the error, and the warnings, as a reply's body. The caller frees it. */
json_object *task_to_reply(const struct task *t) NEVER_NULL;
/* Copies the warnings and the error of a reply's body into the task. False if there is an error. */
MUST_USE bool task_absorb(struct task *t, const json_object *reply);

/* Copies the warnings and the error of another task into this one. False if there is an error. */
MUST_USE bool task_inherit(struct task *t, const struct task *other);

#endif
