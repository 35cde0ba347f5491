/* Numbers and booleans are taken only for exactly what they say, and a name is nearest to itself.
 */
#include "tests/fuzz/fuzz.h"

#include <inttypes.h>

/* Without sign, point, exponent, or zeros at either end. */
static const char *significant_digits(struct task *t, const char *text)
{
	struct buf *digits = fuzz_buf(t);

	for (; *text && *text != 'e' && *text != 'E'; text++)
		if (strchr(digits->len ? DIGITS : "123456789", *text))
			buf_add_char(digits, *text);
	while (digits->len > 0 && digits->data[digits->len - 1] == '0')
		buf_resize(digits, digits->len - 1);
	return buf_str(digits);
}

void fuzz(struct task *t, struct input *in)
{
	const int64_t given = (int64_t)input_number(&(struct input){ in->data, in->len }, 8);
	char *text = input_text(t, in);
	struct nearest best = { 0 };
	int64_t number = 0;
	bool truth = false;

	CHECK(text_to_int(task_printf(t, "%" PRId64, given), &number) && number == given);
	CHECK(text_to_int(task_printf(t, "%" PRId64 "0.0e-1", given / 2048), &number) &&
	      number == given / 2048);
	if (text_to_int(text, &number)) {
		CHECK((double)number == strtod(text, NULL));
		CHECK(text_equal(significant_digits(t, text),
				 significant_digits(t, task_printf(t, "%" PRId64, number))));
	}
	text_nearest(&best, text, "ttlMinutes");
	text_nearest(&best, text, text);
	CHECK(best.distance == 0);
	if (text_to_bool(text, &truth))
		CHECK(strcasestr(truth ? " 1 true yes on enabled " : " 0 false no off disabled ",
				 task_printf(t, " %s ", text_trim(text))));
}
