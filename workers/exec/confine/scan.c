#include "workers/exec/confine/scan.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ipc/base/path.h"
#include "ipc/base/text.h"
#include "policy/enforce/descriptors.h"
#include "policy/enforce/policy.h"

#define MAX_FILE_BYTES MIB(16)
#define BATCH_SIZE 128 /* files that are open at once */
#define CLEAN "-"
#define SECRET "!"

/*
 * Whether `text` starts with a Postgres URL. scan_text() has removed the punctuation, so
 * "jdbc:postgresql+driver://" arrives as "jdbcpostgresqldriver//".
 */
static bool starts_url(const char *text)
{
	static const char *const schemes[] = { "postgresql", "postgres", "postgis",
					       "pgsql",	     "ecto",	 NULL };
	const size_t max_scheme_len = 40;

	text += text_starts(text, "jdbc") ? strlen("jdbc") : 0;
	for (const char *const *scheme = schemes; *scheme; scheme++) {
		if (!text_starts(text, *scheme))
			continue;
		size_t len = strlen(*scheme);

		if (text[len] == '_')
			return false; /* a variable's name, such as POSTGRES_URL */
		while (len < max_scheme_len &&
		       (isalnum((unsigned char)text[len]) || text[len] == '_'))
			len++;
		return text_starts(text + len, "//");
	}
	return false;
}

/* Whether the dash at `text` is a YAML list's and not a flag's. In UTF-16, a NUL follows it. */
static bool starts_list_item(const char *text, size_t len)
{
	const size_t next = len > 1 && text[1] == '\0' ? 2 : 1;

	return next >= len || isspace((unsigned char)text[next]);
}

bool scan_text(const char *text, size_t len)
{
	static const char *const settings[] = { "pgsandbox_admin_database_url", "pgsandbox_source_",
						"--admin-url", "--admin_url", "adminurl" };
	/* Between a setting and its URL may come a source's name, or the "URL:-" of a default. */
	const size_t max_gap = 80;
	AUTO_BUF struct buf words = { 0 };

	/* Drop quotes, spaces and case, which makes every syntax and UTF-16 look the same. */
	for (size_t i = 0; i < len; i++) {
		if (isalnum((unsigned char)text[i]))
			buf_add_char(&words, (char)tolower((unsigned char)text[i]));
		else if (text[i] && strchr("/_\n", text[i]))
			buf_add_char(&words, text[i]);
		else if (text[i] == '-' && !starts_list_item(text + i, len - i))
			buf_add_char(&words, '-');
	}
	for (size_t i = 0; i < COUNT_OF(settings); i++) {
		for (const char *at = buf_str(&words); (at = strstr(at, settings[i]));) {
			at += strlen(settings[i]);
			const char *value = at + strspn(at, "\n");
			/* A URL on a later line is this setting's only if it starts the line. */
			const size_t starts = value == at ? max_gap : 1;

			for (size_t skip = 0; skip < starts && value[skip] && value[skip] != '\n';
			     skip++)
				if (starts_url(value + skip))
					return true;
		}
	}
	return false;
}

/* Runs in the child: writes CLEAN or SECRET for each file to the pipe fds[count]. */
static _Noreturn void check_files(const int *fds, size_t count)
{
	struct task t = task_new();

	descriptors_keep_only(fds, count + 1);
	if (!policy_enter(&t, ROLE_EXEC, NULL))
		die("%s", t.error.message);
	for (size_t i = 0; i < count; i++) {
		AUTO_BUF struct buf text = { 0 };
		const bool secret = fds[i] >= 0 && (!buf_read(&text, fds[i], MAX_FILE_BYTES) ||
						    scan_text(text.data, text.len));

		if (!write_all(fds[count], secret ? SECRET : CLEAN, 1))
			_exit(1);
	}
	_exit(0);
}

/*
 * Opens a regular file, or returns -1. An unreadable file of our own is added to `found`, since a
 * command could make it readable.
 */
static int open_candidate(const char *path, json_object *found)
{
	struct stat status;

	if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
		return -1;
	const int fd = path_open_exact(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);

	if (fd < 0 && status.st_uid == geteuid())
		path_append(found, path);
	return fd;
}

static bool scan_batch(struct task *t, const json_object *paths, json_object *found)
{
	const size_t count = json_count(paths);
	int *fds = task_alloc(t, count + 1, sizeof(*fds)), ends[2];
	AUTO_BUF struct buf answers = { 0 };

	if (pipe2(ends, O_CLOEXEC) != 0)
		return fail(t, E_WORKER_FAILED, "cannot make a pipe: %s", strerror(errno));
	for (size_t i = 0; i < count; i++)
		fds[i] = open_candidate(json_string_at(paths, i), found);
	fds[count] = ends[1];
	const pid_t child = fork();

	if (child == 0)
		check_files(fds, count);
	for (size_t i = 0; i <= count; i++)
		close_at(&fds[i]);
	const bool answered =
		child > 0 && buf_read(&answers, ends[0], count) && answers.len == count;

	close(ends[0]);
	if (child > 0)
		waitpid(child, NULL, 0);
	for (size_t i = 0; answered && i < count; i++)
		if (answers.data[i] != CLEAN[0])
			path_append(found, json_string_at(paths, i));
	return answered || fail(t, E_WORKER_FAILED,
				"the repository's configuration files could not be checked");
}

bool scan_for_admin_urls(struct task *t, const json_object *paths, json_object *found)
{
	for (size_t start = 0; start < json_count(paths); start += BATCH_SIZE) {
		json_object *batch = task_array(t);

		for (size_t i = start; i < start + BATCH_SIZE && i < json_count(paths); i++)
			path_append(batch, json_string_at(paths, i));
		if (!scan_batch(t, batch, found))
			return false;
	}
	return true;
}
