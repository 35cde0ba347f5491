"""with-database builds a template once, and again only when what it is built from has changed."""
import contextlib
import hashlib
import json
import os
import shutil
import signal
import uuid

import pytest

from support.harness import MAJOR, TIMEOUT, check_stderr, wait_until

pytestmark = pytest.mark.halved

MIGRATE = "echo >>builds; cat db/*.sql | psql -Xq -v ON_ERROR_STOP=1"
SELECT = ("--", "psql", "-XAtc", "SELECT sum(n) FROM t")
JSON = ("--result-format", "json")
WAIT = "while :; do sleep 0.05; done"


class Repo:
    """Migrations in db/, and a template that is this test's alone."""

    def __init__(self, home, path):
        self.home, self.path, self.name = home, path, uuid.uuid4().hex
        self.write("db/1.sql", "CREATE TABLE t AS SELECT 1 AS n;")

    def write(self, name, text):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_text(text)

    def args(self, script=MIGRATE, keys=("db",)):
        command = ["--template-command", json.dumps(["sh", "-c", script])] if script else []
        return ["with-database", "--owner", self.name, "--repo-path", self.path,
                "--template", self.name, *command, *(f"--template-key={key}" for key in keys)]

    def report(self, *args, **recipe):
        done = self.home.run(*self.args(**recipe), *JSON, *args, *SELECT)
        report = json.loads(done.stdout)
        assert done.returncode == (0 if report["status"] == "succeeded" else 1)
        return report

    def builds(self, *args, **recipe):
        """Whether a run, which must pass, runs the template command."""
        before = self.build_count()
        report = self.report(*args, **recipe)
        assert report["status"] == "succeeded", report
        assert report["template"]["built"] == (self.build_count() > before)
        return report["template"]["built"]

    def build_count(self):
        log = self.path / "builds"
        return len(log.read_text()) if log.exists() else 0

    def failure(self, *args, **recipe):
        report = self.report(*args, **recipe)
        assert (report["status"], report["sandbox"], report["command"]) == (
            "provision-failed", None, None)
        return report

    @contextlib.contextmanager
    def start(self, *args, **recipe):
        with self.home.start(*self.args(**recipe), *args, text=True) as process:
            try:
                yield process
            finally:
                process.kill()

    def templates(self):
        return [entry for entry in self.home.ok("list_templates")
                if entry["templateName"] == self.name]


def finish(process):
    out, err = process.communicate(timeout=TIMEOUT)
    check_stderr(err)
    return process.returncode, out


@pytest.fixture
def repo(shared_home, tmp_path):
    made = Repo(shared_home, tmp_path / "repo")
    yield made
    assert shared_home.ok("list_databases", owner=made.name)["databases"] == []
    if made.templates():
        shared_home.ok("delete_template", templateName=made.name)


@pytest.mark.slow
def test_parallel_runs_build_once_and_run_side_by_side(repo):
    script = "psql -XAtqc 'INSERT INTO t VALUES (1) ; SELECT sum(n) FROM t'; touch ran-$0; cat"
    with contextlib.ExitStack() as stack:
        runs = [stack.enter_context(repo.start("--", "sh", "-c", script, i)) for i in range(4)]
        wait_until(lambda: len(list(repo.path.glob("ran-*"))) == 4, "all commands run at once")
        assert [finish(run) for run in runs] == [(0, "2\n")] * 4
    assert repo.build_count() == 1


@pytest.mark.slow
def test_changed_files_rebuild(repo):
    repo.write("shared/a", "1")
    repo.write("db/deep/er/a", "1")
    (repo.path / "db/link").symlink_to("../shared")
    (repo.path / "db/loop").symlink_to(".")
    assert repo.builds()
    for name, change in {
        "contents": lambda: repo.write("db/deep/er/a", "2"),
        "name": lambda: (repo.path / "db/deep/er/a").rename(repo.path / "db/deep/er/b"),
        "removal": (repo.path / "db/deep/er/b").unlink,
        "behind a link": lambda: repo.write("shared/a", "2"),
        "addition": lambda: repo.write("db/2.sql", "INSERT INTO t VALUES (10);"),
    }.items():
        change()
        assert repo.builds(), name
    report = repo.report()
    assert (report["command"]["stdout"], report["template"]["built"]) == ("11\n", False)


