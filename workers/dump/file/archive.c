#include "workers/dump/file/archive.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ipc/base/json_parse.h"
#include "ipc/base/text.h"
#include "ipc/wire/control.h"
#include "ipc/wire/frame.h"
#include "policy/enforce/landlock.h"
#include "policy/enforce/privilege.h"
#include "workers/dump/contents.h"
#include "workers/dump/progress.h"
#include "workers/dump/tool.h"

enum {
	/* Tables' sizes are unknown, so a lane that is done takes another batch. */
	BATCHES_PER_LANE = 4
};

struct archive {
	struct job job; /* a lane has its own descriptor in this */
	const struct format *format;
	struct contents contents;
};

/* When an entry is restored. */
enum turn {
	TURN_IN_ORDER,
	TURN_ROWS,    /* at once with the entries of that kind around it */
	TURN_INDEXES, /* likewise */
	TURN_LAST,    /* nothing depends on it, and pg_restore orders such entries itself */
};

bool job_open_lanes(struct task *t, int dump, struct job *job, const char **directory)
{
	const char *path = task_printf(t, "/proc/self/fd/%d", dump);
	struct stat status;

	job->lanes[job->lane_count++] = dump;
	if (fstat(dump, &status) != 0 || !(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)))
		return true;
	/* A file that another user has opened for us gets only one lane. */
	while (job->lane_count < JOB_MAX_LANES &&
	       (job->lanes[job->lane_count] = open(path, O_RDONLY | O_CLOEXEC)) >= 0)
		job->lane_count++;
	if (!S_ISDIR(status.st_mode))
		return true;
	*directory = path;
	/* pg_dump closes its directory to others, and the policy takes away root's way in. */
	return privilege_become_owner(t, &status);
}

static bool has_rows(const char *line)
{
	return text_starts(line + strspn(line, DIGITS), "; 0 ") &&
	       text_starts(contents_entry(line), "TABLE DATA ");
}

static enum turn turn_of(const struct archive *a, const char *line)
{
	static const char *const last[] = {
		"COMMENT ",	   "SECURITY LABEL ", "ACL ",
		"DEFAULT ACL ",	   "EVENT TRIGGER ",  "MATERIALIZED VIEW DATA ",
		"STATISTICS DATA "
	};
	const char *entry = contents_entry(line);

	for (size_t i = 0; i < COUNT_OF(last); i++)
		if (text_starts(entry, last[i]))
			return text_starts(entry + strlen(last[i]), "- DATABASE ") ? TURN_IN_ORDER
										   : TURN_LAST;
	/* pg_restore cannot seek in a tar file. */
	if (has_rows(line))
		return a->format->kind == FORMAT_TAR ? TURN_IN_ORDER : TURN_ROWS;
	return text_starts(entry, "CONSTRAINT ") || (text_starts(entry, "INDEX ") &&
						     !text_starts(entry, "INDEX ATTACH "))
		       ? TURN_INDEXES
		       : TURN_IN_ORDER;
}

/* Names the archive, which is pg_restore's stdin. */
static json_object *with_archive(json_object *argv, const struct archive *a)
{
	if (a->format->kind == FORMAT_DIRECTORY)
		push_string(argv, "/proc/self/fd/0");
	return argv;
}

static bool blame_archive(struct task *t)
{
	if (t->error.code == E_RESTORE_FAILED)
		task_reclassify(t, E_INVALID_DUMP);
	task_add_context(t, "the archive is cut short, damaged or unreadable");
	return false;
}

static bool open_archive(struct task *t, const struct job *job, const struct format *format,
			 struct archive *a)
{
	AUTO_TASK struct task search = task_new();
	AUTO_BUF struct buf list = { 0 };
	/* Any pg_restore that is new enough will do, since we adapt what it prints. */
	const struct job any = { &(struct dump_args){ .target_major = POSTGRES_MAX_MAJOR },
				 .bin_dirs = job->bin_dirs };
	json_object *argv = task_array(t);

