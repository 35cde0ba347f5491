/*
 * Replaces a number with one of the same sign, as many digits and as many decimal places, on the
 * same side of every constraint's constant. Zeros that end a fraction do not count, so 1.50 and 1.5
 * stay equal.
 */
#include <string.h>

#include "ipc/base/text.h"
#include "workers/dump/mask/masker.h"

enum {
	MAX_PERMUTED_DIGITS = 28 /* below CIPHER_MAX_SIZE */
};

struct decimal {
	size_t first,
		end; /* in the text: the significant digits, perhaps with a point among them */
	size_t digits;
	size_t scale; /* how many places after the point the last of them stands */
	int128 value; /* times 10^scale; set only if there are few enough digits */
};

struct cut {
	int128 value;
	size_t scale;
	enum cut_sides sides;
};

/* Reads a number without its exponent. Returns its length, or 0 if there is none. */
static size_t parse(const char *text, struct decimal *d)
{
	const size_t sign = text[0] == '-', point = sign + strspn(text + sign, DIGITS);
	const size_t len =
		text[point] == '.' ? point + 1 + strspn(text + point + 1, DIGITS) : point;

	*d = (struct decimal){ sign, len };
	while (d->end > point && (text[d->end - 1] == '0' || text[d->end - 1] == '.'))
		d->end--;
	while (d->first < d->end && (text[d->first] == '0' || text[d->first] == '.'))
		d->first++;
	d->scale = d->end > point ? d->end - point - 1 : 0;
	for (size_t i = d->first; i < d->end; i++)
		if (text[i] != '.' && ++d->digits <= MAX_PERMUTED_DIGITS)
			d->value = d->value * 10 + (sign ? '0' - text[i] : text[i] - '0');
	return point > sign ? len : 0;
}

void masker_cut_numbers(struct masker *m, const char *constant, enum cut_sides sides)
{
	struct decimal d;
	const size_t len = parse(constant, &d);
	const struct cut *cuts = (const struct cut *)m->number_cuts.data;

	if (len == 0 || constant[len] || d.digits > MAX_PERMUTED_DIGITS)
		return;
	for (size_t i = 0; i < m->number_cuts.len / sizeof(*cuts); i++)
		if (cuts[i].value == d.value && cuts[i].scale == d.scale && cuts[i].sides == sides)
			return;
	buf_add(&m->number_cuts, &(struct cut){ d.value, d.scale, sides }, sizeof(*cuts));
}

/* Narrows [*low, *high] to the numbers that the cut does not part from `d`. */
static void narrow(const struct cut *cut, const struct decimal *d, int128 *low, int128 *high)
{
	int128 floor = cut->value;
	bool exact = true;

	for (size_t i = cut->scale; i < d->scale && floor != 0; i++) {
		if (floor > (int128)CIPHER_MAX_SIZE || floor < -(int128)CIPHER_MAX_SIZE)
			return;
		floor *= 10;
	}
	for (size_t i = d->scale; i < cut->scale; i++) {
		exact &= floor % 10 == 0;
		floor = floor / 10 - (floor % 10 < 0);
	}
	for (unsigned side = CUT_BELOW; side <= CUT_ABOVE; side++) {
		const int128 first_above = floor + (side == CUT_ABOVE || !exact);

		if (cut->sides & side && first_above <= d->value && first_above > *low)
			*low = first_above;
		if (cut->sides & side && first_above > d->value && first_above <= *high)
			*high = first_above - 1;
	}
}

static uint128 permute(const struct masker *m, const struct decimal *d)
{
	const struct cut *cuts = (const struct cut *)m->number_cuts.data;
	int128 least = 1;

	for (size_t i = 1; i < d->digits; i++)
		least *= 10;
	int128 low = d->value > 0 ? least : 1 - least * 10;
	int128 high = d->value > 0 ? least * 10 - 1 : -least, value = d->value;

	for (size_t i = 0; i < m->number_cuts.len / sizeof(*cuts); i++)
		narrow(&cuts[i], d, &low, &high);
	const int128 class[] = { low, d->scale };
	const struct tweak tweak = cipher_tweak(m->cipher, 'n', class, sizeof(class));

	do
		value = low + (int128)cipher_permute(&tweak, (uint128)(value - low),
						     (uint128)(high - low + 1));
	while (d->scale > 0 && value % 10 == 0);
	return (uint128)(value < 0 ? -value : value);
}

