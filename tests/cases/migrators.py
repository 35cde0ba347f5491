"""Small repositories, each with the project.json that `init` should write for it."""
JDBC = "jdbc:postgresql://${PGHOST}:${PGPORT}/${PGDATABASE}"
FLYWAY = {"FLYWAY_URL": JDBC, "FLYWAY_USER": "${PGUSER}", "FLYWAY_PASSWORD": "${PGPASSWORD}"}
LIQUIBASE = {"LIQUIBASE_COMMAND_URL": JDBC, "LIQUIBASE_COMMAND_USERNAME": "${PGUSER}",
             "LIQUIBASE_COMMAND_PASSWORD": "${PGPASSWORD}"}
SPRING = {"SPRING_DATASOURCE_URL": JDBC, "SPRING_DATASOURCE_USERNAME": "${PGUSER}",
          "SPRING_DATASOURCE_PASSWORD": "${PGPASSWORD}"}
TABLE = "CREATE TABLE item (id int);\n"
MANAGE = 'os.environ.setdefault("DJANGO_SETTINGS_MODULE", "site.settings")\n'
ALEMBIC = {"alembic.ini": "[alembic]\nscript_location = db\n",
           "db/env.py": 'url = os.environ["DATABASE_URL"]\n'}
KNEX = {"knexfile.js": 'export default { client: "pg", connection: process.env.DATABASE_URL };\n',
        "migrations/1.js": ""}
RESOURCES = "src/main/resources/db"


def case(migrator, files, command, paths, **more):
    values = {"migrationPaths": paths.split(), "databaseUrlEnv": "DATABASE_URL", **more}
    return migrator, files, {**values, **({"migrationCommand": command.split()} if command else {})}


