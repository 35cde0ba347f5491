/* `pgsandbox setup`: prepares Postgres, and tells MCP clients how to start pgsandbox. */
#include <stdlib.h>
#include <string.h>

#include "ipc/base/home.h"
#include "ipc/base/path.h"
#include "ipc/base/text.h"
#include "ipc/base/utf8.h"
#include "ipc/wire/control.h"
#include "ipc/wire/sealed.h"
#include "supervisor/front/cli/command.h"
#include "supervisor/front/client/admin_pool.h"
#include "supervisor/setup/clients/client_entry.h"
#include "supervisor/setup/clients/skill.h"
#include "supervisor/setup/clients/url_store.h"

struct setup_args {
	const char *client;
	const char *scope;
	const char *name;
	const char *command;
	const char *postgres_version;
	bool skill;
	bool refresh;
	bool dry_run;
};

static const char *const scopes[] = { "user", "project", NULL };

static const struct param setup_rows[] = {
	{ PARAM("client", setup_args, client), .choices = client_choices,
	  .help = "The MCP client (-c); all is each one that is installed." },
	{ PARAM("scope", setup_args, scope), .choices = scopes,
	  .help = "Your own configuration, or that of the project in this directory (-s)." },
	{ PARAM("name", setup_args, name), .max = 64,
	  .help = "The entry's name, if not pgsandbox." },
	{ PARAM("command", setup_args, command), .max = KIB(4),
	  .help = "What the client runs, if not this executable by its absolute path." },
	{ PARAM("postgresVersion", setup_args, postgres_version), .max = 32,
	  .help = "The Postgres major that the entry uses by default." },
	{ PARAM("skill", setup_args, skill), .help = "Also install a short guide for agents." },
	{ PARAM("refresh", setup_args, refresh),
	  .help = "Only renew the command and the guide of the entries "
		  "that exist, in every client and scope." },
	{ PARAM("dryRun", setup_args, dry_run),
	  .help = "Show what would be written; start and change nothing." },
	{ 0 }
};

struct setup {
	const struct invocation *in;
	const struct setup_args *args;
	struct task *t;
	struct client_entry_request entry;
	const struct secret *url; /* of --admin-url, or NULL */
	json_object *files;	  /* the result's array of that name */
	unsigned failures;
	bool disk_full;
	bool changed;
};

static bool is_utf8(const char *text)
{
	return utf8_valid_len(text, strlen(text)) == strlen(text);
}

static bool choose_command(struct setup *s)
{
	const char *given = s->args->command, *state = home_state_dir(s->t);

	s->entry.command_is_given = given != NULL;
	if (given)
		s->entry.command = strchr(given, '/') ? home_expand(s->t, given) : given;
	else
		s->entry.command = task_own(s->t, realpath("/proc/self/exe", NULL), free);
	if (!s->entry.command) {
		task_set_error(s->t, E_INVALID_ARGUMENTS, "cannot find this executable's path");
		return with_hint(s->t, "Give it with --command.");
	}
	return state && ((is_utf8(s->entry.command) && is_utf8(state)) ||
			 fail(s->t, E_INVALID_CONFIG,
			      "a client's file cannot name %s or %s, unless both are UTF-8",
			      s->entry.command, state));
}

static bool check_version(struct setup *s)
{
	const char *given = s->args->postgres_version;
	char *end = NULL;

	if (!given)
		return true;
	const long major = strtol(given, &end, 10);

	s->entry.postgres_version = task_printf(s->t, "%ld", major);
	return (major >= POSTGRES_MIN_MAJOR && major <= POSTGRES_MAX_MAJOR &&
		(!*end || *end == '.')) ||
	       fail(s->t, E_INVALID_ARGUMENTS,
		    "--postgres-version must be a major version from %d on", POSTGRES_MIN_MAJOR);
}

static bool check_url(const struct setup *s)
{
	const char *url = s->url ? secret_reveal(s->url) : NULL;

	return !url ||
	       ((text_starts(url, "postgres://") || text_starts(url, "postgresql://")) &&
		!strpbrk(url, "\r\n") && is_utf8(url)) ||
	       fail(s->t, E_INVALID_ARGUMENTS,
		    "--admin-url must be one line that starts with postgresql:// or postgres://");
}

