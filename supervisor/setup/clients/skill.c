#include "supervisor/setup/clients/skill.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "ipc/base/path.h"
#include "ipc/base/text.h"

#define STAMP "<!-- pgsandbox setup --skill: "
#define IN_SHARED_FOLDER "/.agents/skills/pgsandbox/SKILL.md"
#define IN_GEMINI_FOLDER "/.gemini/skills/pgsandbox/SKILL.md"

/* clang-format off */
static const char guide[] =
"---\n"
"name: pgsandbox\n"
"description: Proves database work on a disposable Postgres database, with the pgsandbox tools. "
"Use it to check a migration, reproduce a database bug, try SQL, find slow queries, or run tests that "
"need Postgres.\n"
"---\n"
"\n"
"# Disposable Postgres with pgsandbox\n"
"\n"
"Try things in a sandbox, never in a shared or production database. When `ok` is false, act on\n"
"the error's `hint`. Read `warnings` either way. Report what ran and what came back.\n"
"\n"
"## One call is often enough\n"
"\n"
"`repoPath` is the repository's absolute path.\n"
"\n"
"- Tests: `run_repo_command` with `command` and `migrated: true`. They get a migrated, seeded\n"
"  database in `DATABASE_URL`, which is deleted afterwards. If the repository is not set up for\n"
"  that yet, call `prepare_for_repo` with `detect`.\n"
"- A branch's migrations: `check_migration` with `base: \"main\"`. It finds the new ones, and\n"
"  reports locks, lost data and broken queries, with safer SQL. For one script, give `sql` and\n"
"  `migrated`. Read `notChecked` too, and never `accept` a finding just to pass.\n"
"\n"
"For work that may take over a minute, pass `background: true`, and call `wait_operation` with\n"
"the `operationId` until its result no longer has `running`. Do not start the work again.\n"
"\n"
"## A sandbox to work in\n"
"\n"
"1. `create_database`, with `migrated` for the repository's schema, and `superuser` if it makes\n"
"   roles or extensions. Keep the `databaseId`. `ttlMinutes` is the run, plus the review, plus\n"
"   one retry: a 10 minute run with 20 minutes of review needs 40.\n"
"2. `generate_rows` fills its tables. Empty tables hide bugs, and their plans mean nothing.\n"
"3. `list_tables` and `describe_table` show what is there. Prove the claim with `run_sql`,\n"
"   `explain_query` or `run_repo_command`. Try a risky step on a `fork_database`.\n"
"4. `delete_database`, also after a failure. If a person should look first, give them the\n"
"   `databaseId` and `expiresAt` instead.\n"
"\n"
"Each `run_sql` is a new session. Pass `readonly` for a check, and ask for a count or a few\n"
"columns. A `truncated` result proves nothing about the rows left out.\n"
"\n"
"Tests that disturb each other can each take a lease: a POST to `PGSANDBOX_LEASE_URL` gives the\n"
"`url` of a fresh copy of the database.\n"
"\n"
"## Real data\n"
"\n"
"`list_profiles` names the sources, which are existing databases.\n"
"\n"
"- `run_sql`, `explain_query` and `describe_table` take a `source` in place of a `databaseId`,\n"
"  and only read it. So do `slow_queries` and `index_suggestions`; try a remedy in a sandbox.\n"
"- `clone_database` copies one. Take little: `schemaOnly`, or a `subset` such as\n"
"  `{\"customers\": {\"where\": \"id = 42\"}}`, which brings the related rows.\n"
"- A masked source shows rows only in a clone, with made-up values. Do not work around that.\n"
"- A write goes through `execute_write` and `confirm_write`, and needs a person's approval.\n"
"  Never give it yourself: do not run `pgsandbox approve`.\n"
"- Keep passwords and people's data out of your report.\n"
"\n";
/* clang-format on */

struct user_file skill_file(struct task *t, const struct client_file *file)
{
	return (struct user_file){ path_join(t, file->skills, "pgsandbox/SKILL.md"),
				   file->project };
}

struct user_file skill_second_copy(struct task *t, const struct user_file *file)
{
	const char *tail = strstr(file->path, IN_SHARED_FOLDER);
	const char *path =
		tail ? task_printf(t, "%.*s" IN_GEMINI_FOLDER, (int)(tail - file->path), file->path)
		     : NULL;
	const bool is_second = path && path_exists(path) &&
			       !text_equal(path_resolve(t, path), path_resolve(t, file->path));

	return (struct user_file){ is_second ? path : NULL, file->project };
}

/* Returns the guide's last line, with a hash of the rest. FNV-1a is enough to notice an edit. */
static char *stamp_for(const char *text, size_t len)
{
	uint64_t hash = UINT64_C(0xcbf29ce484222325);

	for (size_t i = 0; i < len; i++)
		hash = (hash ^ (unsigned char)text[i]) * UINT64_C(0x100000001b3);
	return xasprintf(STAMP "%016" PRIx64 " -->\n", hash);
}

bool skill_is_untouched(const struct buf *bytes)
{
	const char *found = strstr(buf_str(bytes), STAMP);
	AUTO_FREE char *expected =
		found ? stamp_for(bytes->data, (size_t)(found - bytes->data)) : NULL;

	return text_equal(found, expected);
}

static bool write_guide(struct task *t, struct buf *bytes, void *path)
{
	AUTO_FREE char *stamp = stamp_for(guide, strlen(guide));

	if (bytes->len > 0 && !skill_is_untouched(bytes)) {
		task_warn(t, "%s has been edited, so it stays; remove it to get the current guide.",
			  (const char *)path);
		return true;
	}
	buf_resize(bytes, 0);
	buf_printf(bytes, "%s%s", guide, stamp);
	return true;
}

static void remove_second_copy(struct task *t, const struct user_file *file)
{
	AUTO_TASK struct task reading = task_new();
	AUTO_BUF struct buf bytes = { 0 };
	const struct user_file copy = skill_second_copy(t, file);

	if (!copy.path || !user_file_read(&reading, &copy, &bytes))
		return;
	if (!skill_is_untouched(&bytes))
		task_warn(t,
			  "%s has been edited, so it stays; Gemini will warn that it conflicts "
			  "with %s.",
			  copy.path, file->path);
	else if (unlink(copy.path) < 0)
		task_warn(t, "Cannot remove %s, a second copy of the guide: %s.", copy.path,
			  strerror(errno));
	else
		rmdir(path_parent(t, copy.path));
}

bool skill_install(struct task *t, const struct user_file *file, bool dry_run, enum change *change)
{
	if (!user_file_edit(t, file, dry_run, write_guide, task_strdup(t, file->path), change))
		return false;
	if (!dry_run)
		remove_second_copy(t, file);
	return true;
}
