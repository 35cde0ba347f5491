#include "workers/exec/confine/tier.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ipc/base/path.h"
#include "ipc/base/text.h"
#include "policy/enforce/exec_lists.h"
#include "policy/enforce/landlock.h"
#include "policy/enforce/privilege.h"
#include "workers/exec/confine/caches.h"
#include "workers/exec/confine/domain.h"
#include "workers/exec/confine/home.h"
#include "workers/exec/confine/root.h"

/* The child's report of success. Anything else is an error message. */
#define CONFINED "+"

const char *const tier_names[] = { "namespaces", "landlock", "host", NULL };

static bool write_proc(struct task *t, const char *path, const char *text)
{
	AUTO_FD int fd = open(path, O_WRONLY | O_CLOEXEC);

	return (fd >= 0 && write_all(fd, text, strlen(text))) ||
	       fail(t, E_ISOLATION_UNAVAILABLE, "cannot write %s: %s", path, strerror(errno));
}

/*
 * Maps our own uid and gid in the new user namespace. Only a dumpable process may write its maps;
 * that is safe for now, as the process holds no credential yet.
 */
static bool map_user(struct task *t, uid_t uid, gid_t gid)
{
	prctl(PR_SET_DUMPABLE, 1L, 0L, 0L, 0L);
	return write_proc(t, "/proc/self/setgroups", "deny") &&
	       write_proc(t, "/proc/self/uid_map", task_printf(t, "%u %u 1", uid, uid)) &&
	       write_proc(t, "/proc/self/gid_map", task_printf(t, "%u %u 1", gid, gid));
}

static bool restrict_truncation(struct task *t)
{
	return landlock_abi() >= LANDLOCK_TRUNCATE_ABI ||
	       policy_tighten(t, ROLE_EXEC, "no-truncate");
}

static bool restrict_files(struct task *t, struct plan *plan, enum tier tier)
{
	const json_object *caches = caches_make(t, plan, tier_names[tier]);

	return (tier == TIER_NAMESPACES ? root_build(t, plan, caches)
					: home_build(t, plan, caches)) &&
	       (landlock_abi() < LANDLOCK_MIN_ABI ||
		domain_enter(t, plan, tier == TIER_NAMESPACES));
}

static bool confine(struct task *t, struct plan *plan, enum tier tier)
{
	if (!privilege_forbid_gain(t) || (tier != TIER_HOST && !restrict_files(t, plan, tier)))
		return false;
	AUTO_FD int repo = path_open_exact(plan->repo, O_PATH | O_DIRECTORY);

	if (repo < 0 || fchdir(repo) != 0)
		return fail(t, E_ISOLATION_UNAVAILABLE, "cannot enter %s: %s", plan->repo,
			    strerror(errno));
	if (prctl(PR_SET_DUMPABLE, 0L, 0L, 0L, 0L) != 0 ||
	    prctl(PR_SET_CHILD_SUBREAPER, 1L, 0L, 0L, 0L) != 0 ||
	    prctl(PR_SET_PDEATHSIG, (long)SIGTERM, 0L, 0L, 0L) != 0)
		return fail(t, E_ISOLATION_UNAVAILABLE, "prctl failed: %s", strerror(errno));
	return privilege_keep_only(t, !plan->repo_is_foreign  ? NULL
				      : tier == TIER_LANDLOCK ? exec_root_capabilities_landlock
							      : exec_root_capabilities) &&
	       (tier != TIER_LANDLOCK || restrict_truncation(t)) &&
	       policy_tighten(t, ROLE_EXEC, "tier");
}

/* Forks into the tier. Root gets no user namespace, which would close other users' files to it. */
static pid_t fork_into(enum tier tier)
{
	const long namespaces =
		CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC | (geteuid() == 0 ? 0 : CLONE_NEWUSER);

	return tier == TIER_NAMESPACES
		       ? (pid_t)syscall(SYS_clone, namespaces | SIGCHLD, 0L, 0L, 0L, 0L)
		       : fork();
}

/*
 * Forks a child and confines it, which is the only sure test of a tier. Returns as fork() does, and
 * puts the reason for a failure in `why`.
 */
static pid_t try_tier(struct task *t, struct plan *plan, enum tier tier, struct buf *why)
{
	const uid_t uid = geteuid();
	const gid_t gid = getegid();
	int ends[2] = { -1, -1 };
	const pid_t child = pipe2(ends, O_CLOEXEC) == 0 ? fork_into(tier) : -1;
	AUTO_FD int from_child = ends[0];
	AUTO_FD int to_parent = ends[1];

	if (child < 0) {
		buf_printf(why, "cannot make the process: %s", strerror(errno));
		return -1;
	}
	if (child == 0) {
		const bool confined =
			(tier != TIER_NAMESPACES || uid == 0 || map_user(t, uid, gid)) &&
			confine(t, plan, tier);
		const char *report = confined ? CONFINED : t->error.message;

		if (!write_all(to_parent, report, strlen(report)) || !confined)
			_exit(1);
		return 0;
	}
	close_at(&to_parent);
	if (buf_read(why, from_child, KIB(16)) && text_equal(buf_str(why), CONFINED))
		return child;
	waitpid(child, NULL, 0);
	return -1;
}

