/* doctor gathers checks from several workers. A worker's failure is reported as a failed check. */
#include "supervisor/front/tools/doctor.h"

#include <string.h>

#include "ipc/args/grant.h"
#include "ipc/base/text.h"
#include "ipc/base/timeouts.h"
#include "ipc/wire/doctor_check.h"
#include "ipc/wire/launch_limits.h"
#include "supervisor/front/client/admin_pool.h"
#include "supervisor/front/tools/tool_groups.h"
#include "supervisor/front/tools/tools.h"
#include "supervisor/front/view/console.h"

struct doctor_args {
	const char *postgres_version;
};

static const struct param doctor_rows[] = {
	{ PARAM("postgresVersion", doctor_args, postgres_version),
	  .help = "The Postgres major to start and check, if not the default." },
	{ 0 },
};

static json_object *ask_worker(const struct call *c, struct task *probe, enum role role,
			       enum verb verb)
{
	struct link link;

	if (!link_open(probe, role, &link))
		return NULL;
	link_send(&link, &(struct frame){ .verb = verb });
	json_object *result = link_await_reply(probe, &link, c->cancel_fd, INSPECT_TIMEOUT_MS);

	link_close(&link);
	return result;
}

static void inspect(struct call *c, enum verb verb, const char *area)
{
	AUTO_TASK struct task probe = task_new();
	const json_object *result = ask_worker(c, &probe, ROLE_INSPECT, verb);

	push_all(get(c->task.result, "checks"), get(result, "checks"));
	if (!result)
		doctor_check_add_error(&c->task, area, NULL, &probe);
}

static void check_isolation(struct call *c, json_object *facts)
{
	AUTO_TASK struct task probe = task_new();

	if (!tool_may_use_repositories()) {
		put(facts, "isolation", NULL);
		doctor_check_add(&c->task, "isolation", HEALTH_OK, NULL,
				 "no command runs over HTTP without --repo-root");
		return;
	}
	const struct command_confinement *confined =
		link_decode(&probe, &command_confinement_params,
			    ask_worker(c, &probe, ROLE_EXEC, VERB_TRY_TIER));
	const char *tier = confined ? confined->tier : NULL;

	put_string(facts, "isolation", tier);
	if (!tier)
		doctor_check_add_error(&c->task, "isolation", NULL, &probe);
	else if (text_equal(tier, "host"))
		doctor_check_add(&c->task, "isolation", HEALTH_WARN, "Unset PGSANDBOX_ISOLATION.",
				 "commands run unconfined, and can read the admin credential");
	else if (confined->has_any_network)
		doctor_check_add(&c->task, "isolation", HEALTH_WARN,
				 "Allow each HOST:PORT in place of `any`.",
				 "commands run in the %s tier, but can reach any server", tier);
	else
		doctor_check_add(&c->task, "isolation", HEALTH_OK, NULL,
				 "commands run in the %s tier", tier);
}

static bool check_servers(struct call *c, json_object *request, json_object *facts)
{
	static const char *const lists[] = { "availablePostgresVersions", "servers", "sources" };
	AUTO_TASK struct task probe = task_new();
	const json_object *result = admin_ask(&probe, c->cancel_fd, VERB_DIAGNOSE, request);

	if (probe.error.code == E_INVALID_ARGUMENTS)
		return task_inherit(&c->task, &probe);
	put_string(facts, "defaultProfile", get_string(result, "defaultProfile"));
	for (size_t i = 0; i < COUNT_OF(lists); i++)
		push_all(put_array(facts, lists[i]), get(result, lists[i]));
	push_all(get(c->task.result, "checks"), get(result, "checks"));
	for (size_t i = 0; i < json_count(probe.warnings); i++)
		task_warn(&c->task, "%s", json_string_at(probe.warnings, i));
	if (!result)
		doctor_check_add_error(&c->task, "config", NULL, &probe);
	return true;
}

