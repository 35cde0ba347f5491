#include "workers/admin/sandbox.h"

#include <ctype.h>

#include "ipc/text.h"
#include "workers/admin/cluster.h"
#include "workers/admin/knock.h"
#include "workers/admin/metadata.h"
#include "workers/admin/names.h"
#include "workers/admin/profiles.h"
#include "workers/admin/queries.h"

struct search {
	const char *id;
	const char *name;
	unsigned major; /* of the servers to search; 0 for all */
	struct sandbox found;
	size_t servers_searched;
	bool saw_idle_cluster;
	struct error first_failure;
	struct buf skipped; /* the profiles that were not searched, and why */
};

struct sandbox sandbox_from_row(struct task *t, struct server *server, const PGresult *rows,
				int row)
{
	return (struct sandbox){
		.server = server,
		.id = pg_text(rows, row, "database_id"),
		.name = pg_text(rows, row, "database_name"),
		.role = pg_text(rows, row, "role_name"),
		.owner = pg_text(rows, row, "owner"),
		.expires_at = metadata_time(t, rows, row, "expires_at"),
		.stored_password = pg_text(rows, row, "role_password"),
		.ready = text_equal(pg_text(rows, row, "state"), "ready"),
		.expired = pg_bool(rows, row, "expired"),
	};
}

static bool search_server(struct task *t, struct server *server, struct search *search)
{
	const PGresult *rows =
		metadata_query(t, server, sql_find_sandbox,
			       PG_PARAMS(server->profile->name, search->id, search->name));

	search->servers_searched++;
	if (!rows || PQntuples(rows) == 0)
		return rows != NULL;
	const struct sandbox s = sandbox_from_row(t, server, rows, 0);

	if (search->id && search->name &&
	    !(text_equal(s.id, search->id) && text_equal(s.name, search->name)))
		return fail(t, E_SELECTOR_MISMATCH,
			    "databaseId and databaseName disagree: sandbox %s is named %s", s.id,
			    s.name);
	if (search->found.id)
		return fail(t, E_AMBIGUOUS_SELECTOR,
			    "both profile %s and profile %s have that sandbox",
			    search->found.server->profile->name, server->profile->name);
	search->found = s;
	search->found.displaced = pg_bool(rows, 0, "displaced");
	search->found.created_at = task_strdup(t, pg_text(rows, 0, "created_at"));
	return true;
}

/* Those that are connected, and so answered lately; among equals, the default. */
static void likeliest_first(struct task *t, struct admin *a, struct profile_list *ordered)
{
	struct profile_list known;

	profiles_known(t, a, &known);
	ordered->count = 0;
	for (int rank = 0; rank < 4; rank++)
		for (size_t i = 0; i < known.count; i++)
			if (rank == (server_kept(a, known.items[i]) ? 0 : 2) +
					    (known.items[i] != a->config.default_profile))
				ordered->items[ordered->count++] = known.items[i];
}

static bool search_profiles(struct task *t, struct admin *a, enum start start,
			    struct search *search)
{
	struct profile_list known;

	likeliest_first(t, a, &known);
	buf_resize(&search->skipped, 0);
	/* An id is unique, so the first hit ends the search; a slow server need not be waited for.
	 */
	for (size_t i = 0; i < known.count && !(search->id && search->found.id); i++) {
		const struct profile *profile = known.items[i];

		struct server *server = knock_and_open(t, a, profile, start);

		if (server && search->major && pg_major(server->conn) != search->major)
			continue;
		if (server && !search_server(t, server, search))
			return false;
		if (t->error.code != E_NONE)
			buf_printf(&search->skipped, "\nProfile %s was not searched: %s",
				   profile->name, t->error.message);
		else if (!server && cluster_exists(t, a, profile->major))
			buf_printf(&search->skipped,
				   "\nProfile %s is stopped; pass it as profile to start and "
				   "search it.",
				   profile->name);
		search->saw_idle_cluster |= !server && t->error.code == E_NONE;
		if (search->first_failure.code == E_NONE)
			search->first_failure = t->error;
		task_forgive(t);
	}
	return true;
}

/* Running servers first. Only then those that died, as in a reboot, and have to be started. */
static bool search_everywhere(struct task *t, struct admin *a, const char *version,
			      struct search *search)
{
	if (!profiles_parse_version(t, version, &search->major) ||
	    !search_profiles(t, a, START_NEVER, search))
		return false;
	if (!search->found.id && search->saw_idle_cluster &&
	    !search_profiles(t, a, START_IF_DIED, search))
		return false;
	if (search->servers_searched > 0 || search->first_failure.code == E_NONE)
		return true;
	t->error = search->first_failure; /* "not found" would be a guess */
	return false;
}

