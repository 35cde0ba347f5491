"""check_migration leaves the repository as it found it, by an overlay or else by a journal."""
import os
import re
import shutil
import stat
import time
from pathlib import Path

import pytest

from support.confinement import PYTHON, checkout, codes, git, plant, symlink
from support.harness import BIN_DIR, IS_ROOT, on_terminal, wait_until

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


@pytest.mark.sampled(2)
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


def copies(replaced):
    """The content of each file that was kept, by its path in the repository."""
    top = Path(replaced["directory"])
    return {str(path.relative_to(top)): path.read_text()
            for path in top.rglob("*") if not path.is_dir()}


@pytest.mark.sampled(2)
def test_an_edit_of_a_file_that_the_command_also_changed_is_not_lost(bench, method):
    names = ["db/schema.rb", "saved-by-rename", "deleted", "new"]
    for name in (*names[:3], "same", "touched"):
        plant(bench.repo / name, "old\n")
    with bench.paused("echo new | tee db/schema.rb saved-by-rename new; rm deleted; echo old >same;"
                      "touch touched lock", MIGRATE, tool="check_migration") as run:
        for name in names:
            plant(bench.repo / name.replace("saved-by-rename", "draft"), f"my {name}")
        (bench.repo / "draft").rename(bench.repo / "saved-by-rename")
        envelope = run.finish()
    mine = {name: f"my {name}" for name in names}
    assert envelope["ok"] and "put back" not in str(envelope["warnings"])
    if method == "overlay":
        assert "replacedFiles" not in envelope["result"]
        assert {name: (bench.repo / name).read_text() for name in names} == mine
        return
    (replaced,) = envelope["result"]["replacedFiles"]
    assert copies(replaced) == mine and Path(replaced["directory"]).is_relative_to(bench.home.state)
    assert (sorted(replaced["files"]), replaced["count"]) == (sorted(names[:3]), 4)
    assert [(bench.repo / name).read_text() for name in names[:3]] == ["old\n"] * 3


JOURNALS = pytest.mark.parametrize("method", ["namespaces", "landlock", "host"], indirect=True)


def append(path, text):
    with open(path, "a") as file:
        file.write(text)


def ending(path):
    """A large file's size and last bytes."""
    with open(path, "rb") as file:
        return file.seek(-4, os.SEEK_END) + 4, file.read()


@pytest.mark.sampled(1)
@JOURNALS
def test_an_edit_of_a_large_file_is_not_lost(bench, method):
    """Under `namespaces` no file can be moved out of the repository, so they are copied."""
    plant(bench.repo / "data/old", "old").chmod(0o555)
    before = state(bench.repo)
    with bench.paused("chmod u+w data/old; truncate -s 33M data/old new", MIGRATE,
                      tool="check_migration") as run:
        for name in ("data/old", "new"):
            append(bench.repo / name, "mine")
        envelope = run.finish()
    assert state(bench.repo) == before and "not as it was" not in str(envelope["warnings"])
    (replaced,) = envelope["result"]["replacedFiles"]
    size = 33 * 2**20 + 4
    assert (replaced["files"], replaced["count"], replaced["bytes"]) == (["data/old"], 2, 2 * size)
    for kept in (Path(replaced["directory"], name) for name in ("data/old", "new")):
        assert (ending(kept), stat.S_IMODE(kept.stat().st_mode)) == ((size, b"mine"), 0o600)
    shutil.rmtree(replaced["directory"])


@pytest.mark.sampled(1)
@JOURNALS
def test_a_file_too_large_to_copy_is_moved_or_else_left(bench, method):
    """The files are sparse. One with a second name is never moved."""
    for name in ("schema.rb", "old", "linked"):
        plant(bench.repo / name, "old")
    os.link(bench.repo / "linked", bench.spare / "twin")
    large = ["old", "new", "linked"]
    with bench.paused(f"echo new >schema.rb; truncate -s 1G {' '.join(large)}", MIGRATE,
                      tool="check_migration") as run:
        for name in large:
            append(bench.repo / name, "mine")
        envelope = run.finish()
    (replaced,) = envelope["result"]["replacedFiles"]
    (warning,) = [each for each in envelope["warnings"] if "left as they are" in each]
    for name in large:
        is_left = method == "namespaces" or name == "linked"
        assert ending(Path(bench.repo if is_left else replaced["directory"], name)) == (
            2**30 + 4, b"mine")
        assert (str(bench.repo / name) in warning) == is_left and "only 1 GiB" in warning
    assert (bench.repo / "schema.rb").read_text() == "old"
    assert method == "namespaces" or (bench.repo / "old").read_text() == "old"
    shutil.rmtree(replaced["directory"])


