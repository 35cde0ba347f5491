/* The trials that ask the running program: what its processes hold, and what a sandbox may do. */
#include "supervisor/setup/self_test/trials.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ipc/base/text.h"
#include "ipc/base/timeouts.h"
#include "ipc/wire/control.h"
#include "ipc/wire/sealed.h"
#include "policy/enforce/policy.h"

#define SOURCE_VARIABLE SEALED_SOURCE_PREFIX "TRIED_URL"
#define MAX_MAPPING MIB(128) /* anything larger is a sanitizer's shadow */

static char *read_proc(struct task *t, long pid, const char *name)
{
	AUTO_FD int fd = open(task_printf(t, "/proc/%ld/%s", pid, name), O_RDONLY | O_CLOEXEC);
	AUTO_BUF struct buf text = { 0 };

	return text_trim(
		task_strdup(t, fd >= 0 && buf_read(&text, fd, MIB(1)) ? buf_str(&text) : ""));
}

/* Searches a process's writable memory. Returns 1 or 0, or -1 if not all of it can be read. */
static int memory_holds(struct task *t, long pid, const char *text)
{
	AUTO_FD int memory = open(task_printf(t, "/proc/%ld/mem", pid), O_RDONLY | O_CLOEXEC);
	char *rest = read_proc(t, pid, "maps");

	if (memory < 0 || !rest[0])
		return -1;
	for (char *line; (line = strsep(&rest, "\n"));) {
		const uint64_t start = strtoull(line, &line, 16);
		const size_t len = strtoull(line + 1, &line, 16) - start;

		if (!text_starts(line, " rw") || len > MAX_MAPPING)
			continue;
		AUTO_FREE char *copy = xcalloc(len, 1);

		if (pread(memory, copy, len, (off_t)start) != (ssize_t)len)
			return -1;
		if (memmem(copy, len, text, strlen(text)))
			return 1;
	}
	return 0;
}

/* Searches the supervisor's child of that role for the admin password, as memory_holds() does. */
static int role_holds_password(struct scene *s, pid_t supervisor, enum role role)
{
	char *rest = read_proc(s->t, supervisor, task_printf(s->t, "task/%d/children", supervisor));

	for (long pid; (pid = strtol(rest, &rest, 10)) > 0;)
		if (text_equal(read_proc(s->t, pid, "comm"), policies[role]->comm))
			return memory_holds(s->t, pid, s->admin_password);
	return -1;
}

/* Has an MCP server run a query, after which it keeps its workers for the next. */
static bool query_over_mcp(struct scene *s, int channel)
{
	const char *requests = task_printf(
		s->t,
		"{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"initialize\",\"params\":{"
		"\"protocolVersion\":\"2025-11-25\",\"capabilities\":{}}}\n"
		"{\"jsonrpc\":\"2.0\",\"id\":2,\"method\":\"tools/call\",\"params\":{\"name\":"
		"\"run_sql\",\"arguments\":{\"databaseId\":\"%s\",\"sql\":\"SELECT 1\"}}}\n",
		s->sandbox_id);
	const int64_t deadline_ms = now_ms() + SELF_TEST_STEP_TIMEOUT_MS;
	AUTO_BUF struct buf replies = { 0 };
	ssize_t got = write_all(channel, requests, strlen(requests));

	while (got > 0 && !strstr(buf_str(&replies), "\"isError\":false") &&
	       !strstr(buf_str(&replies), "\"isError\":true") && fd_readable(channel, deadline_ms))
		if ((got = read(channel, buf_reserve(&replies, KIB(16)), KIB(16))) > 0)
			buf_resize(&replies, replies.len + (size_t)got);
	return call_check_not_cancelled(s->call) &&
	       (strstr(buf_str(&replies), "\"isError\":false") ||
		fail(s->t, E_SELF_TEST_INCOMPLETE, "the self-test's query over MCP failed"));
}

struct verdict trial_holds_no_password(struct trial *trial, const struct promise *promise)
{
	struct scene *s = trial->scene;
	int channel = -1;
	const pid_t server = scene_start(s, "mcp", &channel);
	const bool asked = server > 0 && query_over_mcp(s, channel);
	const int holds = asked ? role_holds_password(s, server, promise->role) : -1;
	const int control = asked ? role_holds_password(s, server, ROLE_ADMIN) : -1;

	close_at(&channel);
	if (server > 0)
		waitpid(server, NULL, 0);
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
	if (holds > 0)
		return (struct verdict){
			.not_tried = "a sanitizer keeps its own copy of the environment"
		};
#endif
	if (holds > 0)
		return (struct verdict){ "the password is in its memory" };
	if (holds < 0)
		return (struct verdict){ .not_tried = "its memory cannot be read, which takes root "
						      "with CAP_SYS_PTRACE" };
	return (struct verdict){
		.not_tried = control > 0 ? NULL : "the search misses it in the admin worker too"
	};
}

/* Logs in with a URL, as to a named source. Returns the envelope, or NULL. */
static const json_object *log_in(struct scene *s, const char *url)
{
	setenv(SOURCE_VARIABLE, url, 1);
	const json_object *envelope =
		scene_run(s, ARGUMENTS("run-sql", "--source", "tried", "--sql", "SELECT 1"));

	unsetenv(SOURCE_VARIABLE);
	return envelope;
}

static struct verdict try_to_enter(struct scene *s, const char *database)
{
	const char *url = s->sandbox_url;
	const char *at = strchrnul(url, '@'), *name = at + strcspn(at, "/");
	const json_object *other = log_in(s, task_printf(s->t, "%.*s/%s%s", (int)(name - url), url,
							 database, name + strcspn(name, "?")));
	const char *code = get_string(json_at(get(other, "errors"), 0), "code");

	if (get_bool(other, "ok"))
		return (struct verdict){ "its role logged in there" };
	if (!get_bool(log_in(s, url), "ok"))
		return (struct verdict){ .not_tried = "its role cannot enter its own database" };
	if (!text_equal(code, error_kinds[E_AUTH_FAILED].code))
		return (struct verdict){ .not_tried = task_printf(s->t, "the login ended in %s",
								  code ? code : "no answer") };
	return (struct verdict){ 0 };
}

struct verdict trial_other_sandbox(struct trial *trial, const struct promise *promise)
{
	(void)promise;
	return try_to_enter(trial->scene, trial->scene->other_database);
}

struct verdict trial_metadata(struct trial *trial, const struct promise *promise)
{
	(void)promise;
	return try_to_enter(trial->scene, CLUSTER_METADATA_DATABASE);
}

struct verdict trial_no_superuser(struct trial *trial, const struct promise *promise)
{
	static const char sql[] =
		"SELECT bool_or(pg_has_role(current_user, oid, 'MEMBER')) AS sandbox,"
		" bool_or(pg_has_role('" CLUSTER_ADMIN_ROLE "', oid, 'MEMBER')) AS control"
		" FROM pg_roles WHERE rolsuper OR rolcreaterole OR rolname LIKE 'pg%server%'";
	struct scene *s = trial->scene;
	const json_object *result =
		scene_call(s, ARGUMENTS("run-sql", "--database-id", s->sandbox_id, "--sql", sql));
	const json_object *row = json_at(get(result, "rows"), 0);

	(void)promise;
	if (get_bool(row, "sandbox"))
		return (struct verdict){ "its role has such a power" };
	return (struct verdict){ .not_tried = get_bool(row, "control")
						      ? NULL
						      : "the query misses the admin's powers too" };
}
