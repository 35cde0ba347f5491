#include "workers/exec/agent.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ipc/args/agent.h"
#include "ipc/base/log.h"
#include "ipc/base/path.h"
#include "ipc/base/random.h"
#include "ipc/base/text.h"
#include "ipc/wire/token.h"
#include "policy/enforce/exec_lists.h"

enum {
	TOKEN_BYTES = 32,
	LOGIN_SYNC_S = 1,
};

const char *agent_make_token(struct task *t, const struct plan *plan)
{
	struct buf token = { 0 };
	unsigned char bytes[TOKEN_BYTES];

	random_bytes(bytes, sizeof(bytes));
	buf_add_str(&token, TOKEN_PREFIX);
	buf_add_hex(&token, bytes, sizeof(bytes));
	put_string(t->result, "tokenDigest",
		   token_digest(token_proof(token.data, token.len).hex).hex);
	put_string(t->result, "worktree", plan->top);
	return task_own(t, buf_take(&token), free);
}

/* Of the variables that a client passes to its MCP servers, only PATH is ours to choose. */
static bool export_endpoint(struct task *t, const struct plan *plan, const char *url,
			    const char *token)
{
	const char *folder = task_printf(t, "%s" AGENT_RUN_FOLDER, plan->tmp);
	const char *text = task_printf(t, "%s\n%s\n", url, token), *given = getenv("PATH");
	const char *path = task_printf(t, "%s:%s", folder, given ? given : "/usr/bin:/bin");
	AUTO_FD int fd = mkdir(folder, 0700) == 0
				 ? open(task_printf(t, "%s" AGENT_ENDPOINT_FILE, folder),
					O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)
				 : -1;

	if (strchr(folder, ':'))
		return fail(t, E_INVALID_CONFIG, "TMPDIR has a colon, so it cannot be on PATH");
	if (fd < 0 || !write_all(fd, text, strlen(text)) ||
	    symlink(plan->agent->executable, path_join(t, folder, "pgsandbox")) != 0)
		return fail(t, E_SPAWN_FAILED, "cannot make %s: %s", folder, strerror(errno));
	setenv("PATH", path, 1);
	setenv("PGSANDBOX_AGENT_PATH", path, 1);
	setenv("PGSANDBOX_URL", url, 1);
	setenv("PGSANDBOX_TOKEN", token, 1);
	return true;
}

bool agent_export(struct task *t, struct watch *watch, struct exec_args *args, const char *token)
{
	const struct agent_plan *agent = watch->plan->agent;

	/* The agent's home has these folders in their usual places. */
	for (const struct list_rule *rule = exec_agent_folders; rule->name; rule++)
		unsetenv(task_printf(t, "%.*s", (int)strcspn(rule->name, "="), rule->name));
	for (size_t i = 0; i < json_count(agent->environment); i++) {
		char *value = task_strdup(t, json_string_at(agent->environment, i));
		const char *name = strsep(&value, "=");

		if (!value || setenv(name, value, 1) != 0)
			return fail(t, E_INVALID_CONFIG,
				    "the agent's profile sets \"%s\", which is not NAME=VALUE",
				    text_shown_name(name));
	}
	/* The front sends a profile's name in place of its program. */
	if (json_count(agent->command) > 0) {
		for (size_t i = 1; i < json_count(args->command.items); i++)
			push_string(agent->command, json_string_at(args->command.items, i));
		args->command.items = agent->command;
	}
	if (agent->needs_proxy && watch_restricts_network(watch)) {
		json_object *wrapped = task_array(t);

		push_string(wrapped, agent->executable);
		push_string(wrapped, AGENT_PROXY_COMMAND);
		push_all(wrapped, args->command.items);
		args->command.items = wrapped;
	}
	watch->endpoint =
		(struct address){ AF_INET, (uint16_t)args->endpoint_port, { 127, 0, 0, 1 } };
	return export_endpoint(
		t, watch->plan,
		task_printf(t, "http://127.0.0.1:%" PRId64 "/mcp", args->endpoint_port), token);
}

void agent_await(pid_t inner, struct logins *logins)
{
	sigset_t ended;

	sigemptyset(&ended);
	sigaddset(&ended, SIGCHLD);
	sigprocmask(SIG_BLOCK, &ended, NULL);
	while (waitpid(inner, NULL, WNOHANG) == 0) {
		agent_home_sync(logins);
		sigtimedwait(&ended, NULL, &(struct timespec){ .tv_sec = LOGIN_SYNC_S });
	}
	const char *failed = agent_home_sync(logins);

	if (failed)
		log_plain("warning: the agent's login could not be saved in %s: %s", failed,
			  strerror(errno));
}
