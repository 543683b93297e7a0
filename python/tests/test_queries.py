import json
import pickle
import subprocess
import sys

import ascq
import duckdb
import nbclient
import nbformat
import pandas
import polars
import pyarrow
import pytest

RANKS = "SELECT DISTINCT rank FROM kernels ORDER BY rank"


def command(*words):
    return subprocess.run([sys.executable, "-m", "ascq", *words], capture_output=True, text=True, check=False)


def test_a_report_equals_the_commands(job, sample):
    report = job.run("slow-card", min_share=0.05)
    printed = command("run", "slow-card", sample, "--min-share", "0.05", "--json", "--fail-on-finding")
    assert printed.returncode == 1 and report.has_finding and not report.undecided
    assert {name: rows.to_list() for name, rows in report.sections.items()} == json.loads(printed.stdout)
    assert report["findings"].to_pandas()["ranks"].tolist() == [[2]]
    assert "Rank 2 is a slow card" in repr(report)
    with pytest.raises(KeyError, match="findings"):
        report["finding"]


def test_options_are_the_commands_flags(sample, tmp_path):
    for ranks in ["1-2", range(1, 3), [2, 1]]:
        assert ascq.open(sample, ranks=ranks, timeline=False).sql(RANKS).to_list() == [{"rank": 1}, {"rank": 2}]
    (tmp_path / "racks.csv").write_text("rank,rack\n0,a\n")
    job = ascq.open(sample, baseline=sample, table={"racks": tmp_path / "racks.csv"}, steps=None)
    assert job.sql("SELECT rack FROM racks JOIN baseline.ranks USING (rank)").to_list() == [{"rack": "a"}]


@pytest.mark.parametrize("value", [3, 0.5, True, "it's; --", "007", "3", "true", "a,b", None, [1, 2]])
def test_a_parameter_keeps_its_value_and_type(value):
    (row,) = ascq.open().sql("SELECT $v AS v", v=value).to_list()
    assert (row["v"], type(row["v"])) == (value, type(value))


def test_other_libraries_give_and_take_tables(job):
    racks = {"rank": [0, 2], "rack": ["a", "b"]}
    for frame in [pandas.DataFrame(racks), polars.DataFrame(racks), pyarrow.table(racks)]:
        job.register("racks", frame)
        result = job.sql("SELECT rank, rack FROM ranks JOIN racks USING (rank) ORDER BY rank")
        assert result.to_polars().to_dict(as_series=False) == pyarrow.table(result).to_pydict() == racks
        assert duckdb.sql("SELECT max(rack) FROM result").fetchall() == [("b",)]


def test_pandas_keeps_every_digit_of_a_time_beside_a_gap():
    rows = ascq.open().sql("SELECT unnest([1700000000000000001, NULL]) AS ns")
    assert rows.to_pandas()["ns"][0] == 1700000000000000001


def test_a_large_result_streams_and_can_be_read_again():
    endless = ascq.open().sql("SELECT value FROM range(1000000000000)")
    assert pyarrow.RecordBatchReader.from_stream(endless).read_next_batch().num_rows > 0
    assert "the first 40 rows" in repr(endless)
    result = ascq.open().sql("SELECT value FROM range(500000)")
    assert pyarrow.table(result).num_rows == len(result.to_polars()) == 500000
    assert duckdb.sql("SELECT count(DISTINCT value) FROM result").fetchall() == [(500000,)]


def test_errors_have_classes(job, sample, tmp_path):
    for kind, words, call in [
        (ascq.BadQuery, "slow-card", lambda: job.run("slow-cart")),
        (ascq.BadQuery, "nothing", lambda: job.sql("SELECT nothing FROM kernels")),
        (ascq.BadQuery, "ranks", lambda: ascq.open(sample, rank=1)),
        (ascq.BadQuery, "threads", lambda: ascq.open(sample, threads=0)),
        (ascq.BadQuery, "placement", lambda: job.export("placment", tmp_path / "map.json")),
        (ascq.BadInput, "missing", lambda: ascq.open(tmp_path / "missing").run("slow-card")),
    ]:
        with pytest.raises(kind, match=words):
            call()


def test_unreadable_input_raises_with_the_rest_unless_allowed(damaged):
    with pytest.raises(ascq.PartialResult, match="kernel_details.csv") as caught:
        ascq.open(damaged).sql(RANKS)
    with pytest.warns(ascq.Note, match="kernel_details.csv"):
        allowed = ascq.open(damaged, allow_partial=True).sql(RANKS).to_list()
    assert caught.value.result.to_list() == allowed and len(allowed) == 3
    assert pickle.loads(pickle.dumps(caught.value)).problems == caught.value.problems != []
    with pytest.raises(ascq.PartialResult) as caught:
        ascq.open(damaged).run("time-budget")
    assert caught.value.result.to_list()


@pytest.mark.filterwarnings("ignore::ascq.Note")
def test_files_equal_the_commands(job, sample, testdata, tmp_path):
    for kind, data, options, flags in [
        ("placement", testdata / "experts", {"engine": "sglang"}, ["--for", "sglang"]),
        ("dispatch", testdata / "experts", {}, []),
        ("trace", sample, {}, []),
    ]:
        ascq.open(data).export(kind, tmp_path / f"{kind}.json", **options)
        assert command("export", kind, data, "-o", tmp_path / f"{kind}-2.json", *flags).returncode == 0
        assert (tmp_path / f"{kind}.json").read_text() == (tmp_path / f"{kind}-2.json").read_text()
    ascq.open(testdata / "dumps/nan").export("vis", tmp_path / "graphs")
    assert any((tmp_path / "graphs").rglob("*.vis"))
    job.pack(tmp_path / "pack", raw=False)
    assert ascq.open(tmp_path / "pack").sql(RANKS).to_list() == job.sql(RANKS).to_list()


def test_the_catalog_needs_no_data():
    assert "slow-card" in ascq.list("queries").to_polars()["name"]
    assert "duration_us" in repr(ascq.describe("kernels"))


def test_the_example_notebook_runs_and_shows_figures(testdata):
    folder = testdata.parent / "python/examples"
    notebook = nbformat.read(folder / "slow-card.ipynb", as_version=4)
    nbclient.execute(notebook, cwd=folder)
    pages = [out.get("data", {}).get("text/html", "") for cell in notebook.cells for out in cell.get("outputs", [])]
    assert any("Rank 2 is a slow card" in page and "&lt;svg" in page for page in pages)
