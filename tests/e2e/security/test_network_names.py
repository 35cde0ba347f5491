"""Host names and other machines, on an island of network namespaces with a mock name server."""
import contextlib
import json
import socket
import struct
import threading
from urllib.parse import quote

import pytest

from support.certificates import make_certificate
from support.harness import BIN_DIR, Server
from support.island import MACHINE, NEIGHBOUR, Island, Unavailable
from support.network import (CONFINED, CONTROLS, DOCKER, HOST, NAMESPACES, PROBE, USUAL, advice,
                             blocked, ways)
from support.relay import Relay

ZONE = {"registry.test", "secret.test", "cache.team.corp.test", "db.test"}  # all are NEIGHBOUR
PLAIN = f"nameserver {NEIGHBOUR}\n"
SEARCH = PLAIN + "search team.corp.test corp.test\n"


class NameServer:
    def __init__(self, made):
        self.socket, self.asked = made, set()
        made.bind((NEIGHBOUR, 53))
        threading.Thread(target=self._serve, daemon=True).start()

    def _serve(self):
        while True:
            query, client = self.socket.recvfrom(512)
            if not query:
                return self.socket.close()
            labels, at = [], 12
            while query[at]:
                labels.append(query[at + 1:at + 1 + query[at]].decode())
                at += 1 + query[at]
            name = ".".join(labels).lower()
            self.asked.add(name)
            found = name in ZONE and query[at + 2] == 1
            record = struct.pack("!3HIH", 0xc00c, 1, 1, 60, 4) + socket.inet_aton(NEIGHBOUR)
            header = struct.pack("!5H", 0x8180 if name in ZONE else 0x8183, 1, found, 0, 0)
            self.socket.sendto(query[:2] + header + query[12:at + 5] + record * found, client)

    def stop(self):
        with contextlib.suppress(OSError):  # it is not connected, but recvfrom() does return
            self.socket.shutdown(socket.SHUT_RD)


def relay(made, address, port):
    made.bind(address)
    made.listen()
    return Relay(lambda _: port, listener=made)


@pytest.fixture(scope="module")
def world(tmp_path_factory, server):
    """The sandboxes' server has the same address on the island as here."""
    folder = tmp_path_factory.mktemp("island")
    (folder / "hosts").write_text(f"127.0.0.1 localhost\n{NEIGHBOUR} listed.test\n")
    (folder / "resolv.conf").write_text(PLAIN)
    try:
        made = Island(folder / "hosts", folder / "resolv.conf")
    except Unavailable as why:
        pytest.skip(f"this process cannot make and join network namespaces: {why}")
    with made, relay(made.on_machine(), ("127.0.0.1", server.port), server.port):
        made.resolv_conf = folder / "resolv.conf"
        made.names = NameServer(made.on_neighbour(kind=socket.SOCK_DGRAM))
        yield made
        made.names.stop()


@pytest.fixture(autouse=True)
def island(world, net):
    net.first_step = world.enter
    world.resolv_conf.write_text(PLAIN)
    world.names.asked.clear()
    return world


@pytest.fixture
def remote(island, mock):
    return lambda: mock((NEIGHBOUR, 0), new_socket=island.on_neighbour)


@ways(NAMESPACES, DOCKER, also=CONFINED)
def test_only_allowed_names_are_looked_up_and_reached(net, island, remote):
    web, other = remote(), remote()
    outcomes, envelope = net.probe(expected := {
        f"name Registry.test {web.port}": "ok",
        f"name listed.test {web.port}": "ok",
        f"query udp {NEIGHBOUR} registry.test": NEIGHBOUR,
        f"query tcp {NEIGHBOUR} registry.test": NEIGHBOUR,
        f"name registry.test {other.port}": "EACCES",
        f"name secret.test {web.port}": "EACCES",
        f"name data.registry.test {web.port}": "EACCES",
        f"query udp {NEIGHBOUR} secret.test": "240.0.0.1",
        f"query tcp {NEIGHBOUR} secret.test": "240.0.0.1",
        f"query udp {NEIGHBOUR} registry.test 16": 0,
        f"udp sendmsg {NEIGHBOUR} 53": "EPIPE",
        "lookup app.localhost": ["127.0.0.1"],
        "lookup nothing.invalid": "EAI_NONAME",
    }, f"--allow-network=registry.test:{web.port},listed.test:{web.port}")
    assert outcomes == expected
    assert island.names.asked == {"registry.test"}
    assert (web.arrivals(), other.arrivals()) == (2, 0)
    assert set(blocked(envelope)) == {
        f"registry.test:{other.port}", f"secret.test:{web.port}", f"data.registry.test:{web.port}"}
    assert f"--allow-network secret.test:{web.port}" in advice(envelope)


