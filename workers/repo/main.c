/*
 * The worker receives a path, opens a few files, enters its policy, and serves one request; or
 * several, if it was launched to hash.
 */
#include "workers/repo/main.h"

#include <string.h>
#include <time.h>

#include "ipc/args/repo.h"
#include "ipc/base/path.h"
#include "ipc/wire/frame.h"
#include "policy/enforce/path_settings.h"
#include "policy/enforce/policy.h"
#include "workers/repo/detect/detect.h"
#include "workers/repo/files/tree.h"
#include "workers/repo/jobs.h"

struct job {
	enum verb launch;
	struct repo repo;
};

static bool find_hidden(struct task *t, struct repo *repo)
{
	json_object *named = task_array(t);

	if (!settings_read_hidden(t, repo->path, named))
		return false;
	repo->hidden = task_array(t);
	for (size_t i = 0; i < json_count(named); i++)
		path_add(repo->hidden, path_resolve(t, json_string_at(named, i)));
	return true;
}

/* Starts a job that may read any file of the repository: hashing, or inferring the version. */
static bool start_with_whole_repo(struct task *t, const char *given, struct job *job)
{
	struct repo *repo = &job->repo;

	if (!repo_open_root(t, given, false, repo) ||
	    (job->launch == VERB_LAUNCH_TO_HASH && !find_hidden(t, repo)))
		return false;
	const struct path_binding whole[] = { { "$REPOSITORY", repo->path }, { 0 } };

	if (job->launch == VERB_LAUNCH_TO_HASH)
		hash_prepare();
	else
		infer_prepare(t, repo);
	return policy_enter(t, ROLE_REPO, whole) && policy_tighten(t, ROLE_REPO, "hash");
}

static bool start(struct task *t, int front, struct job *job)
{
	static const struct path_binding here[] = { { "$PROJECT_DIRECTORY", "." }, { 0 } };
	AUTO_FRAME struct frame launch = { 0 };
	struct repo *repo = &job->repo;

	if (!frame_receive_blob(front, &launch) ||
	    (launch.verb != VERB_LAUNCH && launch.verb != VERB_LAUNCH_TO_WRITE &&
	     launch.verb != VERB_LAUNCH_TO_HASH && launch.verb != VERB_LAUNCH_TO_INFER) ||
	    strlen(buf_str(&launch.blob)) != launch.blob.len)
		return fail(t, E_WORKER_FAILED, "the repo worker got no path");
	job->launch = launch.verb;
	if (launch.verb == VERB_LAUNCH_TO_HASH || launch.verb == VERB_LAUNCH_TO_INFER)
		return start_with_whole_repo(t, buf_str(&launch.blob), job);
	if (!repo_open(t, buf_str(&launch.blob), launch.verb == VERB_LAUNCH_TO_WRITE, repo))
		return false;
	tzset(); /* or gmtime_r would open a file later */
	if (repo->writable)
		return policy_enter(t, ROLE_REPO, here) && policy_tighten(t, ROLE_REPO, "write");
	return policy_enter(t, ROLE_REPO, NULL) && policy_tighten(t, ROLE_REPO, "read");
}

static bool serve_files(struct task *t, const struct repo *repo, const struct frame *request)
{
	struct hash_args *args = params_decode(t, &hash_params, request->body);

	if (args && request->verb == VERB_LIST_INVENTORY)
		return inventory_list(t, repo, args);
	if (!args || (request->verb != VERB_READ_MIGRATION &&
		      !(args->paths.items = tree_expand(t, repo, args->paths.items))))
		return false;
	if (request->verb == VERB_HASH_FILES)
		return hash_files(t, repo, args);
	if (request->verb == VERB_LIST_MIGRATIONS)
		return sql_folder_list(t, repo, args);
	if (request->verb == VERB_READ_MIGRATION && json_count(args->paths.items) == 1)
		return sql_folder_read(t, repo, json_string_at(args->paths.items, 0));
	return fail(t, E_WORKER_FAILED, "the repo worker was not launched for that");
}

static bool serve(struct task *t, const struct job *job, const struct frame *request)
{
	const struct repo *repo = &job->repo;

	if (job->launch == VERB_LAUNCH && request->verb == VERB_READ_PROJECT)
		return project_load(t, repo);
	if (job->launch == VERB_LAUNCH_TO_WRITE && request->verb == VERB_WRITE_PROJECT)
		return params_decode(t, &project_params, request->body) &&
		       project_store(t, repo, request->body);
	if (job->launch == VERB_LAUNCH_TO_HASH)
		return serve_files(t, repo, request);
	if (job->launch == VERB_LAUNCH_TO_INFER && request->verb == VERB_DETECT_MIGRATOR)
		return detect_migrator(t, repo, get_string(request->body, "migrator"));
	if (job->launch != VERB_LAUNCH_TO_INFER || request->verb != VERB_INFER_VERSION)
		return fail(t, E_WORKER_FAILED, "the repo worker was not launched for that");
	infer_version(t, repo);
	return true;
}

static bool serve_next(int front, const struct job *job)
{
	AUTO_TASK struct task t = task_new();
	AUTO_FRAME struct frame request = { 0 };

	if (!frame_receive(front, &request) || !policy_accepts(ROLE_REPO, ROLE_FRONT, request.verb))
		return false;
	serve(&t, job, &request);
	frame_reply(front, &t, NULL);
	return true;
}

int repo_main(int front)
{
	AUTO_TASK struct task scope = task_new();
	AUTO_BUF struct buf path = { 0 };
	struct job job = { 0 };
	const bool started = start(&scope, front, &job);

	/* The path goes back as a blob, since it need not be UTF-8. */
	if (started)
		buf_add_str(&path, job.repo.path);
	frame_reply(front, &scope, &path);
	while (started && serve_next(front, &job) && job.launch == VERB_LAUNCH_TO_HASH)
		;
	return 0;
}
