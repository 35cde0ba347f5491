/*
 * A caller's dump is read the same in pieces of any size, whatever its bytes. What is found of a
 * statement lies within it, and no line of psql's is taken for more than it says.
 */
#include "tests/fuzz/fuzz.h"

#include <sys/mman.h>

#include "workers/dump/file/adapt.h"
#include "workers/dump/file/format.h"

static void check_statement(const struct statement *statement, bool standard_strings)
{
	AUTO_TASK struct task t = task_new();
	const struct outline o = outline_of(&t, statement, standard_strings);
	struct dump_args args = { .faithful = statement->len % 2 };
	struct job job = { &args };
	struct replay replay = { &job, &(struct dump_survey){ .database = "app" }, &t,
				 .listed = task_object(&t) };

	pg_option_set(&job.options, "user", "own");
	pg_option_set(&job.options, "dbname", "sandbox");
	put_array(t.result, "skipped");
	CHECK(o.name_word.start >= statement->text &&
	      o.name_word.start + o.name_word.len <= statement->text + statement->len);
	CHECK(!outline_value(&t, &o, "set") || outline_has(&o, "set"));
	const char *sql = adapt_statement(&t, &replay, &o);

	if (outline_is(&o, NULL, "role") && !outline_is_grant(&o) && text_equal(o.name, "own") &&
	    !outline_has(&o, "granted"))
		CHECK(!sql);
}

static void check_command(const struct statement *line)
{
	AUTO_TASK struct task t = task_new();
	struct psql_command command;

	if (!outline_command(&t, line, &command))
		CHECK(was_refused(&t));
	else if (command.kind != COMMAND_CONNECT)
		CHECK(!memchr(line->text, '`', line->len) &&
		      !memchr(line->text + 1, '\\', line->len - 1));
}

/* Returns all that is read from the script, or NULL if it is refused. */
static const struct buf *transcribe(struct task *t, int fd, size_t chunk_bytes, bool standard)
{
	struct script *script = script_open(t, fd);
	struct buf *out = fuzz_buf(t);
	struct statement statement;
	enum script_item item;

	script->chunk_bytes = chunk_bytes;
	while ((item = script_next(t, script, standard, &statement)) > SCRIPT_END) {
		buf_printf(out, "\n%d at %d:", item, (int)script->line);
		buf_add(out, statement.text, statement.len);
		if (item == SCRIPT_COMMAND)
			check_command(&statement);
		else
			check_statement(&statement, standard);
		for (size_t len = 1; len > 0;) {
			const char *rows = NULL;

			if (!script_rows(t, script, &rows, &len)) {
				CHECK(was_refused(t));
				return NULL;
			}
			buf_add(out, rows, len);
		}
	}
	CHECK(item == SCRIPT_END ? !script->in_dump && !script->in_cluster : was_refused(t));
	return item == SCRIPT_END ? out : NULL;
}

void fuzz(struct task *t, struct input *in)
{
	const size_t chunk_bytes = 1 + input_pick(in, 10);
	const bool standard = input_pick(in, 2) == 0;
	const int fd = task_own_fd(t, memfd_create("dump", 0));
	struct format format = { 0 };

	if (format_parse(t, in->data, in->len < FORMAT_HEAD_BYTES ? in->len : FORMAT_HEAD_BYTES,
			 &format))
		CHECK(format.kind == FORMAT_PLAIN ||
		      (format.source_major > 0 && format.reader_major >= format.source_major));
	else
		CHECK(was_refused(t));
	CHECK(write_all(fd, in->data, in->len));
	const struct buf *whole = transcribe(t, fd, KIB(8), standard);
	const struct buf *pieces = transcribe(t, fd, chunk_bytes, standard);

	CHECK(whole ? pieces && same_bytes(whole, pieces) : !pieces);
}
