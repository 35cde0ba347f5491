#include "workers/sql/generate/values.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "ipc/base/text.h"
#include "workers/sql/generate/names.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define POINT "point(#v % 1000 * 0.125, #v / 1000 % 1000 * 0.125)"
#define BOX "box(" POINT ", " POINT " + point(0.1, 0.1))"
#define TIME_OF_DAY "time '00:00' + #v % 86400 * interval '1 second'"
#define SNAPSHOT "#n || ':' || #n || ':'"

enum {
	/* Times do not depend on the clock, so that a seed gives the same rows on any day. */
	FIRST_TIME_S = 1672531200, /* 2023-01-01 */
	HOUR_S = 3600,
	DAY_S = 24 * HOUR_S,
	STAGE_S = 7 * DAY_S,
	TIME_SPAN_S = 700 * DAY_S,
	VARLENA_HEADER = 4, /* which the modifiers of text and numeric include */
	SHORT_TEXT = 12,    /* too short for a word and a number */
	ROOMY_TEXT = 64,    /* long enough for any template's number */
	MAX_CODE_LETTERS = 13,
};

/* clang-format off */
static const struct {
	const char *type, *template;
} by_type[] = {
	{ "uuid", "#uuid" },
	{ "bytea", "decode(#hex, 'hex')" },
	{ "time", TIME_OF_DAY },
	{ "timetz", TIME_OF_DAY },
	{ "interval", "(1 + #v % 1000000) * interval '1 second'" },
	{ "inet", "'10.0.0.1'::inet + #v % 16000000" },
	{ "cidr", "set_masklen('10.0.0.0'::inet + #v % 1000000 * 16, 28)" },
	{ "macaddr", "'02' || lpad(to_hex(#v), 10, '0')" },
	{ "macaddr8", "'02' || lpad(to_hex(#v), 14, '0')" },
	{ "point", POINT },
	{ "line", "line(" POINT ", point(-1, -1))" },
	{ "lseg", "lseg(" BOX ")" },
	{ "box", BOX },
	{ "path", "path(polygon(" BOX "))" },
	{ "polygon", "polygon(" BOX ")" },
	{ "circle", "circle(" POINT ", 0.05)" },
	{ "tsvector", "#adjective || ' ' || #noun || #u" },
	{ "tsquery", "#adjective || ' & ' || #noun || #u" },
	{ "xml", "'<item id=\"' || #n || '\">' || #noun || '</item>'" },
	{ "jsonpath", "'$.' || #noun" },
	{ "char", "chr(97 + (#v % 26)::int)" },
	{ "oid", "#v" },
	{ "xid", "#n::text" },
	{ "xid8", "#n::text" },
	{ "cid", "#n::text" },
	{ "tid", "'(' || #n || ',1)'" },
	{ "pg_lsn", "'0/' || to_hex(#v)" },
	{ "pg_snapshot", SNAPSHOT },
	{ "txid_snapshot", SNAPSHOT },
	{ "refcursor", "#noun || #u" },
	{ "int2vector", "#100::text" },
	{ "oidvector", "#n::text" },
	{ "aclitem", "'=r/pg_monitor'" },
	{ "regclass", "'pg_class'" },
	{ "regcollation", "'\"C\"'" },
	{ "regconfig", "'simple'" },
	{ "regdictionary", "'simple'" },
	{ "regnamespace", "'pg_catalog'" },
	{ "regoper", "'||/'" },
	{ "regoperator", "'+(integer,integer)'" },
	{ "regproc", "'now'" },
	{ "regprocedure", "'now()'" },
	{ "regrole", "'pg_monitor'" },
	{ "regtype", "'text'" },
	{ "hstore", "#noun || '=>' || #adjective || #u" },
	{ "ltree", "#noun || '.' || #noun || '_' || #n" },
};
/* clang-format on */

static const char *type_template(const struct gen_type *type)
{
	for (size_t i = 0; i < COUNT_OF(by_type); i++)
		if (text_equal(type->name, by_type[i].type))
			return by_type[i].template;
	return NULL;
}

