"""A client that speaks Postgres's wire protocol by hand, and notes every answer.

Run as a program, with a file of expected transcripts, it holds each conversation with the server
at DATABASE_URL, and prints the answers that differ. It imports only the standard library, so that
it can be a repository's command.
"""
import base64
import hashlib
import hmac
import json
import os
import socket
import struct
import sys
import time
from urllib.parse import unquote, urlsplit


def message(kind, body=b""):
    return kind.encode() + struct.pack("!I", len(body) + 4) + body


def strings(*texts):
    return b"".join(text.encode() + b"\0" for text in texts)


def simple(sql):
    return message("Q", strings(sql))


def parse(sql, name=""):
    return message("P", strings(name, sql) + b"\0\0")


def bind(statement="", portal=""):
    return message("B", strings(portal, statement) + b"\0" * 6)


def execute(portal="", rows=0):
    return message("E", strings(portal) + struct.pack("!I", rows))


def extended(*statements):
    return b"".join(parse(sql) + bind() + message("D", b"P\0") + execute() for sql in statements)


SYNC, FLUSH, COPY_DONE = message("S"), message("H"), message("c")


class Client:
    def __init__(self, url, version=3 << 16, password=None, **settings):
        parts = urlsplit(url)
        self.address, self.transcript = (parts.hostname, parts.port), []
        self.socket = socket.create_connection(self.address, timeout=60)
        self.reader = self.socket.makefile("rb")
        settings = {"user": parts.username, "database": parts.path[1:], **settings}
        self.socket.sendall(message("", struct.pack("!I", version) + strings(
            *(word for pair in settings.items() for word in pair), "")))
        password = password or unquote(parts.password)
        while (answer := self.read())[0] not in "ZE":
            if answer[0] == "R":
                self.authenticate(answer[1][3], answer[1][4:], password)
            elif answer[0] == "K":
                self.key = answer[1]
        self.refusal = answer[1] if answer[0] == "E" else None

    def authenticate(self, step, data, password):
        first = b"n=,r=nonce"
        if step == 3:
            self.socket.sendall(message("p", strings(password)))
        elif step == 10:
            self.socket.sendall(message("p", strings("SCRAM-SHA-256") + struct.pack(
                "!I", len(first) + 3) + b"n,," + first))
        elif step == 11:
            nonce, salt, rounds = (part[2:] for part in data.split(b","))
            key = hmac.digest(hashlib.pbkdf2_hmac("sha256", password.encode(), base64.b64decode(
                salt), int(rounds)), b"Client Key", "sha256")
            last = b"c=biws,r=" + nonce
            mask = hmac.digest(hashlib.sha256(key).digest(), b",".join([first, data, last]),
                               "sha256")
            self.socket.sendall(message("p", last + b",p=" + base64.b64encode(
                bytes(a ^ b for a, b in zip(key, mask)))))

    def read(self):
        kind, size = struct.unpack("!cI", self.reader.read(5))
        return kind.decode(), self.reader.read(size - 4)

    def ask(self, request, until="Z"):
        """Sends a request, and notes the answers up to one of each type in `until`."""
        self.socket.sendall(request)
        while until:
            kind, body = self.read()
            until = until[kind == until[0]:]
            if kind in "EN":
                body = b" ".join(field for field in body.split(b"\0") if field[:1] in (b"C", b"P"))
            elif kind == "T":  # without the OIDs of tables
                body = body[:2] + body[2:].split(b"\0")[0]
            elif kind == "A":  # without the pid
                body = body[4:]
            if kind != "S":
                self.transcript.append(kind + " " + (
                    body.decode("latin1") if len(body) < 80 else hashlib.sha1(body).hexdigest()))
        return self

    def cancel(self):
        with socket.create_connection(self.address) as other:
            other.sendall(message("", struct.pack("!HH", 1234, 5678) + self.key))
            other.recv(1)

    def close(self):
        self.reader.close()
        self.socket.close()