/* Whether a tier fails only for what is in the plan, which an earlier command could have put there.
 */
static bool works_without(struct task *t, const struct plan *plan, enum tier tier)
{
	struct plan bare = plan_make_bare(t, plan);
	AUTO_BUF struct buf why = { 0 };
	const pid_t child = try_tier(t, &bare, tier, &why);

	if (child == 0)
		_exit(0);
	return child > 0 && waitpid(child, NULL, 0) == child;
}

static bool landlock_can_serve(const struct plan *plan, struct buf *why)
{
	if (landlock_abi() < LANDLOCK_MIN_ABI)
		buf_printf(why, "it needs Landlock ABI %d, and this kernel offers %d",
			   LANDLOCK_MIN_ABI, landlock_abi());
	else if (plan_secret_in_repo(plan))
		buf_printf(why,
			   "it cannot hide %s, which is inside the repository or another writable "
			   "place",
			   plan_secret_in_repo(plan));
	return why->len == 0;
}

/* Sets the range of tiers that PGSANDBOX_ISOLATION allows. */
static bool read_setting(struct task *t, enum tier *first, enum tier *last)
{
	const char *pinned = getenv("PGSANDBOX_ISOLATION");

	*first = TIER_NAMESPACES;
	*last = TIER_LANDLOCK;
	if (text_blank(pinned) || text_equal(pinned, "auto"))
		return true;
	for (; *first <= TIER_HOST; ++*first) {
		*last = *first;
		if (text_equal(pinned, tier_names[*first]))
			return true;
	}
	return fail(t, E_INVALID_CONFIG,
		    "PGSANDBOX_ISOLATION must be namespaces, landlock or host, or unset");
}

static void warn_of_limits(struct task *t, const struct plan *plan, enum tier tier)
{
	if (tier == TIER_HOST)
		task_warn(t, "Isolation is \"host\": the command can read the admin credential, "
			     "and write and connect wherever you can.");
	for (size_t i = 0; tier == TIER_LANDLOCK && i < json_count(plan->programs); i++)
		if (plan->top && path_within(json_string_at(plan->programs, i), plan->top))
			task_warn(t,
				  "To keep %s read-only, this tier lets no file be made in the "
				  "directories above it.",
				  json_string_at(plan->programs, i));
	for (size_t i = 0; tier == TIER_LANDLOCK && i < json_count(plan->hidden); i++) {
		const char *path = json_string_at(plan->hidden, i);

		if (path_within_any(path, plan->writable))
			task_warn(t,
				  "To keep a secret hidden, this tier lets no file be made "
				  "directly in %s.",
				  path_parent(t, path));
	}
	if (tier == TIER_NAMESPACES && plan_secret_in_repo(plan))
		task_warn(t,
			  "%s is masked for the command. Secrets are safer outside the repository.",
			  plan_secret_in_repo(plan));
}

pid_t tier_fork(struct task *t, struct plan *plan, enum tier *tier)
{
	AUTO_BUF struct buf reasons = { 0 };
	enum tier last = TIER_LANDLOCK;

	if (!read_setting(t, tier, &last))
		return -1;
	if (plan->agent && last == TIER_HOST) {
		task_set_error(t, E_ISOLATION_UNAVAILABLE,
			       "an agent is not run in the host tier, which confines nothing");
		task_set_hint(t, "Unset PGSANDBOX_ISOLATION.");
		return -1;
	}
	for (; *tier <= last; ++*tier) {
		AUTO_BUF struct buf why = { 0 };
		const pid_t child = *tier != TIER_LANDLOCK || landlock_can_serve(plan, &why)
					    ? try_tier(t, plan, *tier, &why)
					    : -1;

		if (child == 0)
			warn_of_limits(t, plan, *tier);
		if (child >= 0)
			return child;
		if (*tier < last && works_without(t, plan, *tier)) {
			task_set_error(t, E_ISOLATION_UNAVAILABLE,
				       "the command was not run, since the %s tier cannot be built "
				       "around %s: %s",
				       tier_names[*tier], plan->repo,
				       why.len ? why.data : "its process died");
			task_set_hint(t,
				      "Remove the cause, or choose a weaker tier with "
				      "PGSANDBOX_ISOLATION=%s.",
				      tier_names[last]);
			return -1;
		}
		buf_printf(&reasons, "\n%s: %s", tier_names[*tier],
			   why.len ? why.data : "its process died");
	}
	task_set_error(t, E_ISOLATION_UNAVAILABLE,
		       "the command was not run, since no tier of isolation works:%s",
		       buf_str(&reasons));
	if (last == TIER_LANDLOCK && landlock_abi() >= LANDLOCK_MIN_ABI &&
	    plan_secret_in_repo(plan))
		task_set_hint(
			t,
			"Move it out of the repository. An admin URL belongs in a file elsewhere, "
			"which PGSANDBOX_CONFIG names.");
	return -1;
}
