"""check_migration runs a goose, dbmate or like file as that migrator would."""
import json

import pytest

from cases.shop import ADD, LOCK_2S, UNDO_ADD, check, codes

UP, DOWN = f"{LOCK_2S}\n{ADD};\n", f"{UNDO_ADD};\n"
BUILD = "CREATE INDEX CONCURRENTLY by_total ON orders (total);\n"
UNBUILD = "DROP INDEX CONCURRENTLY by_total;\n"
BODY = "DO $$ BEGIN\n  PERFORM 1; -- one\nEND $$"
BEGIN, END = "-- +goose StatementBegin\n", "\n-- +goose StatementEnd\n"
RESTORED = {"schemaRestored": True, "dataRestored": True, "reapplied": True,
            "columnOrderChanged": False, "extraRows": []}

FILES = {
    "goose": f"-- paid\n-- +goose Up\n{UP}\n-- +goose Down\n{DOWN}",
    "goose in any case": f"--+goose  UP\n{UP}  -- +goose\tdown\n{DOWN}",
    "goose blocks": f"-- +goose Up\n{BEGIN}{BODY}{END}{UP}-- +goose Down\n{BEGIN}{DOWN}{END}",
    "goose with prose": f"-- Up migration\n-- +goose Up\n-- Down migration: below\n{UP}"
                        f"-- +goose Down\n{DOWN}",
    "goose outside a transaction": f"-- +goose Up\n{UP}{BEGIN}{BUILD}{END}-- +goose Down\n"
                                   f"-- +goose NO TRANSACTION\n{UNBUILD}{DOWN}",
    "sql-migrate": f"-- +migrate Up notransaction\n{UP}{BUILD}-- +migrate Down\n"
                   f"DROP INDEX by_total;\n{DOWN}",
    "dbmate with no semicolons": f"-- migrate:up\n{LOCK_2S}{ADD}\n\n-- migrate:down\n{UNDO_ADD}",
    "dbmate sections": f"-- migrate:up\n{UP}-- migrate:down\n{DOWN}"
                       f"-- migrate:up transaction:false\n{BUILD}"
                       f"-- migrate:down transaction:false\n{UNBUILD}",
    "tern": f"---- tern: disable-tx ----\n{UP}{BUILD}---- create above / drop below ----\n"
            f"{UNBUILD}{DOWN}",
    "MyBatis": f"-- // add paid\n{UP}\n-- //@UNDO\n{DOWN}",
    "Play": f"-- Paid\n\n-- !Ups\n{UP}\n--- !Downs\n{DOWN}",
    "node-pg-migrate": f"-- Up Migration\n{UP}\n-- Down Migration\n{DOWN}",
}


@pytest.mark.sampled(1)
@pytest.mark.parametrize("name", FILES)
def test_down_is_the_way_back(shop, name):
    result = check(shop, sql=FILES[name])
    assert (result["verdict"], result["notChecked"], result["rollback"]) == ("pass", [], RESTORED)
    assert "public.orders.paid" in [each["key"] for each in result["schemaDiff"]["changes"]]


@pytest.mark.sampled(1)
@pytest.mark.parametrize("name", ["goose blocks", "dbmate sections"])
def test_a_file_as_windows_saves_it(site, shop, tmp_path, name):
    (tmp_path / "1.sql").write_text(FILES[name], encoding="utf-8-sig", newline="\r\n")
    done = site.home.run("check-migration", "--template-name", "shop", "--sql-file",
                         tmp_path / "1.sql", check=True)
    result = json.loads(done.stdout)["result"]
    assert (result["verdict"], result["rollback"]) == ("pass", RESTORED)


