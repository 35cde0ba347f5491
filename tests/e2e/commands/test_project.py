"""prepare_for_repo: project.json, and the version that a repository's containers use."""
import json
import os
import re
import stat

import pytest

from cases.compose import CASES, compose
from support.harness import IS_ROOT

MIGRATE = ["npm", "run", "migrate"]
PROJECT = ".pgsandbox/project.json"


class Repo:
    def __init__(self, home, path):
        self.home, self.path, self.config = home, path, path / PROJECT

    def write(self, name, text):
        path = self.path / name
        path.parent.mkdir(exist_ok=True, parents=True)
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return path

    def call(self, **arguments):
        return self.home.call("prepare_for_repo", repoPath=str(self.path), **arguments)

    def prepare(self, **arguments):
        """The result and the warnings."""
        envelope = self.call(migrationCommand=MIGRATE, **arguments)
        assert envelope["ok"], envelope
        return envelope["result"], envelope["warnings"]

    def version(self, **arguments):
        result, warnings = self.prepare(**arguments)
        assert warnings == []
        return result["postgresVersion"], result["postgresVersionSource"]

    def refusal(self, code="invalid_project_config", **arguments):
        error = self.home.error("prepare_for_repo", repoPath=str(self.path), **arguments)
        assert error["code"] == code, error
        return error["message"]

    def stored(self):
        return json.loads(self.config.read_text())


@pytest.fixture
def repo(home):
    (home.path / "app").mkdir()
    return Repo(home, (home.path / "app").resolve())


def test_stores_commands_and_names_the_sandbox(client, repo):
    with client.sandbox() as db:
        envelope = db.call("prepare_for_repo", repoPath=str(repo.path), migrationCommand=MIGRATE)
        target = db.ok("get_connection_string")["connectionStringRedacted"]
    assert envelope["result"] == {
        "repoPath": str(repo.path), "postgresVersion": None, "postgresVersionSource": None,
        "configPath": str(repo.config), "sandboxTarget": target, "actionNeeded": None,
        "migrationCommandConfigured": True, "seedCommandConfigured": False}
    assert envelope["detailHandles"] == [{"type": "repo-config"}]
    assert envelope["changedObjects"] is None
    stored = repo.stored()
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", stored.pop("preparedAt"))
    assert stored == {"migrationCommand": MIGRATE, "databaseUrlEnv": "DATABASE_URL"}


def test_flags_and_a_relative_path(repo):
    envelope = repo.home.envelope("prepare-for-repo", "--repo-path", "app", "--seed-command",
                                  "make", "--seed-command", "seed", "--database-url-env", "DB")
    assert envelope["warnings"] == [envelope["result"]["actionNeeded"]]
    assert (repo.stored()["seedCommand"], repo.stored()["databaseUrlEnv"]) == (
        ["make", "seed"], "DB")


def test_keeps_the_mode_and_all_that_was_not_supplied(repo):
    kept = {"seedCommand": ["a/b"], "databaseUrlEnv": "DB", "ours": {"é": [10**30, None, '"//']}}
    repo.write(PROJECT, json.dumps({**kept, "migrationCommand": "wrong"})).chmod(0o660)
    result, warnings = repo.prepare(databaseUrlScheme="postgresql+psycopg2")
    assert result["seedCommandConfigured"] and warnings == []
    assert repo.stored().items() >= {**kept, "migrationCommand": MIGRATE,
                                     "databaseUrlScheme": "postgresql+psycopg2"}.items()
    assert stat.S_IMODE(repo.config.stat().st_mode) == 0o660
    assert os.listdir(repo.config.parent) == ["project.json"]


def test_calls_at_once_lose_nothing(repo):
    values = {"migrationCommand": MIGRATE, "seedCommand": ["seed"], "databaseUrlEnv": "DB",
              "databaseUrlScheme": "postgres", "postgresVersion": "16"}
    with repo.home.mcp() as mcp:
        calls = [mcp.begin("prepare_for_repo", repoPath=str(repo.path), **{key: value})
                 for key, value in values.items()]
        assert all(mcp.finish(call)["ok"] for call in calls)
    assert repo.stored().items() >= values.items()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_reads_a_hand_written_file(repo, encoding):
    text = '{\r\n // ours\r\n "postgresVersion": 16.4, /* x */ "seedCommand": ["sé",],\r\n}\r\n'
    repo.write(PROJECT, text.encode(encoding))
    result, (warning,) = repo.prepare()
    assert result["postgresVersion"] == "16" and "comments" in warning
    assert repo.stored()["seedCommand"] == ["sé"]


