"""Each repository has caches of its own, which last, and which no unconfined program uses."""
import os
import shutil
import time

import pytest

from support.confinement import Bench, each, plant, symlink
from support.harness import PROGRAM, wait_until

CACHES = [".cache", ".npm", ".cargo", "go/pkg", ".m2", ".gradle"]
OURS = [f"~/{cache}/ours" for cache in CACHES]


def folders(bench):
    return set((bench.home.state / "command-caches").glob("*"))


def tree(directory):
    return {path: path.is_file() and path.read_text() for path in directory.rglob("*")}


def test_caches_last_and_are_one_repositorys_own(bench, confined):
    theirs = [plant(bench.user / cache / "theirs") for cache in CACHES[:4]]
    package = plant(bench.repo / "package/a").parent
    plant(bench.repo / ".git/HEAD")
    before = tree(bench.user)
    bench.expect(each("rewrite", *OURS), each("read", *theirs) | each("write", *theirs))
    bench.expect(each("read", *OURS), repo=package)
    bench.expect(cannot=each("read", *OURS), repo=bench.spare)
    assert tree(bench.user) == before


def test_a_variable_does_not_lead_to_a_shared_cache(bench, confined):
    bench.env.update(XDG_CACHE_HOME=bench.spare, npm_config_cache=bench.repo / "cache")
    bench.expect({"variable npm_config_cache"}, {f"create {bench.spare}"})
    bench.output('test "${XDG_CACHE_HOME:-$HOME/.cache}" -ef ~/.cache')


def test_a_cache_has_the_same_path_in_each_run(bench, confined):
    script = """echo "${XDG_CACHE_HOME:-$HOME/.cache}" "${CARGO_HOME:-$HOME/.cargo}" \\
                     "${GOMODCACHE:-$HOME/go/pkg/mod}" "${GRADLE_USER_HOME:-$HOME/.gradle}"
             """
    assert bench.output(script) == bench.output(script)


def test_the_users_downloads_can_be_read_and_not_changed(bench, confined):
    names = [".m2/repository/org/a.jar", ".m2/repository/org/maven-metadata.xml"]
    theirs = [plant(bench.user / name, "theirs\n") for name in names]
    plant(bench.repo / "pom.xml")
    envelope = bench.shell("".join(f"cat ~/{name}; echo planted >~/{name}\n" for name in names))
    assert envelope["result"]["stdout"] == "theirs\n" * 2
    assert [file.read_text() for file in theirs] == ["theirs\n"] * 2


def test_a_project_in_a_subfolder_gets_the_users_downloads(bench, confined):
    names = ["go/pkg/mod/cache/download/a.zip", ".gradle/caches/modules-2/a.jar"]
    downloads = each("read", *(f"~/{name}" for name in names))
    for name in names:
        plant(bench.user / name)
    bench.expect(cannot=downloads)
    plant(bench.repo / "api/go.mod")
    plant(bench.repo / "batch/settings.gradle.kts")
    bench.expect(downloads)
    assert "-Duser.home=" in bench.output('echo "$JAVA_TOOL_OPTIONS"')


def test_the_cache_follows_the_users_downloads(bench, confined):
    theirs = bench.user / ".m2/repository"
    plant(bench.repo / "pom.xml")

    def listing():
        return bench.output("cd ~/.m2/repository; find . -name '*.jar' | sort").split()

    for name in ("a/1/a.jar", "a/1/gone.jar", "a/2/a.jar"):
        plant(theirs / name)
    bench.output("cd ~/.m2/repository; rm a/1/a.jar; touch a/2/ours.jar")
    assert listing() == ["./a/1/a.jar", "./a/1/gone.jar", "./a/2/a.jar", "./a/2/ours.jar"]
    (theirs / "a/1/gone.jar").rename(theirs / "a/1/new.jar")
    shutil.rmtree(theirs / "a/2")
    assert listing() == ["./a/1/a.jar", "./a/1/new.jar", "./a/2/ours.jar"]
    shutil.rmtree(theirs)
    assert listing() == ["./a/2/ours.jar"]


