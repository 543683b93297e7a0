"""Write a simulated msprobe dump of a toy model: tensor parallel 2, pipeline parallel 2, the rest data parallel.

The arithmetic is real, on eight numbers a tensor, so that a planted fault spreads by itself.
`--fault nan` makes `exp` overflow on rank 1 in the last step; `--fault drift` makes `tanh` 1% too large on rank 2.
"""

from __future__ import annotations

import argparse
import json
import math
import random
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Tensor = list[float]
Record = dict[str, Any]

SIZE = 8
HEADER = {"task": "statistics", "level": "mix", "framework": "pytorch", "dump_data_dir": None}
CALL_INDEX = re.compile(r"\d+(?=(\.forward|\.backward)?$)")


def leaf(value: object) -> Any:
    """A value as the dumper describes it: lists of floats are tensors, and tuples are process groups."""
    if isinstance(value, tuple):
        return {"type": "torch.ProcessGroup", "group_ranks": list(value), "group_id": group_id(value)}
    if isinstance(value, list) and isinstance(value[0], float):
        figures = [max(value), min(value), sum(value) / len(value), math.sqrt(sum(x * x for x in value))]
        if any(math.isnan(x) for x in value):
            figures = [math.nan] * 4
        statistics = dict(zip(["Max", "Min", "Mean", "Norm"], figures, strict=True))
        return {"type": "torch.Tensor", "dtype": "torch.float32", "shape": [2, 4], **statistics, "requires_grad": True}
    if isinstance(value, list):
        return [leaf(item) for item in value]
    return value if value is None or isinstance(value, dict) else {"type": type(value).__name__, "value": value}


def group_id(ranks: Sequence[int]) -> str:
    return f"{zlib.crc32(str(list(ranks)).encode()):08x}"


def each(operation: Callable[..., float], *tensors: Tensor) -> Tensor:
    return [operation(*numbers) for numbers in zip(*tensors, strict=True)]


def exp(x: float) -> float:
    """Overflows where float32 does."""
    return math.inf if x > 88.7 else math.exp(x)


@dataclass
class Node:
    name: str
    parent: str | None
    code: str | None
    record: Record


@dataclass
class Rank:
    """One rank's records of one micro-batch."""

    number: int
    nodes: list[Node] = field(default_factory=list)
    calls: Counter[str] = field(default_factory=Counter)
    module: str | None = None
    tape: list[tuple[str, Tensor]] = field(default_factory=list)

    def api(self, api: str, code: str, args: Sequence[object], output: Sequence[object], **kwargs: object) -> str:
        stem = f"{api}.{self.calls[api]}"
        self.calls[api] += 1
        inputs = {"input_args": leaf([None, *args])[1:], "input_kwargs": {k: leaf(v) for k, v in kwargs.items()}}
        self.nodes.append(Node(f"{stem}.forward", self.module, code, {**inputs, "output": leaf([None, *output])[1:]}))
        return stem

    def compute(self, api: str, code: str, args: Sequence[object], output: Tensor) -> Tensor:
        self.tape.append((self.api(api, code, args, [output]), output))
        return output

    def communicate(self, api: str, args: Sequence[object], after: Sequence[object], **kwargs: object) -> None:
        self.api(f"Distributed.{api}", f"dist.{api}(...)", args, [*after, *kwargs.values()], **kwargs)

    @contextmanager
    def inside(self, path: str, x: Tensor) -> Iterator[None]:
        name, outer = f"Module.{path}.forward.0", self.module
        self.module = name
        yield
        self.module = outer
        record = {"input_args": [leaf(x)], "input_kwargs": {}, "output": self.nodes[-1].record["output"][:1]}
        self.nodes.append(Node(name, outer, f"x = self.{path.split('.')[0]}(x)", record))

    def backward(self, gradient: Tensor) -> Tensor:
        """Not calculus, but like it in that each gradient depends on a saved value that is not among its inputs."""
        for stem, saved in reversed(self.tape):
            produced = each(lambda g, x: g * (1 + 0.1 * math.tanh(x)), gradient, saved)
            self.nodes.append(
                Node(f"{stem}.backward", None, None, {"input": [leaf(gradient)], "output": [leaf(produced)]})
            )
            gradient = produced
        return gradient


