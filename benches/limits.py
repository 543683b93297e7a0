"""Input over each stated limit, under a cap on memory and time: is the refusal quick, small and clear?

It needs Linux, for `ulimit -v` and `timeout`. The large inputs are sparse or compressed, and take under 100 MB of disk.
"""

from __future__ import annotations

import gzip
import struct
import sys
import tarfile
import tempfile
import zipfile
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import common
from common import MIB

GIB = 1 << 30
OUTPUT = "ASCEND_PROFILER_OUTPUT"
STEP_FILE = "step_trace_time.csv"
HEADER = "Step,Computing,Communication(Not Overlapped),Overlapped,Communication,Free,Stage,Bubble,Preparing"
MEMBERS = 4_000_001

# Writes an input into an empty folder, and gives ascq's arguments.
Maker = Callable[[Path], common.Command]
Writer = Callable[[Path], object]


def text(content: str) -> Writer:
    return lambda path: path.write_text(content)


def sparse(start: bytes, size: int, end: bytes = b"") -> Writer:
    """`size` bytes, all zero after `start`, and then `end`."""

    def write(path: Path) -> None:
        with path.open("wb") as file:
            file.write(start)
            file.truncate(size)
            file.seek(size)
            file.write(end)

    return write


def gzipped(start: bytes, piece: bytes, mebibytes: int, end: bytes = b"") -> Writer:
    """`piece` over and over. Gzip streams may be joined, so one mebibyte is compressed once."""
    return lambda path: path.write_bytes(
        gzip.compress(start) + gzip.compress(piece * (MIB // len(piece))) * mebibytes + gzip.compress(end)
    )


def zipped(name: str, piece: bytes, mebibytes: int, stated_size: int | None = None) -> Writer:
    def write(path: Path) -> None:
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            with archive.open(name, "w") as member:
                for _ in range(mebibytes):
                    member.write(piece * MIB)
            if stated_size is not None:
                archive.filelist[0].file_size = stated_size

    return write


def tar_header(name: str, size: int, kind: bytes = tarfile.REGTYPE) -> bytes:
    member = tarfile.TarInfo(name)
    member.size, member.type = size, kind
    return member.tobuf(tarfile.GNU_FORMAT)


def tar_of_many(path: Path) -> None:
    """Empty files with different names. Two digits that add up to the same keep the header's checksum."""
    header = tar_header("job/" + "0" * 7 + "9" * 7, 0)
    mirror = bytes.maketrans(b"0123456789", b"9876543210")
    with gzip.open(path, "wb", compresslevel=1) as file:
        for first in range(0, MEMBERS, 1000):
            numbers = (b"%07d" % number for number in range(first, first + 1000))
            file.write(b"".join(header[:4] + digits + digits.translate(mirror) + header[18:] for digits in numbers))


def zip_of_many(path: Path) -> None:
    """Only the records at its end are filled in, which state the count."""
    start, end = 4, 4 + 46 * MEMBERS
    records = struct.pack("<4sQHHQ4Q", b"PK\6\6", 44, 45, 45, 0, MEMBERS, MEMBERS, end - start, start)
    records += struct.pack("<4sIQI", b"PK\6\7", 0, end, 1) + b"PK\5\6" + bytes(4) + b"\xff" * 12 + bytes(2)
    sparse(b"PK\3\4PK\1\2", end, records)(path)


def npy(*shape: int) -> Writer:
    header = f"{{'descr': '|u1', 'fortran_order': False, 'shape': {shape}, }}\n".encode()
    start = b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header
    return sparse(start, len(start) + shape[0] * shape[1])


def at(path: str, write: Writer, *arguments: str) -> Maker:
    """In `arguments`, {} is the file and {folder} the folder that `path` starts from."""

    def make(folder: Path) -> common.Command:
        file = folder / path
        file.parent.mkdir(parents=True, exist_ok=True)
        write(file)
        return [argument.format(file, folder=folder) for argument in arguments]

    return make


def profile(write: Writer, name: str = STEP_FILE, table: str = "step_trace", rank: int = 0) -> Maker:
    def with_rank(file: Path) -> None:
        (file.parent.parent / f"profiler_info_{rank}.json").write_text("{}")
        write(file)

    return at(f"job/{OUTPUT}/{name}", with_rank, "sql", f"SELECT * FROM {table}", "{folder}")


def dump(write: Writer, rank: int = 0) -> Maker:
    return at(f"step0/rank{rank}/dump.json", write, "sql", "SELECT * FROM dump_tensors", "{folder}")


def archive(name: str, write: Writer) -> Maker:
    return at(name, write, "sql", "SELECT * FROM step_trace", "{}")


def placement(name: str, write: Writer) -> Maker:
    return at(name, write, "sql", "SELECT * FROM expert_placement", "--placement", "{}", "--gpus", "1")


@dataclass(frozen=True)
class Case:
    input: str
    make: Maker
    status: int
    message: str


def cases() -> Iterable[Case]:
    header, calls = f"{HEADER}\n", ("communication.json", "comm_ops")
    yield Case("CSV row of 8 GiB", profile(sparse(f"{header}1,".encode(), 8 * GIB)), 3, "limit of 16 MiB")
    yield Case("CSV of 10,000 columns", profile(text("a," * 9999 + "a\n")), 3, "limit of 4096")
    yield Case("CSV header of 3 GiB", profile(sparse(f"{HEADER},".encode(), 3 * GIB)), 3, "limit of 32 KiB")
    yield Case("CSV title of 100,000 lines", profile(text("title\n" * 100_000 + header)), 3, "first 50 lines")
    yield Case("CSV of 5 GiB in UTF-16", profile(sparse(header.encode("utf-16"), 5 * GIB)), 3, "limit of 4 GiB")
    yield Case("JSON nested 1,000,000 deep", profile(text('{"step":' * 1_000_000), *calls), 3, "limit of 200")
    yield Case("JSON of 5 GiB", profile(sparse(b"{", 5 * GIB), *calls), 3, "limit of 4 GiB")
    yield Case("Capture of rank 2^40", profile(text(header), rank=1 << 40), 2, "limit of 0 to 1048575")

    record = '{"task": "statistics", "data": {"Torch.exp.0.forward": {"output": '
    yield Case("Dump nested 1,000,000 deep", dump(text(record + "[" * 1_000_000)), 3, "limit of 200")
    yield Case("Dump of 5 GiB", dump(sparse(record.encode(), 5 * GIB)), 3, "limit of 4 GiB")
    yield Case("Dump of rank 2^40", dump(text(record + "[]}}}"), 1 << 40), 3, "limit of 0 to 1048575")
    mapping = at("map.yaml", sparse(b"", GIB), "sql", "SELECT * FROM dump_layer_mapping", "{}")
    yield Case("Layer mapping of 1 GiB", mapping, 2, "limit of 1 MiB")
    yield Case("SQL file of 1 GiB", at("q.sql", sparse(b"", GIB), "sql", "-f", "{}"), 2, "1 MiB at most")
    manifest = at("ascq-manifest.json", sparse(b"{", 5 * GIB), "sql", "SELECT * FROM ranks", "{folder}")
    yield Case("Pack manifest of 5 GiB", manifest, 2, "limit of 4 GiB")

    too_large = "the limit for its size"
    yield Case("Zip that unpacks to 300 MiB", archive("a.zip", zipped(STEP_FILE, b"0", 300)), 2, too_large)
    understated = archive("a.zip", zipped(STEP_FILE, b"0", 300, stated_size=1000))
    yield Case("The same, stating 1,000 bytes", understated, 3, "cannot be unpacked")
    bomb = gzipped(tar_header(STEP_FILE, 4 * GIB), b"0", 4096)
    yield Case("Tar.gz that unpacks to 4 GiB", archive("a.tgz", bomb), 2, too_large)
    padded = gzipped(tar_header(STEP_FILE, 0), b"\0", 4096)
    yield Case("Tar.gz with 4 GiB of padding", archive("a.tgz", padded), 2, too_large)
    yield Case("Zip of 4,000,001 members", archive("a.zip", zip_of_many), 2, "limit of 4000000")
    yield Case("Tar.gz of 4,001,000 members", archive("a.tgz", tar_of_many), 2, "limit of 4000000")
    yield Case("Zip member's name of 60,000 bytes", archive("a.zip", zipped("a" * 60_000, b"", 0)), 2, "limit of 4096")
    long_name = gzipped(tar_header("@LongLink", 4 * GIB, tarfile.GNUTYPE_LONGNAME), b"a", 4096)
    yield Case("Tar member's name of 4 GiB", archive("a.tgz", long_name), 2, "limit of 16 MiB")

    gibibyte, numbers = "limit of 1 GiB", "limit of 134217728"
    yield Case("Expert file of 2 GiB", placement("a.json", sparse(b"[", 2 * GIB)), 2, gibibyte)
    yield Case("Expert gzip that expands to 4 GiB", placement("a.gz", gzipped(b"[", b" ", 4096)), 2, gibibyte)
    stated = zipped("a/data.pkl", b"N", 1, stated_size=2 * GIB - 1)
    yield Case("`.pt` that states 2 GiB", placement("a.pt", stated), 2, gibibyte)
    yield Case("`.pt` of 100 million opcodes", placement("a.pt", zipped("a/data.pkl", b"N", 96)), 2, "limit of 8388608")
    yield Case("`.npy` of 135 million numbers", placement("a.npy", npy(8256, 16_384)), 2, numbers)
    yield Case("JSON of 135 million numbers", placement("a.gz", gzipped(b"[[", b"0,", 258, b"0]]")), 2, numbers)
    yield Case("513 layers", placement("a.npy", npy(513, 8)), 2, "limit of 512")
    yield Case("16,385 slots", placement("a.npy", npy(1, 16_385)), 2, "limit of 16384")
    devices = ",".join(['{"device_expert": [0]}'] * 4097)
    many = text(f'{{"layer_list": [{{"device_list": [{devices}]}}]}}')
    yield Case("4,097 GPUs", placement("a.json", many), 2, "limit of 4096")


def prepare(index: int, folder: Path) -> common.Command:
    return list(cases())[index].make(folder)


def main() -> None:
    flags = common.parser(__doc__)
    flags.add_argument("--memory", type=int, default=2048, metavar="MIB", help="cap on address space (default: 2048)")
    flags.add_argument("--seconds", type=int, default=30, help="cap on wall time (default: 30)")
    flags.add_argument("--only", default="", metavar="TEXT", help="run the inputs whose name holds this")
    args = flags.parse_args()
    ascq = common.find_ascq(args.ascq)
    args.work.mkdir(parents=True, exist_ok=True)
    caps = f'ulimit -v {args.memory * 1024} && exec timeout -s KILL {args.seconds} "$@"'
    capped: common.Command = ["sh", "-c", caps, "sh", ascq]

    rows, missed = [], []
    # A child's peak memory starts at its parent's, so another process writes the inputs.
    with ProcessPoolExecutor(1) as writer:
        for index, case in enumerate(cases()):
            if args.only not in case.input:
                continue
            common.note(case.input)
            with tempfile.TemporaryDirectory(dir=args.work.resolve()) as folder:
                arguments = writer.submit(prepare, index, Path(folder)).result()
                run = common.measure([*capped, *arguments, "--threads", 2], check=False, env={"TMPDIR": folder})
            line = next((line for line in run.stderr.splitlines() if case.message in line and folder in line), None)
            if line is None or run.status != case.status:
                missed.append(f"{case.input}: status {run.status}, {run.stderr[:500]}")
            cause = (line or run.stderr).strip().rpartition(folder)[2].partition(": ")[2]
            rows.append([case.input, run.status, *run.cells(), cause[:200]])

    print(f"Capped at {args.memory} MiB of address space and {args.seconds} s. {common.machine()}.\n")
    common.print_table(["Input", "Exit", *common.MEASUREMENT_HEADERS, "Message, after the file's name"], rows)
    if missed:
        sys.exit("not refused as expected:\n" + "\n".join(missed))


if __name__ == "__main__":
    main()
