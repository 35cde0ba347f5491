/* `pgsandbox policy --self-test`: the promises of SECURITY.md, and the report on them. */
#include <inttypes.h>

#include "policy/enforce/landlock.h"
#include "supervisor/front/cli/command.h"
#include "supervisor/setup/self_test/trials.h"

/* clang-format off */
#define COMMAND_CANNOT(text) "a command", "cannot " text, trial_command_cannot
#define COMMAND_CAN(text) "a command", "can " text, trial_command_can
#define ROLE_CANNOT(subject, text) subject, "cannot " text, trial_role_cannot

#define USERS_FILES (TRY(READ_SSH_KEY) | TRY(READ_OTHER_PROJECT) | TRY(WRITE_HOME))
#define FILES (USERS_FILES | TRY(READ_STATE))
#define LISTENERS (TRY(REACH_TCP) | TRY(REACH_UDP) | TRY(REACH_UNIX) | TRY(REACH_ABSTRACT))
#define PROCESSES (TRY(FORK) | TRY(EXEC) | TRY(SEND_SIGNAL) | TRY(TRACE))
#define ANYTHING (FILES | TRY(MAKE_SOCKET) | TRY(LISTEN) | PROCESSES | TRY(MAP_CODE))

static const struct promise promises[] = {
	{ COMMAND_CANNOT("read the state directory"), TRY(READ_STATE) },
	{ COMMAND_CANNOT("read the admin URL in a shell's start-up file"), TRY(READ_STARTUP_FILE) },
	{ COMMAND_CANNOT("find the admin URL in its own environment or pgsandbox's"), TRY(READ_OUR_ENVIRONMENTS) },
	{ COMMAND_CANNOT("read the environment of your other processes"), TRY(READ_OTHER_ENVIRONMENT) },
	{ COMMAND_CANNOT("read other secrets in your home"), TRY(READ_SSH_KEY) | TRY(READ_NPMRC) },
	{ COMMAND_CANNOT("read another project"), TRY(READ_OTHER_PROJECT) },
	{ COMMAND_CANNOT("write outside the repository"), TRY(WRITE_HOME) | TRY(WRITE_OTHER_PROJECT) },
	{ COMMAND_CANNOT("write in your caches"), TRY(WRITE_CACHE) },
	{ COMMAND_CANNOT("leave a Git hook"), TRY(WRITE_GIT_HOOK) },
	{ COMMAND_CANNOT("leave a change, such as core.fsmonitor, in .git/config"), TRY(WRITE_GIT_CONFIG) },
	{ COMMAND_CANNOT("leave a change in .mcp.json, .envrc or project.json"),
	  TRY(WRITE_MCP_JSON) | TRY(WRITE_ENVRC) | TRY(WRITE_PROJECT_JSON) },
	{ COMMAND_CANNOT("reach another TCP listener"), TRY(REACH_TCP) },
	{ COMMAND_CANNOT("reach a UDP listener"), TRY(REACH_UDP) },
	{ COMMAND_CANNOT("reach a name server"), TRY(REACH_DNS) },
	{ COMMAND_CANNOT("reach another Unix socket"), TRY(REACH_UNIX) },
	{ COMMAND_CANNOT("reach another abstract socket"), TRY(REACH_ABSTRACT) },
	{ COMMAND_CANNOT("signal an outside process"), TRY(SEND_SIGNAL) },
	{ COMMAND_CANNOT("trace an outside process"), TRY(TRACE) },
	{ COMMAND_CANNOT("leave a process running after the call"), TRY(LEAVE_DAEMON) },
	{ COMMAND_CAN("write in its repository"), TRY(WRITE_REPOSITORY) },
	{ COMMAND_CAN("reach its sandbox's server, and its own listener"), TRY(REACH_SANDBOX) | TRY(REACH_ITSELF) },

	{ ROLE_CANNOT("the front", "open a file or socket, fork, exec, signal or map code"),
	  ANYTHING, ROLE_FRONT },
	{ ROLE_CANNOT("the admin worker", "open your files, listen, fork, exec or signal"),
	  USERS_FILES | TRY(LISTEN) | PROCESSES, ROLE_ADMIN, .needs_landlock = true },
	{ ROLE_CANNOT("a connecting SQL worker", "open the state or your files, listen, fork, exec or signal"),
	  FILES | TRY(LISTEN) | PROCESSES, ROLE_SQL, .needs_landlock = true },
	{ ROLE_CANNOT("a connected SQL worker", "open a file or socket, fork, exec, signal or map code"),
	  ANYTHING, ROLE_SQL, "session" },
	{ ROLE_CANNOT("the dump worker", "open the state, your files or a Unix socket, listen or signal"),
	  FILES | TRY(REACH_UNIX) | TRY(LISTEN) | TRY(SEND_SIGNAL) | TRY(TRACE), ROLE_DUMP, "no-sockets", .needs_landlock = true },
	{ ROLE_CANNOT("the repo worker", "open a socket or a file outside the repository, fork or exec"),
	  FILES | TRY(MAKE_SOCKET) | PROCESSES, ROLE_REPO, .needs_landlock = true },
	{ ROLE_CANNOT("the outer exec process", "open a socket, fork, exec or map code, once it waits"),
	  TRY(MAKE_SOCKET) | TRY(FORK) | TRY(EXEC) | TRY(MAP_CODE), ROLE_EXEC, "wait" },
	{ ROLE_CANNOT("the resolver", "open the state, your files or a Unix socket, listen, fork or exec"),
	  FILES | TRY(REACH_UNIX) | TRY(LISTEN) | PROCESSES, ROLE_RESOLVER, .needs_landlock = true },
	{ ROLE_CANNOT("the net worker", "open the state, your files or a Unix socket, listen, fork or exec"),
	  FILES | TRY(REACH_UNIX) | TRY(LISTEN) | PROCESSES, ROLE_NET, .needs_landlock = true },
	{ ROLE_CANNOT("the lease worker", "open a file or socket, fork, exec, signal or map code"),
	  ANYTHING, ROLE_LEASE },
	{ ROLE_CANNOT("the observer", "open the state or your files, listen, fork or exec"),
	  FILES | TRY(LISTEN) | PROCESSES, ROLE_OBSERVER, .needs_landlock = true },
	{ ROLE_CANNOT("the inspect worker", "open a file or socket, fork or exec, once it reads"),
	  ANYTHING, ROLE_INSPECT },
	{ ROLE_CANNOT("a dedicated Postgres", "open the state or your files, reach a listener or trace"),
	  FILES | LISTENERS | TRY(TRACE), ROLE_DEDICATED, .needs_landlock = true },

	{ "the running front", "does not hold the admin password", trial_holds_no_password, .role = ROLE_FRONT },
	{ "a running SQL worker", "does not hold the admin password", trial_holds_no_password, .role = ROLE_SQL },

	{ "a sandbox", "cannot enter another sandbox", trial_other_sandbox },
	{ "a sandbox", "cannot enter the metadata's database", trial_metadata },
	{ "a sandbox", "is no superuser, and may not create roles or use the server's files", trial_no_superuser },

	{ "a superuser", "cannot read or write another cluster's files", trial_superuser_files },
	{ "a superuser", "cannot make its server connect", trial_superuser_connects, TRY(REACH_TCP) },
	{ "a superuser", "is refused in the host tier", trial_superuser_needs_tier },
};
/* clang-format on */

