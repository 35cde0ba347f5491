/* A mask's replacements, without a server. The key is fixed, so every run is the same. */
#include "tests/unit/unit.h"

#include <regex.h>
#include <stdlib.h>

#include "ipc/base/text.h"
#include "ipc/base/utf8.h"
#include "workers/dump/mask/personal.h"

static struct masker *masker_for(struct task *t)
{
	return masker_new(t, task_own_secret(t, secret_from_str("a key")), true);
}

static const char *replaced(struct task *t, struct masker *m, const char *type_name,
			    const char *value)
{
	const struct type type = type_named(type_name);
	struct buf out = { 0 };

	assert_true(type_replace(m, &type, value, strlen(value), &out));
	return task_own(t, buf_take(&out), free);
}

/* Adds a replacement to `seen`, which must not have it yet. */
static void assert_new(json_object *seen, const char *replacement)
{
	if (get(seen, replacement))
		die("two values became \"%s\"", replacement);
	put_bool(seen, replacement, true);
}

TEST(a_permutation_is_one_to_one_and_moves_everything)
{
	AUTO_TASK struct task t = task_new();
	const struct tweak tweak = cipher_tweak(masker_for(&t)->cipher, 'a', "", 0);

	for (size_t size = 1; size < 700; size += 1 + size / 8) {
		bool *taken = task_alloc(&t, size, sizeof(*taken));

		for (size_t i = 0; i < size; i++) {
			const size_t other = (size_t)cipher_permute(&tweak, i, size);

			assert_true(other < size && !taken[other] && (other != i || size < 3));
			taken[other] = true;
		}
	}
}

TEST(different_short_texts_stay_different)
{
	static const char *const alphabet[] = { "",  "a", "b", "c", "e", "m", "n", "o",
						"t", "x", "A", "F", "0", "1", "9", "#",
						".", " ", "é", "É", "ÿ", "я" };
	const size_t n = COUNT_OF(alphabet) - 1;
	AUTO_TASK struct task t = task_new();
	struct masker *m = masker_for(&t);
	json_object *seen = task_object(&t);

	masker_reserve_words(m, "^[a-z]to?-1{2}", true);
	for (const char *const *c =
		     (const char *const[]){ "é", "#", "1.0", "2020-02-03", "#fff", "0x0a", NULL };
	     *c; c++) {
		masker_reserve_value(m, *c);
		assert_string_equal(replaced(&t, m, "text", *c), *c);
	}
	for (size_t i = 0; i < n * (n + 1) * (n + 1); i++) {
		const size_t second = i / n % (n + 1), third = i / n / (n + 1);

		if (second > 0 || third == 0)
			assert_new(seen, replaced(&t, m, "text",
						  task_printf(&t, "%s%s%s", alphabet[1 + i % n],
							      alphabet[second], alphabet[third])));
	}
	/* These cross from one form to another: colours, and dates. */
	seen = task_object(&t);
	for (unsigned i = 0; i < 4096; i++) {
		assert_new(seen, replaced(&t, m, "text", task_printf(&t, "#%03x", i)));
		if (strpbrk(task_printf(&t, "%x", i), "abcdef"))
			assert_new(seen, replaced(&t, m, "text", task_printf(&t, "#%03X", i)));
		if (i < 256)
			assert_new(seen, replaced(&t, m, "text", task_printf(&t, "0x%02x", i)));
		if (i < 256 && (i % 16 > 9 || i / 16 > 9))
			assert_new(seen, replaced(&t, m, "text", task_printf(&t, "0x%02X", i)));
		if (i < 2340)
			assert_new(seen, replaced(&t, m, "text",
						  task_printf(&t, "%u%c%u", i % 10, 'a' + i / 90,
							      1 + i / 10 % 9)));
		assert_new(seen, replaced(&t, m, "text",
					  task_printf(&t, "#%c%u%c", 'g' + i % 20, i / 400,
						      'a' + i / 20 % 20)));
		assert_new(seen, replaced(&t, m, "text",
					  task_printf(&t, "2020-%02u-%02u", i / 64, i % 64)));
	}
}