def attend(rank: Rank, x: Tensor) -> Tensor:
    with rank.inside("attn.Attention", x):
        masked = [-math.inf if index % 4 == 3 else value for index, value in enumerate(x)]
        masked = rank.compute("Tensor.masked_fill", "scores = x.masked_fill(future, -inf)", [x, -math.inf], masked)
        total = sum(map(exp, masked))
        return rank.compute(
            "Functional.softmax", "p = F.softmax(scores, -1)", [masked, -1], [exp(v) / total for v in masked]
        )


def feed_forward(rank: Rank, x: Tensor, fault: str | None) -> Tensor:
    weight = [1 + 0.25 * (rank.number % 4) + 0.1 * index for index in range(SIZE)]
    scale = 2000.0 if fault == "nan" and rank.number == 1 else 1.0
    error = 1.01 if fault == "drift" and rank.number == 2 else 1.0
    with rank.inside("mlp.GatedMlp", x):
        h = rank.compute(
            "Functional.linear", "h = F.linear(x, self.weight)", [x, weight], each(float.__mul__, x, weight)
        )
        h = rank.compute("Torch.tanh", "h = torch.tanh(h)", [h], [math.tanh(v) * error for v in h])
        h = rank.compute("Tensor.__mul__", "gate = torch.exp(h * self.scale)", [h, scale], [v * scale for v in h])
        gate = rank.compute("Torch.exp", "gate = torch.exp(h * self.scale)", [h], each(exp, h))
        return rank.compute("Torch.div", "return torch.div(gate, gate + 1)", [gate], [v / (v + 1) for v in gate])


def all_reduce(members: Sequence[Rank], tensors: Sequence[Tensor], **kwargs: object) -> Tensor:
    total = each(lambda *numbers: sum(numbers) / len(numbers), *tensors)
    for rank, tensor in zip(members, tensors, strict=True):
        rank.communicate("all_reduce", [tensor], [total], **kwargs)
    return total


def stage(pair: Sequence[Rank], x: Tensor, fault: str | None) -> Tensor:
    parts = [feed_forward(rank, attend(rank, x), fault) for rank in pair]
    return all_reduce(pair, parts, group=tuple(rank.number for rank in pair))


def pipeline(ranks: Sequence[Rank], x: Tensor, fault: str | None) -> list[Tensor]:
    """Four ranks' forward and backward pass. Returns their gradients."""
    first, last = ranks[:2], ranks[2:]
    for rank in first:
        buffer = x if rank is first[0] else [math.nan] * SIZE
        rank.communicate(
            "broadcast", [buffer, first[0].number], [x, first[0].number], group=tuple(r.number for r in first)
        )
    hidden = stage(first, x, fault)
    for sender, receiver in zip(first, last, strict=True):
        sender.communicate("send", [hidden], [hidden], dst=receiver.number)
        receiver.communicate("recv", [None, sender.number], [hidden, sender.number])
    loss = stage(last, hidden, fault)
    late = all_reduce(last, [rank.backward(loss) for rank in last], group=tuple(rank.number for rank in last))
    for receiver, sender in zip(first, last, strict=True):
        group = group_id([receiver.number, sender.number])
        # As in a real dump, the batch's output shows the receive buffer before the message arrived.
        for rank, op, tensor, peer in [(sender, "isend", late, receiver), (receiver, "irecv", [0.0] * SIZE, sender)]:
            entry = {"tensor": leaf(tensor), "op": op, "peer": peer.number, "tag": 0, "group_id": group}
            batch = [{"class_type": "torch.distributed.P2POp", **entry}]
            rank.communicate("batch_isend_irecv", [batch], [batch])
    early = all_reduce(first, [rank.backward(late) for rank in first], group=tuple(rank.number for rank in first))
    return [early, early, late, late]


