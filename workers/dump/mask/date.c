/*
 * Replaces a date with another of its year, on the same side of every constraint's constant, and a
 * time with another time of day. Midnight stays, so that a date stays equal to its timestamp.
 */
#include <string.h>

#include "ipc/base/text.h"
#include "workers/dump/mask/masker.h"

enum {
	DAY_S = 86400,
	YEAR_PLACES = 512, /* a day is counted as its year times this, plus its place in the year */
	TIME_LEN = 8,	   /* HH:MM:SS */
};

struct date {
	int64_t year; /* 0 is 1 BC */
	int64_t day;  /* of the year, from 0 */
	size_t len;
};

static int64_t month_len(int64_t year, int64_t month)
{
	static const int64_t usual[] = { 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31 };

	return usual[month - 1] +
	       (month == 2 && year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
}

static size_t count_digits(const char *text, size_t len)
{
	size_t count = 0;

	while (count < len && text[count] >= '0' && text[count] <= '9')
		count++;
	return count;
}

/* Returns the number that `len` digits make, or -1 if they are not all digits. */
static int64_t number_at(const char *text, size_t len)
{
	int64_t number = 0;

	for (size_t i = 0; i < len; i++)
		number = number * 10 + (text[i] - '0');
	return count_digits(text, len) == len ? number : -1;
}

static void put_pair(char *at, int64_t number)
{
	at[0] = (char)('0' + number / 10);
	at[1] = (char)('0' + number % 10);
}

static bool parse_date(const char *text, size_t len, struct date *date)
{
	const size_t n = count_digits(text, len);

	if (n < 4 || n > 7 || len < n + 6 || text[n] != '-' || text[n + 3] != '-')
		return false;
	const int64_t month = number_at(text + n + 1, 2), year = number_at(text, n);

	*date = (struct date){ memcmp(text + len - 3, " BC", 3) == 0 ? 1 - year : year,
			       number_at(text + n + 4, 2) - 1, n + 6 };
	if (month < 1 || month > 12 || date->day < 0 || date->day >= month_len(date->year, month))
		return false;
	for (int64_t before = 1; before < month; before++)
		date->day += month_len(date->year, before);
	return true;
}

/* Returns the seconds since midnight, or -1. */
static int64_t parse_time(const char *text, size_t len)
{
	if (len < TIME_LEN || text[2] != ':' || text[5] != ':')
		return -1;
	const int64_t hours = number_at(text, 2), minutes = number_at(text + 3, 2),
		      seconds = number_at(text + 6, 2);

	if (hours < 0 || minutes < 0 || minutes > 59 || seconds < 0 || seconds > 59)
		return -1;
	return hours * 3600 + minutes * 60 + seconds;
}

bool date_is_iso(const char *text, size_t len)
{
	struct date date;

	if (len < 10 || text[4] != '-' || !parse_date(text, len, &date) || date.year < 1900 ||
	    date.year > 2099)
		return false;
	if (len == date.len)
		return true;
	size_t at = date.len + 1 + TIME_LEN;
	const int64_t time = parse_time(text + date.len + 1, len - date.len - 1);

	if ((text[date.len] != 'T' && text[date.len] != ' ') || time < 0 || time >= DAY_S)
		return false;
	if (at < len && text[at] == '.')
		at += 1 + count_digits(text + at + 1, len - at - 1 < 9 ? len - at - 1 : 9);
	if (at + 3 <= len && (text[at] == '+' || text[at] == '-') &&
	    number_at(text + at + 1, 2) >= 0)
		return at + 3 == len ||
		       (at + 6 == len && text[at + 3] == ':' && number_at(text + at + 4, 2) >= 0);
	return at == len || (at + 1 == len && text[at] == 'Z');
}

static void add_cut(struct masker *m, int64_t first_above)
{
	const int64_t *cuts = (const int64_t *)m->day_cuts.data;

	for (size_t i = 0; i < m->day_cuts.len / sizeof(*cuts); i++)
		if (cuts[i] == first_above)
			return;
	buf_add(&m->day_cuts, &first_above, sizeof(first_above));
}

/* The day of a constant is always parted from those before it, since it may begin at midnight. */
void masker_cut_days(struct masker *m, const char *constant, enum cut_sides sides)
{
	struct date date;

	if (!parse_date(constant, strlen(constant), &date))
		return;
	add_cut(m, date.year * YEAR_PLACES + date.day);
	if (sides & CUT_ABOVE)
		add_cut(m, date.year * YEAR_PLACES + date.day + 1);
}

static void replace_day(const struct masker *m, const struct date *date, char *text)
{
	const int64_t *cuts = (const int64_t *)m->day_cuts.data;
	const int64_t start = date->year * YEAR_PLACES, day = start + date->day;
	int64_t low = start, end = start + 337 + month_len(date->year, 2), month = 1;

	for (size_t i = 0; i < m->day_cuts.len / sizeof(*cuts); i++) {
		low = cuts[i] <= day && cuts[i] > low ? cuts[i] : low;
		end = cuts[i] > day && cuts[i] < end ? cuts[i] : end;
	}
	const struct tweak tweak = cipher_tweak(m->cipher, 'd', &low, sizeof(low));
	int64_t rest = low - start +
		       (int64_t)cipher_permute(&tweak, (uint128)(day - low), (uint128)(end - low));

	for (; rest >= month_len(date->year, month); month++)
		rest -= month_len(date->year, month);
	put_pair(text + date->len - 5, month);
	put_pair(text + date->len - 2, rest + 1);
}

static bool replace_time(const struct masker *m, int64_t day, char *text, size_t len)
{
	const int64_t time = parse_time(text, len);

	if (time <= 0 || time >= DAY_S)
		return time >= 0;
	const struct tweak tweak = cipher_tweak(m->cipher, 'c', &day, sizeof(day));
	const int64_t other = 1 + (int64_t)cipher_permute(&tweak, (uint128)(time - 1), DAY_S - 1);

	put_pair(text, other / 3600);
	put_pair(text + 3, other / 60 % 60);
	put_pair(text + 6, other % 60);
	return true;
}

bool mask_date(struct masker *m, const char *value, size_t len, struct buf *out)
{
	struct date date;

	buf_add(out, value, len);
	if (!parse_date(value, len, &date))
		return text_equal(value, "infinity") || text_equal(value, "-infinity");
	char *text = out->data + out->len - len;

	replace_day(m, &date, text);
	return len <= date.len + strlen(" BC") ||
	       replace_time(m, date.year * YEAR_PLACES + date.day, text + date.len + 1,
			    len - date.len - 1);
}

bool mask_time(struct masker *m, const char *value, size_t len, struct buf *out)
{
	buf_add(out, value, len);
	return len > 0 && replace_time(m, 0, out->data + out->len - len, len);
}
