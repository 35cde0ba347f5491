"""What a command can connect to. Every target is the test's own, on loopback; the `host` tier and
the `any` network are the controls."""
import os
import socket
from socket import AF_INET, AF_INET6, SOCK_DGRAM, SOCK_RAW, SOCK_STREAM

import pytest

from support.network import (CONFINED, CONTROLS, DOCKER, HOST, NAMESPACES, OLD, USUAL, Way, advice,
                             blocked, has_ipv6, ways)


@ways(NAMESPACES, DOCKER, OLD, HOST, also=CONFINED + CONTROLS)
def test_other_services_are_out_of_reach(net, way, mock):
    hosts = ["127.0.0.1", "127.0.0.2"] + ["::1"] * has_ipv6()
    first = mock()
    port = first.port
    listeners = [mock((host, port)) for host in hosts[1:]]
    hosts += ["0.0.0.0"] + ["::ffff:127.0.0.1", "::"] * has_ipv6()
    udp = mock(kind=SOCK_DGRAM)
    refusals = {f"tcp {host} {port}": "EACCES" for host in hosts}
    refusals.update({f"udp {call} 127.0.0.1 {udp.port}": "EACCES" if call == "sendto" else "EPIPE"
                     for call in ("sendto", "sendmsg", "sendmmsg", "connect")})
    refusals.update({f"fast_open {call} {port}": "EPERM" for call in ("sendto", "sendmsg")})
    envelope = net.expect({"sandbox": "ok", **(dict.fromkeys(refusals, "ok") if way.is_control
                                               else refusals)})
    assert envelope["result"]["connected"] is True
    arrivals = sum(each.arrivals() for each in (first, udp, *listeners))
    assert arrivals == (len(refusals) if way.is_control else 0)
    assert blocked(envelope) == ({} if way.is_control else {
        f"127.0.0.1:{port}": 2 + has_ipv6(), f"127.0.0.2:{port}": 1,
        f"udp://127.0.0.1:{udp.port}": 1, **({f"[::1]:{port}": 2} if has_ipv6() else {})})


@ways(NAMESPACES, DOCKER, OLD, HOST, also=CONFINED)
def test_other_unix_sockets_are_out_of_reach(net, way, mock):
    outside, name = net.repo.with_suffix(".sock"), f"@pgsandbox-test-{os.getpid()}"
    streams = [mock(place) for place in (outside, net.repo / "theirs.sock", name)]
    datagrams = [mock(place, SOCK_DGRAM) for place in (net.repo.with_suffix(".log"), name)]
    (net.repo / "link").symlink_to(outside)
    checks = [f"unix {place}" for place in (f"../{outside.name}", "link", "theirs.sock", name)]
    checks += [f"datagram {how} {place}" for how in ("SOCK_DGRAM", "SOCK_RAW", "pair")
               for place in (f"../{net.repo.name}.log", name)]
    outcomes, envelope = net.probe(checks)
    assert {check for check in checks if outcomes[check] == "ok"} == \
        (set(checks) if way.is_control else set())
    assert sum(each.arrivals() for each in streams + datagrams) == len(checks) * way.is_control
    if not way.is_control:
        assert set(blocked(envelope)) >= {str(outside), str(net.repo / "theirs.sock"), name}
        assert f"{outside} in PGSANDBOX_EXEC_SOCKETS" in advice(envelope)


