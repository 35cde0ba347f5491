"""A command for the tests of the network. It runs each argument, "verb word ...", and prints the
outcomes as JSON: what the verb returned, "ok" if that was nothing, or the name of an errno."""
import ctypes
import errno
import json
import os
import select
import socket
import struct
import sys
import threading
from socket import AF_INET, AF_INET6, AF_UNIX, SOCK_DGRAM, SOCK_STREAM

libc = ctypes.CDLL(None, use_errno=True)
kept = []


def checked(result):
    if result < 0:
        raise OSError(ctypes.get_errno(), "")


def family_of(host):
    return AF_INET6 if ":" in host else AF_INET


def packed(host, port):
    return struct.pack("=H", AF_INET) + struct.pack("!H", int(port)) + socket.inet_aton(host) + \
        bytes(8)


def new_listener(host, port=0, backlog=128):
    server = socket.socket(family_of(host))
    server.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    server.bind((host, int(port)))
    server.listen(backlog)
    return server


def exchange(client, server):
    with client, server.accept()[0] as accepted:
        client.send(b"!")
        assert accepted.recv(1) == b"!"


def tcp(host, port):
    with socket.socket(family_of(host)) as client:
        client.connect((host, int(port)))


def name(host, port):
    socket.create_connection((host, int(port))).close()


def unix(path, kind="SOCK_STREAM"):
    with socket.socket(AF_UNIX, getattr(socket, kind)) as client:
        client.connect(os.path.expandvars(path).replace("@", "\0"))


def sandbox():
    host, port = os.environ["PGHOST"], os.environ["PGPORT"]
    return unix(f"{host}/.s.PGSQL.{port}") if host[0] == "/" else name(host, port)


def udp(call, host, port):
    client = socket.socket(family_of(host), SOCK_DGRAM)
    if call == "sendto":
        client.sendto(b"!", (host, int(port)))
    elif call == "sendmsg":
        client.sendmsg([b"!"], [], 0, (host, int(port)))
    elif call == "sendmmsg":
        address = ctypes.create_string_buffer(packed(host, port))
        message = struct.pack("PIPNPNi0PI0P", ctypes.addressof(address), 16, 0, 0, 0, 0, 0, 0)
        checked(libc.sendmmsg(client.fileno(), ctypes.create_string_buffer(message), 1, 0))
    else:
        for _ in range(2):  # undoing a connection must not let it send either
            libc.connect(client.fileno(), bytes(16), 16)
            client.connect((host, int(port)))
        os.write(client.fileno(), b"!")


def datagram(how, path):
    client = socket.socketpair(AF_UNIX, SOCK_DGRAM)[0] if how == "pair" else \
        socket.socket(AF_UNIX, getattr(socket, how))
    client.sendmsg([b"!"], [], 0, path.replace("@", "\0"))


def kind(*numbers):
    socket.socket(*map(int, numbers)).close()


def fast_open(call, port):
    client, address = socket.socket(), ("127.0.0.1", int(port))
    if call == "sendto":
        client.sendto(b"!", socket.MSG_FASTOPEN, address)
    else:
        client.sendmsg([b"!"], [], socket.MSG_FASTOPEN, address)


def option(family, level, number, value=""):
    with socket.socket(int(family)) as client:
        client.setsockopt(int(level), int(number), bytes.fromhex(value))


def second_listener():
    number = ctypes.CDLL("libseccomp.so.2").seccomp_syscall_resolve_name(b"seccomp")
    set_filter, new_listener = 1, 8
    checked(libc.syscall(number, set_filter, new_listener, None))


def while_flipping(flip, attempt):
    """Returns the outcomes that 200 attempts had, while another thread kept flipping."""
    def keep_flipping():
        while not done:
            flip()
    done, flipper = False, threading.Thread(target=keep_flipping)
    sys.setswitchinterval(1e-4)
    flipper.start()
    seen = {outcome(attempt) for _ in range(200)}
    done = True
    flipper.join()
    return sorted(seen)


def flip_address(allowed, other):
    both = [packed("127.0.0.1", port) for port in (allowed, other)]
    address = ctypes.create_string_buffer(both[0])

    def flip():
        both.reverse()
        address.raw = both[0]
        os.sched_yield()

    def attempt():
        with socket.socket() as client:
            checked(libc.connect(client.fileno(), address, 16))
    return while_flipping(flip, attempt)


