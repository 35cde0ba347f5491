#include "ipc/args/exec.h"

#include <ctype.h>
#include <string.h>

#include "ipc/args/capture.h"
#include "ipc/base/text.h"

/* clang-format off */
#define MAX_COMMAND_BYTES KIB(64)
#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define LETTERS CAPITALS "abcdefghijklmnopqrstuvwxyz"

enum {
	MAX_COMMAND_PARTS = 256,
	MAX_NAME_LEN = 64
};

const char *const connection_modes[] = { "direct", "localContainer", NULL };

#define OUTPUT_PARAMS(args) \
	{ PARAM("stdoutLimit", args, output.stdout_limit), .preset = MAX_OUTPUT_BYTES, \
	  .max = MAX_OUTPUT_BYTES, .range_code = E_INVALID_OUTPUT_LIMIT, \
	  .help = "Bytes of stdout to return; a longer stream keeps its start and its end." }, \
	{ PARAM("stderrLimit", args, output.stderr_limit), .preset = MAX_OUTPUT_BYTES, \
	  .max = MAX_OUTPUT_BYTES, .range_code = E_INVALID_OUTPUT_LIMIT, \
	  .help = "The same for stderr." }, \
	{ PARAM("tailLines", args, output.tail_lines), .max = 1000, \
	  .range_code = E_INVALID_TAIL_LINES, .help = "Keep only this many last lines of each." }, \
	{ PARAM("stripAnsi", args, output.strip_ansi), .help = "Remove colour codes." }, \
	{ PARAM("suppressDockerLifecycle", args, output.suppress_docker), \
	  .help = "Drop Docker Compose's progress lines." }
#define COMMAND_PARAMS \
	{ PARAM("repoPath", command_args, repo_path), .required = true, .max = 4096, \
	  .help = REPO_PATH_HELP }, \
	SELECTOR_IN_REPO_PARAMS(command_args, selector), \
	{ PARAM("command", command_args, command), .item_flag = "command", \
	  .range_code = E_UNCLEAR_COMMAND, \
	  .help = "The program and its arguments, not a shell; by default the stored command." }, \
	{ PARAM("timeoutSeconds", command_args, timeout_seconds), .preset = 120, .max = MAX_TIMEOUT_S, \
	  .clamp = true, .help = "Time for the command." }, \
	{ PARAM("stdin", command_args, stdin_text), .verbatim = true, .from_file = true, \
	  .max = MIB(32), .range_code = E_INVALID_STDIN, \
	  .help = "Up to 64 KiB of text for its input." }, \
	URL_PARAMS(command_args, env_names, url_scheme, connection_mode), \
	OUTPUT_PARAMS(command_args)

const struct params command_params = PARAM_TABLE(command_args, COMMAND_PARAMS);

const struct params run_command_params = PARAM_TABLE(command_args,
	COMMAND_PARAMS,
	{ PARAM("migrated", command_args, migrated),
	  .help = "Migrate the sandbox first; with none named, use a migrated, seeded one and delete it." },
	{ PARAM("templateName", command_args, template_name), .range_code = E_INVALID_ARTIFACT_NAME,
	  .help = "In place of a sandbox: use a copy of this template, and delete it." },
	{ PARAM("env", command_args, env), .item_flag = "env", .verbatim = true, .max = KIB(64),
	  .help = "Variables to set, by name." },
	CAPTURE_PARAM(command_args),
	LEASE_PARAMS(command_args, lease));

const struct params validate_params = PARAM_TABLE(command_args,
	COMMAND_PARAMS,
	SPEC_PARAMS(command_args, spec));

const struct params exec_params = PARAM_TABLE(exec_args,
	{ PARAM("command", exec_args, command), .required = true },
	{ PARAM("timeoutSeconds", exec_args, timeout_seconds), .max = INT32_MAX },
	{ PARAM("stdin", exec_args, stdin_text), .verbatim = true, .max = KIB(64) },
	{ PARAM("envNames", exec_args, env_names), .max = MAX_ENV_ALIASES + 1 },
	{ PARAM("env", exec_args, env), .max = KIB(64) },
	{ PARAM("projectEnv", exec_args, project_env), .max = KIB(64) },
	{ PARAM("directory", exec_args, directory) },
	{ PARAM("urlScheme", exec_args, url_scheme) },
	{ PARAM("localContainer", exec_args, local_container) },
	{ PARAM("live", exec_args, live) },
	{ PARAM("observed", exec_args, observed) },
	{ PARAM("leases", exec_args, leases) },
	{ PARAM("leasesFirst", exec_args, leases_first) },
	{ PARAM("extraNames", exec_args, extra_names), .max = MAX_EXTRA_DATABASES },
	{ PARAM("foreground", exec_args, foreground) },
	{ PARAM("endpointPort", exec_args, endpoint_port), .max = UINT16_MAX },
	OUTPUT_PARAMS(exec_args));
/* clang-format on */

const char *guard_next(const struct buf *guards, const char *at)
{
	at = at ? at + strlen(at) + 1 : guards->data;
	return at && at < guards->data + guards->len && at[0] ? at : NULL;
}

