"""Train on this machine: in one process for each GPU and each core, or in this process."""

import os
from collections import deque
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from pickle import PicklingError

import loky
from loky.process_executor import TerminatedWorkerError

from rotorlab.training.parallel import hardware, worker_process
from rotorlab.training.parallel.gpus import Gpu
from rotorlab.training.parallel.graphs import CudaError
from rotorlab.training.parallel.jobs import Job, LackOfMemory, work
from rotorlab.training.parallel.streams import Finished, Interrupted, OnSteps

ENVIRONMENT = {
    **dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"),
    # Otherwise glibc hands each freed activation back to the system, and faults it in again.
    **dict.fromkeys(("MALLOC_MMAP_THRESHOLD_", "MALLOC_TRIM_THRESHOLD_"), str(2**30)),
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
    # Otherwise loky takes a large run for a leak, and replaces the process that holds the data.
    "LOKY_MAX_MEMORY_LEAK_SIZE": str(2**50),
}
PROCESS_BYTES = 2**29  # a worker with its libraries
START_COST = 10**11  # below this much work, a few seconds, workers cost more time than they save


class Caller:
    """Trains in this process, one run at a time. Without graphs, whose failure would break it."""

    at_once = 1

    def __init__(self, gpus: Sequence[Gpu], jobs: Mapping[str, Job]) -> None:
        self.jobs, self.device = jobs, gpus[0].device if gpus else hardware.CPU
        self.name = f"1 at once on {hardware.describe(self.device)['device']}"

    def train(
        self, keys: Sequence[str], at_once: int, eager: Collection[str], on_steps: OnSteps
    ) -> Finished:
        for key in keys:
            device = hardware.CPU if self.jobs[key].on_host else self.device
            yield from work(self.jobs, [key], device, on_steps, eager=[key])


class Machine:
    """`at_once` is how many runs share the memory: one GPU's streams, or the CPU's processes."""

    def __init__(self, gpus: Sequence[Gpu], jobs: Mapping[str, Job]) -> None:
        self.gpus, self.jobs = gpus, jobs
        signals = (r.signal for job in jobs.values() for r in job.run.task.dataset.recordings)
        data_bytes = sum({id(signal): signal.nbytes for signal in signals}.values())
        n_bytes = PROCESS_BYTES + data_bytes + max(job.n_bytes for job in jobs.values())
        room = min(hardware.n_cores(), hardware.how_many_fit(hardware.CPU, n_bytes))
        self.n_cpus = max(1, min(room - len(gpus), len(jobs)))
        if gpus:
            self.at_once, self.name = hardware.MAX_STREAMS, f"{len(gpus)} x cuda ({gpus[0].name})"
        else:
            self.at_once = self.n_cpus
            self.name = f"{self.at_once} at once on {hardware.describe(hardware.CPU)['device']}"

    def train(
        self, keys: Sequence[str], at_once: int, eager: Collection[str], on_steps: OnSteps
    ) -> Finished:
        for_gpus, for_cpus = bundles(self.jobs, keys, at_once, len(self.gpus))
        workers = [Worker(gpu, self.jobs, for_gpus) for gpu in self.gpus]
        workers += [Worker(None, self.jobs, for_cpus) for _ in range(min(at_once, self.n_cpus))]
        try:
            busy = {future: worker for worker in workers if (future := worker.submit(eager))}
            while busy:
                done, _ = wait(busy, timeout=0.2, return_when=FIRST_COMPLETED)
                for worker in busy.values():
                    while not worker.messages.empty():
                        on_steps(*worker.messages.get())
                for future in done:
                    worker = busy.pop(future)
                    finished = list(worker.collect(future))
                    if following := worker.submit(eager):  # first, so that it need not wait for us
                        busy[following] = worker
                    yield from finished
            if left := [key for bundle in (*for_gpus, *for_cpus) for key in bundle]:
                yield from Caller(self.gpus, self.jobs).train(left, 1, (), on_steps)
        finally:
            for worker in workers:
                worker.stop()


def place_for(gpus: Sequence[Gpu], jobs: Mapping[str, Job]) -> Caller | Machine:
    if all(job.on_host for job in jobs.values()):
        gpus = ()
    small = len(jobs) <= 1 or sum(job.cost for job in jobs.values()) < START_COST
    if (small and not gpus) or any(job.kind is None for job in jobs.values()):
        return Caller(gpus, jobs)
    return Machine(gpus, jobs)


def bundles(
    jobs: Mapping[str, Job], keys: Sequence[str], size: int, n_gpus: int
) -> tuple[deque[list[str]], deque[list[str]]]:
    """Runs that train together on a GPU, and single runs for the CPU.

    Bundles shrink where that keeps every GPU busy.
    """
    alone = deque([key] for key in keys if jobs[key].on_host or not n_gpus)
    shared = [key for key in keys if n_gpus and not jobs[key].on_host]
    size = min(size, -(-len(shared) // n_gpus)) if shared else 1
    return deque(shared[start : start + size] for start in range(0, len(shared), size)), alone


class Worker:
    """A process of its own, so its death costs no other worker's runs. It gets the data once.

    It takes bundles from `waiting`, and each of its futures gives one finished run.
    """

    def __init__(self, gpu: Gpu | None, jobs: Mapping[str, Job], waiting: deque[list[str]]) -> None:
        self.gpu, self.jobs, self.waiting = gpu, jobs, waiting
        self.pool: loky.ProcessPoolExecutor | None = None
        self.unfinished: list[str] = []

    def submit(self, eager: Collection[str]) -> Future | None:
        if self.pool is not None and self.unfinished:
            return self.pool.submit(worker_process.next_result)
        if not self.waiting:
            return None
        keys = self.unfinished = self.waiting.popleft()
        device = self.gpu.device if self.gpu else hardware.CPU
        bundle = (
            [*keys],
            device,
            [k for k in keys if k in eager or not (self.gpu and self.gpu.graphs)],
        )
        if self.pool is not None:
            return self.pool.submit(worker_process.first_result, None, *bundle)
        context = loky.backend.get_context("loky")
        self.messages = context.SimpleQueue()
        self.pool = loky.ProcessPoolExecutor(
            1,
            context=context,
            initializer=worker_process.start,
            initargs=(self.messages, os.getpid()),
            env=ENVIRONMENT,
        )
        return self.pool.submit(worker_process.first_result, self.jobs, *bundle)

    def collect(self, future: Future) -> Finished:
        """The run that `future` finished, and if that broke the process, the rest of its bundle."""
        error = future.exception()
        if isinstance(error, TerminatedWorkerError):
            fate = CudaError if self.gpu else LackOfMemory
            cause = "its process died, most likely for lack of memory"
            yield from ((key, fate(cause)) for key in self.stop())
        elif isinstance(error, loky.BrokenProcessPool | PicklingError):
            # The jobs did not arrive, as when only the caller can import a model's module.
            self.waiting.appendleft(self.stop())
            self.waiting = deque()
        else:
            key, result = future.result()
            self.unfinished.remove(key)
            yield key, result
            if isinstance(result, CudaError):
                yield from ((other, Interrupted()) for other in self.stop())

    def stop(self) -> list[str]:
        """End the process, and give the runs that it had not finished."""
        if self.pool is not None:
            self.pool.shutdown(kill_workers=True)
        self.pool, unfinished, self.unfinished = None, self.unfinished, []
        return unfinished
