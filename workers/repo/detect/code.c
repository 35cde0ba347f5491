#include "workers/repo/detect/code.h"

#include <ctype.h>
#include <string.h>

#include "ipc/base/path.h"
#include "ipc/base/text.h"

#define QUOTES "\"'`"
#define BLANKS " \t"

enum {
	MAX_VALUE_LEN = 512,
	MAX_NAME_LEN = 63,
};

static bool is_word_byte(char c)
{
	return isalnum((unsigned char)c) || c == '_';
}

void code_blank_comments(char *text, bool is_sql)
{
	while (*(text += strspn(text, WHITESPACE))) {
		char *end = strchrnul(text, '\n'), *comment = NULL;

		if (text_starts(text, "/*")) {
			end = strstr(text + 2, "*/");
			end = end ? end + 2 : text + strlen(text);
			comment = text;
		} else if (is_sql) {
			comment = memmem(text, (size_t)(end - text), "--", 2);
		} else if (text[0] == '#' || text_starts(text, "//") || text_starts(text, "-- ")) {
			comment = text;
		}
		if (comment)
			memset(comment, ' ', (size_t)(end - comment));
		text = end;
	}
}

/* Appends the parts of a list such as "filesystem:a,b", less what stands for the file's folder. */
static void add_paths(char *list, json_object *paths)
{
	static const char *const heres[] = { "%(here)s", "${__dirname}", "${import.meta.dirname}" };

	for (char *part; (part = strsep(&list, ",:; \t\r"));) {
		for (size_t i = 0; i < COUNT_OF(heres); i++)
			if (text_starts(part, heres[i]))
				part += strlen(heres[i]);
		part[strcspn(part, "*{")] = '\0';
		part += strspn(part, "/");
		if (part[0] && json_count(paths) < CODE_MAX_VALUES)
			path_add(paths, part);
	}
}

/* Reads the value that begins at `at`. The strings in one call are the parts of one path. */
static void read_value(const char *at, json_object *paths)
{
	AUTO_FREE char *value = xstrndup(at, MAX_VALUE_LEN);
	AUTO_BUF struct buf path = { 0 };
	int depth = 0;

	value[strcspn(value, value[0] == '[' ? "]" : "\n")] = '\0';
	if (!strpbrk(value, QUOTES)) {
		add_paths(value, paths);
		return;
	}
	for (char *c = value; *c; c++) {
		char *end = strchr(QUOTES, *c) ? strchr(c + 1, *c) : NULL;

		depth += (*c == '(') - (*c == ')');
		if (end) {
			*end = '\0';
			buf_join(&path, "/", c + 1);
			c = end;
		}
		if (depth > 0 || (path.len == 0 && *c != ',' && *c != '}'))
			continue;
		add_paths(path.data, paths);
		buf_free(&path);
		if (value[0] != '[')
			return;
	}
}

void code_paths(struct task *t, const char *text, const char *key, json_object *paths)
{
	for (size_t n = 0; n < CODE_MAX_VALUES && (text = code_find(text, key)); n++) {
		const char *at = text + (*text && strchr(QUOTES, *text));

		at += strspn(at, BLANKS);
		if (key[0] == '-') {
			at += strspn(at, "=\\" QUOTES);
			add_paths(task_printf(t, "%.*s", (int)strcspn(at, "\\" QUOTES WHITESPACE),
					      at),
				  paths);
		} else if (*at == '=' || *at == ':') {
			read_value(at + 1 + strspn(at + 1, BLANKS), paths);
		}
	}
}

const char *code_skip(const char *text, const char *phrase)
{
	text += strspn(text, WHITESPACE);
	for (; *phrase; phrase++) {
		const size_t gap = *phrase == ' ' ? strspn(text, WHITESPACE) : 0;

		if (gap == 0 && tolower((unsigned char)*text) != tolower((unsigned char)*phrase))
			return NULL;
		text += gap > 0 ? gap : 1;
	}
	return is_word_byte(phrase[-1]) && is_word_byte(*text) ? NULL : text;
}

const char *code_find(const char *text, const char *phrase)
{
	const char first[] = { (char)tolower((unsigned char)phrase[0]),
			       (char)toupper((unsigned char)phrase[0]), '\0' };

	for (const char *at = text; (at = strpbrk(at, first)); at++) {
		const char *end = at > text && is_word_byte(at[-1]) ? NULL : code_skip(at, phrase);

		if (end)
			return end;
	}
	return NULL;
}

const char *code_name(struct task *t, const char **text)
{
	const char *start = *text + strspn(*text, "(\\" QUOTES WHITESPACE);
	size_t len = 0;

	while (len <= MAX_NAME_LEN && (is_word_byte(start[len]) || start[len] == '-'))
		len++;
	if (len == 0 || len > MAX_NAME_LEN)
		return NULL;
	char *name = task_printf(t, "%.*s", (int)len, start);

	for (char *c = name; *c; c++)
		*c = (char)tolower((unsigned char)*c);
	*text = start + len + strspn(start + len, "\\\"");
	return name;
}

const char *code_next_constant(const char **text, size_t *len)
{
	while (**text) {
		const char *start = *text;
		bool has_lower = false;

		for (; is_word_byte(**text); ++*text)
			has_lower |= islower((unsigned char)**text) != 0;
		*len = (size_t)(*text - start);
		if (*len == 0)
			++*text;
		else if (!has_lower && isupper((unsigned char)*start))
			return start;
	}
	return NULL;
}