def micro_batch(size: int, step: int, fault: str | None) -> list[Rank]:
    ranks, gradients = [Rank(number) for number in range(size)], []
    for start in range(0, size, 4):
        numbers = random.Random(f"{step} {start}")
        gradients += pipeline(ranks[start : start + 4], [numbers.gauss(0, 1) for _ in range(SIZE)], fault)
    for twins in zip(*(range(start, start + 4) for start in range(0, size, 4)), strict=True):
        if len(twins) > 1:
            for number in twins:
                gathered = [gradients[twin] for twin in twins]
                ranks[number].communicate(
                    "all_gather", [None, gradients[number]], [gathered, gradients[number]], group=twins
                )
    all_reduce(ranks, gradients)
    return ranks


def write_rank(folder: Path, batches: Sequence[tuple[Rank, int]]) -> None:
    """Writes each micro-batch the given number of times, with call numbers that keep counting."""
    folder.mkdir(parents=True, exist_ok=True)
    construct: dict[str, str | None] = {}
    stacks: dict[str, list[str]] = {}
    done = 0
    with (folder / "dump.json").open("w") as dump:
        dump.write(json.dumps(HEADER, indent=1).removesuffix("\n}") + ',\n "data": {')
        for rank, repeats in batches:
            texts = [json.dumps(node.record, indent=1).replace("\n", "\n  ") for node in rank.nodes]
            for _ in range(repeats):
                for node, text in zip(rank.nodes, texts, strict=True):
                    name = renumbered(node.name, rank, done)
                    dump.write(f'{"," if construct else ""}\n  "{name}": {text}')
                    construct[name] = node.parent and renumbered(node.parent, rank, done)
                    if node.code:
                        stacks.setdefault(node.code, []).append(name)
                done += 1
        dump.write("\n }\n}\n")
    frames = {
        str(index): [
            names,
            [
                f"File model.py, line {10 + 3 * index}, in forward, \n {code}",
                "File train.py, line 52, in <module>, \n loss = model(batch)",
            ],
        ]
        for index, (code, names) in enumerate(stacks.items())
    }
    for name, content in [("construct.json", construct), ("stack.json", frames)]:
        (folder / name).write_text(json.dumps(content, indent=1) + "\n")


def renumbered(name: str, rank: Rank, earlier_batches: int) -> str:
    per_batch = rank.calls.get(name.rsplit(".", 2)[0], 1)
    return CALL_INDEX.sub(lambda index: str(int(index[0]) + earlier_batches * per_batch), name)


def write(folder: Path, ranks: int = 4, steps: int = 2, nodes: int = 0, fault: str | None = None) -> None:
    """About `nodes` nodes a rank and step, and at least one micro-batch. A NaN is in the later half of them."""
    for step in range(steps):
        sound = micro_batch(ranks, step, None if fault == "nan" else fault)
        faulty = micro_batch(ranks, step, fault) if step == steps - 1 else sound
        batches = max(1, round(nodes / len(sound[0].nodes)))
        for first, second in zip(sound, faulty, strict=True):
            write_rank(
                folder / f"step{step}" / f"rank{first.number}",
                [(first, batches // 2), (second, batches - batches // 2)],
            )


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    flags.add_argument("folder", type=Path)
    flags.add_argument("--ranks", type=int, default=4, help="a multiple of 4 (default: 4)")
    flags.add_argument("--steps", type=int, default=2)
    flags.add_argument("--nodes", type=int, default=0, help="about how many a rank and step (default: one micro-batch)")
    flags.add_argument("--fault", choices=["nan", "drift"])
    args = flags.parse_args()
    if args.ranks <= 0 or args.ranks % 4:
        flags.error("--ranks must be a multiple of 4")
    write(args.folder, args.ranks, args.steps, args.nodes, args.fault)


if __name__ == "__main__":
    main()
