"""The JSON log, /metrics and /readyz, against what really happened."""
import contextlib
import datetime
import json
import os
import re
import signal
import socket

import pytest

from support.harness import Server, wait_until
from support.web import envelope_of, tool_call

SAMPLE = re.compile(r'([a-z_]+)(\{(?:[a-z]+="(?:[^"\\]|\\.)*",?)+\})? ([0-9.]+)')
SLEEP = "SELECT pg_sleep(60)"


def entries(text, event=None):
    """Fails on any line that is not JSON."""
    return [entry for entry in map(json.loads, text.splitlines())
            if event in (None, entry["event"])]


def scrape(web):
    """{series without its prefix: value}, having checked the format."""
    response = web.get("/metrics")
    assert response.status == 200 and response.text.endswith("\n")
    samples, families = {}, []
    for line in response.text.splitlines():
        if line.startswith("# TYPE "):
            assert line.split()[2] not in families
            families.append(line.split()[2])
        elif not line.startswith("# HELP "):
            name, labels, value = SAMPLE.fullmatch(line).groups("")
            assert re.sub("_(bucket|sum|count)$", "", name) == families[-1]
            series = name.removeprefix("pgsandbox_") + labels
            assert series not in samples
            samples[series] = float(value)
    return samples


def restarts(web):
    return {series.split('"')[1]: count for series, count in scrape(web).items()
            if series.startswith("worker_restarts_total") and count}


def readiness(web):
    response = web.get("/readyz", {"Authorization": None})
    return response.status, response.json().get("code")


def configure(home, **urls):
    path = home.path / "config.json"
    path.write_text(json.dumps({
        "defaultProfile": next(iter(urls)),
        "profiles": [{"name": name, "adminUrl": url} for name, url in urls.items()]}))
    return path


