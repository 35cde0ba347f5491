/* The steps in which the reset of a dedicated sandbox differs: a whole cluster is swapped in. */
#ifndef WORKERS_ADMIN_COPY_RESET_CLUSTER_H
#define WORKERS_ADMIN_COPY_RESET_CLUSTER_H

#include "workers/admin/copy/template.h"

/* What the new cluster takes over from the old. The task owns the members, which may be NULL. */
struct kept_in_reset {
	json_object *locale;
	json_object *globals; /* its roles and settings */
};

/*
 * Reads what is to be kept, and lists what will be dropped as skipped by `fresh`. With `empty`, or
 * a template that has roles of its own, the old cluster need not even start.
 */
MUST_USE bool reset_cluster_read(struct task *t, const struct job *job, const struct sandbox *s,
				 const struct template *template, bool empty,
				 const struct new_sandbox *fresh, struct kept_in_reset *kept);
/* Gives the sandbox the data of `fresh`, under its own names, password and port. */
MUST_USE bool reset_cluster_swap(struct task *t, const struct sandbox *s,
				 struct new_sandbox *fresh);

#endif
