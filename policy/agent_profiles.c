/*
 * The coding agents that `pgsandbox agent run` knows by name, and what each may reach. A file is
 * under `login` only if the agent must save a refreshed token, and nothing in it can name a program
 * or a server. Every other file is under `settings`, and so is never copied back.
 */
#include "policy/enforce/agent_profile.h"

#include <stddef.h>

#define LIST(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define OPENCODE(name) ("~/.config/opencode/" name)

/* clang-format off */

/*
 * The plugins, skills and instructions that these agents load from a project, beyond those of
 * exec_protected. They read each other's, so each is kept from all of them.
 */
#define PROJECT_SETTINGS \
	".agents", ".codex", ".gemini", ".opencode", \
	/* Not all of .claude, which also holds whole worktrees. */ \
	".claude/agents", ".claude/commands", ".claude/output-styles", ".claude/rules", \
	".claude/skills", ".claude/workflows", ".claude/scheduled_tasks.json", \
	".claude/AGENTS.md", ".claude/CLAUDE.md", \
	"AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "CLAUDE.local.md", "CONTEXT.md", "GEMINI.md", \
	/* OpenCode's terminal loads the plugins that these name. */ \
	"tui.json", "tui.jsonc"

const struct agent_profile agent_profiles[] = {
	{
		.name = "codex",
		.program = "codex",
		/* Its own sandbox needs a user namespace, which ours denies: no command would run. */
		.arguments = LIST("-c", "sandbox_mode=\"danger-full-access\""),
		.hosts = LIST("api.openai.com:443", "chatgpt.com:443", "auth.openai.com:443"),
		.variables = LIST("OPENAI_API_KEY", "OPENAI_BASE_URL", "CODEX_API_KEY",
				  "CODEX_CA_CERTIFICATE"),
		.login = LIST("~/.codex/auth.json"),
		.settings = LIST("~/.codex/config.toml", "~/.codex/.env", "~/.codex/hooks.json",
				 "~/.codex/hooks", "~/.codex/AGENTS.md", "~/.codex/AGENTS.override.md",
				 "~/.codex/agents", "~/.codex/plugins", "~/.codex/prompts",
				 "~/.codex/rules", "~/.codex/skills", "~/.agents/skills"),
		.reads = LIST("~/.codex/packages", "~/.bun/install/global", "$CODEX_CA_CERTIFICATE"),
		.folders = LIST("CODEX_HOME=~/.codex"),
		.project_settings = LIST(PROJECT_SETTINGS),
		.needs_proxy = true, /* it is built on musl */
	},
	{
		.name = "claude-code",
		.program = "claude",
		/* Its own sandbox, if the user has turned it on, needs a user namespace too. */
		.arguments = LIST("--settings", "{\"sandbox\":{\"enabled\":false}}"),
		.hosts = LIST("api.anthropic.com:443", "platform.claude.com:443", "claude.ai:443"),
		.variables = LIST("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL",
				  "ANTHROPIC_CUSTOM_HEADERS", "ANTHROPIC_MODEL", "ANTHROPIC_DEFAULT_*",
				  "CLAUDE_CODE_OAUTH_TOKEN"),
		.environment = LIST("DISABLE_AUTOUPDATER=1"),
		.login = LIST("~/.claude/.credentials.json"),
		.settings = LIST("~/.claude.json", "~/.claude/settings.json", "~/.claude/keybindings.json",
				 "~/.claude/AGENTS.md", "~/.claude/CLAUDE.md", "~/.claude/agents",
				 "~/.claude/commands", "~/.claude/hooks", "~/.claude/output-styles",
				 "~/.claude/plugins", "~/.claude/rules", "~/.claude/skills",
				 "~/.claude/themes", "~/.claude/workflows"),
		.reads = LIST("~/.local/share/claude", "~/.bun/install/global"),
		/* The variable also moves ~/.claude.json into that folder. */
		.folders = LIST("CLAUDE_CONFIG_DIR=~/.claude", "CLAUDE_CONFIG_DIR=~"),
		.project_settings = LIST(PROJECT_SETTINGS),
	},
	{
		.name = "gemini",
		.program = "gemini",
		.hosts = LIST("generativelanguage.googleapis.com:443", "cloudcode-pa.googleapis.com:443",
			      "oauth2.googleapis.com:443"),
		.variables = LIST("GEMINI_API_KEY", "GEMINI_MODEL", "GOOGLE_API_KEY",
				  "GOOGLE_CLOUD_PROJECT", "GOOGLE_GEMINI_BASE_URL",
				  "GOOGLE_GENAI_USE_GCA"),
		/* Its own sandbox is a container, and no container engine is in reach. */
		.environment = LIST("GEMINI_SANDBOX=false"),
		/* Its login is here, since Google's format for one can name a file and a URL. */
		.settings = LIST("~/.gemini/oauth_creds.json", "~/.gemini/gemini-credentials.json",
				 "~/.gemini/google_accounts.json", "~/.gemini/settings.json",
				 "~/.gemini/.env", "~/.gemini/trustedFolders.json",
				 "~/.gemini/trusted_hooks.json", "~/.gemini/keybindings.json",
				 "~/.gemini/mcp-server-enablement.json", "~/.gemini/GEMINI.md",
				 "~/.gemini/agents", "~/.gemini/commands", "~/.gemini/extensions",
				 "~/.gemini/hooks", "~/.gemini/policies", "~/.gemini/skills",
				 "~/.agents/skills"),
		.reads = LIST("~/.bun/install/global"),
		.folders = LIST("GEMINI_CLI_HOME=~"),
		/* It takes its own variables from a project's .env. */
		.project_settings = LIST(PROJECT_SETTINGS, ".env"),
	},
	{
		.name = "opencode",
		.program = "opencode",
		.hosts = LIST("opencode.ai:443", "models.opencode.ai:443", "api.anthropic.com:443",
			      "api.openai.com:443", "generativelanguage.googleapis.com:443",
			      "openrouter.ai:443", "api.githubcopilot.com:443"),
		.variables = LIST("OPENCODE_API_KEY", "ANTHROPIC_API_KEY", "OPENAI_API_KEY",
				  "GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY",
				  "OPENROUTER_API_KEY"),
		.environment = LIST("OPENCODE_DISABLE_AUTOUPDATE=1"),
		/* Its login is here, since an entry of auth.json can name a URL to load settings from. */
		.settings = LIST("~/.local/share/opencode/auth.json", "~/.local/state/opencode/model.json",
				 /* Not the whole folder, in which it must write. */
				 OPENCODE("config.json"), OPENCODE("opencode.json"),
				 OPENCODE("opencode.jsonc"), OPENCODE("tui.json"), OPENCODE("tui.jsonc"),
				 OPENCODE("AGENTS.md"), OPENCODE("agent"), OPENCODE("agents"),
				 OPENCODE("command"), OPENCODE("commands"), OPENCODE("plugin"),
				 OPENCODE("plugins"), OPENCODE("skill"), OPENCODE("skills"),
				 OPENCODE("tool"), OPENCODE("tools"), OPENCODE("themes"),
				 OPENCODE("package.json"), OPENCODE("package-lock.json"),
				 OPENCODE("node_modules"),
				 "~/.claude/CLAUDE.md", "~/.claude/skills", "~/.agents/skills"),
		.reads = LIST("~/.opencode/bin", "~/.bun/install/global"),
		.project_settings = LIST(PROJECT_SETTINGS),
		.project_file = ".opencode/.gitignore="
				".gitignore\nbun.lock\nnode_modules\npackage-lock.json\npackage.json\n",
	},
	{ 0 }
};
/* clang-format on */
