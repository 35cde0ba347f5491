#include "workers/dump/mask/mask.h"

#include "ipc/base/text.h"
#include "workers/dump/mask/personal.h"
#include "workers/dump/mask/plan.h"
#include "workers/pg/history.h"

#define OF(family) (1U << FAMILY_##family)

static void put_lists(struct task *t, const struct plan *plan)
{
	json_object *masked = put_array(t->result, "masked"), *kept = put_array(t->result, "kept");

	for (const struct plan_column *c = plan->columns; c < plan->columns + plan->count; c++) {
		if (!c->masked) {
			push_string(kept, plan_name(t, c));
			continue;
		}
		json_object *entry = push_object(masked);

		put_string(entry, "column", plan_name(t, c));
		put_string(entry, "as",
			   c->column->generated ? "generated"
			   : c->to_null		? "null"
						: family_names[c->type->family]);
	}
}

/* Warns once for each name of a migrator's history table that is masked only by default. */
static void warn_of_history(struct task *t, const struct plan *plan)
{
	json_object *warned = task_object(t);

	for (const struct plan_column *c = plan->columns; c < plan->columns + plan->count; c++) {
		const char *name = c->table->name;
		size_t namesakes = 0;

		if (!c->masked || c->rule || !c->has_rows ||
		    !history_table(c->table->schema, name) || get(warned, name))
			continue;
		for (size_t i = 0; i < plan->rows->table_count; i++)
			namesakes += text_equal(plan->rows->tables[i].name, name);
		/* Sqitch's names are common ones, which no rule may keep in every schema. */
		const char *schema = !history_table(NULL, name)
					     ? task_printf(t, "%s.", c->table->schema)
				     : namesakes > 1 ? "*."
						     : "";

		put_bool(warned, name, true);
		task_warn(t,
			  "%s.%s is masked, so a migrator will not know which migrations the clone "
			  "has. Add \"%s%s.*\" to keep in the source's mask.",
			  c->table->schema, name, schema, name);
	}
}

/* Returns a bit for each family of which a type's replacements are made. */
static unsigned families_in(const struct type *type)
{
	unsigned families = 1U << type->family;

	for (size_t i = 0; type->family != FAMILY_LABEL && i < type->part_count; i++)
		families |= families_in(type->parts[i]);
	return families;
}

static unsigned families_of(const struct plan_column *c)
{
	return !c->masked ? 0 : c->to_null ? OF(UNKNOWN) : families_in(c->type);
}

/* Adds `families` to what `domains` holds for a type, and for each that it is made of. */
static void mark_type(struct task *t, const struct plan *plan, const char *oid, unsigned families,
		      json_object *domains)
{
	const unsigned before = (unsigned)get_int(domains, oid);

	if ((before | families) == before)
		return;
	const json_object *parts =
		pg_json(t, plan->types, (int)get_int(plan->type_rows, oid), "parts");

	put_int(domains, oid, before | families);
	for (size_t i = 0; i < json_count(parts); i++)
		mark_type(t, plan, json_string_at(parts, i), families, domains);
}

/* Teaches the masker a condition's constants, so that replacements meet it as the originals did. */
static void respect(struct masker *m, const json_object *constants, unsigned families)
{
	static const char *const below[] = { ">=", "<", "FROM", "TO", NULL };
	static const char *const above[] = { ">", "<=", NULL };

	for (size_t i = 0; i < json_count(constants); i++) {
		const char *before = json_string_at(json_at(constants, i), 0),
			   *constant = json_string_at(json_at(constants, i), 1);
		const bool is_quoted = json_object_get_boolean(json_at(json_at(constants, i), 2));
		const enum cut_sides sides = text_in(before, below)   ? CUT_BELOW
					     : text_in(before, above) ? CUT_ABOVE
								      : CUT_BOTH;

		if (families & OF(NUMBER))
			masker_cut_numbers(m, constant, sides);
		if (families & OF(DATE))
			masker_cut_days(m, constant, sides);
		if (!is_quoted || !(families & (OF(TEXT) | OF(JSON) | OF(HSTORE))))
			continue;
		masker_reserve_value(m, constant);
		if (sides == CUT_BOTH)
			masker_reserve_words(m, constant,
					     text_equal(before, "~") || text_equal(before, "~*"));
	}
}

