"""Writes testdata/dumps/tensors-healthy and tensors-swapped with the real msprobe. It needs torch and mindstudio-probe.

usage: write_tensor_dumps.py FOLDER

In the second run, the kernel of `tanh` exchanges two rows, which no statistic shows.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import torch
from msprobe.pytorch import PrecisionDebugger
from torch.utils._python_dispatch import TorchDispatchMode


class Swapping(TorchDispatchMode):
    is_on = False

    def __torch_dispatch__(self, kernel, types, args=(), kwargs=None):
        result = kernel(*args, **(kwargs or {}))
        if self.is_on and kernel is torch.ops.aten.tanh.default:
            return torch.ops.aten.index_select.default(result, 1, ORDER)
        return result


ORDER = torch.tensor([0, 2, 1, 3])
torch.manual_seed(0)
x, weight = torch.randn(2, 4, 8).bfloat16(), torch.randn(4, 1).half()
with tempfile.TemporaryDirectory() as scratch:
    debugger = PrecisionDebugger(task="tensor", dump_path=scratch, level="L1")
    for step, name in enumerate(["healthy", "swapped"]):
        debugger.start()
        with Swapping() as device:
            device.is_on = name == "swapped"
            torch.mul(torch.tanh(x), weight)
        debugger.stop()
        debugger.step()
        (written,) = Path(scratch, f"step{step}").iterdir()
        folder = Path(sys.argv[1], f"tensors-{name}", "step0", "rank0")
        shutil.copytree(written / "dump_tensor_data", folder / "dump_tensor_data")
        dump = json.loads((written / "dump.json").read_text())
        (folder / "dump.json").write_text(json.dumps(dump | {"dump_data_dir": "dump_tensor_data"}, indent=1))
