#include "supervisor/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ipc/base/signals.h"
#include "ipc/base/timeouts.h"
#include "ipc/wire/channel.h"
#include "ipc/wire/control.h"
#include "policy/enforce/descriptors.h"
#include "policy/enforce/policy.h"
#include "supervisor/cluster/helper.h"
#include "supervisor/dedicated/helper.h"
#include "supervisor/front/client/admin_pool.h"
#include "supervisor/front/front.h"
#include "supervisor/install/install.h"
#include "supervisor/setup/doctor_env.h"
#include "supervisor/setup/inspect/inspect.h"
#include "workers/admin/main.h"
#include "workers/dump/main.h"
#include "workers/exec/main.h"
#include "workers/lease/main.h"
#include "workers/net/main.h"
#include "workers/repo/main.h"
#include "workers/sql/main.h"

static void on_supervisor_gone(int number)
{
	(void)number;
	alarm(5);
}

/* Arranges for this child to end when the supervisor does. */
static void end_with_supervisor(enum role role, pid_t supervisor)
{
	int number = SIGKILL;

	/*
	 * An admin worker gets five seconds to end the backends of the SQL workers that died with
	 * the supervisor. It also gets its own session, so that a signal to the process group
	 * spares it.
	 */
	if (role == ROLE_ADMIN) {
		const struct sigaction action = { .sa_handler = on_supervisor_gone,
						  .sa_flags = SA_RESTART };

		number = SIGUSR1;
		sigaction(number, &action, NULL);
		signal(SIGALRM, SIG_DFL);
		setsid();
	}
	/* An exec worker ends its command when it sees the front go, and then tidies up. */
	if (role == ROLE_EXEC) {
		number = 0;
		setsid();
	}
	if (prctl(PR_SET_PDEATHSIG, (long)number, 0L, 0L, 0L) != 0 || getppid() != supervisor)
		_exit(1);
}

static int run_child(const struct intake *intake, const struct child *ends, unsigned cluster)
{
	const bool gets_sealed =
		ends->role == ROLE_ADMIN || ends->role == ROLE_SETUP || ends->role == ROLE_NET;
	const int sealed = gets_sealed ? intake->sealed : -1;
	const int own[] = { ends->requests, ends->control, ends->credential, ends->leases, sealed };

	prctl(PR_SET_NAME, policies[ends->role]->comm, 0L, 0L, 0L);
	intake_forget(intake, ends->role);
	if (ends->role == intake->leader) {
		/* console_open() closes the rest, after opening any /dev/fd path in argv. */
		if (sealed < 0)
			close(intake->sealed);
		if (intake->doctor_needs_env)
			return doctor_env_exec(intake->argv, sealed);
		const int status =
			front_main(ends->role, intake->argc, intake->argv, ends->control, sealed);

		/* Let the admin workers end now, since an exit closes descriptors last. */
		admin_retire_idle();
		return status;
	}
	descriptors_keep_only(own, COUNT_OF(own));
	if (ends->role == ROLE_ADMIN || ends->role == ROLE_CLUSTER)
		umask(077); /* the other roles write the user's own files */
	switch (ends->role) {
	case ROLE_ADMIN:
		if (cluster == CONTROL_NO_CLUSTER)
			return admin_settings_main(ends->requests, sealed);
		return admin_main(ends->requests, ends->control, sealed);
	case ROLE_SQL:
		return sql_main(ends->requests, ends->credential);
	case ROLE_OBSERVER:
		return observer_main(ends->requests, ends->credential);
	case ROLE_REPO:
		return repo_main(ends->requests);
	case ROLE_EXEC:
		return exec_main(ends->requests, ends->credential, ends->leases,
				 intake->with_database);
	case ROLE_DUMP:
		return dump_main(ends->requests);
	case ROLE_CLUSTER:
		if (cluster != CONTROL_NO_CLUSTER && cluster & LAUNCH_DEDICATED)
			return dedicated_helper_main(ends->requests, cluster & ~LAUNCH_DEDICATED);
		return cluster_helper_main(ends->requests, cluster);
	case ROLE_INSTALL:
		return install_main(ends->requests, cluster);
	case ROLE_NET:
		return net_main(ends->requests, intake->leader, sealed);
	case ROLE_LEASE:
		return lease_main(ends->requests);
	case ROLE_INSPECT:
		return inspect_main(ends->requests);
	default:
		return 1;
	}
}

