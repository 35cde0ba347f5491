#include "supervisor/setup/clients/clients.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ipc/base/home.h"
#include "ipc/base/path.h"
#include "ipc/base/text.h"

enum {
	MAX_FILES_PER_SCOPE = 2,
	TOOL_TIMEOUT_S = 900, /* a call's own limit, at most 600 s, must come first */
	TOOL_TIMEOUT_MS = TOOL_TIMEOUT_S * 1000,
};

/* A client's paths in one scope. Each is relative, or starts with ~/ or a $VARIABLE/ of `roots`. */
struct scope {
	const char *files[MAX_FILES_PER_SCOPE]; /* the usual one first */
	const char *skills;
};

struct client {
	const char *name;
	const char *program;
	struct client_format format;
	struct scope project;
	struct scope user;
	const char *folder; /* shows that it is installed; if NULL, the user's file's folder does */
	bool locks;	    /* it locks the user's file, in which it also keeps state */
};

/* clang-format off */
static const struct { const char *variable, *otherwise; } roots[] = {
	{ "CLAUDE_CONFIG_DIR",	"~" },
	{ "CODEX_HOME",		"~/.codex" },
	{ "GEMINI_CLI_HOME",	"~" },
	{ "XDG_CONFIG_HOME",	"~/.config" },
};

static const struct client clients[] = {
	{ "codex", "codex", { &syntax_toml, "mcp_servers", "env",
			      .timeout = { "tool_timeout_sec", TOOL_TIMEOUT_S } },
	  { { ".codex/config.toml" }, ".agents/skills" },
	  { { "$CODEX_HOME/config.toml" }, "~/.agents/skills" } },
	{ "claude-desktop", "claude-desktop", { &syntax_jsonc, "mcpServers", "env" },
	  { { NULL } },
	  { { "$XDG_CONFIG_HOME/Claude/claude_desktop_config.json" } } },
	{ "cursor", "cursor", { &syntax_jsonc, "mcpServers", "env" },
	  { { ".cursor/mcp.json" }, ".cursor/skills" },
	  { { "~/.cursor/mcp.json" }, "~/.cursor/skills" } },
	{ "vscode", "code", { &syntax_jsonc, "servers", "env", "stdio" },
	  { { ".vscode/mcp.json" }, ".github/skills" },
	  { { "$XDG_CONFIG_HOME/Code/User/mcp.json" }, "~/.copilot/skills" } },
	{ "claude-code", "claude", { &syntax_jsonc, "mcpServers", "env" },
	  { { ".mcp.json" }, ".claude/skills" },
	  { { "$CLAUDE_CONFIG_DIR/.claude.json" }, "~/.claude/skills" }, "~/.claude", true },
	{ "gemini", "gemini", { &syntax_jsonc, "mcpServers", "env",
				.timeout = { "timeout", TOOL_TIMEOUT_MS } },
	  { { ".gemini/settings.json" }, ".agents/skills" },
	  { { "$GEMINI_CLI_HOME/.gemini/settings.json" }, "$GEMINI_CLI_HOME/.agents/skills" } },
	{ "windsurf", "windsurf", { &syntax_jsonc, "mcpServers", "env" },
	  { { NULL } },
	  { { "$XDG_CONFIG_HOME/devin/mcp_config.json", "~/.codeium/windsurf/mcp_config.json" },
	    "~/.codeium/windsurf/skills" } },
	{ "opencode", "opencode", { &syntax_jsonc, "mcp", "environment", "local", "servers", true,
				    { "timeout", TOOL_TIMEOUT_MS, { "experimental", "mcp_timeout" } } },
	  { { "opencode.json", "opencode.jsonc" }, ".opencode/skills" },
	  { { "$XDG_CONFIG_HOME/opencode/opencode.json", "$XDG_CONFIG_HOME/opencode/opencode.jsonc" },
	    "$XDG_CONFIG_HOME/opencode/skills" } },
	/* Older releases of Zed count milliseconds. Newer ones count seconds, and stop at 600. */
	{ "zed", "zed", { &syntax_jsonc, "context_servers", "env",
			  .timeout = { "timeout", TOOL_TIMEOUT_MS, { "context_server_timeout" } } },
	  { { ".zed/settings.json" }, ".agents/skills" },
	  { { "$XDG_CONFIG_HOME/zed/settings.json" }, "~/.agents/skills" } },
};

