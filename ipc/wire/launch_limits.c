#include "ipc/wire/launch_limits.h"

#include "ipc/base/path.h"

struct launch_limits launch_limits;

bool launch_limits_allow(enum role role)
{
	if (launch_limits.is_client)
		return role == ROLE_NET;
	if (!launch_limits.over_http)
		return true;
	if (role == ROLE_EXEC || role == ROLE_REPO || role == ROLE_OBSERVER)
		return launch_limits.repo_root[0] != '\0';
	return role != ROLE_INSTALL;
}

bool launch_limits_refuse(struct task *t, enum role role)
{
	if (launch_limits.is_client)
		return fail(t, E_NOT_ALLOWED_OVER_HTTP,
			    "nothing runs on this machine while PGSANDBOX_URL is set");
	if (role != ROLE_INSTALL)
		return fail(t, E_NOT_ALLOWED_OVER_HTTP,
			    "this server runs no commands and reads no repositories");
	return fail(t, E_NOT_ALLOWED_OVER_HTTP, "Postgres is not installed over HTTP") ||
	       with_hint(t, "Run `pgsandbox ensure-postgres` on the server's machine, or choose a "
			    "version from list_profiles.");
}

bool launch_limits_refuse_verb(struct task *t, const char *only)
{
	return fail(t, E_PERMISSION_DENIED, "only `pgsandbox %s` may ask for that", only) ||
	       with_hint(t, "Run that command in a shell.");
}

bool launch_limits_cover(const char *path)
{
	return !launch_limits.over_http ||
	       (launch_limits.repo_root[0] && path_within(path, launch_limits.repo_root));
}
