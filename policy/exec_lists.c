/*
 * The paths, capabilities and variables that a repository's command is given or denied. exec.c has
 * the rest of the exec worker's policy, and docs/reference/confinement.md explains both.
 */
#include "policy/enforce/exec_lists.h"

/* clang-format off */
const struct list_rule exec_system[] = {
	{ "/usr",			"programs and libraries" },
	{ "/bin",			"programs" },
	{ "/sbin",			"programs" },
	{ "/lib",			"libraries" },
	{ "/lib32",			"libraries" },
	{ "/lib64",			"libraries" },
	{ "/opt",			"add-on programs" },
	{ "/snap",			"Snap's programs" },
	{ "/var/lib/snapd/snap",	"Snap's programs" },
	{ "/nix/store",			"Nix's programs" },
	{ "/run/current-system",	"NixOS's programs" },
	{ "/gnu/store",			"Guix's programs" },
	{ "/var/lib/gems",		"Ruby's libraries, on Debian" },
	{ "/etc",			"settings; for root, only what every user can read" },
	{ "/etc/resolv.conf",		"host names, where the file is a link out of /etc" },
	{ "/var/lib/ca-certificates",	"the system's authorities, on SUSE" },
	{ "/var/cache/fontconfig",	"fonts, for browser tests" },
	{ "/var/lib/sss/mc",		"user names" },
	{ "/sys",			"the number of processors, and the limit on memory" },
	{ 0 }
};

/* Beside each of these, a directory on PATH is readable, and so is an installation that holds one. */
const struct list_rule exec_toolchains[] = {
	{ "~/.nvm",				"nvm" },
	{ "~/.config/nvm",			"nvm; ~/.config also stands for $XDG_CONFIG_HOME" },
	{ "$NVM_DIR",				"nvm" },
	{ "~/.volta",				"Volta" },
	{ "$VOLTA_HOME",			"Volta" },
	{ "~/.local/share/fnm",			"fnm" },
	{ "$FNM_DIR",				"fnm" },
	{ "~/.local/share/pnpm",		"pnpm, and its store" },
	{ "$PNPM_HOME",				"pnpm, and its store" },
	{ "~/.cache/node/corepack",		"the package managers that Corepack has fetched" },
	{ "$COREPACK_HOME",			"the package managers that Corepack has fetched" },
	{ "~/.yarn/berry/cache",		"the packages that Yarn's Plug'n'Play loads" },
	{ "~/.cache/ms-playwright",		"Playwright's browsers" },
	{ "$PLAYWRIGHT_BROWSERS_PATH",		"Playwright's browsers" },
	{ "~/.cache/puppeteer",			"Puppeteer's browsers" },
	{ "~/.cache/Cypress",			"Cypress's browser" },
	{ "~/.pyenv",				"pyenv" },
	{ "$PYENV_ROOT",			"pyenv" },
	{ "$VIRTUAL_ENV",			"the active virtualenv" },
	{ "~/.virtualenvs",			"virtualenvwrapper's environments" },
	{ "~/.local/share/virtualenvs",		"Pipenv's environments" },
	{ "~/.cache/pypoetry/virtualenvs",	"Poetry's environments" },
	{ "~/.local/share/uv/python",		"the Pythons that uv has fetched" },
	{ "~/.local/lib",			"what `pip install --user` and `npm --prefix ~/.local` install" },
	{ "$CONDA_PREFIX",			"the active conda environment" },
	{ "~/.conda/envs",			"conda's environments" },
	{ "~/miniconda3",			"conda, whose Python a virtualenv may use" },
	{ "~/anaconda3",			"conda, whose Python a virtualenv may use" },
	{ "~/miniforge3",			"conda, whose Python a virtualenv may use" },
	{ "~/.rbenv",				"rbenv" },
	{ "$RBENV_ROOT",			"rbenv" },
	{ "~/.rvm",				"RVM" },
	{ "~/.gem/ruby",			"the user's gems; not the key to the registry beside them" },
	{ "~/.local/share/gem/ruby",		"the user's gems; not the key to the registry beside them" },
	{ "$GEM_HOME/gems",			"the user's gems" },
	{ "$GEM_HOME/specifications",		"the user's gems" },
	{ "$GEM_HOME/extensions",		"the user's gems" },
	{ "$GEM_HOME/bundler",			"the user's gems" },
	{ "$BUNDLE_PATH/ruby",			"the gems that Bundler has installed" },
	{ "~/.asdf",				"asdf" },
	{ "$ASDF_DIR",				"asdf" },
	{ "$ASDF_DATA_DIR",			"asdf" },
	{ "~/.local/share/mise",		"mise" },
	{ "$MISE_DATA_DIR",			"mise" },
	{ "~/.config/mise/config.toml",		"the versions that mise's shims choose" },
	{ "~/.local/state/mise/trusted-configs", "the projects that mise's shims accept" },
	{ "~/.rustup",				"rustup" },
	{ "$RUSTUP_HOME",			"rustup" },
	{ "~/.cargo/config.toml",		"Cargo's linker and mirrors; not the credentials beside them" },
	{ "~/.cargo/config",			"Cargo's linker and mirrors; not the credentials beside them" },
	{ "~/.sdkman/candidates",		"SDKMAN" },
	{ "$SDKMAN_DIR/candidates",		"SDKMAN" },
	{ "$JAVA_HOME",				"Java" },
	{ "$MAVEN_HOME",			"Maven" },
	{ "$M2_HOME",				"Maven" },
	{ "$GRADLE_HOME",			"Gradle" },
	{ "$GOROOT",				"Go" },
	{ "$DOTNET_ROOT",			".NET" },
	{ "~/.nuget/packages",			"the packages that .NET has restored" },
	{ "~/.mix/archives",			"Hex, for Elixir" },
	{ "~/.mix/elixir",			"Rebar, for Elixir" },
	{ "$SSL_CERT_FILE",			"authorities, for downloads" },
	{ "$SSL_CERT_DIR",			"authorities, for downloads" },
	{ "$NODE_EXTRA_CA_CERTS",		"authorities, for downloads" },
	{ "$REQUESTS_CA_BUNDLE",		"authorities, for downloads" },
	{ "~/.postgresql/root.crt",		"the authorities of the sandbox's server" },
	{ "~/.postgresql/root.crl",		"the server certificates that have been revoked" },
	{ 0 }
};

