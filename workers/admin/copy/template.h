/* Making sandboxes from templates. */
#ifndef WORKERS_ADMIN_COPY_TEMPLATE_H
#define WORKERS_ADMIN_COPY_TEMPLATE_H

#include "ipc/args/copy.h"
#include "ipc/args/template.h"
#include "workers/admin/copy/copy.h"
#include "workers/admin/placement/placement.h"

#define PRIVACY_WARNING \
	"A template keeps all of its source's rows on this machine, with no expiry. Delete it " \
	"when you are done."

/* One version of a template, which stays usable even if it is replaced. The task owns it. */
struct template
{
	const char *name;
	json_object *metadata;
	struct archive archive;
	struct sandbox cache; /* its id is NULL if there is none */
	json_object *skipped; /* what the cache's restore left out */
};

/*
 * Opens a template for copying into `into`, and builds the cache that such a sandbox needs if that
 * is missing or stale. A dedicated sandbox takes on the template's serverSettings.
 */
MUST_USE bool template_open(struct task *t, const struct job *job, const struct sandbox *into,
			    const char *name, struct template *template);
/* Begins the new sandbox as create_begin() does. A dedicated one starts as a copy of the cache. */
MUST_USE bool template_begin(struct task *t, const struct job *job, struct new_sandbox *fresh,
			     const struct template *template);
/* Creates the new sandbox's database from the template, with the requested extensions. */
MUST_USE bool template_copy(struct task *t, const struct job *job, struct new_sandbox *fresh,
			    const struct template *template);
/* Runs `attempt`, with `args` as its input, in a profile that has the template. */
MUST_USE bool template_place(struct task *t, struct admin *a, const struct copy_args *args,
			     placement_attempt *attempt);
/* Takes every step but create_finish(), which the caller must call even after an error. */
void template_fill(struct task *t, struct admin *a, const struct profile *profile,
		   const struct copy_args *args, struct new_sandbox *fresh);

#endif
