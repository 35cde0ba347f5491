"""The projects under projects/. Each one's MIGRATE command leaves a table `shop_item`."""
import contextlib
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

from support.harness import BIN_DIR

HERE = Path(__file__).resolve().parent
MODULES = HERE / "node_modules"
DJANGO = [sys.executable, "manage.py"]
ALEMBIC = [sys.executable, "-m", "alembic"]
JDBC_DRIVER = "/usr/share/java/postgresql.jar"
MAVEN_REPOSITORY = Path("/usr/share/maven-repo")
ANTRUN_VERSION = max((path.name for path in MAVEN_REPOSITORY.glob(
    "org/apache/maven/plugins/maven-antrun-plugin/[0-9]*")), default="missing")

# Arguments for run_repo_command.
MIGRATE = {
    "django": {"command": [*DJANGO, "migrate"]},
    "alembic": {"command": [*ALEMBIC, "upgrade", "head"],
                "databaseUrlScheme": "postgresql+psycopg2"},
    "node-pg-migrate": {"command": ["npm", "run", "migrate", "--", "up"]},
    "knex": {"command": ["npx", "knex", "migrate:latest"]},
    "drizzle": {"command": ["npx", "drizzle-kit", "migrate"]},
    "workspace/packages/api": {"command": ["npm", "test"]},
    "psql": {"command": [str(BIN_DIR / "psql"), "-v", "ON_ERROR_STOP=1", "-f", "schema.sql"]},
    "jdbc": {"command": ["java", "-cp", JDBC_DRIVER, "Migrate.java"]},
    "maven": {"command": ["mvn", "--offline", "--batch-mode",
                          f"-Dantrun.version={ANTRUN_VERSION}", "antrun:run"]},
    "cargo": {"command": ["cargo", "run"]},
    "go": {"command": ["go", "run", "."]},
}

# For pgsandbox's environment: a Home's own PATH may lack node and java, and its HOME lacks rustup.
TOOLCHAINS = {"PATH": os.environ["PATH"],
              "RUSTUP_HOME": os.environ.get("RUSTUP_HOME", os.path.expanduser("~/.rustup"))}


def link_or_copy(source, target):
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


def install(package, modules):
    """Gives `modules` what that package depends on, from the packages that the tests have."""
    about = json.loads((package / "package.json").read_text())
    for name in {**about.get("dependencies", {}), **about.get("optionalDependencies", {})}:
        if (MODULES / name).exists() and not (modules / name).exists():
            shutil.copytree(MODULES / name, modules / name, True, copy_function=link_or_copy)
            install(MODULES / name, modules)
    for nested in ("node_modules/*/package.json", "node_modules/@*/*/package.json"):
        for path in package.glob(nested) if package.is_relative_to(MODULES) else []:
            install(path.parent, modules)


@contextlib.contextmanager
def copy_of(name):
    """The path of a copy that is thrown away. A name may go on to a package in a workspace."""
    project = name.split("/")[0]
    with tempfile.TemporaryDirectory(prefix="pgsb-project-") as parent:
        top = Path(parent) / project
        shutil.copytree(HERE / "projects" / project, top)
        if (top / "package.json").exists():
            install(top, top / "node_modules")
            shutil.copytree(MODULES / ".bin", top / "node_modules/.bin", symlinks=True)
        yield Path(parent) / name