@pytest.mark.sampled(2)
@pytest.mark.parametrize("sql, code", [
    (f"-- +goose Up\n{BUILD}", "migration_failed"),
    (f"-- +goose NO TRANSACTION\n-- +goose Up\n{BEGIN}{LOCK_2S}{BUILD}{END}", "migration_failed"),
    (f"-- +migrate Up notransaction\n{BUILD}-- +migrate Down\n{UNBUILD}", "rollback_failed"),
    (f"-- migrate:up\n{BUILD}-- migrate:down\n", "migration_failed"),
    (f"-- migrate:up\nCOMMIT;\n{BUILD}-- migrate:down\n", "migration_failed"),
    (f"-- migrate:up transaction:false\n{LOCK_2S}{BUILD}-- migrate:down\n", "migration_failed"),
], ids=["goose", "goose block", "sql-migrate", "dbmate", "dbmate commit", "dbmate message"])
def test_what_the_migrator_would_send_in_a_transaction(shop, sql, code):
    (finding,) = check(shop, sql=sql)["findings"]
    assert (finding["code"], finding["sqlstate"]) == (code, "25001")


@pytest.mark.parametrize("marker, found", [
    ("", ["blocking_scan"]), ("-- +goose NO TRANSACTION", ["unbatched_update"])])
def test_markers_decide_how_long_a_lock_is_held(shop, marker, found):
    envelope = shop.call("check_migration", failOn="never", transaction=bool(marker), sql=(
        f"{marker}\n-- +goose Up\n{UP}{BEGIN}UPDATE orders SET paid = true{END}"))
    assert codes(envelope["result"]["findings"]) == found
    assert "markers decide" in envelope["warnings"][0]


def test_a_body_that_goose_would_cut(shop):
    sql = f"-- +goose Up\n{BODY};\n{UP}"
    (finding,) = check(shop, sql=sql)["findings"]
    assert (finding["code"], finding["severity"]) == ("statement_cut", "error")
    assert "line 3 of sql" in finding["message"]
    assert check(shop, sql=sql, ignore=["statement_cut"])["verdict"] == "pass"


def test_an_empty_down_half_is_no_way_back(shop):
    result = check(shop, sql=f"-- migrate:up\n{UP}-- migrate:down\n-- never\n")
    assert (result["rollback"], codes(result["notChecked"])) == (None, ["rollback"])


@pytest.mark.sampled(1)
@pytest.mark.parametrize("down, found", [
    (FILES["goose"], []), (f"-- +goose Down\n{DOWN}", []), ("SELECT 1 / 0", ["rollback_failed"])])
def test_a_way_back_that_is_given_counts(shop, down, found):
    assert codes(check(shop, sql=FILES["goose"], downSql=down)["findings"]) == found


@pytest.mark.sampled(2)
@pytest.mark.parametrize("text", [
    "SELECT $x$\n-- +goose Up\n-- +goose Down\n$x$;", "SELECT '\n-- migrate:down\n';",
    "/*\n-- +migrate Down\n*/", "-- Down migration is in another file", "-- migrate:download",
    "CREATE TEMP TABLE t (a text); COPY t FROM stdin;\n-- +goose Down\n\\.",
    "SELECT 1; -- +goose Down"])
def test_what_only_looks_like_a_marker(shop, text):
    result = check(shop, sql=f"{LOCK_2S}\n{text}\n{ADD}")
    assert (result["verdict"], result["rollback"]) == ("pass", None)


@pytest.mark.sampled(2)
@pytest.mark.parametrize("inputs, named", [
    ({"sql": f"-- +goose Up\n{BEGIN}{UP}-- +goose Down\n"}, "line 2 has a StatementBegin"),
    ({"sql": "-- migrate:up\nSELECT '\n-- migrate:down\n'"}, "line 3 has a marker inside"),
    ({"sql": f"{UP}-- migrate:up\nSELECT 1"}, "before the Up marker"),
    ({"sql": "-- +goose Up\n-- +goose ENVSUB ON\nSELECT '${A}';"}, "line 2 asks for environment"),
    ({"sql": ADD, "downSql": f"-- +goose Up\n{UP}"}, "downSql is a goose file")])
def test_a_file_that_would_not_run_as_it_reads(shop, inputs, named):
    error = shop.error("check_migration", **inputs)
    assert error["code"] == "migration_file_unsupported" and named in error["message"], error
