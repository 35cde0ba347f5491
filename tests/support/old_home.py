"""A home as PGSandbox 0.5.0 leaves it, made with real initdb, and what it must become."""
import base64
import contextlib
import ctypes
import ctypes.util
import hashlib
import json
import os
import random
import secrets
import shutil
import socket
import subprocess
import uuid
from pathlib import Path

import psycopg2
import pytest

from support.harness import BIN_DIR, IS_ROOT, MAJOR, Home, query

SOCKETS = Path("/tmp/pgsandbox-sockets")
AS_OWNER = {"user": "nobody", "group": 65534, "extra_groups": []} if IS_ROOT else {}
BASELINE_TABLES = """
CREATE TABLE pgsandbox_databases (
    database_id text PRIMARY KEY, profile_name text NOT NULL, database_name text NOT NULL UNIQUE,
    role_name text NOT NULL UNIQUE, role_password text NOT NULL, owner text, purpose text,
    labels jsonb NOT NULL DEFAULT '{}', created_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz NOT NULL, deleted_at timestamptz);
CREATE TABLE pgsandbox_events (
    event_id text PRIMARY KEY, profile_name text NOT NULL, database_id text NOT NULL,
    database_name text NOT NULL, role_name text, event_type text NOT NULL,
    details jsonb NOT NULL DEFAULT '{}', created_at timestamptz NOT NULL DEFAULT now())
"""
SANDBOX_ROWS = """SELECT database_id, profile_name, database_name, role_name, owner, purpose,
    labels::text, created_at, expires_at, deleted_at FROM pgsandbox_databases ORDER BY 1"""
EVENT_ROWS = "SELECT *, details::text FROM pgsandbox_events ORDER BY 1"
OPEN_DATABASES = """SELECT datname FROM pg_database
    WHERE datallowconn AND has_database_privilege('public', oid, 'CONNECT')"""


def encrypt_v1(admin_url, password):
    """What PGSandbox 0.5.0 stores, with bytes 0 to 11 as the nonce."""
    key = hashlib.sha256(b"pgsandbox sandbox role password v1\0" + admin_url.encode()).digest()
    nonce, plain, get_tag = bytes(range(12)), password.encode(), 0x10
    lib = ctypes.CDLL(ctypes.util.find_library("crypto"))
    lib.EVP_CIPHER_CTX_new.restype = lib.EVP_aes_256_gcm.restype = ctypes.c_void_p
    context, size = ctypes.c_void_p(lib.EVP_CIPHER_CTX_new()), ctypes.byref(ctypes.c_int())
    data, tag = ctypes.create_string_buffer(len(plain)), ctypes.create_string_buffer(16)
    lib.EVP_EncryptInit_ex(context, ctypes.c_void_p(lib.EVP_aes_256_gcm()), None, key, nonce)
    lib.EVP_EncryptUpdate(context, data, size, plain, len(plain))
    lib.EVP_EncryptFinal_ex(context, tag, size)
    lib.EVP_CIPHER_CTX_ctrl(context, get_tag, 16, tag)
    lib.EVP_CIPHER_CTX_free(context)
    return "v1:" + ":".join(base64.urlsafe_b64encode(part).decode().rstrip("=")
                            for part in (nonce, data.raw + tag.raw))


def free_port():
    """A port that neither a managed cluster nor the kernel will take while a server is down."""
    while True:
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind(("127.0.0.1", random.SystemRandom().randrange(20000, 32000)))
            return probe.getsockname()[1]


def run(program, *args, **options):
    subprocess.run([BIN_DIR / program, *args], check=True, env={"LC_ALL": "C"}, cwd="/",
                   stdout=subprocess.DEVNULL, **options)


def give_to_nobody(*paths):
    for path in paths if IS_ROOT else ():
        shutil.chown(path, "nobody", 65534)


