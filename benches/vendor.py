"""Running the vendor's analyser, msprof-analyze, and reading its answers."""

from __future__ import annotations

import csv
import sqlite3
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from common import Measurement, measure

PACKAGE = "msprof-analyze"


@contextmanager
def _cluster(python: Path, data: Path, mode: str) -> Iterator[tuple[Measurement, Path]]:
    with tempfile.TemporaryDirectory() as output:
        # --force skips its checks on the files' owner, mode and size.
        run = measure([python.with_name(PACKAGE), "cluster", "-d", data, "-m", mode, "-o", output, "--force"])
        # It reports failure only in its log.
        errors = [line for line in (run.stdout + run.stderr).splitlines() if "[ERROR]" in line]
        if errors:
            sys.exit(f"{PACKAGE} failed on {data}:\n" + "\n".join(errors[:10]))
        yield run, Path(output) / "cluster_analysis_output"


def slow_rank_votes(python: Path, data: Path) -> tuple[Measurement, list[int]]:
    """The ranks that `-m slow_rank` votes for, most votes first. It reads databases only."""
    with _cluster(python, data, "slow_rank") as (run, output):
        if not (output / "cluster_analysis.db").exists():
            return run, []
        with closing(sqlite3.connect(output / "cluster_analysis.db")) as database:
            if not database.execute("SELECT 1 FROM sqlite_master WHERE name = 'SlowRank'").fetchone():
                return run, []
            votes = database.execute("SELECT rankId FROM SlowRank ORDER BY slowAffectCount DESC, rankId")
            return run, [int(rank) for (rank,) in votes]


def computing_by_rank(python: Path, data: Path) -> tuple[Measurement, dict[int, float]]:
    """Each rank's compute time in microseconds, from `-m all` on a text capture. That mode gives no verdict."""
    computing: dict[int, float] = {}
    with _cluster(python, data, "all") as (run, output), (output / "cluster_step_trace_time.csv").open() as file:
        for row in csv.DictReader(file):
            if row["Type"] == "rank":
                rank = int(row["Index"])
                computing[rank] = computing.get(rank, 0.0) + float(row["Computing"])
    return run, computing
