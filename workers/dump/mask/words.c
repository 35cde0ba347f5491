#include "workers/dump/mask/words.h"

#include <string.h>

enum {
	LETTERS = 26,
	START = LETTERS, /* in place of the letter before the first */
	CASE_BIT = 0x20,
	MOST_AWKWARD = 3, /* of one pair */
	LEVELS = MOST_AWKWARD * (WORD_MAX_LEN - 1) + 1
};

struct words {
	unsigned char awkward[LETTERS + 1][LETTERS];
	/*
	 * below[n][k][p][c] counts the ways to follow the letter p with n + 1 letters whose
	 * awkwardness is k, and of which the first comes before c.
	 */
	uint64_t below[WORD_MAX_LEN][LEVELS][LETTERS + 1][LETTERS + 1];
};

static unsigned char awkwardness(char first, char second)
{
	static const char vowels[] = "aeiou";
	static const char usual[] =
		"ai ea ee ia ie io oo ou ay ey ch ll nd nt rd rt sh st th br tr ";
	const char pair[] = { first, second, ' ', '\0' };

	if ((strchr(vowels, first) && strchr("bcdfgklmnprstv", second)) ||
	    (strchr(vowels, second) && strchr("bcdfghjklmnprstvw", first)) || strstr(usual, pair))
		return 0;
	if (strpbrk(pair, "jqxz"))
		return MOST_AWKWARD;
	return strpbrk(pair, "aeiouy") || strchr("lnrs", first) || strchr("lrs", second)
		       ? 1
		       : MOST_AWKWARD;
}

/* Counts the ways to follow `letter` with `len` letters of that awkwardness. */
static uint64_t endings(const struct words *words, unsigned letter, size_t len, unsigned awkward)
{
	return len == 0 ? awkward == 0 : words->below[len - 1][awkward][letter][LETTERS];
}

const struct words *words_new(struct task *t)
{
	struct words *words = task_alloc(t, 1, sizeof(*words));

	for (unsigned p = 0; p < LETTERS; p++)
		for (unsigned c = 0; c < LETTERS; c++)
			words->awkward[p][c] = awkwardness((char)('a' + p), (char)('a' + c));
	for (size_t n = 0; n < WORD_MAX_LEN; n++)
		for (unsigned k = 0; k <= MOST_AWKWARD * (n + 1) && k < LEVELS; k++)
			for (unsigned p = 0; p <= START; p++) {
				uint64_t *below = words->below[n][k][p];

				for (unsigned c = 0; c < LETTERS; c++) {
					const unsigned cost = words->awkward[p][c];

					below[c + 1] = below[c];
					if (cost <= k)
						below[c + 1] += endings(words, c, n, k - cost);
				}
			}
	return words;
}

static unsigned letter_of(char c)
{
	return (unsigned)((c | CASE_BIT) - 'a');
}

uint64_t words_rank(const struct words *words, const char *word, size_t len, unsigned *awkward)
{
	uint64_t rank = 0;

	*awkward = 0;
	for (size_t i = len; i-- > 0;) {
		const unsigned before = i > 0 ? letter_of(word[i - 1]) : START;

		*awkward += words->awkward[before][letter_of(word[i])];
		rank += words->below[len - 1 - i][*awkward][before][letter_of(word[i])];
	}
	return rank;
}

uint64_t words_in_class(const struct words *words, size_t len, unsigned awkward)
{
	return endings(words, START, len, awkward);
}

void words_spell(const struct words *words, char *word, size_t len, unsigned awkward, uint64_t rank)
{
	unsigned before = START;

	for (size_t i = 0; i < len; i++) {
		const uint64_t *below = words->below[len - 1 - i][awkward][before];
		unsigned letter = 0;

		for (unsigned step = 16; step > 0; step /= 2)
			letter +=
				letter + step < LETTERS && below[letter + step] <= rank ? step : 0;
		rank -= below[letter];
		awkward -= words->awkward[before][letter];
		word[i] = (char)(('A' + letter) | ((unsigned)word[i] & CASE_BIT));
		before = letter;
	}
}
