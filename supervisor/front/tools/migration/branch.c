#include "supervisor/front/tools/migration/branch.h"

#include <string.h>

#include "ipc/base/text.h"
#include "ipc/sql/split.h"
#include "supervisor/front/tools/migration/copies.h"
#include "supervisor/front/tools/migration/inputs.h"
#include "supervisor/front/tools/migration/runs.h"

/* The evidence of the files so far. */
struct total {
	struct evidence evidence;
	json_object *up;
};

static bool has_finding(const json_object *findings, enum finding_code code)
{
	for (size_t i = 0; i < json_count(findings); i++)
		if (finding_is(json_at(findings, i), code))
			return true;
	return false;
}

static void drop_no_change(struct evidence *evidence)
{
	for (size_t i = json_count(evidence->findings); i-- > 0;)
		if (finding_is(json_at(evidence->findings, i), F_NO_CHANGE))
			json_object_array_del_idx(evidence->findings, i, 1);
}

static void push_with_file(json_object *all, const json_object *entries, const json_object *file)
{
	for (size_t i = 0; i < json_count(entries); i++) {
		json_object *entry = json_at(entries, i);
		const char *code = get_string(entry, "code");
		const bool is_of_down =
			get(file, "downFile") && code && text_starts(code, "rollback_");

		if (!json_object_is_type(entry, json_type_object))
			continue;
		put_string(entry, "file", get_string(file, is_of_down ? "downFile" : "file"));
		push(all, json_object_get(entry));
	}
}

static void merge_rollback(struct task *t, struct evidence *total, const json_object *one)
{
	static const char *const of_all[] = { "schemaRestored", "dataRestored", "reapplied" };
	json_object *all = total->rollback;

	if (!one)
		return;
	total->rollback = task_object(t);
	put_all(total->rollback, one);
	for (size_t i = 0; all && i < COUNT_OF(of_all); i++)
		put_bool(total->rollback, of_all[i],
			 get_bool(all, of_all[i]) && get_bool(one, of_all[i]));
	put_bool(total->rollback, "columnOrderChanged",
		 get_bool(all, "columnOrderChanged") || get_bool(one, "columnOrderChanged"));
	push_all(put_array(total->rollback, "extraRows"), get(all, "extraRows"));
	push_all(get(total->rollback, "extraRows"), get(one, "extraRows"));
}

static void merge(struct migration_check *check, const json_object *file, struct total *total)
{
	struct task *t = &check->c->task;
	const struct evidence *one = &check->evidence;
	const json_object *passed_over = get(one->up, "bookkeepingTables");
	json_object *listed = push_object(get(t->result, "files"));

	push_with_file(total->evidence.findings, one->findings, file);
	push_with_file(total->evidence.gaps, one->gaps, file);
	push_with_file(get(total->up, "statements"), get(one->up, "statements"), file);
	put_int(total->up, "statementCount",
		get_int(total->up, "statementCount") + get_int(one->up, "statementCount"));
	for (const char *const *code = finding_codes; *code; code++)
		put_int(get(total->up, "unlisted"), *code,
			get_int(get(total->up, "unlisted"), *code) +
				get_int(get(one->up, "unlisted"), *code));
	for (size_t i = 0; i < json_count(passed_over); i++)
		if (!json_has_string(get(total->up, "bookkeepingTables"),
				     json_string_at(passed_over, i)))
			push(get(total->up, "bookkeepingTables"),
			     json_object_get(json_at(passed_over, i)));
	if (json_count(check->branch.files) == 1)
		put(total->up, "schemaDiff", json_object_get(get(one->up, "schemaDiff")));
	total->evidence.start = one->start;
	merge_rollback(t, &total->evidence, one->rollback);
	put_string(listed, "file", get_string(file, "file"));
	put_string(listed, "downFile", get_string(file, "downFile"));
	put_int(listed, "statementCount", get_int(one->up, "statementCount"));
	put(listed, "rollback", json_object_get(one->rollback));
	put(listed, "schemaDiff", json_object_get(get(one->up, "schemaDiff")));
}