const struct list_rule exec_library_paths[] = {
	{ "LD_LIBRARY_PATH",	"the libraries of a toolchain outside the system's folders" },
	{ "PYTHONPATH",		"Python's libraries" },
	{ "NODE_PATH",		"Node's libraries" },
	{ "CLASSPATH",		"Java's libraries" },
	{ "PERL5LIB",		"Perl's libraries" },
	{ "RUBYLIB",		"Ruby's libraries" },
	{ 0 }
};

const struct list_rule exec_version_files[] = {
	{ ".tool-versions",		"asdf and mise" },
	{ ".nvmrc",			"nvm and fnm" },
	{ ".node-version",		"fnm and mise" },
	{ ".python-version",		"pyenv and uv" },
	{ ".ruby-version",		"rbenv" },
	{ "rust-toolchain.toml",	"rustup" },
	{ 0 }
};

const struct list_rule exec_docker_files[] = {
	{ "~/.docker",		"Docker's contexts, plugins and logins" },
	{ "$DOCKER_CONFIG",	"Docker's contexts, plugins and logins" },
	{ 0 }
};

const struct list_rule exec_hidden[] = {
	{ "~/.pgsandbox",				"the default state directory; the one in use is hidden too" },
	{ "~/.pgpass",					"Postgres passwords" },
	{ "$PGPASSFILE",				"Postgres passwords" },
	{ "~/.pg_service.conf",				"a service file, which may hold Postgres passwords" },
	{ "$PGSERVICEFILE",				"a service file, which may hold Postgres passwords" },
	{ "$PGSYSCONFDIR/pg_service.conf",		"a service file, which may hold Postgres passwords" },
	{ "/etc/postgresql-common/pg_service.conf",	"a service file, which may hold Postgres passwords" },
	{ "~/.postgresql/postgresql.key",		"a Postgres client's key" },
	{ 0 }
};

