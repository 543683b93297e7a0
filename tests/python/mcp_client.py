"""Uses `ascq mcp` with the official client. Arguments: the binary, and a folder that holds inside/ and outside/."""

import asyncio
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client

ASCQ = sys.argv[1]
ROOT = Path(sys.argv[2])
INSIDE, OUTSIDE, RULES = ROOT / "inside", ROOT / "outside", ROOT / "rules"
REFUSAL = "not under a location given"
COUNT = "SELECT count(DISTINCT rank) AS n FROM kernels"


class Tools:
    def __init__(self, session: ClientSession) -> None:
        self.session = session

    async def call(self, tool: str, /, **arguments: Any) -> Any:
        return (await self.session.call_tool(tool, arguments)).model_dump(by_alias=True)

    async def answer(self, tool: str, /, **arguments: Any) -> Any:
        result = await self.call(tool, **arguments)
        assert not result["isError"], result
        assert json.loads(result["content"][0]["text"]) == result["structuredContent"]
        return result["structuredContent"]

    async def fails(self, why: str, tool: str, /, **arguments: Any) -> None:
        result = await self.call(tool, **arguments)
        assert result["isError"] and why in result["content"][0]["text"], (arguments, result)


async def catalogue(tools: Tools) -> None:
    assert [tool.name for tool in (await tools.session.list_tools()).tools] == ["list", "describe", "run", "sql"]
    listed = await tools.answer("list", data="job")
    assert listed["holds"] == ["profile"] and "raw.kernel_details" in listed["raw_tables"]
    assert "kernels" in [row["name"] for row in listed["rows"]]
    columns = (await tools.answer("describe", name="kernels"))["sections"]["columns"]
    assert "duration_us" in [row["column"] for row in columns]
    await tools.fails("the closest is 'kernels'", "describe", name="kernel")
    await tools.fails("give the argument 'sql'", "sql")
    await tools.fails("the closest is 'limit'", "sql", sql="SELECT 1", limt=3)


async def answers(tools: Tools) -> None:
    command = [ASCQ, "run", "expert-policies", str(INSIDE / "experts"), "--gpus-per-node", "4", "--json"]
    expected = json.loads(await asyncio.to_thread(subprocess.check_output, command))
    assert (await tools.answer("run", query="expert-policies", data="experts", gpus_per_node=4))["rows"] == expected
    assert (await tools.answer("sql", sql=COUNT, data="job", ranks="1-2"))["rows"] == [{"n": 2}]
    assert (await tools.answer("sql", sql="SELECT $x AS x", params={"x": "a'b"}))["rows"] == [{"x": "a'b"}]
    verdict = await tools.answer("run", query="slow-card", data="job", section="findings")
    assert verdict["rows"][0]["ranks"] == [2]
    report = await tools.answer("run", query="census", params={"source": str(INSIDE / "job")})
    assert report["sections"] == {"size": [{"n": 4}]}


async def cuts(tools: Tools) -> None:
    series = "SELECT * FROM generate_series(1, {})"
    whole = await tools.answer("sql", sql=series.format(3), limit=3)
    assert (len(whole["rows"]), whole["truncated"], whole["total_rows"]) == (3, False, 3)
    cut = await tools.answer("sql", sql=series.format(201))
    assert (len(cut["rows"]), cut["truncated"]) == (200, True) and "200 of 201 rows" in cut["notes"][0]
    endless = await tools.answer("sql", sql=series.format(10**12), limit=10**6)
    assert (len(endless["rows"]), endless["truncated"], endless["total_rows"]) == (500, True, None)


async def fits_clients(tools: Tools) -> None:
    for tool in (await tools.session.list_tools()).tools:
        assert all("type" in value for value in tool.model_dump(by_alias=True)["inputSchema"]["properties"].values())
    wide = await tools.answer("sql", sql="SELECT * FROM kernels", data="job")
    assert wide["truncated"] and wide["rows"] and len(json.dumps(wide, separators=(",", ":"))) < 40_000
    twice = await tools.answer("sql", sql="SELECT a.rank, b.rank FROM ranks a, ranks b", data="job")
    assert twice["columns"] == list(twice["rows"][0]) == ["rank", "rank_2"]


