#include "workers/exec/plan.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ipc/args_exec.h"
#include "ipc/home.h"
#include "ipc/path.h"
#include "ipc/text.h"
#include "policy/exec.h"
#include "policy/places.h"
#include "workers/exec/scan.h"

#define SEARCH_DEPTH 2 /* as ~/.ssh/work/id_rsa, or $XDG_RUNTIME_DIR/systemd/private */

static void add(json_object *paths, const char *path)
{
	if (!json_has_string(paths, path))
		push_string(paths, path);
}

static json_object *expand(struct task *t, const struct list_rule *rule)
{
	json_object *paths = task_array(t);

	for (; rule->name; rule++)
		places_expand(t, rule->name, paths);
	return paths;
}

/* A relative path is refused, unless there is a `base` for it. */
static bool read_setting(struct task *t, const char *name, const char *base, json_object *paths)
{
	char *rest = task_strdup(t, getenv(name));

	for (char *path; (path = strsep(&rest, ":,"));) {
		path = text_trim(path);
		if (!path[0] || (text_equal(path, "unix") && rest && rest[0] == '/'))
			continue;
		const bool is_absolute =
			path[0] == '/' || text_equal(path, "~") || text_starts(path, "~/");

		if (!is_absolute && !base)
			return fail(t, E_INVALID_CONFIG,
				    "%s holds \"%s\", which is not an absolute path", name, path);
		const char *full = is_absolute ? home_expand(t, path) : path_join(t, base, path);

		if (!full)
			return false;
		add(paths, path_resolve(t, full));
	}
	return true;
}

static void hide(struct plan *plan, const char *path)
{
	/* People link a history file to /dev/null. */
	if (!path_within(path, "/dev") || path_within(path, "/dev/shm"))
		add(plan->hidden, path);
}

static void hide_all(struct plan *plan, const json_object *paths)
{
	for (size_t i = 0; i < json_count(paths); i++)
		hide(plan, json_string_at(paths, i));
}

