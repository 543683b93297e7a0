"""`drift-origin` and `drift-suspects` on bfloat16 jobs that the real msprobe dumped, and `tensor-compare` against `msprobe compare`."""

from __future__ import annotations

import csv
import json
import math
import sys
import tempfile
from pathlib import Path
from typing import Any

import common

PEERS = ["mindstudio-probe==26.2.0", "torch"]
JOB = Path(__file__).with_name("precision_job.py")
LARGE_JOB = {"style": "llama", "width": 512, "layers": 2, "tokens": 512, "tp": 2, "dp": 1, "level": "mix", "steps": 1}
LARGE_FAULT = {"step": 0, "rank": 1, "api": "Functional.silu", "direction": "forward", "call": 1, "spreads": False}
# msprobe's columns, and ours.
FIGURES = {
    "Cosine": "cosine",
    "EucDist": "distance",
    "MaxAbsErr": "max_abs_error",
    "MaxRelativeErr": "max_relative_error",
    "One Thousandth Err Ratio": "share_within_tolerance",
    "Five Thousandths Err Ratio": "share_within_5x_tolerance",
}
BOTH = """
SELECT 'origin' AS kind, step, rank, node, cause, score FROM drift_origin
UNION ALL SELECT 'suspect', step, rank, node, NULL, score FROM drift_suspects(top => 1)
"""

Row = dict[str, Any]
# A figure, what was measured, the target, and whether it is met.
Target = tuple[str, str, str, bool]


def verdicts(ascq: Path, run: Path) -> tuple[list[Row], list[Row]]:
    """The origins, and the first suspect."""
    rows = json.loads(
        common.measure([ascq, "sql", BOTH, run, "--baseline", run.with_name("baseline"), "--json"]).stdout
    )
    return [row for row in rows if row["kind"] == "origin"], [row for row in rows if row["kind"] == "suspect"]


def shown(rows: list[Row]) -> str:
    return "; ".join(
        f"{row['step']}/{row['rank']} {row['node']} {row['cause'] or ''} {row['score']:.1f}" for row in rows[:3]
    )


def trials(ascq: Path, python: Path, folder: Path, seeds: range) -> list[Target]:
    common.note(f"training and dumping in {folder}")
    common.measure([python, JOB, folder, *seeds])
    first = found = alone = accused = disturbed = parted = 0
    misses = []
    for seed in seeds:
        trial = folder / f"seed-{seed}"
        truth = json.loads((trial / "truth.json").read_text())
        planted = [truth[key] for key in ("step", "rank", "node")]
        (origins, suspects), (false, _) = verdicts(ascq, trial / "faulty"), verdicts(ascq, trial / "healthy")
        is_first, is_found = (
            any([row["step"], row["rank"], row["node"]] == planted for row in rows) for rows in (suspects, origins)
        )
        others = [row for row in origins if row["rank"] != truth["rank"] or not row["node"].startswith(truth["api"])]
        first, found, alone = first + is_first, found + is_found, alone + (not others)
        accused, disturbed = accused + any(row["cause"] == "computed" for row in false), disturbed + bool(false)
        if truth["job"]["dp"] > 1 and truth["job"]["level"] == "mix":
            parted += common.measure([ascq, "run", "replica-drift", trial / "healthy", "--json"]).stdout.strip() != "[]"
        if not (is_first and is_found) or others or false:
            misses.append([seed, "{}/{} {}".format(*planted), shown(suspects), shown(origins), shown(false)])
    if misses:
        common.print_table(["Seed", "Planted", "First suspect", "Origins", "Origins when healthy"], misses)
    count = len(seeds)
    return [
        ("The planted fault is the first suspect", f"{first} of {count}", "95%", first >= 0.95 * count),
        ("`drift-origin` names it", f"{found} of {count}", "", True),
        ("It names no other op", f"{alone} of {count}", "", True),
        ("Healthy pairs with a `computed` origin", f"{accused} of {count}", "0", accused == 0),
        ("Healthy pairs with any origin", f"{disturbed} of {count}", "", True),
        ("Healthy runs whose replicas are said to part", str(parted), "0", parted == 0),
    ]


