"""Accepting a finding of check_migration, and the file and line that a finding has."""
import json

import pytest

from cases.shop import ADD, INDEX, LOCK_2S, SCHEMA, SEED, check, codes
from support.confinement import checkout, plant

DROP = "ALTER TABLE orders DROP note"


def places(findings, *wanted):
    return [(each["code"], each.get("file"), each.get("line")) for each in findings
            if each["code"] in wanted]


def reasons(result):
    return [(each["code"], each["table"], each["acceptedBy"], each["reason"])
            for each in result["acceptedFindings"]]


def unmatched(result):
    return [each["message"] for each in result["findings"]
            if each["code"] == "unmatched_acceptance"]


def from_shell(site, *flags, **options):
    done = site.home.run("check-migration", "--template-name", "shop", *flags, **options)
    return json.loads(done.stdout)["result"]


def store(repo, **settings):
    (repo / ".pgsandbox").mkdir(exist_ok=True)
    (repo / ".pgsandbox/project.json").write_text(json.dumps(settings))


def test_a_comment_accepts_the_findings_of_its_own_statement(shop):
    result = check(shop, sql=f"""{LOCK_2S}
        -- pgsandbox: accept data_loss notes moved to the archive
        --\xa0PGSandbox : Accept\xa0 breaks_running_code: no code reads it
        {DROP};
        {INDEX}; -- pgsandbox: accept blocking_index_build orders is small
        CREATE INDEX ON history (version);
        SELECT '
        -- pgsandbox: accept data_loss this is only a string
        ';
        -- pgsandbox: accept data_loss above the wrong statement
        SELECT 1;
        TRUNCATE history;
        -- pgsandbox: accept dataloss misspelt
        -- pgsandbox: accept data_loss
        -- pgsandbox: ignore data_loss another verb
        DELETE FROM orders WHERE id = 1""")
    assert reasons(result) == [
        ("data_loss", "public.orders", "comment", "notes moved to the archive"),
        ("blocking_index_build", "public.orders", "comment", "orders is small"),
        ("breaks_running_code", "public.orders", "comment", "no code reads it")]
    assert result["acceptedCount"] == 3 and result["verdict"] == "fail"
    assert sorted((each["code"], each["statementIndex"]) for each in result["findings"]
                  if each["severity"] == "error") == [
        ("blocking_index_build", 4), ("data_loss", 7), ("data_loss", 8)]
    wrong, misspelt, unreasoned, other = unmatched(result)
    assert "at line 10 of sql matches no data_loss. There is one on public." in wrong
    assert "line 13" in misspelt and "Did you mean data_loss?" in misspelt
    assert "is given no reason" in unreasoned and "accept CODE REASON" in other
    assert not any("file" in each or "line" in each for each in result["findings"])


def test_files_give_lines_and_the_shell_and_the_project_accept(site, shop, tmp_path):
    (tmp_path / "up.sql").write_bytes(
        f"\ufeff{LOCK_2S}\r\n\r\n/* why\r\n*/ {INDEX};\r\n"
        f"-- pgsandbox: accept breaks_running_code unused\r\n{DROP};\r\n".encode())
    (tmp_path / "down.sql").write_text("DROP INDEX orders_total;\n\nALTER TABLE nothing ADD a int;")
    store(tmp_path, accept=[
        {"code": "data_loss", "table": "orders", "column": "note", "reason": "archived"},
        {"code": "data_loss", "file": "merged_long_ago.sql", "reason": "stays quiet"}])
    result = from_shell(site, "--sql-file", "./up.sql", "--down-sql-file=down.sql", "--repo-path",
                        ".", "--accept", "blocking_index_build:public.orders it is small",
                        cwd=tmp_path)
    assert places(result["acceptedFindings"], "data_loss", "blocking_index_build") == [
        ("data_loss", "up.sql", 6), ("blocking_index_build", "up.sql", 4)]
    assert [each["acceptedBy"] for each in result["acceptedFindings"]] == [
        "project", "input", "comment"]
    assert places(result["findings"], "rollback_failed") == [("rollback_failed", "down.sql", 3)]


def test_a_command_s_statements_are_found_in_the_files_that_it_ran(shop, tmp_path):
    (tmp_path / "db").mkdir()
    (tmp_path / "db/1.sql").write_text(  # it has a statement of the new file, but did not run
        f"-- pgsandbox: accept blocking_index_build an old reason\n{INDEX};\nSELECT 1;")
    (tmp_path / "db/2.sql").write_text(
        f"-- new\n{INDEX};\n-- pgsandbox: accept data_loss archived\n"
        "ALTER TABLE orders -- psql may drop this\n  DROP note;\n")
    (tmp_path / "migrate").write_text("\\i db/2.sql")
    store(tmp_path, migrationPaths=["gone", "db"], migrationCommand=["psql", "-Xq1f", "migrate"])
    result = check(shop, repoPath=str(tmp_path))
    assert places(result["acceptedFindings"], "data_loss") == [("data_loss", "db/2.sql", 4)]
    assert places(result["findings"], "blocking_index_build", "unmatched_acceptance") == [
        ("blocking_index_build", "db/2.sql", 2)]


@pytest.mark.parametrize("entry, said", [
    ({"code": "data_los", "reason": "a"}, "Did you mean data_loss?"),
    ({"code": "data_loss", "table": "orders"}, "is given no reason"),
    ({"code": "data_loss", "tabel": "orders", "reason": "a"}, "table"),
    ("data_loss,no_change both", "each code by itself"), ("empty_table a", "in ignore"),
    ("unmatched_acceptance a", "cannot be accepted"), ("{oops", "not a JSON object"),
    (7, "not a JSON object")])
