#include "supervisor/front/tools/migration/changes.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "ipc/base/text.h"
#include "ipc/sql/file_order.h"

#define SIX_DIGITS "[0-9][0-9][0-9][0-9][0-9][0-9]"

/* One side of the comparison. */
struct side {
	const json_object *all;
	json_object *migrations; /* as keys, in order */
};

static bool matches(const char *text, const char *const *patterns)
{
	for (; *patterns; patterns++)
		if (fnmatch(*patterns, text, FNM_CASEFOLD) == 0)
			return true;
	return false;
}

/* Returns false for what migrators keep beside their migrations: notes, snapshots and checksums. */
static bool is_code(const char *name)
{
	static const char *const patterns[] = { "*.md",	  "*.txt",	   "*.rst",
						"*.json", "*.toml",	   "*.conf",
						"*.sum",  "*.map",	   "__init__.py",
						"readme", "*.designer.cs", "*~",
						"*.orig", "*.bak",	   NULL };

	return !matches(basename(name), patterns);
}

static bool starts_with_version(const char *name)
{
	return isdigit((unsigned char)name[name[0] == 'V' || name[0] == 'v']);
}

static const char *last_folder(const char *name)
{
	const char *at = basename(name);

	for (at -= at > name; at > name && at[-1] != '/';)
		at--;
	return at;
}

/* Seeds are listed in migrationPaths too, and are meant to be edited. */
static bool is_seed(const char *name)
{
	static const char *const folders[] = { "seed/*", "seeds/*", "seeders/*", "fixtures/*",
					       NULL };
	static const char *const files[] = { "seed.*", "seeds.*", NULL };

	return matches(last_folder(name), folders) || matches(basename(name), files);
}

/* Returns the end of a path that its migrator knows it by: 1_a.sql, or 1_a/up.sql. */
static const char *identity(const char *name)
{
	return !starts_with_version(basename(name)) && starts_with_version(last_folder(name))
		       ? last_folder(name)
		       : basename(name);
}

bool changes_looks_like_migration(const char *name)
{
	const char *file = basename(name);

	/* Flyway's repeatable migrations are meant to be edited. Alembic's names are random. */
	return is_code(name) && !is_seed(name) && !text_starts(file, "R__") &&
	       (starts_with_version(file_order_is_sql(name) ? identity(name) : file) ||
		fnmatch("*" SIX_DIGITS "*", file, 0) == 0 ||
		text_starts(last_folder(name), "versions/"));
}

static int by_version(const void *a, const void *b)
{
	const char *first = json_object_get_string(*(json_object *const *)a),
		   *second = json_object_get_string(*(json_object *const *)b);
	const int order = file_order_compare(identity(first), identity(second));

	return order != 0 ? order : strcmp(first, second);
}

static struct side read_side(struct task *t, const json_object *inventory, bool has_migrator)
{
	const json_object *all = get_typed(inventory, "all", json_type_object);
	const struct side side = { all ? all : task_object(t), task_object(t) };
	json_object *names = has_migrator ? task_array(t) : get(inventory, "files");

	if (has_migrator) {
		json_object_object_foreach(side.all, name, file) {
			if (get_bool(file, "inFolder") && !get_bool(file, "isUndo") &&
			    changes_looks_like_migration(name))
				push_string(names, name);
		}
		json_object_array_sort(names, by_version);
	}
	for (size_t i = 0; i < json_count(names); i++)
		if (json_string_at(names, i))
			put_bool(side.migrations, json_string_at(names, i), true);
	return side;
}

static const char *hash_of(const struct side *side, const char *name)
{
	const char *hash = get_string(get(side->all, name), "hash");

	return hash ? hash : "";
}

/* Returns what a migration's name has in common with that of its way back. */
static const char *stem_of(struct task *t, const char *name)
{
	static const char *const directions[] = { "up",	    "down",	 "do",
						  "undo",   "rollback",	 "revert",
						  "deploy", "migration", NULL };
	const char *file = basename(name), *description = strstr(file, "__");
	AUTO_BUF struct buf stem = { 0 };

	/* Flyway pairs V2__a.sql with U2__b.sql, in any folder. */
	if (description && (file[0] == 'V' || file[0] == 'U') && isdigit((unsigned char)file[1]))
		return task_printf(t, "%.*s", (int)(description - file - 1), file + 1);
	for (char *rest = task_strdup(t, name), *word; (word = strsep(&rest, "/._-"));)
		if (!matches(word, directions))
			buf_join(&stem, " ", word);
	return task_strdup(t, buf_str(&stem));
}

