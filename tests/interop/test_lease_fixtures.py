"""The fixtures in the guide to leases give each test a database of its own.

Each suite has three tests that insert the same key into a table of the template, and commit. So
only one could pass if they shared a database.
"""
import re
import shutil
import sys

import pytest

from registry import GO_DRIVER
from sample_projects import TOOLCHAINS, install
from support.harness import ROOT

TEMPLATE = ("--template", "lease-fixtures", "--template-key", "schema.sql",
            "--template-command", '["psql", "-Xq", "-f", "schema.sql"]')
PACKAGE = '{"type": "module", "dependencies": {"pg": "*", "vitest": "*"}}'
VITEST = """
import { test } from "./fixture.js";

for (const n of [1, 2, 3]) {
  test.concurrent(`adds ${n}`, { timeout: 60000 }, async ({ db }) => {
    await db.query("INSERT INTO item VALUES (1)");
  });
}
"""
PYTEST = """
import pytest

@pytest.mark.parametrize("n", [1, 2, 3])
def test_adds(db, n):
    db.cursor().execute("INSERT INTO item VALUES (1)")
    db.commit()
"""
GO = """
func TestAdds(t *testing.T) {
    for _, name := range []string{"1", "2", "3"} {
        t.Run(name, func(t *testing.T) {
            t.Parallel()
            if _, err := leaseDB(t).Exec("INSERT INTO item VALUES (1)"); err != nil {
                t.Fatal(err)
            }
        })
    }
}
"""
# Runs a suite, and then shows what a second return of each of its leases is told.
THEN_RETURN_AGAIN = """
import http.client, os, subprocess, sys, urllib.parse

subprocess.run(sys.argv[1:], check=True)
url = urllib.parse.urlsplit(os.environ["PGSANDBOX_LEASE_URL"])
for number in (1, 2, 3):
    conn = http.client.HTTPConnection(url.netloc)
    conn.request("DELETE", f"{url.path}/{number}")
    print("returned again:", conn.getresponse().status)
"""


def fixture_in(language):
    guide = (ROOT / "docs/guides/leases.md").read_text()
    [text] = re.findall(rf"^```{language}\n(.*?)^```", guide, re.MULTILINE | re.DOTALL)
    return text


@pytest.fixture
def run_suite(shared_home, tmp_path):
    """A function that returns a suite's output, once it has passed and given its leases back."""
    def run(*command, **env):
        (tmp_path / "schema.sql").write_text("CREATE TABLE item (id int PRIMARY KEY)")
        done = shared_home.run("with-database", *TEMPLATE, "--", sys.executable, "-c",
                               THEN_RETURN_AGAIN, *command, cwd=tmp_path,
                               env={**TOOLCHAINS, "NO_COLOR": "1", **env}, check=True)
        assert done.stdout.endswith("returned again: 404\n" * 3), done.stdout
        return done.stdout
    return run


def test_vitest(run_suite, tmp_path):
    (tmp_path / "package.json").write_text(PACKAGE)
    (tmp_path / "fixture.js").write_text(fixture_in("js"))
    (tmp_path / "item.test.js").write_text(VITEST)
    install(tmp_path, tmp_path / "node_modules")
    assert "3 passed (3)" in run_suite("node", "node_modules/vitest/vitest.mjs", "run")


def test_pytest(run_suite, tmp_path):
    (tmp_path / "conftest.py").write_text(fixture_in("python"))
    (tmp_path / "test_item.py").write_text(PYTEST)
    assert "3 passed" in run_suite(sys.executable, "-m", "pytest")


def test_go(run_suite, tmp_path):
    shutil.copytree(GO_DRIVER, tmp_path / "pq")
    (tmp_path / "go.mod").write_text("module shop\ngo 1.19\nrequire github.com/lib/pq v1.0.0\n"
                                     "replace github.com/lib/pq => ./pq\n")
    (tmp_path / "item_test.go").write_text("package shop\n" + fixture_in("go") + GO)
    output = run_suite("go", "test", "-v", "-vet=off", GOPROXY="off")
    assert output.count("--- PASS: TestAdds/") == 3
