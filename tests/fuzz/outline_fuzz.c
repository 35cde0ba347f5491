/*
 * A script's statements and directives come in order, on the lines that the outline gives, and each
 * directive either is an acceptance or is refused. Input: a script.
 */
#include "tests/fuzz/fuzz.h"

#include "ipc/args/acceptance.h"
#include "ipc/sql/outline.h"

static size_t line_of(const char *script, const char *place)
{
	size_t line = 1;

	for (; script < place; script++)
		line += script[0] == '\n' || (script[0] == '\r' && script[1] != '\n');
	return line;
}

static void check_acceptance(const char *text)
{
	AUTO_TASK struct task t = task_new();
	struct acceptance a;

	if (acceptance_decode(&t, task_own_json(&t, json_new_string(text)), &a))
		CHECK(text_in(a.code, finding_codes) && !text_blank(a.reason));
	else
		CHECK(was_refused(&t));
}

void fuzz(struct task *t, struct input *in)
{
	const char *script = input_text(t, in);
	const struct outline outline = outline_read(t, script);

	CHECK(outline.up_count <= outline.count);
	for (size_t i = 0; i < outline.count; i++) {
		const struct outline_statement *s = &outline.statements[i];

		CHECK(s->line == line_of(script, s->start));
		CHECK(s->last_line == line_of(script, s->text + s->len));
		CHECK(i == 0 || s[-1].text + s[-1].len <= s->text);
	}
	for (size_t i = 0; i < outline.directive_count; i++) {
		const struct directive *d = &outline.directives[i];

		CHECK(i == 0 || d[-1].line < d->line);
		CHECK(!d->statement || d->statement->last_line >= d->line);
		check_acceptance(d->text + strcspn(d->text, " "));
	}
	check_acceptance(script);
}
