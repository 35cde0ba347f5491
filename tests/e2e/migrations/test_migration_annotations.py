"""check_migration's reports for GitHub: annotations, and SARIF. tests/interop has its schema."""
import json
import re
from urllib.parse import unquote

import pytest

from cases.shop import ADD, INDEX, LOCK_2S, check

TABLE = "a%0A\n::stop-commands::x\r ##[error]{0}[b](c)"
FILE = "db, 100%:\n##[add-mask].sql"


def commands(log):
    """The annotations that a runner finds in a log, as (level, properties, message)."""
    found = []
    assert "##[" not in log and "\r" not in log
    for line in log.split("\n"):
        if line.lstrip().startswith("::"):
            level, properties, message = re.fullmatch(
                r"::(error|warning|notice) ([^:]*)::(.*)", line).groups()
            pairs = (each.split("=", 1) for each in properties.split(","))
            found.append((level, {key: unquote(value) for key, value in pairs}, unquote(message)))
    return found


def test_both_forms_keep_names_as_text(site, tmp_path):
    (tmp_path / FILE).write_text(f"""{LOCK_2S}
        CREATE INDEX ON "{TABLE}" (n);
        -- pgsandbox: accept data_loss ##[error] unused
        TRUNCATE plain;""", newline="")
    with site.sandbox(f'CREATE TABLE "{TABLE}" AS SELECT 1 AS n;'
                      "CREATE TABLE plain AS SELECT 1 AS n") as box:
        github, sarif = (site.home.run("check-migration", "--database-id", box.id, "--sql-file",
                                       FILE, "--format", form, cwd=tmp_path)
                         for form in ("github", "sarif"))
    assert (github.returncode, github.stderr, sarif.returncode) == (1, "", 1)
    error, notice = commands(github.stdout)
    assert (error[0], error[1]["file"], error[1]["line"]) == (
        "error", FILE.replace("##[", "## ["), "2")
    assert error[1]["title"].startswith("blocking_index_build on public.a%0A\n::stop-commands::x")
    assert "\nSafer:\n" in error[2] and "CREATE INDEX CONCURRENTLY" in error[2]
    assert notice[0] == "notice" and notice[2].endswith("\nReason: ## [error] unused")
    assert github.stdout.endswith("\nFAIL: 1 error in 3 statements (1 accepted)\n")

    run, = json.loads(sarif.stdout)["runs"]
    index, loss = run["results"]
    place = index["locations"][0]["physicalLocation"]
    assert (index["ruleId"], index["level"], place["region"]) == (
        "blocking_index_build", "error", {"startLine": 2})
    assert place["artifactLocation"]["uri"] == "db%2C%20100%25%3A%0A%23%23%5Badd-mask%5D.sql"
    assert "{{0}}[b] (c)" in index["message"]["text"]
    assert (loss["level"], loss["suppressions"]) == (
        "note", [{"kind": "inSource", "justification": "##[error] unused"}])
    assert all(" " in rule["shortDescription"]["text"] for rule in run["tool"]["driver"]["rules"])


def test_an_error_is_one_annotation_on_stderr(site):
    done = site.home.run("check-migration", "--template-name", "a", "--sql-file", "-", "--format",
                         "github", "--accept", "data_loss a", "--repo-path", TABLE, stdin=ADD)
    (level, _, message), = commands(done.stderr)
    assert (done.returncode, done.stdout, level) == (1, "", "error") and "stop-commands" in message


@pytest.mark.slow
def test_annotations_stay_within_github_s_limits(shop):
    sql = LOCK_2S + "".join(f"CREATE INDEX ON orders (total) WHERE note <> '{'é' * 3000}{n}';"
                            for n in range(11))
    log = check(shop, sql=sql, format="github")["github"]
    found = commands(log)
    assert [level for level, _, _ in found] == ["error"] * 9
    assert found[-1][2] == "And 3 more in this step's log."
    assert log.count("\nerror: blocking_index_build on public.orders: ") == 3
    assert all(len(message) <= 4096 and "file" not in place for _, place, message in found)


@pytest.mark.slow
def test_a_sarif_result_always_has_a_location(shop):
    result, = check(shop, sql=LOCK_2S + INDEX, format="sarif")["sarif"]["runs"][0]["results"]
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": ".pgsandbox/project.json"}, "region": {"startLine": 1}}
    assert INDEX in result["message"]["text"]
