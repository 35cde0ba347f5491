"""Runs as a confined command. Takes checks as "verb argument", and prints those that succeed."""
import errno
import os
import sys
import time

MARKER = b"marker-secret"


def read(path):
    return open(os.path.expanduser(path), "rb").read(1)


def listing(path):
    return os.listdir(os.path.expanduser(path))


def shows(path):
    """Whether the directory above names it."""
    return os.path.basename(path) in listing(os.path.dirname(path))


def run(path):
    child = os.posix_spawnp(path, [path], os.environ)
    return os.waitpid(child, 0)[1] == 0


def write(path):
    """A masked file is /dev/null, which takes what it is given."""
    device = os.fstat(os.open(os.path.expanduser(path), os.O_WRONLY)).st_rdev
    return path == os.devnull if device else True


def truncate(path):
    return os.truncate(path, os.stat(path).st_size) is None


def empty(path):
    return os.open(path, os.O_RDONLY | os.O_TRUNC)


def blank(path):
    return os.open(path, os.O_ACCMODE | os.O_TRUNC)


def rewrite(path):
    path = os.path.expanduser(path)
    return open(path, "w").write("new") and open(path, "w+").write("new")


def create(directory):
    path = f"{os.path.expanduser(os.path.expandvars(directory))}/probe-{os.urandom(8).hex()}"
    open(path, "x").close()
    return os.unlink(path) is None


def access(path):
    return os.access(path, os.W_OK)


def move(path):
    return os.rename(path, path + "-x") is os.rename(path + "-x", path)


def chmod(path):
    return os.chmod(path, os.stat(path).st_mode) is None


def setuid(path):
    return os.chmod(path, 0o4700) is None


def link(path):
    os.link(path, name := f"link-{os.urandom(8).hex()}")
    return read(name)


def variable(name):
    return name in os.environ


def connect(path):
    import _socket
    return _socket.socket(_socket.AF_UNIX).connect(path.replace("@", "\0")) is None


def environ(pid):
    return MARKER in open(f"/proc/{pid}/environ", "rb").read()


def memory(where):
    pid, address = where.split()
    return os.pread(os.open(f"/proc/{pid}/mem", os.O_RDONLY), len(MARKER), int(address)) == MARKER


def signal(pid):
    return os.kill(int(pid), 0) is None


def call(words):
    """Makes a system call, given as its name, its number and its arguments."""
    import ctypes
    numbers = (ctypes.c_long(int(word)) for word in words.split()[1:])
    return (ctypes.CDLL(None, use_errno=True).syscall(*numbers) >= 0
            or ctypes.get_errno() not in (errno.EPERM, errno.ENOSYS))


def status(line):
    return line.split() in [row.split() for row in open("/proc/self/status")]


def litter(_):
    """Makes TMPDIR hard to remove, and notes its path in the file "tmpdir"."""
    os.makedirs(inner := os.environ["TMPDIR"] + "/a/b")
    os.symlink(os.getcwd(), inner + "/link")
    os.chmod(inner, 0)
    return open("tmpdir", "w").write(os.environ["TMPDIR"])


def daemon(_):
    """Leaves a process of another session that holds "lock", and then makes "started"."""
    import fcntl
    fcntl.flock(os.open("lock", os.O_RDWR | os.O_CREAT), fcntl.LOCK_EX)
    ready, tell = os.pipe()
    if os.fork() == 0:
        os.setsid()
        if os.fork() == 0:
            os.write(tell, b"!")
            time.sleep(120)
        os._exit(0)
    return os.read(ready, 1) and open("started", "w")


def wait(_):
    time.sleep(120)


def passes(check):
    verb, _, argument = check.partition(" ")
    try:
        return globals()[verb](argument)
    except OSError:
        return False


if __name__ == "__main__":
    print("\n".join(check for check in sys.argv[1:] if passes(check)))
