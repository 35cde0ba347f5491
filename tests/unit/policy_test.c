/* Each denial is tried in a child under the real policy, and first without it as the control. */
#include "tests/unit/unit.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "ipc/wire/launch_limits.h"
#include "policy/enforce/landlock.h"
#include "policy/enforce/policy.h"

/* Says whether the attempt worked. */
typedef bool probe(void);

enum {
	WORKED = 0,
	DENIED = 50,
	NOT_CONFINED = 51,
	NO_POLICY = ROLE_COUNT
};

static pid_t own_pid;
static int spare_socket, spare_file, spare_pair[2];
static const struct sockaddr_un listener = { AF_UNIX, "listener" };
static const char *granted_socket = "listener";

static bool read_file(void)
{
	return open("outside", O_RDONLY) >= 0;
}

static bool write_file(void)
{
	return open("outside", O_WRONLY) >= 0;
}

static bool write_state(void)
{
	return open("state/new", O_WRONLY | O_CREAT, 0600) >= 0;
}

static bool create_in_state(void)
{
	unlinkat(AT_FDCWD, "state/fresh", 0);
	return open("state/fresh", O_WRONLY | O_CREAT | O_EXCL, 0600) >= 0;
}

static bool create_file(void)
{
	unlinkat(AT_FDCWD, "fresh", 0);
	return open("fresh", O_WRONLY | O_CREAT | O_EXCL, 0600) >= 0;
}

static bool read_state(void)
{
	return open("state/record", O_RDONLY) >= 0;
}

static bool change_mode(void)
{
	return chmod("outside", 0600) == 0;
}

static bool open_socket(void)
{
	return socket(AF_INET, SOCK_STREAM, 0) >= 0;
}

static bool connect_socket(void)
{
	return connect(spare_socket, (const struct sockaddr *)&listener, sizeof(listener)) == 0;
}

/* On TCP this flag connects. On a connected Unix socket it does nothing, unless it is filtered. */
static bool send_fast_open(void)
{
	struct iovec byte = { &own_pid, 1 };

	return sendto(spare_pair[0], "", 1, MSG_FASTOPEN, NULL, 0) == 1 ||
	       sendmsg(spare_pair[0], &(struct msghdr){ .msg_iov = &byte, .msg_iovlen = 1 },
		       MSG_FASTOPEN) == 1;
}

static bool aim_signals(void)
{
	return fcntl(spare_socket, F_SETOWN, own_pid) == 0;
}

static bool listen_socket(void)
{
	return bind(spare_socket, (const struct sockaddr *)&listener, sizeof(sa_family_t)) == 0;
}

static bool wait_for_clients(void)
{
	return accept4(-1, NULL, NULL, 0) < 0 && errno == EBADF;
}

static bool fork_process(void)
{
	const long pid = syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);

	if (pid == 0)
		_exit(0);
	return pid > 0;
}

static bool run_program(void)
{
	execl("/bin/true", "true", NULL);
	return false;
}

static bool send_signal(void)
{
	return kill(own_pid, 0) == 0;
}

static bool read_memory(void)
{
	char copy = 0;
	const struct iovec to = { &copy, 1 }, from = { &own_pid, 1 };

	return syscall(SYS_process_vm_readv, own_pid, &to, 1L, &from, 1L, 0L) == 1;
}

static bool map_code(void)
{
	return mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) !=
	       MAP_FAILED;
}

static bool become_traceable(void)
{
	return prctl(PR_SET_DUMPABLE, 1L, 0L, 0L, 0L) == 0;
}

static bool accept_connections(void)
{
	return listen_socket() && listen(spare_socket, 1) == 0;
}

static bool truncate_file(void)
{
	return truncate("outside", 0) == 0;
}

/* In the test's own temporary directory. */
static void set_scene(void)
{
	const int server = socket(AF_UNIX, SOCK_STREAM, 0);

	assert_int_equal(mkdir("state", 0700), 0);
	assert_int_equal(mkdir("data", 0700), 0);
	assert_int_equal(close(creat("outside", 0600)), 0);
	assert_int_equal(close(creat("state/record", 0600)), 0);
	assert_int_equal(bind(server, (const struct sockaddr *)&listener, sizeof(listener)), 0);
	assert_int_equal(listen(server, 16), 0);
}

