#include "workers/sql/generate/choices.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "ipc/base/text.h"
#include "workers/sql/generate/expression.h"
#include "workers/sql/generate/pattern.h"

enum {
	MAX_SINGLE_CONSTANTS = 32,
	MAX_BOUNDS = 8,
	MAX_LENGTH = 4096, /* a larger constant is not taken for a length to reach */
	MAX_BRANCHES = 3,
};

struct lister {
	const struct writer *w;
	const struct gen_column *column;
	const json_object *conditions; /* those that ask more of it than whether it is NULL */
	json_object *constants;	       /* of those conditions */
	struct choices *out;
};

static void add_choice(const struct lister *l, struct choice choice)
{
	for (size_t i = 0; i < l->out->count; i++)
		if (text_equal(l->out->items[i].sql, choice.sql))
			return;
	if (l->out->count < MAX_CHOICES)
		l->out->items[l->out->count++] = choice;
}

static PRINTF(2, 3) void add(const struct lister *l, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	add_choice(l, (struct choice){ task_own(l->w->t, xvasprintf(format, args), free) });
	va_end(args);
}

static const char *expand(const struct lister *l, const char *template)
{
	return values_expand(l->w, l->column, template);
}

static const char *literal(const struct lister *l, const char *text)
{
	return pg_literal(l->w->t, l->w->g->session->conn, text);
}

static bool is_number(const char *text)
{
	text += *text == '-';
	return strspn(text, DIGITS) > 0 && !text[strspn(text, DIGITS ".")];
}

static bool is_numeric(const struct gen_column *c)
{
	return c->type->family == FAMILY_INTEGER || c->type->family == FAMILY_DECIMAL;
}

static bool is_moment(const struct gen_column *c)
{
	return c->type->family == FAMILY_DATE || c->type->family == FAMILY_TIMESTAMP;
}

/* Returns the constant at that place if it could be a length, or else 0. */
static int64_t length_at(const struct lister *l, size_t place)
{
	int64_t len = 0;

	return text_to_int(json_string_at(l->constants, place), &len) && len > 0 &&
			       len <= MAX_LENGTH
		       ? len
		       : 0;
}

const char *choices_increment(const struct writer *w, const struct gen_column *c)
{
	if (is_numeric(c) || c->type->family == FAMILY_DATE)
		return values_expand(w, c, "1 + #4::int");
	return c->type->family == FAMILY_TIMESTAMP || c->type->family == FAMILY_TIME
		       ? values_expand(w, c, "(1 + #60) * interval '1 minute'")
		       : NULL;
}

/* For IN lists. */
static void add_lists(const struct lister *l)
{
	for (size_t i = 0; i < json_count(l->conditions); i++) {
		const char *condition = json_string_at(l->conditions, i);
		json_object *list = task_array(l->w->t);

		if (strstr(condition, " ANY (") || strstr(condition, " <@ "))
			expression_constants(l->w->t, condition, list);
		if (json_count(list) > 1)
			add(l, "%s", values_one_of(l->w, l->column, list));
	}
}

static void add_constants(const struct lister *l, const json_object *constants)
{
	if (json_count(constants) > 1)
		add(l, "%s", values_one_of(l->w, l->column, constants));
	for (size_t i = 0; i < json_count(constants) && i < MAX_SINGLE_CONSTANTS; i++)
		add_choice(l, (struct choice){ literal(l, json_string_at(constants, i)),
					       .constant = true });
}

/* For a text that is compared with constants: those come before any text that is made up. */
static void add_equal_texts(const struct lister *l)
{
	json_object *texts = task_array(l->w->t);

	for (size_t i = 0; i < json_count(l->conditions); i++) {
		const char *side = expression_compared_with(
			l->w->t, json_string_at(l->conditions, i), l->column->quoted);

		if (side && side[0] == '\'')
			expression_constants(l->w->t, side, texts);
	}
	add_constants(l, texts);
}

static void add_relative(const struct lister *l, const char *other, bool derived)
{
	struct task *t = l->w->t;
	const char *increment = choices_increment(l->w, l->column);

	for (const char *sign = "+-"; increment && *sign; sign++)
		add_choice(l,
			   (struct choice){ task_printf(t, "(%s) %c %s", other, *sign, increment),
					    derived });
	add_choice(l, (struct choice){ other, derived });
	if (is_numeric(l->column))
		add_choice(l, (struct choice){ task_printf(t, "(%s) / 2", other), derived });
	for (size_t i = 0; is_moment(l->column) && i < json_count(l->constants); i++)
		if (strpbrk(json_string_at(l->constants, i), "dmy"))
			add_choice(l,
				   (struct choice){
					   task_printf(t, "(%s) + %s::interval", other,
						       literal(l, json_string_at(l->constants, i))),
					   derived });
}

