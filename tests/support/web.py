"""Drives `pgsandbox serve` over HTTP."""
import contextlib
import http.client
import json
import re
import socket
import tempfile
from urllib.parse import urlsplit

from support.harness import TIMEOUT, Tools, check_stderr, descendants, wait_until

META = "io.modelcontextprotocol/"
MODERN = "2026-07-28"
RUNNING_CALLS = 64


def rpc(method, params=None, request_id=1):
    return {"jsonrpc": "2.0", "id": request_id, "method": method, "params": params or {}}


def tool_call(tool, request_id=1, **arguments):
    return rpc("tools/call", {"name": tool, "arguments": arguments}, request_id)


def modern(message, capabilities=None):
    """Returns the message in the form of protocol version MODERN, and the headers for it."""
    params = message["params"]
    meta = {META + "protocolVersion": MODERN, META + "clientCapabilities": capabilities or {},
            **params.get("_meta", {})}
    return ({**message, "params": {**params, "_meta": meta}},
            {"MCP-Protocol-Version": MODERN, "Mcp-Method": message["method"],
             "Mcp-Name": params.get("name", params.get("uri"))})


def envelope_of(reply):
    (content,) = reply["result"]["content"]
    envelope = json.loads(content["text"])
    assert reply["result"]["isError"] == (not envelope["ok"])
    return envelope


def next_event(response):
    """The next message of an event stream, or None at its end."""
    while line := response.readline():
        if line.startswith(b"data: "):
            return json.loads(line.removeprefix(b"data: "))
    return None


def head(web, body_bytes, extra=""):
    """The request line and headers of a POST, for tests that write to the socket themselves."""
    return (f"POST /mcp HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {web.token}\r\n"
            f"Content-Type: application/json\r\nContent-Length: {body_bytes}\r\n{extra}\r\n"
            ).encode()


def sleepers(home, box):
    return home.admin("SELECT 1 FROM pg_stat_activity WHERE usename = %s "
                      "AND wait_event = 'PgSleep'", [box.role])


@contextlib.contextmanager
def sleeping(home, web, box, headers=None, era=None, sql="SELECT pg_sleep(600)"):
    """Starts a long run_sql call with id 7, and yields its connection once the query runs."""
    message = tool_call("run_sql", 7, databaseId=box.id, sql=sql)
    if era == "modern":
        message, headers = modern(message)
    with contextlib.closing(web.begin("POST", "/mcp", message, headers)) as connection:
        wait_until(lambda: sleepers(home, box), "the query runs")
        yield connection


class Response:
    """An HTTP response, read to its end."""

    def __init__(self, response):
        self.status, self.headers = response.status, response.headers
        self.text = response.read().decode()

    def json(self):
        assert self.headers["Content-Type"] == "application/json"
        return json.loads(self.text)


class Web(Tools):
    """`pgsandbox serve`, on a free port unless the flags name one, and a client for it."""

    def __init__(self, home, flags, env, options):
        self.stderr = tempfile.TemporaryFile()
        self.process = home.start("serve", "--listen", "0", *flags, env=env, stderr=self.stderr,
                                  **options)
        banner = self.process.stdout.readline().decode()
        assert banner, self.errors()
        self.url = re.search(r"https?://\S+", banner)[0]
        self.address = urlsplit(self.url).hostname, urlsplit(self.url).port
        place = self.process.stdout.readline().decode().split(" is in ")[1].strip()
        if place.startswith("/"):
            with open(place) as file:
                self.token = file.read().strip()
        else:
            self.token = home.environment(env)[place].strip()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self.process, self.stderr:
            try:
                self.process.terminate()
                self.process.wait(TIMEOUT)
            finally:
                self.process.kill()
            check_stderr(self.errors())

    def errors(self):
        """What it has written to stderr so far."""
        with open(f"/proc/self/fd/{self.stderr.fileno()}", errors="replace") as file:
            return file.read()

    def workers(self, comm):
        return [pid for pid, name in descendants(self.process.pid).items() if name == comm]

    def connect(self):
        return socket.create_connection(self.address, TIMEOUT)

    def begin(self, method, path, body=None, headers=None):
        """Sends a request and returns its connection. A header whose value is None is left out."""
        connection = http.client.HTTPConnection(*self.address, timeout=TIMEOUT)
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json",
                   "Accept": "application/json, text/event-stream", **(headers or {})}
        connection.request(method, path,
                           json.dumps(body) if isinstance(body, (dict, list)) else body,
                           {name: value for name, value in headers.items() if value is not None})
        return connection

    def send(self, method, path, body=None, headers=None):
        with contextlib.closing(self.begin(method, path, body, headers)) as connection:
            return Response(connection.getresponse())

    def get(self, path, headers=None):
        return self.send("GET", path, None, headers)

    def post(self, message, headers=None):
        return self.send("POST", "/mcp", message, headers)

    def session(self, version="2025-11-25", capabilities=None):
        """Opens an MCP session, and returns the headers that later requests need."""
        response = self.post(rpc("initialize", {"protocolVersion": version,
                                                "capabilities": capabilities or {}}))
        assert response.json()["result"]["protocolVersion"] == version
        return {"Mcp-Session-Id": response.headers["Mcp-Session-Id"],
                "MCP-Protocol-Version": version}

    def request(self, method, params=None):
        return self.post(rpc(method, params)).json()

    def call(self, tool, **arguments):
        return envelope_of(self.post(tool_call(tool, **arguments)).json())