/* Returns the files that --client and --scope select, ending with a zero row; NULL on failure. */
static const struct client_file *choose_files(const struct setup *s)
{
	const bool all = text_equal(s->args->client, "all");
	size_t choices = 0, count = 0;

	while (client_choices[choices])
		choices++;
	struct client_file *files = task_alloc(s->t, choices, sizeof(*files));

	for (const char *const *name = client_choices; *name; name++) {
		const struct client_file *file = clients_choose_file(s->t, *name, s->args->scope);

		if (file &&
		    (all ? clients_is_installed(s->t, *name) : text_equal(*name, s->args->client)))
			files[count++] = *file;
	}
	if (count > 0)
		return files;
	if (all)
		task_set_error(s->t, E_INVALID_ARGUMENTS, "found no MCP client with a %s scope",
			       s->args->scope);
	else
		task_set_error(s->t, E_INVALID_ARGUMENTS, "%s has no %s scope", s->args->client,
			       s->args->scope);
	task_set_hint(s->t, all ? "Name one with --client." : "Use --scope user.");
	return NULL;
}

/* Starts the managed cluster, after installing Postgres if it is missing. */
static bool start_cluster(const struct setup *s)
{
	json_object *request = task_object(s->t);

	put_string(request, "postgresVersion", s->entry.postgres_version);
	put_string(request, "action", "start");
	put_bool(request, "installMissing", true);
	json_object *cluster = admin_ask_long(s->in->call, VERB_LOCAL, request);

	if (!cluster)
		return false;
	put(s->t->result, "postgres", json_object_get(cluster));
	if (get_string(cluster, "installedPackage"))
		command_say(s->in, "Installed: %s", get_string(cluster, "installedPackage"));
	command_say(s->in, "Local Postgres: running (profile %s, port %d)",
		    get_string(cluster, "profileName"), (int)get_int(cluster, "port"));
	return true;
}

/*
 * Warns if the admin worker refuses the settings. That is no error, since the entry may hold
 * settings, such as allowed hosts, that this shell lacks.
 */
static void check_settings(const struct setup *s)
{
	AUTO_TASK struct task probe = task_new();
	json_object *request = task_object(&probe);

	put_bool(request, "includeDiscoveredLocal", false);
	if (!admin_ask(&probe, s->in->call->cancel_fd, VERB_LIST_PROFILES, request))
		task_warn(s->t,
			  "The server may refuse these settings: %s. Set what it needs and run "
			  "setup again, or add that to the entry's env.",
			  probe.error.message);
}

static bool prepare_postgres(struct setup *s)
{
	if (!s->url) {
		AUTO_SECRET struct secret *set =
			sealed_get(s->in->console->sealed, SEALED_ADMIN_URL);

		if (set && secret_len(set) > 0)
			task_warn(s->t, "The entry uses the managed cluster, not " SEALED_ADMIN_URL
					"; give --admin-url for that server.");
		return s->args->dry_run || start_cluster(s);
	}
	s->entry.url_file = url_store_keep(s->t, secret_reveal(s->url), s->args->dry_run);
	if (s->entry.url_file && !s->args->dry_run)
		check_settings(s);
	return s->entry.url_file != NULL;
}

/* Prints one file's outcome, and adds it to the result. A failure stops no other file. */
static json_object *report(struct setup *s, struct task *outcome, const struct client_file *file,
			   const char *kind, const char *path, enum change change)
{
	static const char *const words[][2] = {
		[CHANGE_NONE] = { "unchanged", "unchanged" },
		[CHANGE_CREATES] = { "created", "would_create" },
		[CHANGE_UPDATES] = { "updated", "would_update" },
	};
	const struct error *error = &outcome->error;
	const char *action = error->code ? "failed" : words[change][s->args->dry_run];
	json_object *row = push_object(s->files);

	put_string(row, "action", action);
	put_string(row, "kind", kind);
	put_string(row, "client", file->client);
	put_string(row, "scope", file->scope);
	put_string(row, "path", path);
	command_say(s->in, "%s: %s %s %s", action, file->client, file->scope, path);
	if (error->code) {
		const bool has_advice = error->hint != error_kinds[E_INVALID_CONFIG].hint;

		put_string(row, "message", error->message);
		console_note("%s: %s%s%s", path, error->message, has_advice ? ". " : "",
			     has_advice ? error->hint : "");
		s->failures++;
		s->disk_full |= error->code == E_DISK_FULL;
	}
	s->changed |= !error->code && change != CHANGE_NONE;
	push_all(s->t->warnings, outcome->warnings);
	return row;
}

static void write_entry(struct setup *s, const struct client_file *file)
{
	AUTO_TASK struct task t = task_new();
	enum change change = CHANGE_NONE;
	const bool ok = client_entry_install(&t, &s->entry, file, &change);
	json_object *row = report(s, &t, file, "entry", file->path, change);

	if (ok && !s->args->dry_run)
		return;
	put_string(row, "entry", client_entry_example(&t, &s->entry, file));
	if (!ok)
		command_say(s->in, "The entry to add by hand:");
	command_say(s->in, "%s", get_string(row, "entry"));
}

