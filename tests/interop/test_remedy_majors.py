"""Hints go by the names of the server's functions and by its messages, and majors change both."""
from cases.remedy import (NAMED, SETUP, UNNAMED, check_command_hint, check_sql_hints,
                          check_the_advice_works)


def test_hints(any_major_home, tmp_path):
    with any_major_home.mcp() as mcp, mcp.sandbox() as box:
        box.sql(SETUP)
        check_sql_hints(box)
        for sql, named in NAMED + [(sql, None) for sql in UNNAMED]:
            check_command_hint(box, tmp_path, sql, named)


def test_the_advice_works(any_major_home):
    with any_major_home.mcp() as mcp, mcp.sandbox(superuser=True) as box:
        box.sql(SETUP)
        check_the_advice_works(box)
