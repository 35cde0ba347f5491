#include "workers/dump/mask/type.h"

#include <stdlib.h>
#include <string.h>

#include "ipc/base/text.h"

const char *const family_names[FAMILY_COUNT] = {
	[FAMILY_UNKNOWN] = "null",
	[FAMILY_TEXT] = "text",
	[FAMILY_NUMBER] = "number",
	[FAMILY_DATE] = "date",
	[FAMILY_TIME] = "time",
	[FAMILY_BOOLEAN] = "boolean",
	[FAMILY_LABEL] = "label",
	[FAMILY_UUID] = "uuid",
	[FAMILY_JSON] = "json",
	[FAMILY_XML] = "xml",
	[FAMILY_BYTES] = "bytes",
	[FAMILY_ADDRESS] = "address",
	[FAMILY_COORDINATES] = "coordinates",
	[FAMILY_LEXEMES] = "lexemes",
	[FAMILY_HSTORE] = "hstore",
	[FAMILY_ARRAY] = "array",
	[FAMILY_RECORD] = "record",
	[FAMILY_RANGE] = "range",
};

/* Swapping true and false would hide nothing. */
static bool mask_boolean(struct masker *m, const char *value, size_t len, struct buf *out)
{
	(void)m;
	buf_add_char(out, 'f');
	return len == 1 && (*value == 't' || *value == 'f');
}

/*
 * Reads an element of an array, a record, a range or an hstore, up to one of `stops`. Returns what
 * follows it, or NULL. Only in an array does a doubled quote not stand for a quote.
 */
static const char *read_element(const char *at, const char *stops, struct buf *text)
{
	buf_resize(text, 0);
	if (*at != '"') {
		buf_add(text, at, strcspn(at, stops));
		return at + text->len;
	}
	for (at++; *at != '"' || at[1] == '"'; at++) {
		at += *at == '"' || *at == '\\';
		if (!*at)
			return NULL;
		buf_add_char(text, *at);
	}
	return at + 1;
}

static void write_element(const struct buf *text, struct buf *out)
{
	buf_add_char(out, '"');
	for (size_t i = 0; i < text->len; i++) {
		buf_add(out, "\\", text->data[i] == '"' || text->data[i] == '\\');
		buf_add_char(out, text->data[i]);
	}
	buf_add_char(out, '"');
}

/*
 * Reads an element and appends its replacement. `null` is how its container spells NULL. Returns
 * what follows the element, or NULL.
 */
static const char *replace_element(struct masker *m, const struct type *type, const char *at,
				   const char *stops, const char *null, struct buf *out)
{
	AUTO_BUF struct buf text = { 0 };
	AUTO_BUF struct buf other = { 0 };
	const char *next = read_element(at, stops, &text);

	if (next &&
	    (type->family == FAMILY_UNKNOWN || (*at != '"' && text_equal(buf_str(&text), null)))) {
		buf_add_str(out, null);
		return next;
	}
	if (!next || next == at || !type_replace(m, type, buf_str(&text), text.len, &other))
		return NULL;
	write_element(&other, out);
	return next;
}

static bool replace_array(struct masker *m, const struct type *type, const char *at,
			  struct buf *out)
{
	const char marks[] = { '{', '}', type->delimiter, '\0' };
	const size_t bounds_len = strspn(at, "[]:=-" DIGITS);

	buf_add(out, at, bounds_len);
	for (at += bounds_len; at && *at;)
		if (strchr(marks, *at))
			buf_add_char(out, *at++);
		else
			at = replace_element(m, type->parts[0], at, marks, "NULL", out);
	return at != NULL;
}

static bool replace_record(struct masker *m, const struct type *type, const char *at,
			   struct buf *out)
{
	for (size_t i = 0; i < type->part_count; i++) {
		if (*at != (i == 0 ? '(' : ','))
			return false;
		buf_add_char(out, *at);
		if (!(at = replace_element(m, type->parts[i], at + 1, ",)", "", out)))
			return false;
	}
	buf_add_str(out, at);
	return text_equal(at, type->part_count > 0 ? ")" : "()");
}

/* Whether two bounds, as write_element() gave them, are in the wrong order. */
static bool is_reversed(const struct type *bound, const struct buf *low, const struct buf *high)
{
	if (low->len == 0 || high->len == 0)
		return false;
	if (bound->family == FAMILY_NUMBER)
		return strtold(low->data + 1, NULL) > strtold(high->data + 1, NULL);
	/* Years stay, so only dates of one year can have changed places. */
	return (bound->family != FAMILY_DATE ||
		strncmp(low->data, high->data, strlen("\"2000")) == 0) &&
	       strcmp(low->data, high->data) > 0;
}

static bool replace_ranges(struct masker *m, const struct type *type, const char *at,
			   struct buf *out)
{
	while (*at) {
		AUTO_BUF struct buf low = { 0 };
		AUTO_BUF struct buf high = { 0 };
		const size_t len = text_starts(at, "empty") ? strlen("empty") : strspn(at, "{},");
		const char opening = *at;

		buf_add(out, at, len);
		at += len;
		if (len > 0)
			continue;
		if (!strchr("[(", opening) ||
		    !(at = replace_element(m, type->parts[0], at + 1, ",", "", &low)) ||
		    *at != ',' ||
		    !(at = replace_element(m, type->parts[0], at + 1, "])", "", &high)) ||
		    (*at != ']' && *at != ')'))
			return false;
		const bool reversed = is_reversed(type->parts[0], &low, &high);

		buf_printf(out, "%c%s,%s%c", opening, buf_str(reversed ? &high : &low),
			   buf_str(reversed ? &low : &high), *at++);
	}
	return true;
}

