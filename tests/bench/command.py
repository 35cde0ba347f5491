"""What confinement adds to a repository's command."""
import re
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

from managed import Managed
from measure import Result, interleaved, more_by_at_most, timed, times_as_fast
from support.harness import BIN_DIR

TIERS = ("namespaces", "landlock")
PGBENCH = str(BIN_DIR / "pgbench")
QUERIES = 3000


def make_repo(ours: Managed) -> Path:
    """With the folders that make a plan look around."""
    repo = ours.home.path / "repo"
    for folder in (".git", "src", "tests", "docs", "migrations", "../.ssh", "../.aws", "../.cache"):
        (repo / folder).mkdir(parents=True)
    (repo / "package.json").write_text("{}\n")
    return repo


class Tier(Managed):
    """A server that is pinned to one tier, with a repository and a sandbox."""

    def __init__(self, name: str):
        super().__init__(PGSANDBOX_ISOLATION=name)
        self.name, self.repo, self.sandbox = name, make_repo(self), self.ok("create_database")

    def attempt(self, *command: str) -> tuple[float, dict]:
        return self.mcp.call("run_repo_command", databaseId=self.sandbox["databaseId"],
                             repoPath=str(self.repo), command=command)

    def run(self, *command: str) -> tuple[float, str]:
        """Returns the call's time, and the command's output."""
        ms, envelope = self.attempt(*command)
        assert envelope["ok"] and envelope["result"]["isolation"] == self.name, envelope
        return ms, envelope["result"]["stdout"]

    def run_bare(self, *command: str) -> str:
        return subprocess.run(command, cwd=self.repo, env={"PATH": "/usr/bin:/bin"}, text=True,
                              capture_output=True, check=True).stdout


def in_each_tier(measure: Callable[[Tier], Result]) -> Iterator[Result]:
    """Leaves out a tier that this machine lacks, but not both."""
    refusals = []
    for name in TIERS:
        with Tier(name) as tier:
            errors = tier.attempt("true")[1]["errors"]
            if errors and errors[0]["code"] == "isolation_unavailable":
                refusals.append(errors[0]["message"])
                continue
            tier.settle()
            yield measure(tier)
    assert len(refusals) < len(TIERS), refusals


def start_up() -> Iterator[Result]:
    """run_repo_command of `true` in each tier, against spawning it bare"""
    def measure(tier: Tier) -> Result:
        ms = interleaved(101, {"inside": lambda: tier.run("true")[0],
                               "bare": lambda: timed(lambda: tier.run_bare("true"))})
        return Result(f'run_repo_command ["true"], {tier.name}', ms["inside"], "bare", ms["bare"],
                      more_by_at_most(limit=20, goal=15))

    return in_each_tier(measure)


def query_us(report: str) -> float:
    """The time of one query, from what pgbench has printed."""
    assert f"processed: {QUERIES}/{QUERIES}" in report, report
    return 1e6 / float(re.findall(r"^tps = ([0-9.]+)", report, re.MULTILINE)[-1])


def queries() -> Iterator[Result]:
    """pgbench -S with one client in each tier, against the same unconfined"""
    def measure(tier: Tier) -> Result:
        select = (PGBENCH, "--select-only", "--no-vacuum", f"--transactions={QUERIES}")
        url = tier.url(tier.sandbox)
        tier.run(PGBENCH, "--initialize", "--quiet")
        us = interleaved(15, {"inside": lambda: query_us(tier.run(*select)[1]),
                              "direct": lambda: query_us(tier.run_bare(*select, url))})
        return Result(f"pgbench -S, one client, {tier.name}", us["inside"], "direct", us["direct"],
                      times_as_fast(limit=0.7, goal=0.95), unit="µs")

    return in_each_tier(measure)
