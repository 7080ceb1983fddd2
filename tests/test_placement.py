"""Runs in worker processes: on this machine, and on a real dask cluster on loopback."""

import os
import random
import socket
import subprocess
import sys
import threading
import time
import types
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from unittest.mock import Mock, patch

import numpy as np
import psutil
import pytest
import torch
from support import REPOSITORY, assert_same, edit, small_run

from rotorlab.config.settings import load_settings
from rotorlab.errors import RotorlabError
from rotorlab.training import engine
from rotorlab.training.parallel import cluster, gpus, hardware, jobs, placement, workers
from rotorlab.training.plan import Planned
from rotorlab.training.run import Outcome
from rotorlab.training.store.keys import key_of


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(hardware, "n_cores", lambda: 2)


@pytest.fixture
def no_workers(monkeypatch):
    monkeypatch.setattr(workers, "Worker", None)


def fragile(folder, fate, times=1):
    folder.mkdir(exist_ok=True)
    options = {"folder": str(folder), "fate": fate, "times": times}
    return small_run("odd_models:Fragile", options=options)


def starts(folder):
    path = folder / "starts"
    return path.read_text(encoding="utf-8").split() if path.exists() else []


def train(place, keys, at_once, on_steps=lambda *_: None):
    return dict(place.train(list(keys), at_once, (), on_steps))


def test_workers_and_the_calling_process_give_the_same_results(monkeypatch):
    runs = {name: small_run(name, "augmented") for name in ("wdcnn", "odd_models:Noisy", "bpnn")}
    runs["other seed"] = small_run("wdcnn", "augmented", seed=1)
    steps = {}
    there = train(workers.Machine([], jobs.jobs_of(runs)), runs, 2, steps.__setitem__)
    assert steps == {key: run.n_steps * (key != "bpnn") for key, run in runs.items()}
    assert there["wdcnn"].arrays["history/loss"][0] != there["other seed"].arrays["history/loss"][0]

    def state():
        draws = torch.get_rng_state().tolist(), np.random.get_state()[1].tolist()  # noqa: NPY002
        modes = torch.get_num_threads(), torch.get_default_dtype(), torch.is_grad_enabled()
        return draws, random.getstate(), modes, sys.float_info.min / 2

    monkeypatch.setattr(workers, "Worker", None)
    torch.set_num_threads(2)
    torch.set_default_dtype(torch.float64)
    try:
        with torch.no_grad():
            before = state()
            for key, outcome in placement.distribute(runs, "cpu"):
                assert state() == before
                assert_same(outcome, there.pop(key))
                assert (outcome.facts["mode"], outcome.facts["runs_at_once"]) == ("cpu", 1)
    finally:
        torch.set_num_threads(1)
        torch.set_default_dtype(torch.float32)
    assert not there


def test_only_a_long_list_that_can_be_pickled_gets_workers():
    def place(*runs, found=()):
        return type(workers.place_for(found, jobs.jobs_of(dict(enumerate(runs)))))

    short, long, gpu = small_run(), small_run(epochs=10_000), gpus.Gpu(None, "GPU", True)
    locked = replace(long, options={"lock": threading.Lock()})
    assert place(long, long) is place(short, found=[gpu]) is workers.Machine
    assert place(long) is place(short, short) is place(long, locked) is workers.Caller
    assert place(small_run("svm"), found=[gpu]) is workers.Caller


def test_a_model_that_workers_cannot_import_trains_here(monkeypatch):
    import odd_models

    module = types.ModuleType("only_here")
    module.Option = type("Option", (), {"__module__": "only_here"})
    module.build = lambda *shape, option: odd_models.Dropping(*shape)
    monkeypatch.setitem(sys.modules, "only_here", module)
    runs = dict.fromkeys("ab", small_run("only_here:build", options={"option": module.Option}))
    results = train(workers.Machine([], jobs.jobs_of(runs)), runs, 1)
    assert_same(results["a"], results["b"])


def test_a_model_that_cannot_be_built_fails_alone(no_workers):
    runs = {"bad": small_run(options={"no_such_option": [1]}), "good": small_run()}
    results = dict(placement.distribute(runs, "cpu"))
    assert "no_such_option" in str(results["bad"])
    assert isinstance(results["good"], Outcome)


def test_the_code_is_checked_before_and_after_each_run(monkeypatch, no_workers):
    checked = []

    def check_code(job):
        checked.append(job.run.task.seed)
        if checked.count(job.run.task.seed) == job.run.task.seed:
            raise RotorlabError("it was edited")

    monkeypatch.setattr(jobs, "check_code", check_code)
    results = dict(placement.distribute({str(n): small_run(seed=n) for n in range(3)}, "cpu"))
    assert [type(results[key]) for key in "012"] == [Outcome, RotorlabError, RotorlabError]
    assert checked == [0, 0, 1, 2, 2]


