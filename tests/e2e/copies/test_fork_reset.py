"""fork_database and reset_database."""
from urllib.parse import urlsplit

import psycopg2
import pytest

from cases.template import ALTER_AND_DROP_ALL, FORCED, POPULATED, attached, open_site
from support.harness import Home, Sandbox, query, wait_until

pytestmark = pytest.mark.halved

EXTENSIONS = "SELECT extname FROM pg_extension WHERE extname <> 'plpgsql' ORDER BY 1"


@pytest.fixture(scope="module", params=["managed", "ordinary"])
def site(request, server):
    with Home() as home, open_site(request.param, home, server) as made:
        yield made


@pytest.mark.sampled(1)
def test_fork_of_an_idle_sandbox(site):
    before = site.inventory()
    with site.sandbox(POPULATED + FORCED) as source:
        expected = site.contents(source)
        source.sql("SELECT 'our own session does not count'")
        with site.fork(source, nameHint="twig", owner="ann", labels={"k": 1}) as fork:
            assert fork.created["method"] == "native"
            assert set(fork.created) >= set(source.created)
            (row,) = site.mcp.ok("list_databases", owner="ann")["databases"]
            assert (row["databaseId"], row["purpose"], row["labels"]) == (fork.id, "twig", {"k": 1})
            for box in (source, fork):
                assert site.contents(box) == expected
                site.assert_independent(box)
            source.ok("delete_database")
            query(fork.url(), ALTER_AND_DROP_ALL)
    assert site.inventory() == before


@pytest.mark.sampled(1)
def test_fork_of_a_sandbox_in_use(site):
    with site.sandbox(POPULATED + FORCED * site.superuser) as source, attached(source) as client:
        expected = site.contents(source)
        client.execute("INSERT INTO scratch VALUES (9)")
        with site.fork(source) as fork:
            assert fork.created["method"] == "restore"
            for box in (source, fork):
                assert site.contents(box) == expected
                site.assert_independent(box)
            query(fork.url(), ALTER_AND_DROP_ALL)
        client.execute("SELECT count(*) FROM scratch")
        assert client.fetchall() == [(3,)]


@pytest.mark.parametrize("site", ["ordinary"], indirect=True)
def test_rows_that_cannot_be_read_are_not_left_out(site):
    with site.sandbox(POPULATED + FORCED) as source, attached(source):
        before, expected = site.inventory(), site.contents(source)
        for error in (source.error("fork_database"),
                      source.error("create_template_from_sandbox", templateName="forced")):
            assert "row" in error["message"].lower() and "security" in error["message"].lower()
        assert (site.inventory(), site.contents(source)) == (before, expected)


@pytest.mark.slow
def test_forks_at_once(site):
    with site.sandbox("CREATE TABLE t AS SELECT 1 AS n") as source:
        calls = [site.mcp.begin("fork_database", databaseId=source.id) for _ in range(4)]
        for envelope in [site.mcp.finish(call) for call in calls]:
            assert envelope["errors"] == []
            with Sandbox(site.mcp, envelope["result"]) as fork:
                assert fork.value("TABLE t") == 1
        site.assert_independent(source)


@pytest.mark.sampled(1)
def test_reset_to_empty_with_clients_attached(site):
    with site.mcp.sandbox(extensions=["pg_trgm"]) as box:
        url, empty, before = box.url(), site.contents(box), site.inventory()
        query(url, POPULATED + "DROP EXTENSION pg_trgm")
        box.sql("SELECT 'a session of our own'")
        with attached(box) as client:
            client.execute("LOCK users")
            result = box.ok("reset_database")
            with pytest.raises(psycopg2.OperationalError):
                client.execute("SELECT 1")
        assert (result["databaseId"], result["databaseName"]) == (box.id, box.name)
        assert box.url() == url and query(url, EXTENSIONS) == [("pg_trgm",)]
        assert site.contents(box) == empty and site.inventory() == before
        box.sql("CREATE TABLE users (); DROP EXTENSION pg_trgm")


@pytest.mark.sampled(1)
@pytest.mark.parametrize("cached", [True, False])
def test_reset_to_a_template(site, cached):
    with (site.sandbox(POPULATED + FORCED) as source, site.template(source) as name,
          site.sandbox("CREATE TABLE mine ()") as box):
        url = box.url()
        if not cached:
            site.drop_cache(name)
        with attached(box):
            result = box.ok("reset_database", templateName=name)
        assert result["templateName"] == name and (result["method"] == "native" or not cached)
        assert box.url() == url and site.contents(box) == site.contents(source)
        site.assert_independent(box)
        query(url, ALTER_AND_DROP_ALL)


