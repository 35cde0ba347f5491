"""A machine and its neighbour, as two network namespaces that reach nothing but each other. The
machine has its own /etc/hosts and /etc/resolv.conf. Run as a program, this file holds them."""
import ctypes
import os
import socket
import subprocess
import sys

MACHINE, NEIGHBOUR = "192.0.2.1", "192.0.2.2"
CLONE_NEWNET = 0x40000000
libc = ctypes.CDLL(None, use_errno=True)


class Unavailable(Exception):
    pass


class Island:
    def __init__(self, hosts, resolv_conf):
        self.channel, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self.user = [] if os.geteuid() == 0 else ["--map-current-user", "--keep-caps"]
        with theirs:
            self.holder = subprocess.Popen(
                ["unshare", *self.user, "--net", "--mount", sys.executable, "-S", __file__, hosts,
                 resolv_conf], stdin=theirs, stderr=subprocess.PIPE, text=True,
                env={"PATH": "/usr/sbin:/sbin:/usr/bin:/bin"})
        if not self.channel.recv(1):
            self.channel.close()
            raise Unavailable(self.holder.communicate()[1].strip().splitlines()[-1])

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.channel.close()
        self.holder.communicate()

    def _socket(self, side, family, kind):
        self.channel.send(bytes([side, family, kind]))
        return socket.socket(fileno=socket.recv_fds(self.channel, 1, 1)[1][0])

    def on_machine(self, family=socket.AF_INET, kind=socket.SOCK_STREAM):
        return self._socket(0, family, kind)

    def on_neighbour(self, family=socket.AF_INET, kind=socket.SOCK_STREAM):
        return self._socket(1, family, kind)

    def enter(self):
        """For preexec_fn: moves this process onto the machine."""
        kinds = ["user"] * bool(self.user) + ["net", "mnt"]
        for fd in [os.open(f"/proc/{self.holder.pid}/ns/{kind}", os.O_RDONLY) for kind in kinds]:
            assert libc.setns(fd, 0) == 0


def run(*commands):
    for command in commands:
        subprocess.run(command.split(), check=True, close_fds=False)


def hold(hosts, resolv_conf):
    machine = os.open("/proc/self/ns/net", os.O_RDONLY)
    assert libc.unshare(CLONE_NEWNET) == 0
    sides = [machine, os.open("/proc/self/ns/net", os.O_RDONLY)]
    os.set_inheritable(machine, True)
    run(f"ip link add far type veth peer name near netns /proc/self/fd/{machine}")
    for side, device, address in ((1, "far", NEIGHBOUR), (0, "near", MACHINE)):
        assert libc.setns(sides[side], 0) == 0
        run("ip link set lo up", f"ip address add {address}/24 dev {device}",
            f"ip link set {device} up")
    for file, target in ((hosts, "/etc/hosts"), (resolv_conf, "/etc/resolv.conf")):
        subprocess.run(["mount", "--bind", file, target], check=True)
    channel = socket.socket(fileno=0)
    channel.send(b"!")
    while request := channel.recv(3):
        assert libc.setns(sides[request[0]], 0) == 0
        made = socket.socket(*request[1:])
        assert libc.setns(machine, 0) == 0  # before the answer, so that enter() finds us there
        with made:
            socket.send_fds(channel, [b"!"], [made.fileno()])


if __name__ == "__main__":
    hold(*sys.argv[1:])
