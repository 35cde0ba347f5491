/* Replaces the values in JSON, XML and text search documents, and keeps their structure. */
#include <string.h>

#include "ipc/base/json_text.h"
#include "ipc/base/text.h"
#include "ipc/base/utf8.h"
#include "workers/dump/mask/masker.h"

enum {
	PROSE_MIN_LEXEMES = 6
};

/* Reads \uXXXX, or returns -1. */
static int32_t read_unit(const char *at)
{
	int32_t unit = 0;

	if (at[0] != '\\' || at[1] != 'u')
		return -1;
	for (size_t i = 2; i < 6; i++) {
		if (text_hex_digit(at[i]) < 0)
			return -1;
		unit = unit * 16 + text_hex_digit(at[i]);
	}
	return unit;
}

/* Appends what the escape at `at` stands for. Returns its length, or 0 if it is none. */
static size_t unescape(const char *at, struct buf *text)
{
	static const char letters[] = "bfnrt\"\\/", meanings[] = "\b\f\n\r\t\"\\/";
	const char *letter = at[1] ? strchr(letters, at[1]) : NULL;
	const int32_t unit = read_unit(at), low = unit >> 10 == 0x36 ? read_unit(at + 6) : -1;

	if (letter) {
		buf_add_char(text, meanings[letter - letters]);
		return 2;
	}
	if (low >> 10 == 0x37) {
		utf8_add(text, (uint32_t)(0x10000 + ((unit & 0x3ff) << 10) + (low & 0x3ff)));
		return 12;
	}
	if (unit < 0)
		return 0;
	utf8_add(text, unit >> 11 == 0x1b ? 0xfffd : (uint32_t)unit); /* half a pair */
	return 6;
}

/* Reads the JSON string that opens at `at`. Returns what follows it, or NULL. */
static const char *read_string(const char *at, struct buf *text)
{
	for (at++;;) {
		size_t len = strcspn(at, "\"\\");

		buf_add(text, at, len);
		at += len;
		if (*at == '"')
			return at + 1;
		if (!*at || (len = unescape(at, text)) == 0)
			return NULL;
		at += len;
	}
}

static size_t literal_len(const char *at)
{
	if (text_starts(at, "true") || text_starts(at, "null"))
		return 4;
	return text_starts(at, "false") ? 5 : strspn(at, "{}[],:" WHITESPACE);
}

bool mask_json(struct masker *m, const char *value, size_t len, struct buf *out)
{
	AUTO_BUF struct buf text = { 0 };
	AUTO_BUF struct buf other = { 0 };

	for (const char *at = value, *next; at < value + len; at = next) {
		buf_resize(&text, 0);
		buf_resize(&other, 0);
		if (*at == '"') {
			if (!(next = read_string(at, &text)))
				return false;
			if (next[strspn(next, WHITESPACE)] == ':') {
				buf_add(out, at, (size_t)(next - at));
				continue;
			}
			mask_text(m, buf_str(&text), text.len, &other);
			json_quote(out, buf_str(&other), other.len);
		} else if ((next = at + literal_len(at)) > at) {
			buf_add(out, at, (size_t)(next - at));
		} else {
			next = at + strspn(at, DIGITS "+-.eE");
			buf_add(&text, at, (size_t)(next - at));
			if (!mask_number(m, buf_str(&text), text.len, out))
				return false;
		}
	}
	return true;
}

/*
 * Replaces XML's text up to one of `stops`, which include '&', and returns where it stopped. Only
 * the entities of markup stay.
 */
static const char *replace_xml_text(struct masker *m, const char *at, const char *stops,
				    struct buf *out)
{
	static const char *const kept[] = { "&amp;", "&lt;", "&gt;", "&quot;", "&apos;" };

	for (;;) {
		const size_t len = strcspn(at, stops);
		const char *entity = "x";

		mask_text(m, at, len, out);
		at += len;
		if (*at != '&')
			return at;
		for (size_t i = 0; i < COUNT_OF(kept); i++)
			entity = text_starts(at, kept[i]) ? kept[i] : entity;
		buf_add_str(out, entity);
		at += strcspn(at, ";");
		at += *at == ';';
	}
}

