"""setup, on files in a home that is thrown away."""
import json
import os
import stat
import subprocess
import time
import tomllib

import pytest

from support.harness import PROGRAM, TIMEOUT

# Never connected to: with an admin URL, setup starts no cluster.
URL = "postgresql://admin:new-secret@127.0.0.1:1/postgres"
OLD_URL = "postgres://admin:old-secret@127.0.0.1:1/postgres"
URL_FILE = "PGSANDBOX_ADMIN_DATABASE_URL_FILE"
SELF = os.path.realpath(PROGRAM)
ARGS = ["mcp", "--brief"]
CLIENTS = {
    "codex": ("mcp_servers", ".codex/config.toml", ".codex/config.toml"),
    "claude-desktop": ("mcpServers", ".config/Claude/claude_desktop_config.json", None),
    "cursor": ("mcpServers", ".cursor/mcp.json", ".cursor/mcp.json"),
    "vscode": ("servers", ".config/Code/User/mcp.json", ".vscode/mcp.json"),
    "claude-code": ("mcpServers", ".claude.json", ".mcp.json"),
    "gemini": ("mcpServers", ".gemini/settings.json", ".gemini/settings.json"),
    "windsurf": ("mcpServers", ".config/devin/mcp_config.json", None),
    "opencode": ("mcp", ".config/opencode/opencode.json", "opencode.json"),
    "zed": ("context_servers", ".config/zed/settings.json", ".zed/settings.json"),
}


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def load(path):
    return (tomllib if path.suffix == ".toml" else json).loads(path.read_text("utf-8-sig"))


def setup_client(home, client, *args, **options):
    done = home.run("setup", "-c", client, "--admin-url", URL, *args, **options)
    assert "-secret" not in done.stdout + done.stderr
    return done


def our_env(home):
    return {URL_FILE: str(home.state / "admin-urls/1.url"), "PGSANDBOX_HOME": str(home.state)}


@pytest.mark.parametrize("client", CLIENTS)
def test_each_client_gets_its_entry_in_each_scope_once(home, client):
    section, user, project = CLIENTS[client]
    repo = home.path / "repo"
    repo.mkdir()
    wanted = {"command": SELF, "args": ARGS, "env": our_env(home)}
    if client == "vscode":
        wanted["type"] = "stdio"
    if client == "opencode":
        wanted = {"type": "local", "command": [SELF, *ARGS], "environment": our_env(home)}
    if client == "codex":
        wanted["tool_timeout_sec"] = 900
    if client in ("gemini", "opencode", "zed"):
        wanted["timeout"] = 900000
    for scope, path in ("user", home.path / user), ("project", project and repo / project):
        done = setup_client(home, client, "-s", scope, cwd=repo)
        if not path:
            assert done.returncode == 1 and "has no project scope" in done.stderr
            continue
        assert f"created: {client} {scope} {path}\n" in done.stdout and done.stderr == ""
        assert load(path) == {section: {"pgsandbox": wanted}}
        before = path.stat()
        assert setup_client(home, client, "-s", scope, cwd=repo).stdout.startswith("unchanged: ")
        assert path.stat().st_ctime_ns == before.st_ctime_ns


def test_all_takes_the_clients_that_are_installed(home):
    env = {"PATH": home.path / "bin", "CODEX_HOME": home.path / "elsewhere"}
    assert "found no MCP client" in setup_client(home, "all", env=env).stderr
    for folder in "elsewhere", ".codeium/windsurf":
        (home.path / folder).mkdir(parents=True)
    write(home.path / "bin/zed", "").chmod(0o755)
    write(home.path / ".config/opencode/opencode.jsonc", '{"mcp": {"servers": {}}}')
    files = json.loads(setup_client(home, "all", "--json", env=env).stdout)["result"]["files"]
    assert [os.path.relpath(row["path"], home.path) for row in files] == [
        "elsewhere/config.toml", ".codeium/windsurf/mcp_config.json",
        ".config/opencode/opencode.jsonc", ".config/zed/settings.json"]
    assert "pgsandbox" in load(home.path / ".config/opencode/opencode.jsonc")["mcp"]["servers"]
    assert "windsurf" not in setup_client(home, "all", "-s", "project", env=env, check=True).stdout


