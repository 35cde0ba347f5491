/*
 * How long anything waits before it gives up, and for what. Several limits must outlast others,
 * which is easiest to see in one place. Polling intervals stay beside their loops, and the limits
 * that a caller can set are in ipc/args.
 */
#ifndef IPC_BASE_TIMEOUTS_H
#define IPC_BASE_TIMEOUTS_H

/* clang-format off */
enum {
	/* The supervisor, when the program ends */
	FRONT_GRACE_MS = 25000, /* from a signal until the front is killed */
	SQL_GRACE_MS = 200, /* from the front's end until SQL workers are killed */
	/* from then until the other workers are; they first end the SQL workers' backends */
	WORKER_GRACE_MS = 3000,
	/* for cancelled calls to stop their queries and undo their work */
	JOBS_WIND_DOWN_MS = 3000,
	TELEMETRY_LINGER_MS = 2000, /* to send the events that are still queued */

	/* The front, waiting for a worker */
	/* for a reply or a sign of progress; longer than PG_MAX_WAIT_S */
	ADMIN_TIMEOUT_MS = 180000,
	ADMIN_CANCEL_TIMEOUT_MS = 15000, /* for a cancelled request to be undone */
	END_BACKEND_TIMEOUT_MS = 5000, /* for the admin worker to cancel or end a backend */
	READY_TIMEOUT_MS = 180000, /* for a readiness probe that has to start the managed cluster */
	/* for one server's status, so that a silent one does not hold up a probe */
	SERVER_STATUS_TIMEOUT_MS = 3000,
	/* to learn whether a source allows writes; this reads only files */
	SETTINGS_TIMEOUT_MS = 10000,
	SESSION_TIMEOUT_MS = 150000, /* for a SQL worker to connect; longer than PG_MAX_WAIT_S */
	/* past a statement's limit on a source, whose server stops it unasked */
	SOURCE_GRACE_MS = 250,
	/* for a cancelled statement to stop, before its backend is ended */
	CANCEL_TIMEOUT_MS = 400,
	TERMINATE_TIMEOUT_MS = 2000, /* for that backend to end, before the worker is killed */
	SCHEMA_TIMEOUT_S = 30, /* to read a sandbox's catalog, unless the caller gives a limit */
	REPO_TIMEOUT_MS = 30000, /* for the repo worker to read or hash a project's files */
	INSPECT_TIMEOUT_MS = 30000, /* for one of doctor's inspections */
	/* for a call in the background to refuse its input, before its id is given */
	BACKGROUND_REFUSAL_MS = 250,

	/* Commands */
	EXEC_LAUNCH_TIMEOUT_MS = 60000, /* for an exec worker to confine itself */
	COMMAND_TIMEOUT_GRACE_MS = 2000, /* from TERM to KILL, for a command that ran out of time */
	/* from TERM to KILL, for a command whose call was cancelled */
	COMMAND_CANCEL_GRACE_MS = 1000,
	/* from a signal that with-database passes on to KILL; tests need time to clean up */
	COMMAND_SIGNAL_GRACE_MS = 10000,
	COMMAND_KILL_TIMEOUT_MS = 5000, /* for a killed process that is stuck in the kernel */

	/* HTTP clients, so that slow ones cannot keep every connection */
	HTTP_IDLE_S = 30, /* without a byte in either direction */
	HTTP_TOKEN_TIMEOUT_MS = 10000, /* from connecting until the token is shown */
	HTTP_HEADERS_TIMEOUT_MS = 60000, /* from a response until the next request's headers */
	HTTP_BODY_TIMEOUT_MS = 120000, /* for a request's whole body */
	HTTP_EVICTION_GRACE_MS = 250, /* for a request's headers, while connections are scarce */
	HTTP_PROBE_GRACE_MS = 7000, /* then too, for a probe's two checks and its response */
	HTTP_DRAIN_MS = 5000, /* from a signal until the calls in flight are cancelled */

