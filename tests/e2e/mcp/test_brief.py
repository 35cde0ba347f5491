"""`mcp --brief`, judged against the full replies to the same calls."""
import json
import re

import pytest

from support import agent_session

BRIEF = ("mcp", "--brief")
VARYING = {"elapsedMs", "expiresInSeconds"}


@pytest.fixture
def brief(shared_home):
    with shared_home.mcp(args=BRIEF) as server:
        yield server


def text_of(server, tool, **arguments):
    return server.response(server.begin(tool, **arguments))["result"]["content"][0]["text"]


def check_is_part(part, whole, path="the envelope"):
    """All that `part` says is in `whole`, and it has each warning and sign of truncation."""
    if isinstance(part, dict):
        for key in part.keys() - VARYING:
            check_is_part(part[key], whole[key], f"{path}.{key}")
        for key in whole.keys() - part.keys():
            assert not (re.search("warnings|notices|runcated|omitted", key) and whole[key]), key
    elif isinstance(part, list):
        assert len(part) == len(whole), path
        for one, other in zip(part, whole):
            check_is_part(one, other, path)
    else:
        assert part == whole, path


def both(brief, db, tool, **arguments):
    """Makes a call twice, checks the brief reply against the full one, and returns both."""
    short = brief.call(tool, databaseId=db.id, **arguments)
    full = db.call(tool, **arguments)
    check_is_part(short, full)
    return short.get("result", short), full.get("result", full)


@pytest.mark.slow
def test_a_session_takes_two_fifths_of_the_bytes(brief, mcp, tmp_path):
    short, full = (agent_session.replies(server, tmp_path / "repo") for server in (brief, mcp))
    assert agent_session.size(short) <= 0.4 * agent_session.size(full)
    assert short["create_database"].count("postgresql://") == 1
    assert "12 passed" in short["run_repo_command"] and "u001b" not in short["run_repo_command"]
    assert "u001b" in full["run_repo_command"]
    check_is_part(*(json.loads(texts["check_migration"]) for texts in (short, full)))
    assert len(json.loads(short["check_migration"])["result"]["findings"]) == 2


def test_rows_are_untouched(brief, db):
    document = '{"truncated":false,"a":1.10,"a":[],"big":123456789012345678901234567890}'
    sql = f"""SELECT 2 AS b, 1 AS a, 3 AS a, 0.1000000000000000000001 AS warnings,
              '{document}'::json AS result, '\\"}}],\\' AS rows, NULL AS notices"""
    text = text_of(brief, "run_sql", databaseId=db.id, sql=sql)
    assert f'"rows":[[2,1,3,"0.1000000000000000000001",{document},"\\\\\\"}}],\\\\",null]]' in text
    assert text.count(document) == 1
    (found,) = json.loads(text)["result"]["resultSets"]
    assert [c["name"] for c in found["columns"]] == "b a a_2 warnings result rows notices".split()
    short, full = both(brief, db, "run_sql", sql=sql, resultFormat="objects")
    assert short["resultSets"][0]["rows"] == full["rows"] and "rows" not in short


def test_what_was_cut_or_warned_of_stays(brief, db):
    short, _ = both(brief, db, "run_sql", resultFormat="compact", rowLimit=2, maxCellBytes=3,
                    sql="""
        SELECT 1 WHERE false; BEGIN; DO $$BEGIN RAISE WARNING 'mind'; END$$;
        SELECT 'longer' FROM generate_series(1, 5)""")
    empty, begin, warned, cut = short["resultSets"]
    assert empty["rows"] == [] and begin == {"statementIndex": 2, "commandTag": "BEGIN"}
    assert warned["notices"][0]["message"] == "mind"
    assert cut["truncated"] and not cut["totalRowCountKnown"] and cut["returnedRowCount"] == 2
    failed, _ = both(brief, db, "run_sql", sql="SELECT 1; SELECT 1/0")
    assert failed["errors"][0].keys() >= {"code", "hint", "sqlstate", "committedRanges"}
    assert brief.error("run_sql", sq="x")["code"] == "invalid_arguments"
    odd = brief.request("tools/call", {"name": "run_sql", "arguments": [], "_meta": 1})
    assert odd["result"]["isError"]


