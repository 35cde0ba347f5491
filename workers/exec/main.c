/*
 * The exec worker runs one command of a repository, as two processes. The outer one keeps its
 * privilege until it has built a tier, and then only waits and cleans up. The inner one is confined
 * in the tier, receives the credential, and runs and watches the command.
 */
#include "workers/exec/main.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ipc/args/grant.h"
#include "ipc/args/repo.h"
#include "ipc/base/file.h"
#include "ipc/base/log.h"
#include "ipc/base/path.h"
#include "ipc/base/text.h"
#include "ipc/wire/frame.h"
#include "policy/enforce/environment.h"
#include "policy/enforce/exec_lists.h"
#include "policy/enforce/places.h"
#include "policy/enforce/policy.h"
#include "policy/enforce/privilege.h"
#include "workers/exec/agent.h"
#include "workers/exec/base/export.h"
#include "workers/exec/confine/caches.h"
#include "workers/exec/confine/descendants.h"
#include "workers/exec/confine/hidden.h"
#include "workers/exec/confine/tier.h"
#include "workers/exec/confine/tmpdir.h"
#include "workers/exec/directories.h"
#include "workers/exec/environment.h"
#include "workers/exec/observed.h"
#include "workers/exec/open_dump.h"
#include "workers/exec/resolver/resolver.h"
#include "workers/exec/run.h"
#include "workers/pg/pg.h"

/* Receives a frame, and fails unless it has that verb. The outer process parses no JSON. */
static bool expect(struct task *t, int channel, enum role from, enum verb verb, struct frame *frame)
{
	const bool is_confined = verb != VERB_GUARD_PATHS;

	return ((is_confined ? frame_receive : frame_receive_blob)(channel, frame) &&
		frame->verb == verb && policy_accepts(ROLE_EXEC, from, verb)) ||
	       fail(t, E_WORKER_FAILED, "the exec worker got no %s", verb_name(t, verb));
}

static void export(const char *name, const char *value)
{
	if (value && setenv(name, value, 1) != 0)
		die("out of memory");
}

/* Exports each option as libpq's variable, so a program that takes no URL connects the same way. */
static void export_options(struct task *t, const json_object *options)
{
	if (!options)
		return;
	json_object_object_foreach(options, key, value) {
		const char *variable = pg_option_variable(t, key);

		if (variable)
			export(variable, json_object_get_string(value));
	}
}

/* Returns the variables of this environment that the sandbox's URL would set to the same value. */
static json_object *connection_unchanged(struct task *t, const struct frame *credential)
{
	const json_object *options = get_typed(credential->body, "options", json_type_object);
	json_object *names = task_array(t);

	if (!options)
		return names;
	json_object_object_foreach(options, key, value) {
		const char *variable = pg_option_variable(t, key);
		const char *ours = variable ? getenv(variable) : NULL;

		/* The request may yet ask for a container's host. */
		if (ours && !text_equal(key, "host") &&
		    text_equal(ours, json_object_get_string(value)))
			push_string(names, variable);
	}
	return names;
}

/* The frame's secret is the password, the URL and, if there is one, the URL for containers. */
static const char *secret_part(const struct secret *secret, int index)
{
	const char *part = secret_reveal(secret), *end = part + secret_len(secret);

	while (index-- > 0 && part < end)
		part += strlen(part) + 1;
	return part < end ? part : NULL;
}

/*
 * Puts the server's own client programs first on PATH, since the system's pg_dump may be too old
 * for a server that we installed.
 */
static void prepend_to_path(struct task *t, const char *folder)
{
	const char *path = getenv("PATH");

	if (folder && !strchr(folder, ':'))
		export("PATH",
		       task_printf(t, "%s:%s", folder, path && path[0] ? path : "/usr/bin:/bin"));
}

