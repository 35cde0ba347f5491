/* Cloning a database from any server. */
#include "ipc/args/copy.h"
#include "ipc/args/subset.h"
#include "ipc/base/text.h"
#include "ipc/wire/launch_limits.h"
#include "workers/admin/cluster/helper.h"
#include "workers/admin/copy/copy.h"
#include "workers/admin/copy/dump_file.h"
#include "workers/admin/copy/dumper.h"
#include "workers/admin/copy/globals.h"
#include "workers/admin/copy/masked.h"
#include "workers/admin/copy/queries.h"
#include "workers/admin/core/source.h"
#include "workers/admin/core/verbs.h"
#include "workers/admin/placement/placement.h"
#include "workers/admin/sandbox/credential.h"
#include "workers/admin/sandbox/database.h"
#include "workers/admin/sandbox/extensions.h"
#include "workers/admin/server/profiles.h"
#include "workers/admin/server/server.h"

#define READ_ONLY_SETTING "default_transaction_read_only"

/* Copies the source database's settings, and those of its server that differ on this server. */
static bool copy_source_settings(struct task *t, const struct new_sandbox *fresh,
				 const json_object *facts)
{
	AUTO_TASK struct task session = task_new();
	json_object *settings = task_object(t);
	PGconn *conn = credential_connect(&session, &fresh->sandbox, fresh->password);
	const PGresult *rows = conn ? pg_query(&session, conn, sql_differing_settings,
					       PG_PARAMS(json_text(get(facts, "sessionSettings"))))
				    : NULL;

	put_all(settings, get_typed(facts, "databaseSettings", json_type_object));
	for (int i = 0; rows && i < PQntuples(rows); i++)
		put_string(settings, pg_text(rows, i, "name"), pg_text(rows, i, "value"));
	if (get(settings, READ_ONLY_SETTING)) {
		json_object_object_del(settings, READ_ONLY_SETTING);
		create_note_skipped(fresh, "setting", READ_ONLY_SETTING,
				    "a sandbox is for writing to");
	}
	return task_inherit(t, &session) && copy_settings(t, fresh, settings);
}

/* Waits for the row copier, and adds what it reports to the clone's result. */
static bool finish_rows(struct task *t, const struct job *job, const struct new_sandbox *fresh,
			struct reader *reader)
{
	json_object *result = dumper_finish_rows(t, job, reader);

	if (!result)
		return false;
	push_all(fresh->skipped, get(result, "skipped"));
	json_object_object_del(result, "skipped");
	json_object_object_del(result, "lacksPublic");
	json_object_object_del(result, "relaxedChecks");
	put_all(t->result, result);
	return true;
}

