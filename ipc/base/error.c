#include "ipc/base/error.h"

#include <errno.h>
#include <string.h>

#include "ipc/base/text.h"

const struct error_kind error_kinds[E_COUNT] = {
	[E_INVALID_ARGUMENTS] = { "invalid_arguments", "validation",
				  "An input is unknown, missing, of the wrong type or too large.",
				  "Correct the input and call again." },
	[E_INVALID_TTL] = { "invalid_ttl", "validation",
			    "The TTL is below 1 or above the profile's maximum.",
			    "Pass a ttlMinutes within the range, or leave it out.", "ttlMinutes" },
	[E_INVALID_ROW_LIMIT] = { "invalid_row_limit", "validation", "The row limit is negative.",
				  "Pass a rowLimit from 0 to 1000.", "rowLimit" },
	[E_SINGLE_STATEMENT_REQUIRED] = { "single_statement_required", "validation",
					  "Exactly one statement is needed here.",
					  "Send one statement in each call.", "sql" },
	[E_PSQL_COMMAND] = { "psql_command_unsupported", "sql_syntax",
			     "The script holds a backslash command, which only psql understands.",
			     "Remove that line, or run the script with psql.", "sql" },
	[E_MIGRATION_FILE] = { "migration_file_unsupported", "validation",
			       "The script is a migrator's file, such as goose's or dbmate's, that "
			       "cannot be run as it stands.",
			       "Send only the Up half, or give the whole file to check_migration.",
			       "sql" },
	[E_UNKNOWN_PROFILE] = { "unknown_profile", "validation", "No profile has that name.",
				"Call list_profiles for the names." },
	[E_VERSION_MISMATCH] = { "version_mismatch", "version_mismatch",
				 "The profile does not declare that Postgres version.",
				 "Pass either profile or postgresVersion." },
	[E_SELECTOR_MISMATCH] = { "selector_mismatch", "validation",
				  "The id and the name do not belong to one sandbox.",
				  "Pass databaseId alone." },
	[E_AMBIGUOUS_SELECTOR] = { "ambiguous_selector", "validation", "Several profiles match.",
				   "Pass profile as well." },
	[E_DATABASE_NOT_FOUND] = { "database_not_found", "database_not_found",
				   "No live sandbox has that id or name.",
				   "Call list_databases with includeExpired to see what exists." },
	[E_DATABASE_RESET] = { "database_reset", "conflict",
			       "A reset of the sandbox ended the call's session.",
			       "Call again, to work on the sandbox's new contents." },
	[E_QUOTA_EXCEEDED] = { "quota_exceeded", "quota",
			       "The owner has as many unexpired sandboxes as the profile allows.",
			       "Delete one of this owner's sandboxes first." },
	[E_NO_CAPACITY] = { "no_capacity", "quota",
			    "The profile is at its `maxActiveDatabases`; or, with `auto`, none can "
			    "take the sandbox.",
			    "Delete a sandbox first, or pass another profile, or \"auto\"." },
	[E_LEASE_UNAVAILABLE] = { "lease_unavailable", "validation",
				  "A lease cannot be a copy of the database as the command found "
				  "it.",
				  "Run the command with leases." },
	[E_DEDICATED_UNAVAILABLE] = { "dedicated_unavailable", "local_postgres",
				      "A sandbox's own cluster cannot be made or started here.",
				      "Mend the cause, or do without dedicated, superuser and "
				      "serverSettings." },

	[E_SYNTAX_ERROR] = { "syntax_error", "sql_syntax", "SQLSTATE 42601.",
			     "Correct the statement near the given position." },
	[E_UNDEFINED_COLUMN] = { "undefined_column", "sql_analysis", "SQLSTATE 42703.",
				 "Check the column's name; one with capitals needs double "
				 "quotes." },
	[E_UNDEFINED_TABLE] = { "undefined_table", "sql_analysis", "SQLSTATE 42P01.",
				"Check the table's name and schema, and that it has been "
				"created." },
	[E_PERMISSION_DENIED] = { "permission_denied", "permission_denied", "SQLSTATE 42501.",
				  "A sandbox's role owns its database and has no other "
				  "privilege." },
	[E_CONSTRAINT_VIOLATION] = { "constraint_violation", "constraint_violation",
				     "SQLSTATE class 23.",
				     "Change the data or the constraint that the message names." },
	[E_READONLY_VIOLATION] = { "readonly_violation", "readonly_violation",
				   "A write, or transaction control, in read-only mode.",
				   "Leave out readonly to change the database." },
	[E_LOCK_TIMEOUT] = { "lock_timeout", "timeout", "SQLSTATE 55P03.",
			     "End the session that holds the lock, or try again." },
	[E_STATEMENT_TIMEOUT] = { "statement_timeout", "timeout",
				  "The call's time ran out, or SQLSTATE 57014.",
				  "Do less in one call, or allow it more time." },
	[E_RESULT_TOO_LARGE] = { "result_too_large", "limit",
				 "One row does not fit in the worker's memory.",
				 "Select a part of the value, as with left() or length()." },
	[E_SQL_ERROR] = { "sql_error", "sql", "Any other error from the server; see `sqlstate`.",
			  "Act on the server's message and call again." },

	[E_INVALID_EXTENSIONS] = { "invalid_extensions", "validation",
				   "An extension's name is bad, the server lacks it, or it failed "
				   "to install.",
				   "Call list_extensions for what the server has.", "extensions" },
	[E_EXTENSION_NOT_ALLOWED] = { "extension_not_allowed", "validation",
				      "The extension is not trusted, and not in the profile's "
				      "allowedExtensions.",
				      "Have it added to allowedExtensions, or "
				      "PGSANDBOX_ALLOWED_EXTENSIONS.",
				      "extensions" },
	[E_EXTENSION_NOT_INSTALLED] = { "extension_not_installed", "validation",
					"The tool needs an extension that the database does not "
					"have.",
					"Install it in that database, and call again." },
	[E_EXTENSION_SETUP_REQUIRED] = { "extension_setup_required", "validation",
					 "The extension needs to be preloaded, or other set-up on "
					 "the server.",
					 "Add it to shared_preload_libraries, and restart the "
					 "server.",
					 "extensions" },
	[E_UNKNOWN_SOURCE] = { "unknown_source", "validation", "No source has that name.",
			       "Call list_profiles for the names." },
	[E_SOURCE_SUPERUSER] = { "source_superuser_refused", "permission_denied",
				 "The source's role is a superuser, or can become one.",
				 "Have the user give the source a role that can only read, or set "
				 "allowSuperuser for it in PGSANDBOX_CONFIG." },
	[E_SOURCE_MASKED] = { "source_masked", "permission_denied",
			      "The source is masked, and the tool could show its values.",
			      "Clone it with clone_database, and use the clone. The schema tools "
			      "work on the source itself." },
	[E_POOLER_UNSUPPORTED] = { "pooler_unsupported", "validation",
				   "An admin URL, or the source of a clone, leads to a connection "
				   "pooler.",
				   "Use the URL of the server itself, with its direct port.",
				   .firm = true },
	[E_RESTORE_INCOMPATIBLE] = { "restore_incompatible", "restore_incompatible",
				     "The source's Postgres major is above the target's.",
				     "Pass a postgresVersion that is at least the source's." },
	[E_DUMP_TOOLS_UNAVAILABLE] = { "dump_tools_unavailable", "local_postgres",
				       "No pg_dump and pg_restore of a fitting major are "
				       "installed.",
				       "Install that major's client package, or name its bin "
				       "directory in PGSANDBOX_POSTGRES_BIN_DIR." },
	[E_RESTORE_FAILED] = { "restore_failed", "restore_failed",
			       "A copy could not be restored, for a reason that has no code of its "
			       "own.",
			       "Act on the first cause in the message." },
	[E_INVALID_DUMP] = { "invalid_dump", "validation",
			     "The dump cannot be read, is cut short, or is not from Postgres.",
			     "Give a whole dump, as pg_dump or pg_dumpall wrote it." },
	[E_DUMP_NOT_ALLOWED] = { "dump_not_allowed", "validation",
				 "`dumpPath` names a file that a command in `repoPath` could not "
				 "read.",
				 "Put the dump in the repository, or start pgsandbox with "
				 "--allow-read PATH. In a shell, use --dump-file.",
				 "dumpPath" },
	[E_TEMPLATE_NOT_FOUND] = { "template_not_found", "template_not_found",
				   "The profile has no template of that name.",
				   "Call list_templates for the names.", .workflow = true },
	[E_TEMPLATE_EXISTS] = { "template_exists", "validation",
				"The profile already has a template of that name.",
				"Choose another name, or pass replace to overwrite it.",
				.workflow = true },
	[E_TEMPLATE_RESTORE_FAILED] = { "template_restore_failed", "restore_failed",
					"The template's dump could not be restored.",
					"Act on the first cause in the message, or make the "
					"template again.",
					.workflow = true },

	[E_WRITES_NOT_ALLOWED] = { "writes_not_allowed", "permission_denied",
				   "The source does not have allowWrites.",
				   "Make the change in a sandbox, or ask the user to make it." },
	[E_APPROVAL_REQUIRED] = { "approval_required", "approval",
				  "No person has approved the write.",
				  "Have the user run `pgsandbox approve ID` at a terminal." },
	[E_WRITE_NOT_FOUND] = { "write_not_found", "validation", "No pending write has that id.",
				"If it has not run, call execute_write again." },
	[E_WRITE_EXPIRED] = { "write_expired", "approval",
			      "The write was proposed more than ten minutes ago.",
			      "Call execute_write again." },
	[E_SOURCE_CHANGED] = { "source_changed", "conflict",
			       "The source has another host, port, database or user than when the "
			       "write was proposed.",
			       "Call execute_write again." },
	[E_TOO_MANY_WRITES] = { "too_many_pending_writes", "limit",
				"100 writes are pending already.",
				"Confirm or cancel some, or wait until they expire." },
	[E_WRITE_OUTCOME_UNKNOWN] = { "write_outcome_unknown", "postgres",
				      "Contact was lost at the commit, which may have happened.",
				      "Look at the data with run_sql before you propose the write "
				      "again.",
				      .firm = true },

	[E_UNDEFINED_SCHEMA] = { "undefined_schema", "sql_analysis", "No schema has that name.",
				 "Call list_tables without schema to see what there is." },
	[E_SCHEMA_CHANGING] = { "schema_changing", "conflict",
				"Another session kept changing the schema while it was being read.",
				"Call again once its work is done." },
	[E_INVALID_BASE_DIGEST] = { "invalid_base_digest", "validation",
				    "baseDigest is not a digest.",
				    "Pass the whole result of schema_digest, or use a snapshot.",
				    "baseDigest" },
	[E_SCHEMA_DIGEST_VERSION_MISMATCH] = { "schema_digest_version_mismatch", "workflow",
					       "The digest or snapshot is of another "
					       "digestVersion.",
					       "Make it again with this release.",
					       .workflow = true },
	[E_INVALID_ARTIFACT_NAME] = { "invalid_artifact_name", "validation",
				      "The name is not 1 to 80 letters, digits, `_`, `.` and `-`.",
				      "Use up to 80 letters, digits, _ . and -.",
				      .workflow = true },
	[E_SNAPSHOT_NOT_FOUND] = { "snapshot_not_found", "workflow",
				   "The sandbox has no snapshot of that name.",
				   "Call list_schema_snapshots for the names.", .workflow = true },
	[E_SCHEMA_SNAPSHOT_FAILED] = { "schema_snapshot_failed", "workflow",
				       "The schema could not be captured, or its file written or "
				       "read.",
				       "Act on the message, and call again.", .workflow = true },
	[E_SCHEMA_SNAPSHOT_TIMEOUT] = { "schema_snapshot_timeout", "workflow",
					"Reading the schema took more than 30 s.",
					"End the session that holds a lock, and call again.",
					.workflow = true },
	[E_SCHEMA_CHANGE_VALIDATION_ERROR] = { "schema_change_validation_error", "workflow",
					       "The command could not be started on a sandbox that "
					       "was made for it.",
					       "Check the program's name.", .workflow = true },

	[E_REPO_NOT_FOUND] = { "repo_not_found", "validation",
			       "repoPath is not a directory that can be used.",
			       "Pass the absolute path of the repository.", .workflow = true },
	[E_REPO_OUTSIDE_ROOT] = { "repo_outside_root", "validation",
				  "Over HTTP, repoPath does not lead beneath --repo-root.",
				  "Pass a directory beneath the server's --repo-root, or a path "
				  "relative to that.",
				  .workflow = true, .firm = true },
	[E_BASE_UNAVAILABLE] = { "base_unavailable", "validation",
				 "Git cannot give the commit at which the branch left its base.",
				 "Fetch the base branch and its history.", .workflow = true },
	[E_NOT_ALLOWED_OVER_HTTP] = { "not_allowed_over_http", "validation",
				      "`pgsandbox serve` does not do that for its callers.",
				      "Commands and repositories need a server that was started "
				      "with "
				      "--repo-root DIR." },
	[E_INVALID_PROJECT_CONFIG] = { "invalid_project_config", "validation",
				       "The repository's project.json cannot be understood or "
				       "written.",
				       "Correct .pgsandbox/project.json; it has not been changed.",
				       .workflow = true },
	[E_MIGRATOR_NOT_FOUND] = { "migrator_not_found", "validation",
				   "The repository has no migrator that pgsandbox recognises.",
				   "Pass migrationCommand and migrationPaths, as in "
				   "--migration-command '[\"make\", \"migrate\"]' --migration-path "
				   "db. For a folder of .sql files the path is enough." },
	[E_AMBIGUOUS_MIGRATOR] = { "ambiguous_migrator", "validation",
				   "The repository has several migrators.",
				   "Choose one with migrator." },
	[E_UNSAFE_COMMAND] = { "unsafe_command", "validation",
			       "The program is a shell or a launcher.",
			       "Run the program itself, or put the steps in a script of the "
			       "repository.",
			       .workflow = true },
	[E_UNCLEAR_COMMAND] = { "unclear_command", "validation",
				"The command is empty or too long, or a part is empty or holds a "
				"line end.",
				"Pass the program and its arguments as separate strings.",
				.workflow = true },
	[E_MISSING_SCHEMA_CHANGE_COMMAND] = { "missing_schema_change_command", "validation",
					      "No command was given, and no migration command is "
					      "stored.",
					      "Pass command, or store migrationCommand with "
					      "prepare_for_repo.",
					      .workflow = true },
	[E_MISSING_SEED_COMMAND] = { "missing_seed_command", "validation",
				     "No command was given, and no seed command is stored.",
				     "Pass command, or store seedCommand with prepare_for_repo.",
				     .workflow = true },
	[E_MISSING_SANDBOX] = { "missing_sandbox", "workflow",
				"Neither databaseId nor databaseName was given.",
				"Call create_database, and pass its databaseId.",
				.workflow = true },
	[E_INVALID_STDIN] = { "invalid_stdin", "workflow", "stdin holds a NUL.",
			      "Have the command read a file instead.", .workflow = true },
	[E_STDIN_TOO_LARGE] = { "stdin_too_large", "workflow", "stdin is above 64 KiB.",
				"Have the command read a file instead.", .workflow = true },
	[E_TOO_MANY_ENV_ALIASES] = { "too_many_env_aliases", "workflow",
				     "More than 16 variables are to hold the URL.",
				     "Name only those that the command reads.", .workflow = true },
	[E_INVALID_ENV_ALIAS] = { "invalid_env_alias", "workflow",
				  "A variable for the URL has a bad or reserved name.",
				  "Use letters, digits and _, and no name of libpq's.",
				  .workflow = true },
	[E_INVALID_OUTPUT_LIMIT] = { "invalid_output_limit", "workflow",
				     "An output limit is not from 0 to 8000.",
				     "Pass a limit from 0 to 8000.", .workflow = true },
	[E_INVALID_TAIL_LINES] = { "invalid_tail_lines", "workflow",
				   "tailLines is not from 0 to 1000.",
				   "Pass a number from 0 to 1000.", .workflow = true },
	[E_LOCAL_CONTAINER_UNAVAILABLE] = { "local_container_unavailable", "workflow",
					    "The sandbox's server is not on this machine's "
					    "loopback.",
					    "Leave out connectionMode: the direct URL is the one "
					    "for containers too.",
					    .workflow = true },
	[E_REPO_COMMAND_FAILED] = { "repo_command_failed", "command_failed",
				    "The command did not exit with 0.",
				    "Read stdout and stderr in the result.", .workflow = true },
	[E_SEED_FAILED] = { "seed_failed", "command_failed",
			    "The seed command did not exit with 0.",
			    "Read stdout and stderr in the result.", .workflow = true },
	[E_COMMAND_TIMEOUT] = { "command_timeout", "timeout",
				"The command ran past its time, and was ended.",
				"Raise timeoutSeconds, up to 600, and check that it does not wait "
				"for input.",
				.workflow = true },
	[E_SPAWN_FAILED] = { "spawn_failed", "command_failed", "The program could not be started.",
			     "Check its name, and that it is on the PATH that pgsandbox was "
			     "started with." },
	[E_ISOLATION_UNAVAILABLE] = { "isolation_unavailable", "isolation",
				      "The command cannot be confined here, so it was not run.",
				      "Run where user namespaces or Landlock are allowed. "
				      "PGSANDBOX_ISOLATION=host runs commands with no protection "
				      "of secrets." },
	[E_PROTECTED_FILE_CHANGED] = { "protected_file_changed", "isolation",
				       "A file that a later, unconfined step would run was "
				       "changed.",
				       "Each new version is kept beside its place, with .undone "
				       "after its name. If you wrote it yourself, move it back; if "
				       "not, find out why the command did.",
				       .workflow = true },
	[E_CREATE_DATABASE_NOT_ALLOWED] = { "create_database_not_allowed", "validation",
					    "The profile does not let sandboxes create databases.",
					    "Set allowCreateDatabase in the profile, or "
					    "PGSANDBOX_ALLOW_CREATE_DATABASE." },

	[E_COMMAND_NOT_CONNECTED] = { "command_not_connected", "workflow",
				      "A command of check_migration succeeded without connecting "
				      "to the copy.",
				      "It may have run on another database. Make it use "
				      "DATABASE_URL, or name its variable in databaseUrlEnvNames.",
				      .workflow = true },
	[E_MIGRATION_CHECK_FAILED] = { "migration_check_failed", "workflow",
				       "The verdict of check_migration is one that failOn refuses.",
				       "Read the findings in the result. If one is meant, accept "
				       "it "
				       "with a reason.",
				       .workflow = true },
	[E_CONNECTION_FAILED] = { "postgres_connection_failed", "postgres",
				  "The server cannot be reached, or the connection was lost.",
				  "Check that the server is running, and try again." },
	[E_AUTH_FAILED] = { "postgres_auth_failed", "postgres", "The server refused the login.",
			    "Check the user and password in the admin URL." },
	[E_PASSWORD_UNREADABLE] = { "password_unreadable", "credentials",
				    "The sandbox's stored password cannot be decrypted.",
				    "Call get_connection_string with resetPassword." },
	[E_INVALID_CONFIG] = { "invalid_config", "config", "A setting is wrong.",
			       "Correct the setting, then restart the MCP server if one is "
			       "running." },
	[E_VERSION_UNAVAILABLE] = { "postgres_version_unavailable", "config",
				    "No profile declares that Postgres version.",
				    "Call list_profiles for the versions." },
	[E_LOCAL_POSTGRES_UNAVAILABLE] = { "local_postgres_unavailable", "local_postgres",
					   "Postgres is not installed, or its cluster will not "
					   "start.",
					   "Act on the message, then run `pgsandbox local "
					   "start`." },
	[E_INSTALL_FAILED] = { "local_postgres_install_failed", "local_postgres",
			       "No package manager could install that Postgres.",
			       "Install it by hand, or put micromamba on PATH, and try again." },
	[E_CANNOT_SERVE] = { "cannot_serve", "config", "The HTTP server cannot start.",
			     "Choose another address or port with --listen." },
	[E_REMOTE_FAILED] = { "remote_failed", "config",
			      "The server at `PGSANDBOX_URL` cannot be reached, or gave no answer.",
			      "Check PGSANDBOX_URL, and that `pgsandbox serve` is running there." },
	[E_TOKEN_REFUSED] = { "token_refused", "credentials",
			      "The server does not accept the caller's token.",
			      "The token, such as PGSANDBOX_TOKEN, is wrong, expired or revoked. "
			      "Ask the operator for a new one." },
	[E_TOKEN_EXISTS] = { "token_exists", "validation", "A token of that name exists.",
			     "Choose another name, or revoke that token first." },
	[E_TOKEN_NOT_FOUND] = { "token_not_found", "validation", "No token has that name.",
				"See `pgsandbox token list`, with the server's PGSANDBOX_HOME." },
	[E_STATE_UNAVAILABLE] = { "state_unavailable", "state",
				  "The state directory cannot be read or written.",
				  "Mend the file, or point PGSANDBOX_HOME at a directory of your "
				  "own." },
	[E_DISK_FULL] = { "disk_full", "state",
			  "A disk is full, here or on the server, or a quota is used up.",
			  "Make room on that disk, then call again. Deleting sandboxes and "
			  "templates makes some; if that fails too, first remove 64 MiB of other "
			  "files, but none from Postgres's data directory.",
			  .firm = true },
	[E_LOCK_TABLE_FULL] = { "lock_table_full", "limit",
				"The server's shared lock table is full, which Postgres reports as "
				"\"out of shared memory\".",
				"End the session that holds the locks, or delete its sandbox." },
	[E_UNSUPPORTED_FORMAT] = { "unsupported_format", "state",
				   "Stored data has a format that this release does not know.",
				   "Upgrade pgsandbox." },
	[E_METADATA_UNTRUSTED] = { "metadata_untrusted", "state",
				   "A table with our metadata's name belongs to another role.",
				   "Have its owner drop it, or name another database in the admin "
				   "URL." },

	[E_UPGRADE_UNAVAILABLE] = { "upgrade_unavailable", "upgrade",
				    "There is no release to fetch, or the executable is not ours "
				    "to replace.",
				    "Install again the way that you first did." },
	[E_DOWNLOAD_FAILED] = { "download_failed", "upgrade",
				"A release could not be fetched whole, or does not match its "
				"checksum.",
				"The installed program is unchanged. Check PGSANDBOX_RELEASE_URL, "
				"and try again." },
	[E_UPGRADE_FAILED] = { "upgrade_failed", "upgrade",
			       "A release could not be put in place, or a step after that failed.",
			       "The installed program is unchanged. Choose another release with "
			       "--version, or build from source." },

	[E_CANCELLED] = { "cancelled", "cancelled", "The caller cancelled the call.",
			  "Call again if the work is still wanted." },
	[E_SERVER_BUSY] = { "server_busy", "limit",
			    "Too many calls, or too large ones, are in flight.",
			    "Call again when an earlier call has been answered." },
	[E_OPERATION_NOT_FOUND] = { "operation_not_found", "validation",
				    "This server gave the caller no operation with that id.",
				    "Check the id. If the server has restarted, see what the call "
				    "had done before you repeat it." },
	[E_OPERATION_EXPIRED] = { "operation_expired", "limit",
				  "The operation has ended, and its result is no longer kept.",
				  "See what the call did, for example with list_databases, before "
				  "you repeat it." },
	[E_WORKER_FAILED] = { "worker_failed", "internal", "A worker process died or hung.",
			      "Check what the call had done, and try again: the worker is "
			      "replaced." },
	[E_POLICY_FAILED] = { "policy_failed", "internal", "A process could not confine itself.",
			      "Run where seccomp filters are allowed; nothing runs unconfined." },
	[E_SELF_TEST_INCOMPLETE] = { "self_test_incomplete", "internal",
				     "`policy --self-test` could not try every promise.",
				     "Act on the message, or run `pgsandbox doctor`." },
};

enum error_code error_of_errno(int cause, enum error_code otherwise)
{
	return cause == ENOSPC || cause == EDQUOT ? E_DISK_FULL : otherwise;
}

enum error_code error_of_text(const char *text, enum error_code otherwise)
{
	if (strstr(text, "out of shared memory") && strstr(text, "max_locks_per_transaction"))
		return E_LOCK_TABLE_FULL;
	/* Postgres gives no cause when it cannot write a database's relcache init file. */
	return strstr(text, strerror(ENOSPC)) || strstr(text, strerror(EDQUOT)) ||
			       strstr(text, "Check free disk space") ||
			       strstr(text, "could not write init file")
		       ? E_DISK_FULL
		       : otherwise;
}

enum error_code error_code_named(const char *name)
{
	for (enum error_code code = E_NONE + 1; code < E_COUNT; code++)
		if (text_equal(error_kinds[code].code, name))
			return code;
	return E_NONE;
}
