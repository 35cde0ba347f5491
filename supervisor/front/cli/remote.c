#include "supervisor/front/cli/remote.h"

#include "ipc/args/remote.h"
#include "ipc/base/text.h"
#include "supervisor/front/tools/tools.h"

/* Asks for the URL of the sandbox whose `key` is the argument of `pgsandbox url`. */
static bool ask_for_url(struct call *c, const json_object *flags, const char *key)
{
	json_object *input = task_object(&c->task);

	task_clear_error(&c->task);
	c->envelope = NULL;
	put_all(input, flags);
	json_object_object_del(input, "name");
	put_string(input, key, get_string(flags, "name"));
	if (!text_equal(key, "name"))
		json_object_object_del(input, "repoPath");
	else if (!get_string(input, "repoPath"))
		put_string(input, "repoPath", ".");
	put_bool(input, "includeCredentials", true);
	return tool_call(c, &tool_get_connection_string, input);
}

static bool url_run(const struct invocation *in)
{
	struct call *c = in->call;
	const json_object *flags = c->input;
	const bool may_be_id = selector_is_id_prefix(get_string(flags, "name"));

	if (!ask_for_url(c, flags, "name") &&
	    (!may_be_id || call_cancelled(c) || !ask_for_url(c, flags, "databaseId")))
		return false;
	const char *url = get_string(c->task.result, "connectionString");
	const char *name = get_string(c->task.result, "databaseName");

	c->envelope = NULL;
	if (!url || !name)
		return fail(&c->task, E_REMOTE_FAILED, "the server's answer has no URL");
	command_say(in, "%s", url);
	return call_done(c, "Connection string of %s.", name);
}

bool remote_command_run(const struct command *command, const struct invocation *in)
{
	/* These use no state, or only call tools. */
	static const char *const unchanged[] = { "mcp",	    "smoke-test", "init", "help",
						 "version", "completion", NULL };
	static const char *const alternatives[][2] = {
		{ "with-database", "`pgsandbox run-repo-command` runs a command on the server. " },
		{ "psql", "Use `pgsandbox run-sql`, or `psql \"$(pgsandbox url ID)\"`. " },
		{ "setup", "In a client's entry, give `pgsandbox mcp` the same two variables. " },
	};
	struct task *t = &in->call->task;
	const char *instead = "Run it on the server's machine. ";

	if (command == &command_url)
		return url_run(in);
	if (text_in(command->name, unchanged))
		return command->run(in);
	for (size_t i = 0; i < COUNT_OF(alternatives); i++)
		if (text_equal(command->name, alternatives[i][0]))
			instead = alternatives[i][1];
	return fail(t, E_NOT_ALLOWED_OVER_HTTP,
		    "`pgsandbox %s` works only on its own machine's state, and " REMOTE_URL
		    " names a server",
		    command->name) ||
	       with_hint(t, "%sTo use this machine's state, unset " REMOTE_URL ".", instead);
}