const struct list_rule exec_sockets[] = {
	{ "/run/systemd/userdb",	"user names" },
	{ "/var/lib/sss/pipes/nss",	"user names" },
	{ 0 }
};

const struct list_rule exec_unreported_sockets[] = {
	{ "/run/nscd",			"libc tries it for host names, and does without" },
	{ "/run/systemd",		"libc tries it for host names and for the log, and does without" },
	{ "/run/avahi-daemon",		"libc tries it for host names, and does without" },
	{ "/dev/log",			"libc tries it for the log, and does without" },
	{ "/run/dbus",			"browsers try it, and do without" },
	{ 0 }
};

const struct list_rule exec_protected[] = {
	{ ".pgsandbox/project.json",		"the commands that our tools run by default" },
	{ ".envrc",				"direnv runs it" },
	{ "mise.toml",				"mise runs its hooks when a shell enters the directory" },
	{ "mise.local.toml",			"mise runs its hooks when a shell enters the directory" },
	{ ".mise.toml",				"mise runs its hooks when a shell enters the directory" },
	{ ".mcp.json",				"the servers that Claude Code and VS Code start" },
	{ ".claude/settings.json",		"Claude Code's hooks and permissions" },
	{ ".claude/settings.local.json",	"Claude Code's hooks and permissions" },
	{ ".claude/hooks",			"the scripts that Claude Code's hooks run" },
	{ ".codex/config.toml",			"the servers that Codex starts" },
	{ ".codex/hooks.json",			"Codex's hooks" },
	{ ".cursor/mcp.json",			"the servers that Cursor starts" },
	{ ".cursor/hooks.json",			"Cursor's hooks" },
	{ ".vscode/mcp.json",			"the servers that VS Code starts" },
	{ ".vscode/tasks.json",			"the tasks that VS Code runs when it opens the folder" },
	{ ".vscode/settings.json",		"the programs that VS Code's extensions run" },
	{ ".gemini/settings.json",		"the servers that Gemini CLI starts" },
	{ "opencode.json",			"the servers that OpenCode starts" },
	{ "opencode.jsonc",			"the servers that OpenCode starts" },
	{ ".zed/settings.json",			"the servers that Zed starts" },
	{ ".roo/mcp.json",			"the servers that Roo starts" },
	{ "HEAD",				"Git would take its directory for a bare repository, and obey the config there" },
	{ ".husky",				"Git's hooks, under Husky" },
	{ ".githooks",				"Git's hooks, by custom" },
	{ ".pre-commit-config.yaml",		"Git's hooks, under pre-commit" },
	{ "lefthook.yml",			"Git's hooks, under Lefthook" },
	{ "lefthook.yaml",			"Git's hooks, under Lefthook" },
	{ ".lefthook.yml",			"Git's hooks, under Lefthook" },
	{ "lefthook-local.yml",			"Git's hooks, under Lefthook" },
	{ 0 }
};

/* So are the files that a configuration includes, its core.hooksPath, and a submodule's .git. */
const struct list_rule exec_protected_in_git[] = {
	{ "config",		"Git runs the programs that it names, such as core.fsmonitor" },
	{ "config.worktree",	"Git runs the programs that it names, such as core.fsmonitor" },
	{ "commondir",		"says where Git finds its configuration and hooks" },
	{ "hooks",		"Git runs them" },
	{ 0 }
};

const struct list_rule exec_git_configs[] = {
	{ "~/.gitconfig",		"the user's settings for Git" },
	{ "~/.config/git/config",	"the user's settings for Git" },
	{ "$GIT_CONFIG_GLOBAL",		"the user's settings for Git, in another place" },
	{ "/etc/gitconfig",		"the machine's settings for Git" },
	{ "/usr/local/etc/gitconfig",	"the machine's settings for a Git in /usr/local" },
	{ "$GIT_CONFIG_SYSTEM",		"the machine's settings for Git, in another place" },
	{ 0 }
};

const struct list_rule exec_setting_files[] = {
	{ ".env",			"may set our variables" },
	{ ".env.local",			"may set our variables" },
	{ "pgsandbox.json",		"a usual name for PGSANDBOX_CONFIG" },
	{ "pgsandbox.config.json",	"a usual name for PGSANDBOX_CONFIG" },
	{ 0 }
};

