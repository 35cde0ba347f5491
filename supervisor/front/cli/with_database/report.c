/* The report and the exit status of with-database. */
#include "ipc/args/template.h"
#include "supervisor/front/cli/with_database/run.h"

#include "supervisor/front/view/capture.h"

enum {
	EXIT_TIMED_OUT = 124,
	EXIT_SIGNAL_BASE = 128,
};

bool with_database_passed(const struct with_database *w)
{
	return !w->signal && !get(w->outcome, "writeError") && !get(w->outcome, "revertedFiles") &&
	       get(w->outcome, "exitCode") && get_int(w->outcome, "exitCode") == 0;
}

static const char *status_of(const struct with_database *w)
{
	if (w->provision_error)
		return "provision-failed";
	if (w->cleanup_attempted && !w->deleted)
		return "cleanup-failed";
	if (w->command_error)
		return "child-spawn-failed";
	if (get_bool(w->outcome, "timedOut"))
		return "timed-out";
	if (w->signal)
		return "interrupted";
	return !with_database_passed(w) ? "child-failed" : w->deleted ? "succeeded" : "retained";
}

int with_database_exit_status(const struct with_database *w)
{
	const int code = (int)get_int(w->outcome, "exitCode") & 0xff;
	const int signal_number = (int)get_int(w->outcome, "signal") & 0x7f;

	if (get_bool(w->outcome, "timedOut"))
		return EXIT_TIMED_OUT;
	/* If the command handled the signal, its own exit code stands, except in JSON mode. */
	if (w->signal && (w->json || !get(w->outcome, "exitCode")))
		return EXIT_SIGNAL_BASE + w->signal;
	if (code != 0 || signal_number != 0)
		return code ? code : EXIT_SIGNAL_BASE + signal_number;
	if (get(w->outcome, "writeError") || get(w->outcome, "revertedFiles"))
		return 1;
	return w->outcome && (w->deleted || !w->cleanup_attempted) ? 0 : 1;
}

static void put_command(json_object *report, const struct with_database *w)
{
	static const char *const keys[] = { "exitCode",		 "signal",	    "timedOut",
					    "elapsedMs",	 "stdout",	    "stderr",
					    "stdoutTruncated",	 "stderrTruncated", "connected",
					    "blockedConnections" };
	json_object *command = put_object(report, "command");

	for (size_t i = 0; i < COUNT_OF(keys); i++)
		put(command, keys[i], json_object_get(get(w->outcome, keys[i])));
	if (get(w->outcome, "revertedFiles"))
		put(command, "revertedFiles", json_object_get(get(w->outcome, "revertedFiles")));
	put(command, "signal", w->signal ? json_object_new_int(w->signal) : NULL);
}

static void put_template(json_object *report, const struct with_database *w)
{
	json_object *template = put_object(report, "template");

	put_string(template, "name",
		   w->args->migrated ? MIGRATED_TEMPLATE : w->args->template_name);
	if (get(w->sandbox, "templateId"))
		put_string(template, "id", get_string(w->sandbox, "templateId"));
	put_bool(template, "built", w->template_built);
	put_string(template, "method", get_string(w->sandbox, "method"));
}

static void print_report(const struct with_database *w)
{
	static const char *const sandbox_keys[][2] = {
		{ "databaseId", "databaseId" }, { "databaseName", "databaseName" },
		{ "profile", "profile" },	{ "postgresVersion", "resolvedPostgresVersion" },
		{ "expiresAt", "expiresAt" },
	};
	json_object *report = w->call->task.result;

	put_int(report, "schemaVersion", 1);
	put_string(report, "status", status_of(w));
	put(report, "sandbox", w->sandbox ? json_new_object() : NULL);
	for (size_t i = 0; w->sandbox && i < COUNT_OF(sandbox_keys); i++)
		put_string(get(report, "sandbox"), sandbox_keys[i][0],
			   get_string(w->sandbox, sandbox_keys[i][1]));
	if (w->sandbox && w->args->name) {
		put_string(get(report, "sandbox"), "name", w->args->name);
		put_bool(get(report, "sandbox"), "created", !w->existed);
	}
	if (get(w->sandbox, "selection"))
		put(report, "selection", json_object_get(get(w->sandbox, "selection")));
	push_all(put_array(report, "requestedExtensions"), w->args->spec.extensions.items);
	if (w->outcome)
		put_command(report, w);
	else
		put(report, "command", NULL);
	put_all(report, w->captured);
	json_object *cleanup = put_object(report, "cleanup");

	put_string(cleanup, "policy", w->args->cleanup);
	put_bool(cleanup, "attempted", w->cleanup_attempted);
	put_bool(cleanup, "deleted", w->deleted);
	put_bool(cleanup, "retained", w->sandbox && !w->deleted);
	put_bool(cleanup, "alreadyAbsent", w->already_absent);
	if (w->cleanup_attempted && !w->deleted)
		put_string(cleanup, "errorCode", "cleanup-failed");
	if (w->provision_error) {
		put_string(report, "provisionErrorCode", w->provision_error);
		put_string(report, "provisionError", w->provision_message);
	}
	if (w->command_error)
		put_string(report, "commandErrorCode", w->command_error);
	if (w->args->template_name || w->args->migrated)
		put_template(report, w);
	put_string(report, "isolation", w->isolation);
	push_all(put_array(report, "droppedVariables"), w->dropped);
	if (w->network_advice)
		push_string(w->warnings, w->network_advice);
	put(report, "warnings", json_object_get(w->warnings));
	console_print_json(w->console, report);
}

static void print_line(const struct with_database *w)
{
	capture_view_note(w->captured);
	if (!w->sandbox)
		console_note("%s", status_of(w));
	else if (w->args->name)
		console_note("%s; sandbox %s kept as %s (isolation %s)", status_of(w),
			     get_string(w->sandbox, "databaseId"), w->args->name,
			     w->isolation ? w->isolation : "none");
	else
		console_note("%s; sandbox %s %s (cleanup %s, expires %s, isolation %s)",
			     status_of(w), get_string(w->sandbox, "databaseId"),
			     w->deleted ? "deleted" : "kept", w->args->cleanup,
			     get_string(w->sandbox, "expiresAt"),
			     w->isolation ? w->isolation : "none");
}

int with_database_report(const struct with_database *w)
{
	if (w->json)
		print_report(w);
	else
		print_line(w);
	if (w->network_advice)
		console_note("%s", w->network_advice);
	return with_database_exit_status(w);
}