@pytest.fixture
def silent_url():
    """Of a port that takes connections and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield f"postgresql://admin:secret@127.0.0.1:{listener.getsockname()[1]}/postgres"


@pytest.mark.sampled(4)
@pytest.mark.parametrize("value, events", [
    ("1", ["tool_call"]), ("true", ["tool_call"]), ("json", ["tool_call"]),
    (" INFO ", ["tool_call"]), ("debug", ["start", "tool_call"]), ("warn", []), ("error", []),
    ("0", []), ("off", []), ("", []), (None, [])])
def test_the_setting_chooses_what_is_logged(home, value, events):
    done = home.run("list-profiles", env={"PGSANDBOX_LOG": value}, check=True)
    assert [entry["event"] for entry in entries(done.stderr)] == events
    assert json.loads(done.stdout)["ok"]


def test_a_bad_setting_is_refused(home):
    done = home.run("list-profiles", env={"PGSANDBOX_LOG": "loud"})
    assert done.returncode == 1 and "PGSANDBOX_LOG must be" in done.stderr and not done.stdout


def test_a_call_with_a_bad_flag_is_logged(home):
    (entry,) = entries(home.run("run-sql", "--hunter2", env={"PGSANDBOX_LOG": "warn"}).stderr)
    assert (entry["tool"], entry["outcome"]) == ("run_sql", "invalid_arguments")


def test_the_time_is_utc_in_any_zone(home):
    before = datetime.datetime.now(datetime.timezone.utc).replace(microsecond=0)
    done = home.run("list-profiles", env={"PGSANDBOX_LOG": 1, "TZ": "Asia/Tokyo"})
    logged = datetime.datetime.strptime(json.loads(done.stderr)["time"], "%Y-%m-%dT%H:%M:%S.%f%z")
    assert before <= logged <= datetime.datetime.now(datetime.timezone.utc)


def test_calls_are_logged_without_what_they_carry(shared_home, db):
    url = "postgresql://me:hunter2@127.0.0.1/app"
    with shared_home.mcp(env={"PGSANDBOX_LOG": 1, "PGSANDBOX_SOURCE_LIVE_URL": db.url()}) as mcp:
        with mcp.sandbox() as made:
            made.sql("SELECT $1::text, pg_sleep(0.05)", params=["hunter2"])
            made.sql_error("SELECT hunter2")
            password = made.url().split(":")[2].split("@")[0]
        mcp.error("run_sql", databaseId=url, sql="SELECT 1")
        mcp.error("clone_database", source="hunter2")
        copy = mcp.ok("clone_database", source="live")["databaseId"]
        mcp.ok("delete_database", databaseId=copy)
        text = os.pread(mcp.stderr.fileno(), 1 << 20, 0).decode()
    log = entries(text, "tool_call")
    assert [(e["level"], e["tool"], e["outcome"], e.get("databaseId"), e.get("source"))
            for e in log] == [
        ("info", "create_database", "ok", made.id, None),
        ("info", "run_sql", "ok", made.id, None),
        ("warn", "run_sql", "undefined_column", made.id, None),
        ("info", "get_connection_string", "ok", made.id, None),
        ("info", "delete_database", "ok", made.id, None),
        ("warn", "run_sql", "database_not_found", None, None),
        ("warn", "clone_database", "unknown_source", None, None),
        ("info", "clone_database", "ok", copy, "live"),
        ("info", "delete_database", "ok", copy, None)]
    assert log[1]["durationMs"] >= 50 and log[2]["sqlstate"] == "42703"
    for secret in ("hunter2", password, "SELECT", "://"):
        assert secret not in text


def test_with_database_is_logged(shared_home, tmp_path):
    done = shared_home.run("with-database", "--result-format", "json", "--", "false", "hunter2",
                           env={"PGSANDBOX_LOG": 1}, cwd=tmp_path)
    (entry,) = entries(done.stderr)
    assert (entry["command"], entry["outcome"], entry["exitStatus"], entry["databaseId"]) == (
        "with-database", "failed", 1, json.loads(done.stdout)["sandbox"]["databaseId"])
    assert "hunter2" not in done.stderr


def test_requests_are_logged_without_the_token(home):
    with home.serve(PGSANDBOX_LOG=1) as web:
        web.get(f"/healthz?token={web.token}")
        web.get(f"/{web.token}")
        web.get("/metrics", {"Authorization": "Bearer hunter2"})
        wait_until(lambda: len(entries(web.errors(), "http_request")) == 3, "all are logged")
        assert sorted((e["status"], e["path"]) for e in entries(web.errors(), "http_request")) == [
            (200, "/healthz"), (401, "/metrics"), (404, "other")]
        assert web.token not in web.errors() and "hunter2" not in web.errors()


@pytest.mark.slow
def test_metrics_count_calls_sandboxes_and_spares(home):
    with home.serve(PGSANDBOX_POOL_SIZE=1) as web:
        fresh = scrape(web)
        assert fresh['profile_up{profile="local"}'] == 0
        assert not [series for series in fresh if series.startswith("sandboxes")]
        assert not (home.state / "local-postgres.json").exists()

        def spares():
            return home.admin("SELECT 1 FROM pgsandbox_databases WHERE state = 'spare'")

        first = web.sandbox()
        wait_until(spares, "there is a spare")
        second = web.sandbox()
        wait_until(spares, "there is another")
        first.sql("SELECT pg_sleep(0.3)")
        first.sql_error("SELEC")
        first.sql_error("SELEC")
        web.error("run_sql", databaseId=first.id)
        home.admin("UPDATE pgsandbox_databases SET expires_at = now() WHERE database_id = %s",
                   [second.id])
        home.sandbox()
        web.get("/metrics", {"Authorization": None})
        wait_until(lambda: 'http_requests_total{status="401"}' in scrape(web), "it is counted")
        found = scrape(web)
    expected = {
        'tool_calls_total{tool="create_database"}': 2,
        'tool_calls_total{tool="run_sql"}': 4,
        'tool_errors_total{tool="run_sql",code="syntax_error"}': 2,
        'tool_errors_total{tool="run_sql",code="invalid_arguments"}': 1,
        'tool_duration_seconds_count{tool="run_sql"}': 4,
        'tool_duration_seconds_bucket{tool="run_sql",le="+Inf"}': 4,
        'http_requests_total{status="401"}': 1,
        'profile_up{profile="local"}': 1,
        'sandboxes{profile="local",state="active"}': 2,
        'sandboxes{profile="local",state="expired"}': 1,
        "pool_hits_total": 1,
        "pool_misses_total": 1,
        'build_info{version="%s"}' % home.run("--version").stdout.split()[-1]: 1}
    assert {series: found.get(series) for series in expected} == expected
    buckets = [count for series, count in found.items() if '_bucket{tool="run_sql"' in series]
    assert buckets == sorted(buckets)
    assert found['tool_duration_seconds_bucket{tool="run_sql",le="0.25"}'] <= 3
    assert found['tool_duration_seconds_sum{tool="run_sql"}'] >= 0.3


def test_only_a_workers_death_counts_as_one(shared_home, tmp_path):
    shared_home.ok("cleanup_expired")  # so that no refill starts beside the pool's worker
    with shared_home.serve("--repo-root", tmp_path, PGSANDBOX_LOG="error") as web, \
            web.sandbox() as db:
        web.error("run_sql", databaseId="no such", sql="SELECT 1")
        db.error("run_repo_command", repoPath="/", command=["true"])
        db.error("run_repo_command", repoPath=".", command=["false"])
        assert restarts(web) == {} and web.errors() == ""

        call = tool_call("run_sql", databaseId=db.id, sql=SLEEP)
        with contextlib.closing(web.begin("POST", "/mcp", call)) as connection:
            wait_until(lambda: shared_home.admin(
                "SELECT 1 FROM pg_stat_activity WHERE datname = %s AND wait_event = 'PgSleep'",
                [db.name]), "the query runs")
            (sql,) = web.workers("pgsb-sql")
            os.kill(sql, signal.SIGKILL)
            envelope = envelope_of(json.load(connection.getresponse()))
        assert envelope["errors"][0]["code"] == "worker_failed"
        assert restarts(web) == {"sql": 1}

        (admin,) = wait_until(lambda: len(found := web.workers("pgsb-admin")) == 1 and found,
                              "only the idle one is left")
        os.kill(admin, signal.SIGKILL)
        wait_until(lambda: len(entries(web.errors(), "worker_died")) == 2, "both are logged")
        assert [(e["role"], e["pid"], e["signal"]) for e in entries(web.errors(), "worker_died")
                ] == [("sql", sql, 9), ("admin", admin, 9)]
        assert restarts(web) == {"sql": 1, "admin": 1}
        assert db.value("SELECT 1") == 1


@pytest.mark.slow
def test_a_probe_makes_a_fresh_home_ready_and_a_scrape_starts_nothing(home):
    with home.serve() as web:
        wait_until(lambda: readiness(web) == (200, None), "it is ready")
        assert home.admin("SELECT 1")
        home.run("local", "stop", check=True)
        assert scrape(web)['profile_up{profile="local"}'] == 0
        assert "stopped" in home.run("local", "status").stdout
        wait_until(lambda: readiness(web) == (200, None), "it is ready again")


@pytest.mark.slow
def test_readiness_follows_an_external_server(home):
    with Server() as server, home.serve(PGSANDBOX_ADMIN_DATABASE_URL=server.url()) as web:
        assert readiness(web) == (200, None)
        server.sql("ALTER ROLE postgres PASSWORD 'changed'")
        assert readiness(web) == (503, "postgres_auth_failed")
        server.sql("ALTER ROLE postgres PASSWORD %s", [server.PASSWORD], password="changed")
        server.stop()
        assert readiness(web) == (503, "postgres_connection_failed")
        assert web.get("/healthz").status == 200
        server.start(server.port)
        assert readiness(web) == (200, None)


@pytest.mark.slow
def test_a_silent_server_is_not_ready_and_keeps_no_worker(home, silent_url):
    with home.serve(PGSANDBOX_ADMIN_DATABASE_URL=silent_url + "?connect_timeout=600") as web:
        before = web.workers("pgsb-admin")
        assert readiness(web) == (503, "postgres_connection_failed")
        wait_until(lambda: set(web.workers("pgsb-admin")) <= set(before), "its worker has gone")


@pytest.mark.slow
def test_a_silent_server_hides_no_other(home, server, silent_url):
    config = configure(home, silent=silent_url, **{'a "b"': server.new_admin()})
    with home.serve(PGSANDBOX_CONFIG=config) as web:
        assert readiness(web) == (200, None)
        found = scrape(web)
    assert {series: count for series, count in found.items() if "profile=" in series} == {
        'profile_up{profile="silent"}': 0,
        r'profile_up{profile="a \"b\""}': 1,
        r'sandboxes{profile="a \"b\"",state="active"}': 0,
        r'sandboxes{profile="a \"b\"",state="expired"}': 0}
