/* `pgsandbox uninstall`: makes a plan of what to stop and remove, shows it, and carries it out. */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ipc/base/home.h"
#include "ipc/base/path.h"
#include "ipc/base/state_layout.h"
#include "ipc/base/text.h"
#include "ipc/wire/control.h"
#include "supervisor/front/cli/command.h"
#include "supervisor/setup/clients/entry_format.h"
#include "supervisor/setup/clients/skill.h"
#include "supervisor/setup/uninstall/installations.h"
#include "supervisor/setup/uninstall/owned_files.h"
#include "supervisor/setup/uninstall/stop_cluster.h"

#define OLD_SOCKETS "/tmp/pgsandbox-sockets" /* of PGSandbox 0.5.0, shared by all its homes */

struct uninstall_args {
	const char *server_name;
	bool yes;
	bool dry_run;
	bool keep_binaries;
	bool keep_client_config;
	bool keep_state;
	bool stop;
};

static const struct param uninstall_rows[] = {
	{ PARAM("yes", uninstall_args, yes), .help = "Do not ask first (-y)." },
	{ PARAM("dryRun", uninstall_args, dry_run), .help = "Only list what would be done." },
	{ PARAM("serverName", uninstall_args, server_name),
	  .help = "A further name of entries to remove; by default PGSANDBOX_MCP_SERVER_NAME." },
	{ PARAM("keepBinaries", uninstall_args, keep_binaries),
	  .help = "Keep the executable, its manual and its completions." },
	{ PARAM("keepClientConfig", uninstall_args, keep_client_config),
	  .help = "Keep the clients' entries and guides." },
	{ PARAM("keepState", uninstall_args, keep_state),
	  .help = "Keep the clusters' data, templates, snapshots, stored admin URLs and the "
		  "Postgres from conda-forge." },
	{ PARAM("stop", uninstall_args, stop), .preset = true,
	  .help = "Stop the managed clusters. The state stays if one is left running." },
	{ 0 }
};

enum action {
	ACTION_STOP,
	ACTION_REMOVE_ENTRY,
	ACTION_REMOVE,
	ACTION_REMOVE_POSTGRES,
	ACTION_PRUNE, /* remove a folder if it is empty */
	ACTION_PRUNE_STATE,
};

struct step {
	struct step *next;
	enum action action;
	const char *text; /* its line in the plan; NULL if it is not shown */
	const char *path;
	unsigned major;
	const struct client_file *file;
	const char *name;
};

struct plan {
	struct task *t;
	const struct uninstall_args *args;
	const char *state; /* without links */
	struct step *first;
	struct step **end;
	json_object *lines; /* the steps' texts */
};

/* Appends a step unless it repeats one, as happens where clients or scopes share a folder. */
static void add_step(struct plan *p, struct step step)
{
	if (step.text && json_has_string(p->lines, step.text))
		return;
	if (step.text)
		push_string(p->lines, step.text);
	*p->end = task_alloc(p->t, 1, sizeof(step));
	**p->end = step;
	p->end = &(*p->end)->next;
}

static void add_removal(struct plan *p, const char *path)
{
	add_step(p, (struct step){ .action = ACTION_REMOVE,
				   .text = task_printf(p->t, "remove %s", path),
				   .path = path });
}

static void add_removals(struct plan *p, const json_object *paths)
{
	for (size_t i = 0; i < json_count(paths); i++)
		add_removal(p, json_string_at(paths, i));
}

static void add_pruning(struct plan *p, const char *folder)
{
	add_step(p, (struct step){ .action = ACTION_PRUNE, .path = folder });
}

/* Plans to stop the clusters, and returns whether --no-stop leaves any running. */
static bool plan_stops(struct plan *p)
{
	bool left = false;

	for (unsigned major = 0; major <= POSTGRES_MAX_MAJOR; major++) {
		if (!owned_files_has_cluster(p->t, p->state, major))
			continue;
		const bool runs = stop_cluster_is_running(p->t, p->state, major);
		const char *text = task_printf(p->t, "stop the cluster in %s/%s", p->state,
					       state_cluster_dir(p->t, major));

		left |= runs && !p->args->stop;
		/* A client may start a stopped cluster while we wait for the answer. */
		if (p->args->stop)
			add_step(p, (struct step){ .action = ACTION_STOP,
						   .text = runs ? text : NULL,
						   .major = major });
	}
	return left;
}

