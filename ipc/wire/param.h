/*
 * Inputs, declared once. A table of params yields a tool's JSON Schema, flags, help and reference,
 * and decodes its JSON into a structure: in the front, and again in the worker.
 */
#ifndef IPC_WIRE_PARAM_H
#define IPC_WIRE_PARAM_H

#include "ipc/base/task.h"
#include "ipc/wire/verb.h"

struct optional_int {
	bool set;
	int64_t value;
};

/* Sets a member to the number, or to null if the number is not set. */
void put_optional(json_object *object, const char *key, struct optional_int number);

/* The member types for inputs that are not scalars. Each holds NULL when the input is absent. */
struct object_arg {
	json_object *object;
};

struct array_arg {
	json_object *items; /* of any JSON */
};

struct strings_arg {
	json_object *items; /* of strings */
};

/* A JSON object, or a string that should hold one, kept as text for a worker to parse. */
struct document_arg {
	const char *text;
};

enum param_type {
	PARAM_STRING,
	PARAM_BOOL,
	PARAM_INT,
	PARAM_OPTIONAL_INT,
	PARAM_NUMBER, /* above 0 and up to `max`; its member is 0 when it is absent */
	PARAM_OBJECT,
	PARAM_DOCUMENT,
	PARAM_ARRAY,
	PARAM_STRINGS,
};

struct param {
	const char *key;
	size_t offset;
	enum param_type type;
	enum error_code range_code; /* for a value out of range, if not invalid_arguments */
	const char *help;
	const char *size_hint; /* for a value that is too large, or a file that is not text */
	int64_t preset;	       /* the default of an int or a bool */
	int64_t min;
	/*
	 * The limit on an int, the bytes of a string or object, or the items of an array. 0 means
	 * the type's default.
	 */
	int64_t max;
	bool required;
	bool clamp; /* lower an int that is above max, with a warning */
	/*
	 * "" and "null" are values, not a client's way to say absent. For an object, the item flag
	 * takes each member as text.
	 */
	bool verbatim;
	bool from_file;	       /* the CLI also takes --KEY-file */
	const char *file_flag; /* the CLI flag that opens a file in place of this path */
	const char *item_flag; /* the CLI flag that adds one item or member */
	const char *off_flag;  /* a further CLI flag that makes a bool false */
	/*
	 * What a string, or each of a list of strings, may be; ends with NULL. A string's default
	 * is the first. A list's item flag takes several with commas, and without a value means
	 * all.
	 */
	const char *const *choices;
};

enum {
	PARAM_DEFAULT_MAX_BYTES = 1024,
	PARAM_DEFAULT_MAX_ITEMS = 256,
};

/* clang-format off */
#define PARAM(name, args, member) \
	.key = (name), .offset = offsetof(struct args, member), \
	.type = _Generic(((struct args *)0)->member, \
		const char *: PARAM_STRING, \
		bool: PARAM_BOOL, \
		int64_t: PARAM_INT, \
		struct optional_int: PARAM_OPTIONAL_INT, \
		double: PARAM_NUMBER, \
		struct object_arg: PARAM_OBJECT, \
		struct document_arg: PARAM_DOCUMENT, \
		struct array_arg: PARAM_ARRAY, \
		struct strings_arg: PARAM_STRINGS)
/* clang-format on */

/* A table of inputs, which ends with a NULL key, and the size of the structure that it fills. */
struct params {
	const struct param *rows;
	size_t size;
};

/* Initializes a struct params, whose rows decode into `struct args`. */
#define PARAM_TABLE(args, ...) \
	{ \
		(const struct param[]){ __VA_ARGS__, { 0 } }, sizeof(struct args) \
	}

const struct param *param_find(const struct params *params, const char *key);

/*
 * Checks `input` and returns the structure, which the task owns; NULL on failure. Takes what
 * clients really send, such as "30" or 30.0 for 30, and rewrites `input` to the exact types.
 */
MUST_USE void *params_decode(struct task *t, const struct params *params, json_object *input);

#endif