class OldSandbox:
    def __init__(self, cluster, hint):
        self.cluster, self.id, self.password = cluster, str(uuid.uuid4()), secrets.token_hex(32)
        self.name = f"pgsandbox_{hint}_{self.id.replace('-', '')[:10]}"
        self.role = f"{self.name}_role"
        self.url = cluster.url(self.role, self.password, self.name)


class OldCluster:
    """A running cluster of 0.5.0. `like` is a stopped one to copy, to save an initdb."""

    def __init__(self, home, major=None, like=None):
        self.home, self.profile = home, f"local-pg{major}" if major else "local"
        self.record = home.state / f"local-postgres{f'-{major}' if major else ''}.json"
        self.dir = home.state / (f"postgres/versions/{major}" if major else "postgres")
        self.data, self.log = self.dir / "data", self.dir / "postgres.log"
        digest = hashlib.sha256(f"{home.state}\0{major or 'default'}".encode()).hexdigest()
        self.sockets = SOCKETS / f"{f'pg{major}' if major else 'default'}-{digest[:16]}"
        self.port = free_port()
        self.password = like.password if like else secrets.token_hex(32)
        self.admin_url = self.url("pgsandbox_admin", self.password, "postgres")
        self.sandboxes = []
        self._make_socket_directory()
        self.data.mkdir(0o700, parents=True)
        self.log.touch()
        self.log.chmod(0o644)
        for folder in self.data.parents:
            if folder.is_relative_to(home.path):
                folder.chmod(0o755)
        give_to_nobody(self.data, self.sockets)
        if like:
            subprocess.run(["cp", "-aT", like.data, self.data], check=True)
        else:
            self._initdb()
        self._write_settings()
        self.record.touch(0o600)
        self.record.write_text(json.dumps({
            "profileName": self.profile, "postgresVersion": str(MAJOR),
            "postgresBinDir": str(BIN_DIR), "adminUrl": self.admin_url, "host": "127.0.0.1",
            "port": self.port, "dataDir": str(self.data), "socketDir": str(self.sockets),
            "logFile": str(self.log)}, indent=2) + "\n")
        self.record.with_suffix(".lock").touch()
        self.start()

    def _make_socket_directory(self):
        """The parent is shared, and may be a real 0.5.0's: only our own folder is ever removed."""
        with contextlib.suppress(FileExistsError):
            SOCKETS.mkdir()
            SOCKETS.chmod(0o1777)
        if not os.access(SOCKETS, os.W_OK):
            pytest.skip(f"{SOCKETS} belongs to another user")
        self.sockets.mkdir(0o700)
        self.home.socket_dirs.append(self.sockets)

    def _initdb(self):
        password = self.dir / "password"
        password.write_text(self.password)
        give_to_nobody(password)
        run("initdb", "-D", self.data, "-U", "pgsandbox_admin", "--pwfile", password, "-E", "UTF8",
            "--auth-local=trust", "--auth-host=scram-sha-256", "--no-sync", **AS_OWNER)
        password.unlink()

    def _write_settings(self):
        path, begin = self.data / "postgresql.conf", "# BEGIN PGSandbox local runtime\n"
        path.write_text(f"{path.read_text().partition(begin)[0]}{begin}"
                        f"listen_addresses = '127.0.0.1'\nport = {self.port}\n"
                        f"unix_socket_directories = '{self.sockets}'\n"
                        "# END PGSandbox local runtime\n")

    def url(self, user, password, database, port=None):
        return (f"postgres://{user}:{password}@127.0.0.1:{port or self.port}/{database}"
                "?sslmode=disable")

    def start(self):
        with open(self.log, "ab") as log:
            subprocess.run([BIN_DIR / "pg_ctl", "start", "-w", "-D", self.data, "-o", "-F"],
                           check=True, env={"LC_ALL": "C"}, cwd="/", stdout=log, **AS_OWNER)

    def stop(self, mode="fast"):
        run("pg_ctl", "stop", "-w", "-D", self.data, "-m", mode, **AS_OWNER)

    def pid(self):
        with contextlib.suppress(FileNotFoundError, ValueError):
            return int((self.data / "postmaster.pid").read_text().split("\n")[0])

    def sql(self, sql, params=None, **overrides):
        return query(self.admin_url, sql, params, **overrides)

    def trusts_its_socket(self):
        with contextlib.suppress(psycopg2.OperationalError):
            return bool(query("", "SELECT 1", host=self.sockets, port=self.port,
                              user="pgsandbox_admin", dbname="postgres"))
        return False

    def sandbox(self, hint, stored=None, expires="4 hours", deleted=False):
        """`stored` turns the password into the value that the row holds."""
        s = OldSandbox(self, hint)
        self.sql(BASELINE_TABLES.replace("CREATE TABLE", "CREATE TABLE IF NOT EXISTS"))
        self.sql("""INSERT INTO pgsandbox_databases VALUES (%s, %s, %s, %s, %s, 'zoë', %s,
            '{"n": 12345678901234567890.10, "s": "\\"\\\\ :meta."}', now(), now() + %s,
            CASE WHEN %s THEN now() END)""",
                 [s.id, self.profile, s.name, s.role,
                  stored(s.password) if stored else encrypt_v1(self.admin_url, s.password), hint,
                  expires, deleted])
        self.add_events(s, 1)
        if not deleted:
            self.sql(f"CREATE ROLE {s.role} LOGIN PASSWORD %s", [s.password])
            self.sql(f"CREATE DATABASE {s.name} OWNER {s.role}")
            query(s.url, "CREATE TABLE kept AS SELECT %s::text AS id", [s.id])
            self.sandboxes.append(s)
        return s

    def add_events(self, s, count):
        self.sql("""INSERT INTO pgsandbox_events SELECT gen_random_uuid(), %s, %s, %s, %s,
            'create_database', jsonb_build_object('n', n) FROM generate_series(1, %s) n""",
                 [self.profile, s.id, s.name, s.role, count])

    def note_rows(self):
        self.rows = self.sql(SANDBOX_ROWS), self.sql(EVENT_ROWS)

    def is_adopted(self):
        return "formatVersion" in json.loads(self.record.read_text())

    def assert_adopted(self):
        """Nothing is lost since note_rows(), old URLs work, and every login needs a password."""
        assert self.is_adopted() and not self.trusts_its_socket()
        assert (self.sql(SANDBOX_ROWS, dbname="pgsandbox"),
                self.sql(EVENT_ROWS, dbname="pgsandbox")) == self.rows
        assert self.sql("SELECT 1 FROM pg_class WHERE relname IN "
                        "('pgsandbox_databases', 'pgsandbox_events')") == []
        assert self.sql(OPEN_DATABASES) == []
        assert self.sql("SELECT DISTINCT auth_method FROM pg_hba_file_rules "
                        "WHERE auth_method <> 'reject'") == [("scram-sha-256",)]
        assert self.sql("SHOW unix_socket_directories") == [("../run",)]
        assert "trust" in (self.data / "pg_hba.conf.old").read_text()
        for s in self.sandboxes:
            assert query(s.url, "SELECT id FROM kept") == [(s.id,)]
            assert s.password in self.home.ok("get_connection_string", databaseId=s.id,
                                              includeCredentials=True)["connectionString"]


class OldHome(Home):
    def __init__(self):
        super().__init__(PGSANDBOX_DURABLE=None)
        self.socket_dirs = []

    def __exit__(self, *_):
        super().__exit__()
        for path in self.socket_dirs:
            shutil.rmtree(path)

    def write(self, name, content):
        """A file in the state directory, with the modes of a usual umask."""
        path = self.state / name
        path.parent.mkdir(parents=True, exist_ok=True)
        (self.state / Path(name).parts[0]).chmod(0o755)
        path.write_text(json.dumps(content, indent=2) + "\n")
        return path


@contextlib.contextmanager
def blank_cluster():
    """A stopped cluster that has never been used, to pass to OldCluster as `like`."""
    with OldHome() as home:
        cluster = OldCluster(home)
        cluster.stop()
        yield cluster
