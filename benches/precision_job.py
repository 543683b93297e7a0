"""Trains small transformers under the real msprobe on a CPU, and keeps the dumps. It needs torch and mindstudio-probe.

Each seed gives a job and three runs of it: `baseline`; `healthy`, whose matrix products are summed in two halves, as
other hardware might; and `faulty`, in which one kernel on one rank is also 5% off. `truth.json` names that call.
"""

from __future__ import annotations

import argparse
import json
import multiprocessing
import os
import random
import tempfile
import warnings
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist
from msprobe.pytorch import PrecisionDebugger
from torch import Tensor, nn
from torch.nn import functional
from torch.utils._python_dispatch import TorchDispatchMode

VOCABULARY = 128
HEADS = 4
EXPERTS = 4
# The kernels that may be faulty, by API and direction.
KERNELS = {
    ("Functional.linear", "forward"): ("mm", "addmm"),
    ("Torch.matmul", "forward"): ("bmm",),
    ("Functional.softmax", "forward"): ("_softmax",),
    ("Functional.softmax", "backward"): ("_softmax_backward_data",),
    ("Functional.gelu", "forward"): ("gelu",),
    ("Functional.gelu", "backward"): ("gelu_backward",),
    ("Functional.layer_norm", "forward"): ("native_layer_norm",),
    ("Functional.layer_norm", "backward"): ("native_layer_norm_backward",),
    ("Functional.silu", "forward"): ("silu",),
    ("Functional.silu", "backward"): ("silu_backward",),
    ("Torch.rsqrt", "forward"): ("rsqrt",),
    ("Torch.add", "forward"): ("add",),
}


@dataclass(frozen=True)
class Job:
    seed: int
    style: str
    width: int
    layers: int
    tokens: int
    tp: int
    dp: int
    optimizer: str
    level: str
    steps: int = 2
    dtype: str = "bfloat16"
    task: str = "statistics"


@dataclass(frozen=True)
class Fault:
    """From `step` on, the `call`-th call of an API is off by `factor`, and with `spreads` the later ones too."""

    step: int
    rank: int
    api: str
    direction: str
    call: int
    factor: float
    spreads: bool


def draw(seed: int) -> tuple[Job, Fault]:
    rng = random.Random(seed)
    tp, dp = rng.choice([(1, 1), (1, 1), (2, 1), (1, 2), (2, 2)])
    style, layers = rng.choice(["gpt", "gpt", "llama", "llama", "experts"]), rng.choice([2, 2, 3, 4])
    if style == "experts":
        # A fault on one rank of a tensor group would route its tokens otherwise, and the job would fail.
        tp, dp = 1, max(tp, dp)
    optimizer, level = rng.choice(["sgd", "adam"]), rng.choice(["mix", "mix", "L1"])
    job = Job(seed, style, rng.choice([32, 64, 128]), layers, rng.choice([16, 32, 64]), tp, dp, optimizer, level)
    absent = ("silu", "rsqrt") if style == "gpt" else ("gelu", "layer_norm")
    api, direction = rng.choice([kernel for kernel in KERNELS if not kernel[0].endswith(absent)])
    call, factor = rng.randrange(layers), rng.choice([0.95, 1.05])
    spreads = direction == "forward" and rng.random() < 0.3
    return job, Fault(rng.randrange(job.steps), rng.randrange(tp * dp), api, direction, call, factor, spreads)


