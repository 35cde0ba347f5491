"""Clients that call tools at random, and note what each answer promises."""
import contextlib
import json
import random
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from support.harness import TIMEOUT, check_stderr

# Other contents are a frozenset: the numbers in table t, and the roles that a superuser has made.
GONE, EMPTY = "gone", "empty"
MOST_SANDBOXES = 3


@dataclass
class Record:
    """A sandbox or template. A call without an answer leaves two contents possible."""
    possible: set
    id: str = ""
    port: int = 0  # of a dedicated sandbox, as its creation gave it
    url: str = ""  # of a dedicated sandbox, as it was first given
    snapshots: set = field(default_factory=set)
    touched: bool = True

    @property
    def contents(self):
        (only,) = self.possible
        return only


class Unanswered(Exception):
    """The call failed, or its server died."""


class OverMcp:
    def __init__(self, home):
        self.home, self.server = home, home.mcp()

    @property
    def pid(self):
        return self.server.process.pid

    def call(self, tool, **arguments):
        try:
            request = self.server.begin(tool, **arguments)
        except BrokenPipeError:
            return None
        while (line := self.server.next_line()) is not None and line.endswith(b"\n"):
            if (message := json.loads(line)).get("id") == request:
                return json.loads(message["result"]["content"][0]["text"])
        return None

    def close(self):
        self.server.__exit__()

    def replace(self):
        self.close()
        self.server = self.home.mcp()


class OverCli:
    def __init__(self, home):
        self.home, self.pid = home, 0

    def call(self, tool, **arguments):
        return self.run("tool", tool, "--input-file", "-", stdin=json.dumps(arguments))

    def run(self, *args, stdin=""):
        """Returns the JSON that the program printed, if any."""
        with self.home.start(*args, encoding="utf-8") as process:
            self.pid = process.pid
            try:
                out, err = process.communicate(stdin, timeout=TIMEOUT)
            finally:
                self.pid = 0
                process.kill()
        check_stderr(err)
        with contextlib.suppress(ValueError):
            return json.loads(out)


class Client:
    """Each has sandboxes and a template of its own, so it knows what they must hold.

    `kind` is the inputs with which it creates a sandbox, such as `superuser`.
    """

    def __init__(self, name, route, repo, seed, **kind):
        self.name, self.route, self.repo, self.kind = name, route, str(repo), kind
        self.random = random.Random(f"{seed} {name}")
        self.sandboxes, self.template = {}, Record({GONE}, touched=False)
        self.count, self.log = 0, []

    def ask(self, tool, **arguments):
        envelope = self.route.call(tool, **arguments)
        outcome = envelope and (envelope["errors"] or "ok")
        self.log.append(f"{self.name}: {tool} {arguments} -> {outcome}")
        if outcome != "ok":
            raise Unanswered(self.log[-1])
        return envelope["result"]

    def change(self, record, contents, tool, **arguments):
        record.possible.add(contents)
        record.touched = True
        result = self.ask(tool, **arguments)
        record.possible = {contents}
        return result

    def number(self):
        self.count += 1
        return self.count

    def live(self):
        return [record for record in self.sandboxes.values() if record.possible != {GONE}]

    def make(self, contents, tool, **arguments):
        hint = f"{self.name}{self.number()}"
        record = self.sandboxes[hint] = Record({GONE})
        made = self.change(record, contents, tool, nameHint=hint, **arguments)
        record.id = made["databaseId"]
        if made.get("dedicated"):
            record.port = urlsplit(made["connectionStringRedacted"]).port

    def insertion(self, box):
        """Two statements, so that half a script would show."""
        first, second = self.number(), self.number()
        before = frozenset() if box.contents == EMPTY else box.contents
        roles = {f"soak_{first}"} if self.kind.get("superuser") else set()
        return before | {first, second} | roles, (
            "BEGIN; CREATE TABLE IF NOT EXISTS t (n int PRIMARY KEY); "
            f"INSERT INTO t VALUES ({first}); {''.join(f'CREATE ROLE {r}; ' for r in roles)}"
            f"INSERT INTO t VALUES ({second}); COMMIT")

    def create(self, _):
        self.make(EMPTY, "create_database", **self.kind)

    def sql(self, box):
        after, sql = self.insertion(box)
        self.change(box, after, "run_sql", databaseId=box.id, sql=sql)

    def command(self, box):
        after, sql = self.insertion(box)
        self.change(box, after, "run_repo_command", databaseId=box.id, repoPath=self.repo,
                    command=["./write", sql])

    def with_database(self, _):
        """Once its command has written, a sandbox is either kept or due for deletion."""
        hint, keep = f"{self.name}{self.number()}", self.random.random() < 0.5
        copies = self.template.contents != GONE and self.random.random() < 0.5
        before = self.template.contents if copies else EMPTY
        after, sql = self.insertion(Record({before}))
        record = self.sandboxes[hint] = Record({GONE, before, after if keep else GONE})
        args = ["with-database", "--result-format", "json", "--name-hint", hint, "--repo-path",
                self.repo, "--cleanup", "keep" if keep else "always",
                *(["--template", self.name] if copies else []), "--", "./write", sql]
        report = self.route.run(*args)
        self.log.append(f"{self.name}: {args} -> {report}")
        if not report or report.get("status") not in ("succeeded", "retained"):
            raise Unanswered(self.log[-1])
        record.possible, record.id = {after if keep else GONE}, report["sandbox"]["databaseId"]

    def delete(self, box):
        self.change(box, GONE, "delete_database", databaseId=box.id)

    def fork(self, box):
        self.make(box.contents, "fork_database", databaseId=box.id)

    def reset(self, box):
        if self.template.contents == GONE or self.random.random() < 0.5:
            self.change(box, EMPTY, "reset_database", databaseId=box.id, empty=True)
        else:
            self.change(box, self.template.contents, "reset_database", databaseId=box.id,
                        templateName=self.name)

    def save_template(self, box):
        self.change(self.template, box.contents, "create_template_from_sandbox",
                    databaseId=box.id, templateName=self.name, replace=True)

    def use_template(self, box):
        if self.template.contents == GONE:
            self.save_template(box)
        else:
            self.make(self.template.contents, "create_sandbox_from_template",
                      templateName=self.name)

    def delete_template(self, _):
        self.change(self.template, GONE, "delete_template", templateName=self.name)

    def snapshot(self, box):
        name = f"s{self.number()}"
        box.touched = True
        self.ask("create_schema_snapshot", databaseId=box.id, snapshotName=name)
        box.snapshots.add(name)

    def check_migration(self, box):
        how = self.random.choice([
            {"sql": "CREATE TABLE u (n int)", "downSql": "DROP TABLE u"},
            {"command": ["./write", "CREATE TABLE u (n int)"], "repoPath": self.repo}])
        self.ask("check_migration", databaseId=box.id, **how)

    def cleanup(self, _):
        self.ask("cleanup_expired")

    def doctor(self, _):
        self.ask("doctor")

    STEPS = [create, sql, sql, sql, command, delete, fork, reset, save_template, use_template,
             delete_template, snapshot, check_migration, cleanup]

    def step(self, preferred=None):
        """Half of the steps are `preferred`, which starts the worker that is to be killed."""
        live = self.live()
        in_shell = self.kind and isinstance(self.route, OverCli)
        action = self.random.choice(self.STEPS + [Client.with_database] * (4 if in_shell else 0))
        if preferred and self.random.random() < 0.5:
            action = preferred
        if not live:
            action = Client.create
        elif len(live) > MOST_SANDBOXES:
            action = Client.delete
        action(self, self.random.choice(live) if live else None)
