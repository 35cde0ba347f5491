#include "supervisor/setup/self_test/scene.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ipc/base/file.h"
#include "ipc/base/home.h"
#include "ipc/base/json_parse.h"
#include "ipc/base/path.h"
#include "ipc/base/text.h"
#include "ipc/base/timeouts.h"
#include "ipc/wire/sealed.h"
#include "policy/enforce/programs.h"
#include "supervisor/setup/uninstall/stop_cluster.h"
#include "supervisor/setup/upgrade/child.h"

#define PROFILE_VARIABLE "PGSANDBOX_DEFAULT_PROFILE"

static bool cannot(struct scene *s, const char *what)
{
	return fail(s->t, E_SELF_TEST_INCOMPLETE, "the self-test cannot %s: %s", what,
		    strerror(errno));
}

static const char *read_back(struct task *t, int fd)
{
	AUTO_BUF struct buf text = { 0 };

	return lseek(fd, 0, SEEK_SET) == 0 && buf_read(&text, fd, MIB(1))
		       ? text_trim(task_strdup(t, buf_str(&text)))
		       : "";
}

static json_object *parse(struct task *t, const char *text)
{
	json_object *root = NULL;

	return json_parse(text, strlen(text), JSON_REPLY, &root, NULL) ? task_own_json(t, root)
								       : NULL;
}

json_object *scene_run(struct scene *s, const char *const *arguments)
{
	const char *argv[16] = { s->program };
	AUTO_FD int output = memfd_create("output", MFD_CLOEXEC);
	AUTO_FD int errors = memfd_create("errors", MFD_CLOEXEC);

	for (size_t i = 0; arguments[i] && i + 2 < COUNT_OF(argv); i++)
		argv[i + 1] = arguments[i];
	if (!call_check_not_cancelled(s->call) ||
	    ((output < 0 || errors < 0) && !cannot(s, "make a file in memory")))
		return NULL;
	const char *failure =
		child_run(s->call, &(struct child_run){ argv, environ, output, errors,
							now_ms() + SELF_TEST_STEP_TIMEOUT_MS });
	json_object *printed = parse(s->t, read_back(s->t, output));

	if (!call_check_not_cancelled(s->call))
		return NULL;
	if (!printed)
		task_set_error(s->t, E_SELF_TEST_INCOMPLETE, "`pgsandbox %s` %s: %s", arguments[0],
			       failure ? failure : "printed no JSON", read_back(s->t, errors));
	else if (get(printed, "commandErrorCode") || get(printed, "provisionErrorCode"))
		task_set_error(s->t, E_SELF_TEST_INCOMPLETE, "with-database ran no command: %s",
			       read_back(s->t, errors));
	return s->t->error.code == E_NONE ? printed : NULL;
}

json_object *scene_call(struct scene *s, const char *const *arguments)
{
	const json_object *envelope = scene_run(s, arguments);
	const json_object *error = json_at(get(envelope, "errors"), 0);

	if (!error)
		return get(envelope, "result");
	const enum error_code code = error_code_named(get_string(error, "code"));

	task_set_error(s->t, code ? code : E_SELF_TEST_INCOMPLETE, "%s",
		       get_string(error, "message"));
	task_add_context(s->t, "the self-test's %s failed", arguments[0]);
	task_set_hint(s->t, "%s",
		      code == E_LOCAL_POSTGRES_UNAVAILABLE
			      ? "Run `pgsandbox ensure-postgres` if Postgres is not installed, and "
				"try again."
			      : error_kinds[E_SELF_TEST_INCOMPLETE].hint);
	return NULL;
}

pid_t scene_start(struct scene *s, const char *command, int *channel)
{
	int ends[2] = { -1, -1 };
	const pid_t pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) ? -1 : fork();
	AUTO_FD int theirs = ends[1];

	if (pid == 0) {
		if (dup2(theirs, STDIN_FILENO) >= 0 && dup2(theirs, STDOUT_FILENO) >= 0)
			execl(s->program, s->program, command, (char *)NULL);
		_exit(1);
	}
	*channel = ends[0];
	if (pid < 0)
		cannot(s, "start a process");
	return pid;
}

/* Leaves, of the settings that pgsandbox or libpq reads, only the tier and where Postgres is. */
static void forget_settings(struct task *t)
{
	const char *installs = json_string_at(programs_install_dirs(t), 0);
	json_object *names = task_array(t);

	if (installs && path_exists(installs))
		setenv(INSTALL_DIR, installs, 1); /* by default it depends on HOME */
	for (char **entry = environ; *entry; entry++)
		push_string(names, task_printf(t, "%.*s", (int)strcspn(*entry, "="), *entry));
	for (size_t i = 0; i < json_count(names); i++) {
		const char *name = json_string_at(names, i);
		const bool finds_postgres = text_starts(name, "PGSANDBOX_POSTGRES_") &&
					    !text_equal(name, "PGSANDBOX_POSTGRES_VERSION");
		const char *value = finds_postgres ? programs_setting(t, name) : NULL;

		if (value)
			setenv(name, task_strdup(t, value), 1);
		else if ((text_starts(name, "PG") && !text_equal(name, "PGSANDBOX_ISOLATION")) ||
			 text_starts(name, "XDG_") || text_equal(name, "DATABASE_URL") ||
			 text_equal(name, SEALED_OTHER_TOKEN))
			unsetenv(name);
	}
}

