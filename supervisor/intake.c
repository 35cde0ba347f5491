#include "supervisor/intake.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ipc/args/remote.h"
#include "ipc/base/home.h"
#include "ipc/base/secret.h"
#include "ipc/base/text.h"
#include "ipc/wire/launch_limits.h"
#include "ipc/wire/sealed.h"
#include "policy/enforce/policy.h"
#include "supervisor/agent.h"

#define MAX_FILE_BYTES MIB(1)

static struct span span_of(char **strings)
{
	struct span span = { strings[0], 0 };

	for (; *strings && *strings == span.start + span.len; strings++)
		span.len += strlen(*strings) + 1;
	return span;
}

static void seal(int sealed, const char *name, const void *value, size_t len)
{
	sealed_add(sealed, name, strlen(name), value, len);
}

static bool is_secret_variable(const char *entry)
{
	return text_starts(entry, SEALED_ADMIN_URL "=") ||
	       text_starts(entry, SEALED_PASSWORD "=") || text_starts(entry, SEALED_TOKEN "=") ||
	       text_starts(entry, SEALED_OTHER_TOKEN "=") ||
	       text_starts(entry, SEALED_CLIENT_TOKEN "=") ||
	       (text_starts(entry, SEALED_SOURCE_PREFIX) && strchr(entry, '='));
}

/*
 * Seals and wipes the values of secret variables. Their names stay, so that with-database can say
 * which variables its command does not get.
 */
static void take_from_environment(int sealed)
{
	for (char **entry = environ; *entry; entry++) {
		if (!is_secret_variable(*entry))
			continue;
		char *value = strchr(*entry, '=') + 1;

		sealed_add(sealed, *entry, (size_t)(value - 1 - *entry), value, strlen(value));
		explicit_bzero(value, strlen(value));
	}
}

/* Returns the end of the flag's name if `argument` is --admin-url in any spelling, or NULL. */
static char *admin_url_flag_end(char *argument)
{
	static const char *const spellings[] = { SEALED_ADMIN_URL_FLAG, "--admin_url",
						 "--adminUrl" };

	for (size_t i = 0; i < COUNT_OF(spellings); i++) {
		const size_t len = strlen(spellings[i]);

		if (text_starts(argument, spellings[i]) && (!argument[len] || argument[len] == '='))
			return argument + len;
	}
	return NULL;
}

static void append(char ***list, const char *value)
{
	size_t count = 0;

	while (*list && (*list)[count])
		count++;
	*list = xrealloc(*list, count + 2, sizeof(char *));
	(*list)[count] = xstrdup(value);
	(*list)[count + 1] = NULL;
}

/* If *argv is a --tls flag, notes its file: by its name, and by where a link leads now. */
static void note_tls_file(char **argv)
{
	const char *equals = strchr(*argv, '='), *path = equals ? equals + 1 : argv[1];
	AUTO_FREE char *real = text_starts(*argv, "--tls") && path ? realpath(path, NULL) : NULL;

	if (real)
		append(&launch_limits.tls_files, real);
	if (real && *path == '/')
		append(&launch_limits.tls_files, path);
}

/*
 * If **argv is `flag`, adds its value to `list` and steps over it. The front never sees the flags
 * that widen a command's confinement, so it can neither add one nor change one.
 */
static bool take_allowance(char ***argv, const char *flag, char ***list)
{
	const char *end = text_starts(**argv, flag) ? **argv + strlen(flag) : NULL;

	if (!end || (*end && *end != '='))
		return false;
	const char *value = *end ? end + 1 : *++*argv;

	if (text_blank(value) || text_starts(value, "--"))
		die("%s needs a value", flag);
	append(list, value);
	return true;
}

static void take_from_arguments(struct intake *intake, char **argv)
{
	bool ours = true;

	intake->argv[intake->argc++] = *argv++;
	for (; *argv; argv++) {
		ours = ours && !text_equal(*argv, "--");
		if (ours &&
		    (take_allowance(&argv, "--allow-network", &launch_limits.allowed_network) ||
		     take_allowance(&argv, "--allow-source", &launch_limits.agent.sources) ||
		     take_allowance(&argv, "--allow-read", &launch_limits.allowed_reads)))
			continue;
		if (ours)
			note_tls_file(argv);
		char *value = ours ? admin_url_flag_end(*argv) : NULL;

		if (!value) {
			intake->argv[intake->argc++] = *argv;
			continue;
		}
		value = *value == '=' ? value + 1 : *++argv;
		if (!value || text_blank(value))
			die(SEALED_ADMIN_URL_FLAG " needs a value");
		seal(intake->sealed, SEALED_ADMIN_URL_FLAG, value, strlen(value));
		explicit_bzero(value, strlen(value));
		intake->has_url_flag = true;
	}
}

/*
 * Seals the contents of the file that `variable` names, or why it could not be read. The file is
 * read only once, so that every admin worker sees the same settings, even from a pipe.
 */
