#include "workers/admin/sandbox/sandbox.h"

#include <ctype.h>

#include "ipc/args/admin.h"
#include "ipc/base/random.h"
#include "ipc/base/text.h"
#include "workers/admin/cluster/record.h"
#include "workers/admin/core/identity.h"
#include "workers/admin/core/verbs.h"
#include "workers/admin/dedicated/connect.h"
#include "workers/admin/dedicated/life.h"
#include "workers/admin/metadata/metadata.h"
#include "workers/admin/sandbox/queries.h"
#include "workers/admin/server/access.h"
#include "workers/admin/server/ping.h"
#include "workers/admin/server/profiles.h"

struct search {
	const char *id;
	const char *name;
	const struct sandbox_lookup *lookup; /* in place of those two, or NULL */
	const char *wanted;		     /* for messages */
	unsigned major;			     /* of the servers to search; 0 for all */
	struct sandbox found;
	struct profile_list stopped; /* the managed clusters that did not run */
	struct task failures; /* keeps the first error of a server that could not be opened */
	struct buf skipped;   /* the profiles that were not searched, and why */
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
		.dedicated = dedicated_decode(t, server, pg_text(rows, row, "database_id"),
					      pg_json(t, rows, row, "cluster")),
	};
}

/* Returns the id of the server's sandbox that fits. NULL without an error means that none does. */
static const char *look_up_id(struct task *t, struct server *server,
			      const struct sandbox_lookup *lookup)
{
	const PGresult *rows = lookup->query(t, server, lookup->context);

	if (PQntuples(rows) <= 1)
		return PQntuples(rows) == 1 ? pg_text(rows, 0, "database_id") : NULL;
	task_set_error(t, E_AMBIGUOUS_SELECTOR, "%s fits both sandbox %s and sandbox %s",
		       lookup->wanted, pg_text(rows, 0, "database_id"),
		       pg_text(rows, 1, "database_id"));
	task_set_hint(t, "Pass the whole id.");
	return NULL;
}

static bool search_server(struct task *t, struct server *server, struct search *search)
{
	const char *id = search->lookup ? look_up_id(t, server, search->lookup) : search->id;

	if (search->lookup && !id)
		return t->error.code == E_NONE;
	const PGresult *rows = metadata_query(t, server, sql_find_sandbox,
					      PG_PARAMS(server->profile->name, id, search->name));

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
	search->found.unconfined = pg_bool(rows, 0, "unconfined");
	search->found.abandoned = pg_bool(rows, 0, "abandoned");
	search->found.created_at = task_strdup(t, pg_text(rows, 0, "created_at"));
	search->found.given_name = pg_text(rows, 0, "sandbox_name");
	search->found.caller = pg_text(rows, 0, "caller");
	return true;
}

/* Orders the profiles for a search: connected ones first, and among equals the default. */
static void order_for_search(struct task *t, struct admin *a, struct profile_list *ordered)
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

/* Searches one profile. A server that cannot be opened is noted, and does not end the search. */
static bool search_profile(struct task *t, struct admin *a, const struct profile *profile,
			   enum start start, struct search *search)
{
	AUTO_TASK struct task opening = task_new();
	struct server *server = ping_and_open(&opening, a, profile, start);

	task_take_warnings(t, &opening);
	if (server)
		return (search->major && pg_major(server->conn) != search->major) ||
		       search_server(t, server, search);
	if (!task_inherit(&search->failures, &opening))
		buf_printf(&search->skipped, "\nProfile %s was not searched: %s", profile->name,
			   opening.error.message);
	else if (cluster_exists(t, a, profile->major))
		search->stopped.items[search->stopped.count++] = profile;
	return true;
}

/* Searches the running servers, then starts stopped clusters until the sandbox is found. */
static bool search_everywhere(struct task *t, struct admin *a, const char *version,
			      struct search *search)
{
	struct profile_list known;

	if (!profiles_parse_version(t, version, &search->major))
		return false;
	order_for_search(t, a, &known);
	/* An id is unique, so its first hit ends the search, and no slow server is waited for. */
	for (size_t i = 0; i < known.count && !(search->id && search->found.id); i++)
		if (profile_may_run(known.items[i], search->major) &&
		    !search_profile(t, a, known.items[i], START_NEVER, search))
			return false;
	for (size_t i = 0, count = search->stopped.count; i < count && !search->found.id; i++)
		if (!search_profile(t, a, search->stopped.items[i], START_ALWAYS, search))
			return false;
	if (search->found.id || search->failures.error.code == E_NONE)
		return true;
	/* A server could not be searched, so "not found" would be a guess. */
	const struct error *first = &search->failures.error;

	task_set_error(t, first->code, "cannot tell whether sandbox %s exists%s", search->wanted,
		       buf_str(&search->skipped));
	task_set_sqlstate(t, first->sqlstate);
	task_set_hint(t, "%s", first->hint);
	put_all(task_details(t), first->details);
	return false;
}

