"""A real `dask scheduler` and two workers, on loopback."""

import contextlib
import json
import os
import subprocess
import sys
import threading
import time

import pytest
from distributed import Client

from library.support import UNBAKE, pack, run_process, sample_records

DASK = [sys.executable, "-m", "dask"]
PRIVATE = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def cluster(tmp_path):
    """The scheduler's address, and its processes by name."""
    home = tmp_path / "dask"
    home.mkdir()
    card = home / "scheduler.json"
    environment = {**os.environ, "DASK_CONFIG": str(home), "DASK_TEMPORARY_DIRECTORY": str(home)}
    with contextlib.ExitStack() as stack:

        def start(*arguments):
            command = [*DASK, *arguments, *PRIVATE, "--scheduler-file", card]
            process = stack.enter_context(subprocess.Popen(command, cwd=home, env=environment))
            stack.callback(process.kill)
            return process

        scheduler = start("scheduler", "--port", "0")
        workers = {name: start("worker", "--no-nanny", "--nthreads", "1", "--name", name) for name in "ab"}
        wait_for(lambda: card.exists() and card.read_text().rstrip().endswith("}"))
        address = json.loads(card.read_text())["address"]
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, {"scheduler": scheduler, **workers}


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.slow
def test_a_cluster_outlives_a_worker_resumes_and_reports_a_lost_scheduler(cluster, origin, tmp_path):
    address, processes = cluster
    inputs = [f"{number}.warc.gz" for number in range(4)]
    for name in inputs:
        (tmp_path / name).write_bytes(pack(sample_records(f"{name}.example")[::4], "members"))

    # Downloads stall until both workers are in one, so the kill is sure to hit a running task.
    remote, stalled, killed = pack(sample_records()[::4], "members"), [], threading.Event()

    def stalling():
        yield remote[:1000]
        stalled.append(True)
        killed.wait(120)
        yield remote[1000:]

    inputs += [origin.add(f"/remote{number}.warc.gz", stalling, "application/warc") for number in range(4)]
    options = ["--text", "-o", "cluster", "--corrected", f"file://{tmp_path}/cluster", "--scheduler", address]
    with subprocess.Popen([*UNBAKE, "warc", *inputs, *options], cwd=tmp_path) as run:
        try:
            wait_for(lambda: len(stalled) == 2)
            processes["a"].kill()
            killed.set()
            assert run.wait(120) == 0
        finally:
            killed.set()
            run.kill()
    assert len(stalled) == 5  # one download was done again

    local = run_process("warc", *inputs, "--text", "-o", "local", "--corrected", "local", cwd=tmp_path)
    assert local.code == 0 and len(contents(tmp_path / "local")) == 16
    assert contents(tmp_path / "cluster") == contents(tmp_path / "local")

    (tmp_path / "cluster/0.warc.gz.jsonl").unlink()
    rerun = run_process("warc", *inputs, "gone.warc", *options, cwd=tmp_path)
    assert "skipped 7 of 9" in rerun.err and "gone.warc: No such file" in rerun.err
    assert contents(tmp_path / "cluster") == contents(tmp_path / "local")

    stalled.clear()
    killed.clear()
    command = [*UNBAKE, "warc", *inputs[4:], "-o", "lost", "--scheduler", address]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as run:
        try:
            wait_for(lambda: stalled)
            processes["scheduler"].kill()
            (message,) = run.communicate(timeout=120)[1].splitlines()
        finally:
            killed.set()
            run.kill()
    assert run.returncode == 1 and "lost the scheduler" in message
