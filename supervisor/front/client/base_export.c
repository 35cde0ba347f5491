#include "supervisor/front/client/base_export.h"

#include <inttypes.h>
#include <string.h>

#include "supervisor/front/client/admin_pool.h"
#include "supervisor/front/client/exec_session.h"

static json_object *await_reply(struct call *c, struct link *link, int64_t timeout_s,
				struct buf *blob)
{
	const enum wait outcome = link_wait(link, c->cancel_fd, now_ms() + timeout_s * 1000);

	if (outcome == WAIT_READY)
		return link_receive(&c->task, link, blob);
	link_close(link); /* the worker then kills Git, and removes what it wrote */
	if (outcome == WAIT_CANCELLED)
		task_set_error(&c->task, E_CANCELLED, "the call was cancelled");
	else
		task_set_error(&c->task, E_COMMAND_TIMEOUT,
			       "Git took over %" PRId64 " s to write the base's files", timeout_s);
	return NULL;
}

/* Of a pattern, only the folder with which it begins is known. */
static void put_folders(struct task *t, json_object *folders, const json_object *paths)
{
	for (size_t i = 0; i < json_count(paths); i++) {
		const char *path = json_string_at(paths, i), *mark = strstr(path, "**/");

		push_string(folders,
			    mark ? task_printf(t, "%.*s.", (int)(mark - path), path) : path);
	}
}

bool base_export(struct call *c, const struct project *project, const char *ref, int64_t timeout_s,
		 struct base_export *export)
{
	struct task *t = &c->task;
	struct exec_session *session = exec_session_new(c);
	AUTO_FRAME struct frame launch = { .verb = VERB_LAUNCH_TO_EXPORT };
	AUTO_BUF struct buf path = { 0 };
	json_object *guard = task_object(t), *request = task_object(t);

	if (!session)
		return false;
	buf_add_str(&launch.blob, project->path);
	link_send(&session->link, &launch);
	put_int(guard, "worker", session->link.worker.id);
	if (!admin_ask(t, c->cancel_fd, VERB_GUARD_WORKER, guard)) {
		link_kill(&session->link);
		return false;
	}
	if (!await_reply(c, &session->link, timeout_s, NULL))
		return false;
	put_string(request, "ref", ref);
	put_folders(t, put_array(request, "paths"), project->migration_paths);
	link_send(&session->link, &(struct frame){ VERB_EXPORT_BASE, request });
	const json_object *reply = await_reply(c, &session->link, timeout_s, &path);

	*export = (struct base_export){ task_strdup(t, buf_str(&path)),
					get_string(reply, "commit"),
					get_string(reply, "prefix"),
					get(reply, "submodules"),
					get(reply, "addedSince"),
					&session->link,
					timeout_s };
	return (export->commit && export->prefix && export->path[0] == '/') ||
	       fail(t, E_WORKER_FAILED, "the exec worker gave no tree");
}

bool base_export_rest(struct call *c, struct base_export *export)
{
	struct link *worker = export->worker;

	if (!worker)
		return true;
	export->worker = NULL;
	link_send(worker, &(struct frame){ VERB_EXPORT_REST, task_object(&c->task) });
	return await_reply(c, worker, export->timeout_s, NULL) != NULL;
}
