/*
 * Finds the declarations and the SQL in the body of a PL/pgSQL or SQL function, so that each
 * statement can be planned without being run. It passes over what it does not know, such as
 * EXECUTE.
 */
#ifndef IPC_SQL_PLPGSQL_H
#define IPC_SQL_PLPGSQL_H

#include "ipc/base/task.h"

enum piece_kind {
	PIECE_OPTION,	   /* such as "#variable_conflict use_column" */
	PIECE_DECLARATION, /* a name and a type, without a default */
	PIECE_QUERY,	   /* without INTO; an expression is given as a SELECT */
	PIECE_CALL,	   /* a CALL, given as a SELECT */
};

struct piece {
	struct piece *next;
	enum piece_kind kind;
	const char *sql;
	const char *record;	 /* the variable of type record that a query fills, or NULL */
	const char *start, *end; /* of the statement that it comes from, in the body */
};

/* Returns the first of a list of pieces, which the task owns, or NULL. */
struct piece *plpgsql_pieces(struct task *t, const char *body);

#endif
