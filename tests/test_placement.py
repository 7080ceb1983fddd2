"""Runs in worker processes: on this machine, and on a real dask cluster on loopback."""

import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
import torch
from support import CPU, REPOSITORY, assert_same, edit, small_run

from rotorlab.config.settings import load_settings
from rotorlab.errors import RotorlabError
from rotorlab.training import engine
from rotorlab.training.parallel import cluster, hardware, jobs, placement, workers
from rotorlab.training.plan import Planned
from rotorlab.training.run import Outcome
from rotorlab.training.store.entries import key_of


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(hardware, "pick_devices", lambda _: [CPU, CPU])


def fragile(folder, fate, times=1):
    folder.mkdir(exist_ok=True)
    options = {"folder": str(folder), "fate": fate, "times": times}
    return small_run("odd_models:Fragile", options=options)


def starts(folder):
    path = folder / "starts"
    return path.read_text(encoding="utf-8").split() if path.exists() else []


def test_worker_processes_give_the_same_results_however_many_there_are():
    runs = {str(seed): small_run(seed=seed, regime="augmented") for seed in range(3)}
    machine, steps = workers.Machine([CPU, CPU], jobs.jobs_of(runs)), {}
    one, two = (dict(machine.train(list(runs), n, steps.__setitem__)) for n in (1, 2))
    for key in runs:
        assert_same(one[key], two[key])
    assert not np.array_equal(one["0"].arrays["history/loss"], one["1"].arrays["history/loss"])
    assert steps == {key: run.n_steps for key, run in runs.items()}


def test_a_run_without_memory_goes_again_alone_and_no_failure_stops_the_others(tmp_path):
    fates = {"a": ("no memory", 1), "b": ("die", 1), "c": ("no memory", 9), "d": ("bug", 9)}
    runs = {key: fragile(tmp_path / key, *fate) for key, fate in fates.items()}
    finished = list(placement.distribute(runs | {"e": small_run()}, "cpu"))
    results = dict(finished)
    assert len(finished) == len(results) == 5
    assert {key for key, result in results.items() if isinstance(result, Outcome)} == {*"abe"}
    assert_same(results["a"], results["b"])
    assert "ran out of memory" in str(results["c"])
    assert "a bug" in str(results["d"])
    assert [len(starts(tmp_path / key)) for key in fates] == [2, 2, 2, 1]


def test_a_worker_whose_memory_grows_keeps_its_data(tmp_path):
    runs = {"a": small_run(), "b": fragile(tmp_path, "grow"), "c": fragile(tmp_path, "grow")}
    machine = workers.Machine([CPU], jobs.jobs_of(runs))
    results = dict(machine.train(list(runs), 1, lambda *_: None))
    assert all(isinstance(results[key], Outcome) for key in runs)
    assert len(set(starts(tmp_path))) == 1


@pytest.mark.parametrize(("free_gb", "expected"), [(0.01, 1), (2, 3), (80, 16)])
def test_a_gpu_takes_as_many_runs_as_its_free_memory_holds(free_gb, expected, monkeypatch):
    """The arithmetic alone, with a stand-in for the GPU."""
    asked = []
    monkeypatch.setattr(torch.cuda, "set_device", lambda _: None)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _: (free_gb * 2**30, 0))
    monkeypatch.setattr(torch, "set_flush_denormal", lambda _: None)
    monkeypatch.setattr(jobs, "train_together", lambda *given: asked.append(given[2]) or [])
    listed = {str(n): jobs.Job(None, 1, 2**29) for n in range(16)}
    jobs.work(listed, list(listed), torch.device("cuda", 0), None)
    assert asked == [expected]


@pytest.mark.parametrize(("capability", "bf16"), [((7, 5), False), ((8, 6), True)])
def test_precision_follows_the_gpu(capability, bf16, monkeypatch):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: capability)
    assert hardware.has_bf16(torch.device("cuda", 0)) == bf16


def test_every_gpu_gets_work_and_every_run_is_dealt_once():
    keys = list("abcdefghij")
    assert [len(bundle) for bundle in workers.bundles(keys, 16, 4)] == [3, 3, 3, 1]
    assert [key for bundle in workers.bundles(keys, 4, 1) for key in bundle] == keys


def free_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"tcp://127.0.0.1:{probe.getsockname()[1]}"


@pytest.fixture
def scheduler(tmp_path_factory):
    """The docs' commands, with two workers, each in an empty folder of its own."""
    address, started = free_address(), []
    environment = os.environ | {"PYTHONPATH": str(REPOSITORY / "tests"), "CUDA_VISIBLE_DEVICES": ""}
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = ["worker", address, "--nthreads", "1", "--no-nanny"]
    for command in (["scheduler", "--port", address.rpartition(":")[2]], worker, worker):
        folder = tmp_path_factory.mktemp("node")
        dask = [sys.executable, "-m", "dask", *command, *local]
        started.append(
            subprocess.Popen(dask, cwd=folder, env=environment, stderr=subprocess.DEVNULL)
        )
    with cluster.distributed.Client(address, timeout=120, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=120)
        yield address, client
    for process in started:
        process.kill()
        process.wait()


def test_a_cluster_loses_nothing_when_a_worker_is_killed(scheduler, project, tmp_path_factory):
    address, client = scheduler
    folder = tmp_path_factory.mktemp("log")
    runs = [fragile(folder, "hang"), *(small_run(seed=seed) for seed in range(4))]
    planned = [Planned("didam", "wdcnn", f"v{n}", run) for n, run in enumerate(runs)]
    edit(project, {"cluster": address})
    settings = load_settings(root=project)
    with ThreadPoolExecutor(1) as background:
        results = background.submit(engine.execute, planned, settings)
        while not starts(folder):
            assert not results.done(), results.result()
            time.sleep(0.05)
        psutil.Process(int(starts(folder)[0])).kill()
        table = results.result(timeout=300).table
    assert list(table["key"]) == [key_of(run) for run in runs]
    assert sorted(path.stem for path in settings.store_folder.iterdir()) == sorted(table["key"])
    assert len(starts(folder)) == len(set(starts(folder))) == 2
    assert not any(
        "rotorlab" in str(held)
        for held in client.run(lambda dask_worker: list(dask_worker.plugins)).values()
    )

    local = dict(placement.distribute({"0": runs[1]}, "cpu"))["0"]
    assert_same(local, *engine.outcomes_of(planned[1:2], settings).values())
    with pytest.raises(RotorlabError, match="cluster: a worker has other rotorlab code"):
        dict(placement.distribute({"the key of other code": runs[1]}, "cpu", address))


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_TIMEOUT_S", 0.5)
    with pytest.raises(RotorlabError, match=r"params\.yaml: cluster: no dask scheduler answers"):
        dict(placement.distribute({"0": small_run()}, "cpu", free_address()))