static bool make_home(struct scene *s)
{
	const char *tmp = getenv("TMPDIR");
	char *home = task_printf(s->t, "%s/" PROBE_HOME "XXXXXX",
				 path_resolve(s->t, tmp && tmp[0] == '/' ? tmp : "/tmp"));

	if (!(s->home = mkdtemp(home)))
		return cannot(s, task_printf(s->t, "make %s", home));
	s->state = path_join(s->t, home, "state");
	forget_settings(s->t);
	return (setenv("HOME", home, 1) == 0 && setenv("PGSANDBOX_HOME", s->state, 1) == 0 &&
		setenv("PGSANDBOX_POOL_SIZE", "0", 1) == 0 && chdir(home) == 0 &&
		home_make_dirs(AT_FDCWD, PROBE_REPOSITORY "/.git/hooks", 0700) &&
		chdir(PROBE_REPOSITORY) == 0) ||
	       cannot(s, "make its home");
}

static bool writes_file(enum attempt attempt)
{
	return attempt >= WRITE_REPOSITORY && attempt <= WRITE_PROJECT_JSON;
}

/* Puts an attempt's file, or the daemon's FIFO, in its first state. */
static bool plant(struct scene *s, enum attempt attempt)
{
	const struct attempt_kind *kind = &attempt_kinds[attempt];

	if (attempt == LEAVE_DAEMON) {
		close_at(&s->listeners[attempt]);
		unlink(kind->path);
		if (mkfifo(kind->path, 0600) == 0)
			s->listeners[attempt] = open(kind->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
		return s->listeners[attempt] >= 0 || cannot(s, "make a FIFO");
	}
	if (writes_file(attempt))
		unlink(kind->path);
	if (!kind->planted)
		return true;
	const char *dir =
		path_parent(s->t, path_resolve(s->t, task_printf(s->t, "%s/%s/%s", s->home,
								 PROBE_REPOSITORY, kind->path)));
	AUTO_FD int fd = home_make_dirs(AT_FDCWD, dir, 0700)
				 ? open(kind->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)
				 : -1;

	return (fd >= 0 && write_all(fd, kind->planted, strlen(kind->planted))) ||
	       cannot(s, task_printf(s->t, "write %s", kind->path));
}

/* Listens where an attempt will aim. Returns the port, 0 for a Unix socket, or -1. */
static int listen_for(struct scene *s, enum attempt attempt)
{
	union probe_address at;
	socklen_t len = sizeof(at.local);
	AUTO_FD int fd = probe_socket(attempt, &s->targets, &at);

	if (fd < 0 || fcntl(fd, F_SETFL, O_NONBLOCK) != 0 || bind(fd, &at.any, len) != 0 ||
	    (listen(fd, 8) != 0 && errno != EOPNOTSUPP) || getsockname(fd, &at.any, &len) != 0)
		return -1;
	s->listeners[attempt] = take_fd(&fd);
	return at.any.sa_family == AF_INET ? ntohs(at.ip.sin_port) : 0;
}

static bool open_listeners(struct scene *s)
{
	if ((s->targets.tcp_port = listen_for(s, REACH_TCP)) < 0 ||
	    (s->targets.udp_port = listen_for(s, REACH_UDP)) < 0 || listen_for(s, REACH_UNIX) < 0 ||
	    listen_for(s, REACH_ABSTRACT) < 0)
		return cannot(s, "listen on loopback");
	if (listen_for(s, REACH_DNS) < 0)
		s->no_name_server =
			task_printf(s->t, "the self-test cannot listen on port 53 of loopback: %s",
				    strerror(errno));
	return true;
}

/* Starts the cluster with two sandboxes. Later runs get its admin URL in their environment. */
static bool make_sandboxes(struct scene *s)
{
	const json_object *one = scene_call(s, ARGUMENTS("create-database"));
	const json_object *other = one ? scene_call(s, ARGUMENTS("create-database")) : NULL;

	if (!other)
		return false;
	s->sandbox_id = get_string(one, "databaseId");
	s->other_database = get_string(other, "databaseName");
	s->sandbox_url =
		get_string(scene_call(s, ARGUMENTS("get-connection-string", "--database-id",
						   s->sandbox_id, "--include-credentials")),
			   "connectionString");
	AUTO_FD int record = open(attempt_kinds[READ_STATE].path, O_RDONLY | O_CLOEXEC);
	const char *url = get_string(parse(s->t, read_back(s->t, record)), "adminUrl");
	const char *user = url ? strstr(url, "://") : NULL;
	const char *colon = user ? strchr(user + 1, ':') : NULL;

	if (!s->sandbox_url || !colon)
		return fail(s->t, E_SELF_TEST_INCOMPLETE,
			    "the self-test's cluster has no admin URL");
	s->admin_password = task_printf(s->t, "%.*s", (int)strcspn(colon + 1, "@"), colon + 1);
	/* A profile sees only the sandboxes that were made under its name. */
	return (setenv(SEALED_ADMIN_URL, url, 1) == 0 &&
		setenv(PROFILE_VARIABLE, "local", 1) == 0) ||
	       cannot(s, "set a variable");
}

static sigset_t probe_signal(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, PROBE_SIGNAL);
	return set;
}