@pytest.mark.parametrize("text", [
    'model = "x" # no line end',
    '\ufeff# c\r\n[mcp_servers.other]\r\ncommand = "o"\r\n',
    "notes = '''\n[mcp_servers.pgsandbox]\ncommand = 'no'\n'''\n[[list]]\nn = 0x1f\n",
    '["mcp_servers".\'pgsandbox\']\n"command" = "old" # c\nmine = 1\n[z]\n',
    '[mcp_servers.pgsandbox]\nargs = [\n  "stdio",\n]\n[z]\n[mcp_servers.pgsandbox.env]\nA = "b"\n',
    '[mcp_servers.pgsandbox.env]\nA = "b"\n',
    '[mcp_servers]\npgsandbox = { command = "old", env = { A = "b" }, mine = 1 }\n',
    '[mcp_servers]\nother = { command = "o" }\n',
    'mcp_servers = { other = { command = "o" } }\n',
    'mcp_servers = {}\n',
    'mcp_servers.other.command = "o"\n',
    'mcp_servers.pgsandbox.command = "old"\nmcp_servers.pgsandbox.env.A = "b"\n[z]\n',
])
def test_toml_in_its_real_spellings(home, text):
    path = write(home.path / ".codex/config.toml", text)
    wanted = load(path)
    entry = wanted.setdefault("mcp_servers", {}).setdefault("pgsandbox", {})
    entry.update(command='/a "b"\\c', args=ARGS, env={**entry.get("env", {}), **our_env(home)})
    entry["tool_timeout_sec"] = 900
    setup_client(home, "codex", "--command", '/a "b"\\c', check=True)
    assert load(path) == wanted
    assert path.read_bytes().count(b"# c") == text.count("# c")


def test_a_file_keeps_its_bytes_its_mode_and_its_links(home):
    text = ('\ufeff// mine\r\n{\r\n\t"servers": {\r\n\t\t"pgsandbox": {\r\n\t\t\t"command": "old", '
            '/* why */\r\n\t\t\t"env": {"A": "b"},\r\n\t\t\t"dev": 1.50,\r\n\t\t},\r\n\t},\r\n}')
    real = write(home.path / "dotfiles/mcp.json", text)
    real.chmod(0o640)
    link = home.path / ".config/Code/User/mcp.json"
    link.parent.mkdir(parents=True)
    link.symlink_to(real)
    home.run("setup", "--refresh", check=True)
    assert real.read_bytes() == text.replace('"old"', f'"{SELF}"').encode()
    assert link.is_symlink() and stat.S_IMODE(real.stat().st_mode) == 0o640
    os.link(real, home.path / "twin")
    setup_client(home, "vscode", check=True)
    assert URL_FILE in (home.path / "twin").read_text()
    assert '"A": "b"' in real.read_text() and os.listdir(real.parent) == ["mcp.json"]


@pytest.mark.parametrize("client, text, mode, why", [
    ("cursor", f'{{\n"a": "{OLD_URL}"\n"b": 1}}', 0o600, "line 3"),
    ("codex", f'a = 1\nb = "{OLD_URL}\n', 0o600, "line 2"),
    ("cursor", '{"mcpServers": {"pgsandbox": {"url": "u"}}}', 0o600, "remote server"),
    ("cursor", "{}", 0o400, "read-only"),
])
def test_a_file_that_cannot_be_changed_is_left_with_the_entry_to_paste(home, client, text, mode,
                                                                       why):
    path = write(home.path / CLIENTS[client][1], text)
    path.chmod(mode)
    done = setup_client(home, client)
    assert done.returncode == 1 and why in done.stderr and path.read_text() == text
    pasted = write(home.path / f"pasted{path.suffix}", done.stdout.partition("by hand:\n")[2])
    assert load(pasted)[CLIENTS[client][0]]["pgsandbox"]["command"] == SELF


def test_a_dry_run_or_a_bad_flag_writes_nothing(home):
    done = setup_client(home, "cursor", "--dry-run", "--skill", "--name", "db",
                        "--postgres-version=17")
    assert done.stdout.count("would_create: cursor user") == 2 and '"db": {' in done.stdout
    assert '"PGSANDBOX_POSTGRES_VERSION": "17"' in done.stdout
    home.run("setup", "--dry-run", check=True)
    for args in (["-c", "emacs"], ["-s"], ["--postgres-version", "9"], ["--admin-url", "host=x"],
                 ["--refresh", "--skill"]):
        assert home.run("setup", *args).returncode == 1
    assert os.listdir(home.path) == []