const struct list_rule exec_caches[] = {
	{ "~/.cache",			"pip, uv, Go, Yarn, Prisma and most others" },
	{ "~/.npm",			"npm and npx" },
	{ "~/.bun/install/cache",	"Bun" },
	{ "~/.cargo",			"Cargo" },
	{ "~/go/pkg",			"Go" },
	{ "~/.m2",			"Maven" },
	{ "~/.gradle",			"Gradle" },
	{ "~/.ivy2",			"sbt" },
	{ "~/.bundle/cache",		"Bundler" },
	{ 0 }
};

const struct list_rule exec_cache_variables[] = {
	{ "XDG_CACHE_HOME",	"would lead most tools away from the repository's cache" },
	{ "npm_config_cache",	"would lead npm away from the repository's cache" },
	{ "NPM_CONFIG_CACHE",	"would lead npm away from the repository's cache" },
	{ "PIP_CACHE_DIR",	"would lead pip away from the repository's cache" },
	{ "UV_CACHE_DIR",	"would lead uv away from the repository's cache" },
	{ "CARGO_HOME",		"would lead Cargo away from the repository's cache" },
	{ "GOPATH",		"would lead Go away from the repository's cache" },
	{ "GOCACHE",		"would lead Go away from the repository's cache" },
	{ "GOMODCACHE",		"would lead Go away from the repository's cache" },
	{ "GRADLE_USER_HOME",	"would lead Gradle away from the repository's cache" },
	{ 0 }
};

/*
 * These tools keep a project's libraries outside it. So that they need not download them again, the
 * user's own are readable, and the repository's cache starts from them.
 */
const struct list_rule exec_seeds[] = {
	{ "~/.cargo/registry/cache",	"Cargo's downloads", "Cargo.toml", "$CARGO_HOME/registry/cache" },
	{ "~/.cargo/registry/index",	"Cargo's downloads", "Cargo.toml", "$CARGO_HOME/registry/index" },
	{ "~/.cargo/git/db",		"Cargo's downloads", "Cargo.toml", "$CARGO_HOME/git/db" },
	{ "~/go/pkg/mod/cache/download", "Go's downloads", "go.mod go.work",
	  "$GOMODCACHE/cache/download $GOPATH/pkg/mod/cache/download" },
	{ "~/.m2/repository",		"Maven's downloads", "pom.xml" },
	{ "~/.m2/wrapper/dists",	"the Maven that mvnw has fetched", "mvnw" },
	{ "~/.gradle/caches/modules-2",	"Gradle's downloads", GRADLE_FILES,
	  "$GRADLE_USER_HOME/caches/modules-2" },
	{ "~/.gradle/wrapper/dists",	"the Gradle that gradlew has fetched", "gradlew",
	  "$GRADLE_USER_HOME/wrapper/dists" },
	{ 0 }
};

const struct list_rule exec_devices[] = {
	{ "/dev/null",		"a harmless device; through an unlisted one, root could read a disk" },
	{ "/dev/zero",		"a harmless device" },
	{ "/dev/full",		"a harmless device" },
	{ "/dev/random",	"a harmless device" },
	{ "/dev/urandom",	"a harmless device" },
	{ "/dev/tty",		"the command's own terminal, if it was given one" },
	{ "/dev/ptmx",		"new terminals" },
	{ "/dev/pts",		"new terminals; private in the namespaces tier" },
	{ "/dev/shm",		"Python's multiprocessing; private in the namespaces tier" },
	{ 0 }
};

const struct list_rule exec_system_trees[] = {
	{ "/usr",	"programs" },
	{ "/bin",	"programs" },
	{ "/sbin",	"programs" },
	{ "/lib",	"libraries" },
	{ "/lib32",	"libraries" },
	{ "/lib64",	"libraries" },
	{ "/snap",	"programs" },
	{ "/nix",	"programs" },
	{ "/etc",	"settings" },
	{ "/boot",	"the kernel" },
	{ "/dev",	"the kernel" },
	{ "/proc",	"the kernel" },
	{ "/sys",	"the kernel" },
	{ "/run",	"running services" },
	{ "/var/spool",	"jobs that run later" },
	{ "/var/cache",	"packages that root installs" },
	{ "/var/log",	"logs" },
	{ 0 }
};

