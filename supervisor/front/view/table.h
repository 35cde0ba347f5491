/* Prints a list as a table with aligned columns, for a terminal. */
#ifndef SUPERVISOR_FRONT_VIEW_TABLE_H
#define SUPERVISOR_FRONT_VIEW_TABLE_H

#include "supervisor/front/call/call.h"

enum cell_style {
	CELL_TEXT,
	CELL_COUNT,   /* this and the next two are aligned to the right */
	CELL_BYTES,   /* as 1.5 MB */
	CELL_SECONDS, /* as 3h 59m */
	CELL_TIME,    /* to the minute */
};

/* A list of columns ends with a zero row. A column whose cells are all empty is left out. */
struct table_column {
	const char *heading;
	const char *key;
	enum cell_style style;
};

/* Returns an array of objects as the lines of a table, which the task owns. */
json_object *table_view_lines(struct task *t, const json_object *rows,
			      const struct table_column *columns) NEVER_NULL;
/* Prints an array of objects as a table, and then the call's summary. */
void table_view_print(const struct call *c, const json_object *rows,
		      const struct table_column *columns);

#endif
