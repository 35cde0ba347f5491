/* What a mask needs to know of a Postgres type, and the replacement of a value of any type. */
#ifndef WORKERS_DUMP_MASK_TYPE_H
#define WORKERS_DUMP_MASK_TYPE_H

#include "workers/dump/mask/masker.h"

/* How a type's values are replaced. */
enum family {
	FAMILY_UNKNOWN, /* there is no way but NULL */
	FAMILY_TEXT,
	FAMILY_NUMBER,
	FAMILY_DATE,
	FAMILY_TIME,
	FAMILY_BOOLEAN,
	FAMILY_LABEL, /* one of a list */
	FAMILY_UUID,
	FAMILY_JSON,
	FAMILY_XML,
	FAMILY_BYTES,
	FAMILY_ADDRESS,
	FAMILY_COORDINATES,
	FAMILY_LEXEMES,
	FAMILY_HSTORE,
	FAMILY_ARRAY,
	FAMILY_RECORD,
	FAMILY_RANGE, /* or a multirange */
	FAMILY_COUNT
};

/* As the result shows them. */
extern const char *const family_names[FAMILY_COUNT];

struct type {
	enum family family;
	bool is_kept;	   /* unless its column's name is personal, or a rule names it */
	replacer *replace; /* NULL for text, and for a type that holds others */
	char delimiter;	   /* between the elements of an array */
	/* An array's element, a range's bound, a record's fields; or for labels, any other value */
	const struct type *const *parts;
	size_t part_count;
	const json_object *labels, *label_places; /* an array, and each label's place in it */
};

/* Returns the base type of that name. One that is not in pg_catalog has a "+" before its name. */
struct type type_named(const char *name);
/* Returns a type with a list of values. `base` replaces any other value, and may be NULL. */
struct type type_of_labels(struct task *t, const json_object *labels, const struct type *base);
/* Appends the replacement of a value, as a replacer does. */
MUST_USE bool type_replace(struct masker *m, const struct type *type, const char *value, size_t len,
			   struct buf *out);

#endif
