"""Holds and reclaiming, on metadata that 0.6.0 wrote and goes on using."""
import pytest

from support.harness import Home, Server, query, wait_until

COLUMNS = "SELECT attname FROM pg_attribute WHERE attrelid = 'pgsandbox_databases'::regclass"


@pytest.fixture(params=["managed", "hosted"])
def place(request):
    """A home with a pool, and a way to run SQL on its metadata."""
    with Home(PGSANDBOX_POOL_SIZE=1, PGSANDBOX_DURABLE=None) as home:
        if request.param == "managed":
            yield home, home.admin
            return
        with Server() as server:
            url = home.env["PGSANDBOX_ADMIN_DATABASE_URL"] = server.new_admin()
            yield home, lambda sql, params=None: query(url, sql, params)


def test_only_our_own_sandboxes_are_reclaimed(place):
    home, sql = place
    with home.as_released():
        before = home.sandbox()
        before.sql("CREATE TABLE t AS SELECT 7 AS n")
        wait_until(lambda: sql("SELECT 1 FROM pgsandbox_databases WHERE state = 'spare'"),
                   "there is a spare")
        assert ("holds",) not in sql(COLUMNS)
        server_of_old = home.mcp()
    with server_of_old:
        for _ in range(3):  # so that it has prepared its statements
            server_of_old.ok("list_databases")
        ours = [home.sandbox(), home.sandbox()]
        beside = server_of_old.sandbox()
        assert len(server_of_old.ok("list_databases")["databases"]) == 4
        assert server_of_old.ok("run_sql", databaseId=ours[0].id, sql="SELECT 1")["rows"]
    sql("UPDATE pgsandbox_databases SET expires_at = now() - CASE WHEN database_id = ANY (%s) "
        "THEN interval '2 days' ELSE interval '1 year' END WHERE state = 'ready'",
        [[db.id for db in ours]])
    home.ok("list_databases")
    wait_until(lambda: len(sql("SELECT 1 FROM pgsandbox_events WHERE event_type = 'reclaim'")) == 2,
               "ours are reclaimed")
    left = home.ok("list_databases", includeExpired=True)["databases"]
    assert {db["databaseId"] for db in left} == {before.id, beside.id}
    assert before.value("TABLE t") == 7
    assert set(home.ok("cleanup_expired")["deleted"]) == {before.id, beside.id}
