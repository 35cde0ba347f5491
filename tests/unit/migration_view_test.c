#include "tests/unit/unit.h"

#include <sys/mman.h>
#include <unistd.h>

#include "ipc/base/json.h"
#include "ipc/base/text.h"
#include "supervisor/front/view/migration.h"

/* Every key that a report reads, with ? in place of the values at one depth. */
static const char *const shapes[] = {
	"?",
	"{'verdict':?,'findings':?,'findingCounts':?,'ignoredFindings':?,'statements':?,"
	"'statementCount':?,'schemaDiff':?,'rollback':?,'notChecked':?,'command':?,"
	"'postgresVersion':?,'files':?,'acceptedFindings':?,'acceptedCount':?}",
	"{'findings':[{'file':?,'line':?,'tableRows':?,'tableBytes':?,'estimatedSeconds':{'min':?,'"
	"max':?},"
	"'broken':[?,{'sql':?,'calls':?}],'countSql':?,'difference':?}],'acceptedFindings':[?,{'"
	"acceptedBy':?,'reason':?}]"
	","
	"'files':[?,{'file':?,'statementCount':?,'rollback':?}],'notChecked':[{'file':?,'"
	"preventsPass':true}]}",
	"{'findings':[?,{'statementIndex':1}],'statements':[?],'ignoredFindings':[?],"
	"'notChecked':[?],'findingCounts':{'error':?,'warning':?},'schemaDiff':{'changeCounts':?},"
	"'rollback':{'schemaRestored':?,'extraRows':?},'command':{'exitCode':?,'stderr':?}}",
	"{'findings':[{'code':?,'severity':?,'table':?,'statementIndex':?,'evidence':?,'message':?,"
	"'saferWay':?,'sql':?},{'statementIndex':1}],'statements':[{'index':1,'sql':?}],"
	"'ignoredFindings':[{'code':?}],'notChecked':[{'code':?,'message':?}],"
	"'schemaDiff':{'changeCounts':{'added':?}}}",
};

static const char *shown(struct task *t, json_object *result)
{
	AUTO_BUF struct buf text = { 0 };
	AUTO_FD int screen = memfd_create("screen", 0);
	AUTO_FD int original = dup(STDOUT_FILENO);

	dup2(screen, STDOUT_FILENO);
	migration_view_show(&(struct call){ .task.result = result });
	dup2(original, STDOUT_FILENO);
	lseek(screen, 0, SEEK_SET);
	assert_true(buf_read(&text, screen, MIB(1)));
	return task_strdup(t, buf_str(&text));
}

static void check_shape(const char *shape, const char *value)
{
	AUTO_TASK struct task t = task_new();
	AUTO_BUF struct buf text = { 0 };
	enum json_tokener_error error;

	for (; *shape; shape++)
		buf_add(&text, *shape == '?' ? value : shape, *shape == '?' ? strlen(value) : 1);
	AUTO_JSON json_object *result = json_tokener_parse_verbose(buf_str(&text), &error);

	assert_int_equal(error, json_tokener_success);
	const char *reports[] = { migration_view_markdown(&t, result), shown(&t, result),
				  migration_view_github(&t, result) };
	AUTO_JSON json_object *sarif = migration_view_sarif(result);

	assert_null(strstr(json_text(sarif), "(null)"));
	for (size_t i = 0; i < COUNT_OF(reports); i++) {
		assert_non_null(strstr(reports[i], "FAIL"));
		assert_null(strstr(reports[i], "(null)"));
	}
}

TEST(a_malformed_result_is_shown_as_a_failure)
{
	static const char *const values[] = {
		"null", "true", "-1", "9223372036854775807", "0.5", "''", "' '", "'%s'", "[]", "{}",
	};

	for (size_t i = 0; i < COUNT_OF(shapes); i++)
		for (size_t j = 0; j < COUNT_OF(values); j++)
			check_shape(shapes[i], values[j]);
}

