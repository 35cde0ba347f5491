"""check_migration's saferWay does what the migration does. tests/interop has the other majors."""
import pytest

from cases.recipe import RECIPES, open_recipes


@pytest.fixture(scope="module")
def runner(shared_home):
    with open_recipes(shared_home) as made:
        yield made


@pytest.mark.sampled(1)
@pytest.mark.parametrize("name", RECIPES)
def test_recipe(runner, name):
    runner.run(RECIPES[name])


def test_a_backfill_fails_rather_than_skip_rows_that_a_policy_hides(runner):
    with runner.start("ALTER TABLE p FORCE ROW LEVEL SECURITY") as box:
        recipe = runner.advice(box, "ALTER TABLE p ALTER n TYPE bigint", "table_rewrite")
        assert "row-level security" in runner.psql(box, recipe).stderr


@pytest.mark.slow
def test_a_backfill_reads_each_row_a_few_times_however_many_batches_there_are(runner):
    reads = """SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class
               WHERE relname IN ('p', 'p_pkey')"""
    with runner.start("INSERT INTO p SELECT generate_series(2501, 30000); ANALYZE p") as box:
        recipe = runner.advice(box, "ALTER TABLE p ALTER n TYPE bigint", "table_rewrite")
        # In one transaction, the counters are exact.
        ((count,),) = runner.admin(box, recipe.replace("COMMIT;", "") + "\n" + reads)
        assert 30000 <= count < 4 * 30000