@pytest.mark.slow
def test_changed_flags_rebuild(repo):
    assert repo.builds()
    assert repo.builds(script=MIGRATE + ";")
    assert repo.builds("--extension=citext", "--extension=hstore", script=MIGRATE + ";")
    assert not repo.builds("--extension=hstore", "--extension=citext", script=MIGRATE + ";")


@pytest.mark.slow
def test_key_covers_the_major(repo):
    """There may be one major here, so the key is worked out in place of changing the server."""
    recipe = {"extensions": [], "command": ["sh", "-c", MIGRATE], "seedCommand": None,
              "directory": None, "env": [], "urlEnv": None, "locale": None, "dedicated": False,
              "superuser": False, "serverSettings": []}
    contents = hashlib.sha256((repo.path / "db/1.sql").read_bytes()).hexdigest()
    records = ["recipe", "", json.dumps(recipe, separators=",:"), "file", "db/1.sql", contents]
    files = hashlib.sha256("".join(part + "\0" for part in records).encode()).hexdigest()
    key = hashlib.sha256(f"{files}:{MAJOR}".encode()).hexdigest()
    assert repo.builds()
    assert [(t["key"], t["templateId"]) for t in repo.templates()] == [
        (key, f"{repo.name}@{key[:16]}")]


@pytest.mark.slow
def test_nothing_else_rebuilds(repo):
    repo.write("settings", "1")
    repo.write(os.fsdecode(b"db/not-utf8-\xff"), "1")
    assert repo.builds(keys=["db", "settings"])
    repo.path = shutil.copytree(repo.path, repo.path.with_name("elsewhere"))
    repo.write("db/__pycache__/1.pyc", "1")
    repo.write("unrelated", "1")
    (repo.path / "db/empty").mkdir()
    (repo.path / "db/1.sql").chmod(0o755)
    os.utime(repo.path / "db/1.sql", (0, 0))
    assert not repo.builds("--name-hint=other", "--ttl-minutes=5",
                           keys=[repo.path / "settings", "./db/", "db"])


def test_template_made_by_hand_is_used_and_never_rebuilt(repo):
    assert repo.name in repo.failure(script=None, keys=[])["provisionError"]
    with repo.home.sandbox() as source:
        source.sql("CREATE TABLE t AS SELECT 42 AS n")
        source.ok("create_template_from_sandbox", templateName=repo.name)
    assert "not built by --template-command" in repo.failure()["provisionError"]
    assert repo.build_count() == 0
    assert repo.report(script=None, keys=[])["command"]["stdout"] == "42\n"


def test_a_template_command_needs_a_key(repo):
    done = repo.home.run(*repo.args(keys=[]), *SELECT)
    assert done.returncode != 0 and "needs --template-key" in done.stderr
    assert repo.build_count() == 0


@pytest.mark.slow
@pytest.mark.skipif(MAJOR < 15, reason="a database can use ICU from Postgres 15")
def test_the_locale_is_part_of_the_key(repo):
    assert repo.builds() and repo.builds("--locale=en-US") and not repo.builds("--locale=en-US")
    assert repo.home.run(*repo.args(), "--locale=en-US", "--", "psql", "-XAtc",
                         "SELECT 'a' < 'B'").stdout == "t\n"


@pytest.mark.slow
def test_build_leaves_stdin_and_stdout_to_the_command(repo):
    script = "cat; echo out $PGPASSWORD; echo err >&2; psql -Xc ''"
    done = repo.home.run(*repo.args(script), "--", "cat", stdin="for the command", check=True)
    assert done.stdout == "for the command"
    assert f"building template {repo.name}\nout [REDACTED]\nerr\n" in done.stderr


