#include "workers/sql/generate/pattern.h"

#include <stdlib.h>
#include <string.h>

#include "ipc/base/text.h"

#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

enum {
	MAX_DEPTH = 16
};

struct reader {
	struct task *t;
	const char *at;
	int repeats, branch;
};

/* Returns the characters that the letter after a backslash stands for; "" for an anchor. */
static const char *escaped(struct task *t, char c)
{
	if (c == 'd')
		return DIGITS;
	if (c == 's' || c == 'W')
		return " ";
	if (c == 'w' || c == 'S' || c == 'D')
		return LOWER;
	return strchr("AZmMyYnrt", c) ? "" : task_printf(t, "%c", c);
}

static const char *named_class(const char *name)
{
	if (text_starts(name, "[:digit:") || text_starts(name, "[:xdigit:"))
		return DIGITS;
	if (text_starts(name, "[:space:") || text_starts(name, "[:blank:"))
		return " ";
	if (text_starts(name, "[:punct:"))
		return "-";
	return text_starts(name, "[:cntrl:") ? "" : text_starts(name, "[:upper:") ? UPPER : LOWER;
}

/* Reads what follows a "[". Of the characters that it allows, prefers letters and digits. */
static const char *read_class(struct reader *r)
{
	static const char *const preferred[] = { LOWER DIGITS, UPPER, "-_.+/:@#*=!? " };
	const bool negated = *r->at == '^';
	bool listed[256] = { false };
	AUTO_BUF struct buf allowed = { 0 };

	r->at += negated;
	for (const char *start = r->at; *r->at && (*r->at != ']' || r->at == start); r->at++) {
		const char *set = "", *end = text_starts(r->at, "[:") ? strstr(r->at, ":]") : NULL;

		if (end) {
			set = named_class(r->at);
			r->at = end + 1;
		} else if (*r->at == '\\' && r->at[1]) {
			set = escaped(r->t, *++r->at);
		} else {
			const unsigned char low = (unsigned char)*r->at;

			r->at += r->at[1] == '-' && r->at[2] && r->at[2] != ']' ? 2 : 0;
			for (unsigned c = low; c <= (unsigned char)*r->at; c++)
				listed[c] = true;
		}
		for (; *set; set++)
			listed[(unsigned char)*set] = true;
	}
	r->at += *r->at == ']';
	for (size_t i = 0; i < COUNT_OF(preferred) && allowed.len <= strlen(DIGITS); i++)
		for (const char *c = preferred[i]; *c && (i < 2 || allowed.len == 0); c++)
			if (listed[(unsigned char)*c] != negated)
				buf_add_char(&allowed, *c);
	return task_strdup(r->t, buf_str(&allowed));
}

/* Reads any quantifier, and returns how often to repeat what it follows. */
static long read_count(struct reader *r)
{
	long least = *r->at == '+', most = *r->at == '?' ? 1 : PATTERN_MAX_LEN;

	if (*r->at == '{' && strspn(r->at + 1, DIGITS) > 0) {
		char *end;

		least = strtol(r->at + 1, &end, 10);
		if (*end != ',')
			most = least;
		else if (strspn(++end, DIGITS) > 0)
			most = strtol(end, &end, 10);
		r->at = end + (*end == '}');
	} else if (*r->at && strchr("*+?", *r->at)) {
		r->at++;
	} else {
		return 1;
	}
	r->at += *r->at == '?';
	const long wanted = r->repeats > 1 && r->repeats > least ? r->repeats : least;

	return wanted < most ? wanted : most;
}

static json_object *read_alternatives(struct reader *r, int depth);

/* Reads one character, class or group. */
static json_object *read_atom(struct reader *r, int depth)
{
	json_object *sets = task_array(r->t);
	const char *start = r->at++, *set = "";

	if (*start == '(' && depth < MAX_DEPTH) {
		const bool is_text =
			*r->at != '?' || r->at[1] == ':'; /* not a flag or a lookahead */

		r->at += text_starts(r->at, "?:") ? 2 : 0;
		json_object *group = read_alternatives(r, depth + 1);

		r->at += *r->at == ')';
		return is_text ? group : sets;
	}
	if (*start == '[') {
		set = read_class(r);
	} else if (*start == '\\' && *r->at) {
		set = escaped(r->t, *r->at++);
	} else if (*start == '.') {
		set = LOWER;
	} else if (*start != '^' && *start != '$') {
		while (((unsigned char)*r->at & 0xc0) == 0x80)
			r->at++;
		set = task_printf(r->t, "%.*s", (int)(r->at - start), start);
	}
	if (*set)
		push_string(sets, set);
	return sets;
}

static json_object *read_alternatives(struct reader *r, int depth)
{
	json_object *taken = task_array(r->t);

	for (int branch = 0; *r->at && (*r->at != ')' || depth == 0);) {
		if (*r->at == '|') {
			r->at++;
			taken = ++branch <= r->branch ? task_array(r->t) : taken;
			continue;
		}
		const json_object *sets = read_atom(r, depth);

		for (long n = read_count(r);
		     n > 0 && branch <= r->branch && json_count(sets) > 0 &&
		     json_count(taken) + json_count(sets) <= PATTERN_MAX_LEN;
		     n--)
			push_all(taken, sets);
	}
	return taken;
}

json_object *pattern_example(struct task *t, const char *regex, int repeats, int branch)
{
	return read_alternatives(&(struct reader){ t, regex, repeats, branch }, 0);
}

const char *pattern_from_like(struct task *t, const char *like)
{
	AUTO_BUF struct buf regex = { 0 };

	for (; *like; like++) {
		if (*like == '\\' && like[1])
			buf_add(&regex, like++, 2);
		else if (*like == '%' || *like == '_' || *like == '.')
			buf_add_str(&regex, *like == '%' ? ".*" : *like == '_' ? "." : "\\.");
		else
			buf_add_char(&regex, *like);
	}
	return task_strdup(t, buf_str(&regex));
}