/* As in JSON, the keys stay. */
static bool mask_hstore(struct masker *m, const char *value, size_t len, struct buf *out)
{
	static const struct type text = { FAMILY_TEXT };
	AUTO_BUF struct buf key = { 0 };

	for (const char *at = value; at < value + len; at += strspn(at, ", ")) {
		buf_add_str(out, at > value ? ", " : "");
		if (*at != '"' || !(at = read_element(at, "", &key)) || !text_starts(at, "=>"))
			return false;
		write_element(&key, out);
		buf_add_str(out, "=>");
		if (!(at = replace_element(m, &text, at + 2, ",", "NULL", out)))
			return false;
	}
	return true;
}

static bool replace_label(struct masker *m, const struct type *type, const char *value, size_t len,
			  struct buf *out)
{
	const json_object *place = get(type->label_places, value);
	const size_t count = json_count(type->labels);

	if (!place && len > 0 && value[len - 1] == ' ') { /* the padding of a char(n) */
		AUTO_FREE char *bare = xstrndup(value, len);

		place = get(type->label_places, text_trim(bare));
	}
	if (!place)
		return type->part_count > 0 && type_replace(m, type->parts[0], value, len, out);
	const char *first = json_string_at(type->labels, 0);
	const struct tweak tweak = cipher_tweak(m->cipher, 'l', first, strlen(first));
	const uint128 other = cipher_permute(&tweak, (uint128)json_object_get_int64(place), count);

	buf_add_str(out, json_string_at(type->labels, (size_t)other));
	return true;
}

bool type_replace(struct masker *m, const struct type *type, const char *value, size_t len,
		  struct buf *out)
{
	switch (type->family) {
	case FAMILY_TEXT:
		mask_text(m, value, len, out);
		return true;
	case FAMILY_LABEL:
		return replace_label(m, type, value, len, out);
	case FAMILY_ARRAY:
		return replace_array(m, type, value, out);
	case FAMILY_RECORD:
		return replace_record(m, type, value, out);
	case FAMILY_RANGE:
		return replace_ranges(m, type, value, out);
	default:
		return type->replace && type->replace(m, value, len, out);
	}
}

struct type type_of_labels(struct task *t, const json_object *labels, const struct type *base)
{
	const struct type **parts = task_alloc(t, 1, sizeof(*parts));
	json_object *places = task_object(t);

	parts[0] = base;
	for (size_t i = 0; i < json_count(labels); i++)
		put_int(places, json_string_at(labels, i), (int64_t)i);
	return (struct type){ FAMILY_LABEL,	true,
			      .parts = parts,	.part_count = base != NULL,
			      .labels = labels, .label_places = places };
}

struct type type_named(const char *name)
{
	/* clang-format off */
	static const struct {
		const char *names;
		struct type type;
	} known[] = {
		{ " text varchar bpchar name char +citext +ltree ",	{ FAMILY_TEXT } },
		{ " int2 int4 int8 float4 float8 numeric ",		{ FAMILY_NUMBER, true, mask_number } },
		{ " money ",						{ FAMILY_NUMBER, true, mask_money } },
		{ " date timestamp timestamptz ",			{ FAMILY_DATE, true, mask_date } },
		{ " time timetz ",					{ FAMILY_TIME, true, mask_time } },
		{ " interval oid xid xid8 pg_lsn pg_snapshot txid_snapshot regclass regconfig regnamespace regtype ",
									{ FAMILY_UNKNOWN, true } },
		{ " bool ",						{ FAMILY_BOOLEAN, true, mask_boolean } },
		{ " uuid ",						{ FAMILY_UUID, true, mask_hex } },
		{ " json jsonb ",					{ FAMILY_JSON, false, mask_json } },
		{ " xml ",						{ FAMILY_XML, false, mask_xml } },
		{ " bytea ",						{ FAMILY_BYTES, false, mask_bytes } },
		{ " bit varbit ",					{ FAMILY_BYTES, false, mask_bits } },
		{ " inet ",						{ FAMILY_ADDRESS, false, mask_inet } },
		{ " cidr ",						{ FAMILY_ADDRESS, false, mask_cidr } },
		{ " macaddr macaddr8 ",					{ FAMILY_ADDRESS, false, mask_hex } },
		{ " point line lseg box path polygon circle +cube +vector +halfvec +sparsevec ",
									{ FAMILY_COORDINATES, false, mask_coordinates } },
		{ " +geometry +geography ",				{ FAMILY_COORDINATES, false, mask_geometry } },
		{ " tsvector tsquery ",					{ FAMILY_LEXEMES, false, mask_lexemes } },
		{ " +hstore ",						{ FAMILY_HSTORE, false, mask_hstore } },
	};
	/* clang-format on */
	AUTO_FREE char *word = xasprintf(" %s ", name);

	for (size_t i = 0; i < COUNT_OF(known) && !strchr(name, ' '); i++)
		if (strstr(known[i].names, word))
			return known[i].type;
	return (struct type){ FAMILY_UNKNOWN };
}
