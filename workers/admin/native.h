/* Copies made by Postgres itself, with CREATE DATABASE ... TEMPLATE. */
#ifndef WORKERS_ADMIN_NATIVE_H
#define WORKERS_ADMIN_NATIVE_H

#include "workers/admin/create.h"

/* Makes `new` own all in that database that `old` owned. Fails if anything there names a third
 * role. */
MUST_USE bool native_hand_over(struct task *t, const struct server *server, const char *database,
			       const char *old, const char *new);
/* Makes m's database. Where that fails, it leaves none and sets no error, so that a restore can
 * follow. */
MUST_USE bool native_copy(struct making *m, const struct sandbox *source);

#endif