static bool make_channel(bool wanted, int type, int *ours, int *theirs)
{
	int pair[2] = { -1, -1 };

	if (wanted && socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, pair) != 0)
		return false;
	*ours = pair[0];
	*theirs = pair[1];
	return true;
}

bool launch_is_cluster(unsigned cluster)
{
	return cluster == 0 || (cluster >= POSTGRES_MIN_MAJOR && cluster <= POSTGRES_MAX_MAJOR);
}

bool launch(const struct intake *intake, enum role role, unsigned cluster, struct child *child)
{
	const pid_t supervisor = getpid();
	struct child ends = {
		.role = role, .control = -1, .requests = -1, .credential = -1, .leases = -1
	};

	*child = ends;
	child->pid = -1;
	if (make_channel(role == intake->leader || role == ROLE_ADMIN, SOCK_SEQPACKET,
			 &child->control, &ends.control) &&
	    make_channel(role != intake->leader, SOCK_STREAM, &child->requests, &ends.requests) &&
	    make_channel(role == ROLE_SQL || role == ROLE_EXEC || role == ROLE_OBSERVER,
			 SOCK_STREAM, &child->credential, &ends.credential) &&
	    make_channel(role == ROLE_EXEC, SOCK_STREAM, &child->leases, &ends.leases))
		child->pid = fork();
	if (child->pid == 0) {
		sigset_t stop;

		/* These stay blocked. The front reads them from a signalfd; workers ignore them. */
		signals_fill_stop_set(&stop);
		sigprocmask(SIG_SETMASK, &stop, NULL);
		end_with_supervisor(role, supervisor);
		_exit(run_child(intake, &ends, cluster));
	}
	launch_close_channels(&ends);
	if (child->pid < 0)
		launch_close_channels(child);
	return child->pid > 0;
}

/*
 * Stands in for the supervisor, which a refill outlives, in the one thing that a refill may ask:
 * to fork a helper for dedicated clusters. It ends with the refill, and its helpers with it.
 */
static _Noreturn void serve_refill(const struct intake *intake, int control)
{
	struct control_request request;

	descriptors_keep_only(&control, 1);
	while (recv(control, &request, sizeof(request), MSG_TRUNC) == sizeof(request) &&
	       request.verb == VERB_START_DEDICATED_HELPER && launch_is_cluster(request.cluster)) {
		struct child helper;
		const bool launched =
			launch(intake, ROLE_CLUSTER, request.cluster | LAUNCH_DEDICATED, &helper);
		const struct control_reply reply = { .error = launched ? 0 : errno };

		if (!channel_send(control, &reply, sizeof(reply),
				  &(struct fd_list){ { helper.requests }, launched }))
			break;
		launch_close_channels(&helper);
		while (waitpid(-1, NULL, WNOHANG) > 0)
			;
	}
	_exit(0);
}

/* Forks the process that runs serve_refill(), and returns the channel to it. */
static int start_launcher(const struct intake *intake)
{
	int ours = -1, theirs = -1;

	if (make_channel(true, SOCK_SEQPACKET, &ours, &theirs) && fork() == 0)
		serve_refill(intake, theirs);
	close_at(&theirs);
	return ours;
}

pid_t launch_refill(const struct intake *intake, unsigned pool)
{
	const pid_t pid = fork();
	sigset_t none;

	if (pid != 0)
		return pid;
	/* The supervisor's stdin and stdout are /dev/null already. */
	const int null = open("/dev/null", O_WRONLY | O_CLOEXEC);

	if (null < 0 || dup2(null, STDERR_FILENO) < 0 || setsid() < 0)
		_exit(1);
	descriptors_keep_only(&intake->sealed, 1);
	const int launcher = start_launcher(intake);

	prctl(PR_SET_NAME, policies[ROLE_ADMIN]->comm, 0L, 0L, 0L);
	intake_forget(intake, ROLE_ADMIN);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	signal(SIGALRM, SIG_DFL);
	alarm(REFILL_LIFE_S);
	_exit(admin_refill_main(intake->sealed, launcher, pool));
}

void launch_close_channels(struct child *child)
{
	close_at(&child->control);
	close_at(&child->requests);
	close_at(&child->credential);
	close_at(&child->leases);
}