/* Copies a tag, with its attributes' values replaced. Returns what follows it, or NULL. */
static const char *replace_xml_tag(struct masker *m, const char *at, struct buf *out)
{
	for (;;) {
		const size_t len = strcspn(at, "\"'>");
		const char quote = at[len], *name = at + strcspn(at, WHITESPACE "\"'>");

		if (!quote)
			return NULL;
		buf_add(out, at, len + 1);
		at += len + 1;
		if (quote == '>')
			return at;
		const char *end = strchr(at, quote);

		if (!end)
			return NULL;
		if (text_starts(name + strspn(name, WHITESPACE), "xmlns"))
			buf_add(out, at, (size_t)(end - at));
		else if (replace_xml_text(m, at, (const char[]){ quote, '&', '\0' }, out) != end)
			return NULL;
		buf_add_char(out, quote);
		at = end + 1;
	}
}

/* Handles the markup that opens at `at`. Returns what follows it, or NULL. */
static const char *replace_xml_markup(struct masker *m, const char *at, struct buf *out)
{
	static const char cdata[] = "<![CDATA[";
	const char *ending = text_starts(at, cdata)    ? "]]>"
			     : text_starts(at, "<!--") ? "-->"
			     : text_starts(at, "<?")   ? "?>"
						       : NULL;
	const size_t opening_len = !ending	    ? 0
				   : *ending == ']' ? strlen(cdata)
				   : *ending == '-' ? 4
						    : 2;
	const char *end = ending ? strstr(at + opening_len, ending) : NULL;

	if (!end)
		return ending ? NULL : replace_xml_tag(m, at, out);
	/* Comments and processing instructions are left out. */
	if (*ending == ']') {
		buf_add_str(out, cdata);
		mask_text(m, at + opening_len, (size_t)(end - at) - opening_len, out);
		buf_add_str(out, ending);
	}
	return end + strlen(ending);
}

bool mask_xml(struct masker *m, const char *value, size_t len, struct buf *out)
{
	/* A document type can define entities, so such a document is replaced as a whole. */
	if (strstr(value, "<!DOCTYPE")) {
		const struct tweak digest = cipher_tweak(m->cipher, 'x', value, len);

		buf_add_str(out, "<masked>");
		buf_add_hex(out, digest.halves, sizeof(digest.halves));
		buf_add_str(out, "</masked>");
		return true;
	}
	const char *at = value;

	while (at && *at)
		at = *at == '<' ? replace_xml_markup(m, at, out)
				: replace_xml_text(m, at, "<&", out);
	return at != NULL;
}

static void draw_lexeme(struct tweak *stream, struct buf *out)
{
	for (uint64_t syllables = 2 + cipher_draw(stream, 3); syllables > 0; syllables--) {
		buf_add_char(out, "bcdfghklmnprstvw"[cipher_draw(stream, 16)]);
		buf_add_char(out, "aeiou"[cipher_draw(stream, 5)]);
	}
}

/*
 * A tsvector or a tsquery quotes each lexeme, and doubles a quote or a backslash within it. A long
 * one is prose, which a fixed replacement for each word would give away by the words' frequencies.
 */
bool mask_lexemes(struct masker *m, const char *value, size_t len, struct buf *out)
{
	AUTO_BUF struct buf text = { 0 };
	AUTO_BUF struct buf other = { 0 };
	struct tweak stream = cipher_tweak(m->cipher, 'v', value, len);
	size_t quotes = 0;

	for (size_t i = 0; i < len; i++)
		quotes += value[i] == '\'';
	for (const char *at = value; at < value + len; at++) {
		if (!*at || !strchr("' :,ABCD*&|!()<->" DIGITS, *at))
			return false;
		buf_add_char(out, *at);
		if (*at != '\'')
			continue;
		buf_resize(&text, 0);
		buf_resize(&other, 0);
		for (at++; *at != '\'' || at[1] == '\''; at++) {
			at += *at == '\'' || *at == '\\';
			if (!*at)
				return false;
			buf_add_char(&text, *at);
		}
		if (quotes / 2 >= PROSE_MIN_LEXEMES)
			draw_lexeme(&stream, &other);
		else
			mask_text(m, buf_str(&text), text.len, &other);
		for (size_t i = 0; i < other.len; i++) {
			buf_add(out, other.data + i,
				other.data[i] == '\'' || other.data[i] == '\\');
			buf_add_char(out, other.data[i]);
		}
		buf_add_char(out, '\'');
	}
	return true;
}
