"""What the observer and a base's tree let through, and what they do not."""
import json
import os
import re
import struct
import tempfile
from pathlib import Path

import pytest

from cases.shop import INDEX, LOCK_2S, SCHEMA, SEED, check, codes
from support import kernel
from support.certificates import make_certificate
from support.confinement import CONFINED, MARKER, checkout, git, plant, program, symlink
from support.harness import Server, query, wait_until
from support.island import MACHINE, Island, Unavailable
from support.observer_checks import run_client
from support.relay import Relay
from support.wire_client import message, strings

pytestmark = pytest.mark.slow


def psql_with(sslmode):
    return ["psql", "-Xq", "-v", "ON_ERROR_STOP=1", f"sslmode={sslmode}", "-c", r"\conninfo"]


def test_a_migrator_gets_tls_if_the_server_has_it(home, db, tmp_path):
    certificate = home.path / "server.crt"
    make_certificate(certificate, "localhost")
    large = "SELECT repeat('x', 3000000)"
    with Server(["ssl=on"], {"server.crt": certificate.read_text(),
                             "server.key": certificate.with_suffix(".key").read_text()}) as server:
        home.env["PGSANDBOX_ADMIN_DATABASE_URL"] = server.url()
        with home.mcp() as mcp, mcp.sandbox() as box:
            query(box.url(), SCHEMA + SEED)
            plant(tmp_path / "large.sql", f"{large} AS x \\gset\nSELECT length(:'x') AS n \\gset\n"
                                          "\\echo :n")
            result = check(box, repoPath=str(tmp_path), command=[
                *psql_with("require"), "-f", "large.sql", "-c", LOCK_2S + INDEX])
    assert "TLSv1" in result["command"]["stdout"] and "3000000" in result["command"]["stdout"]
    assert codes(result["findings"]) == ["blocking_index_build"]
    plain = check(db, repoPath=str(tmp_path), command=psql_with("prefer"))["command"]
    assert plain["exitCode"] == 0 and "TLSv1" not in plain["stdout"]


def test_a_stranger_s_settings_never_reach_a_server_that_trusts_us(home, tmp_path):
    with Server(files={"pg_hba.conf": "host all all 127.0.0.1/32 trust\nlocal all all trust\n"}) \
            as server:
        home.env["PGSANDBOX_ADMIN_DATABASE_URL"] = server.url()
        with home.mcp() as mcp, mcp.sandbox() as box:
            result = run_client(box, tmp_path, """
print(b'C28P01' in Client(url, user='postgres', session_preload_libraries='absent').refusal)""")
        assert "absent" not in (server.path / "log").read_text()
    assert result["command"]["stdout"] == "True\n"


def test_a_neighbour_gets_no_further_than_it_would_without_us(home, server, tmp_path):
    def refusal(client, address):
        with client:
            client.connect((address, port))
            client.sendall(message("", struct.pack("!I", 3 << 16) + strings("user", "postgres", ""))
                           + message("p", strings("wrong")))
            return client.makefile("rb").read()

    def find_port():
        assert process.poll() is None, process.communicate()
        rows = Path(f"/proc/{island.holder.pid}/net/tcp").read_text().splitlines()
        return next((int(local[9:], 16) for _, local, _, state, *_ in map(str.split, rows)
                     if local.startswith("00000000:") and state == "0A"), None)

    try:
        island = Island(plant(tmp_path / "hosts", ""), plant(tmp_path / "resolv.conf", ""))
    except Unavailable as why:
        pytest.skip(f"this process cannot make and join network namespaces: {why}")
    home.env["PGSANDBOX_ADMIN_DATABASE_URL"] = server.url()
    repo = plant(tmp_path / "repo/README").parent
    listener = island.on_machine()
    listener.bind(("127.0.0.1", server.port))
    listener.listen()
    with home.mcp() as mcp, mcp.sandbox() as box, island, \
            Relay(lambda _: server.port, listener=listener), \
            home.start("check-migration", "--database-id", box.id, "--connection-mode",
                       "localContainer", "--command", '["sleep", "60"]', "--repo-path", repo,
                       preexec_fn=island.enter) as process:
        try:
            wait_until(find_port, "the observer listens")
            port = find_port()
            assert b"C28P01" in refusal(island.on_machine(), "127.0.0.1")
            assert b"C08006" in refusal(island.on_neighbour(), MACHINE)
        finally:
            process.terminate()
            process.communicate()


def test_the_copy_may_create_databases_if_its_project_or_sandbox_may(mcp, db, tmp_path):
    def creates(box):
        return check(box, repoPath=str(tmp_path), command=["./migrate"])["command"]["exitCode"] == 0

    program(tmp_path / "migrate", "psql -Xqc 'CREATE DATABASE '$PGDATABASE'_shadow'")
    assert not creates(db)
    with mcp.sandbox(allowCreateDatabase=True) as box:
        assert creates(box)
    plant(tmp_path / ".pgsandbox/project.json", '{"allowCreateDatabase": true}')
    assert creates(db)


def test_a_profile_that_forbids_databases_still_checks_such_a_project(home, server, tmp_path):
    home.env["PGSANDBOX_ADMIN_DATABASE_URL"] = server.url()
    plant(tmp_path / ".pgsandbox/project.json", '{"allowCreateDatabase": true}')
    with home.mcp() as mcp, mcp.sandbox() as box:
        result = check(box, repoPath=str(tmp_path), sql="CREATE DATABASE shadow")
    assert [each["sqlstate"] for each in result["findings"]] == ["42501"]