const struct list_rule exec_shared_folders[] = {
	{ "/",			"holds everything" },
	{ "/home",		"holds more than one project" },
	{ "/opt",		"holds more than one project" },
	{ "/srv",		"holds more than one project" },
	{ "/mnt",		"holds more than one project" },
	{ "/media",		"holds more than one project" },
	{ "/run/media",		"holds more than one project" },
	{ "/tmp",		"holds more than one project" },
	{ "/dev/shm",		"holds more than one project" },
	{ "/var",		"holds more than one project" },
	{ "/var/lib",		"holds more than one project" },
	{ "/var/tmp",		"holds more than one project" },
	{ "/usr/src",		"holds more than one project; containers often work in /usr/src/app" },
	{ "/usr/local/src",	"holds more than one project; containers often work in /usr/src/app" },
	{ 0 }
};

const struct list_rule exec_project_marks[] = {
	{ ".git",			"Git" },
	{ ".pgsandbox/project.json",	"pgsandbox" },
	{ "package.json",		"Node" },
	{ "pyproject.toml",		"Python" },
	{ "manage.py",			"Django" },
	{ "alembic.ini",		"Alembic" },
	{ "Gemfile",			"Ruby" },
	{ "go.mod",			"Go" },
	{ "Cargo.toml",			"Rust" },
	{ "pom.xml",			"Maven" },
	{ "build.gradle",		"Gradle" },
	{ "build.gradle.kts",		"Gradle" },
	{ "composer.json",		"PHP" },
	{ "mix.exs",			"Elixir" },
	{ 0 }
};

/*
 * Besides the two lists above, repoPath is no repository if it is or holds a home directory, or is
 * in a program's own folder: ~/.NAME, /var/lib/NAME, or one of these, relative to a directory on
 * PATH. A Git checkout inside such a folder is a repository, except in ~/.config.
 */
const struct list_rule exec_beside_path[] = {
	{ "../lib",	"a program on PATH is often a link into it, as npm is" },
	{ "../libexec",	"helpers of the programs on PATH" },
	{ "../share",	"scripts and data of the programs on PATH" },
	{ 0 }
};

/*
 * A command could plant a program for a later, unconfined process to run. So no directory on PATH
 * is searched for Postgres or a package manager if it has one of these in its path, or is in a
 * repository.
 */
const struct list_rule exec_distrusted_folders[] = {
	{ "/node_modules/",	"a repository's dependencies" },
	{ "/.cache/",		"any user's caches" },
	{ 0 }
};

const struct list_rule exec_repository_marks[] = {
	{ ".git",			"a Git checkout" },
	{ ".pgsandbox/project.json",	"a directory that prepare_for_repo has written to" },
	{ 0 }
};

const struct list_rule exec_base_dependencies[] = {
	{ "*/node_modules",	"npm, pnpm, Yarn and Bun install there" },
	{ "*/.yarn",		"Yarn's packages" },
	{ "*/.yarn/*",		"Yarn's packages, where the rest of .yarn is committed" },
	{ "*/vendor",		"Composer, Bundler and Go install there" },
	{ "*/vendor/bundle",	"Bundler installs there" },
	{ "*/.bundle",		"Bundler's settings" },
	{ "*/deps",		"Mix installs there" },
	{ 0 }
};

const struct list_rule exec_base_settings[] = {
	{ "*/.env*",		"variables that the project loads" },
	{ "*.env",		"variables that the project loads" },
	{ "*/.pnp.*",		"Yarn's map of its packages" },
	{ "*config*",		"such as config/database.yml" },
	{ "*settings*",		"such as local_settings.py" },
	{ 0 }
};

const struct list_rule exec_outer_capabilities[] = {
	{ "cap_dac_override",	"removing temporary files that the command gave to another user" },
	{ "cap_fowner",		"removing temporary files that the command gave to another user" },
	{ 0 }
};

const struct list_rule exec_root_capabilities[] = {
	{ "cap_dac_override",	"writing in a repository that another user owns" },
	{ "cap_fowner",		"writing in a repository that another user owns" },
	{ "cap_chown",		"writing in a repository that another user owns" },
	{ 0 }
};

