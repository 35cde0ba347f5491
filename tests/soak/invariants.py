"""What must hold after any kill and a cleanup_expired. Each check yields what it finds wrong."""
import fnmatch
import functools
import os
from urllib.parse import urlsplit

import psycopg2
from soak.processes import segments, tree
from soak.workload import EMPTY, GONE
from support.harness import query

# One statement, so that rows and catalogs are of one moment, whatever a refill is doing.
SURVEY = """
SELECT (SELECT coalesce(json_agg(m), '[]') FROM pgsandbox_databases m WHERE deleted_at IS NULL),
       (SELECT json_object_agg(datname, json_build_object(
            'oid', oid::bigint, 'owner', pg_get_userbyid(datdba), 'acl', datacl,
            'open', datallowconn AND datconnlimit = -1,
            'public', has_database_privilege('public', oid, 'CONNECT'))) FROM pg_database),
       (SELECT json_object_agg(rolname, json_build_object(
            'oid', oid::bigint, 'login', rolcanlogin,
            'lent', rolbypassrls OR EXISTS (SELECT FROM pg_auth_members WHERE member = r.oid
                AND pg_get_userbyid(roleid) || '_role' <> rolname)))
        FROM pg_roles r WHERE rolname !~ '^pg_')
"""
OTHER_SESSIONS = """
SELECT pid, query FROM pg_stat_activity WHERE usename = current_user AND pid <> pg_backend_pid()
"""
BASE = "empty cluster"  # the cache that new dedicated sandboxes are copies of
ADMIN = "pgsandbox_admin"
CLUSTER_DATABASES = {"postgres", "template0", "template1", "pgsandbox"}
STANDING_FILES = ["local-postgres.json", "local-postgres.lock",
                  "cache/discovery.lock", "holds.lock", "locks/local/*",
                  "command-caches/*/originals"]
IDLE_SERVER = {"pgsandbox", "pgsb-front", "pgsb-admin", "pgsb-sql"}


def read_contents(ask):
    """`ask` runs SQL in the database."""
    try:
        roles = frozenset(name for name, in ask("SELECT rolname FROM pg_roles "
                                                "WHERE rolname ~ '^soak_[0-9]+$'"))
        try:
            return frozenset(n for n, in ask("SELECT n FROM t")) | roles
        except psycopg2.errors.UndefinedTable:
            return roles or EMPTY
    except psycopg2.OperationalError as error:
        return f"unreadable: {error}"


class Survey:
    def __init__(self, world):
        self.world, self.home = world, world.home
        ((self.rows, self.databases, self.roles),) = self.home.admin(SURVEY)
        self.ready = {row["purpose"]: row for row in self.rows if row["state"] == "ready"}
        self.records = {hint: record for client in world.clients
                        for hint, record in client.sandboxes.items()}

    def contents(self, database):
        return read_contents(functools.partial(self.home.admin, dbname=database))

    def url(self, database_id):
        """Asking for it starts a dedicated cluster that is down."""
        return self.world.ok("get_connection_string", databaseId=database_id,
                             includeCredentials=True)["connectionString"]

    @functools.cached_property
    def dedicated(self):
        """{hint: URL} of the dedicated sandboxes that are ready."""
        return {hint: self.url(row["database_id"])
                for hint, row in self.ready.items() if row["cluster"]}

    def observe(self, hint):
        if hint in self.dedicated:
            return read_contents(functools.partial(query, self.dedicated[hint]))
        row = self.ready.get(hint)
        return self.contents(row["database_name"]) if row else GONE


def acknowledged_is_there(s):
    """Each answered call's work is there, and no unanswered call has done only half of its."""
    for hint, record in s.records.items():
        if record.possible != {GONE} and (found := s.observe(hint)) not in record.possible:
            yield f"sandbox {hint} is {found}, not one of {record.possible}"


def dedicated_is_running(s):
    """A program that has only the URL makes no call that would start it."""
    running = s.world.processes.dedicated_postmasters().values()
    for hint, row in s.ready.items():
        if row["cluster"] and row["database_id"] not in running:
            yield f"sandbox {hint} is down"


def dedicated_keeps_its_url(s):
    for hint in s.dedicated.keys() & s.records.keys():
        url, record = s.dedicated[hint], s.records[hint]
        record.url = record.url or url
        if url != record.url or record.port not in (0, urlsplit(url).port):
            yield f"sandbox {hint} is at {url}, and was at {record.url}, on port {record.port}"


def dedicated_is_durable(s):
    for hint, url in s.dedicated.items():
        if query(url, "SHOW fsync") != [("on",)]:
            yield f"sandbox {hint} runs without fsync"


def deleted_is_gone(s):
    for hint, record in s.records.items():
        if record.possible == {GONE} and any(row["purpose"] == hint for row in s.rows):
            yield f"sandbox {hint} was deleted, and is still there"


def no_orphaned_database(s):
    known = {row["database_name"] for row in s.rows} | CLUSTER_DATABASES | set(s.world.strangers)
    for name in s.databases.keys() - known:
        yield f"database {name} has no row"
    for hint in s.ready.keys() - s.records.keys():
        yield f"nobody asked for sandbox {hint}"
    caches = [(row["purpose"], bool(row["cluster"])) for row in s.rows
              if row["state"] == "template"]
    for name, is_cluster in caches:
        if caches.count((name, is_cluster)) > 1 or not (
                name == BASE or (s.home.state / f"templates/local/{name}.json").exists()):
            yield f"a cache of {name} has no template"


def no_orphaned_role(s):
    names = {row["database_name"] for row in s.rows} | set(s.world.strangers)
    known = names | {f"{name}_role" for name in names}
    for name in s.roles.keys() - known - {ADMIN, "pgsandbox_confined"}:
        yield f"role {name} has no row"


