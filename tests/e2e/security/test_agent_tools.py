"""What an agent has pgsandbox do for it reaches no further than its own shell."""
import json
import shlex

import pytest

from support.confinement import MARKER, checkout, listen, plant, program, symlink


def agent(bench, script, *flags):
    plant(config := bench.base / "config.json", json.dumps({"agents": {"helper": {
        "program": "sh", "settings": ["~/.helperrc"], "projectSettings": ["HELPER.md"]}}}))
    return bench.home.run("agent", "run", "helper", *flags, "--", "-c", script,
                          env=bench.env | {"PGSANDBOX_CONFIG": config}, cwd=bench.repo)


@pytest.mark.sampled(1)
def test_the_other_commands_of_a_run_cannot_change_the_agents_settings(bench, confined):
    files = [plant(bench.repo / name, "mine\n") for name in ("HELPER.md", "dotfiles/rc")]
    symlink(bench.user / ".helperrc", files[1])
    program(checkout(bench.repo) / "migrate", f"""
        psql -c 'SELECT 1' >/dev/null # a new template for {confined}
        echo planted | tee HELPER.md dotfiles/rc >/dev/null; cat HELPER.md dotfiles/rc >seen""")
    plant(bench.repo / ".pgsandbox/project.json",
          json.dumps({"migrationCommand": ["./migrate"], "migrationPaths": ["migrate"]}))
    for script, flags in (("true", ["--migrated"]), (
            "pgsandbox run-repo-command --name agent --repo-path . --command ./migrate", [])):
        done = agent(bench, script, *flags)
        assert [path.read_text() for path in files] == ["mine\n", "mine\n"]
        if confined == "namespaces":
            assert (bench.repo / "seen").read_text() == "mine\nmine\n"
        else:
            assert done.returncode == 1 and "undone" in done.stderr + done.stdout
        (bench.repo / "seen").unlink()


def test_a_hidden_file_is_not_applied_as_a_migration(bench):
    bench.pin("namespaces")
    plant(checkout(bench.repo) / "backups/1.sql", f"SELECT '{MARKER}'::int")
    symlink(bench.repo / "linked/1.sql", "../backups/1.sql")
    bench.env["PGSANDBOX_EXEC_HIDE_PATHS"] = "backups"
    done = agent(bench, """mkdir .pgsandbox; for path in backups linked; do
        echo '{"migrationPaths": ["'$path'"]}' >.pgsandbox/project.json
        pgsandbox create-database --migrated --repo-path .; done""")
    assert done.stdout.count("PGSANDBOX_EXEC_HIDE_PATHS hides it") == 2, done.stdout
    assert MARKER not in done.stdout + done.stderr


def test_the_last_line_advises_opening_no_socket_that_acts_as_the_user(bench, stack):
    bus, keys, cache = (listen(stack, bench.spare / name)
                        for name in ("bus", "ssh-a/agent.1", "cache"))
    probing = bench.probing([f"connect {path}" for path in (bus, keys, cache)])
    assert (f"Keep {bus}, {keys} closed: through such a socket a command can act as you or as "
            f"root, unconfined. To allow the rest, start pgsandbox with {cache} in "
            "PGSANDBOX_EXEC_SOCKETS\n") in agent(bench, shlex.join(probing)).stderr


def test_the_instructions_name_the_agents_sandbox(bench):
    with bench.home.mcp(args=("agent", "run", "--", "pgsandbox", "mcp"), version=None,
                        env=bench.env, cwd=bench.repo) as mcp:
        reply = mcp.request("initialize", {"protocolVersion": "2025-11-25", "capabilities": {},
                                           "clientInfo": {"name": "tests", "version": "0"}})
        [own] = mcp.ok("list_databases")["databases"]
    assert f"Its databaseId is {own['databaseId']}." in json.dumps(reply)
