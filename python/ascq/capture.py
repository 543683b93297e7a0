"""Leaving a capture that ascq reads."""

from __future__ import annotations

import importlib
import os
import sys
from collections.abc import Callable


def on_trace_ready(folder: str | os.PathLike[str]) -> Callable[[object], None]:
    """The `on_trace_ready` of `torch.profiler.profile` or `torch_npu.profiler.profile`. Give every rank one folder."""
    # torch_npu must learn the folder before it starts to record, so both handlers are made now.
    handlers = {
        package: importlib.import_module(f"{package}.profiler").tensorboard_trace_handler(os.fspath(folder))
        for package in ("torch", "torch_npu")
        if package in sys.modules
    }

    def handle(profiler: object) -> None:
        is_npu = any(kind.__module__.startswith("torch_npu.") for kind in type(profiler).__mro__)
        handlers["torch_npu" if is_npu else "torch"](profiler)

    return handle