TEST(numbers_and_dates_stay_different_and_within_their_limits)
{
	AUTO_TASK struct task t = task_new();
	struct masker *m = masker_for(&t);
	json_object *seen = task_object(&t);

	masker_cut_numbers(m, "-2.5", CUT_BELOW);
	masker_cut_numbers(m, "18", CUT_ABOVE);
	masker_cut_days(m, "2020-03-01", CUT_BELOW);
	for (int i = -2000; i <= 10000; i++) {
		const double old = i / 100.0,
			     new = strtod(replaced(&t, m, "numeric", task_printf(&t, "%.2f", old)),
					  NULL);

		assert_new(seen, task_printf(&t, "%.2f", new));
		assert_true((old >= -2.5) == (new >= -2.5) && (old > 18) == (new > 18) &&
			    (old > 90) == (new > 90) && (old > 0) == (new > 0));
	}
	for (int i = 32700; i <= 32768; i++)
		assert_true(strtol(replaced(&t, m, "int2", task_decimal(&t, -i)), NULL, 10) >=
			    -32768);
	for (int i = 0; i < 3 * 29; i++) {
		const char *day = replaced(
			&t, m, "date", task_printf(&t, "2020-%02d-%02d", 1 + i / 29, 1 + i % 29));

		assert_new(seen, day);
		assert_true(date_is_iso(day, strlen(day)) &&
			    (i < 58) == (strcmp(day, "2020-03") < 0));
	}
}

TEST(equal_values_of_different_types_stay_equal)
{
	static const char *const cases[][5] = {
		/* a type and its value, another and its value, and what its replacement has more */
		{ "int4", "1200", "numeric", "1200.00", ".00" },
		{ "float8", "1.5", "numeric", "1.500", "00" },
		{ "text", "ab1", "bpchar", "ab1  ", "  " },
		{ "date", "1999-12-31", "timestamp", "1999-12-31 00:00:00", " 00:00:00" },
		{ "date", "1999-12-31", "text", "1999-12-31", "" },
		{ "uuid", "0b9f6c1e-52d7-4a53-9d0c-7e1f3a8b2c44", "text",
		  "0b9f6c1e-52d7-4a53-9d0c-7e1f3a8b2c44", "" },
	};
	AUTO_TASK struct task t = task_new();
	struct masker *m = masker_for(&t);

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_string_equal(task_printf(&t, "%s%s",
						replaced(&t, m, cases[i][0], cases[i][1]),
						cases[i][4]),
				    replaced(&t, m, cases[i][2], cases[i][3]));
	assert_int_equal(strcasecmp(replaced(&t, m, "+citext", "Ann.Lee@Mail.COM"),
				    replaced(&t, m, "+citext", "ann.lee@mail.com")),
			 0);
}

