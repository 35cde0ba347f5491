"""Taking samples, and judging them against a limit and a goal."""
import math
import operator
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

Samples = list[float]


class Skipped(Exception):
    """This machine cannot run the row. The text says why."""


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
    """A figure past `limit` is a regression, and fails the run. `goal` is only reported.

    Set a limit from the measured figure, with room for noise.
    """

    limit: float
    goal: float
    figure_of: Callable[[float, float], float]  # takes our time and the other side's
    is_within: Callable[[float, float], bool]  # takes a figure and a bound
    text: str  # of a figure or a bound, which goes in the braces


def times_as_fast(*, limit: float, goal: float) -> Target:
    return Target(limit, goal, lambda ours, theirs: theirs / ours, operator.ge, "{}x as fast")


def at_most(*, limit: float, goal: float) -> Target:
    return Target(limit, goal, operator.truediv, operator.le, "{}x")


def one_part_in(*, limit: float, goal: float) -> Target:
    return Target(limit, goal, lambda ours, theirs: theirs / ours, operator.ge, "1/{}")


def more_by_at_most(*, limit: float, goal: float) -> Target:
    return Target(limit, goal, operator.sub, operator.le, "+{} ms")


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
    flaw: str = ""  # why this is not the case that it is named for, which fails the run
    note: str = ""

    def ratio(self) -> float:
        return self.target.figure_of(self.summary(self.ours), self.summary(self.theirs))

    def meets(self, bound: float) -> bool:
        return self.target.is_within(self.ratio(), bound) and not self.flaw

    def passes(self) -> bool:
        return self.meets(self.target.limit)

    def spread(self, samples: Samples) -> str:
        return f"{figure(statistics.median(samples))} ({figure(p95(samples))}) {self.unit}"

    def cells(self) -> list[str]:
        limit, goal, text = self.target.limit, self.target.goal, self.target.text.format
        return [self.what, str(len(self.ours)), self.spread(self.ours), self.against,
                self.spread(self.theirs), text(figure(self.ratio())),
                f"{text(limit)}: {'ok' if self.passes() else 'FAILED'}",
                f"{text(goal)}: {'met' if self.meets(goal) else 'not met'}"]
