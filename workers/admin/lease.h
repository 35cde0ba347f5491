/* The rules on how long a sandbox may live, and how many an owner may have. */
#ifndef WORKERS_ADMIN_LEASE_H
#define WORKERS_ADMIN_LEASE_H

#include "workers/admin/sandbox.h"

/* The TTL to use, as text for a query; NULL if it is above the profile's maximum. */
MUST_USE const char *lease_minutes(struct task *t, const struct profile *profile,
				   struct optional_int asked);
bool lease_has_quota(const struct profile *profile, const char *owner);
/* In a transaction: checks that the owner has room for `s`, and keeps that room until it ends. */
MUST_USE bool lease_check_quota(struct task *t, const struct sandbox *s);

#endif