	*a = (struct archive){
		*job,
		format,
		{ task_strdup(t, tool_find(&search, &any, "pg_restore", format->reader_major)), "",
		  task_array(t) }
	};
	if (!a->contents.program) {
		const bool is_newer = format->reader_major == format->source_major;

		task_set_error(
			t, is_newer ? E_RESTORE_INCOMPATIBLE : E_DUMP_TOOLS_UNAVAILABLE,
			"the archive is from Postgres %u, and no pg_restore of %u or later is "
			"installed",
			format->source_major, format->reader_major);
		put_string(task_details(t), "sourceVersion", task_decimal(t, format->source_major));
		return with_hint(t, "Call ensure_postgres with postgresVersion %u, and try again.",
				 format->reader_major);
	}
	if (format->kind == FORMAT_DIRECTORY && landlock_abi() == 0)
		return fail(t, E_ISOLATION_UNAVAILABLE,
			    "a directory archive can name any file, and this kernel has no "
			    "Landlock to keep pg_restore within it") ||
		       with_hint(t, "Turn it into plain SQL with `pg_restore --file`.");
	push_string(argv, a->contents.program);
	push_string(argv, "--list");
	push_string(argv, "--create");
	if (!tool_read_archive(t, job, with_archive(argv, a), &list))
		return blame_archive(t);
	contents_parse_list(t, list.data, &a->contents);
	return true;
}

/* Gives `read` the SQL of the entries in `lines`. `flags` are pg_restore's, and end with NULL. */
static bool print(struct task *t, const struct archive *a, const json_object *lines,
		  const char *const *flags, script_reader *read, void *context)
{
	AUTO_BUF struct buf list = { 0 };
	struct task reading = task_new();
	size_t tables = 0;
	int ends[2];

	for (size_t i = 0; i < json_count(lines); i++) {
		buf_printf(&list, "%s\n", json_string_at(lines, i));
		tables += has_rows(json_string_at(lines, i));
	}
	json_object *argv = contents_command(t, &a->contents, &list);

	for (; *flags; flags++) {
		push_string(argv, *flags);
		tables = text_equal(*flags, "--schema-only") ? 0 : tables;
	}
	if (pipe2(ends, O_CLOEXEC) != 0)
		die("cannot make a pipe: %s", strerror(errno));
	struct tool tool = tool_start(t, with_archive(argv, a), NULL, a->job.archive, ends[1]);
	struct script *script = script_open(&reading, ends[0]);

	close(ends[0]);
	close(ends[1]);
	const bool was_read = read(t, script, context), was_printed = script->at_end;
	/* A table's file that lacks its end would swallow the next table as its rows. */
	const bool is_whole = script->tables_with_data >= tables;

	task_free(&reading); /* which ends a pg_restore that is still printing */
	if (!tool_wait(t, &tool) && (was_read || (was_printed && tool.message[0]))) {
		task_clear_error(t);
		tool_fail(t, &tool, E_RESTORE_FAILED);
		return blame_archive(t);
	}
	return was_read &&
	       (is_whole ||
		fail(t, E_INVALID_DUMP, "the archive is cut short: a table's rows do not end"));
}

bool archive_read_schema(struct task *t, const struct job *job, const struct format *format,
			 script_reader *read, void *context)
{
	struct archive a;

	if (!open_archive(t, job, format, &a))
		return false;
	for (size_t i = 0; i < json_count(a.contents.lines); i++)
		if (has_rows(json_string_at(a.contents.lines, i)))
			put_bool(t->result, "hasRows", true);
	return print(t, &a, a.contents.lines,
		     (const char *const[]){ "--create", "--schema-only", NULL }, read, context);
}

static bool replay_printed(struct task *t, struct script *script, void *replay)
{
	return replay_script(t, replay, script);
}

static bool load_entries(struct task *t, const struct archive *a, struct replay *replay,
			 const json_object *lines, bool is_first)
{
	const char *flags[3] = { NULL }, **next = flags;

	if (is_first)
		*next++ = "--create";
	if (a->job.args->schema_only)
		*next = "--schema-only";
	return print(t, a, lines, flags, replay_printed, replay);
}

/* Entries that several processes load at once. Each process, a lane, has a session of its own. */
struct batches {
	const json_object *lines;
	size_t count;
	_Atomic size_t *taken;
};