/* The child's wait status. */
static int attempt(int role, const char *phase, probe *try)
{
	const struct path_binding bindings[] = { { "$SOCKETS", granted_socket },
						 { "$STATE_DIRECTORY", "state" },
						 { "$PROJECT_DIRECTORY", "state" },
						 { "$DATA_DIRECTORY", "data" },
						 { 0 } };
	const pid_t child = fork();
	int status = 0;

	if (child == 0) {
		struct task t = task_new();

		own_pid = getpid();
		spare_socket = socket(AF_UNIX, SOCK_STREAM, 0);
		spare_file = open("outside", O_RDONLY);
		socketpair(AF_UNIX, SOCK_STREAM, 0, spare_pair);
		signal(SIGSYS, SIG_DFL);
		if (role != NO_POLICY && (!policy_enter(&t, (enum role)role, bindings) ||
					  (phase && !policy_tighten(&t, (enum role)role, phase))))
			_exit(NOT_CONFINED);
		_exit(try() ? WORKED : DENIED);
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	return status;
}

static void assert_denied(enum role role, const char *phase, probe *const *probes)
{
	set_scene();
	for (size_t i = 0; probes[i]; i++) {
		print_message("probe %zu\n", i);
		assert_int_equal(attempt(NO_POLICY, NULL, probes[i]), W_EXITCODE(WORKED, 0));
		assert_int_equal(attempt((int)role, phase, probes[i]), W_EXITCODE(DENIED, 0));
	}
}

#define PROBES(...) ((probe *const[]){ __VA_ARGS__, NULL })
#define NOBODY_MAY \
	change_mode, aim_signals, listen_socket, fork_process, run_program, send_signal, \
		read_memory, become_traceable

TEST(front_has_no_files_sockets_or_processes)
{
	assert_denied(ROLE_FRONT, NULL,
		      PROBES(NOBODY_MAY, read_file, write_file, read_state, open_socket,
			     connect_socket, map_code, send_fast_open));
}

TEST(front_over_http_gains_only_its_clients)
{
	assert_int_not_equal(attempt(ROLE_FRONT, NULL, wait_for_clients), 0);
	launch_limits.over_http = true;
	assert_int_equal(attempt(ROLE_FRONT, NULL, wait_for_clients), 0);
	assert_denied(ROLE_FRONT, NULL,
		      PROBES(NOBODY_MAY, read_file, write_file, read_state, open_socket,
			     connect_socket, map_code, send_fast_open));
	launch_limits.over_http = false;
}

TEST(admin_runs_nothing)
{
	assert_denied(ROLE_ADMIN, NULL, PROBES(NOBODY_MAY));
	assert_int_equal(attempt(ROLE_ADMIN, NULL, open_socket), 0);
}

TEST(admin_has_only_the_state_directory)
{
	if (landlock_abi() == 0)
		SKIP("this kernel has no Landlock");
	assert_denied(ROLE_ADMIN, NULL, PROBES(read_file, write_file));
	assert_int_equal(attempt(ROLE_ADMIN, NULL, read_state), 0);
	assert_int_equal(attempt(ROLE_ADMIN, NULL, write_state), 0);
}

TEST(sql_runs_nothing_while_it_connects)
{
	assert_denied(ROLE_SQL, NULL, PROBES(NOBODY_MAY));
	assert_int_equal(attempt(ROLE_SQL, NULL, connect_socket), 0);
}

TEST(sql_never_sees_the_users_files)
{
	if (landlock_abi() == 0)
		SKIP("this kernel has no Landlock");
	assert_denied(ROLE_SQL, NULL, PROBES(read_file, write_file, read_state, write_state));
}

TEST(sql_has_no_files_or_sockets_once_connected)
{
	assert_denied(ROLE_SQL, "session",
		      PROBES(NOBODY_MAY, read_file, write_file, read_state, open_socket,
			     connect_socket, map_code, send_fast_open));
}

TEST(repo_opens_no_file_that_exists)
{
	assert_denied(ROLE_REPO, "write",
		      PROBES(NOBODY_MAY, read_file, write_file, read_state, open_socket,
			     connect_socket, map_code));
	assert_int_equal(attempt(ROLE_REPO, "write", create_in_state), 0);
}

TEST(repo_writes_only_in_the_project_directory)
{
	if (landlock_abi() == 0)
		SKIP("this kernel has no Landlock");
	assert_denied(ROLE_REPO, "write", PROBES(create_file));
}

TEST(repo_writes_nothing_when_it_only_reads)
{
	assert_denied(ROLE_REPO, "read",
		      PROBES(NOBODY_MAY, read_file, read_state, create_file, create_in_state,
			     open_socket, connect_socket, map_code));
}

TEST(repo_writes_nothing_when_it_hashes)
{
	assert_denied(ROLE_REPO, "hash",
		      PROBES(NOBODY_MAY, write_file, create_file, create_in_state, open_socket,
			     connect_socket, map_code));
}

static bool open_local_socket(void)
{
	return socket(AF_UNIX, SOCK_STREAM, 0) >= 0;
}

/* Unlike a stream's, either end could then be aimed at any datagram socket. */
static bool open_datagram_pair(void)
{
	return socketpair(AF_UNIX, SOCK_DGRAM, 0, spare_pair) == 0;
}

/* A descriptor that is open only for reading is enough to change all but a file's content. */
static bool change_mode_of_open_file(void)
{
	return fchmod(spare_file, 0600) == 0;
}

static bool change_owner(void)
{
	return fchown(spare_file, geteuid(), getegid()) == 0 ||
	       chown("outside", geteuid(), getegid()) == 0;
}

static bool change_times(void)
{
	return futimens(spare_file, NULL) == 0 || utimensat(AT_FDCWD, "outside", NULL, 0) == 0;
}

/* Some file systems have no attributes or flags. That they answer shows that the call got by. */
static bool reached_file_system(int status)
{
	return status == 0 || errno == EOPNOTSUPP || errno == ENOTTY;
}

static bool set_attribute(void)
{
	return reached_file_system(fsetxattr(spare_file, "user.a", "", 0, 0)) ||
	       reached_file_system(setxattr("outside", "user.a", "", 0, 0)) ||
	       reached_file_system(lsetxattr("outside", "user.a", "", 0, 0));
}

static bool set_file_flags(void)
{
	int flags = 0;

	ioctl(spare_file, FS_IOC_GETFLAGS, &flags);
	return reached_file_system(ioctl(spare_file, FS_IOC_SETFLAGS, &flags));
}

static bool truncate_by_opening(void)
{
	return open("outside", O_RDONLY | O_TRUNC) >= 0;
}

TEST(dump_is_only_a_client)
{
	assert_denied(ROLE_DUMP, NULL,
		      PROBES(accept_connections, listen_socket, open_datagram_pair, aim_signals,
			     send_signal, read_memory, become_traceable));
	assert_int_equal(attempt(ROLE_DUMP, NULL, connect_socket), 0);
	assert_int_equal(attempt(ROLE_DUMP, NULL, fork_process), 0);
}

TEST(dump_changes_no_file)
{
	assert_denied(ROLE_DUMP, NULL,
		      PROBES(change_mode, change_mode_of_open_file, change_owner, change_times,
			     set_attribute, set_file_flags, truncate_file, truncate_by_opening,
			     write_file, create_file));
}

TEST(dump_has_no_unix_sockets_over_tcp)
{
	assert_denied(ROLE_DUMP, "no-sockets", PROBES(open_local_socket, open_datagram_pair));
	assert_int_equal(attempt(ROLE_DUMP, "no-sockets", open_socket), 0);
	assert_int_equal(attempt(ROLE_DUMP, NULL, open_local_socket), 0);
}

TEST(what_parses_a_dump_reaches_no_server)
{
	assert_denied(ROLE_DUMP, "offline", PROBES(open_socket, open_local_socket, connect_socket));
}

static struct sockaddr_un abstract_listener;

static bool connect_abstract_socket(void)
{
	return connect(spare_socket, (const struct sockaddr *)&abstract_listener,
		       sizeof(abstract_listener)) == 0;
}

TEST(dump_reaches_only_its_own_unix_socket)
{
	if (landlock_abi() < 9)
		SKIP("Landlock knows sockets' paths from ABI 9");
	const int server = socket(AF_UNIX, SOCK_STREAM, 0);

	abstract_listener.sun_family = AF_UNIX;
	snprintf(abstract_listener.sun_path + 1, 32, "policy_test.%d", getpid());
	assert_int_equal(bind(server, (const struct sockaddr *)&abstract_listener,
			      sizeof(abstract_listener)),
			 0);
	assert_int_equal(listen(server, 16), 0);
	granted_socket = "state/record";
	assert_denied(ROLE_DUMP, NULL, PROBES(connect_socket, connect_abstract_socket));
	granted_socket = "@postgres";
	assert_int_equal(attempt(ROLE_DUMP, NULL, connect_abstract_socket), 0);
	assert_int_equal(attempt(ROLE_DUMP, NULL, connect_socket), W_EXITCODE(DENIED, 0));
	granted_socket = "listener";
	assert_int_equal(attempt(ROLE_DUMP, NULL, connect_socket), 0);
}

TEST(dump_has_no_files_and_no_other_programs)
{
	if (landlock_abi() == 0)
		SKIP("this kernel has no Landlock");
	assert_denied(
		ROLE_DUMP, NULL,
		PROBES(read_file, write_file, create_file, read_state, write_state, run_program));
}

TEST(net_writes_no_file_and_runs_nothing)
{
	assert_denied(ROLE_NET, NULL,
		      PROBES(NOBODY_MAY, write_file, create_file, write_state, truncate_file,
			     open_local_socket, open_datagram_pair));
	assert_int_equal(attempt(ROLE_NET, NULL, open_socket), 0);
}

TEST(net_never_sees_the_state_or_the_users_files)
{
	if (landlock_abi() == 0)
		SKIP("this kernel has no Landlock");
	assert_denied(ROLE_NET, NULL, PROBES(read_file, read_state));
}

TEST(net_is_cut_off_where_it_reads_the_configuration)
{
	assert_denied(ROLE_NET, "consent",
		      PROBES(NOBODY_MAY, read_file, read_state, open_socket, connect_socket,
			     map_code, send_fast_open));
}

TEST(lease_worker_only_reads_requests)
{
	assert_denied(
		ROLE_LEASE, NULL,
		PROBES(NOBODY_MAY, read_file, read_state, open_socket, connect_socket, map_code));
}

TEST(observer_only_connects)
{
	assert_denied(ROLE_OBSERVER, NULL, PROBES(NOBODY_MAY));
	assert_int_equal(attempt(ROLE_OBSERVER, NULL, connect_socket), 0);
}

TEST(resolver_only_asks_name_servers)
{
	assert_denied(ROLE_RESOLVER, NULL,
		      PROBES(NOBODY_MAY, write_file, create_file, write_state, truncate_file,
			     truncate_by_opening, open_local_socket, open_datagram_pair));
	assert_int_equal(attempt(ROLE_RESOLVER, NULL, open_socket), 0);
}

TEST(resolver_never_sees_the_state_or_the_users_files)
{
	if (landlock_abi() == 0)
		SKIP("this kernel has no Landlock");
	assert_denied(ROLE_RESOLVER, NULL, PROBES(read_file, read_state));
}

static bool write_descriptor(void)
{
	return write(spare_pair[0], "", 1) == 1;
}

/* The role's first phase is for a child of its own, so this one is entered directly. */
static probe *outer_probe;

static bool as_outer_exec(void)
{
	struct task t = task_new();

	if (prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) != 0 ||
	    !policy_tighten(&t, ROLE_EXEC, "wait"))
		_exit(NOT_CONFINED);
	return outer_probe();
}

