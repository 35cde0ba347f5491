#include "supervisor/front/tools/migration/scripts.h"

#include <string.h>

#include "ipc/base/text.h"
#include "ipc/sql/file_order.h"
#include "supervisor/front/tools/migration/command_files.h"

struct locator {
	struct task *t;
	struct scripts *scripts;
	const json_object *statements; /* as the run listed them */
	struct script *given;	       /* the input `sql`, or NULL */
	struct script *given_down; /* the script with the way back of `sql` or a command, or NULL */
	bool by_text;		   /* the migration was a command */
	json_object *by_file;	   /* each script's position in `scripts` */
	json_object *by_key;	   /* [script, statement] by statement_key(); [] if ambiguous */
};

static struct script *add_script(const struct locator *l, const char *file, const char *key,
				 const char *sql)
{
	struct script *script = &l->scripts->all[l->scripts->count];

	*script = (struct script){ file, file ? file : key, outline_read(l->t, sql) };
	script->down = script->outline.down_line > 0 ? script : NULL;
	if (file)
		put_int(l->by_file, file, (int64_t)l->scripts->count);
	l->scripts->count++;
	return script;
}

static struct script *script_named(const struct locator *l, const char *file)
{
	return file && get(l->by_file, file) ? &l->scripts->all[get_int(l->by_file, file)] : NULL;
}

/* Returns the name of the file that the shell read an input from; NULL for a pipe or for text. */
static const char *input_file(const struct call *c, const char *key)
{
	const char *path = get_string(c->input_paths, key);

	if (!path || text_equal(path, "-") || text_equal(path, "/dev/stdin") ||
	    text_starts(path, "/dev/fd/") || text_starts(path, "/proc/"))
		return NULL;
	while (text_starts(path, "./"))
		path += 1 + strspn(path + 1, "/");
	return path;
}

static void add_inputs(struct locator *l, const struct call *c)
{
	const char *sql = get_string(c->input, "sql"), *down = get_string(c->input, "downSql");

	if (!l->by_text && sql)
		l->given = add_script(l, input_file(c, "sql"), "sql", sql);
	if (down && !text_equal(down, sql))
		l->given_down = add_script(l, input_file(c, "downSql"), "downSql", down);
	else if (l->given && !get(c->input, "downCommand"))
		l->given_down = l->given->down;
	if (l->given)
		l->given->down = l->given_down;
}

/* Adds files, given as text by name, and joins each that `base` has checked to its down file. */
static void add_files(const struct locator *l, const json_object *files)
{
	const json_object *checked = get(l->t->result, "files");

	json_object_object_foreach(files, name, text) {
		if (text)
			add_script(l, name, NULL, json_object_get_string(text));
	}
	for (size_t i = 0; i < json_count(checked); i++) {
		struct script *up = script_named(l, get_string(json_at(checked, i), "file"));
		struct script *down = script_named(l, get_string(json_at(checked, i), "downFile"));

		if (up && down)
			up->down = down;
	}
}

/* Returns whether a script holds only a way back, whose statements a migration may well repeat. */
static bool is_way_back(const struct locator *l, const struct script *script)
{
	static const char *const no_siblings[] = { NULL };
	const char *slash = strrchr(script->name, '/');

	return script == l->given_down ||
	       file_order_is_undo(slash ? slash + 1 : script->name, no_siblings);
}

static void index_by_text(const struct locator *l)
{
	for (size_t i = 0; i < l->scripts->count; i++) {
		const struct script *script = &l->scripts->all[i];

		if (is_way_back(l, script))
			continue;
		for (size_t n = 0; n < script->outline.up_count; n++) {
			const struct outline_statement *statement = script->outline.up[n];
			const char *key = statement_key(l->t, statement->text, statement->len);
			const bool is_first = !get(l->by_key, key);
			json_object *where = put_array(l->by_key, key);

			if (is_first) {
				push(where, json_object_new_int64((int64_t)i));
				push(where, json_object_new_int64((int64_t)n));
			}
		}
	}
}

static const struct outline_statement *nth_statement(const struct script *script, int64_t index)
{
	return script && !script->misread && index > 0 && (size_t)index <= script->outline.up_count
		       ? script->outline.up[index - 1]
		       : NULL;
}

static bool starts_with(const struct outline_statement *statement, const char *sql)
{
	return statement && strlen(sql) <= statement->len &&
	       memcmp(statement->text, sql, strlen(sql)) == 0;
}