def test_a_command_in_another_package_leaves_the_links_alone(bench, confined):
    plant(bench.user / ".m2/repository/a.jar")
    plant(bench.repo / ".git/HEAD")
    bench.output("cat ~/.m2/repository/a.jar", repo=plant(bench.repo / "api/pom.xml").parent)
    bench.output("test -L ~/.m2/repository/a.jar", repo=plant(bench.repo / "web/a").parent)


def test_maven_can_install_over_what_the_user_has_installed(bench, confined):
    plant(bench.user / ".m2/repository/org/core/maven-metadata-local.xml")
    theirs = plant(bench.user / ".m2/repository/org/core/1/core-1.jar", "theirs\n")
    plant(bench.repo / "pom.xml")
    assert bench.output("cd ~/.m2/repository/org/core/1; echo ours >>core-1.jar; cat *") == \
        "theirs\nours\n"
    assert theirs.read_text() == "theirs\n"


def test_a_file_that_was_allowed_once_leaves_nothing_in_the_cache(bench, confined):
    """Maven fails on settings that are empty or unreadable, and does without missing ones."""
    bench.flags = ["--allow-read", plant(bench.user / ".m2/settings.xml", "theirs")]
    assert bench.output("cat ~/.m2/settings.xml") == "theirs"
    bench.flags = []
    bench.output("test ! -e ~/.m2/settings.xml")


def test_a_users_cache_that_is_a_link_opens_nothing(bench, confined):
    secret = plant(bench.spare / "secret")
    symlink(bench.user / ".cache", bench.spare)
    bench.expect({"rewrite ~/.cache/ours"}, each("read", secret, "~/.cache/secret"))
    assert os.listdir(bench.spare) == ["secret"]


def test_links_that_a_command_leaves_in_its_cache_mislead_no_later_run(bench, confined):
    bench.output(f"ln -s '{bench.spare}' ~/.cache/node; ln -s '{bench.spare}' ~/.m2/repository")
    plant(bench.user / ".cache/node/corepack/a")
    plant(bench.user / ".m2/repository/a.jar")
    plant(bench.repo / "pom.xml")
    bench.expect({"create ~/.cache"}, {f"create {bench.spare}"})
    assert os.listdir(bench.spare) == []


@pytest.mark.sampled(1)
def test_a_cache_expires_after_a_month_without_use(bench, confined):
    made = []
    for repo, days in ((bench.repo, 31), (bench.spare, 29)):
        before = folders(bench)
        bench.output("mkdir -p ~/.cache/a/b; ln -s \"$PWD\" ~/.cache/link; chmod 0 ~/.cache/a",
                     repo=plant(repo / "kept").parent)
        (folder,) = folders(bench) - before
        made.append((folder, time.time() - days * 24 * 3600))
    for folder, used in made:
        os.utime(folder, (used, used))
    remaining = folders(bench) - {made[0][0]}
    bench.output("test -d ~/.cache/a; chmod 700 ~/.cache/a", repo=bench.spare)
    wait_until(lambda: folders(bench) == remaining, "the old cache has gone")
    assert (bench.repo / "kept").exists() and made[1][0].stat().st_mtime > made[1][1] + 3600


@pytest.mark.slow
def test_uninstall_removes_the_caches(home):
    home.program = shutil.copy(PROGRAM, plant(home.path / "prefix/bin/other").parent)
    # Without this, root's run would remove the machine's own installations.
    home.env["PGSANDBOX_POSTGRES_INSTALL_DIR"] = home.path / "installs"
    bench = Bench(home, home.sandbox())
    kept = plant(bench.repo / "kept")
    bench.output('mkdir -p ~/.cache/a/b; ln -s "$PWD" ~/.cache/link; chmod 0 ~/.cache/a')
    assert folders(bench)
    home.run("uninstall", "--yes", "--keep-binaries", check=True)
    assert not (home.state / "command-caches").exists() and kept.exists()
