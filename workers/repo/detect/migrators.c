/* The migrators that are recognised. docs/reference/migrators.md lists the same, for users. */
#include <string.h>

#include "ipc/base/path.h"
#include "ipc/base/text.h"
#include "workers/repo/detect/code.h"
#include "workers/repo/detect/detection.h"

#define JDBC_URL "jdbc:postgresql://${PGHOST}:${PGPORT}/${PGDATABASE}"

static const char *text_of(const struct detection *d, const char *dir, const char *name)
{
	return detect_read(d->task, d->repo, dir ? detect_path(d, dir, name) : NULL);
}

/* Returns the text of the nearest file of that name, at or above the command's folder. */
static const char *nearest_text(const struct detection *d, const char *name)
{
	return text_of(d, detect_above(d, name), name);
}

static bool python_depends_on(const struct detection *d, const char *package)
{
	return code_find(nearest_text(d, "pyproject.toml"), package) ||
	       code_find(nearest_text(d, "requirements.txt"), package) ||
	       code_find(nearest_text(d, "Pipfile"), package);
}

/* Returns the driver in a URL such as postgresql+asyncpg://, if the text has one. */
static const char *driver_in(const struct detection *d, const char *text)
{
	static const char *const drivers[] = { "psycopg", "psycopg2", "asyncpg", "pg8000", NULL };
	const char *at = code_find(text, "postgresql+");
	const char *driver = at ? code_name(d->task, &at) : NULL;

	return driver && text_in(driver, drivers) ? driver : NULL;
}

/* SQLAlchemy takes its driver from the URL's scheme. */
static void adjust_alembic(struct detection *d)
{
	const char *script = text_of(d, json_string_at(d->folders, 0), "env.py");
	const char *driver = driver_in(d, nearest_text(d, ".env.example"));
	const char *why = "the project's own URL names that driver";

	driver = driver ? driver : driver_in(d, d->marker_text);
	if (!driver && strstr(script, "async_engine")) {
		driver = python_depends_on(d, "psycopg") && !python_depends_on(d, "asyncpg")
				 ? "psycopg"
				 : "asyncpg";
		why = "env.py makes an asynchronous engine";
	} else if (!driver && python_depends_on(d, "psycopg") &&
		   !python_depends_on(d, "psycopg2")) {
		driver = "psycopg";
		why = "the project depends on psycopg, and not on psycopg2";
	}
	if (!driver)
		return;
	put_string(d->values, "databaseUrlScheme", task_printf(d->task, "postgresql+%s", driver));
	detect_explain(d, "databaseUrlScheme: %s.", why);
}

static void adjust_knex(struct detection *d)
{
	const char *package = nearest_text(d, "package.json");
	const char *section = code_find(d->marker_text, "test:");

	/* knex loads TypeScript through ts-node by itself, but does not know tsx. */
	if (detect_matches(d->marker, "*ts", NULL) && strstr(package, "\"tsx\"") &&
	    !strstr(package, "\"ts-node\"")) {
		const char *top = detect_above(d, "node_modules/knex");

		d->command = task_printf(d->task,
					 "tsx %s/node_modules/knex/bin/cli.js migrate:latest "
					 "--knexfile {marker}",
					 top ? detect_relative(d, top) : ".");
	}
	if (section || strstr(d->marker_text, "\"test\":"))
		d->command = task_printf(d->task, "%s --env test", d->command);
}

static void adjust_prisma(struct detection *d)
{
	const char *config = detect_path(d, d->directory, "prisma.config.ts");

	/* Prisma finds its schema through that file, or in prisma/. */
	if (!config && !text_equal(detect_relative(d, d->marker), "prisma/schema.prisma"))
		d->command = task_printf(d->task, "%s --schema {marker}", d->command);
	if (strstr(nearest_text(d, "package.json"), "prisma migrate dev"))
		detect_need(d, "allowCreateDatabase",
			    "`prisma migrate dev` makes a shadow database");
}

/*
 * Chooses the script of package.json that has `words` and nothing in `unless`, since it holds the
 * migrator's options. Of several, the shortest name is taken for the plainest. Returns its text.
 */
