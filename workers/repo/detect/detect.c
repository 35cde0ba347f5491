/* Finds the migrators of a repository, chooses one, and works out its values for project.json. */
#include "workers/repo/detect/detect.h"

#include <string.h>

#include "ipc/base/path.h"
#include "ipc/base/text.h"
#include "workers/repo/detect/code.h"
#include "workers/repo/detect/detection.h"
#include "workers/repo/files/tree.h"

#define MAX_MARKER_BYTES MIB(64) /* of all the files that are read for evidence */

enum {
	MAX_CANDIDATES = 100,
	MAX_LISTED = 10,
	MAX_SETTINGS_FILES = 24,
	MAX_INPUT_FILES = 100,
	MAX_TRIES_IN_FOLDER = 3,
	SAMPLE_RANK = 10,
};

struct candidate {
	struct detection d;
	const char *place; /* with the migrator's name, this tells it from the others */
	int rank;	   /* only those of the lowest rank compete */
};

struct search {
	struct task *t;
	const struct repo *repo;
	json_object *files;
	struct candidate found[MAX_CANDIDATES];
	size_t count;
	size_t bytes_read;
	bool whole;
};

static bool is_within(const char *path, const char *dir)
{
	return text_equal(dir, ".") || path_within(path, dir);
}

/* Whether the marker's dialect is Postgres, or is not given as plain text. */
static bool may_be_postgres(const struct detection *d)
{
	static const char *const others[] = { "mysql",	 "mysql2",    "mariadb", "trilogy",
					      "sqlite",	 "sqlite3",   "turso",	 "better-sqlite3",
					      "mongodb", "sqlserver", "mssql",	 NULL };
	AUTO_TASK struct task scope = task_new();
	json_object *values = task_array(&scope);
	bool has_other = false;

	if (d->migrator->dialect)
		code_paths(&scope, d->marker_text, d->migrator->dialect, values);
	for (size_t i = 0; i < json_count(values); i++) {
		const char *value = json_string_at(values, i);

		if (text_starts(value, "postg") || text_starts(value, "pg"))
			return true;
		has_other |= text_in(value, others);
	}
	return !has_other;
}

static void add_folder(const struct detection *d, const char *dir, const char *name)
{
	const char *path = detect_path(d, dir, name);

	if (path && !text_equal(path, ".") && !text_equal(path, d->directory))
		path_add(d->folders, path);
}

/* Finds the folders that the marker's settings name, or else the usual ones. */
static void find_named_folders(const struct detection *d)
{
	const char *beside = detect_parent(d->task, d->marker);
	json_object *named = task_array(d->task);

	for (const char **key = detect_words(d->task, d->migrator->folder_keys); *key; key++)
		code_paths(d->task, d->marker_text, *key, named);
	for (const char **name = detect_words(d->task, d->migrator->folders); *name; name++)
		push_string(named, *name);
	for (size_t i = 0; i < json_count(named); i++) {
		add_folder(d, d->directory, json_string_at(named, i));
		if (d->migrator->runs_in == RUNS_AT_PACKAGE)
			add_folder(d, beside, json_string_at(named, i));
	}
}

static bool is_sample(const char *path)
{
	static const char *const samples[] = { "test",	   "tests",	"spec",	    "fixtures",
					       "testdata", "example",	"examples", "samples",
					       "docs",	   "templates", "seeds",    "seed",
					       NULL };
	AUTO_FREE char *copy = xstrdup(path);
	char *rest = copy;

	for (const char *part; (part = strsep(&rest, "/"));)
		if (text_in(part, samples))
			return true;
	return false;
}

/* Whether an earlier candidate is this one again, or has the marker among its migrations. */
static bool is_claimed(const struct search *s, const struct migrator *m, const char *marker,
		       const char *place)
{
	for (size_t i = 0; i < s->count; i++) {
		const struct candidate *c = &s->found[i];

		if (text_equal(c->d.migrator->name, m->name) && text_equal(c->place, place))
			return true;
		for (size_t j = 0; j < json_count(c->d.folders); j++)
			if (is_within(marker, json_string_at(c->d.folders, j)))
				return true;
	}
	return false;
}

