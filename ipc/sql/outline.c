#include "ipc/sql/outline.h"

#include <stdlib.h>
#include <string.h>

#include "ipc/base/text.h"
#include "ipc/sql/migration_file.h"
#include "ipc/sql/split.h"
#include "ipc/sql/token.h"

#define ADDRESS "pgsandbox"

/* A place in the script, which only moves forward. */
struct cursor {
	const char *at;
	size_t line;
};

struct reader {
	struct buf statements, directives; /* arrays, as they grow */
	struct cursor statement_place, comment_place;
};

static size_t line_at(struct cursor *cursor, const char *place)
{
	for (; cursor->at < place; cursor->at++)
		cursor->line +=
			cursor->at[0] == '\n' || (cursor->at[0] == '\r' && cursor->at[1] != '\n');
	return cursor->line;
}

/* Returns a comment's text, with plain spaces for the no-break ones that some editors insert. */
static char *comment_text(const char *comment)
{
	struct buf text = { 0 };

	for (const char *at = comment; *at && *at != '\r' && *at != '\n'; at++) {
		const bool is_space = at[0] == '\xc2' && at[1] == '\xa0';

		buf_add_char(&text, (char)(is_space ? ' ' : *at));
		at += is_space;
	}
	return buf_take(&text);
}

/* Returns what follows "pgsandbox:" at the start of a comment's text, or NULL. */
static char *after_address(char *text)
{
	char *at = text + strspn(text, "- \t");

	if (strncasecmp(at, ADDRESS, strlen(ADDRESS)) != 0)
		return NULL;
	at += strlen(ADDRESS);
	at += strspn(at, " \t");
	return *at == ':' ? at + 1 : NULL;
}

/* Reads the comments up to `end`. Until its statement is known, a directive's text is its place. */
static void find_directives(struct reader *r, const char *from, const char *end)
{
	struct splitter s = { from, end, end, NULL };

	for (const char *comment; from < end && (comment = split_next_comment(&s, true));) {
		const struct directive found = { comment, line_at(&r->comment_place, comment) };
		AUTO_FREE char *text = comment_text(comment);

		if (after_address(text))
			buf_add(&r->directives, &found, sizeof(found));
	}
}

static const char *skip_comments(const char *at, const char *end)
{
	for (struct token token = token_at(at);
	     (token.kind == TOKEN_SPACE || token.kind == TOKEN_COMMENT) && at + token.len < end;
	     token = token_at(at))
		at += token.len;
	return at;
}

static void read_part(struct reader *r, const struct migration_part *part, const char **unread)
{
	struct splitter s = split_begin(part->sql, part->len);
	struct statement statement;

	for (enum split found; (found = split_next(&s, true, &statement)) != SPLIT_END;) {
		/* As for psql, a backslash command takes the rest of its line. */
		while (found == SPLIT_BACKSLASH && s.next < s.end && *s.next != '\n')
			s.next++;
		if (found == SPLIT_BACKSLASH)
			continue;
		const char *const end = statement.text + statement.len;
		struct outline_statement listed = { statement.text, statement.len,
						    skip_comments(statement.text, end) };

		listed.line = line_at(&r->statement_place, listed.start);
		listed.last_line = line_at(&r->statement_place, end);
		buf_add(&r->statements, &listed, sizeof(listed));
		if (statement.copy_data) {
			find_directives(r, *unread, statement.copy_data);
			*unread = statement.copy_data + statement.copy_len;
		}
	}
}

static void attach_directives(struct task *t, const struct outline *outline)
{
	const struct outline_statement *next = outline->statements, *const end =
									    next + outline->count;

	for (size_t i = 0; i < outline->directive_count; i++) {
		struct directive *d = &outline->directives[i];

		while (next < end && next->start < d->text)
			next++;
		d->statement = next > outline->statements && next[-1].last_line >= d->line
				       ? next - 1
			       : next < end ? next
					    : NULL;
		d->text = text_trim(after_address(task_own(t, comment_text(d->text), free)));
	}
}

static void list_up(struct task *t, const struct migration_file *file, struct outline *outline)
{
	const struct migration_part *part = file->parts;

	outline->up = (const struct outline_statement **)task_alloc(t, outline->count + 1,
								    sizeof(void *));
	for (size_t i = 0; i < outline->count; i++) {
		while (outline->statements[i].text >= part->sql + part->len)
			part++;
		if (!part->down)
			outline->up[outline->up_count++] = &outline->statements[i];
	}
}

struct outline outline_read(struct task *t, const char *script)
{
	const size_t len = strlen(script);
	const struct migration_file file = migration_file_read(t, script, len);
	struct reader r = { .statement_place = { script, 1 }, .comment_place = { script, 1 } };
	struct outline outline = { .down_line = file.down_line, .cut_line = file.cut_line };
	const char *unread = split_begin(script, len).next;

	for (size_t i = 0; i < file.count; i++)
		read_part(&r, &file.parts[i], &unread);
	find_directives(&r, unread, script + len);
	outline.count = r.statements.len / sizeof(*outline.statements);
	outline.statements = task_own(t, buf_take(&r.statements), free);
	outline.directive_count = r.directives.len / sizeof(*outline.directives);
	outline.directives = task_own(t, buf_take(&r.directives), free);
	attach_directives(t, &outline);
	list_up(t, &file, &outline);
	return outline;
}
