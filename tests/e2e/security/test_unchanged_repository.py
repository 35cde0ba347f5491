"""check_migration leaves the repository as it found it, by an overlay or else by a journal."""
import os
import stat

import pytest

from support.confinement import PYTHON, checkout, codes, git, plant, symlink
from support.harness import BIN_DIR

MIGRATE = f"{BIN_DIR}/psql -Xqc 'CREATE TABLE t ()'"
ODD = os.fsdecode(b"caf\xe9")
CHANGES = rf'''set -e
echo new >db/schema.rb; echo more >>log; : >emptied; sed -i s/a/b/ edited
mkdir -p made/deep; echo new >made/deep/file; mkfifo made/fifo; chmod 0 made/deep
rm deleted; rm -r tree; rmdir empty
mv renamed elsewhere; mv folder moved; echo new >moved/inner/file; mv -f first second
rm file-to-folder; mkdir file-to-folder; rm -r folder-to-file; echo >folder-to-file
chmod 777 mode; chmod 500 closed; touch -d 2001-01-01 touched; chmod u+w locked; echo new >locked
rm link; ln -s db link; ln -s log new-link; echo new >through; ln linked twin; echo new >twin
odd=$(printf 'caf\351'); echo new >"$odd"; echo new >"$odd-too"
{PYTHON} -IS -c 'import os
os.utime("timed", (1, 1))
os.fchmod(os.open("by-descriptor", os.O_RDONLY), 0o600)
os.utime(os.open("timed-by-descriptor", os.O_RDONLY), (1, 1))'
{MIGRATE}
cat db/schema.rb moved/inner/file linked
'''
FILES = f"""db/schema.rb log emptied edited deleted tree/a/b renamed folder/inner/file first second
    file-to-folder folder-to-file/a mode closed/a touched locked target linked timed by-descriptor
    timed-by-descriptor {ODD}""".split()


def state(top):
    """All that counts of each entry. A directory's time does not."""
    found = {}
    for path in top.rglob("*"):
        status = path.lstat()
        content = (os.readlink(path) if path.is_symlink()
                   else path.read_bytes() if path.is_file() else None)
        found[path.relative_to(top)] = (stat.filemode(status.st_mode), status.st_uid, content,
                                        content is not None and status.st_mtime_ns)
    return found


@pytest.fixture(params=["overlay", "namespaces", "landlock", "host"])
def method(request, bench):
    """The tiers' names stand for the journal. No overlay is made of a repository that lies in
    another writable directory."""
    bench.pin("namespaces" if request.param == "overlay" else request.param)
    if request.param == "namespaces":
        bench.env["PGSANDBOX_EXEC_WRITE_PATHS"] = str(bench.user)
    return request.param


def test_every_kind_of_change_is_gone(bench, method):
    for name in FILES:
        os.utime(plant(bench.repo / name, f"a {name!a}\n"), (10**9, 10**9))
    (bench.repo / "empty").mkdir(0o750)
    (bench.repo / "locked").chmod(0o444)
    symlink(bench.repo / "link", "log")
    symlink(bench.repo / "through", "target")
    before = state(bench.repo)
    envelope = bench.shell(CHANGES, tool="check_migration")
    assert envelope["ok"] and envelope["result"]["command"]["stdout"] == "new\n" * 3, envelope
    assert state(bench.repo) == before
    assert "put back" not in str(envelope["warnings"])


@pytest.mark.sampled(2)
def test_what_the_user_writes_meanwhile_is_kept(bench, method):
    schema, model = plant(bench.repo / "db/schema.rb", "old"), plant(bench.repo / "model", "old")
    with bench.paused("cat model; echo new >db/schema.rb", MIGRATE, tool="check_migration") as run:
        assert schema.read_text() == ("old" if method == "overlay" else "new\n")
        mine = [plant(model, "mine"), plant(bench.repo / "db/seeds.rb", "mine")]
        assert run.finish()["ok"]
    assert [file.read_text() for file in (schema, *mine)] == ["old", "mine", "mine"]


@pytest.mark.sampled(1)
def test_a_failed_command_leaves_nothing_either(bench, method):
    checkout(bench.repo)
    envelope = bench.shell("echo two >tracked; echo >new; git status --short; kill -9 $$",
                           tool="check_migration")
    assert not envelope["ok"]
    assert envelope["result"]["command"]["stdout"] == " M tracked\n?? new\n"
    assert git(bench.repo, "status", "--short") == ""


def test_other_tools_keep_their_changes(bench, confined):
    assert codes(bench.shell("echo new >schema.rb", tool="validate_schema_change")) == []
    assert (bench.repo / "schema.rb").read_text() == "new\n"
