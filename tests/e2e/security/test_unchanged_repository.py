"""check_migration leaves the repository as it found it, by an overlay or else by a journal."""
import os
import re
import stat
from pathlib import Path

import pytest

from support.confinement import PYTHON, checkout, codes, git, plant, symlink
from support.harness import BIN_DIR, on_terminal, wait_until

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


def copies(replaced):
    """The content of each file that was kept, by its path in the repository."""
    top = Path(replaced["directory"])
    return {str(path.relative_to(top)): path.read_text()
            for path in top.rglob("*") if not path.is_dir()}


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


def test_past_the_limit_small_old_files_get_the_copies(bench):
    bench.pin("landlock")
    for name in ("schema.rb", "huge"):
        plant(bench.repo / name, "old")
    envelope = bench.shell("echo new >schema.rb; head -c 40000 /dev/zero >>schema.rb; echo >small;"
                           f"truncate -s 33M huge; truncate -s 32740K built; {MIGRATE}",
                           tool="check_migration")
    (replaced,) = envelope["result"]["replacedFiles"]
    assert (set(copies(replaced)), replaced["notKept"]) == ({"schema.rb", "small"}, 2)
    (warning,) = [each for each in envelope["warnings"] if "No copy" in each]
    assert warning.startswith(f"{bench.repo}/huge ") and "32 MiB" in warning
    assert {path.name: path.read_text() for path in bench.repo.iterdir()} == {
        "schema.rb": "old", "huge": "old"}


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


def test_a_file_whose_copy_fails_is_left_as_it_is(bench):
    bench.pin("landlock")
    schema, pattern = plant(bench.repo / "schema.rb", "old"), "command-caches/*/replaced/*"
    before = set(bench.home.state.glob(pattern))
    with bench.paused("echo new >schema.rb", MIGRATE, tool="check_migration") as run:
        (folder,) = set(bench.home.state.glob(pattern)) - before
        folder.rmdir()
        schema.write_text("mine")
        assert f"{schema} could not be put back" in str(run.finish()["warnings"])
    assert schema.read_text() == "mine"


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
