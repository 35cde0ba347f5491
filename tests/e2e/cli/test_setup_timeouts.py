"""setup leaves a limit on tool calls alone if the user has chosen one."""
import json
import tomllib

import pytest

CODEX, GEMINI = ".codex/config.toml", ".gemini/settings.json"
OPENCODE, ZED = ".config/opencode/opencode.json", ".config/zed/settings.json"


@pytest.mark.parametrize("client, file, text, where, wanted", [
    ("codex", CODEX, '[mcp_servers.pgsandbox]\ncommand = "a"\ntool_timeout_sec = 1.5\n',
     "mcp_servers", 1.5),
    ("gemini", GEMINI, '{"mcpServers": {"pgsandbox": {"command": "a", "timeout": 0}}}',
     "mcpServers", 0),
    ("gemini", GEMINI, '{"mcpServers": {"pgsandbox": {"command": "a"}}}', "mcpServers", 900000),
    ("opencode", OPENCODE, '{"experimental": {"mcp_timeout": 5000}}', "mcp", None),
    ("opencode", OPENCODE, '{"experimental": {"other": true}}', "mcp", 900000),
    ("opencode", OPENCODE, '{"mcp": {"servers": {}}}', "mcp.servers", None),
    ("zed", ZED, '{"context_server_timeout": 120}', "context_servers", None),
])
def test_the_users_own_limit_stays(home, client, file, text, where, wanted):
    path = home.path / file
    path.parent.mkdir(parents=True)
    path.write_text(text)
    home.run("setup", "-c", client, "--admin-url", "postgresql://a:b@127.0.0.1:1/c", check=True)
    servers = (tomllib if client == "codex" else json).loads(path.read_text())
    for key in where.split("."):
        servers = servers[key]
    key = "tool_timeout_sec" if client == "codex" else "timeout"
    assert servers["pgsandbox"].get(key) == wanted
