#include "supervisor/front/tools/template_choice.h"

#include <stdlib.h>
#include <string.h>

#include "ipc/args/template.h"
#include "ipc/base/text.h"
#include "ipc/wire/launch_limits.h"
#include "supervisor/front/client/admin_pool.h"
#include "supervisor/front/client/project.h"

/* A build, and how the files that it was made from compare with the repository's. */
struct candidate {
	const char *id;
	const json_object *build;
	bool comparable; /* the repository has its paths */
	size_t unchanged, changed, missing;
};

static json_object *find(struct call *c, const struct selector *where, const char *name,
			 const char *repo_path)
{
	json_object *request = selector_to_json(&c->task, where);
	int lock = -1;

	put_string(request, "templateName", name);
	put_string(request, "usedIn", repo_path);
	json_object *found = admin_ask_for_lock(c, VERB_FIND_TEMPLATE, request, &lock);

	if (lock >= 0)
		task_own_fd(&c->task, lock);
	return found;
}

static int by_name_digest(const void *a, const void *b)
{
	return memcmp(a, b, FILE_DIGEST_DIGITS);
}

static void compare(struct call *c, struct link *files, struct candidate *candidate)
{
	json_object *request = task_object(&c->task);
	const char *then = get_string(candidate->build, "files");

	push_all(put_array(request, "paths"), get(candidate->build, "paths"));
	push_all(put_array(request, "mentioned"), get(candidate->build, "mentioned"));
	char *now = task_strdup(
		&c->task,
		get_string(project_ask_files(c, files, VERB_HASH_FILES, request), "files"));

	if (!now || !then)
		return;
	const size_t count = strlen(now) / FILE_ENTRY_DIGITS;

	candidate->comparable = true;
	qsort(now, count, FILE_ENTRY_DIGITS, by_name_digest);
	for (size_t left = strlen(then) / FILE_ENTRY_DIGITS; left > 0; left--) {
		const char *same = bsearch(then, now, count, FILE_ENTRY_DIGITS, by_name_digest);

		if (!same)
			candidate->missing++;
		else if (memcmp(same, then, FILE_ENTRY_DIGITS) == 0)
			candidate->unchanged++;
		else
			candidate->changed++;
		then += FILE_ENTRY_DIGITS;
	}
}

/* A directory that lacks a build's paths, or cannot be read, is only no checkout of it. */
static bool compare_all(struct call *c, const char *repo_path, struct candidate *all, size_t count)
{
	struct link *files = repo_path ? project_open_files(c, repo_path) : NULL;

	for (size_t i = 0; files && i < count && !call_cancelled(c); i++) {
		compare(c, files, &all[i]);
		task_clear_error(&c->task);
	}
	if (files)
		link_close(files);
	task_clear_error(&c->task);
	return call_check_not_cancelled(c);
}

static int64_t used_here_at(const struct candidate *candidate)
{
	return get_int(candidate->build, "usedHereAt");
}

/*
 * A build of this branch, now or at an earlier commit, was made from no file that the repository
 * lacks. Of those, returns the one with the most files unchanged, and then the one last used here.
 * Sets *tied, and returns NULL, if that leaves several.
 */
static const struct candidate *closest(const struct candidate *all, size_t count, bool *tied)
{
	const struct candidate *best = NULL;

	for (const struct candidate *one = all; one < all + count; one++) {
		if (!one->comparable || one->missing > 0)
			continue;
		const int64_t lead = !best ? 1
				     : one->unchanged != best->unchanged
					     ? (int64_t)one->unchanged - (int64_t)best->unchanged
				     : !one->changed != !best->changed
					     ? !one->changed - !best->changed
					     : used_here_at(one) - used_here_at(best);

		if (lead >= 0) {
			*tied = lead == 0;
			best = one;
		}
	}
	return *tied ? NULL : best;
}

/* Returns the candidate with the latest time under `key`, or NULL if none has one. */
static const struct candidate *latest(const struct candidate *all, size_t count, const char *key)
{
	const struct candidate *best = NULL;

	for (const struct candidate *one = all; one < all + count; one++)
		if (get_int(one->build, key) > (best ? get_int(best->build, key) : 0))
			best = one;
	return best;
}

static const struct candidate *pick(const struct candidate *all, size_t count, int64_t repositories)
{
	bool tied = false, is_checkout = false;
	const struct candidate *best = closest(all, count, &tied);

	if (best || count == 1)
		return best ? best : all;
	for (size_t i = 0; i < count; i++)
		is_checkout |= all[i].comparable;
	/* A caller that is in no checkout means the only one that there is. */
	return !is_checkout && repositories == 1 ? latest(all, count, "usedAt") : NULL;
}

static const char *describe(struct task *t, const struct candidate *candidate)
{
	const char *path = get_string(candidate->build, "repoPath"),
		   *time = get_string(candidate->build, "createdAt");

	return task_printf(t, "%s, built in %s at %s", candidate->id, path ? path : "?",
			   time ? time : "?");
}

static const char *choose(struct task *t, const char *name, const struct candidate *all,
			  size_t count, int64_t repositories)
{
	const struct candidate *best = pick(all, count, repositories);

	if (!best) {
		task_set_error(
			t, E_AMBIGUOUS_SELECTOR,
			"template \"%s\" stands for %zu builds, and the repository's files do "
			"not tell which is meant",
			name, count);
		for (size_t i = 0; i < count; i++)
			task_extend_error(t, "%s.", describe(t, &all[i]));
		task_set_hint(t, "Pass one of those as the name, or the repoPath of its checkout.");
		return NULL;
	}
	if (best->missing > 0 || best->changed > 0)
		task_warn(t,
			  "Template %s may be another branch's: of its files, the repository lacks "
			  "%zu and has changed %zu.",
			  describe(t, best), best->missing, best->changed);
	else if (!best->comparable)
		task_warn(t,
			  "Template %s, was not compared with any checkout's files; pass repoPath.",
			  describe(t, best));
	return best->id;
}

/* Resolves the repository's path. *real stays NULL if none was named, and none can be read here. */
static bool locate(struct call *c, const char *repo_path, const char **real)
{
	struct project project;

	if (!repo_path && launch_limits.over_http)
		return true;
	if (project_read(c, repo_path ? repo_path : ".", &project))
		*real = project.path;
	else if (!repo_path && c->task.error.code != E_CANCELLED)
		task_clear_error(&c->task);
	return c->task.error.code == E_NONE;
}

const char *template_choose(struct call *c, const struct selector *where, const char *name,
			    const char *repo_path)
{
	struct task *t = &c->task;
	const json_object *found = find(c, where, name, NULL);
	const json_object *builds = get_typed(found, "builds", json_type_object);
	const char *real = NULL;
	size_t count = 0;

	if (builds && json_object_object_length(builds) > 0) {
		found = locate(c, repo_path, &real) ? find(c, where, name, real) : NULL;
		builds = get_typed(found, "builds", json_type_object);
	}
	if (!builds || json_object_object_length(builds) == 0)
		return found ? name : NULL;
	struct candidate *all =
		task_alloc(t, (size_t)json_object_object_length(builds), sizeof(*all));

	json_object_object_foreach(builds, id, build) {
		all[count++] = (struct candidate){ id, build };
	}
	const char *chosen = compare_all(c, real, all, count)
				     ? choose(t, name, all, count, get_int(found, "repositories"))
				     : NULL;

	return chosen && find(c, where, chosen, NULL) ? chosen : NULL;
}