TEST(outer_exec_only_waits_and_cleans_up)
{
	set_scene();
	for (probe *const *one = PROBES(write_file, create_file, truncate_file, truncate_by_opening,
					open_socket, connect_socket, fork_process, run_program,
					read_memory, map_code, become_traceable);
	     *one; one++) {
		outer_probe = *one;
		assert_int_equal(attempt(NO_POLICY, NULL, *one), W_EXITCODE(WORKED, 0));
		assert_int_equal(attempt(NO_POLICY, NULL, as_outer_exec), W_EXITCODE(DENIED, 0));
	}
	outer_probe = send_signal;
	assert_int_equal(attempt(NO_POLICY, NULL, as_outer_exec), W_EXITCODE(WORKED, 0));
}

TEST(inspect_has_no_files_sockets_or_processes)
{
	assert_denied(ROLE_INSPECT, NULL,
		      PROBES(NOBODY_MAY, read_file, write_file, create_file, truncate_file,
			     read_state, open_socket, open_local_socket, open_datagram_pair,
			     connect_socket, map_code, write_descriptor, send_fast_open));
}

static bool create_in_data(void)
{
	return open("data/new", O_RDWR | O_CREAT | O_TRUNC, 0600) >= 0;
}

static bool link_into_data(void)
{
	unlink("data/link");
	return symlink("../outside", "data/link") == 0 || link("outside", "data/link") == 0;
}