static void write_skill(struct setup *s, const struct client_file *file)
{
	AUTO_TASK struct task t = task_new();
	enum change change = CHANGE_NONE;

	if (!file->skills) {
		task_warn(s->t, "%s reads no skills from disk, so it gets no guide.", file->client);
		return;
	}
	const struct user_file skill = skill_file(&t, file);

	skill_install(&t, &skill, s->args->dry_run, &change); /* report() shows any error */
	report(s, &t, file, "skill", skill.path, change);
}

static bool set_up(struct setup *s)
{
	const struct client_file *file = NULL;

	if (!check_version(s) || !check_url(s) || !(file = choose_files(s)) || !prepare_postgres(s))
		return false;
	for (; file->client; file++) {
		if (call_cancelled(s->in->call))
			return fail(s->t, E_CANCELLED, "setup was cancelled");
		write_entry(s, file);
		if (s->args->skill)
			write_skill(s, file);
	}
	return true;
}

/* Rewrites the client's guide if it exists. `seen` lists those done, since clients share some. */
static void refresh_skill(struct setup *s, const struct client_file *file, json_object *seen)
{
	if (!file->skills)
		return;
	const struct user_file skill = skill_file(s->t, file);

	if ((!path_exists(skill.path) && !skill_second_copy(s->t, &skill).path) ||
	    json_has_string(seen, skill.path))
		return;
	push_string(seen, skill.path);
	write_skill(s, file);
}

/* A file that is unreadable, or that never mentions the entry, is no reason to fail. */
static void refresh_file(struct setup *s, const struct client_file *file, json_object *skills)
{
	AUTO_TASK struct task t = task_new();
	AUTO_BUF struct buf bytes = { .wipe = true };
	enum change change = CHANGE_NONE;
	bool found = false;

	if (!user_file_read(&t, &(struct user_file){ file->path, file->project }, &bytes)) {
		task_warn(s->t, "Skipped %s: %s.", file->path, t.error.message);
		return;
	}
	if (!entry_is_mentioned(&bytes, s->entry.name) ||
	    (client_entry_refresh(&t, &s->entry, file, &found, &change) && !found))
		return;
	report(s, &t, file, "entry", file->path, change);
	refresh_skill(s, file, skills);
}

static bool refresh(struct setup *s)
{
	const json_object *given = s->in->call->input;
	const bool any_client = !get(given, "client") || text_equal(s->args->client, "all");
	json_object *skills = task_array(s->t);

	if (s->url || s->args->postgres_version || s->args->skill) {
		task_set_error(s->t, E_INVALID_ARGUMENTS,
			       "--refresh takes no --admin-url, --postgres-version or --skill");
		return with_hint(s->t, "Run setup without --refresh to change those.");
	}
	for (const struct client_file *file = clients_files(s->t); file->client; file++)
		if ((any_client || text_equal(file->client, s->args->client)) &&
		    (!get(given, "scope") || text_equal(file->scope, s->args->scope)))
			refresh_file(s, file, skills);
	if (json_count(s->files) == 0)
		command_say(s->in, "No client has an entry named %s.", s->entry.name);
	return true;
}

static bool setup_run(const struct invocation *in)
{
	struct task *t = &in->call->task;
	const struct setup_args *args = in->args;
	struct setup s = {
		in,
		args,
		t,
		.entry = { args->name ? args->name : CLIENT_ENTRY_NAME, .dry_run = args->dry_run },
		.url = task_own_secret(t, sealed_get(in->console->sealed, SEALED_ADMIN_URL_FLAG)),
		.files = put_array(t->result, "files"),
	};

	if (choose_command(&s) && (args->refresh ? refresh(&s) : set_up(&s)) && s.failures > 0) {
		task_set_error(t, s.disk_full ? E_DISK_FULL : E_INVALID_CONFIG,
			       "%u of %zu files could not be changed", s.failures,
			       json_count(s.files));
		task_set_hint(t, "Mend them and run setup again, or add the entry by hand.");
	}
	if (s.changed && !args->dry_run)
		command_say(
			in,
			"Restart the MCP client to load the entry; `pgsandbox doctor` checks it.");
	call_done(in->call, "Checked %zu client files.", json_count(s.files));
	in->call->has_result = s.failures > 0;
	return t->error.code == E_NONE;
}

const struct command command_setup = {
	.name = "setup",
	.help = "Prepare Postgres, and add pgsandbox to an MCP client. With --admin-url the entry "
		"uses that server, by a private file; without it, the managed cluster.",
	.params = &(const struct params){ setup_rows, sizeof(struct setup_args) },
	.has_envelope = true,
	.run = setup_run,
};
