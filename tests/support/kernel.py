"""Inspects the processes that a test starts, and makes the kernel seem to lack features."""
import contextlib
import ctypes
import functools
import os
import socket
import subprocess
from pathlib import Path

import pytest

libc = ctypes.CDLL(None, use_errno=True)
libc.process_vm_readv.restype = ctypes.c_ssize_t
CLONE_NEWUSER = 0x10000000


class Span(ctypes.Structure):
    _fields_ = [("start", ctypes.c_void_p), ("length", ctypes.c_size_t)]


def status(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return {key: value.strip() for key, _, value in (line.partition(":") for line in lines)}


def memory_holds(pid, needles):
    """Returns the strings found in a process's writable memory, argv and environment included."""
    found = set()
    for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
        start, end = (int(address, 16) for address in line.split()[0].split("-"))
        if not line.split()[1].startswith("rw") or end - start > 1 << 27:  # sanitizers' shadow
            continue
        copy = ctypes.create_string_buffer(end - start)
        got = libc.process_vm_readv(pid, ctypes.byref(Span(ctypes.addressof(copy), len(copy))), 1,
                                    ctypes.byref(Span(start, len(copy))), 1, 0)
        assert got == len(copy), os.strerror(ctypes.get_errno())
        found.update(needle for needle in needles if needle.encode() in copy.raw)
    return found


def enter_user_namespace():
    """For preexec_fn. The namespace's owner may read even a process that forbids tracing."""
    uid, gid = os.geteuid(), os.getegid()
    if libc.unshare(CLONE_NEWUSER) != 0:
        raise OSError(ctypes.get_errno(), "unshare")
    Path("/proc/self/setgroups").write_text("deny")
    Path("/proc/self/uid_map").write_text(f"{uid} {uid} 1")
    Path("/proc/self/gid_map").write_text(f"{gid} {gid} 1")


def has_user_namespaces():
    with contextlib.suppress(subprocess.SubprocessError):
        return subprocess.run(["/bin/true"], preexec_fn=enter_user_namespace).returncode == 0
    return False


@functools.cache
def has_mount_namespaces():
    user = [] if os.geteuid() == 0 else ["--map-root-user"]
    return subprocess.run(["unshare", *user, "--pid", "--ipc", "--fork", "--mount-proc", "true"],
                          capture_output=True).returncode == 0


def landlock_abi():
    create_ruleset, query_version = 444, 1
    return max(libc.syscall(create_ruleset, None, ctypes.c_size_t(0), query_version), 0)


def failing(error, *syscalls):
    """A preexec_fn after which those system calls fail with that errno."""
    seccomp = ctypes.CDLL("libseccomp.so.2")
    seccomp.seccomp_init.restype = ctypes.c_void_p

    def install():
        context = ctypes.c_void_p(seccomp.seccomp_init(0x7fff0000))
        for name in syscalls:
            number = seccomp.seccomp_syscall_resolve_name(name.encode())
            assert seccomp.seccomp_rule_add(context, 0x50000 | error, number, 0) == 0
        assert seccomp.seccomp_load(context) == 0
    return install


def with_a_listener(keeper):
    """A preexec_fn that installs a filter with a listener, which stays open in `keeper`'s queue."""
    seccomp = ctypes.CDLL("libseccomp.so.2")
    seccomp.seccomp_init.restype = ctypes.c_void_p

    def install():
        context = ctypes.c_void_p(seccomp.seccomp_init(0x7fff0000))
        number = seccomp.seccomp_syscall_resolve_name(b"swapon")
        assert seccomp.seccomp_rule_add(context, 0x7fc00000, number, 0) == 0
        assert seccomp.seccomp_load(context) == 0
        socket.send_fds(keeper, [b"!"], [seccomp.seccomp_notify_fd(context)])
    return install


def readable():
    """Options that let this test read the memory of the server that it starts."""
    if os.geteuid() == 0:
        return {}
    if not has_user_namespaces():
        pytest.skip("reading a process that forbids tracing takes root or a user namespace")
    return {"preexec_fn": enter_user_namespace}
