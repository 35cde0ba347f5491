/*
 * A dedicated cluster: the Postgres of one sandbox. The sandbox's row is in a managed cluster like
 * any other, and its column `cluster` holds what is described here.
 *
 * Such a Postgres may be hostile. What it says is used only within that sandbox and its copies.
 * Whether it runs, and on which port, is learnt from the kernel: see ipc/wire/dedicated.h.
 */
#ifndef WORKERS_ADMIN_DEDICATED_DEDICATED_H
#define WORKERS_ADMIN_DEDICATED_DEDICATED_H

#include "ipc/args/common.h"
#include "workers/admin/core/job.h"
#include "workers/admin/metadata/connection.h"

/* The task that read or planned it owns the members. */
struct dedicated {
	struct server *shared; /* the managed cluster */
	const char *id;	       /* the sandbox's */
	unsigned port;	       /* 0 until it has been started */
	bool superuser;
	json_object *settings; /* serverSettings, as strings by their names in lower case */
	bool implied;	       /* nobody asked for a cluster, so a template of it does not either */
	bool temporary;	       /* it runs without fsync until it is kept */
	const char *unflushed_in; /* the boot in which it last ran without fsync; NULL if flushed */
	char port_text[12];	  /* for dedicated_address() */
};

/* Whether the caller has asked for a cluster, by any of the three inputs. */
bool dedicated_is_asked(const struct sandbox_spec *spec);
/* Refuses those inputs where they cannot be had. It needs no connection. */
MUST_USE bool dedicated_check_spec(struct task *t, const struct profile *profile,
				   const struct sandbox_spec *spec);
/* Returns the cluster that a checked request needs, or NULL if it needs none. */
struct dedicated *dedicated_plan(struct task *t, struct server *shared,
				 const struct sandbox_spec *spec);
/* Whether a caller can have chosen code that it runs. */
bool dedicated_is_hostile(const struct dedicated *d);

/* Decodes the stored form. Returns NULL if `stored` is NULL. */
struct dedicated *dedicated_decode(struct task *t, struct server *shared, const char *id,
				   const json_object *stored);
const char *dedicated_encode(struct task *t, const struct dedicated *d) NEVER_NULL;
MUST_USE bool dedicated_store(struct task *t, const struct dedicated *d);
/* Adds `dedicated`, `superuser` and `serverSettings` to an object, unless `d` is NULL. */
void dedicated_describe(json_object *object, const struct dedicated *d);
/* Returns `spec`, and besides that what such an object describes, as a copy inherits it. */
struct sandbox_spec dedicated_inherit(struct task *t, const struct sandbox_spec *spec,
				      const json_object *described);

#endif
