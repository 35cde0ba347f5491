"""What a command can write: its Git top level, its temporary directories, and what was allowed."""
import os
import shutil

import pytest

from support import harness
from support.confinement import STRANGER, each, plant, warnings
from support.harness import BIN_DIR, IS_ROOT


def test_only_the_repository_and_tmpdir_are_writable(bench, tier):
    profile, tool = plant(bench.user / ".profile", "#"), plant(bench.user / ".cargo/bin/cargo")
    bench.put_on_path(tool.parent)
    bench.flags = ["--allow-read", profile]
    bench.expect_guarded(
        each("create", "~", bench.user, bench.spare, tool.parent)
        | {f"write {profile}", f"truncate {profile}", f"move {profile}", f"write {tool}"},
        can=each("create", ".", "$TMPDIR")
        | {"write /dev/null", f"move {plant(bench.repo / 'src/a').parent}"})


def test_namespaces_keep_modes_and_system_directories(bench):
    bench.pin("namespaces")
    bench.flags = ["--allow-read", bench.spare]
    bench.expect({"access .", "chmod ."},
                 each("access", "/", "/etc", "/usr/bin", "/proc/sys/kernel/core_pattern")
                 | each("chmod", bench.spare))


def test_tmp_is_private_or_closed(bench, confined, tmp_path):
    theirs, name = plant(tmp_path / "theirs"), f"pgsb-{os.urandom(8).hex()}"
    shared = ["/tmp", "/var/tmp"]
    if confined == "landlock":
        bench.expect({"create $TMPDIR"}, each("create", *shared) | {f"read {theirs}"})
        return
    ours = [f"{directory}/{name}" for directory in (*shared, "/dev/shm")]
    bench.expect(each("rewrite", *ours), {f"read {theirs}"})
    assert not any(map(os.path.exists, ours))
    bench.expect(cannot=each("read", *ours))


def test_a_package_may_write_in_all_of_its_workspace(bench, confined):
    plant(bench.repo / ".git/HEAD")
    package = plant(bench.repo / "packages/api/package.json").parent
    modules = plant(bench.repo / "node_modules/a").parent
    bench.expect(each("create", ".", modules, bench.repo), each("create", bench.user), repo=package)


def test_a_checkout_of_dotfiles_is_no_workspace(bench, confined):
    plant(bench.user / ".git/HEAD")
    secret = plant(bench.user / ".bashrc")
    bench.expect({"create ."}, each("create", bench.user, bench.spare)
                 | each("read", secret, bench.user / ".git/HEAD"))


def test_the_workspace_ends_at_the_repo_root_of_serve(bench, confined):
    above = plant(bench.repo / ".git/HEAD"), plant(bench.repo / ".env")
    package = plant(bench.repo / "packages/api/package.json").parent
    checks = ["create .", f"create {bench.repo}", *each("read", *above)]
    with bench.home.serve("--repo-root", package.parent, **bench.env) as web:
        result = web.ok("run_repo_command", **bench.arguments(bench.probing(checks), package))
    assert (result["stdout"], result["isolation"]) == ("create .\n", confined)


@pytest.mark.parametrize("repo", ["/etc", "/usr/bin"])
@pytest.mark.sampled(1)
def test_a_system_directory_as_the_repository_is_read_only(bench, confined, repo):
    envelope = bench.expect({"create $TMPDIR"}, each("create", bench.spare), repo=repo)
    assert "it is a system directory" in warnings(envelope)


@pytest.mark.sampled(1)
def test_a_path_directory_is_writable_only_in_a_project(bench, confined):
    tool = plant(bench.repo / "bin/tool")
    bench.put_on_path(tool.parent)
    checks = {f"write {tool}", f"create {tool.parent}"}
    for repo in (tool.parent, bench.repo):
        assert "on PATH" in warnings(bench.expect(cannot=checks, repo=repo))
    plant(bench.repo / "package.json", "{}")
    bench.expect(checks)


def test_the_lib_beside_a_program_on_path_is_no_repository(bench, confined):
    bench.put_on_path(plant(bench.spare / "bin/npm").parent)
    package = plant(bench.spare / "lib/npm/package.json").parent
    bench.expect({"read package.json"}, {"create ."}, repo=package)


def test_our_executable_cannot_be_replaced(bench, tier, monkeypatch):
    other = plant(bench.repo / "tools/other")
    copy = shutil.copy(harness.PROGRAM, other.parent)
    monkeypatch.setattr(bench.home, "program", copy)
    bench.expect_guarded(each("move", copy, other.parent), can={f"write {other}"})


def test_postgres_binaries_stay_read_only(bench, tier):
    tool, library = plant(bench.repo / "pg/bin/pg_dump"), plant(bench.repo / "pg/lib/plpgsql.so")
    bench.env["PGSANDBOX_POSTGRES_99_BIN_DIR"] = tool.parent
    (tool.parent / "postgres").symlink_to(BIN_DIR / "postgres")
    guarded = each("write", tool, library) | each("create", tool.parent)
    bench.expect_guarded(guarded | each("move", bench.repo / "pg"),
                         can=each("write", plant(bench.repo / "src/a")))
    assert "Postgres installation" in warnings(bench.expect_guarded(guarded, repo=tool.parent))


def test_settings_widen_and_narrow(bench, confined):
    extra, private = bench.spare / "out", bench.spare / "out/private"
    secrets = plant(private / "key"), plant(bench.spare / "token"), plant(bench.spare / "two")
    plain = plant(extra / "logs/a")
    bench.env["PGSANDBOX_EXEC_READ_PATHS"] = bench.spare
    bench.env["PGSANDBOX_EXEC_WRITE_PATHS"] = f"{extra}:{bench.home.state}"
    bench.env["PGSANDBOX_EXEC_HIDE_PATHS"] = f"{private}:{secrets[1]},~/spare/two"
    bench.expect({f"create {plain.parent}", f"read {plain}"},
                 each("read", *secrets, bench.home.state / "local-postgres.json")
                 | each("create", private, bench.spare, bench.home.state) | each("move", private))


@pytest.mark.skipif(not IS_ROOT, reason="only root can work in another user's repository")
def test_root_works_in_another_users_repository(bench, confined):
    files = plant(bench.repo / "file"), plant(bench.spare / "file")
    for path in (*files, bench.repo, bench.spare):
        os.chown(path, STRANGER, STRANGER)
    bench.flags = ["--allow-read", bench.spare]
    kept = {"namespaces": {"chmod file", f"status CapEff: {0b1011:016x}"},
            "landlock": {f"status CapEff: {0b10:016x}"}}[confined]
    bench.expect({"create .", "write file", *kept},
                 {f"write {files[1]}", f"create {bench.spare}", f"chmod {files[1]}", "setuid file"})