@ways(HOST, also=CONTROLS)
def test_the_controls_reach_any_name(net, island, remote):
    net.expect({f"name secret.test {remote().port}": "ok"})
    assert island.names.asked == {"secret.test"}


def test_an_address_is_refused_and_allowed_as_such(net, island, remote):
    web = remote()
    check, place = f"tcp {NEIGHBOUR} {web.port}", f"{NEIGHBOUR}:{web.port}"
    assert blocked(net.expect({check: "EACCES"})) == {place: 1}
    net.expect({check: "ok"}, "--allow-network", place)
    assert web.arrivals() == 1 and island.names.asked == set()


def test_a_program_that_clears_its_environment_finds_names_too(net, remote):
    web = remote()
    done = net.with_database(
        ["env", "-i", *PROBE, f"name registry.test {web.port}", "name secret.test 5432"],
        f"--allow-network=registry.test:{web.port}")
    assert web.arrivals() == 1
    assert "connect to secret.test:5432. That looks like another Postgres" in done.stderr


@pytest.mark.sampled(1)
@pytest.mark.parametrize("ndots", [1, 5])
def test_search_domains_do_not_change_a_name(net, island, remote, ndots):
    island.resolv_conf.write_text(f"{SEARCH}options ndots:{ndots}\n")
    web = remote()
    refused = ["secret.test", "db", "db.corp.test", "db.staging.team.corp.test"]
    for allowed in ("cache", "cache.team.corp.test"):
        envelope = net.expect(
            {**{f"name {name} {web.port}": "ok" for name in ("registry.test", allowed, "cache")},
             **{f"name {name} 1": "EACCES" for name in refused}},
            f"--allow-network=registry.test:{web.port},{allowed}:{web.port}")
        assert list(blocked(envelope)) == [f"{name}:1" for name in refused]
    assert {name.split(".")[0] for name in island.names.asked} == {"registry", "cache"}


def reaches(made, host, port):
    with made:
        return made.connect_ex((host, port)) == 0


@ways(NAMESPACES, DOCKER, also=[*CONFINED, HOST])
def test_another_machine_reaches_only_a_published_port(net, island, way):
    places = ["0.0.0.0 0", "0.0.0.0 none", f"{MACHINE} 0", "0.0.0.0 3000", "0.0.0.0 3001"]
    with net.serving(places, "--allow-network", "0.0.0.0:3001") as ports:
        assert [reaches(island.on_neighbour(), MACHINE, port) for port in ports] == \
            [way.is_control] * 4 + [True]
        assert all(reaches(island.on_machine(), "127.0.0.1", port) for port in ports[3:])


@ways(NAMESPACES, also=USUAL)
def test_its_own_listener_by_the_machines_address(net, island, mock):
    stranger = mock(("0.0.0.0", 0), new_socket=island.on_machine)
    envelope = net.expect({f"own 0.0.0.0 {MACHINE}": "ok",
                           f"own {MACHINE} {MACHINE} 3000": "EACCES",
                           f"own {MACHINE} {MACHINE} 3001": "ok",
                           f"tcp {MACHINE} {stranger.port}": "EACCES"},
                          "--allow-network=0.0.0.0:3001")
    assert blocked(envelope) == {"0.0.0.0:3000": 1, f"{MACHINE}:{stranger.port}": 1}
    assert stranger.arrivals() == 0


@pytest.fixture(scope="module")
def secure(tmp_path_factory, world):
    certificate = tmp_path_factory.mktemp("tls") / "server.crt"
    key = make_certificate(certificate, "db.test")
    files = {"server.crt": certificate.read_text(), "server.key": key.read_text()}
    with Server(["ssl=on"], files) as made, \
            relay(world.on_neighbour(), (NEIGHBOUR, 5432), made.port):
        yield made, certificate.read_text()


@ways(NAMESPACES, also=[*USUAL, HOST])
def test_a_server_by_name_with_verified_tls(net, secure, way):
    server, certificate = secure
    authority = net.repo.with_suffix(".crt")
    authority.write_text(certificate)
    net.env["PGSANDBOX_ALLOWED_ADMIN_HOSTS"] = "db.test"
    net.env["PGSANDBOX_ADMIN_DATABASE_URL"] = server.new_admin().replace(
        f"127.0.0.1:{server.port}", "db.test") + \
        f"?sslmode=verify-full&sslrootcert={quote(str(authority))}"
    done = net.with_database(
        [BIN_DIR / "psql", "-XAtc", "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"],
        "--result-format", "json")
    result = json.loads(done.stdout)["command"]
    assert result["stdout"] == "t\n", done.stdout
    assert result["connected"] is (None if way.is_control else True)