def no_orphaned_file(s):
    allowed = STANDING_FILES + [f"schema-snapshots/local/{row['database_id']}/*.json"
                                for row in s.ready.values()]
    for folder, folders, files in os.walk(s.home.state):
        if folder == str(s.home.state):
            folders.remove("postgres")
        for name in files:
            path = os.path.relpath(f"{folder}/{name}", s.home.state)
            stem, ending = os.path.splitext(name)
            if not (any(fnmatch.fnmatch(path, pattern) for pattern in allowed) or
                    path.startswith("templates/") and ending in (".json", ".dump") and
                    {f"{stem}.json", f"{stem}.dump"} <= set(files)):
                yield f"{path} is left in the state directory"
    oids = {str(database["oid"]) for database in s.databases.values()}
    for name in set(os.listdir(s.home.state / "postgres/data/base")) - oids - {"pgsql_tmp"}:
        yield f"base/{name} belongs to no database"
    for name in os.listdir(s.world.tmp):
        yield f"{name} is left in TMPDIR"


def no_orphaned_cluster(s):
    folder = s.home.cluster_of("")
    ids = {row["database_id"] for row in s.rows if row["cluster"]}
    for name in set(os.listdir(folder) if folder.exists() else []) - ids:
        yield f"dedicated/{name} has no row"


def no_orphaned_segment(s):
    ended = s.world.processes.ended()
    for segment, creator in segments().items():
        if creator in ended:
            yield f"System V segment {segment} has outlived process {creator}"


def no_orphaned_process(s):
    allowed = set(tree(s.world.postmaster()))
    # One server for each of these. A cache is copied, and so must not run.
    may_run = {row["database_id"] for row in s.rows if row["state"] in ("ready", "spare")}
    for pid, cluster in s.world.processes.dedicated_postmasters().items():
        if cluster in may_run:
            may_run.remove(cluster)
            allowed |= set(tree(pid))
    allowed |= {pid for pid, name in tree(s.world.mcp.pid).items() if name in IDLE_SERVER}
    for pid, name in s.world.processes.members().items():
        if pid not in allowed:
            yield f"process {pid} ({name}) is left"
    for pid, sql in s.home.admin(
            "SELECT pid, query FROM pg_stat_activity WHERE backend_type = 'client backend' "
            "AND usename <> %s AND (state, application_name) <> ('idle', 'pgsandbox idle')",
            [ADMIN]):
        yield f"backend {pid} is left, at {sql}"
    for hint, url in s.dedicated.items():
        for pid, sql in query(url, OTHER_SESSIONS):
            yield f"backend {pid} of sandbox {hint} is left, at {sql}"


def nothing_is_half_made(s):
    for row in s.rows:
        name, state = row["database_name"], row["state"]
        database, role = s.databases.get(name), s.roles.get(row["role_name"])
        if state not in ("ready", "spare", "template"):
            yield f"{name} is still {state}"
        elif row["cluster"]:
            if not (s.home.cluster_of(row["database_id"]) / "data/PG_VERSION").exists():
                yield f"{name} is {state}, and has no data directory"
        elif not database or not role or database["public"] or role["lent"]:
            yield f"{name} is {state}, with the database {database} and the role {role}"
        elif state == "ready" and not (database["open"] and role["login"] and
                                       database["owner"] == row["role_name"]):
            yield f"{name} is ready, but not its role's to use: {database}, {role}"
    listed = {entry["databaseId"] for entry in s.world.ok("list_databases")["databases"]}
    if listed != {row["database_id"] for row in s.rows if row["state"] == "ready"}:
        yield f"list_databases shows {listed}, which are not the ready rows"


def describe_stranger(s, name):
    return s.databases.get(name), s.roles.get(f"{name}_role"), s.contents(name)


def strangers_are_untouched(s):
    for name, before in s.world.strangers.items():
        if (now := describe_stranger(s, name)) != before:
            yield f"{name} is not ours, and has changed from {before} to {now}"


CHECKS = [dedicated_is_running, acknowledged_is_there, dedicated_keeps_its_url,
          dedicated_is_durable, deleted_is_gone, no_orphaned_database, no_orphaned_role,
          no_orphaned_file, no_orphaned_cluster, no_orphaned_segment, no_orphaned_process,
          nothing_is_half_made, strangers_are_untouched]


def violations(world):
    """{check: what it found}"""
    survey = Survey(world)
    if down := list(dedicated_is_running(survey)):  # the other checks would start them
        return {dedicated_is_running.__name__: down}
    return {check.__name__: found for check in CHECKS if (found := list(check(survey)))}


def template_violation(world, client):
    """A template shows what it holds only in a copy."""
    template, found = client.template, GONE
    if client.name in [entry["templateName"] for entry in world.ok("list_templates")]:
        copy = world.ok("create_sandbox_from_template", templateName=client.name)
        found = read_contents(functools.partial(query, Survey(world).url(copy["databaseId"])))
        world.ok("delete_database", databaseId=copy["databaseId"])
    if found not in template.possible:
        return f"template {client.name} is {found}, not one of {template.possible}"
    template.possible, template.touched = {found}, False


def snapshot_violation(world, record):
    """It goes through the sandbox's own login, so it also shows that the password works."""
    listed = world.ok("list_schema_snapshots", databaseId=record.id)
    if missing := record.snapshots - {entry["snapshotName"] for entry in listed}:
        return f"sandbox {record.id} has lost the snapshots {missing}"
    world.ok("run_sql", databaseId=record.id, sql="SELECT 1")
    record.touched = False
