/* The repo worker's life: a path, a few open files, its policy, then one request. */
#include <string.h>
#include <time.h>

#include "ipc/args_repo.h"
#include "ipc/frame.h"
#include "policy/policy.h"
#include "workers/repo/hash.h"
#include "workers/repo/infer.h"
#include "workers/repo/project.h"
#include "workers/workers.h"

static bool start_hashing(struct task *t, const char *given, struct repo *repo)
{
	if (!repo_open_root(t, given, false, repo))
		return false;
	const struct path_binding whole[] = { { "$REPOSITORY", repo->path }, { 0 } };

	hash_prepare();
	return policy_enter(t, ROLE_REPO, whole) && policy_tighten(t, ROLE_REPO, "hash");
}

static bool start(struct task *t, int front, struct repo *repo)
{
	static const struct path_binding here[] = { { "$PROJECT_DIRECTORY", "." }, { 0 } };
	AUTO_FRAME struct frame launch = { 0 };

	if (!frame_receive_blob(front, &launch) ||
	    (launch.verb != VERB_LAUNCH && launch.verb != VERB_LAUNCH_TO_WRITE &&
	     launch.verb != VERB_LAUNCH_TO_HASH) ||
	    strlen(buf_str(&launch.blob)) != launch.blob.len)
		return fail(t, E_WORKER_FAILED, "the repo worker got no path");
	if (launch.verb == VERB_LAUNCH_TO_HASH)
		return start_hashing(t, buf_str(&launch.blob), repo);
	if (!repo_open(t, buf_str(&launch.blob), launch.verb == VERB_LAUNCH_TO_WRITE, repo))
		return false;
	tzset(); /* or gmtime_r would open a file later */
	if (repo->writable)
		return policy_enter(t, ROLE_REPO, here) && policy_tighten(t, ROLE_REPO, "write");
	return policy_enter(t, ROLE_REPO, NULL) && policy_tighten(t, ROLE_REPO, "read");
}

static bool serve(struct task *t, const struct repo *repo, const struct frame *request)
{
	bool infer = true;

	if ((request->verb == VERB_HASH_FILES) != (repo->root >= 0))
		return fail(t, E_WORKER_FAILED, "the repo worker was not launched for that");
	if (request->verb == VERB_HASH_FILES) {
		const struct hash_args *args = params_decode(t, &hash_params, request->body);

		return args && hash_files(t, repo, args);
	}
	if (request->verb == VERB_READ_PROJECT) {
		const struct read_project_args *args =
			params_decode(t, &read_project_params, request->body);

		if (!args || !project_load(t, repo))
			return false;
		infer = args->infer;
	} else if (request->verb != VERB_WRITE_PROJECT || !repo->writable) {
		return fail(t, E_WORKER_FAILED, "the repo worker was not launched for that");
	} else if (!params_decode(t, &project_params, request->body) ||
		   !project_store(t, repo, request->body)) {
		return false;
	}
	/* What is inferred is never stored, where it would outlive a change of image. */
	if (infer && !get(t->result, "postgresVersion"))
		infer_version(t, repo);
	return true;
}

int repo_main(int front)
{
	AUTO_TASK struct task scope = task_new();
	AUTO_TASK struct task t = task_new();
	AUTO_FRAME struct frame request = { 0 };
	AUTO_BUF struct buf path = { 0 };
	struct repo repo = { 0 };
	const bool started = start(&scope, front, &repo);

	/* As a blob, since a path need not be UTF-8. */
	if (started)
		buf_add_str(&path, repo.path);
	frame_reply(front, &scope, &path);
	if (!started || !frame_receive(front, &request) ||
	    !policy_accepts(ROLE_REPO, ROLE_FRONT, request.verb))
		return 0;
	serve(&t, &repo, &request);
	frame_reply(front, &t, NULL);
	return 0;
}
