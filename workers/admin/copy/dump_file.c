#include "workers/admin/copy/dump_file.h"

#include <sys/stat.h>

#include "ipc/base/path.h"
#include "ipc/base/text.h"
#include "workers/admin/copy/dumper.h"
#include "workers/admin/copy/restore.h"
#include "workers/admin/sandbox/database.h"
#include "workers/admin/sandbox/extensions.h"

/* Whether the dump is the password file or the key of these options, or a directory above one. */
static bool holds_secret(struct task *t, const struct stat *dump, const struct pg_options *options)
{
	const char *const paths[] = { pg_option(options, "passfile"),
				      pg_option(options, "sslkey") };
	struct stat status;

	for (size_t i = 0; i < COUNT_OF(paths); i++)
		for (const char *path = paths[i] ? path_resolve(t, paths[i]) : NULL; path;
		     path = path_parent(t, path))
			if (stat(path, &status) == 0 && status.st_dev == dump->st_dev &&
			    status.st_ino == dump->st_ino)
				return true;
	return false;
}

/* Refuses the files that are hidden from commands, and that only the configuration names. */
static bool check_not_secret(struct task *t, const struct admin *a)
{
	struct stat dump;
	bool is_secret = fstat(a->file, &dump) != 0;

	for (size_t i = 0; i < a->config.count; i++)
		is_secret = is_secret || holds_secret(t, &dump, &a->config.profiles[i]->options);
	for (size_t i = 0; i < a->config.source_count; i++)
		is_secret = is_secret || holds_secret(t, &dump, &a->config.sources[i]->options);
	return !is_secret ||
	       fail(t, E_DUMP_NOT_ALLOWED,
		    "the dump is or holds a file that commands may not read") ||
	       with_hint(t, "Keep the dump apart from pgsandbox's state and secrets.");
}

static bool is_dedicated(const struct sandbox_spec *spec)
{
	return spec->dedicated || spec->superuser || spec->server_settings.object;
}

bool dump_file_survey(struct task *t, const struct job *job, const struct copy_args *args,
		      struct dump_file *dump)
{
	const struct admin *a = job->admin;

	if (args->source || args->source_url)
		return fail(t, E_INVALID_ARGUMENTS,
			    "a dump cannot be given together with source or sourceDatabaseUrl");
	if (json_count(args->exclude_table_data.items) > 0)
		return fail(t, E_INVALID_ARGUMENTS, "excludeTableData does not apply to a dump") ||
		       with_hint(t, "Pass schemaOnly, or make the dump with pg_dump's "
				    "--exclude-table-data.");
	const int scratch = check_not_secret(t, a) ? state_scratch(t, &a->state) : -1;

	if (scratch < 0 || !(dump->reply = dumper_survey(t, job, a->file, scratch)))
		return false;
	if (!(dump->survey = params_decode(t, &dump_survey_params, dump->reply))) {
		task_reclassify(t, E_INVALID_DUMP);
		return false;
	}
	dump->fd = dump->survey->spooled ? scratch : a->file;
	if (is_dedicated(&args->spec) ||
	    (!dump->survey->is_cluster && json_count(dump->survey->other_databases.items) == 0))
		return true;
	return fail(t, E_INVALID_ARGUMENTS, "the dump %s, which takes a cluster of its own",
		    dump->survey->is_cluster ? "is pg_dumpall's" : "fills several databases") ||
	       with_hint(t, "Pass dedicated (--dedicated), or dump one database with pg_dump.");
}

bool dump_file_load(struct task *t, const struct job *job, struct new_sandbox *fresh,
		    const struct copy_args *args, const struct dump_file *dump,
		    json_object *excluded)
{
	const struct dump_survey *survey = dump->survey;
	const unsigned major = (unsigned)survey->major;
	const struct archive archive = { dump->fd,
					 major,
					 .show_all_rows = survey->has_rows && !args->schema_only,
					 .skip_extensions = excluded,
					 .locale = survey->locale.object,
					 .faithful = fresh->spec->superuser,
					 .survey = dump->reply,
					 .schema_only = args->schema_only };

	/* Plain SQL from a later major is tried, since it mostly works, and can be edited. */
	if (!text_equal(survey->format, "plain") &&
	    !copy_check_majors(t, major, fresh->sandbox.server))
		return with_hint(t, "Pass postgresVersion %u; ensure_postgres installs it.", major);
	if (!create_begin(t, fresh))
		return false;
	const unsigned target = pg_major(fresh->sandbox.server->conn);

	if (major > 0 && major != target && !args->selector.target.postgres_version)
		create_note_skipped(fresh, "postgres_version", task_decimal(t, major),
				    task_printf(t, "the sandbox is on Postgres %u", target));
	if (copy_restore(t, job, fresh, &archive))
		return archive.faithful || extensions_install_rest(t, fresh);
	if (major > target && t->error.code == E_RESTORE_FAILED)
		task_set_hint(t,
			      "The dump is from Postgres %u, and the sandbox was on %u. Pass "
			      "postgresVersion %u; ensure_postgres installs it.",
			      major, target, major);
	return false;
}

void dump_file_describe(struct task *t, const struct dump_file *dump)
{
	put_string(t->result, "source", "dump");
	put_string(t->result, "dumpFormat", dump->survey->format);
	put_string(t->result, "dumpDatabase", dump->survey->database);
	push_all(put_array(t->result, "otherDatabases"), dump->survey->other_databases.items);
}
