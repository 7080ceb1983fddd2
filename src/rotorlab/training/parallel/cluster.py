"""Train on a dask.distributed cluster. Only this process writes to the run store."""

import os
import sys
import threading
import uuid
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import cast

import cloudpickle
import distributed

from rotorlab.config.validation import key_name
from rotorlab.errors import RotorlabError
from rotorlab.training.parallel import gpus, hardware
from rotorlab.training.parallel.graphs import CudaError
from rotorlab.training.parallel.jobs import Job, work
from rotorlab.training.parallel.streams import Finished, OnSteps
from rotorlab.training.parallel.workers import bundles

CONNECT_TIMEOUT_S = 10

_one_at_a_time = threading.Lock()  # in a worker, because runs set its random state
_broken = threading.Event()  # in a worker, after a CudaError


@dataclass
class Holder(distributed.WorkerPlugin):
    """The scheduler hands a plugin to each worker once, even if it joins or restarts later."""

    name: str
    jobs: Mapping[str, Job]


class Cluster:
    """`at_once` is how many runs a worker trains at once."""

    def __init__(self, client: distributed.Client, holder: Holder, choice: str) -> None:
        self.client, self.holder, self.choice = client, holder, choice
        self.on_gpu, device = client.submit(_probe, choice, pure=False).result()
        self.at_once = hardware.MAX_STREAMS if self.on_gpu else 1
        self.name = f"a cluster of {len(client.nthreads())} x {device}"

    def train(
        self, keys: Sequence[str], at_once: int, eager: Collection[str], on_steps: OnSteps
    ) -> Finished:
        n_gpus = self.on_gpu * max(1, len(self.client.nthreads()))
        shared, alone = bundles(self.holder.jobs, keys, at_once, n_gpus)
        queue = distributed.Queue(client=self.client)  # runs arrive on it as they finish
        common = self.holder.name, queue.name, self.choice, frozenset(eager)
        futures = {
            self.client.submit(_work, *common, tuple(bundle), pure=False): bundle
            for bundle in (*shared, *alone)
        }
        unfinished = set(keys)
        while unfinished:
            finished = []
            with suppress(TimeoutError):
                finished.append(cloudpickle.loads(queue.get(timeout=0.5)))
            for future in [f for f in futures if f.done() and not finished]:
                bundle = futures.pop(future)
                try:
                    if future.status != "finished":
                        future.result()
                except distributed.KilledWorker:
                    cause = "every worker that tried it died; give the workers more memory"
                    finished += [(key, RotorlabError(cause)) for key in bundle]
            for key, result in finished:
                if key in unfinished:  # a bundle whose worker died is repeated whole
                    unfinished.remove(key)
                    yield key, result
            futures = {
                f: bundle for f, bundle in futures.items() if unfinished.intersection(bundle)
            }
        queue.close()


@contextmanager
def connect(address: str, choice: str, jobs: Mapping[str, Job]) -> Iterator[Cluster]:
    try:
        client = distributed.Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        cause = f"no dask scheduler answers at {address} ({error})"
        raise RotorlabError(f"{key_name('cluster')}: {cause}") from None
    holder = Holder(f"rotorlab-{uuid.uuid4().hex}", jobs)
    with client:
        try:
            if not client.nthreads():
                print(f"Waiting for a worker to join {address}", file=sys.stderr)
            client.register_plugin(holder)
            yield Cluster(client, holder, choice)
        except (OSError, distributed.CancelledError) as error:
            cause = f"lost the scheduler at {address}; finished runs are stored, so run it again"
            raise RotorlabError(f"{key_name('cluster')}: {cause}") from error
        finally:
            with suppress(OSError):  # the client may not know yet that it lost the scheduler
                if client.status == "running":
                    client.unregister_worker_plugin(holder.name)


def _probe(choice: str) -> tuple[bool, str]:
    device = hardware.usable_device(choice)
    return device.type == "cuda", hardware.describe(device)["device"]


def _work(
    holder: str, queue: str, choice: str, eager: Collection[str], keys: Sequence[str]
) -> None:
    jobs = cast(Holder, distributed.get_worker().plugins[holder]).jobs
    with _one_at_a_time:
        if _broken.is_set():
            os._exit(1)  # dask starts a new process, and repeats this task
        gpu = None if jobs[keys[0]].on_host else next(iter(gpus.usable(choice)), None)
        device, eager = gpu.device if gpu else hardware.CPU, eager if gpu and gpu.graphs else keys
        results = distributed.Queue(queue, distributed.get_client())
        for key, result in work(jobs, keys, device, lambda *_: None, eager):
            results.put(cloudpickle.dumps((key, result)))
            if isinstance(result, CudaError):
                _broken.set()
