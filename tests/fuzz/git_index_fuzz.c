/* Reading Git's index stays within it, and an index that lacks its last byte is never whole. */
#include "tests/fuzz/fuzz.h"

#include <limits.h>

#include "workers/exec/confine/git_index.h"

void fuzz(struct task *t, struct input *in)
{
	for (size_t hash_len = 20; hash_len <= 32; hash_len += 12) {
		json_object *paths = task_array(t);

		if (git_index_submodules(in->data, in->len, hash_len, paths))
			CHECK(!git_index_submodules(in->data, in->len - 1, hash_len,
						    task_array(t)));
		CHECK(json_count(paths) <= in->len / (40 + hash_len));
		for (size_t i = 0; i < json_count(paths); i++)
			CHECK(json_string_at(paths, i)[0] &&
			      strlen(json_string_at(paths, i)) < PATH_MAX);
	}
}
