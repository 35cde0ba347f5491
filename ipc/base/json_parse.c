#include "ipc/base/json_parse.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "ipc/base/json_text.h"
#include "ipc/base/text.h"
#include "ipc/base/utf8.h"

struct parser {
	const char *next;
	const char *end;
	enum json_dialect dialect;
	bool build;
	int depth_left;
	size_t values_left;
	struct buf scratch; /* the string or number just read */
	struct json_problem problem;
};

/* Reads any value. The caller owns *value, even after a failure. */
static bool parse_value(struct parser *p, json_object **value);

static bool refuse(struct parser *p, const char *what)
{
	p->problem.what = what;
	return false;
}

static bool malformed(struct parser *p, const char *what)
{
	p->problem.malformed = true;
	return refuse(p, p->next == p->end ? "the text ends too soon" : what);
}

static size_t left(const struct parser *p)
{
	return (size_t)(p->end - p->next);
}

static inline bool accept(struct parser *p, const char *word)
{
	const size_t len = strlen(word);

	if (left(p) < len || memcmp(p->next, word, len) != 0)
		return false;
	p->next += len;
	return true;
}

static bool accept_any(struct parser *p, const char *set)
{
	if (left(p) == 0 || *p->next == '\0' || !strchr(set, *p->next))
		return false;
	p->next++;
	return true;
}

static bool accept_digits(struct parser *p)
{
	const char *start = p->next;

	while (left(p) > 0 && *p->next >= '0' && *p->next <= '9')
		p->next++;
	return p->next > start;
}

static void skip_space(struct parser *p)
{
	for (;;) {
		while (left(p) > 0 && *p->next <= ' ' && accept_any(p, " \t\r\n"))
			;
		if (p->dialect != JSON_RELAXED)
			return;
		const char *start = p->next;

		if (accept(p, "//")) {
			while (left(p) > 0 && *p->next != '\n' && *p->next != '\r')
				p->next++;
		} else if (accept(p, "/*")) {
			const char *close = memmem(p->next, left(p), "*/", 2);

			p->next = close ? close + 2 : start;
		}
		if (p->next == start)
			return;
	}
}

static bool parse_hex4(struct parser *p, uint32_t *unit)
{
	*unit = 0;
	for (int i = 0; i < 4; i++, p->next++) {
		const int digit = left(p) > 0 ? text_hex_digit(*p->next) : -1;

		if (digit < 0)
			return malformed(p, "\\u needs four hexadecimal digits");
		*unit = *unit << 4 | (uint32_t)digit;
	}
	return true;
}

static bool parse_escape(struct parser *p)
{
	static const char names[] = "\"\\/bfnrt", values[] = "\"\\/\b\f\n\r\t";
	uint32_t unit = 0, low = 0;

	if (accept_any(p, names)) {
		buf_add_char(&p->scratch, values[strchr(names, p->next[-1]) - names]);
		return true;
	}
	if (!accept(p, "u"))
		return malformed(p, "unknown escape in a string");
	if (!parse_hex4(p, &unit))
		return false;
	if (p->build && (unit & 0xf800) == 0xd800) {
		if (unit < 0xdc00 && accept(p, "\\u") && !parse_hex4(p, &low))
			return false;
		if ((low & 0xfc00) != 0xdc00)
			return refuse(p, "half of a surrogate pair");
		unit = 0x10000 + ((unit & 0x3ff) << 10) + (low & 0x3ff);
	}
	utf8_add(&p->scratch, unit);
	return true;
}

/* Reads a string, whose opening quote has been consumed, into the scratch buffer. */
static bool parse_string(struct parser *p)
{
	buf_resize(&p->scratch, 0);
	for (;;) {
		const char *start = p->next;

		p->next += json_plain_len(p->next, left(p));
		while (left(p) > 0 && *p->next != '"' && *p->next != '\\') {
			const unsigned char byte = (unsigned char)*p->next;
			const size_t size = byte < 0x80 ? 1 : utf8_char_len(p->next, left(p));

			if (byte < 0x20)
				return malformed(p, "a control character or line end in a string");
			if (size == 0)
				return malformed(p, "invalid UTF-8");
			p->next += size;
		}
		if (p->build)
			buf_add(&p->scratch, start, (size_t)(p->next - start));
		if (accept(p, "\""))
			return true;
		if (!accept(p, "\\"))
			return malformed(p, "a string is not closed");
		if (!parse_escape(p))
			return false;
	}
}

static json_object *new_number(const char *text)
{
	char *end = NULL;

	errno = 0;
	const int64_t whole = strtoll(text, &end, 10);
	json_object *node = errno == 0 && *end == '\0' && !text_equal(text, "-0")
				    ? json_object_new_int64(whole)
				    : json_object_new_double_s(strtod(text, NULL), text);

	if (!node)
		die("out of memory");
	return node;
}

