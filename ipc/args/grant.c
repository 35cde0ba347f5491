#include "ipc/args/grant.h"

#include "ipc/wire/frame.h"

/* clang-format off */
#define RIGHTS_PARAMS(args) \
	{ PARAM("superuser", args, rights.superuser) }, \
	{ PARAM("managed", args, rights.managed) }, \
	{ PARAM("allowCreateDatabase", args, rights.allows_create_database) }, \
	{ PARAM("allowedExtensions", args, rights.allowed_extensions) }

const struct params sandbox_credential_params = PARAM_TABLE(sandbox_credential,
	RIGHTS_PARAMS(sandbox_credential),
	{ PARAM("options", sandbox_credential, options), .required = true, .max = FRAME_MAX_BODY },
	{ PARAM("files", sandbox_credential, files), .max = FRAME_MAX_BODY },
	{ PARAM("databaseId", sandbox_credential, database_id), .required = true },
	{ PARAM("createdAt", sandbox_credential, created_at) },
	{ PARAM("waitSeconds", sandbox_credential, wait_s) },
	{ PARAM("loginState", sandbox_credential, login_state), .verbatim = true,
	  .max = FRAME_MAX_BODY });

const struct params source_credential_params = PARAM_TABLE(source_credential,
	{ PARAM("name", source_credential, name), .required = true, .max = FRAME_MAX_BODY },
	{ PARAM("allowSuperuser", source_credential, allow_superuser) },
	{ PARAM("masked", source_credential, masked) },
	{ PARAM("searchPath", source_credential, search_path), .verbatim = true,
	  .max = FRAME_MAX_BODY },
	{ PARAM("files", source_credential, files), .max = FRAME_MAX_BODY });

const struct params command_credential_params = PARAM_TABLE(command_credential,
	RIGHTS_PARAMS(command_credential),
	{ PARAM("options", command_credential, options), .required = true, .max = FRAME_MAX_BODY },
	{ PARAM("extras", command_credential, extras) },
	{ PARAM("clients", command_credential, clients), .max = FRAME_MAX_BODY });

const struct params command_confinement_params = PARAM_TABLE(command_confinement,
	{ PARAM("isolation", command_confinement, tier), .required = true },
	{ PARAM("worktree", command_confinement, worktree), .verbatim = true, .max = 4096 },
	{ PARAM("tokenDigest", command_confinement, token_digest) },
	{ PARAM("anyNetwork", command_confinement, has_any_network) },
	{ PARAM("droppedVariables", command_confinement, dropped_variables),
	  .max = FRAME_MAX_BODY });

const struct params source_settings_params = PARAM_TABLE(source_settings,
	{ PARAM("allowWrites", source_settings, allow_writes) });

const struct params write_status_params = PARAM_TABLE(write_status,
	{ PARAM("write", write_status, write), .required = true, .max = FRAME_MAX_BODY },
	{ PARAM("approved", write_status, approved) },
	{ PARAM("terminalOnly", write_status, terminal_only) },
	{ PARAM("secondsLeft", write_status, seconds_left) });
