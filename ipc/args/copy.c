#include "ipc/args/copy.h"

/* clang-format off */
#define TEMPLATE_NAME_PARAM \
	{ PARAM("templateName", copy_args, template_name), .required = true, .verbatim = true, \
	  .range_code = E_INVALID_ARTIFACT_NAME, .help = "Up to 80 letters, digits, _ . and -." }
#define TIMEOUT_PARAM(seconds) \
	{ PARAM("timeoutSeconds", copy_args, timeout_seconds), .preset = (seconds), .max = MAX_TIMEOUT_S, \
	  .clamp = true, .help = "Time for the copy." }

const struct params clone_params = PARAM_TABLE(copy_args,
	{ PARAM("source", copy_args, source),
	  .help = "A source that list_profiles names; safer than a URL." },
	{ PARAM("sourceDatabaseUrl", copy_args, source_url), .max = KIB(16),
	  .help = "The URL of the database to copy, in place of source." },
	{ PARAM("dumpPath", copy_args, dump_path), .max = 4096, .file_flag = "dump-file",
	  .help = "A dump in repoPath, in place of source: SQL, gzipped or not, or a pg_dump archive." },
	{ PARAM("repoPath", copy_args, repo_path), .max = 4096, .help = "The repository that holds dumpPath." },
	{ PARAM("schemaOnly", copy_args, schema_only), .help = "Copy no rows." },
	{ PARAM("excludeTableData", copy_args, exclude_table_data),
	  .item_flag = "exclude-table-data",
	  .help = "Patterns, as for pg_dump, of tables whose rows are left out." },
	{ PARAM("subset", copy_args, subset), .max = KIB(512),
	  .help = "Only these rows and related ones: {\"users\": {\"where\": \"id = 1\"}}, or percent or limit." },
	{ PARAM("excludeSourceExtensions", copy_args, exclude_extensions),
	  .item_flag = "exclude-source-extension", .range_code = E_INVALID_EXTENSIONS,
	  .help = "The source's extensions to leave out." },
	{ PARAM("dryRun", copy_args, dry_run), .help = "Only list the columns that a masked source masks and keeps." },
	TIMEOUT_PARAM(240),
	SPEC_PARAMS(copy_args, spec),
	CREDENTIALS_PARAM(copy_args, spec),
	TARGET_PARAMS(copy_args, selector.target));

const struct params fork_params = PARAM_TABLE(copy_args,
	SELECTOR_PARAMS(copy_args, selector),
	SPEC_PARAMS(copy_args, spec),
	CREDENTIALS_PARAM(copy_args, spec),
	TIMEOUT_PARAM(600));

const struct params reset_params = PARAM_TABLE(copy_args,
	SELECTOR_IN_REPO_PARAMS(copy_args, selector),
	{ PARAM("templateName", copy_args, template_name), .range_code = E_INVALID_ARTIFACT_NAME,
	  .help = "The template to go back to; by default the sandbox's own, if any." },
	{ PARAM("migrated", copy_args, migrated), .help = "Go to repoPath's migrations and seed." },
	{ PARAM("repoPath", copy_args, repo_path), .max = 4096, .help = "The repository, for migrated or name." },
	{ PARAM("empty", copy_args, empty), .help = "Empty it, even if it came from a template." },
	TIMEOUT_PARAM(600));

const struct params create_template_params = PARAM_TABLE(copy_args,
	SELECTOR_PARAMS(copy_args, selector),
	TEMPLATE_NAME_PARAM,
	{ PARAM("replace", copy_args, replace), .help = "Overwrite a template of that name." },
	{ PARAM("createdBy", copy_args, created_by), .help = "Who made it." },
	{ PARAM("notes", copy_args, notes), .max = KIB(16), .help = "Free text." },
	{ PARAM("key", copy_args, key),
	  .help = "A hash of what it was built from, to tell later if it is stale." },
	TIMEOUT_PARAM(600));

const struct params from_template_params = PARAM_TABLE(copy_args,
	TEMPLATE_NAME_PARAM,
	{ PARAM("repoPath", copy_args, repo_path), .max = 4096,
	  .help = "The checkout whose build of that name is meant." },
	SPEC_PARAMS(copy_args, spec),
	CREDENTIALS_PARAM(copy_args, spec),
	TARGET_PARAMS(copy_args, selector.target),
	TIMEOUT_PARAM(600));

const struct params for_command_params = PARAM_TABLE(copy_args,
	{ PARAM("templateName", copy_args, template_name), .verbatim = true,
	  .range_code = E_INVALID_ARTIFACT_NAME },
	SPEC_PARAMS(copy_args, spec),
	TARGET_PARAMS(copy_args, selector.target),
	TIMEOUT_PARAM(600));

