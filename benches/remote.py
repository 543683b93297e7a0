"""Buckets and workers: what slow-card fetches, what latency costs it, what a second worker gains, and what workers send.

The bucket is `rclone serve s3` on loopback (.ci/install-s3-server installs it), behind a proxy that delays each request.
"""

from __future__ import annotations

import argparse
import asyncio
import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import common
from common import MEASUREMENT_HEADERS, MIB, Command, Measurement, measure, note, print_table

KEY_ID, SECRET = "bench-key-id", "bench-secret"
LATENCY_S = 0.05
KERNEL_SCAN = "SELECT op_type, count(*) AS n, max(duration_us) AS us FROM kernels GROUP BY op_type ORDER BY op_type"
# The more tensor parallelism, the more of a simulated capture is communication, which slow-card reads.
FETCHES = [
    ("text, tp 1", "text", 1),
    ("text, tp 2", "text", 2),
    ("text, tp 8", "text", 8),
    ("databases, first run", "db", 2),
    ("databases, again", "db", 2),
]


@contextlib.contextmanager
def server(command: Command) -> Iterator[str]:
    """Runs a server, and gives the URL that it prints on standard error."""
    with subprocess.Popen([str(word) for word in command], stderr=subprocess.PIPE, text=True) as process:
        try:
            log: IO[str] | list[str] = process.stderr or []
            found = next(filter(None, (re.search(r"http://127\.0\.0\.1:\d+", line) for line in log)), None)
            if found is None:
                sys.exit(f"{command[0]} did not start")
            threading.Thread(target=list, args=[log], daemon=True).start()
            yield found.group()
        finally:
            process.kill()


class Relay(asyncio.Protocol):
    """One side of a proxied connection: what it receives goes to its peer after `delay_s`."""

    bytes_relayed = 0

    def __init__(self, delay_s: float) -> None:
        self.delay_s = delay_s
        self.peer: asyncio.Future[asyncio.Transport] = asyncio.get_running_loop().create_future()

    def data_received(self, data: bytes) -> None:
        Relay.bytes_relayed += len(data)
        if self.delay_s:
            self.peer.get_loop().call_later(self.delay_s, self.send, data)
        else:
            self.send(data)

    def send(self, data: bytes) -> None:
        self.peer.add_done_callback(lambda peer: peer.result().write(data))

    def connection_lost(self, exc: Exception | None) -> None:
        self.peer.add_done_callback(lambda peer: peer.result().close())


class Client(Relay):
    def __init__(self, delay_s: float, port: int) -> None:
        super().__init__(delay_s)
        self.port = port

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.Transport)
        self.connecting = asyncio.create_task(self.connect(transport))

    async def connect(self, client: asyncio.Transport) -> None:
        back = Relay(0)
        back.peer.set_result(client)
        upstream, _ = await self.peer.get_loop().create_connection(lambda: back, "127.0.0.1", self.port)
        self.peer.set_result(upstream)


def start_proxy(upstream: str, delay_s: float) -> str:
    """The URL of a proxy that delays every request. It lives as long as this process."""
    loop, port = asyncio.new_event_loop(), int(upstream.rsplit(":", 1)[1])
    proxy = loop.run_until_complete(loop.create_server(lambda: Client(delay_s, port), "127.0.0.1", 0, backlog=1024))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return f"http://127.0.0.1:{proxy.sockets[0].getsockname()[1]}"