@pytest.mark.parametrize("member", [
    b'"a": nope', b'"a": "\xe9"', b'"x": 2', b'"seedCommand": "make seed"', b'"seedCommand": [1]',
    b'"seedCommand": ["a\\u0000"]', b'"databaseUrlEnv": "PATH"', b'"databaseUrlScheme": "a://"',
    b'"postgresVersion": "latest"'])
def test_leaves_alone_what_it_cannot_understand(repo, member):
    text = b'{\n"x": 1,\n' + member + b"\n}"
    repo.write(PROJECT, text)
    assert "line 3" in repo.refusal(migrationCommand=MIGRATE)
    assert repo.config.read_bytes() == text


@pytest.mark.parametrize("code, arguments", [
    ("unsafe_command", {"migrationCommand": ["bash", "-c", "x"]}),
    ("unclear_command", {"seedCommand": ["a", ""]}),
    ("invalid_env_alias", {"databaseUrlEnv": "PGHOST"}),
    ("invalid_arguments", {"postgresVersion": "new"})])
def test_bad_inputs_write_nothing(repo, code, arguments):
    repo.refusal(code, **arguments)
    assert os.listdir(repo.path) == []


def test_needs_a_directory_that_is_not_home(repo):
    Repo(repo.home, repo.path / "absent").refusal("repo_not_found")
    assert "home directory" in Repo(repo.home, repo.home.path).refusal()
    assert not (repo.home.path / ".pgsandbox").exists()


@pytest.mark.parametrize("link, target", [(".pgsandbox", ""), (PROJECT, "project.json")])
def test_follows_no_link_to_the_config(repo, link, target):
    secret = Repo(repo.home, repo.home.path).write("private/project.json", '{"key": "marker"}')
    (repo.path / link).parent.mkdir(exist_ok=True)
    (repo.path / link).symlink_to(secret.parent / target)
    assert "link" in repo.refusal()
    assert (repo.path / link).is_symlink() and secret.read_text() == '{"key": "marker"}'


@pytest.mark.skipif(not IS_ROOT, reason="only root can act as another user")
def test_root_acts_as_the_owner(repo):
    repo.write("compose.yaml", compose("postgres:16")).chmod(0o600)
    os.chown(repo.path, 65534, 65534)
    result, (warning,) = repo.prepare()
    assert result["postgresVersion"] is None and "Permission denied" in warning
    assert repo.config.stat().st_uid == repo.config.parent.stat().st_uid == 65534


@pytest.mark.sampled(8)
@pytest.mark.parametrize("image, major", [
    ("postgres:16.4-alpine3.20", "16"), ("Docker.io/library/postgres:15@sha256:00", "15"),
    ("localhost:5000/postgres:14", "14"), ("public.ecr.aws/docker/library/postgres:17", "17"),
    ("postgres:${V:-16}-alpine", "16"), ("postgres:${V-15}", "15"),
    ("${IMAGE:-postgres:${V:-14}}", "14"), ("${REGISTRY}/postgres:13", "13"),
    ("pgvector/pgvector:0.8.0-pg17", "17"), ("postgis/postgis:16-3.4", "16"),
    ("timescale/timescaledb:2.14.2-pg15", "15"), ("timescale/timescaledb:2.14.2", None),
    ("postgres", None), ("postgres:latest", None),
    ("postgres@sha256:16", None), ("postgrest/postgrest:12", None),
    ("supabase/postgres:15.1.0.117", "15"), ("bitnami/postgresql:16.4.0-debian-12-r9", "16"),
    ("cimg/postgres:14.10-postgis", "14"), ("ghcr.io/cloudnative-pg/postgresql:17.2", "17"),
    ("ghcr.io/immich-app/postgres:14-vectorchord0.4.3", "14"), ("postgres:18beta1", "18"),
    ("quay.io/sclorg/postgresql-15-c9s", "15"), ("citusdata/citus:12.1-pg15", "15"),
    ("citusdata/citus:13.0", None), ("acme/postgres:2.1", None), ("acme/postgres:14fe3a9", None),
    ("supabase/postgres-meta:v0.84.2", None), ("prometheuscommunity/postgres-exporter:15", None)])