/* For conditions that tie the column to others of its row. */
static void add_relations(const struct lister *l)
{
	const struct gen_table *table = l->w->table;

	for (size_t i = 0; l->column->quoted && i < json_count(l->conditions); i++) {
		const char *condition = json_string_at(l->conditions, i);
		const char *side = expression_compared_with(l->w->t, condition, l->column->quoted);

		for (size_t k = 0; k < table->column_count; k++) {
			const struct gen_column *other = &table->columns[k];

			if (other == l->column || !expression_reads(condition, other->quoted))
				continue;
			if (side)
				add_relative(l, side, true);
			if (other->type->family == l->column->type->family)
				add_relative(l, other->quoted, true);
		}
	}
}

static int compare_numbers(const void *a, const void *b)
{
	const double x = strtod(json_object_get_string(*(json_object *const *)a), NULL),
		     y = strtod(json_object_get_string(*(json_object *const *)b), NULL);

	return (x > y) - (x < y);
}

static void add_between(const struct lister *l, const char *low, const char *high)
{
	if (l->column->type->family != FAMILY_INTEGER) {
		add(l, "%s + (%s - %s) * (1 + %s) / 1000", low, high, low, expand(l, "#998"));
		return;
	}
	add(l, "%s + %s %% (%s - %s + 1)", low, expand(l, "#v"), high, low);
	add(l, "%s + %s %% (%s - %s)", low, expand(l, "#v"), high, low);
}

static void add_numbers(const struct lister *l)
{
	struct task *t = l->w->t;
	json_object *bounds = task_array(t);
	const char *natural = values_natural(l->w, l->column);

	for (size_t i = 0; i < json_count(l->constants); i++)
		if (is_number(json_string_at(l->constants, i)))
			push_string(bounds, json_string_at(l->constants, i));
	json_object_array_sort(bounds, compare_numbers);
	const size_t count = json_count(bounds);
	const char **sql = task_alloc(t, count + 1, sizeof(*sql));

	for (size_t i = 0; i < count; i++)
		sql[i] = task_printf(t, "(%s)::numeric", json_string_at(bounds, i));
	if (count > 1)
		add_between(l, sql[0], sql[count - 1]);
	for (size_t i = 0; i < count && i < MAX_BOUNDS; i++) {
		if (i + 1 < count)
			add_between(l, sql[i], sql[i + 1]);
		add(l, "%s + %s::numeric", sql[i], natural);
		add(l, "%s - %s::numeric", sql[i], natural);
		add(l, "%s * %s", sql[i], expand(l, l->column->plan.unique ? "#n" : "1 + #10"));
	}
	add(l, "%s", expand(l, "1 + #9"));
	add(l, "%s", expand(l, "#2"));
	add_choice(l, (struct choice){ "0", .constant = true });
}

static void add_times(const struct lister *l)
{
	struct task *t = l->w->t;
	const char *type = is_moment(l->column)				   ? "timestamptz"
			   : text_equal(l->column->type->name, "interval") ? "interval"
									   : "time";
	const char *offset = expand(l, l->column->type->family == FAMILY_DATE
					       ? "(1 + #v % 3000) * interval '1 day'"
					       : "(1 + #v % 3000) * interval '1 second'");
	json_object *bounds = task_array(t);
	AUTO_BUF struct buf all = { 0 };

	for (size_t i = 0; i < json_count(l->constants); i++) {
		const char *text = json_string_at(l->constants, i);

		if (is_moment(l->column) ? strspn(text, DIGITS) == 4 && text[4] == '-'
					 : !is_number(text) && strspn(text, DIGITS) > 0) {
			const char *bound = task_printf(t, "%s::%s", literal(l, text), type);

			push_string(bounds, bound);
			buf_join(&all, ", ", bound);
		}
	}
	if (json_count(bounds) > 1)
		add(l, "least(%s) + (greatest(%s) - least(%s)) * (%s / %.0f::float8)", all.data,
		    all.data, all.data, expand(l, "#2147483647"), HASH_RANGE);
	if (is_moment(l->column)) { /* for comparisons with now() */
		push_string(bounds, "timestamptz '1980-01-01'");
		push_string(bounds, "timestamptz '2080-01-01'");
	}
	for (size_t i = 0; is_moment(l->column) && i < json_count(l->conditions); i++) {
		static const char *const units[] = { "day", "week", "month", "year" };
		const char *condition = json_string_at(l->conditions, i);

		for (size_t k = 0; k < COUNT_OF(units) &&
				   (strstr(condition, "date_") || strstr(condition, "EXTRACT("));
		     k++)
			add(l, "date_trunc('%s', %s)", units[k], values_natural(l->w, l->column));
	}
	for (size_t i = 0; i < json_count(bounds) && i < MAX_BOUNDS; i++) {
		add(l, "%s + %s", json_string_at(bounds, i), offset);
		add(l, "%s - %s", json_string_at(bounds, i), offset);
	}
}

