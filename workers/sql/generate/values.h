/* SQL for the natural value of a column: one that suits its name and type, whatever its CHECKs say.
 */
#ifndef WORKERS_SQL_GENERATE_VALUES_H
#define WORKERS_SQL_GENERATE_VALUES_H

#include "workers/sql/generate/generator.h"

/* Hashes are spread evenly from 0 to just below this. */
#define HASH_RANGE 2147483648.0

/* The table that SQL is being written for, and the task that owns the text. */
struct writer {
	struct task *t;
	struct generator *g;
	struct gen_table *table;
};

/* Returns SQL for a hash of `number`, which is SQL too. Each seed, table and `purpose` has its own.
 */
const char *values_hash(const struct writer *w, const char *purpose, const char *number) NEVER_NULL;
/* Returns SQL that is true for that share of the rows. */
const char *values_chance(const struct writer *w, const char *purpose, double share) NEVER_NULL;
/* Returns SQL for a digit of the row's number. */
const char *values_digit(const struct writer *w, const char *purpose,
			 struct digit digit) NEVER_NULL;
/*
 * Turns a template into SQL for a column. A template is SQL of ours, never a user's, with these:
 *   #n     the row's number, from 1; or the value's, if the column has few distinct values
 *   #u     '-' and that number, if the values must differ; or else ''
 *   #v     that number, from 0, if the values must differ; or else a random one
 *   #25    a random number from 0 to 24
 *   #row   a random number below the table's row count
 *   #hex   32 random hexadecimal digits
 *   #uuid  a random uuid
 *   #noun  a word from that list of names.c; #Noun starts it with a capital
 */
const char *values_expand(const struct writer *w, const struct gen_column *c,
			  const char *template) NEVER_NULL;
/* Returns SQL for one of an array of strings, as text. */
const char *values_one_of(const struct writer *w, const struct gen_column *c,
			  const json_object *strings) NEVER_NULL;
/* Returns SQL for text of `len` capital letters. */
const char *values_letters(const struct writer *w, const struct gen_column *c,
			   int64_t len) NEVER_NULL;
/* Returns SQL for the natural value, cast to the column's type. */
const char *values_natural(const struct writer *w, const struct gen_column *c) NEVER_NULL;
/* Whether natural values are sure to be valid for the type, apart from a domain's own CHECKs. */
bool values_always_fit(const struct gen_type *type);

#endif