def test_a_bad_acceptance_is_refused_before_any_work(site, tmp_path, entry, said):
    store(tmp_path, accept=[entry])
    for given, code in (({"accept": [entry]}, "invalid_arguments"),
                        ({"repoPath": str(tmp_path)}, "invalid_project_config")):
        error, = site.mcp.call("check_migration", templateName="absent", sql=ADD, **given)["errors"]
        assert error["code"] == code and "entry 1 of accept" in error["message"]
        assert said in error["message"] + error["hint"]


def test_rewriting_the_project_keeps_its_settings_for_checks(site, tmp_path):
    settings = {"accept": [{"code": "data_loss", "table": "a", "reason": "b"}],
                "smallTables": ["a"], "lockTimeout": "5s", "appCommand": ["make", "test"]}
    store(tmp_path, **settings)
    site.mcp.ok("prepare_for_repo", repoPath=str(tmp_path), migrationCommand=["make"])
    rewritten = json.loads((tmp_path / ".pgsandbox/project.json").read_text())
    assert rewritten.items() >= settings.items() and rewritten["migrationCommand"] == ["make"]


@pytest.mark.slow
def test_findings_without_a_statement(site, shop, tmp_path):
    result = shop.ok("check_migration", failOn="warning",
                     sql="-- pgsandbox: accept no_change a placeholder\nSELECT 1")
    assert (result["verdict"], codes(result["acceptedFindings"])) == ("pass", ["no_change"])
    (tmp_path / "1.sql").write_text(f"""-- +goose Up
        {LOCK_2S}
        -- pgsandbox: accept rollback_schema_drift the column stays
        {ADD};
        ALTER TABLE history ADD note text;
        -- +goose Down
        SELECT 1;""")
    result = from_shell(site, "--sql-file", tmp_path / "1.sql")
    drift = result["acceptedFindings"] + result["findings"]
    assert set(places(drift, "rollback_schema_drift")) == {
        ("rollback_schema_drift", str(tmp_path / "1.sql"), 6)}
    assert codes(result["acceptedFindings"]) == ["rollback_schema_drift"] and not unmatched(result)


@pytest.mark.slow
def test_an_unused_acceptance_warns_unless_the_run_stopped_early(shop):
    accept = [{"code": "data_loss", "table": "order", "reason": "a"}]
    result = check(shop, sql=LOCK_2S + ADD, accept=accept)
    assert result["verdict"] == "warn" and unmatched(result) == [
        "The acceptance in accept matches no data_loss on order. Remove it."]
    assert codes(check(shop, sql="OOPS;" + DROP, accept=accept)["findings"]) == ["migration_failed"]


@pytest.mark.slow
def test_a_line_is_given_only_where_it_is_certain(site, shop, tmp_path):
    (tmp_path / "up.sql").write_text(
        f"{LOCK_2S} SET standard_conforming_strings = off;\nSELECT '\\';\n';\n"
        f"-- pgsandbox: accept blocking_index_build a\n{INDEX};\nSELECT 2;")
    result = from_shell(site, "--sql-file", "up.sql", cwd=tmp_path)
    assert places(result["findings"], "blocking_index_build") == [
        ("blocking_index_build", "up.sql", None)]
    for flags in (["--sql-file", "-"], ["--sql-file", "up.sql", "--sql", INDEX]):
        result = from_shell(site, *flags, cwd=tmp_path, stdin=INDEX)
        assert places(result["findings"], "blocking_index_build") == [
            ("blocking_index_build", None, None)]


@pytest.mark.slow
def test_findings_past_the_listed_ones_are_accepted_too(shop):
    lock, scan = LOCK_2S + "LOCK history;\n", "SELECT sum(version) FROM history;\n"
    result = check(shop, sql=lock + f"-- pgsandbox: accept blocking_scan a\n{scan}" * 205 + scan,
                   ignore=["no_change"])
    assert (result["acceptedCount"], len(result["acceptedFindings"])) == (205, 200)
    assert [each["statementIndex"] for each in result["findings"]] == [208]
    result = check(shop, sql=lock + scan * 1005, accept=["blocking_scan it is small"],
                   ignore=["no_change"])
    assert (result["verdict"], result["acceptedCount"]) == ("pass", 1005)


@pytest.mark.slow
def test_a_branch_that_its_own_migrator_runs(site, tmp_path):
    """The new migration is code, which runs a file of SQL too."""
    plant(tmp_path / "db/1.psql", SCHEMA + SEED)
    plant(tmp_path / "Makefile", "all:\n\tpsql -Xq1 -f $(lastword $(sort $(wildcard db/*.psql)))")
    store(tmp_path, migrationPaths=["db"], migrationCommand=["make"], lockTimeout="2s", accept=[
        {"code": "data_loss", "file": "db/2.psql", "table": "history", "reason": "unused"},
        {"code": "data_loss", "file": "db/1.psql", "reason": "merged long ago"}])
    checkout(tmp_path)
    plant(tmp_path / "db/2.psql", "\\i db/2.up.sql\nTRUNCATE history; TRUNCATE orders;")
    plant(tmp_path / "db/2.up.sql", f"-- pgsandbox: accept blocking_index_build small\n{INDEX};")
    plant(tmp_path / "db/3.down.sql", INDEX)
    result = site.home.envelope("check-migration", "--base", "main", cwd=tmp_path)["result"]
    assert reasons(result) == [("data_loss", "public.history", "project", "unused"),
                               ("blocking_index_build", "public.orders", "comment", "small")]
    assert result["acceptedFindings"][1]["file"] == "db/2.up.sql"
    assert [(each["code"], each["table"]) for each in result["findings"]] == [
        ("data_loss", "public.orders")]
