/* Turns a table of system calls into a seccomp filter. */
#ifndef POLICY_ENFORCE_SECCOMP_H
#define POLICY_ENFORCE_SECCOMP_H

#include "policy/enforce/policy.h"

/*
 * Loads a phase's filter, which needs no_new_privs. A call made through another architecture's ABI
 * always kills the process.
 */
MUST_USE bool filter_load(struct task *t, const struct phase *phase, bool kill_unlisted);

/*
 * Appends an ordered phase's rows to a BPF program. libseccomp cannot say "these sockets, and no
 * others", since its rules have no order. The program does not check the architecture, so a filter
 * from filter_load() must be in force beside it.
 */
MUST_USE bool filter_compile_ordered(struct task *t, const struct phase *phase,
				     struct buf *program);
/* Loads such a program. Unless `asked` is NULL, it is set to the descriptor for ASK rows. */
MUST_USE bool filter_load_ordered(struct task *t, struct buf *program, int *asked);

#endif
