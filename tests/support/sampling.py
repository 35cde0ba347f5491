"""Chooses which tests a run leaves out, so that `make test` and CI stay quick."""
import collections
import hashlib
import os

import pytest

from support.harness import SEED

PARTS = 4
# Whatever PART is, these run whole: the promises of SECURITY.md, and what releases have stored.
ALWAYS_WHOLE = ("e2e/security/*", "interop/test_released_*")


def grouped(items, key):
    groups = collections.defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def rank(text):
    return int.from_bytes(hashlib.sha256(text.encode()).digest(), "big")


def sample_tables(items):
    """Marks as slow all but `count` cases of each test that is marked sampled(count).

    The cases are ranked by a hash of SEED and their names, so a new case displaces at most one.
    A test that uses the `client` fixture is sampled even without the mark, by half.
    """
    for item in items:
        if {"client", "shared_home"} <= set(item.fixturenames) and \
                not item.get_closest_marker("sampled"):
            item.add_marker(pytest.mark.sampled(None))
    tables = grouped((item for item in items if item.get_closest_marker("sampled")),
                     lambda item: (item.function, item.get_closest_marker("sampled").args[0]))
    for (_, count), cases in tables.items():
        cases.sort(key=lambda case: rank(f"{SEED} {case.name}"))
        for case in cases[count or len(cases) // 2:]:
            case.add_marker(pytest.mark.slow)


def halve_files(items):
    """Marks as slow every other test of each file that is marked halved.

    The next SEED takes the other half.
    """
    quick = [item for item in items
             if item.get_closest_marker("halved") and not item.get_closest_marker("slow")]
    for file in grouped(quick, lambda item: item.path).values():
        for cases in list(grouped(file, lambda item: item.function).values())[SEED % 2::2]:
            for case in cases:
                case.add_marker(pytest.mark.slow)


def outside_part(items):
    """Returns the tests that PART leaves out: all but a quarter of the cases of each test.

    At least one case stays, and any four PARTs in a row run every case.
    """
    if not os.environ.get("PART"):
        return []
    parted = (item for item in items if not any(map(item.path.match, ALWAYS_WHOLE)))
    left_out = []
    for function, cases in grouped(parted, lambda item: item.function).items():
        parts = min(PARTS, len(cases))
        turn = (int(os.environ["PART"]) + rank(function.__name__)) % parts
        cases.sort(key=lambda case: rank(case.name))
        left_out += [case for i, case in enumerate(cases) if i % parts != turn]
    return left_out
