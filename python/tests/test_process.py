"""ascq as a guest in the user's process."""

import asyncio
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ascq
import pytest
from mcp import ClientSession, StdioServerParameters, stdio_client

ENDLESS = "SELECT sum(value % 7) FROM range(1000000000000000)"


def python(code, *words):
    return subprocess.run([sys.executable, "-c", code, *words], capture_output=True, text=True, timeout=120, check=True)


def test_importing_starts_no_thread_and_catches_no_signal():
    code = """
def state(): return [line for line in open('/proc/self/status') if line.startswith(('Threads', 'SigCgt', 'SigIgn'))]
before = state()
import ascq
print(state() == before)"""
    assert python(code).stdout == "True\n"


def test_ctrl_c_stops_a_query_and_the_job_goes_on():
    code = f"""
import ascq, os, signal, threading
signal.signal({signal.SIGINT}, signal.default_int_handler)
job = ascq.open(threads=1)
try:
    threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
    job.sql({ENDLESS!r})
except KeyboardInterrupt:
    print(job.sql('SELECT 1 AS one').to_list())"""
    assert python(code).stdout == "[{'one': 1}]\n"


def test_threads_share_a_job(job):
    with ThreadPoolExecutor(4) as threads:
        ranks = threads.map(lambda r: job.sql("SELECT max(rank) AS r FROM kernels WHERE rank = $r", r=r), range(4))
        assert [rows.to_list() for rows in ranks] == [[{"r": r}] for r in range(4)]


def test_an_event_loop_runs_beside_a_query_and_cancels_it(job):
    async def main():
        query = asyncio.create_task(asyncio.to_thread(job.sql, ENDLESS))
        while not query.done():
            await asyncio.sleep(0.1)
            job.cancel()
        await query

    with pytest.raises(ascq.Cancelled):
        asyncio.run(main())


def test_a_child_works_if_forked_before_the_first_use_and_refuses_after():
    code = """
import ascq, os
def in_child():
    if os.fork() == 0:
        try: print(ascq.open().sql('SELECT 1 AS one').to_list(), flush=True)
        except ascq.Forked as error: print('spawn' in str(error), flush=True)
        os._exit(0)
    os.wait()
in_child()
ascq.open().sql('SELECT 1')
in_child()"""
    assert python(code).stdout == "[{'one': 1}]\nTrue\n"


def test_the_installed_command_can_start_itself_for_an_agent(sample):
    async def main():
        server = StdioServerParameters(command=str(Path(sys.executable).with_name("ascq")), args=["mcp", str(sample)])
        async with stdio_client(server) as streams, ClientSession(*streams) as session:
            await session.initialize()
            return await session.call_tool("sql", {"sql": "SELECT 6000 + count(*) AS n FROM ranks"})

    assert "6004" in asyncio.run(main()).content[0].text


TRAINING = """
import sys, ascq, torch, torch.distributed as dist
rank, folder = int(sys.argv[1]), sys.argv[2]
dist.init_process_group('gloo', init_method=f'file://{folder}/meeting', rank=rank, world_size=2)
schedule = torch.profiler.schedule(wait=0, warmup=1, active=3)
with torch.profiler.profile(schedule=schedule, on_trace_ready=ascq.on_trace_ready(f'{folder}/capture')) as profiler:
    for _ in range(4):
        dist.all_reduce(torch.ones(64, 64) @ torch.ones(64, 64))
        profiler.step()
dist.destroy_process_group()
"""


@pytest.mark.filterwarnings("ignore::ascq.Note")
def test_one_line_in_a_training_script_leaves_a_capture(tmp_path):
    if "TORCH_PYTHON" not in os.environ and "CI" not in os.environ:
        pytest.skip("TORCH_PYTHON does not name a Python that has PyTorch")
    env = {**os.environ, "PYTHONPATH": str(Path(ascq.__file__).parents[1]), "GLOO_SOCKET_IFNAME": "lo"}
    ranks = [subprocess.Popen([env["TORCH_PYTHON"], "-c", TRAINING, rank, tmp_path], env=env) for rank in "01"]
    assert [rank.wait(timeout=180) for rank in ranks] == [0, 0]
    calls = ascq.open(tmp_path / "capture").sql("SELECT rank, count(*) AS n FROM comm_ops GROUP BY rank ORDER BY rank")
    assert calls.to_list() == [{"rank": 0, "n": 3}, {"rank": 1, "n": 3}]
