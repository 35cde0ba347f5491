#include "supervisor/front/client/project.h"

#include <limits.h>
#include <string.h>

#include "ipc/args/exec.h"
#include "ipc/base/text.h"
#include "ipc/base/timeouts.h"
#include "supervisor/front/client/link.h"

static json_object *ask(struct call *c, struct link *link, const struct frame *request,
			struct buf *blob)
{
	link_send(link, request);
	const enum wait outcome = link_wait(link, c->cancel_fd, now_ms() + REPO_TIMEOUT_MS);

	if (outcome == WAIT_READY)
		return link_receive(&c->task, link, blob);
	link_kill(link);
	if (outcome == WAIT_CANCELLED)
		task_set_error(&c->task, E_CANCELLED, "the call was cancelled");
	else
		task_set_error(&c->task, E_WORKER_FAILED, "reading the repository took over %d s",
			       REPO_TIMEOUT_MS / 1000);
	return NULL;
}

/* Fills `project` from a reply, which is checked since the worker has parsed untrusted files. */
static bool decode_project(struct task *t, json_object *reply, struct project *project)
{
	const struct project_args *found = params_decode(t, &project_params, reply);

	if (!found || !project_check_url(t, &found->settings) ||
	    !env_names_check(t, found->needs.extra_databases.items))
		return false;
	if (found->postgres_version &&
	    !text_equal(found->postgres_version, project_major(t, found->postgres_version)))
		return fail(t, E_WORKER_FAILED, "the repo worker's version is not a major");
	project->migration_command = found->settings.migration_command.items;
	project->seed_command = found->settings.seed_command.items;
	project->command_directory = found->command_directory;
	project->migration_paths = found->settings.migration_paths.items;
	project->needs = found->needs;
	project->checks = found->checks;
	project->env = found->env.object;
	project->stored = reply;
	project->url_env = found->settings.url_env;
	project->url_scheme = found->settings.url_scheme;
	project->postgres_version = found->postgres_version;
	project->version_source = found->version_source;
	return true;
}

/* Starts a repo worker, sends it `launch_verb` and `request`, and returns the second reply. */
static json_object *ask_new_worker(struct call *c, enum verb launch_verb, const char *repo_path,
				   const struct frame *request, struct buf *real_path)
{
	AUTO_FRAME struct frame launch = { .verb = launch_verb };
	json_object *reply = NULL;
	struct link link;

	if (!link_open(&c->task, ROLE_REPO, &link))
		return NULL;
	buf_add_str(&launch.blob, repo_path);
	if (ask(c, &link, &launch, real_path))
		reply = ask(c, &link, request, NULL);
	link_close(&link);
	return reply;
}

/* Fills `project` from a new repo worker's reply to `request`. */
static bool ask_for_project(struct call *c, enum verb launch_verb, const char *repo_path,
			    const struct frame *request, struct project *project)
{
	AUTO_BUF struct buf path = { 0 };
	json_object *reply = ask_new_worker(c, launch_verb, repo_path, request, &path);

	if (!reply)
		return false;
	if (buf_str(&path)[0] != '/' || strnlen(buf_str(&path), PATH_MAX) != path.len)
		return fail(&c->task, E_WORKER_FAILED, "the repo worker gave no path");
	*project = (struct project){ .path = task_strdup(&c->task, buf_str(&path)) };
	return decode_project(&c->task, reply, project);
}

/* An inferred version is never stored, since it would go stale when the image changes. */
bool project_infer_version(struct call *c, struct project *project)
{
	struct task *t = &c->task;
	const struct frame request = { .verb = VERB_INFER_VERSION, .body = task_object(t) };
	struct project inferred;

	if (project->postgres_version)
		return true;
	if (ask_for_project(c, VERB_LAUNCH_TO_INFER, project->path, &request, &inferred)) {
		project->postgres_version = inferred.postgres_version;
		project->version_source = inferred.version_source;
	} else if (t->error.code != E_CANCELLED) {
		task_warn(t, "No Postgres version was inferred: %s.", t->error.message);
		task_clear_error(t);
	}
	return t->error.code == E_NONE;
}

