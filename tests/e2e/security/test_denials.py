"""A command that fails after a denial is told what was denied, and how to allow it."""
import json

import pytest

from support.confinement import PYTHON, checkout, codes, git, listen, plant, program, symlink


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
    assert f"{docker}. Keep it closed" in advice and "PGSANDBOX_EXEC_SOCKETS" not in advice


@pytest.mark.sampled(1)
def test_other_failures_are_not_blamed_on_confinement(bench, tier):
    advice = hint(bench, "cat missing ./missing /usr/missing; no-such-program\n"
                         "echo 'ERROR: permission denied for table t'; exit 1")
    assert "PGSANDBOX" not in advice and "--allow" not in advice


def test_with_database_gives_the_advice(bench, confined):
    done = bench.home.run("with-database", "--", "cat", plant(bench.spare / "file"),
                          env={**bench.env, "LANG": "C.UTF-8"}, cwd=bench.repo)
    assert done.returncode == 1 and "--allow-read" in done.stderr


def test_a_link_out_of_the_repository_is_warned_of(bench, confined):
    """A program takes its defaults, and succeeds, if its .env seems not to exist."""
    shared = plant(bench.spare / "env")
    symlink(bench.repo / ".env", shared)
    symlink(bench.repo / "inside", plant(bench.repo / "file"))
    (warning,) = bench.expect()["warnings"]
    assert f"{bench.repo}/.env leads to {shared}" in warning
    bench.flags = ["--allow-read", shared]
    assert bench.expect({"read .env"})["warnings"] == []


def test_output_that_went_to_a_private_tmp_is_warned_of(bench):
    bench.pin("namespaces")
    name = f"/tmp/{bench.base.name}.sql"
    envelope = bench.call([*bench.script('touch "$1" /tmp/scratch'), name, str(bench.repo)])
    (warning,) = envelope["warnings"]
    assert envelope["ok"] and warning.startswith(f"{name} is gone")


def test_a_package_from_elsewhere(bench, confined):
    library = plant(bench.spare / "mylib.py", "").parent
    script = f"{PYTHON} -Sc 'import mylib'"
    assert "--allow-read" in hint(bench, script)
    bench.env["PYTHONPATH"] = library
    bench.output(script)


def test_a_worktrees_git_directory_is_named_whole(bench, confined):
    git(checkout(bench.spare), "worktree", "add", bench.repo)
    bench.env["LANG"] = "C.UTF-8"
    assert hint(bench, "touch new; git add new").startswith(f"{bench.spare}/.git is read-only")


def test_a_refused_connection_is_not_blamed_on_files(bench, confined, server):
    (warning,) = bench.call(["psql", "-h", "127.0.0.1", "-p", str(server.port)])["warnings"]
    assert "--allow-network" in warning


def test_the_flags_are_in_the_help_and_a_typo_leads_to_them(home):
    for command in ("with-database", "run-repo-command", "mcp", "serve", "setup"):
        assert "--allow-network HOST:PORT" in home.run(command, "--help").stdout
    assert "PGSANDBOX_EXEC_WRITE_PATHS" in home.run("with-database", "--allow-write", "x").stderr


@pytest.mark.parametrize("args", [["mcp"], ["serve"], ["with-database", "--", "true"],
                                  ["setup", "--client", "cursor", "--scope", "user"]],
                         ids=lambda args: args[0])
def test_a_bad_destination_is_refused_at_the_start(home, args):
    done = home.run(args[0], "--allow-network", "localhost", *args[1:])
    assert (done.returncode, done.stdout) == (1, "")
    assert '--allow-network holds "localhost"' in done.stderr and "localhost:6379" in done.stderr
    assert list(home.path.iterdir()) == []


@pytest.mark.parametrize("args", [["mcp", "--help"], ["serve", "-h"], ["with-database", "--help"]],
                         ids=lambda args: args[0])
def test_help_needs_no_good_destination(home, args):
    done = home.run(*args, env={"PGSANDBOX_EXEC_NETWORK": "localhost"}, check=True)
    assert done.stdout.startswith(f"Usage: pgsandbox {args[0]}")


def test_a_server_checks_the_variable_at_the_start_too(home):
    done = home.run("mcp", env={"PGSANDBOX_EXEC_NETWORK": "user:secret@host.test:443"})
    assert done.returncode == 1 and 'PGSANDBOX_EXEC_NETWORK holds "****"' in done.stderr


def test_setup_stores_the_flags(home):
    home.run("setup", "--client", "cursor", "--admin-url", "postgresql://u:p@127.0.0.1:1/db",
             "--allow-network", "localhost:6379", "--allow-network=a.test:443",
             "--allow-read", "fixtures", "--scope", "user")
    entry = json.loads((home.path / ".cursor/mcp.json").read_text())["mcpServers"]["pgsandbox"]
    assert entry["env"]["PGSANDBOX_EXEC_NETWORK"] == "localhost:6379,a.test:443"
    assert entry["env"]["PGSANDBOX_EXEC_READ_PATHS"] == str(home.path / "fixtures")