static void respect_conditions(struct task *t, const struct plan *plan, struct masker *m)
{
	json_object *relaxed = put_array(t->result, "relaxedChecks"), *domains = task_object(t);
	const PGresult *found = plan->conditions;

	for (size_t i = 0; i < plan->count; i++)
		mark_type(t, plan, plan->columns[i].type_oid, families_of(&plan->columns[i]),
			  domains);
	for (int row = 0; row < PQntuples(found); row++) {
		AUTO_TASK struct task one = task_new();
		const json_object *words = pg_json(&one, found, row, "words");
		unsigned families = (unsigned)get_int(domains, pg_text(found, row, "domain"));
		bool spells_secrets = false;
		size_t count = 0;
		const struct plan_column *columns =
			plan_columns_of(plan, (Oid)pg_int(found, row, "table"), &count);

		for (size_t i = 0; i < count; i++)
			if (columns[i].masked &&
			    json_has_string(words, columns[i].column->quoted)) {
				families |= families_of(&columns[i]);
				spells_secrets |=
					columns[i].type->family == FAMILY_TEXT &&
					personal_name(columns[i].column->name, FAMILY_LABEL);
			}
		/* Constants stay, and those of a religion or a diagnosis may be all its values. */
		if (!spells_secrets)
			respect(m, pg_json(&one, found, row, "constants"), families);
		if (families == 0 || !pg_text(found, row, "name"))
			continue;
		json_object *check = push_object(relaxed);

		put_string(check, "schema", pg_text(found, row, "schema"));
		put_string(check, "owner", pg_text(found, row, "owner"));
		put_string(check, "name", pg_text(found, row, "name"));
	}
}

static bool rewrite(struct task *t, void *context, const char *value, size_t len, struct buf *out,
		    bool *is_null)
{
	const struct plan_column *c = context;

	*is_null = c->to_null;
	return c->to_null || type_replace(c->masker, c->type, value, len, out) ||
	       fail(t, E_RESTORE_FAILED, "the mask cannot read a value of %s as %s",
		    plan_name(t, c), c->type_name) ||
	       with_hint(t, "Have the user give that column \"null\" in the source's mask.");
}

bool mask_plan(struct task *t, const struct job *job, const struct rows *rows)
{
	struct mask_rules rules;
	struct plan plan;

	if (!mask_rules_parse(t, job->args->mask.object, &rules) ||
	    !plan_read_catalog(t, rows, &plan))
		return false;
	if (!plan_decide(t, &plan, &rules))
		return with_hint(t,
				 "Have the user correct the source's mask in PGSANDBOX_CONFIG, and "
				 "restart any running server.");
	put_lists(t, &plan);
	warn_of_history(t, &plan);
	if (job->args->dry_run)
		return true;
	if (!job->key)
		return fail(t, E_WORKER_FAILED, "the dump worker got no key for the mask");
	struct masker *m = masker_new(
		t, job->key, text_equal(PQparameterStatus(rows->conn, "server_encoding"), "UTF8"));

	respect_conditions(t, &plan, m);
	for (struct rows_table *table = rows->tables; table < rows->tables + rows->table_count;
	     table++)
		for (struct rows_column *c = table->columns;
		     c < table->columns + table->column_count; c++) {
			struct plan_column *planned = plan_find(&plan, table->oid, c->name);

			planned->masker = m;
			c->rewrite = planned->masked ? rewrite : NULL;
			c->context = planned;
			c->nulled = planned->to_null;
		}
	return true;
}
