"""Time ascq beside msprof-analyze, Polars and DuckDB on simulated captures, and check how it scales.

Prints Markdown. Stops if two tools' answers differ, and ends with status 1 if a target is missed.
"""

from __future__ import annotations

import argparse
import json
import math
import sys
import tempfile
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import common
import vendor
from common import Command, Measurement

PEERS = [vendor.PACKAGE, "duckdb", "polars"]
SQL = "SELECT rank, op_type, count(*) AS calls, sum(duration_us) AS total_us FROM kernels GROUP BY rank, op_type"
KERNEL_TOTALS = Path(__file__).with_name("kernel_totals.py")
SLOW_RANK = 5
GIB_IN_MIB = 1024
# Ten times the input may take this many times as long.
SCALING_LIMIT = 12


class Bench:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        self.ascq = common.find_ascq(args.ascq)
        self.runs: list[list[str]] = []
        self.targets: list[tuple[str, str, str, bool]] = []

    @cached_property
    def python(self) -> Path:
        return common.find_python(self.args.python, self.args.work, PEERS)

    def capture(self, export: str, ranks: int, layers: int, micro_batches: int, steps: int) -> Path:
        """A job with one slow card. A layer is 32 tasks a micro-batch, 4 of them collectives."""
        name = f"{export}-{ranks}x{layers}x{micro_batches}x{steps}"
        shape: Command = ["--tp", 8, "--dp", ranks // 8, "--layers", layers, "--micro-batches", micro_batches]
        flags: Command = [*shape, "--pp", 1, "--steps", steps, "--export", export]
        common.note(f"preparing {name}")
        fault = f"degraded_hardware:rank={SLOW_RANK},factor=1.3"
        data = common.simulated(self.ascq, self.args.work / name, [*flags, "--fault", fault])
        self.cat(data, "*")
        return data

    def main_capture(self, export: str) -> Path:
        return self.capture(export, self.scaled_ranks(64), self.scaled(30), micro_batches=10, steps=5)

    def scaled(self, count: int) -> int:
        return max(1, round(count * float(self.args.task_scale)))

    def scaled_ranks(self, ranks: int) -> int:
        return 8 * max(1, round(ranks * float(self.args.rank_scale) / 8))

    def cat(self, data: Path, pattern: str) -> Measurement:
        """Reads files and does nothing with them: the floor, and what warms the file cache."""
        find: Command = ["find", data, "-type", "f", "-name", pattern, "-exec", "cat", "{}", "+"]
        return common.measure(find, keep_output=False)

    def floor(self, work: str, data: Path, pattern: str) -> None:
        megabytes = sum(path.stat().st_size for path in data.rglob(pattern) if path.is_file()) / 1e6
        self.record(work, f"cat, {megabytes:,.0f} MB", self.repeat(lambda: self.cat(data, pattern)))

    def repeat(self, run: Callable[[], Measurement]) -> Measurement:
        return common.median_run(run() for _ in range(self.args.repeats))

    def record(self, work: str, tool: str, run: Measurement) -> None:
        self.runs.append([work, tool, *run.cells()])
        common.note(f"{work}: {tool}: {run.wall_s:.2f} s")

    def want_faster(self, work: str, ours: Measurement, peer: str, theirs: Measurement, times: float) -> None:
        ratio = theirs.wall_s / ours.wall_s
        self.targets.append((f"{work}: speed over {peer}", f"{ratio:.2f}x", f"{times}x or more", ratio >= times))

    def want_memory(self, work: str, ours: Measurement, gib: int = 1) -> None:
        is_met = ours.peak_mib < gib * GIB_IN_MIB
        self.targets.append((f"{work}: peak memory", f"{ours.peak_mib:,.0f} MiB", f"under {gib} GiB", is_met))

    def slow_card(self, work: str, data: Path) -> Measurement:
        run = self.repeat(lambda: common.measure([self.ascq, "run", "slow-card", data, "--json"]))
        blamed = [row["ranks"] for row in json.loads(run.stdout)["findings"] if row["scope"] == "rank"]
        agree(f"{work}: ascq", blamed, [[SLOW_RANK]])
        self.record(work, "ascq", run)
        return run

    def slow_card_beside_vendor(self, work: str, data: Path, mode: str, times: float) -> None:
        ours = self.slow_card(work, data)
        if mode == "all":
            theirs, computing = vendor.computing_by_rank(self.python, data)
            named = [max(computing, key=lambda rank: computing[rank])]
        else:
            theirs, named = vendor.slow_rank_votes(self.python, data)
        agree(f"{work}: {vendor.PACKAGE}", named[:1], [SLOW_RANK])
        self.record(work, f"{vendor.PACKAGE} cluster -m {mode}", theirs)
        self.floor(work, data, "*")
        self.want_faster(work, ours, vendor.PACKAGE, theirs, times)
        self.want_memory(work, ours)

    def text(self) -> None:
        self.slow_card_beside_vendor("slow-card, text", self.main_capture("text"), "all", 100)

    def db(self) -> None:
        self.slow_card_beside_vendor("slow-card, databases", self.main_capture("db"), "slow_rank", 10)

    def race(self, work: str, ours: Path, peers: dict[str, Command]) -> dict[str, Measurement]:
        """Runs the SQL in ascq on `ours`, and in each peer on the CSVs or as given."""
        data = self.main_capture("text")
        commands: dict[str, Command] = {
            "ascq": [self.ascq, "sql", SQL, ours, "--json"],
            "Polars on CSV": [self.python, KERNEL_TOTALS, "polars", data],
            "DuckDB on CSV": [self.python, KERNEL_TOTALS, "duckdb", data],
            **peers,
        }
        runs = common.in_turns(commands, self.args.repeats)
        for tool, run in runs.items():
            agree_on_totals(f"{work}: {tool}", run, runs["ascq"])
            self.record(work, tool, run)
        self.want_memory(work, runs["ascq"])
        return runs

    def want_faster_than_csv(self, work: str, runs: dict[str, Measurement], times: float) -> None:
        best = min(["Polars on CSV", "DuckDB on CSV"], key=lambda tool: runs[tool].wall_s)
        self.want_faster(work, runs["ascq"], best, runs[best], times)

    def sql(self) -> None:
        work, data = "SQL, text", self.main_capture("text")
        self.want_faster_than_csv(work, self.race(work, data, {}), 1.5)
        self.floor(work, data, "kernel_details.csv")

    def pack(self) -> None:
        work, peer = "SQL, pack", "DuckDB on Parquet"
        with tempfile.TemporaryDirectory(dir=self.args.work) as scratch:
            pack = Path(scratch) / "pack"
            self.record("Packing, once", "ascq", common.measure([self.ascq, "pack", self.main_capture("text"), pack]))
            runs = self.race(work, pack, {peer: [self.python, KERNEL_TOTALS, "duckdb-parquet", pack]})
        self.want_faster_than_csv(work, runs, 5)
        self.want_faster(work, runs["ascq"], peer, runs[peer], 1)

    def want_linear(self, what: str, small: Measurement, large: Measurement, growth: float) -> None:
        ratio, limit = large.wall_s / small.wall_s, growth * SCALING_LIMIT / 10
        self.targets.append(
            (f"Time for {growth:.3g}x the {what}", f"{ratio:.1f}x", f"{limit:.3g}x or less", ratio <= limit)
        )

    def ranks(self) -> None:
        export, runs = self.args.scaling_export, {}
        tenth, middle, most = (self.scaled_ranks(ranks) for ranks in (816, 1024, 8192))
        for ranks in (tenth, middle, most):
            data = self.capture(export, ranks, self.scaled(2), micro_batches=2, steps=3)
            runs[ranks] = self.slow_card(f"slow-card, {ranks:,} ranks", data)
        self.want_memory(f"slow-card, {middle:,} ranks", runs[middle])
        self.want_memory(f"slow-card, {most:,} ranks", runs[most], gib=4)
        self.want_linear("ranks", runs[tenth], runs[most], most / tenth)

    def tasks(self) -> None:
        """The larger input is the main one."""
        export, ranks, layers = self.args.scaling_export, self.scaled_ranks(64), self.scaled(30)
        small, large = (
            self.slow_card(f"slow-card, {label} tasks", self.capture(export, ranks, layers, micro_batches, steps=5))
            for label, micro_batches in (("a tenth of the", 1), ("all the", 10))
        )
        self.want_linear("tasks", small, large, 10)


def agree(who: str, answer: object, expected: object) -> None:
    if answer != expected:
        sys.exit(f"{who} answered {answer}, not {expected}")


def agree_on_totals(who: str, run: Measurement, reference: Measurement) -> None:
    ours, theirs = (
        {(row["rank"], row["op_type"]): (row["calls"], row["total_us"]) for row in json.loads(each.stdout)}
        for each in (reference, run)
    )
    if not ours or ours.keys() != theirs.keys():
        sys.exit(
            f"{who} has {len(theirs)} groups and ascq {len(ours)}, of which {len(ours.keys() & theirs)} are shared"
        )
    for key, (calls, total_us) in ours.items():
        if calls != theirs[key][0] or not math.isclose(total_us, theirs[key][1], rel_tol=1e-9):
            sys.exit(f"{who} answered {theirs[key]} for {key}, and ascq {ours[key]}")


PARTS = {part.__name__: part for part in (Bench.text, Bench.db, Bench.sql, Bench.pack, Bench.ranks, Bench.tasks)}


def main() -> None:
    flags = common.parser(__doc__)
    flags.add_argument("--parts", nargs="+", choices=list(PARTS), default=list(PARTS), help="default: all")
    flags.add_argument("--rank-scale", type=float, default=1, metavar="X", help="multiplies every input's ranks")
    flags.add_argument("--task-scale", type=float, default=1, metavar="X", help="multiplies every rank's tasks")
    flags.add_argument("--scaling-export", choices=["text", "db"], default="text", help="for the parts ranks and tasks")
    flags.add_argument("--repeats", type=int, default=3, help="runs of all but msprof-analyze; the median counts")
    args = flags.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    machine = common.machine()

    bench = Bench(args)
    for part in args.parts:
        PARTS[part](bench)

    peers = f"; {common.versions(bench.python, PEERS)}" if set(args.parts) - {"ranks", "tasks"} else ""
    print(f"Simulated input, at {args.rank_scale:g}x the ranks and {args.task_scale:g}x the tasks. {machine}{peers}.\n")
    common.print_table(["Work", "Tool", *common.MEASUREMENT_HEADERS], bench.runs)
    verdicts = [[*cells, "met" if is_met else "MISSED"] for *cells, is_met in bench.targets]
    common.print_table(["Measure", "Result", "Target", ""], verdicts)
    sys.exit(0 if all(is_met for *_, is_met in bench.targets) else 1)


if __name__ == "__main__":
    main()