def test_images(repo, image, major):
    repo.write("docker-compose.yml", compose(image))
    assert repo.version() == (major, major and "docker-compose.yml services.db.image")


def test_sources_in_order(repo):
    repo.write(".devcontainer/devcontainer.json", '{ // dev\n"a": [{"image": "postgres:13"},]}')
    assert repo.version() == ("13", ".devcontainer/devcontainer.json a.0.image")
    repo.write("docker-compose.yaml", compose("postgres:13"))
    assert repo.version() == ("13", "docker-compose.yaml services.db.image")
    (repo.path / ".devcontainer/devcontainer.json").unlink()
    repo.write("docker-compose.yaml", compose("postgres:14"))
    assert repo.version() == ("14", "docker-compose.yaml services.db.image")
    repo.write("compose.yaml", compose("postgres:15"))
    assert repo.version() == ("15", "compose.yaml services.db.image")
    assert repo.version(postgresVersion="16") == ("16", "input postgresVersion")
    assert repo.version() == ("16", f"{PROJECT} postgresVersion")


@pytest.mark.parametrize("service, major", [
    ("*a", "14"), ("{<<: *a}", "14"), ("{<<: [*b, *a]}", "15"), ("{image: *i}", "15"),
    ("{<<: *a, image: 'postgres:16'}", "16"), ("{image: 'postgres:16', <<: *a}", "16")])
def test_anchors_and_merge_keys(repo, service, major):
    repo.write("compose.yml", "x-a: &a\n  image: postgres:14\nx-b: &b\n  image: &i postgres:15\n"
                              f"services:\n  db: {service}\n")
    assert repo.version() == (major, "compose.yml services.db.image")


def test_services_that_disagree(repo):
    repo.write("compose.yml", compose("postgres:16") + "  old:\n    image: postgres:13\n")
    result, (warning,) = repo.prepare()
    assert result["postgresVersion"] is None
    assert "16 at compose.yml services.db.image, but 13 at compose.yml services.old" in warning


@pytest.mark.sampled(8)
@pytest.mark.parametrize("case", CASES)
def test_the_version_is_the_one_that_compose_would_run(repo, case):
    files, environment, major, source = CASES[case]
    for name, text in files.items():
        repo.write(name, text)
    repo.home.env.update(environment)
    assert repo.version() == (major, source and f"{source}.image")


@pytest.mark.parametrize("encoding, end", [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"),
                                           ("latin-1", "\r")])
def test_an_env_file_as_editors_save_it(repo, encoding, end):
    repo.write("compose.yml", compose("postgres:${PG:-15}"))
    repo.write(".env", f"PASSWORD=sécret{end}PG=17{end}".encode(encoding))
    assert repo.version()[0] == "17"


def test_an_env_file_may_be_a_link_to_a_shared_one(repo):
    repo.write("compose.yml", compose("postgres:${PG:-15}"))
    (repo.home.path / "shared").write_text("PG=17")
    (repo.path / ".env").symlink_to("../shared")
    assert repo.version()[0] == "17"


