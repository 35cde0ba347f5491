#include "policy/enforce/seccomp.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <seccomp.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "ipc/wire/launch_limits.h"

enum {
	/* From Linux 5.19: once a question has been read, only a fatal signal withdraws it. */
	WAIT_KILLABLE = 1 << 5,
	LOW_WORD = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? 4 : 0,
};

/* libseccomp's values are the kernel's. */
static const uint32_t actions[] = {
	[ALLOW] = SCMP_ACT_ALLOW,	[REFUSE] = SCMP_ACT_ERRNO(EACCES),
	[DENY] = SCMP_ACT_ERRNO(EPERM), [ABSENT] = SCMP_ACT_ERRNO(ENOSYS),
	[PRETEND] = SCMP_ACT_ERRNO(0),	[ASK] = SECCOMP_RET_USER_NOTIF,
};

static int resolve(const char *name)
{
	/* Older libseccomp lacks these calls. Each has one number on every architecture. */
	static const struct {
		const char *name;
		int number;
	} recent[] = { { "fchmodat2", 452 }, { "open_tree_attr", 467 } };

	for (size_t i = 0; i < COUNT_OF(recent); i++)
		if (strcmp(name, recent[i].name) == 0)
			return recent[i].number;
	return seccomp_syscall_resolve_name(name);
}

static bool add_call(struct task *t, scmp_filter_ctx filter, uint32_t unlisted,
		     const struct syscall_rule *rule, const char *name)
{
	const int number = resolve(name);
	const struct scmp_arg_cmp test = { rule->when.index, SCMP_CMP_MASKED_EQ, rule->when.mask,
					   rule->when.value };

	if (number == __NR_SCMP_ERROR)
		return fail(t, E_POLICY_FAILED, "libseccomp does not know %s", name);
	if (actions[rule->action] == unlisted)
		return true; /* libseccomp refuses a rule that repeats the default */
	const int status = seccomp_rule_add_array(filter, actions[rule->action], number,
						  rule->when.mask ? 1 : 0, &test);

	return status == 0 || fail(t, E_POLICY_FAILED, "cannot add a seccomp rule for %s: %s", name,
				   strerror(-status));
}

static bool add_rules(struct task *t, scmp_filter_ctx filter, uint32_t unlisted,
		      const struct syscall_rule *rule)
{
	for (; rule->names; rule++)
		for (char *rest = task_strdup(t, rule->names), *name; (name = strsep(&rest, " "));)
			if (!add_call(t, filter, unlisted, rule, name))
				return false;
	return true;
}

static bool load(struct task *t, scmp_filter_ctx filter)
{
	int status = seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS);

	if (status == 0)
		status = seccomp_attr_set(filter, SCMP_FLTATR_CTL_NNP, 0);
	if (status == 0)
		status = seccomp_attr_set(filter, SCMP_FLTATR_API_SYSRAWRC, 1);
	if (status == 0)
		status = seccomp_load(filter);
	return status == 0 ||
	       fail(t, E_POLICY_FAILED, "cannot load the seccomp filter: %s", strerror(-status));
}

bool filter_load(struct task *t, const struct phase *phase, bool kill_unlisted)
{
	const uint32_t refusal = kill_unlisted ? SCMP_ACT_KILL_PROCESS : SCMP_ACT_ERRNO(ENOSYS);
	const uint32_t unlisted = phase->deny_list ? SCMP_ACT_ALLOW : refusal;
	scmp_filter_ctx filter = seccomp_init(unlisted);

	if (!filter)
		return fail(t, E_POLICY_FAILED, "this kernel offers no seccomp filters");
	const bool loaded = add_rules(t, filter, unlisted, phase->syscalls) &&
			    (!launch_limits.over_http || !phase->over_http ||
			     add_rules(t, filter, unlisted, phase->over_http)) &&
			    add_rules(t, filter, unlisted, sanitizer_syscalls) && load(t, filter);

	seccomp_release(filter);
	return loaded;
}

static void emit(struct buf *program, uint16_t code, size_t skip_unless, uint32_t operand)
{
	const struct sock_filter instruction = { code, 0, (uint8_t)skip_unless, operand };

	buf_add(program, &instruction, sizeof(instruction));
}

/* Emits the test of one word of the call, which skips `rest` instructions if it fails. */
static void emit_test(struct buf *program, size_t offset, uint32_t mask, uint32_t value,
		      size_t rest)
{
	emit(program, BPF_LD | BPF_W | BPF_ABS, 0, (uint32_t)offset);
	emit(program, BPF_ALU | BPF_AND | BPF_K, 0, mask);
	emit(program, BPF_JMP | BPF_JEQ | BPF_K, rest, value);
}

static size_t argument_offset(unsigned index)
{
	return offsetof(struct seccomp_data, args) + index * sizeof(uint64_t) + LOW_WORD;
}

/* Emits four tests of three instructions each, and the action. An unused test always passes. */
static void emit_row(struct buf *program, int number, const struct syscall_rule *rule)
{
	const struct argument_test *when = &rule->when;

	emit_test(program, offsetof(struct seccomp_data, nr), UINT32_MAX, (uint32_t)number, 10);
	emit_test(program, argument_offset(when->index), (uint32_t)when->mask, when->value, 7);
	for (size_t i = 0; i < COUNT_OF(when->also); i++)
		emit_test(program, argument_offset(when->also[i].index), when->also[i].mask,
			  when->also[i].value, 4 - 3 * i);
	emit(program, BPF_RET | BPF_K, 0, actions[rule->action]);
}

bool filter_compile_ordered(struct task *t, const struct phase *phase, struct buf *program)
{
	for (const struct syscall_rule *rule = phase->syscalls; rule->names; rule++) {
		for (char *rest = task_strdup(t, rule->names), *name;
		     (name = strsep(&rest, " "));) {
			const int number = resolve(name);

			if (number == __NR_SCMP_ERROR)
				return fail(t, E_POLICY_FAILED, "libseccomp does not know %s",
					    name);
			if (number >= 0)
				emit_row(program, number, rule);
		}
	}
	return true;
}

bool filter_load_ordered(struct task *t, struct buf *program, int *asked)
{
	emit(program, BPF_RET | BPF_K, 0, SECCOMP_RET_ALLOW);
	const struct sock_fprog filter = { (uint16_t)(program->len / sizeof(struct sock_filter)),
					   (void *)program->data };
	const unsigned long flags = asked ? SECCOMP_FILTER_FLAG_NEW_LISTENER | WAIT_KILLABLE : 0;
	long result = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &filter);

	if (result < 0 && errno == EINVAL)
		result = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
				 flags & ~(unsigned long)WAIT_KILLABLE, &filter);
	if (asked)
		*asked = (int)result;
	return result >= 0 ||
	       fail(t, E_POLICY_FAILED, "cannot load the seccomp filter: %s",
		    errno == EBUSY ? "another program already answers for this one's system calls"
				   : strerror(errno));
}
