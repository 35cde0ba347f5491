"""Projects that assume the superuser of `docker run postgres` work unmodified with --superuser."""
import contextlib
import functools
import json
import sys

import pytest

from developer import Developer
from support.harness import BUILD, IS_ROOT, Home

PSQL = ["psql", "-XqAt", "-v", "ON_ERROR_STOP=1"]
ANN = """SET request.jwt.claims = '{"sub": "00000000-0000-4000-8000-00000000000a"}'"""
TITLES = "SELECT string_agg(title, ' ' ORDER BY title) FROM notes"
VECTOR_BIN_DIR = (BUILD / "pgvector/18/bin").resolve()


@pytest.fixture(scope="module")
def developers():
    """A function that returns a user's Developer, which it makes on first use."""
    with contextlib.ExitStack() as stack:
        yield functools.cache(lambda name: stack.enter_context(Developer(name)))


@pytest.fixture(params=[None, "nobody"], ids=["self", "nobody"])
def user(request, developers):
    if request.param and not IS_ROOT:
        pytest.skip("only root can run a command as another user")
    return developers(request.param)


one_user = pytest.mark.parametrize("user", [None], ids=["self"], indirect=True)


def with_database(user, repo, *args, env=None):
    """Returns the command's part of the report, with the report's `warnings`."""
    report = json.loads(user.run("with-database", "--result-format", "json", *args, cwd=repo,
                                 env=env).stdout)
    assert report["command"] and report["cleanup"]["deleted"], report
    return {**report["command"], "warnings": report["warnings"]}


def output_of(user, repo, *args, **options):
    done = with_database(user, repo, *args, **options)
    assert (done["exitCode"], done["warnings"]) == (0, []), done
    return done["stdout"]


def advice_on(user, repo, *args, **options):
    done = with_database(user, repo, *args, **options)
    assert done["exitCode"] != 0 and len(done["warnings"]) == 1, done
    return done["warnings"][0]


# db:test:prepare drops the sandbox's own database, and makes it again from schema.rb.
@pytest.mark.parametrize("user, environment, tasks", [
    (None, "test", ["db:prepare", "db:test:prepare", "test"]),
    ("nobody", "development", ["db:prepare", "test"])], indirect=["user"], ids=["test", "dev"])
def test_rails_prepares_and_runs_parallel_tests_with_fixtures(user, environment, tasks):
    script = " && ".join(f"bin/rails {task}" for task in tasks)
    with user.checkout("rails") as repo:
        output = output_of(user, repo, "--superuser", "--", "sh", "-c", script,
                           env={"RAILS_ENV": environment})
        used = sorted(path.read_text() for path in repo.glob("*.database"))
    assert "3 runs, 4 assertions, 0 failures, 0 errors" in output
    assert [name[-2:] for name in used] == ["-0", "-1"], used


@one_user
def test_rails_is_led_to_the_flag(user):
    with user.checkout("rails") as repo:
        assert "--superuser" in advice_on(user, repo, "--", "bin/rails", "db:prepare")


def test_row_security_holds_for_a_login_of_authenticator(user):
    with user.checkout("supabase") as repo:
        assert "--superuser" in advice_on(user, repo, "--", "./test.sh")
        assert output_of(user, repo, "--superuser", "--", "./test.sh").splitlines() == [
            "anon|news", "authenticated|ann-draft ann-idea news",
            "service_role|ann-draft ann-idea bob-draft news", "refused"]


@one_user
def test_row_security_is_seen_through_role(user):
    with user.checkout("supabase") as repo, user.mcp() as mcp, mcp.sandbox(superuser=True) as box:
        for path in [*sorted(repo.glob("migrations/*.sql")), repo / "seed.sql"]:
            box.sql(path.read_text())
        assert box.value(TITLES, role="anon") == "news"
        assert box.value(f"{ANN}; {TITLES}", role="authenticated") == "ann-draft news"
        assert box.value(TITLES, role="authenticated") == "news"
        assert box.value(TITLES, role="service_role") == "ann-draft bob-draft news"
        assert box.sql("DELETE FROM notes", role="anon")["affectedRowCount"] == 0
        assert box.sql_error("TABLE auth.users", role="anon")["code"] == "permission_denied"


@pytest.mark.skipif(not VECTOR_BIN_DIR.exists(),
                    reason="no pgvector: `make test-interop` fetches it if micromamba is on PATH")
def test_a_migration_makes_pgvector():
    command = ["--", *PSQL, "-f", "migration.sql", "-f", "search.sql"]
    with Developer(PGSANDBOX_POSTGRES_BIN_DIR=VECTOR_BIN_DIR) as user, \
            user.checkout("pgvector") as repo:
        advice = advice_on(user, repo, *command)
        assert "--extension vector" in advice and "--superuser" in advice
        assert output_of(user, repo, "--superuser", *command).split() == ["cats", "dogs"]


@pytest.mark.skipif(not VECTOR_BIN_DIR.exists(),
                    reason="no pgvector: `make test-interop` fetches it if micromamba is on PATH")
def test_generated_rows_have_vectors():
    with Home(PGSANDBOX_POSTGRES_BIN_DIR=VECTOR_BIN_DIR) as home, \
            home.sandbox(extensions=["vector"]) as db:
        db.sql("CREATE TABLE t (a vector(1536) NOT NULL, b halfvec(4) NOT NULL, "
               "c sparsevec(5) NOT NULL, d vector NOT NULL)")
        assert db.ok("generate_rows", rows=20)["unfilled"] == []
        assert db.value("SELECT count(DISTINCT a) FROM t WHERE vector_dims(a) = 1536") == "20"


def test_a_logical_replication_slot_streams_changes(user):
    command = ["--", sys.executable, "follow.py"]
    with user.checkout("outbox") as repo:
        advice = advice_on(user, repo, "--superuser", *command)
        assert "--server-setting wal_level=logical" in advice
        assert output_of(user, repo, "--superuser", "--server-setting", "wal_level=logical",
                         *command).split() == ["ordered", "shipped"]
