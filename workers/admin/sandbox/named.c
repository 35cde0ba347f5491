#include "workers/admin/sandbox/named.h"

#include <errno.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "ipc/args/admin.h"
#include "ipc/base/home.h"
#include "ipc/base/path.h"
#include "ipc/base/text.h"
#include "ipc/wire/launch_limits.h"
#include "workers/admin/core/verbs.h"
#include "workers/admin/metadata/metadata.h"
#include "workers/admin/sandbox/queries.h"

#define UNIQUE_VIOLATION "23505"

struct name {
	const char *name;
	const char *worktree;
};

/* A managed cluster serves one machine, which may change its name. */
static const char *host_of(struct task *t, const struct server *server)
{
	struct utsname machine;

	return server->profile->managed || uname(&machine) != 0 ? ""
								: task_strdup(t, machine.nodename);
}

/* Returns whether `path` surely does not exist, as opposed to being out of our sight. */
static bool is_gone(const char *path)
{
	struct stat status;

	return stat(path, &status) != 0 && (errno == ENOENT || errno == ENOTDIR);
}

/*
 * Returns the Git worktree that holds `dir`, or `dir` if there is none. A home that is under Git,
 * for its dotfiles, does not make one worktree of all the projects in it.
 */
static const char *worktree_of(struct task *t, const char *dir)
{
	const char *home = home_user_dir(t);

	home = home && home[0] == '/' ? path_resolve(t, home) : NULL;
	for (const char *at = dir; at && !text_equal(at, home) && launch_limits_cover(at);
	     at = path_parent(t, at))
		if (path_exists(path_join(t, at, ".git")))
			return at;
	return dir;
}

/* The repo worker has resolved the path, but a front's word for that is not enough over HTTP. */
static bool read_name(struct task *t, const struct selector *selector, struct name *name)
{
	const char *given = selector->repo_path;
	const char *dir = given && given[0] == '/' ? path_resolve(t, given) : NULL;

	if (!selector->name || !dir || !launch_limits_cover(dir))
		return fail(t, E_INVALID_ARGUMENTS,
			    "a name needs the absolute path of a repository that may be used");
	*name = (struct name){ selector->name, worktree_of(t, dir) };
	return selector_check_name(t, name->name);
}

/* Returns the server's named sandboxes, or only `one`, after bringing their expiry up to date. */
static const PGresult *review(struct task *t, const struct server *server, const struct name *one)
{
	const PGresult *rows = metadata_query(
		t, server, sql_named_sandboxes,
		PG_PARAMS(server->profile->name, host_of(t, server), one->name, one->worktree));

	for (int i = 0; i < PQntuples(rows); i++) {
		const bool exists = !is_gone(pg_text(rows, i, "worktree"));
		const bool existed =
			text_equal(metadata_time(t, rows, i, "expires_at"), NAMED_NO_EXPIRY);

		if (exists != existed &&
		    !metadata_query(t, server, sql_note_worktree,
				    PG_PARAMS(pg_text(rows, i, "database_id"),
					      exists ? "true" : "false", NAMED_NO_EXPIRY)))
			return NULL;
	}
	return rows;
}

bool named_review(struct task *t, const struct server *server)
{
	return review(t, server, &(struct name){ NULL, NULL }) != NULL;
}

static const PGresult *query_by_name(struct task *t, struct server *server, const void *name)
{
	return review(t, server, name);
}

static const PGresult *query_by_prefix(struct task *t, struct server *server, const void *prefix)
{
	return metadata_query(t, server, sql_ids_with_prefix,
			      PG_PARAMS(server->profile->name, prefix));
}

static bool find_by_name(struct task *t, struct admin *a, const struct selector *selector,
			 struct sandbox *s)
{
	struct name name;

	if (!read_name(t, selector, &name))
		return false;
	const struct sandbox_lookup lookup = {
		task_printf(t, "named %s in %s", name.name, name.worktree), query_by_name, &name
	};

	return sandbox_look_up(t, a, &selector->target, &lookup, s) ||
	       (t->error.code == E_DATABASE_NOT_FOUND &&
		with_hint(t,
			  "`pgsandbox with-database --name %s -- true` makes it there. "
			  "list_databases shows each sandbox's name and worktree.",
			  name.name));
}

static bool find_by_prefix(struct task *t, struct admin *a, const struct selector *selector,
			   struct sandbox *s)
{
	const char *prefix = sandbox_key(t, selector->database_id, true);

	if (!selector_is_id_prefix(prefix))
		return fail(t, E_INVALID_ARGUMENTS, "a name or the start of an id is required");
	return sandbox_look_up(t, a, &selector->target,
			       &(struct sandbox_lookup){ prefix, query_by_prefix, prefix }, s);
}

/* Describes the sandbox that has a name in a worktree, or whose id begins as given. */
bool verb_find(struct task *t, struct admin *a, const void *input)
{
	const struct selector *selector = &((const struct selector_args *)input)->selector;
	struct sandbox s;

	if (!(selector->name ? find_by_name : find_by_prefix)(t, a, selector, &s))
		return false;
	const PGresult *row = metadata_query(t, s.server, sql_sandbox_rights, PG_PARAMS(s.id));

	if (!row)
		return false;
	sandbox_put_id(t, &s);
	put_string(t->result, "profile", s.server->profile->name);
	put_string(t->result, "resolvedPostgresVersion", task_decimal(t, pg_major(s.server->conn)));
	put_string(t->result, "expiresAt", s.expires_at);
	put(t->result, "installedExtensions", json_object_get(pg_json(t, row, 0, "extensions")));
	if (!s.dedicated)
		put_bool(t->result, "allowCreateDatabase", pg_bool(row, 0, "creates"));
	dedicated_describe(t->result, s.dedicated);
	return true;
}

/* Gives a sandbox a name. If another sandbox has it, the result has `taken` and nothing changes. */
bool verb_name_sandbox(struct task *t, struct admin *a, const void *input)
{
	const struct selector *selector = &((const struct selector_args *)input)->selector;
	AUTO_TASK struct task attempt = task_new();
	struct sandbox s;
	struct name name;

	if (!launch_limits.may_name_sandboxes)
		return launch_limits_refuse_verb(t, "with-database");
	if (!read_name(t, selector, &name) || !sandbox_find(t, a, selector, &s) ||
	    !named_review(t, s.server))
		return false;
	const PGresult *row = metadata_query(
		&attempt, s.server, sql_name_sandbox,
		PG_PARAMS(s.id, name.name, name.worktree, host_of(t, s.server), NAMED_NO_EXPIRY));

	put_bool(t->result, "taken", pg_failed_with(&attempt, UNIQUE_VIOLATION));
	if (!row)
		return get_bool(t->result, "taken") || task_inherit(t, &attempt);
	if (PQntuples(row) == 0)
		return fail(t, E_DATABASE_NOT_FOUND, "sandbox %s has just been deleted or named",
			    s.id);
	json_object *details = task_object(t);

	put_string(details, "name", name.name);
	put_string(details, "worktree", name.worktree);
	sandbox_audit(t, &s, "name_database", details);
	put_string(t->result, "expiresAt", NAMED_NO_EXPIRY);
	return true;
}