static bool copy_source(struct task *t, const struct job *job, struct new_sandbox *fresh,
			const struct copy_args *args, json_object *excluded, json_object **size)
{
	struct server *server = fresh->sandbox.server;
	const json_object *facts = NULL, *dumped = NULL;
	struct pg_options source;

	if (!source_resolve(t, &job->admin->config, args->source, args->source_url, &source) ||
	    !(facts = dumper_ask(t, job, VERB_PROBE, &source, dumper_request(t, 0, server), -1)))
		return false;
	struct archive archive = { -1,
				   (unsigned)get_int(facts, "major"),
				   .show_all_rows = !args->schema_only,
				   .skip_extensions = excluded,
				   .locale = get_typed(facts, "locale", json_type_object),
				   .settings = task_object(t),
				   .faithful = fresh->spec->superuser };
	json_object *request = dumper_request(t, archive.source_major, server);
	struct reader reader = { args->source ? source_find(t, &job->admin->config, args->source)
					      : NULL };
	json_object *mask = reader.source ? reader.source->mask : NULL;
	const bool reads_rows = args->subset.object || (mask && !args->schema_only);
	const struct secret *key = NULL;

	archive.reader = reads_rows ? &reader : NULL;
	*size = get_typed(facts, "sizeBytes", json_type_int);
	put_all(archive.settings, get_typed(facts, "databaseSettings", json_type_object));
	put_all(archive.settings, get_typed(facts, "sessionSettings", json_type_object));
	put_bool(request, "schemaOnly", args->schema_only);
	put(request, "excludeTableData", json_object_get(args->exclude_table_data.items));
	put(request, "subset", json_object_get(args->subset.object));
	put(request, "mask", json_object_get(mask));
	if (!copy_check_majors(t, archive.source_major, server) ||
	    (mask && !reads_rows && !masked_check_rules(t, job, reader.source, &source)) ||
	    (mask && reads_rows && !(key = masked_key(t, server->state))) ||
	    (archive.faithful && !(archive.globals = globals_read(t, job, &source, NULL))) ||
	    (archive.fd = state_scratch(t, server->state)) < 0 || !create_begin(t, fresh) ||
	    !(dumped = reads_rows ? dumper_read_rows(t, job, &source, key, request, archive.fd,
						     &reader)
				  : dumper_ask(t, job, VERB_DUMP, &source, request, archive.fd)))
		return false;
	archive.lacks_public = get_bool(dumped, "lacksPublic");
	archive.relaxed_checks = get_typed(dumped, "relaxedChecks", json_type_array);
	if (archive.source_major != pg_major(server->conn) &&
	    !args->selector.target.postgres_version)
		create_note_skipped(
			fresh, "postgres_version", task_decimal(t, archive.source_major),
			task_printf(t, "the sandbox is on Postgres %u", pg_major(server->conn)));
	const bool restored = copy_restore(t, job, fresh, &archive);

	return (!reads_rows || finish_rows(t, job, fresh, &reader)) && restored &&
	       (archive.faithful ||
		(extensions_install_rest(t, fresh) && copy_source_settings(t, fresh, facts)));
}

static void explain_refused_login(struct task *t)
{
	if (t->error.code == E_AUTH_FAILED &&
	    text_equal(t->error.hint, error_kinds[E_AUTH_FAILED].hint))
		task_set_hint(
			t, "Check the source's user and password. A URL gets none from ~/.pgpass.");
}

static void explain_timeout(struct task *t, const struct new_sandbox *fresh,
			    const struct copy_args *args, json_object *size)
{
	json_object *handle = task_handle(t, "clone-timeout");

	put_string(handle, "tool", "clone_database");
	put_int(handle, "timeoutSeconds", args->timeout_seconds);
	put(handle, "sourceSizeBytes", json_object_get(size));
	put_string(handle, "databaseId", fresh->sandbox.id);
	put_string(handle, "databaseName", fresh->sandbox.name);
	put_bool(handle, "cleanupSucceeded", !fresh->cleanup_error);
	put_string(handle, "cleanupError", fresh->cleanup_error);
}

/* One call of clone_database. */
struct clone {
	const struct copy_args *args;
	struct job job;
	struct dump_file dump; /* its survey is NULL, unless the source is a dump */
};

static bool clone_in(struct task *t, struct admin *a, const struct profile *profile,
		     const void *input)
{
	const struct clone *clone = input;
	const struct copy_args *args = clone->args;
	json_object *excluded = task_array(t), *size = NULL;
	struct sandbox_spec spec = args->spec;
	struct new_sandbox fresh;

	/* A dedicated clone is faithful, and only a superuser can restore other roles' objects. */
	spec.superuser |= spec.dedicated || spec.server_settings.object;
	/* pg_stat_statements describes the source's server, so only a faithful clone has it. */
	if (!spec.superuser)
		push_string(excluded, "pg_stat_statements");
	if (create_prepare(t, a, profile, &spec, "clone_database", &fresh) &&
	    extensions_normalise(t, args->exclude_extensions.items, excluded)) {
		const struct job job = job_new(a, args->timeout_seconds);

		if (clone->dump.survey
			    ? !dump_file_load(t, &clone->job, &fresh, args, &clone->dump, excluded)
			    : !copy_source(t, &job, &fresh, args, excluded, &size))
			explain_refused_login(t);
	}
	if (!create_finish(t, &fresh)) {
		if (t->error.code == E_COMMAND_TIMEOUT)
			explain_timeout(t, &fresh, args, size);
		return false;
	}
	put_string(t->result, "source", "external");
	put_string(t->result, "sourceName", args->source);
	put_bool(t->result, "schemaOnly", args->schema_only);
	put(t->result, "sourceSizeBytes", json_object_get(size));
	put(t->result, "excludedSourceExtensions", json_object_get(excluded));
	if (clone->dump.survey)
		dump_file_describe(t, &clone->dump);
	return true;
}