static void plan_entry(struct plan *p, const struct client_file *file, const char *name)
{
	AUTO_TASK struct task t = task_new();
	AUTO_BUF struct buf bytes = { .wipe = true };
	struct client_entry entry = { 0 };

	if (user_file_read(&t, &(struct user_file){ file->path, file->project }, &bytes) &&
	    entry_is_mentioned(&bytes, name) && entry_read(&t, file, &bytes, name, &entry) &&
	    entry.command)
		add_step(p, (struct step){
				    .action = ACTION_REMOVE_ENTRY,
				    .text = task_printf(p->t, "remove the entry %s%s from %s", name,
							entry_inline_url(&entry)
								? ", with the admin URL in it,"
								: "",
							file->path),
				    .file = file,
				    .name = name });
	if (t.error.code == E_NONE)
		return;
	const char *warning = task_printf(p->t, "Skipped %s: %s. Remove our entry by hand.",
					  file->path, t.error.message);

	if (!json_has_string(p->t->warnings, warning))
		push_string(p->t->warnings, warning);
}

static void plan_skill(struct plan *p, const struct user_file *skill)
{
	AUTO_TASK struct task t = task_new();
	AUTO_BUF struct buf bytes = { 0 };

	if (!skill->path || !user_file_read(&t, skill, &bytes) || !skill_is_untouched(&bytes))
		return;
	const char *resolved = path_resolve(p->t, skill->path);

	add_removal(p, resolved);
	add_pruning(p, path_parent(p->t, resolved));
}

static void plan_clients(struct plan *p)
{
	const char *given = p->args->server_name;
	const char *const names[] = { given ? given : getenv("PGSANDBOX_MCP_SERVER_NAME"),
				      CLIENT_ENTRY_NAME, "pgsandbox-mcp" };

	for (const struct client_file *file = clients_files(p->t); file->client; file++) {
		for (size_t i = 0; i < COUNT_OF(names); i++)
			if (!text_blank(names[i]))
				plan_entry(p, file, names[i]);
		if (!file->skills)
			continue;
		const struct user_file skill = skill_file(p->t, file);
		const struct user_file second = skill_second_copy(p->t, &skill);

		plan_skill(p, &skill);
		plan_skill(p, &second);
	}
}

static void plan_old_sockets(struct plan *p, unsigned major)
{
	const char *sockets = owned_files_record_value(p->t, p->state, major, "socketDir");

	if (sockets && text_equal(path_parent(p->t, sockets), OLD_SOCKETS)) {
		add_pruning(p, sockets);
		add_pruning(p, OLD_SOCKETS);
	}
}

/* Plans to remove, without listing them, the files that stopping a cluster will create. */
static void plan_files_of_stop(struct plan *p, unsigned major)
{
	json_object *paths = task_array(p->t);

	if (owned_files_has_cluster(p->t, p->state, major))
		owned_files_find_missing(p->t, p->state, major, paths);
	for (size_t i = 0; i < json_count(paths); i++)
		add_step(p, (struct step){ .action = ACTION_REMOVE,
					   .path = json_string_at(paths, i) });
}

static void plan_installations(struct plan *p)
{
	const json_object *found = installations_find(p->t, p->state);

	for (size_t i = 0; i < json_count(found); i++)
		add_step(p, (struct step){ .action = ACTION_REMOVE_POSTGRES,
					   .text = task_printf(p->t, "remove the Postgres in %s",
							       json_string_at(found, i)),
					   .path = json_string_at(found, i) });
}

static void plan_telemetry_id(struct plan *p)
{
	const char *config = getenv("XDG_CONFIG_HOME");

	if (!(config = home_try_expand(p->t, config && config[0] == '/' ? config : "~/.config")))
		return;
	const char *folder = path_resolve(p->t, path_join(p->t, config, "pgsandbox"));
	const char *id = path_join(p->t, folder, "telemetry-id");

	if (path_exists(id)) {
		add_removal(p, id);
		add_pruning(p, folder);
	}
}

static void plan_state(struct plan *p)
{
	const char *home = home_try_expand(p->t, "~");
	json_object *paths = task_array(p->t);

	owned_files_find_state(p->t, p->state, paths);
	for (unsigned major = 0; major <= POSTGRES_MAX_MAJOR; major++) {
		plan_old_sockets(p, major);
		plan_files_of_stop(p, major);
	}
	plan_installations(p);
	add_removals(p, paths);
	if (json_count(paths) > 0)
		add_step(p, (struct step){ .action = ACTION_PRUNE_STATE, .path = p->state });
	if (!home || !text_equal(path_resolve(p->t, home), p->state))
		add_pruning(p, p->state);
	plan_telemetry_id(p);
}