@pytest.mark.sampled(1)
def test_a_failed_reset_changes_nothing(site):
    with site.sandbox(POPULATED) as box, site.template(box) as name, attached(box) as client:
        site.drop_cache(name)
        dump = site.templates / f"{name}.dump"
        # Just past the table of contents. pg_dump 18 ends with a copy of that, which nothing reads.
        whole = dump.read_bytes()
        dump.write_bytes(whole[:whole.index(b"REFRESH MATERIALIZED VIEW public.totals") + 400])
        expected, (databases, *_) = site.contents(box), site.inventory()
        assert box.error("reset_database", templateName="absent")["code"] == "template_not_found"
        assert box.error("reset_database", templateName=name)["code"] == "template_restore_failed"
        assert site.contents(box) == expected and site.inventory()[0] == databases
        client.execute("SELECT count(*) FROM users")
        assert client.fetchall() == [(50,)]


@pytest.mark.slow
def test_a_call_that_a_reset_cuts_short_says_so(site):
    with site.mcp.sandbox() as box:
        url = box.url()
        call = site.mcp.begin("run_sql", databaseId=box.id, sql="SELECT pg_sleep(60)")
        wait_until(lambda: query(url, "SELECT 1 FROM pg_stat_activity WHERE usename = user "
                                      "AND wait_event = 'PgSleep'"), "the query runs")
        box.ok("reset_database")
        assert site.mcp.finish(call)["errors"][0]["code"] == "database_reset"
        later = box.sql_error("SELECT pg_terminate_backend(pg_backend_pid())")
        assert later["code"] == "postgres_connection_failed"


@pytest.mark.slow
def test_reads_during_resets(site):
    with site.mcp.sandbox() as box:
        resets = [site.mcp.begin("reset_database", databaseId=box.id) for _ in range(3)]
        errors = [error for tool in ["list_tables", "schema_digest"] * 15
                  for error in box.call(tool)["errors"]]
        assert [site.mcp.finish(call)["errors"] for call in resets] == [[]] * 3
        assert [error for error in errors if error["code"] != "database_reset"] == []


@pytest.mark.sampled(1)
def test_resets_at_once(site):
    with site.sandbox("CREATE TABLE t ()") as box:
        before = site.inventory()
        calls = [site.mcp.begin("reset_database", databaseId=box.id) for _ in range(3)]
        assert [site.mcp.finish(call)["errors"] for call in calls] == [[]] * 3
        assert box.value("SELECT to_regclass('t')") is None and site.inventory() == before


@pytest.mark.parametrize("tool", ["fork_database", "reset_database"])
def test_a_sandbox_that_is_gone(db, tool):
    db.ok("delete_database")
    assert db.error(tool)["code"] == "database_not_found"


@pytest.mark.sampled(1)
def test_settings_come_along(site):
    show = ("SELECT current_setting('search_path'), current_setting('TimeZone'), "
            "current_setting('default_transaction_read_only')")
    with site.mcp.sandbox() as source, site.mcp.sandbox() as other:
        query(source.url(), f"""ALTER DATABASE {source.name} SET search_path = "a, b", public;
            ALTER DATABASE {source.name} SET timezone = 'Asia/Tokyo';
            ALTER DATABASE {source.name} SET role = {source.role};
            ALTER ROLE CURRENT_USER SET timezone = 'Asia/Kabul';
            ALTER DATABASE {source.name} SET default_transaction_read_only = on""")
        other.sql("ALTER ROLE CURRENT_USER SET timezone = 'Europe/Oslo'")
        with (site.template(source) as name, site.copy(name) as copy, site.fork(source) as idle,
              attached(source), site.fork(source) as busy):
            reset = other.ok("reset_database", templateName=name)
            for box in (copy, idle, busy, other):
                assert query(box.url(), show) == [('"a, b", public', "Asia/Kabul", "on")]
            for result in (copy.created, idle.created, busy.created, reset):
                assert [(row["kind"], row["name"]) for row in result["skipped"]] == [
                    ("setting", "role")]


