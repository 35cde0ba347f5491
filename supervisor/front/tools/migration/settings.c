#include "supervisor/front/tools/migration/settings.h"

bool migration_read_settings(struct migration_check *check)
{
	struct migration_args *args = &check->args;
	const struct project_checks *stored = &check->project.checks;

	if (args->run.repo_path && !check->project.path &&
	    !project_read(check->c, args->run.repo_path, &check->project))
		return false;
	if (!args->lock_timeout)
		args->lock_timeout = stored->lock_timeout;
	if (!args->app_command.items)
		args->app_command = stored->app_command;
	return true;
}