	/* Servers */
	PG_MAX_WAIT_S = 120, /* the longest wait for a free connection that a user can configure */
	URGENT_WAIT_S = 4, /* for a free connection, in order to end a backend or to clean up */
	RECOVERY_WAIT_S = 40, /* for a managed cluster to finish crash recovery */
	ADMIN_IDLE_MS = 60000, /* until an admin worker closes its unused connections */
	SESSION_IDLE_MS = 10000, /* until a SQL worker that was kept for the next call ends */
	/* for a server to answer, before `auto` skips it or a dedicated one counts as unused */
	PING_WAIT_S = 3,
	POSTMASTER_TIMEOUT_MS = 40000, /* for a managed cluster to start or stop */
	/* until a fast shutdown, which can hang, becomes an immediate one */
	FAST_SHUTDOWN_MS = 10000,
	IMMEDIATE_SHUTDOWN_MS = 500, /* until a dedicated cluster that ignores one is killed */
	/* for each query to a dedicated cluster, which may choose never to answer */
	DISTRUSTED_QUERY_MS = 30000,
	UNINSTALL_STOP_TIMEOUT_MS = 60000, /* for uninstall to have one cluster stopped */
	MONITOR_WAIT_MS = 5000, /* for the lock monitor's backend to respond */
	LOCK_RELEASE_WAIT_MS = 2000, /* for ended sessions to let go of their locks */

	/* Work that nobody waits for */
	REFILL_LIFE_S = 20, /* until a refill is killed, even if its server never answers */
	/* for another refill to end; by then that one has seen what is missing */
	REFILL_TURN_MS = 2000,
	REFILL_WORK_MS = 5000, /* after which a refill begins no further spare or deletion */
	CLEANUP_IN_PASSING_MS = 2000, /* for cleanup on behalf of a call that needs room */

	/* Locks on files */
	/* for another process to finish making or starting a cluster */
	STATE_LOCK_TIMEOUT_MS = 90000,
	/* for someone else's build of a template, which has no time limit */
	TEMPLATE_BUILD_WAIT_S = 24 * 3600,
	TEMPLATE_DELETE_WAIT_S = 120, /* for a template's readers to finish, before it is deleted */
	/* for cleanup to lock a template; the lock's holder repairs the files anyway */
	TEMPLATE_CLEANUP_WAIT_S = 1,
	PROJECT_LOCK_WAIT_MS = 5000, /* for another writer of project.json */

	/* Approved writes */
	/* past the statement's limit, for the server's own timeout error to arrive */
	WRITE_GRACE_MS = 500,
	/* for the commit, after which the outcome is reported as unknown */
	COMMIT_TIMEOUT_MS = 60000,
	COMMIT_ONCE_CANCELLED_MS = 4000, /* for the outcome of a commit that was then cancelled */

	/* Installing, upgrading and telemetry */
	INSTALL_TIMEOUT_S = 1800, /* for a package manager to install Postgres */
	FETCH_TIMEOUT_MS = 15 * 60 * 1000, /* for one whole download */
	FETCH_CONNECT_TIMEOUT_S = 30, /* to connect to a web server */
	REMOTE_REUSE_S = 4, /* for an idle connection to PGSANDBOX_URL; below a proxy's usual limit */
	REMOTE_APPROVAL_TIMEOUT_MS = 10 * 60 * 1000, /* for the user's answer to that server */
	FETCH_STALL_TIMEOUT_S = 30, /* for a download that receives nothing */
	TELEMETRY_TIMEOUT_MS = 750, /* to send one event */
	UPGRADE_CHECK_TIMEOUT_MS = 10000, /* for the new executable to show that it runs */
	/* for it to print its manual page or a completion script */
	UPGRADE_PRINT_TIMEOUT_MS = 10000,
	UPGRADE_STOP_GRACE_MS = 5000, /* from TERM to KILL, for a program that upgrade ran */
	SELF_TEST_STEP_TIMEOUT_MS = 120000, /* for each program that the self-test runs */
};
/* clang-format on */

#endif