static void take_file(int sealed, const char *variable, const char *text_name,
		      const char *error_name)
{
	AUTO_TASK struct task t = task_new();
	AUTO_BUF struct buf text = { .wipe = true };
	const char *setting = getenv(variable);

	if (!setting || text_blank(setting))
		return;
	const char *path = home_expand(&t, setting);
	AUTO_FD int fd = open(path ? path : setting, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	buf_reserve(&text, MAX_FILE_BYTES + KIB(64)); /* never grows, so it is never copied */
	text.wipe = false;			      /* touch only the pages that were used */
	if (fd >= 0 && buf_read(&text, fd, MAX_FILE_BYTES)) {
		seal(sealed, text_name, text.data, text.len);
	} else {
		const char *why = errno == EFBIG ? "it is larger than 1 MiB" : strerror(errno);

		seal(sealed, error_name, why, strlen(why));
	}
	explicit_bzero(text.data, text.len);
}

static bool is_doctor_without_server(char **argv, bool has_url_flag)
{
	const char *tool = text_equal(argv[1], "tool") ? argv[2] : argv[1];

	return text_equal(tool, "doctor") && !has_url_flag && !getenv("PGSANDBOX_CONFIG") &&
	       !getenv(SEALED_ADMIN_URL) && !getenv(SEALED_ADMIN_URL_FILE);
}

/* Returns whether the command's calls go to PGSANDBOX_URL. Dies for a flag that cannot go along. */
static bool is_client(const struct intake *intake, const char *command)
{
	/* These are about this machine's program, whatever server it calls. */
	static const char *const own[] = { "serve", "upgrade", "policy", NULL };

	if (text_blank(getenv(REMOTE_URL)) || text_in(command, own))
		return false;
	/* An MCP client's entry may have been written for a local server. */
	if (!intake->is_server &&
	    (intake->has_url_flag || launch_limits.allowed_network || launch_limits.allowed_reads))
		die("--admin-url, --allow-network and --allow-read are for the server to give, "
		    "while " REMOTE_URL " is set");
	return true;
}

void intake_secrets(struct intake *intake, int argc, char **argv)
{
	static const char *const servers[] = { "mcp", "stdio", "serve", NULL };
	static const char *const unconfined[] = { "setup", "upgrade", "uninstall", NULL };
	static const char *const managing[] = { "local", "setup", "uninstall", NULL };
	/* These may install as root. `tool ensure_postgres` is a tool call, and may not. */
	static const char *const installing[] = { "ensure-postgres", "ensure_postgres", "local",
						  "setup", NULL };

	*intake = (struct intake){
		.sealed = sealed_new(),
		.argv = xcalloc((size_t)argc + 1, sizeof(char *)),
		.leader = ROLE_FRONT,
		.arguments = span_of(argv),
		.environment = span_of(environ),
	};
	agent_join_run();
	take_from_environment(intake->sealed);
	take_from_arguments(intake, argv);
	/* The front sees the same, whichever of our flags came before the command. */
	const char *command = intake->argc > 1 ? intake->argv[1] : "mcp";

	intake->with_database = text_equal(command, "with-database") || text_equal(command, "psql");
	intake->is_server = text_in(command, servers);
	launch_limits.is_client = is_client(intake, command);
	intake->doctor_needs_env = !launch_limits.is_client &&
				   is_doctor_without_server(intake->argv, intake->has_url_flag);
	if (intake->doctor_needs_env || text_in(command, unconfined) ||
	    (text_equal(command, "policy") &&
	     text_in("--self-test", (const char *const *)intake->argv)))
		intake->leader = ROLE_SETUP;
	launch_limits.over_http = text_equal(command, "serve");
	launch_limits.may_use_root = text_in(command, installing);
	launch_limits.may_manage_cluster = text_in(command, managing);
	launch_limits.may_manage_tokens = text_equal(command, "token");
	launch_limits.may_name_sandboxes = text_equal(command, "with-database");
	agent_take_arguments(intake);
	launch_limits.has_config_file = !text_blank(getenv("PGSANDBOX_CONFIG"));
	launch_limits.may_approve =
		text_equal(command, "approve") && isatty(STDIN_FILENO) && isatty(STDOUT_FILENO);
	if (!launch_limits.is_client) {
		take_file(intake->sealed, "PGSANDBOX_CONFIG", SEALED_CONFIG_TEXT,
			  SEALED_CONFIG_ERROR);
		take_file(intake->sealed, SEALED_ADMIN_URL_FILE, SEALED_ADMIN_URL_FILE_TEXT,
			  SEALED_ADMIN_URL_FILE_ERROR);
	}
	sealed_close_for_writing(intake->sealed);
	secret_wipe_traces();
}

void intake_forget(const struct intake *intake, enum role role)
{
	char **kept = environ;

	for (char **entry = environ; *entry; entry++)
		if (policy_keeps_variable(role, *entry))
			*kept++ = xstrdup(*entry);
		else if (policy_keeps_name(role, *entry))
			*kept++ = xstrndup(*entry, strcspn(*entry, "="));
	*kept = NULL;
	if (intake->environment.len > 0)
		explicit_bzero(intake->environment.start, intake->environment.len);
	if (role != intake->leader) {
		explicit_bzero(intake->arguments.start, intake->arguments.len);
		snprintf(intake->arguments.start, intake->arguments.len, "%s",
			 policies[role]->comm);
	}
	secret_wipe_traces();
}