def flip_descriptor(port):
    """A UDP socket may connect anywhere, so this tries to pass a TCP one off as that."""
    both = [socket.socket(AF_INET, SOCK_DGRAM), socket.socket()]
    number = os.dup(both[0].fileno())

    def flip():
        both.reverse()
        os.dup2(both[0].fileno(), number)
        os.sched_yield()
    return while_flipping(
        flip, lambda: checked(libc.connect(number, packed("127.0.0.1", port), 16)))


def listen(host, port):
    kept.append(new_listener(host, port))


def own(bound, target, port=0):
    with new_listener(bound, port) as server:
        client = socket.socket(family_of(target))
        client.connect((target, server.getsockname()[1]))
        exchange(client, server)


def own_without_blocking():
    with new_listener("127.0.0.1") as server:
        client = socket.socket()
        client.setblocking(False)
        assert client.connect_ex(server.getsockname()) in (0, errno.EINPROGRESS)
        select.select([], [client], [])
        assert client.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR) == 0
        assert not os.get_blocking(client.fileno()) and not client.get_inheritable()
        exchange(client, server)


def own_unix(path, kind="SOCK_STREAM"):
    path, kind = os.path.expandvars(path).replace("@", "\0"), getattr(socket, kind)
    with socket.socket(AF_UNIX, kind) as server:
        server.bind(path)
        server.listen()
        client = socket.socket(AF_UNIX, kind)
        client.connect(path)
        exchange(client, server)


def own_from_threads():
    failures = []
    threads = [threading.Thread(target=lambda: failures.append(outcome(own, "0.0.0.0", "0.0.0.0")))
               for _ in range(20)]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, threads))
    assert failures == ["ok"] * 20


def full_backlog(family):
    """A client that waits holds up no other, and one that does not block is told to wait."""
    family = getattr(socket, family)
    server, first, second, hasty = (socket.socket(family) for _ in range(4))
    server.bind("full.sock" if family == AF_UNIX else ("127.0.0.1", 0))
    server.listen(0)
    first.connect(server.getsockname())
    hasty.setblocking(False)
    assert hasty.connect_ex(server.getsockname()) in (errno.EAGAIN, errno.EINPROGRESS)
    hasty.close()
    waiting = threading.Thread(target=second.connect, args=[server.getsockname()])
    waiting.start()
    for _ in range(5):
        own("127.0.0.1", "127.0.0.1")
    assert waiting.is_alive()
    exchange(first, server)
    waiting.join()
    exchange(second, server)


def await_own_server():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    assert outcome(tcp, "127.0.0.1", port) == "ECONNREFUSED"
    own("127.0.0.1", "127.0.0.1", port)
    assert outcome(tcp, "127.0.0.1", port) == "ECONNREFUSED"  # and for it to stop
    for path in ("late.sock", ".s.PGSQL.5432"):
        assert outcome(unix, path) == "ENOENT"
        own_unix(path)
    assert outcome(unix, "late.sock") == "ECONNREFUSED"


def serve(host, port):
    """Listens until its input ends, and prints the port first. Port "none" skips bind()."""
    server = socket.socket(family_of(host))
    if port != "none":
        server.bind((host, int(port)))
    server.listen()
    kept.append(server)
    print(server.getsockname()[1], flush=True)


def wait():
    sys.stdin.read()


def lookup(host):
    try:
        return sorted({each[4][0] for each in socket.getaddrinfo(host, 0)})
    except socket.gaierror as error:
        return "EAI_NONAME" if error.errno == socket.EAI_NONAME else str(error)


def query(transport, server, host, record_type="1"):
    """Asks as Go's resolver does, on a connected socket. Returns the last address, or the RCODE."""
    labels = b"".join(bytes([len(label)]) + label.encode() for label in host.split("."))
    message = struct.pack("!6H", 7, 0x100, 1, 0, 0, 0) + labels + \
        struct.pack("!BHH", 0, int(record_type), 1)
    with socket.socket(AF_INET, SOCK_DGRAM if transport == "udp" else SOCK_STREAM) as client:
        client.setblocking(False)
        client.connect_ex((server, 53))
        select.select([], [client], [])
        prefix = b"" if transport == "udp" else struct.pack("!H", len(message))
        os.write(client.fileno(), prefix + message)
        select.select([client], [], [])
        reply = os.read(client.fileno(), 1232)[len(prefix):]
    return socket.inet_ntoa(reply[-4:]) if reply[7] else reply[3] & 15


def outcome(verb, *words):
    try:
        result = verb(*words)
    except OSError as error:
        return errno.errorcode.get(error.errno, str(error))
    return "ok" if result is None else result


if __name__ == "__main__":
    print(json.dumps({check: outcome(globals()[check.split(" ")[0]], *check.split(" ")[1:])
                      for check in sys.argv[1:]}))
