#include "workers/admin/copy/reset_cluster.h"

#include "workers/admin/copy/cluster_copy.h"
#include "workers/admin/copy/queries.h"
#include "workers/admin/dedicated/connect.h"
#include "workers/admin/dedicated/life.h"
#include "workers/admin/metadata/metadata.h"
#include "workers/admin/sandbox/credential.h"
#include "workers/admin/sandbox/database.h"
#include "workers/admin/sandbox/new_cluster.h"

static bool is_among(const json_object *extras, json_object *extra)
{
	for (size_t i = 0; i < json_count(extras); i++)
		if (json_object_equal(json_at(extras, i), extra))
			return true;
	return false;
}

/* Lists as skipped what goes with the old cluster, unless the template has one of that name. */
static void note_dropped(const struct new_sandbox *fresh, const json_object *extras,
			 const struct template *template)
{
	for (size_t i = 0; i < json_count(extras); i++) {
		json_object *extra = json_at(extras, i);

		if (!is_among(template->archive.extras, extra))
			create_note_skipped(fresh, get_string(extra, "kind"),
					    get_string(extra, "name"),
					    "a reset replaces the sandbox's whole cluster");
	}
}

bool reset_cluster_read(struct task *t, const struct job *job, const struct sandbox *s,
			const struct template *template, bool empty,
			const struct new_sandbox *fresh, struct kept_in_reset *kept)
{
	const bool keeps_roles = s->dedicated->superuser && !empty && !template->archive.globals;
	const bool needs_old = template->name ? keeps_roles : !empty;
	AUTO_TASK struct task visit = task_new();
	struct sandbox old = *s;

	*kept = (struct kept_in_reset){ NULL, NULL };
	if (sandbox_enter(&visit, &old)) {
		kept->locale = task_own_json(
			t, json_object_get(pg_locale_of(&visit, old.server->conn, s->name)));
		note_dropped(fresh, dedicated_extras(&visit, old.server, s->name), template);
		if (keeps_roles && kept->locale)
			kept->globals = task_own_json(
				t, json_object_get(cluster_copy_globals(&visit, job, &old)));
	}
	return !needs_old || task_inherit(t, &visit) ||
	       with_hint(t, "Pass empty for a new cluster, which keeps no role or ALTER SYSTEM "
			    "setting.");
}

bool reset_cluster_swap(struct task *t, const struct sandbox *s, struct new_sandbox *fresh)
{
	const struct secret *password = credential_password(t, s);
	const PGresult *made = metadata_query(t, s->server, sql_sandbox_origin, PG_PARAMS(s->id));

	if (!password || !made ||
	    !new_cluster_rename(t, fresh->sandbox.server, &fresh->sandbox, s, password,
				pg_bool(made, 0, "createdb")) ||
	    !dedicated_swap(t, s->dedicated, fresh->sandbox.dedicated))
		return false;
	AUTO_TASK struct task start = task_new();

	/* The reset has happened, whatever comes of this. */
	if (!dedicated_store(&start, s->dedicated) || !dedicated_start(&start, s->dedicated))
		task_warn(t, "The sandbox did not start again: %s", start.error.message);
	task_take_warnings(t, &start);
	return true;
}
