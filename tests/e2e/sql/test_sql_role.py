"""With `role`, every statement of the call runs as that role, and no later call does."""
import pytest

from support.harness import MAJOR, Home
from support.profiles import URL

ODD = 'Odd "one"; RESET ROLE; --'
LONGEST = "r" * 63
SCHEMA = """
CREATE TYPE mood AS ENUM ('calm');
CREATE TABLE notes (id int, author text, moods mood[] DEFAULT '{calm}');
INSERT INTO notes VALUES (1, NULL), (2, 'ann'), (3, 'bob');
ALTER TABLE notes ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON notes TO visitor
    USING (author IS NULL OR author = current_setting('request.jwt.claims', true)::json ->> 'sub');
GRANT USAGE ON SCHEMA public TO visitor;
GRANT SELECT, INSERT ON notes TO visitor;
CREATE TABLE "Secrets" ();
CREATE SCHEMA closed;
CREATE TABLE closed.hidden ();
"""
IDS = "SELECT array_agg(id ORDER BY id) FROM notes"


@pytest.fixture(scope="module")
def box(server):
    """A plain role's sandbox, which the server's admin has made a member of some roles."""
    names = ", ".join('"{}"'.format(name.replace('"', '""')) for name in ("visitor", ODD, LONGEST))
    for name in names.split(", "):
        server.sql(f"CREATE ROLE {name}")
    with Home(**{URL: server.url()}) as home, home.mcp() as mcp, mcp.sandbox() as made:
        server.sql(f"GRANT {names} TO {made.role}")
        made.sql(SCHEMA)
        yield made
    server.sql(f"DROP ROLE {names}")


@pytest.mark.parametrize("readonly", [False, True])
def test_it_sees_what_the_role_sees_and_the_next_call_does_not(box, readonly):
    pid = box.value("SELECT pg_backend_pid()")
    assert box.value(IDS, role="visitor", readonly=readonly) == [1]
    assert box.value(IDS) == [1, 2, 3]
    assert (box.value("SELECT pg_backend_pid()") == pid) == (MAJOR >= 15)
    assert box.value("""SET request.jwt.claims = '{"sub": "ann"}';""" + IDS, role="visitor",
                     readonly=readonly) == [1, 2]
    assert box.value(IDS, role="visitor", readonly=readonly) == [1]


@pytest.mark.parametrize("before", [
    "BEGIN; ROLLBACK", "BEGIN; SET TRANSACTION ISOLATION LEVEL SERIALIZABLE; COMMIT",
    "BEGIN; SAVEPOINT s; ROLLBACK TO s", "RESET ALL", "SET ROLE visitor",
    "SET search_path = public, pg_catalog; SELECT moods FROM notes"])
def test_it_lasts_through_a_script(box, before):
    assert box.value(f"{before}; {IDS}", role="visitor") == [1]


@pytest.mark.parametrize("leave", [
    "RESET ROLE", "SET ROLE NONE", "DISCARD ALL", "SET SESSION AUTHORIZATION DEFAULT",
    "SELECT set_config('role', 'none', false)", "DO 'BEGIN RESET ROLE; END'",
    "BEGIN; SET LOCAL ROLE NONE"])
def test_a_statement_that_leaves_it_ends_the_call(box, leave):
    error = box.sql_error(f"{leave}; DELETE FROM notes", role="visitor")
    assert error["message"] == 'the statement has left the role "visitor"'
    assert error["statementIndex"] == leave.count("; SET") + 1
    assert box.value(IDS) == [1, 2, 3]


def test_values_and_params_keep_their_types(box):
    result = box.sql("SELECT moods FROM notes WHERE moods = $1", params=[["calm"]], role="visitor")
    assert result["columns"] == [{"name": "moods", "type": "mood[]"}]
    assert result["rows"] == [{"moods": ["calm"]}]


@pytest.mark.parametrize("name", [ODD, LONGEST])
def test_the_name_is_never_sql(box, name):
    assert box.value("SELECT current_user", role=name) == name


@pytest.mark.parametrize("name", ["absent", "VISITOR", '"visitor"', "none", "NONE", "default",
                                  "current_user", "public", LONGEST + "x"])
def test_an_absent_role_runs_nothing(box, name):
    for tool in ("run_sql", "explain_query"):
        error = box.error(tool, sql="DELETE FROM notes", role=name)
        assert error["code"] == "invalid_arguments" and "there is no role" in error["message"]
    assert box.value(IDS) == [1, 2, 3]


def test_a_role_that_it_may_not_take(box):
    error = box.sql_error("DELETE FROM notes", role="postgres")
    assert error["code"] == "permission_denied" and "not a member" in error["hint"]
    assert box.value(IDS) == [1, 2, 3]


@pytest.mark.parametrize("sql, hint", [
    ('TABLE "Secrets"', 'The role "visitor" may not'),
    ("INSERT INTO notes VALUES (4, 'bob')", 'The role "visitor" may not'),
    ("CREATE ROLE another", 'The role "visitor" may not'),
    ("BEGIN; TABLE Secrets", 'Did you mean the table "Secrets"?'),
    ("SET search_path = closed; TABLE hidden", "closed.hidden is in a schema on which the role"),
])
def test_hints(box, sql, hint):
    assert hint in box.sql_error(sql, role="visitor")["hint"]
    assert box.value("SELECT current_user") == box.role


def test_a_plan_has_the_roles_policies(box):
    def plan(**arguments):
        return box.ok("explain_query", sql="TABLE notes", **arguments)
    assert "jwt" in str(plan(role="visitor")["plan"]) and "jwt" not in str(plan()["plan"])
    assert plan(role="visitor", analyze=True)["summary"]["actualRows"] == 1
    assert plan(analyze=True)["summary"]["actualRows"] == 3
    assert "has left" in box.error("explain_query", sql="SELECT set_config('role', 'none', true)",
                                   role="visitor", analyze=True)["message"]


@pytest.mark.slow
def test_a_superuser_takes_any_role_and_can_store_claims(mcp):
    with mcp.sandbox(superuser=True) as box:
        box.sql("CREATE ROLE visitor;" + SCHEMA)
        assert box.value(IDS, role="visitor") == [1]
        box.sql("""ALTER ROLE SESSION_USER SET request.jwt.claims = '{"sub": "bob"}'""")
        assert box.value(IDS + " WHERE id > $1", params=[0], role="visitor") == [1, 3]
        plan = box.ok("explain_query", sql="TABLE notes", role="visitor", analyze=True)
        assert plan["summary"]["actualRows"] == 2
        assert "has left" in box.sql_error("SET SESSION AUTHORIZATION postgres",
                                           role="visitor")["message"]


def test_a_source_refuses_it(box, home):
    home.env["PGSANDBOX_SOURCE_APP_URL"] = box.url()
    for tool in ("run_sql", "explain_query"):
        assert home.error(tool, source="app", sql=IDS, role="visitor")["message"] \
            == "role cannot be given with source"
