#include "workers/sql/schema/bookkeeping.h"

#include <string.h>

#include "ipc/base/text.h"

/* A plain "migrations", as TypeORM and Laravel have, could as well be an application's. */
/* clang-format off */
static const char *const known[] = {
	"django_migrations",					/* Django */
	"alembic_version",					/* Alembic */
	"_yoyo_migration", "_yoyo_log", "_yoyo_version", "yoyo_lock",
	"pgmigrations",						/* node-pg-migrate */
	"knex_migrations", "knex_migrations_lock",
	"kysely_migration", "kysely_migration_lock",
	"_prisma_migrations",
	"__drizzle_migrations",
	"SequelizeMeta",
	"mikro_orm_migrations",
	"typeorm_metadata",
	"schema_migrations",					/* Rails, Ecto, dbmate, golang-migrate */
	"ar_internal_metadata",					/* Rails */
	"flyway_schema_history",
	"databasechangelog", "databasechangeloglock",		/* Liquibase */
	"goose_db_version",
	"gorp_migrations",					/* sql-migrate */
	"atlas_schema_revisions",
	"_sqlx_migrations",
	"__diesel_schema_migrations",
	"seaql_migrations",					/* SeaORM */
	"refinery_schema_history",
	"__EFMigrationsHistory",				/* Entity Framework */
	"doctrine_migration_versions",
	"phinxlog",
	NULL
};
/* clang-format on */

bool bookkeeping_table(const json_object *extra_names, const char *schema, const char *name)
{
	AUTO_FREE char *full = xasprintf("%s.%s", schema ? schema : "", name);

	return text_in(name, known) || json_has_string(extra_names, name) ||
	       json_has_string(extra_names, full);
}

bool bookkeeping_always_read(const char *key)
{
	/* Django keeps a few rows for each model in these. */
	static const char *const names[] = { ".auth_permission", ".django_content_type", NULL };

	return text_in(strrchr(key, '.'), names);
}

/* Postgres names a column's sequence after its table. */
static bool is_bookkeeping_sequence(const json_object *extra_names, const struct object *sequence)
{
	for (const char *end = sequence->name; (end = strchr(end + 1, '_'));) {
		AUTO_FREE char *table = xstrndup(sequence->name, (size_t)(end - sequence->name));

		if (bookkeeping_table(extra_names, sequence->schema, table))
			return true;
	}
	return false;
}

static bool is_bookkeeping_part(const json_object *extra_names, const struct object *o)
{
	const struct object *table = object_is_relation(o->parent) ? o->parent : o;

	if (object_is(o, "sequence"))
		return object_value(o, "ownedBy") && is_bookkeeping_sequence(extra_names, o);
	return object_is_relation(table) &&
	       bookkeeping_table(extra_names, table->schema, table->name);
}

bool bookkeeping_object(const json_object *extra_names, const struct object *o)
{
	if (!object_is(o, "schema"))
		return is_bookkeeping_part(extra_names, o);
	for (const struct object *child = o->first_child; child; child = child->next_sibling)
		if (!is_bookkeeping_part(extra_names, child))
			return false;
	return o->first_child && !o->match;
}
