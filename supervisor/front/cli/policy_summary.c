#include "supervisor/front/cli/policy_summary.h"

#include <inttypes.h>
#include <string.h>

#include "ipc/base/text.h"
#include "supervisor/front/view/console.h"

/* A column of the table. A role has the power if it may make any one of the calls. */
static const struct power {
	const char *key;
	const char *title;
	const char *calls[4];
	bool needs_path; /* the phase's file rules must grant something, too */
} powers[] = {
	{ "opensFiles", "OPEN", { "open", "openat", "openat2" }, true },
	{ "connects", "CONNECT", { "connect" } },
	{ "listens", "LISTEN", { "listen", "accept", "accept4" } },
	{ "runsPrograms", "RUN", { "execve", "execveat" }, true },
};

static bool refuses(const struct syscall_rule *rule)
{
	return rule->action == REFUSE || rule->action == DENY || rule->action == ABSENT ||
	       rule->action == PRETEND;
}

/* Adds the calls that the rows refuse, or those that they do not, to `calls`, as {name: always}. */
static void add_calls(json_object *calls, const struct syscall_rule *rule, bool refused)
{
	for (; rule && rule->names; rule++) {
		AUTO_FREE char *names = xstrdup(rule->names);

		if (refuses(rule) != refused)
			continue;
		for (char *rest = names, *name; (name = strsep(&rest, " "));)
			put_bool(calls, name, get_bool(calls, name) || !rule->when.mask);
	}
}

/* Returns the calls that an allow-list allows, or that a deny-list denies. The caller owns them. */
static json_object *listed_calls(const struct phase *phase, bool over_http)
{
	json_object *calls = json_new_object();

	add_calls(calls, phase->syscalls, phase->deny_list);
	add_calls(calls, over_http ? phase->over_http : NULL, phase->deny_list);
	return calls;
}

/* Whether the phase, taken alone, leaves the power for some arguments. */
static bool permits(const struct phase *phase, const struct power *power, bool over_http)
{
	AUTO_JSON json_object *calls = listed_calls(phase, over_http);

	if (power->needs_path && phase->paths && !phase->paths->path)
		return false;
	for (const char *const *name = power->calls; *name; name++)
		if (phase->deny_list ? !get_bool(calls, *name) : get(calls, *name) != NULL)
			return true;
	return false;
}

/*
 * Whether a role's row describes this phase. The exec role's phases are for several processes, and
 * its row is about the command, in a confined tier with default settings. Likewise, the dedicated
 * role's row is about Postgres.
 */
static bool is_shown(enum role role, const struct phase *phase)
{
	static const char *const of_command[] = { "tier", "command", "network", NULL };

	if (role == ROLE_DEDICATED)
		return phase == policies[role]->phases;
	return role != ROLE_EXEC || text_in(phase->name, of_command);
}

static const struct phase *first_shown(enum role role)
{
	const struct phase *phase = policies[role]->phases;

	while (!is_shown(role, phase))
		phase++;
	return phase;
}

/* Counts the calls of the first allow-list, on which the others stack, or of all deny-lists. */
static int count_calls(enum role role)
{
	const struct phase *first = first_shown(role);
	AUTO_JSON json_object *calls = listed_calls(first, true);

	for (const struct phase *phase = first; first->deny_list && phase->name; phase++)
		if (is_shown(role, phase))
			add_calls(calls, phase->syscalls, true);
	return json_object_object_length(calls);
}

/* Whether the phase hands the power's first call to a process that decides it. */
static bool asks(const struct phase *phase, const struct power *power)
{
	for (const struct syscall_rule *rule = phase->syscalls; rule->names; rule++)
		if (rule->action == ASK && text_equal(rule->names, power->calls[0]))
			return true;
	return false;
}

static const char *judge(enum role role, const struct power *power)
{
	const char *verdict = "yes";

	if (policies[role]->unfiltered)
		return verdict;
	const struct phase *first = first_shown(role);

	if (!permits(first, power, false))
		return permits(first, power, true) ? "serve" : "no";
	for (const struct phase *phase = first; phase->name; phase++) {
		if (is_shown(role, phase) && asks(phase, power))
			return "asks";
		if (is_shown(role, phase) && !permits(phase, power, false))
			verdict = "some";
	}
	return verdict;
}

void policy_summary_describe(json_object *row, enum role role)
{
	const struct policy *policy = policies[role];

	put_string(row, "role", role_names[role]);
	put_string(row, "process", policy->comm);
	if (policy->unfiltered) {
		put_string(row, "filter", "none");
		put(row, "calls", NULL);
	} else {
		put_string(row, "filter", first_shown(role)->deny_list ? "deny" : "allow");
		put_int(row, "calls", count_calls(role));
	}
	for (size_t i = 0; i < COUNT_OF(powers); i++)
		put_string(row, powers[i].key, judge(role, &powers[i]));
	put_string(row, "holds", policy->holds);
}

/* Returns a column's width, with the gap after it. */
static int width_of(const struct power *power)
{
	const size_t title = strlen(power->title), widest = strlen("serve");

	return (int)(title > widest ? title : widest) + 1;
}

static void print_row(const json_object *row)
{
	AUTO_BUF struct buf filter = { 0 };

	buf_add_str(&filter, get_string(row, "filter"));
	if (get(row, "calls"))
		buf_printf(&filter, " %" PRId64, get_int(row, "calls"));
	console_print("%-11s%-10s", get_string(row, "role"), buf_str(&filter));
	for (size_t i = 0; i < COUNT_OF(powers); i++)
		console_print("%-*s", width_of(&powers[i]), get_string(row, powers[i].key));
	console_print("%s\n", get_string(row, "holds"));
}

void policy_summary_print(const json_object *rows)
{
	console_print("%-11s%-10s", "ROLE", "FILTER");
	for (size_t i = 0; i < COUNT_OF(powers); i++)
		console_print("%-*s", width_of(&powers[i]), powers[i].title);
	console_print("HOLDS\n");
	for (size_t i = 0; i < json_count(rows); i++)
		print_row(json_at(rows, i));
	console_print(
		"\nFILTER: a list of that many system calls. OPEN: files. RUN: programs. "
		"some: not in every phase.\n"
		"serve: only under `serve`. asks: a confined command connects by allow-list, "
		"and listens on loopback.\n"
		"dedicated, a sandbox's Postgres, listens only on the sockets that it is given. "
		"inspect is filtered\n"
		"while it reads files. `policy ROLE` has the phases and reasons; `--self-test` "
		"tries the rules here.\n");
}
