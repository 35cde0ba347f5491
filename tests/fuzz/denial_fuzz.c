/* Advice on any output is short, one line, and never offers to allow a hidden path. */
#include "tests/fuzz/fuzz.h"

#include "workers/exec/denial.h"

/* Nothing is there, so no link on this machine changes a result. */
#define HOME "/nonexistent/home"

static json_object *only(struct task *t, const char *path)
{
	json_object *paths = task_array(t);

	push_string(paths, path);
	return paths;
}

void fuzz(struct task *t, struct input *in)
{
	const struct plan plan = {
		.repo = HOME "/app",
		.home = HOME,
		.run_dir = "/nonexistent/run",
		.readable = only(t, HOME "/.nvm"),
		.writable = only(t, HOME "/app"),
		.hidden = only(t, HOME "/.pgpass"),
		.frozen = only(t, HOME "/app/.git"),
	};
	const enum tier tier = input_pick(in, 2) ? TIER_LANDLOCK : TIER_NAMESPACES;
	const char *output = input_text(t, in),
		   *advice = denial_explain(t, &plan, tier, output, false);

	CHECK(!denial_explain(t, &plan, TIER_HOST, output, false));
	const char *amid_noise =
		denial_explain(t, &plan, tier, task_printf(t, "a\n%s\nb", output), false);

	CHECK(advice ? text_equal(advice, amid_noise) : !amid_noise);
	if (!advice)
		return;
	CHECK(strlen(advice) < 1000 && !strchr(advice, '\n'));
	CHECK(!text_starts(advice, "Commands may not write " HOME "/.pgpass/") &&
	      !text_starts(advice, "Commands are not shown " HOME "/.pgpass/"));
}
