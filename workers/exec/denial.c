#include "workers/exec/denial.h"

#include <dirent.h>
#include <string.h>

#include "ipc/base/path.h"
#include "ipc/base/text.h"

enum {
	MAX_SHOWN_BYTES = 300,
	MAX_WARNINGS = 3, /* of one kind */
};

enum complaint {
	COMPLAINT_NONE,
	COMPLAINT_MISSING,
	COMPLAINT_DENIED,
	COMPLAINT_READ_ONLY,
};

static enum complaint complaint_in(const char *line)
{
	static const struct {
		const char *words;
		enum complaint complaint;
	} known[] = {
		{ "permission denied for ", COMPLAINT_NONE }, /* Postgres's own */
		{ "permission denied to ", COMPLAINT_NONE },
		{ " is a system trigger", COMPLAINT_NONE },
		{ "could not open file \"", COMPLAINT_NONE },
		{ "connection to ", COMPLAINT_NONE }, /* the broker explains refused connections */
		{ "connect ", COMPLAINT_NONE },
		{ "connect: ", COMPLAINT_NONE },
		{ "read-only file system", COMPLAINT_READ_ONLY },
		{ "EROFS", COMPLAINT_READ_ONLY },
		{ "resource busy", COMPLAINT_READ_ONLY },
		{ "permission denied", COMPLAINT_DENIED },
		{ "EACCES", COMPLAINT_DENIED },
		{ "AccessDeniedException", COMPLAINT_DENIED },
		{ "no such file", COMPLAINT_MISSING },
		{ "NoSuchFile", COMPLAINT_MISSING },
		{ "ENOENT", COMPLAINT_MISSING },
		{ "cannot find", COMPLAINT_MISSING },
		{ "not found", COMPLAINT_MISSING },
		{ "does not exist", COMPLAINT_MISSING },
		{ "directory nonexistent", COMPLAINT_MISSING },
		{ "not a git repository", COMPLAINT_MISSING },
	};

	for (size_t i = 0; i < COUNT_OF(known); i++)
		if (strcasestr(line, known[i].words))
			return known[i].complaint;
	return COMPLAINT_NONE;
}

/* Returns the last thing in the line that looks like a path, or NULL. A path may have spaces. */
static const char *path_in(struct task *t, const char *line)
{
	static const char *const ends[] = { ": ", " (", ", ",		" -> ", "'",
					    "\"", "`",	"\xe2\x80\x99", "\r" };
	const char *found = NULL;

	for (const char *at = line; *at; at++) {
		if ((at > line && !strchr(" '\"`(\x98", at[-1])) ||
		    !(at[0] == '/' || (at[0] == '.' && at[1] && at[1] != ' ')))
			continue;
		size_t len = strlen(at);

		for (size_t i = 0; i < COUNT_OF(ends); i++)
			if (strstr(at, ends[i]) && (size_t)(strstr(at, ends[i]) - at) < len)
				len = (size_t)(strstr(at, ends[i]) - at);
		/* Without a locale, GNU's programs spell some letters as '$'\303\251''. */
		if (len <= MAX_SHOWN_BYTES && !text_starts(at + len, "'$'"))
			found = task_printf(t, "%.*s", (int)len, at);
		at += len - 1;
	}
	return found;
}

/* In the landlock tier, the command knows the user's files by another HOME. */
static const char *as_the_user_knows_it(struct task *t, const struct plan *plan, const char *path)
{
	const char *home = path_join(t, plan->run_dir, "home");

	return path_within(path, home) ? task_printf(t, "%s%s", plan->home, path + strlen(home))
				       : path;
}

static const char *explain_missing(struct task *t, const struct plan *plan, const char *path,
				   bool is_absent_here)
{
	if (!is_absent_here || path_within_any(path, plan->readable) ||
	    path_within_any(path, plan->writable) || path_within(path, "/proc"))
		return NULL;
	return task_printf(t,
			   "Commands are not shown %s. If it exists, and this one needs it, start "
			   "pgsandbox with --allow-read and that path; to write there, put its "
			   "directory in PGSANDBOX_EXEC_WRITE_PATHS.",
			   path);
}

static const char *explain_path(struct task *t, const struct plan *plan, enum tier tier,
				enum complaint complaint, const char *given)
{
	const char *seen =
		path_resolve(t, given[0] == '/' ? given : path_join(t, plan->repo, given));
	const char *path = as_the_user_knows_it(t, plan, seen);
	const char *frozen = tier == TIER_NAMESPACES ? path_within_any(path, plan->frozen) : NULL;

	if (path_within_any(path, plan->hidden))
		return task_printf(t, "%s is hidden from commands, as it may hold a secret.", path);
	if (complaint == COMPLAINT_MISSING)
		return explain_missing(t, plan, path, tier == TIER_NAMESPACES || path != seen);
	if (frozen)
		return task_printf(
			t,
			"%s is read-only for commands, since a later, unconfined step could "
			"run what is written there.%s",
			frozen,
			text_equal(strrchr(frozen, '/'), "/.git")
				? " To let Git write all but its configuration and hooks, "
				  "put that path in PGSANDBOX_EXEC_WRITE_PATHS."
				: "");
	if (path_within_any(path, plan->writable))
		return NULL;
	if (plan->git_dir && path_within(path, plan->git_dir))
		return task_printf(
			t,
			"%s is read-only for commands. To let Git write all but its configuration "
			"and hooks, put that path in PGSANDBOX_EXEC_WRITE_PATHS.",
			plan->git_dir);
	if (complaint == COMPLAINT_READ_ONLY || path_within_any(path, plan->readable) ||
	    path != seen)
		return task_printf(
			t,
			"Commands may not write %s. To allow it, start pgsandbox with its "
			"directory in PGSANDBOX_EXEC_WRITE_PATHS.",
			path);
	return task_printf(
		t,
		"Commands may neither read nor write %s. To allow it, start pgsandbox with "
		"--allow-read and that path, or with its directory in "
		"PGSANDBOX_EXEC_WRITE_PATHS.",
		path);
}

