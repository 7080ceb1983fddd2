"""Train on this machine: one process for each GPU, or else for each core."""

import os
import threading
import time
from collections import deque
from collections.abc import Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from typing import Any

import loky
import psutil
import torch

from rotorlab.training.parallel import hardware
from rotorlab.training.parallel.jobs import Job, LackOfMemory, work
from rotorlab.training.parallel.streams import Finished, OnSteps

ENVIRONMENT = {
    **dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"),
    # Otherwise glibc hands each freed activation back to the system, and faults it in again.
    **dict.fromkeys(("MALLOC_MMAP_THRESHOLD_", "MALLOC_TRIM_THRESHOLD_"), str(2**30)),
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
    # Otherwise loky takes a large run for a leak, and replaces the process that holds the data.
    "LOKY_MAX_MEMORY_LEAK_SIZE": str(2**50),
}
PROCESS_BYTES = 2**29  # a worker with its libraries

_held: dict[str, Any] = {}  # in a worker: its jobs, and the queue on which it reports its steps


class Machine:
    """`company` is how many runs share the memory: one GPU's streams, or the CPU's processes."""

    def __init__(self, devices: Sequence[torch.device], jobs: Mapping[str, Job]) -> None:
        self.devices, self.jobs, self.on_gpu = devices, jobs, devices[0].type == "cuda"
        name = hardware.describe(devices[0])["device"]
        if self.on_gpu:
            self.company, self.name = hardware.MAX_STREAMS, f"{len(devices)} x {name}"
        else:
            signals = (r.signal for job in jobs.values() for r in job.run.task.dataset.recordings)
            data_bytes = sum({id(signal): signal.nbytes for signal in signals}.values())
            n_bytes = PROCESS_BYTES + data_bytes + max(job.n_bytes for job in jobs.values())
            self.company = min(len(devices), len(jobs), hardware.how_many_fit(devices[0], n_bytes))
            self.name = f"{self.company} at once on {name}"

    def train(self, keys: Sequence[str], company: int, on_steps: OnSteps) -> Finished:
        devices = self.devices if self.on_gpu else self.devices[:company]
        waiting = deque(bundles(keys, company if self.on_gpu else 1, len(devices)))
        workers = [Worker(device, self.jobs) for device in devices[: len(waiting)]]
        busy: dict[Future, tuple[Worker, Sequence[str]]] = {}
        try:
            idle = list(workers)
            while waiting or busy:
                while waiting and idle:
                    worker, bundle = idle.pop(), waiting.popleft()
                    busy[worker.submit(bundle)] = worker, bundle
                done, _ = wait(busy, timeout=0.2, return_when=FIRST_COMPLETED)
                for worker in workers:
                    while not worker.messages.empty():
                        on_steps(*worker.messages.get())
                for future in done:
                    worker, bundle = busy.pop(future)
                    idle.append(worker)
                    if isinstance(future.exception(), loky.BrokenProcessPool):
                        worker.stop()
                        cause = "its process died, most likely for lack of memory"
                        yield from ((key, LackOfMemory(cause)) for key in bundle)
                    else:
                        yield from future.result().items()
        finally:
            for worker in workers:
                worker.stop()


def bundles(keys: Sequence[str], size: int, n_workers: int) -> list[Sequence[str]]:
    """Runs that train together. Bundles shrink where that keeps every worker busy."""
    size = min(size, -(-len(keys) // n_workers))
    return [keys[start : start + size] for start in range(0, len(keys), size)]


class Worker:
    """A process of its own, so its death costs no other worker's runs. It gets the data once."""

    def __init__(self, device: torch.device, jobs: Mapping[str, Job]) -> None:
        self.device, self.jobs = device, jobs
        self.pool: loky.ProcessPoolExecutor | None = None

    def submit(self, keys: Sequence[str]) -> Future:
        if self.pool is not None:
            return self.pool.submit(_work, None, keys, self.device)
        context = loky.backend.get_context("loky")
        self.messages = context.SimpleQueue()
        self.pool = loky.ProcessPoolExecutor(
            1,
            context=context,
            initializer=_start,
            initargs=(self.messages, os.getpid()),
            env=ENVIRONMENT,
        )
        return self.pool.submit(_work, self.jobs, keys, self.device)

    def stop(self) -> None:
        if self.pool is not None:
            self.pool.shutdown(kill_workers=True)
            self.pool = None


def _start(messages: Any, parent_id: int) -> None:
    _held["messages"] = messages
    threading.Thread(target=_exit_with, args=(parent_id,), daemon=True).start()


def _exit_with(parent_id: int) -> None:
    """A killed pipeline must not leave workers behind, holding the cores."""
    with suppress(psutil.Error):
        parent = psutil.Process(parent_id)
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(1)
    os._exit(1)


def _work(jobs: Mapping[str, Job] | None, keys: Sequence[str], device: torch.device) -> dict:
    return work(_held.setdefault("jobs", jobs), keys, device, lambda *m: _held["messages"].put(m))