/* FNV-1a, cut to a positive bigint. */
static int64_t salt_of(const struct writer *w, const char *purpose)
{
	uint64_t hash = 0xcbf29ce484222325U;

	for (const char *at = task_printf(w->t, "%" PRId64 " %s %s", w->g->options->seed,
					  w->table->label, purpose);
	     *at; at++)
		hash = (hash ^ (unsigned char)*at) * 0x100000001b3U;
	return (int64_t)(hash >> 1);
}

const char *values_hash(const struct writer *w, const char *purpose, const char *number)
{
	return task_printf(w->t, "(hashint8extended(%s, %" PRId64 ") & 2147483647)", number,
			   salt_of(w, purpose));
}

const char *values_chance(const struct writer *w, const char *purpose, double share)
{
	return task_printf(w->t, "%s < %.0f", values_hash(w, purpose, ROW_NUMBER),
			   share * HASH_RANGE);
}

const char *values_digit(const struct writer *w, const char *purpose, struct digit digit)
{
	/* The lower digits shift this one, or it would stay 0 until they had all been used. */
	const char *lower = task_printf(w->t, ROW_NUMBER " %% %" PRId64, digit.divisor);

	return task_printf(w->t, "((" ROW_NUMBER " / %" PRId64 " + %s) %% %" PRId64 ")",
			   digit.divisor, digit.divisor > 1 ? values_hash(w, purpose, lower) : "0",
			   digit.size);
}

/* Returns SQL for the number that the value is a function of. */
static const char *number_of(const struct writer *w, const struct gen_column *c)
{
	const struct digit distinct = c->plan.distinct;

	if (distinct.size == 0)
		return ROW_NUMBER;
	if (distinct.divisor > 0)
		return values_digit(w, c->name, distinct);
	return task_printf(w->t, "(%s %% %" PRId64 ")", values_hash(w, c->name, ROW_NUMBER),
			   distinct.size);
}

/* Whether different numbers must give different values. */
static bool must_differ(const struct gen_column *c)
{
	return c->plan.unique || c->plan.distinct.size > 0;
}

static const char *word_from(const struct writer *w, const char *name, const char *hash)
{
	char *list = task_strdup(w->t, name);
	size_t count = 0;

	list[0] = (char)tolower((unsigned char)list[0]);
	char *words = task_printf(w->t, ",%s", names_words(list));

	for (char *at = words; (at = strchr(at, ',')); count++, at++)
		if (list[0] != name[0])
			at[1] = (char)toupper((unsigned char)at[1]);
	return task_printf(w->t, "('{%s}'::text[])[1 + %s %% %zu]", words + 1, hash, count);
}

static const char *placeholder(const struct writer *w, const struct gen_column *c, const char *name,
			       size_t place)
{
	struct task *t = w->t;
	const char *number = number_of(w, c);
	/* The columns of a row agree on a person's name. */
	const char *purpose = strcasecmp(name, "first") == 0  ? "#first"
			      : strcasecmp(name, "last") == 0 ? "#last"
			      : name[1] || isdigit((unsigned char)name[0])
				      ? task_printf(t, "%s#%zu", c->name, place)
				      : task_printf(t, "%s#", c->name);
	const char *hash = values_hash(w, purpose, number);

	if (text_equal(name, "n"))
		return task_printf(t, "(%s + 1)", number);
	if (text_equal(name, "u"))
		return must_differ(c) ? task_printf(t, "('-' || %s + 1)", number) : "''";
	if (text_equal(name, "v"))
		return must_differ(c) ? number : hash;
	if (text_equal(name, "row"))
		return task_printf(t, "(%s %% %" PRId64 ")", hash, w->table->wanted);
	if (text_equal(name, "hex"))
		return task_printf(t, "md5((%s # %" PRId64 ")::text)", number, salt_of(w, purpose));
	if (text_equal(name, "uuid"))
		return task_printf(
			t, "overlay(overlay(%s placing '4' from 13) placing 'a' from 17)::uuid",
			placeholder(w, c, "hex", place));
	if (isdigit((unsigned char)name[0]))
		return task_printf(t, "(%s %% %s)", hash, name);
	return word_from(w, name, hash);
}

