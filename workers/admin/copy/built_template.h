/*
 * Templates that are built from a repository's files. Each is stored as NAME@HASH, so one name may
 * stand for several. The front builds them; this side finds, locks and evicts them.
 */
#ifndef WORKERS_ADMIN_COPY_BUILT_TEMPLATE_H
#define WORKERS_ADMIN_COPY_BUILT_TEMPLATE_H

#include "workers/admin/core/admin.h"

#define TEMPLATE_BUILDER "with-database" /* the createdBy of every built template */

/*
 * Mixes the server's major into *key, the front's hash of the files and the recipe. Returns the id
 * of the template that has the new key. The task owns both.
 */
const char *built_template_id(struct task *t, const struct server *server, const char *name,
			      const char **key) NEVER_NULL;
/*
 * Removes what the new template `id` displaces: the least recently used builds beyond the bounds,
 * unless they are in use, and a build of that name that has no hash. A failure is a warning.
 */
void built_templates_evict(struct task *t, struct admin *a, struct server *server, const char *id);

#endif
