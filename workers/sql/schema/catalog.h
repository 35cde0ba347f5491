/* Reads a model from the catalog. */
#ifndef WORKERS_SQL_SCHEMA_CATALOG_H
#define WORKERS_SQL_SCHEMA_CATALOG_H

#include "workers/sql/schema/model.h"
#include "workers/sql/session.h"

enum spelling {
	AS_IT_IS,
	/* The same in any sandbox and after a restore, for comparing. */
	CANONICAL,
	/* The same, with the owners and grants that a clone would have: a source's roles are its
	 * own. */
	AS_CLONED,
};

/* The task owns the model's memory. */
MUST_USE bool catalog_read(struct task *t, const struct session *session, enum spelling spelling,
			   struct model *m);
/* One query of ours, in a read-only transaction with the same pinned settings. */
MUST_USE const PGresult *catalog_query(struct task *t, const struct session *session,
				       const char *sql);

#endif
