"""How good is a planned placement, and how fast is it made, beside SGLang's EPLB?

Both are scored by the loaders and picks of the engines' own wheels. The loads are SGLang's published ones for DeepSeek-V3,
if --loads names their folder; else they are simulated (Zipf), and only speed has a target. Ends with status 1 if a target is missed.
"""

from __future__ import annotations

import json
import random
import statistics
import subprocess
import sys
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import common

ENGINES = common.ROOT / "tests" / "python" / "engines.py"
TIME_PLANNER = ["cargo", "run", "--quiet", "--release", "--package", "ascq-algo", "--example", "time_placement"]
DENSE, LAYERS, EXPERTS, SLOTS, GPUS_PER_NODE = 3, 58, 256, 288, 8
PREFILL, LATER_PREFILL, DECODE = "prefill_in1024.json", "prefill_in4096.json", "decode_in2000out100.json"
ZIPF_EXPONENT = 0.4


@dataclass(frozen=True)
class Case:
    load: str
    gpus: int
    engine: str
    most_cross_node: float
    most_imbalance: float
    # With it, the plan starts from EPLB's placement for PREFILL.
    max_moves: int | None = None


CASES = [
    Case(PREFILL, 32, "sglang", 0.63, 1.01),
    Case(PREFILL, 32, "vllm-ascend", 1.0, 1.005),
    Case(DECODE, 72, "sglang", 0.85, 1.05),
    Case(LATER_PREFILL, 32, "vllm-ascend", 1.0, 1.02, max_moves=LAYERS * SLOTS * 9 // 100),
]


def simulate_loads(folder: Path) -> None:
    """Each load is the same skew with other noise."""
    folder.mkdir(parents=True, exist_ok=True)
    rng = random.Random(1)
    ranks = [rng.sample(range(1, EXPERTS + 1), EXPERTS) for _ in range(LAYERS)]
    for name in (PREFILL, LATER_PREFILL, DECODE):
        rows = [[round(1e6 * rng.lognormvariate(0, 0.3) / rank**ZIPF_EXPONENT) for rank in row] for row in ranks]
        (folder / name).write_text(json.dumps({"logical_count": [[0] * EXPERTS] * DENSE + rows}))


def moe_rows(file: Path) -> list[list[int]]:
    """The expert in each slot of each MoE layer, from either engine's file."""
    content = json.loads(file.read_text())
    if "layer_list" in content:
        return [[id for gpu in row["device_list"] for id in gpu["device_expert"]] for row in content["layer_list"]]
    return list(content["physical_to_logical_map"][DENSE:])


def for_vllm_ascend(file: Path, gpus: int) -> Path:
    size = SLOTS // gpus
    layers = [
        {"device_list": [{"device_expert": row[start : start + size]} for start in range(0, SLOTS, size)]}
        for row in moe_rows(file)
    ]
    converted = file.with_suffix(".vllm.json")
    converted.write_text(json.dumps({"moe_layer_count": LAYERS, "layer_list": layers}))
    return converted


@dataclass(frozen=True)
class Bench:
    ascq: Path
    python: Path
    loads: Path
    work: Path

    def eplb(self, load: str, gpus: int) -> tuple[Path, common.Measurement]:
        """Global EPLB, which balances better than the hierarchical one."""
        file = self.work / f"eplb-{gpus}-{load}"
        sizes = [SLOTS, gpus, gpus // GPUS_PER_NODE]
        return file, common.measure([self.python, ENGINES, "eplb", self.loads / load, *sizes, "deepseek", file])

    def plan(self, case: Case) -> tuple[Path, common.Measurement]:
        file = self.work / "plan.json"
        command = [self.ascq, "export", "placement", "--for", case.engine, "--load", self.loads / case.load, "-o", file]
        flags: list[str | int | Path] = ["--gpus", case.gpus, "--gpus-per-node", GPUS_PER_NODE, "--slots", SLOTS]
        if case.max_moves is not None:
            flags += ["--from", self.work / f"eplb-{case.gpus}-{PREFILL}", "--max-moves", case.max_moves]
        return file, common.measure([*map(str, command), *flags])

    def score(self, case: Case, file: Path, load: str) -> dict[str, Any]:
        command: common.Command = [self.python, ENGINES, "score", case.engine, file, self.loads / load]
        return dict(json.loads(common.measure([*command, case.gpus, GPUS_PER_NODE]).stdout))

    def quality(self) -> bool:
        """Print each case's figures, and say whether their targets hold."""
        rows, met = [], True
        for case in CASES:
            common.note(f"scoring {case}")
            peer, ours = self.eplb(case.load, case.gpus)[0], self.plan(case)[0]
            peer = peer if case.engine == "sglang" else for_vllm_ascend(peer, case.gpus)
            for name, file in [("EPLB", peer), ("ascq", ours)]:
                figures, moved = self.score(case, file, case.load), ""
                if case.max_moves is not None:
                    old = moe_rows(self.work / f"eplb-{case.gpus}-{PREFILL}")
                    moves = sum(a != b for a, b in zip(chain(*old), chain(*moe_rows(file)), strict=True))
                    moved = f"{moves / (LAYERS * SLOTS):.1%}"
                    met &= name == "EPLB" or moves <= case.max_moves
                cross, mean, wrong = figures["cross_node"], figures["imbalance_mean"], figures["misrouted_layers"]
                rows.append([case.load, case.gpus, case.engine, name, f"{cross:.2%}", f"{mean:.4f}", wrong, moved])
                met &= name == "EPLB" or (cross <= case.most_cross_node and mean <= case.most_imbalance and wrong == 0)
        headers = ["Load", "GPUs", "Engine", "Placed by", "Cross-node", "Imbalance", "Layers misrouted", "Slots moved"]
        common.print_table(headers, rows)
        return met

    def planning_s(self, case: Case) -> float:
        """The planner's call alone, as EPLB's is timed: from counts in memory to a placement."""
        rows = json.loads((self.loads / case.load).read_text())["logical_count"]
        counts = "\n".join(" ".join(map(str, row)) for row in rows)
        command = [*TIME_PLANNER, case.engine, str(case.gpus), str(SLOTS)]
        return float(subprocess.check_output(command, input=counts, text=True, cwd=common.ROOT))

    def speed(self, repeats: int) -> dict[str, bool]:
        """Print the times, and say for each case made afresh whether ascq's call and process are no slower than EPLB's."""
        rows, verdicts = [], {}
        for case in CASES:
            turns = [(self.plan(case)[1], self.eplb(case.load, case.gpus)[1]) for _ in range(repeats)]
            ours, peer = (common.median_run(runs) for runs in zip(*turns, strict=True))
            calls = ["", ""]
            if case.max_moves is None:
                planning = statistics.median(self.planning_s(case) for _ in range(repeats))
                call = statistics.median(json.loads(run.stdout)["call_s"] for _, run in turns)
                calls = [f"{planning:.4f}", f"{call:.4f}"]
                verdicts[f"Call no slower, {case.gpus} GPUs, {case.engine}"] = planning <= call
                verdicts[f"Process no slower, {case.gpus} GPUs, {case.engine}"] = ours.wall_s <= peer.wall_s
            rows.append([case.load, case.gpus, case.engine, *calls, *ours.cells()[:2], *peer.cells()[:2]])
        wholes = [f"{who} process, {clock} (s)" for who in ("ascq", "EPLB") for clock in ("wall", "CPU")]
        common.print_table(["Load", "GPUs", "Engine", "ascq call (s)", "EPLB call (s)", *wholes], rows)
        return verdicts


def main() -> int:
    flags = common.parser(__doc__)
    flags.add_argument("--loads", type=Path, metavar="DIR", help=f"holds {PREFILL}, {LATER_PREFILL} and {DECODE}")
    flags.add_argument("--repeats", type=int, default=5, help="runs of each, of which the median counts")
    flags.add_argument("--speed-only", action="store_true", help="skip the scoring, which takes minutes")
    args = flags.parse_args()
    work = args.work / "placement"
    work.mkdir(parents=True, exist_ok=True)
    if args.loads is None:
        simulate_loads(work / "simulated")
    python = args.python or subprocess.check_output([common.ROOT / ".ci" / "install-sglang"], text=True).strip()
    bench = Bench(common.find_ascq(args.ascq), Path(python), args.loads or work / "simulated", work)
    print(f"{common.machine()}; {common.versions(bench.python, ['sglang', 'vllm-ascend', 'torch'])}\n")
    verdicts = bench.speed(args.repeats)
    if not args.speed_only:
        is_good = bench.quality()
        if args.loads is not None:
            verdicts["Traffic, imbalance and moves"] = is_good
    for target, met in verdicts.items():
        print(f"{target}: {'met' if met else 'MISSED'}")
    return 0 if all(verdicts.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