def test_a_run_without_memory_goes_again_alone_and_no_failure_stops_the_others(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(workers, "START_COST", 0)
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


def test_a_worker_is_replaced_after_a_cuda_error_but_not_when_its_memory_grows(tmp_path):
    """The CPU stands in for a GPU, so the worker gets bundles of three."""
    fates = {"a": "grow", "b": "cuda error", "c": "grow", "d": "grow", "e": "grow"}
    runs = {key: fragile(tmp_path / key, fate, key in "bd") for key, fate in fates.items()}
    runs["c"] = replace(runs["c"], recipe=replace(runs["c"].recipe, epochs=10**4))
    runs["a"] = replace(runs["a"], recipe=replace(runs["a"].recipe, epochs=1))
    runs["f"] = replace(runs["e"], recipe=replace(runs["e"].recipe, epochs=9))
    machine = workers.Machine([gpus.Gpu(hardware.CPU, "GPU", True)], jobs.jobs_of(runs))
    results = train(machine, runs, 3)
    names = [type(results[key]).__name__ for key in runs]
    assert names == ["Outcome", "CudaError", "Interrupted", "Outcome", "Outcome", "Outcome"]
    assert starts(tmp_path / "a") != starts(tmp_path / "d") == starts(tmp_path / "e")[1:]


def test_every_gpu_gets_work_and_what_would_stall_one_goes_to_the_cpu():
    runs = {str(seed): small_run(seed=seed) for seed in range(8)}
    runs["fixed features"] = small_run("msdcan")
    runs["no features"] = small_run("msdcan", "augmented", options={"domain_features": False})
    runs |= {"svm": small_run("svm"), "crops": small_run("msdcan", crops=True)}
    listed = jobs.jobs_of(runs | {"augmented": small_run("msdcan", "augmented")})
    shared, alone = workers.bundles(listed, list(listed), 16, 4)
    assert [len(bundle) for bundle in shared] == [3, 3, 3, 1]
    assert list(alone) == [["svm"], ["crops"], ["augmented"]]
    assert [key for bundle in (*shared, *alone) for key in bundle] == list(listed)


def free_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"tcp://127.0.0.1:{probe.getsockname()[1]}"


@pytest.fixture
def scheduler(tmp_path_factory):
    """The docs' commands, with two workers, each in an empty folder of its own."""
    address, started = free_address(), []
    paths = os.pathsep.join(str(REPOSITORY / folder) for folder in ("src", "tests"))
    environment = os.environ | {"PYTHONPATH": paths, "CUDA_VISIBLE_DEVICES": ""}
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
    assert_same(local, *engine.execute(planned[1:2], settings).outcomes.values())
    with patch.object(jobs, "version_of", lambda _: "the version of other code"):
        [(_, refusal)] = placement.distribute({"0": runs[1]}, "cpu", address)
    assert "a worker has other rotorlab code" in str(refusal)


def test_a_cluster_worker_ends_its_process_after_a_cuda_error(monkeypatch, tmp_path):
    """With stand-ins for dask, which would then start a new process and repeat the task."""
    run, dask = fragile(tmp_path, "cuda error"), Mock()
    listed = jobs.jobs_of({key_of(run): run})
    dask.get_worker().plugins = {"holder": cluster.Holder("holder", listed)}
    monkeypatch.setattr(cluster, "distributed", dask)
    monkeypatch.setattr(cluster, "_broken", threading.Event())
    monkeypatch.setattr(os, "_exit", sys.exit)
    cluster._work("holder", "queue", "cpu", (), list(listed))
    assert dask.Queue().put.call_count == 1
    with pytest.raises(SystemExit):
        cluster._work("holder", "queue", "cpu", (), list(listed))


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_TIMEOUT_S", 0.5)
    with pytest.raises(RotorlabError, match=r"params\.yaml: cluster: no dask scheduler answers"):
        dict(placement.distribute({"0": small_run()}, "cpu", free_address()))


def test_no_documented_worker_has_a_memory_limit():
    """dask would pause or kill a worker that holds the data and CUDA's libraries."""
    lines = (REPOSITORY / "docs" / "hardware.md").read_text(encoding="utf-8").splitlines()
    assert ["--memory-limit 0" in line for line in lines if "dask worker" in line] == [True, True]


def test_a_worker_imports_nothing_slow_and_the_numbers_depend_on_no_placement():
    program = """
import sys
import rotorlab.training.parallel.worker_process
assert "torch" not in sys.modules
import rotorlab.training.parallel.streams
print(*sys.modules)
import rotorlab.training.parallel.jobs
print(*sys.modules)"""
    output = subprocess.check_output([sys.executable, "-c", program], text=True)
    for_numbers, for_a_worker = (set(line.split()) for line in output.splitlines())
    assert not {name.split(".")[-1] for name in for_numbers} & {"hardware", "gpus", "jobs"}
    assert not for_a_worker & {"pydantic", "pandas", "sklearn", "torch._dynamo", "rotorlab.config"}
