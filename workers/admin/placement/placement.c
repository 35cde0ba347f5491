#include "workers/admin/placement/placement.h"

#include <inttypes.h>
#include <string.h>

#include "ipc/args/admin.h"
#include "ipc/base/redact.h"
#include "ipc/base/text.h"
#include "workers/admin/cleanup/cleanup.h"
#include "workers/admin/cluster/helper.h"
#include "workers/admin/cluster/record.h"
#include "workers/admin/core/identity.h"
#include "workers/admin/core/template_files.h"
#include "workers/admin/core/verbs.h"
#include "workers/admin/metadata/queries.h"
#include "workers/admin/pool/cluster_cache.h"
#include "workers/admin/pool/spare.h"
#include "workers/admin/sandbox/database.h"
#include "workers/admin/sandbox/extensions.h"
#include "workers/admin/sandbox/quota.h"
#include "workers/admin/server/ping.h"
#include "workers/admin/server/server.h"

enum verdict {
	VERDICT_REJECTED,
	VERDICT_UNCHECKED, /* asking its server would mean starting it, or waiting in line */
	VERDICT_ELIGIBLE,
	VERDICT_CHOSEN,
};

/* One profile, and the verdict on it. The task that judged it owns the strings. */
struct candidate {
	const struct profile *profile;
	enum verdict verdict;
	enum error_code code; /* if it is rejected */
	const char *reason;
	struct optional_int active;
};

static const char *const verdict_names[] = {
	[VERDICT_REJECTED] = "rejected",
	[VERDICT_UNCHECKED] = "unchecked",
	[VERDICT_ELIGIBLE] = "eligible",
	[VERDICT_CHOSEN] = "chosen",
};

/* Rejects the candidate with the error of `failed`, whose warnings pass to `t`. */
static void candidate_reject(struct task *t, struct candidate *c, const struct task *failed)
{
	AUTO_BUF struct buf redacted = { 0 }, line = { 0 };

	text_add_redacted(&redacted, failed->error.message);
	/* The reason must fit on one line, as an error gives each profile a line. */
	for (char *rest = task_strdup(t, buf_str(&redacted)), *part; (part = strsep(&rest, "\n"));)
		if (!text_blank(part))
			buf_join(&line, "; ", text_trim(part));
	c->verdict = VERDICT_REJECTED;
	c->code = failed->error.code;
	c->reason = task_strdup(t, buf_str(&line));
	task_take_warnings(t, failed);
}

static unsigned needed_major(const struct requirements *needs)
{
	const char *version = needs->target->postgres_version;

	return version ? config_parse_major(version) : 0;
}

static bool check_major(struct task *t, const struct requirements *needs, unsigned major)
{
	return needed_major(needs) == 0 || needed_major(needs) == major ||
	       fail(t, E_VERSION_MISMATCH, "it is Postgres %u, not %u", major, needed_major(needs));
}

/* Checks a managed cluster's major. Until it is made, the default may take any installed one. */
static bool check_cluster(struct task *t, struct admin *a, const struct requirements *needs,
			  unsigned major)
{
	struct cluster c;

	if (major != 0)
		return check_major(t, needs, major) && installs_check(t, a, major);
	if (!cluster_read(t, a, major, &c))
		return false;
	const char *version = get_string(c.record, "postgresVersion");

	return version ? check_major(t, needs, config_parse_major(version))
		       : installs_check(t, a, needed_major(needs));
}

/* Judges by the configuration and the state directory alone, as rejected or unchecked. */
static void candidate_screen(struct task *t, struct admin *a, const struct requirements *needs,
			     struct candidate *c)
{
	const struct profile *profile = c->profile;
	const struct template_files files =
		template_files_to_read(t, &a->state, profile->name, needs->template_name);
	AUTO_TASK struct task probe = task_new();

