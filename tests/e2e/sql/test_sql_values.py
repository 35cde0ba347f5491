"""run_sql: each type's JSON, whatever the session's settings."""
import json

import pytest

pytestmark = pytest.mark.halved

SCALARS = [
    ("null::int", None), ("true", True), ("-1::int2", -1), ("7::oid", 7),
    ("9223372036854775807", "9223372036854775807"), ("1.50", "1.50"), ("1e20", "1" + "0" * 20),
    ("'NaN'::numeric", "NaN"), ("1::float8", 1.0), ("0.1::float4", 0.1), ("1e300::float8", 1e300),
    ("0.1::float8 + 0.2", 0.1 + 0.2), ("'NaN'::float8", "NaN"), ("'-inf'::float4", "-Infinity"),
    ("'a'::char(3)", "a  "), (r"""E'"\\\n\x01é😀'""", '"\\\n\x01é😀'), ("'NULL'::text", "NULL"),
    ("''::text", ""), (r"'\x00ff5c41'::bytea", "\\x00ff5c41"), ("''::bytea", "\\x"),
    (r"'\x5c78'::bytea", "\\x5c78"), ("""'{"a": [1, null]}'::jsonb""", {"a": [1, None]}),
    ("""E' {"a b":\\n"c d"} '::json""", {"a b": "c d"}), ("'03:04:05.1'::time", "03:04:05.100"),
    ("'24:00'::time", "24:00:00"), ("'03:04:05.0001-05'::timetz", "03:04:05.000100-05:00"),
    ("'03:04+05:30'::timetz", "03:04:00+05:30"), ("'1 day 2 hours'::interval", "1 day 02:00:00"),
    ("int4range(1, 5)", "[1,5)"), ("'10.0.0.1/8'::inet", "10.0.0.1/8"), ("'ok'::mood", "ok"),
    ("row(1, 'a b')", '(1,"a b")'), ("'(1,1),(0,0)'::box", "(1,1),(0,0)"), ("5::positive", 5),
    ("B'101'", "101"), ("'1 2'::int2vector", "1 2"),
]

MOMENTS = [
    ("date '2024-01-02'", "2024-01-02"), ("date '0044-03-05 BC'", "0044-03-05 BC"),
    ("date '12345-01-02'", "12345-01-02"), ("date 'infinity'", "infinity"),
    ("timestamp '2024-01-02 03:04:05.12'", "2024-01-02 03:04:05.120"),
    ("timestamp '0001-02-03 03:04:05.000001 BC'", "0001-02-03 03:04:05.000001 BC"),
    ("timestamp '-infinity'", "-infinity"), ("timestamptz 'infinity'", "infinity"),
    *((f"timestamptz '{text}'", text) for text in [
        "2024-01-02T03:04:05.123456+00:00", "2023-12-31T23:59:59+00:00",
        "2024-03-01T00:00:00+00:00", "1800-01-01T00:00:00+00:00",
        "2024-11-03T05:30:00+00:00", "2024-11-03T06:30:00+00:00",  # New York's fold
        "2024-04-06T14:45:00+00:00", "2024-04-06T15:15:00+00:00",  # Lord Howe's, of half an hour
        "1883-11-18T16:58:00+00:00", "1883-11-18T17:01:00+00:00",  # New York leaves mean time
        "1867-10-17T12:00:00+00:00", "1867-10-20T12:00:00+00:00",  # around Alaska's repeated day
        "0001-01-01T00:00:00+00:00", "0001-12-31T23:00:00+00:00 BC",
        "0044-03-15T12:00:00+00:00 BC", "4714-11-24T00:00:00+00:00 BC",
        "294276-12-31T23:59:59+00:00"]),
]


def check(db, cases, setup=""):
    """Each value alone and inside an array. Comparing the text tells 1 from 1.0 and true."""
    columns = ", ".join(f"{sql}, array[{sql}, null]" for sql, _ in cases)
    (row,) = db.sql(f"{setup}; select {columns}", resultFormat="compact")["resultSets"][-1]["rows"]
    for (sql, expected), alone, inside in zip(cases, row[::2], row[1::2], strict=True):
        assert json.dumps([alone, inside]) == json.dumps([expected, [expected, None]]), (setup, sql)