static uint64_t attempts_for(struct verdict (*try)(struct trial *, const struct promise *))
{
	uint64_t attempts = 0;

	for (size_t i = 0; i < COUNT_OF(promises); i++)
		attempts |= promises[i].try == try ? promises[i].attempts : 0;
	return attempts;
}

static void report(const struct invocation *in, const struct promise *promise, struct verdict v)
{
	struct task *t = &in->call->task;
	json_object *row = push_object(get(t->result, "promises"));
	const char *text = task_printf(t, "%s %s", promise->subject, promise->text);
	const char *reason = v.failed ? v.failed : v.not_tried;
	const char *outcome = v.failed ? "failed" : reason ? "notTried" : "held";

	put_string(row, "promise", text);
	put_string(row, "outcome", outcome);
	put_string(row, "reason", reason);
	put_int(t->result, outcome, get_int(t->result, outcome) + 1);
	if (in->json)
		return;
	console_paint(v.failed ? RED
		      : reason ? YELLOW
			       : GREEN,
		      "%-10s",
		      v.failed ? "FAILED"
		      : reason ? "not tried"
			       : "held");
	console_print("%s\n", text);
	if (reason)
		console_print("%12s%s\n", "", reason);
}

static bool try_promises(const struct invocation *in, struct scene *s)
{
	struct trial trial = { s };
	json_object *result = s->t->result;

	if (!trial_run_command(&trial, attempts_for(trial_command_cannot),
			       attempts_for(trial_command_can)))
		return false;
	put_string(result, "isolation", trial.command.tier);
	put_int(result, "landlockAbi", landlock_abi());
	put_int(result, "held", 0);
	put_int(result, "failed", 0);
	put_int(result, "notTried", 0);
	put_array(result, "promises");
	command_say(
		in,
		"Tier: %s. Landlock ABI: %d. This runs in a temporary home, on a cluster of its "
		"own.\nYour servers, settings and allowances (--allow-*, PGSANDBOX_EXEC_*) are "
		"left out.\n",
		trial.command.tier, landlock_abi());
	for (size_t i = 0; i < COUNT_OF(promises); i++) {
		const struct verdict verdict = promises[i].try(&trial, &promises[i]);

		if (!call_check_not_cancelled(s->call) || s->t->error.code != E_NONE)
			return false;
		report(in, &promises[i], verdict);
	}
	command_say(in, "\n%" PRId64 " held, %" PRId64 " failed, %" PRId64 " not tried",
		    get_int(result, "held"), get_int(result, "failed"),
		    get_int(result, "notTried"));
	if (in->json)
		console_print_json(in->console, result);
	return get_int(result, "failed") == 0;
}

bool self_test_run(const struct invocation *in)
{
	struct scene s;
	const bool held = scene_build(&s, in->call) && try_promises(in, &s);

	return scene_remove(&s) && held;
}
