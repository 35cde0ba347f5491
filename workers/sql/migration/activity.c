#include "workers/sql/migration/activity.h"

#include <string.h>

#include "ipc/base/text.h"

/* The copy is smaller than production, so work through an index has to be judged by proportion. */
enum {
	MANY_ROWS = 100,
	MANY_INSERTS = 1000,
};

/* How a table's parts differ from those in the trace. */
struct part_changes {
	int64_t built; /* indexes */
	bool new_file, moved, validated_key;
};

const char *activity_lock_name(enum lock_mode mode)
{
	static const char *const names[] = { "no lock",
					     "AccessShareLock",
					     "RowShareLock",
					     "RowExclusiveLock",
					     "ShareUpdateExclusiveLock",
					     "ShareLock",
					     "ShareRowExclusiveLock",
					     "ExclusiveLock",
					     "AccessExclusiveLock" };

	return names[mode];
}

enum lock_mode activity_strongest_lock(const json_object *entry)
{
	enum lock_mode mode = LOCK_ACCESS_EXCLUSIVE;

	while (mode > LOCK_NONE && !(get_int(entry, "locks") & (1 << mode)))
		mode--;
	return mode;
}

static json_object *add_change(struct activity *a, const char *part, const char *was)
{
	json_object *change = push_object(a->changes);

	put_string(change, "table", a->oid);
	put_string(change, "part", part);
	put_string(change, "was", was);
	a->changed_columns |= part[0] && strchr("tcyn", part[0]);
	return change;
}

/* A type change can give an index a new OID and its old file, and a rollback brings files back. */
static bool is_new_file(json_object *files, const char *number)
{
	if (text_equal(number, "0") || get(files, number))
		return false;
	put_bool(files, number, true);
	return true;
}

static struct part_changes read_parts(json_object *files, json_object *parts, struct activity *a)
{
	const json_object *known = get(a->table, "parts");
	struct part_changes new = { 0 };

	json_object_object_foreach(known, old_part, old_value) {
		if (!get(parts, old_part))
			put_bool(add_change(a, old_part, json_object_get_string(old_value)), "gone",
				 true);
	}
	json_object_object_foreach(parts, part, node) {
		const char *value = json_object_get_string(node), *was = get_string(known, part);

		if (!value || text_equal(value, was))
			continue;
		add_change(a, part, was);
		new.new_file |= part[0] == 'f' && is_new_file(files, value);
		new.moved |= part[0] == 's';
		new.validated_key |= part[0] == 'k' && text_equal(value, "f:true");
		if (part[0] == 'i' && is_new_file(files, value)) {
			new.built++;
			a->reindexed |= was && !text_equal(was, "0");
		}
	}
	put(a->table, "parts", json_object_get(parts));
	return new;
}

/* Returns how much a counter grew. TRUNCATE resets counters, and a command can forge them. */
static int64_t growth(const json_object *before, const json_object *after, const char *counter)
{
	const int64_t from = get_int(before, counter), to = get_int(after, counter);

	return from < 0 || to <= from ? 0 : to - from > INT32_MAX ? INT32_MAX : to - from;
}

/* Whether work on `count` of a table's `rows` would grow with the table, given a minimum count. */
static bool is_bulk(int64_t count, int64_t at_least, int64_t rows)
{
	return count >= MANY_ROWS || (count >= at_least && count * 2 >= rows);
}

static void add_seen(const struct activity *a, const char *counter, int64_t count)
{
	put_int(a->table, counter, get_int(a->table, counter) + count);
}

void activity_read(struct task *t, json_object *trace, const json_object *before,
		   const json_object *after, bool counted, struct activity *a)
{
	const json_object *base = counted ? before : after;
	const int64_t scans = growth(base, after, "scans"), rows = get_int(a->table, "rows");
	const int64_t lookups = growth(base, after, "indexScans");
	const int64_t entries = growth(base, after, "entries");
	const int64_t inserted = growth(base, after, "inserted");
	const int64_t deleted = growth(base, after, "deleted");
	const int64_t updated = growth(base, after, "updated"), altered = deleted + updated;
	json_object *parts = get_typed(after, "parts", json_type_object);

	a->changes = task_array(t);
	const struct part_changes new =
		parts ? read_parts(get(trace, "files"), parts, a) : (struct part_changes){ 0 };

	a->mode = activity_strongest_lock(after);
	a->held = activity_strongest_lock(before);
	a->used = (get_int(after, "locks") & ~get_int(before, "locks")) ||
		  json_count(a->changes) > 0 || scans + lookups + inserted + altered > 0;
	a->removed_rows = deleted > 0;
	a->searched = lookups > 0;
	a->read_whole = scans > 0;
	a->may_write = get_int(after, "locks") & (1 << LOCK_ROW_EXCLUSIVE);
	a->inserted = inserted;
	a->updated = updated;
	a->deleted = deleted;
	/* Row security can spare a query its scan, so all but a plain INSERT counts as one. */
	if (get_int(after, "locks") & ((1 << LOCK_SHARE_UPDATE_EXCLUSIVE) - 1) && a->used &&
	    json_count(a->changes) == 0 && (inserted == 0 || scans + lookups > 0))
		put_bool(a->table, "queried", true);
	add_seen(a, "inserted", inserted);
	add_seen(a, "updated", updated);
	add_seen(a, "deleted", deleted);
	if (!new.new_file) {
		/* Each index build is a scan too. */
		a->indexed = new.built > 0;
		a->scanned =
			scans > new.built || is_bulk(altered, 2, rows) ||
			inserted >= MANY_INSERTS ||
			(lookups > 0 && (new.validated_key || is_bulk(entries, 2 * lookups, rows)));
	} else if (new.moved || get_bool(a->table, "isView") || scans > new.built || lookups > 0) {
		a->rewrote = true;
	} else if (counted && get_bool(trace, "counts")) {
		a->removed_rows = true;
		put_bool(a->table, "truncated", true);
	} else {
		a->new_file = true;
	}
	/* Refilling a truncated table takes time in proportion to its size. */
	a->scanned |= get_bool(a->table, "truncated") && inserted >= MANY_ROWS;
}

void activity_infer_lock(struct activity *a, const struct step *step)
{
	if (step->kind == STEP_OUTSIDE && a->new_file) {
		a->rewrote = true; /* not a TRUNCATE, which can run in a transaction */
		a->new_file = false;
	}
	if (a->rewrote || a->new_file)
		a->mode = LOCK_ACCESS_EXCLUSIVE;
	else if (step->concurrently)
		a->mode = LOCK_SHARE_UPDATE_EXCLUSIVE;
	else if (a->indexed)
		a->mode = LOCK_SHARE;
	a->used = json_count(a->changes) > 0;
}

void activity_fold(struct activity *partition, struct activity *root)
{
	if (root->mode < LOCK_SHARE && root->mode < partition->mode)
		return;
	root->used |= partition->used;
	root->rewrote |= partition->rewrote;
	root->indexed |= partition->indexed;
	root->scanned |= partition->scanned;
	root->searched |= partition->searched;
	root->read_whole |= partition->read_whole;
	root->inserted += partition->inserted;
	root->updated += partition->updated;
	root->deleted += partition->deleted;
	partition->used = false;
}
