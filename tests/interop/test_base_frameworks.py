"""After `init`, `check-migration --base` needs no other flag with real migrators."""
import shutil
import venv
from pathlib import Path

import pytest

from sample_projects import HERE, TOOLCHAINS, copy_of
from support.confinement import checkout, git, plant

NEXT = {"django": ("shop/migrations/0003_next.py", "data_loss"),
        "alembic": ("migrations/versions/0003_next.py", "table_rewrite"),
        "node-pg-migrate": ("migrations/1700000000003_next.sql", "breaks_running_code")}


@pytest.mark.parametrize("name", NEXT)
def test_the_branchs_migration_is_found_and_judged(shared_home, name):
    file, code = Path(NEXT[name][0]), NEXT[name][1]
    with copy_of(name) as repo:
        def check():
            return shared_home.envelope("check-migration", "--base", "main", "--fail-on", "never",
                                        cwd=repo, env=TOOLCHAINS)

        plant(repo / ".gitignore", "node_modules\n.venv\n")
        venv.create(repo / ".venv", system_site_packages=True, symlinks=True)
        git(checkout(repo), "switch", "-c", "work")
        shared_home.run("init", cwd=repo, check=True)
        assert check()["result"]["files"] == []
        shutil.copy(HERE / "next_migrations" / name / f"bad{file.suffix}", repo / file)
        status = git(repo, "status", "--short", "--ignored")
        envelope = check()
        assert envelope["ok"], envelope["errors"]
        assert code in [finding["code"] for finding in envelope["result"]["findings"]]
        assert git(repo, "status", "--short", "--ignored") == status
