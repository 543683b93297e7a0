"""Run `ascq run why-slow` and `msprof-analyze advisor` on captures, and print the time and the findings of each."""

from __future__ import annotations

import json
import re
import shutil
import sys
import tempfile
from pathlib import Path

import common

PEERS = ["msprof-analyze"]
TARGET = 20


def main() -> None:
    flags = common.parser(__doc__)
    flags.add_argument("captures", type=Path, nargs="+", metavar="DATA")
    args = flags.parse_args()
    ascq, python = common.find_ascq(args.ascq), common.find_python(args.python, args.work, PEERS)
    print(f"{common.machine()}; {common.versions(python, PEERS)}\n")
    rows, ratios = [], []
    for capture in args.captures:
        own = common.in_turns({"ascq": [ascq, "run", "why-slow", capture, "--json"]}, 3)["ascq"]
        with tempfile.TemporaryDirectory() as folder:
            # The advisor writes beside its input.
            copy = shutil.copytree(capture, Path(folder, "data"))
            advise = [python.with_name("msprof-analyze"), "advisor", "all", "-d", str(copy), "-l", "en", "--force"]
            other = common.measure([str(word) for word in advise], check=False, cwd=Path(folder))
        theirs = re.findall(r"^\| \d+ +\| (.+?) +\|", other.stdout + other.stderr, re.MULTILINE)
        ours = [f"{row['kind']} {row['saved_ms_per_step']:.1f}" for row in json.loads(own.stdout)["opportunities"]]
        ratios.append(other.wall_s / own.wall_s)
        rows.append([capture.name, "ascq", *own.cells(), "", ", ".join(ours)])
        rows.append(["", "advisor", *other.cells(), f"{ratios[-1]:.0f}x", ", ".join(theirs)])
    common.print_table(["Capture", "Tool", *common.MEASUREMENT_HEADERS, "ascq is faster by", "Findings"], rows)
    sys.exit(min(ratios) < TARGET)


if __name__ == "__main__":
    main()
