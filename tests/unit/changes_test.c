/* What a branch has done to the migrations, by the names and hashes of the files. */
#include "tests/unit/unit.h"

#include "ipc/base/text.h"
#include "ipc/sql/file_order.h"
#include "supervisor/front/tools/migration/changes.h"

/* Makes an inventory of names between spaces. A hash follows a =, and a + marks a listed file. */
static json_object *inventory(struct task *t, const char *files)
{
	json_object *made = task_object(t), *all = put_object(made, "all");

	for (char *rest = task_strdup(t, files), *hash; (hash = strsep(&rest, " ")) && *hash;) {
		const bool is_listed = *hash == '+';
		const char *name = strsep(&hash, "=") + is_listed;
		json_object *file = put_object(all, name);

		put_string(file, "hash", hash ? hash : name);
		put_bool(file, "inFolder", !is_listed);
		put_bool(file, "isUndo",
			 file_order_is_undo(basename(name), (const char *const[]){ NULL }));
	}
	return made;
}

/* Describes the changes as "new<down ... !altered ...", after "run" if it takes the migrator. */
static void expect(const char *before, const char *added, const char *wanted, bool keeps)
{
	AUTO_TASK struct task t = task_new();
	AUTO_BUF struct buf text = { 0 };
	const char *after = keeps ? task_printf(&t, "%s %s", before, added) : added;
	const struct changes changes =
		changes_find(&t, inventory(&t, before), inventory(&t, after), true);

	if (changes.needs_migrator)
		buf_add_str(&text, "run");
	for (size_t i = 0; i < json_count(changes.added); i++) {
		const json_object *file = json_at(changes.added, i);

		buf_join(&text, " ", get_string(file, "file"));
		if (get(file, "downFile"))
			buf_printf(&text, "<%s", get_string(file, "downFile"));
	}
	for (size_t i = 0; i < json_count(changes.altered); i++)
		buf_join(&text, " ",
			 task_printf(&t, "!%s", get_string(json_at(changes.altered, i), "file")));
	assert_string_equal(buf_str(&text), wanted);
}

#define ADDING(before, added, wanted) expect(before, added, wanted, true)
#define BECOMING(before, after, wanted) expect(before, after, wanted, false)

TEST(each_new_file_gets_its_way_back)
{
	ADDING("m/1.up.sql", "m/10.up.sql m/9.up.sql m/9.down.sql m/1.down.sql",
	       "m/9.up.sql<m/9.down.sql m/10.up.sql");
	ADDING("m/1_a/up.sql", "m/2_b/up.sql m/2_b/down.sql m/2_b/metadata.toml",
	       "m/2_b/up.sql<m/2_b/down.sql");
	ADDING("m/V1__a.sql", "a/V3__c.sql z/V2.1__b.sql u/U2.1__other.sql",
	       "z/V2.1__b.sql<u/U2.1__other.sql a/V3__c.sql");
	ADDING("m/1.do.a.sql", "m/2.do.b.sql m/2.undo.b.sql", "m/2.do.b.sql<m/2.undo.b.sql");
}

TEST(what_a_migrator_keeps_beside_its_files_does_not_count)
{
	BECOMING("d/0_a.sql d/meta/_journal.json=1 +schema.prisma=1 +pnpm-lock.yaml=1",
		 "d/0_a.sql d/1_b.sql d/meta/_journal.json=2 d/meta/1_snapshot.json "
		 "+schema.prisma=2 +pnpm-lock.yaml=2",
		 "d/1_b.sql");
	BECOMING("m/1_a.js seeds/1_users.js=1", "m/1_a.js seeds/1_users.js=2 seeds/2_b.js", "run");
	ADDING("m/1_a.py", "fixtures/migrations/2_b.py", "run fixtures/migrations/2_b.py");
}

TEST(code_takes_the_migrator)
{
	ADDING("m/1_a.sql", "m/2_b.sql m/3_c.go", "run m/2_b.sql m/3_c.go");
	ADDING("m/versions/ab_a.py", "m/versions/fe_b.py", "run m/versions/fe_b.py");
	BECOMING("m/1.sql m/log.xml=1", "m/1.sql m/2.sql m/log.xml=2", "run m/2.sql");
	BECOMING("m/V1__a.sql m/1.0/R__v.sql=1", "m/V1__a.sql m/1.0/R__v.sql=2", "run");
	BECOMING("m/1_a.rb +db/structure.sql=1", "m/1_a.rb +db/structure.sql=2", "run");
	BECOMING("v1/m/__init__.py=1 v1/m/env.py=1", "v1/m/__init__.py=2 v1/m/env.py=2", "run");
}

TEST(a_merged_migration_may_only_move)
{
	BECOMING("m/1_a.sql=x m/2_b.sql=x", "n/2_b.sql=x n/1_a.sql=x", "");
	BECOMING("m/1_a/up.sql=x", "m/2_a/up.sql=x", "!m/1_a/up.sql");
	BECOMING("m/1_a.py=x m/2_b.py", "m/1_a.py=y", "!m/1_a.py !m/2_b.py");
	ADDING("m/1_a.sql=x", "m/2_again.sql=x", "m/2_again.sql");
}

TEST_MAIN(cmocka_unit_test(each_new_file_gets_its_way_back),
	  cmocka_unit_test(what_a_migrator_keeps_beside_its_files_does_not_count),
	  cmocka_unit_test(code_takes_the_migrator),
	  cmocka_unit_test(a_merged_migration_may_only_move))
