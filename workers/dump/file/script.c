#include "workers/dump/file/script.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "ipc/base/text.h"
#include "ipc/wire/control.h"

#define BOM "\xef\xbb\xbf"
#define DUMP_MARK "-- PostgreSQL database dump"
#define CLUSTER_MARK "-- PostgreSQL database cluster dump"
#define VERSION_MARK "-- Dumped from database version "
#define END_OF_ROWS "\\."

static void free_text(void *script)
{
	buf_free(&((struct script *)script)->text);
}

struct script *script_open(struct task *t, int fd)
{
	struct script *s = task_alloc(t, 1, sizeof(*s));

	*s = (struct script){ input_open(t, fd), INPUT_CHUNK_BYTES };
	buf_reserve(&s->text, 1);
	buf_resize(&s->text, 0);
	return task_own(t, s, free_text);
}

static const char *unread(const struct script *s)
{
	return s->text.data + s->at;
}

static size_t unread_len(const struct script *s)
{
	return s->text.len - s->at;
}

/* Marks all before `end` as read. */
static void consume(struct script *s, const char *end)
{
	for (const char *c = unread(s); (c = memchr(c, '\n', (size_t)(end - c))); c++)
		s->lines_read++;
	s->at = (size_t)(end - s->text.data);
}

/* Turns CRLF into LF from `start` on, if the first line ends so. Windows and Git write all so. */
static void undo_crlf(struct script *s, size_t start)
{
	char *const text = s->text.data;
	size_t len = start;

	if (s->line_ends == LINE_ENDS_UNKNOWN) {
		const char *end = memchr(text + start, '\n', s->text.len - start);

		if (end)
			s->line_ends =
				end > text && end[-1] == '\r' ? LINE_ENDS_CRLF : LINE_ENDS_LF;
	}
	if (s->line_ends != LINE_ENDS_CRLF)
		return;
	for (size_t i = start; i < s->text.len; i++)
		if (text[i] != '\r' || text[i + 1] != '\n')
			text[len++] = text[i];
	buf_resize(&s->text, len);
}

/* Reads on. The unread text at least doubles, so a long statement is split only a few times. */
static bool fill(struct task *t, struct script *s)
{
	const size_t kept = unread_len(s), count = kept > s->chunk_bytes ? kept : s->chunk_bytes;

	if (kept >= SCRIPT_MAX_STATEMENT_BYTES)
		return fail(t, E_INVALID_DUMP,
			    "the statement after line %" PRId64 " is longer than %zu MiB",
			    s->lines_read, SCRIPT_MAX_STATEMENT_BYTES / MIB(1)) ||
		       with_hint(t,
				 "Look for a quote that is not closed, or dump without --inserts.");
	memmove(s->text.data, unread(s), kept);
	buf_resize(&s->text, kept);
	s->at = 0;
	if (!input_read(t, s->input, &s->text, count))
		return false;
	s->at_end = s->text.len < kept + count;
	if (!s->at_end && s->text.data[s->text.len - 1] == '\r') {
		const int next = gzgetc(s->input);

		if (next == '\n')
			buf_add_char(&s->text, '\n');
		else
			gzungetc(next, s->input);
	}
	s->has_bom |= s->bytes == (int64_t)kept && text_starts(s->text.data, BOM);
	s->bytes += (int64_t)(s->text.len - kept);
	undo_crlf(s, kept);
	return true;
}

static bool cut_short(struct task *t, const struct script *s, const char *where)
{
	return fail(t, E_INVALID_DUMP, "the dump is cut short: after line %" PRId64 ", %s",
		    s->lines_read, where) ||
	       with_hint(t, "Make or fetch the dump again. If its end was removed on purpose, also "
			    "remove its line \"" DUMP_MARK "\".");
}

/* Returns the length of the line that ends a COPY's rows, if that is next, or else 0. */
static size_t end_of_rows(const struct script *s)
{
	if (!s->at_line_start || !text_starts(unread(s), END_OF_ROWS))
		return 0;
	const size_t len = strlen(END_OF_ROWS) + (unread(s)[strlen(END_OF_ROWS)] == '\r');

	return unread(s)[len] == '\n' ? len + 1 : len == unread_len(s) ? len : 0;
}

bool script_rows(struct task *t, struct script *s, const char **rows, size_t *len)
{
	*len = 0;
	while (s->in_rows && !s->at_end && unread_len(s) < strlen(END_OF_ROWS "\r\n"))
		if (!fill(t, s))
			return false;
	*rows = unread(s);
	if (!s->in_rows || end_of_rows(s) > 0) {
		consume(s, *rows + (s->in_rows ? end_of_rows(s) : 0));
		s->in_rows = false;
		return true;
	}
	const char *mark = memmem(*rows, unread_len(s), "\n" END_OF_ROWS, strlen("\n" END_OF_ROWS));

	if (!mark && s->at_end) {
		consume(s, *rows + unread_len(s));
		return cut_short(t, s, "the rows of a COPY lack their last line, a bare \\.");
	}
	/* The last bytes may be the start of that mark. */
	*len = mark ? (size_t)(mark - *rows) + 1 : unread_len(s) - strlen(END_OF_ROWS);
	s->at_line_start = (*rows)[*len - 1] == '\n';
	consume(s, *rows + *len);
	return true;
}

