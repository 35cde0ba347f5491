"""How the cost of a digest grows with the schema."""
import sys

from harness import Home
from measure import interleaved, report, tables


def main() -> bool:
    with Home() as home, home.mcp() as mcp:
        small, large = mcp.sandbox(), mcp.sandbox()
        small.sql(tables(200), timeoutSeconds=600)
        large.sql(tables(2000), timeoutSeconds=600)
        ms = interleaved(11, small=lambda: small.ok("schema_digest"),
                         large=lambda: large.ok("schema_digest"))
        ratio = ms["large"] / ms["small"]
        grows = report("schema_digest, 2,000 tables against 200",
                       f"{ms['large']:.0f} ms / {ms['small']:.0f} ms = {ratio:.1f}",
                       "at most 12", ratio <= 12)
        large.ok("create_schema_snapshot", snapshotName="base")
        large.sql("ALTER TABLE t1999 ALTER name TYPE text")
        diffs = []
        ms = interleaved(5, diff=lambda: diffs.append(
            large.ok("diff_schema_snapshot", snapshotName="base")))
        found = [change["key"] for change in diffs[0]["changes"]] == ["public.t1999.name"]
        return report("diff_schema_snapshot, 2,000 tables", f"{ms['diff']:.0f} ms",
                      "finds the change", found) and grows


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
