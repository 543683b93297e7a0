"""How fast is a large timeline read, beside DuckDB and HolisticTraceAnalysis?"""

from __future__ import annotations

import json
import math
import sys
from pathlib import Path

import common
import simulate_trace

PEERS = ["duckdb", "HolisticTraceAnalysis"]
MOST_MIB = 512
BY_NAME = "SELECT name, count(*) AS calls, sum(duration_us) AS us FROM kernels GROUP BY name ORDER BY name"
BREAKDOWN = "SELECT sum(computing_us) AS us, sum(communication_us) AS calls_us, sum(free_us) AS free_us FROM step_trace"

# Each is given only the fields that it needs, which is the fastest way to ask DuckDB.
DUCKDB = {
    "Ascend": """FROM read_json(?, format = 'array', columns = {name: 'TEXT', dur: 'DOUBLE', args: 'STRUCT("Task Type" TEXT)'})
        WHERE args."Task Type" IS NOT NULL""",
    "Kineto": """FROM (SELECT unnest(traceEvents, recursive := true) FROM read_json(?, maximum_object_size = 2000000000,
        columns = {traceEvents: 'STRUCT(name TEXT, cat TEXT, dur DOUBLE)[]'})) WHERE cat = 'kernel' AND name NOT LIKE 'nccl%'""",
}
RUN_DUCKDB = """import duckdb, json, sys
duckdb.execute("SET enable_progress_bar = false")
print(json.dumps(duckdb.execute(sys.argv[1], sys.argv[2:]).fetchall()))"""
RUN_HTA = """import sys
from hta.trace_analysis import TraceAnalysis
print(TraceAnalysis(trace_dir=sys.argv[1]).get_temporal_breakdown(visualize=False)["compute_time(us)"].sum())"""


def main() -> None:
    flags = common.parser(__doc__)
    flags.add_argument("--gigabytes", type=float, default=1.0)
    flags.add_argument("--repeats", type=int, default=3)
    args = flags.parse_args()
    ascq, python = common.find_ascq(args.ascq), common.find_python(args.python, args.work, PEERS)
    print(f"{common.machine()}; {common.versions(python, PEERS)}\n")
    table: list[list[object]] = []
    verdicts: list[bool] = []

    def compare(work: str, peer: str, own: common.Measurement, other: common.Measurement, target: float) -> None:
        verdicts.append(other.wall_s / own.wall_s >= target and own.peak_mib <= MOST_MIB)
        table.append([work, "ascq", *own.cells(), "", ""])
        table.append(["", peer, *other.cells(), f"{other.wall_s / own.wall_s:.1f}x", f"{target}x"])

    files: dict[str, Path] = {}
    for writer, name in [("Ascend", "trace_view.json"), ("Kineto", "rank0.pt.trace.json")]:
        file = files[writer] = args.work / f"timeline-{writer}-{args.gigabytes}" / name
        simulate_trace.write(file, int(args.gigabytes * 1e9), is_ascend=writer == "Ascend")
        query = f"SELECT name, count(*), sum(dur) {DUCKDB[writer]} GROUP BY name ORDER BY name"
        commands: dict[str, common.Command] = {
            "ascq": [ascq, "sql", BY_NAME, file.parent, "--json"],
            "DuckDB": [python, "-c", RUN_DUCKDB, query, file],
        }
        runs = common.in_turns(commands, args.repeats)
        for own, (name, calls, us) in zip(*(json.loads(run.stdout) for run in runs.values()), strict=True):
            if (own["name"], own["calls"]) != (name, calls) or not math.isclose(own["us"], us):
                sys.exit(f"the answers differ for {name}")
        compare(f"Kernel time by name, {writer}", "DuckDB", runs["ascq"], runs["DuckDB"], 2)

    folder = files["Kineto"].parent
    own = common.in_turns({"ascq": [ascq, "sql", BREAKDOWN, folder, "--json"]}, args.repeats)["ascq"]
    other = common.measure([python, "-c", RUN_HTA, folder])
    # It rounds every kernel to whole microseconds, and leaves out the last step.
    if not math.isclose(json.loads(own.stdout)[0]["us"], float(other.stdout.split()[-1]), rel_tol=0.15):
        sys.exit(f"the compute times differ: {own.stdout} against {other.stdout}")
    compare("Compute, communication and idle, Kineto", "HolisticTraceAnalysis", own, other, 20)
    common.print_table(["Work", "Tool", *common.MEASUREMENT_HEADERS, "ascq is faster by", "Target"], table)
    sys.exit(not all(verdicts))


if __name__ == "__main__":
    main()
