#include "policy/enforce/question.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "ipc/base/path.h"
#include "ipc/base/text.h"

bool question_receive(int filter, struct question *q)
{
	struct seccomp_notif notice = { 0 };

	if (ioctl(filter, SECCOMP_IOCTL_NOTIF_RECV, &notice) != 0)
		return false;
	*q = (struct question){ filter, notice.id, (pid_t)notice.pid, notice.data.nr };
	memcpy(q->args, notice.data.args, sizeof(q->args));
	return true;
}

bool question_is_open(const struct question *q)
{
	return ioctl(q->filter, SECCOMP_IOCTL_NOTIF_ID_VALID, &q->id) == 0;
}

char *question_proc_path(const struct question *q, const char *name, int number)
{
	return number < 0 ? xasprintf("/proc/%d/%s", q->thread, name)
			  : xasprintf("/proc/%d/%s/%d", q->thread, name, number);
}

const char *question_path(struct task *t, const struct question *q, int dir, const char *given)
{
	static const char self[] = "/proc/self/";
	AUTO_FREE char *base = question_proc_path(q, dir < 0 ? "cwd" : "fd", dir);

	if (text_starts(given, self))
		return task_printf(t, "/proc/%d/%s", q->thread, given + strlen(self));
	return given[0] == '/' ? task_strdup(t, given) : path_join(t, base, given);
}

ssize_t question_read(const struct question *q, uint64_t address, void *out, size_t len)
{
	AUTO_FREE char *path = question_proc_path(q, "mem", -1);
	AUTO_FD int memory = open(path, O_RDONLY | O_CLOEXEC);
	const ssize_t got = memory < 0 ? -1 : pread(memory, out, len, (off_t)address);

	if (got < 0 && memory >= 0)
		errno = EFAULT;
	return got;
}

void question_answer(const struct question *q, int value, int error)
{
	struct seccomp_notif_resp reply = { q->id, error ? 0 : value, -error, 0 };

	ioctl(q->filter, SECCOMP_IOCTL_NOTIF_SEND, &reply);
}

void question_continue(const struct question *q)
{
	struct seccomp_notif_resp reply = { q->id, 0, 0, SECCOMP_USER_NOTIF_FLAG_CONTINUE };

	ioctl(q->filter, SECCOMP_IOCTL_NOTIF_SEND, &reply);
}

int question_give(const struct question *q, int fd, int number, bool close_on_exec)
{
	struct seccomp_notif_addfd request = {
		.id = q->id,
		.flags = number < 0 ? 0 : (uint32_t)SECCOMP_ADDFD_FLAG_SETFD,
		.srcfd = (uint32_t)fd,
		.newfd = number < 0 ? 0 : (uint32_t)number,
		.newfd_flags = close_on_exec ? O_CLOEXEC : 0,
	};

	return ioctl(q->filter, SECCOMP_IOCTL_NOTIF_ADDFD, &request);
}