static void replace_digits(const struct masker *m, const struct decimal *d, char *text)
{
	if (d->digits > MAX_PERMUTED_DIGITS) {
		struct tweak stream = cipher_tweak(m->cipher, 'N', text, d->end);

		for (size_t i = d->first; i < d->end; i++)
			if (text[i] != '.')
				text[i] = (char)('1' + cipher_draw(&stream, 9));
	} else if (d->digits > 0) {
		uint128 rest = permute(m, d);

		for (size_t i = d->end; i-- > d->first;)
			if (text[i] != '.') {
				text[i] = (char)('0' + (unsigned)(rest % 10));
				rest /= 10;
			}
	}
}

/* Replaces the number that starts `text`. Returns its length, or 0 if there is none. */
static size_t replace_one(const struct masker *m, const char *text, struct buf *out)
{
	/* At the ends of a real's and a double's range, other digits might not fit. */
	static const char *const ends[][2] = { { "e+38", "e+37" },
					       { "e+308", "e+307" },
					       { "e-324", "e-323" } };
	const size_t start = out->len;
	struct decimal d;
	size_t len = parse(text, &d);

	if (len == 0)
		return 0;
	buf_add(out, text, len);
	replace_digits(m, &d, out->data + start);
	if (text[len] != 'e' && text[len] != 'E')
		return len;
	const char *exponent = text + len;
	const size_t sign = exponent[1] == '+' || exponent[1] == '-',
		     exponent_len = 1 + sign + strspn(exponent + 1 + sign, DIGITS);

	for (size_t i = 0; i < COUNT_OF(ends); i++)
		if (exponent_len == strlen(ends[i][0]) && text_starts(exponent, ends[i][0]))
			exponent = ends[i][1];
	buf_add(out, exponent, exponent_len);
	return len + exponent_len;
}

static size_t special_len(const char *text)
{
	static const char *const specials[] = { "NaN", "Infinity", "-Infinity" };

	for (size_t i = 0; i < COUNT_OF(specials); i++)
		if (text_starts(text, specials[i]))
			return strlen(specials[i]);
	return 0;
}

bool mask_number(struct masker *m, const char *value, size_t len, struct buf *out)
{
	if (special_len(value) != len)
		return replace_one(m, value, out) == len;
	buf_add(out, value, len);
	return len > 0;
}

bool mask_coordinates(struct masker *m, const char *value, size_t len, struct buf *out)
{
	for (size_t at = 0, n; at < len; at += n) {
		/* A sparse vector has "index:value", and ends with "/dimensions". */
		const size_t digits = strspn(value + at, DIGITS);
		const bool is_index = value[at + digits] == ':' || (at > 0 && value[at - 1] == '/');

		if (!is_index && (n = replace_one(m, value + at, out)) > 0)
			continue;
		n = is_index ? digits : special_len(value + at);
		if (n == 0 && !strchr("()[]{}<>,:/ ", value[at]))
			return false;
		n += n == 0;
		buf_add(out, value + at, n);
	}
	return true;
}

/* The digits of money are one number, whatever the locale puts around and between them. */
bool mask_money(struct masker *m, const char *value, size_t len, struct buf *out)
{
	AUTO_BUF struct buf digits = { 0 };
	struct decimal d;

	for (size_t i = 0; i < len; i++)
		buf_add(&digits, value + i, value[i] >= '0' && value[i] <= '9');
	if (!digits.data || parse(digits.data, &d) == 0)
		return false;
	replace_digits(m, &d, digits.data);
	for (size_t i = 0, used = 0; i < len; i++)
		buf_add(out, value[i] >= '0' && value[i] <= '9' ? digits.data + used++ : value + i,
			1);
	return true;
}
