/* `pgsandbox policy` prints the tables in policy/, which are the ones that are enforced. */

#include <string.h>

#include "ipc/base/text.h"
#include "policy/enforce/landlock.h"
#include "policy/enforce/policy.h"
#include "supervisor/front/cli/command.h"
#include "supervisor/front/cli/policy_summary.h"

struct policy_args {
	const char *role;
	bool summary;
	bool self_test;
};

static const struct param policy_rows[] = {
	{ PARAM("role", policy_args, role), .help = "One process, such as sql; by default all." },
	{ PARAM("summary", policy_args, summary),
	  .help = "One screen, with a row for each process." },
	{ PARAM("selfTest", policy_args, self_test),
	  .help = "Try the promises of SECURITY.md on this machine, in a temporary home; exit 1 if "
		  "one does not hold." },
	{ 0 }
};

static void push_syscalls(json_object *list, const struct syscall_rule *rule)
{
	static const char *const actions[] = {
		[ALLOW] = "allow",   [REFUSE] = "EACCES", [DENY] = "EPERM",
		[ABSENT] = "ENOSYS", [ASK] = "ask",	  [PRETEND] = "ignore",
	};

	for (; rule->names; rule++) {
		AUTO_FREE char *names = xstrdup(rule->names);

		for (char *rest = names, *name; (name = strsep(&rest, " "));) {
			json_object *row = push_object(list);

			put_string(row, "name", name);
			put_string(row, "action", actions[rule->action]);
			put_string(row, "when", rule->when.text);
			put_string(row, "reason", rule->reason);
		}
	}
}

static void describe_phase(json_object *entry, const struct phase *phase)
{
	static const char *const accesses[] = {
		[READ] = "read",       [RUN] = "run",
		[REPLACE] = "replace", [READ_WRITE] = "read-write",
		[CONNECT] = "connect", [REMOVE_EMPTY] = "remove-empty",
	};

	put_string(entry, "name", phase->name);
	put_bool(entry, "denyList", phase->deny_list);
	put_string(entry, "when", phase->when);
	json_object *syscalls = put_array(entry, "syscalls");
	json_object *paths = phase->paths ? put_array(entry, "paths") : NULL;

	push_syscalls(syscalls, phase->syscalls);
	push_syscalls(syscalls, sanitizer_syscalls);
	if (phase->over_http)
		push_syscalls(put_array(entry, "syscallsOverHttp"), phase->over_http);
	for (const struct path_rule *rule = phase->paths; rule && rule->path; rule++) {
		json_object *row = push_object(paths);

		put_string(row, "path", rule->path);
		put_string(row, "access", accesses[rule->access]);
		put_string(row, "reason", rule->reason);
	}
}

static void describe_lists(json_object *out, const struct rule_list *list)
{
	for (; list && list->title; list++) {
		json_object *entry = push_object(out);

		put_string(entry, "title", list->title);
		json_object *rows = put_array(entry, "rules");

		for (const struct list_rule *rule = list->rules; rule->name; rule++) {
			json_object *row = push_object(rows);

			put_string(row, "name", rule->name);
			if (rule->moved_to)
				put_string(row, "or", rule->moved_to);
			if (rule->when)
				put_string(row, "when", rule->when);
			put_string(row, "reason", rule->reason);
		}
	}
}

static void describe_role(json_object *entry, enum role role)
{
	AUTO_TASK struct task t = task_new();
	const struct policy *policy = policies[role];

	put_string(entry, "role", role_names[role]);
	put_string(entry, "process", policy->comm);
	put_string(entry, "holds", policy->holds);
	put_string(entry, "capabilities", policy->capabilities ? policy->capabilities : "none");
	put_string(entry, "unfiltered", policy->unfiltered);
	json_object *list = put_array(entry, "verbs"), *row = NULL;

	for (const struct verb_rule *rule = policy->verbs; rule->verb != VERB_NONE; rule++) {
		put_string(row = push_object(list), "verb", verb_name(&t, rule->verb));
		put_string(row, "from", role_names[rule->from]);
		if (rule->callers != OPERATOR)
			put_string(row, "when",
				   rule->callers == ANYONE   ? "also without a token"
				   : rule->callers == TOKENS ? "also for named tokens"
							     : "also for named tokens with writes");
		put_string(row, "reason", rule->reason);
	}
	put(entry, "environment", list = policy->environment ? json_new_array() : NULL);
	for (const struct environment_rule *rule = policy->environment; rule && rule->name;
	     rule++) {
		put_string(row = push_object(list), "name", rule->name);
		if (rule->value)
			put_string(row, "when", rule->value);
		if (rule->name_only)
			put_string(row, "keeps", "without its value");
		put_string(row, "reason", rule->reason);
	}
	list = put_array(entry, "limits");
	for (const struct limit_rule *rule = policy->limits; rule && rule->name; rule++) {
		put_string(row = push_object(list), "name", rule->name);
		put_int(row, "value", (int64_t)rule->value);
		put_string(row, "reason", rule->reason);
	}
	list = put_array(entry, "phases");
	for (const struct phase *phase = policy->phases; phase && phase->name; phase++)
		describe_phase(push_object(list), phase);
	describe_lists(put_array(entry, "lists"), policy->lists);
}

