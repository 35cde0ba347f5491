#include "ipc/args/admin.h"

#include "ipc/args/exec.h"

/* clang-format off */
const struct params list_profiles_params = PARAM_TABLE(list_profiles_args,
	{ PARAM("includeDiscoveredLocal", list_profiles_args, include_discovered), .preset = true,
	  .help = "Also list a managed profile for each Postgres major that is installed." });

static const char *const local_actions[] = { "status", "init", "start", "stop", NULL };
const struct params local_params = PARAM_TABLE(local_args,
	{ PARAM("action", local_args, action), .choices = local_actions,
	  .help = "What to do; may be given as the first argument." },
	{ PARAM("postgresVersion", local_args, postgres_version),
	  .help = "Act on the cluster of this Postgres major, not the default one." },
	{ PARAM("installMissing", local_args, install_missing),
	  .help = "With start: install Postgres first if it is missing." });

const struct params diagnose_params = PARAM_TABLE(diagnose_args,
	TARGET_PARAMS(diagnose_args, target),
	{ PARAM("start", diagnose_args, start), .preset = true });

const struct params ensure_postgres_params = PARAM_TABLE(ensure_postgres_args,
	{ PARAM("postgresVersion", ensure_postgres_args, postgres_version),
	  .help = "A Postgres major such as 17; any will do if left out." },
	{ PARAM("installMissing", ensure_postgres_args, install_missing), .preset = true,
	  .off_flag = "no-install", .help = "Install it if it is missing." },
	{ PARAM("dryRun", ensure_postgres_args, dry_run), .help = "Only say what would be run." });

const struct params server_status_params = PARAM_TABLE(server_status_args,
	{ PARAM("profile", server_status_args, profile), .verbatim = true },
	{ PARAM("start", server_status_args, start) });

const struct params create_params = PARAM_TABLE(create_args,
	SPEC_PARAMS(create_args, spec),
	TARGET_PARAMS(create_args, target));

const struct params create_database_params = PARAM_TABLE(create_args,
	{ PARAM("migrated", create_args, migrated), .help = "Start from repoPath's migrations and seed." },
	{ PARAM("repoPath", create_args, repo_path), .max = 4096, .help = "The repository, for migrated." },
	SPEC_PARAMS(create_args, spec),
	CREDENTIALS_PARAM(create_args, spec),
	TARGET_PARAMS(create_args, target));

const struct params selector_params = PARAM_TABLE(selector_args,
	SELECTOR_PARAMS(selector_args, selector));

const struct params check_sandbox_params = PARAM_TABLE(check_sandbox_args,
	SELECTOR_PARAMS(check_sandbox_args, selector),
	{ PARAM("sinceMs", check_sandbox_args, since_ms), .required = true });

const struct params connection_string_params = PARAM_TABLE(connection_string_args,
	SELECTOR_PARAMS(connection_string_args, selector),
	{ PARAM("includeCredentials", connection_string_args, include_credentials),
	  .help = "Also return the URLs with their password." },
	{ PARAM("resetPassword", connection_string_args, reset_password),
	  .help = "Give the role a new password first; the old URL stops working." });

const struct params extend_ttl_params = PARAM_TABLE(extend_ttl_args,
	SELECTOR_PARAMS(extend_ttl_args, selector),
	{ PARAM("ttlMinutes", extend_ttl_args, ttl_minutes), .required = true, .min = 1,
	  .range_code = E_INVALID_TTL, .help = "Minutes from now, up to the profile's maximum." });

const struct params list_params = PARAM_TABLE(list_args,
	{ PARAM("owner", list_args, owner), .help = "Only this owner's sandboxes." },
	{ PARAM("labels", list_args, labels), .item_flag = "label",
	  .help = "Only sandboxes whose labels contain these." },
	{ PARAM("includeExpired", list_args, include_expired),
	  .help = "Also list those that await cleanup." },
	{ PARAM("includeAllVersions", list_args, all_versions),
	  .help = "Look in every profile and running managed cluster." },
	TARGET_PARAMS(list_args, target),
	{ PARAM("source", list_args, source),
	  .help = "List the databases on this source's server, in place of sandboxes." },
	{ PARAM("timeoutSeconds", list_args, timeout_seconds), .min = 1, .max = MAX_TIMEOUT_S,
	  .clamp = true, .help = "With source: time for the call, by default 5." });

const struct params cleanup_params = PARAM_TABLE(cleanup_args,
	{ PARAM("dryRun", cleanup_args, dry_run), .help = "Only say what would be deleted." },
	{ PARAM("owner", cleanup_args, owner), .help = "Only this owner's sandboxes." },
	{ PARAM("labels", cleanup_args, labels), .item_flag = "label",
	  .help = "Only sandboxes whose labels contain these." },
	{ PARAM("includeAllVersions", cleanup_args, all_versions),
	  .help = "Clean every profile and running managed cluster." },
	TARGET_PARAMS(cleanup_args, target));

const struct params hold_params = PARAM_TABLE(hold_args,
	SELECTOR_PARAMS(hold_args, selector),
	{ PARAM("disposable", hold_args, disposable) },
	{ PARAM("hold", hold_args, hold), .max = MAX_HOLD_ID },
	{ PARAM("release", hold_args, release) });

const struct params grant_session_params = PARAM_TABLE(grant_session_args,
	READABLE_PARAMS(grant_session_args, selector),
	{ PARAM("worker", grant_session_args, worker), .required = true, .max = UINT32_MAX },
	{ PARAM("extraDatabases", grant_session_args, extra_databases), .max = MAX_EXTRA_DATABASES },
	{ PARAM("mayIdle", grant_session_args, may_idle) });

const struct params end_backend_params = PARAM_TABLE(end_backend_args,
	READABLE_PARAMS(end_backend_args, selector),
	{ PARAM("mark", end_backend_args, mark) },
	{ PARAM("pid", end_backend_args, pid), .required = true, .min = 1, .max = INT32_MAX },
	{ PARAM("terminate", end_backend_args, terminate) });