const char *values_expand(const struct writer *w, const struct gen_column *c, const char *template)
{
	AUTO_BUF struct buf sql = { 0 };
	size_t place = 0;

	for (const char *at; (at = strchr(template, '#'));) {
		const size_t len = strspn(at + 1, LETTERS DIGITS);

		buf_add(&sql, template, (size_t)(at - template));
		buf_add_str(&sql, placeholder(w, c, task_printf(w->t, "%.*s", (int)len, at + 1),
					      place++));
		template = at + 1 + len;
	}
	return task_printf(w->t, "(%s%s)", buf_str(&sql), template);
}

const char *values_one_of(const struct writer *w, const struct gen_column *c,
			  const json_object *strings)
{
	AUTO_BUF struct buf list = { 0 };

	for (size_t i = 0; i < json_count(strings); i++)
		buf_join(&list, ", ",
			 pg_literal(w->t, w->g->session->conn, json_string_at(strings, i)));
	return task_printf(w->t, "(ARRAY[%s]::text[])[1 + %s %% %zu]", buf_str(&list),
			   values_expand(w, c, "#v"),
			   json_count(strings) + (json_count(strings) == 0));
}

const char *values_letters(const struct writer *w, const struct gen_column *c, int64_t len)
{
	AUTO_BUF struct buf template = { 0 };
	int64_t divisor = 1;

	for (int64_t i = 0; i < len && i < MAX_CODE_LETTERS; i++, divisor *= 26)
		buf_printf(&template, "chr(65 + (#v / %" PRId64 " %% 26)::int) || ", divisor);
	return task_printf(w->t, "rpad(reverse(%s), %" PRId64 ", 'X')",
			   values_expand(w, c, task_printf(w->t, "%s''", buf_str(&template))), len);
}

static const char *text_value(const struct writer *w, const struct gen_column *c)
{
	const int64_t limit = c->type->modifier - VARLENA_HEADER;
	const char *template = names_template(FAMILY_TEXT, w->table->name, c->name);

	if (limit == 2 && strstr(template, "#country"))
		template = "#iso";
	const char *value = values_expand(w, c, template);

	if (!must_differ(c) && c->default_value && !c->checked &&
	    !text_starts(c->default_value, "''::") && !text_starts(c->default_value, "NULL"))
		return c->default_value;
	if (!must_differ(c) || limit < 0 || limit >= ROOMY_TEXT)
		return value;
	if (limit <= SHORT_TEXT)
		return values_letters(w, c, limit);
	/* The cast would cut off the number, which is what makes the value differ. */
	return task_printf(w->t,
			   "CASE WHEN length(%s) <= %" PRId64 " THEN %s ELSE left(%s, %" PRId64
			   ") || '-' || %s END",
			   value, limit, value, value, limit - SHORT_TEXT + 2, number_of(w, c));
}

static const char *number_value(const struct writer *w, const struct gen_column *c)
{
	const struct gen_type *type = c->type;
	const bool bounded = text_equal(type->name, "numeric") && type->modifier >= VARLENA_HEADER;
	const int64_t packed = type->modifier - VARLENA_HEADER;
	const int64_t scale = bounded ? ((packed & 0x7ff) ^ 0x400) - 0x400 : 2;

	if (c->plan.first || c->sequence)
		return task_printf(w->t, "%" PRId64 " + (" ROW_NUMBER " - %" PRId64 ") * %" PRId64,
				   c->plan.first, w->table->existing,
				   c->sequence ? get_int(c->sequence, "step") : 1);
	const char *value = values_expand(
		w, c,
		c->plan.disjoint
			? task_printf(w->t, "#n * %d + %d", STAGE_COUNT, names_stage(c->name))
		: !must_differ(c) ? names_template(type->family, w->table->name, c->name)
		: type->family == FAMILY_INTEGER ? "#n"
						 : task_printf(w->t, "#n * 1e%" PRId64, -scale));

	if (bounded)
		return task_printf(w->t, "trunc(%s, %" PRId64 ") %% 1e%" PRId64, value, scale,
				   (packed >> 16) - scale);
	return text_equal(type->name, "int2") ? task_printf(w->t, "%s %% 32768", value) : value;
}

