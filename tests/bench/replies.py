"""What `mcp --brief` saves."""
from collections.abc import Iterator

from measure import Result, at_most
from support import agent_session
from support.harness import Home


def brief() -> Iterator[Result]:
    """The bytes of an agent's session under mcp --brief, against those without the flag"""
    with Home() as home, home.mcp(args=("mcp", "--brief")) as short, home.mcp() as full:
        ours, theirs = (agent_session.size(agent_session.replies(mcp, home.path / "repo")) / 1000
                        for mcp in (short, full))
    yield Result("A session's replies, with --brief", [ours], "without", [theirs],
                 at_most(limit=0.4, goal=0.4), unit="KB")