	if ((!files.name || template_files_has_dump(&probe, &files) ||
	     fail(&probe, E_TEMPLATE_NOT_FOUND, "it has no template \"%s\"", files.name)) &&
	    create_check_spec(&probe, profile, needs->spec) &&
	    (!profile->managed || check_cluster(&probe, a, needs, profile->major)))
		c->verdict = VERDICT_UNCHECKED;
	else
		candidate_reject(t, c, &probe);
}

static bool check_powers(struct task *t, const struct server *server)
{
	const PGresult *row = pg_query(t, server->conn, sql_admin_powers, PG_NO_PARAMS);

	return row && (pg_bool(row, 0, "enough") ||
		       fail(t, E_PERMISSION_DENIED, "its admin cannot make roles and databases"));
}

static bool check_extensions(struct task *t, const struct server *server,
			     const struct sandbox_spec *spec)
{
	json_object *names = task_array(t);

	return extensions_normalise(t, spec->extensions.items, names) &&
	       extensions_check_all(t, server, names, spec->superuser, &(bool){ false });
}

static bool check_server(struct task *t, struct server *server, const struct requirements *needs,
			 struct candidate *c)
{
	const struct sandbox planned = { server, .id = "", .owner = needs->spec->owner };

	c->active.set = quota_count(t, &planned, &c->active.value);
	return c->active.set && check_major(t, needs, pg_major(server->conn)) &&
	       check_powers(t, server) && check_extensions(t, server, needs->spec) &&
	       quota_precheck(t, &planned, c->active.value);
}

static int64_t room(const struct candidate *c)
{
	return c->profile->max_active.value - c->active.value;
}

/*
 * Judges by asking the server. Unless `may_wait`, no cluster is started and no connection is waited
 * for, so the candidate may stay unchecked.
 */
static void candidate_examine(struct task *t, struct admin *a, const struct requirements *needs,
			      struct candidate *c, bool may_wait)
{
	AUTO_TASK struct task probe = task_new();
	struct server *server = may_wait ? server_open(&probe, a, c->profile, START_ALWAYS)
					 : server_open_at_once(&probe, a, c->profile);

	task_take_warnings(t, &probe);
	if (server && check_server(&probe, server, needs, c)) {
		c->verdict = VERDICT_ELIGIBLE;
		c->reason = identity_name() ? "it has room"
			    : c->profile->max_active.set
				    ? task_printf(t, "%" PRId64 " active, room for %" PRId64,
						  c->active.value, room(c))
				    : task_printf(t, "%" PRId64 " active, no cap", c->active.value);
	} else if (probe.error.code == E_NONE) {
		c->reason = "it is not running, and starts only if no other can take the sandbox";
	} else if (!may_wait && pg_failed_with(&probe, PG_TOO_MANY_CONNECTIONS)) {
		c->reason = "it has no connection free, and is waited for only if no other can "
			    "take the sandbox";
	} else {
		candidate_reject(t, c, &probe);
	}
}

/* Whether `c` is strictly the better of two that are not rejected. */
static bool candidate_beats(const struct candidate *c, const struct candidate *other)
{
	const bool capped = c->profile->max_active.set;

	if (c->verdict != VERDICT_ELIGIBLE || other->verdict != VERDICT_ELIGIBLE)
		return c->verdict == VERDICT_ELIGIBLE;
	if (capped != other->profile->max_active.set)
		return !capped;
	return capped ? room(c) > room(other) : c->active.value < other->active.value;
}

static void candidate_describe(const struct candidate *c, json_object *entry)
{
	put_string(entry, "profile", c->profile->name);
	put_string(entry, "verdict", verdict_names[c->verdict]);
	put_string(entry, "code", c->code == E_NONE ? NULL : error_kinds[c->code].code);
	put_string(entry, "reason", c->reason);
	put_optional(entry, "activeDatabases",
		     identity_name() ? (struct optional_int){ false } : c->active);
	put_optional(entry, "maxActiveDatabases", c->profile->max_active);
}

struct selection {
	const struct requirements *needs;
	struct candidate *items; /* in the order of the configuration, which settles ties */
	size_t count;
};