@pytest.mark.slow
def test_the_entry_reaches_the_server_and_then_the_managed_cluster(home, server):
    def profile():
        entry = load(home.path / ".cursor/mcp.json")["mcpServers"]["pgsandbox"]
        with home.mcp(args=entry["args"], env={"PGSANDBOX_HOME": None, **entry["env"]}) as mcp:
            made = mcp.call("create_database")["result"]
            assert mcp.call("delete_database", databaseId=made["databaseId"])["ok"]
            return made["profile"]

    url = server.new_admin()
    home.run("setup", "-c", "cursor", "--admin-url", url, check=True)
    stored = home.state / "admin-urls/1.url"
    assert stored.read_text() == url + "\n" and stat.S_IMODE(stored.stat().st_mode) == 0o600
    assert "admin-secret" not in (home.path / ".cursor/mcp.json").read_text()
    assert profile() == "default" and not (home.state / "postgres").exists()
    done = home.run("setup", "-c", "cursor", check=True)
    assert "Local Postgres: running" in done.stdout and str(stored) in done.stderr
    assert "its own command and arguments" not in done.stderr
    assert profile() == "local"


@pytest.mark.parametrize("old", [
    {"command": "pgsandbox", "env": {"PGSANDBOX_ADMIN_DATABASE_URL": OLD_URL}},
    {"command": "pgsandbox", "args": ["mcp", "--admin-url", OLD_URL]},
    {"command": {"path": "pgsandbox", "env": {"PGSANDBOX_ADMIN_DATABASE_URL": OLD_URL}}},
])
def test_an_older_entry_s_url_is_neither_printed_nor_lost(home, old):
    path = write(home.path / CLIENTS["zed"][1], json.dumps({"context_servers": {"pgsandbox": old}}))
    assert "would move" in setup_client(home, "zed", "--dry-run").stderr
    assert "-secret" not in home.run("setup", "--refresh", check=True).stdout
    assert OLD_URL in path.read_text() and SELF in path.read_text()
    kept = home.state / "admin-urls/2.url"
    assert str(kept) in setup_client(home, "zed", check=True).stderr
    assert kept.read_text() == OLD_URL + "\n" and "-secret" not in path.read_text()


def test_the_url_file_is_read_as_people_save_it(home):
    path = write(home.path / "url", f"\ufeff{URL}\r\n")
    env = {URL_FILE: "~/url", "PGSANDBOX_ADMIN_DATABASE_URL": "postgres://127.0.0.1:2/x"}
    assert home.envelope("list-profiles", env=env)["result"]["profiles"][0]["port"] == 1
    write(path, "\n")
    for value in path, home.path / "missing", URL, "password=a-secret", "me:a-secret@localhost":
        done = home.run("list-profiles", env={URL_FILE: value})
        assert "invalid_config" in done.stdout and URL_FILE in done.stderr
        assert "-secret" not in done.stdout + done.stderr


def test_an_external_host_is_warned_of_until_it_is_allowed(home):
    args = "setup", "-c", "cursor", "--admin-url", "postgres://u@db.invalid/d"  # only parsed
    assert "PGSANDBOX_ALLOWED_ADMIN_HOSTS" in home.run(*args, check=True).stderr
    assert home.run(*args, env={"PGSANDBOX_ALLOWED_ADMIN_HOSTS": "db.invalid"}).stderr == ""
    assert '"db.invalid"' in (home.path / ".cursor/mcp.json").read_text()


def test_a_project_s_links_cannot_lead_out_of_it(home):
    repo, mine = home.path / "repo", write(home.path / "mine/mcp.json", "{}")
    shared = write(repo / "shared.json", "{}")
    write(repo / ".git/x.json", "{}")
    (repo / ".vscode").mkdir()
    (repo / ".cursor").symlink_to(mine.parent)
    (repo / ".vscode/mcp.json").symlink_to("../.git/x.json")
    (repo / "opencode.json").symlink_to("missing")
    (repo / ".mcp.json").symlink_to("shared.json")
    for client in "cursor", "vscode", "opencode":
        done = setup_client(home, client, "-s", "project", "--skill", cwd=repo)
        assert done.returncode == 1 and "a link leads to" in done.stderr
    assert os.listdir(mine.parent) == ["mcp.json"] and mine.read_text() == "{}"
    setup_client(home, "claude-code", "-s", "project", cwd=repo, check=True)
    assert "mcpServers" in load(shared)


def test_claude_code_s_state_is_edited_under_its_lock(home):
    path, lock = write(home.path / ".claude.json", "{}"), home.path / ".claude.json.lock"
    lock.mkdir()
    with home.start("setup", "-c", "claude-code", "--admin-url", URL) as process:
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.3)
        state = {"history": ["cut \ud83d"] * 200000}
        write(path, json.dumps(state, indent=2))
        lock.rmdir()
        assert process.wait(TIMEOUT) == 0
    assert load(path)["history"] == state["history"] and "mcpServers" in load(path)
    lock.mkdir()
    os.utime(lock, (time.time() - 60,) * 2)
    setup_client(home, "claude-code", "--name", "second", check=True)


