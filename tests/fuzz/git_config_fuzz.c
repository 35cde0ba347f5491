/* Dropping what branches track hides no setting that names a program or a file. */
#include "tests/fuzz/fuzz.h"

#include "workers/exec/confine/git.h"

static const char *values_of(struct task *t, const char *text, const char *const name[2])
{
	json_object *values = task_array(t);

	git_config_values(text, name[0], name[1], values);
	for (size_t i = 0; i < json_count(values); i++)
		CHECK(json_string_at(values, i)[0] &&
		      strlen(json_string_at(values, i)) < strlen(text));
	return json_text(values);
}

static struct buf *stripped(struct task *t, const struct buf *text)
{
	struct buf *out = fuzz_buf(t);

	git_config_strip_branches(buf_str(text), text->len, out);
	CHECK(out->len <= text->len + 1);
	return out;
}

void fuzz(struct task *t, struct input *in)
{
	static const char *const keys[][2] = { { "include", "path" },
					       { "includeIf", "path" },
					       { "core", "hooksPath" },
					       { "core", "worktree" },
					       { "core", "fsmonitor" } };
	struct buf *text = fuzz_buf(t);

	buf_add(text, in->data, in->len);
	stripped(t, text);
	buf_add_str(text, "\n\n");
	const struct buf *kept = stripped(t, text);

	for (size_t i = 0; i < COUNT_OF(keys); i++)
		CHECK(text_equal(values_of(t, buf_str(text), keys[i]),
				 values_of(t, buf_str(kept), keys[i])));
	CHECK(same_bytes(kept, stripped(t, kept)));
	buf_add_str(text, "[branch \"topic\"]\n\tremote = .\n\tmerge = refs/heads/topic\n");
	CHECK(same_bytes(kept, stripped(t, text)));
}
