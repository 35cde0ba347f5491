#include "ipc/sql/file_order.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "ipc/base/text.h"

static bool is_digit(char c)
{
	return isdigit((unsigned char)c);
}

/* Compares two runs of digits, of any length, and moves past both. */
static int compare_numbers(const char **a, const char **b)
{
	const char *x = *a + strspn(*a, "0"), *y = *b + strspn(*b, "0");
	const size_t x_len = strspn(x, DIGITS), y_len = strspn(y, DIGITS);

	*a = x + x_len;
	*b = y + y_len;
	return x_len != y_len ? (x_len > y_len) - (x_len < y_len) : memcmp(x, y, x_len);
}

static const char *first_part(const char *name)
{
	name += name[0] == 'V' || name[0] == 'v';
	return is_digit(*name) ? name : NULL;
}

static const char *next_part(const char *at)
{
	return *at && strchr("._-", *at) && is_digit(at[1]) ? at + 1 : NULL;
}

static int compare_versions(const char *a, const char *b)
{
	a = first_part(a);
	b = first_part(b);
	if (!a || !b)
		return !a - !b;
	for (; a && b; a = next_part(a), b = next_part(b)) {
		const int order = compare_numbers(&a, &b);

		if (order != 0)
			return order;
	}
	return !b - !a;
}

static int compare_naturally(const char *a, const char *b)
{
	int order = 0;

	while (order == 0 && (*a || *b))
		order = is_digit(*a) && is_digit(*b) ? compare_numbers(&a, &b)
						     : (unsigned char)*a++ - (unsigned char)*b++;
	return order;
}

int file_order_compare(const char *a, const char *b)
{
	int order = compare_versions(a, b);

	if (order == 0)
		order = compare_naturally(a, b);
	return order != 0 ? order : strcmp(a, b);
}

bool file_order_is_sql(const char *name)
{
	const char *ending = strrchr(name, '.');

	return ending && strcasecmp(ending, ".sql") == 0;
}

/* 3_scale_down.sql is a migration, unless 3_scale_up.sql shows that the two are a pair. */
static bool has_up_sibling(const char *name, const char *const *siblings)
{
	const size_t len = strlen(name), ending = strlen("down.sql");

	if (len <= ending || strcasecmp(name + len - ending, "down.sql") != 0)
		return false;
	for (; *siblings; siblings++)
		if (strncmp(*siblings, name, len - ending) == 0 &&
		    strcasecmp(*siblings + len - ending, "up.sql") == 0)
			return true;
	return false;
}

bool file_order_is_undo(const char *name, const char *const *siblings)
{
	static const char *const words[] = { "down", "undo", "rollback", "revert" };

	/* Flyway's U2__name.sql */
	if (name[0] == 'U' && is_digit(name[1]) && strstr(name, "__"))
		return true;
	for (const char *part = name; *part; part += *part == '.') {
		const size_t len = strcspn(part, ".");

		for (size_t i = 0; i < COUNT_OF(words); i++)
			if (len == strlen(words[i]) && strncasecmp(part, words[i], len) == 0)
				return true;
		part += len;
	}
	return has_up_sibling(name, siblings);
}