/* Prints each row's values, and then its reason in a column of its own. */
static void print_table(const char *title, const json_object *rows)
{
	console_print("  %s:%s\n", title, !rows ? " all" : json_count(rows) == 0 ? " none" : "");
	for (size_t i = 0; i < json_count(rows); i++) {
		AUTO_BUF struct buf line = { 0 };

		json_object_object_foreach(json_at(rows, i), key, value) {
			if (value && !text_equal(key, "reason"))
				buf_printf(&line, "%s%s ",
					   text_equal(key, "from")   ? "from "
					   : text_equal(key, "when") ? "if "
								     : "",
					   json_object_get_string(value));
		}
		console_print("    %-40s%s\n", buf_str(&line),
			      get_string(json_at(rows, i), "reason"));
	}
}

static void print_role(const json_object *role)
{
	const json_object *phases = get(role, "phases");

	console_print("\n%s (%s)\n  Holds: %s\n  Capabilities: %s\n", get_string(role, "role"),
		      get_string(role, "process"), get_string(role, "holds"),
		      get_string(role, "capabilities"));
	if (get(role, "unfiltered"))
		console_print("  No filter: %s\n", get_string(role, "unfiltered"));
	print_table("Accepts", get(role, "verbs"));
	print_table("Environment", get(role, "environment"));
	print_table("Limits", get(role, "limits"));
	for (size_t i = 0; i < json_count(phases); i++) {
		const json_object *phase = json_at(phases, i);

		console_print("  Phase \"%s\", %s\n", get_string(phase, "name"),
			      get_string(phase, "when"));
		print_table(get_bool(phase, "denyList") ? "System calls, all allowed but"
							: "System calls",
			    get(phase, "syscalls"));
		if (get(phase, "syscallsOverHttp"))
			print_table("Under `pgsandbox serve`, also",
				    get(phase, "syscallsOverHttp"));
		if (get(phase, "paths"))
			print_table("Files", get(phase, "paths"));
	}
	for (size_t i = 0; i < json_count(get(role, "lists")); i++) {
		const json_object *list = json_at(get(role, "lists"), i);

		print_table(get_string(list, "title"), get(list, "rules"));
	}
}

static void print_text(const json_object *report, bool summary)
{
	if (landlock_abi() > 0)
		console_print("Landlock: ABI %d\n", landlock_abi());
	else
		console_print(
			"Landlock: not available here, so the file rules below are NOT enforced\n");
	console_print("Unlisted system calls: %s\n", get_string(report, "unlistedSyscalls"));
	if (summary) {
		policy_summary_print(get(report, "roles"));
		return;
	}
	for (size_t i = 0; i < json_count(get(report, "roles")); i++)
		print_role(json_at(get(report, "roles"), i));
}

static bool print_policy(const struct invocation *in)
{
	const struct policy_args *args = in->args;
	const char *wanted = args->role;
	json_object *report = in->call->task.result, *landlock = put_object(report, "landlock");
	AUTO_BUF struct buf known = { 0 };

	put_bool(landlock, "available", landlock_abi() > 0);
	put_int(landlock, "abi", landlock_abi());
	put_string(report, "unlistedSyscalls", policy_kills_unlisted() ? "kill" : "ENOSYS");
	json_object *roles = put_array(report, "roles");

	for (enum role role = 0; role < ROLE_COUNT; role++) {
		buf_join(&known, ", ", role_names[role]);
		if (!wanted || text_equal(wanted, role_names[role]) ||
		    text_equal(wanted, policies[role]->comm))
			(args->summary ? policy_summary_describe
				       : describe_role)(push_object(roles), role);
	}
	if (json_count(roles) == 0)
		return fail(&in->call->task, E_INVALID_ARGUMENTS,
			    "there is no role \"%s\"; the roles are %s", text_shown_name(wanted),
			    buf_str(&known));
	if (in->json)
		console_print_json(in->console, report);
	else
		print_text(report, args->summary);
	return true;
}

static bool policy_run(const struct invocation *in)
{
	const struct policy_args *args = in->args;

	if (!args->self_test)
		return print_policy(in);
	/* The supervisor starts the setup process for that one spelling of the flag. */
	if (args->role || args->summary || in->console->sealed < 0)
		return fail(&in->call->task, E_INVALID_ARGUMENTS,
			    "run the self-test as `pgsandbox policy --self-test`, with no other "
			    "flag but --json");
	return self_test_run(in);
}

const struct command command_policy = {
	.name = "policy",
	.help = "Print what each process may do, and why. With --json, as JSON.",
	.params = &(const struct params){ policy_rows, sizeof(struct policy_args) },
	.positional = "role",
	.run = policy_run,
};