def wait_for(url, event):
    other = Client(url)
    sql = simple(f"SELECT FROM pg_stat_activity WHERE usename = user AND wait_event = '{event}'")
    while "C SELECT 1\0" not in other.ask(sql).transcript:
        time.sleep(0.01)
    other.close()


def cancelled(c, url):
    c.ask(simple("INSERT INTO t VALUES (1); SELECT pg_sleep(600)"), "")
    wait_for(url, "PgSleep")
    c.cancel()
    c.ask(b"")


def blocked_by_another_connection(c, url):
    other = Client(url).ask(simple("BEGIN; LOCK t"))
    c.ask(simple("INSERT INTO t VALUES (1)"), "")
    wait_for(url, "relation")
    other.ask(simple("INSERT INTO t VALUES (2); COMMIT")).close()
    c.ask(b"")


def start_up(c, url):
    other = Client(url, 3 << 16 | 2, DateStyle="German, DMY", options="-c work_mem=7MB",
                   client_encoding="LATIN1", application_name="a b", search_path='"a\\ b"')
    c.transcript += other.ask(simple(
        "SELECT '2024-01-02'::date, chr(233); SHOW work_mem; SHOW application_name; "
        "SHOW search_path; SELECT chr(233)")).transcript
    other.close()
    for wrong in ({"password": "wrong"}, {"work_mem": "lots"}):
        other = Client(url, **wrong)
        c.transcript += [field.decode() for field in other.refusal.split(b"\0")
                         if field[:1] == b"C"]
        other.close()


def requests(*parts):
    """Each part is a simple query, or messages that end in a Sync, or (messages, until)."""
    def converse(c, url):
        for part in parts:
            c.ask(*((simple(part),) if isinstance(part, str) else
                    (part,) if isinstance(part, bytes) else part))
    return converse


ONE, TWO, BAD = "INSERT INTO t VALUES (1)", "INSERT INTO t VALUES (2)", "SELECT 1 / 0"
LATE = "INSERT INTO late VALUES (1), (1)"
CONCURRENTLY = "CREATE INDEX CONCURRENTLY ON t (n)"
COMMITS = f"DO $$ BEGIN {ONE}; COMMIT; {TWO}; END $$"
SERIALIZABLE = "SET TRANSACTION ISOLATION LEVEL SERIALIZABLE"
ISOLATION = "SHOW transaction_isolation"
SETTINGS = ("SELECT current_setting('search_path'), current_setting('statement_timeout'), "
            "current_setting('plan_cache_mode')")