TEST(the_largest_result_fits_in_a_comment)
{
	static const char *const lists[] = { "findings", "acceptedFindings", "ignoredFindings",
					     "files", "notChecked" };
	static const char *const keys[] = { "code", "table",  "message",  "sql",       "saferWay",
					    "file", "reason", "countSql", "difference" };
	AUTO_TASK struct task t = task_new();
	AUTO_BUF struct buf text = { 0 };
	json_object *entry = task_object(&t);

	while (text.len < KIB(100))
		buf_add_str(&text, "` ");
	for (size_t i = 0; i < COUNT_OF(keys); i++)
		put_string(entry, keys[i], text.data);
	for (size_t i = 0; i < COUNT_OF(lists); i++) {
		json_object *list = put_array(t.result, lists[i]);

		while (json_count(list) < 200)
			push(list, json_object_get(entry));
	}
	put_string(t.result, "postgresVersion", text.data);
	put_string(put_object(t.result, "command"), "stderr", text.data);
	const char *markdown = migration_view_markdown(&t, t.result);

	assert_in_range(strlen(markdown), KIB(40), KIB(64) - 1);
	assert_non_null(strstr(markdown, " more findings.*\n"));
	assert_non_null(strstr(markdown, " more.*\n"));
}

TEST(notes_sizes_files_and_acceptances_are_shown)
{
	AUTO_TASK struct task t = task_new();
	AUTO_JSON json_object *result = json_tokener_parse(
		"{'verdict':'pass','findingCounts':{'note':1},'acceptedCount':1,'statementCount':2,"
		"'findings':[{'code':'table_rewrite','severity':'note','table':'public.t','file':'"
		"b.sql',"
		"'line':3,'statementIndex':1,'message':'Rewrote it.','tableRows':1002003,"
		"'tableBytes':52428800,'estimatedSeconds':{'min':0.5,'max':1200},"
		"'broken':[{'name':'f()','error':'a'},{'sql':'SELECT "
		"b','calls':7,'error':'c'}]}],'appQueries':{'tried':3,'untried':1},"
		"'acceptedFindings':[{'code':'data_loss','table':'public.u','file':'a.sql','line':"
		"2,"
		"'acceptedBy':'comment','reason':'archived'}],"
		"'statements':[{'file':'a.sql','index':1,'sql':'DROP'},{'file':'b.sql','index':1,'"
		"sql':'ALTER'}],"
		"'files':[{'file':'a.sql','statementCount':1,'rollback':{'dataRestored':false}},"
		"{'file':'b.sql','statementCount':1}]}");
	const char *markdown = migration_view_markdown(&t, result);

	assert_string_equal(
		shown(&t, result),
		"note table_rewrite on public.t (statement 1)\n"
		"  at b.sql:3\n"
		"  | ALTER\n"
		"  Rewrote it.\n"
		"  In production: 1,002,003 rows, 50 MB, estimated at 0.5 s to 20 min.\n"
		"  Broken:\n"
		"    f(): a\n"
		"    SELECT b (7 calls): c\n"
		"\n"
		"Accepted:\n"
		"  data_loss on public.u at a.sql:2: archived\n"
		"Checked:\n"
		"  a.sql: 1 statement; rollback: data NOT restored\n"
		"  b.sql: 1 statement\n"
		"Queries: 3 tried, 1 not tried\n"
		"PASS: 1 note in 2 statements of 2 files (1 accepted)\n");
	assert_non_null(strstr(markdown, "**note** `table_rewrite` on `public.t` at `b.sql:3`"));
	assert_non_null(strstr(markdown, " 50 MB, "));
	assert_non_null(strstr(markdown, "\n- `data_loss` on `public.u` at `a.sql:2`: archived\n"));
	assert_non_null(strstr(markdown, "\n- `b.sql`: 1 statement\n"));
	assert_true(text_starts(migration_view_github(&t, result),
				"::notice file=b.sql,line=3,title="));
}

TEST_MAIN(cmocka_unit_test(notes_sizes_files_and_acceptances_are_shown),
	  cmocka_unit_test(a_malformed_result_is_shown_as_a_failure),
	  cmocka_unit_test(the_largest_result_fits_in_a_comment))