CASES = {
    "django": case(
        "django", {"manage.py": MANAGE, "site/settings.py": "dj_database_url.config()\n",
                   "shop/migrations/0001.py": "", "requirements.txt": ""},
        "python3 manage.py migrate --no-input",
        "**/migrations manage.py site/settings.py requirements.txt", allowCreateDatabase=True),
    "django in a folder, with a virtualenv and a variable for each part": case(
        "django", {"api/manage.py": MANAGE, ".venv/pyvenv.cfg": "", "api/site/settings/base.py": """
            # NAME = env("DB_NAME")
            PARTS = env("POSTGRES_DB"), env("POSTGRES_HOST"), env("POSTGRES_PORT")
            OTHERS = env("REDIS_DB_HOST"), env("TEST_DB_NAME"), env("EMAIL_HOST")"""},
        "../.venv/bin/python manage.py migrate --no-input",
        "api/**/migrations api/manage.py api/site/settings/base.py", commandDirectory="api",
        allowCreateDatabase=True, env={"POSTGRES_DB": "${PGDATABASE}", "POSTGRES_HOST": "${PGHOST}",
                                       "POSTGRES_PORT": "${PGPORT}"}),
    "alembic": case("alembic", ALEMBIC, "python3 -m alembic upgrade heads", "db alembic.ini"),
    "alembic in a uv workspace, asynchronous": case(
        "alembic", {"uv.lock": "", "backend/more/1.py": "", "backend/old/1.py": "",
                    "backend/alembic.ini": "[alembic]\n# script_location = old\n"
                                           "script_location = %(here)s/app/db\n"
                                           "version_locations = %(here)s/more:app/db/versions\n",
                    "backend/app/db/env.py": "async_engine_from_config(SHOP_DATABASE_URL)\n"},
        "uv run --no-sync python -m alembic upgrade heads",
        "backend/app/db backend/more backend/alembic.ini uv.lock", commandDirectory="backend",
        databaseUrlScheme="postgresql+asyncpg", databaseUrlEnv="SHOP_DATABASE_URL"),
    "alembic in pyproject.toml, with Poetry and psycopg": case(
        "alembic", {"pyproject.toml": 'dependencies = ["psycopg[binary]"]\n[tool.alembic]\n'
                                      'script_location = "%(here)s/db"\n', "poetry.lock": "",
                    "alembic.ini": "[loggers]\n", "db/env.py": ALEMBIC["db/env.py"]},
        "poetry run python -m alembic upgrade heads", "db pyproject.toml poetry.lock",
        databaseUrlScheme="postgresql+psycopg"),
    "flask-migrate": case(
        "flask-migrate", {"migrations/env.py": "from flask import current_app\n",
                          "migrations/alembic.ini": "[alembic]\n", "config.py": "DATABASE_URL\n"},
        "python3 -m flask db upgrade heads", "migrations config.py"),
    "rails": case(
        "rails", {"config/database.yml": "test:\n  adapter: postgresql\n", "bin/rails": "",
                  "db/migrate/1.rb": "", "db/schema.rb": "", "db/seeds.rb": "", "Gemfile.lock": ""},
        "bin/rails db:migrate RAILS_ENV=test",
        "db/migrate db/schema.rb config/database.yml Gemfile.lock db/seeds.rb", superuser=True),
    "prisma": case(
        "prisma", {"package.json": "{}", "pnpm-lock.yaml": "",
                   "prisma/migrations/1/migration.sql": "",
                   "prisma/schema.prisma": """datasource db {
                       provider = "postgresql"
                       url = env("POSTGRES_PRISMA_URL")
                       directUrl = env("DIRECT_URL")
                       shadowDatabaseUrl = env("SHADOW_DATABASE_URL") }"""},
        "pnpm exec prisma migrate deploy", "prisma/migrations prisma/schema.prisma pnpm-lock.yaml",
        databaseUrlEnv="POSTGRES_PRISMA_URL", env={"DIRECT_URL": "${DATABASE_URL}"},
        extraDatabases=["SHADOW_DATABASE_URL"]),
    "prisma without migrations": case(
        "prisma", {"package.json": "{}",
                   "db/main.prisma": 'datasource db { env("DATABASE_URL") }'},
        "npx --no-install prisma db push --schema db/main.prisma", "db/main.prisma"),
    "drizzle in a workspace": case(
        "drizzle", {"yarn.lock": "", "packages/db/sql/0000_item.sql": TABLE,
                    "packages/db/drizzle.config.ts":
                    "export default {out: './sql', dialect: 'postgresql', url: env.POSTGRES_URL}"},
        "yarn run drizzle-kit migrate --config drizzle.config.ts",
        "packages/db/sql packages/db/drizzle.config.ts yarn.lock", commandDirectory="packages/db",
        databaseUrlEnv="POSTGRES_URL"),
    "knex": case("knex", KNEX, "npx --no-install knex migrate:latest --knexfile knexfile.js",
                 "migrations knexfile.js"),
    "knex in TypeScript, with environments": case(
        "knex", {"package.json": '{"devDependencies": {"tsx": "4"}}', "src/db/steps/1.ts": "",
                 "src/knexfile.ts": """export default {
                     development: { client: "sqlite3" },
                     test: { client: "pg", connection: process.env.TEST_DATABASE_URL,
                             migrations: { directory: join(__dirname, "db", "steps") } } };"""},
        "npx --no-install tsx ./node_modules/knex/bin/cli.js migrate:latest --knexfile "
        "src/knexfile.ts --env test", "src/db/steps src/knexfile.ts",
        databaseUrlEnv="TEST_DATABASE_URL"),
    "typeorm": case(
        "typeorm", {"package.json": "{}", "src/migration/1.ts": "", "src/data-source.ts":
                    'new DataSource({ type: "postgres", url: process.env.DATABASE_URL,\n'
                    '  migrations: [__dirname + "/migration/**/*{.ts,.js}"] })'},
        "npx --no-install typeorm-ts-node-commonjs migration:run -d src/data-source.ts",
        "src/migration src/data-source.ts"),
    "typeorm through a script": case(
        "typeorm", {"package.json": '{"scripts": {"m:prod": "typeorm migration:run -d dist/x.js", '
                                    '"db:migrate": "typeorm migration:run -d ormconfig.ts"}}',
                    "src/migrations/1.ts": "", "ormconfig.ts": "new DataSource(DATABASE_URL)"},
        "npm run db:migrate", "**/migrations package.json ormconfig.ts"),
    "node-pg-migrate": case(
        "node-pg-migrate", {"db/1_item.sql": TABLE, "package.json": """{"scripts": {
            "undo": "node-pg-migrate down -m db", "migrate": "node-pg-migrate -m db"},
            "dependencies": {"node-pg-migrate": "7"}}"""},
        "npm run migrate up", "db package.json"),
    "graphile-migrate": case(
        "graphile-migrate", {".gmrc": "{}", "migrations/committed/000001.sql": TABLE},
        "npx --no-install graphile-migrate watch --once", "migrations .gmrc",
        extraDatabases=["SHADOW_DATABASE_URL"]),
    "supabase": case(
        "supabase", {"supabase/config.toml": "", "supabase/migrations/1_item.sql": TABLE,
                     "supabase/seed.sql": ""},
        None, "supabase/migrations", superuser=True,
        seedCommand=["psql", "-Xq", "-v", "ON_ERROR_STOP=1", "--file=supabase/seed.sql"]),
    "flyway under Maven": case(
        "flyway", {"pom.xml": "spring-boot flyway-maven-plugin", "mvnw": "",
                   f"{RESOURCES}/migration/V1__item.sql": TABLE},
        "./mvnw --batch-mode flyway:migrate", f"{RESOURCES}/migration pom.xml",
        env={**FLYWAY, **SPRING}),
    "flyway under Gradle": case(
        "flyway", {"gradlew": "", "app/build.gradle.kts": 'id("org.flywaydb.flyway")',
                   f"app/{RESOURCES}/migration/V1__item.sql": TABLE},
        "../gradlew flywayMigrate", f"app/{RESOURCES}/migration app/build.gradle.kts",
        commandDirectory="app", env=FLYWAY),
    "flyway with two locations": case(
        "flyway", {"flyway.conf": "flyway.locations=filesystem:a,filesystem:b\n",
                   "a/V1__item.sql": TABLE, "b/V2__more.sql": ""},
        "flyway migrate", "a b flyway.conf", env=FLYWAY),
    "flyway by its files' names": case(
        "flyway", {"db/V1__item.sql": TABLE}, "flyway -locations=filesystem:db migrate", "db",
        env=FLYWAY),
    "liquibase": case(
        "liquibase", {"liquibase.properties": "changeLogFile: root.xml\n", "changes/1.sql": TABLE,
                      "root.xml": '<includeAll path="changes/" relativeToChangelogFile="true"/>'},
        "liquibase update", "root.xml changes liquibase.properties", env=LIQUIBASE),
    "liquibase under Spring Boot": case(
        "liquibase", {"pom.xml": "spring-boot",
                      f"{RESOURCES}/changelog/db.changelog-master.yaml": ""},
        "liquibase --search-path=src/main/resources update "
        "--changelog-file=db/changelog/db.changelog-master.yaml", f"{RESOURCES}/changelog",
        env={**LIQUIBASE, **SPRING}),
    "ecto": case(
        "ecto", {"mix.exs": '{:ecto_sql, "~> 3.10"}', "priv/repo/migrations/1.exs": "",
                 "config/test.exs": 'url: System.get_env("DATABASE_URL")'},
        "mix ecto.migrate", "priv/repo/migrations mix.exs config/test.exs",
        env={"MIX_ENV": "test"}),
    "diesel": case("diesel", {"diesel.toml": 'dir = "steps"\n', "steps/1_item/up.sql": TABLE},
                   "diesel migration run", "steps diesel.toml"),
    "sqlx": case(
        "sqlx", {"Cargo.toml": 'sqlx = "0.8"', "migrations/1_item.up.sql": TABLE},
        "sqlx migrate run --source migrations", "migrations Cargo.toml", allowCreateDatabase=True),
    "goose": case(
        "goose", {"go.mod": "module a\ntool github.com/pressly/goose/v3/cmd/goose\n",
                  "sql/schema/001_item.sql": "-- +goose Up\n" + TABLE, "sql/queries/a.sql": ""},
        "go tool goose -dir sql/schema up", "sql/schema",
        env={"GOOSE_DRIVER": "postgres", "GOOSE_DBSTRING": "${DATABASE_URL}"}),
    "dbmate": case(
        "dbmate", {"db/migrations/1_item.sql": "-- migrate:up\n" + TABLE, "db/schema.sql": TABLE},
        "dbmate --migrations-dir db/migrations --no-dump-schema migrate", "db/migrations"),
    "golang-migrate": case(
        "golang-migrate", {"db/1_item.down.sql": "", "db/1_item.up.sql": TABLE},
        "migrate -path db -database postgres:// up", "db"),
    "a plain folder": case(
        "sql", {"db/migrations/item.sql": TABLE, "db/schema.sql": TABLE}, None, "db/migrations"),
    "one plain file": case(
        "sql", {"db/schema.sql": TABLE, "db/queries.sql": ""}, None, "db/schema.sql"),
    "others' code and samples do not count": case(
        "knex", {**KNEX, **{f"{top}/{name}": text for name, text in ALEMBIC.items() for top in (
            "node_modules/a", "vendor/a", "env/lib", ".git", "examples/a", "tests/fixtures")},
            "env/pyvenv.cfg": "", "scripts/1_fix.sql": "",
            "cache/drizzle.config.ts": 'dialect: "sqlite"'},
        "npx --no-install knex migrate:latest --knexfile knexfile.js", "migrations knexfile.js"),
}

