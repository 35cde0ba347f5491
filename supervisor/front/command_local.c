/* `pgsandbox local`: a managed cluster, by hand. */
#include "ipc/args_admin.h"
#include "ipc/text.h"
#include "supervisor/front/admin_pool.h"
#include "supervisor/front/command.h"

static bool local_run(const struct invocation *in)
{
	static const char *const block[][2] = {
		{ "Profile", "profileName" },  { "Data dir", "dataDir" },
		{ "Socket dir", "socketDir" }, { "Port", "port" },
		{ "Config", "configPath" },    { "Admin URL", "adminUrlRedacted" },
	};
	const struct local_args *args = in->args;
	const bool ok = admin_forward(in->call, VERB_LOCAL);
	const json_object *result = in->call->task.result;

	if (ok)
		call_done(in->call, "Local Postgres: %s", get_string(result, "state"));
	if (in->json)
		console_print_json(in->console, call_envelope(in->call));
	if (in->json || !ok)
		return ok;
	console_print("%s\n", in->call->summary);
	if (!get(result, "dataDir"))
		console_print("State root: %s\nIt starts on first use, or with `pgsandbox local "
			      "start`.\n",
			      get_string(result, "stateRoot"));
	else if (!text_equal(args->action, "stop"))
		for (size_t i = 0; i < COUNT_OF(block); i++)
			console_print("%s: %s\n", block[i][0],
				      json_object_get_string(get(result, block[i][1])));
	return true;
}

const struct command command_local = {
	.name = "local",
	.help = "Initialise, start, stop or inspect the managed cluster. Each action can be "
		"repeated.",
	.params = &local_params,
	.positional = "action",
	.run = local_run,
};