bool project_read(struct call *c, const char *repo_path, struct project *project)
{
	const struct frame request = { .verb = VERB_READ_PROJECT, .body = task_object(&c->task) };

	return ask_for_project(c, VERB_LAUNCH, repo_path, &request, project);
}

const json_object *project_detect(struct call *c, const char *repo_path, const char *wanted)
{
	struct task *t = &c->task;
	const struct frame request = { .verb = VERB_DETECT_MIGRATOR, .body = task_object(t) };
	AUTO_BUF struct buf path = { 0 };

	put_string(request.body, "migrator", wanted);
	const json_object *reply =
		ask_new_worker(c, VERB_LAUNCH_TO_INFER, repo_path, &request, &path);

	return reply && params_decode(t, &project_params, get(reply, "values")) ? reply : NULL;
}

bool project_write(struct call *c, const char *repo_path, json_object *changes,
		   struct project *project)
{
	const struct frame request = { .verb = VERB_WRITE_PROJECT, .body = changes };

	return ask_for_project(c, VERB_LAUNCH_TO_WRITE, repo_path, &request, project) &&
	       project_infer_version(c, project);
}

void project_add_needs(const struct project *project, json_object *request)
{
	const struct project_needs *needs = &project->needs;

	if (needs->superuser && !get(request, "superuser"))
		put_bool(request, "superuser", true);
	if (needs->allow_create_database && !get(request, "allowCreateDatabase"))
		put_bool(request, "allowCreateDatabase", true);
	if (!needs->extensions.items)
		return;
	json_object *both = json_new_array(); /* the request's array may be the call's input */

	push_all(both, get(request, "extensions"));
	for (size_t i = 0; i < json_count(needs->extensions.items); i++)
		if (!json_has_string(both, json_string_at(needs->extensions.items, i)))
			push_string(both, json_string_at(needs->extensions.items, i));
	put(request, "extensions", both);
}

void project_explain_refusal(struct task *t, const struct project *project)
{
	const struct project_needs *needs = &project->needs;
	const enum error_code code = t->error.code;
	const char *key = NULL;

	if (needs->superuser &&
	    (code == E_DEDICATED_UNAVAILABLE || code == E_NOT_ALLOWED_OVER_HTTP))
		key = "superuser";
	else if (needs->allow_create_database && code == E_CREATE_DATABASE_NOT_ALLOWED)
		key = "allowCreateDatabase";
	else if (needs->extensions.items &&
		 (code == E_INVALID_EXTENSIONS || code == E_EXTENSION_NOT_ALLOWED ||
		  code == E_EXTENSION_SETUP_REQUIRED))
		key = "extensions";
	if (key)
		task_extend_error(t, "The repository asks for %s in " PROJECT_PATH ".", key);
}

static void close_files(void *link)
{
	link_close(link);
}

struct link *project_open_files(struct call *c, const char *repo_path)
{
	AUTO_FRAME struct frame launch = { .verb = VERB_LAUNCH_TO_HASH };
	AUTO_BUF struct buf path = { 0 };
	struct link *link = task_alloc(&c->task, 1, sizeof(*link));

	if (!link_open(&c->task, ROLE_REPO, link))
		return NULL;
	task_own(&c->task, link, close_files);
	buf_add_str(&launch.blob, repo_path);
	return ask(c, link, &launch, &path) ? link : NULL;
}

json_object *project_ask_files(struct call *c, struct link *files, enum verb verb,
			       json_object *request)
{
	return ask(c, files, &(struct frame){ verb, request }, NULL);
}

void project_warn_of_version(struct task *t, const struct project *project, const char *major)
{
	if (project->postgres_version && !text_equal(project->postgres_version, major))
		task_warn(t, "The sandbox runs Postgres %s, but the repository asks for %s (%s).",
			  major, project->postgres_version, project->version_source);
}