/* Rows are created one after another in their table's period. Each later stage takes a week. */
static const char *time_value(const struct writer *w, const struct gen_column *c)
{
	struct task *t = w->t;
	const char *template = names_template(c->type->family, w->table->name, c->name);
	const int64_t stage = names_stage(c->name), rows = w->table->wanted;
	const int64_t unit = c->type->family == FAMILY_DATE ? DAY_S : 1;
	const int64_t count = c->plan.distinct.size ? c->plan.distinct.size : rows;
	const int64_t from = (int64_t)(w->table->born_from * TIME_SPAN_S),
		      period = (int64_t)(w->table->born_until * TIME_SPAN_S) - from;
	const int64_t span = c->plan.unique && period < rows ? rows : period;
	const int64_t step = span / count > unit ? span / count / unit * unit : unit;
	const char *seconds;

	if (template && !must_differ(c))
		return values_expand(w, c, template);
	if (template && !c->plan.unique)
		return values_expand(w, c, "date '2000-01-01' - #v::int");
	if (c->plan.disjoint)
		seconds = task_printf(t, "(%s * %d + %" PRId64 ") * %d", number_of(w, c),
				      STAGE_COUNT, stage, unit == 1 ? HOUR_S : DAY_S);
	else if (c->plan.distinct.divisor || (c->plan.unique && unit > 1))
		seconds = task_printf(t, "%s * %" PRId64 " + %" PRId64, number_of(w, c), step,
				      stage * STAGE_S);
	else if (c->plan.distinct.size)
		seconds = task_printf(t,
				      ROW_NUMBER " %% %" PRId64 " * %" PRId64 " / %" PRId64
						 " * %" PRId64 " + %" PRId64,
				      rows, count, rows, step, stage * STAGE_S);
	else
		seconds = task_printf(
			t,
			ROW_NUMBER " %% %" PRId64 " * %" PRId64 " / %" PRId64 " + %s %% %" PRId64
				   " + %" PRId64 "%s",
			rows, span, rows, values_hash(w, "#time", ROW_NUMBER),
			span / rows + (rows > span), stage * STAGE_S,
			stage == STAGE_CREATED || c->plan.unique
				? ""
				: task_printf(t, " - %s", values_expand(w, c, "#500000")));
	return task_printf(t, "to_timestamp(%" PRId64 " + %s)", FIRST_TIME_S + from, seconds);
}

/* Returns the natural value of an element or field, which is like its column but for the type. */
static const char *part_value(const struct writer *w, const struct gen_column *whole,
			      const char *name, const struct gen_type *type)
{
	return values_natural(w,
			      &(struct gen_column){ name, .type = type,
						    .plan = { .unique = whole->plan.unique,
							      .disjoint = whole->plan.disjoint,
							      .distinct = whole->plan.distinct } });
}

static const char *array_value(const struct writer *w, const struct gen_column *c)
{
	const char *first = part_value(w, c, c->name, c->type->element);

	return task_printf(w->t, "CASE WHEN %s THEN ARRAY[%s] ELSE ARRAY[%s, %s] END",
			   values_expand(w, c, "#2 = 0"), first, first,
			   part_value(w, c, task_printf(w->t, "%s_2", c->name), c->type->element));
}

static const char *range_value(const struct writer *w, const struct gen_column *c)
{
	struct gen_column spaced = *c;

	spaced.plan.unique = spaced.plan.disjoint = true;
	const char *low = part_value(w, &spaced, "start", c->type->element),
		   *high = part_value(w, &spaced, "end", c->type->element);

	return task_printf(w->t, "%s(least(%s, %s), greatest(%s, %s), '%s')", c->type->sql, low,
			   high, low, high, text_equal(low, high) ? "[]" : "[)");
}

static const char *composite_value(const struct writer *w, const struct gen_column *c)
{
	AUTO_BUF struct buf fields = { 0 };

	for (size_t i = 0; i < c->type->field_count; i++)
		buf_join(&fields, ", ",
			 part_value(w, c, c->type->fields[i].name, c->type->fields[i].type));
	return task_printf(w->t, "ROW(%s)", buf_str(&fields));
}