const struct list_rule exec_root_capabilities_landlock[] = {
	{ "cap_dac_override",	"writing in another user's repository; Landlock restrains it, unlike cap_chown" },
	{ 0 }
};

const struct list_rule exec_passed_variables[] = {
	{ "PATH",			"finding programs" },
	{ "HOME",			"tools' settings and caches" },
	{ "USER",			"the user's name" },
	{ "LOGNAME",			"the user's name" },
	{ "SHELL",			"npm scripts and make" },
	{ "LANG",			"the locale" },
	{ "LANGUAGE",			"the locale" },
	{ "LC_*",			"the locale" },
	{ "TZ",				"the time zone" },
	{ "XDG_CACHE_HOME",		"tools' folders" },
	{ "XDG_CONFIG_HOME",		"tools' folders" },
	{ "XDG_DATA_HOME",		"tools' folders" },
	{ "LD_LIBRARY_PATH",		"toolchains outside the system's folders" },
	{ "SSL_CERT_FILE",		"authorities, for downloads" },
	{ "SSL_CERT_DIR",		"authorities, for downloads" },
	{ "NODE_EXTRA_CA_CERTS",	"authorities, for downloads" },
	{ "REQUESTS_CA_BUNDLE",		"authorities, for downloads" },
	{ "VIRTUAL_ENV",		"Python" },
	{ "PYTHONPATH",			"Python" },
	{ "PYTHONHOME",			"Python" },
	{ "PYENV_*",			"Python" },
	{ "CONDA_PREFIX",		"Python" },
	{ "CONDA_DEFAULT_ENV",		"Python" },
	{ "PIP_CACHE_DIR",		"Python" },
	{ "UV_CACHE_DIR",		"Python" },
	{ "NVM_DIR",			"Node" },
	{ "NVM_BIN",			"Node" },
	{ "NVM_INC",			"Node" },
	{ "NODE_PATH",			"Node" },
	{ "VOLTA_HOME",			"Node" },
	{ "FNM_DIR",			"Node" },
	{ "PNPM_HOME",			"Node" },
	{ "COREPACK_HOME",		"Node" },
	{ "BUN_INSTALL",		"Bun" },
	{ "npm_config_cache",		"npm" },
	{ "NPM_CONFIG_CACHE",		"npm" },
	{ "JAVA_HOME",			"Java" },
	{ "CLASSPATH",			"Java" },
	{ "MAVEN_HOME",			"Java" },
	{ "M2_HOME",			"Java" },
	{ "GRADLE_HOME",		"Java" },
	{ "GRADLE_USER_HOME",		"Java" },
	{ "GOROOT",			"Go" },
	{ "GOPATH",			"Go" },
	{ "GOCACHE",			"Go" },
	{ "GOMODCACHE",			"Go" },
	{ "GOFLAGS",			"Go" },
	{ "GOTOOLCHAIN",		"Go" },
	{ "CARGO_HOME",			"Rust" },
	{ "RUSTUP_HOME",		"Rust" },
	{ "RUSTUP_TOOLCHAIN",		"Rust" },
	{ "GEM_HOME",			"Ruby" },
	{ "GEM_PATH",			"Ruby" },
	{ "RBENV_*",			"Ruby" },
	{ "BUNDLE_PATH",		"Ruby" },
	{ "DOTNET_ROOT",		".NET" },
	{ "MIX_HOME",			"Elixir" },
	{ "SDKMAN_DIR",			"Java" },
	{ "PLAYWRIGHT_BROWSERS_PATH",	"Playwright" },
	{ "ASDF_*",			"version managers" },
	{ "MISE_DATA_DIR",		"version managers" },
	{ "DOCKER_HOST",		"Docker, once its socket is allowed" },
	{ "DOCKER_CONTEXT",		"Docker, once its socket is allowed" },
	{ 0 }
};

