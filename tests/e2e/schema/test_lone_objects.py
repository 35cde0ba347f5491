"""The catalog's reader skips the kinds that a database lacks, but never a kind's only object."""
import pytest

# The event trigger's function is in pg_catalog, which is not read.
SETUP = """CREATE FUNCTION pg_catalog.on_ddl() RETURNS event_trigger
           LANGUAGE plpgsql AS 'BEGIN END'"""
# Each is a kind, the words that name an object of it, and the rest of its definition.
OBJECTS = [
    ("enum", "TYPE x", "AS ENUM ()"),
    ("domain", "DOMAIN x", "AS int"),
    ("composite_type", "TYPE x", "AS ()"),
    ("range_type", "TYPE x", "AS RANGE (subtype = int)"),
    ("type", "TYPE x", ""),
    ("function", "FUNCTION x()", "RETURNS int LANGUAGE sql AS 'SELECT 1'"),
    ("procedure", "PROCEDURE x()", "LANGUAGE sql AS ''"),
    ("aggregate", "AGGREGATE x(int)", "(sfunc = int4pl, stype = int)"),
    ("collation", "COLLATION x", "(locale = 'C')"),
    ("conversion", "CONVERSION x", "FOR 'LATIN1' TO 'UTF8' FROM iso8859_1_to_utf8"),
    ("cast", "CAST (date AS point)", "WITH INOUT"),
    ("operator", "OPERATOR ===", "(leftarg = int, rightarg = int, function = int4eq)"),
    ("operator_family", "OPERATOR FAMILY x USING hash", ""),
    ("operator_class", "OPERATOR CLASS x",
     "FOR TYPE int USING hash FAMILY integer_ops AS STORAGE int"),
    ("text_search_configuration", "TEXT SEARCH CONFIGURATION x", "(copy = simple)"),
    ("text_search_dictionary", "TEXT SEARCH DICTIONARY x", "(template = simple)"),
    ("text_search_parser", "TEXT SEARCH PARSER x",
     "(start = prsd_start, gettoken = prsd_nexttoken, end = prsd_end, lextypes = prsd_lextype)"),
    ("text_search_template", "TEXT SEARCH TEMPLATE x", "(lexize = dsimple_lexize)"),
    ("language", "LANGUAGE x", "HANDLER plpgsql_call_handler"),
    ("access_method", "ACCESS METHOD x", "TYPE INDEX HANDLER bthandler"),
    ("publication", "PUBLICATION x", ""),
    ("event_trigger", "EVENT TRIGGER x", "ON sql_drop EXECUTE FUNCTION on_ddl()"),
    ("foreign_data_wrapper", "FOREIGN DATA WRAPPER x", ""),
    ("transform", "TRANSFORM FOR int LANGUAGE sql", "(TO SQL WITH FUNCTION int4recv(internal))"),
]
DROPPED_AS = {"operator": "OPERATOR === (int, int)",
              "operator_class": "OPERATOR CLASS x USING hash"}
# The reader takes one of these for empty only while it has no pages.
VACUUM = "VACUUM pg_publication, pg_event_trigger, pg_foreign_data_wrapper, pg_transform"


@pytest.mark.slow
def test_each_kind_alone_changes_the_digest(shared_home, db):
    def admin(sql):
        return shared_home.admin(sql, dbname=db.name)

    admin(SETUP)
    empty = db.ok("schema_digest")
    for kind, name, rest in OBJECTS:
        admin(f"CREATE {name} {rest}")
        diff = db.ok("schema_diff", baseDigest=empty)
        assert diff["afterChecksum"] != empty["checksum"], kind
        assert kind in [change["kind"] for change in diff["changes"]]
        admin("DROP " + DROPPED_AS.get(kind, name))
        admin(VACUUM)
    assert db.ok("schema_digest")["checksum"] == empty["checksum"]
