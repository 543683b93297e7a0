"""How fast is the balanced-local dispatch planned, beside SciPy's HiGHS on the same problem?

The load is simulated (Zipf), and the placement is balanced for it. Ends with status 1 if a target is missed.
"""

from __future__ import annotations

import json
import random
import sys
from dataclasses import dataclass
from pathlib import Path

import common

PEER = Path(__file__).with_name("highs_dispatch.py")
GPUS_PER_NODE = 8
ZIPF_EXPONENT = 0.8
TOLERANCE = 1e-6
TARGET_S = 1.0
TARGET_RATIO = 10.0


@dataclass(frozen=True)
class Shape:
    layers: int
    experts: int
    slots: int
    gpus: int

    def __str__(self) -> str:
        return f"{self.layers} layers, {self.experts} experts, {self.slots} slots, {self.gpus} GPUs"


TARGET = Shape(layers=58, experts=256, slots=288, gpus=32)
LARGE = Shape(layers=58, experts=256, slots=320, gpus=320)
SAMPLE = Shape(layers=4, experts=64, slots=80, gpus=16)


def zipf_load(experts: int, rng: random.Random) -> list[int]:
    load = [round(100_000 * rng.uniform(0.9, 1.1) / rank**ZIPF_EXPONENT) for rank in range(1, experts + 1)]
    rng.shuffle(load)
    return load


def balance(load: list[int], shape: Shape) -> list[list[int]]:
    """Each GPU's experts. Spare slots go to the hottest replicas; then the heaviest go to the lightest GPUs."""
    replicas = [1] * shape.experts

    def per_replica(expert: int) -> float:
        return load[expert] / replicas[expert]

    for _ in range(shape.slots - shape.experts):
        replicas[max(range(shape.experts), key=per_replica)] += 1
    held: list[list[int]] = [[] for _ in range(shape.gpus)]
    totals = [0.0] * shape.gpus
    for expert in sorted(range(shape.experts), key=per_replica, reverse=True):
        for _ in range(replicas[expert]):
            with_room = [gpu for gpu in range(shape.gpus) if len(held[gpu]) < shape.slots // shape.gpus]
            gpu = min((expert in held[gpu], totals[gpu], gpu) for gpu in with_room)[2]
            held[gpu].append(expert)
            totals[gpu] += per_replica(expert)
    return held


def write_input(folder: Path, shape: Shape) -> None:
    """A load in SGLang's format and a placement in vllm-ascend's, with a line for each layer."""
    rng = random.Random(1)
    loads = [zipf_load(shape.experts, rng) for _ in range(shape.layers)]
    layers = [
        {
            "layer_id": layer,
            "device_count": shape.gpus,
            "device_list": [{"device_id": gpu, "device_expert": ids} for gpu, ids in enumerate(balance(load, shape))],
        }
        for layer, load in enumerate(loads)
    ]
    folder.mkdir(parents=True, exist_ok=True)
    load_lines, layer_lines = ",\n".join(map(json.dumps, loads)), ",\n".join(map(json.dumps, layers))
    (folder / "load.json").write_text(f'{{"logical_count": [\n{load_lines}\n]}}\n')
    (folder / "expert_map.json").write_text(
        f'{{"moe_layer_count": {shape.layers}, "layer_list": [\n{layer_lines}\n]}}\n'
    )


def compare(ascq: Path, python: Path, folder: Path, shape: Shape, forms: list[str], repeats: int) -> bool:
    """Print one shape's table, and say whether the targets hold for it."""
    write_input(folder, shape)
    data: common.Command = [folder, "--gpus-per-node", GPUS_PER_NODE]
    planned, every_weight, every_policy = common.in_turns(
        {
            "planned": [ascq, "run", "expert-policies", *data, "--policy", "balanced-local", "--json"],
            "every weight": [ascq, "export", "dispatch", *data, "-o", folder.with_suffix(".json")],
            "every policy": [ascq, "run", "expert-policies", *data],
        },
        repeats,
    ).values()
    figures = json.loads(planned.stdout)[0]
    rows = [
        ["ascq: `balanced-local` and its figures", f"{planned.wall_s:.3f}", f"{planned.cpu_s:.3f}", ""],
        ["ascq: all policies", f"{every_policy.wall_s:.3f}", f"{every_policy.cpu_s:.3f}", ""],
        ["ascq: `export dispatch`", f"{every_weight.wall_s:.3f}", f"{every_weight.cpu_s:.3f}", ""],
    ]
    ratios = {}
    for form in forms:
        common.note(f"HiGHS, {form} form, {shape}")
        peer = json.loads(common.measure([python, PEER, folder, GPUS_PER_NODE, form]).stdout)
        for share in ("cross_node", "same_gpu"):
            if abs(peer[share] - figures[share]) > TOLERANCE:
                sys.exit(f"{share} is {figures[share]} by ascq and {peer[share]} by HiGHS")
        ratios[form] = peer["cpu_s"] / planned.cpu_s
        rows.append([f"HiGHS, {form} form", f"{peer['wall_s']:.3f}", f"{peer['cpu_s']:.3f}", f"{ratios[form]:.1f}"])
    print(f"{shape}; cross-node share {figures['cross_node']:.6f} by both\n")
    common.print_table(["", "Wall (s)", "CPU (s)", "CPU over the first row's"], rows)
    return planned.wall_s < TARGET_S and ratios.get("full", 0) >= TARGET_RATIO


def main() -> int:
    flags = common.parser(__doc__)
    flags.add_argument("--repeats", type=int, default=5, help="runs of ascq, of which the median counts")
    flags.add_argument("--sample", type=Path, metavar="DIR", help="only write the small input of testdata/experts")
    args = flags.parse_args()
    if args.sample:
        write_input(args.sample, SAMPLE)
        return 0
    ascq = common.find_ascq(args.ascq)
    python = common.find_python(args.python, args.work, ["scipy"])
    print(f"{common.machine()}; {common.versions(python, ['scipy'])}\n")
    met = compare(ascq, python, args.work / "experts-32", TARGET, ["full", "reduced"], args.repeats)
    compare(ascq, python, args.work / "experts-320", LARGE, ["reduced"], args.repeats)
    verdict = "met" if met else "MISSED"
    print(f"Target on 32 GPUs, under {TARGET_S:.0f} s and {TARGET_RATIO:.0f} times as fast as the full form: {verdict}")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