static bool search_target(struct task *t, struct admin *a, const struct target *target,
			  struct search *search)
{
	const struct profile *profile = profiles_resolve(t, a, target);
	struct server *server = profile ? server_open(t, a, profile, START_ALWAYS) : NULL;

	return server && search_server(t, server, search);
}

const char *sandbox_key(struct task *t, const char *given, bool is_id)
{
	char *key = task_strdup(t, given);

	for (char *c = key; is_id && c && *c; c++)
		*c = (char)tolower((unsigned char)*c);
	return key ? text_trim(key) : NULL;
}

static bool run_search(struct task *t, struct admin *a, const struct target *target,
		       struct search search, struct sandbox *found)
{
	search.failures = task_new();
	const bool targeted =
		(target->profile || target->postgres_version) && !profiles_is_auto(a, target);
	const bool searched = targeted ? search_target(t, a, target, &search)
				       : search_everywhere(t, a, target->postgres_version, &search);

	*found = search.found;
	if (found->id)
		a->last_profile = found->server->profile;
	else if (searched)
		task_set_error(t, E_DATABASE_NOT_FOUND, "there is no sandbox %s", search.wanted);
	buf_free(&search.skipped);
	task_free(&search.failures);
	return searched && found->id;
}

bool sandbox_find_any(struct task *t, struct admin *a, const struct selector *selector,
		      struct sandbox *found)
{
	if (!selector_names_sandbox(selector))
		return fail(t, E_INVALID_ARGUMENTS, "databaseId or databaseName is required");
	struct search search = { .id = sandbox_key(t, selector->database_id, true),
				 .name = sandbox_key(t, selector->database_name, false) };

	search.wanted = text_shown_name(search.id ? search.id : search.name);
	return run_search(t, a, &selector->target, search, found);
}

bool sandbox_check_visible(struct task *t, struct admin *a, const struct selector *selector)
{
	struct sandbox s;

	return !identity_name() || sandbox_find_any(t, a, selector, &s);
}

bool sandbox_look_up(struct task *t, struct admin *a, const struct target *target,
		     const struct sandbox_lookup *lookup, struct sandbox *found)
{
	return run_search(t, a, target,
			  (struct search){ .lookup = lookup, .wanted = lookup->wanted }, found);
}

/*
 * Fails for a sandbox whose database was renamed or dropped. Another sandbox may have taken the
 * name since, so we must not connect to it.
 */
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

static void keep_or_warn(struct task *t, const struct sandbox *s)
{
	AUTO_TASK struct task aside = task_new();

	if (!dedicated_keep(&aside, s->dedicated))
		task_warn(t, "Sandbox %s is not durable: %s", s->id, aside.error.message);
	task_take_warnings(t, &aside);
}

bool sandbox_find(struct task *t, struct admin *a, const struct selector *selector,
		  struct sandbox *found)
{
	if (!sandbox_find_any(t, a, selector, found))
		return false;
	if (found->ready && found->unconfined)
		access_review_or_warn(t, a, found->server);
	if (found->ready && found->abandoned)
		keep_or_warn(t, found);
	if (found->ready)
		return !found->displaced || refuse_displaced(t, found);
	task_set_error(t, E_DATABASE_NOT_FOUND, "sandbox %s is half made or half deleted",
		       found->id);
	return with_hint(t, "delete_database or cleanup_expired will remove what is left.");
}

static bool use_cluster(struct task *t, const struct sandbox *s)
{
	const int mark = dedicated_use(t, s->dedicated);

	return mark >= 0 && task_own_fd(t, mark) >= 0;
}

bool sandbox_enter(struct task *t, struct sandbox *s)
{
	if (!s->dedicated || s->server->shared)
		return true;
	struct server *own = use_cluster(t, s) ? dedicated_connect(t, s->dedicated, s->id) : NULL;

	s->server = own ? own : s->server;
	return own != NULL;
}

bool sandbox_wake(struct task *t, struct sandbox *s)
{
	if (!s->dedicated)
		return true;
	if (!use_cluster(t, s))
		return false;
	/* Logging in shows a dead postmaster, and a crash. One command's cluster is too new for
	 * either. */
	if (s->dedicated->temporary || sandbox_enter(t, s))
		return true;
	if (t->error.code != E_AUTH_FAILED && t->error.code != E_CONNECTION_FAILED)
		return false;
	task_clear_error(t);
	return true;
}

bool sandbox_find_use(struct task *t, const struct sandbox *s, bool ask_cluster,
		      enum sandbox_use *use)
{
	if (!holds_find_use(t, s->server, s->id, use))
		return false;
	if (!s->dedicated || !s->ready || *use == USE_BUSY)
		return true;
	if (dedicated_in_use(s->dedicated))
		*use = USE_BUSY;
	else if (ask_cluster && dedicated_has_sessions(s->dedicated, false))
		*use = USE_SESSION;
	return true;
}

