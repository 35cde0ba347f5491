/* The rules on how long a sandbox may live, and how many an owner or a profile may have. */
#ifndef WORKERS_ADMIN_SANDBOX_QUOTA_H
#define WORKERS_ADMIN_SANDBOX_QUOTA_H

#include "workers/admin/sandbox/sandbox.h"

/* The owner whose lock stands for the whole profile. It is taken after a real owner's. */
#define QUOTA_EVERYONE ""

/* Returns the TTL to use, as text for a query. Fails if it is above the profile's maximum. */
MUST_USE const char *quota_ttl_minutes(struct task *t, const struct profile *profile,
				       struct optional_int asked);
/* Returns the owner's quota: the lower of the profile's and that of the caller's token. */
struct optional_int quota_of(const struct profile *profile, const char *owner);
/* Counts the active sandboxes of the profile of `s`, apart from `s` itself. */
MUST_USE bool quota_count(struct task *t, const struct sandbox *s, int64_t *active);
/* Checks that owner and profile have room for `s`, and keeps it until the transaction ends. */
MUST_USE bool quota_reserve(struct task *t, const struct sandbox *s);
/* Checks for room without reserving it. `active` comes from quota_count(). */
MUST_USE bool quota_precheck(struct task *t, const struct sandbox *s, int64_t active);

#endif
