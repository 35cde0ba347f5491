#include "workers/exec/open_dump.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ipc/base/file.h"
#include "ipc/base/home.h"
#include "ipc/base/path.h"
#include "ipc/base/text.h"
#include "ipc/wire/frame.h"
#include "ipc/wire/launch_limits.h"
#include "policy/enforce/environment.h"
#include "policy/enforce/exec_lists.h"
#include "policy/enforce/path_settings.h"
#include "policy/enforce/places.h"
#include "policy/enforce/privilege.h"
#include "workers/exec/confine/plan.h"

static bool refuse(struct task *t, const char *given, const char *why)
{
	return fail(t, E_INVALID_DUMP, "cannot read %s: %s", given, why) ||
	       with_hint(t,
			 "Give a dump's file or directory as dumpPath; a relative path counts from "
			 "repoPath.");
}

/* Returns the repository or the allowed path that holds `real`, or NULL. */
static const char *find_root(struct task *t, const struct plan *plan, const char *real)
{
	json_object *allowed = task_array(t), *roots = task_array(t);

	if (!settings_read_allowed(t, allowed))
		return NULL;
	push_all(roots, plan->writable);
	for (size_t i = 0; i < json_count(allowed); i++)
		path_add(roots, path_resolve(t, json_string_at(allowed, i)));
	return launch_limits_cover(real) ? path_within_any(real, roots) : NULL;
}

static bool touches_hidden(const struct plan *plan, const char *real)
{
	for (size_t i = 0; i < json_count(plan->hidden); i++)
		if (path_within(json_string_at(plan->hidden, i), real))
			return true;
	return path_within_any(real, plan->hidden) != NULL;
}

/* Resolves dumpPath, and enters a policy under which only its repository or its like is there. */
static const char *locate(struct task *t, const struct plan *plan, const char *given)
{
	const char *path = given[0] == '/' || text_starts(given, "~/")
				   ? home_expand(t, given)
				   : path_join(t, plan->repo, given);
	const char *real = path ? path_resolve(t, path) : NULL;
	const char *root = real ? find_root(t, plan, real) : NULL;

	/* These errors reveal neither whether the path exists nor where a link leads. */
	if (!root) {
		task_set_error(t, E_DUMP_NOT_ALLOWED, "%s is, or leads, outside %s", given,
			       plan->top ? "the repository"
					 : "what commands may read: repoPath is no project");
		if (launch_limits.over_http)
			task_set_hint(t, "Put the dump in a repository beneath --repo-root.");
		return NULL;
	}
	if (touches_hidden(plan, real)) {
		task_set_error(t, E_DUMP_NOT_ALLOWED,
			       "%s is or holds a file that commands may not read", given);
		task_set_hint(t, "Keep the dump apart from pgsandbox's state and secrets.");
		return NULL;
	}
	environment_wipe();
	return privilege_forbid_gain(t) &&
			       policy_tighten_for(t, ROLE_EXEC, "open-dump",
						  (const struct path_binding[]){
							  { "$DUMP_ROOT", root }, { 0 } })
		       ? real
		       : NULL;
}

static int open_exactly(struct task *t, const char *given, const char *real)
{
	struct stat status;

	/* Check the type before opening, since opening a device can have side effects. */
	if (lstat(real, &status) != 0) {
		refuse(t, given, strerror(errno));
		return -1;
	}
	const bool is_usable = S_ISREG(status.st_mode) || S_ISDIR(status.st_mode);
	const int fd = is_usable ? path_open_exact(real, O_RDONLY | O_NONBLOCK | O_NOCTTY) : -1;

	if (fd < 0)
		refuse(t, given,
		       is_usable ? strerror(errno) : "it is neither a file nor a directory");
	return fd;
}

void open_dump(int front, const struct buf *paths, const json_object *root_only)
{
	AUTO_TASK struct task t = task_new();
	const char *first = buf_str(paths), *real = NULL;
	const char *given = strlen(first) < paths->len ? first + strlen(first) + 1 : "";
	const char *repo = places_find_repo(&t, first);
	struct plan plan;

	if (repo && plan_make(&t, repo, &(struct buf){ 0 }, root_only, &plan)) {
		file_remove_tree(AT_FDCWD, plan.run_dir);
		json_object_array_del_idx(t.warnings, 0, json_count(t.warnings)); /* of a command */
		if (privilege_keep_only(&t, plan.repo_is_foreign
						    ? exec_root_capabilities_landlock
						    : (const struct list_rule[]){ { 0 } }))
			real = locate(&t, &plan, given);
	}
	AUTO_FD int fd = real ? open_exactly(&t, given, real) : -1;
	AUTO_JSON json_object *reply = task_to_reply(&t);

	if (!frame_send(front, &(struct frame){ VERB_REPLY, reply, .fds = { { fd }, fd >= 0 } }))
		return; /* the front has gone */
}