/* Runs in a child: loads batches until none is left, and writes its outcome to `out`. */
static _Noreturn void run_lane(struct archive a, const struct replay *parent, size_t lane,
			       const struct batches *batches, int out)
{
	struct task t = task_new();
	struct replay replay = replay_for_lane(&t, parent);

	tool_use_lane(lane);
	a.job.archive = a.job.lanes[lane];
	for (size_t batch; t.error.code == E_NONE &&
			   (batch = atomic_fetch_add(batches->taken, 1)) < batches->count;) {
		json_object *lines = task_array(&t);

		for (size_t i = batch; i < json_count(batches->lines); i += batches->count)
			push_string(lines, json_string_at(batches->lines, i));
		if (!load_entries(&t, &a, &replay, lines, false))
			break;
	}
	PQfinish(replay.conn);
	const char *outcome = json_text(task_to_reply(&t));

	_exit(write_all(out, outcome, strlen(outcome)) ? 0 : 1);
}

/* Starts a lane, which ends with this process at the latest. Returns the pipe of its outcome. */
static int start_lane(const struct archive *a, const struct replay *replay, size_t lane,
		      const struct batches *batches, pid_t *pid)
{
	const pid_t parent = getpid();
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) != 0 || (*pid = fork()) < 0)
		die("cannot start a process: %s", strerror(errno));
	if (*pid == 0) {
		if (prctl(PR_SET_PDEATHSIG, (long)SIGKILL, 0L, 0L, 0L) != 0 || getppid() != parent)
			_exit(1);
		run_lane(*a, replay, lane, batches, ends[1]);
	}
	close(ends[1]);
	return ends[0];
}

static bool finish_lane(struct task *t, int outcome, pid_t pid)
{
	AUTO_BUF struct buf text = { 0 };
	AUTO_JSON json_object *reply = NULL;

	if (!buf_read(&text, outcome, FRAME_MAX_BODY) || waitpid(pid, NULL, 0) != pid ||
	    !json_parse(buf_str(&text), text.len, JSON_REPLY, &reply, NULL))
		return fail(t, E_WORKER_FAILED, "a process of the dump worker died");
	push_all(get(t->result, "skipped"), get(get(reply, "result"), "skipped"));
	return task_absorb(t, reply);
}

static bool load_at_once(struct task *t, const struct archive *a, const struct replay *replay,
			 const json_object *lines, _Atomic size_t *taken)
{
	const size_t count = json_count(lines), most = a->job.lane_count * BATCHES_PER_LANE;
	const size_t lanes = count < a->job.lane_count ? count : a->job.lane_count;
	const struct batches batches = { lines, count < most ? count : most, taken };
	struct pollfd outcomes[JOB_MAX_LANES];
	pid_t pids[JOB_MAX_LANES];

	*taken = 0;
	for (size_t i = 0; i < lanes; i++)
		outcomes[i] =
			(struct pollfd){ start_lane(a, replay, i, &batches, &pids[i]), POLLIN, 0 };
	for (size_t running = lanes; running > 0; progress_add(0)) {
		if (poll(outcomes, lanes, PROGRESS_INTERVAL_MS) <= 0)
			continue;
		for (size_t i = 0; i < lanes; i++) {
			if (!outcomes[i].revents)
				continue;
			if (!finish_lane(t, outcomes[i].fd, pids[i]))
				return false;
			close_at(&outcomes[i].fd);
			running--;
		}
	}
	return true;
}

bool archive_load(struct task *t, struct replay *replay, const struct format *format)
{
	_Atomic size_t *taken = progress_shared_counter();
	json_object *group = task_array(t), *last = task_array(t);
	enum turn turn = TURN_IN_ORDER;
	bool is_first = true;
	struct archive a;

	if (!open_archive(t, replay->job, format, &a))
		return false;
	for (size_t i = 0; i <= json_count(a.contents.lines); i++) {
		const char *line = json_string_at(a.contents.lines, i);
		const enum turn next = line ? turn_of(&a, line) : TURN_LAST;

		if (line && next == TURN_LAST) {
			push_string(last, line);
			continue;
		}
		if (next != turn) {
			if (turn == TURN_IN_ORDER || json_count(group) == 1
				    ? !load_entries(t, &a, replay, group, is_first)
				    : !load_at_once(t, &a, replay, group, taken))
				return false;
			group = task_array(t);
			turn = next;
			is_first = false;
		}
		push_string(group, line);
	}
	return json_count(last) == 0 || load_entries(t, &a, replay, last, false);
}