def test_build_is_confined(repo):
    record = repo.home.state / "local-postgres.json"
    error = repo.failure(script=f"cat '{record}'")["provisionError"]
    assert "exited with 1" in error and "adminUrl" not in error


def test_failed_build_keeps_the_older_template(repo):
    assert repo.builds()
    before = repo.templates()
    for args, script, words in [
        ([], "echo out; echo err $PGPASSWORD >&2; exit 3",
         "exited with 3\nIts stdout:\nout\nIts stderr:\nerr [REDACTED]"),
        ([], "kill -KILL $$", "signal 9"),
        ([], "true", "never connected"),
        (["--timeout-seconds=0"], WAIT, "timed out"),
        (['--template-command=["no-such-program"]'], None, "cannot run no-such-program"),
    ]:
        report = repo.failure(*args, script=script)
        assert report["provisionErrorCode"] == "lifecycle_failed"
        assert words in report["provisionError"]
    assert repo.templates() == before and not repo.builds()


def test_interrupted_build_saves_nothing(repo):
    script = f"trap 'touch caught; exit 0' TERM; touch started; {WAIT}"
    with repo.start(*JSON, "--", "true", script=script) as process:
        wait_until((repo.path / "started").exists, "the build has started")
        process.terminate()
        exited, out = finish(process)
    assert (exited, json.loads(out)["status"]) == (128 + signal.SIGTERM, "interrupted")
    assert (repo.path / "caught").exists() and repo.templates() == []


@pytest.mark.parametrize("key, words", [
    ("missing", "No such file"), ("", "it is empty"), ("pipe", "neither a file nor a directory"),
    ("../outside", "leads out"), ("links/out", "leads out"), ("links", "leads out")])
def test_bad_key(repo, key, words):
    repo.write("../outside", "1")
    (repo.path / "links").mkdir()
    (repo.path / "links/out").symlink_to("../../outside")
    os.mkfifo(repo.path / "pipe")
    error = repo.failure(keys=["db", key])["provisionError"]
    assert f"cannot use {key}" in error and words in error
    assert repo.build_count() == 0


@pytest.mark.parametrize("args, code", [
    (["--template=a", "--template-key=db"], "invalid_arguments"),
    (['--template-command=["true"]'], "invalid_arguments"),
    (["--template=a", "--template-key=db", '--template-command=[" "]'], "unclear_command")])
def test_flags_must_fit(shared_home, args, code):
    report = json.loads(shared_home.run("with-database", *JSON, *args, "--", "true").stdout)
    assert (report["commandErrorCode"], report["sandbox"]) == (code, None)


def test_extensions(shared_home):
    done = shared_home.run("with-database", *JSON, "--extension", "CiText", "--",
                           "psql", "-XAtc", "SELECT 'a'::citext = 'A'", check=True)
    report = json.loads(done.stdout)
    assert (report["requestedExtensions"], report["command"]["stdout"]) == (["CiText"], "t\n")


@pytest.mark.parametrize("name, code", [
    ("no such name", "invalid_extensions"), ("dblink", "extension_not_allowed")])
def test_refused_extension(repo, name, code):
    report = repo.failure("--extension", name)
    assert (report["provisionErrorCode"], report["requestedExtensions"]) == (code, [name])


def test_extension_that_needs_setup(home, server, tmp_path):
    home.env.update(PGSANDBOX_ADMIN_DATABASE_URL=server.new_admin("SUPERUSER"),
                    PGSANDBOX_ALLOWED_EXTENSIONS="pg_stat_statements")
    report = Repo(home, tmp_path).failure("--extension", "pg_stat_statements")
    assert report["provisionErrorCode"] == "extension_setup_required"