def branch(top, files, **settings):
    """A project whose base has `files`, and whose branch renames a column."""
    plant(top / ".pgsandbox/project.json", json.dumps({"migrationPaths": ["db"], **settings}))
    for name, text in {"db/1.sql": SCHEMA + SEED, **files}.items():
        plant(top / name, text)
    checkout(top)
    git(top, "switch", "-c", "work")
    plant(top / "db/2.sql", LOCK_2S + "ALTER TABLE orders RENAME note TO remark")


def test_a_suite_in_the_base_may_make_its_own_database(shared_home, tmp_path):
    suite = ("createdb suite_$PGDATABASE; psql -Xq suite_$PGDATABASE -f db/1.sql "
             "-c 'SELECT note FROM orders'")
    program(tmp_path / "suite", suite)
    branch(tmp_path, {}, allowCreateDatabase=True, appCommand=["./suite"])
    result = shared_home.envelope("check-migration", "--base", "main", cwd=tmp_path)["result"]
    assert "breaks_query" in codes(result["findings"]), result
    wait_until(lambda: not shared_home.admin("SELECT 1 FROM pg_database WHERE datname ~ '^suite_'"),
               "the suite's database has gone with the copy")


def need(tier):
    if not (kernel.has_mount_namespaces() if tier == "namespaces" else kernel.landlock_abi() >= 2):
        pytest.skip(f"this machine cannot build the {tier} tier")
    return {"PGSANDBOX_ISOLATION": tier}


@pytest.mark.parametrize("tier", CONFINED)
def test_a_base_is_lent_nothing_hidden_or_outside(shared_home, tmp_path, tier):
    top, outside = tmp_path / "top", plant(tmp_path / "outside/secret")
    symlink(top / "committed", outside)
    suite = ("cat .env node_modules/lib; cat committed vendor/secret .env.link my.config.json "
             "node_modules/my.config.json")
    program(top / "suite", suite)
    branch(top, {".gitignore": ".env*\n*config*\nnode_modules\nvendor\n"}, appCommand=["./suite"])
    plant(top / ".env", "settings ")
    plant(top / "node_modules/lib", "library")
    symlink(top / "vendor", outside.parent)
    symlink(top / ".env.link", outside)

    def read(**env):
        return shared_home.envelope("check-migration", "--base", "main", cwd=top,
                                    env={**env, **need(tier)})

    assert read()["result"]["appCommand"]["stdout"] == "settings library"
    for name in "my.config.json", "node_modules/my.config.json":
        config = plant(top / name, json.dumps(
            {"sources": {"prod": {"url": f"postgresql://reader:{MARKER}@127.0.0.1:1/app"}}}))
        done = read(PGSANDBOX_CONFIG=config)
        config.unlink()
        if tier == "landlock":  # which cannot hide a file in the repository
            assert done["errors"][0]["code"] == "isolation_unavailable"
        else:
            assert done["result"]["appCommand"]["stdout"] == "settings library"


@pytest.mark.parametrize("tier", CONFINED)
def test_a_forged_base_tree_is_lent_no_home(shared_home, tier):
    """A caller can write all of this, by naming a command's private directory as its repository."""
    secret = plant(shared_home.path / "Documents/diary")
    with tempfile.TemporaryDirectory(prefix="pgsandbox-", dir="/tmp") as forged:
        os.mkdir(f"{forged}/base")
        os.symlink(shared_home.path, f"{forged}/origin")
        Path(forged, "shared").write_text(f"{secret.parent}\0")
        with shared_home.mcp(env=need(tier)) as mcp, mcp.sandbox() as box:
            envelope = box.call("run_repo_command", repoPath=f"{forged}/base",
                                command=["cat", str(secret)])
    assert envelope["result"]["exitCode"] == 1 and MARKER not in json.dumps(envelope)


def test_no_name_starts_a_workflow_command(shared_home, tmp_path):
    hostile = "\n::stop-commands::x\r::add-mask::y ##[error]z %0A,"
    branch(tmp_path, {"db/1.sql": f'CREATE TABLE "{hostile}" AS SELECT generate_series(1, 200) n'})
    (tmp_path / "db/2.sql").unlink()
    plant(tmp_path / f"db/2{hostile}.sql", f'CREATE INDEX ON "{hostile}" (n);\n'
          f"DO $$ BEGIN RAISE NOTICE '%', '{hostile}'; RAISE '%', '{hostile}'; END $$")
    done = shared_home.run("check-migration", "--base", "main", "--format", "github", cwd=tmp_path)
    text = done.stdout + done.stderr
    commands = [line.split()[0] for line in re.split("[\r\n]", text)
                if line.lstrip().startswith("::")]
    assert "##[" not in text and "::error" in commands, text
    assert set(commands) <= {"::error", "::warning", "::notice"}, text
    done = shared_home.run("check-migration", "--base", "main", "--format", "sarif", cwd=tmp_path)
    (place,) = json.loads(done.stdout)["runs"][0]["results"][0]["locations"]
    assert place["physicalLocation"]["artifactLocation"]["uri"].startswith("db/2%0A%3A%3Astop")
    assert "##[" not in done.stderr and "\n::" not in done.stderr
