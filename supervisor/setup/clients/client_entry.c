#include "supervisor/setup/clients/client_entry.h"

#include <stdlib.h>
#include <string.h>

#include "ipc/base/home.h"
#include "ipc/base/text.h"
#include "ipc/wire/launch_limits.h"
#include "ipc/wire/sealed.h"
#include "policy/enforce/programs.h"
#include "supervisor/setup/clients/url_store.h"

#define BRIEF_FLAG "--brief"
#define VERSION_VARIABLE "PGSANDBOX_POSTGRES_VERSION"

/* One edit of a client's file. */
struct edit {
	const struct client_entry_request *request;
	const struct client_file *file;
	struct client_entry old;
	const char *moved_url_file; /* where the old entry's inline admin URL is now; or NULL */
};

static void set_variable(json_object *env, const char *name, const char *value)
{
	if (value)
		put_string(env, name, value);
	else
		json_object_object_del(env, name);
}

/* Copies setup's own settings into the entry, since a client passes on few variables. */
static void copy_settings(struct task *t, const struct client_entry_request *request,
			  json_object *env)
{
	static const char *const host_policy[] = { "PGSANDBOX_ALLOWED_ADMIN_HOSTS",
						   "PGSANDBOX_ALLOW_EXTERNAL_ADMIN_URL" };

	if (!text_blank(getenv("PGSANDBOX_HOME")))
		set_variable(env, "PGSANDBOX_HOME", home_state_dir(t));
	if (!text_blank(getenv(INSTALL_DIR)) && !request->url_file)
		set_variable(env, INSTALL_DIR, programs_setting(t, INSTALL_DIR));
	for (size_t i = 0; request->url_file && i < COUNT_OF(host_policy); i++)
		if (!text_blank(getenv(host_policy[i])))
			set_variable(env, host_policy[i], getenv(host_policy[i]));
}

/* Stores the values of --allow-network or --allow-read, if there are any, in their variable. */
static void set_allowance(struct task *t, json_object *env, const char *name, char *const *values,
			  bool are_paths)
{
	AUTO_BUF struct buf list = { 0 };

	for (; values && *values; values++) {
		const char *path = are_paths ? home_try_expand(t, *values) : NULL;

		if (path && strpbrk(path, ":,"))
			task_warn(t,
				  "%s cannot hold %s, which has a colon or a comma, so commands "
				  "may not read it.",
				  name, path);
		else
			buf_join(&list, ",", path ? path : *values);
	}
	if (list.len > 0)
		set_variable(env, name, list.data);
}

static struct client_entry compose(struct task *t, const struct client_entry_request *request,
				   const json_object *old_env)
{
	const struct client_entry entry = { request->command, task_array(t), task_object(t) };

	push_string(entry.args, "mcp");
	push_string(entry.args, BRIEF_FLAG);
	put_all(entry.env, old_env);
	set_variable(entry.env, SEALED_ADMIN_URL, NULL);
	set_variable(entry.env, SEALED_ADMIN_URL_FILE, request->url_file);
	set_variable(entry.env, VERSION_VARIABLE, request->postgres_version);
	set_allowance(t, entry.env, "PGSANDBOX_EXEC_NETWORK", launch_limits.allowed_network, false);
	set_allowance(t, entry.env, "PGSANDBOX_EXEC_READ_PATHS", launch_limits.allowed_reads, true);
	copy_settings(t, request, entry.env);
	return entry;
}

static bool write_entry(struct task *t, struct buf *bytes, void *context)
{
	struct edit *edit = context;

	if (!entry_read(t, edit->file, bytes, edit->request->name, &edit->old))
		return false;
	const struct client_entry entry = compose(t, edit->request, edit->old.env);
	const char *url = entry_inline_url(&edit->old);

	/* Store an inline URL before the file is replaced, since this may be its only copy. */
	return entry_write(t, edit->file, bytes, edit->request->name, &entry) &&
	       entry_add_timeout(t, edit->file, bytes, edit->request->name) &&
	       (!url || (edit->moved_url_file = url_store_keep(t, url, edit->request->dry_run)));
}