static void add_example(const struct lister *l, const char *regex, int repeats, int branch)
{
	struct task *t = l->w->t;
	const json_object *sets = pattern_example(t, regex, repeats, branch);
	AUTO_BUF struct buf sql = { 0 };

	for (size_t i = 0; i < json_count(sets); i++) {
		const char *set = json_string_at(sets, i);

		buf_join(&sql, " || ",
			 !set[1] || (unsigned char)set[0] >= 0x80
				 ? literal(l, set)
				 : task_printf(
					   t, "substr(%s, 1 + (%s %% %zu)::int, 1)",
					   literal(l, set),
					   values_hash(l->w,
						       task_printf(t, "%s~%zu", l->column->name, i),
						       expand(l, "#n")),
					   strlen(set)));
	}
	if (sql.len > 0)
		add(l, "%s", sql.data);
}

static void add_patterns(const struct lister *l, const char *condition)
{
	json_object *patterns = task_array(l->w->t);
	const bool like = strstr(condition, "~~") || strstr(condition, "similar_");

	if (strchr(condition, '~') || strstr(condition, "regexp_"))
		expression_constants(l->w->t, condition, patterns);
	for (size_t i = 0; i < json_count(patterns) && i < MAX_BOUNDS; i++) {
		const char *text = json_string_at(patterns, i);
		const char *regex = like ? pattern_from_like(l->w->t, text) : text;

		for (int branch = 0; branch < MAX_BRANCHES; branch++) {
			add_example(l, regex, 6, branch);
			add_example(l, regex, 2, branch);
			add_example(l, regex, 1, branch);
		}
	}
}

/* Returns SQL for `len` hexadecimal digits. */
static const char *hex_digits(const struct lister *l, int64_t len)
{
	return task_printf(l->w->t, "rpad('', %" PRId64 ", %s)", len, expand(l, "#hex"));
}

static void add_texts(const struct lister *l)
{
	const char *natural = values_natural(l->w, l->column);

	add(l, "lower(%s)", natural);
	add(l, "upper(%s)", natural);
	if (strchr(json_text(l->constants), '@'))
		add(l, "%s", expand(l, "#first || #n || '@example.com'"));
	for (size_t i = 0; i < json_count(l->conditions); i++)
		add_patterns(l, json_string_at(l->conditions, i));
	for (size_t i = 0; i < json_count(l->constants) && i < MAX_BOUNDS; i++) {
		const int64_t len = length_at(l, i);
		const char *text = literal(l, json_string_at(l->constants, i));

		if (len == 0) {
			add(l, "%s || %s", text, natural);
			add(l, "%s || %s", natural, text);
			for (size_t k = 0; k < json_count(l->constants) && k < MAX_BOUNDS; k++)
				if (length_at(l, k) > 0)
					add(l, "rpad(%s, %" PRId64 ", %s)", text, length_at(l, k),
					    expand(l, "#hex"));
			continue;
		}
		if (!l->column->plan.unique)
			add(l, "rtrim(left(%s, %" PRId64 "))", natural, len);
		add(l, "%s", values_letters(l->w, l->column, len));
		add(l, "lower(%s)", values_letters(l->w, l->column, len));
		add(l, "%s", hex_digits(l, len));
		add(l, "translate(%s, 'abcdef', '123456')", hex_digits(l, len));
		add(l, "%s", hex_digits(l, len + 1));
	}
	add(l, "%s", expand(l, "#noun || #n"));
	add(l, "%s", expand(l, "#n::text"));
	add(l, "%s", expand(l, "#uuid::text"));

	add(l, "'{}'");
	add(l, "'UTC'");
	add(l, "'simple'"); /* a configuration for text search */
}

