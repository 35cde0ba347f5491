/* What a column's name says about its values. */
#ifndef WORKERS_SQL_GENERATE_NAMES_H
#define WORKERS_SQL_GENERATE_NAMES_H

#include "workers/sql/generate/generator.h"

/* Returns the template for such a column, as values_expand() takes it, or NULL if there is none. */
const char *names_template(enum family family, const char *table, const char *column);
/* Returns the words of a list that a template names, with commas between them, or NULL. */
const char *names_words(const char *list);

/* Where in the life of its row a time lies. Each stage comes after those before it. */
enum stage {
	STAGE_CREATED,
	STAGE_STARTED,
	STAGE_OTHER,
	STAGE_UPDATED,
	STAGE_ENDED,
	STAGE_COUNT
};

enum stage names_stage(const char *column);
/* Returns the share of rows in which a nullable column of that name is NULL. */
double names_null_share(const char *column);

#endif
