/* Cloning a database from any server. */
#include "ipc/args_copy.h"
#include "ipc/remit.h"
#include "workers/admin/copy.h"
#include "workers/admin/extensions.h"
#include "workers/admin/placement.h"
#include "workers/admin/source.h"
#include "workers/admin/verbs.h"

static bool copy_source(struct task *t, const struct job *job, struct making *m,
			const struct copy_args *args, json_object *excluded, json_object **size)
{
	struct server *server = m->sandbox.server;
	const json_object *facts = NULL;
	struct pg_options source;

	if (!source_resolve(t, &job->admin->config, args->source, args->source_url, &source) ||
	    !(facts = dumper_ask(t, job, VERB_PROBE, &source, dumper_request(t, 0, server), -1)))
		return false;
	struct archive archive = { -1, (unsigned)get_int(facts, "major"),
				   .skip_extensions = excluded };
	json_object *request = dumper_request(t, archive.source_major, server);

	*size = get_typed(facts, "sizeBytes", json_type_int);
	push_all(m->skipped, get(facts, "skipped"));
	put_bool(request, "schemaOnly", args->schema_only);
	put(request, "excludeTableData", json_object_get(args->exclude_table_data.items));
	return copy_check_majors(t, archive.source_major, server) &&
	       (archive.fd = state_scratch(t, server->state)) >= 0 && create_begin(t, m) &&
	       dumper_ask(t, job, VERB_DUMP, &source, request, archive.fd) &&
	       copy_restore(t, job, m, &archive) && extensions_install_rest(t, m);
}

static void explain_timeout(struct task *t, const struct making *m, const struct copy_args *args,
			    json_object *size)
{
	json_object *handle = task_handle(t, "clone-timeout");

	put_string(handle, "tool", "clone_database");
	put_int(handle, "timeoutSeconds", args->timeout_seconds);
	put(handle, "sourceSizeBytes", json_object_get(size));
	put_string(handle, "databaseId", m->sandbox.id);
	put_string(handle, "databaseName", m->sandbox.name);
	put_bool(handle, "cleanupSucceeded", !m->cleanup_error);
	put_string(handle, "cleanupError", m->cleanup_error);
}

static bool clone_in(struct task *t, struct admin *a, const struct profile *profile,
		     const void *input)
{
	const struct copy_args *args = input;
	json_object *excluded = task_array(t), *size = NULL;
	struct making m;

	/* Its statistics are the source server's own. */
	push_string(excluded, "pg_stat_statements");
	if (create_prepare(t, a, profile, &args->spec, "clone_database", &m) &&
	    extensions_normalise(t, args->exclude_extensions.items, excluded)) {
		const struct job job = job_new(a, args->timeout_seconds);

		if (!copy_source(t, &job, &m, args, excluded, &size) &&
		    t->error.code == E_AUTH_FAILED)
			task_set_hint(t, "Check the source's user and password. A URL gets none "
					 "from ~/.pgpass.");
	}
	if (!create_finish(t, &m)) {
		if (t->error.code == E_COMMAND_TIMEOUT)
			explain_timeout(t, &m, args, size);
		return false;
	}
	put_string(t->result, "source", "external");
	put_string(t->result, "sourceName", args->source);
	put_bool(t->result, "schemaOnly", args->schema_only);
	put(t->result, "sourceSizeBytes", json_object_get(size));
	put(t->result, "excludedSourceExtensions", json_object_get(excluded));
	return true;
}

bool verb_clone(struct task *t, struct admin *a, const void *input)
{
	const struct copy_args *args = input;

	/* It would let a caller connect from this machine to any address. */
	if (remit.over_http && args->source_url)
		return fail(t, E_NOT_ALLOWED_OVER_HTTP,
			    "sourceDatabaseUrl is not taken over HTTP") ||
		       with_hint(t, "Pass a named source from list_profiles as source.");
	return placement_run(t, a, &(struct wish){ &args->selector.target, &args->spec }, clone_in,
			     args);
}