bool command_check_bounds(struct task *t, const json_object *command)
{
	size_t bytes = 0;

	for (size_t i = 0; i < json_count(command); i++)
		bytes += strlen(json_string_at(command, i));
	if (text_blank(json_string_at(command, 0)))
		return fail(t, E_UNCLEAR_COMMAND, "the command names no program");
	return (json_count(command) <= MAX_COMMAND_PARTS && bytes <= MAX_COMMAND_BYTES) ||
	       fail(t, E_UNCLEAR_COMMAND,
		    "the command has %zu parts and %zu bytes; the limits are %d and %zu",
		    json_count(command), bytes, MAX_COMMAND_PARTS, MAX_COMMAND_BYTES);
}

static bool is_in_any_case(const char *word, const char *const *list)
{
	for (; *list; list++)
		if (strcasecmp(word, *list) == 0)
			return true;
	return false;
}

/* Refusing shells keeps a call readable for whoever approves it. Safety comes from confinement. */
bool command_check(struct task *t, const json_object *command)
{
	static const char *const refused[] = {
		"sh",	  "bash",     "dash",  "zsh",	  "fish",	"ksh",
		"csh",	  "tcsh",     "cmd",   "cmd.exe", "powershell", "powershell.exe",
		"pwsh",	  "pwsh.exe", "env",   "sudo",	  "sudoedit",	"doas",
		"su",	  "runuser",  "xargs", "nsenter", "unshare",	"chroot",
		"setsid", "nohup",    "nice",  "stdbuf",  NULL,
	};
	const char *program = json_string_at(command, 0);

	if (program && is_in_any_case(basename(program), refused))
		return fail(t, E_UNSAFE_COMMAND, "%s is a shell or a launcher", basename(program));
	for (size_t i = 0; i < json_count(command); i++) {
		const char *part = json_string_at(command, i);

		if (!part[0] || strpbrk(part, "\r\n"))
			return fail(t, E_UNCLEAR_COMMAND,
				    "part %zu of the command is empty or holds a line end", i + 1);
	}
	return command_check_bounds(t, command);
}

static bool is_variable_name(const char *name)
{
	const size_t len = strspn(name, LETTERS DIGITS "_");

	return len > 0 && len <= MAX_NAME_LEN && !name[len] && !isdigit((unsigned char)name[0]);
}

bool env_name_check(struct task *t, const char *name)
{
	static const char *const reserved[] = {
		"PATH",	     "PGHOST",	      "PGPORT",	   "PGDATABASE", "PGUSER", "PGPASSWORD",
		"PGSSLMODE", "PGSSLROOTCERT", "PGSSLCERT", "PGSSLKEY",	 NULL,
	};

	return (is_variable_name(name) && !is_in_any_case(name, reserved)) ||
	       fail(t, E_INVALID_ENV_ALIAS, "\"%.80s\" cannot be a variable for the URL",
		    text_shown_name(name));
}

bool env_names_check(struct task *t, const json_object *names)
{
	if (json_count(names) > MAX_ENV_ALIASES)
		return fail(t, E_TOO_MANY_ENV_ALIASES, "%zu variables are named; the limit is %d",
			    json_count(names), MAX_ENV_ALIASES);
	for (size_t i = 0; i < json_count(names); i++)
		if (!env_name_check(t, json_string_at(names, i)))
			return false;
	return true;
}

bool env_name_is_libpq(const char *name)
{
	/* This is the only one of libpq's variables with an underscore. */
	if (text_equal(name, "PGCONNECT_TIMEOUT"))
		return true;
	return text_starts(name, "PG") && name[2] && !name[strspn(name, CAPITALS)];
}

/* Returns why `env` may not set a variable, or NULL if it may. */
static const char *env_objection(const char *name)
{
	static const char *const ours[] = { "DATABASE_URL", "PATH", "HOME", "PWD", "TMPDIR", NULL };
	static const char *const loaders[] = { "GLIBC_TUNABLES", "GCONV_PATH", NULL };

	if (!is_variable_name(name))
		return "a name has up to 64 letters, digits and _, and starts with no digit";
	if (text_in(name, ours) || text_starts(name, "PGSANDBOX_"))
		return "pgsandbox sets or reads it";
	if (env_name_is_libpq(name))
		return "it is libpq's, and could lead to another database";
	if (text_in(name, loaders) || text_starts(name, "LD_"))
		return "it is the loader's, and could run code that the command does not name";
	return NULL;
}

bool env_check(struct task *t, const json_object *env)
{
	if (!env)
		return true;
	json_object_object_foreach(env, name, value) {
		const char *objection = env_objection(name);

		if (!objection && (!value || json_object_is_type(value, json_type_object) ||
				   json_object_is_type(value, json_type_array)))
			objection = "its value must be a string";
		if (objection)
			return fail(t, E_INVALID_ARGUMENTS, "env cannot set \"%.80s\": %s",
				    text_shown_name(name), objection);
	}
	return true;
}

bool url_scheme_check(struct task *t, const char *scheme)
{
	return !scheme ||
	       (isalpha((unsigned char)scheme[0]) && strlen(scheme) <= MAX_NAME_LEN &&
		!scheme[strspn(scheme, LETTERS DIGITS "+-._")]) ||
	       fail(t, E_INVALID_ARGUMENTS,
		    "databaseUrlScheme must be a scheme alone, such as postgresql+psycopg2");
}