/* Makes a candidate of a file whose path matches, if its text and surroundings agree. */
static void consider(struct search *s, const struct migrator *m, const char *marker,
		     const char *place)
{
	AUTO_TASK struct task scope = task_new();
	const bool readable = repo_find(&scope, s->repo, marker).fd >= 0;
	char *text = detect_read_raw(&scope, s->repo, marker);
	struct detection d = { s->t,
			       s->repo,
			       m,
			       marker,
			       text,
			       place,
			       .command = m->command,
			       .toolchain = m->toolchain };

	s->bytes_read += strlen(text);
	if (m->runs_in != RUNS_AT_TOP) /* there the evidence is a comment */
		code_blank_comments(text, false);
	if (!readable || (m->evidence && !strstr(text, m->evidence)) || !may_be_postgres(&d))
		return;
	d.folders = task_array(s->t);
	if (m->runs_in == RUNS_AT_TOP) {
		d.directory = ".";
		path_add(d.folders, place);
	} else {
		const char *package =
			m->runs_in == RUNS_AT_PACKAGE ? detect_above(&d, "package.json") : NULL;

		d.directory = package ? package : place;
		find_named_folders(&d);
	}
	if (m->needs_folder && json_count(d.folders) == 0)
		return;
	d.marker_text = task_strdup(s->t, text);
	s->found[s->count++] =
		(struct candidate){ d, place, m->rank + (is_sample(place) ? SAMPLE_RANK : 0) };
}

static void search_for(struct search *s, const struct migrator *m)
{
	const char **patterns = detect_words(s->t, m->markers), *place = "", *start = NULL;
	size_t tries = 0;

	for (size_t i = 0; i < json_count(s->files); i++) {
		const char *path = json_string_at(s->files, i), **pattern = patterns;

		while (*pattern && !detect_matches(path, *pattern, &start))
			pattern++;
		if (!*pattern)
			continue;
		if (m->runs_in == RUNS_AT_TOP)
			start = basename(path);
		AUTO_FREE char *here =
			start == path ? xstrdup(".") : xstrndup(path, (size_t)(start - path - 1));

		if (!text_equal(here, place)) {
			place = task_strdup(s->t, here);
			tries = 0;
		}
		/* The whole repository is no folder of migrations. */
		if ((m->runs_in == RUNS_AT_TOP &&
		     (++tries > MAX_TRIES_IN_FOLDER || start == path)) ||
		    is_claimed(s, m, path, place))
			continue;
		if (s->count == MAX_CANDIDATES || s->bytes_read > MAX_MARKER_BYTES) {
			s->whole = false;
			return;
		}
		consider(s, m, path, place);
	}
}

/* Finds the folders called `name` at any depth. The pattern will also cover those made later. */
static void add_any_depth(const struct detection *d, const char *name, bool even_if_none)
{
	const size_t before = json_count(d->folders);

	tree_find_folders(d->files, d->directory, name, d->folders);
	if (even_if_none || json_count(d->folders) > before)
		detect_add(d, "migrationPaths",
			   repo_join(d->task, text_equal(d->directory, ".") ? "" : d->directory,
				     task_printf(d->task, ANY_DEPTH "%s", name)));
}

/* Appends the files beneath the command's folder that match, the shallow ones first. */
static void find_files(const struct detection *d, const char *patterns, size_t max,
		       json_object *found)
{
	const char **words = detect_words(d->task, patterns);

	for (size_t i = 0; i < json_count(d->files) && json_count(found) < max; i++)
		for (const char **pattern = words; *pattern; pattern++)
			if (detect_matches(json_string_at(d->files, i), *pattern, NULL))
				path_add(found, json_string_at(d->files, i));
}

