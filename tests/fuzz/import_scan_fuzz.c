/*
 * No text hides an import that follows it, or spoils one before it, and every path keeps to its
 * bounds. Input: a digit for the language, then the text.
 */
#include "tests/fuzz/fuzz.h"

#include "workers/repo/import_scan.h"

static const struct language {
	const char *file;
	const char *statement;
	enum import_kind kind;
	const char *path;
} languages[] = {
	{ "a.ts", "import x from '../x/y'", IMPORT_JAVASCRIPT, "../x/y" },
	{ "a.py", "from x import (w as v,  # why\n y)", IMPORT_PYTHON, "x/y" },
	{ "a.py", "from ..x import y", IMPORT_PYTHON_RELATIVE, "./../x/y" },
	{ "a.rb", "require_relative('x/y')", IMPORT_RUBY, "x/y" },
	{ "a.sql", "\\i x/y.sql;", IMPORT_PSQL, "x/y.sql" },
	{ "a", "\\ir 'x y.sql'", IMPORT_PSQL_RELATIVE, "x y.sql" },
};

struct tally {
	const struct language *language;
	size_t count;
};

static void visit(void *context, enum import_kind kind, const char *path)
{
	struct tally *tally = context;

	CHECK(path[0] && strlen(path) <= IMPORT_MAX_PATH_LEN && !strchr(path, '\n'));
	tally->count += kind == tally->language->kind && text_equal(path, tally->language->path);
}

static size_t count_in(const struct language *language, const char *text)
{
	struct tally tally = { language, 0 };

	import_scan(language->file, text, visit, &tally);
	return tally.count;
}

void fuzz(struct task *t, struct input *in)
{
	const struct language *language = &languages[input_pick(in, COUNT_OF(languages))];
	const char *text = input_text(t, in), *statement = language->statement;
	const size_t alone = count_in(language, text);

	/* The bracket closes any list of names that the text leaves open. */
	CHECK(count_in(language, task_printf(t, "%s\n%s\n)\n%s", statement, text, statement)) ==
	      alone + 2);
}