static bool is_bits(const struct gen_type *type)
{
	return text_equal(type->name, "bit") || text_equal(type->name, "varbit");
}

static bool is_vector(const struct gen_type *type)
{
	return text_equal(type->name, "vector") || text_equal(type->name, "halfvec") ||
	       text_equal(type->name, "sparsevec");
}

/* For PostGIS, whose type names the kind of shape, as in geometry(MultiPolygon,4326). */
static const char *shape_template(struct task *t, const char *type)
{
	const bool is_polygon = strstr(type, "Polygon"), is_line = strstr(type, "LineString");
	const char *multi = strstr(type, "(Multi") ? "MULTI" : "";

	return task_printf(t, "format('%s%s(%s%s%s)', #100 - 50, #100 - 50, 51 + #9)", multi,
			   is_polygon ? "POLYGON"
			   : is_line  ? "LINESTRING"
				      : "POINT",
			   *multi ? "(" : "",
			   is_polygon ? "(%1$s %2$s, %3$s %2$s, %3$s %3$s, %1$s %2$s)"
			   : is_line  ? "%1$s %2$s, %3$s %3$s"
				      : "%s %s",
			   *multi ? ")" : "");
}

static const char *other_value(const struct writer *w, const struct gen_column *c)
{
	const char *template = type_template(c->type);
	const int64_t size = c->type->modifier;

	if (is_bits(c->type))
		template = task_printf(w->t, "#v::bit(%" PRId64 ")", size > 0 ? size : 32);
	if (text_equal(c->type->name, "geometry") || text_equal(c->type->name, "geography"))
		template = shape_template(w->t, c->type->sql);
	if (is_vector(c->type))
		template = task_printf(
			w->t,
			"ARRAY(SELECT (hashint8extended(#v, i) %% 1000 / 1000::real)::real "
			"FROM generate_series(1, %" PRId64 ") i)",
			size > 0 ? size : 3);
	return values_expand(w, c, template ? template : "#n::text");
}

static const char *uncast_value(const struct writer *w, const struct gen_column *c)
{
	switch (c->type->family) {
	case FAMILY_BOOLEAN:
		return values_expand(w, c,
				     must_differ(c) ? "#v % 2 = 0"
						    : names_template(FAMILY_BOOLEAN, "", c->name));
	case FAMILY_INTEGER:
	case FAMILY_DECIMAL:
		return number_value(w, c);
	case FAMILY_TEXT:
		return text_value(w, c);
	case FAMILY_JSON:
		return values_expand(w, c,
				     c->default_value && text_starts(c->default_value, "'[")
					     ? "'[\"' || #noun || #u || '\"]'"
					     : "'{\"label\": \"' || #noun || #u || '\"}'");
	case FAMILY_DATE:
	case FAMILY_TIMESTAMP:
		return time_value(w, c);
	case FAMILY_ENUM:
		return values_one_of(w, c, c->type->labels);
	case FAMILY_ARRAY:
		return array_value(w, c);
	case FAMILY_RANGE:
		return range_value(w, c);
	case FAMILY_MULTIRANGE:
		return task_printf(w->t, "%s(%s)", c->type->sql,
				   part_value(w, c, c->name, c->type->element));
	case FAMILY_COMPOSITE:
		return composite_value(w, c);
	case FAMILY_BYTES:
	case FAMILY_TIME:
	case FAMILY_OTHER:
		break;
	}
	return other_value(w, c);
}

const char *values_natural(const struct writer *w, const struct gen_column *c)
{
	return task_printf(w->t, "(%s)::%s", uncast_value(w, c), c->type->sql);
}

bool values_always_fit(const struct gen_type *type)
{
	if (type->family == FAMILY_OTHER) /* a server may be built without XML */
		return !text_equal(type->name, "xml") &&
		       (type_template(type) || is_bits(type) || is_vector(type));
	return type->family != FAMILY_COMPOSITE &&
	       (!type->element || (!type->element->checks && values_always_fit(type->element)));
}