/* Without migrations, the schema's source is what the command reads. */
static void use_push(struct detection *d)
{
	json_object *named = task_array(d->task);

	d->command = d->migrator->push;
	detect_explain(d, "migrationCommand: there are no migrations, so it loads the schema.");
	code_paths(d->task, d->marker_text, "schema", named);
	for (size_t i = 0; i < json_count(named); i++) {
		const char *path = detect_path(d, d->directory, json_string_at(named, i));

		/* A file of the schema usually imports those beside it. */
		if (path && detect_matches(path, "*.[jt]s", NULL) && strchr(path, '/') &&
		    !text_equal(detect_parent(d->task, path), d->directory))
			path = detect_parent(d->task, path);
		detect_add_path(d, path);
	}
}

/* Completes d->folders, and returns how many of them a pattern stands for. */
static size_t find_migrations(struct detection *d)
{
	const struct migrator *m = d->migrator;
	const bool anywhere = m->folders && text_starts(m->folders, ANY_DEPTH);

	if (json_count(d->folders) > 0)
		return 0;
	add_any_depth(d, "migrations", anywhere);
	if (json_count(d->folders) == 0 && !anywhere)
		add_any_depth(d, "migration", false);
	if (json_count(d->folders) > 0 || anywhere)
		return json_count(d->folders);
	if (m->push)
		use_push(d);
	else
		task_warn(
			d->task,
			"The migrations of %s were not found. Add their folder to migrationPaths, "
			"or a template would not follow them.",
			m->name);
	return 0;
}

static void suggest_seed(const struct detection *d)
{
	const char *seed = d->migrator->seed;
	const char *path =
		seed ? detect_path(d, d->directory, detect_words(d->task, seed)[0]) : NULL;

	detect_add_path(d, path); /* so that a template follows it once it is the seedCommand's */
	if (path)
		detect_explain(
			d,
			"seedCommand: left out, as tests may expect empty tables. To load %s, "
			"set it to %s.",
			path, json_text(toolchain_command(d, strchr(seed, ' '))));
}

static void set_row_env(const struct detection *d)
{
	for (const char **pair = detect_words(d->task, d->migrator->env); *pair; pair++) {
		const int len = (int)strcspn(*pair, "=");

		detect_set_env(d, task_printf(d->task, "%.*s", len, *pair), *pair + len + 1);
	}
}

static void describe(struct detection *d)
{
	const struct migrator *m = d->migrator;
	json_object *inputs = task_array(d->task);

	d->files = task_array(d->task);
	d->settings = task_array(d->task);
	if (m->runs_in != RUNS_AT_TOP && !tree_list(d->repo, d->directory, d->files))
		task_warn(d->task, "%s has too many files to find all of its settings.",
			  d->directory);
	const size_t covered = find_migrations(d);

	if (m->runs_in != RUNS_AT_TOP && m->command)
		push_string(d->settings, d->marker);
	find_files(d, m->settings, MAX_SETTINGS_FILES, d->settings);
	find_files(d, m->inputs, MAX_INPUT_FILES, inputs);
	set_row_env(d);
	for (size_t i = covered; i < json_count(d->folders); i++)
		detect_add_path(d, json_string_at(d->folders, i));
	const size_t listed = json_count(d->folders);

	if (m->adjust)
		m->adjust(d);
	for (size_t i = listed; i < json_count(d->folders); i++)
		detect_add_path(d, json_string_at(d->folders, i));
	push_all(inputs, d->settings);
	for (size_t i = 0; i < json_count(inputs); i++)
		detect_add_path(d, json_string_at(inputs, i));
	if (d->command)
		toolchain_set_command(d);
	detect_need(d, "superuser", m->superuser);
	detect_need(d, "allowCreateDatabase", m->creates_databases);
	connection_detect(d);
	needs_detect(d);
	suggest_seed(d);
}

static const char *id_of(struct task *t, const struct candidate *c)
{
	return task_printf(t, "%s:%s", c->d.migrator->name, c->place);
}

