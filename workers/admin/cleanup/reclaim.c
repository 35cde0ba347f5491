#include "workers/admin/cleanup/reclaim.h"

#include "workers/admin/cleanup/queries.h"
#include "workers/admin/metadata/holds.h"
#include "workers/admin/metadata/metadata.h"
#include "workers/admin/pool/pool.h"
#include "workers/admin/sandbox/drop.h"
#include "workers/admin/sandbox/named.h"
#include "workers/admin/server/server.h"

enum {
	POLL_MS = 1000 /* at least, between one worker's checks */
};

static bool is_unused(struct task *t, const struct sandbox *s)
{
	enum sandbox_use use;

	return sandbox_find_use(t, s, s->server->admin->control < 0, &use) && use == USE_NONE;
}

static bool has_any(struct task *t, struct server *server)
{
	const PGresult *rows = metadata_query(t, server, sql_reclaimable_sandboxes,
					      PG_PARAMS(server->profile->name));

	for (int i = 0; i < PQntuples(rows); i++) {
		const struct sandbox s = sandbox_from_row(t, server, rows, i);

		if (is_unused(t, &s))
			return true;
	}
	return false;
}

void reclaim_poll(struct admin *a)
{
	for (struct server *server = a->servers; server; server = server->next) {
		if (server->has_deferred)
			refill_request(a, server->profile);
		server->has_deferred = false;
	}
	if (now_ms() < a->next_reclaim_ms || !server_any_open(a))
		return;
	/* A connection that the first request made has just been through holds_review(). */
	const bool reviewed = a->next_reclaim_ms == 0;

	a->next_reclaim_ms = now_ms() + POLL_MS;
	for (struct server *server = a->servers; server; server = server->next) {
		AUTO_TASK struct task t = task_new();

		if (server->conn && PQtransactionStatus(server->conn) == PQTRANS_IDLE &&
		    (reviewed || holds_review(&t, server)) && has_any(&t, server))
			refill_request(a, server->profile);
	}
}

/* Drops a sandbox, and audits the outcome, since no caller is there to be told. */
static void drop_and_record(struct task *t, const struct sandbox *s)
{
	json_object *details = task_object(t);
	const bool dropped = drop_locked(t, s, true);

	if (t->error.code == E_DATABASE_NOT_FOUND)
		return; /* it has just been extended or held */
	put_string(details, "expiresAt", s->expires_at);
	if (!dropped)
		put_string(details, "message", t->error.message);
	sandbox_audit(t, s, dropped ? "reclaim" : "reclaim_failed", details);
}

void reclaim_run(struct server *server, int64_t deadline_ms)
{
	AUTO_TASK struct task all = task_new();

	if (!named_review(&all, server))
		return;
	const PGresult *rows = metadata_query(&all, server, sql_reclaimable_sandboxes,
					      PG_PARAMS(server->profile->name));

	for (int i = 0; i < PQntuples(rows) && now_ms() < deadline_ms; i++) {
		AUTO_TASK struct task t = task_new();
		const struct sandbox s = sandbox_from_row(&t, server, rows, i);

		if (drop_is_deferred(&s) || !sandbox_lock(&t, &s, false))
			continue;
		if (is_unused(&t, &s) && PQntuples(metadata_query(&t, server, sql_postpone_reclaim,
								  PG_PARAMS(s.id))) > 0)
			drop_and_record(&t, &s);
		sandbox_unlock(&s);
	}
}

bool reclaim_one_deferred(struct server *server)
{
	AUTO_TASK struct task t = task_new();
	const PGresult *rows =
		metadata_query(&t, server, sql_deferred_drops, PG_PARAMS(server->profile->name));

	for (int i = 0; i < PQntuples(rows) && t.error.code == E_NONE; i++) {
		const struct sandbox s = sandbox_from_row(&t, server, rows, i);

		if (!sandbox_lock(&t, &s, false))
			continue;
		/* Only a failure postpones it: one that a kill or a stop cut short stays due. */
		if (!drop_locked(&t, &s, false) && t.error.code != E_DATABASE_NOT_FOUND) {
			json_object *details = task_object(&t);

			put_string(details, "message", t.error.message);
			sandbox_audit(&t, &s, "reclaim_failed", details);
			metadata_try(server, sql_postpone_reclaim, PG_PARAMS(s.id));
		}
		sandbox_unlock(&s);
		return true;
	}
	return false;
}
