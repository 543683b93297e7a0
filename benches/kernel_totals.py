"""The peers' side of the SQL benchmark: count and time by rank and op type, printed as JSON.

Usage: kernel_totals.py polars|duckdb CAPTURE, or kernel_totals.py duckdb-parquet PACK
"""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Any

COMMUNICATION_CORES = ("COMMUNICATION", "HCCL")

Rows = list[tuple[Any, ...]]


def kernel_files(capture: Path) -> dict[str, int]:
    """Each rank's kernel_details.csv. The rank is only in the name of a file beside it."""
    return {
        str(info.parent / "ASCEND_PROFILER_OUTPUT" / "kernel_details.csv"): int(info.stem.rpartition("_")[2])
        for info in capture.glob("*/profiler_info_*.json")
    }


def with_polars(capture: Path) -> Rows:
    import polars as pl

    plans = [
        pl.scan_csv(path, infer_schema=False, schema_overrides={"Duration(us)": pl.Float64})
        .filter(~pl.col("Accelerator Core").is_in(COMMUNICATION_CORES))
        .group_by("Type")
        .agg(pl.len(), pl.col("Duration(us)").sum())
        .select(pl.lit(rank), pl.all())
        for path, rank in kernel_files(capture).items()
    ]
    return [row for frame in pl.collect_all(plans) for row in frame.rows()]


def with_duckdb(capture: Path) -> Rows:
    import duckdb

    ranks = kernel_files(capture)
    query = f"""
        SELECT filename, "Type", count(*), sum("Duration(us)"::DOUBLE)
        FROM read_csv(?, filename = true, all_varchar = true, header = true)
        WHERE "Accelerator Core" NOT IN {COMMUNICATION_CORES} GROUP BY ALL"""
    return [(ranks[path], *rest) for path, *rest in duckdb.execute(query, [list(ranks)]).fetchall()]


def with_duckdb_on_parquet(pack: Path) -> Rows:
    import duckdb

    files = [str(path) for path in pack.rglob("*.parquet") if path.relative_to(pack).parts[0].startswith("kernels")]
    query = "SELECT rank, op_type, count(*), sum(duration_us) FROM read_parquet(?) GROUP BY ALL"
    return list(duckdb.execute(query, [files]).fetchall())


if __name__ == "__main__":
    engines = {"polars": with_polars, "duckdb": with_duckdb, "duckdb-parquet": with_duckdb_on_parquet}
    rows = engines[sys.argv[1]](Path(sys.argv[2]))
    json.dump([dict(zip(("rank", "op_type", "calls", "total_us"), row, strict=True)) for row in rows], sys.stdout)