const struct list_rule exec_agent_variables[] = {
	{ "TERM",			"the terminal" },
	{ "TERM_PROGRAM*",		"the terminal" },
	{ "COLORTERM",			"the terminal" },
	{ "NO_COLOR",			"the terminal" },
	{ "EDITOR",			"editing a prompt or a message" },
	{ "VISUAL",			"editing a prompt or a message" },
	{ "EMAIL",			"the identity in a commit" },
	{ "GIT_AUTHOR_*",		"the identity in a commit" },
	{ "GIT_COMMITTER_*",		"the identity in a commit" },
	{ 0 }
};

const struct list_rule exec_agent_folders[] = {
	{ "XDG_CONFIG_HOME=~/.config",		"settings" },
	{ "XDG_DATA_HOME=~/.local/share",	"logins" },
	{ "XDG_STATE_HOME=~/.local/state",	"logins" },
	{ 0 }
};

const struct list_rule exec_agent_settings[] = {
	{ "~/.config/git/ignore",	"what the user never commits" },
	{ "~/.config/git/attributes",	"how the user commits a file" },
	{ 0 }
};

const struct list_rule exec_agent_git_keys[] = {
	{ "user.name",			"the identity in a commit" },
	{ "user.email",			"the identity in a commit" },
	{ "author.*",			"the identity in a commit" },
	{ "committer.*",		"the identity in a commit" },
	{ "core.excludesfile",		"what the user never commits; the file that it names is readable" },
	{ "core.attributesfile",	"how the user commits a file; the file that it names is readable" },
	{ "core.autocrlf",		"how the user commits a file" },
	{ "filter.lfs.*",		"keeps large files out of a commit" },
	{ 0 }
};

const struct rule_list exec_lists[] = {
	{ "Readable: the system", exec_system },
	{ "Readable: toolchains, with what PATH, --allow-read and PGSANDBOX_EXEC_READ_PATHS name", exec_toolchains },
	{ "Variables whose directories are readable", exec_library_paths },
	{ "Readable in the repository's parent directories", exec_version_files },
	{ "Readable once PGSANDBOX_EXEC_SOCKETS names Docker's socket", exec_docker_files },
	{ "Hidden even in a readable place, with the state directory, PGSANDBOX_CONFIG, and the admin's URL and key files", exec_hidden },
	{ "Writable, with the repository and a private TMPDIR; each repository has its own", exec_caches },
	{ "Readable, as the start of the repository's caches, if the repository uses the tool", exec_seeds },
	{ "Variables that are unset, unless they lead to a writable place", exec_cache_variables },
	{ "Protected in the repository, and hidden if they hold an admin URL", exec_protected },
	{ "Protected in Git's directories; the namespaces tier makes all of .git read-only", exec_protected_in_git },
	{ "Protected in a checkout, with the hooks and the included files that they name", exec_git_configs },
	{ "Hidden in the repository if they hold an admin URL", exec_setting_files },
	{ "Devices", exec_devices },
	{ "Unix sockets that it may use, with those in writable places and in PGSANDBOX_EXEC_SOCKETS", exec_sockets },
	{ "Unix sockets that are refused without a word in the result", exec_unreported_sockets },
	{ "No repository, nor is anything beneath", exec_system_trees },
	{ "No repository, though what is beneath may be one", exec_shared_folders },
	{ "Marks of a project, whose directories on PATH are writable", exec_project_marks },
	{ "Readable from the tree of a check's base, with virtualenvs and submodules, if Git does not track them", exec_base_dependencies },
	{ "Copied into the tree of a check's base, if Git ignores them", exec_base_settings },
	{ "Capabilities that root keeps in the outer process", exec_outer_capabilities },
	{ "Capabilities that root keeps where another user owns the repository", exec_root_capabilities },
	{ "Capabilities that root keeps in the landlock tier, where another user owns the repository", exec_root_capabilities_landlock },
	{ "Variables that the tools pass on, with those in PGSANDBOX_EXEC_PASS_ENV", exec_passed_variables },
	{ "Variables that every agent gets, beside its profile's", exec_agent_variables },
	{ "Variables that may have moved an agent's files, beside its profile's", exec_agent_folders },
	{ "Copied into an agent's home, with the files of its profile", exec_agent_settings },
	{ "The user's Git settings that an agent gets", exec_agent_git_keys },
	{ 0 }
};
/* clang-format on */
