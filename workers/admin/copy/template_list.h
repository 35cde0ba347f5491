/* Listing and deleting templates. */
#ifndef WORKERS_ADMIN_COPY_TEMPLATE_LIST_H
#define WORKERS_ADMIN_COPY_TEMPLATE_LIST_H

#include "workers/admin/core/admin.h"

/* Returns a template's metadata as a result shows it. The caller owns it. */
json_object *template_shown(const json_object *metadata) NEVER_NULL;
/* Removes one template's files and caches. Sets *removed if there was such a template. */
MUST_USE bool template_remove(struct task *t, struct admin *a, struct server *server,
			      const char *id, bool *removed);

#endif