static const char *choose_script(struct detection *d, const char *words, const char *unless)
{
	const char *path = detect_path(d, d->directory, "package.json"), *chosen = NULL;
	AUTO_BUF struct buf text = { 0 };
	json_object *root = NULL;

	buf_add_str(&text, detect_read_raw(d->task, d->repo, path));
	if (repo_parse_json(d->task, &text, &root) || !get_typed(root, "scripts", json_type_object))
		return NULL;
	const char **refused = detect_words(d->task, unless);

	json_object_object_foreach(get(root, "scripts"), name, value) {
		const char *script = value ? json_object_get_string(value) : "";
		bool fits = name[0] && name[0] != '-' && code_find(script, words);

		for (const char **word = refused; *word; word++)
			fits = fits && !code_find(script, *word) && !code_find(name, *word);
		if (fits && (!chosen || strlen(name) < strlen(d->script))) {
			d->script = name;
			chosen = script;
		}
	}
	if (chosen) {
		d->command = "";
		detect_add_path(d, path);
	}
	return chosen;
}

static void adjust_typeorm(struct detection *d)
{
	if (choose_script(d, "migration:run", "schema:drop prod production docker"))
		return;
	if (!detect_matches(d->marker, "*ts", NULL))
		d->command = "typeorm migration:run -d {marker}";
	else if (strstr(nearest_text(d, "package.json"), "\"type\": \"module\""))
		d->command = "typeorm-ts-node-esm migration:run -d {marker}";
}

static void adjust_node_pg_migrate(struct detection *d)
{
	const char *script =
		choose_script(d, "node-pg-migrate", "down redo create prod production docker");

	if (script && !code_find(script, "up"))
		d->command = "up";
}

static void adjust_graphile(struct detection *d)
{
	if (detect_add(d, "extraDatabases", "SHADOW_DATABASE_URL"))
		detect_explain(
			d, "extraDatabases: graphile-migrate commits through a shadow database.");
}

/* It is often installed from npm, and is then not on PATH. */
static void adjust_dbmate(struct detection *d)
{
	if (strstr(nearest_text(d, "package.json"), "\"dbmate\":"))
		d->toolchain = TOOLCHAIN_NODE;
}

/* Its own command needs Docker, so the files are applied as a plain folder. */
static void adjust_supabase(struct detection *d)
{
	const char *seed = detect_path(d, d->directory, "supabase/seed.sql");

	if (seed) {
		json_object *command = toolchain_command(d, "psql -Xq -v ON_ERROR_STOP=1");

		push_string(command, task_printf(d->task, "--file=%s", seed));
		put(d->values, "seedCommand", json_object_get(command));
		detect_explain(d, "seedCommand: Supabase loads %s after its migrations.", seed);
	}
	task_warn(
		d->task,
		"A sandbox lacks the roles, schemas and extensions that Supabase's image adds, "
		"such "
		"as anon and auth. If the migrations use them, put a file that creates them at the "
		"start of migrationPaths.");
}

/* The tests of a Spring Boot project then reach the sandbox too. */
static void adjust_jvm(struct detection *d)
{
	const struct detection here = { d->task, d->repo,
					.directory = detect_parent(d->task, d->marker) };

	if (!strstr(nearest_text(&here, "pom.xml"), "spring-boot") &&
	    !strstr(nearest_text(&here, "build.gradle"), "springframework.boot") &&
	    !strstr(nearest_text(&here, "build.gradle.kts"), "springframework.boot"))
		return;
	detect_set_env(d, "SPRING_DATASOURCE_URL", JDBC_URL);
	detect_set_env(d, "SPRING_DATASOURCE_USERNAME", "${PGUSER}");
	detect_set_env(d, "SPRING_DATASOURCE_PASSWORD", "${PGPASSWORD}");
	detect_explain(d, "env: the project uses Spring Boot.");
}

/* A changelog includes others, which are usually in its folder. */
static void adjust_liquibase(struct detection *d)
{
	const char *changelog = json_string_at(d->folders, 0);
	const char *folder = changelog ? detect_parent(d->task, changelog) : ".";
	json_object *included = task_array(d->task);
	const char *text = detect_read(d->task, d->repo, changelog);

	if (!text_equal(folder, d->directory) && !text_equal(folder, ".") &&
	    !text_equal(basename(folder), "resources"))
		path_add(d->folders, folder);
	code_paths(d->task, text, "file", included);
	code_paths(d->task, text, "path", included);
	for (size_t i = 0; i < json_count(included); i++) {
		const char *path = detect_path(d, folder, json_string_at(included, i));

		path = path ? path : detect_path(d, d->directory, json_string_at(included, i));
		if (path && !text_equal(path, "."))
			path_add(d->folders, path);
	}
	adjust_jvm(d);
}

/* Spring Boot records a changelog by its path within the resources, so that must be the same. */
static void adjust_liquibase_resources(struct detection *d)
{
	d->command = task_printf(d->task, "%s --changelog-file=db/changelog/%s", d->command,
				 basename(d->marker));
	adjust_jvm(d);
}

