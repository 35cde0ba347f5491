"""Runs a command beside a mock model, which has a coding agent make a fixed list of tool calls.

    unshare --net python3 mock_model.py FOLDER STEPS COMMAND...

STEPS is a JSON list of {"shell": TEXT} and {"tool": NAME, "arguments": {...}}. FOLDER gets the
mock's authority.pem, and then report.json: the agent's first request, and its result for each step.

The mock speaks the streaming forms of OpenAI's Responses, Anthropic's Messages and Google's
generateContent. Like a real model it has TLS and a name, since agents look up names in different
ways. It refuses to start in a network namespace that has more than loopback.
"""
import ctypes
import http.server
import json
import socket
import ssl
import subprocess
import sys
import threading
from pathlib import Path

HOST = "model.test"
URL = f"https://{HOST}"
KEY = "made-up-key"
SHELLS = {"exec_command": lambda text: {"cmd": text, "yield_time_ms": 30000},
          "Bash": lambda text: {"command": text},
          "run_shell_command": lambda text: {"command": text},
          "bash": lambda text: {"command": text, "description": "A step"}}
CLONE_NEWNS, PR_CAP_AMBIENT, PR_CAP_AMBIENT_CLEAR_ALL = 0x20000, 47, 4
libc = ctypes.CDLL(None)


class Responses:
    @staticmethod
    def tools(request):
        return [{"name": tool.get("name", ""),
                 **({"namespace": group["name"]} if tool is not group else {})}
                for group in request.get("tools", []) for tool in group.get("tools", [group])]

    @staticmethod
    def results(request):
        return [item["output"] for item in request["input"]
                if item.get("type") == "function_call_output"]

    @staticmethod
    def events(number, tool, arguments):
        item = ({"type": "function_call", "call_id": f"call_{number}", **tool,
                 "arguments": json.dumps(arguments)} if tool else
                {"type": "message", "role": "assistant",
                 "content": [{"type": "output_text", "text": "Finished."}]})
        return [{"type": "response.output_item.done", "item": item},
                {"type": "response.completed", "response": {"id": f"response_{number}"}}]


class Messages:
    @staticmethod
    def tools(request):
        return [{"name": tool["name"]} for tool in request.get("tools", [])]

    @staticmethod
    def results(request):
        return [part.get("content") for message in request["messages"]
                for part in message["content"]
                if isinstance(part, dict) and part["type"] == "tool_result"]

    @staticmethod
    def events(number, tool, arguments):
        usage = {"input_tokens": 1, "output_tokens": 1}
        block, delta = (({"type": "tool_use", "id": f"toolu_{number}", "input": {}, **tool},
                         {"type": "input_json_delta", "partial_json": json.dumps(arguments)})
                        if tool else
                        ({"type": "text", "text": ""}, {"type": "text_delta", "text": "Finished."}))
        return [{"type": "message_start",
                 "message": {"id": f"msg_{number}", "type": "message", "role": "assistant",
                             "model": "mock", "content": [], "usage": usage}},
                {"type": "content_block_start", "index": 0, "content_block": block},
                {"type": "content_block_delta", "index": 0, "delta": delta},
                {"type": "content_block_stop", "index": 0},
                {"type": "message_delta", "usage": usage,
                 "delta": {"stop_reason": "tool_use" if tool else "end_turn"}},
                {"type": "message_stop"}]


class GenerateContent:
    @staticmethod
    def tools(request):
        return [{"name": tool["name"]} for group in request.get("tools", [])
                for tool in group.get("functionDeclarations", [])]

    @staticmethod
    def results(request):
        return [part["functionResponse"]["response"] for content in request["contents"]
                for part in content["parts"] if "functionResponse" in part]

    @staticmethod
    def events(number, tool, arguments):
        part = {"functionCall": {**tool, "args": arguments}} if tool else {"text": "Finished."}
        return [{"candidates": [{"content": {"role": "model", "parts": [part]},
                                 "finishReason": "STOP"}]}]


APIS = {"/responses": Responses, "/messages": Messages, ":streamGenerateContent": GenerateContent}


def choose_call(step, tools):
    """The agent's own tool for a step, and its arguments; or None twice if it offers none."""
    for tool in tools:
        if "shell" in step and tool["name"] in SHELLS:
            return tool, SHELLS[tool["name"]](step["shell"])
        if "tool" in step and tool["name"].endswith(step["tool"]):
            return tool, step["arguments"]
    return None, None


class Handler(http.server.BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        path, steps, report = self.path.partition("?")[0], self.server.steps, self.server.report
        api = next((api for end, api in APIS.items() if path.endswith(end)), None)
        if not api or KEY not in str(self.headers):
            return self.send_error(401 if api else 404)
        request = json.loads(body)
        tools, results = api.tools(request), api.results(request)
        if tools:  # a request without any asks for a title or the like
            report.setdefault("firstRequest", request)
            report["results"] = [json.dumps(result) for result in results]
        step = steps[len(results)] if len(results) < len(steps) else {}
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in api.events(len(results), *choose_call(step, tools)):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())


def serve_names(server):
    """Gives HOST the address 127.0.0.1, and answers every other question with no record."""
    ours = b"".join(bytes([len(label)]) + label for label in HOST.encode().split(b".")) + b"\0\0\1"
    record = bytes.fromhex("c00c 0001 0001 0000003c 0004 7f000001")
    while True:
        query, client = server.recvfrom(512)
        question = query[12:query.index(0, 12) + 5]
        count = int(question.startswith(ours))
        server.sendto(query[:2] + bytes([0x81, 0x80, 0, 1, 0, count, 0, 0, 0, 0]) + question +
                      record * count, client)


def run(command, folder):
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True,
                   env={"PATH": "/usr/sbin:/sbin:/usr/bin:/bin"})


def make_tls(folder):
    new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    run(f"{new} -subj /CN=authority -keyout authority.key -out authority.pem", folder)
    run(f"{new} -subj /CN={HOST} -keyout model.key -out model.pem -CA authority.pem "
        f"-CAkey authority.key -addext subjectAltName=DNS:{HOST} "
        "-addext basicConstraints=CA:false", folder)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "model.pem", folder / "model.key")
    return context


def main(folder, steps, command):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "there is more than loopback"
    assert libc.unshare(CLONE_NEWNS) == 0
    run("mount --make-rprivate /", folder)
    (folder / "resolv.conf").write_text("nameserver 127.0.0.1\n")
    run("mount --bind resolv.conf /etc/resolv.conf", folder)
    run("ip link set lo up", folder)
    names = socket.socket(type=socket.SOCK_DGRAM)
    names.bind(("127.0.0.1", 53))
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 443), Handler)
    server.socket = make_tls(folder).wrap_socket(server.socket, server_side=True)
    server.steps, server.report = steps, {"results": []}
    threading.Thread(target=serve_names, args=[names], daemon=True).start()
    threading.Thread(target=server.serve_forever, daemon=True).start()
    # An ordinary user got capabilities from unshare, which the command must not inherit.
    assert libc.prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0) == 0
    status = subprocess.run(command).returncode
    (folder / "report.json").write_text(json.dumps(server.report))
    return status


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), json.loads(sys.argv[2]), sys.argv[3:]))
