/* The program starts here as the supervisor, which seals the secrets and forks the others. */
#include <fcntl.h>
#include <malloc.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "ipc/args/agent.h"
#include "ipc/base/log.h"
#include "ipc/base/text.h"
#include "ipc/wire/launch_limits.h"
#include "policy/enforce/policy.h"
#include "supervisor/agent_proxy.h"
#include "supervisor/front/client/telemetry.h"
#include "supervisor/intake.h"
#include "supervisor/setup/self_test/probe.h"
#include "supervisor/supervise.h"
#include "workers/exec/main.h"

#ifdef __SANITIZE_ADDRESS__
const char *__asan_default_options(void);

/*
 * The leak checker needs ptrace. The cap on one allocation stands in for RLIMIT_DATA. Colours and
 * symbols take calls that the filters forbid, which would cut a report short; use addr2line.
 */
const char *__asan_default_options(void)
{
	return "detect_leaks=0:allocator_may_return_null=1:max_allocation_size_mb=200:"
	       "color=never:symbolize=0";
}
#endif

#ifdef __SANITIZE_THREAD__
const char *__tsan_default_options(void);

/* The first race ends the process, so that a test fails even if it does not read stderr. */
const char *__tsan_default_options(void)
{
	return "halt_on_error=1:atexit_sleep_ms=0:allocator_may_return_null=1:"
	       "color=never:symbolize=0";
}
#endif

/* Opens /dev/null on a closed stdin, stdout or stderr, so that no channel gets that number. */
static void open_standard_descriptors(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd)
			_exit(1);
}

/* Initialises json-c and malloc now, so that no confined child needs those system calls. */
static void prepare_libraries(void)
{
	AUTO_JSON json_object *first = json_new_object();

	put_bool(first, "seeds the hash function", true);
	/* More arenas make malloc read /proc; a fixed threshold returns large buffers at once. */
	mallopt(M_ARENA_MAX, 1);
	mallopt(M_MMAP_THRESHOLD, (int)KIB(256));
	/* Without this the heap shrinks after each result, and is faulted in again for the next. */
	mallopt(M_TRIM_THRESHOLD, (int)MIB(1));
}

static bool asks_for_help(char *const *argv)
{
	for (; *argv && !text_equal(*argv, "--"); argv++)
		if (text_equal(*argv, "--help") || text_equal(*argv, "-h"))
			return true;
	return false;
}

/*
 * Ends a program that would otherwise report a bad destination only at its first command. That
 * includes setup, which stores the flag. A single tool call reports it in its envelope.
 */
static void check_destinations(const struct intake *intake)
{
	AUTO_TASK struct task t = task_new();

	if (asks_for_help(intake->argv))
		return;
	if ((intake->is_server || intake->with_database || launch_limits.agent.may_run ||
	     (text_equal(intake->argv[1], "setup") && launch_limits.allowed_network)) &&
	    !exec_check_destinations(&t))
		die("%s%s%s", t.error.message, t.error.hint ? ". " : "",
		    t.error.hint ? t.error.hint : "");
}

int main(int argc, char **argv)
{
	AUTO_TASK struct task t = task_new();
	struct intake intake;

	open_standard_descriptors();
	if (argc < 1 || getauxval(AT_SECURE))
		die("refusing to run set-uid, with file capabilities, or without a name");
	if (text_equal(argv[1], PROBE_COMMAND))
		_exit(probe_main(argc - 2, argv + 2));
	if (text_equal(argv[1], AGENT_PROXY_COMMAND) && argv[2])
		agent_proxy_exec(argv + 2);
	if (!policy_enter(&t, ROLE_SUPERVISOR, NULL))
		die("%s", t.error.message);
	intake_secrets(&intake, argc, argv);
	policy_read_settings();
	log_read_settings();
	check_destinations(&intake);
	if (intake.is_server)
		log_never_block();
	telemetry_prepare(intake.has_url_flag);
	prepare_libraries();
	/* Nothing is buffered, and the libraries' destructors would only delay the caller. */
	_exit(supervise(&intake));
}
