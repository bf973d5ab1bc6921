"""Run every comparison, or those named, and print their tables. With --write, put them in docs/benchmarks.md too."""

import re
import subprocess
import sys

from common import ROOT

PAGE = ROOT / "docs/benchmarks.md"


def main():
    names = [word for word in sys.argv[1:] if word != "--write"] or re.findall(
        r"<!-- (\w+)\.py -->", PAGE.read_text("utf-8")
    )
    for name in names:
        # A process each, so that no comparison inherits another's threads or memory.
        tables = subprocess.check_output(
            [sys.executable, "-X", "utf8", ROOT / f"benchmarks/{name}.py"], encoding="utf-8"
        )
        print(f"\n## {name}\n{tables}", flush=True)
        if "--write" in sys.argv:
            before, mark, rest = PAGE.read_text("utf-8").partition(f"<!-- {name}.py -->\n")
            PAGE.write_text(f"{before}{mark}{tables}\n{rest[rest.index('<!-- end -->') :]}", "utf-8")


if __name__ == "__main__":
    main()
