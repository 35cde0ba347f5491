#include "ipc/base/state_layout.h"

#define RECORD "local-postgres"
#define CLUSTERS "postgres"
#define JSON_DRAFT STATE_JSON STATE_DRAFT
#define MAJOR "[1-9][0-9]"
#define HEX4 "[0-9a-f][0-9a-f][0-9a-f][0-9a-f]"
#define UUID HEX4 HEX4 "-" HEX4 "-" HEX4 "-" HEX4 "-" HEX4 HEX4 HEX4

/* clang-format off */
const struct state_entry state_layout[] = {
	/* Managed clusters. */
	{ ENTRY_CLUSTER_PART,	"data" },
	{ ENTRY_CLUSTER_PART,	"run" },
	{ ENTRY_CLUSTER_PART,	STATE_DEDICATED },
	{ ENTRY_CLUSTER_PART,	STATE_CLUSTER_LOG },
	{ ENTRY_CLUSTER_PART,	STATE_LOCK_REQUEST "*" },
	{ ENTRY_FOLDER,		CLUSTERS "/versions/" MAJOR },
	{ ENTRY_FOLDER,		CLUSTERS "/versions" },
	{ ENTRY_FOLDER,		CLUSTERS },
	{ ENTRY_FILE,		RECORD "*" STATE_JSON,			STATE_RECORD_PROOF },
	{ ENTRY_DRAFT,		RECORD JSON_DRAFT,			STATE_RECORD_PROOF },
	{ ENTRY_DRAFT,		RECORD "-" MAJOR JSON_DRAFT,		STATE_RECORD_PROOF },
	{ ENTRY_FILE,		RECORD "*" STATE_LOCK,			"" },

	/* The bearer token of `serve`. */
	{ ENTRY_FILE,		STATE_TOKEN,				"pgsb_" },
	{ ENTRY_FILE,		STATE_TOKEN STATE_DRAFT,		"pgsb_" },
	{ ENTRY_FILE,		STATE_TOKEN STATE_LOCK,			"" },

	/* Its named tokens, each under its digest. */
	{ ENTRY_FILE,		STATE_TOKENS "/*.json*",		"\"tokenName\"" },
	{ ENTRY_FILE,		STATE_TOKEN_REVOKED,			"\"tokenName\"" },
	{ ENTRY_FILE,		STATE_TOKENS_LOCK,			"" },
	{ ENTRY_FOLDER,		STATE_TOKENS },

	/* The key of the replacements in masked clones. */
	{ ENTRY_FILE,		STATE_MASK_KEY,				STATE_MASK_KEY_PROOF },
	{ ENTRY_FILE,		STATE_MASK_KEY STATE_DRAFT,		STATE_MASK_KEY_PROOF },
	{ ENTRY_FILE,		STATE_MASK_KEY STATE_LOCK,		"" },

	/* The file whose locks show that the process which holds a sandbox is alive. */
	{ ENTRY_FILE,		STATE_HOLDS_LOCK,			"" },

	/* The admin URLs to which MCP clients' entries point. */
	{ ENTRY_FILE,		STATE_ADMIN_URLS "/*.url",		"postgres" },
	{ ENTRY_FOLDER,		STATE_ADMIN_URLS },

	/* Templates, in a folder for each profile. An ending with ~ marks an unfinished change. */
	{ ENTRY_FILE,		STATE_TEMPLATES "/*/*.json",		"\"sourceSandboxId\"", ".dump" },
	{ ENTRY_FILE,		STATE_TEMPLATES "/*/*.json~*",		"\"sourceSandboxId\"" },
	{ ENTRY_FILE,		STATE_TEMPLATES "/*/*.dump~",		"PGDMP" },
	{ ENTRY_FOLDER,		STATE_TEMPLATES "/*" },
	{ ENTRY_FOLDER,		STATE_TEMPLATES },
	{ ENTRY_FILE,		STATE_TEMPLATE_LOCKS "/*/*.files",	"" },
	{ ENTRY_FILE,		STATE_TEMPLATE_LOCKS "/*/*.build",	"" },
	{ ENTRY_FILE,		STATE_TEMPLATE_LOCKS "/*/*@*.use",	"" },
	{ ENTRY_FILE,		STATE_TEMPLATE_LOCKS "/*/*@*.user",	"" },
	{ ENTRY_FOLDER,		STATE_TEMPLATE_LOCKS "/*" },
	{ ENTRY_FOLDER,		STATE_TEMPLATE_LOCKS },

	/* Schema snapshots, in a folder for each profile and sandbox. */
	{ ENTRY_FILE,		STATE_SNAPSHOTS "/*/*/*.json*",		"\"snapshotName\"" },
	{ ENTRY_FOLDER,		STATE_SNAPSHOTS "/*/*" },
	{ ENTRY_FOLDER,		STATE_SNAPSHOTS "/*" },
	{ ENTRY_FOLDER,		STATE_SNAPSHOTS },

	/* Writes to sources that await approval, and the audit log of all such writes. */
	{ ENTRY_FILE,		STATE_PENDING_WRITES "/*.json*",	"\"pendingId\"" },
	{ ENTRY_FILE,		STATE_PENDING_SPENT,			"\"pendingId\"" },
	{ ENTRY_FILE,		STATE_PENDING_LOCK,			"" },
	{ ENTRY_FOLDER,		STATE_PENDING_WRITES },
	{ ENTRY_FILE,		STATE_AUDIT,				"\"pendingId\"" },

	/* Commands' caches, in a folder for each repository. An ending with ~ marks an expired one. */
	{ ENTRY_TREE,		STATE_COMMAND_CACHES "/" STATE_COMMAND_CACHE_NAME },
	{ ENTRY_TREE,		STATE_COMMAND_CACHES "/" STATE_COMMAND_CACHE_NAME "~" },
	{ ENTRY_FOLDER,		STATE_COMMAND_CACHES },

	/* The list of Postgres installations that 0.6.0 cached. */
	{ ENTRY_FILE,		STATE_DISCOVERY STATE_JSON "*",		"\"fingerprint\"" },
	{ ENTRY_SCRATCH,	STATE_DISCOVERY JSON_DRAFT },
	{ ENTRY_FILE,		STATE_DISCOVERY STATE_LOCK,		"" },
	{ ENTRY_FOLDER,		STATE_CACHE },

	/* A copy's archive, which has a name only between two system calls. */
	{ ENTRY_SCRATCH,	STATE_SCRATCH UUID },
	{ 0 }
};
/* clang-format on */

const char *state_cluster_dir(struct task *t, unsigned major)
{
	return major ? task_printf(t, CLUSTERS "/versions/%u", major) : CLUSTERS;
}

const char *state_dedicated_dir(struct task *t, unsigned major)
{
	return task_printf(t, "%s/" STATE_DEDICATED, state_cluster_dir(t, major));
}

const char *state_cluster_file(struct task *t, unsigned major, const char *ending)
{
	return major ? task_printf(t, RECORD "-%u%s", major, ending)
		     : task_printf(t, RECORD "%s", ending);
}
