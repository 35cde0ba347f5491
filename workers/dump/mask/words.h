/*
 * Numbers the words of ASCII letters, so that a permutation of numbers turns a word into another
 * that is about as easy to pronounce. A word's class is its length and its awkwardness, which is
 * summed over its pairs of letters: "ma" has none, and "xq" most. Its rank is its alphabetical
 * place in that class.
 */
#ifndef WORKERS_DUMP_MASK_WORDS_H
#define WORKERS_DUMP_MASK_WORDS_H

#include "ipc/base/task.h"

enum {
	WORD_MAX_LEN = 12 /* so that a rank fits 64 bits */
};

struct words;

/* Counts the classes. The task owns the result. */
const struct words *words_new(struct task *t) NEVER_NULL;
/* Returns a word's rank, whatever its case, and sets its awkwardness. */
uint64_t words_rank(const struct words *words, const char *word, size_t len, unsigned *awkward);
uint64_t words_in_class(const struct words *words, size_t len, unsigned awkward);
/* Overwrites `word` with the word of that rank. Each place keeps its case. */
void words_spell(const struct words *words, char *word, size_t len, unsigned awkward,
		 uint64_t rank);

#endif
