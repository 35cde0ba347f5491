#include "workers/repo/import_scan.h"

#include <string.h>

#include "ipc/base/text.h"

#define QUOTES "\"'`"

const char *const import_script_suffixes[] = { ".js", ".mjs", ".cjs", ".ts", ".mts", ".cts", NULL };

struct scan {
	import_visitor *visit;
	void *context;
};

static void report(const struct scan *s, enum import_kind kind, const char *path, size_t len)
{
	if (len == 0 || len > IMPORT_MAX_PATH_LEN)
		return;
	AUTO_FREE char *copy = xstrndup(path, len);

	s->visit(s->context, kind, copy);
}

static void report_quoted(const struct scan *s, enum import_kind kind, const char *quote)
{
	const size_t len = strcspn(quote + 1, QUOTES "\n");

	if (quote[1 + len] == *quote)
		report(s, kind, quote + 1, len);
}

/* Returns the length of the name, with any dots, that the text starts with. */
static size_t name_len(const char *text)
{
	size_t len = 0;

	for (unsigned char c; (c = (unsigned char)text[len]); len++)
		if (c < 0x80 && !strchr(DIGITS "_.", c) && ((c | 0x20) < 'a' || (c | 0x20) > 'z'))
			break;
	return len;
}

/* Moves past `word` if it is the whole of the next name. */
static bool take_word(const char **at, const char *word)
{
	if (!text_starts(*at, word) || name_len(*at + strlen(word)) > 0)
		return false;
	*at += strlen(word);
	return true;
}

/* Skips what may stand between Python's words, which in brackets includes lines and comments. */
static const char *skip_gap(const char *at, bool in_brackets)
{
	for (;;) {
		at += strspn(at, in_brackets ? WHITESPACE : " \t");
		if (*at == '\\')
			at += 1 + strspn(at + 1, "\r\n");
		else if (*at == '#' && in_brackets)
			at += strcspn(at, "\n");
		else
			return at;
	}
}

/* Reports the module `name` of `package`. Either may be empty. */
static void report_module(const struct scan *s, const char *package, size_t package_len,
			  const char *name, size_t len)
{
	AUTO_BUF struct buf path = { 0 };

	if (package_len + len > IMPORT_MAX_PATH_LEN)
		return;
	const size_t dots = package_len > 0 ? strspn(package, ".") : 0;

	for (size_t i = 0; i < dots; i++)
		buf_printf(&path, "%s", i == 0 ? "./" : "../");
	const size_t start = path.len;

	buf_printf(&path, "%.*s%s%.*s", (int)(package_len - dots), package + dots,
		   package_len > dots && len > 0 ? "." : "", (int)len, name);
	for (size_t i = start; i < path.len; i++)
		if (path.data[i] == '.')
			path.data[i] = '/';
	report(s, dots > 0 ? IMPORT_PYTHON_RELATIVE : IMPORT_PYTHON, path.data, path.len);
}

/* Reads `a, b as c`, with or without brackets, and returns its end. Any name may be a module. */
static const char *scan_names(const struct scan *s, const char *package, size_t package_len,
			      const char *at)
{
	at = skip_gap(at, false);
	const bool in_brackets = *at == '(';

	for (at += in_brackets;; at++) {
		at = skip_gap(at, in_brackets);
		const size_t len = name_len(at);

		report_module(s, package, package_len, at, len);
		at = skip_gap(at + len, in_brackets);
		if (take_word(&at, "as")) {
			at = skip_gap(at, in_brackets);
			at = skip_gap(at + name_len(at), in_brackets);
		}
		if (*at != ',')
			return at;
	}
}

static void scan_python(const struct scan *s, const char *at)
{
	while (*at) {
		if (take_word(&at, "import")) {
			at = scan_names(s, "", 0, at);
		} else if (take_word(&at, "from")) {
			const char *package = skip_gap(at, false);
			const size_t len = name_len(package);

			at = skip_gap(package + len, false);
			if (take_word(&at, "import")) {
				report_module(s, package, len, "", 0);
				at = scan_names(s, package, len, at);
			}
		} else {
			const size_t len = name_len(at);

			at += len > 0 ? len : 1;
		}
	}
}

static void scan_javascript(const struct scan *s, const char *at)
{
	for (; (at = strpbrk(at, QUOTES)); at++)
		if (text_starts(at + 1, "./") || text_starts(at + 1, "../"))
			report_quoted(s, IMPORT_JAVASCRIPT, at);
}

static void scan_ruby(const struct scan *s, const char *at)
{
	static const char keyword[] = "require_relative";

	while ((at = strstr(at, keyword))) {
		at += strlen(keyword);
		at += strspn(at, WHITESPACE "(");
		if (*at == '"' || *at == '\'')
			report_quoted(s, IMPORT_RUBY, at);
	}
}

static void scan_psql(const struct scan *s, const char *at)
{
	while ((at = strchr(at, '\\'))) {
		at++;
		const bool relative = take_word(&at, "ir") || take_word(&at, "include_relative");
		const enum import_kind kind = relative ? IMPORT_PSQL_RELATIVE : IMPORT_PSQL;

		if (!relative && !take_word(&at, "i") && !take_word(&at, "include"))
			continue;
		at += strspn(at, " \t");
		if (*at == '\'')
			report_quoted(s, kind, at);
		else
			report(s, kind, at, strcspn(at, WHITESPACE QUOTES ";\\"));
	}
}

void import_scan(const char *name, const char *text, import_visitor *visit, void *context)
{
	const struct scan s = { visit, context };
	const char *suffix = strrchr(name, '.');

	if (suffix && text_in(suffix, import_script_suffixes))
		scan_javascript(&s, text);
	else if (text_equal(suffix, ".py"))
		scan_python(&s, text);
	else if (text_equal(suffix, ".rb") || text_equal(suffix, ".rake"))
		scan_ruby(&s, text);
	else
		scan_psql(&s, text);
}
