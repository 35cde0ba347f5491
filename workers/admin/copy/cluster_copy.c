#include "workers/admin/copy/cluster_copy.h"

#include "workers/admin/copy/dumper.h"
#include "workers/admin/copy/globals.h"
#include "workers/admin/copy/queries.h"
#include "workers/admin/dedicated/connect.h"
#include "workers/admin/dedicated/life.h"
#include "workers/admin/metadata/metadata.h"
#include "workers/admin/sandbox/recovery.h"
#include "workers/admin/session/session.h"

/* The cluster's own admin, whom no row security stops, has no power outside it. */
static struct pg_options admin_login(struct task *t, const struct sandbox *s)
{
	return server_session_options(t, s->server, s->name, NULL);
}

json_object *cluster_copy_globals(struct task *t, const struct job *job,
				  const struct sandbox *source)
{
	const struct pg_options login = admin_login(t, source);

	return globals_read(t, job, &login, source->role);
}

bool cluster_copy_dump(struct task *t, const struct job *job, const struct sandbox *source,
		       struct archive *archive)
{
	const struct server *server = source->server;
	const struct pg_options login = admin_login(t, source);
	json_object *request = dumper_request(t, pg_major(server->conn), server);

	*archive =
		(struct archive){ state_scratch(t, server->state), pg_major(server->conn),
				  .keep_grants = true, .faithful = source->dedicated->superuser };
	put_bool(request, "keepGrants", true);
	put_bool(request, "faithful", archive->faithful);
	const json_object *dumped =
		archive->fd >= 0 ? dumper_ask(t, job, VERB_DUMP, &login, request, archive->fd)
				 : NULL;

	archive->lacks_public = get_bool(dumped, "lacksPublic");
	return dumped && (archive->locale = pg_locale_of(t, server->conn, source->name)) &&
	       (archive->settings = copy_settings_of(t, source)) &&
	       (archive->extras = dedicated_extras(t, server, source->name)) &&
	       (!archive->faithful || (archive->globals = cluster_copy_globals(t, job, source)));
}

/* An ordinary sandbox is dumped by a role that is made for the purpose, on its own server. */
static bool dump_ordinary(struct task *t, const struct job *job, const struct sandbox *source,
			  struct archive *archive)
{
	struct new_sandbox reader;
	const bool dumped = create_scratch(t, source->server, "dump", &reader) &&
			    copy_dump(t, job, &reader, source, archive) &&
			    (archive->settings = copy_settings_of(t, source));

	create_release(t, &reader, false);
	return dumped;
}

static bool copy_by_dump(struct task *t, const struct job *job, struct new_sandbox *fresh,
			 struct sandbox source)
{
	struct archive archive;
	const bool dumped = source.dedicated ? sandbox_enter(t, &source) &&
						       cluster_copy_dump(t, job, &source, &archive)
					     : dump_ordinary(t, job, &source, &archive);

	return dumped && copy_restore(t, job, fresh, &archive) &&
	       (archive.globals || copy_settings(t, fresh, archive.settings));
}

/*
 * Whether nobody would notice if the source were down for a moment. A prepared transaction counts
 * as a session, since it would keep the copy's database from being renamed.
 */
static bool may_stop(const struct sandbox *source)
{
	AUTO_TASK struct task t = task_new();

	if (PQntuples(metadata_query(&t, source->server, sql_is_held, PG_PARAMS(source->id))) > 0)
		return false;
	for (const int64_t deadline_ms = now_ms() + COPY_LEAVING_MS; now_ms() < deadline_ms;
	     sleep_ms(2)) {
		session_poll(source->server->admin); /* the last call's mark may be our own */
		if (!dedicated_in_use(source->dedicated) &&
		    !dedicated_has_sessions(source->dedicated, true))
			return true;
	}
	return false;
}

/* Starts the source if it is down, so that a crash is recovered from, and warns of lost rows. */
static bool wake(struct task *t, struct sandbox source)
{
	AUTO_TASK struct task visit = task_new();

	if (sandbox_wake(&visit, &source))
		recovery_warn(&visit, &source);
	return task_inherit(t, &visit);
}

bool cluster_copy_sandbox(struct task *t, const struct job *job, struct new_sandbox *fresh,
			  const struct sandbox *source)
{
	if (!sandbox_lock_for_job(t, job, source))
		return false;
	job_progress(job, "Copying");
	const bool ready = copy_extensions_of(t, source) && wake(t, *source);

	fresh->job = job;
	if (ready && source->dedicated && !copy_needs_restore(fresh) && may_stop(source))
		fresh->origin = source;
	const bool begun = ready && create_begin(t, fresh);

	/* Unlock first: a dump can wait long for a table, and must not block a delete. */
	sandbox_unlock(source);
	if (!begun || !fresh->copied)
		return begun && copy_by_dump(t, job, fresh, *source);
	fresh->method = "native";
	return job_check(t, job);
}
