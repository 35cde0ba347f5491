"""Taking samples, and judging them against a target."""
import math
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

Samples = list[float]


def since_ms(start: float) -> float:
    return (time.perf_counter() - start) * 1000


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return since_ms(start)


def interleaved(rounds: int, cases: dict[str, Callable[[], float]], *, warm_up: int = 1,
                turn: int = 1) -> dict[str, Samples]:
    """The cases take turns, each round begun by the next, so that noise falls on all alike.

    A case returns its own sample, which leaves out what it prepares and checks. It runs `turn`
    times in a row, so that it pays for what it puts off until after an answer.
    """
    names = list(cases)
    samples: dict[str, Samples] = {name: [] for name in names}
    for number in range(-warm_up, rounds):
        first = number % len(names)
        for name in names[first:] + names[:first]:
            taken = [cases[name]() for _ in range(turn)]
            if number >= 0:
                samples[name] += taken
    return samples


def p95(samples: Samples) -> float:
    """By nearest rank, so the largest of fewer than 20."""
    return sorted(samples)[math.ceil(len(samples) * 0.95) - 1]


def figure(value: float) -> str:
    """Three significant digits, without an exponent."""
    return f"{value:,.{0 if abs(value) >= 100 else 1 if abs(value) >= 10 else 2}f}" \
        if abs(value) >= 1 else f"{value:.3f}"


@dataclass(frozen=True)
class Target:
    text: str
    judge: Callable[[float, float], tuple[str, bool]]  # of ours and theirs: the ratio, and if met


def times_as_fast(least: int) -> Target:
    return Target(f"at least {least}x as fast", lambda ours, theirs: (
        f"{figure(theirs / ours)}x as fast", theirs / ours >= least))


def at_most(share: float) -> Target:
    return Target(f"at most {share:g}x", lambda ours, theirs: (
        f"{ours / theirs:.2f}x", ours / theirs <= share))


def one_part_in(parts: int) -> Target:
    return Target(f"at most 1/{parts}", lambda ours, theirs: (
        f"1/{theirs / ours:.1f}", theirs / ours >= parts))


def more_by_at_most(extra_ms: int) -> Target:
    return Target(f"at most +{extra_ms} ms", lambda ours, theirs: (
        f"{ours - theirs:+.1f} ms", ours - theirs <= extra_ms))


@dataclass(frozen=True)
class Result:
    """One line of the table."""

    what: str
    ours: Samples
    against: str
    theirs: Samples
    target: Target
    unit: str = "ms"
    summary: Callable[[Samples], float] = statistics.median  # what the ratio is taken of
    flaw: str = ""  # why this is not the case that it is named for, which makes it a miss
    note: str = ""

    def judged(self) -> tuple[str, bool]:
        ratio, met = self.target.judge(self.summary(self.ours), self.summary(self.theirs))
        return ratio, met and not self.flaw

    def spread(self, samples: Samples) -> str:
        return f"{figure(statistics.median(samples))} ({figure(p95(samples))}) {self.unit}"

    def cells(self) -> list[str]:
        ratio, met = self.judged()
        return [self.what, str(len(self.ours)), self.spread(self.ours), self.against,
                self.spread(self.theirs), ratio, self.target.text, "met" if met else "MISSED"]