SECRET = "hunter2"
DOUBTS = {
    "unset": ({"compose.yml": compose("postgres:${PG}")}, "variables in postgres:${PG}"),
    "required": ({"compose.yml": compose("postgres:${PG:?16}")}, "give no major"),
    "whole image unset": ({"compose.yml": compose("${POSTGRES_IMAGE}")}, "give no major"),
    "not a version": ({"compose.yml": compose("postgres:${KEY:-15}")}, "give no major"),
    "from the environment": ({"compose.yml": compose("postgres:${TAG:-15}")}, "give no major"),
    "withheld": ({"compose.yml": compose("postgres:${HIDDEN:-15}")}, "may be a secret"),
    "withheld from .env": ({"compose.yml": compose("postgres:${PG:-15}"),
                            ".env": "PG=${HIDDEN:-16}"}, "may be a secret"),
    "withheld image": ({"compose.yml": compose("${HIDDEN:-postgres:15}")}, "may be a secret"),
    "withheld image of any kind": ({"compose.yml": compose("${HIDDEN}")}, "may be a secret"),
    "sidecar": ({"compose.yml": compose("postgres:latest") + "  backup: {image: 'postgres:13'}"},
                "13 at compose.yml services.backup.image, but no major at compose.yml services.db"),
    "sidecar first": ({"compose.yml": compose("postgres:13") + "  main: {image: postgres}"},
                      "no major at compose.yml services.main"),
    "devcontainer overrides": (
        {"compose.yml": compose("postgres:15"), ".devcontainer/dc.yml": compose("postgres:17"),
         ".devcontainer/devcontainer.json": '{"dockerComposeFile": ["../compose.yml", "dc.yml"]}'},
        "15 at compose.yml services.db.image, but 17 at .devcontainer/dc.yml"),
    "two devcontainers": ({".devcontainer/a/devcontainer.json": '{"image": "postgres:15"}',
                           ".devcontainer/b/devcontainer.json": '{"image": "postgres:17"}'},
                          "but 17 at .devcontainer/b/devcontainer.json"),
    "too many devcontainers": ({f".devcontainer/{n}/devcontainer.json": "{}" for n in range(33)},
                               "over 32 devcontainers"),
    "broken .env": ({"compose.yml": compose("postgres:${PG:-15}"), ".env": f'A="{SECRET}\nPG=17'},
                    "quote is never closed"),
    "growing .env": ({"compose.yml": compose("postgres:${A:-15}"),
                      ".env": f"A={SECRET}\n" + "A=$A$A\n" * 1000}, "give no major"),
    "broken override": ({"compose.yml": compose("postgres:15"), "compose.override.yml": "a: ["},
                        "compose.override.yml"),
    "missing file": ({"compose.yml": compose("postgres:15"), ".env": f"COMPOSE_FILE={SECRET}"},
                     "COMPOSE_FILE: there is no such file"),
    "missing include": ({"compose.yml": "include: ['${KEY}.yml']"}, "${KEY}.yml: there is no"),
    "outside": ({"compose.yml": "include: [../db.yml]", "../db.yml": compose("postgres:15")},
                "outside the repository"),
    "circle of includes": ({"compose.yml": "include: [compose.yml, compose.yml]"}, "circle"),
    "circle of extends": ({"compose.yml": "services: {db: {extends: db}}"}, "circle"),
    ".env as YAML": ({"compose.yml": "include: [.env]", ".env": f"A: *{SECRET}"}, "no anchor"),
}


@pytest.mark.sampled(8)
@pytest.mark.parametrize("case", DOUBTS)
def test_doubt_is_named_without_any_value(repo, case):
    files, reason = DOUBTS[case]
    for name, text in {".env": f"KEY={SECRET}", **files}.items():
        repo.write(name, text)
    repo.home.env.update(TAG=SECRET, HIDDEN=SECRET)
    envelope = repo.call(migrationCommand=MIGRATE)
    assert envelope["result"]["postgresVersion"] is None
    assert reason in envelope["warnings"][0] and SECRET not in json.dumps(envelope)


BAD_COMPOSE = {
    "line 2": "a: 1\n\tb: 2\n",
    "no anchor": "a: &a [*a]",
    "too deeply": "[" * 100000,
    "too many anchors": "- &a [x]\n" + "- &a [*a]\n" * 20000,
    "expand too far": "a0: &a0 [x]\n" + "".join(
        f"a{i + 1}: &a{i + 1} [{f'*a{i},' * 9}]\n" for i in range(30)),
    "1 MiB": "#" * (2**20 + 1),
    "not a regular file": None,
}


@pytest.mark.parametrize("problem", BAD_COMPOSE)
def test_a_bad_compose_file_is_a_warning(repo, problem):
    if BAD_COMPOSE[problem]:
        repo.write("compose.yaml", BAD_COMPOSE[problem])
    else:
        os.mkfifo(repo.path / "compose.yaml")
    repo.write("compose.yml", compose("postgres:16"))
    result, (warning,) = repo.prepare()
    assert result["postgresVersion"] == "16"
    assert "compose.yaml" in warning and problem in warning