/* Returns the JSON for a member that a condition compares with `constant`, or gives that type. */
static const char *member_value(json_object *constant)
{
	static const char *const of_type[][2] = {
		{ "array", "[1]" }, { "object", "{}" }, { "boolean", "true" }, { "number", "1" }
	};
	const char *text = json_object_get_string(constant);

	for (size_t i = 0; i < COUNT_OF(of_type); i++)
		if (text_equal(text, of_type[i][0]))
			return of_type[i][1];
	return is_number(text) ? text : json_text(constant);
}

/*
 * Adds an object with the keys that the conditions name, but for `omitted`, which may be NULL.
 * Those that they say no more of get `value`.
 */
static void add_object(const struct lister *l, const char *value, const char *omitted)
{
	struct task *t = l->w->t;
	json_object *members = task_object(t);
	AUTO_BUF struct buf text = { 0 };

	for (size_t i = 0; i < json_count(l->conditions); i++) {
		const char *condition = json_string_at(l->conditions, i);
		const bool reads_member = strstr(condition, " ->") != NULL;
		json_object *found = task_array(t);

		if (reads_member || strstr(condition, " ?"))
			expression_constants(t, condition, found);
		for (size_t k = 0; k < json_count(found) && (k == 0 || !reads_member); k++) {
			const char *key = json_text(json_at(found, k));

			if (text_equal(json_string_at(found, k), omitted))
				continue;
			if (reads_member && json_count(found) > 1 && !strstr(condition, " <> "))
				put_string(members, key, member_value(json_at(found, 1)));
			else if (!get(members, key))
				put_string(members, key, value);
		}
	}
	json_object_object_foreach(members, name, member)
		buf_join(&text, ", ",
			 task_printf(t, "%s: %s", name, json_object_get_string(member)));
	add(l, "%s", literal(l, task_printf(t, "{%s}", buf_str(&text))));
}

static void add_documents(const struct lister *l)
{
	static const char *const values[] = { "[\"text\"]", "\"text\"", "1",   "true",
					      "[]",	    "{}",	"[{}]" };

	for (size_t i = 0; i < COUNT_OF(values); i++) {
		add_object(l, values[(i + 1) % COUNT_OF(values)], NULL);
		add(l, "'%s'", values[i]);
	}
	for (size_t i = 0; i < json_count(l->constants) && i < MAX_BOUNDS; i++)
		add_object(l, values[1], json_string_at(l->constants, i));
}

/* Returns the choices for an element or a field, by these conditions and those of its domain. */
static const struct choices *part_choices(const struct lister *l, const struct gen_column *part,
					  const json_object *given)
{
	json_object *conditions = task_array(l->w->t);

	push_all(conditions, given);
	for (size_t i = 0; i < json_count(part->type->checks); i++)
		expression_conditions(l->w->t, json_string_at(part->type->checks, i), conditions);
	return choices_for(l->w, part, conditions);
}

static void add_arrays(const struct lister *l)
{
	const struct gen_column element = { l->column->name, .type = l->column->type->element,
					    .plan.unique = l->column->plan.unique };
	const char *natural = values_natural(l->w, &element);

	add(l, "ARRAY[%s]", natural);
	for (size_t i = 0; i < json_count(l->constants) && i < MAX_BOUNDS; i++)
		if (length_at(l, i) > 0)
			add(l, "array_fill(%s, ARRAY[%" PRId64 "])", natural, length_at(l, i));
	const struct choices *items = part_choices(l, &element, l->conditions);

	for (size_t i = 1; i < items->count && i < MAX_CHOICES / 2; i++)
		add(l, "ARRAY[(%s)::%s]", items->items[i].sql, element.type->sql);
	add(l, "'{}'");
}

