/* Granting a sandbox to an exec worker: first the paths that it must guard, then the credential. */
#include <string.h>

#include "ipc/args/exec.h"
#include "ipc/base/address.h"
#include "ipc/wire/frame.h"
#include "policy/enforce/programs.h"
#include "workers/admin/cluster/record.h"
#include "workers/admin/core/url.h"
#include "workers/admin/core/verbs.h"
#include "workers/admin/sandbox/credential.h"
#include "workers/admin/sandbox/further.h"
#include "workers/admin/sandbox/recovery.h"
#include "workers/admin/session/agent.h"
#include "workers/admin/session/session.h"

static void add_guard(struct buf *guards, enum guard kind, const char *path)
{
	if (!path)
		return;
	buf_add_char(guards, (char)kind);
	buf_add(guards, path, strlen(path) + 1);
}

/* Adds what connecting to the sandbox takes. Only libpq knows hostaddr, so both hosts count. */
static void list_server(struct task *t, const struct pg_options *sandbox, struct buf *guards)
{
	static const char *const tls_files[] = { "sslrootcert", "sslcrl", "sslcrldir" };
	const char *address = pg_option(sandbox, "hostaddr"), *port = pg_option(sandbox, "port");
	const char *name = pg_option(sandbox, "host");
	const char *const hosts[] = { name || address ? name : "/var/run/postgresql", address };

	port = port ? port : "5432";
	for (size_t i = 0; i < COUNT_OF(hosts); i++) {
		if (hosts[i] && hosts[i][0] == '/')
			add_guard(
				guards, GUARD_SOCKET,
				task_printf(t, "%s/" POSTGRES_SOCKET_PREFIX "%s", hosts[i], port));
		else if (hosts[i])
			add_guard(guards, GUARD_SERVER,
				  task_printf(t, strchr(hosts[i], ':') ? "[%s]:%s" : "%s:%s",
					      hosts[i], port));
	}
	for (size_t i = 0; i < COUNT_OF(tls_files); i++)
		add_guard(guards, GUARD_SHOW, pg_option(sandbox, tls_files[i]));
}

static void list_guards(struct task *t, const struct admin *a, struct buf *guards)
{
	for (size_t i = 0; i < a->config.count; i++) {
		add_guard(guards, GUARD_HIDE,
			  pg_option(&a->config.profiles[i]->options, "passfile"));
		add_guard(guards, GUARD_HIDE, pg_option(&a->config.profiles[i]->options, "sslkey"));
	}
	for (size_t i = 0; i < a->config.source_count; i++) {
		add_guard(guards, GUARD_HIDE,
			  pg_option(&a->config.sources[i]->options, "passfile"));
		add_guard(guards, GUARD_HIDE, pg_option(&a->config.sources[i]->options, "sslkey"));
	}
	const json_object *bin_dirs = cluster_bin_dirs(t, a);

	for (size_t i = 0; i < json_count(bin_dirs); i++)
		add_guard(guards, GUARD_INSTALLATION, json_string_at(bin_dirs, i));
}

static void add_secret(struct buf *secrets, const char *text)
{
	if (text)
		buf_add(secrets, text, strlen(text) + 1);
}

static bool send_grant(struct task *t, const struct admin *a, int channel, const struct sandbox *s,
		       const struct secret *password, json_object *extras, const struct buf *agent)
{
	const struct pg_options options = credential_options(s);
	AUTO_FRAME struct frame guards = { .verb = VERB_GUARD_PATHS };
	AUTO_FRAME struct frame credential = { .verb = VERB_CREDENTIAL, .body = json_new_object() };
	AUTO_BUF struct buf secrets = { .wipe = true };
	json_object *sent = put_object(credential.body, "options");

	list_guards(t, a, &guards.blob);
	list_server(t, &options, &guards.blob);
	buf_add(&guards.blob, buf_str(agent), agent->len);
	put(credential.body, "extras", json_object_get(extras));
	session_put_rights(credential.body, s);
	put_string(credential.body, "clients",
		   programs_installed(t, pg_major(s->server->conn), CLIENTS_FOLDER));
	for (size_t i = 0; i < options.count; i++)
		put_string(sent, options.keys[i], options.values[i]);
	add_secret(&secrets, secret_reveal(password));
	add_secret(&secrets, url_format(t, &options, secret_reveal(password)));
	add_secret(&secrets, credential_container_url(t, s, secret_reveal(password)));
	credential.secret = secret_new(secrets.data, secrets.len);
	/* If the worker has given up already, it tells the front why. */
	return frame_send(channel, &guards) && frame_send(channel, &credential);
}

bool verb_guard_worker(struct task *t, struct admin *a, const void *input)
{
	const struct grant_session_args *args = input;
	const struct control_request claim = { VERB_CLAIM_WORKER,
					       .worker = (uint32_t)args->worker };
	AUTO_FRAME struct frame guards = { .verb = VERB_GUARD_PATHS };
	struct worker worker;

	if (!control_call(t, a->control, claim, &worker))
		return false;
	list_guards(t, a, &guards.blob);
	put_bool(t->result, "delivered", frame_send(worker.channel, &guards));
	close_at(&worker.channel);
	return true;
}

/* `agent` holds the guards of an agent's profile, and is empty outside `agent run`. */
static bool grant(struct task *t, struct admin *a, const struct grant_session_args *args,
		  const struct buf *agent)
{
	AUTO_FD int channel = -1;
	struct sandbox s;
	const struct secret *password = credential_claim(t, a, args, &s, &channel);
	json_object *extras = password ? further_make_extras(t, s, args->extra_databases) : NULL;

	if (!extras)
		return false;
	/* The worker builds its tier meanwhile. The command starts only after our reply. */
	put_bool(t->result, "delivered", send_grant(t, a, channel, &s, password, extras, agent));
	session_evict(&s);
	recovery_warn(t, &s);
	if (!PQconnectionUsedPassword(s.server->conn) && !pg_option(&s.server->login, "sslkey"))
		task_warn(
			t,
			"The server lets its admin in without a password, so no isolation keeps a "
			"command from becoming the admin.");
	sandbox_put_id(t, &s);
	put_string(t->result, "profile", s.server->profile->name);
	put_string(t->result, "postgresVersion", task_decimal(t, pg_major(s.server->conn)));
	return true;
}

bool verb_grant_command(struct task *t, struct admin *a, const void *input)
{
	AUTO_BUF struct buf agent = { 0 };

	return agent_guard_settings(t, a, &agent) && grant(t, a, input, &agent);
}

bool verb_grant_agent(struct task *t, struct admin *a, const void *input)
{
	AUTO_BUF struct buf agent = { 0 };

	return agent_add_guards(t, a, &agent) && grant(t, a, input, &agent);
}