async def own_tables(tools: Tools) -> None:
    for folder in (INSIDE, OUTSIDE):
        (folder / "racks.csv").write_text("host,rack\nnode000,r7\n")
    sql = "SELECT DISTINCT rack FROM ranks JOIN racks USING (host)"
    assert (await tools.answer("sql", sql=sql, data="job", tables={"racks": "racks.csv"}))["rows"] == [{"rack": "r7"}]
    await tools.fails(REFUSAL, "sql", sql=sql, data="job", tables={"racks": str(OUTSIDE / "racks.csv")})


async def memory(tools: Tools) -> None:
    huge = tools.fails("memory", "sql", sql="SELECT length(repeat('x', 1000000 + value)) FROM range(100000)")
    sort = "SELECT count(DISTINCT value) AS n FROM range(300000)"
    _, *others = await asyncio.gather(huge, *(tools.answer("sql", sql=sort) for _ in range(12)))
    assert [reply["rows"] for reply in others] == [[{"n": 300000}]] * 12


async def damage(tools: Tools) -> None:
    for _ in range(2):
        partial = await tools.answer("sql", sql=COUNT, data="damaged")
        assert partial["rows"] == [{"n": 3}] and [problem["rank"] for problem in partial["unreadable"]] == [1]
    assert (await tools.answer("sql", sql=COUNT, data="job"))["unreadable"] == []


async def limits(tools: Tools) -> None:
    job = str(OUTSIDE / "job")
    (INSIDE / "link").symlink_to(job)
    for place in [job, f"file://{job}", "../outside/job", "link", str(OUTSIDE / "absent")]:
        await tools.fails(REFUSAL, "sql", sql=COUNT, data=place)
        await tools.fails(REFUSAL, "sql", sql="SELECT count(*) FROM baseline.kernels", data="job", baseline=place)
        await tools.fails(REFUSAL, "sql", sql=f"SELECT * FROM census_size(source => '{place}')")
        await tools.fails(REFUSAL, "run", query="census", params={"source": place})
    kernels = str(min(Path(job).rglob("op_statistic.csv")))
    both = f"slow_path => '{kernels}', fast_path => '{kernels}'"
    await tools.fails(REFUSAL, "sql", sql=f"SELECT * FROM op_diff({both})", data="job")
    for flag, name in [("placement", "expert_map.json"), ("load", "load.json")]:
        file = {flag: str(OUTSIDE / "experts" / name)}
        await tools.fails(REFUSAL, "run", query="expert-policies", data="experts", **file)
        await tools.fails(REFUSAL, "run", query="expert-policies", data="experts", params=file)

    linked = min((INSIDE / "job").rglob("kernel_details.csv"))
    linked.unlink()
    linked.symlink_to(OUTSIDE / linked.relative_to(INSIDE))
    partial = await tools.answer("sql", sql=COUNT, data="job")
    assert partial["rows"] == [{"n": 3}] and "links to a place outside" in partial["unreadable"][0]["cause"]

    copy = INSIDE / "copy.csv"
    for statement in [f"COPY (SELECT 1) TO '{copy}'", f"CREATE EXTERNAL TABLE t STORED AS CSV LOCATION '{job}'"]:
        await tools.fails("only a query", "sql", sql=statement)
    await tools.fails("no table or query", "sql", sql=f"SELECT * FROM '{linked}'")
    assert not copy.exists()


async def main() -> None:
    RULES.mkdir()
    (RULES / "census.sql").write_text("-- A report.\n-- @section size table Size\n")
    (RULES / "census-size.sql").write_text(
        "-- Ranks.\n-- @param source DATA = NULL Where.\nSELECT count(*) AS n FROM source.ranks"
    )
    arguments = ["mcp", "--max-rows", "500", "--memory-limit", "200M", "--queries", str(RULES)]
    server = StdioServerParameters(command=ASCQ, args=arguments, cwd=INSIDE)
    async with stdio_client(server) as (read, write), ClientSession(read, write) as session:
        instructions = (await session.initialize()).instructions or ""
        assert str(INSIDE) in instructions and len(instructions) <= 2048
        for check in [catalogue, answers, cuts, fits_clients, own_tables, memory, damage, limits]:
            await check(Tools(session))


asyncio.run(main())
