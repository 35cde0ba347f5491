/* Of what pg_restore prints, no entry of a listing is lost, and no entry of a script. */
#include "tests/fuzz/fuzz.h"

#include "workers/dump/contents.h"
#include "workers/dump/faithful.h"
#include "workers/dump/grants.h"

static void check_list(struct task *t, const char *text)
{
	struct contents contents = { NULL, "", task_array(t) };
	char *rest = task_strdup(t, text);
	size_t count = 0;

	contents_parse_list(t, task_strdup(t, text), &contents);
	for (const char *line; (line = strsep(&rest, "\n"));) {
		if (line[0] < '0' || line[0] > '9')
			continue;
		const char *kept = json_string_at(contents.lines, count++);

		CHECK(kept && (text_equal(kept, line) || !is_utf8(line, strlen(line))));
		CHECK(contents_entry(kept) > kept);
	}
	CHECK(json_count(contents.lines) == count && strstr(text, contents.database));
}

/* With the text as an entry's name, and quoted in its SQL. */
static void check_script(struct task *t, const char *text)
{
	const char *name = task_printf(t, "%.*s", (int)strcspn(text, "\n"), text);
	const char *sql = task_printf(t, "\n--\nSELECT $q$%s$q$;", text);
	const json_object *entries = contents_parse_script(
		t, task_printf(t,
			       "--\n\\restrict k\nSET a;\n--\n-- Name: %s; Type: TABLE; Schema: s; "
			       "Owner: o%s\n--\n-- Name: z; Type: ACL; Schema: -; Owner: o\n"
			       "\\unrestrict k\n",
			       name, sql));
	const json_object *entry = json_at(entries, 1);

	CHECK(!strchr(get_string(json_at(entries, 0), "sql"), '\\'));
	if (strstr(text, "$q") || strstr(name, "; Type:") || !is_utf8(sql, strlen(sql)))
		return;
	CHECK(json_count(entries) == 3 && text_blank(get_string(json_at(entries, 2), "sql")));
	CHECK(text_equal(get_string(entry, "name"), name));
	CHECK(text_equal(get_string(entry, "kind"), "TABLE"));
	CHECK(text_equal(get_string(entry, "sql"), sql));
}

/* Whatever a name holds, a grant to that role is never taken for one to PUBLIC. */
static void check_grants(struct task *t, const char *text)
{
	AUTO_BUF struct buf kept = { 0 };
	json_object *grantees = task_object(t);
	const struct contents contents = { .lines = task_array(t) };

	if (text[0] && !strchr(text, '"')) {
		grants_keep_public(
			task_printf(t, "GRANT ALL ON TABLE \"%s\" TO \"%s\";", text, text),
			&contents, &kept, grantees);
		CHECK(kept.len == 0 && json_object_object_length(grantees) == 1);
	}
	grants_keep_public(text, &contents, &kept, grantees);
}

/* Whatever a string holds, it is not taken for a role, nor a password for an option to keep. */
static void check_rewrites(struct task *t, const char *text)
{
	AUTO_BUF struct buf literal = { 0 };
	bool dropped = false;

	for (const char *c = text; *c; c++)
		buf_printf(&literal, "%s%c", *c == '\'' ? "'" : "", *c);
	const char *value = buf_str(&literal);
	const char *mapping = task_printf(
		t, "CREATE USER MAPPING FOR a SERVER s OPTIONS (password '%s', \"user\" '%s');",
		value, value);

	CHECK(text_equal(faithful_without_secrets(t, mapping, true, &dropped),
			 task_printf(t,
				     "CREATE USER MAPPING FOR a SERVER s OPTIONS (\"user\" '%s');",
				     value)));
	CHECK(dropped);
	CHECK(text_equal(
		faithful_rename_role(t, task_printf(t, "a.a '%s' TO a;", value), true, "a", "b"),
		task_printf(t, "a.a '%s' TO b;", value)));
	CHECK(text_equal(faithful_rename_role(t, text, true, "a", "a"), text) ||
	      strpbrk(text, "A\""));
	faithful_without_secrets(t, text, true, &dropped);
	faithful_without_owner(t, text, true);
}

void fuzz(struct task *t, struct input *in)
{
	char *text = input_text(t, in);

	check_grants(t, text);
	check_rewrites(t, text);
	check_list(t, text);
	check_script(t, text);
	const json_object *entries = contents_parse_script(t, text);

	for (size_t i = 0; i < json_count(entries); i++)
		CHECK(get_string(json_at(entries, i), "sql"));
}