/* Sets each of those variables to the sandbox's URL, with an extra database in place of its own. */
static bool export_extras(struct task *t, const char *url, const struct command_credential *granted,
			  const struct exec_args *args)
{
	const char *own = task_printf(t, "/%s", get_string(granted->options.object, "dbname"));
	const char *at = strstr(strchr(url, '@') ? strchr(url, '@') : url, own);

	for (size_t i = 0; i < json_count(args->extra_names.items); i++) {
		const char *variable = json_string_at(args->extra_names.items, i);
		const char *name = json_string_at(granted->extras.items, i);

		if (!env_name_check(t, variable))
			return false;
		if (json_has_string(args->env_names.items, variable))
			return fail(t, E_INVALID_ENV_ALIAS,
				    "%s cannot hold both the sandbox's URL and an extra database",
				    variable);
		if (!at || !name)
			return fail(t, E_WORKER_FAILED, "there is no extra database for %s",
				    variable);
		export(variable,
		       task_printf(t, "%.*s/%s%s", (int)(at - url), url, name, at + strlen(own)));
	}
	return true;
}

static bool export_project_env(struct task *t, const json_object *env)
{
	if (!project_env_check(t, env))
		return false;
	json_object_object_foreach(env, name, value) {
		export(name, project_env_expand(t, json_object_get_string(value)));
	}
	return true;
}

/*
 * Sets the variables through which the command connects: DATABASE_URL and libpq's. `secrets` is
 * filled with what output must not show; it borrows from the frame and the task.
 */
static bool connection_export(struct task *t, int front, struct watch *watch,
			      const struct frame *credential,
			      const struct command_credential *granted,
			      const struct exec_args *args, struct secrets *secrets)
{
	const char *url = credential->secret
				  ? secret_part(credential->secret, args->local_container ? 2 : 1)
				  : NULL;
	json_object *options = granted->options.object;

	if (!url || !strchr(url, ':'))
		return fail(t, E_LOCAL_CONTAINER_UNAVAILABLE,
			    "the sandbox's server is not on this machine's loopback");
	if (args->observed && !(url = observed_divert(t, front, watch, args, url, &options)))
		return false;
	const char *app_url =
		args->url_scheme ? task_printf(t, "%s%s", args->url_scheme, strchr(url, ':')) : url;

	*secrets = (struct secrets){ { url, app_url == url ? NULL : app_url },
				     secret_part(credential->secret, 0) };
	export_options(t, options);
	if (args->local_container)
		export("PGHOST", "host.docker.internal");
	prepend_to_path(t, granted->clients);
	export("PGPASSWORD", secrets->password);
	export("DATABASE_URL", app_url);
	export("PGSANDBOX_DATABASE_URL", url);
	if (args->project_env.object && !export_project_env(t, args->project_env.object))
		return false;
	for (size_t i = 0; i < json_count(args->env_names.items); i++) {
		if (!env_name_check(t, json_string_at(args->env_names.items, i)))
			return false;
		export(json_string_at(args->env_names.items, i), app_url);
	}
	return export_extras(t, app_url, granted, args);
}

/* Reports only the variables whose values the command will really lack. */
static void drop_variables(struct task *t, const struct frame *credential, const struct plan *plan,
			   bool inherit)
{
	const json_object *unchanged = connection_unchanged(t, credential);
	const json_object *dropped =
		environment_filter(t, inherit, plan->agent ? plan->agent->variables : NULL);
	json_object *names = put_array(t->result, "droppedVariables");

	for (size_t i = 0; i < json_count(dropped); i++)
		if (!json_has_string(unchanged, json_string_at(dropped, i)))
			push_string(names, json_string_at(dropped, i));
}

/* Runs in the inner process: reports the tier, then runs the command that the front sends. */
static void serve(struct task *launch, int front, int admin, struct watch *watch, bool inherit)
{
	AUTO_FRAME struct frame credential = { 0 };
	AUTO_FRAME struct frame request = { 0 };
	AUTO_TASK struct task t = task_new();
	struct secrets secrets;
	struct streams streams;
	const bool granted = expect(launch, admin, ROLE_ADMIN, VERB_CREDENTIAL, &credential);
	const char *token = watch->plan->agent ? agent_make_token(launch, watch->plan) : NULL;

	close(admin);
	drop_variables(launch, &credential, watch->plan, inherit);
	put_string(launch->result, "isolation", tier_names[watch->tier]);
	frame_reply(front, launch, NULL);
	if (!granted || !expect(&t, front, ROLE_FRONT, VERB_RUN_COMMAND, &request))
		return;
	struct exec_args *args = params_decode(&t, &exec_params, request.body);
	const struct command_credential *grant =
		params_decode(&t, &command_credential_params, credential.body);

	directories_export(&t, watch->plan, watch->tier);
	if (args && grant && command_check_bounds(&t, args->command.items) &&
	    url_scheme_check(&t, args->url_scheme) &&
	    connection_export(&t, front, watch, &credential, grant, args, &secrets) &&
	    (!token || agent_export(&t, watch, args, token))) {
		if (!streams_open(&t, &streams, args, &request.fds, &secrets) ||
		    !run_command(&t, front, args, &streams, watch, &grant->rights))
			descendants_kill();
		streams_close(&streams);
	}
	/* The outer process removes the rest; after a time-out, all, since the reply is then
	 * urgent. */
	if (get(t.result, "exitCode"))
		file_remove_contents(AT_FDCWD, watch->plan->tmp);
	frame_reply(front, &t, NULL);
}

