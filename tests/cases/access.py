"""Who gets into the databases that a sandbox creates on a managed cluster, on any major."""
import contextlib

import psycopg2
import pytest

from support.harness import query


def enters(url, database):
    try:
        return query(url, "SELECT current_database()::text", dbname=database) == [(database[:63],)]
    except psycopg2.OperationalError as error:
        assert "pg_hba.conf rejects" in str(error) or "permission denied" in str(error)
        return False


def create(url, database):
    query(url, f'CREATE DATABASE "{database}"', dbname="postgres")


def a_plain_sandbox_enters_nothing_that_a_creator_makes(home):
    with home.sandbox() as before, home.sandbox(allowCreateDatabase=True) as creator, \
            home.sandbox() as after:
        own, strangers = creator.url(), [before.url(), after.url()]
        query(own, f"DROP DATABASE {creator.name}", dbname="postgres")  # as Rails does
        for database in (creator.name, "any name at all"):
            create(own, database)
            assert [enters(url, database) for url in (own, *strangers)] == [True, False, False]
        assert before.value("SELECT 1") == creator.value("SELECT 1") == 1


def creators_stay_out_of_each_others_derived_names(home):
    with home.sandbox(allowCreateDatabase=True, nameHint="x" * 28) as one, \
            home.sandbox(allowCreateDatabase=True) as other:
        own, stranger = one.url(), other.url()
        query(own, f"DROP DATABASE {one.name}", dbname="postgres")
        for form in ("{}", "test_{}", "test_{}_16", "test_{}_gw3", "{}-0", "{}_7", "{}_test_2"):
            database = form.format(one.name)
            create(own, database)
            assert (enters(own, database), enters(stranger, database)) == (True, False)


def a_name_that_holds_another_belongs_to_its_own_sandbox(home):
    with home.sandbox(allowCreateDatabase=True, nameHint="a") as short, \
            home.sandbox(allowCreateDatabase=True, nameHint=short.name) as long, \
            home.sandbox(nameHint=short.name) as plain:
        assert short.name in long.name and plain.value("SELECT 1") == 1
        own, stranger, database = long.url(), short.url(), f"test_{long.name}"
        create(own, database)
        assert (enters(own, database), enters(stranger, database)) == (True, False)


def other_names_are_closed_before_another_creator_can_try(home):
    with home.sandbox(allowCreateDatabase=True) as first:
        own = first.url()
        create(own, "shadow_1")
        query(own, "COMMENT ON DATABASE shadow_1 IS 'kept'")
        with home.sandbox(allowCreateDatabase=True) as second:
            stranger = second.url()
            assert (enters(own, "shadow_1"), enters(stranger, "shadow_1")) == (True, False)
            create(own, "shadow_2")
            with contextlib.closing(psycopg2.connect(stranger, dbname="shadow_2")) as early:
                assert first.value("SELECT shobj_description(oid, 'pg_database') "
                                   "FROM pg_database WHERE datname = 'shadow_1'") == "kept"
                with pytest.raises(psycopg2.OperationalError):
                    early.cursor().execute("SELECT pg_sleep(30)")
            assert (enters(own, "shadow_2"), enters(stranger, "shadow_2")) == (True, False)


def busy_forks_and_resets_keep_each_role_in_its_place(home):
    with home.sandbox(allowCreateDatabase=True) as creator, home.sandbox() as plain:
        for source in (creator, plain):
            source.sql("CREATE TABLE t AS SELECT 7 AS n")
            with contextlib.closing(psycopg2.connect(source.url())):
                for may_create in (False, True):
                    made = source.ok("fork_database", allowCreateDatabase=may_create)
                    with type(source)(home, made) as fork:
                        assert (made["method"], fork.value("TABLE t")) == ("restore", 7)
                        assert not enters(fork.url(), source.name)
            source.ok("reset_database")
            assert source.value("SELECT to_regclass('t')") is None
        own, stranger = creator.url(), plain.url()
        create(own, "after a reset")
        assert not enters(stranger, "after a reset")


def a_neighbour_cannot_keep_a_sandboxes_roles_alive(home):
    with home.sandbox() as neighbour:
        box = home.sandbox()
        neighbour.sql(f"CREATE TABLE t (); GRANT SELECT ON t TO {box.name}")
        box.sql(f"CREATE TABLE t (); GRANT ALL ON SCHEMA public TO {box.name}; "
                f"ALTER TABLE t OWNER TO {box.name}")
        with contextlib.closing(psycopg2.connect(neighbour.url())) as conn:
            conn.cursor().execute(f"CREATE TABLE u (); GRANT SELECT ON u TO {box.name}")
            box.ok("delete_database")
            home.await_drops()
        assert home.admin("SELECT 1 FROM pg_roles WHERE starts_with(rolname, %s)", [box.name]) == []


CASES = [a_plain_sandbox_enters_nothing_that_a_creator_makes,
         creators_stay_out_of_each_others_derived_names,
         a_name_that_holds_another_belongs_to_its_own_sandbox,
         other_names_are_closed_before_another_creator_can_try,
         busy_forks_and_resets_keep_each_role_in_its_place,
         a_neighbour_cannot_keep_a_sandboxes_roles_alive]
