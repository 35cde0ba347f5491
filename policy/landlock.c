#include "policy/landlock.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	QUERY_VERSION = 1,
	RULE_PATH_BENEATH = 1,
	SCOPE_SIGNAL = 1 << 1,
	FILE_RIGHTS = RIGHT_EXECUTE | RIGHT_WRITE_FILE | RIGHT_READ_FILE | RIGHT_TRUNCATE,
};

struct ruleset_attributes {
	uint64_t handled_fs;
	uint64_t handled_net;
	uint64_t scoped;
};

struct path_beneath {
	uint64_t rights;
	int32_t fd;
} __attribute__((packed));

int landlock_abi(void)
{
	static int abi = -1;

	if (abi < 0) {
		const long version = syscall(SYS_landlock_create_ruleset, NULL, 0L, QUERY_VERSION);

		abi = version < 0 ? 0 : (int)version;
	}
	return abi;
}

static uint64_t handled_rights(void)
{
	const int abi = landlock_abi();

	return (RIGHT_REFER - 1) | (abi >= 2 ? RIGHT_REFER : 0) | (abi >= 3 ? RIGHT_TRUNCATE : 0);
}

bool landlock_begin(struct task *t, int *ruleset)
{
	const struct ruleset_attributes attributes = {
		.handled_fs = handled_rights(),
		.scoped = landlock_abi() >= 6 ? SCOPE_SIGNAL : 0,
	};

	*ruleset = (int)syscall(SYS_landlock_create_ruleset, &attributes, sizeof(attributes), 0);
	return *ruleset >= 0 ||
	       fail(t, E_POLICY_FAILED, "cannot create a Landlock ruleset: %s", strerror(errno));
}

bool landlock_allow(struct task *t, int ruleset, const char *path, uint64_t rights)
{
	AUTO_FD int fd = open(path, O_PATH | O_CLOEXEC);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) != 0)
		return true;
	const struct path_beneath rule = {
		.rights = rights & handled_rights() & (S_ISDIR(status.st_mode) ? ~0U : FILE_RIGHTS),
		.fd = fd,
	};

	return syscall(SYS_landlock_add_rule, ruleset, RULE_PATH_BENEATH, &rule, 0) == 0 ||
	       fail(t, E_POLICY_FAILED, "cannot add a Landlock rule for %s: %s", path,
		    strerror(errno));
}

bool landlock_enforce(struct task *t, int ruleset)
{
	return syscall(SYS_landlock_restrict_self, ruleset, 0) == 0 ||
	       fail(t, E_POLICY_FAILED, "cannot enter a Landlock domain: %s", strerror(errno));
}
