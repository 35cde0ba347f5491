"""PostGIS, whose scripts depend on the search path and whose tables hold its users' rows."""
import pytest

from cases.dump import dump, load, saved
from cases.template import copies_of
from support.harness import BIN_DIR, MAJOR, Home, query

NAMES = ["postgis", "fuzzystrmatch", "postgis_topology", "postgis_tiger_geocoder"]
POPULATED = """
INSERT INTO spatial_ref_sys (srid, proj4text) VALUES (990001, '+proj=longlat +datum=WGS84');
SELECT CreateTopology('roads', 4326);
SELECT TopoGeo_AddPoint('roads', 'SRID=4326;POINT(1 2)');
"""


def test_topology_is_installed_and_copied(tmp_path):
    with Home(PGSANDBOX_ALLOWED_EXTENSIONS=",".join(NAMES)) as home, home.mcp() as mcp:
        if "postgis" not in {each["name"] for each in
                             mcp.ok("list_extensions")["availableExtensions"]}:
            pytest.skip(f"the Postgres {MAJOR} in {BIN_DIR} has no PostGIS")
        with mcp.sandbox(extensions=["postgis_topology"]) as box:
            box.ok("reset_database")
            assert box.value("SHOW search_path") == '"$user", public, topology'
            query(box.url(), POPULATED)
            for copy in copies_of(mcp, box):
                with copy:
                    assert query(copy.url(), """
                        SELECT name, (SELECT ST_AsText(geom) FROM roads.node),
                               (SELECT srid FROM spatial_ref_sys WHERE srid = 990001)
                        FROM topology""") == [("roads", "POINT(1 2)", 990001)]
                    assert copy.created.get("skipped", []) == []
            for flags in ("-Fp", "--clean", "-Fc"):
                with load(mcp, saved(tmp_path, dump(box.url(), flags))) as copy:
                    assert query(copy.url(), """
                        SELECT name, (SELECT ST_AsText(geom) FROM roads.node),
                               (SELECT srid FROM spatial_ref_sys WHERE srid = 990001)
                        FROM topology.topology""") == [("roads", "POINT(1 2)", 990001)]
        with mcp.sandbox(extensions=["postgis_tiger_geocoder"]) as box:
            assert box.value("SHOW search_path") == '"$user", public, tiger'