/* Replaces the task's error with database_not_found if the sandbox's row says deleted. */
static bool check_not_deleted(struct task *t, const struct server *server, const char *id,
			      const char *name)
{
	AUTO_TASK struct task probe = task_new();
	const PGresult *row =
		metadata_query(&probe, server, sql_sandbox_is_gone,
			       PG_PARAMS(server->profile->name, sandbox_key(&probe, id, true),
					 sandbox_key(&probe, name, false)));

	if (PQntuples(row) == 0)
		return true;
	task_clear_error(t);
	return fail(t, E_DATABASE_NOT_FOUND, "sandbox %s was deleted while this call ran",
		    pg_text(row, 0, "database_id"));
}

void sandbox_explain_error(struct task *t, const struct admin *a, const struct frame *request)
{
	const char *id = get_string(request->body, "databaseId");
	const char *name = get_string(request->body, "databaseName");
	const struct server *server = server_kept(a, a->last_profile);

	/* A delete that fails has itself marked the row, and must say what stopped it. */
	if (t->error.code != E_NONE && t->error.code != E_DATABASE_NOT_FOUND &&
	    t->error.code != E_CANCELLED && t->error.code != E_SELECTOR_MISMATCH &&
	    request->verb != VERB_DELETE && server && (id || name))
		check_not_deleted(t, server, id, name);
}

static const char *swap_lock_name(struct task *t, const char *id)
{
	return task_printf(t, "%s swap", id);
}

void sandbox_mark_swap(const struct sandbox *s, bool under_way)
{
	AUTO_TASK struct task t = task_new();

	/* If this fails, another call only gets a vaguer error. */
	metadata_try(s->server, under_way ? sql_try_lock_sandbox : sql_unlock_sandbox,
		     PG_PARAMS(swap_lock_name(&t, s->id)));
}

/* The mark is looked for first, since a reset records its event before it lifts the mark. */
static bool check_not_reset(struct task *t, const struct server *server, const char *id,
			    int64_t since_ms)
{
	AUTO_TASK struct task look = task_new();
	const PGresult *row = metadata_query(&look, server, sql_sandbox_is_swapping,
					     PG_PARAMS(swap_lock_name(&look, id)));

	if (PQntuples(row) == 0)
		row = metadata_query(&look, server, sql_sandbox_was_reset,
				     PG_PARAMS(id, task_decimal(&look, now_ms() - since_ms)));
	return PQntuples(row) == 0 ||
	       fail(t, E_DATABASE_RESET, "sandbox %s was reset while this call ran", id);
}

/* Fails if a delete or a reset is why a SQL worker lost its session. Starts no cluster. */
bool verb_check_sandbox(struct task *t, struct admin *a, const void *input)
{
	const struct check_sandbox_args *args = input;
	const struct selector *selector = &args->selector;
	const struct profile *profile = profiles_resolve(t, a, &selector->target);
	const struct server *server = profile ? server_open_at_once(t, a, profile) : NULL;

	if (!server)
		return t->error.code == E_NONE;
	return check_not_deleted(t, server, selector->database_id, selector->database_name) &&
	       (!selector->database_id ||
		(sandbox_check_visible(t, a, selector) &&
		 check_not_reset(t, server, selector->database_id, args->since_ms)));
}

bool sandbox_lock(struct task *t, const struct sandbox *s, bool wait)
{
	const PGresult *rows = metadata_query(t, s->server, sql_try_lock_sandbox, PG_PARAMS(s->id));

	if (!rows || pg_bool(rows, 0, "locked"))
		return rows != NULL;
	rows = metadata_query(t, s->server, sql_end_lock_holders, PG_PARAMS(s->id));
	return rows && (wait || PQntuples(rows) > 0) &&
	       metadata_query(t, s->server, sql_lock_sandbox, PG_PARAMS(s->id));
}

void sandbox_unlock(const struct sandbox *s)
{
	/* If this fails the connection is broken, and its locks go with it. */
	metadata_try(s->server, sql_unlock_sandbox, PG_PARAMS(s->id));
}

void sandbox_put_id(struct task *t, const struct sandbox *s)
{
	put_string(t->result, "databaseId", s->id);
	put_string(t->result, "databaseName", s->name);
}

void sandbox_audit(struct task *t, const struct sandbox *s, const char *event, json_object *details)
{
	AUTO_TASK struct task aside = task_new();

	if (!metadata_query(&aside, s->server, sql_record_event,
			    PG_PARAMS(random_uuid(t), s->server->profile->name, s->id, s->name,
				      s->role, event, json_text(details))))
		task_warn(t, "The audit event %s was not recorded: %s", event, aside.error.message);
}

bool sandbox_lock_for_job(struct task *t, const struct job *job, const struct sandbox *s)
{
	while (job_check(t, job)) {
		AUTO_TASK struct task attempt = task_new();

		if (sandbox_lock(&attempt, s, false))
			return true;
		if (!task_inherit(t, &attempt))
			break;
		sleep_ms(10);
	}
	return false;
}