/*
 * Lists and screens the candidates. A request that no profile could accept fails here as the
 * caller's mistake, not later as a lack of capacity.
 */
static bool list_candidates(struct task *t, struct admin *a, struct selection *selection)
{
	const char *version = selection->needs->target->postgres_version;

	if (!profiles_parse_version(t, version, &(unsigned){ 0 }) ||
	    !extensions_normalise(t, selection->needs->spec->extensions.items, task_array(t)))
		return false;
	selection->count = a->config.count;
	selection->items = task_alloc(t, selection->count, sizeof(*selection->items));
	for (size_t i = 0; i < selection->count; i++) {
		struct candidate *c = &selection->items[i];

		c->profile = a->config.managed_mode
				     ? profiles_resolve(t, a, &(struct target){ NULL, version })
				     : a->config.profiles[i];
		if (!c->profile)
			return false;
		candidate_screen(t, a, selection->needs, c);
	}
	return true;
}

static void reject_silent(struct task *t, struct candidate *c)
{
	AUTO_TASK struct task why = task_new();

	ping_fail(&why);
	candidate_reject(t, c, &why);
}

/* Pings the remaining candidates' servers together, and examines those that answer. */
static bool examine_all(struct task *t, struct admin *a, const struct selection *selection)
{
	struct profile_list asked = { .count = 0 };

	for (size_t i = 0; i < selection->count; i++)
		if (selection->items[i].verdict != VERDICT_REJECTED)
			asked.items[asked.count++] = selection->items[i].profile;
	const bool *silent = ping_servers(t, a, &asked);

	for (size_t i = 0, next = 0; silent && i < selection->count; i++) {
		struct candidate *c = &selection->items[i];

		if (c->verdict == VERDICT_REJECTED)
			continue;
		if (silent[next++])
			reject_silent(t, c);
		else
			candidate_examine(t, a, selection->needs, c, false);
	}
	return silent != NULL;
}

static struct candidate *best_of(const struct selection *selection)
{
	struct candidate *best = NULL;

	for (struct candidate *c = selection->items; c < selection->items + selection->count; c++)
		if (c->verdict != VERDICT_REJECTED && (!best || candidate_beats(c, best)))
			best = c;
	return best;
}

/*
 * Whether the profile's server is unreachable. The error's code cannot tell, since a clone's source
 * can fail with the same codes.
 */
static bool is_unreachable(struct admin *a, const struct profile *profile)
{
	AUTO_TASK struct task t = task_new();

	return ping_servers(&t, a, &(struct profile_list){ { profile }, 1 }) &&
	       !server_kept(a, profile);
}

static bool should_try_another(struct admin *a, const struct profile *profile, enum error_code code)
{
	if (code == E_CANCELLED || code == E_COMMAND_TIMEOUT)
		return false;
	return code == E_NO_CAPACITY || code == E_QUOTA_EXCEEDED || code == E_DISK_FULL ||
	       code == E_READONLY_VIOLATION || code == E_RESTORE_INCOMPATIBLE ||
	       code == E_EXTENSION_SETUP_REQUIRED || is_unreachable(a, profile);
}

static void put_candidates(json_object *object, const char *key, const struct selection *selection)
{
	json_object *list = put_array(object, key);

	for (size_t i = 0; i < selection->count; i++)
		candidate_describe(&selection->items[i], push_object(list));
}

static const char *why_chosen(const struct selection *selection, const struct candidate *chosen)
{
	const char *why = "the only eligible profile";

	for (const struct candidate *c = selection->items; c < selection->items + selection->count;
	     c++) {
		if (c == chosen || c->verdict != VERDICT_ELIGIBLE)
			continue;
		if (!candidate_beats(chosen, c))
			return "the first of those with the most room";
		why = "the most room";
	}
	return why;
}

static void announce(struct task *t, const struct selection *selection, struct candidate *chosen)
{
	chosen->reason = task_printf(t, "%s: %s", why_chosen(selection, chosen), chosen->reason);
	chosen->verdict = VERDICT_CHOSEN;
	put_candidates(t->result, "selection", selection);
}