def disagreements(rows: list[Row], results: Path) -> tuple[int, list[str]]:
    """How many of msprobe's figures were checked, and those that ascq gives otherwise."""
    ours = {(row["rank"], f"{row['node']}.{row['tensor'].replace('parameter.', 'parameters.')}"): row for row in rows}
    ours.update({(rank, name.replace(".gradient.", ".")): row for (rank, name), row in list(ours.items())})
    checked, wrong = 0, []
    for file in results.rglob("compare_result_*.csv"):
        rank = int(file.name.split("rank")[1].split("_")[0].split(".")[0])
        for line in csv.DictReader(file.read_text(encoding="utf-8-sig").splitlines(keepends=True)):
            row = ours.get((rank, line["NPU Name"]), {})
            for theirs, own in FIGURES.items():
                try:
                    figure = float(line[theirs])
                except ValueError:
                    continue
                if math.isfinite(figure):
                    checked += 1
                    if row.get(own) is None or not math.isclose(row[own], figure, rel_tol=1e-6, abs_tol=1e-6):
                        wrong.append(f"rank {rank}, {line['NPU Name']}, {theirs}: {figure} against {row.get(own)}")
    return checked, wrong


def tensors(ascq: Path, python: Path, folder: Path, repeats: int) -> list[Target]:
    common.note(f"training and dumping in {folder}")
    job = json.dumps({**LARGE_JOB, "optimizer": "sgd", "task": "tensor"})
    common.measure([python, JOB, folder, 0, "--job", job, "--fault", json.dumps(LARGE_FAULT)])
    run, baseline = ((folder / "seed-0" / name / "step0").absolute() for name in ("faulty", "baseline"))
    command: common.Command = [ascq, "run", "tensor-compare", run, "--baseline", baseline, "--json"]
    ours = common.median_run(common.measure(command) for _ in range(repeats))
    rows = json.loads(ours.stdout)
    with tempfile.TemporaryDirectory(dir=folder.absolute()) as out:
        peer = common.measure([python.with_name("msprobe"), "compare", "-tp", run, "-gp", baseline, "-o", out])
        checked, wrong = disagreements(rows, Path(out))
    for line in wrong[:10]:
        common.note(line)
    gigabytes = sum(file.stat().st_size for side in (run, baseline) for file in side.rglob("*.pt")) / 1e9
    print(f"{len(rows):,} pairs of tensors, {gigabytes:.1f} GB in all. {common.machine()}.\n")
    results = {
        f"msprobe compare ({common.versions(python, ['mindstudio-probe'])})": peer,
        "ascq run tensor-compare": ours,
    }
    common.print_table(
        ["Command", *common.MEASUREMENT_HEADERS], [[name, *run.cells()] for name, run in results.items()]
    )
    wall, cpu = peer.wall_s / ours.wall_s, peer.cpu_s / ours.cpu_s
    return [
        ("msprobe's wall time over ascq's", f"{wall:.1f}", "10 or more", wall >= 10),
        ("msprobe's CPU time over ascq's", f"{cpu:.1f}", "", True),
        ("Figures that differ from msprobe's", f"{len(wrong)} of {checked:,}", "0", checked > 0 and not wrong),
    ]


def main() -> None:
    flags = common.parser(__doc__)
    flags.add_argument("--parts", nargs="+", choices=["trials", "tensors"], default=["trials", "tensors"])
    flags.add_argument("--first-seed", type=int, default=1000, help="no rule was tuned on the default: 1000")
    flags.add_argument("--count", type=int, default=100, help="trials (default: 100)")
    flags.add_argument("--repeats", type=int, default=3, help="runs of tensor-compare (default: 3)")
    args = flags.parse_args()
    ascq, python = common.find_ascq(args.ascq), common.find_python(args.python, args.work, PEERS)
    targets = []
    if "trials" in args.parts:
        targets += trials(
            ascq, python, args.work / "drift-trials", range(args.first_seed, args.first_seed + args.count)
        )
    if "tensors" in args.parts:
        targets += tensors(ascq, python, args.work / "saved-tensors", args.repeats)
    common.print_table(["Figure", "Measured", "Target"], [target[:3] for target in targets])
    sys.exit(0 if all(target[3] for target in targets) else 1)


if __name__ == "__main__":
    main()