/* Returns an object whose keys are the majors that a clone may go to, or NULL on failure. */
static const json_object *available_majors(struct task *t, struct admin *a,
					   const struct target *target)
{
	const bool is_auto = profiles_is_auto(a, target);
	json_object *declared = task_object(t);

	if (target->postgres_version || (target->profile && !is_auto))
		return declared;
	if (a->config.managed_mode)
		return installs_discover(t, a);
	for (size_t i = 0; is_auto && i < a->config.count; i++)
		put_bool(declared, task_decimal(t, a->config.profiles[i]->major), true);
	return declared;
}

/* If the caller names no server, narrows `target` to the source's major, if we have that. */
static bool match_source_major(struct task *t, struct admin *a, const struct clone *clone,
			       struct target *target)
{
	const struct copy_args *args = clone->args;
	const json_object *majors = available_majors(t, a, target), *facts = clone->dump.reply;
	const struct job job = job_new(a, args->timeout_seconds);
	const struct server *usual = NULL;
	struct pg_options source;

	if (!majors || json_object_object_length(majors) < 2)
		return majors != NULL;
	if (!facts && (!source_resolve(t, &a->config, args->source, args->source_url, &source) ||
		       !(facts = dumper_ask(t, &job, VERB_PROBE, &source, task_object(t), -1)))) {
		explain_refused_login(t);
		return false;
	}
	const unsigned major = (unsigned)get_int(facts, "major");
	const char *version = task_decimal(t, major);

	if (major == 0 || !get(majors, version))
		return true;
	if (a->config.managed_mode &&
	    !(usual = server_open(t, a, a->config.default_profile, START_ALWAYS)))
		return false;
	if (!usual || pg_major(usual->conn) != major)
		target->postgres_version = version;
	return true;
}

static bool check_subset(struct task *t, const struct admin *a, const struct copy_args *args)
{
	if (!args->subset.object)
		return true;
	if (args->schema_only || args->dry_run)
		return fail(t, E_INVALID_ARGUMENTS, "subset cannot be given with %s",
			    args->dry_run ? "dryRun" : "schemaOnly");
	if (a->file >= 0)
		return fail(t, E_INVALID_ARGUMENTS, "subset cannot be given with a dump") ||
		       with_hint(t, "Load the dump, and take the subset with that sandbox's URL as "
				    "the source.");
	return subset_decode(t, args->subset.object) != NULL;
}

bool verb_clone(struct task *t, struct admin *a, const void *input)
{
	const struct copy_args *args = input;

	/* A URL would let a remote caller connect from this machine to any address. */
	if (launch_limits.over_http && args->source_url)
		return fail(t, E_NOT_ALLOWED_OVER_HTTP,
			    "sourceDatabaseUrl is not taken over HTTP") ||
		       with_hint(t, "Pass a named source from list_profiles as source.");
	struct target target = args->selector.target;
	AUTO_TASK struct task first = task_new();
	struct clone clone = { args, job_new(a, args->timeout_seconds) };

	if (!check_subset(t, a, args))
		return false;
	if (args->dry_run)
		return masked_dry_run(t, &clone.job, args);
	if ((a->file >= 0 && !dump_file_survey(t, &clone.job, args, &clone.dump)) ||
	    !match_source_major(t, a, &clone, &target))
		return false;
	if (placement_run(&first, a, &(struct requirements){ &target, &args->spec }, clone_in,
			  &clone) ||
	    first.error.code != E_NO_CAPACITY || a->config.managed_mode ||
	    target.postgres_version == args->selector.target.postgres_version) {
		put_all(t->result, first.result);
		return task_inherit(t, &first);
	}
	/* The servers of that major are full, and "auto" may take any other. */
	return placement_run(t, a, &(struct requirements){ &args->selector.target, &args->spec },
			     clone_in, &clone);
}