TEST(replacements_look_like_their_originals)
{
	static const char *const cases[][3] = {
		{ "text", "Ada Lovelace", "[A-Z][a-z]{2} [A-Z][a-z]{7}" },
		{ "text", "+1 (555) 010-9999", "\\+[0-9] \\([1-9][0-9]{2}\\) 0[0-9]{2}-[0-9]{4}" },
		{ "text", "https://www.shop.com/a", "https://www\\.[a-z]{4}\\.com/[a-z]" },
		{ "text", "192.168.1.20", "[12][0-9]{2}\\.[12][0-9]{2}\\.[0-9]\\.[0-9]{2}" },
		{ "text", "2021-03-04T05:06:07.8Z",
		  "2021-[01][0-9]-[0-3][0-9]T[0-2][0-9:]{7}\\.8Z" },
		{ "text", "0x00000000000000000000000000000001", "0x[0-9a-f]{32}" },
		{ "text", "?!*$", "[[:punct:]]{4}" },
		{ "text", "Meet me at 12, by the old mill. Tell nobody!", "[A-Z][a-z ]{42}[a-z]" },
		{ "float4", "3.4e+38", "[1-9]\\.[1-9]e\\+37" },
		{ "numeric", "-0.0012", "-0\\.00[1-9]{2}" },
		{ "numeric", "123456789012345678901234567890.5", "[1-9]{30}\\.[1-9]" },
		{ "money", "-$1,234.50", "-\\$[1-9],[0-9]{3}\\.[0-9]{2}" },
		{ "timestamptz", "0044-03-15 12:00:00+00 BC", "0044-[0-9-]{5} [0-9:]{8}\\+00 BC" },
		{ "timetz", "04:05:06-08", "[0-9:]{8}-08" },
		{ "uuid", "0b9f6c1e-52d7-4a53-9d0c-7e1f3a8b2c44",
		  "[0-9a-f-]{14}4.{4}9[0-9a-f-]{16}" },
		{ "cidr", "10.1.0.0/16", "[0-9]+\\.[0-9]+\\.0\\.0/16" },
		{ "+sparsevec", "{10:1.5,30:2}/50", "\\{10:[1-9]\\.[1-9],30:[1-9]\\}/50" },
		{ "+geometry", "0101000020E6100000000000000000F83F0000000000000440",
		  "0101000020E6100000[0-9a-f]{32}" },
		{ "xml", "<!DOCTYPE a [<!ENTITY b \"c\">]><a>&b;</a>",
		  "<masked>[0-9a-f]{32}</masked>" },
		{ "tsvector", "'a':1 'b':2 'c':3 'd':4 'e':5 'f':6", "('[a-z]{4,8}':[1-6] ?){6}" },
		{ "bool", "t", "f" },
	};
	AUTO_TASK struct task t = task_new();
	struct masker *m = masker_for(&t);

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		const char *other = replaced(&t, m, cases[i][0], cases[i][1]);
		regex_t form;

		assert_int_equal(regcomp(&form, task_printf(&t, "^%s$", cases[i][2]), REG_EXTENDED),
				 0);
		if (regexec(&form, other, 0, NULL, 0) != 0 || strcasecmp(other, cases[i][1]) == 0)
			die("\"%s\" became \"%s\"", cases[i][1], other);
		regfree(&form);
	}
	const char *name = replaced(&t, m, "text", "Жанна 山田");

	assert_true(utf8_valid_len(name, strlen(name)) == 17 && utf8_width(name, 17) == 10);
	assert_null(strstr(name, "山田"));
}

/* Printing such a value unchanged would leak it. */
TEST(a_value_that_is_not_understood_is_refused)
{
	static const char *const types[] = {
		"int4", "money", "date",  "time",      "bool",	   "uuid",    "json",  "bytea",
		"bit",	"inet",	 "point", "+geometry", "tsvector", "+hstore", "pg_lsn"
	};
	AUTO_TASK struct task t = task_new();
	AUTO_BUF struct buf out = { 0 };
	struct masker *m = masker_for(&t);

	for (size_t i = 0; i < COUNT_OF(types); i++) {
		const struct type type = type_named(types[i]);

		assert_false(type_replace(m, &type, "private", strlen("private"), &out));
	}
}

TEST(names_that_are_personal)
{
	static const char *const numbers[] = { "phone",	     "HomePhone", "phonenumber",
					       "SSN",	     "tax_id",	  "gps_lat",
					       "baseSalary", "zip_code",  "birth_year" };
	static const char *const others[] = { "id",   "phone_id", "page", "latency",	"total",
					      "spin", "message",  "",	  "phone_count" };

	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		assert_true(personal_name(numbers[i], FAMILY_NUMBER) &&
			    !personal_name(others[i], FAMILY_NUMBER));
	assert_true(personal_name("date_of_birth", FAMILY_DATE) &&
		    personal_name("DOB", FAMILY_DATE));
	assert_false(personal_name("phone_verified_at", FAMILY_DATE));
	assert_false(personal_name("show_birthday", FAMILY_BOOLEAN));
}

TEST_MAIN(cmocka_unit_test(a_permutation_is_one_to_one_and_moves_everything),
	  cmocka_unit_test(different_short_texts_stay_different),
	  cmocka_unit_test(numbers_and_dates_stay_different_and_within_their_limits),
	  cmocka_unit_test(equal_values_of_different_types_stay_equal),
	  cmocka_unit_test(replacements_look_like_their_originals),
	  cmocka_unit_test(a_value_that_is_not_understood_is_refused),
	  cmocka_unit_test(names_that_are_personal))