# The name and text of a migration, and what it needs.
SUPERUSER = {"superuser": True}
NEEDS = [
    ("1.sql", 'CREATE EXTENSION IF NOT EXISTS "uuid-ossp"; create extension citext;', {}),
    ("1.sql", "create extension\n  if not exists VECTOR;", {"extensions": ["vector"]}),
    ("1.sql", "CREATE EXTENSION vector;", SUPERUSER),
    ("1.sql", "CREATE EXTENSION IF NOT EXISTS vector WITH SCHEMA lib;", SUPERUSER),
    ("1.sql", "CREATE EXTENSION IF NOT EXISTS vector; CREATE EXTENSION postgis;", SUPERUSER),
    ("1.sql", "create role reader; grant select on item to reader;", SUPERUSER),
    ("1.sql", 'ALTER TABLE item OWNER TO "postgres";', SUPERUSER),
    ("1.sql", "GRANT SELECT ON item TO PUBLIC; -- create user ann\n/* CREATE ROLE a; */", {}),
    ("1.py", '"""create user table"""\n# CREATE ROLE a', {}),
    ("1.py", 'op.execute("CREATE ROLE reader")', SUPERUSER),
    ("1.js", 'knex.raw("create role reader nologin")', SUPERUSER),
    ("1.js", 'knex.raw("CREATE EXTENSION IF NOT EXISTS \\"uuid-ossp\\"")', {}),
    ("1.js", 'pgm.createExtension("postgis")', SUPERUSER),
]
