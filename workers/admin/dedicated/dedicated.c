#include "workers/admin/dedicated/dedicated.h"

#include "ipc/wire/launch_limits.h"
#include "policy/enforce/dedicated_tier.h"
#include "workers/admin/dedicated/queries.h"
#include "workers/admin/dedicated/settings.h"
#include "workers/admin/metadata/metadata.h"

static bool has_members(const json_object *object)
{
	return object && json_object_object_length(object) > 0;
}

bool dedicated_is_asked(const struct sandbox_spec *spec)
{
	return spec->dedicated || spec->superuser || has_members(spec->server_settings.object);
}

bool dedicated_check_spec(struct task *t, const struct profile *profile,
			  const struct sandbox_spec *spec)
{
	if (!dedicated_is_asked(spec))
		return true;
	if (!profile->managed)
		return fail(t, E_DEDICATED_UNAVAILABLE,
			    "dedicated, superuser and serverSettings need a cluster of the "
			    "sandbox's "
			    "own, which only a managed profile can give; %s is a server of yours",
			    profile->name) ||
		       with_hint(t, "Choose a managed profile from list_profiles, or have one "
				    "configured with \"managedLocal\": true.");
	if (!spec->superuser && !has_members(spec->server_settings.object))
		return true;
	if (!launch_limits_allow(ROLE_EXEC))
		return fail(
			t, E_NOT_ALLOWED_OVER_HTTP,
			"superuser and serverSettings let a caller run any code, and this server "
			"runs no commands");
	return settings_normalise(t, spec->server_settings.object, task_object(t)) &&
	       dedicated_check_tier(t);
}

struct dedicated *dedicated_plan(struct task *t, struct server *shared,
				 const struct sandbox_spec *spec)
{
	/* A managed cluster without fsync serves a command as quickly as one of its own would. */
	if (!dedicated_is_asked(spec) &&
	    !(spec->for_one_command && shared->profile->managed && shared->fsync))
		return NULL;
	struct dedicated *d = task_alloc(t, 1, sizeof(*d));

	*d = (struct dedicated){ shared, .superuser = spec->superuser, .settings = task_object(t),
				 .implied = !dedicated_is_asked(spec),
				 .temporary = spec->for_one_command || spec->is_scratch };
	return settings_normalise(t, spec->server_settings.object, d->settings) ? d : NULL;
}

bool dedicated_is_hostile(const struct dedicated *d)
{
	return d->superuser || has_members(d->settings);
}

struct dedicated *dedicated_decode(struct task *t, struct server *shared, const char *id,
				   const json_object *stored)
{
	if (!stored)
		return NULL;
	struct dedicated *d = task_alloc(t, 1, sizeof(*d));

	*d = (struct dedicated){ shared,
				 id,
				 (unsigned)get_int(stored, "port"),
				 get_bool(stored, "superuser"),
				 task_object(t),
				 get_bool(stored, "implied"),
				 get_bool(stored, "temporary"),
				 get_string(stored, "unflushedIn") };
	put_all(d->settings, get_typed(stored, "settings", json_type_object));
	return d;
}

const char *dedicated_encode(struct task *t, const struct dedicated *d)
{
	json_object *stored = task_object(t);

	put_int(stored, "port", d->port);
	put_bool(stored, "superuser", d->superuser);
	put(stored, "settings", json_object_get(d->settings));
	put_bool(stored, "implied", d->implied);
	put_bool(stored, "temporary", d->temporary);
	put_string(stored, "unflushedIn", d->unflushed_in);
	return json_text(stored);
}

bool dedicated_store(struct task *t, const struct dedicated *d)
{
	return metadata_query(t, d->shared, sql_store_cluster,
			      PG_PARAMS(d->id, dedicated_encode(t, d)));
}

void dedicated_describe(json_object *object, const struct dedicated *d)
{
	if (!d)
		return;
	put_bool(object, "dedicated", true);
	put_bool(object, "superuser", d->superuser);
	put_all(put_object(object, "serverSettings"), d->settings);
}

struct sandbox_spec dedicated_inherit(struct task *t, const struct sandbox_spec *spec,
				      const json_object *described)
{
	struct sandbox_spec both = *spec;

	both.dedicated |= get_bool(described, "dedicated");
	both.superuser |= get_bool(described, "superuser");
	both.server_settings.object = task_object(t);
	put_all(both.server_settings.object,
		get_typed(described, "serverSettings", json_type_object));
	put_all(both.server_settings.object, spec->server_settings.object);
	return both;
}
