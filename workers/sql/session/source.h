/*
 * The rules for a session on a source: someone's real database, which is only read. The credential
 * marks it as a source, so nothing that the front sends can lift them. In a sandbox, the checks
 * here do nothing.
 */
#ifndef WORKERS_SQL_SESSION_SOURCE_H
#define WORKERS_SQL_SESSION_SOURCE_H

#include "ipc/sql/split.h"
#include "workers/sql/session/session.h"

/* Checks a new connection's server and role, and identifies its backend. */
MUST_USE bool source_enter(struct task *t, struct session *s, bool allow_superuser);
/* Refuses, on a masked source, every verb that could show a value from its rows. */
MUST_USE bool source_admit_verb(struct task *t, const struct session *s, enum verb verb);
/* Sets the deadline by the request's timeoutSeconds. */
void source_start_clock(struct session *s, const json_object *request);
/* Makes the server stop at the deadline. Call it in the transaction, before each statement. */
MUST_USE bool source_limit(struct task *t, const struct session *s);
/* Refuses all but queries, since a read-only transaction allows many other statements. */
MUST_USE bool source_admit_kind(struct task *t, const struct session *s,
				const struct statement *statement);
/* Whether a statement is executed. An EXPLAIN without ANALYZE is only planned. */
bool source_executes(const struct session *s, const struct statement *statement);
/*
 * Refuses a statement that writes or acts in spite of a read-only transaction, by its words.
 * `analyzed` says that the caller will put EXPLAIN ANALYZE before it.
 */
MUST_USE bool source_admit_calls(struct task *t, const struct session *s,
				 const struct statement *statement, bool analyzed);
/* Replaces the error's usual hint, which is written for a sandbox, with one for a source. */
void source_explain_error(struct task *t, const struct session *s);

#endif
