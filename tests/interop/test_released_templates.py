"""Templates and sandboxes that the last release stored."""
from cases.template import FORCED, POPULATED, Site
from support.harness import Sandbox, query

EXTRA = """CREATE UNLOGGED TABLE fast AS SELECT generate_series(1, 1000) AS n;
           ALTER ROLE CURRENT_USER SET work_mem = '7MB';"""


def test_they_open_whole(home):
    del home.env["PGSANDBOX_DURABLE"]
    with home.as_released():
        old = home.sandbox(extensions=["pg_stat_statements"])
        query(old.url(), POPULATED + FORCED + EXTRA)
        old.ok("create_template_from_sandbox", templateName="kept")
        other = home.sandbox()
        other.ok("reset_database", templateName="kept")
    site = Site(home, home, home.record()["adminUrl"])
    expected, (old_cache,) = site.contents(old), site.caches("kept")
    assert old.error("create_template_from_sandbox", templateName="kept")[
        "code"] == "template_exists"
    other.sql("DROP TABLE fast")
    assert other.ok("reset_database")["templateName"] == "kept"
    for copy in (site.copy("kept"), other, Sandbox(home, old.ok("fork_database"))):
        assert site.contents(copy) == expected
        assert copy.value("SHOW work_mem") == "7MB"
        assert copy.value("SELECT reltuples::int FROM pg_class WHERE relname = 'fast'") == 1000
        copy.sql("TABLE public.pg_stat_statements")
    # A crash may have emptied it at any time, and it has no statistics.
    assert old_cache not in site.caches("kept")
