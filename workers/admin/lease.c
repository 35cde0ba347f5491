#include "workers/admin/lease.h"

#include <inttypes.h>

#include "ipc/text.h"
#include "workers/admin/metadata.h"
#include "workers/admin/queries.h"
#include "workers/admin/verbs.h"

const char *lease_minutes(struct task *t, const struct profile *profile, struct optional_int asked)
{
	const int64_t minutes = asked.set ? asked.value : profile->default_ttl_minutes;

	if (minutes <= profile->max_ttl_minutes)
		return task_printf(t, "%" PRId64, minutes);
	task_set_error(t, E_INVALID_TTL,
		       "ttlMinutes must be from 1 to %" PRId64 " in profile %s, not %" PRId64,
		       profile->max_ttl_minutes, profile->name, minutes);
	return NULL;
}

bool lease_has_quota(const struct profile *profile, const char *owner)
{
	return profile->max_active_per_owner.set && !text_blank(owner);
}

bool lease_check_quota(struct task *t, const struct sandbox *s)
{
	const struct profile *profile = s->server->profile;

	if (!lease_has_quota(profile, s->owner))
		return true;
	/* Two statements, so that the count sees what the lock's last holder committed. */
	if (!metadata_query(t, s->server, sql_lock_owner, PG_PARAMS(profile->name, s->owner)))
		return false;
	const PGresult *rows = metadata_query(t, s->server, sql_count_active,
					      PG_PARAMS(profile->name, s->owner, s->id));

	return rows &&
	       (pg_int(rows, 0, "active") < profile->max_active_per_owner.value ||
		fail(t, E_QUOTA_EXCEEDED,
		     "owner \"%s\" has %" PRId64 " unexpired sandboxes; profile %s allows %" PRId64,
		     s->owner, pg_int(rows, 0, "active"), profile->name,
		     profile->max_active_per_owner.value));
}

bool verb_extend_ttl(struct task *t, struct admin *a, const void *input)
{
	const struct extend_ttl_args *args = input;
	const char *minutes = NULL;
	const PGresult *rows = NULL;
	struct sandbox s;

	if (!sandbox_find(t, a, &args->selector, &s) ||
	    !(minutes = lease_minutes(t, s.server->profile, args->ttl_minutes)) ||
	    !pg_command(t, s.server->conn, "BEGIN"))
		return false;
	/* An expired sandbox had stopped counting. */
	if (!s.expired || lease_check_quota(t, &s))
		rows = metadata_query(t, s.server, sql_extend_ttl, PG_PARAMS(s.id, minutes));
	if (!metadata_finish(t, s.server))
		return false;
	if (PQntuples(rows) == 0)
		return fail(t, E_DATABASE_NOT_FOUND, "sandbox %s has just been deleted", s.id);
	json_object *change = task_object(t);

	put_string(change, "expiresAt", metadata_time(t, rows, 0, "expires_at"));
	put_string(change, "previousExpiresAt", s.expires_at);
	sandbox_record(t, &s, "extend_ttl", change);
	sandbox_put_id(t, &s);
	put_string(t->result, "profile", s.server->profile->name);
	put_all(t->result, change);
	return true;
}