#define FLYWAY_ENV "FLYWAY_URL=" JDBC_URL " FLYWAY_USER=${PGUSER} FLYWAY_PASSWORD=${PGPASSWORD}"
#define LIQUIBASE_ENV \
	"LIQUIBASE_COMMAND_URL=" JDBC_URL " LIQUIBASE_COMMAND_USERNAME=${PGUSER} " \
	"LIQUIBASE_COMMAND_PASSWORD=${PGPASSWORD}"
#define PYTHON_SETTINGS "env.py config.py settings.py settings/*.py database.py db.py"
#define NODE_SETTINGS "env.[jt]s config.[jt]s config/database.[jt]s database.config.[jt]s"

/* A folder of migrations belongs to the first row that claims it. */
/* clang-format off */
const struct migrator migrators[] = {
	{ "django", "manage.py", "DJANGO_SETTINGS_MODULE", .toolchain = TOOLCHAIN_PYTHON,
	  .command = "manage.py migrate --no-input",
	  .folders = "**/migrations", .settings = "settings*.py settings/*.py",
	  .creates_databases = "Django's tests create databases of their own" },

	{ "flask-migrate", "migrations/env.py", "current_app", .toolchain = TOOLCHAIN_PYTHON,
	  .command = "-m flask db upgrade heads",
	  .folders = "migrations", .settings = PYTHON_SETTINGS " app.py", .adjust = adjust_alembic },

	{ "alembic", "alembic.ini", "script_location", .toolchain = TOOLCHAIN_PYTHON,
	  .command = "-m alembic upgrade heads",
	  .folder_keys = "script_location version_locations", .settings = PYTHON_SETTINGS,
	  .adjust = adjust_alembic },
	{ "alembic", "pyproject.toml", "[tool.alembic]", .toolchain = TOOLCHAIN_PYTHON,
	  .command = "-m alembic upgrade heads",
	  .folder_keys = "script_location version_locations", .settings = PYTHON_SETTINGS,
	  .adjust = adjust_alembic },

	/* Not db:schema:load, which would empty a database that is migrated again. */
	{ "rails", "config/database.yml config/database.yml.*", .dialect = "adapter",
	  .toolchain = TOOLCHAIN_RUBY,
	  .command = "db:migrate RAILS_ENV=test", .push = "db:prepare RAILS_ENV=test",
	  .folders = "db/migrate", .folder_keys = "migrations_paths",
	  .inputs = "db/schema.rb db/structure.sql", .seed = "db/seeds.rb db:seed RAILS_ENV=test",
	  .superuser = "Rails turns foreign keys off to load fixtures", .finds_server = true },

	{ "prisma", "*.prisma", "datasource ", .dialect = "provider", RUNS_AT_PACKAGE, TOOLCHAIN_NODE,
	  .command = "prisma migrate deploy", .push = "prisma db push",
	  .folders = "prisma/migrations migrations", .inputs = "*.prisma", .settings = "prisma.config.*",
	  .seed = "prisma/seed.ts prisma db seed", .adjust = adjust_prisma },

	{ "drizzle", "drizzle.config.*", .dialect = "dialect", .toolchain = TOOLCHAIN_NODE,
	  .command = "drizzle-kit migrate --config {marker}",
	  .push = "drizzle-kit push --config {marker}",
	  .folders = "drizzle", .folder_keys = "out", .settings = NODE_SETTINGS },

	{ "knex", "knexfile.*[jt]s", .dialect = "client", RUNS_AT_PACKAGE, TOOLCHAIN_NODE,
	  .command = "knex migrate:latest --knexfile {marker}",
	  .folders = "migrations", .folder_keys = "directory", .settings = NODE_SETTINGS,
	  .seed = "seeds knex seed:run --knexfile {marker}", .adjust = adjust_knex },

	{ "typeorm", "*[Dd]ata*[Ss]ource*.[jt]s ormconfig.[jt]s typeorm*.[jt]s", "new DataSource(",
	  .dialect = "type", RUNS_AT_PACKAGE, TOOLCHAIN_NODE,
	  .command = "typeorm-ts-node-commonjs migration:run -d {marker}",
	  .folder_keys = "migrations", .settings = NODE_SETTINGS, .adjust = adjust_typeorm },

	{ "node-pg-migrate", "package.json", "\"node-pg-migrate\":", .toolchain = TOOLCHAIN_NODE,
	  .command = "node-pg-migrate up",
	  .folders = "migrations", .folder_keys = "-m --migrations-dir", .finds_server = true,
	  .needs_folder = true, .adjust = adjust_node_pg_migrate },

	/* Unlike `migrate`, this applies current.sql too, which the code in hand relies on. */
	{ "graphile-migrate", ".gmrc .gmrc.js .gmrc.cjs", .toolchain = TOOLCHAIN_NODE,
	  .command = "graphile-migrate watch --once",
	  .folders = "migrations", .folder_keys = "migrationsFolder", .finds_server = true,
	  .adjust = adjust_graphile },

	{ "supabase", "supabase/config.toml", .folders = "supabase/migrations",
	  .superuser = "Supabase's migrations run as one", .finds_server = true, .needs_folder = true,
	  .adjust = adjust_supabase },

	{ "flyway", "pom.xml", "flyway-maven-plugin", .toolchain = TOOLCHAIN_MAVEN,
	  .command = "--batch-mode flyway:migrate",
	  .folders = "src/main/resources/db/migration", .env = FLYWAY_ENV, .finds_server = true,
	  .needs_folder = true, .adjust = adjust_jvm },
	{ "flyway", "build.gradle build.gradle.kts", "org.flywaydb.flyway",
	  .toolchain = TOOLCHAIN_GRADLE, .command = "flywayMigrate",
	  .folders = "src/main/resources/db/migration", .folder_keys = "locations",
	  .env = FLYWAY_ENV, .finds_server = true, .needs_folder = true, .adjust = adjust_jvm },
	{ "flyway", "flyway.conf flyway.toml", .command = "flyway migrate",
	  .folders = "sql migrations", .folder_keys = "locations", .env = FLYWAY_ENV,
	  .finds_server = true, .needs_folder = true, .adjust = adjust_jvm },
	{ "flyway", "V[0-9]*__*.sql", .runs_in = RUNS_AT_TOP,
	  .command = "flyway -locations=filesystem:{folder} migrate",
	  .env = FLYWAY_ENV, .finds_server = true, .adjust = adjust_jvm },

	{ "liquibase", "liquibase.properties", .command = "liquibase update",
	  .folder_keys = "changeLogFile changelog-file", .env = LIQUIBASE_ENV, .finds_server = true,
	  .needs_folder = true, .adjust = adjust_liquibase },
	{ "liquibase", "src/main/resources/db/changelog/*master.*",
	  .command = "liquibase --search-path=src/main/resources update",
	  .folders = "src/main/resources/db/changelog", .env = LIQUIBASE_ENV, .finds_server = true,
	  .adjust = adjust_liquibase_resources },

	{ "ecto", "mix.exs", ":ecto_sql", .command = "mix ecto.migrate",
	  .folders = "priv/repo/migrations", .inputs = "mix.lock",
	  .settings = "config/config.exs config/test.exs", .env = "MIX_ENV=test",
	  .seed = "priv/repo/seeds.exs mix run priv/repo/seeds.exs", .needs_folder = true },

	{ "diesel", "diesel.toml", .command = "diesel migration run",
	  .folders = "migrations", .folder_keys = "dir", .finds_server = true },

	{ "sqlx", "Cargo.toml", "sqlx", .command = "sqlx migrate run --source {folder}",
	  .folders = "migrations", .creates_databases = "#[sqlx::test] creates a database for each test",
	  .finds_server = true, .needs_folder = true },

	{ "goose", "*.sql", "+goose Up", .runs_in = RUNS_AT_TOP, TOOLCHAIN_GO,
	  .command = "goose -dir {folder} up",
	  .env = "GOOSE_DRIVER=postgres GOOSE_DBSTRING=${DATABASE_URL}", .finds_server = true },

	{ "dbmate", "*.sql", "-- migrate:up", .runs_in = RUNS_AT_TOP,
	  .command = "dbmate --migrations-dir {folder} --no-dump-schema migrate",
	  .finds_server = true, .adjust = adjust_dbmate },

	/* Its driver takes what the URL lacks from PGHOST and the rest. */
	{ "golang-migrate", "[0-9]*.up.sql", .runs_in = RUNS_AT_TOP,
	  .command = "migrate -path {folder} -database postgres:// up", .finds_server = true },

	{ "sql", "[0-9]*.sql migrations/*.sql", .runs_in = RUNS_AT_TOP, .finds_server = true,
	  .rank = 1 },
	{ "sql", "schema.sql", .folders = "schema.sql", .finds_server = true, .needs_folder = true,
	  .rank = 2 },
	{ 0 }
};
/* clang-format on */
