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
SAMPLE = common.ROOT / "testdata" / "slow-card"
MOST_MIB = 256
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

    def want_within(self, what: str, longer: Measurement, shorter: Measurement, times: float) -> None:
        ratio = longer.wall_s / shorter.wall_s
        self.targets.append((what, f"{ratio:.1f}x", f"{times:.3g}x or less", ratio <= times))

    def want_memory(self, work: str, ours: Measurement, mib: int = MOST_MIB) -> None:
        self.targets.append((f"{work}: peak memory", f"{ours.peak_mib:,.0f} MiB", f"{mib:,} MiB", ours.peak_mib <= mib))

    def slow_card(self, work: str, data: Path, repeats: int | None = None) -> Measurement:
        command: Command = [self.ascq, "run", "slow-card", data, "--json"]
        run = common.in_turns({work: command}, repeats or self.args.repeats)[work]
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
        self.slow_card_beside_vendor("slow-card, text", self.main_capture("text"), "all", 150)

    def db(self) -> None:
        self.slow_card_beside_vendor("slow-card, databases", self.main_capture("db"), "slow_rank", 20)

    def in_turns(self, work: str, commands: dict[str, Command]) -> dict[str, Measurement]:
        runs = common.in_turns(commands, self.args.repeats)
        for tool, run in runs.items():
            self.record(work, tool, run)
        return runs

    def sample(self) -> None:
        commands: dict[str, Command] = {
            "slow-card": [self.ascq, "run", "slow-card", SAMPLE],
            "SELECT 1": [self.ascq, "sql", "SELECT 1", SAMPLE],
        }
        runs = self.in_turns("The sample", commands)
        self.want_within("The sample: slow-card against SELECT 1", runs["slow-card"], runs["SELECT 1"], 6)

    def reports(self) -> None:
        data = self.main_capture("text")
        with tempfile.TemporaryDirectory(dir=self.args.work) as scratch:
            commands: dict[str, Command] = {
                "slow-card": [self.ascq, "run", "slow-card", data],
                "why-slow": [self.ascq, "run", "why-slow", data],
                "report": [self.ascq, "report", data, "-o", Path(scratch, "report.html")],
            }
            runs = self.in_turns("Reports, text", commands)
        for name in ("why-slow", "report"):
            self.want_within(f"{name} against slow-card", runs[name], runs["slow-card"], 2)

    def race(self, work: str, ours: Path, peers: dict[str, Command]) -> dict[str, Measurement]:
        """Runs the SQL in ascq on `ours`, in Polars on the CSVs, and in the other `peers`."""
        data = self.main_capture("text")
        commands: dict[str, Command] = {
            "ascq": [self.ascq, "sql", SQL, ours, "--json"],
            "Polars on CSV": [self.python, KERNEL_TOTALS, "polars", data],
            **peers,
        }
        runs = self.in_turns(work, commands)
        for tool, run in runs.items():
            agree_on_totals(f"{work}: {tool}", run, runs["ascq"])
        self.want_memory(work, runs["ascq"])
        return runs

    def sql(self) -> None:
        work, data = "SQL, text", self.main_capture("text")
        peers: dict[str, Command] = {
            "DuckDB on CSV": [self.python, KERNEL_TOTALS, "duckdb", data],
            "ascq on databases": [self.ascq, "sql", SQL, self.main_capture("db"), "--json"],
        }
        runs = self.race(work, data, peers)
        self.want_faster(work, runs["ascq"], "Polars", runs["Polars on CSV"], 2.5)
        self.want_within("SQL: databases against text", runs["ascq on databases"], runs["ascq"], 2)
        self.floor(work, data, "kernel_details.csv")

    def pack(self) -> None:
        work, peer = "SQL, pack", "DuckDB on Parquet"
        with tempfile.TemporaryDirectory(dir=self.args.work) as scratch:
            pack = Path(scratch) / "pack"
            self.record("Packing, once", "ascq", common.measure([self.ascq, "pack", self.main_capture("text"), pack]))
            runs = self.race(work, pack, {peer: [self.python, KERNEL_TOTALS, "duckdb-parquet", pack]})
        self.want_faster(work, runs["ascq"], "Polars on CSV", runs["Polars on CSV"], 10.5)
        self.want_faster(work, runs["ascq"], peer, runs[peer], 1)

    def small_ranks(self, ranks: int, micro_batches: int = 2, steps: int = 3) -> tuple[str, Path]:
        """By default a rank has about 2,000 tasks."""
        ranks = self.scaled_ranks(ranks)
        work = f"slow-card, {ranks:,} ranks, {steps} steps, {micro_batches} micro-batches"
        return work, self.capture(self.args.scaling_export, ranks, self.scaled(10), micro_batches, steps)

    def scaling(self) -> None:
        small = self.slow_card(*self.small_ranks(104))
        tenfold = {
            "ranks": self.small_ranks(1040),
            "steps": self.small_ranks(104, steps=30),
            "tasks": self.small_ranks(104, micro_batches=20),
        }
        runs = {what: self.slow_card(work, data) for what, (work, data) in tenfold.items()}
        for what, run in runs.items():
            self.want_within(f"Time for ten times the {what}", run, small, SCALING_LIMIT)
        self.want_memory(tenfold["ranks"][0], runs["ranks"], 1024)

    def largest(self) -> None:
        work, data = self.small_ranks(32_768)
        self.want_memory(work, self.slow_card(work, data, repeats=1), 2048)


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


WITH_PEERS = ["text", "db", "sql", "pack"]
USUAL = [*WITH_PEERS, "sample", "reports", "scaling"]


def main() -> None:
    flags = common.parser(__doc__)
    flags.add_argument(
        "--parts", nargs="+", choices=[*USUAL, "largest"], default=USUAL, help="default: all but largest"
    )
    flags.add_argument("--rank-scale", type=float, default=1, metavar="X", help="multiplies every input's ranks")
    flags.add_argument("--task-scale", type=float, default=1, metavar="X", help="multiplies every rank's tasks")
    flags.add_argument("--scaling-export", choices=["text", "db"], default="text", help="for scaling and largest")
    flags.add_argument("--repeats", type=int, default=3, help="runs of all but msprof-analyze; the median counts")
    args = flags.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    machine = common.machine()

    bench = Bench(args)
    for part in args.parts:
        getattr(bench, part)()

    peers = f"; {common.versions(bench.python, PEERS)}" if set(args.parts) & set(WITH_PEERS) else ""
    print(f"Simulated input, at {args.rank_scale:g}x the ranks and {args.task_scale:g}x the tasks. {machine}{peers}.\n")
    common.print_table(["Work", "Tool", *common.MEASUREMENT_HEADERS], bench.runs)
    verdicts = [[*cells, "met" if is_met else "MISSED"] for *cells, is_met in bench.targets]
    common.print_table(["Measure", "Result", "Target", ""], verdicts)
    sys.exit(0 if all(is_met for *_, is_met in bench.targets) else 1)


if __name__ == "__main__":
    main()
