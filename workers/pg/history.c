#include "workers/pg/history.h"

#include "ipc/base/text.h"

/* A plain "migrations", as TypeORM and Laravel have, could as well be an application's. */
/* clang-format off */
static const char *const known[] = {
	"django_migrations",					/* Django */
	"alembic_version",					/* Alembic */
	"_yoyo_migration", "_yoyo_log", "_yoyo_version", "yoyo_lock",
	"aerich",						/* Aerich */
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
	"schemaversions", "SchemaVersions",			/* DbUp */
	"VersionInfo",						/* FluentMigrator */
	"doctrine_migration_versions",
	"phinxlog",
	NULL
};
/* These count only in Sqitch's own schema. */
static const char *const of_sqitch[] = {
	"changes", "dependencies", "events", "projects", "releases", "tags", NULL
};
/* clang-format on */

bool history_table(const char *schema, const char *name)
{
	return text_in(name, known) || (text_equal(schema, "sqitch") && text_in(name, of_sqitch));
}
