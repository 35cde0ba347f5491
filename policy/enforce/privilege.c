#include "policy/enforce/privilege.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <signal.h>
#include <string.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <unistd.h>

static bool cannot(struct task *t, const char *what)
{
	return fail(t, E_POLICY_FAILED, "cannot %s: %s", what, strerror(errno));
}

bool privilege_forbid_gain(struct task *t)
{
	return prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) == 0 || cannot(t, "set no_new_privs");
}

static bool has(cap_t set, cap_value_t cap)
{
	cap_flag_value_t value = CAP_CLEAR;

	return cap_get_flag(set, cap, CAP_EFFECTIVE, &value) == 0 && value == CAP_SET;
}

static void release_set(void *set)
{
	cap_free(set);
}

/* Builds the set of capabilities to keep in *wanted, and cuts the bounding set to it if allowed. */
static bool limit_bounding_set(struct task *t, const struct list_rule *kept, cap_t *wanted)
{
	cap_t current = task_own(t, cap_get_proc(), release_set);

	*wanted = task_own(t, cap_init(), release_set);
	if (!current || !*wanted)
		return cannot(t, "read the capabilities");
	for (cap_value_t cap = 0; kept && kept->name; kept++)
		if (cap_from_name(kept->name, &cap) == 0 && has(current, cap) &&
		    (cap_set_flag(*wanted, CAP_PERMITTED, 1, &cap, CAP_SET) != 0 ||
		     cap_set_flag(*wanted, CAP_EFFECTIVE, 1, &cap, CAP_SET) != 0))
			return cannot(t, "choose the capabilities");
	for (cap_value_t cap = 0; has(current, CAP_SETPCAP) && cap < cap_max_bits(); cap++)
		if (!has(*wanted, cap) && cap_drop_bound(cap) != 0)
			return cannot(t, "empty the bounding set");
	return true;
}

bool privilege_keep_only(struct task *t, const struct list_rule *kept)
{
	cap_t wanted = NULL;

	/* The ambient set empties with the inheritable one. */
	return limit_bounding_set(t, kept, &wanted) &&
	       (cap_set_proc(wanted) == 0 || cannot(t, "drop the capabilities"));
}

bool privilege_drop_capabilities(struct task *t)
{
	return privilege_keep_only(t, NULL);
}

static bool become(struct task *t, uid_t uid, gid_t gid, const gid_t *group)
{
	cap_t none = NULL;

	if (!limit_bounding_set(t, NULL, &none))
		return false;
	if (setgroups(group ? 1 : 0, group) != 0 || setresgid(gid, gid, gid) != 0 ||
	    setresuid(uid, uid, uid) != 0)
		return fail(t, E_POLICY_FAILED, "cannot become uid %u: %s", uid, strerror(errno));
	return privilege_drop_capabilities(t);
}

bool privilege_become(struct task *t, uid_t uid, gid_t gid)
{
	return become(t, uid, gid, NULL);
}

bool privilege_become_with_group(struct task *t, uid_t uid, gid_t gid, gid_t group)
{
	return become(t, uid, gid, &group);
}

bool privilege_become_owner(struct task *t, const struct stat *dir)
{
	if (geteuid() != 0 || dir->st_uid == 0)
		return true;
	const pid_t supervisor = getppid();
	const struct passwd *owner = getpwuid(dir->st_uid);

	if (!privilege_become(t, dir->st_uid, owner ? owner->pw_gid : dir->st_gid))
		return false;
	/* The change of uid cleared the parent-death signal. */
	return (prctl(PR_SET_PDEATHSIG, (long)SIGKILL, 0L, 0L, 0L) == 0 &&
		getppid() == supervisor) ||
	       fail(t, E_WORKER_FAILED, "the worker lost its supervisor");
}
