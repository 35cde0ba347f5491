#include "workers/sql/migration/batches.h"

#include <string.h>

#include "ipc/base/text.h"
#include "ipc/sql/split.h"

bool batch_is_bounded(const char *sql, size_t len, bool read_whole)
{
	const struct statement statement = { sql, len };

	if (statement_has_keyword(&statement, true, "limit") ||
	    statement_has_keyword(&statement, true, "fetch"))
		return true;
	if (read_whole)
		return false;
	if (statement_has_keyword(&statement, true, "between") ||
	    (statement_mentions(&statement, "<") > statement_mentions(&statement, "<>") &&
	     statement_mentions(&statement, ">") >
		     statement_mentions(&statement, "<>") + statement_mentions(&statement, "->")))
		return true;
	return statement_has_keyword(&statement, true, "values") ||
	       statement_has_keyword(&statement, true, "unnest") ||
	       ((statement_has_keyword(&statement, true, "in") ||
		 statement_has_keyword(&statement, true, "any")) &&
		!statement_has_keyword(&statement, true, "select"));
}

static bool is_one_of(const struct word *word, const char *const *keywords)
{
	return !word->quoted && !word->after_dot && text_in(word->text, keywords);
}

#define IS(word, ...) is_one_of(word, (const char *const[]){ __VA_ARGS__, NULL })

/* Whether a word is outside all parentheses: a semicolon in its place would end the statement. */
static bool is_outermost(struct task *t, const char *sql, const struct word *word)
{
	const char *cut = task_printf(t, "%.*s;x", (int)(word->start - sql), sql);
	struct splitter splitter = split_begin(cut, strlen(cut));
	struct statement first;

	return split_next(&splitter, true, &first) == SPLIT_STATEMENT &&
	       first.text + first.len < cut + strlen(cut);
}

/* Returns a piece of SQL that more can follow, also if it ends with a comment. */
static const char *piece(struct task *t, const char *start, const char *end)
{
	const char *text = text_trim(task_printf(t, "%.*s", (int)(end - start), start));

	return strstr(text, "--") ? task_printf(t, "%s\n", text) : text;
}

/* Reads "UPDATE name alias" or "DELETE FROM name alias", and leaves `words` after that. */
static bool read_target(struct task *t, struct splitter *words, struct bulk_write *write)
{
	struct word word;

	if (!split_next_word(words, true, &word) || !IS(&word, "update", "delete"))
		return false;
	for (struct splitter ahead = *words; split_next_word(&ahead, true, &word) &&
					     !IS(&word, "set", "where", "using", "returning");
	     *words = ahead) {
		if (IS(&word, "from", "only", "as"))
			continue;
		if (word.after_dot)
			write->schema = write->table;
		if (word.after_dot || !write->table)
			write->table = task_strdup(t, word.text);
		write->qualifier = task_printf(t, "%.*s", (int)word.len, word.start);
	}
	return write->table != NULL;
}

bool batch_read(struct task *t, const char *sql, struct bulk_write *write)
{
	const char *const end = sql + strlen(sql);
	struct splitter words = split_begin(sql, strlen(sql)), whole = words;
	struct statement statement;

	*write = (struct bulk_write){ .command = piece(t, sql, end), .assigned = task_array(t) };
	if (split_next(&whole, true, &statement) != SPLIT_STATEMENT || statement.has_parameter ||
	    !read_target(t, &words, write))
		return false;
	for (struct word word; split_next_word(&words, true, &word);) {
		const char *next = words.next < end ? words.next : "";

		if (IS(&word, "returning", "current") ||
		    (text_equal(word.text, write->table) && *next != '.'))
			return false;
		if (IS(&word, "where") && is_outermost(t, sql, &word)) {
			write->command = piece(t, sql, word.start);
			write->condition =
				task_printf(t, "(%s)", piece(t, word.start + word.len, end));
		}
		if (write->condition)
			continue;
		/* SET (a, b) = ... */
		if (*next == ')' && next[1 + strspn(next + 1, WHITESPACE)] == '=')
			return false;
		if (!word.after_dot && (*next == '=' || *next == '['))
			push_string(write->assigned, word.text);
	}
	return true;
}