/* Follows one header and its trailer. Returns false if a second header comes first. */
static bool follow_mark(const char *comment, const char *mark, bool *open)
{
	if (!text_starts(comment, mark))
		return true;
	const char *rest = comment + strlen(mark);
	const bool was_open = *open;

	if (text_blank(rest)) {
		*open = true;
		return !was_open;
	}
	*open = was_open && !text_starts(rest, " complete");
	return true;
}

/* Reads up to `end`, before which there are only comments, and notes those of pg_dump's. */
static bool read_comments(struct task *t, struct script *s, const char *end)
{
	struct splitter comments = split_begin(unread(s), (size_t)(end - unread(s)));

	for (const char *start; (start = split_next_comment(&comments, true));) {
		AUTO_FREE char *comment = xstrndup(start, (size_t)(comments.next - start));

		consume(s, start);
		if (!follow_mark(comment, DUMP_MARK, &s->in_dump) ||
		    !follow_mark(comment, CLUSTER_MARK, &s->in_cluster))
			return cut_short(t, s, "another dump starts before this one is complete");
		s->is_cluster |= s->in_cluster;
		s->tables_with_data += text_starts(comment, "-- Data for Name: ") &&
				       strstr(comment, "; Type: TABLE DATA; ");
		if (!s->source_major && text_starts(comment, VERSION_MARK)) {
			const unsigned long major =
				strtoul(comment + strlen(VERSION_MARK), NULL, 10);

			s->source_major = major <= POSTGRES_MAX_MAJOR ? (unsigned)major : 0;
		}
	}
	consume(s, end);
	return true;
}

static bool holds_no_sql(const char *start, const char *end, bool standard_strings)
{
	struct splitter splitter = split_begin(start, (size_t)(end - start));
	struct statement statement;

	return split_next(&splitter, standard_strings, &statement) == SPLIT_END;
}

/* Finds where what was found ends. Returns false if that may lie beyond the text read so far. */
static bool find_end(const struct script *s, enum split found, const struct statement *item,
		     const char **end)
{
	const char *const last = s->text.data + s->text.len;
	const char *at = found == SPLIT_END ? last : item->text + item->len;

	if (found == SPLIT_BACKSLASH || (found == SPLIT_STATEMENT && item->copy_data))
		while (at < last && *at != '\n')
			at++;
	*end = at < last ? at + 1 : last;
	return at < last || s->at_end;
}

/* Moves a statement's start past the block comments that the splitter leaves on it. */
static void trim_comments(struct statement *statement, bool standard_strings)
{
	struct splitter words = split_begin(statement->text, statement->len);
	struct word first;

	if (text_starts(statement->text, "/*") &&
	    split_next_word(&words, standard_strings, &first) &&
	    holds_no_sql(statement->text, first.start, standard_strings)) {
		statement->len -= (size_t)(first.start - statement->text);
		statement->text = first.start;
	}
}

/* Returns what keeps a statement or a command from being run as psql would, or NULL. */
static const char *find_flaw(const struct statement *item, enum split found, const char *end,
			     bool standard_strings)
{
	const char *after = item->text + item->len;

	if (memchr(item->text, '\0', (size_t)(end - item->text)))
		return "it holds a NUL byte, so it is damaged";
	if (found == SPLIT_STATEMENT && item->copy_data &&
	    !holds_no_sql(after, end, standard_strings))
		return "COPY FROM stdin must be the last statement on its line";
	return NULL;
}

enum script_item script_next(struct task *t, struct script *s, bool standard_strings,
			     struct statement *statement)
{
	const char *end = NULL;
	enum split found = SPLIT_END;

	for (size_t len = 0; s->in_rows;)
		if (!script_rows(t, s, &end, &len))
			return SCRIPT_FAILED;
	for (;;) {
		struct splitter splitter = split_begin(unread(s), unread_len(s));

		found = split_next(&splitter, standard_strings, statement);
		if (find_end(s, found, statement, &end))
			break;
		if (!fill(t, s))
			return SCRIPT_FAILED;
	}
	if (found == SPLIT_STATEMENT)
		trim_comments(statement, standard_strings);
	const char *start = found == SPLIT_END ? end : statement->text;
	const bool interrupts =
		found == SPLIT_BACKSLASH && !holds_no_sql(unread(s), start, standard_strings);

	if (!read_comments(t, s, start))
		return SCRIPT_FAILED;
	s->line = s->lines_read + 1;
	consume(s, end);
	if ((s->in_dump || s->in_cluster) && s->at_end && unread_len(s) == 0) {
		cut_short(t, s, "it ends without pg_dump's closing comment");
		return SCRIPT_FAILED;
	}
	if (found == SPLIT_END)
		return SCRIPT_END;
	const char *flaw = find_flaw(statement, found, end, standard_strings);

	if (interrupts)
		task_set_error(t, E_PSQL_COMMAND,
			       "line %" PRId64 ": %.*s stands within a statement, and is not SQL",
			       s->line, (int)(statement->len < 40 ? statement->len : 40), start);
	else if (flaw)
		task_set_error(t, E_INVALID_DUMP, "line %" PRId64 ": %s", s->line, flaw);
	if (interrupts || flaw)
		return SCRIPT_FAILED;
	if (found == SPLIT_BACKSLASH) {
		statement->len = strcspn(start, "\r\n");
		return SCRIPT_COMMAND;
	}
	s->in_rows = s->at_line_start = statement->copy_data != NULL;
	return SCRIPT_STATEMENT;
}
