#include "workers/dump/contents.h"

#include <string.h>

#include "ipc/base/text.h"
#include "ipc/sql/split.h"
#include "workers/dump/tool.h"

#define HEADER "\n--\n-- Name: "

void contents_parse_list(struct task *t, char *text, struct contents *contents)
{
	static const char database_mark[] = ";     dbname: ";

	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		if (text_starts(line, database_mark))
			contents->database = task_strdup(t, line + strlen(database_mark));
		else if (strspn(line, DIGITS) > 0)
			push_string(contents->lines, line);
	}
}

bool contents_read(struct task *t, const struct job *job, struct contents *contents)
{
	json_object *argv = task_array(t);
	AUTO_BUF struct buf text = { 0 };

	*contents = (struct contents){ tool_find(t, job, "pg_restore",
						 (unsigned)job->args->source_major),
				       "", task_array(t) };
	if (!contents->program)
		return false;
	push_string(argv, contents->program);
	push_string(argv, "--list");
	if (!tool_read_archive(t, job, argv, &text))
		return false;
	contents_parse_list(t, text.data, contents);
	return true;
}

const char *contents_entry(const char *line)
{
	return line + strspn(line, DIGITS "; ");
}

json_object *contents_command(struct task *t, const struct contents *contents,
			      const struct buf *list)
{
	json_object *argv = task_array(t);

	push_string(argv, contents->program);
	push_string(argv, task_printf(t, "--use-list=%s", tool_file(t, TOOL_LIST, buf_str(list))));
	push_string(argv, "--no-tablespaces");
	push_string(argv, "--file=-");
	return argv;
}

/* Blanks a line: \restrict, which only psql knows, or a setting that older servers lack. */
static void drop_line(char *sql, const char *start)
{
	char *line = strstr(sql, start);

	if (line)
		memset(line + 1, ' ', strcspn(line + 1, "\n"));
}

/* `header` reads "users; Type: POLICY; Schema: public; Owner: alice". */
static void put_names(struct task *t, json_object *entry, const char *header)
{
	char *line = task_printf(t, "%.*s", (int)strcspn(header, "\n"), header);
	char *kind = strstr(line, "; Type: "), *schema = kind ? strstr(kind, "; Schema: ") : NULL;

	if (!schema)
		return;
	*kind = *schema = '\0';
	schema += strlen("; Schema: ");
	schema[strcspn(schema, ";")] = '\0';
	put_string(entry, "kind", kind + strlen("; Type: "));
	put_string(entry, "name", line);
	put_string(entry, "schema", text_equal(schema, "-") ? NULL : schema);
}

/* Finds the next entry's header. It looks only between statements, which may hold the same text. */
static char *find_header(char *text, const char *end, bool standard_strings)
{
	const char *sql = text + strcspn(text, "\n"); /* the rest of a header's line is a comment */
	struct splitter splitter = split_begin(sql, (size_t)(end - sql));
	struct statement statement;

	for (const char *gap = splitter.next;; gap = splitter.next) {
		const bool more = split_next(&splitter, standard_strings, &statement) != SPLIT_END;
		char *header = memmem(gap, (size_t)((more ? statement.text : end) - gap), HEADER,
				      strlen(HEADER));

		if (header || !more)
			return header;
	}
}

json_object *contents_parse_script(struct task *t, char *text)
{
	static const char off[] = "\nSET standard_conforming_strings = off;";
	json_object *entries = task_array(t);
	const char *end = text ? text + strlen(text) : NULL;
	bool standard_strings = true;

	for (char *start = text, *next; start; start = next) {
		json_object *entry = push_object(entries);

		next = find_header(start, end, standard_strings);
		if (next) {
			*next = '\0';
			next += strlen(HEADER);
		} else {
			drop_line(start, "\n\\unrestrict ");
		}
		if (start == text) {
			standard_strings = !strstr(start, off);
			drop_line(start, "\n\\restrict ");
			drop_line(start, "\nSET transaction_timeout ");
		} else {
			put_names(t, entry, start);
		}
		/* Not put_string(), which would repair the bytes of a SQL_ASCII source. */
		put(entry, "sql", json_object_new_string(start + strcspn(start, "\n")));
	}
	return entries;
}

json_object *contents_script(struct task *t, const struct job *job, const struct contents *contents,
			     const struct buf *list, const char *section)
{
	json_object *argv = contents_command(t, contents, list);
	AUTO_BUF struct buf text = { 0 };

	if (section)
		push_string(argv, task_printf(t, "--section=%s", section));
	if (!job->args->faithful && (section || !job->args->keep_grants))
		push_string(argv, "--no-owner");
	if (!tool_read_archive(t, job, argv, &text))
		return NULL;
	return contents_parse_script(t, text.data);
}
