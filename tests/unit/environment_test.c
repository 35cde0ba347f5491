#include "tests/unit/unit.h"

#include <stdlib.h>
#include <unistd.h>

#include "ipc/base/json.h"
#include "workers/exec/environment.h"

#define LIST(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* `kept` is the remaining entries, with spaces between; `reported` is JSON. */
static void check_filter(bool inherit, const char *const *entries, const char *kept,
			 const char *reported)
{
	AUTO_TASK struct task t = task_new();
	AUTO_BUF struct buf left = { 0 };
	char **original = environ;
	char *copies[32] = { 0 };

	for (size_t i = 0; entries[i]; i++)
		copies[i] = task_strdup(&t, entries[i]);
	environ = copies;
	json_object *dropped = environment_filter(&t, inherit, NULL);

	for (char **entry = environ; *entry; entry++)
		buf_join(&left, " ", *entry);
	environ = original;
	assert_string_equal(buf_str(&left), kept);
	assert_string_equal(json_text(dropped), reported);
}

TEST(connection_strings_are_recognised)
{
	static const char *const values[] = {
		"postgres://h/d",
		"POSTGRESQL://h/d",
		"postgresql+psycopg2://h/d",
		"postgis://h/d",
		"prisma+postgres://h/?api_key=k",
		"ecto://h/d",
		"-Durl=jdbc:postgresql:d",
		"r2dbc:postgresql:d",
		"r2dbc:pool:postgresql://h/d",
		"pgsql:host=h;dbname=d",
		"pgsql://h/d",
		"{\"url\":\"postgres://h/d\"}",
		"host=h",
		"hostaddr=127.0.0.1",
		"user=u dbname = 'a b'",
		"service=s",
		"host=h user=u dbname=d TimeZone=UTC",
		"--dsn 'dbname=d host=h'",
		"Host=h;Database=d",
		"Username=u; database = d; HOST = h",
	};

	for (size_t i = 0; i < COUNT_OF(values); i++)
		if (!environment_holds_connection_string(values[i]))
			assert_string_equal(values[i], "a value that is recognised");
}

TEST(other_values_are_no_connection_strings)
{
	static const char *const values[] = {
		"",
		"postgres",
		"pgsql",
		"/usr/local/pgsql:/usr/lib/postgresql:/opt/postgres:/bin",
		"rs=0:di=01;34:*.pgsql=01;31:",
		"postgres:16",
		"redis://h/0",
		"vecto://h",
		"jdbc:mysql://h/d",
		"mysql:host=h;dbname=d",
		"-Duser=x",
		"user=u port=1",
		"--host=x86_64-linux-gnu",
		"Server=h;Database=d",
		"Host=h;Port=1",
	};

	for (size_t i = 0; i < COUNT_OF(values); i++)
		if (environment_holds_connection_string(values[i]))
			assert_string_equal(values[i], "a value that is let through");
}

TEST(inheriting_drops_and_reports_only_what_is_forbidden)
{
	check_filter(true,
		     LIST("PGHOST=h", "A=1", "PGSANDBOX_HOME=x", "PG_VERSION=16", "PG=1",
			  "PGHOST=i", "PGCONNECT_TIMEOUT=1", "DIRECT_URL=postgres://h/d", "BARE"),
		     "A=1 PGSANDBOX_HOME=x PG_VERSION=16 PG=1 BARE",
		     "[\"DIRECT_URL\",\"PGCONNECT_TIMEOUT\",\"PGHOST\"]");
}

TEST(our_own_secrets_are_dropped)
{
	check_filter(
		true,
		LIST("PGSANDBOX_ADMIN_DATABASE_URL=", "PGSANDBOX_DATABASE_URL=x",
		     "PGSANDBOX_SOURCE_A=x", "PGSANDBOX_AUTH_TOKEN=x", "MCP_AUTH_TOKEN=x"),
		"",
		"[\"MCP_AUTH_TOKEN\",\"PGSANDBOX_ADMIN_DATABASE_URL\",\"PGSANDBOX_AUTH_TOKEN\","
		"\"PGSANDBOX_DATABASE_URL\",\"PGSANDBOX_SOURCE_A\"]");
}

TEST(the_tools_pass_on_only_what_is_listed)
{
	check_filter(false, LIST("PATH=/bin", "PATHS=x", "LC_ALL=C", "TOKEN=x", "PGHOST=h"),
		     "PATH=/bin LC_ALL=C", "[]");
	check_filter(false,
		     LIST("PGSANDBOX_EXEC_PASS_ENV=,ONE, APP_*,", "ONE=1", "ON=2", "ONES=3",
			  "APP_A=4", "APP=5"),
		     "ONE=1 APP_A=4", "[]");
}

TEST(the_pass_list_brings_back_nothing_forbidden)
{
	check_filter(false,
		     LIST("PGSANDBOX_EXEC_PASS_ENV=*", "A=1", "PGHOST=h", "B=host=h",
			  "MCP_AUTH_TOKEN=x"),
		     "PGSANDBOX_EXEC_PASS_ENV=* A=1", "[\"B\",\"MCP_AUTH_TOKEN\",\"PGHOST\"]");
}

TEST_MAIN(cmocka_unit_test(connection_strings_are_recognised),
	  cmocka_unit_test(other_values_are_no_connection_strings),
	  cmocka_unit_test(inheriting_drops_and_reports_only_what_is_forbidden),
	  cmocka_unit_test(our_own_secrets_are_dropped),
	  cmocka_unit_test(the_tools_pass_on_only_what_is_listed),
	  cmocka_unit_test(the_pass_list_brings_back_nothing_forbidden))
