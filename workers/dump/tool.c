#include "workers/dump/tool.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ipc/base/path.h"
#include "ipc/base/text.h"
#include "ipc/base/utf8.h"
#include "policy/enforce/policy.h"
#include "policy/enforce/programs.h"

#define MAX_OUTPUT_BYTES MIB(128)

enum {
	MAX_CAUSE_BYTES = 2000,
	FIRST_WITH_TRANSACTION_TIMEOUT = 17,
};

static int lane_files[JOB_MAX_LANES][TOOL_FILE_COUNT];
static const int *files = lane_files[0];

void tool_make_files(size_t lanes)
{
	for (size_t i = 0; i < lanes * TOOL_FILE_COUNT; i++) {
		const int fd = memfd_create("pgsandbox", 0);

		if (fd < 0 || fchmod(fd, 0600) != 0)
			die("cannot make a file in memory: %s", strerror(errno));
		lane_files[i / TOOL_FILE_COUNT][i % TOOL_FILE_COUNT] = fd;
	}
}

void tool_use_lane(size_t lane)
{
	files = lane_files[lane];
}

/* Replaces a file's content with `text`, and returns its descriptor. */
static int refill(enum tool_file file, const char *text)
{
	const int fd = files[file];

	if (ftruncate(fd, 0) != 0 || lseek(fd, 0, SEEK_SET) != 0 ||
	    !write_all(fd, text, strlen(text)))
		die("cannot hold a file in memory: %s", strerror(errno));
	return fd;
}

const char *tool_file(struct task *t, enum tool_file file, const char *text)
{
	return task_printf(t, "/proc/self/fd/%d", refill(file, text));
}

static bool read_back(int fd, struct buf *text)
{
	return lseek(fd, 0, SEEK_SET) == 0 && buf_read(text, fd, MAX_OUTPUT_BYTES);
}

struct tool tool_start(struct task *t, const json_object *arguments, const json_object *variables,
		       int input, int output)
{
	const char *const *argv = task_vector(t, arguments);
	json_object *environment = task_array(t);
	const int stdio[] = { input, output, refill(TOOL_STDERR, "") };
	const pid_t parent = getpid();

	push_string(environment, "LC_ALL=C");
	push_string(environment, "HOME=" PG_NO_FILE);
	push_all(environment, variables);
	const char *const *envp = task_vector(t, environment);
	const pid_t child = input < 0 || lseek(input, 0, SEEK_SET) == 0 ? fork() : -1;

	if (child == 0) {
		bool ready = prctl(PR_SET_PDEATHSIG, (long)SIGKILL, 0L, 0L, 0L) == 0 &&
			     getppid() == parent &&
			     (input < 0 || policy_tighten(t, ROLE_DUMP, "offline"));

		for (int fd = 0; ready && fd < 3; fd++)
			ready = stdio[fd] < 0 || dup2(stdio[fd], fd) == fd;
		if (ready)
			execve(argv[0], (char *const *)argv, (char *const *)envp);
		die("cannot run %s: %s", argv[0], strerror(errno));
	}
	return (struct tool){ argv[0], child, stdio[2] };
}

static bool exits_cleanly(pid_t child)
{
	int status = 0;

	return child > 0 && TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child && status == 0;
}

static unsigned major_of(const char *program)
{
	AUTO_TASK struct task t = task_new();
	AUTO_BUF struct buf answer = { 0 };
	const int output = refill(TOOL_STDOUT, "");
	json_object *argv = task_array(&t);

	push_string(argv, program);
	push_string(argv, "--version");
	if (access(program, X_OK) != 0 ||
	    !exits_cleanly(tool_start(&t, argv, NULL, -1, output).pid) ||
	    !read_back(output, &answer))
		return 0;
	return programs_parse_major(buf_str(&answer));
}

/* Takes the oldest that will do, so that an archive is read by the release that wrote it. */
const char *tool_find(struct task *t, const struct job *job, const char *program,
		      unsigned source_major)
{
	const unsigned target = (unsigned)job->args->target_major;
	const char *best = NULL;
	unsigned best_major = 0;

	for (size_t i = 0; i < json_count(job->bin_dirs) && (!best || best_major != source_major);
	     i++) {
		const char *path = path_join(t, json_string_at(job->bin_dirs, i), program);
		const unsigned major = major_of(path);

		if (major > 0 && major >= source_major && (!best || major < best_major)) {
			best = path;
			best_major = major;
		}
	}
	/* From 17 the programs set transaction_timeout, which older servers reject. */
	if (best && (best_major < FIRST_WITH_TRANSACTION_TIMEOUT ||
		     target >= FIRST_WITH_TRANSACTION_TIMEOUT))
		return best;
	task_set_error(t, E_DUMP_TOOLS_UNAVAILABLE,
		       "found no %s that can copy from Postgres %u to %u", program, source_major,
		       target);
	return NULL;
}

static const char *find_tls_file_reason(const char *line)
{
	const char *complaint = strstr(line, "could not read root certificate file \"");

	if (!complaint)
		complaint = strstr(line, "could not read certificate file \"");
	if (!complaint)
		complaint = strstr(line, "could not load private key file \"");
	const char *path_end = complaint ? strstr(complaint, "\": ") : NULL;

	return path_end ? path_end + 1 : NULL;
}

/*
 * Removes libpq's reason for not reading a TLS file, which in these programs may be a piece of
 * their heap (see workers/pg/strerror.c), line breaks included. The reason ends where the next
 * attempt's message begins.
 */
static void drop_tls_file_reasons(struct buf *log)
{
	AUTO_BUF struct buf said = *log;
	bool in_reason = false;

	*log = (struct buf){ 0 };
	for (char *rest = said.data, *line; (line = strsep(&rest, "\n"));) {
		if (in_reason && !text_starts(line, "connection to server ") &&
		    !text_starts(line, "FATAL:  "))
			continue;
		const char *reason = find_tls_file_reason(line);

		in_reason = reason != NULL;
		buf_add(log, line, reason ? (size_t)(reason - line) : strlen(line));
		buf_add_char(log, '\n');
	}
}

bool tool_wait(struct task *t, struct tool *tool)
{
	static const char error_mark[] = ": error: ";
	const bool succeeded = exits_cleanly(tool->pid);
	AUTO_BUF struct buf log = { 0 };

	if (!read_back(tool->log, &log))
		buf_resize(&log, 0);
	tool->server_complained = strstr(buf_str(&log), ":  ") != NULL;
	drop_tls_file_reasons(&log);
	const char *error = strstr(buf_str(&log), error_mark);
	const char *cause = error ? error + strlen(error_mark) : buf_str(&log);

	tool->message = text_trim(task_printf(
		t, "%.*s", (int)utf8_cut(cause, strlen(cause), MAX_CAUSE_BYTES), cause));
	if (succeeded && tool->message[0])
		task_warn(t, "%s", tool->message);
	return succeeded;
}

bool tool_fail(struct task *t, const struct tool *tool, enum error_code code)
{
	return fail(t, error_of_text(tool->message, code), "%s failed: %s", basename(tool->program),
		    tool->message[0] ? tool->message : "it was killed");
}

bool tool_read_archive(struct task *t, const struct job *job, const json_object *argv,
		       struct buf *output)
{
	const int file = refill(TOOL_STDOUT, "");
	struct tool tool = tool_start(t, argv, NULL, job->archive, file);

	return (tool_wait(t, &tool) && read_back(file, output)) ||
	       tool_fail(t, &tool, E_RESTORE_FAILED);
}
