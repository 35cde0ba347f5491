"""Ordinary use of a dedicated Postgres needs no system call that its policy leaves out."""
import contextlib
import os
import re
import signal
import subprocess
import threading

import psycopg2
import pytest

from support import kernel
from support.harness import BIN_DIR, BUILD, MAJOR, Home, descendants, postmasters, query, wait_until

SETTINGS = {"wal_level": "logical", "autovacuum_naptime": 1, "max_prepared_transactions": 2,
            "shared_preload_libraries": ["pg_stat_statements", "auto_explain", "pg_prewarm"],
            "log_destination": "stderr", "track_io_timing": True}
ROWS = "CREATE TABLE {0} AS SELECT n, md5(n::text) FROM generate_series(1, 20000) AS n"


@pytest.fixture(scope="module", params=[13, "default", 17, 18])
def server(request):
    """A superuser's sandbox, in a home whose PGSANDBOX_SECCOMP=kill makes such a call fatal."""
    major = MAJOR if request.param == "default" else request.param
    bin_dir = BIN_DIR if major == MAJOR else (BUILD / "postgres" / str(major) / "bin").resolve()
    if not (bin_dir / "postgres").exists():
        pytest.skip(f"no Postgres {major}: `make test-interop` fetches it if micromamba is on PATH")
    with Home(PGSANDBOX_POSTGRES_BIN_DIR=str(bin_dir), PGSANDBOX_DURABLE=None) as home:
        box = home.sandbox(superuser=True, serverSettings=SETTINGS)
        box.major, box.bin_dir, box.cluster = major, bin_dir, home.cluster_of(box.id)
        box.address = box.url()
        yield box


@pytest.fixture
def sql(server):
    """Runs SQL in one session. Afterwards, no process of the server may have met the filter."""
    log = server.cluster / "postgres.log"
    start = len(log.read_text())
    with contextlib.closing(psycopg2.connect(server.address)) as conn:
        conn.autocommit = True

        def run(text, *params):
            with conn.cursor() as cursor:
                cursor.execute(text, params or None)
                return cursor.fetchall() if cursor.description else None
        run.conn = conn
        yield run
    written = log.read_text()[start:]
    assert not re.search(f"signal {signal.SIGSYS:d}|Permission denied|not implemented", written), \
        written


def available(sql):
    return [name for (name,) in sql("SELECT name FROM pg_available_extensions ORDER BY name")]


def test_every_extension_is_installed(server, sql):
    sql("CREATE DATABASE extensions")
    names = available(sql)
    assert {"hstore", "pgcrypto", "pg_trgm"} <= set(names)
    # Debian also offers each of PostGIS's extensions under a name with its version.
    for name in [name for name in names if not name.endswith("-3")]:
        query(server.address, f'CREATE EXTENSION IF NOT EXISTS "{name}" CASCADE',
              dbname="extensions")
    uses = {"pgcrypto": "pgp_sym_decrypt(pgp_sym_encrypt('a', 'k'), 'k') = 'a' "
                        "AND crypt('a', gen_salt('bf')) <> ''",
            "uuid-ossp": "uuid_generate_v1() <> uuid_generate_v1mc() "
                         "AND uuid_generate_v4() IS NOT NULL",
            "unaccent": "unaccent('é') = 'e'",
            "xml2": "xpath_string('<a>b</a>', '/a') = 'b'",
            "pg_prewarm": "pg_prewarm('pg_class', 'prefetch') > 0 AND autoprewarm_dump_now() > 0",
            "pg_stat_statements": "EXISTS (TABLE pg_stat_statements)",
            "amcheck": "bt_index_check('pg_class_oid_index', true) IS NOT NULL",
            "pgstattuple": "(pgstattuple('pg_class')).tuple_count > 0",
            "pg_buffercache": "EXISTS (TABLE pg_buffercache)"}
    for name in set(uses) & set(names):
        assert query(server.address, f"SELECT {uses[name]}", dbname="extensions") == [(True,)], name


def test_postgis_projects_a_point(sql):
    if "postgis" not in available(sql):
        pytest.skip("this Postgres has no PostGIS")
    sql("CREATE EXTENSION postgis_raster CASCADE; SET postgis.gdal_enabled_drivers = 'ENABLE_ALL'")
    assert sql("SELECT round(ST_X(ST_Transform('SRID=4326;POINT(1 2)'::geometry, 3857)))") == [
        (111319,)]
    assert sql("SELECT ST_SRID(ST_Transform('SRID=4326;POINT(-1 52)'::geometry, 27700)), "
               "length(ST_AsPNG(ST_AsRaster(ST_Buffer('POINT(0 0)'::geometry, 9), 9, 9))) > 0, "
               "postgis_full_version() ~ 'PROJ'") == [(27700, True, True)]


def test_jit(sql):
    sql("SET jit = on")
    if sql("SELECT pg_jit_available()") != [(True,)]:
        pytest.skip("this Postgres has no JIT")
    sql("SET jit_above_cost = 0; SET jit_inline_above_cost = 0; SET jit_optimize_above_cost = 0")
    assert ("JIT:",) in sql("EXPLAIN ANALYZE SELECT sum(n * 2) FROM generate_series(1, 99) AS n")


