"""Simulated dumps: matching plus `nan-origin` against `msprobe graph_visualize -oc`, `drift-origin`, and many small files."""

from __future__ import annotations

import json
import sys
import tempfile
from pathlib import Path

import common
import simulate_dump

PEER = "mindstudio-probe==26.2.0"
RANKS = 8
MANY_RANKS = 1280


def dump_of(work: Path, nodes: int, fault: str | None = "nan", ranks: int = RANKS) -> Path:
    """One step. A NaN is on every rank in its later half."""
    folder = work / f"dump-{ranks}x{nodes}-{fault or 'healthy'}"
    if not (folder / "complete").exists():
        common.note(f"writing {folder}")
        simulate_dump.write(folder / "run", ranks, 1, nodes, fault)
        (folder / "complete").touch()
    return (folder / "run").absolute()


def run_drift(ascq: Path, work: Path, nodes: int) -> common.Measurement:
    drifted, healthy = (dump_of(work, nodes, fault) for fault in ("drift", None))
    run = common.measure([ascq, "run", "drift-origin", drifted, "--baseline", healthy, "--json"])
    origins = json.loads(run.stdout)
    if [(row["rank"], row["node"].split(".")[1]) for row in origins[:1]] != [(2, "tanh")]:
        sys.exit(f"drift-origin missed the planted origin: {origins}")
    return run


def run_counts(ascq: Path, work: Path, repeats: int) -> dict[str, common.Measurement]:
    many = dump_of(work, 0, None, MANY_RANKS)
    commands: dict[str, common.Command] = {
        table: [ascq, "sql", f"SELECT count(*) FROM {table}", many] for table in ("dump_calls", "dump_nodes")
    }
    return common.in_turns(commands, repeats)


def run_ascq(ascq: Path, dump: Path, repeats: int) -> list[common.Measurement]:
    """Both commands, each as the run with the median CPU time."""
    medians = []
    for query, form in [("dump-matches", "csv"), ("nan-origin", "json")]:
        command: common.Command = [ascq, "run", query, dump, "--format", form]
        runs = [common.measure(command, keep_output=form == "json") for _ in range(repeats)]
        medians.append(sorted(runs, key=lambda run: run.cpu_s)[repeats // 2])
    origins = json.loads(medians[-1].stdout)
    if [(row["rank"], row["node"].split(".")[1]) for row in origins] != [(1, "exp")]:
        sys.exit(f"nan-origin missed the planted origin: {origins}")
    return medians


def together(runs: list[common.Measurement]) -> common.Measurement:
    wall_s, cpu_s = sum(run.wall_s for run in runs), sum(run.cpu_s for run in runs)
    return common.Measurement(wall_s, cpu_s, max(run.peak_mib for run in runs), 0, "", "")


def run_peer(python: Path, dump: Path, work: Path) -> common.Measurement:
    with tempfile.TemporaryDirectory(dir=work.absolute()) as out:
        peer = common.measure([python.with_name("msprobe"), "graph_visualize", "-tp", dump, "-o", out, "-oc"])
        if not any(Path(out).glob("*.vis.db")):
            sys.exit(f"msprobe wrote no graph:\n{peer.stdout[-2000:]}")
        return peer


def main() -> None:
    flags = common.parser(__doc__)
    flags.add_argument("--nodes", type=int, default=20_000, help="nodes a rank in the smaller dump (default: 20000)")
    flags.add_argument("--repeats", type=int, default=3, help="runs of each ascq command (default: 3)")
    args = flags.parse_args()
    ascq = common.find_ascq(args.ascq)
    python = common.find_python(args.python, args.work, [PEER])
    small, large = dump_of(args.work, args.nodes), dump_of(args.work, 10 * args.nodes)

    peer = run_peer(python, small, args.work)
    matches, origin = run_ascq(ascq, small, args.repeats)
    ours, tenfold = together([matches, origin]), together(run_ascq(ascq, large, args.repeats))
    drift, counts = run_drift(ascq, args.work, 2 * args.nodes), run_counts(ascq, args.work, args.repeats)

    megabytes = sum(file.stat().st_size for file in small.rglob("*.json")) / 1e6
    print(f"{RANKS} ranks of {args.nodes:,} nodes, {megabytes:.0f} MB of simulated JSON. {common.machine()}.\n")
    results = {
        f"msprobe graph_visualize -oc ({common.versions(python, ['mindstudio-probe'])})": peer,
        "ascq run dump-matches": matches,
        "ascq run nan-origin": origin,
        "both": ours,
        "both, on ten times the nodes": tenfold,
        "ascq run drift-origin, on two runs of twice the nodes": drift,
        **{f"Counting {table} on {MANY_RANKS:,} small ranks": run for table, run in counts.items()},
    }
    common.print_table(
        ["Command", *common.MEASUREMENT_HEADERS], [[name, *run.cells()] for name, run in results.items()]
    )
    targets = [
        ["msprobe's CPU time over ascq's", f"{peer.cpu_s / ours.cpu_s:.1f}", "30 or more"],
        ["msprobe's wall time over ascq's", f"{peer.wall_s / ours.wall_s:.1f}", "30 or more"],
        ["Peak memory (MB)", f"{ours.peak_mib * common.MIB / 1e6:.0f}", "under 400"],
        ["CPU time for ten times the nodes", f"{tenfold.cpu_s / ours.cpu_s:.1f}", "about 12 or less"],
        ["drift-origin's CPU time (s)", f"{drift.cpu_s:.1f}", "3 or less"],
        ["drift-origin's peak memory (MiB)", f"{drift.peak_mib:.0f}", "512 or less"],
        [
            "dump_calls against dump_nodes",
            f"{counts['dump_calls'].wall_s / counts['dump_nodes'].wall_s:.1f}",
            "2 or less",
        ],
    ]
    common.print_table(["Figure", "Measured", "Target"], targets)


if __name__ == "__main__":
    main()
