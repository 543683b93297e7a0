"""What the benchmark scripts share: the binary, the peers, measuring a command, and printing a table."""

from __future__ import annotations

import argparse
import json
import os
import platform
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
MIB = 1 << 20

Command = Sequence[str | int | Path]


def parser(description: str | None) -> argparse.ArgumentParser:
    """A parser with the flags that every benchmark takes: --ascq, --python and --work."""
    flags = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    flags.add_argument("--ascq", type=Path, metavar="PATH", help="the binary to measure (default: build a release one)")
    flags.add_argument(
        "--python", type=Path, metavar="PATH", help="a Python that has the peers (default: install them in --work)"
    )
    flags.add_argument(
        "--work",
        type=Path,
        metavar="DIR",
        default=ROOT / "target" / "bench",
        help="where inputs and peers are kept between runs (default: target/bench)",
    )
    return flags


def note(text: str) -> None:
    """Progress goes to standard error, so that standard output is just the Markdown."""
    print(text, file=sys.stderr, flush=True)


def find_ascq(given: Path | None) -> Path:
    """The binary that was named, or else a release build of this checkout."""
    if given is not None:
        found = shutil.which(given.absolute()) or shutil.which(given)
        if found is None:
            sys.exit(f"--ascq: {given} is not an executable file")
        return Path(found)
    build = ["cargo", "build", "--release", "--bin", "ascq", "--message-format=json-render-diagnostics"]
    messages = subprocess.run(build, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout
    executables = [json.loads(line).get("executable") for line in messages.splitlines()]
    return Path([path for path in executables if path][-1])


def find_python(given: Path | None, work: Path, packages: Sequence[str]) -> Path:
    """The Python that was named, or else a virtual environment in `work` with `packages` from PyPI."""
    if given is not None:
        # Not resolved: a virtual environment's Python is a link, and following it leaves the environment.
        return Path(shutil.which(given) or given).absolute()
    python = work.absolute() / "venv" / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", python.parent.parent], check=True)
    note(f"installing {', '.join(packages)}")
    subprocess.run([python, "-m", "pip", "install", "--quiet", *packages], check=True, stdout=sys.stderr)
    return python


def versions(python: Path, packages: Sequence[str]) -> str:
    """Such as 'duckdb 1.4.0, polars 1.33.0'."""
    script = "import sys, importlib.metadata as m; print(', '.join(f'{p} {m.version(p)}' for p in sys.argv[1:]))"
    return measure([python, "-c", script, *packages]).stdout.strip()


def machine() -> str:
    """The hardware, and how busy it is, to print beside any timing."""
    memory_gib = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / (1 << 30)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    system = f"{platform.system()} {platform.machine()}"
    return f"{system}, {cores} cores, {memory_gib:.0f} GiB, load average {os.getloadavg()[0]:.1f}"


@dataclass(frozen=True)
class Measurement:
    """One run of a command. CPU time includes its children; peak memory is that of its largest process."""

    wall_s: float
    cpu_s: float
    peak_mib: float
    status: int
    stdout: str
    stderr: str

    def cells(self) -> list[str]:
        """The cells under MEASUREMENT_HEADERS."""
        return [f"{self.wall_s:.2f}", f"{self.cpu_s:.2f}", f"{self.peak_mib:,.0f}"]


MEASUREMENT_HEADERS = ["Wall (s)", "CPU (s)", "Peak (MiB)"]


def measure(
    command: Command,
    *,
    check: bool = True,
    keep_output: bool = True,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
) -> Measurement:
    """Run a command to its end. With `check`, a failure ends the benchmark. `env` adds to the environment."""
    words = [str(word) for word in command]
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        started = time.perf_counter()
        process = subprocess.Popen(
            words,
            stdin=subprocess.DEVNULL,
            stdout=stdout if keep_output else subprocess.DEVNULL,
            stderr=stderr,
            env={**os.environ, **(env or {})},
            cwd=cwd,
        )
        _, status, usage = os.wait4(process.pid, 0)
        wall_s = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        stdout.seek(0)
        stderr.seek(0)
        printed, complained = (stream.read().decode(errors="replace") for stream in (stdout, stderr))
    if check and process.returncode != 0:
        sys.exit(f"{shlex.join(words)[:400]} ended with status {process.returncode}:\n{complained[-2000:]}")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    cpu_s = usage.ru_utime + usage.ru_stime
    return Measurement(wall_s, cpu_s, peak_bytes / MIB, process.returncode, printed, complained)


def median_run(runs: Iterable[Measurement]) -> Measurement:
    """The run whose wall time is the median."""
    ordered = sorted(runs, key=lambda run: run.wall_s)
    return ordered[len(ordered) // 2]


def in_turns(commands: Mapping[str, Command], repeats: int) -> dict[str, Measurement]:
    """Each command's median run. They take turns, so that a busy moment does not fall on one of them alone."""
    rounds = [{name: measure(command) for name, command in commands.items()} for _ in range(repeats)]
    return {name: median_run(results[name] for results in rounds) for name in commands}


def simulated(ascq: Path, folder: Path, flags: Command) -> Path:
    """`folder`, holding what `ascq simulate` writes with `flags`. One made earlier with the same flags is reused."""
    recipe, wanted = folder.with_name(folder.name + ".flags"), shlex.join(str(flag) for flag in flags)
    if recipe.exists():
        if recipe.read_text() == wanted and (folder / "truth.json").exists():
            return folder
        shutil.rmtree(folder, ignore_errors=True)
    folder.parent.mkdir(parents=True, exist_ok=True)
    if folder.exists():
        sys.exit(f"{folder} was not made by a benchmark; move it, or choose another folder")
    recipe.write_text(wanted)
    measure([ascq, "simulate", folder, *flags])
    return folder


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A Markdown table, padded so that it also reads well in a terminal."""
    lines = [[str(cell).replace("|", "\\|") for cell in row] for row in [headers, *rows]]
    widths = [max(3, *(len(line[column]) for line in lines)) for column in range(len(headers))]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        print("| " + " | ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)) + " |")
    print(flush=True)
