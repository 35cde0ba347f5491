#include "workers/dump/subset/tid_set.h"

#include <stdlib.h>

#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15) /* for multiplicative hashing */

enum {
	FIRST_BITS = 4
};

/* Returns the slot that holds the ctid, or else the empty one in which it belongs. */
static uint32_t *find_slot(const struct tid_set *set, uint64_t tid)
{
	size_t at = (size_t)(tid * GOLDEN_RATIO >> (64 - set->bits));

	while (set->slots[at] && set->tids[set->slots[at] - 1] != tid)
		at = (at + 1) & (((size_t)1 << set->bits) - 1);
	return &set->slots[at];
}

static void grow(struct tid_set *set)
{
	set->bits = set->bits ? set->bits + 1 : FIRST_BITS;
	free(set->slots);
	set->tids = xrealloc(set->tids, (size_t)1 << (set->bits - 1), sizeof(*set->tids));
	set->slots = xcalloc((size_t)1 << set->bits, sizeof(*set->slots));
	for (size_t i = 0; i < set->count; i++)
		*find_slot(set, set->tids[i]) = (uint32_t)i + 1;
}

bool tid_set_add(struct tid_set *set, uint64_t tid)
{
	if (set->bits == 0 || set->count == (size_t)1 << (set->bits - 1))
		grow(set);
	uint32_t *slot = find_slot(set, tid);

	if (*slot)
		return false;
	set->tids[set->count++] = tid;
	*slot = (uint32_t)set->count;
	return true;
}

static int compare(const void *a, const void *b)
{
	const uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;

	return (left > right) - (left < right);
}

void tid_set_sort(struct tid_set *set)
{
	free(set->slots);
	set->slots = NULL;
	if (set->count > 0)
		qsort(set->tids, set->count, sizeof(*set->tids), compare);
}

void tid_set_free(struct tid_set *set)
{
	free(set->tids);
	free(set->slots);
	*set = (struct tid_set){ 0 };
}