/* A script that turns standard_conforming_strings off may have been split in another way. */
static void check_numbering(const struct locator *l)
{
	for (size_t i = 0; i < json_count(l->statements); i++) {
		const json_object *ran = json_at(l->statements, i);
		struct script *script =
			l->given ? l->given : script_named(l, get_string(ran, "file"));

		if (script && get_string(ran, "sql") &&
		    !starts_with(nth_statement(script, get_int(ran, "index")),
				 get_string(ran, "sql")))
			script->misread = true;
	}
}

static void place_by_text(const struct locator *l, struct place *place, int64_t index)
{
	const char *sql = NULL;

	for (size_t i = 0; !sql && i < json_count(l->statements); i++)
		if (get_int(json_at(l->statements, i), "index") == index)
			sql = get_string(json_at(l->statements, i), "sql");
	const json_object *where =
		sql ? get(l->by_key, statement_key(l->t, sql, strlen(sql))) : NULL;

	if (json_count(where) == 0)
		return;
	place->script = &l->scripts->all[json_object_get_int64(json_at(where, 0))];
	place->statement = place->script->outline.up[json_object_get_int64(json_at(where, 1))];
}

/* Returns the one statement that has a failure's text, or NULL. */
static const struct outline_statement *failed_statement(const struct script *script,
							const char *sql)
{
	const struct outline_statement *found = NULL;

	for (size_t i = 0; script && sql && i < script->outline.count; i++) {
		if (!starts_with(&script->outline.statements[i], sql))
			continue;
		if (found)
			return NULL;
		found = &script->outline.statements[i];
	}
	return found;
}

static bool is_about_way_back(const json_object *finding)
{
	return finding_is(finding, F_ROLLBACK_FAILED) ||
	       finding_is(finding, F_ROLLBACK_SCHEMA_DRIFT) ||
	       finding_is(finding, F_ROLLBACK_DATA_LOSS);
}

static struct place find_place(const struct locator *l, json_object *finding)
{
	const int64_t index = get_int(finding, "statementIndex");
	const char *file = get_string(finding, "file");
	struct place place = { finding, file			     ? script_named(l, file)
					: is_about_way_back(finding) ? l->given_down
								     : l->given };

	if (index > 0 && l->by_text)
		place_by_text(l, &place, index);
	else if (index > 0)
		place.statement = nth_statement(place.script, index);
	else if (finding_is(finding, F_ROLLBACK_FAILED) || finding_is(finding, F_REAPPLY_FAILED))
		place.statement = failed_statement(place.script, get_string(finding, "sql"));
	else if (finding_is(finding, F_STATEMENT_CUT) && l->given &&
		 l->given->outline.cut_line == 0)
		place.script = l->given_down;
	return place;
}

static void put_place(const struct place *place)
{
	if (!place->script || !place->script->file)
		return;
	const struct outline *outline = &place->script->outline;
	const size_t line = place->statement				  ? place->statement->line
			    : finding_is(place->finding, F_STATEMENT_CUT) ? outline->cut_line
			    : is_about_way_back(place->finding)		  ? outline->down_line
									  : 0;

	put_string(place->finding, "file", place->script->file);
	if (line > 0)
		put_int(place->finding, "line", (int64_t)line);
}

bool migration_place_findings(struct migration_check *check, struct scripts *scripts)
{
	struct task *t = &check->c->task;
	const json_object *findings = check->evidence.findings;
	struct locator l = { t,
			     scripts,
			     get(check->evidence.up, "statements"),
			     .by_text = check->args.run.command.items != NULL,
			     .by_file = task_object(t),
			     .by_key = task_object(t) };
	const json_object *files = check->new_files ? check->new_files
				   : l.by_text	    ? migration_command_files(check)
						    : task_object(t);

	if (!files)
		return false;
	*scripts = (struct scripts){
		.all = task_alloc(t, (size_t)json_object_object_length(files) + 2,
				  sizeof(*scripts->all)),
		.places = task_alloc(t, json_count(findings) + 1, sizeof(*scripts->places)),
		.place_count = json_count(findings),
	};
	add_inputs(&l, check->c);
	add_files(&l, files);
	if (l.by_text)
		index_by_text(&l);
	else
		check_numbering(&l);
	for (size_t i = 0; i < scripts->place_count; i++) {
		scripts->places[i] = find_place(&l, json_at(findings, i));
		put_place(&scripts->places[i]);
	}
	return true;
}