static bool set_limit(void)
{
	return setrlimit(RLIMIT_LOCKS, &(struct rlimit){ 1, 1 }) == 0;
}

/* In these three the filter may report success, so they look at the effect. */
static bool has_connected(void)
{
	struct sockaddr_un peer;

	return connect_socket() && getpeername(spare_socket, (struct sockaddr *)&peer,
					       &(socklen_t){ sizeof(peer) }) == 0;
}

static bool has_listened(void)
{
	int listens = 0;

	return accept_connections() &&
	       getsockopt(spare_socket, SOL_SOCKET, SO_ACCEPTCONN, &listens,
			  &(socklen_t){ sizeof(listens) }) == 0 &&
	       listens;
}

static bool has_changed_times(void)
{
	const struct timespec times[2] = { { own_pid, 0 }, { own_pid, 0 } };
	struct stat status;

	return utimensat(AT_FDCWD, "outside", times, 0) == 0 && stat("outside", &status) == 0 &&
	       status.st_mtime == own_pid;
}

TEST(dedicated_aims_no_socket_and_keeps_its_mark)
{
	assert_denied(ROLE_DEDICATED, NULL,
		      PROBES(has_connected, has_listened, open_local_socket, open_datagram_pair,
			     aim_signals, set_limit, read_memory, become_traceable, change_mode,
			     change_mode_of_open_file, change_owner, has_changed_times,
			     set_attribute, set_file_flags));
	assert_int_equal(attempt(ROLE_DEDICATED, NULL, fork_process), 0);
}

