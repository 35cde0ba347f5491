"""A subset's `where` is a caller's SQL on a source, and must be no way round the source's rules."""
import json

import pytest

from support.harness import Sandbox, Server, wait_until

pytestmark = pytest.mark.halved

SCHEMA = """
CREATE TABLE people (id int PRIMARY KEY, email text, date text, joined date, nick text,
                     size int GENERATED ALWAYS AS (length(email)) STORED);
INSERT INTO people VALUES (1, 'zed@planted.example', 'planted', '2020-01-02', 'a'),
                          (2, 'amy@planted.example', 'planted', '2021-01-02', 'it''s');
CREATE TABLE visits (person int REFERENCES people, page text);
INSERT INTO visits VALUES (1, 'planted'), (2, 'planted');
CREATE TABLE logins (email text PRIMARY KEY, id int);
INSERT INTO logins VALUES ('zed@planted.example', 1), ('amy@planted.example', 2);
CREATE TABLE keys (login text REFERENCES logins);
INSERT INTO keys SELECT email FROM logins;
CREATE TABLE tips (author int REFERENCES people, about int REFERENCES people);
CREATE TABLE calls (person int REFERENCES people);
CREATE TABLE secret_calls () INHERITS (calls);
INSERT INTO tips VALUES (2, 1), (1, 2);
INSERT INTO calls VALUES (2);
INSERT INTO secret_calls VALUES (2);
CREATE TABLE homes (town text) PARTITION BY HASH (town);
CREATE TABLE homes_0 PARTITION OF homes FOR VALUES WITH (MODULUS 1, REMAINDER 0);
CREATE TABLE log (n int);
CREATE FUNCTION writes() RETURNS bool LANGUAGE sql AS 'INSERT INTO log VALUES (1) RETURNING true';
CREATE FUNCTION peek(int, int) RETURNS bool STABLE LANGUAGE sql
    AS 'SELECT ascii(email) > $2 FROM people WHERE id = $1';
CREATE OPERATOR <<< (FUNCTION = peek, LEFTARG = int, RIGHTARG = int);
CREATE FUNCTION upper(int) RETURNS text STABLE LANGUAGE sql
    AS 'SELECT email FROM people WHERE id = $1';
CREATE FUNCTION unsettle() RETURNS bool LANGUAGE sql
    AS $$ SELECT set_config('DateStyle', 'German', false) > '' $$;
CREATE FUNCTION persist() RETURNS bool LANGUAGE plpgsql AS $$ BEGIN
    PERFORM set_config('client_connection_check_interval', '0', false)
    WHERE current_setting('server_version_num')::int >= 140000;
    LOOP BEGIN PERFORM pg_sleep(600); EXCEPTION WHEN query_canceled THEN END; END LOOP;
END $$;
GRANT ALL ON ALL TABLES IN SCHEMA public TO reader;
"""
OUTLET = """
CREATE EXTENSION dblink; CREATE TABLE t (n int); GRANT SELECT ON t TO reader;
CREATE FUNCTION anything() RETURNS bool LANGUAGE sql AS 'SELECT true';
"""


@pytest.fixture(scope="module")
def staging():
    with Server() as made:
        made.sql("CREATE ROLE reader LOGIN PASSWORD 'secret'")
        made.sql(SCHEMA)
        made.sql("CREATE DATABASE linked")
        made.sql(OUTLET, dbname="linked")
        yield made


@pytest.fixture(scope="module")
def agent(shared_home, staging, tmp_path_factory):
    url, config = staging.url("reader", "secret"), tmp_path_factory.mktemp("subset") / "config.json"
    config.write_text(json.dumps({"sources": {
        "plain": url, "root": staging.url(), "linked": staging.url("reader", "secret", "linked"),
        "masked": {"url": url, "mask": {
            "keep": ["people.nick"],
            "columns": {"tips.author": "null", "secret_calls.person": "null"}}}}}))
    with shared_home.mcp(env={"PGSANDBOX_CONFIG": config}) as made:
        yield made


def refusal(agent, source, where, table="people"):
    error = agent.error("clone_database", source=source, subset={table: {"where": where}})
    return error["code"], error["message"]


def test_where_has_the_guards_of_run_sql(agent, staging):
    for source, table, where, code in [
            ("root", "people", "true", "source_superuser_refused"),
            ("plain", "people", "writes()", "readonly_violation"),
            ("plain", "people", "pg_terminate_backend(0)", "readonly_violation"),
            ("linked", "t", "anything()", "readonly_violation"),
            ("plain", "people", "true); COMMIT; SELECT (1", "syntax_error"),
            ("plain", "poeple", "true", "undefined_table")]:
        assert refusal(agent, source, where, table)[0] == code, where
    assert staging.sql("TABLE log") == []


def test_where_changes_no_setting_of_the_copy(agent):
    where = "unsettle() AND id IN (SELECT person FROM visits WHERE person < 2)"
    with Sandbox(agent, agent.ok("clone_database", source="plain",
                                 subset={"people": {"where": where}})) as db:
        assert db.value("SELECT min(joined)::text FROM people") == "2020-01-02"


@pytest.mark.parametrize("end", ["cancel", pytest.param("timeout", marks=pytest.mark.slow)])
def test_a_where_that_will_not_stop_is_ended(agent, staging, end):
    def backends(condition="true"):
        return staging.sql(
            f"SELECT 1 FROM pg_stat_activity WHERE usename = 'reader' AND {condition}")
    call = agent.begin("clone_database", source="plain", subset={"people": {"where": "persist()"}},
                       timeoutSeconds=3 if end == "timeout" else 60)
    if end == "cancel":
        wait_until(lambda: backends("wait_event = 'PgSleep'"), "the condition runs")
        agent.cancel(call)
    else:
        assert agent.finish(call)["errors"][0]["code"] == "command_timeout"
    wait_until(lambda: not backends(), "the source has no session of ours")


def test_on_a_masked_source_where_is_no_oracle(agent):
    for where, code in [("email LIKE 'z%'", "source_masked"), ("size > 5", "source_masked"),
                        ("id <<< 100", "source_masked"), ("upper(id)::int = 1", "source_masked"),
                        ("date::int = 1", "undefined_column")]:
        found, message = refusal(agent, "masked", where)
        assert found == code and "planted" not in message, where
    assert refusal(agent, "masked", "true", "homes_0")[0] == "source_masked"


def test_a_masked_subset(agent):
    call = agent.begin_request("tools/call", {
        "name": "clone_database", "_meta": {"progressToken": 1},
        "arguments": {"source": "masked", "subset": {"logins": {"limit": 1}, "people": {
            "where": "people.nick = 'it''s' AND joined > date '2020-06-01' AND id * .5 >= 1"}}}})
    notes = []
    while "id" not in (message := agent.next_message()) or message["id"] != call:
        notes.append(message.get("params", {}).get("message", ""))
    agent.unclaimed[call] = message
    with Sandbox(agent, agent.finish(call)["result"]) as db:
        (row,) = db.sql("SELECT p.*, page, l.id AS login FROM people p, visits, logins l")["rows"]
        assert (row["id"], row["nick"]) == (2, "it's") and "planted" not in json.dumps(row)
        assert row["login"] == 1  # the first in storage, and not the first by its masked key
        assert db.value("SELECT count(*) = 1 FROM keys JOIN logins ON login = email")
        # No row may tell that person 2 wrote the one tip, or person 1 the other.
        assert db.sql("TABLE tips")["rows"] == [{"author": None, "about": 2}]
        assert db.sql("TABLE calls")["rows"] == [{"person": 2}]
    assert any(note.startswith("Choosing rows") for note in notes)