static void add_composites(const struct lister *l)
{
	const struct gen_type *type = l->column->type;

	for (size_t n = 1; n <= MAX_SINGLE_CONSTANTS; n++) {
		AUTO_BUF struct buf fields = { 0 };

		for (size_t i = 0; i < type->field_count; i++) {
			const struct choices *own = part_choices(l, &type->fields[i], NULL);
			const char *sql = own->items[n % own->count].sql;

			buf_join(&fields, ", ",
				 sql ? task_printf(l->w->t, "(%s)::%s", sql,
						   type->fields[i].type->sql)
				     : values_natural(l->w, &type->fields[i]));
		}
		add(l, "ROW(%s)", buf_str(&fields));
	}
}

static void add_ranges(const struct lister *l)
{
	const char *type = l->column->type->sql, *natural = values_natural(l->w, l->column);
	const struct gen_column bound = { l->column->name, .type = l->column->type->element };
	const struct choices *bounds = part_choices(l, &bound, l->conditions);

	add(l, "%s(lower(%s), upper(%s), '[]')", type, natural, natural);
	add(l, "%s(lower(%s), NULL)", type, natural);
	for (size_t i = 1; i < bounds->count && i < MAX_SINGLE_CONSTANTS; i++) {
		const char *other =
			task_printf(l->w->t, "(%s)::%s", bounds->items[i].sql, bound.type->sql);

		add(l, "%s(least(lower(%s), %s), greatest(upper(%s), %s))", type, natural, other,
		    natural, other);
	}
}

static void add_addresses(const struct lister *l)
{
	add(l, "'2001:db8::'::inet + %s", expand(l, "#n"));
	for (size_t i = 0; i < json_count(l->constants) && i < MAX_BOUNDS; i++)
		add(l, "host(%s::inet + %s)", literal(l, json_string_at(l->constants, i)),
		    expand(l, "#n"));
}

static void add_by_family(const struct lister *l)
{
	const enum family family = l->column->type->family;

	if (is_numeric(l->column)) {
		add_numbers(l);
	} else if (is_moment(l->column) || family == FAMILY_TIME) {
		add_times(l);
	} else if (family == FAMILY_TEXT) {
		add_texts(l);
	} else if (family == FAMILY_JSON) {
		add_documents(l);
	} else if (family == FAMILY_ARRAY) {
		add_arrays(l);
	} else if (family == FAMILY_COMPOSITE) {
		add_composites(l);
	} else if (family == FAMILY_RANGE) {
		add_ranges(l);
	} else if (text_equal(l->column->type->name, "inet") ||
		   text_equal(l->column->type->name, "cidr")) {
		add_addresses(l);
	} else if (family == FAMILY_ENUM) {
		add_constants(l, l->column->type->labels);
	} else if (family == FAMILY_BOOLEAN) {
		add_choice(l, (struct choice){ "true", .constant = true });
		add_choice(l, (struct choice){ "false", .constant = true });
	} else if (family == FAMILY_BYTES) {
		for (size_t i = 0; i < json_count(l->constants) && i < MAX_BOUNDS; i++)
			add(l, "decode(%s, 'hex')", hex_digits(l, 2 * length_at(l, i)));
	}
}

/* Whether a condition asks more of the column than whether it is NULL. */
static bool tests_value(struct task *t, const char *condition, const char *column)
{
	if (text_starts(condition, "num_nonnulls("))
		return false;
	for (const char *at = expression_replace(t, condition, column, "\1");
	     (at = strchr(at, '\1'));)
		if (!text_starts(++at, " IS NULL") && !text_starts(at, " IS NOT NULL"))
			return true;
	return false;
}

const struct choices *choices_for(const struct writer *w, const struct gen_column *c,
				  const json_object *conditions)
{
	json_object *own = task_array(w->t);
	const struct lister l = { w, c, own, task_array(w->t),
				  task_alloc(w->t, 1, sizeof(*l.out)) };

	l.out->count = 1;
	for (size_t i = 0; i < json_count(conditions); i++) {
		const char *condition = json_string_at(conditions, i);

		if (c->quoted && !tests_value(w->t, condition, c->quoted))
			continue;
		push_string(own, condition);
		expression_constants(w->t, condition, l.constants);
	}
	if (json_count(own) == 0 || c->plan.key || c->plan.left_null)
		return l.out;
	add_lists(&l);
	add_relations(&l);
	if (c->type->family == FAMILY_TEXT && c->quoted && !c->plan.unique)
		add_equal_texts(&l);
	add_by_family(&l);
	add_constants(&l, l.constants);
	if (c->default_value)
		add(&l, "%s", c->default_value);
	return l.out;
}