static void warn_of_losses(struct task *t, const struct edit *edit)
{
	const struct client_entry_request *request = edit->request;
	const char *path = edit->file->path,
		   *no_longer = request->dry_run ? "would no longer" : "no longer";
	const char *url_file = edit->moved_url_file
				       ? edit->moved_url_file
				       : get_string(edit->old.env, SEALED_ADMIN_URL_FILE);

	if (edit->moved_url_file && request->dry_run)
		task_warn(t,
			  "%s holds an admin URL, which would move to a file in the state "
			  "directory; the entry would use %s.",
			  path, request->url_file ? "--admin-url" : "the managed cluster");
	else if (url_file && !text_equal(url_file, request->url_file))
		task_warn(t,
			  "%s %s uses its earlier admin URL, which is kept in %s. To go back, give "
			  "setup that URL with --admin-url.",
			  path, no_longer, strstr(url_file, "://") ? "no file" : url_file);
	if (!request->postgres_version && get(edit->old.env, VERSION_VARIABLE))
		task_warn(t, "%s %s names a Postgres version; --postgres-version sets one.", path,
			  no_longer);
	const size_t usual_args = 1 + json_has_string(edit->old.args, BRIEF_FLAG);

	if (!edit->moved_url_file &&
	    (json_count(edit->old.args) > usual_args || !entry_args_are_ours(edit->old.args)))
		task_warn(t, "%s %s has its own command and arguments in that entry.", path,
			  no_longer);
	if (get(edit->old.env, "PGSANDBOX_CONFIG"))
		task_warn(t, "%s sets PGSANDBOX_CONFIG, so that file decides which server is used.",
			  path);
}

bool client_entry_install(struct task *t, const struct client_entry_request *request,
			  const struct client_file *file, enum change *change)
{
	struct edit edit = { request, file };

	if (!user_file_edit(t, &(struct user_file){ file->path, file->project, file->lock },
			    request->dry_run, write_entry, &edit, change))
		return false;
	warn_of_losses(t, &edit);
	return true;
}

/*
 * Whether the old command was written to suit other machines too, as in a committed file: it uses a
 * variable, or is a bare name that finds this executable on PATH.
 */
static bool is_portable(struct task *t, const struct edit *edit)
{
	const char *old = edit->old.command;
	struct stat theirs, ours;

	return strstr(old, "${") ||
	       (edit->file->project && !strchr(old, '/') && clients_find_program(t, old, &theirs) &&
		clients_find_program(t, edit->request->command, &ours) &&
		theirs.st_dev == ours.st_dev && theirs.st_ino == ours.st_ino);
}

static bool write_command(struct task *t, struct buf *bytes, void *context)
{
	struct edit *edit = context;

	if (!entry_read(t, edit->file, bytes, edit->request->name, &edit->old))
		return false;
	const struct client_entry entry = { edit->request->command, edit->old.args, edit->old.env };

	if (!edit->old.command || text_equal(edit->old.command, entry.command) ||
	    (!edit->request->command_is_given && is_portable(t, edit)))
		return true;
	if (entry_args_are_ours(entry.args))
		return entry_write(t, edit->file, bytes, edit->request->name, &entry);
	task_warn(t, "%s starts pgsandbox through another program, so its command stays.",
		  edit->file->path);
	return true;
}

bool client_entry_refresh(struct task *t, const struct client_entry_request *request,
			  const struct client_file *file, bool *found, enum change *change)
{
	const struct user_file target = { file->path, file->project, file->lock };
	struct edit edit = { request, file };
	const bool ok = user_file_edit(t, &target, request->dry_run, write_command, &edit, change);

	*found = edit.old.command != NULL;
	return ok;
}

const char *client_entry_example(struct task *t, const struct client_entry_request *request,
				 const struct client_file *file)
{
	AUTO_BUF struct buf text = { 0 };
	const struct client_entry entry = compose(t, request, task_object(t));
	const bool written = entry_write(t, file, &text, request->name, &entry) &&
			     entry_add_timeout(t, file, &text, request->name);

	return task_printf(t, "%s", written ? text.data : "");
}
