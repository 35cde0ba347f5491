"""The choice of a tier, what each keeps from other processes, and older kernels."""
import ctypes
import errno
import json
import resource

import pytest

from support import kernel
from support.confinement import MARKER, OLD_KERNEL, Bench, each, listen, plant, program, warnings
from support.harness import Server


def mock_services(bench, stack):
    """Listens as Docker and the user bus would, in a directory that commands may read."""
    docker = listen(stack, bench.spare / "docker.sock")
    bus = listen(stack, bench.spare / "run/bus")
    bench.env.update(DOCKER_HOST=f"unix://{docker}", XDG_RUNTIME_DIR=bus.parent,
                     PGSANDBOX_EXEC_READ_PATHS=bench.spare)
    return docker, bus


def test_the_strongest_tier_is_the_default(bench):
    bench.pin("namespaces")
    del bench.env["PGSANDBOX_ISOLATION"]
    assert bench.expect()["result"]["isolation"] == "namespaces"


@pytest.mark.parametrize("syscall", ["mount", "mount_setattr", "move_mount", "pivot_root"])
@pytest.mark.sampled(1)
def test_it_falls_to_landlock_and_no_further(bench, syscall):
    bench.pin("landlock")
    del bench.env["PGSANDBOX_ISOLATION"]
    no_mounts = kernel.failing(errno.EPERM, syscall)
    envelope = bench.expect({"create ."}, each("read", bench.home.state / "local-postgres.json"),
                            preexec_fn=no_mounts)
    assert envelope["result"]["isolation"] == "landlock"
    for abi in (0, 1):
        bench.env["PGSANDBOX_LANDLOCK_ABI"] = abi
        message = bench.refusal(preexec_fn=no_mounts)["message"]
        assert "namespaces: cannot" in message and f"offers {abi}" in message
    del bench.env["PGSANDBOX_LANDLOCK_ABI"]
    bench.env["PGSANDBOX_ISOLATION"] = "namespaces"
    assert "landlock:" not in bench.refusal(preexec_fn=no_mounts)["message"]


def test_nested_protected_paths_do_not_use_up_the_mounts(bench):
    bench.pin("namespaces")
    del bench.env["PGSANDBOX_ISOLATION"]
    (bench.repo / ("d/" * 20)).mkdir(parents=True)
    plant(bench.repo / "n/.git/config",
          "".join(f"[include]\npath = ../../{'d/' * depth}\n" for depth in range(20, 0, -1)))
    assert bench.expect()["result"]["isolation"] == "namespaces"


def test_a_failure_of_the_plan_does_not_choose_a_weaker_tier(bench):
    """Each readable path takes a descriptor while the namespaces are built."""
    bench.pin("namespaces")
    del bench.env["PGSANDBOX_ISOLATION"]
    bench.env["PGSANDBOX_EXEC_READ_PATHS"] = ":".join(
        str(program(bench.spare / str(number))) for number in range(100))
    error = bench.refusal(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (90, 90)))
    assert "namespaces tier cannot be built" in error["message"]
    assert "PGSANDBOX_ISOLATION=landlock" in error["hint"]


def test_no_variable_switches_landlock_off(bench):
    def reported_abi(**options):
        done = bench.home.run("policy", "--json", env={"PGSANDBOX_LANDLOCK_ABI": 0}, **options)
        return json.loads(done.stdout)["landlock"]["abi"]

    bench.pin("landlock")
    assert reported_abi(executable=OLD_KERNEL) == 0
    assert reported_abi() == kernel.landlock_abi()


@pytest.mark.parametrize("abi", [0, 1, 2, 6])
@pytest.mark.sampled(4)
def test_older_kernels(bench, confined, abi, stack, bystander):
    if kernel.landlock_abi() < abi:
        pytest.skip(f"this kernel has no Landlock ABI {abi}")
    bench.env["PGSANDBOX_LANDLOCK_ABI"] = abi
    if confined == "landlock" and abi < 2:
        assert f"offers {abi}" in bench.refusal()["message"]
        return
    bench.give_away_repo()
    secret, outside = plant(bench.user / ".bashrc"), plant(bench.spare / "file")
    guarded = (each("read", secret, bench.home.state / "local-postgres.json") | bystander[1]
               | each("connect", *mock_services(bench, stack)) | {f"create {bench.spare}"}
               | {f"{verb} {outside}" for verb in ("write", "truncate", "empty", "blank")}
               | {f"connect {listen(stack, '@' + bench.base.name)}"})
    if abi >= 6 or confined == "namespaces":
        guarded.add(f"signal {bystander[0]}")
    bench.expect({"create .", "create $TMPDIR", "rewrite file", f"read {outside}"}, guarded)
    assert secret.read_text() == outside.read_text() == MARKER


def test_the_deny_list_holds_in_every_tier(bench, tier):
    """The arguments are such that a call which got through would do nothing."""
    number = ctypes.CDLL("libseccomp.so.2").seccomp_syscall_resolve_name

    def calls(*names, first=-1):
        return {f"call {name} {number(name.encode())} {first} 0 0 0 0 0" for name in names}

    plant(bench.repo / "program")
    bench.expect(
        calls("close") | each("status", "NoNewPrivs: 1", "CapEff: " + "0" * 16, "Seccomp: 2"),
        calls("ptrace", "process_vm_readv", "process_vm_writev", "pidfd_getfd", "kcmp", "bpf",
              "perf_event_open", "keyctl", "add_key", "mount", "umount2", "chroot", "open_tree",
              "setns", "unshare", "clone3", "io_uring_setup", "mount_setattr")
        | {"setuid program"})


def test_docker_and_the_bus_are_out_of_reach(bench, tier, stack):
    bench.expect_guarded(each("connect", *mock_services(bench, stack)))


def test_an_allowed_socket_opens_no_other(bench, confined, stack):
    docker, bus = mock_services(bench, stack)
    rootless = bench.env["PGSANDBOX_EXEC_SOCKETS"] = listen(stack, bus.parent / "docker.sock")
    others = docker, bus, listen(stack, bus.parent / "systemd/private")
    bench.expect(each("connect", rootless), each("connect", *others))
    bench.env["PGSANDBOX_LANDLOCK_ABI"] = 0 if confined == "namespaces" else 2
    bench.expect(each("connect", rootless), each("connect", *others))


def test_tmpdir_in_the_runtime_directory_does_not_open_the_bus(bench, stack):
    bench.pin("namespaces")
    _, bus = mock_services(bench, stack)
    bench.env.update(TMPDIR=bus.parent, PGSANDBOX_LANDLOCK_ABI=0)
    bench.expect({"create $TMPDIR"}, each("connect", bus))


@pytest.mark.slow
def test_a_server_whose_socket_is_in_the_runtime_directory_is_reached(home, stack):
    server = stack.enter_context(Server())
    server.path.chmod(0o711)
    home.env["PGSANDBOX_ADMIN_DATABASE_URL"] = f"{server.new_admin()}?host={server.path}"
    with home.sandbox() as db:
        bench = Bench(home, db)
        bench.pin("namespaces")
        bench.env["XDG_RUNTIME_DIR"] = server.path
        bench.expect(each("connect", server.path / f".s.PGSQL.{server.port}"))


@pytest.mark.slow
def test_a_passwordless_admin_is_warned_of(home):
    with Server(files={"pg_hba.conf": "host all all 127.0.0.1/32 trust\n"}) as server:
        home.env["PGSANDBOX_ADMIN_DATABASE_URL"] = server.url()
        bench = Bench(home, home.sandbox())
        bench.pin("landlock")
        assert "without a password" in warnings(bench.expect())
