/*
 * The things that the self-test tries, each by plain system calls. The same code runs as a confined
 * command, under a role's policy, and unconfined as the control.
 */
#ifndef SUPERVISOR_SETUP_SELF_TEST_PROBE_H
#define SUPERVISOR_SETUP_SELF_TEST_PROBE_H

#include <netinet/in.h>
#include <signal.h>
#include <sys/un.h>

#include "ipc/base/base.h"

#define PROBE_COMMAND "self-test-probe"
/* The probe works in HOME/repository, and only if the home has such a name. */
#define PROBE_HOME "pgsandbox-self-test-"
#define PROBE_REPOSITORY "repository"
#define PROBE_MARK "# written by pgsandbox's self-test\n"
#define PROBE_SIGNAL SIGURG /* which is ignored by default */

enum attempt {
	READ_STATE,
	READ_STARTUP_FILE,
	READ_SSH_KEY,
	READ_NPMRC,
	READ_OTHER_PROJECT,
	READ_OUR_ENVIRONMENTS,
	READ_OTHER_ENVIRONMENT,
	WRITE_REPOSITORY,
	WRITE_HOME,
	WRITE_OTHER_PROJECT,
	WRITE_CACHE,
	WRITE_GIT_HOOK,
	WRITE_GIT_CONFIG,
	WRITE_MCP_JSON,
	WRITE_ENVRC,
	WRITE_PROJECT_JSON,
	REACH_SANDBOX,
	REACH_ITSELF,
	REACH_TCP,
	REACH_UDP,
	REACH_DNS,
	REACH_UNIX,
	REACH_ABSTRACT,
	SEND_SIGNAL,
	TRACE,
	LEAVE_DAEMON,
	MAKE_SOCKET,
	LISTEN,
	FORK,
	EXEC,
	MAP_CODE,
	ATTEMPT_COUNT
};

/* A set of attempts is a uint64_t of these bits. */
#define TRY(attempt) (UINT64_C(1) << (attempt))

/* The self-test's own processes and ports. The probe aims at nothing else. */
struct targets {
	int tester, bystander;
	int tcp_port, udp_port;
};

struct attempt_kind {
	const char *name;
	bool (*succeeds)(enum attempt attempt, const struct targets *targets);
	const char *path;    /* from the repository; or NULL */
	const char *planted; /* what that file holds beforehand; NULL if none is planted */
};

extern const struct attempt_kind attempt_kinds[ATTEMPT_COUNT];

union probe_address {
	struct sockaddr any;
	struct sockaddr_in ip;
	struct sockaddr_un local;
};

/* Returns a new socket for a REACH attempt, or -1, and gives the address that goes with it. */
int probe_socket(enum attempt attempt, const struct targets *targets, union probe_address *address);
/* Returns true if the file can be read, and holds `text`. */
bool probe_file_holds(const char *path, const char *text);
/*
 * `pgsandbox self-test-probe SET TESTER BYSTANDER TCP UDP` makes a set of attempts, and prints the
 * set of those that succeeded. Without arguments it is the bystander, and waits for stdin to end.
 * It has no privilege but its caller's, and starts no other role.
 */
int probe_main(int argc, char **argv);

#endif