static void make_plan(struct plan *p)
{
	const bool left_running = plan_stops(p);
	json_object *programs = task_array(p->t);

	if (!p->args->keep_client_config)
		plan_clients(p);
	if (left_running && !p->args->keep_state)
		task_warn(p->t, "%s stays, because a cluster is still running there.", p->state);
	else if (!p->args->keep_state)
		plan_state(p);
	if (!p->args->keep_binaries)
		owned_files_find_programs(p->t, programs);
	add_removals(p, programs);
}

static bool confirm(struct task *t, const struct console *console)
{
	static const char question[] = "Go on? This cannot be undone. [y/N] ";
	char answer[64] = "";

	for (size_t len = 0; len < sizeof(answer) - 1; len++) {
		struct pollfd fds[] = { { STDIN_FILENO, POLLIN, 0 },
					{ console->signals, POLLIN, 0 } };

		if ((len == 0 && !write_all(STDERR_FILENO, question, strlen(question))) ||
		    poll(fds, COUNT_OF(fds), -1) < 0 || fds[1].revents)
			answer[0] = '\0';
		else if (read(STDIN_FILENO, answer + len, 1) == 1 && answer[len] != '\n')
			continue;
		break;
	}
	const char *word = text_trim(answer);

	if (strcasecmp(word, "y") == 0 || strcasecmp(word, "yes") == 0)
		return true;
	task_set_error(t, E_CANCELLED, "nothing was removed");
	return with_hint(t, "Answer yes, or pass --yes.");
}

static bool remove_entry(struct task *t, struct buf *bytes, void *context)
{
	const struct step *step = context;

	return entry_remove(t, step->file, bytes, step->name);
}

/* Carries out a step. Only a cluster that will not stop is an error; the rest are warnings. */
static bool take_step(const struct plan *p, int cancel_fd, struct step *step)
{
	AUTO_TASK struct task t = task_new();
	const struct client_file *file = step->file;
	const char *problem = NULL;
	enum change change = CHANGE_NONE;

	switch (step->action) {
	case ACTION_STOP:
		return !stop_cluster_is_running(&t, p->state, step->major) ||
		       stop_cluster(p->t, cancel_fd, p->state, step->major);
	case ACTION_REMOVE_ENTRY:
		if (!user_file_edit(&t,
				    &(struct user_file){ file->path, file->project, file->lock },
				    false, remove_entry, step, &change))
			problem = t.error.message;
		break;
	case ACTION_REMOVE:
		if (!owned_files_remove(&t, step->path))
			problem = strerror(errno);
		break;
	case ACTION_REMOVE_POSTGRES:
		problem = installations_remove(&t, p->state, step->path);
		break;
	case ACTION_PRUNE:
		if (rmdir(step->path) != 0 && errno == ENOTEMPTY &&
		    text_equal(step->path, p->state))
			task_warn(p->t, "%s stays, with the files in it that are not ours.",
				  p->state);
		break;
	case ACTION_PRUNE_STATE:
		owned_files_prune_state(&t, step->path);
		break;
	}
	if (problem && step->text)
		task_warn(p->t, "Could not %s: %s.", step->text, problem);
	return true;
}

static bool carry_out(const struct invocation *in, const struct plan *p)
{
	for (size_t i = 0; i < json_count(p->lines); i++)
		command_say(in, "+ %s", json_string_at(p->lines, i));
	if (json_count(p->lines) == 0)
		return call_done(in->call, "Nothing to remove.");
	if (p->args->dry_run)
		return call_done(in->call, "Dry run: nothing was removed.");
	if (!p->args->yes && !confirm(p->t, in->console))
		return false;
	for (struct step *step = p->first; step; step = step->next) {
		if (call_cancelled(in->call))
			return fail(p->t, E_CANCELLED, "uninstall was cancelled part of the way");
		if (!take_step(p, in->call->cancel_fd, step))
			return false;
	}
	return call_done(in->call, "Done. Restart your MCP clients. The system's Postgres stays.");
}

static bool uninstall_run(const struct invocation *in)
{
	struct task *t = &in->call->task;
	const char *state = home_state_dir(t);

	if (!state)
		return false;
	struct plan p = { t,	in->args, path_resolve(t, state),
			  NULL, &p.first, put_array(t->result, "actions") };

	make_plan(&p);
	if (!carry_out(in, &p))
		return false;
	command_say(in, "%s", in->call->summary);
	return true;
}

const struct command command_uninstall = {
	.name = "uninstall",
	.help = "Stop the managed clusters, and remove our client entries, state and executable. "
		"It lists them and asks first.",
	.params = &(const struct params){ uninstall_rows, sizeof(struct uninstall_args) },
	.has_envelope = true,
	.run = uninstall_run,
};