/* Adds the entries of one S_IF type that are in `path`, down to `depth`. Follows no link. */
static void find_entries(struct task *t, const char *path, mode_t type, int depth,
			 json_object *found)
{
	DIR *dir = depth > 0 ? opendir(path) : NULL;
	struct stat status;

	if (!dir)
		return;
	for (const struct dirent *entry; (entry = readdir(dir));) {
		if (entry->d_type == DT_REG || text_equal(entry->d_name, ".") ||
		    text_equal(entry->d_name, "..") ||
		    fstatat(dirfd(dir), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
			continue;
		if ((status.st_mode & S_IFMT) == type)
			push_string(found, path_join(t, path, entry->d_name));
		else if (S_ISDIR(status.st_mode))
			find_entries(t, path_join(t, path, entry->d_name), type, depth - 1, found);
	}
	closedir(dir);
}

/* Dotfile managers link single files, as ~/.aws/credentials, to a folder of their own. */
static void hide_with_linked_files(struct task *t, struct plan *plan, const json_object *paths)
{
	json_object *links = task_array(t);
	struct stat status;

	hide_all(plan, paths);
	for (size_t i = 0; i < json_count(paths); i++)
		find_entries(t, json_string_at(paths, i), S_IFLNK, SEARCH_DEPTH, links);
	for (size_t i = 0; i < json_count(links); i++) {
		const char *real = path_resolve(t, json_string_at(links, i));

		/* Nix's store is public, and too large to grant entry by entry. */
		if (stat(real, &status) == 0 && S_ISREG(status.st_mode) &&
		    !path_within(real, "/nix/store"))
			hide(plan, real);
	}
}

static bool holds_any(const char *dir, const json_object *paths)
{
	for (size_t i = 0; i < json_count(paths); i++)
		if (path_within(json_string_at(paths, i), dir))
			return true;
	return false;
}

/* These rows name whole folders, which an odd variable may have made the one that we work in. */
static void hide_unless_needed(struct plan *plan, const json_object *paths,
			       const json_object *needed)
{
	for (size_t i = 0; i < json_count(paths); i++)
		if (!holds_any(json_string_at(paths, i), needed))
			hide(plan, json_string_at(paths, i));
}

static const char *tmp_parent(struct task *t)
{
	const char *dir = getenv("TMPDIR");

	return path_resolve(t, dir && dir[0] == '/' && access(dir, W_OK) == 0 ? dir : "/tmp");
}

static json_object *needed_folders(struct task *t, const struct plan *plan)
{
	json_object *needed = task_array(t);

	add(needed, plan->repo);
	add(needed, tmp_parent(t));
	places_expand(t, "~", needed);
	return needed;
}

/* Where a folder must stay, for one socket or for TMPDIR, its other sockets are hidden singly. */
static void hide_sockets(struct task *t, struct plan *plan)
{
	const json_object *places = expand(t, exec_hidden_sockets);
	json_object *needed = needed_folders(t, plan), *others = task_array(t);

	push_all(needed, plan->sockets);
	for (size_t i = 0; i < json_count(plan->sockets); i++)
		if (strstr(json_string_at(plan->sockets, i), "docker"))
			places_expand(t, "~/.docker/config.json", needed);
	hide_unless_needed(plan, places, needed);
	for (size_t i = 0; i < json_count(places); i++)
		if (holds_any(json_string_at(places, i), needed))
			find_entries(t, json_string_at(places, i), S_IFSOCK, SEARCH_DEPTH, others);
	for (size_t i = 0; i < json_count(others); i++)
		if (!path_within_any(json_string_at(others, i), plan->sockets) &&
		    !path_within(json_string_at(others, i), plan->repo))
			hide(plan, json_string_at(others, i));
}

static bool plan_hidden(struct task *t, struct plan *plan)
{
	const char *state = home_state_dir(t), *config = getenv("PGSANDBOX_CONFIG");
	json_object *own = task_array(t);

	if (!state || !read_setting(t, "PGSANDBOX_EXEC_HIDE_PATHS", plan->repo, own))
		return false;
	add(own, path_resolve(t, state));
	if (config && !text_blank(config) && (config = home_expand(t, config)) &&
	    !path_within(config = path_resolve(t, config), "/proc"))
		add(own, config);
	hide_all(plan, own);
	hide_with_linked_files(t, plan, expand(t, exec_hidden));
	if (geteuid() == 0)
		hide_all(plan, expand(t, exec_hidden_from_root));
	hide_unless_needed(plan, expand(t, exec_hidden_folders), needed_folders(t, plan));
	return t->error.code == E_NONE;
}

/* Not the whole prefix, which for a server built in a home directory may be that home. */
static void guard_installation(struct task *t, const char *bin_dir, json_object *programs)
{
	static const char *const parts[] = { "../lib", "../lib64", "../share" };
	const char *bin = bin_dir ? home_expand(t, bin_dir) : NULL;

	if (!bin || !path_exists(bin))
		return;
	add(programs, path_resolve(t, bin));
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		add(programs, path_resolve(t, path_join(t, bin, parts[i])));
}

static void read_guards(struct task *t, const struct buf *guards, struct plan *plan,
			json_object *programs)
{
	for (const char *at = guards->data; at && at < guards->data + guards->len;
	     at += strlen(at) + 1) {
		const char *path = at[0] && at[1] ? home_expand(t, at + 1) : NULL;

		if (path && at[0] == GUARD_HIDE)
			hide(plan, path_resolve(t, path));
		else if (path && at[0] == GUARD_INSTALLATION)
			guard_installation(t, path, programs);
		else if (path && at[0] == GUARD_SOCKET)
			add(plan->sockets, path_resolve(t, path));
	}
	for (char **entry = environ; *entry; entry++)
		if (text_starts(*entry, "PGSANDBOX_POSTGRES_") && strstr(*entry, "_BIN_DIR=") &&
		    strchr(*entry, '=')[1])
			guard_installation(t, strchr(*entry, '=') + 1, programs);
	add(programs, path_resolve(t, "/proc/self/exe"));
}

/* The home directory is read-only, so a tool could not make its own cache. */
static void make_caches(struct task *t, const struct plan *plan)
{
	static const char *const wanted[][2] = {
		{ ".", ".cache" },
		{ "package.json", ".npm" },
		{ "go.mod", "go/pkg" },
		{ "pom.xml", ".m2/repository" },
	};
	const char *home = home_user_dir(t);
	AUTO_FD int dir = home ? open(home, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
	struct stat status;

	for (size_t i = 0;
	     i < COUNT_OF(wanted) && fstat(dir, &status) == 0 && status.st_uid == geteuid(); i++)
		if (path_exists(path_join(t, plan->repo, wanted[i][0])) &&
		    !home_make_dirs(dir, wanted[i][1], 0700))
			return;
}

static void add_caches(struct task *t, struct plan *plan, json_object *roots, json_object *programs)
{
	const json_object *on_path = places_on_path(t);
	json_object *usual = task_array(t);

	make_caches(t, plan);
	for (const struct list_rule *rule = exec_caches; rule->name; rule++) {
		const char *named = places_spell(t, rule->name);
		const char *real = named ? path_resolve(t, named) : NULL;

		/* An earlier command could have put a link there, to have this one write elsewhere.
		 */
		if (!real || !path_exists(real) || places_is_off_limits(t, real) ||
		    (rule->name[0] == '$' && !text_equal(real, named)))
			continue;
		add(usual, real);
	}
	for (size_t i = 0; i < json_count(on_path); i++)
		if (path_within_any(json_string_at(on_path, i), usual) &&
		    !path_within(json_string_at(on_path, i), plan->repo))
			add(programs, json_string_at(on_path, i));
	push_all(roots, usual);
}

static bool plan_writable(struct task *t, struct plan *plan, json_object *programs)
{
	const char *why = places_why_readonly(t, plan->repo);
	json_object *roots = task_array(t);

	if (!why && path_within_any(plan->repo, programs))
		why = "it is part of the Postgres installation";
	if (!read_setting(t, "PGSANDBOX_EXEC_WRITE_PATHS", NULL, roots))
		return false;
	plan->repo_is_writable = !why || path_within_any(plan->repo, roots);
	if (plan->repo_is_writable)
		add(roots, plan->repo);
	else
		task_warn(t, "%s is read-only for the command, because %s.", plan->repo, why);
	add_caches(t, plan, roots, programs);
	json_sort_strings(roots);
	for (size_t i = 0; i < json_count(roots); i++) {
		const char *root = json_string_at(roots, i);

		if (path_exists(root) && !path_within_any(root, plan->writable) &&
		    !path_within_any(root, plan->hidden) && !path_within_any(root, programs))
			add(plan->writable, root);
	}
	for (size_t i = 0; i < json_count(programs); i++)
		if (path_exists(json_string_at(programs, i)) &&
		    path_within_any(json_string_at(programs, i), plan->writable))
			add(plan->frozen, json_string_at(programs, i));
	return true;
}

static void find_files(struct task *t, const char *dir, const struct list_rule *rule,
		       json_object *found)
{
	for (; rule->name; rule++)
		if (access(path_join(t, dir, rule->name), F_OK) == 0)
			add(found, path_join(t, dir, rule->name));
}

static json_object *resolve_all(struct task *t, const json_object *paths)
{
	json_object *real = task_array(t);

	for (size_t i = 0; i < json_count(paths); i++)
		add(real, path_resolve(t, json_string_at(paths, i)));
	return real;
}

/* Replacing a link on the way to a file is as good as replacing the file, or lifting its mask. */
static void find_links_to(struct task *t, const char *path, json_object *links)
{
	for (const char *parent; (parent = path_parent(t, path)); path = parent) {
		char target[PATH_MAX] = "";

		if (readlink(path, target, sizeof(target) - 1) <= 0)
			continue;
		const char *dir = path_resolve(t, parent);
		const char *link = path_join(t, dir, strrchr(path, '/') + 1);

		if (json_has_string(links, link))
			continue;
		push_string(links, link);
		find_links_to(t, target[0] == '/' ? target : path_join(t, dir, target), links);
	}
}

/* A client reads these where it was started, which may be above or below the repository. */
static bool plan_config_files(struct task *t, struct plan *plan)
{
	const char *const starts[] = { plan->repo, task_own(t, getcwd(NULL, 0), free) };
	json_object *clients = task_array(t), *all = task_array(t), *secret = task_array(t);

	for (size_t i = 0; i < COUNT_OF(starts); i++) {
		for (const char *dir = starts[i]; dir; dir = path_parent(t, dir)) {
			find_files(t, dir, exec_client_files, clients);
			find_files(t, dir, exec_setting_files, all);
		}
	}
	push_all(all, clients);
	if (!scan_for_admin_urls(t, resolve_all(t, all), secret))
		return false;
	hide_all(plan, secret);
	json_object *kept = resolve_all(t, clients);

	for (size_t i = 0; i < json_count(all); i++)
		if (json_has_string(clients, json_string_at(all, i)) ||
		    json_has_string(secret, path_resolve(t, json_string_at(all, i))))
			find_links_to(t, json_string_at(all, i), kept);
	for (size_t i = 0; i < json_count(kept); i++)
		if (path_within_any(json_string_at(kept, i), plan->writable))
			add(plan->client_files, json_string_at(kept, i));
	return true;
}

/* A secret that does not exist is worth guarding only where the command could not make it itself.
 */
static void prune_hidden(struct task *t, struct plan *plan)
{
	json_object *kept = task_array(t);

	json_sort_strings(plan->hidden);
	for (size_t i = 0; i < json_count(plan->hidden); i++) {
		const char *path = json_string_at(plan->hidden, i);

		if (!path_within_any(path, kept) &&
		    (path_exists(path) || !path_within_any(path, plan->writable)))
			push_string(kept, path);
	}
	plan->hidden = kept;
}

static bool make_tmp(struct task *t, struct plan *plan)
{
	const char *parent = path_within_any(tmp_parent(t), plan->hidden) ? "/tmp" : tmp_parent(t);

	plan->tmp = mkdtemp(task_printf(t, "%s/pgsandbox-XXXXXX", parent));
	if (!plan->tmp)
		return fail(t, E_ISOLATION_UNAVAILABLE, "cannot make a private directory in %s: %s",
			    parent, strerror(errno)) ||
		       with_hint(t, "Set TMPDIR to a directory that can be written.");
	if (!path_within_any(plan->tmp, plan->writable))
		add(plan->writable, plan->tmp);
	return true;
}

bool plan_make(struct task *t, const char *repo_path, const struct buf *guards, struct plan *plan)
{
	json_object *programs = task_array(t);
	struct stat repo;

	*plan = (struct plan){ .repo = places_find_repo(t, repo_path),
			       .hidden = task_array(t),
			       .writable = task_array(t),
			       .frozen = task_array(t),
			       .client_files = task_array(t),
			       .sockets = task_array(t) };
	if (!plan->repo || !read_setting(t, "PGSANDBOX_EXEC_SOCKETS", NULL, plan->sockets) ||
	    !plan_hidden(t, plan))
		return false;
	plan->sockets_were_allowed = json_count(plan->sockets) > 0;
	plan->repo_is_foreign = geteuid() == 0 && stat(plan->repo, &repo) == 0 && repo.st_uid != 0;
	push_all(plan->sockets, expand(t, exec_sockets));
	read_guards(t, guards, plan, programs);
	hide_sockets(t, plan);
	if (path_within_any(plan->repo, plan->hidden))
		return fail(t, E_REPO_NOT_FOUND, "%s is inside %s, which is hidden from commands",
			    plan->repo, path_within_any(plan->repo, plan->hidden));
	if (!plan_writable(t, plan, programs) || !plan_config_files(t, plan))
		return false;
	prune_hidden(t, plan);
	return make_tmp(t, plan);
}

const char *plan_secret_in_repo(const struct plan *plan)
{
	for (size_t i = 0; plan->repo_is_writable && i < json_count(plan->hidden); i++)
		if (path_within(json_string_at(plan->hidden, i), plan->repo))
			return json_string_at(plan->hidden, i);
	return NULL;
}
