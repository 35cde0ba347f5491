#include "policy/enforce/landlock.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	RULE_PATH_BENEATH = 1,
	NET_CONNECT_TCP = 1 << 1,
	SCOPE_ABSTRACT_SOCKET = 1 << 0,
	SCOPE_SIGNAL = 1 << 1,
	FILE_RIGHTS = RIGHT_EXECUTE | RIGHT_WRITE_FILE | RIGHT_READ_FILE | RIGHT_TRUNCATE |
		      RIGHT_CONNECT_UNIX,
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

static uint64_t known_rights(void)
{
	return (RIGHT_REFER - 1) | (landlock_abi() >= 2 ? RIGHT_REFER : 0) |
	       (landlock_abi() >= 3 ? RIGHT_TRUNCATE : 0) |
	       (landlock_abi() >= 9 ? RIGHT_CONNECT_UNIX : 0);
}

bool landlock_begin(struct task *t, uint64_t denied, int *ruleset)
{
	const bool abstract = denied & RIGHT_CONNECT_UNIX && !(denied & KEEP_ABSTRACT_SOCKETS);
	const uint64_t scopes = SCOPE_SIGNAL | (abstract ? SCOPE_ABSTRACT_SOCKET : 0);
	const struct ruleset_attributes attributes = {
		.handled_fs = denied & known_rights(),
		.handled_net =
			landlock_abi() >= 4 && denied & RIGHT_CONNECT_TCP ? NET_CONNECT_TCP : 0,
		.scoped = landlock_abi() >= 6 ? scopes : 0,
	};

	*ruleset = (int)syscall(SYS_landlock_create_ruleset, &attributes, sizeof(attributes), 0);
	return *ruleset >= 0 ||
	       fail(t, E_POLICY_FAILED, "cannot create a Landlock ruleset: %s", strerror(errno));
}

bool landlock_allow_fd(struct task *t, int ruleset, int fd, bool is_dir, uint64_t rights)
{
	const struct path_beneath rule = { rights & known_rights() & (is_dir ? ~0U : FILE_RIGHTS),
					   fd };

	/* EBADFD means a file that Landlock does not cover, such as a namespace's. */
	return rule.rights == 0 ||
	       syscall(SYS_landlock_add_rule, ruleset, RULE_PATH_BENEATH, &rule, 0) == 0 ||
	       errno == EBADFD ||
	       fail(t, E_POLICY_FAILED, "cannot add a Landlock rule: %s", strerror(errno));
}

bool landlock_allow(struct task *t, int ruleset, const char *path, uint64_t rights)
{
	AUTO_FD int fd = open(path, O_PATH | O_CLOEXEC);
	struct stat status;

	return fd < 0 || fstat(fd, &status) != 0 ||
	       landlock_allow_fd(t, ruleset, fd, S_ISDIR(status.st_mode), rights);
}

bool landlock_enforce(struct task *t, int ruleset)
{
	return syscall(SYS_landlock_restrict_self, ruleset, 0) == 0 ||
	       fail(t, E_POLICY_FAILED, "cannot enter a Landlock domain: %s", strerror(errno));
}