def test_parallel_queries_that_spill_to_disk(sql):
    sql(ROWS.format("wide") + "; ANALYZE wide; SET parallel_setup_cost = 0; SET work_mem = 64;"
        "SET parallel_tuple_cost = 0; SET min_parallel_table_scan_size = 0")
    plan = sql("EXPLAIN ANALYZE SELECT * FROM wide JOIN wide AS b USING (md5) ORDER BY b.n")
    assert re.search(r"Workers Launched: [1-9].*Disk", str(plan))
    sql("CREATE INDEX ON wide (md5)")


def test_locales_time_zones_and_text_search(server, sql):
    assert sql("SELECT '2020-01-01Z'::timestamptz AT TIME ZONE 'Asia/Tokyo' = '2020-01-01 9:00',"
               "EXISTS (TABLE pg_timezone_names), to_tsvector('english', 'the cats')::text,"
               "convert_to('é', 'LATIN1') = '\\xe9'") == [(True, True, "'cat':2", True)]
    if not sql("SELECT 1 FROM pg_collation WHERE collprovider = 'i'"):
        pytest.skip("this Postgres has no ICU")
    sql("CREATE COLLATION numeric (provider = icu, locale = 'en-u-kn')")
    assert sql("""SELECT 'a9' < 'a10' COLLATE "numeric" """) == [(True,)]


def test_vacuum_and_statistics(sql):
    sql(ROWS.format("churn") + "; DELETE FROM churn WHERE n > 100")
    wait_until(lambda: sql("SELECT 1 FROM pg_stat_user_tables WHERE relname = 'churn' "
                           "AND n_tup_del = 19900 AND autovacuum_count > 0"), "autovacuum has run")
    for statement in ("VACUUM churn", "VACUUM FULL churn", "TRUNCATE churn", "DROP TABLE churn",
                      "CHECKPOINT", "SELECT pg_switch_wal()", "SELECT pg_stat_reset()"):
        sql(statement)


def test_databases_settings_and_prepared_transactions(server, sql):
    sql("CREATE DATABASE logged")
    sql("CREATE DATABASE copied" + (" STRATEGY file_copy" if server.major >= 15 else ""))
    assert query(server.address, "SELECT 1", dbname="copied") == [(1,)]
    sql("DROP DATABASE logged")
    sql("ALTER SYSTEM SET work_mem = '5MB'")
    sql("SELECT pg_reload_conf()")
    wait_until(lambda: sql("SHOW work_mem") == [("5MB",)], "the setting is reloaded")
    sql("BEGIN; CREATE TABLE prepared (); PREPARE TRANSACTION 'p'")
    sql("COMMIT PREPARED 'p'")
    sql("LISTEN news; NOTIFY news")
    assert [notice.channel for notice in sql.conn.notifies] == ["news"]


def test_logical_decoding(server, sql):
    sql("CREATE TABLE decoded (n int)")
    sql("SELECT pg_create_logical_replication_slot('slot', 'test_decoding')")
    sql("INSERT INTO decoded VALUES (7)")
    ((end,),) = sql("SELECT pg_current_wal_insert_lsn()")
    assert "n[integer]:7" in subprocess.check_output(
        [server.bin_dir / "pg_recvlogical", "-d", server.address, "-S", "slot", "--start", "-n",
         "-E", end, "-f", "-"], text=True, timeout=60)
    wait_until(lambda: sql("SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots "
                           "WHERE NOT active"), "the slot is dropped")


def test_base_backup(server, sql, tmp_path):
    subprocess.run([server.bin_dir / "pg_basebackup", "-d", server.address, "-D", tmp_path / "copy",
                    "--checkpoint=fast", "--no-sync"], check=True, timeout=120)
    assert (tmp_path / "copy/PG_VERSION").read_text() == f"{server.major}\n"


def test_a_cancel(server, sql):
    def cancel():
        wait_until(lambda: query(server.address, "SELECT 1 FROM pg_stat_activity "
                                 "WHERE wait_event = 'PgSleep'"), "the query runs")
        sql.conn.cancel()
    threading.Thread(target=cancel).start()
    with pytest.raises(psycopg2.errors.QueryCanceled):
        sql("SELECT pg_sleep(60)")


def test_recovery_from_a_backends_crash(server, sql):
    def count():
        with contextlib.suppress(psycopg2.Error):
            return query(server.address, "SELECT count(*) FROM kept")
    sql(ROWS.format("kept") + "; CREATE UNLOGGED TABLE lost AS SELECT 1")
    (postmaster,) = postmasters(server.cluster)
    ((inner,),) = sql("SELECT pg_backend_pid()")
    (backend,) = [pid for pid in descendants(postmaster)
                  if kernel.status(pid)["NSpid"].split()[-1] == str(inner)]
    os.kill(backend, signal.SIGKILL)
    wait_until(lambda: "reinitializing" in (server.cluster / "postgres.log").read_text(),
               "the postmaster has noticed")
    assert wait_until(count, "it has recovered") == [(20000,)]
    assert query(server.address, "TABLE lost") == [] and postmasters(server.cluster) == [postmaster]