def test_descriptions_and_diffs_say_each_thing_once(brief, db):
    db.sql("""CREATE TABLE t (id int PRIMARY KEY, n int); CREATE VIEW v AS SELECT 1 AS one;
              ALTER TABLE t ADD CHECK (n > 0) NOT VALID, ENABLE ROW LEVEL SECURITY""")
    table, _ = both(brief, db, "describe_table", table="t")
    assert table["rowSecurity"]
    assert [c["name"] for c in table["constraints"] if "validated" in c] == ["t_n_check"]
    schema, full = both(brief, db, "describe_schema")
    assert "views" not in schema and schema["relations"] == full["tables"] + full["views"]
    assert both(brief, db, "describe_schema", maxBytes=1024)[0]["truncated"]
    secret, full = both(brief, db, "get_connection_string", includeCredentials=True)
    assert str(secret).count("postgresql://") == 2 and secret["connectionString"]

    digest = text_of(brief, "schema_digest", databaseId=db.id)
    db.sql("ALTER TABLE t ADD note text")
    diff, _ = both(brief, db, "schema_diff", baseDigest=digest)
    assert diff["changed"] and str(diff).count("note") == 1
    db.sql("CREATE TABLE wide (" + ", ".join(f"c{n} int" for n in range(120)) + ")")
    diff, _ = both(brief, db, "schema_diff", baseDigest=digest)
    assert diff["changesTruncated"] and diff["addedTables"] == ["public.wide"]


def test_a_plan_is_text_with_all_its_conditions(brief, db):
    db.sql("CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 1), (2, 2)")
    sql = "SELECT (SELECT max(n) FROM t b WHERE b.n < a.n) FROM t a WHERE id = 1 AND n = 9"
    plan = brief.call("explain_query", databaseId=db.id, sql=sql, analyze=True)["result"]["plan"]
    assert re.fullmatch(r"""Index Scan using t_pkey on t a \(cost=0.15\.\.\S+ rows=1 width=4\) .*
  Index Cond: \(id = 1\)
  Filter: \(n = 9\)
  .*Rows Removed by Filter=1.*
  -> Aggregate .* \(never executed\)
    Parent Relationship: SubPlan
    Subplan Name: SubPlan 1
    -> Seq Scan on t b .*
      Filter: \(n < a.n\)
(Planning: .*
)?Planning Time=[\d.]+ms, Execution Time=[\d.]+ms""", plan), plan
    db.sql("CREATE RULE never AS ON DELETE TO t DO INSTEAD NOTHING")
    both(brief, db, "explain_query", sql="DELETE FROM t")


def test_the_result_of_an_operation_is_brief_too(brief, db):
    started = brief.call("run_sql", databaseId=db.id, sql="SELECT 7", background=True)["result"]
    found = brief.call("wait_operation", operationId=started["operationId"])
    assert found["result"]["resultSets"][0]["rows"] == [[7]]
    assert "warnings" not in found and "columns" not in found["result"]


def test_it_holds_through_a_server_for_that_client_alone(shared_home, db):
    with shared_home.serve() as web:
        env = {"PGSANDBOX_URL": web.url, "PGSANDBOX_TOKEN": web.token}
        with shared_home.mcp(args=BRIEF, env=env) as short, shared_home.mcp(env=env) as full:
            found = short.call("run_sql", databaseId=db.id, sql="SELECT 7")
            assert found["result"]["resultSets"][0]["rows"] == [[7]] and "warnings" not in found
            assert full.ok("run_sql", databaseId=db.id, sql="SELECT 7 n")["rows"] == [{"n": 7}]
