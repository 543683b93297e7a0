"""Score `ascq run regression` on simulated pairs of every workload: false alarms, and planted regressions caught."""

from __future__ import annotations

import json
import random
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import common
from accuracy import WORKLOADS

# Each fault, and the words of which the cause must have one set. RANK stands for the faulty rank.
FAULTS = {
    "degraded_hardware:rank=RANK": [["rank RANK,", "kernels take"]],
    "uneven_load:rank=RANK": [["rank RANK,", "kernels take"]],
    "host_gaps:rank=RANK": [["rank RANK,", "host"]],
    "slow_launch:rank=RANK": [["rank RANK,", "host"]],
    "degraded_hardware:host=0": [["are compute"], ["waiting for ranks 0-7", "kernels take"]],
    "host_gaps:host=0": [["waiting for the host"], ["hosts stall in turn"], ["waiting for ranks 0-7", "host"]],
    "small_packets:": [["are communication"]],
}
LEAST_REGRESSION = 0.05
CAUGHT_TARGET = 0.95


@dataclass(frozen=True)
class Pair:
    seed: int
    workload: str
    fault: str | None
    # What the fault adds to the step, by the simulator's own run without it.
    size: float
    status: int
    causes: str
    is_right: bool


def score(ascq: Path, seed: int, is_faulty: bool) -> Pair | None:
    """None if the fault does not fit the job, or costs too little."""
    chance, workload = random.Random(seed), WORKLOADS[seed % len(WORKLOADS)]
    tensor, data = chance.choice([(1, 4), (2, 2)])
    job = ["--workload", workload, "--tp", tensor, "--dp", data, "--pp", 2, "--layers", 4, "--steps", 6]
    rank, fault = str(chance.randrange(8)), chance.choice(list(FAULTS)) if is_faulty else None
    planted = f"{fault},cost={chance.uniform(0.06, 0.2):.3f}".replace(":,", ":").replace("RANK", rank)
    with tempfile.TemporaryDirectory() as folder:
        old, new = Path(folder, "old"), Path(folder, "new")
        common.measure([ascq, "simulate", old, *map(str, job), "--seed", seed])
        flags = [*map(str, job), "--seed", str(seed + 1_000_000), *(["--fault", planted] if fault else [])]
        if common.measure([ascq, "simulate", new, *flags], check=not is_faulty).status:
            return None
        truth = json.loads((new / "truth.json").read_text())
        size = truth["step_ms"] / truth["step_ms_without_faults"] - 1
        if is_faulty and size < LEAST_REGRESSION:
            return None
        run = common.measure(
            [ascq, "run", "regression", new, "--baseline", old, "--json", "--fail-on-finding"], check=False
        )
    if not run.stdout:
        sys.exit(f"seed {seed}: {run.stderr}")
    causes = "; ".join(f"{row['cause']}," for row in json.loads(run.stdout)["verdict"] if row["outcome"] == "worse")
    said = [all(word.replace("RANK", rank) in causes for word in words) for words in FAULTS.get(fault or "", [])]
    is_right = any(said) and run.status == 1 if is_faulty else not causes and run.status == 0
    return Pair(seed, workload, planted if fault else None, size, run.status, causes, is_right)


def main() -> None:
    flags = common.parser(__doc__)
    flags.add_argument("--count", type=int, default=100, help="pairs of each sort")
    flags.add_argument("--first-seed", type=int, default=0)
    args = flags.parse_args()
    ascq, seeds = common.find_ascq(args.ascq), range(args.first_seed, args.first_seed + args.count)
    with ThreadPoolExecutor(2) as pool:
        healthy, faulty = (
            [pair for pair in pool.map(score, [ascq] * args.count, seeds, [is_faulty] * args.count) if pair]
            for is_faulty in (False, True)
        )
    misses = [pair for pair in healthy + faulty if not pair.is_right]
    common.print_table(
        ["Seed", "Workload", "Fault", "Size", "Status", "Said"],
        [[pair.seed, pair.workload, pair.fault, f"{pair.size:.1%}", pair.status, pair.causes] for pair in misses],
    )
    alarms, caught = sum(bool(pair.causes) for pair in healthy), sum(pair.is_right for pair in faulty)
    rows = [
        ["Alarms on pairs that differ only in their seed", f"{alarms} of {len(healthy)}", "0"],
        ["Those pairs that could not be told", f"{sum(pair.status == 2 for pair in healthy)} of {len(healthy)}", ""],
        ["Regressions called worse", f"{sum(pair.status == 1 for pair in faulty)} of {len(faulty)}", ""],
        ["Called worse, with the right cause", f"{caught} of {len(faulty)}", f"{CAUGHT_TARGET:.0%}"],
    ]
    common.print_table(["Measure", "Result", "Target"], rows)
    sys.exit(alarms > 0 or caught < CAUGHT_TARGET * len(faulty))


if __name__ == "__main__":
    main()
