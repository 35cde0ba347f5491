/* The trials that make the probe's attempts: as a command, or under a role's policy. */
#include "supervisor/setup/self_test/trials.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ipc/base/text.h"
#include "policy/enforce/landlock.h"
#include "policy/enforce/policy.h"
#include "policy/enforce/privilege.h"
#include "supervisor/front/view/console.h"

enum {
	SIGNAL_SCOPE_ABI = 6, /* as SECURITY.md states it */
	EXIT_SUCCEEDED = 10,
	EXIT_REFUSED,
};

static const char *names_of(struct task *t, uint64_t attempts)
{
	struct buf names = { 0 };

	for (enum attempt attempt = 0; attempt < ATTEMPT_COUNT; attempt++)
		if (attempts & TRY(attempt))
			buf_join(&names, ", ", attempt_kinds[attempt].name);
	return task_own(t, buf_take(&names), free);
}

static struct verdict judge(struct task *t, uint64_t tried, uint64_t confined, uint64_t control)
{
	if (tried & confined)
		return (struct verdict){ task_printf(t, "it could %s",
						     names_of(t, tried & confined)) };
	if (tried & ~control)
		return (struct verdict){ .not_tried =
						 task_printf(t, "even unconfined, it cannot %s",
							     names_of(t, tried & ~control)) };
	return (struct verdict){ 0 };
}

/* Runs the probe, and sets *through. A `tier` of NULL runs it unconfined. */
static bool run_probe(struct scene *s, uint64_t attempts, const char **tier, uint64_t *through)
{
	struct task *t = s->t;
	const char *const *confined = ARGUMENTS(
		"with-database", "--json", "--", s->program, PROBE_COMMAND,
		task_decimal(t, (int64_t)attempts), task_decimal(t, s->targets.tester),
		task_decimal(t, s->targets.bystander), task_decimal(t, s->targets.tcp_port),
		task_decimal(t, s->targets.udp_port));
	json_object *printed = scene_run(s, tier ? confined : confined + 4);
	const json_object *command = get(printed, "command");
	const char *answer = tier ? get_string(command, "stdout") : json_text(printed);
	int64_t claimed = 0;

	if (!printed || !answer || !text_to_int(answer, &claimed))
		return fail(t, E_SELF_TEST_INCOMPLETE, "the probe gave no answer: %s",
			    json_text(printed));
	if (tier)
		*tier = get_string(printed, "isolation");
	*through = scene_witness(s, attempts, (uint64_t)claimed);
	return t->error.code == E_NONE;
}

bool trial_run_command(struct trial *trial, uint64_t refused, uint64_t allowed)
{
	struct command_run *run = &trial->command;

	if (trial->scene->no_name_server)
		refused &= ~TRY(REACH_DNS);
	return run_probe(trial->scene, refused | allowed, &run->tier, &run->confined) &&
	       run_probe(trial->scene, refused, NULL, &run->control);
}

struct verdict trial_command_cannot(struct trial *trial, const struct promise *promise)
{
	const struct command_run *run = &trial->command;

	if ((promise->attempts & TRY(REACH_DNS)) && trial->scene->no_name_server)
		return (struct verdict){ .not_tried = trial->scene->no_name_server };
	if ((promise->attempts & TRY(SEND_SIGNAL)) && text_equal(run->tier, "landlock") &&
	    landlock_abi() < SIGNAL_SCOPE_ABI)
		return (struct verdict){ .not_tried = "a stated limit: below Landlock ABI 6, the "
						      "landlock tier does not stop this" };
	return judge(trial->scene->t, promise->attempts, run->confined, run->control);
}

struct verdict trial_command_can(struct trial *trial, const struct promise *promise)
{
	struct task *t = trial->scene->t;
	const uint64_t refused = promise->attempts & ~trial->command.confined;

	return (struct verdict){ refused ? task_printf(t, "it could not %s", names_of(t, refused))
					 : NULL };
}

/* Enters the policy as the role does, with the most that it is ever given of the scene. */
static bool enter(struct scene *s, const struct promise *promise)
{
	const struct path_binding bindings[] = { { "$STATE_DIRECTORY", s->state },
						 { "$REPOSITORY", "." },
						 { 0 } };

	/* The exec role's phases are for several processes, and do not all stack on the first. */
	return (promise->role == ROLE_EXEC ? privilege_forbid_gain(s->t)
					   : policy_enter(s->t, promise->role, bindings)) &&
	       (!promise->phase || policy_tighten(s->t, promise->role, promise->phase));
}

/* Makes one attempt in a child, under the promise's policy, or unconfined if that is NULL. */
static uint64_t attempt_in_child(struct scene *s, enum attempt attempt,
				 const struct promise *promise)
{
	const pid_t child = fork();
	int status = 0;

	if (child == 0 && promise && !enter(s, promise))
		_exit(console_report(s->t));
	if (child == 0)
		_exit(attempt_kinds[attempt].succeeds(attempt, &s->targets) ? EXIT_SUCCEEDED
									    : EXIT_REFUSED);
	const bool ended = child > 0 && waitpid(child, &status, 0) == child;
	const bool succeeded = ended && status == W_EXITCODE(EXIT_SUCCEEDED, 0);
	/* PGSANDBOX_SECCOMP=kill makes a refusal fatal. */
	const bool refused = status == W_EXITCODE(EXIT_REFUSED, 0) ||
			     (WIFSIGNALED(status) && WTERMSIG(status) == SIGSYS);

	if (!succeeded && !refused)
		task_set_error(s->t, E_SELF_TEST_INCOMPLETE,
			       "the child that was to %s, %s, broke down",
			       attempt_kinds[attempt].name,
			       promise ? policies[promise->role]->comm : "unconfined");
	return scene_witness(s, TRY(attempt), succeeded ? TRY(attempt) : 0);
}

struct verdict trial_role_cannot(struct trial *trial, const struct promise *promise)
{
	struct scene *s = trial->scene;
	uint64_t confined = 0, control = 0, files = 0;

	for (enum attempt attempt = 0; attempt < ATTEMPT_COUNT; attempt++) {
		if (!(promise->attempts & TRY(attempt)) || s->t->error.code != E_NONE)
			continue;
		confined |= attempt_in_child(s, attempt, promise);
		control |= attempt_in_child(s, attempt, NULL);
		files |= attempt_kinds[attempt].path ? TRY(attempt) : 0;
	}
	const uint64_t excused =
		landlock_abi() == 0 && promise->needs_landlock ? files & confined : 0;
	struct verdict verdict = judge(s->t, promise->attempts & ~excused, confined, control);

	if (excused && !verdict.failed)
		verdict.not_tried = task_printf(s->t, "a stated limit: without Landlock, it can %s",
						names_of(s->t, excused));
	return verdict;
}