@pytest.mark.slow
def test_a_grant_to_another_sandbox_ties_nothing_down(site):
    with (site.mcp.sandbox() as other,
          site.sandbox(f"CREATE TABLE t (); GRANT SELECT ON t TO {other.role}") as source,
          site.template(source) as name):
        expected = site.contents(source)
        source.ok("reset_database", templateName=name)
        assert site.contents(source) == expected
        other.ok("delete_database")
        with site.copy(name) as copy:
            assert [row["kind"] for row in copy.created["skipped"]] == ["grant"]


@pytest.mark.sampled(1)
def test_a_fork_that_waits_does_not_hold_up_its_source(site):
    before = site.inventory()
    with site.sandbox("CREATE TABLE t ()") as source, attached(source) as client:
        client.execute("LOCK t")
        fork = site.mcp.begin("fork_database", databaseId=source.id)
        wait_until(lambda: site.sql("SELECT 1 FROM pg_stat_activity WHERE datname = %s "
                                    "AND wait_event_type = 'Lock'", [source.name]), "it waits")
        source.ok("delete_database")
        envelope = site.mcp.finish(fork)
        if envelope["ok"]:  # the lock's holder was ended first
            with Sandbox(site.mcp, envelope["result"]) as copy:
                assert copy.value("SELECT count(*)::int FROM t") == 0
    assert site.inventory() == before


@pytest.mark.slow
def test_a_delete_outlasts_the_end_of_a_fork_s_membership(site):
    """A fork's role is lent its source's, and the loan may end just as the source is deleted."""
    before = site.inventory()
    source = site.sandbox("SELECT 1")
    role = urlsplit(source.url()).username
    site.sql(f"CREATE ROLE borrower IN ROLE {role}")
    with site.connect() as conn:
        conn.cursor().execute("DROP ROLE borrower")
        delete = site.mcp.begin("delete_database", databaseId=source.id)
        wait_until(lambda: site.sql("SELECT 1 FROM pg_stat_activity WHERE query ~ '^DROP ROLE' "
                                    "AND wait_event_type = 'Lock'"), "it waits")
        conn.commit()
    assert site.mcp.finish(delete)["errors"] == []
    assert site.inventory() == before


@pytest.mark.slow
def test_a_reset_takes_the_template_s_extensions(mcp):
    with mcp.sandbox(extensions=["pg_trgm"]) as source, mcp.sandbox(extensions=["citext"]) as db:
        source.ok("create_template_from_sandbox", templateName="trigrams")
        db.ok("reset_database", templateName="trigrams")
        mcp.ok("delete_template", templateName="trigrams")
        with Sandbox(mcp, db.ok("fork_database")) as copy:
            assert copy.created["installedExtensions"] == ["pg_trgm"]


@pytest.mark.slow
@pytest.mark.parametrize("then", ["CREATE SCHEMA app", "CREATE SCHEMA public"])
def test_a_restore_follows_what_became_of_public(mcp, db, then):
    db.sql(f"DROP SCHEMA public; {then}")
    expected = db.ok("schema_digest")
    with attached(db), Sandbox(mcp, db.ok("fork_database")) as fork:
        assert fork.created["method"] == "restore"
        assert fork.ok("schema_diff", baseDigest=expected)["changes"] == []


@pytest.mark.slow
def test_a_bare_reset_goes_back_to_the_sandbox_s_template(client):
    def after_reset(**arguments):
        box.sql("DROP TABLE IF EXISTS t")
        name = box.ok("reset_database", **arguments)["templateName"]
        return name, box.value("SELECT to_regclass('t')") and box.value("TABLE t")
    with client.sandbox() as source:
        first, second = source.id + "-1", source.id + "-2"
        for number, name in enumerate((first, second), 1):
            source.sql(f"DROP TABLE IF EXISTS t; CREATE TABLE t AS SELECT {number}")
            source.ok("create_template_from_sandbox", templateName=name)
    with Sandbox(client, client.ok("create_sandbox_from_template", templateName=first)) as box:
        assert after_reset() == (first, 1)
        assert after_reset(empty=True) == (None, None)
        assert after_reset() == (first, 1)
        assert after_reset(templateName=second) == after_reset() == (second, 2)
        assert box.error("reset_database", templateName=first, empty=True)[
            "code"] == "invalid_arguments"
        for name in (first, second):
            client.ok("delete_template", templateName=name)
        error = box.error("reset_database")
        assert error["code"] == "template_not_found" and "empty" in error["hint"]
        assert box.value("TABLE t") == 2
