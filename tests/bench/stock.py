"""The same work without pgsandbox: libpq, a default cluster, and a connection for each step."""
import contextlib
import itertools
import subprocess
import time
from pathlib import Path

import psycopg2

from measure import since_ms, timed
from support.harness import BIN_DIR, Server, query

PASSWORD = "sandbox-secret"


class Stock(Server):
    def __init__(self):
        self.process = None
        self.names = (f"sandbox_{number}" for number in itertools.count())
        try:
            super().__init__(settings=["fsync=on"])  # initdb's default, which the tests turn off
            self.sql("CREATE TABLE sandboxes (name text PRIMARY KEY, password text, "
                     "expires_at timestamptz, deleted_at timestamptz)")
        except BaseException:
            if self.process:
                self.__exit__()
            raise

    def step(self, *statements: str) -> None:
        with contextlib.closing(psycopg2.connect(self.url())) as connection:
            connection.autocommit = True
            for statement in statements:
                connection.cursor().execute(statement)

    def login(self, name: str) -> str:
        return self.url(name, PASSWORD, name)

    def create(self, name: str) -> None:
        self.step(f"CREATE ROLE {name} LOGIN PASSWORD '{PASSWORD}'")
        self.step(f"CREATE DATABASE {name} OWNER {name} TEMPLATE template0",
                  f"REVOKE ALL ON DATABASE {name} FROM PUBLIC")
        self.step(f"INSERT INTO sandboxes VALUES ('{name}', '{PASSWORD}', now() + '4 hours')")

    def delete(self, name: str) -> None:
        self.step(f"SELECT * FROM sandboxes WHERE name = '{name}'")
        self.step(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
                  f"WHERE datname = '{name}'", f"DROP DATABASE {name}", f"DROP ROLE {name}")
        self.step(f"UPDATE sandboxes SET deleted_at = now() WHERE name = '{name}'")

    def sample(self, sql: str, expected: list, dump: Path | None = None) -> float:
        """Times a new sandbox. It must answer `sql` rightly to its own login, and is deleted."""
        name = next(self.names)
        ms = timed(lambda: self.create(name))
        if dump:
            ms += timed(lambda: subprocess.run(
                [BIN_DIR / "pg_restore", "--no-owner", "--no-acl", "--single-transaction",
                 "-d", self.login(name), dump], check=True))
        assert query(self.login(name), sql) == expected
        self.delete(name)
        return ms


class NewCluster(Server):
    """initdb, a start and createdb, each with its defaults, which together take `ms`."""

    DATABASE = "app"

    def __init__(self):
        self.path, self.env, self.settings = self._new_directory(), {"LC_ALL": "C"}, ["fsync=on"]
        self.data = self.path / "data"
        self._write(self.path / "password", self.PASSWORD)
        start = time.perf_counter()
        subprocess.run([BIN_DIR / "initdb", "-D", self.data, "-U", "postgres", "-E", "UTF8",
                        "-A", "scram-sha-256", "--pwfile", self.path / "password"],
                       check=True, capture_output=True, env=self.env, cwd="/", **self.as_owner)
        self.start()
        try:
            subprocess.run([BIN_DIR / "createdb", "--maintenance-db", self.url(), self.DATABASE],
                           check=True)
        except BaseException:
            self.__exit__()
            raise
        self.ms = since_ms(start)
