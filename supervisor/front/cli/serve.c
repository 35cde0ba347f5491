/* The two servers: `pgsandbox serve` for HTTP, and `pgsandbox mcp` for stdin and stdout. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ipc/base/log.h"
#include "ipc/base/text.h"
#include "ipc/wire/launch_limits.h"
#include "supervisor/front/cli/command.h"
#include "supervisor/front/client/admin_pool.h"
#include "supervisor/front/client/sql_session.h"
#include "supervisor/front/client/telemetry.h"
#include "supervisor/front/http/mhd.h"
#include "supervisor/front/http/server.h"
#include "supervisor/front/http/tls.h"
#include "supervisor/front/mcp/brief.h"
#include "supervisor/front/mcp/stdio.h"
#include "supervisor/front/tools/tool_groups.h"

#define DEFAULT_NAME "127.0.0.1"
#define DEFAULT_LISTEN DEFAULT_NAME ":3000"

struct serve_args {
	const char *listen;
	bool allow_remote;
	struct strings_arg hosts;
	struct strings_arg origins;
	const char *repo_root;
	const char *tls_cert;
	const char *tls_key;
};

static const struct param serve_rows[] = {
	{ PARAM("listen", serve_args, listen),
	  .help = "ADDRESS:PORT, or a port alone; by default " DEFAULT_LISTEN
		  ". Port 0 takes a free one." },
	{ PARAM("allowRemote", serve_args, allow_remote),
	  .help = "Allow an address beyond loopback without TLS." },
	{ PARAM("tlsCert", serve_args, tls_cert), .verbatim = true, .max = PATH_MAX - 1,
	  .help = "Serve HTTPS, with the certificate chain in this PEM file." },
	{ PARAM("tlsKey", serve_args, tls_key), .verbatim = true, .max = PATH_MAX - 1,
	  .help = "The PEM file of that certificate's key." },
	{ PARAM("allowedHosts", serve_args, hosts), .item_flag = "allowed-host",
	  .help = "Further names that clients may reach the server by." },
	{ PARAM("allowedOrigins", serve_args, origins), .item_flag = "allowed-origin",
	  .help = "Origins of web pages that may call it." },
	{ PARAM("repoRoot", serve_args, repo_root), .max = PATH_MAX - 1,
	  .help = "Offer the tools that run commands, for repositories under this directory." },
	{ 0 }
};

static bool choose_address(struct task *t, const struct serve_args *args, struct authority *where)
{
	const char *text = args->listen ? args->listen : DEFAULT_LISTEN;

	if (strspn(text, DIGITS) == strlen(text))
		text = task_printf(t, DEFAULT_NAME ":%s", text);
	else if (text_starts(text, "localhost:"))
		text = task_printf(t, DEFAULT_NAME "%s", strchr(text, ':'));
	if (!authority_parse(text, where) || !where->is_numeric || !where->has_port)
		return fail(t, E_INVALID_ARGUMENTS, "cannot listen on \"%s\"", args->listen) ||
		       with_hint(
			       t,
			       "Give --listen a numeric address and a port, such as " DEFAULT_LISTEN
			       " or [::1]:3000.");
	return address_is_loopback(&where->address) || args->allow_remote || args->tls_cert ||
	       fail(t, E_INVALID_ARGUMENTS,
		    "%s can be reached from other machines, and the token would travel unencrypted",
		    text) ||
	       with_hint(t, "Add --tls-cert and --tls-key, put a TLS reverse proxy in front of a "
			    "loopback address, or add --allow-remote.");
}

/* Reads the file that a --tls flag names, which console_open() has opened. */
static bool read_pem(struct task *t, const struct console *console, struct pem_file *file)
{
	for (int i = console->argc - 1; i > 1; i--) {
		const char *argument = console->argv[i];
		const char *equals = text_starts(argument, "--tls") ? strchr(argument, '=') : NULL;

		if (console->files[i] != -EBADF &&
		    text_equal(equals ? equals + 1 : argument, file->path)) {
			file->text = console_read_file(t, console, i, file->path);
			return file->text ||
			       with_hint(t, "Name a PEM file that this user can read.");
		}
	}
	return fail(t, E_INVALID_ARGUMENTS, "give the files as --tls-cert FILE --tls-key FILE");
}

static bool choose_tls(struct task *t, const struct console *console, const struct serve_args *args)
{
	struct pem_file certificate = { args->tls_cert }, key = { args->tls_key };

	if (!certificate.path && !key.path)
		return true;
	if (text_blank(certificate.path) || text_blank(key.path))
		return fail(t, E_INVALID_ARGUMENTS, "TLS needs both --tls-cert and --tls-key");
	if (!read_pem(t, console, &certificate))
		return false;
	/* One file may hold both, and can be read only once. */
	key.text = text_equal(key.path, certificate.path) ? certificate.text : NULL;
	return (key.text || read_pem(t, console, &key)) && tls_use(t, certificate, key);
}

