/* Gives pg_dump its connection options. Its libpq may be older than ours, or built differently. */
#ifndef WORKERS_DUMP_LOGIN_H
#define WORKERS_DUMP_LOGIN_H

#include "workers/pg/pg.h"

/* The argument that makes pg_dump use the service file of login_describe(). */
#define LOGIN_ARGUMENT "--dbname=service=pgsandbox"

/*
 * Logs in once, checks the server that answered, and narrows `options` to that one address. pg_dump
 * cannot make those checks, so it must not be able to choose another host.
 */
MUST_USE bool login_pin(struct task *t, struct pg_options *options);
/* Writes the options to memory files, and adds the variables that name those files. */
MUST_USE bool login_describe(struct task *t, const struct pg_options *options,
			     json_object *environment);

#endif
