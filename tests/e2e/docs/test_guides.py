"""The manual's shell examples run, and print what it shows.

Every `sh` block runs, unless a comment before it says why not. A block must succeed, unless the
comment gives another exit status. If a `text` block follows it, that must be its output. This
includes stderr, except for a failure, whose wording there depends on whether it is a terminal.
"""
import re
import subprocess

import pytest

from support.harness import BIN_DIR, BUILD, ROOT, TIMEOUT, check_stderr

pytestmark = pytest.mark.halved

EXAMPLE = re.compile(r"^(?:<!-- (?:(not run): .+|exits with (\d+)) -->\n)?```sh\n((?:.*\n)*?)```\n"
                     r"(?:\n```text\n((?:.*\n)*?)```\n)?", re.MULTILINE)
END = "end of the example, with status "
# What differs between runs or machines: ids, times and the tier.
VARYING = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\d{4}-\d\d-\d\dT[\d:.]+Z|\(\d+ms\)"
                     r"|isolation (namespaces|landlock)")

ON_THE_MANAGED_CLUSTER = ["docs/first-steps/tutorial.md", "docs/guides/agents.md",
                          "docs/guides/copies.md", "docs/guides/test-suites.md",
                          "docs/guides/generate.md", "docs/guides/branches.md",
                          "docs/guides/dedicated.md", "docs/guides/dumps.md",
                          "docs/guides/leases.md", "docs/guides/troubleshooting.md",
                          "docs/guides/capture.md", "docs/guides/worktrees.md",
                          "docs/guides/broken-code.md", "docs/guides/production.md",
                          "docs/guides/tokens.md", "docs/reference/migrators.md",
                          "docs/reference/agent-profiles.md"]
WITH_A_TEST_OF_THEIR_OWN = ["README.md", "docs/guides/servers.md", "docs/guides/sources.md",
                            "docs/guides/subsets.md", "docs/guides/masks.md",
                            "docs/guides/agent-run.md", "docs/reference/configuration.md"]


def examples(page):
    """(script, exit status, output or "") of each block that runs."""
    return [(script, int(status or 0), shown) for not_run, status, script, shown
            in EXAMPLE.findall((ROOT / page).read_text()) if not not_run]


def follow(home, page, **env):
    """Runs a page's examples in one shell, as a reader would. `jq -e` makes their claims."""
    folder = home.path / "reader"
    folder.mkdir()
    blocks = examples(page)
    assert blocks
    script = "".join((f"set +e\n{{\n{block}}} 2>/dev/null\n" if status else f"set -e\n{block}") +
                     f'echo "{END}$?"\n' for block, status, _ in blocks)
    env = home.environment({"PATH": f"{BUILD}:{BIN_DIR}:/usr/bin:/bin", **env})
    done = subprocess.run(["sh", "-uc", script], env=env, cwd=folder, text=True,
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, timeout=4 * TIMEOUT)
    check_stderr(done.stdout)
    outcomes = re.findall(rf"(.*?){END}(\d+)\n", done.stdout, re.DOTALL)
    assert len(outcomes) == len(blocks), blocks[len(outcomes)][0] + done.stdout[-3000:]
    for (block, status, shown), (output, ended_with) in zip(blocks, outcomes):
        assert int(ended_with) == status, block + output
        assert not shown or VARYING.sub("...", output) == VARYING.sub("...", shown), block + output


@pytest.mark.sampled(1)
@pytest.mark.parametrize("page", ON_THE_MANAGED_CLUSTER)
def test_a_page_that_cleans_up_after_itself(home, page):
    follow(home, page)
    assert home.ok("list_databases")["databases"] == []


def test_the_readme(home):
    follow(home, "README.md")


@pytest.mark.slow
def test_the_guide_to_agent_run(home):
    follow(home, "docs/guides/agent-run.md")


def test_the_configuration(home):
    follow(home, "docs/reference/configuration.md")


@pytest.mark.slow
def test_the_guide_to_servers(home, server):
    follow(home, "docs/guides/servers.md", url=server.new_admin())


@pytest.mark.slow
def test_the_guide_to_sources_with_a_sandbox_for_staging(home):
    with home.sandbox() as staging:
        staging.sql("CREATE TABLE customers (id int PRIMARY KEY);"
                    "CREATE TABLE orders (id int PRIMARY KEY, customer int REFERENCES customers)")
        follow(home, "docs/guides/sources.md", PGSANDBOX_SOURCE_STAGING_URL=staging.url())


@pytest.mark.slow
def test_the_guide_to_subsets(home):
    with home.sandbox() as staging:
        staging.sql("""
            CREATE TABLE customers (id int PRIMARY KEY);
            CREATE TABLE products (id int PRIMARY KEY);
            CREATE TABLE orders (buyer int REFERENCES customers, product int REFERENCES products);
            CREATE TABLE currencies AS SELECT generate_series(1, 30);
            CREATE TABLE page_views AS SELECT generate_series(1, 20000);
            INSERT INTO customers SELECT generate_series(0, 99);
            INSERT INTO products SELECT generate_series(0, 99);
            INSERT INTO orders SELECT n % 100, n / 200 FROM generate_series(0, 499) n""")
        follow(home, "docs/guides/subsets.md", PGSANDBOX_SOURCE_STAGING_URL=staging.url())


@pytest.mark.slow
def test_the_guide_to_masks_with_a_sandbox_for_production(home):
    with home.sandbox() as prod:
        prod.sql("CREATE TABLE users (id int, name text, email text, born_on date, settings jsonb);"
                 "INSERT INTO users VALUES (42, 'Ada Lovelace', 'ada@example.com', '1985-12-10')")
        follow(home, "docs/guides/masks.md", PGSANDBOX_SOURCE_PROD_URL=prod.url())


def test_no_page_has_examples_that_nothing_runs():
    paths = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]
    pages = [str(path.relative_to(ROOT)) for path in paths]
    assert set(filter(examples, pages)) == {*ON_THE_MANAGED_CLUSTER, *WITH_A_TEST_OF_THEIR_OWN}
