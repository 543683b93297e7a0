"""The peer of experts.py: balanced-local as one linear program for each layer. Only the solver's calls are timed.

Usage: highs_dispatch.py FOLDER GPUS_PER_NODE full|reduced

The full form has a variable for each source and slot. The reduced form first takes out the experts with one replica.
"""

from __future__ import annotations

import json
import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np
from scipy.optimize import linprog
from scipy.sparse import coo_array

# Leaving the node must cost more than any chain of moves can save by staying on GPUs.
CROSS_NODE_COST = 1000.0


def solve_layer(held: list[list[int]], counts: list[int], gpus_per_node: int, reduced: bool) -> dict[str, float]:
    gpus = len(held)
    mean_load = sum(counts) / gpus
    load = np.array(counts) / mean_load
    expert = np.concatenate(held)
    gpu = np.repeat(np.arange(gpus), [len(ids) for ids in held])
    replicas = np.bincount(expert)[expert]
    even_split = load[expert] / replicas
    fixed = (replicas == 1) & reduced
    room = np.bincount(gpu, even_split).max() - np.bincount(gpu, even_split * fixed)

    source, slot = (grid.ravel() for grid in np.meshgrid(np.arange(gpus), np.flatnonzero(~fixed)))
    same_gpu, cross_node = source == gpu[slot], source // gpus_per_node != gpu[slot] // gpus_per_node
    pairs, pair = np.unique(expert[slot] * gpus + source, return_inverse=True)
    ones, variable = np.ones(len(slot)), np.arange(len(slot))
    received = coo_array((ones, (gpu[slot], variable)), shape=(gpus, len(slot)))
    sent, to_send = coo_array((ones, (pair, variable))), load[pairs // gpus] / gpus
    cost = CROSS_NODE_COST * cross_node + ~same_gpu

    wall, cpu = time.perf_counter(), time.process_time()
    result = linprog(cost, A_ub=received, b_ub=room, A_eq=sent, b_eq=to_send, method="highs")
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    if not result.success:
        sys.exit(result.message)
    fixed_load = even_split[fixed].sum()
    return {
        "wall_s": wall,
        "cpu_s": cpu,
        "same_gpu": float(result.x[same_gpu].sum() + fixed_load / gpus) * mean_load,
        "cross_node": float(result.x[cross_node].sum() + fixed_load * (1 - gpus_per_node / gpus)) * mean_load,
    }


def main() -> None:
    folder, gpus_per_node, form = Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3]
    loads = json.loads((folder / "load.json").read_text())["logical_count"]
    totals: Counter[str] = Counter()
    for layer, counts in zip(json.loads((folder / "expert_map.json").read_text())["layer_list"], loads, strict=True):
        held = [device["device_expert"] for device in layer["device_list"]]
        totals.update(solve_layer(held, counts, gpus_per_node, form == "reduced"))
    shares = {share: totals[share] / sum(map(sum, loads)) for share in ("same_gpu", "cross_node")}
    print(json.dumps({**totals, **shares}))


if __name__ == "__main__":
    main()
