#include "supervisor/front/tools/migration/command_files.h"

#include <string.h>

#include "ipc/base/text.h"
#include "ipc/base/utf8.h"
#include "ipc/sql/file_order.h"
#include "ipc/sql/outline.h"
#include "ipc/sql/token.h"

enum {
	KEY_BYTES = 800,	  /* well below the length at which a run cuts a statement's text */
	MAX_READ_BYTES = MIB(16), /* of the last files, which are the newest */
};

struct search {
	struct call *c;
	struct link *files;
	json_object *keys; /* of the statements that have run */
	json_object *found;
	size_t bytes_read;
};

const char *statement_key(struct task *t, const char *sql, size_t len)
{
	AUTO_FREE char *text = xstrndup(sql, len);
	AUTO_BUF struct buf key = { 0 };

	for (struct token token = token_at(text); token.kind != TOKEN_END && key.len < KEY_BYTES;
	     token = token_at(token.text + token.len))
		if (token.kind != TOKEN_SPACE && token.kind != TOKEN_COMMENT &&
		    !token_is(token, ";"))
			buf_printf(&key, "%.*s ", (int)token.len, token.text);
	return task_printf(t, "%.*s", (int)utf8_cut(buf_str(&key), key.len, KEY_BYTES),
			   buf_str(&key));
}

static bool has_run(const struct search *s, const char *sql)
{
	AUTO_TASK struct task t = task_new();
	const struct outline outline = outline_read(&t, sql);

	for (size_t i = 0; i < outline.up_count; i++)
		if (!get(s->keys, statement_key(&t, outline.up[i]->text, outline.up[i]->len)))
			return false;
	return outline.up_count > 0;
}

/* Asks the repo worker about one path. A refusal is no error: a finding then has no file. */
static const json_object *ask_about(struct search *s, enum verb verb, const char *path)
{
	json_object *request = task_object(&s->c->task);

	if (!s->files)
		return NULL;
	push_string(put_array(request, "paths"), path);
	const json_object *reply = project_ask_files(s->c, s->files, verb, request);

	if (!reply && s->c->task.error.code != E_MIGRATION_FILE)
		s->files = NULL;
	task_clear_error(&s->c->task);
	return reply;
}

static void search_path(struct search *s, const char *path)
{
	const json_object *names = get(ask_about(s, VERB_LIST_MIGRATIONS, path), "files");

	for (size_t i = json_count(names); i-- > 0 && s->bytes_read < MAX_READ_BYTES;) {
		const char *name = json_string_at(names, i);
		const char *sql =
			name ? get_string(ask_about(s, VERB_READ_MIGRATION, name), "sql") : NULL;

		s->bytes_read += sql ? strlen(sql) : 0;
		if (sql && has_run(s, sql))
			put_string(s->found, name, sql);
	}
}

json_object *migration_command_files(struct migration_check *check)
{
	struct task *t = &check->c->task;
	const json_object *statements = get(check->evidence.up, "statements");
	const json_object *command = check->args.run.command.items;
	struct search s = { check->c, .keys = task_object(t), .found = task_object(t) };
	json_object *paths = task_array(t);

	for (size_t i = 0; i < json_count(statements); i++) {
		const char *sql = get_string(json_at(statements, i), "sql");

		if (sql)
			put_bool(s.keys, statement_key(t, sql, strlen(sql)), true);
	}
	for (size_t i = 0; i < json_count(command); i++)
		if (file_order_is_sql(json_string_at(command, i)))
			push_string(paths, json_string_at(command, i));
	push_all(paths, check->project.migration_paths);
	if (json_count(statements) > 0 && json_count(paths) > 0)
		s.files = project_open_files(check->c, check->project.path);
	task_clear_error(t);
	for (size_t i = 0; i < json_count(paths); i++)
		search_path(&s, json_string_at(paths, i));
	return call_check_not_cancelled(check->c) ? s.found : NULL;
}
