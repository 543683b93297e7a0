"""Runs the Python examples of docs/pack.md, and compares what they read with ascq. Arguments: the binary, and a folder."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

ASCQ = sys.argv[1]
DATA = str(Path("testdata/slow-card").resolve())
EXAMPLES = re.findall(r"```python\n(.*?)```", Path("docs/pack.md").read_text(), re.DOTALL)


def ascq(*arguments: str) -> str:
    return subprocess.run([ASCQ, *arguments], check=True, capture_output=True, text=True).stdout


def rows(sql: str) -> list[tuple[Any, ...]]:
    return [tuple(row.values()) for row in json.loads(ascq("sql", sql, DATA, "--json"))]


def main() -> None:
    os.chdir(sys.argv[2])
    ascq("pack", DATA, "job.pack")
    ascq("sql", "SELECT rank, step, computing_us FROM step_trace", "job.pack", "-o", "steps.parquet")
    made: dict[str, Any] = {}
    for example in EXAMPLES:
        exec(example, made)  # noqa: S102

    assert made["counts"] == rows("SELECT rank, count(*) FROM kernels GROUP BY rank ORDER BY rank")
    assert sorted(made["kernels"]["name"]) == [
        name for (name,) in rows("SELECT name FROM kernels WHERE rank = 2 ORDER BY 1")
    ]
    steps = sorted(made["steps"].itertuples(index=False, name=None))
    assert steps == rows("SELECT rank, step, computing_us FROM step_trace ORDER BY rank, step")
    assert made["slowest"] == [(2,)]
    for table, entry in json.loads(Path("job.pack/ascq-manifest.json").read_text())["tables"].items():
        shape = (sum(file["rows"] for file in entry["files"]), len(entry["columns"]))
        assert made["pd"].read_parquet(f"job.pack/{table}").shape == shape, table
        assert made["duckdb"].read_parquet(f"job.pack/{table}/*.parquet").shape == shape, table


main()
