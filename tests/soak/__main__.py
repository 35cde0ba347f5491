"""`make soak`: the fault test at length, then the test for leaks."""
import argparse
import math
import random

from soak import leaks
from soak.faults import TARGETS, World
from support.harness import Home

# Only in the tier `landlock` do a dedicated cluster's backends and segment outlive its postmaster.
TIERS = {"best": None, "landlock": "landlock"}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seed", type=int, default=random.randrange(10**6))
parser.add_argument("--kills", type=int, default=600)
parser.add_argument("--calls", type=int, default=100_000)
parser.add_argument("--target", action="append", choices=TARGETS, help="kill only these")
parser.add_argument("--tier", action="append", choices=TIERS, help="kill only in these")
args = parser.parse_args()

tiers = args.tier or list(TIERS)
for tier in tiers if args.kills else []:
    kills = math.ceil(args.kills / len(tiers))
    print(f"SEED={args.seed}: {kills} kills in the {tier} tier", flush=True)
    with World(args.seed, PGSANDBOX_ISOLATION=TIERS[tier]) as world:
        world.run(kills, args.target or list(TARGETS))
    print("Every invariant held after", ", ".join(f"{n} of {k}" for k, n in world.kills.items()))
if args.calls:
    with Home(PGSANDBOX_POOL_SIZE=None, PGSANDBOX_DURABLE=None) as home, home.mcp() as mcp:
        (home.path / "repo").mkdir()
        samples = leaks.run(mcp, home.path / "repo", args.calls, min(1000, args.calls // 24 + 1),
                            slack_kib=256)
    print(f"Flat over {args.calls} calls (KiB, descriptors):")
    for key in sorted(samples[0].keys() & samples[-1].keys()):
        print(f"  {key[0]:<12}{samples[0][key]} to {samples[-1][key]}")