COPY, ROWS = "COPY t FROM STDIN", message("d", b"1\n2\n")
CONVERSATIONS = {
    "empty": requests("", " -- nothing", ";;", extended("") + SYNC, SYNC),
    "several": requests(f"{ONE}; SELECT 'a;b'; /* ; */ {TWO};"),
    "several fail together": requests(f"{ONE}; {BAD}; {TWO}"),
    "commit among several": requests(f"BEGIN; {ONE}; COMMIT; {TWO}; {BAD}"),
    "begin takes over": requests(f"{ONE}; BEGIN; {TWO}", "ROLLBACK"),
    "syntax is checked first": requests(f"BEGIN; {ONE}; COMMIT; SELEC 2", "BEGIN",
                                        f"{TWO}; COMMIT; SELEC 2", "ROLLBACK"),
    "position": requests("SELECT 'é'; SELECT absent", "SELECT 1; \\d"),
    "savepoints": requests(f"{ONE}; SAVEPOINT s", f"{ONE}; COMMIT AND CHAIN",
                           f"BEGIN; SAVEPOINT s; {BAD}", ONE, f"ROLLBACK TO s; {TWO}; END"),
    "only in a block": requests("LOCK t", "LOCK t; SELECT 1", "DECLARE c CURSOR FOR TABLE t",
                                "DECLARE c BINARY CURSOR FOR SELECT 1; FETCH c"),
    "only outside": requests(CONCURRENTLY, "VACUUM t", f"SELECT 1; {CONCURRENTLY}", COMMITS,
                             f"SELECT 1; {COMMITS}", extended(CONCURRENTLY, "VACUUM t") + SYNC,
                             extended(ONE, CONCURRENTLY) + SYNC),
    "code commits in a pipeline": requests(extended(COMMITS, BAD) + SYNC),
    "a failed concurrent build": requests(ONE, ONE, "CREATE UNIQUE INDEX CONCURRENTLY ON t (n)",
                                          "SELECT count(*) FROM pg_index WHERE NOT indisvalid"),
    "deferred": requests(LATE, f"{ONE}; {LATE}", extended(LATE) + SYNC, f"BEGIN; {LATE}", "END"),
    "set transaction": requests(
        "BEGIN", SERIALIZABLE, ONE, "COMMIT AND CHAIN", "SET TRANSACTION DEFERRABLE", "END",
        f"{SERIALIZABLE}; {ISOLATION}", extended("BEGIN", SERIALIZABLE, ISOLATION, "END") + SYNC),
    "settings": requests("SET statement_timeout = '1min'; SET search_path = public, x", SETTINGS,
                         f"SET LOCAL search_path = y; SELECT 1; {SETTINGS}", SETTINGS),
    "strings": requests("SET standard_conforming_strings = off; SET escape_string_warning = off",
                        r"SELECT 'a\';b'; SELECT 2"),
    "pipeline": requests(
        extended(ONE, BAD, TWO) + SYNC,
        (extended(TWO) + SYNC + extended(BAD) + SYNC + extended(TWO) + SYNC, "ZZZ"),
        extended("BEGIN", ONE, "COMMIT", ONE, BAD) + SYNC),
    "the unnamed last": requests(
        parse("SELECT generate_series(1, 3)") + message("D", b"S\0") + SYNC,
        (bind() + execute(rows=2) + FLUSH, "s"), execute() + bind() + execute() + SYNC),
    "named": requests(parse(ONE, "s") + SYNC, bind("s", "p") + execute("p") + SYNC,
                      "DEALLOCATE ALL", bind("s") + execute() + SYNC, "DISCARD ALL", TWO),
    "copy": requests((simple(COPY), "G"), ROWS + COPY_DONE,
                     (simple(f"{COPY};\n{TWO}; COPY t TO STDOUT"), "G"), ROWS + COPY_DONE,
                     (extended(COPY) + SYNC, "G"), ROWS + COPY_DONE + SYNC,
                     (simple(COPY), "G"), ROWS + message("f", b"no\0"),
                     (simple(COPY), "G"), message("d", b"x\n") + ROWS + COPY_DONE),
    "much data": requests(f"SELECT repeat('{'x' * 2_000_000}', 2) FROM generate_series(1, 2)",
                          (simple(COPY), "G"),
                          message("d", b"0" * 99_999 + b"\n") * 30 + COPY_DONE),
    "notices": requests("LISTEN c", extended("NOTIFY c, 'x'") + SYNC,
                        "DO $$ BEGIN RAISE NOTICE 'n'; END $$"),
    "a function call": requests(message("F", struct.pack("!I", 1) + b"\0" * 6)),
    "cancel": cancelled,
    "two connections": blocked_by_another_connection,
    "start-up": start_up,
}


def hold_all(url):
    """Returns each conversation's transcript, which ends with the rows that it left."""
    transcripts = {}
    for name, converse in CONVERSATIONS.items():
        c = Client(url).ask(simple(
            "CREATE TABLE t (n int); CREATE TABLE late (n int UNIQUE INITIALLY DEFERRED)"))
        converse(c, url)
        transcripts[name] = c.ask(simple("TABLE t; DROP TABLE t, late")).transcript
        c.close()
    return transcripts


if __name__ == "__main__":
    with open(sys.argv[1]) as file:
        expected = json.load(file)
    for title, found in hold_all(os.environ["DATABASE_URL"]).items():
        if found != expected[title]:
            print(title, "\n expected", expected[title], "\n found   ", found)
    print(len(expected), "conversations")
