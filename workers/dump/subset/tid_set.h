/* A set of one table's ctids, which remembers the order in which they were added. */
#ifndef WORKERS_DUMP_SUBSET_TID_SET_H
#define WORKERS_DUMP_SUBSET_TID_SET_H

#include "ipc/base/base.h"

/* A zeroed struct is an empty set. */
struct tid_set {
	uint64_t *tids; /* block << 16 | offset */
	size_t count;
	uint32_t *slots; /* a hash table of positions in `tids`, plus one */
	unsigned bits;	 /* there are 2^bits slots, and room for half as many tids */
};

/* Returns whether the ctid was new. */
bool tid_set_add(struct tid_set *set, uint64_t tid);
/* Puts the ctids in the table's order. Nothing can be added afterwards. */
void tid_set_sort(struct tid_set *set);
void tid_set_free(struct tid_set *set);

#endif
