#include "workers/exec/base/export.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ipc/base/file.h"
#include "ipc/base/path.h"
#include "ipc/base/text.h"
#include "ipc/wire/frame.h"
#include "ipc/wire/launch_limits.h"
#include "policy/enforce/base_trees.h"
#include "workers/exec/base/git_run.h"
#include "workers/exec/base/untracked.h"

#define FETCH_HINT "With actions/checkout, set fetch-depth: 0."

bool export_prepare(struct task *t, struct plan *plan, int *shared)
{
	const char *tree = path_join(t, plan->run_dir, BASE_TREE);

	if (!plan->top || !path_exists(path_join(t, plan->top, ".git")))
		return fail(t, E_BASE_UNAVAILABLE, "%s is in no Git checkout%s", plan->repo,
			    launch_limits.over_http ? " beneath --repo-root"
						    : " that commands may read") ||
		       with_hint(t, "Pass the project's checkout as repoPath. A home or a system "
				    "directory does not count as one.");
	*shared = task_own_fd(t, open(path_join(t, plan->run_dir, BASE_SHARED),
				      O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
	if (*shared < 0 || mkdir(tree, 0700) != 0 ||
	    symlink(plan->top, path_join(t, plan->run_dir, BASE_ORIGIN)) != 0)
		return fail(t, error_of_errno(errno, E_BASE_UNAVAILABLE), "cannot make %s: %s",
			    tree, strerror(errno));
	push_all(plan->readable, plan->writable);
	plan->writable = task_array(t);
	path_add(plan->writable, plan->tmp);
	path_add(plan->writable, tree);
	return true;
}

/* Returns the commit that `name` means, or NULL. Only Git's own failure sets an error. */
static const char *resolve(const struct git *git, const char *name)
{
	const char *wanted = task_printf(git->t, "%s^{commit}", name);

	return json_string_at(
		git_run(git, '\n', GIT_ARGS("rev-parse", "--verify", "--quiet", wanted)), 0);
}

/* A shallow clone hides a commit's parents from merge-base, but the commit itself names them. */
static bool is_parent(const struct git *git, const char *commit, const char *head)
{
	const json_object *lines = git_run(git, '\n', GIT_ARGS("cat-file", "commit", head));

	for (size_t i = 0; !text_blank(json_string_at(lines, i)); i++)
		if (text_equal(json_string_at(lines, i), task_printf(git->t, "parent %s", commit)))
			return true;
	return false;
}

/* Returns the last commit that the checkout shares with `tip`. A merge in progress counts. */
static const char *find_fork_point(const struct git *git, const char *ref, const char *tip)
{
	struct task *t = git->t;
	const char *head = resolve(git, "HEAD");

	if (!head) {
		task_set_error(t, E_BASE_UNAVAILABLE, "the current branch has no commit");
		return NULL;
	}
	if (is_parent(git, tip, head))
		return tip;
	const char *merging = resolve(git, "MERGE_HEAD");
	const char *found =
		json_string_at(git_run(git, '\n', GIT_ARGS("merge-base", tip, head, merging)), 0);

	if (found || t->error.code != E_NONE)
		return found;
	const json_object *shallow =
		git_run(git, '\n', GIT_ARGS("rev-parse", "--is-shallow-repository"));

	task_set_error(t, E_BASE_UNAVAILABLE, "%s and HEAD have no commit in common%s", ref,
		       json_has_string(shallow, "true") ? " in this shallow clone" : "");
	task_set_hint(t, json_has_string(shallow, "true")
				 ? "Run `git fetch --unshallow`. " FETCH_HINT
				 : "Name the branch that this one is to be merged into.");
	return NULL;
}

/* Returns `path`, which counts from the top, as it is from `prefix`; or NULL if it is elsewhere. */
static const char *beneath(const char *path, const char *prefix)
{
	return text_starts(path, prefix) ? path + strlen(prefix) : NULL;
}

static json_object *list_submodules(const struct git *git, const char *commit)
{
	const json_object *entries = git_run(git, '\0', GIT_ARGS("ls-tree", "-rdz", commit));
	json_object *names = task_array(git->t);

	for (size_t i = 0; i < json_count(entries); i++) {
		const char *entry = json_string_at(entries, i), *tab = strchr(entry, '\t');

		if (tab && text_starts(entry, "160000 "))
			path_append(names, tab + 1);
	}
	return names;
}

static void put_beneath(struct task *t, const char *key, const json_object *paths,
			const char *prefix)
{
	json_object *list = put_array(t->result, key);

	for (size_t i = 0; i < json_count(paths); i++)
		if (beneath(json_string_at(paths, i), prefix))
			push_string(list, beneath(json_string_at(paths, i), prefix));
}

/* A tree that is being written. */
struct export
{
	const struct plan *plan;
	struct git reader, writer;
	int shared;
	const char *commit;
	bool is_whole;
};

static bool write_rest(struct export *e)
{
	const bool was_whole = e->is_whole;

	e->is_whole = true;
	return was_whole ||
	       (git_run(&e->writer, '\n', GIT_ARGS("checkout-index", "--all", "--force")) &&
		untracked_lend(&e->reader, e->writer.tree, list_submodules(&e->reader, e->commit),
			       e->shared));
}

/* Writes the files at and beneath `paths`; or all, if one of those is a link to somewhere else. */
static bool write_paths(struct export *e, const char *prefix, const json_object *paths)
{
	struct task *t = e->writer.t;
	const char **args = task_alloc(t, json_count(paths) + 5, sizeof(*args));
	struct git writer = e->writer;
	AUTO_BUF struct buf names = { 0 };
	size_t count = 0;

	for (const char *const *word = GIT_ARGS("ls-files", "-z", "--stage", "--"); *word; word++)
		args[count++] = *word;
	for (size_t i = 0; i < json_count(paths) && json_string_at(paths, i); i++)
		args[count++] = task_printf(t, "./%s%s", prefix, json_string_at(paths, i));
	const json_object *entries = git_run(&writer, '\0', args);

	for (size_t i = 0; i < json_count(entries); i++) {
		const char *entry = json_string_at(entries, i), *tab = strchr(entry, '\t');

		if (!tab || text_starts(entry, "120000 "))
			return write_rest(e);
		buf_add(&names, tab + 1, strlen(tab));
	}
	writer.input = path_join(t, writer.tmp, "names");
	return entries &&
	       (file_replace(AT_FDCWD, writer.input, path_join(t, writer.tmp, "draft"), 0600,
			     buf_str(&names), names.len) ||
		fail(t, error_of_errno(errno, E_BASE_UNAVAILABLE), "cannot write %s: %s",
		     writer.input, strerror(errno))) &&
	       git_run(&writer, '\n', GIT_ARGS("checkout-index", "-z", "--stdin"));
}

/* Fills the result, and sets `path` to the place of plan->repo in the tree. */
static bool begin(struct export *e, const json_object *request, struct buf *path)
{
	const struct plan *plan = e->plan;
	const struct git *git = &e->reader;
	struct task *t = git->t;
	const char *ref = get_string(request, "ref"), *inside = plan->repo + strlen(plan->top);
	const char *prefix = inside[0] ? task_printf(t, "%s/", inside + 1) : "";

	if (text_blank(ref) || ref[0] == '-' || ref[0] == '^')
		return fail(t, E_INVALID_ARGUMENTS, "base must name a Git branch, tag or commit");
	const char *tip = resolve(git, ref);

	if (!tip)
		return t->error.code == E_NONE &&
		       (fail(t, E_BASE_UNAVAILABLE, "Git knows no commit \"%s\" in %s", ref,
			     plan->top) ||
			with_hint(t, "Check the name, or fetch that branch. " FETCH_HINT));
	const char *commit = find_fork_point(git, ref, tip);

	e->commit = commit;
	if (!commit || !git_run(&e->writer, '\n', GIT_ARGS("read-tree", commit)) ||
	    !write_paths(e, prefix, get(request, "paths")))
		return false;
	buf_printf(path, "%s%s", e->writer.tree, inside);
	AUTO_FD int made = path_make_exact(path->data); /* the branch may have added the project */
	const json_object *submodules = list_submodules(git, commit);

	if (made < 0)
		return fail(t, E_BASE_UNAVAILABLE, "%s is no directory at %s", inside, ref);
	put_string(t->result, "commit", commit);
	put_string(t->result, "prefix", prefix);
	put_beneath(t, "submodules", submodules, prefix);
	if (!text_equal(commit, tip))
		put_beneath(t, "addedSince",
			    git_run(git, '\0',
				    GIT_ARGS("diff-tree", "-r", "-z", "--name-only",
					     "--diff-filter=A", commit, tip)),
			    prefix);
	return t->error.code == E_NONE;
}

static bool receive(int front, enum verb verb, struct frame *request)
{
	return frame_receive(front, request) && request->verb == verb &&
	       policy_accepts(ROLE_EXEC, ROLE_FRONT, verb);
}

void export_serve(int front, const struct plan *plan, int shared)
{
	AUTO_TASK struct task t = task_new();
	AUTO_FRAME struct frame first = { 0 };
	AUTO_FRAME struct frame second = { 0 };
	AUTO_BUF struct buf path = { 0 };
	const struct git git = { &t, front, plan->top, plan->tmp };
	struct export e = { plan, git, git, shared };

	e.writer.tree = path_join(&t, plan->run_dir, BASE_TREE);
	if (!receive(front, VERB_EXPORT_BASE, &first))
		return;
	const bool began = begin(&e, first.body, &path);

	/* The path goes back as a blob, since it need not be UTF-8. */
	frame_reply(front, &t, &path);
	if (!began || !receive(front, VERB_EXPORT_REST, &second))
		return;
	write_rest(&e);
	frame_reply(front, &t, NULL);
	fd_readable(front, NO_DEADLINE);
}
