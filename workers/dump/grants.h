/* Restores a clone's privileges. A clone lacks its source's roles, so only PUBLIC's are kept. */
#ifndef WORKERS_DUMP_GRANTS_H
#define WORKERS_DUMP_GRANTS_H

#include "workers/dump/contents.h"
#include "workers/pg/pg.h"

/*
 * Adds to `kept` those statements of an archive's ACL entry that grant to PUBLIC or revoke from it,
 * and the other roles that it grants to as keys of `grantees`.
 */
void grants_keep_public(const char *sql, const struct contents *contents, struct buf *kept,
			json_object *grantees);
/* Runs the statements that grants_keep_public() keeps. */
MUST_USE bool grants_run_public(struct task *t, PGconn *conn, const char *sql,
				const struct contents *contents, json_object *grantees);

#endif
