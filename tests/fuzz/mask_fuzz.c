/*
 * A mask survives any value of any type, and any rules. Text keeps its length in characters and
 * stays UTF-8, JSON stays JSON, and a replacement repeats. Input: a type, what holds it, the value.
 */
#include "tests/fuzz/fuzz.h"

#include "ipc/args/mask.h"
#include "workers/dump/mask/type.h"

static size_t count_characters(const char *text)
{
	size_t count = 0;

	for (; *text; text++)
		count += (*text & 0xc0) != 0x80;
	return count;
}

static bool is_json(const char *text)
{
	AUTO_JSON json_object *value = NULL;

	return json_parse(text, strlen(text), JSON_STRICT, &value, NULL);
}

static void check_rules(struct task *t, const char *text)
{
	json_object *mask = task_object(t);
	struct mask_rules rules;

	push_string(put_array(mask, "keep"), text);
	CHECK(mask_rules_parse(t, mask, &rules) ? rules.count == 1 : was_refused(t));
}

void fuzz(struct task *t, struct input *in)
{
	static const char *const names[] = { "text",	  "json",     "xml",   "numeric",
					     "date",	  "point",    "inet",  "+hstore",
					     "+geometry", "tsvector", "cidr",  "money",
					     "time",	  "uuid",     "bytea", "bit" };
	static const enum family holders[] = { FAMILY_ARRAY, FAMILY_RECORD, FAMILY_RANGE };
	static struct task lasting;
	static struct masker *m;

	if (!m) {
		lasting = task_new();
		m = masker_new(&lasting, task_own_secret(&lasting, secret_from_str("key")), true);
		masker_cut_numbers(m, "-0.005", CUT_BOTH);
	}
	const struct type type = type_named(names[input_pick(in, COUNT_OF(names))]);
	const struct type *const parts[] = { &type, &type };
	const struct type holder = { holders[input_pick(in, COUNT_OF(holders))], .delimiter = ',',
				     .parts = parts, .part_count = COUNT_OF(parts) };
	const char *value = input_text(t, in);
	const size_t len = strlen(value);
	struct buf *out = fuzz_buf(t), *again = fuzz_buf(t);
	const bool understood = type_replace(m, &type, value, len, out);

	CHECK(type_replace(m, &type, value, len, again) == understood);
	CHECK(!understood || same_bytes(out, again));
	if (type.family == FAMILY_TEXT) {
		CHECK(understood && out->len <= len && is_utf8(buf_str(out), out->len));
		CHECK(!is_utf8(value, len) ||
		      count_characters(buf_str(out)) == count_characters(value));
	}
	if (type.family == FAMILY_JSON && is_json(value))
		CHECK(understood && is_json(buf_str(out)));
	if (type_replace(m, &holder, value, len, again))
		CHECK(strlen(buf_str(again)) == again->len);
	check_rules(t, value);
}
