"""Writes a simulated timeline of a given size, with the fields that Kineto or Ascend's profiler gives each event."""

from __future__ import annotations

import json
import random
from collections.abc import Iterator
from pathlib import Path

Event = dict[str, object]

EPOCH_US = 1_736_408_883_000_000
OPS = ["addmm", "add", "mul", "native_layer_norm", "gelu", "softmax", "bmm", "copy_"]
LAUNCHES_IN_A_STEP = 5000


def kineto_events(number: int, start_us: float, length_us: float) -> Iterator[Event]:
    op, host = OPS[number % len(OPS)], {"pid": 4037, "tid": 4037}
    inputs = {"Input type": ["c10::BFloat16"] * 2, "Input Dims": [[4096, 1024], [1024, 1024 + number % 4]]}
    for depth, name in enumerate([f"aten::{op}", "aten::empty", "aten::as_strided"]):
        args = {"External id": number, "Record function id": 0, **inputs, "Ev Idx": 3 * number + depth}
        span = {"ts": round(start_us + depth, 3), "dur": 12.5 - 4 * depth}
        yield {"ph": "X", "cat": "cpu_op", "name": name, **host, **span, "args": args}
    launch, ids = round(start_us + 3, 3), {"External id": number, "correlation": number}
    yield {"ph": "X", "cat": "cuda_runtime", "name": "cudaLaunchKernel", **host, "ts": launch, "dur": 3.1, "args": ids}
    yield {"ph": "s", "id": number, **host, "ts": launch, "cat": "ac2g", "name": "ac2g"}
    name = f"void at::native::vectorized_elementwise_kernel<4, at::native::{op}_functor<float>, {number % 5}>(int)"
    if number % 100 == 99:
        name = "ncclKernel_AllReduce_RING_LL_Sum_float(ncclDevComm*, unsigned long, ncclWork*)"
    card = {"pid": 0, "tid": 7, "ts": round(start_us + 9, 3)}
    shape = {"device": 0, "stream": 7, "registers per thread": 24, "grid": [141, 1, 1], "block": [128, 1, 1]}
    yield {"ph": "X", "cat": "kernel", "name": name, **card, "dur": length_us, "args": {**ids, **shape}}
    yield {"ph": "f", "id": number, **card, "cat": "ac2g", "name": "ac2g", "bp": "e"}


def ascend_events(number: int, start_us: float, length_us: float) -> Iterator[Event]:
    def stamp(after_us: int) -> str:
        return f"{EPOCH_US + int(start_us) + after_us}.{number % 1000:03}"

    op, host = OPS[number % len(OPS)], {"pid": 3096504, "tid": 3096504}
    for depth, name in enumerate([f"aten::{op}", "empty_tensor", f"aclnn{op.title()}"]):
        args = {"Sequence number": -1, "Fwd thread id": 0, "Input Dims": "4096,1024;\r\n1024,1024"}
        yield {
            "ph": "X",
            "name": name,
            **host,
            "ts": stamp(depth),
            "dur": 12.5 - 4 * depth,
            "cat": "cpu_op",
            "args": args,
        }
    for name in ["Enqueue", "Dequeue"]:
        queue = {"correlation_id": number}
        yield {"ph": "X", "name": name, **host, "ts": stamp(3), "dur": 2.26, "cat": name.lower(), "args": queue}
    api = {"Thread Id": 3099702, "Mode": "launch", "level": "node", "id": "0", "connection_id": number}
    yield {"name": "Node@launch", "pid": 3170820320, "tid": 3099702, "ts": stamp(5), "dur": 3.4, "args": api, "ph": "X"}
    card = {"pid": 3170820512, "tid": 2, "ts": stamp(9)}
    task = {"Model Id": 4294967295, "Task Type": "AI_CORE", "Physic Stream Id": 2, "connection_id": number}
    yield {"name": f"aclnn{op.title()}_{number % 5}_{op.title()}", **card, "dur": length_us, "args": task, "ph": "X"}
    flow = {"bp": "e", "name": "torch_to_npu", "id": 1000 * EPOCH_US + number, "cat": "async_npu"}
    yield {"ph": "s", **flow, **host, "ts": stamp(2)}
    yield {"ph": "f", **flow, **card}
    for counter in ["HBM 0/Read", "LLC 0 Read/Hit Rate", "QoS OTHERS"]:
        yield {"name": counter, "ts": stamp(0), "pid": 3170820640, "tid": 0, "args": {"value": length_us}, "ph": "C"}


def write(path: Path, size: int, *, is_ascend: bool) -> None:
    """One that is there already is kept."""
    if path.exists():
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    chance, number, written = random.Random(1), 0, 0
    with (unfinished := path.with_suffix(".part")).open("w") as file:
        job = json.dumps({"backend": "nccl", "rank": 0, "world_size": 1})
        file.write("[" if is_ascend else f'{{"schemaVersion": 1, "distributedInfo": {job}, "traceEvents": [')
        while written < size:
            first_us = 25 * number
            mark = {"name": f"ProfilerStep#{number // LAUNCHES_IN_A_STEP}", "dur": 25 * LAUNCHES_IN_A_STEP}
            when = {"ts": str(EPOCH_US + first_us), "cat": "cpu_op"} if is_ascend else {"ts": first_us}
            events: list[Event] = [{"ph": "X", "cat": "user_annotation", "pid": 4037, "tid": 4037, **mark, **when}]
            make = ascend_events if is_ascend else kineto_events
            for launch in range(number, number + LAUNCHES_IN_A_STEP):
                events.extend(make(launch, 25 * launch + 0.125, round(chance.uniform(2, 20), 3)))
            number += LAUNCHES_IN_A_STEP
            written += file.write(("," if written else "") + json.dumps(events)[1:-1])
        file.write("]" if is_ascend else f'], "baseTimeNanoseconds": {1000 * EPOCH_US}}}')
    unfinished.rename(path)