@ways(DOCKER, HOST, also=CONFINED + CONTROLS)
def test_no_other_kind_of_socket_or_route(net, way):
    """These only make a socket or set an option. What the kernel lacks fails in some other way."""
    mptcp, sctp, udp_lite, icmp = 262, 132, 136, 1
    vsock, rds, tipc, smc, packet = 40, 21, 30, 43, 17
    kinds = [(AF_INET, SOCK_STREAM, mptcp), (AF_INET6, SOCK_STREAM, mptcp),
             (AF_INET, SOCK_STREAM, sctp), (AF_INET, socket.SOCK_SEQPACKET, 0),
             (AF_INET, SOCK_DGRAM, udp_lite), (socket.AF_NETLINK, SOCK_RAW, 2),
             (vsock, SOCK_STREAM, 0), (rds, socket.SOCK_SEQPACKET, 0), (tipc, SOCK_DGRAM, 0),
             (smc, SOCK_STREAM, 0), (AF_INET, SOCK_RAW, icmp), (packet, SOCK_DGRAM, 0)]
    refusals = {"kind {:d} {:d} {:d}".format(*kind): "EACCES" for kind in kinds}
    ip_options, fast_open_connect, routing_header = "0 4", "6 30 01000000", "41 57"
    refusals.update({f"option {AF_INET:d} {ip_options}": "EPERM",
                     f"option {AF_INET:d} {fast_open_connect}": "EPERM"})
    if has_ipv6() and not way.is_control:  # a new kernel refuses this one itself
        refusals[f"option {AF_INET6:d} {routing_header}"] = "EPERM"
    outcomes, _ = net.probe([*refusals, "second_listener"])
    assert outcomes.pop("second_listener") == "EPERM"
    if way.is_control:
        assert [check for check in refusals if outcomes[check] == refusals[check]] == []
    else:
        assert outcomes == refusals


@ways(OLD, also=[*USUAL, Way("landlock", docker=True, abi=3), HOST])
def test_another_thread_cannot_change_what_was_checked(net, way, mock):
    """Below ABI 4, Landlock does not stand behind the broker."""
    allowed, other, third = mock(), mock(), mock()
    outcomes, _ = net.probe([f"flip_address {allowed.port} {other.port}",
                             f"flip_descriptor {third.port}"],
                            "--allow-network", f"127.0.0.1:{allowed.port}")
    assert allowed.arrivals() > 0
    assert (other.arrivals() > 0, third.arrivals() > 0) == (way.is_control, way.is_control)
    assert way.is_control or "EACCES" in outcomes[f"flip_address {allowed.port} {other.port}"]


@ways(NAMESPACES, DOCKER, also=CONFINED)
def test_its_own_listeners_work_and_leave_no_noise(net):
    checks = ["own 127.0.0.1 127.0.0.1", "own 0.0.0.0 127.0.0.2", "own 0.0.0.0 0.0.0.0",
              "own_without_blocking", "own_from_threads", "await_own_server",
              "own_unix own.sock", "own_unix $TMPDIR/own.sock", "own_unix packets SOCK_SEQPACKET",
              f"own_unix @pgsandbox-test-{os.getpid()}", "full_backlog AF_UNIX"]
    if has_ipv6():
        checks += ["own ::1 ::1", "own :: ::1", "own :: 127.0.0.1", "own 0.0.0.0 ::ffff:127.0.0.1"]
    envelope = net.expect(dict.fromkeys(checks, "ok"))
    assert blocked(envelope) == {} and envelope["result"]["connected"] is False
    assert "not allowed" not in str(envelope["warnings"])


@pytest.mark.slow  # TCP tries again only after a second
@ways(*USUAL)
def test_a_full_tcp_backlog_holds_up_only_its_client(net):
    net.expect({"full_backlog AF_INET": "ok"})


@ways(NAMESPACES, also=CONFINED)
def test_listening_on_a_strangers_port_does_not_open_it(net, mock):
    stranger = mock()
    envelope = net.expect({f"listen 127.0.0.2 {stranger.port}": "ok",
                           f"tcp 127.0.0.2 {stranger.port}": "ok",
                           f"tcp 127.0.0.1 {stranger.port}": "EACCES",
                           f"tcp 0.0.0.0 {stranger.port}": "EACCES"})
    assert stranger.arrivals() == 0 and blocked(envelope) == {f"127.0.0.1:{stranger.port}": 2}


@ways(NAMESPACES, also=CONFINED)
def test_a_dev_server_is_reached_on_loopback(net):
    places = {"127.0.0.1 0": "127.0.0.1", "0.0.0.0 0": "127.0.0.1",
              **({":: 0": "::1", "::1 0": "::1"} if has_ipv6() else {})}
    with net.serving(places) as ports:
        for host, port in zip(places.values(), ports):
            with socket.create_connection((host, port)) as browser:
                assert browser.getpeername()[1] == port
