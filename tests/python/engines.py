"""Loads placements with the code of SGLang's and vllm-ascend's own wheels, and scores the picks that it makes.

    engines.py score ENGINE PLACEMENT LOAD GPUS GPUS_PER_NODE [TENSOR_PARALLEL]
    engines.py eplb LOAD SLOTS GPUS NODES ALGORITHM OUT

Run it with the Python that .ci/install-sglang prints. Only what stands for a running server is replaced: its settings and the device.
"""

from __future__ import annotations

import importlib
import importlib.util
import json
import logging
import sys
import time
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np
import torch


def stand_in(name: str, **members: Any) -> None:
    sys.modules[name] = ModuleType(name)
    vars(sys.modules[name]).update(members)


def module_alone(name: str) -> Any:
    """Imports a module without running its top two packages, which would import the whole server."""
    top, second = name.split(".")[:2]
    spec = importlib.util.find_spec(top)
    assert spec is not None and spec.submodule_search_locations, f"{top} is not installed"
    folder = Path(spec.submodule_search_locations[0])
    stand_in(top, __path__=[str(folder)])
    stand_in(f"{top}.{second}", __path__=[str(folder / second)])
    return importlib.import_module(name)


def sglang_picks(file: str, experts: int, gpus: int, per_node: int) -> tuple[Any, Any]:
    """The expert in each slot, and the slot for each source, layer and expert."""
    rows = json.loads(Path(file).read_text())["physical_to_logical_map"]
    moe = SimpleNamespace(
        init_expert_location=file,
        ep_num_redundant_experts=len(rows[0]) - experts,
        ep_dispatch_algorithm="static",
        moe_a2a_backend="deepep",
        is_ep_offset_joiner=False,
    )
    stand_in(
        "sglang.srt.runtime_context",
        get_device=lambda: SimpleNamespace(device="cpu"),
        get_exec=lambda: SimpleNamespace(moe=moe),
        get_parallel=lambda: SimpleNamespace(ep_size=gpus, nnodes=gpus // per_node, elastic_ep_initial_size=None),
        get_context=lambda: SimpleNamespace(overrides_log=list),
        get_resources=None,
    )
    stand_in("sglang.srt.elastic_ep.elastic_ep", elastic_expanded_world_enabled=lambda: False)
    location = module_alone("sglang.srt.eplb.expert_location")
    shape = location.ModelConfigForExpertLocation(num_layers=len(rows), num_logical_experts=experts)
    model = SimpleNamespace(get_model_config_for_expert_location=lambda _: shape)
    stand_in("sglang.srt.model_loader", get_model_architecture=lambda _: (model, None))
    picks = []
    for rank in range(gpus):
        loaded = location.compute_initial_expert_location_metadata(SimpleNamespace(hf_config=None), rank)
        picks.append(loaded.logical_to_rank_dispatch_physical_map.numpy())
    return loaded.physical_to_logical_map.numpy(), np.array(picks)


def vllm_ascend_picks(file: str, experts: int, gpus: int, tensor_parallel: int) -> tuple[Any, Any]:
    stand_in("vllm.logger", logger=logging.getLogger())
    stand_in("vllm.model_executor.layers.fused_moe.expert_map_manager", determine_expert_map=None)
    torch.Tensor.npu = lambda tensor: tensor
    utils = module_alone("vllm_ascend.eplb.core.eplb_utils")
    config = SimpleNamespace(expert_map_path=file, dynamic_eplb=False)
    moe = SimpleNamespace(num_experts=experts, ep_size=gpus, ep_rank=0)
    held, picks = [], []
    for layer in range(json.loads(Path(file).read_text())["moe_layer_count"]):
        held.append(utils.expert_file_to_tensor(file, layer)[0].flatten().numpy())
        # Every rank builds the same maps, and as arrays they are read many times as fast.
        maps = utils.init_eplb_config(config, layer, moe, tp_size=tensor_parallel)[0]
        maps = [maps[0], *maps[1:].numpy()]
        picks.append([utils.generate_log2phy_map(maps, rank, tensor_parallel).numpy() for rank in range(gpus)])
    return np.array(held), np.array(picks).transpose(1, 0, 2)


def score(engine: str, file: str, load_file: str, *sizes: str) -> dict[str, Any]:
    gpus, per_node, tensor_parallel = [*map(int, sizes), 1][:3]
    load = np.array(json.loads(Path(load_file).read_text())["logical_count"], dtype=float)
    if engine == "sglang":
        held, picks = sglang_picks(file, load.shape[1], gpus, per_node)
    else:
        held, picks = vllm_ascend_picks(file, load.shape[1], gpus, tensor_parallel)
    layers, slots = held.shape
    # The two may differ by the dense layers at the start.
    load = np.concatenate([np.zeros((layers, load.shape[1])), load])[-layers:]
    targets, sent = picks // (slots // gpus), np.broadcast_to(load / gpus, picks.shape)
    crosses = targets // per_node != np.arange(gpus)[:, None, None] // per_node
    loaded = np.flatnonzero(load.sum(axis=1))
    received = np.array([np.bincount(targets[:, row].ravel(), sent[:, row].ravel(), gpus) for row in loaded])
    imbalance = received.max(axis=1) / received.mean(axis=1)
    reached = held[np.arange(layers)[None, :, None], picks]
    return {
        "layers": layers,
        "cross_node": sent[crosses].sum() / load.sum(),
        "imbalance_mean": imbalance.mean(),
        "imbalance_worst": imbalance.max(),
        "misrouted_layers": int((reached != np.arange(load.shape[1])).any(axis=(0, 2))[loaded].sum()),
        "picks": picks.transpose(1, 0, 2).ravel().tolist(),
    }


def eplb(load_file: str, slots: str, gpus: str, nodes: str, algorithm: str, out: str) -> dict[str, Any]:
    """Writes SGLang's EPLB placement for 8 groups, and gives the median time of three calls."""
    algorithms = module_alone("sglang.srt.eplb.eplb_algorithms")
    load = torch.tensor([json.loads(Path(load_file).read_text())["logical_count"]])
    sizes = (int(slots), int(slots) // int(gpus), 8, int(nodes))
    times = []
    for _ in range(3):
        started = time.perf_counter()
        placement = algorithms.rebalance_experts(load, *sizes, algorithms.EplbAlgorithm[algorithm])[0]
        times.append(time.perf_counter() - started)
    Path(out).write_text(json.dumps({"physical_to_logical_map": placement.tolist()}))
    return {"call_s": sorted(times)[1]}


if __name__ == "__main__":
    print(json.dumps(score(*sys.argv[2:]) if sys.argv[1] == "score" else eplb(*sys.argv[2:])))
