#include "supervisor/front/tools/migration/check.h"

void migration_explain_step(const struct migration_check *check, const char *doing,
			    const char *what)
{
	static const char less[] = "Check fewer migrations at once, or start from fewer tables.";
	static const char *const hints[E_COUNT] = {
		[E_STATEMENT_TIMEOUT] =
			"Raise timeoutSeconds, up to 600, or start from fewer rows.",
		[E_RESULT_TOO_LARGE] = less,
		[E_WORKER_FAILED] = less,
		[E_CONNECTION_FAILED] =
			"Check the server, and that the migration ends no other sessions.",
		[E_AUTH_FAILED] = "The migration must not change its own role's password.",
	};
	struct task *t = &check->c->task;
	const enum error_code code = t->error.code;

	if (code == E_CANCELLED || code == E_INVALID_ARGUMENTS)
		return;
	task_add_context(t, "%s %s", doing, what);
	if (code == E_WORKER_FAILED)
		task_default_hint(t, hints[code]);
	else if (hints[code])
		task_set_hint(t, "%s", hints[code]);
}

json_object *migration_ask(struct migration_check *check, struct sql_session *session,
			   enum verb verb, json_object *body)
{
	AUTO_BUF struct buf trace = check->trace;

	check->trace = (struct buf){ 0 };
	json_object *result =
		sql_session_ask(check->c, session, &(struct frame){ verb, body, trace },
				check->args.run.timeout_seconds, &check->trace);

	call_release_reply(check->c);
	push_all(check->evidence.findings, get(result, "findings"));
	push_all(check->evidence.gaps, get(result, "notChecked"));
	if (get_typed(result, "demands", json_type_object)) {
		put_string(get(result, "demands"), "file", check->branch.file);
		push(check->demands, json_object_get(get(result, "demands")));
	}
	return result;
}

void migration_end_baseline(struct migration_check *check)
{
	if (check->baseline)
		link_close(&check->baseline->link);
	check->baseline = NULL;
	buf_free(&check->trace);
}
