/*
 * Replacements of single values. Each depends only on the value, the key and the constants of the
 * schema's constraints, and never on the column, so that equal values stay equal in every table.
 * README.md has the method.
 */
#ifndef WORKERS_DUMP_MASK_MASKER_H
#define WORKERS_DUMP_MASK_MASKER_H

#include "workers/dump/mask/cipher.h"
#include "workers/dump/mask/words.h"

struct masker {
	const struct cipher *cipher;
	const struct words *words;
	bool is_unicode; /* the sandbox can store any character */
	/* From the constraints */
	json_object *reserved;		/* as keys, the words that stay; in lower case */
	uint64_t reserved_lengths[256]; /* a bit for each such word, by its first byte */
	json_object *constants;		/* as keys, the whole values that stay */
	uint64_t constant_lengths[256];
	struct buf number_cuts, day_cuts;
	/* Scratch space for text.c */
	struct buf pieces, shape;
};

/* On which sides of a constraint's constant the values must not mix with it. */
enum cut_sides {
	CUT_BELOW = 1, /* for >= and < */
	CUT_ABOVE = 2, /* for > and <= */
	CUT_BOTH = 3
};

/* The task owns the masker. */
struct masker *masker_new(struct task *t, const struct secret *key, bool is_unicode) NEVER_NULL;

/* These take a constraint's constant. One that is not of their kind is ignored. */
void masker_reserve_value(struct masker *m, const char *constant);
void masker_reserve_words(struct masker *m, const char *constant, bool is_regex);
void masker_cut_numbers(struct masker *m, const char *constant, enum cut_sides sides);
void masker_cut_days(struct masker *m, const char *constant, enum cut_sides sides);

/*
 * Appends the replacement of `len` bytes, which are a value as Postgres prints it and are followed
 * by a NUL. Returns false if they are no such value; `out` must then not be used.
 */
typedef bool replacer(struct masker *m, const char *value, size_t len, struct buf *out);

/* Any bytes are text, and here no NUL need follow. */
void mask_text(struct masker *m, const char *value, size_t len, struct buf *out);
/* number.c. Coordinates are numbers among punctuation, as in a point or a vector. */
MUST_USE replacer mask_number, mask_money, mask_coordinates;
/* date.c. A date may have a time. */
MUST_USE replacer mask_date, mask_time;
/* binary.c. Hexadecimal digits among punctuation are a UUID or a MAC address. */
MUST_USE replacer mask_hex, mask_bytes, mask_bits, mask_inet, mask_cidr, mask_geometry;
/* document.c */
MUST_USE replacer mask_json, mask_xml, mask_lexemes;

/* Whether text is wholly a date of our times, or a date and a time, in the form of ISO 8601. */
bool date_is_iso(const char *text, size_t len);

#endif