/* Explains the failures whose messages name no path. */
static const char *explain_words(const char *line)
{
	static const char *const missing_package[] = { "ModuleNotFoundError",
						       "Cannot find module '",
						       "ERR_MODULE_NOT_FOUND" };

	for (size_t i = 0; i < COUNT_OF(missing_package); i++)
		if (strstr(line, missing_package[i]) && !strstr(line, "module '."))
			return "If that package is linked from outside the repository, as by `npm "
			       "link` or "
			       "`pip install -e`, start pgsandbox with --allow-read and its "
			       "directory.";
	return strstr(line, "Please tell me who you are")
		       ? "Commands are not shown ~/.gitconfig. To allow it, start pgsandbox with "
			 "--allow-read ~/.gitconfig."
		       : NULL;
}

const char *denial_explain(struct task *t, const struct plan *plan, enum tier tier,
			   const char *output, bool has_other_cause)
{
	char *rest = tier == TIER_HOST ? NULL : task_strdup(t, output);
	const char *guess = NULL;

	/* Programs look for many files that they can do without, so a denial says more. */
	for (const char *line; (line = strsep(&rest, "\n"));) {
		const enum complaint complaint = complaint_in(line);
		const char *path = complaint == COMPLAINT_NONE ? NULL : path_in(t, line);
		const char *advice = path ? explain_path(t, plan, tier, complaint, path) : NULL;

		if (advice && complaint != COMPLAINT_MISSING)
			return advice;
		if (advice)
			guess = advice;
		else if (!guess && !path && complaint > COMPLAINT_MISSING)
			guess = "Confinement may be the cause: a command can read only the system, "
				"its toolchains and its repository, and write only there and in "
				"TMPDIR. --allow-read and PGSANDBOX_EXEC_WRITE_PATHS add paths.";
		else if (!guess)
			guess = explain_words(line);
	}
	return has_other_cause ? NULL : guess;
}

/* Warns of the links in `dir` to what the command is not shown: all, or only those like .env. */
static void warn_of_links_in(struct task *t, const struct plan *plan, const char *dir, bool all)
{
	DIR *entries = opendir(dir);
	size_t count = 0;

	for (const struct dirent *entry;
	     entries && count < MAX_WARNINGS && (entry = readdir(entries));) {
		const char *link = entry->d_type == DT_LNK && (all || strstr(entry->d_name, ".env"))
					   ? path_join(t, dir, entry->d_name)
					   : NULL;
		const char *target = link ? path_resolve(t, link) : NULL;

		if (!target || path_within_any(target, plan->readable) ||
		    path_within_any(target, plan->writable) ||
		    path_within_any(target, plan->hidden) ||
		    (plan_is_private(plan, target) && path_exists(target)) ||
		    path_within(target, "/dev") || path_within(target, "/proc"))
			continue;
		task_warn(t,
			  "%s leads to %s, which commands are not shown. If this one needs it, "
			  "start pgsandbox with --allow-read and that path.",
			  link, target);
		count++;
	}
	if (entries)
		closedir(entries);
}

/* Warns of the files in a private /tmp that the command's arguments name, as an output file. */
static void warn_of_lost_files(struct task *t, const struct plan *plan, const json_object *command)
{
	DIR *entries = json_has_string(plan->private_dirs, "/tmp") ? opendir("/tmp") : NULL;
	size_t count = 0;

	for (const struct dirent *entry;
	     entries && count < MAX_WARNINGS && (entry = readdir(entries));) {
		AUTO_FREE char *path = xasprintf("/tmp/%s", entry->d_name);
		bool is_named = false;

		for (size_t i = 0; entry->d_name[0] != '.' && i < json_count(command); i++)
			is_named |= strstr(json_string_at(command, i), path) != NULL;
		/* A directory that only holds mount points, such as the repository's, is not lost.
		 */
		for (size_t i = 0; is_named && i < json_count(plan->spellings); i++)
			is_named = !path_within(json_string_at(plan->spellings, i), path);
		if (!is_named || path_within(plan->repo, path) || path_within(plan->tmp, path))
			continue;
		task_warn(t,
			  "%s is gone, since a command's /tmp is its own. To keep a file, write it "
			  "in the repository.",
			  path);
		count++;
	}
	if (entries)
		closedir(entries);
}

void denial_warn(struct task *t, const struct plan *plan, enum tier tier,
		 const json_object *command, bool has_failed)
{
	if (tier != TIER_HOST && plan->top)
		warn_of_links_in(t, plan, plan->repo, has_failed);
	if (tier != TIER_HOST && plan->top && plan->top != plan->repo)
		warn_of_links_in(t, plan, plan->top, has_failed);
	warn_of_lost_files(t, plan, command);
}