def capture(ascq: Path, bucket: Path, ranks: int, export: str, tp: int = 2) -> Path:
    shape: Command = ["--tp", tp, "--dp", ranks // tp // 2, "--pp", 2, "--export", export]
    return common.simulated(ascq, bucket / f"{export}-{ranks}-{tp}", [*shape, "--fault", "degraded_hardware:rank=7"])


def size_of(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


def traffic(run: Measurement) -> tuple[int, int]:
    """The requests and bytes of a run with --stats."""
    found = re.search(r"stats: (\d+) requests .*?, (\d+) bytes fetched", run.stderr)
    if found is None:
        sys.exit(f"no stats in: {run.stderr}")
    return int(found.group(1)), int(found.group(2))


def slow_card(ascq: Path, folder: Path, endpoint: str) -> Command:
    return [ascq, "run", "slow-card", f"s3://data/{folder.name}", "--json", "--stats", "--endpoint", endpoint]


def bytes_fetched(ascq: Path, bucket: Path, endpoint: str) -> None:
    rows = []
    for label, export, tp in FETCHES:
        folder = capture(ascq, bucket, 64, export, tp)
        requests, fetched = traffic(measure(slow_card(ascq, folder, endpoint)))
        size = size_of(folder)
        rows.append([label, f"{size / MIB:.1f}", requests, f"{fetched / MIB:.1f}", f"{fetched / size:.1%}"])
    print_table(["slow-card on 64 ranks", "Capture (MiB)", "Requests", "Fetched (MiB)", "Share"], rows)


def latency(ascq: Path, bucket: Path, endpoint: str, repeats: int) -> None:
    folder = capture(ascq, bucket, 256, "text")
    delays = {"none": 0.0, f"{LATENCY_S * 1000:.0f} ms": LATENCY_S}
    commands = {label: slow_card(ascq, folder, start_proxy(endpoint, delay)) for label, delay in delays.items()}
    measure(commands["none"])  # The server reads its folders on the first run.
    runs = common.in_turns(commands, repeats)
    rows = [
        [label, traffic(run)[0], *run.cells(), f"{run.wall_s / runs['none'].wall_s:.2f}"] for label, run in runs.items()
    ]
    print_table(["slow-card on 256 ranks: latency", "Requests", *MEASUREMENT_HEADERS, "Times as long"], rows)


def workers(ascq: Path, work: Path, repeats: int) -> None:
    folder = common.simulated(
        ascq, work / "kernel-scan", ["--tp", 1, "--dp", 32, "--pp", 1, "--layers", 32, "--steps", 30]
    )
    start: Command = [ascq, "worker", "--listen", "127.0.0.1:0", "--threads", 1]
    with server(start) as first, server(start) as second:
        query: Command = [ascq, "sql", KERNEL_SCAN, folder, "--format", "csv", "--stats", "--workers"]
        runs = common.in_turns({"1": [*query, first], "2": [*query, f"{first},{second}"]}, repeats)
    if runs["1"].stdout != runs["2"].stdout:
        sys.exit("one worker and two gave different rows")
    if any(" read 0 files" in run.stderr for run in runs.values()):
        sys.exit("a worker read nothing")
    kernels = sum(int(line.split(",")[1]) for line in runs["1"].stdout.splitlines()[1:])
    rows = [[label, f"{run.wall_s:.2f}", f"{runs['1'].wall_s / run.wall_s:.2f}"] for label, run in runs.items()]
    print_table([f"Grouping {kernels:,} kernels: one-thread workers", "Wall (s)", "Times as fast"], rows)


def network(ascq: Path, work: Path, ranks: int) -> None:
    """All that passes between the coordinator and two workers, and between the workers. The input is speed.py's."""
    shape: Command = ["--tp", 8, "--dp", ranks // 8, "--layers", 10, "--micro-batches", 2, "--pp", 1, "--steps", 3]
    flags: Command = [*shape, "--export", "text", "--fault", "degraded_hardware:rank=5,factor=1.3"]
    folder = common.simulated(ascq, work / f"text-{ranks}x10x2x3", flags)
    start: Command = [ascq, "worker", "--listen", "127.0.0.1:0", "--threads", 1]
    alone: Command = [ascq, "run", "slow-card", folder, "--json"]
    with server(start) as first, server(start) as second:
        before = Relay.bytes_relayed
        shared = measure([*alone, "--workers", ",".join(start_proxy(worker, 0) for worker in (first, second))])
        sent = Relay.bytes_relayed - before
    if [row["ranks"] for row in json.loads(shared.stdout)["findings"] if row["scope"] == "rank"] != [[5]]:
        sys.exit("with workers, slow-card missed the slow card")
    rows = [["No workers", *measure(alone).cells(), ""], ["Two workers", *shared.cells(), f"{sent / ranks / 1e3:.0f}"]]
    print_table([f"slow-card on {ranks:,} ranks: the coordinator", *MEASUREMENT_HEADERS, "Network (kB a rank)"], rows)


def buckets(ascq: Path, args: argparse.Namespace) -> None:
    rclone = shutil.which(os.environ.get("ASCQ_RCLONE", "rclone"))
    if rclone is None:
        sys.exit('no S3 server: run PATH="$(.ci/install-s3-server):$PATH" first')
    bucket = args.work / "buckets" / "data"
    # The server remembers its folders, so they are all written before it starts.
    capture(ascq, bucket, 256, "text")
    for _, export, tp in FETCHES:
        capture(ascq, bucket, 64, export, tp)
    # Its ETags would be hashes of every file at every listing, which no real service computes.
    flags = ["--addr=127.0.0.1:0", "--config=", "--etag-hash=", f"--auth-key={KEY_ID},{SECRET}"]
    with server([rclone, "serve", "s3", *flags, bucket.parent]) as endpoint, tempfile.TemporaryDirectory() as cache:
        os.environ.pop("AWS_SESSION_TOKEN", None)
        os.environ.update(
            AWS_ACCESS_KEY_ID=KEY_ID, AWS_SECRET_ACCESS_KEY=SECRET, XDG_CACHE_HOME=cache, NO_PROXY="127.0.0.1"
        )
        bytes_fetched(ascq, bucket, endpoint)
        latency(ascq, bucket, endpoint, args.repeats)


def main() -> None:
    flags = common.parser(__doc__)
    flags.add_argument("--only", choices=["buckets", "workers"], help="measure only these")
    flags.add_argument("--ranks", type=int, default=1024, help="of slow-card on workers (default: 1024)")
    flags.add_argument("--repeats", type=int, default=5, metavar="N", help="runs of each command (default: 5)")
    args = flags.parse_args()
    ascq = common.find_ascq(args.ascq)
    print(f"{common.machine()}; simulated captures; median of {args.repeats} runs\n", flush=True)
    if args.only != "workers":
        note("measuring buckets")
        buckets(ascq, args)
    if args.only != "buckets":
        note("measuring workers")
        workers(ascq, args.work, args.repeats)
        network(ascq, args.work, args.ranks)


if __name__ == "__main__":
    main()