static bool parse_number(struct parser *p, json_object **value)
{
	const char *start = p->next;

	accept(p, "-");
	if (!accept(p, "0") && !accept_digits(p))
		return malformed(p, "expected a value");
	if (accept(p, ".") && !accept_digits(p))
		return malformed(p, "expected a digit");
	if (accept_any(p, "eE")) {
		accept_any(p, "+-");
		if (!accept_digits(p))
			return malformed(p, "expected a digit");
	}
	if (p->build) {
		buf_resize(&p->scratch, 0);
		buf_add(&p->scratch, start, (size_t)(p->next - start));
		*value = new_number(buf_str(&p->scratch));
	}
	return true;
}

static bool parse_member(struct parser *p, json_object *object)
{
	json_object *value = NULL;

	if (!accept(p, "\""))
		return malformed(p, "expected a key in double quotes");
	if (!parse_string(p))
		return false;
	AUTO_FREE char *key = object ? xstrdup(buf_str(&p->scratch)) : NULL;

	if (key && strlen(key) != p->scratch.len)
		return refuse(p, "a key holds NUL");
	if (key && json_object_object_get_ex(object, key, NULL))
		return refuse(p, "a key is given twice");
	skip_space(p);
	if (!accept(p, ":"))
		return malformed(p, "expected a colon");
	const bool parsed = parse_value(p, &value);

	if (key)
		put(object, key, value);
	return parsed;
}

static bool parse_item(struct parser *p, json_object *array)
{
	json_object *value = NULL;
	const bool parsed = parse_value(p, &value);

	if (array)
		push(array, value);
	return parsed;
}

/* Reads an array or an object, whose opening bracket or brace has been consumed. */
static bool parse_container(struct parser *p, bool is_object, json_object **value)
{
	const char *close = is_object ? "}" : "]";

	if (p->depth_left-- == 0)
		return refuse(p, "nested too deeply");
	if (p->build)
		*value = is_object ? json_new_object() : json_new_array();
	for (bool first = true;; first = false) {
		skip_space(p);
		if ((first || p->dialect == JSON_RELAXED) && accept(p, close))
			break;
		if (!(is_object ? parse_member(p, *value) : parse_item(p, *value)))
			return false;
		skip_space(p);
		if (accept(p, close))
			break;
		if (!accept(p, ","))
			return malformed(p, is_object ? "expected , or }" : "expected , or ]");
	}
	p->depth_left++;
	return true;
}

/* Also on failure, the caller owns what *value holds. */
static bool parse_value(struct parser *p, json_object **value)
{
	if (p->values_left-- == 0)
		return refuse(p, "too many values");
	skip_space(p);
	if (accept_any(p, "{["))
		return parse_container(p, p->next[-1] == '{', value);
	if (accept(p, "\"")) {
		if (!parse_string(p))
			return false;
		if (p->build)
			*value = json_new_string_len(buf_str(&p->scratch), p->scratch.len);
		return true;
	}
	const bool is_true = accept(p, "true");

	if (is_true || accept(p, "false")) {
		if (p->build && !(*value = json_object_new_boolean(is_true)))
			die("out of memory");
		return true;
	}
	return accept(p, "null") || parse_number(p, value);
}

static bool parse_document(struct parser *p, json_object **root)
{
	bool parsed = parse_value(p, root);

	if (parsed) {
		skip_space(p);
		parsed = left(p) == 0 || malformed(p, "more text after the value");
	}
	buf_free(&p->scratch);
	return parsed;
}

/* Reports the line and column at which parsing stopped, and returns false. */
static bool locate_problem(struct parser *p, const char *text, struct json_problem *problem)
{
	for (; text < p->next; text++) {
		p->problem.line += *text == '\n';
		p->problem.column =
			*text == '\n' ? 1 : p->problem.column + ((*text & 0xc0) != 0x80);
	}
	if (problem)
		*problem = p->problem;
	return false;
}

bool json_parse(const char *text, size_t len, enum json_dialect dialect, json_object **root,
		struct json_problem *problem)
{
	struct parser p = {
		.next = text,
		.end = text + len,
		.dialect = dialect,
		.build = true,
		.depth_left = dialect == JSON_REPLY ? JSON_MAX_CHECK_DEPTH / 2 : JSON_MAX_DEPTH,
		.values_left = dialect == JSON_REPLY ? JSON_MAX_REPLY_VALUES : JSON_MAX_VALUES,
		.problem = { .line = 1, .column = 1 },
	};

	*root = NULL;
	if (parse_document(&p, root))
		return true;
	json_free_at(root);
	return locate_problem(&p, text, problem);
}

static bool check(const char *text, size_t len, enum json_dialect dialect,
		  struct json_problem *problem)
{
	struct parser p = {
		.next = text,
		.end = text + len,
		.dialect = dialect,
		.depth_left = JSON_MAX_CHECK_DEPTH,
		.values_left = SIZE_MAX,
		.problem = { .line = 1, .column = 1 },
	};
	json_object *none = NULL;

	return parse_document(&p, &none) || locate_problem(&p, text, problem);
}

bool json_check_relaxed(const char *text, size_t len, struct json_problem *problem)
{
	return check(text, len, JSON_RELAXED, problem);
}

bool json_check(const char *text, size_t len)
{
	return !memchr(text, '\n', len) && !memchr(text, '\r', len) &&
	       check(text, len, JSON_STRICT, NULL);
}