static bool search_target(struct task *t, struct admin *a, const struct target *target,
			  struct search *search)
{
	const struct profile *profile = profiles_resolve(t, a, target);
	struct server *server = profile ? server_open(t, a, profile, START_ALWAYS) : NULL;

	return server && search_server(t, server, search);
}

bool sandbox_find_any(struct task *t, struct admin *a, const struct selector *selector,
		      struct sandbox *found)
{
	const struct target *target = &selector->target;
	char *id = task_strdup(t, selector->database_id),
	     *name = task_strdup(t, selector->database_name);

	if (!selector_names_sandbox(selector))
		return fail(t, E_INVALID_ARGUMENTS, "databaseId or databaseName is required");
	for (char *c = id; c && *c; c++)
		*c = (char)tolower((unsigned char)*c);
	struct search search = { .id = id ? text_trim(id) : NULL,
				 .name = name ? text_trim(name) : NULL };
	const bool targeted =
		(target->profile || target->postgres_version) && !profiles_is_auto(a, target);
	const bool searched = targeted ? search_target(t, a, target, &search)
				       : search_everywhere(t, a, target->postgres_version, &search);

	*found = search.found;
	if (searched && !found->id)
		task_set_error(t, E_DATABASE_NOT_FOUND, "there is no sandbox %s%s",
			       id ? search.id : search.name, buf_str(&search.skipped));
	buf_free(&search.skipped);
	return searched && found->id;
}

/* Another sandbox may have taken the name since, so connecting to it is no way to find out. */
static bool refuse_displaced(struct task *t, const struct sandbox *s)
{
	const int max_listed = 10;
	const PGresult *owned =
		pg_query(t, s->server->conn, sql_owned_databases, PG_PARAMS(s->role));
	AUTO_BUF struct buf names = { 0 };

	if (!owned)
		return false;
	for (int i = 0; i < PQntuples(owned) && i < max_listed; i++)
		buf_printf(&names, "%s%s", i ? ", " : "", pg_text(owned, i, "datname"));
	task_set_error(t, E_DATABASE_NOT_FOUND,
		       "the database %s of sandbox %s was renamed or dropped; its role now owns %s",
		       s->name, s->id, names.len ? buf_str(&names) : "none");
	return with_hint(t, "Restore the name with the role's URL, from another database; or call "
			    "delete_database, which drops all that the role owns.");
}

bool sandbox_find(struct task *t, struct admin *a, const struct selector *selector,
		  struct sandbox *found)
{
	if (!sandbox_find_any(t, a, selector, found))
		return false;
	if (found->ready)
		return !found->displaced || refuse_displaced(t, found);
	task_set_error(t, E_DATABASE_NOT_FOUND, "sandbox %s is half made or half deleted",
		       found->id);
	return with_hint(t, "delete_database or cleanup_expired will remove what is left.");
}

bool sandbox_lock(struct task *t, const struct sandbox *s, bool wait)
{
	const PGresult *rows = metadata_query(t, s->server, sql_try_lock_sandbox, PG_PARAMS(s->id));

	if (!rows || pg_bool(rows, 0, "locked"))
		return rows != NULL;
	rows = metadata_query(t, s->server, sql_end_lock_squatters, PG_PARAMS(s->id));
	return rows && (wait || PQntuples(rows) > 0) &&
	       metadata_query(t, s->server, sql_lock_sandbox, PG_PARAMS(s->id));
}

void sandbox_unlock(const struct sandbox *s)
{
	AUTO_TASK struct task t = task_new();

	/* If this fails the connection is broken, and its locks go with it. */
	if (!metadata_query(&t, s->server, sql_unlock_sandbox, PG_PARAMS(s->id)))
		return;
}

void sandbox_put_id(struct task *t, const struct sandbox *s)
{
	put_string(t->result, "databaseId", s->id);
	put_string(t->result, "databaseName", s->name);
}

void sandbox_record(struct task *t, const struct sandbox *s, const char *event,
		    json_object *details)
{
	AUTO_TASK struct task aside = task_new();

	if (!metadata_query(&aside, s->server, sql_record_event,
			    PG_PARAMS(names_uuid(t), s->server->profile->name, s->id, s->name,
				      s->role, event, json_text(details))))
		task_warn(t, "The audit event %s was not recorded: %s", event, aside.error.message);
}
