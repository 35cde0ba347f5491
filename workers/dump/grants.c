#include "workers/dump/grants.h"

#include <string.h>

#include "ipc/base/text.h"
#include "ipc/sql/split.h"

/* The parts of a GRANT or a REVOKE that decide whether to keep it. */
struct grant {
	const char *start; /* of the statement, after any ALTER DEFAULT PRIVILEGES FOR ROLE name */
	struct word grantee; /* empty in any other statement */
	bool revokes;
};

static struct grant read_grant(const struct statement *statement)
{
	const size_t words_up_to_role = 6;
	const bool is_default = statement_begins(statement, "alter default privileges for role");
	struct splitter splitter = split_begin(statement->text, statement->len);
	struct grant grant = { statement->text };
	struct word word, last = { .quoted = true };

	for (size_t count = 1; split_next_word(&splitter, true, &word); count++, last = word) {
		if (is_default && count == words_up_to_role)
			grant.start = splitter.next;
		if (!last.quoted &&
		    (text_equal(last.text, "to") || text_equal(last.text, "from"))) {
			grant.grantee = word;
			grant.revokes = text_equal(last.text, "from");
		}
	}
	return grant;
}

/*
 * The server only warns of a REVOKE (01006) or a GRANT (01007) on an object that is not ours, such
 * as an extension's. pg_dump writes a widening as a REVOKE and then a GRANT, which takes nothing
 * away.
 */
static void note_refusal(void *refused, const PGresult *notice)
{
	if (refused)
		*(bool *)refused =
			text_equal(PQresultErrorField(notice, PG_DIAG_SQLSTATE), "01006");
}

/* Returns the owner of the source's schema public, or NULL if the archive has no ACL for it. */
static const char *owner_of_public(const struct contents *contents)
{
	static const char start[] = "ACL - SCHEMA public ";

	for (size_t i = 0; i < json_count(contents->lines); i++) {
		const char *entry = contents_entry(json_string_at(contents->lines, i));

		if (text_starts(entry, start))
			return entry + strlen(start);
	}
	return NULL;
}

void grants_keep_public(const char *sql, const struct contents *contents, struct buf *kept,
			json_object *grantees)
{
	struct splitter splitter = split_begin(sql, strlen(sql));
	struct statement statement;

	while (split_next(&splitter, true, &statement) == SPLIT_STATEMENT) {
		const struct grant grant = read_grant(&statement);
		AUTO_FREE char *role = word_name(&grant.grantee);
		/* Before 15, pg_dump writes out what the owner of that schema has in any case. */
		const bool is_implied =
			statement_begins(&statement, "grant all on schema public to") &&
			text_equal(role, owner_of_public(contents));

		if (text_equal(role, "public") && !grant.grantee.quoted)
			buf_printf(kept, "%s%.*s;\n",
				   grant.start == statement.text ? "" : "ALTER DEFAULT PRIVILEGES ",
				   (int)(statement.text + statement.len - grant.start),
				   grant.start);
		else if (role[0] && !grant.revokes && !is_implied)
			put_bool(grantees, role, true);
	}
}

bool grants_run_public(struct task *t, PGconn *conn, const char *sql,
		       const struct contents *contents, json_object *grantees)
{
	AUTO_BUF struct buf kept = { 0 };
	bool refused = false;

	grants_keep_public(sql, contents, &kept, grantees);
	if (kept.len == 0)
		return true;
	PQsetNoticeReceiver(conn, note_refusal, &refused);
	const bool ran = pg_command(t, conn, "%s", buf_str(&kept));

	PQsetNoticeReceiver(conn, note_refusal, NULL);
	return ran && (!refused || fail(t, E_PERMISSION_DENIED,
					"only the object's owner can revoke from PUBLIC"));
}