/* Migrators make a down file that holds only a comment, which is no way back. */
static const char *read_way_back(const struct migration_check *check, const json_object *file)
{
	const char *name = get_string(file, "downFile");
	const char *sql = name ? get_string(check->new_files, name) : NULL;
	struct statement first;

	if (!sql)
		return NULL;
	struct splitter splitter = split_begin(sql, strlen(sql));

	return split_next(&splitter, true, &first) == SPLIT_END ? NULL : sql;
}

/* Returns how the stored migrator runs a file without markers, if its command shows which it is. */
static const char *usual_transaction(const json_object *command)
{
	static const char *const always[] = { "diesel", "sqlx", "drizzle-kit", NULL };

	for (size_t i = 0; i < json_count(command); i++)
		if (text_in(basename(json_string_at(command, i)), always))
			return "one";
	/* golang-migrate */
	return json_has_string(command, "-database") ? "message" : NULL;
}

/* A file's marker comes first, then the caller's input, and then the migrator's habit. */
static void choose_transaction(struct migration_check *check, const struct migration_args *given,
			       const json_object *file)
{
	const char *mode = get_string(file, "transaction");

	if (!mode && !given->transaction_given)
		mode = usual_transaction(check->project.migration_command);
	check->args.transaction = mode ? text_equal(mode, "one") : given->transaction;
	check->args.transaction_given = mode || given->transaction_given;
	check->args.one_message = text_equal(mode, "message");
}

/*
 * A way back may fail, or leave other rows than production will have. So if another file follows,
 * it is tried on a side copy, and the copy itself gets only the migration.
 */
static bool check_file(struct migration_check *check, bool is_last)
{
	struct check_copy side;

	if (is_last || !check->args.down_sql)
		return migration_run_all(check);
	if (!migration_make_side_copy(check, &side))
		return false;
	const bool ran = migration_run_all(check);

	migration_remove_copy(check, &side);
	return ran && (has_finding(check->evidence.findings, F_MIGRATION_FAILED) ||
		       migration_apply(check));
}

/* The other keys are of tables that only have new columns. */
static bool has_new_table(const json_object *names)
{
	if (!names)
		return false;
	json_object_object_foreach(names, key, value) {
		if (key && json_object_is_type(value, json_type_boolean))
			return true;
	}
	return false;
}

static bool check_files(struct migration_check *check, struct total *total)
{
	struct migration_args *args = &check->args;
	const struct migration_args given = *args;
	const size_t count = json_count(check->branch.files);
	struct task *t = &check->c->task;

	for (size_t i = 0; i < count; i++) {
		const json_object *file = json_at(check->branch.files, i);

		migration_end_baseline(check);
		check->evidence = (struct evidence){ task_array(t), task_array(t) };
		check->branch.file = get_string(file, "file");
		args->sql = get_string(check->new_files, check->branch.file);
		args->down_sql = read_way_back(check, file);
		choose_transaction(check, &given, file);
		if (!migration_read_scripts(check) || !check_file(check, i + 1 == count)) {
			task_add_context(t, "%s", check->branch.file);
			return false;
		}
		/* The rows of the branch's own tables are not compared. */
		if (has_new_table(args->new_tables.object))
			drop_no_change(&check->evidence);
		merge(check, file, total);
		args->new_tables.object =
			get_typed(check->evidence.up, "newTables", json_type_object);
		if (has_finding(check->evidence.findings, F_MIGRATION_FAILED))
			break;
	}
	return true;
}

bool migration_run_branch(struct migration_check *check)
{
	struct task *t = &check->c->task;
	const struct migration_args given = check->args;

	if (!check->branch.files) {
		const bool ran = migration_run_all(check);

		if (check->branch.may_be_idle)
			drop_no_change(&check->evidence);
		return ran;
	}
	struct total total = { check->evidence, task_object(t) };

	total.evidence.up = total.up;
	put_array(total.up, "statements");
	put_array(total.up, "bookkeepingTables");
	put_object(total.up, "unlisted");
	put_array(t->result, "files");
	const bool ran = check_files(check, &total);

	check->args = given;
	check->branch.file = NULL;
	check->evidence = total.evidence;
	return ran;
}
