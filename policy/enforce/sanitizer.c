/* What a build with a sanitizer adds to every filter. A release build adds nothing. */
#include "policy/enforce/policy.h"

/* clang-format off */
const struct syscall_rule sanitizer_syscalls[] = {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
	{ "sigaltstack",	ALLOW, ALWAYS, "sanitizer: a signal stack for each thread" },
	{ "gettid",		ALLOW, ALWAYS, "sanitizer: names threads" },
	{ "getpid",		ALLOW, ALWAYS, "sanitizer: labels reports" },
	{ "sched_getaffinity",	ALLOW, ALWAYS, "sanitizer: pthread_getattr_np" },
	{ "sched_yield",	ALLOW, ALWAYS, "sanitizer: spin locks" },
	{ "futex",		ALLOW, ALWAYS, "sanitizer: its own locks" },
	{ "madvise",		ALLOW, ALWAYS, "sanitizer: returns shadow memory" },
	{ "rt_sigprocmask",	ALLOW, ALWAYS, "sanitizer: blocks signals while it reports" },
	{ "clock_gettime",	ALLOW, ALWAYS, "sanitizer: its allocator does not use the vDSO" },
#endif
#ifdef __SANITIZE_THREAD__
	{ "nanosleep",		ALLOW, ALWAYS, "sanitizer: its background thread sleeps" },
	{ "gettimeofday",	ALLOW, ALWAYS, "sanitizer: its background thread reads the time" },
	{ "clone3",		ABSENT, ALWAYS, "sanitizer: a forked child starts its background thread, by the older call" },
	{ "open",		ABSENT, ALWAYS, "sanitizer: a report tries /proc/self/maps, and does without" },
#endif
	{ 0 }
};
/* clang-format on */