/* Tells doctor which tier works, by confining a child in an empty directory. */
static int report_tier(int front, const json_object *root_only)
{
	AUTO_TASK struct task t = task_new();
	const char *tmp = getenv("TMPDIR");
	char *dir = tmpdir_template(&t, tmp && tmp[0] == '/' ? tmp : "/tmp");
	struct plan plan;
	struct destinations allowed;
	struct watch watch = { &plan, TIER_NAMESPACES, &allowed };
	pid_t inner = -1;

	if (!mkdtemp(dir)) {
		task_set_error(&t, E_ISOLATION_UNAVAILABLE, "cannot make %s: %s", dir,
			       strerror(errno));
		task_set_hint(&t, "Set TMPDIR to a directory that you can write to.");
	} else if (destinations_read(&t, &(struct buf){ 0 }, &allowed) &&
		   plan_make(&t, path_resolve(&t, dir), &(struct buf){ 0 }, root_only, &plan)) {
		caches_plan(&t, &plan, false);
		if ((inner = tier_fork(&t, &plan, &watch.tier)) == 0) {
			put_bool(t.result, "anyNetwork", allowed.any);
			if (watch_confine_child(&t, &watch, &watch.filter))
				put_string(t.result, "isolation", tier_names[watch.tier]);
			frame_reply(front, &t, NULL);
			_exit(0);
		}
		if (inner > 0)
			waitpid(inner, NULL, 0);
		file_remove_tree(AT_FDCWD, plan.run_dir);
	}
	rmdir(dir);
	if (inner < 0)
		frame_reply(front, &t, NULL);
	return 0;
}

/* Receives the front's first frame, which is no JSON. Returns false if it is none that we take. */
static bool receive_launch(int front, struct frame *launch)
{
	return frame_receive_blob(front, launch) &&
	       policy_accepts(ROLE_EXEC, ROLE_FRONT, launch->verb) &&
	       (launch->verb == VERB_LAUNCH || launch->verb == VERB_LAUNCH_TO_CHECK ||
		launch->verb == VERB_TRY_TIER || launch->verb == VERB_LAUNCH_TO_OPEN ||
		launch->verb == VERB_LAUNCH_TO_EXPORT);
}

/* Leaves the outer process only what it needs to wait for the inner one, and to clean up. */
static void confine_outer(struct task *t, const struct plan *plan, pid_t inner)
{
	environment_wipe();
	if (privilege_forbid_gain(t) && privilege_keep_only(t, exec_outer_capabilities) &&
	    policy_tighten(t, ROLE_EXEC, plan->agent ? "agent-wait" : "wait"))
		return;
	kill(inner, SIGKILL);
	log_plain("pgsb-exec: %s", t->error.message);
}