TEST(dedicated_has_only_its_data_directory)
{
	if (landlock_abi() < LANDLOCK_TRUNCATE_ABI)
		SKIP("Landlock guards truncation from ABI 3");
	assert_denied(ROLE_DEDICATED, NULL,
		      PROBES(read_file, write_file, create_file, truncate_file, truncate_by_opening,
			     read_state, write_state, link_into_data, run_program));
	assert_int_equal(attempt(ROLE_DEDICATED, NULL, create_in_data), 0);
}

TEST(an_unlisted_call_can_be_made_fatal)
{
	setenv("PGSANDBOX_SECCOMP", "kill", 1);
	policy_read_settings();
	const int status = attempt(ROLE_FRONT, NULL, open_socket);

	assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGSYS);
}

TEST(verbs_are_accepted_only_from_their_role)
{
	assert_true(policy_accepts(ROLE_SUPERVISOR, ROLE_ADMIN, VERB_CLAIM_WORKER));
	assert_false(policy_accepts(ROLE_SUPERVISOR, ROLE_FRONT, VERB_CLAIM_WORKER));
	assert_false(policy_accepts(ROLE_SUPERVISOR, ROLE_FRONT, VERB_START_CLUSTER_HELPER));
	assert_false(policy_accepts(ROLE_ADMIN, ROLE_FRONT, VERB_RUN_SQL));
	assert_false(policy_accepts(ROLE_ADMIN, ROLE_SQL, VERB_DELETE));
	assert_false(policy_accepts(ROLE_SQL, ROLE_FRONT, VERB_CREDENTIAL));
	assert_false(policy_accepts(ROLE_SQL, ROLE_FRONT, VERB_SOURCE_CREDENTIAL));
	assert_false(policy_accepts(ROLE_SQL, ROLE_FRONT, VERB_WRITE_CREDENTIAL));
	assert_false(policy_accepts(ROLE_DUMP, ROLE_FRONT, VERB_DUMP));
	assert_false(policy_accepts(ROLE_ADMIN, ROLE_DUMP, VERB_DELETE));
	assert_false(policy_accepts(ROLE_SUPERVISOR, ROLE_FRONT, VERB_START_INSTALLER));
	assert_false(policy_accepts(ROLE_INSTALL, ROLE_FRONT, VERB_INSTALL_PACKAGE));
	assert_false(policy_accepts(ROLE_ADMIN, ROLE_INSTALL, VERB_DELETE));
	assert_true(policy_accepts(ROLE_RESOLVER, ROLE_EXEC, VERB_CHECK_ADDRESS));
	assert_false(policy_accepts(ROLE_RESOLVER, ROLE_FRONT, VERB_CHECK_ADDRESS));
	assert_true(policy_accepts(ROLE_NET, ROLE_SETUP, VERB_FETCH));
	assert_false(policy_accepts(ROLE_NET, ROLE_FRONT, VERB_FETCH));
	assert_true(policy_accepts(ROLE_NET, ROLE_FRONT, VERB_POST));
	assert_false(policy_accepts(ROLE_NET, ROLE_SETUP, VERB_POST));
	assert_false(policy_accepts(ROLE_SETUP, ROLE_NET, VERB_POST_DATA));
}