def test_a_small_file_is_put_back_in_place(bench):
    """A dev server that has its log open goes on writing to the repository's."""
    bench.pin("landlock")
    log = plant(bench.repo / "log", "old\n")
    with open(log, "a") as held:
        assert bench.shell(f"echo new >>log; {MIGRATE}", tool="check_migration")["ok"]
        held.write("later\n")
    assert log.read_text() == "old\nlater\n"


@pytest.mark.skipif(not IS_ROOT, reason="only root can give a file to another user")
def test_a_file_that_loses_its_owner_is_named(bench):
    bench.pin("landlock")
    deleted, _ = (plant(bench.repo / name, "old") for name in ("deleted", "written"))
    bench.give_away_repo()
    envelope = bench.shell(f"rm deleted; echo new >written; {MIGRATE}", tool="check_migration")
    assert (deleted.read_text(), deleted.stat().st_uid) == ("old", 0)
    assert f"{deleted} could not be given back to its owner" in str(envelope["warnings"])


def test_large_copies_go_after_a_day(bench):
    bench.pin("landlock")
    (first,) = bench.shell(f"echo 1 >made; {MIGRATE}",
                           tool="check_migration")["result"]["replacedFiles"]
    parent, stay = Path(first["directory"]).parent, [Path(first["directory"])]
    for name, mib, hours, stays in [("2004", 2000, 23, True), ("2003", 600, 25, True),
                                    ("2002", 600, 26, False), ("2001", 1, 27, True),
                                    ("2000", 600, 28, False)]:
        os.truncate(plant(parent / name / "target/file"), mib * 2**20)
        os.utime(parent / name, (time.time() - hours * 3600,) * 2)
        stay += [parent / name] * stays
    assert bench.shell(MIGRATE, tool="check_migration")["ok"]
    wait_until(lambda: set(parent.iterdir()) == set(stay), "those past 1 GiB have gone")
    shutil.rmtree(parent)


def test_only_the_latest_copies_stay_and_no_later_command_reads_them(bench):
    bench.pin("landlock")
    (first,) = bench.shell(f"echo 1 >made; {MIGRATE}",
                           tool="check_migration")["result"]["replacedFiles"]
    folder = Path(first["directory"])
    older = [plant(folder.parent / f"2001{day:04}" / "file", "x").parent for day in range(31)]
    result = bench.shell(f"cat '{folder}/made' || {MIGRATE}", tool="check_migration")["result"]
    assert "Permission denied" in result["command"]["stderr"] and "replacedFiles" not in result
    wait_until(lambda: sorted(folder.parent.iterdir()) == [*older[2:], folder], "two have gone")
    assert copies(first) == {"made": "1\n"}


def test_files_that_cannot_be_kept_are_left_as_they_are_and_named(bench):
    bench.pin("landlock")
    names, pattern = ["schema.rb", "edited", "new"], "command-caches/*/replaced/*"
    for name in (*names[:2], "deleted"):
        plant(bench.repo / name, "old")
    before = set(bench.home.state.glob(pattern))
    with bench.paused("echo new | tee schema.rb new; sed -i s/old/new/ edited; rm deleted", MIGRATE,
                      tool="check_migration") as run:
        (folder,) = set(bench.home.state.glob(pattern)) - before
        folder.rmdir()
        for name in names:
            plant(bench.repo / name, "mine")
        (warning,) = [each for each in run.finish()["warnings"] if "not as it was" in each]
    assert [warning.count(str(bench.repo / name)) for name in names] == [1, 1, 1]
    assert copies({"directory": bench.repo}) == {**dict.fromkeys(names, "mine"), "deleted": "old"}


def test_each_run_says_where_its_copies_are_also_if_the_call_fails(bench):
    bench.pin("landlock")
    down = bench.script("echo down >schema.rb; echo >.envrc")
    envelope = bench.shell(f"echo up >schema.rb; {MIGRATE}", tool="check_migration",
                           inputs={"downCommand": down})
    assert codes(envelope) == ["protected_file_changed"]
    folders = [each.partition(" versions are in ")[2] for each in envelope["warnings"]]
    assert [copies({"directory": folder}) for folder in folders if folder] == [
        {"schema.rb": "up\n"}, {"schema.rb": "down\n"}]


def test_the_report_for_people_says_where_too(bench):
    bench.pin("landlock")
    (script,) = bench.script(f"echo new >schema.rb; {MIGRATE}")
    _, shown = on_terminal(bench.home, "check-migration", "--database-id", bench.db.id,
                           "--repo-path", bench.repo, "--", script, env=bench.env)
    (folder,) = re.findall(r"the changed versions are in (.*Z-\w{6})", shown)
    assert copies({"directory": folder}) == {"schema.rb": "new\n"}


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
