"""Clones from one Postgres major into another."""
import pytest

from copy_cases import EVERY_KIND_ROWS, contents
from harness import BIN_DIR, BUILD, MAJOR, Home, Sandbox, query
from schema_cases import EVERY_KIND


@pytest.fixture(scope="module")
def majors():
    """A home that knows where each major is. It starts a major's cluster on first use."""
    found = {major: (BUILD / "postgres" / str(major) / "bin").resolve() for major in (13, 18)}
    if not all((bin_dir / "postgres").exists() for bin_dir in found.values()):
        pytest.skip("no Postgres 13 and 18: `make test-interop` fetches them with micromamba")
    with Home(**{f"PGSANDBOX_POSTGRES_{major}_BIN_DIR": str(bin_dir)
                 for major, bin_dir in {**found, MAJOR: BIN_DIR}.items()}) as made:
        yield made


@pytest.mark.parametrize("old, new", sorted({(MAJOR, 18), (13, MAJOR), (13, 13), (18, 18)}))
def test_into_the_same_or_a_newer_major(majors, old, new):
    with majors.sandbox(postgresVersion=str(old)) as source:
        query(source.url(), EVERY_KIND + EVERY_KIND_ROWS)
        with Sandbox(majors, majors.ok("clone_database", sourceDatabaseUrl=source.url(),
                                       postgresVersion=str(new))) as copy:
            assert copy.created["resolvedPostgresVersion"] == str(new)
            assert contents(copy.url()) == contents(source.url())
            assert not [each for each in copy.created["skipped"]
                        if "visible" not in each["name"] and "feed" not in each["name"]]
            copy.sql("DROP SCHEMA app CASCADE; DROP TABLE users CASCADE")


@pytest.mark.parametrize("old", sorted({13, MAJOR} - {18}))
def test_into_an_older_major_is_refused_before_anything_is_created(majors, old):
    def history():
        return query(majors.record(f"local-postgres-{old}.json")["adminUrl"],
                     "SELECT database_id FROM pgsandbox_databases UNION ALL "
                     "SELECT datname FROM pg_database UNION ALL SELECT rolname FROM pg_roles")
    with majors.sandbox(postgresVersion="18") as source, majors.sandbox(postgresVersion=str(old)):
        before = history()
        error = majors.error("clone_database", sourceDatabaseUrl=source.url(),
                             postgresVersion=str(old))
        assert sorted(history()) == sorted(before)
    assert [error[key] for key in ("code", "sourceVersion", "targetVersion", "requestedVersion")
            ] == ["restore_incompatible", "18", str(old), str(old)]
    assert "18" in error["detectedVersions"]
