"""A sandbox's encoding and collation: as asked, or as its source's."""
import pytest

from cases.copy import clone, skipped
from cases.template import copies_of
from support.harness import MAJOR, Sandbox, query

pytestmark = pytest.mark.skipif(MAJOR < 15, reason="a database can use ICU from Postgres 15")

WORDS = "CREATE TABLE t (word text); INSERT INTO t VALUES ('c'), ('B'), ('ä'), ('a'), ('z')"
ENGLISH, SWEDISH, BYTEWISE = "a ä B c z", "a B c z ä", "B a c z ä"


def order(box):
    return box.value("SELECT string_agg(word, ' ' ORDER BY word) FROM t")


@pytest.mark.sampled(1)
@pytest.mark.parametrize("locale, expected", [("en-US", ENGLISH), ("sv", SWEDISH),
                                              ("C", BYTEWISE), ("C.UTF-8", BYTEWISE)])
def test_the_locale_input(client, locale, expected):
    with client.sandbox(locale=locale) as box:
        box.sql(WORDS)
        assert order(box) == expected and box.created["skipped"] == []
        box.ok("reset_database")
        box.sql(WORDS)
        assert order(box) == expected


@pytest.mark.slow
def test_every_copy_keeps_it(mcp):
    with mcp.sandbox(locale="sv-SE") as box:
        box.sql(WORDS)
        for copy in copies_of(mcp, box):
            with copy:
                assert order(copy) == SWEDISH and copy.created.get("skipped", []) == []


@pytest.mark.slow
def test_a_template_keeps_it_without_its_cache(shared_home, mcp):
    with mcp.sandbox(locale="sv-SE") as box:
        box.sql(WORDS)
        box.ok("create_template_from_sandbox", templateName=box.id)
        (shared_home.state / "templates" / "local" / f"{box.id}.dump").touch()
        with Sandbox(mcp, mcp.ok("create_sandbox_from_template", templateName=box.id)) as copy:
            assert order(copy) == SWEDISH
        mcp.ok("delete_template", templateName=box.id)


@pytest.mark.slow
def test_a_copy_can_be_given_another(mcp, db):
    db.sql(WORDS)
    db.ok("create_template_from_sandbox", templateName=db.id)
    for made in (db.ok("fork_database", locale="en-US"),
                 mcp.ok("clone_database", sourceDatabaseUrl=db.url(), locale="en-US"),
                 mcp.ok("create_sandbox_from_template", templateName=db.id, locale="en-US")):
        with Sandbox(mcp, made) as copy:
            assert order(copy) == ENGLISH
            if "templateName" in made:
                copy.ok("reset_database")
                assert order(copy) == ENGLISH
    mcp.ok("delete_template", templateName=db.id)


def test_a_libc_locale_that_is_missing_gives_way_to_icu_s(mcp):
    envelope = mcp.call("create_database", locale="sv_XX.UTF-8")
    with Sandbox(mcp, envelope["result"]) as box:
        box.sql(WORDS)
        assert order(box) == SWEDISH and skipped(box) == [("locale", "sv_XX.UTF-8")]
        assert "ICU" in box.created["skipped"][0]["reason"] and envelope["warnings"]


@pytest.mark.parametrize("locale", ["sv_XX.UTF-8", "sv_XX.utf8", "sv_XX"])
def test_the_nearest_locale_knows_letters_beyond_ascii(mcp, locale):
    with mcp.sandbox(locale=locale) as box:
        assert box.value("SELECT to_tsvector('simple', 'ÄPPLE')::text") == "'äpple':1"


@pytest.mark.parametrize("locale", ["english please", "qq_ZZ.UTF-8", "en_US.nonsense", "'; --"])
def test_a_name_that_is_no_locale_is_refused(mcp, locale):
    error = mcp.error("create_database", locale=locale)
    assert error["code"] == "invalid_arguments" and locale in error["message"]


def test_a_clone_keeps_the_encoding(mcp, new_source):
    with clone(mcp, new_source("SELECT", "TEMPLATE template0 ENCODING 'LATIN1'")) as copy:
        assert copy.value("SELECT octet_length('é')") == 1 and skipped(copy) == []


@pytest.mark.slow
def test_bytes_of_no_encoding_are_copied_as_they_are(mcp, new_source):
    url = new_source("SELECT", "TEMPLATE template0 ENCODING 'SQL_ASCII'")
    query(url, b"CREATE TABLE t AS SELECT 'caf\xe9' AS word; COMMENT ON TABLE t IS '\xff'",
          client_encoding="LATIN1")
    with clone(mcp, url) as first, restored_fork(mcp, first) as second:
        for copy in (first, second):
            assert copy.value("SELECT encode(convert_to(word || obj_description(tableoid), "
                              "'SQL_ASCII'), 'hex') FROM t") == "636166e9ff"


def restored_fork(mcp, box):
    """By way of a dump, since a locale is asked for."""
    return Sandbox(mcp, box.ok("fork_database", locale="C"))