/* Has the supervisor open the socket, and returns the server's URL, which the task owns. */
static const char *open_listener(struct task *t, const struct serve_args *args,
				 const struct authority *where, const struct gate *gate,
				 int *listener)
{
	struct listen_request request = { .verb = VERB_LISTEN,
					  .address = where->address,
					  .token_digest = gate->token_digest };
	struct listen_reply reply;

	if (args->repo_root)
		memcpy(request.repo_root, args->repo_root, strlen(args->repo_root));
	if (!link_listen(t, &request, &reply, listener))
		return NULL;
	if (reply.root_error != 0) {
		task_set_error(t, E_INVALID_ARGUMENTS, "cannot use %s as --repo-root: %s",
			       args->repo_root, strerror(reply.root_error));
		return NULL;
	}
	if (reply.socket_error != 0) {
		task_set_error(t, E_CANNOT_SERVE, "cannot listen on %s:%u: %s", where->name,
			       where->address.port, strerror(reply.socket_error));
		return NULL;
	}
	memcpy(launch_limits.repo_root, reply.repo_root, sizeof(launch_limits.repo_root) - 1);
	return task_printf(t, "%s://%s:%u/mcp", tls_flag() ? "https" : "http", where->name,
			   reply.port);
}

static void announce(struct task *t, const char *url, const json_object *token)
{
	json_object *fields = task_object(t);

	put_string(fields, "url", url);
	put_string(fields, "tokenIn", get_string(token, "place"));
	put_string(fields, "repoRoot", *launch_limits.repo_root ? launch_limits.repo_root : NULL);
	log_write(LEVEL_INFO, "listening", fields);
	console_print("Serving MCP at %s\nThe bearer token is in %s\n", url,
		      get_string(token, "place"));
	if (*launch_limits.repo_root)
		console_print("Commands may run in repositories under %s\n",
			      launch_limits.repo_root);
	console_report(t);
	json_object_array_del_idx(t->warnings, 0, json_count(t->warnings));
}

static bool serve_run(const struct invocation *in)
{
	const struct serve_args *args = in->args;
	struct task *t = &in->call->task;
	struct gate gate = { .hosts = args->hosts.items, .origins = args->origins.items };
	struct authority where;
	AUTO_FD int listener = -1;

	if (!tool_groups_choose(t) || !choose_address(t, args, &where) ||
	    !gate_check_lists(t, &gate) || !mhd_check(t) || !choose_tls(t, in->console, args))
		return false;
	const json_object *token = admin_ask(t, -1, VERB_TOKEN_DIGEST, task_object(t));

	if (!get_string(token, "digest"))
		return false;
	admin_retire_idle(); /* that worker was started before the limits were complete */
	snprintf(gate.token_digest.hex, sizeof(gate.token_digest.hex), "%s",
		 get_string(token, "digest"));
	const char *url = open_listener(t, args, &where, &gate, &listener);

	if (!url)
		return false;
	gate.remote = !address_is_loopback(&where.address);
	announce(t, url, token);
	sql_sessions_allow_idle();
	telemetry_server_started();
	return http_serve(t, take_fd(&listener), &gate, in->console->signals);
}

bool serve_agent_endpoint(const struct invocation *in)
{
	struct task *t = &in->call->task;
	const struct serve_args args = { "0",
					 .repo_root = task_strdup(t, launch_limits.repo_root) };
	const struct gate gate = { 0 }; /* has no operator, so it asks who each caller is */
	struct authority where;
	AUTO_FD int listener = -1;
	const char *url = tool_groups_choose(t) && choose_address(t, &args, &where) && mhd_check(t)
				  ? open_listener(t, &args, &where, &gate, &listener)
				  : NULL;

	if (url)
		put_int(t->result, "port", strtol(strrchr(url, ':') + 1, NULL, 10));
	frame_reply(STDOUT_FILENO, t, NULL);
	sql_sessions_allow_idle();
	return url && http_serve(t, take_fd(&listener), &gate, in->console->signals);
}

const struct command command_serve = {
	.name = "serve",
	.help = "Serve MCP over HTTP, at /mcp. Clients must send a bearer token.",
	.params = &(const struct params){ serve_rows, sizeof(struct serve_args) },
	.run = serve_run,
};

struct mcp_args {
	bool brief;
};

static const struct param mcp_rows[] = {
	{ PARAM("brief", mcp_args, brief),
	  .help = "Say nothing twice in a reply, give rows as arrays and plans as text, and strip "
		  "colours." },
	{ 0 }
};

static bool mcp_run(const struct invocation *in)
{
	const struct mcp_args *args = in->args;

	if (args->brief)
		brief_make_default();
	if (!tool_groups_choose(&in->call->task))
		return false;
	sql_sessions_allow_idle();
	mcp_stdio_serve(in->console->signals);
	return true;
}

const struct command command_mcp = {
	.name = "mcp",
	.help = "Serve MCP on stdin and stdout. This is also what no arguments mean.",
	.params = &(const struct params){ mcp_rows, sizeof(struct mcp_args) },
	.run = mcp_run,
};
