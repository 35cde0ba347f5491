#include "workers/admin/sandbox/quota.h"

#include <inttypes.h>

#include "ipc/args/admin.h"
#include "ipc/base/text.h"
#include "workers/admin/core/identity.h"
#include "workers/admin/core/verbs.h"
#include "workers/admin/metadata/metadata.h"
#include "workers/admin/sandbox/queries.h"

const char *quota_ttl_minutes(struct task *t, const struct profile *profile,
			      struct optional_int asked)
{
	const int64_t minutes = asked.set ? asked.value : profile->default_ttl_minutes;

	if (minutes <= profile->max_ttl_minutes)
		return task_decimal(t, minutes);
	task_set_error(t, E_INVALID_TTL,
		       "ttlMinutes must be from 1 to %" PRId64 " in profile %s, not %" PRId64,
		       profile->max_ttl_minutes, profile->name, minutes);
	return NULL;
}

struct optional_int quota_of(const struct profile *profile, const char *owner)
{
	const struct optional_int token = identity_current()->quota;
	const struct optional_int usual = profile->max_active_per_owner;

	if (text_blank(owner))
		return (struct optional_int){ false };
	return token.set && (!usual.set || token.value < usual.value) ? token : usual;
}

static bool check_quota(struct task *t, const struct sandbox *s)
{
	const struct profile *profile = s->server->profile;
	const struct optional_int quota = quota_of(profile, s->owner);

	if (!quota.set)
		return true;
	const PGresult *rows = metadata_query(t, s->server, sql_count_active,
					      PG_PARAMS(profile->name, s->owner, s->id));
	const char *limiter = profile->max_active_per_owner.set &&
					      profile->max_active_per_owner.value == quota.value
				      ? task_printf(t, "profile %s", profile->name)
				      : "its token";

	return rows && (pg_int(rows, 0, "active") < quota.value ||
			fail(t, E_QUOTA_EXCEEDED,
			     "owner \"%s\" has %" PRId64 " unexpired sandboxes; %s allows %" PRId64,
			     s->owner, pg_int(rows, 0, "active"), limiter, quota.value));
}

bool quota_count(struct task *t, const struct sandbox *s, int64_t *active)
{
	const PGresult *rows = metadata_query(t, s->server, sql_count_sandboxes,
					      PG_PARAMS(s->server->profile->name, s->id));

	*active = rows ? pg_int(rows, 0, "active") : 0;
	return rows != NULL;
}

static bool check_cap(struct task *t, const struct profile *profile, int64_t active)
{
	return !profile->max_active.set || active < profile->max_active.value ||
	       fail(t, E_NO_CAPACITY,
		    "profile %s has %" PRId64
		    " active sandboxes; its maxActiveDatabases is %" PRId64,
		    profile->name, active, profile->max_active.value);
}

/* Takes an owner's lock in its own statement, so that the count sees the last holder's commit. */
static bool lock_owner(struct task *t, const struct server *server, const char *owner)
{
	return metadata_query(t, server, sql_lock_owner, PG_PARAMS(server->profile->name, owner));
}

bool quota_reserve(struct task *t, const struct sandbox *s)
{
	const struct profile *profile = s->server->profile;
	int64_t active = 0;

	if (quota_of(profile, s->owner).set &&
	    !(lock_owner(t, s->server, s->owner) && check_quota(t, s)))
		return false;
	return !profile->max_active.set ||
	       (lock_owner(t, s->server, QUOTA_EVERYONE) && quota_count(t, s, &active) &&
		check_cap(t, profile, active));
}

bool quota_precheck(struct task *t, const struct sandbox *s, int64_t active)
{
	return check_quota(t, s) && check_cap(t, s->server->profile, active);
}

bool verb_extend_ttl(struct task *t, struct admin *a, const void *input)
{
	const struct extend_ttl_args *args = input;
	const char *minutes = NULL;
	const PGresult *rows = NULL;
	struct sandbox s;

	if (!sandbox_find(t, a, &args->selector, &s))
		return false;
	if (s.given_name)
		return fail(t, E_INVALID_ARGUMENTS, "sandbox %s is named %s, and so has no TTL",
			    s.id, s.given_name) ||
		       with_hint(t, "It expires 30 days after its worktree is gone. "
				    "delete_database deletes it now.");
	if (!(minutes = quota_ttl_minutes(t, s.server->profile, args->ttl_minutes)) ||
	    !pg_command(t, s.server->conn, "BEGIN"))
		return false;
	/* An expired sandbox had stopped counting. */
	if (!s.expired || quota_reserve(t, &s))
		rows = metadata_query(t, s.server, sql_extend_ttl, PG_PARAMS(s.id, minutes));
	if (!metadata_finish(t, s.server, rows != NULL))
		return false;
	if (PQntuples(rows) == 0)
		return fail(t, E_DATABASE_NOT_FOUND, "sandbox %s has just been deleted", s.id);
	json_object *change = task_object(t);

	put_string(change, "expiresAt", metadata_time(t, rows, 0, "expires_at"));
	put_string(change, "previousExpiresAt", s.expires_at);
	sandbox_audit(t, &s, "extend_ttl", change);
	sandbox_put_id(t, &s);
	put_string(t->result, "profile", s.server->profile->name);
	put_all(t->result, change);
	return true;
}
