#include "supervisor/front/tools/migration/app_queries.h"

#include <inttypes.h>

#include "supervisor/front/client/admin_pool.h"
#include "supervisor/front/tools/commands.h"
#include "supervisor/front/tools/migration/copies.h"

static void add_gap(const struct migration_check *check, bool prevents_pass, const char *message)
{
	gap_add(check->evidence.gaps, GAP_UNTRIED_QUERIES, NULL, prevents_pass, message);
}

/* Adds a list that query_list.h describes. */
static void add_list(struct migration_check *check, const json_object *list)
{
	json_object *all = check->app_queries;

	push_all(get(all, "queries"), get(list, "queries"));
	put_int(all, "hidden", get_int(all, "hidden") + get_int(list, "hidden"));
	put_int(all, "skipped", get_int(all, "skipped") + get_int(list, "skipped"));
}

static bool read_source(struct migration_check *check)
{
	struct task *t = &check->c->task;
	struct sql_session *session =
		sql_session_open(check->c, &(struct selector){ .source = check->args.source });

	if (!session)
		return false;
	const json_object *list = migration_ask(check, session, VERB_READ_QUERIES, task_object(t));

	link_close(&session->link);
	if (get_string(list, "obstacle"))
		add_gap(check, false,
			task_printf(t,
				    "No query of the source was tried, since %s. Pass appCommand.",
				    get_string(list, "obstacle")));
	add_list(check, list);
	return list != NULL;
}

static bool run_and_count(struct migration_check *check, const struct project *project)
{
	struct call *c = check->c;
	struct task *t = &c->task;
	json_object *request = selector_to_json(t, &check->args.run.selector);
	const json_object *start = admin_ask(t, c->cancel_fd, VERB_COUNT_QUERIES, request);
	const char *advice = NULL;
	const json_object *outcome = start ? commands_run(c, &check->args.run, project,
							  check->args.app_command.items, &advice)
					   : NULL;

	if (!outcome)
		return false;
	if (get(outcome, "revertedFiles") || call_cancelled(c))
		return commands_fail(c, &check->args.run, PURPOSE_MIGRATE, outcome, advice);
	put_string(request, "since", get_string(start, "counters"));
	put_bool(request, "shapes", true);
	const json_object *list = admin_ask(t, c->cancel_fd, VERB_COUNT_QUERIES, request);

	if (!commands_passed(outcome) || json_count(get(list, "queries")) == 0) {
		put(t->result, "appCommand", json_object_get((json_object *)outcome));
		add_gap(check, true,
			task_printf(
				t,
				"appCommand %s, and sent %zu queries to the copy. Its output is in "
				"the result's appCommand.",
				get_bool(outcome, "timedOut") ? "ran out of time"
							      : commands_describe_exit(t, outcome),
				json_count(get(list, "queries"))));
	} else if (!get_bool(list, "queriesComplete")) {
		add_gap(check, true, "The server has lost count of some of appCommand's queries.");
	}
	add_list(check, list);
	return list != NULL;
}

static bool capture_command(struct migration_check *check)
{
	struct check_copy copy;

	if (!check->args.run.repo_path)
		return fail(&check->c->task, E_INVALID_ARGUMENTS, "appCommand needs repoPath") ||
		       with_hint(&check->c->task, "Pass the directory that it is to run in.");
	if (!command_check(&check->c->task, check->args.app_command.items) ||
	    !migration_make_copy(check, &copy))
		return false;
	const bool counted =
		run_and_count(check, check->base_project ? check->base_project : &check->project);

	if (!counted)
		migration_explain_step(check, "running", "appCommand");
	migration_remove_copy(check, &copy);
	return counted;
}

bool migration_collect_queries(struct migration_check *check)
{
	const bool has_no_migration = check->branch.files && json_count(check->branch.files) == 0;

	if (has_no_migration || (!check->args.source && !check->args.app_command.items))
		return true;
	check->app_queries = task_object(&check->c->task);
	put_array(check->app_queries, "queries");
	return (!check->args.source || read_source(check)) &&
	       (!check->args.app_command.items || capture_command(check));
}

bool migration_try_code(struct migration_check *check)
{
	struct sql_session *session = sql_session_open(check->c, &check->args.run.selector);

	if (!session)
		return false;
	buf_resize(&check->trace, 0);
	if (check->app_queries)
		buf_add_str(&check->trace, json_text(check->app_queries));
	const json_object *result =
		migration_ask(check, session, VERB_TRY_CODE, task_object(&check->c->task));

	link_close(&session->link);
	/* Of several files, a later one meets the queries that an earlier one has broken. */
	if (result && check->app_queries && !get(check->app_queries, "tried"))
		put_int(check->app_queries, "tried", get_int(result, "triedQueries"));
	return result != NULL;
}

static void add_reason(struct buf *reasons, int64_t count, const char *reason)
{
	if (count > 0)
		buf_printf(reasons, "%s%" PRId64 " %s", reasons->len > 0 ? "; " : "", count,
			   reason);
}

bool migration_count_queries(struct migration_check *check)
{
	const json_object *all = check->app_queries;
	struct task *t = &check->c->task;
	AUTO_BUF struct buf reasons = { 0 };

	if (!get(all, "tried"))
		return true;
	const int64_t listed = (int64_t)json_count(get(all, "queries")),
		      tried = get_int(all, "tried"),
		      count = listed + get_int(all, "hidden") + get_int(all, "skipped");
	json_object *counts = put_object(t->result, "appQueries");

	put_int(counts, "tried", tried);
	put_int(counts, "untried", count - tried);
	add_reason(&reasons, listed - tried,
		   "did not prepare before the migration, as with a temporary table");
	add_reason(&reasons, get_int(all, "hidden"),
		   "had a text that the source's role sees only with pg_read_all_stats");
	add_reason(&reasons, get_int(all, "skipped"), "could not be read, or came past the limit");
	if (count > tried)
		add_gap(check, get_int(all, "hidden") > 0 || tried == 0,
			task_printf(t,
				    "%" PRId64 " of the application's %" PRId64
				    " queries could not be tried: %s.",
				    count - tried, count, reasons.data));
	return true;
}