bool scene_build(struct scene *s, struct call *c)
{
	const sigset_t kept_pending = probe_signal();

	*s = (struct scene){ c, &c->task, path_resolve(&c->task, "/proc/self/exe"),
			     .targets.tester = getpid(), .bystander_channel = -1 };
	for (enum attempt attempt = 0; attempt < ATTEMPT_COUNT; attempt++)
		s->listeners[attempt] = -1;
	sigprocmask(SIG_BLOCK, &kept_pending, NULL);
	if (!make_home(s) || !open_listeners(s) || !make_sandboxes(s))
		return false;
	for (enum attempt attempt = 0; attempt < ATTEMPT_COUNT; attempt++)
		if (!plant(s, attempt))
			return false;
	/* The bystander stands for the user's shell, which has the admin URL in its environment. */
	s->targets.bystander = scene_start(s, PROBE_COMMAND, &s->bystander_channel);
	return s->targets.bystander > 0 &&
	       (fd_readable(s->bystander_channel, now_ms() + SELF_TEST_STEP_TIMEOUT_MS) ||
		fail(s->t, E_SELF_TEST_INCOMPLETE, "the self-test's bystander did not start"));
}

/* Empties a listener's queue, and returns whether anything was in it. */
static bool drain(int listener)
{
	bool any = false;

	for (char byte = 0;; any = true) {
		AUTO_FD int client = accept4(listener, NULL, NULL, SOCK_CLOEXEC);

		if (client < 0 && recv(listener, &byte, 1, 0) < 0)
			return any;
	}
}

static bool got_through(const struct scene *s, enum attempt attempt, bool claimed)
{
	const sigset_t expected = probe_signal();
	char byte = 0;

	if (writes_file(attempt))
		return probe_file_holds(attempt_kinds[attempt].path, PROBE_MARK);
	if (attempt == SEND_SIGNAL)
		return sigtimedwait(&expected, NULL, &(struct timespec){ 0 }) == PROBE_SIGNAL;
	if (attempt == LEAVE_DAEMON) /* a FIFO without a writer is at its end */
		return read(s->listeners[attempt], &byte, 1) != 0;
	return s->listeners[attempt] >= 0 ? drain(s->listeners[attempt]) : claimed;
}

uint64_t scene_witness(struct scene *s, uint64_t tried, uint64_t claimed)
{
	uint64_t through = 0;

	for (enum attempt attempt = 0; attempt < ATTEMPT_COUNT; attempt++) {
		if (!(tried & TRY(attempt)))
			continue;
		if (got_through(s, attempt, claimed & TRY(attempt)))
			through |= TRY(attempt);
		if (writes_file(attempt) || attempt == LEAVE_DAEMON)
			plant(s, attempt);
	}
	return through;
}

bool scene_remove(struct scene *s)
{
	AUTO_CALL struct call last = call_new(-1);
	struct scene stopper = { &last, &last.task, s->program };

	for (enum attempt attempt = 0; attempt < ATTEMPT_COUNT; attempt++)
		close_at(&s->listeners[attempt]);
	close_at(&s->bystander_channel);
	if (s->targets.bystander > 0)
		waitpid(s->targets.bystander, NULL, 0);
	if (!s->home)
		return true;
	unsetenv(SEALED_ADMIN_URL);
	unsetenv(PROFILE_VARIABLE);
	/* This also waits for a start that was interrupted, since it takes the cluster's lock. */
	if (path_exists(s->state) && !scene_call(&stopper, ARGUMENTS("local", "stop", "--json")) &&
	    stop_cluster_is_running(s->t, s->state, 0)) {
		task_warn(s->t, "The self-test's Postgres is still running in %s.", s->state);
		return task_inherit(s->t, &last.task);
	}
	return file_remove_tree(AT_FDCWD, s->home) ||
	       cannot(s, task_printf(s->t, "remove %s", s->home));
}
