"""What a kill does to dedicated clusters, at moments that `make soak` seldom hits."""
import os
import signal

import pytest
from soak.processes import children, segments
from support.harness import Home, Sandbox, is_alive, postmasters, query, wait_until

SPARES = """
SELECT s.database_id, s.database_name FROM pgsandbox_databases s
JOIN pgsandbox_databases cache ON cache.database_id = s.labels ->> 'source'
WHERE s.state = 'spare' AND cache.purpose = 'kept'
"""


@pytest.fixture(scope="module")
def pooled():
    """Without namespaces, in which a segment would go with its postmaster."""
    with Home(PGSANDBOX_POOL_SIZE="1", PGSANDBOX_ISOLATION="landlock") as home:
        yield home


def kill(home, sandbox_id, postmaster=True):
    """Kills the postmaster or else one of its children, and returns the postmaster's pid."""
    (pid,) = postmasters(home.cluster_of(sandbox_id))
    others = children(pid)
    for victim in [pid] if postmaster else others[:1]:
        os.kill(victim, signal.SIGKILL)
    wait_until(lambda: not any(map(is_alive, others + [pid] * postmaster)), "they have ended")
    return pid


@pytest.mark.slow
def test_a_delete_frees_the_segment_of_a_killed_postmaster(pooled):
    with pooled.sandbox(dedicated=True) as box:
        pooled.admin("UPDATE pgsandbox_databases SET expires_at = now() WHERE database_id = %s",
                     [box.id])  # so that no refill starts it again
        pid = kill(pooled, box.id)
        assert pid in segments().values()
    wait_until(lambda: not pooled.cluster_of(box.id).exists(), "its files are removed")
    assert pid not in segments().values()


@pytest.mark.slow
def test_a_damaged_spare_is_not_handed_out(pooled):
    def copy():
        with Sandbox(pooled, pooled.ok("create_sandbox_from_template", templateName="kept")) as box:
            assert box.value("TABLE t") == 7
            return box.id

    def next_spare():
        return wait_until(lambda: pooled.admin(SPARES), "there is a spare")[0]

    with pooled.sandbox(dedicated=True) as source:
        source.sql("CREATE UNLOGGED TABLE t AS SELECT 7 AS n")
        source.ok("create_template_from_sandbox", templateName="kept")
    copy()
    assert next_spare()[0] == copy()

    dead, _ = next_spare()
    kill(pooled, dead)
    wait_until(lambda: pooled.ok("cleanup_expired") and not pooled.cluster_of(dead).exists(),
               "the dead spare is removed")
    copy()

    crashed, _ = next_spare()
    kill(pooled, crashed, postmaster=False)
    assert copy() != crashed

    # As after a claim that renamed its database, and that a crash of the managed cluster undid.
    renamed, name = next_spare()
    pooled.admin("UPDATE pgsandbox_databases SET database_name = %s WHERE database_id = %s",
                 [f"{name}_old", renamed])
    assert copy() != renamed
    assert not pooled.cluster_of(crashed).exists() and not pooled.cluster_of(renamed).exists()


@pytest.mark.slow
def test_cleanup_starts_a_cluster_that_a_kill_left_down(pooled):
    with pooled.sandbox(dedicated=True) as box:
        url = box.url()
        # In the managed cluster's first minute, any refill would start it too.
        pooled.admin("SELECT pg_sleep_until(pg_postmaster_start_time() + interval '1 minute')")
        kill(pooled, box.id)
        pooled.ok("cleanup_expired")
        assert query(url, "SELECT 1") == [(1,)]
