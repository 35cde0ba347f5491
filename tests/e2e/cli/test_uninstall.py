"""uninstall. It removes the executable that runs it, so these only ever run a copy."""
import fcntl
import json
import os
import shutil
import subprocess

import pytest

from support.harness import BIN_DIR, MAJOR, PROGRAM, Home, is_alive
from support.https_server import Https
from support.old_home import OldCluster, OldHome

pytestmark = pytest.mark.halved

URL = "postgresql://admin:secret@127.0.0.1:1/postgres"  # never connected to


class Installed(Home):
    """A home with a copy of the program under its own prefix."""

    def __init__(self):
        super().__init__(PGSANDBOX_POSTGRES_BIN_DIR=BIN_DIR)
        # Without this, root's run would remove the machine's own installations.
        self.env["PGSANDBOX_POSTGRES_INSTALL_DIR"] = self.path / "installs"
        self.program = self.path / "prefix/bin/pgsandbox"
        self.program.parent.mkdir(parents=True)
        shutil.copy(PROGRAM, self.program)

    def start(self, *args, **options):
        return super().start(*args, executable=self.program, **options)

    def write(self, name, text="mine"):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_bytes(text.encode())
        return self.path / name

    def files(self):
        return {str(path.relative_to(self.path)) for path in self.path.rglob("*")
                if path.is_symlink() or not path.is_dir()}


@pytest.fixture
def home():
    with Installed() as made:
        yield made


def test_every_cluster_is_stopped_and_only_what_is_ours_goes(home):
    mine = {"state/notes.txt", "state/templates/site/index.json", "state/templates/site/index.dump",
            "state/cache/page", "state/locks/a/b.files", "state/postgres/backup.sql",
            "state/postgres/versions/12/data/PG_VERSION", "prefix/bin/other",
            ".local/bin/pgsandbox-mcp", "outside/kept", "state/postgres-install.log",
            "state/install.lock"}
    for name in mine:
        home.write(name)
    home.write("prefix/share/man/man1/pgsandbox.1", ".TH pgsandbox")
    home.write(".config/pgsandbox/telemetry-id")
    (home.path / ".local/bin/pgsandbox").symlink_to(home.program)
    sandbox = home.sandbox()
    sandbox.ok("create_schema_snapshot", snapshotName="s")
    sandbox.ok("create_template_from_sandbox", templateName="t")
    home.run("local", "start", "--postgres-version", MAJOR, check=True)
    (home.state / "postgres/data/link").symlink_to(home.path / "outside")
    pids = [int(path.read_text().split()[0]) for path in home.state.rglob("postmaster.pid")]
    (home.state / f"local-postgres-{MAJOR}.json").unlink()
    before = home.files()

    assert "+ stop the cluster" in home.run("uninstall", "--dry-run", check=True).stdout
    for answer in "", "n\n", "yess\n":
        assert home.run("uninstall", stdin=answer).returncode == 1
    done = home.run("uninstall", "-y", "--no-stop", "--keep-binaries", check=True)
    assert "still running" in done.stderr
    assert {name for name in before if "/data/" not in name} <= home.files()
    assert [is_alive(pid) for pid in pids] == [True, True]

    assert "not ours" in home.run("uninstall", stdin="Yes\n", check=True).stderr
    assert not any(map(is_alive, pids)) and home.files() == mine


@pytest.mark.slow
def test_pending_writes_and_their_audit_go(home, server):
    config = home.write("config.json", json.dumps({"sources": {"live": {
        "url": server.url(), "allowSuperuser": True, "allowWrites": True}}}))
    home.run("execute-write", "--source", "live", "--sql", "DROP TABLE absent",
             env={"PGSANDBOX_CONFIG": config}, check=True)
    assert "state/write-audit.jsonl" in home.files()
    home.run("uninstall", "-y", check=True)
    assert home.files() == {"config.json"} and not home.state.exists()


def test_client_files_return_to_what_they_were(home):
    texts = {".codex/config.toml": '# mine\r\n[mcp_servers.other]\r\ncommand = "o"\r\n',
             ".cursor/mcp.json": '{\n\t"mcpServers": {\n\t\t"other": {} // mine\n\t}\n}',
             ".claude.json": '{\n  "mcpServers": {},\n  "n": 1\n}\n'}
    for name, text in texts.items():
        home.write(name, text)
    for name in "pgsandbox", "db":
        home.run("setup", "-c", "all", "--skill", "--name", name, "--admin-url", URL,
                 env={"PATH": ""}, check=True)
    home.write(".cursor/skills/pgsandbox/SKILL.md")
    before = home.files()
    home.run("uninstall", "-y", "--keep-binaries", "--keep-client-config", "--keep-state",
             check=True)
    assert home.files() == before
    home.run("uninstall", "-y", "--server-name", "db", check=True)
    assert home.files() == {*texts, ".cursor/skills/pgsandbox/SKILL.md"}
    assert {name: (home.path / name).read_bytes().decode() for name in texts} == texts
    assert not home.state.exists()


