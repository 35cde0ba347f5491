#include "workers/repo/infer.h"

#include <string.h>

#include "ipc/json_parse.h"
#include "ipc/text.h"
#include "ipc/utf8.h"
#include "workers/repo/image.h"
#include "workers/repo/yaml_tree.h"

enum {
	MAX_VISITS = 2 * JSON_MAX_VALUES,
	MAX_KEY_BYTES = 100,
	MAX_PATH_BYTES = 400,
};

struct hit {
	unsigned major;
	const char *path;
};

struct search {
	struct task *task;
	struct buf path; /* dotted, of the node in hand */
	size_t visits;
	bool gave_up;
	struct hit first;
	struct hit rival; /* the first that disagrees with it */
};

static void note(struct search *s, unsigned major)
{
	struct hit *hit = s->first.major ? &s->rival : &s->first;
	const char *path = buf_str(&s->path);

	if (major == 0 || major == s->first.major || hit->major)
		return;
	hit->major = major;
	hit->path = task_printf(s->task, "%.*s", (int)utf8_cut(path, s->path.len, MAX_PATH_BYTES),
				path);
}

/* `key` is NULL for a document. */
static void visit(struct search *s, const char *key, json_object *node, unsigned depth)
{
	const size_t parent_len = s->path.len;

	s->gave_up = s->gave_up || ++s->visits > MAX_VISITS || depth > JSON_MAX_DEPTH;
	if (s->gave_up)
		return;
	if (key)
		buf_printf(&s->path, "%s%.*s", parent_len ? "." : "",
			   (int)utf8_cut(key, strlen(key), MAX_KEY_BYTES), key);
	if (json_object_is_type(node, json_type_object)) {
		json_object_object_foreach(node, name, value) {
			visit(s, name, value, depth + 1);
		}
	} else if (json_object_is_type(node, json_type_array)) {
		for (size_t i = 0; i < json_count(node) && !s->gave_up; i++) {
			AUTO_FREE char *index = xasprintf("%zu", i);

			visit(s, index, json_at(node, i), depth + 1);
		}
	} else if (json_object_is_type(node, json_type_string) && text_equal(key, "image")) {
		note(s, image_major(json_object_get_string(node)));
	}
	buf_resize(&s->path, parent_len);
}

static const char *parse(struct task *t, const struct repo_file *file, json_object *documents)
{
	AUTO_BUF struct buf text = { 0 };
	const char *problem = repo_read(t, file, &text);
	json_object *root = NULL;

	if (problem || text.len == 0)
		return problem;
	if (!strstr(file->name, ".json"))
		return yaml_tree_parse(t, &text, documents);
	problem = repo_parse_json(t, &text, &root);
	push(documents, json_object_get(root));
	return problem;
}

/* Returns a problem, or NULL. */
static const char *search_file(struct search *s, const struct repo_file *file)
{
	AUTO_JSON json_object *documents = json_new_array();
	const char *problem = parse(s->task, file, documents);

	if (problem)
		return problem;
	/* Services first: one may override the image of a template that comes before it. */
	for (size_t i = 0; i < json_count(documents); i++)
		visit(s, "services", get(json_at(documents, i), "services"), 1);
	for (size_t i = 0; i < json_count(documents) && !s->first.major; i++)
		visit(s, NULL, json_at(documents, i), 0);
	buf_free(&s->path);
	return s->gave_up && !s->first.major ? "its aliases expand too far" : NULL;
}

void infer_version(struct task *t, const struct repo *repo)
{
	for (size_t i = 0; i < REPO_SOURCE_COUNT; i++) {
		const char *name = repo->sources[i].name;
		struct search s = { .task = t };
		const char *problem = search_file(&s, &repo->sources[i]);

		if (problem)
			task_warn(t, "No Postgres version was read from %s: %s.", name, problem);
		if (s.rival.major)
			task_warn(t, "%s has Postgres %u at %s, which was taken, but %u at %s.",
				  name, s.first.major, s.first.path, s.rival.major, s.rival.path);
		if (s.first.major) {
			put_string(t->result, "postgresVersion",
				   task_printf(t, "%u", s.first.major));
			put_string(t->result, "postgresVersionSource",
				   task_printf(t, "%s %s", name, s.first.path));
			return;
		}
	}
}
