/* Advice on any output is one short line, and never offers what the sandbox has or cannot have. */
#include "tests/fuzz/fuzz.h"

#include "workers/pg/remedy.h"

void fuzz(struct task *t, struct input *in)
{
	const struct sandbox_rights rights = { .superuser = input_pick(in, 2),
					       .managed = input_pick(in, 2),
					       .allowed_extensions = { task_array(t) } };
	const char *output = input_text(t, in);

	push_string(rights.allowed_extensions.items, "vector");
	const char *advice = remedy_for_output(t, &rights, output);
	const char *amid_noise = remedy_for_output(t, &rights, task_printf(t, "a\n%s\nb", output));

	CHECK(advice ? text_equal(advice, amid_noise) : !amid_noise);
	if (!advice)
		return;
	CHECK(strlen(advice) < 400 && !strchr(advice, '\n'));
	CHECK(!rights.superuser || !strstr(advice, "--superuser"));
	CHECK(rights.managed || !strstr(advice, "--superuser") || strstr(advice, "not managed"));
}