def test_an_older_entry_goes_with_notice_and_a_broken_file_stays(home):
    path = home.write(".codex/config.toml", "[mcp_servers.pgsandbox-mcp]\ncommand = 'x'\n[z]\n"
                      f"[mcp_servers.pgsandbox-mcp.env]\nPGSANDBOX_ADMIN_DATABASE_URL = '{URL}'\n")
    broken = home.write(".cursor/mcp.json", '{"pgsandbox"')
    done = home.run("uninstall", "--yes", check=True)
    assert "with the admin URL" in done.stdout and "secret" not in done.stdout + done.stderr
    assert path.read_text() == "[z]\n" and broken.read_text() == '{"pgsandbox"'
    assert "line 1" in done.stderr


def record(home, name, prefix):
    home.write(name, json.dumps({"adminUrl": "postgres://pgsandbox_admin@127.0.0.1:1/postgres",
                                 "postgresBinDir": str(home.path / prefix / "bin")}))


def test_a_postgres_goes_only_if_we_installed_it(home):
    mine = {"installs/13/bin/postgres", "installs/13.unfinished/notes", "installs/notes",
            "conda/16/conda-meta/history", "linked/pgsandbox-clients/psql"}
    for name in (*mine, "installs/14/pgsandbox-clients/psql", "installs/15/bin/half",
                 "installs/15.unfinished/download", "installs/16.unfinished/download",
                 "elsewhere/17/pgsandbox-clients/psql"):
        home.write(name)
    for major, mode in (13, 0o755), (15, 0o700), (16, 0o700):
        (home.path / f"installs/{major}.unfinished").chmod(mode)
    (home.path / "installs/18").symlink_to(home.path / "linked")
    record(home, "state/local-postgres-16.json", "conda/16")
    record(home, "state/local-postgres-17.json", "elsewhere/17")
    assert home.run("uninstall", "-y", check=True).stderr == ""
    assert home.files() == {*mine, "installs/18"}


def test_a_postgres_that_is_in_use_stays(home):
    psql = home.write("installs/17/pgsandbox-clients/psql")
    shutil.copy(shutil.which("cat"), psql)

    def complaint():
        return home.run("uninstall", "-y", "--keep-binaries", check=True).stderr

    with subprocess.Popen(["cat"], executable=psql, stdin=subprocess.PIPE):
        assert "running from it" in complaint()
    lock = os.open(home.path / "installs", os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    assert "under way" in complaint()
    os.close(lock)
    record(home, ".pgsandbox/local-postgres.json", "installs/17")
    assert "needs it" in complaint() and psql.exists()
    home.run("uninstall", "-y", env={"PGSANDBOX_HOME": None}, check=True)
    assert home.files() == set()


@pytest.mark.slow
@pytest.mark.parametrize("adopted", [False, True])
def test_a_home_of_0_5_0_goes_whole(home, adopted):
    with OldHome() as old:
        cluster = OldCluster(old)
        sandbox, pid = cluster.sandbox("old"), cluster.pid()
        if adopted:
            old.ok("create_template_from_sandbox", databaseId=sandbox.id, templateName="t")
        else:
            cluster.log.unlink()
            cluster.record.with_suffix(".lock").unlink()
        home.run("uninstall", "-y", env={"PGSANDBOX_HOME": old.state}, check=True)
        old.socket_dirs = [path for path in old.socket_dirs if path.exists()]
        assert list(old.path.rglob("*")) == [] and not is_alive(pid)
        assert adopted or old.socket_dirs == []


def test_the_telemetry_id_goes_and_is_not_made_again(home):
    with Https() as collector:
        home.env.update(PGSANDBOX_TELEMETRY_URL=collector.url, PGSANDBOX_TELEMETRY_KEY="key",
                        SSL_CERT_FILE=collector.certificate, XDG_CONFIG_HOME="not-absolute")
        home.run("setup", "--dry-run", check=True)
        collector.next_event()
        assert ".config/pgsandbox/telemetry-id" in home.files()
        home.run("uninstall", "-y", check=True)
    assert home.files() == set() and not (home.path / ".config/pgsandbox").exists()


def test_a_build_and_another_installation_stay(home):
    home.write("prefix/bin/libraries-found")
    (home.path / "other").mkdir()
    shutil.copy(PROGRAM, home.path / "other")
    done = home.run("uninstall", "-y", env={"PATH": home.path / "other"}, check=True)
    assert "build directory" in done.stderr and "another installation" in done.stderr
    assert home.program.exists() and os.listdir(home.path / "other") == ["pgsandbox"]
