#include "workers/admin/write/audit.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

#include "ipc/base/redact.h"
#include "ipc/base/state_layout.h"
#include "ipc/base/text.h"
#include "ipc/base/utf8.h"
#include "ipc/wire/launch_limits.h"
#include "workers/admin/core/identity.h"

json_object *audit_entry(struct task *t, const json_object *write, const char *event)
{
	static const char *const copied[] = { "pendingId", "source", "database", "server" };
	json_object *entry = task_object(t);

	put_string(entry, "at", state_time(t, time(NULL)));
	put_string(entry, "event", event);
	for (size_t i = 0; i < COUNT_OF(copied); i++)
		put(entry, copied[i], json_object_get(get(write, copied[i])));
	put_bool(entry, "overHttp", launch_limits.over_http);
	if (identity_name())
		put_string(entry, "caller", identity_name());
	return entry;
}

static bool may_hold_password(const char *text)
{
	AUTO_BUF struct buf redacted = { 0 };

	text_add_redacted(&redacted, text);
	return strcasestr(text, "passw") || !text_equal(buf_str(&redacted), text);
}

void audit_put_statement(json_object *entry, const json_object *write)
{
	const char *sql = get_string(write, "statement");
	json_object *params = get(write, "params");
	const bool withheld = may_hold_password(sql) || may_hold_password(json_text(params));

	/* Cut the statement at its first string constant, which starts with one of these. */
	put(entry, "statement", json_new_string_len(sql, strcspn(sql, withheld ? "'$" : "")));
	put(entry, "params", withheld ? NULL : json_object_get(params));
	put_bool(entry, "valuesWithheld", withheld);
}

/* Whether a full disk or a crash has cut the last line short. */
static bool ends_within_line(int fd)
{
	const off_t size = lseek(fd, 0, SEEK_END);
	char last = '\n';

	return size > 0 && pread(fd, &last, 1, size - 1) == 1 && last != '\n';
}

bool audit_append(struct task *t, const struct state *state, json_object *entry)
{
	AUTO_FD int fd = openat(state->dir, STATE_AUDIT,
				O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	AUTO_BUF struct buf line = { 0 };

	if (fd >= 0 && flock(fd, LOCK_EX) == 0) {
		buf_add_str(&line, ends_within_line(fd) ? "\n" : "");
		utf8_add_printable(&line, json_text(entry), strlen(json_text(entry)));
		buf_add_char(&line, '\n');
		if (write_all(fd, line.data, line.len) && fsync(fd) == 0 && fsync(state->dir) == 0)
			return true;
	}
	return fail(t, error_of_errno(errno, E_STATE_UNAVAILABLE),
		    "cannot append to %s/" STATE_AUDIT ": %s", state->path, strerror(errno));
}

void audit_note(struct task *t, const struct state *state, json_object *entry)
{
	AUTO_TASK struct task attempt = task_new();

	if (!audit_append(&attempt, state, entry))
		task_warn(t, "The audit lacks this step: %s.", attempt.error.message);
}

void audit_refusal(struct task *t, const struct state *state, const json_object *write,
		   const char *reason)
{
	json_object *entry = audit_entry(t, write, "refused");

	put_string(entry, "reason", reason);
	audit_note(t, state, entry);
}
