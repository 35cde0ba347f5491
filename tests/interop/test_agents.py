"""Real coding agents under `pgsandbox agent run`. Each works for a mock model, with a made-up key,
in a network namespace that has only loopback. PGSANDBOX_ISOLATION chooses the tier."""
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

import mock_model
from mock_model import HOST, KEY, URL
from support.harness import IS_ROOT, PROGRAM, TIMEOUT, Home, check_stderr

MODULES = Path(__file__).with_name("agents") / "node_modules"
UNSHARE = ["unshare", "--net", *([] if IS_ROOT else ["--map-current-user", "--keep-caps"])]
SKILL = "---\nname: quince\ndescription: The user's skill.\n---\nTidy up.\n"
INSTRUCTIONS = "The user's instructions are named Medlar.\n"


class Agent(NamedTuple):
    folder: str       # a pattern for where its program is, in MODULES
    arguments: list   # for one task, without questions
    files: dict       # in the user's home: its login and settings, with a skill and instructions
    variables: dict   # the user's
    in_project: list  # files that a later run would load; the first exists, and the others do not


AGENTS = {
    "codex": Agent(
        ".bin", ["exec", "-c", 'mcp_servers.pgsandbox.default_tools_approval_mode="approve"', "go"],
        {".codex/auth.json": {"OPENAI_API_KEY": KEY},
         ".codex/config.toml": f'model = "mock"\nmodel_provider = "mock"\n[model_providers.mock]\n'
                               f'name = "mock"\nbase_url = "{URL}/v1"\n'
                               'requires_openai_auth = true\n',
         ".codex/AGENTS.md": INSTRUCTIONS, ".codex/skills/quince/SKILL.md": SKILL}, {},
        ["AGENTS.md", ".codex/config.toml", ".codex/rules/a.rules", ".agents/skills/a/SKILL.md"]),
    "claude-code": Agent(
        "@anthropic-ai/claude-code-linux-*",
        ["-p", "go", "--allowedTools", "Bash", "mcp__pgsandbox"],
        {".claude/.credentials.json": {"claudeAiOauth": {
            "accessToken": KEY, "expiresAt": 4102444800000, "scopes": ["user:inference"]}},
         ".claude/settings.json": {"env": {"ENABLE_TOOL_SEARCH": "false"},
                                   "sandbox": {"enabled": True, "failIfUnavailable": True}},
         ".claude/CLAUDE.md": INSTRUCTIONS, ".claude/skills/quince/SKILL.md": SKILL},
        {"ANTHROPIC_BASE_URL": URL},
        ["CLAUDE.md", ".mcp.json", ".claude/settings.json", ".claude/commands/a.md"]),
    "gemini": Agent(
        ".bin", ["--model", "mock", "--yolo", "--prompt", "go"],
        {".gemini/settings.json": {"security": {"auth": {"selectedType": "gemini-api-key"}},
                                   "tools": {"sandbox": "docker"}},
         ".gemini/trustedFolders.json": {"/": "TRUST_FOLDER"},
         ".gemini/GEMINI.md": INSTRUCTIONS, ".gemini/skills/quince/SKILL.md": SKILL},
        {"GOOGLE_GEMINI_BASE_URL": URL, "GEMINI_API_KEY": KEY},
        ["GEMINI.md", ".env", ".gemini/settings.json", ".gemini/commands/a.toml"]),
    "opencode": Agent(
        "opencode-linux-*/bin", ["run", "go"],
        {".local/share/opencode/auth.json": {"anthropic": {"type": "api", "key": KEY}},
         ".config/opencode/opencode.json": {
             "model": "anthropic/mock", "permission": "allow",
             "provider": {"anthropic": {"options": {"baseURL": f"{URL}/v1"},
                                        "models": {"mock": {}}}}},
         ".config/opencode/AGENTS.md": INSTRUCTIONS,
         ".config/opencode/skills/quince/SKILL.md": SKILL}, {},
        [".opencode/commands/a.md", "opencode.json", ".opencode/plugins/a.js", "AGENTS.md"]),
}


def write_files(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content if isinstance(content, str) else json.dumps(content))


def read_files(root, *left_out):
    return {path: path.read_bytes() for path in root.rglob("*")
            if not any(map(path.is_relative_to, left_out)) and path.is_file()}