const char *const client_choices[] = {
	"codex", "claude-desktop", "cursor", "vscode", "claude-code", "gemini", "windsurf",
	"opencode", "zed", "all", NULL
};
/* clang-format on */

_Static_assert(COUNT_OF(client_choices) == COUNT_OF(clients) + 2, "each client is a choice");

/* Makes a path of the table absolute. Returns NULL if `path` is NULL or cannot be expanded. */
static const char *expand(struct task *t, const char *path)
{
	if (!path)
		return NULL;
	/* CLAUDE_CONFIG_DIR replaces ~/.claude, and also ~ as the place of .claude.json. */
	if (text_starts(path, "~/.claude/") && !text_blank(getenv("CLAUDE_CONFIG_DIR")))
		path = task_printf(t, "$CLAUDE_CONFIG_DIR%s", path + strlen("~/.claude"));
	for (size_t i = 0; path[0] == '$' && i < COUNT_OF(roots); i++) {
		if (!text_starts(path + 1, roots[i].variable))
			continue;
		const char *root = getenv(roots[i].variable);

		path = task_printf(t, "%s%s", text_blank(root) ? roots[i].otherwise : root,
				   strchr(path, '/'));
		break;
	}
	return home_try_expand(t, path);
}

static struct client_file *add_files(struct task *t, struct client_file *row,
				     const struct client *client, const struct scope *scope)
{
	const bool is_user = scope == &client->user;
	const char *project = is_user ? NULL : task_own(t, getcwd(NULL, 0), free);

	for (size_t i = 0; i < MAX_FILES_PER_SCOPE && (is_user || project); i++) {
		const char *path = expand(t, scope->files[i]);

		if (path)
			*row++ = (struct client_file){
				.client = client->name,
				.scope = is_user ? "user" : "project",
				.path = path,
				.format = &client->format,
				.project = project,
				.skills = expand(t, scope->skills),
				.lock = is_user && client->locks ? task_printf(t, "%s.lock", path)
								 : NULL,
			};
	}
	return row;
}

const struct client_file *clients_files(struct task *t)
{
	struct client_file *files =
		task_alloc(t, COUNT_OF(clients) * 2 * MAX_FILES_PER_SCOPE + 1, sizeof(*files));
	struct client_file *row = files;

	for (const struct client *c = clients; c < clients + COUNT_OF(clients); c++)
		row = add_files(t, add_files(t, row, c, &c->project), c, &c->user);
	return files;
}

bool clients_file_is_repeated(const struct client_file *file)
{
	for (const struct client_file *later = file + 1; later->path; later++)
		if (text_equal(later->path, file->path))
			return true;
	return false;
}

const struct client_file *clients_choose_file(struct task *t, const char *client, const char *scope)
{
	const struct client_file *best = NULL;
	int best_rank = -1;

	for (const struct client_file *file = clients_files(t); file->client; file++) {
		if (!text_equal(file->client, client) || !text_equal(file->scope, scope))
			continue;
		const int rank = path_exists(file->path) + path_exists(path_parent(t, file->path));

		if (rank > best_rank) {
			best = file;
			best_rank = rank;
		}
	}
	return best;
}

static bool is_program(const char *path, struct stat *status)
{
	return stat(path, status) == 0 && S_ISREG(status->st_mode) && (status->st_mode & 0111);
}

bool clients_find_program(struct task *t, const char *command, struct stat *status)
{
	char *rest = task_strdup(t, getenv("PATH"));

	if (strchr(command, '/'))
		return is_program(command, status);
	for (const char *dir; (dir = strsep(&rest, ":"));)
		if (dir[0] == '/' && is_program(path_join(t, dir, command), status))
			return true;
	return false;
}

bool clients_is_installed(struct task *t, const char *client)
{
	const struct client_file *file = clients_choose_file(t, client, "user");

	for (const struct client *c = clients; c < clients + COUNT_OF(clients); c++) {
		if (!text_equal(c->name, client))
			continue;
		const char *folder =
			c->folder || !file ? expand(t, c->folder) : path_parent(t, file->path);

		return clients_find_program(t, c->program, &(struct stat){ 0 }) ||
		       (file && path_exists(file->path)) || (folder && path_exists(folder));
	}
	return false;
}