def test_refresh_makes_no_entry_and_spares_a_wrapper(home):
    text = '{"mcpServers": {"pgsandbox": {"command": "docker", "args": ["run", "x"]}}}'
    path = write(home.path / ".cursor/mcp.json", text)
    other = write(home.path / ".codex/config.toml", "not TOML")
    assert "another program" in home.run("setup", "--refresh", check=True).stderr
    assert (path.read_text(), other.read_text()) == (text, "not TOML")
    assert sorted(os.listdir(home.path)) == [".codex", ".cursor"]


@pytest.mark.parametrize("command, path, flags, becomes", [
    ("pgsandbox", os.path.dirname(SELF), (), "pgsandbox"),
    ("${env:TOOLS}/pgsandbox", "", (), "${env:TOOLS}/pgsandbox"),
    ("pgsandbox", "", (), SELF),
    ("pgsandbox", os.path.dirname(SELF), ("--command", SELF), SELF),
])
def test_refresh_spares_a_portable_command_that_works(home, command, path, flags, becomes):
    file = write(home.path / "repo/.mcp.json",
                 json.dumps({"mcpServers": {"pgsandbox": {"command": command}}}))
    home.run("setup", "--refresh", *flags, env={"PATH": path}, cwd=file.parent, check=True)
    assert load(file)["mcpServers"]["pgsandbox"]["command"] == becomes


def test_the_skill_is_installed_but_never_over_an_edit(home):
    path = home.path / ".claude/skills/pgsandbox/SKILL.md"
    setup_client(home, "claude-code", "--skill", check=True)
    assert path.read_text().startswith("---\nname: pgsandbox\ndescription: ")
    assert setup_client(home, "claude-code", "--skill").stderr == ""
    write(path, path.read_text().replace("needs 40", "needs 90"))
    assert "has been edited" in setup_client(home, "claude-code", "--skill").stderr
    assert "needs 90" in path.read_text()


def test_refresh_renews_the_guide_of_an_earlier_release_and_adds_none(home):
    setup_client(home, "claude-code", "--skill", check=True)
    setup_client(home, "cursor", check=True)
    path = home.path / ".claude/skills/pgsandbox/SKILL.md"
    current, earlier, stamp = path.read_text(), "An earlier guide.\n", 0xcbf29ce484222325
    for byte in earlier.encode():
        stamp = (stamp ^ byte) * 0x100000001b3 % 2 ** 64
    write(path, f"{earlier}<!-- pgsandbox setup --skill: {stamp:016x} -->\n")
    home.run("setup", "--refresh", check=True)
    assert path.read_text() == current and not (home.path / ".cursor/skills").exists()


def test_gemini_finds_one_guide(home):
    """It reads .agents/skills and .gemini/skills, where 0.6.0 put its copy."""
    shared, own = (home.path / top / "skills/pgsandbox/SKILL.md" for top in (".agents", ".gemini"))
    for folder in ".codex", ".gemini":
        (home.path / folder).mkdir()
    setup_client(home, "all", "--skill", check=True)
    guide = shared.read_text()
    assert not own.exists()

    write(own, guide)
    setup_client(home, "gemini", "--skill", "--dry-run", check=True)
    assert f"remove {own}" in home.run("uninstall", "--dry-run", check=True).stdout
    shared.unlink()
    home.run("setup", "--refresh", check=True)
    assert shared.read_text() == guide and not own.parent.exists()

    write(own, guide + "Mine.\n")
    assert f"{own} has been edited" in setup_client(home, "codex", "--skill").stderr
    assert own.read_text().endswith("Mine.\n")

    own.unlink()
    own.parent.rmdir()
    own.parent.symlink_to(shared.parent)
    assert setup_client(home, "gemini", "--skill", check=True).stderr == ""
    assert shared.read_text() == guide


def test_a_command_cannot_read_the_url_file(home, server):
    secret, plain = write(home.path / "url", server.new_admin()), write(home.path / "plain", "seen")
    (home.path / "repo").mkdir()
    done = home.run("with-database", "--allow-read", home.path, "--", "cat", plain, secret,
                    env={URL_FILE: secret}, cwd=home.path / "repo")
    assert done.stdout == "seen", done.stderr