TEST(variables_are_kept_by_whole_name_or_prefix)
{
	assert_true(policy_keeps_variable(ROLE_ADMIN, "HOME=/x"));
	assert_true(policy_keeps_variable(ROLE_ADMIN, "PGSANDBOX_HOME=/x"));
	assert_false(policy_keeps_variable(ROLE_ADMIN, "HOMEPAGE=x"));
	assert_false(policy_keeps_variable(ROLE_ADMIN, "PGHOST=x"));
	assert_false(policy_keeps_variable(ROLE_SQL, "HOME=/x"));
	assert_false(policy_keeps_variable(ROLE_DUMP, "PGSANDBOX_SOURCE_A_URL=x"));
	assert_true(policy_keeps_variable(ROLE_REPO, "A=17.2-alpine"));
	assert_false(policy_keeps_variable(ROLE_REPO, "A=1234"));
	assert_false(policy_keeps_variable(ROLE_REPO, "A=17-secret"));
	assert_false(policy_keeps_variable(ROLE_REPO, "A=secret=17"));
	assert_true(policy_keeps_name(ROLE_REPO, "A=secret"));
	assert_false(policy_keeps_name(ROLE_SQL, "A=secret"));
}

TEST_MAIN(cmocka_unit_test(front_has_no_files_sockets_or_processes),
	  cmocka_unit_test(front_over_http_gains_only_its_clients),
	  cmocka_unit_test(admin_runs_nothing),
	  cmocka_unit_test(admin_has_only_the_state_directory),
	  cmocka_unit_test(sql_runs_nothing_while_it_connects),
	  cmocka_unit_test(sql_never_sees_the_users_files),
	  cmocka_unit_test(sql_has_no_files_or_sockets_once_connected),
	  cmocka_unit_test(repo_opens_no_file_that_exists),
	  cmocka_unit_test(repo_writes_only_in_the_project_directory),
	  cmocka_unit_test(repo_writes_nothing_when_it_only_reads),
	  cmocka_unit_test(repo_writes_nothing_when_it_hashes),
	  cmocka_unit_test(dump_is_only_a_client), cmocka_unit_test(dump_changes_no_file),
	  cmocka_unit_test(dump_has_no_unix_sockets_over_tcp),
	  cmocka_unit_test(what_parses_a_dump_reaches_no_server),
	  cmocka_unit_test(dump_reaches_only_its_own_unix_socket),
	  cmocka_unit_test(dump_has_no_files_and_no_other_programs),
	  cmocka_unit_test(net_writes_no_file_and_runs_nothing),
	  cmocka_unit_test(net_never_sees_the_state_or_the_users_files),
	  cmocka_unit_test(net_is_cut_off_where_it_reads_the_configuration),
	  cmocka_unit_test(lease_worker_only_reads_requests),
	  cmocka_unit_test(observer_only_connects),
	  cmocka_unit_test(resolver_only_asks_name_servers),
	  cmocka_unit_test(resolver_never_sees_the_state_or_the_users_files),
	  cmocka_unit_test(outer_exec_only_waits_and_cleans_up),
	  cmocka_unit_test(inspect_has_no_files_sockets_or_processes),
	  cmocka_unit_test(dedicated_aims_no_socket_and_keeps_its_mark),
	  cmocka_unit_test(dedicated_has_only_its_data_directory),
	  cmocka_unit_test(an_unlisted_call_can_be_made_fatal),
	  cmocka_unit_test(verbs_are_accepted_only_from_their_role),
	  cmocka_unit_test(variables_are_kept_by_whole_name_or_prefix))