static bool refuse(struct task *t, const struct selection *selection)
{
	size_t lack_template = 0;

	for (size_t i = 0; i < selection->count; i++)
		lack_template += selection->items[i].code == E_TEMPLATE_NOT_FOUND;
	if (lack_template == selection->count)
		return fail(t, E_TEMPLATE_NOT_FOUND, "no profile has a template \"%s\"",
			    selection->needs->template_name);
	task_set_error(t, E_NO_CAPACITY, "no profile can take the sandbox");
	for (size_t i = 0; i < selection->count; i++)
		task_extend_error(t, "%s: %s", selection->items[i].profile->name,
				  selection->items[i].reason);
	put_candidates(task_details(t), "selection", selection);
	return with_hint(t, "Each profile's reason says what to change: delete sandboxes, ask for "
			    "less, or bring a server back.");
}

bool placement_run(struct task *t, struct admin *a, const struct requirements *needs,
		   placement_attempt *attempt, const void *input)
{
	struct selection selection = { needs };

	if (!profiles_is_auto(a, needs->target)) {
		const struct profile *profile = profiles_resolve(t, a, needs->target);

		return profile && attempt(t, a, profile, input);
	}
	if (!list_candidates(t, a, &selection) || !examine_all(t, a, &selection))
		return false;
	for (struct candidate *c; (c = best_of(&selection));) {
		AUTO_TASK struct task one = task_new();

		if (c->verdict == VERDICT_UNCHECKED) {
			candidate_examine(t, a, needs, c, true);
			if (c->code == E_CANCELLED)
				return fail(t, E_CANCELLED, "%s", c->reason);
		} else if (attempt(&one, a, c->profile, input) ||
			   !should_try_another(a, c->profile, one.error.code)) {
			put_all(t->result, one.result);
			announce(t, &selection, c);
			return task_inherit(t, &one);
		} else {
			candidate_reject(t, c, &one);
			c->reason = task_printf(t, "it was chosen, but then: %s", c->reason);
		}
	}
	return refuse(t, &selection);
}

bool create_prepare(struct task *t, struct admin *a, const struct profile *profile,
		    const struct sandbox_spec *spec, const char *operation,
		    struct new_sandbox *fresh)
{
	*fresh = new_sandbox_init(t, profile, spec, operation);
	fresh->admin = a;
	fresh->minutes = create_check_spec(t, profile, spec);
	if (!fresh->minutes ||
	    !extensions_normalise(t, spec->extensions.items, fresh->extensions) ||
	    !(fresh->sandbox.server = server_open(t, a, profile, START_ALWAYS)))
		return false;
	struct server *server = fresh->sandbox.server;

	if (!extensions_check_all(t, server, fresh->extensions, spec->superuser,
				  &fresh->needs_admin))
		return false;
	cleanup_automatic(t, a, server);
	fresh->sandbox.dedicated = dedicated_plan(t, server, spec);
	return !fresh->sandbox.dedicated || cluster_cache_base(t, server, &fresh->base);
}

void create_fill(struct task *t, struct admin *a, const struct profile *profile,
		 const struct sandbox_spec *spec, struct new_sandbox *fresh)
{
	if (!create_prepare(t, a, profile, spec, "create_database", fresh) ||
	    !spare_claim(t, a, fresh, NULL, true) || !(fresh->claimed || create_begin(t, fresh)) ||
	    !create_empty(t, fresh))
		return; /* the task has the error */
}

static bool create_in(struct task *t, struct admin *a, const struct profile *profile,
		      const void *input)
{
	const struct create_args *args = input;
	struct new_sandbox fresh;

	create_fill(t, a, profile, &args->spec, &fresh);
	return create_finish(t, &fresh);
}

bool verb_create(struct task *t, struct admin *a, const void *input)
{
	const struct create_args *args = input;

	return placement_run(t, a, &(struct requirements){ &args->target, &args->spec }, create_in,
			     args);
}