static json_object *index_ways_back(struct task *t, const struct side *side)
{
	json_object *by_stem = task_object(t);

	json_object_object_foreach(side->all, name, file) {
		if (get_bool(file, "isUndo") && file_order_is_sql(name))
			put_string(by_stem, stem_of(t, name), name);
	}
	return by_stem;
}

/*
 * Pairs each migration that is gone with a new one of the same text, if there is one, and puts
 * each name into `pairs` under the other. With `moves_only`, the two must differ only in their
 * folders.
 */
static void pair_renamed(struct task *t, const struct side *before, const struct side *after,
			 bool moves_only, json_object *pairs)
{
	const struct side *const sides[] = { before, after };
	json_object *gone = task_object(t);

	for (size_t i = 0; i < COUNT_OF(sides); i++) {
		json_object_object_foreach(sides[i]->migrations, name, unused) {
			(void)unused;
			if (get(sides[!i]->migrations, name) || get(pairs, name))
				continue;
			const char *key = task_printf(t, "%s %s", hash_of(sides[i], name),
						      moves_only ? identity(name) : "");

			if (sides[i] == before) {
				put_string(gone, key, name);
			} else if (get(gone, key)) {
				put_string(pairs, name, get_string(gone, key));
				put_string(pairs, get_string(gone, key), name);
				json_object_object_del(gone, key);
			}
		}
	}
}

static void find_altered(const struct side *before, const struct side *after,
			 const json_object *pairs, json_object *altered)
{
	json_object_object_foreach(before->migrations, name, unused) {
		const char *renamed = get_string(pairs, name);

		(void)unused;
		if (is_seed(name) ||
		    (renamed ? text_equal(identity(name), identity(renamed))
			     : text_equal(hash_of(before, name), hash_of(after, name))))
			continue;
		json_object *entry = push_object(altered);

		put_string(entry, "file", name);
		put_bool(entry, "removed", !get(after->all, name));
		put_string(entry, "renamedTo", renamed);
	}
}

/* Returns whether `one` has a file, other than a migration, that `other` lacks or has otherwise. */
static bool differs_besides(const struct side *one, const struct side *other, bool only_code)
{
	json_object_object_foreach(one->all, name, file) {
		if (!get(one->migrations, name) && !get_bool(file, "isUndo") &&
		    (!only_code || (get_bool(file, "inFolder") && is_code(name))) &&
		    !text_equal(hash_of(one, name), hash_of(other, name)))
			return true;
	}
	return false;
}

struct changes changes_find(struct task *t, const json_object *before, const json_object *after,
			    bool has_migrator)
{
	const struct side old = read_side(t, before, has_migrator),
			  new = read_side(t, after, has_migrator);
	const json_object *ways_back = index_ways_back(t, &new);
	json_object *pairs = task_object(t);
	struct changes changes = { task_array(t), task_array(t),
				   json_object_object_length(old.migrations) > 0 ||
					   (has_migrator &&
					    differs_besides(&old, &(struct side){ 0 }, true)) };

	pair_renamed(t, &old, &new, true, pairs);
	pair_renamed(t, &old, &new, false, pairs);
	find_altered(&old, &new, pairs, changes.altered);
	json_object_object_foreach(new.migrations, name, unused) {
		(void)unused;
		if (get(old.migrations, name) || get(pairs, name))
			continue;
		json_object *entry = push_object(changes.added);

		put_string(entry, "file", name);
		put_string(entry, "downFile", get_string(ways_back, stem_of(t, name)));
		put_string(entry, "transaction", get_string(get(new.all, name), "transaction"));
		changes.needs_migrator |= !file_order_is_sql(name);
	}
	/* A schema file or a lock file that changes along with new SQL files does not count. */
	const bool only_code = json_count(changes.added) > 0;

	changes.needs_migrator |= has_migrator && (differs_besides(&new, &old, only_code) ||
						   differs_besides(&old, &new, only_code));
	return changes;
}
