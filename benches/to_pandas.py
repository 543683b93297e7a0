"""What does it cost to take a million rows into pandas, over the query alone? Run it in a Python that has ascq, pandas and pyarrow."""

from __future__ import annotations

import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import ascq
import common

ROWS = 1_000_000
SQL = f"SELECT * FROM kernels LIMIT {ROWS}"
MOST_EXTRA = 0.2


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def main() -> None:
    flags = common.parser(__doc__)
    flags.add_argument("--repeats", type=int, default=7)
    args = flags.parse_args()
    program = args.ascq or Path(sys.executable).with_name("ascq")
    shape: common.Command = ["--tp", 1, "--dp", 16, "--pp", 1, "--layers", 32, "--steps", 20]
    job = ascq.open(common.simulated(program, args.work / "to-pandas", shape))
    # This also imports pandas and warms the file cache.
    if len(job.sql(SQL).to_pandas()) != ROWS:
        sys.exit(f"the capture has fewer than {ROWS:,} kernels")
    rounds = [
        (seconds(lambda: job.sql(SQL).collect()), seconds(lambda: job.sql(SQL).to_pandas()))
        for _ in range(args.repeats)
    ]
    alone, into_pandas = (statistics.median(times) for times in zip(*rounds, strict=True))
    extra = into_pandas / alone - 1
    print(f"{common.machine()}; {ROWS:,} simulated kernels, all columns\n")
    common.print_table(
        ["Query alone (s)", "Into pandas (s)", "More by", "Target"],
        [[f"{alone:.3f}", f"{into_pandas:.3f}", f"{extra:.0%}", f"{MOST_EXTRA:.0%} or less"]],
    )
    sys.exit(extra > MOST_EXTRA)


if __name__ == "__main__":
    main()