const struct params leases_params = PARAM_TABLE(copy_args,
	SELECTOR_PARAMS(copy_args, selector),
	{ PARAM("worker", copy_args, worker), .required = true, .max = UINT32_MAX },
	{ PARAM("fresh", copy_args, fresh) },
	{ PARAM("templateName", copy_args, template_name), .verbatim = true },
	SPEC_PARAMS(copy_args, spec),
	TIMEOUT_PARAM(600));

const struct params lock_template_params = PARAM_TABLE(copy_args,
	TEMPLATE_NAME_PARAM,
	{ PARAM("key", copy_args, key), .required = true },
	{ PARAM("repoPath", copy_args, repo_path), .max = 4096 },
	SPEC_PARAMS(copy_args, spec),
	TARGET_PARAMS(copy_args, selector.target));

const struct params save_built_template_params = PARAM_TABLE(copy_args,
	SELECTOR_PARAMS(copy_args, selector),
	TEMPLATE_NAME_PARAM,
	{ PARAM("key", copy_args, key), .required = true },
	{ PARAM("builtFrom", copy_args, built_from), .required = true, .max = MIB(1) },
	TIMEOUT_PARAM(600));

const struct params find_template_params = PARAM_TABLE(copy_args,
	SELECTOR_PARAMS(copy_args, selector),
	TEMPLATE_NAME_PARAM,
	{ PARAM("usedIn", copy_args, repo_path), .max = 4096 });

const struct params list_templates_params = PARAM_TABLE(copy_args,
	TARGET_PARAMS(copy_args, selector.target));

const struct params template_params = PARAM_TABLE(copy_args,
	TEMPLATE_NAME_PARAM,
	TARGET_PARAMS(copy_args, selector.target));

const struct params check_copy_params = PARAM_TABLE(copy_args,
	SELECTOR_PARAMS(copy_args, selector),
	{ PARAM("templateName", copy_args, template_name) },
	{ PARAM("allowCreateDatabase", copy_args, spec.allow_create_database) },
	TIMEOUT_PARAM(600));

const struct params dump_params = PARAM_TABLE(dump_args,
	{ PARAM("sourceMajor", dump_args, source_major), .max = 99 },
	{ PARAM("targetMajor", dump_args, target_major), .max = 99 },
	{ PARAM("keepGrants", dump_args, keep_grants) },
	{ PARAM("schemaOnly", dump_args, schema_only) },
	{ PARAM("excludeTableData", dump_args, exclude_table_data) },
	{ PARAM("liftForced", dump_args, lift_forced) },
	{ PARAM("subset", dump_args, subset), .max = MIB(1) },
	{ PARAM("mask", dump_args, mask), .max = MIB(16) },
	{ PARAM("dryRun", dump_args, dry_run) },
	{ PARAM("relaxedChecks", dump_args, relaxed_checks), .max = 1000000 },
	{ PARAM("source", dump_args, source), .verbatim = true, .max = MIB(1) },
	{ PARAM("searchPath", dump_args, search_path), .verbatim = true, .max = MIB(1) },
	{ PARAM("allowSuperuser", dump_args, allow_superuser) },
	{ PARAM("timeLeftMs", dump_args, time_left_ms), .max = INT32_MAX },
	{ PARAM("settings", dump_args, settings), .max = MIB(1) },
	{ PARAM("showAllRows", dump_args, show_all_rows) },
	{ PARAM("lacksPublic", dump_args, lacks_public) },
	{ PARAM("skipExtensions", dump_args, skip_extensions), .max = 10000 },
	{ PARAM("skipSchemas", dump_args, skip_schemas), .max = 10000 },
	{ PARAM("faithful", dump_args, faithful) },
	{ PARAM("ownRole", dump_args, own_role) },
	{ PARAM("globals", dump_args, globals), .max = MIB(16) },
	{ PARAM("eventTriggers", dump_args, event_triggers), .max = MIB(1) },
	{ PARAM("survey", dump_args, survey), .max = MIB(1) },
	{ PARAM("forced", dump_args, forced), .max = 1000000 });

const struct params dump_survey_params = PARAM_TABLE(dump_survey,
	{ PARAM("format", dump_survey, format), .required = true },
	{ PARAM("spooled", dump_survey, spooled) },
	{ PARAM("major", dump_survey, major), .max = 99 },
	{ PARAM("isCluster", dump_survey, is_cluster) },
	{ PARAM("otherDatabases", dump_survey, other_databases), .max = 1000 },
	{ PARAM("database", dump_survey, database), .verbatim = true },
	{ PARAM("locale", dump_survey, locale), .max = KIB(64) },
	{ PARAM("extensions", dump_survey, extensions), .max = KIB(256) },
	{ PARAM("hasRows", dump_survey, has_rows) });