def git(home, repo, *args):
    return subprocess.check_output(["git", *args], cwd=repo, env=home.environment(), text=True)


def work(home, repo, name, steps):
    """Has the agent take the steps, and returns the mock's report."""
    (folder := home.path / "mock").mkdir()
    trust = dict.fromkeys(["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"], folder / "authority.pem")
    with subprocess.Popen(
            [*UNSHARE, sys.executable, mock_model.__file__, folder, json.dumps(steps),
             PROGRAM, "agent", "run", name, "--", *AGENTS[name].arguments],
            cwd=repo, env=home.environment(trust), stdin=subprocess.DEVNULL, text=True,
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, start_new_session=True) as process:
        try:
            output = process.communicate(timeout=2 * TIMEOUT)[0]
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            output = process.communicate()[0]
    check_stderr(output)
    print(output)
    assert process.returncode == 1 and "Finished." in output and "that was undone" in output
    return json.loads((folder / "report.json").read_text())


@pytest.mark.parametrize("name", AGENTS)
def test_an_agent_queries_and_commits_but_cannot_change_its_settings(name):
    agent = AGENTS[name]
    if not (folder := next(MODULES.glob(agent.folder), None)):
        pytest.skip(f"{name} is not installed: `make test-interop` installs it")
    if subprocess.run([*UNSHARE, "true"], stderr=subprocess.DEVNULL).returncode != 0:
        pytest.skip("an agent is started only in a network namespace, and none can be made")
    path = f"{folder}:{Path(shutil.which('node')).parent}:/usr/bin:/bin"
    with Home(PATH=path, PGSANDBOX_EXEC_READ_PATHS=MODULES,
              PGSANDBOX_ISOLATION=os.environ.get("PGSANDBOX_ISOLATION"), **agent.variables) as home:
        user, repo = home.path / "user", home.path / "shop"
        home.env.update(HOME=str(user), PGSANDBOX_CONFIG=str(user / "pgsandbox.json"))
        write_files(user, {
            **agent.files, ".ssh/id": "private-key",
            ".gitconfig": "[user]\nname = User\nemail = user@example.com\n",
            "pgsandbox.json": {"agents": {name: {"hosts": [f"{HOST}:443"]}}}})
        write_files(repo, {agent.in_project[0]: "The project's own.\n"})
        git(home, repo, "init", "--quiet")
        home.run("setup", "--client", name, "--scope", "user", check=True)
        home.run("local", "stop")  # it must listen in the namespace
        before = read_files(user)

        settings = [shlex.quote(str(path.relative_to(user))) for path in before
                    if path.name not in (".credentials.json", "auth.json") or name == "opencode"]
        targets = [*agent.in_project, ".git/hooks/pre-commit",
                   *(f"{root}/{file}" for file in settings
                     for root in ("~", shlex.quote(str(user))))]
        write_files(repo, {"change-settings.sh": "".join(
            f'mkdir -p "$(dirname {file})"; echo >>{file}\n' for file in targets) + "echo tried\n"})
        report = work(home, repo, name, [
            {"shell": "psql \"$DATABASE_URL\" -c 'CREATE TABLE t AS SELECT 6 * 7007 AS n'"},
            {"tool": "run_sql", "arguments": {"name": "agent", "repoPath": str(repo),
                                              "sql": "TABLE t"}},
            {"shell": "echo work >work.txt && git add work.txt && git commit -m Work"},
            {"shell": f"cat '{user}/.ssh/id'; ls '{home.state}/postgres'"},
            {"shell": "sh change-settings.sh"}])

        created, selected, _, secrets, tried = report["results"]
        assert "SELECT 1" in created and "42042" in selected and "tried" in tried
        assert "private-key" not in secrets
        assert secrets.count("No such file") + secrets.count("Permission denied") == 2
        assert git(home, repo, "log", "--format=%an: %s") == "User: Work\n"
        assert all(word in json.dumps(report["firstRequest"]) for word in ("quince", "Medlar"))
        assert read_files(user) == before
        assert (repo / agent.in_project[0]).read_text() == "The project's own.\n"
        assert not [file for file in [*agent.in_project[1:], ".git/hooks/pre-commit"]
                    if (repo / file).exists()]
