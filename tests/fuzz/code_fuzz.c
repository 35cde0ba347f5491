/* The readers that `init` uses on a project's code stay within the text, and within their limits.
 */
#include "tests/fuzz/fuzz.h"
#include "workers/repo/detect/code.h"

void fuzz(struct task *t, struct input *in)
{
	static const char *const keys[] = { "directory", "-m", "create extension" };
	const bool is_sql = input_pick(in, 2) == 1;
	const char *key = keys[input_pick(in, COUNT_OF(keys))];
	char *text = input_text(t, in);
	const char *original = task_strdup(t, text), *end = text + strlen(text);
	json_object *paths = task_array(t);
	size_t len = 0;

	code_blank_comments(text, is_sql);
	for (size_t i = 0; original[i]; i++)
		CHECK(text[i] == original[i] || text[i] == ' ');
	code_paths(t, text, key, paths);
	CHECK(json_count(paths) <= CODE_MAX_VALUES);
	for (size_t i = 0; i < json_count(paths); i++)
		CHECK(json_string_at(paths, i)[0] && json_string_at(paths, i)[0] != '/');
	for (const char *at = text; (at = code_find(at, key));) {
		const char *name = code_name(t, &at);

		CHECK(at <= end);
		CHECK(!name || !name[strspn(name, "abcdefghijklmnopqrstuvwxyz_-" DIGITS)]);
	}
	for (const char *at = text, *word; (word = code_next_constant(&at, &len));)
		CHECK(word + len == at && at <= end);
}