class Hardware(TorchDispatchMode):  # type: ignore[misc]
    """Stands below msprobe's hooks, where a device's kernels would be."""

    def __init__(self, in_halves: bool) -> None:
        super().__init__()
        self.in_halves = in_halves
        self.fault: Fault | None = None
        self.is_armed = False
        self.calls: Counter[str] = Counter()

    def __torch_dispatch__(self, kernel: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        aten, name = torch.ops.aten, kernel.overloadpacket.__name__
        if self.in_halves and name in ("mm", "bmm", "addmm") and args[-1].shape[-2] > 1:
            *bias, left, right = args
            half, product = left.shape[-1] // 2, aten.bmm.default if name == "bmm" else aten.mm.default
            first = kernel(*bias, aten.slice.Tensor(left, -1, 0, half), aten.slice.Tensor(right, -2, 0, half))
            second = product(aten.slice.Tensor(left, -1, half), aten.slice.Tensor(right, -2, half))
            result = aten.add.Tensor(first, second)
        else:
            result = kernel(*args, **(kwargs or {}))
        if self.fault and self.is_armed and name in KERNELS[self.fault.api, self.fault.direction]:
            self.is_armed = False
            aten.mul_.Scalar(result[0] if isinstance(result, tuple) else result, self.fault.factor)
        return result

    def call(self, api: str, *args: Any) -> Tensor:
        prefix, name = api.split(".")
        function: Callable[..., Tensor] = getattr(functional if prefix == "Functional" else torch, name)
        index, fault = self.calls[api], self.fault
        self.calls[api] += 1
        if not fault or fault.api != api or not (index == fault.call or (fault.spreads and index > fault.call)):
            return function(*args)
        self.is_armed = fault.direction == "forward"
        result = function(*args)
        if fault.direction == "backward":
            result.grad_fn.register_prehook(lambda _: setattr(self, "is_armed", True))
        return result


@dataclass
class Place:
    """What the modules of one rank share."""

    job: Job
    hardware: Hardware
    shard: int
    group: Any


class Summed(torch.autograd.Function):  # type: ignore[misc]
    """Sums over the tensor group, on the way forward or on the way back."""

    @staticmethod
    def forward(context: Any, x: Tensor, group: Any, is_forward: bool) -> Tensor:
        context.group, context.is_forward, x = group, is_forward, x.clone()
        if is_forward:
            dist.all_reduce(x, group=group)
        return x

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        if not context.is_forward:
            gradient = gradient.clone()
            dist.all_reduce(gradient, group=context.group)
        return gradient, None, None


class Shard(nn.Module):  # type: ignore[misc]
    """A linear layer whose outputs (axis 0) or inputs (axis 1) are split over the tensor group."""

    def __init__(self, place: Place, inputs: int, outputs: int, axis: int) -> None:
        super().__init__()
        self.place, self.axis = place, axis
        whole = torch.randn(outputs, inputs) / inputs**0.5
        self.weight = nn.Parameter(whole.chunk(place.job.tp, axis)[place.shard].clone())
        has_bias = place.job.style == "gpt" and axis == 0
        self.bias = nn.Parameter(torch.zeros(outputs // place.job.tp)) if has_bias else None

    def forward(self, x: Tensor) -> Tensor:
        is_split = self.place.job.tp > 1
        if is_split and self.axis == 0:
            x = Summed.apply(x, self.place.group, False)
        y = self.place.hardware.call("Functional.linear", x, self.weight, self.bias)
        return Summed.apply(y, self.place.group, True) if is_split and self.axis == 1 else y


class Norm(nn.Module):  # type: ignore[misc]
    def __init__(self, place: Place) -> None:
        super().__init__()
        self.place = place
        self.weight = nn.Parameter(torch.ones(place.job.width))
        self.bias = nn.Parameter(torch.zeros(place.job.width)) if place.job.style == "gpt" else None

    def forward(self, x: Tensor) -> Tensor:
        call = self.place.hardware.call
        if self.bias is not None:
            return call("Functional.layer_norm", x, x.shape[-1:], self.weight, self.bias)
        wide = x.float()
        return (wide * call("Torch.rsqrt", wide.pow(2).mean(-1, keepdim=True) + 1e-6)).type_as(x) * self.weight


class Attention(nn.Module):  # type: ignore[misc]
    def __init__(self, place: Place) -> None:
        super().__init__()
        self.place, width = place, place.job.width
        self.q, self.k, self.v = (Shard(place, width, width, 0) for _ in range(3))
        self.out = Shard(place, width, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        call, size, tokens = self.place.hardware.call, self.place.job.width // HEADS, x.shape[1]
        q, k, v = (part(x).unflatten(-1, (-1, size)).transpose(1, 2) for part in (self.q, self.k, self.v))
        scores = call("Torch.matmul", q, k.transpose(-1, -2)) / size**0.5
        scores = scores.masked_fill(torch.ones(tokens, tokens, dtype=torch.bool).triu(1), float("-inf"))
        return self.out(call("Torch.matmul", call("Functional.softmax", scores, -1), v).transpose(1, 2).flatten(2))


class Mlp(nn.Module):  # type: ignore[misc]
    def __init__(self, place: Place) -> None:
        super().__init__()
        self.place, width = place, place.job.width
        self.up, self.down = Shard(place, width, 4 * width, 0), Shard(place, 4 * width, width, 1)
        self.gate = None if place.job.style == "gpt" else Shard(place, width, 4 * width, 0)

    def forward(self, x: Tensor) -> Tensor:
        call = self.place.hardware.call
        if self.gate is None:
            return self.down(call("Functional.gelu", self.up(x)))
        return self.down(call("Functional.silu", self.gate(x)) * self.up(x))


class Experts(nn.Module):  # type: ignore[misc]
    """Rounding sends a few tokens to other experts, which is no fault."""

    def __init__(self, place: Place) -> None:
        super().__init__()
        self.place = place
        self.router = nn.Parameter(torch.randn(EXPERTS, place.job.width) / place.job.width**0.5)
        self.experts = nn.ModuleList(Mlp(place) for _ in range(EXPERTS))

    def forward(self, x: Tensor) -> Tensor:
        rows = x.flatten(0, 1)
        weights, chosen = self.place.hardware.call("Functional.linear", rows, self.router).sigmoid().topk(2)
        total = torch.zeros_like(rows)
        for number, expert in enumerate(self.experts):
            tokens, choice = torch.where(chosen == number)
            total = total.index_add(0, tokens, expert(rows[tokens]) * weights[tokens, choice, None])
        return total.view_as(x)


class Block(nn.Module):  # type: ignore[misc]
    def __init__(self, place: Place, is_last: bool) -> None:
        super().__init__()
        self.place, self.norm1, self.attention, self.norm2 = place, Norm(place), Attention(place), Norm(place)
        self.mlp = Experts(place) if place.job.style == "experts" and is_last else Mlp(place)

    def forward(self, x: Tensor) -> Tensor:
        x = self.place.hardware.call("Torch.add", x, self.attention(self.norm1(x)))
        return self.place.hardware.call("Torch.add", x, self.mlp(self.norm2(x)))


class Model(nn.Module):  # type: ignore[misc]
    def __init__(self, place: Place) -> None:
        super().__init__()
        job = place.job
        self.embed = nn.Embedding(VOCABULARY, job.width)
        self.layers = nn.ModuleList(Block(place, layer == job.layers - 1) for layer in range(job.layers))
        self.norm, self.head = Norm(place), nn.Linear(job.width, VOCABULARY, bias=False)

    def forward(self, tokens: Tensor) -> Tensor:
        x = self.embed(tokens)
        for layer in self.layers:
            x = layer(x)
        return self.head(self.norm(x))


def train(job: Job, fault: Fault | None, in_halves: bool, rank: int, folder: Path, scratch: Path) -> None:
    torch.set_num_threads(1)
    warnings.filterwarnings("ignore", "Full backward hook")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    ranks = range(job.tp * job.dp)
    dist.init_process_group("gloo", init_method=(scratch / "store").as_uri(), rank=rank, world_size=len(ranks))
    tensor_groups = [dist.new_group(list(ranks[first : first + job.tp])) for first in ranks[:: job.tp]]
    data_groups = [dist.new_group(list(ranks[first :: job.tp])) for first in range(job.tp)]
    debugger = PrecisionDebugger(task=job.task, dump_path=str(folder), level=job.level)
    hardware = Hardware(in_halves)
    torch.manual_seed(job.seed)
    model = Model(Place(job, hardware, rank % job.tp, tensor_groups[rank // job.tp])).to(getattr(torch, job.dtype))
    kind, rate = (torch.optim.SGD, 0.05) if job.optimizer == "sgd" else (torch.optim.AdamW, 1e-3)
    optimizer = kind(model.parameters(), lr=rate)
    batches = torch.randint(VOCABULARY, (job.steps, job.dp, 2, job.tokens + 1))
    for step in range(job.steps):
        batch = batches[step, rank // job.tp]
        tokens, targets = batch[:, :-1], batch[:, 1:].flatten()
        hardware.calls.clear()
        hardware.fault = fault if fault and rank == fault.rank and step >= fault.step else None
        optimizer.zero_grad()
        debugger.start(model)
        with hardware:
            functional.cross_entropy(model(tokens).flatten(0, 1).float(), targets).backward()
        for parameter in model.parameters() if job.dp > 1 else []:
            dist.all_reduce(parameter.grad, group=data_groups[rank % job.tp])
        optimizer.step()
        debugger.stop()
        debugger.step()
    dist.barrier()


def run(job: Job, fault: Fault | None, in_halves: bool, folder: Path) -> None:
    """Each rank is forked, which spares it the imports."""
    with tempfile.TemporaryDirectory() as scratch:
        ranks = [
            multiprocessing.get_context("fork").Process(
                target=train, args=(job, fault, in_halves, rank, folder.absolute(), Path(scratch))
            )
            for rank in range(job.tp * job.dp)
        ]
        for rank in ranks:
            rank.start()
        for rank in ranks:
            rank.join()
    if any(rank.exitcode for rank in ranks):
        raise SystemExit(f"the run in {folder} failed")


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("folder", type=Path, help="gets a folder for each seed; finished ones are kept")
    flags.add_argument("seeds", type=int, nargs="+")
    flags.add_argument("--job", type=json.loads, default={}, help="fields of the job to set, as JSON")
    flags.add_argument("--fault", type=json.loads, default={}, help="fields of the fault to set, as JSON")
    args = flags.parse_args()
    os.environ["GLOO_SOCKET_IFNAME"] = "lo0" if os.uname().sysname == "Darwin" else "lo"
    # The first optimizer imports for seconds, which each forked rank would repeat.
    torch.optim.SGD([torch.zeros(1)], lr=1)
    for seed in args.seeds:
        folder, (job, fault) = args.folder / f"seed-{seed}", draw(seed)
        job, fault = replace(job, **args.job), replace(fault, **args.fault)
        if (folder / "truth.json").exists():
            continue
        folder.mkdir(parents=True, exist_ok=True)
        run(job, None, False, folder / "baseline")
        run(job, None, True, folder / "healthy")
        run(job, fault, True, folder / "faulty")
        node = f"{fault.api}.{fault.call}.{fault.direction}"
        (folder / "truth.json").write_text(json.dumps({"node": node, **asdict(fault), "job": asdict(job)}))


if __name__ == "__main__":
    main()