def test_scalars(db):
    db.sql("create type mood as enum ('ok'); create domain positive as int")
    check(db, SCALARS)
    check(db, SCALARS, "set bytea_output = escape")
    db.sql(f"alter role {db.role} set extra_float_digits = -3")
    check(db, SCALARS)
    check(db, SCALARS, "reset all")


@pytest.mark.sampled(1)
@pytest.mark.parametrize("style", ["ISO", "SQL", "Postgres", "German"])
def test_dates_under_any_style_and_zone(db, style):
    for order in ("MDY", "DMY", "YMD"):
        for zone in ("UTC", "America/New_York", "Asia/Kolkata", "Australia/Lord_Howe",
                     "America/Juneau", "XYZ+3:07", "-7", "+03:00"):
            check(db, MOMENTS, f"set datestyle = '{style}, {order}'; set timezone = '{zone}'")


@pytest.mark.parametrize("zone, instant, text", [
    ("Europe/Moscow", "2014-10-25 21:30Z", "26.10.2014 01:30:00 MSK"),
    ("America/Juneau", "1867-10-18 12:00Z", "19.10.1867 03:02:19 LMT"),
])
def test_an_instant_that_its_text_does_not_settle_is_not_guessed(db, zone, instant, text):
    envelope = db.call("run_sql", sql=f"""set datestyle = German; set timezone = '{zone}';
                                          select timestamptz '{instant}' t""")
    assert envelope["result"]["rows"] == [{"t": text}]
    assert "ambiguous" in envelope["warnings"][0]


def test_a_date_style_set_by_the_statement_itself(db):
    for local, expected in [("false", "2024-01-02"), ("true", "02/01/2024")]:
        assert db.sql(f"""set datestyle = 'SQL, MDY';
                          select set_config('datestyle', 'SQL, DMY', {local}), date '2024-01-02'
                          """)["rows"][0]["date"] == expected


def test_arrays(db):
    db.sql("create domain pair as int[]")
    for sql, expected in [
        ("'{}'::int[]", []), ("'{{{{{{1}}}}}}'::int[]", [[[[[[1]]]]]]),
        ("'[0:1][2:2]={{1},{NULL}}'::int8[]", [["1"], [None]]),
        ("array['{', 'a,b', ' ', '}']", ["{", "a,b", " ", "}"]),
        ("array['{1,2}'::pair, '{3}'::pair]", [[1, 2], [3]]),
    ]:
        assert db.value(f"select {sql}") == expected


def test_json_keeps_every_digit(mcp, db):
    numbers = ["123456789012345678901234567890", "0.1000000000000000000000000001", "1.10"]
    text = f"[{','.join(numbers)}]"
    call = mcp.begin("run_sql", databaseId=db.id,
                     sql=f"select '{text}'::json a, '{text}'::jsonb b, array['{text}'::json] c")
    assert mcp.finish(call, parse_int=str, parse_float=str)["result"]["rows"] == [
        {"a": numbers, "b": numbers, "c": [numbers]}]


def test_unusual_json(db):
    for text in ('{"a":1,"a":2}', r'{"\u0000":"\u0000"}', r'"\ud83d\ude00"', "1e999", '"a/b"'):
        assert db.value("select $1::json", params=[text]) == json.loads(text)
    deep = "[" * 3000 + "]" * 3000
    assert db.value(f"select '{deep}'::json") == deep


def test_column_types_follow_renames(db):
    sets = db.sql("""create type a as enum ('x'); select 'x'::a, '{x}'::a[], 1::int8, now();
                     begin; alter type a rename to b; select 'x'::b; rollback; select 'x'::a
                     """)["resultSets"]
    assert [column["type"] for s in sets for column in s["columns"]] == [
        "a", "a[]", "bigint", "timestamp with time zone", "b", "a"]


def test_client_encoding_stays_utf8(db):
    assert db.sql("set client_encoding = latin1; select 'é😀' s, length('é') n")["rows"] == [
        {"s": "é😀", "n": 1}]
