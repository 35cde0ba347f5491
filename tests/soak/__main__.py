"""`make soak`: the fault test at length, then the test for leaks."""
import argparse
import random

from soak import leaks
from soak.faults import TARGETS, World
from support.harness import Home

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seed", type=int, default=random.randrange(10**6))
parser.add_argument("--kills", type=int, default=600)
parser.add_argument("--calls", type=int, default=100_000)
parser.add_argument("--target", action="append", choices=TARGETS, help="kill only these")
args = parser.parse_args()

if args.kills:
    print(f"SEED={args.seed}: {args.kills} kills", flush=True)
    with World(args.seed) as world:
        world.run(args.kills, args.target or list(TARGETS))
    print("Every invariant held after", ", ".join(f"{n} of {k}" for k, n in world.kills.items()))
if args.calls:
    with Home(PGSANDBOX_POOL_SIZE=None, PGSANDBOX_DURABLE=None) as home, home.mcp() as mcp:
        (home.path / "repo").mkdir()
        samples = leaks.run(mcp, home.path / "repo", args.calls, min(1000, args.calls // 24 + 1),
                            slack_kib=256)
    print(f"Flat over {args.calls} calls (KiB, descriptors):")
    for key in sorted(samples[0].keys() & samples[-1].keys()):
        print(f"  {key[0]:<12}{samples[0][key]} to {samples[-1][key]}")
