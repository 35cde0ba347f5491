"""`pgsandbox serve` with TLS, and its probes among clients that stall, with TLS and without."""
import contextlib
import http.client
import json
import resource
import select
import socket
import ssl
import subprocess
import types
from pathlib import Path

import pytest

from support.certificates import make_certificate
from support.harness import TIMEOUT, Home, wait_until
from support.web import head, modern, rpc, sleepers

CONNECTIONS = 512


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """A private authority, and a certificate of it for 127.0.0.1 alone."""
    folder = tmp_path_factory.mktemp("tls")
    made = types.SimpleNamespace(folder=folder, ca=folder / "ca.pem", cert=folder / "server.pem")
    made.ca_key = make_certificate(made.ca, "authority")
    made.key = make_certificate(made.cert, "server", "-CA", made.ca, "-CAkey", made.ca_key,
                                "-addext", "subjectAltName=IP:127.0.0.1")
    made.flags = "--tls-cert", made.cert, f"--tls-key={made.key}"
    return made


def test_a_client_that_trusts_the_authority_is_served(shared_home, files):
    with shared_home.serve(*files.flags, "--repo-root", files.folder) as web, \
            Home(PGSANDBOX_URL=web.url, PGSANDBOX_TOKEN=web.token,
                 PGSANDBOX_CA_FILE=files.ca) as far:
        assert web.url.startswith("https://")
        for env, said in (({"PGSANDBOX_CA_FILE": None}, "is not trusted"),
                          ({"PGSANDBOX_URL": web.url.replace("127.0.0.1", "localhost")},
                           "is not trusted"),
                          ({"PGSANDBOX_CA_FILE": files.folder / "absent"}, "cannot read auth"),
                          ({"PGSANDBOX_URL": web.url.replace("https", "http")}, "https://")):
            assert said in json.dumps(far.envelope("list-profiles", env=env)["errors"])
        with far.mcp() as mcp, mcp.sandbox() as box:
            assert box.sql("SELECT repeat('x', 9000) AS x FROM generate_series(1, 20)")["rows"] == \
                [{"x": "x" * 9000}] * 20
            call = mcp.begin("run_sql", databaseId=box.id, sql="SELECT pg_sleep(600)")
            wait_until(lambda: sleepers(shared_home, box), "the query runs")
            mcp.cancel(call)
            wait_until(lambda: not sleepers(shared_home, box), "the query has ended")
            shown = json.dumps(box.call("run_repo_command", repoPath=str(files.folder),
                                        command=["cat", "ca.pem", "server.key"]))
            assert "BEGIN CERTIFICATE" in shown and "PRIVATE KEY" not in shown


def test_files_that_cannot_be_used_are_named(home, files):
    locked = files.folder / "locked"
    subprocess.run(["openssl", "pkey", "-in", files.key, "-aes128", "-passout", "pass:abcd",
                    "-out", locked], check=True)
    broken = files.folder / "broken"
    broken.write_text(files.cert.read_text()[:200])
    for cert, key, said in ((files.cert, files.ca_key, "do not match"),
                            (files.key, files.key, "holds no certificate"),
                            (files.cert, files.cert, "holds no private key"),
                            (files.cert, locked, "has a passphrase"),
                            (broken, files.key, "cannot use the certificate"),
                            (files.cert, "absent", "cannot read absent"),
                            (files.cert, None, "needs both"), ("", "", "needs both")):
        done = home.run("serve", "--listen", "0", "--tls-cert", cert,
                        *(() if key is None else ("--tls-key", key)))
        assert (done.returncode, done.stdout) == (1, "") and said in done.stderr, done.stderr


@pytest.mark.slow
def test_one_file_may_hold_both_and_old_versions_are_refused(home, files):
    both = files.folder / "both"
    both.write_text(files.key.read_text() + files.cert.read_text())
    with home.serve("--tls-cert", both, "--tls-key", both) as web:
        for version, works in ("-tls1_1", False), ("-tls1_2", True), ("-tls1_3", True):
            done = subprocess.run(["openssl", "s_client", version, "-cipher", "ALL:@SECLEVEL=0",
                                   "-connect", "%s:%d" % web.address], input=b"",
                                  capture_output=True, timeout=TIMEOUT)
            assert (done.returncode == 0) == works


def cpu_ticks(pid):
    return sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()[11:13]))


@pytest.mark.parametrize("tls", [True, False])
def test_probes_answer_among_stalled_clients(shared_home, files, tls):
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 2048)), hard))
    trust = ssl.create_default_context(cafile=files.ca)
    ping = json.dumps(modern(rpc("ping"))[0]).encode()

    def connect():
        plain = stack.enter_context(web.connect())
        return stack.enter_context(trust.wrap_socket(plain, server_hostname="127.0.0.1")) \
            if tls else plain

    def status(path):
        client = connect()
        client.sendall(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        response = http.client.HTTPResponse(client)
        response.begin()
        return response.status

    with shared_home.serve(*files.flags * tls) as web, contextlib.ExitStack() as stack:
        working = connect()
        working.sendall(head(web, len(ping)) + ping[:5])
        connect().sendall(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n")
        stalled = [stack.enter_context(web.connect()) for _ in range(CONNECTIONS + 100)]
        for client in stalled[::2]:
            client.sendall(b"\x16\x03\x01" if tls else b"GET /")
        assert [status(path) for path in ("/healthz", "/readyz")] == [200, 200]
        # Room was made by closing the oldest. Had they only timed out, all would be closed.
        assert stalled[1].recv(1, socket.MSG_DONTWAIT) in (b"", b"\x15")
        front, = web.workers("pgsb-front")
        before, newest = cpu_ticks(front), select.poll()
        newest.register(stalled[-1], select.POLLIN)
        assert not newest.poll(300)
        assert cpu_ticks(front) - before < 5, "stalled clients must cost no processor time"
        working.sendall(ping[5:])
        assert working.recv(8) == b"HTTP/1.1"
