#include "policy/privilege.h"

#include <errno.h>
#include <grp.h>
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

static bool empty_bounding_set(struct task *t)
{
	cap_t current = cap_get_proc();
	cap_flag_value_t may = CAP_CLEAR;
	const bool known = current && cap_get_flag(current, CAP_SETPCAP, CAP_EFFECTIVE, &may) == 0;

	cap_free(current);
	if (!known)
		return cannot(t, "read the capabilities");
	for (cap_value_t cap = 0; may == CAP_SET && cap < cap_max_bits(); cap++)
		if (cap_drop_bound(cap) != 0)
			return cannot(t, "empty the bounding set");
	return true;
}

bool privilege_drop_capabilities(struct task *t)
{
	if (!empty_bounding_set(t))
		return false;
	cap_t none = cap_init(); /* the ambient set empties with the permitted one */
	const bool dropped = none && cap_set_proc(none) == 0;

	cap_free(none);
	return dropped || cannot(t, "drop the capabilities");
}

bool privilege_become(struct task *t, uid_t uid, gid_t gid)
{
	if (!empty_bounding_set(t))
		return false;
	if (setgroups(0, NULL) != 0 || setresgid(gid, gid, gid) != 0 ||
	    setresuid(uid, uid, uid) != 0)
		return fail(t, E_POLICY_FAILED, "cannot become uid %u: %s", uid, strerror(errno));
	return privilege_drop_capabilities(t);
}