static bool refuse_none(struct task *t, const struct repo *repo, const char *wanted)
{
	return fail(t, E_MIGRATOR_NOT_FOUND, "found no %s for Postgres in %s",
		    wanted ? task_printf(t, "migrator \"%s\"", wanted) : "migrator", repo->path);
}

static bool refuse_several(struct task *t, const struct candidate *const *rivals, size_t count)
{
	AUTO_BUF struct buf list = { 0 };

	for (size_t i = 0; i < count && i < MAX_LISTED; i++)
		buf_join(&list, ", ",
			 task_printf(t, "%s (from %s)", id_of(t, rivals[i]), rivals[i]->d.marker));
	task_set_error(t, E_AMBIGUOUS_MIGRATOR, "found %zu migrators: %s%s", count, buf_str(&list),
		       count > MAX_LISTED ? ", ..." : "");
	return with_hint(t, "Choose one with migrator, as in --migrator %s.", id_of(t, rivals[0]));
}

/* Collects the candidates that compete, and returns their number. `name` and `place` may be NULL.
 */
static size_t find_rivals(const struct search *s, const char *name, const char *place,
			  const struct candidate **rivals)
{
	size_t count = 0;

	for (size_t i = 0; i < s->count; i++) {
		const struct candidate *c = &s->found[i];

		if ((name && !text_equal(name, c->d.migrator->name)) ||
		    (place && !text_equal(place, c->place)))
			continue;
		if (count > 0 && c->rank < rivals[0]->rank)
			count = 0;
		if (count == 0 || c->rank == rivals[0]->rank)
			rivals[count++] = c;
	}
	return count;
}

static bool check_name(struct task *t, const char *name)
{
	AUTO_BUF struct buf names = { 0 };

	for (const struct migrator *m = migrators; m->name; m++) {
		if (text_equal(m->name, name))
			return true;
		if (!text_equal(m->name, m[1].name))
			buf_join(&names, ", ", m->name);
	}
	return fail(t, E_INVALID_ARGUMENTS, "migrator must be NAME or NAME:FOLDER, with one of %s",
		    buf_str(&names));
}

bool detect_migrator(struct task *t, const struct repo *repo, const char *wanted)
{
	struct search *s = task_alloc(t, 1, sizeof(*s));
	const struct candidate *rivals[MAX_CANDIDATES];
	char *folder = task_strdup(t, wanted);
	const char *name = strsep(&folder, ":");
	const char *place = folder ? repo_locate(t, repo, folder) : NULL;

	if (name && !check_name(t, name))
		return false;
	if (folder && !place)
		return refuse_none(t, repo, wanted);
	*s = (struct search){ t, repo, task_array(t) };
	s->whole = tree_list(repo, place ? place : ".", s->files);
	for (const struct migrator *m = migrators; m->name; m++)
		if (!name || text_equal(name, m->name))
			search_for(s, m);
	if (!s->whole && !place)
		task_warn(
			t,
			"The repository is too large to search whole, so a migrator may have been "
			"missed. Name its folder, as in --migrator alembic:backend.");
	const size_t count = find_rivals(s, name, place, rivals);

	if (count != 1)
		return count == 0 ? refuse_none(t, repo, wanted) : refuse_several(t, rivals, count);
	struct detection d = rivals[0]->d;

	put_string(t->result, "migrator", d.migrator->name);
	d.values = put_object(t->result, "values");
	d.reasons = put_array(t->result, "reasons");
	detect_explain(&d, "migrator: %s shows %s.", d.marker,
		       d.migrator->rank > 0 ? "plain SQL" : d.migrator->name);
	for (size_t i = 0; i < s->count && i < MAX_LISTED; i++)
		if (&s->found[i] != rivals[0] && !wanted)
			detect_explain(&d, "migrator: %s was passed over, as it looks like %s.",
				       id_of(t, &s->found[i]),
				       s->found[i].rank >= SAMPLE_RANK ? "a sample or a test's data"
								       : "loose SQL");
	describe(&d);
	return true;
}