/* Runs the inner process, and returns once it and all that it started have ended. */
static json_object *run_inner(struct task *t, int front, int admin, int leases, struct plan *plan,
			      const struct destinations *allowed, bool inherit)
{
	struct watch watch = { plan, TIER_NAMESPACES, allowed, -1, { front, leases, -1 } };
	int for_resolver = -1;
	struct logins *logins = plan->agent ? agent_home_fill(t, plan) : NULL;
	const pid_t inner =
		(logins || !plan->agent) && resolver_make_channel(t, &watch.resolver, &for_resolver)
			? tier_fork(t, plan, &watch.tier)
			: -1;

	if (inner == 0) {
		close(for_resolver);
		serve(t, front, admin, &watch, inherit);
		_exit(0);
	}
	close(admin);
	close(leases);
	close_at(&watch.resolver);
	if (inner < 0)
		frame_reply(front, t, NULL);
	/* The command need not wait for this. If there is no resolver, it reaches nothing by name.
	 */
	const pid_t resolver = inner > 0 && watch_restricts_network(&watch)
				       ? resolver_start(allowed, for_resolver)
				       : -1;

	close_at(&for_resolver);
	json_object *expired = caches_expire(t, plan);

	if (inner > 0) {
		confine_outer(t, plan, inner);
		if (logins)
			agent_await(inner, logins);
		else
			waitpid(inner, NULL, 0);
	}
	/* Usually it is our only child, and then no search for others is needed. */
	if (resolver > 0 && kill(resolver, SIGKILL) == 0)
		waitpid(resolver, NULL, 0);
	descendants_kill();
	return expired;
}

/* Has an inner process write the tree of a check's base, and removes it once that has ended. */
static void run_export(struct task *t, int front, struct plan *plan)
{
	enum tier tier = TIER_NAMESPACES;
	int shared = -1;

	caches_plan(t, plan, false);
	const pid_t inner = export_prepare(t, plan, &shared) ? tier_fork(t, plan, &tier) : -1;

	if (inner <= 0)
		frame_reply(front, t, NULL);
	if (inner == 0) {
		environment_filter(t, false, NULL);
		export_serve(front, plan, shared);
		_exit(0);
	}
	if (inner > 0) {
		confine_outer(t, plan, inner);
		waitpid(inner, NULL, 0);
	}
	descendants_kill();
	file_remove_tree(AT_FDCWD, plan->run_dir);
}

bool exec_check_destinations(struct task *t)
{
	struct destinations allowed;

	return destinations_read(t, &(struct buf){ 0 }, &allowed);
}

int exec_main(int front, int admin, int leases, bool inherit)
{
	AUTO_TASK struct task t = task_new();
	AUTO_FRAME struct frame launch = { 0 };
	AUTO_FRAME struct frame guards = { 0 };
	struct destinations allowed;
	struct plan plan;
	/* This takes a while, so it is done while the admin worker finds the sandbox. */
	const json_object *root_only = hidden_find_root_only(&t);
	const bool launched = receive_launch(front, &launch) ||
			      fail(&t, E_WORKER_FAILED, "the exec worker got no launch");

	if (launched && launch.verb == VERB_TRY_TIER)
		return report_tier(front, root_only);
	if (launched && launch.verb == VERB_LAUNCH_TO_OPEN) {
		open_dump(front, &launch.blob, root_only);
		return 0;
	}
	const char *repo = launched && expect(&t, admin, ROLE_ADMIN, VERB_GUARD_PATHS, &guards)
				   ? places_find_repo(&t, buf_str(&launch.blob))
				   : NULL;

	if (!repo || !destinations_read(&t, &guards.blob, &allowed) ||
	    !plan_make(&t, repo, &guards.blob, root_only, &plan)) {
		frame_reply(front, &t, NULL);
		return 1;
	}
	/* If the command kills the inner process, its orphans become our children. */
	prctl(PR_SET_CHILD_SUBREAPER, 1L, 0L, 0L, 0L);
	if (launch.verb == VERB_LAUNCH_TO_EXPORT) {
		run_export(&t, front, &plan);
		return 0;
	}
	plan.keeps_repo = launch.verb == VERB_LAUNCH_TO_CHECK;
	caches_plan(&t, &plan, true);
	const json_object *expired = run_inner(&t, front, admin, leases, &plan, &allowed, inherit);

	file_remove_tree(AT_FDCWD, plan.run_dir);
	if (plan.replaced)
		unlinkat(AT_FDCWD, plan.replaced, AT_REMOVEDIR); /* only if it is empty */
	/* If the inner process died without a reply, this tells the front that all is cleaned up.
	 */
	close(front);
	if (plan.replaced)
		caches_remove_replaced(&t, &plan);
	for (size_t i = 0; i < json_count(expired); i++)
		file_remove_tree(AT_FDCWD, json_string_at(expired, i));
	return 0;
}
