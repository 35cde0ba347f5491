/*
 * The keyed functions under every replacement, built on AES-256: a permutation of the numbers below
 * any size, and a stream of random numbers.
 */
#ifndef WORKERS_DUMP_MASK_CIPHER_H
#define WORKERS_DUMP_MASK_CIPHER_H

#include "ipc/base/task.h"

__extension__ typedef unsigned __int128 uint128;
__extension__ typedef __int128 int128;

/*
 * The largest set that is permuted. In a larger one, replacements are drawn from a stream: among a
 * billion values, two are then the same with a chance below one in 10^11.
 */
#define CIPHER_MAX_SIZE ((uint128)1 << 96)

struct cipher;

/* A keyed hash of some bytes, which selects one permutation, or one stream. */
struct tweak {
	const struct cipher *cipher;
	uint64_t halves[2];
	uint64_t drawn; /* how many numbers cipher_draw() has taken */
	uint64_t spare;
};

/* The task owns the cipher. */
struct cipher *cipher_new(struct task *t, const struct secret *key) NEVER_NULL;
/* Callers that hash different kinds of bytes pass different letters as `purpose`. */
struct tweak cipher_tweak(const struct cipher *cipher, char purpose, const void *data, size_t len);
/*
 * Maps the numbers below `size` one to one onto themselves. If there are at least three, none maps
 * to itself, except by a chance of one in 2^32. Callers that need a subset repeat it until the
 * result lies in that subset, which is again one to one ("cycle walking").
 */
uint128 cipher_permute(const struct tweak *tweak, uint128 number, uint128 size);
/* Returns the next number of the tweak's stream, below `size`. */
uint64_t cipher_draw(struct tweak *tweak, uint64_t size);

#endif
