/*
 * Whom the admin worker acts for. It serves one request at a time, and the identity is that of the
 * request's caller; between requests it is the operator's. These places apply it:
 *
 *   verbs           admission.c, by the last column of policy/admin.c
 *   sandboxes       the marks :caller and :visible in queries; see metadata/metadata.h
 *   snapshots       by way of their sandboxes
 *   templates       template_files.c, which has a folder for each caller
 *   sources         source.c
 *   pending writes  write/pending.c
 */
#ifndef WORKERS_ADMIN_CORE_IDENTITY_H
#define WORKERS_ADMIN_CORE_IDENTITY_H

#include "ipc/wire/param.h"

/* Zero is the operator, whom nothing here limits. */
struct identity {
	const char *name;	    /* of a named token */
	const char *groups;	    /* of tools, with commas; NULL for all */
	const json_object *sources; /* the names of those that it may use; NULL for none */
	struct optional_int quota;  /* of unexpired sandboxes in each profile */
	const char *granted;	    /* the id of a sandbox that it may use but did not make */
};

const struct identity *identity_current(void) NEVER_NULL;
/* Acts for `identity`, which is borrowed, or with NULL for the operator. Returns the last one. */
const struct identity *identity_assume(const struct identity *identity) NEVER_NULL;
/* Returns the name of the caller's token, or NULL for the operator. */
const char *identity_name(void);
/* Returns whether the caller may know of what `maker`, a token's name or NULL, has made. */
bool identity_sees(const char *maker);

#endif
