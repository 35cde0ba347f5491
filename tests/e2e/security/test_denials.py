"""A command that fails after a denial is told what was denied, and how to allow it."""
import pytest

from support.confinement import checkout, codes, listen, plant, program


def hint(bench, script):
    envelope = bench.shell(script)
    assert codes(envelope) == ["repo_command_failed"], envelope
    return envelope["errors"][0].get("hint") or ""


def test_following_the_advice_lets_the_command_read(bench, confined):
    bench.env["LANG"] = "C.UTF-8"
    npmrc = plant(bench.user / ".npmrc")
    for script in (f"cat '{npmrc}'", "cat ~/.npmrc", "cat ../.npmrc"):
        advice = hint(bench, script)
        assert str(npmrc) in advice and "--allow-read" in advice
    bench.flags = ["--allow-read", npmrc]
    bench.output("cat ~/.npmrc")


@pytest.mark.sampled(1)
def test_following_the_advice_lets_the_command_write(bench, confined):
    script = f"echo >'{bench.spare}/file'"
    for bench.flags in ([], ["--allow-read", bench.spare]):
        advice = hint(bench, script)
        assert f"{bench.spare}/file" in advice and "PGSANDBOX_EXEC_WRITE_PATHS" in advice
    bench.env["PGSANDBOX_EXEC_WRITE_PATHS"] = bench.spare
    bench.output(script)


def test_a_program_that_cannot_be_started_is_explained(bench, confined):
    (error,) = bench.call([str(program(bench.spare / "tool"))])["errors"]
    assert f"{bench.spare}/tool" in error["hint"] and "--allow-read" in error["hint"]


def test_a_secret_is_not_offered(bench, confined):
    bench.env["LANG"] = "C.UTF-8"
    advice = hint(bench, f"cat '{bench.home.state}/local-postgres.json'")
    assert "is hidden" in advice and "--allow-read" not in advice


def test_a_path_that_was_printed_in_escapes_is_not_misquoted(bench):
    bench.pin("landlock")
    assert hint(bench, f"cat '{plant(bench.spare / 'é')}'").startswith("Confinement may be")


def test_a_read_only_git_directory_is_explained(bench):
    bench.pin("namespaces")
    checkout(bench.repo)
    advice = hint(bench, "git add .")
    assert f"{bench.repo}/.git is read-only" in advice and "PGSANDBOX_EXEC_WRITE_PATHS" in advice


def test_a_socket_is_explained(bench, confined, stack):
    docker = listen(stack, bench.spare / "docker.sock")
    bench.flags = ["--allow-read", bench.spare]
    probe = "' '".join(bench.probing([f"connect {docker}"]))
    advice = hint(bench, f"'{probe}'; exit 1")
    assert "PGSANDBOX_EXEC_SOCKETS" in advice and "root" in advice


@pytest.mark.sampled(1)
def test_other_failures_are_not_blamed_on_confinement(bench, tier):
    advice = hint(bench, "cat missing ./missing /usr/missing; no-such-program\n"
                         "echo 'ERROR: permission denied for table t'; exit 1")
    assert "PGSANDBOX" not in advice and "--allow" not in advice


def test_with_database_gives_the_advice(bench, confined):
    done = bench.home.run("with-database", "--", "cat", plant(bench.spare / "file"),
                          env={**bench.env, "LANG": "C.UTF-8"}, cwd=bench.repo)
    assert done.returncode == 1 and "--allow-read" in done.stderr