bool doctor_examine(struct call *c, json_object *request, json_object *facts)
{
	put_array(c->task.result, "checks");
	inspect(c, VERB_INSPECT_MACHINE, "policy");
	check_isolation(c, facts);
	return check_servers(c, request, facts) && call_check_not_cancelled(c);
}

static bool has_health(const json_object *check, enum health health)
{
	return text_equal(get_string(check, "status"), health_names[health]);
}

static size_t count_checks(const json_object *checks, enum health health)
{
	size_t count = 0;

	for (size_t i = 0; i < json_count(checks); i++)
		count += has_health(json_at(checks, i), health);
	return count;
}

static const char *text_at(const json_object *check, const char *key)
{
	return get_string(check, key) ? get_string(check, key) : "";
}

static bool doctor_run(struct call *c)
{
	struct task *t = &c->task;
	json_object *facts = task_object(t);

	put_bool(t->result, "ok", false);
	put_string(t->result, "serverVersion", PGSANDBOX_VERSION);
	put_int(t->result, "toolCount", (int64_t)tool_count_offered());
	json_object *versions = put_array(t->result, "availablePostgresVersions"),
		    *lines = put_array(t->result, "lines");

	if (!doctor_examine(c, c->input, facts))
		return false;
	/* Over HTTP the client files belong to the server's user, and not to the caller. */
	if (!launch_limits.over_http)
		inspect(c, VERB_INSPECT_CLIENTS, "client");
	if (!call_check_not_cancelled(c))
		return false;
	const json_object *checks = get(t->result, "checks");

	push_all(versions, get(facts, "availablePostgresVersions"));
	for (size_t i = 0; i < json_count(checks); i++) {
		const json_object *check = json_at(checks, i);

		push_string(lines,
			    task_printf(t, "%s %s: %s%s%s", text_at(check, "status"),
					text_at(check, "area"), text_at(check, "message"),
					get(check, "fix") ? ". Fix: " : "", text_at(check, "fix")));
	}
	const size_t failures = count_checks(checks, HEALTH_FAIL);

	put_bool(t->result, "ok", failures == 0);
	c->exit_status = failures > 0;
	return call_done(c, "Checks: %zu well, %zu with a warning, %zu failed.",
			 count_checks(checks, HEALTH_OK), count_checks(checks, HEALTH_WARN),
			 failures);
}

/* Prints text of several lines, such as a server's message, with a hanging indent. */
static void print_hanging(const char *text)
{
	for (int len; text[len = (int)strcspn(text, "\n")]; text += len + 1)
		console_print("%.*s\n%16s", len, text, "");
	console_print("%s\n", text);
}

static void doctor_show(const struct call *c)
{
	const json_object *checks = get(c->task.result, "checks");

	for (size_t i = 0; i < json_count(checks); i++) {
		const json_object *check = json_at(checks, i);

		console_paint(has_health(check, HEALTH_OK)     ? GREEN
			      : has_health(check, HEALTH_WARN) ? YELLOW
							       : RED,
			      "%-4s", text_at(check, "status"));
		console_print("  %-10s", text_at(check, "area"));
		print_hanging(text_at(check, "message"));
		if (get(check, "fix"))
			console_print("%16sFix: %s\n", "", text_at(check, "fix"));
	}
	console_print("%s\n", c->summary);
}

const struct tool tool_doctor = {
	.name = "doctor",
	.group = GROUP_UPKEEP,
	.help = "Check the configuration, Postgres, disk space, confinement and client entries. "
		"Each failure comes with its fix. Starts the default managed cluster.",
	.result = "`ok`, `serverVersion`, `toolCount`, `availablePostgresVersions`, `lines`, "
		  "`checks[{area, status, message, fix}]`; see "
		  "[doctor](../guides/troubleshooting.md#doctor).",
	.effect = EFFECT_ADJUSTS,
	.params = &(const struct params){ doctor_rows, sizeof(struct doctor_args) },
	.run = doctor_run,
	.show = doctor_show,
	.shows_in_pipe = true,
};
