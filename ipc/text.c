#include "ipc/text.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

bool text_equal(const char *a, const char *b)
{
	return a && b && strcmp(a, b) == 0;
}

bool text_starts(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_in(const char *text, const char *const *list)
{
	for (; *list; list++)
		if (text_equal(text, *list))
			return true;
	return false;
}

bool text_blank(const char *text)
{
	return !text || text[strspn(text, WHITESPACE)] == '\0';
}

char *text_trim(char *text)
{
	size_t len = strlen(text);

	while (len > 0 && strchr(WHITESPACE, text[len - 1]))
		text[--len] = '\0';
	return text + strspn(text, WHITESPACE);
}

int text_hex_digit(char c)
{
	if (c >= '0' && c <= '9')
		return c - '0';
	if (c >= 'a' && c <= 'f')
		return c - 'a' + 10;
	return c >= 'A' && c <= 'F' ? c - 'A' + 10 : -1;
}

bool text_to_int(const char *text, int64_t *value)
{
	const double largest_exact = 9007199254740991.0;
	char *end = NULL;

	if (text[strspn(text, DIGITS WHITESPACE "+-.eE")] != '\0')
		return false;
	errno = 0;
	*value = strtoll(text, &end, 10);
	if (end != text && errno == 0 && text_blank(end))
		return true;
	errno = 0;
	const double real = strtod(text, &end);

	if (end == text || errno != 0 || !text_blank(end) || real > largest_exact ||
	    real < -largest_exact)
		return false;
	*value = (int64_t)real;
	return (double)*value == real;
}

bool text_to_bool(const char *text, bool *value)
{
	static const char *const words[][2] = {
		{ "0", "1" },	 { "false", "true" },	    { "no", "yes" },
		{ "off", "on" }, { "disabled", "enabled" },
	};
	AUTO_FREE char *copy = xstrdup(text);
	const char *word = text_trim(copy);

	for (size_t i = 0; i < COUNT_OF(words); i++) {
		*value = strcasecmp(word, words[i][1]) == 0;
		if (*value || strcasecmp(word, words[i][0]) == 0)
			return true;
	}
	return false;
}

enum {
	NAME_MAX_LEN = 64
};

/* Keeps letters and digits, in lower case, so that ttl_minutes is no distance from ttlMinutes. */
static size_t fold_name(const char *name, char folded[NAME_MAX_LEN])
{
	size_t len = 0;

	for (; *name && len < NAME_MAX_LEN; name++)
		if (isalnum((unsigned char)*name))
			folded[len++] = (char)tolower((unsigned char)*name);
	return len;
}

void text_nearest(struct nearest *best, const char *typed, const char *candidate)
{
	char a[NAME_MAX_LEN], b[NAME_MAX_LEN];
	const size_t a_len = fold_name(typed, a), b_len = fold_name(candidate, b);
	size_t row[NAME_MAX_LEN + 1] = { 0 };

	for (size_t j = 0; j <= b_len; j++)
		row[j] = j;
	for (size_t i = 1; i <= a_len; i++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= b_len; j++) {
			const size_t swap = diagonal + (a[i - 1] != b[j - 1]);
			const size_t skip = 1 + (row[j] < row[j - 1] ? row[j] : row[j - 1]);

			diagonal = row[j];
			row[j] = swap < skip ? swap : skip;
		}
	}
	/* An abbreviation, as ttl for ttlMinutes, is nearer than its length suggests. */
	const bool abbreviates = a_len >= 2 && a_len < b_len && memmem(b, b_len, a, a_len);
	const size_t distance = abbreviates ? 1 : row[b_len];

	if (!best->name || distance < best->distance)
		*best = (struct nearest){ candidate, distance };
}

/* Where the value of the next key that ends in "password" starts, or NULL. */
static const char *find_password(const char *text, const char *end)
{
	static const char key[] = "password=";

	for (; text && (size_t)(end - text) >= strlen(key); text++)
		if (strncasecmp(text, key, strlen(key)) == 0)
			return text + strlen(key);
	return NULL;
}

/* `url` starts after the scheme's "://". */
static void add_redacted_url(struct buf *out, const char *url, size_t len)
{
	const char *end = url + len;
	/* An @ in the query's password does not end the user's part. */
	const char *value = find_password(memchr(url, '?', len), end);
	const char *at_sign = memrchr(url, '@', value ? (size_t)(value - url) : len);
	const char *colon = at_sign ? memchr(url, ':', (size_t)(at_sign - url)) : NULL;

	if (colon) {
		buf_add(out, url, (size_t)(colon - url));
		buf_add_str(out, ":****");
		url = at_sign;
	}
	while ((value = find_password(url, end))) {
		const char *next = memchr(value, '&', (size_t)(end - value));

		buf_add(out, url, (size_t)(value - url));
		buf_add_str(out, "****");
		url = next ? next : end;
	}
	buf_add(out, url, (size_t)(end - url));
}

void text_add_redacted(struct buf *out, const char *text)
{
	for (const char *scheme; (scheme = strcasestr(text, "postgres"));) {
		const char *rest = scheme;

		while (isalnum((unsigned char)*rest) || *rest == '+')
			rest++;
		const bool is_url = text_starts(rest, "://");

		rest += is_url ? 3 : 0;
		buf_add(out, text, (size_t)(rest - text));
		const size_t len = is_url ? strcspn(rest, WHITESPACE "\"") : 0;

		add_redacted_url(out, rest, len);
		text = rest + len;
	}
	buf_add_str(out, text);
}
