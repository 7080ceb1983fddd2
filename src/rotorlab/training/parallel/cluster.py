"""Train on a dask.distributed cluster. Only this process writes to the run store."""

import sys
import threading
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import cast

import distributed

from rotorlab.config.validation import key_name
from rotorlab.errors import RotorlabError
from rotorlab.training.parallel import hardware
from rotorlab.training.parallel.jobs import Job, work
from rotorlab.training.parallel.streams import Finished, OnSteps
from rotorlab.training.parallel.workers import bundles
from rotorlab.training.run import Outcome
from rotorlab.training.store.entries import key_of

CONNECT_TIMEOUT_S = 10

_one_at_a_time = threading.Lock()  # in a worker, because runs set its random state


@dataclass
class Holder(distributed.WorkerPlugin):
    """The scheduler hands a plugin to each worker once, even if it joins or restarts later."""

    name: str
    jobs: Mapping[str, Job]


class Cluster:
    """`company` is how many runs a worker trains at once."""

    def __init__(self, client: distributed.Client, holder: str, choice: str) -> None:
        self.client, self.holder, self.choice = client, holder, choice
        on_gpu, device = client.submit(_probe, choice, pure=False).result()
        self.company = hardware.MAX_STREAMS if on_gpu else 1
        self.name = f"a cluster of {len(client.nthreads())} x {device}"

    def train(self, keys: Sequence[str], company: int, on_steps: OnSteps) -> Finished:
        shares = bundles(keys, company, max(1, len(self.client.nthreads())))
        futures = {
            self.client.submit(_work, self.holder, bundle, self.choice, pure=False): bundle
            for bundle in shares
        }
        for future in distributed.as_completed(futures, loop=self.client.loop):
            bundle = futures.pop(future)
            try:
                yield from future.result().items()
            except distributed.KilledWorker:
                cause = "every worker that tried it died; give the workers more memory"
                yield from ((key, RotorlabError(cause)) for key in bundle)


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
            yield Cluster(client, holder.name, choice)
        except (OSError, distributed.CancelledError) as error:
            cause = f"lost the scheduler at {address}; finished runs are stored, so run it again"
            raise RotorlabError(f"{key_name('cluster')}: {cause}") from error
        finally:
            if client.status == "running":
                client.unregister_worker_plugin(holder.name)


def _probe(choice: str) -> tuple[bool, str]:
    device = hardware.pick_devices(choice)[0]
    return device.type == "cuda", hardware.describe(device)["device"]


def _work(holder: str, keys: Sequence[str], choice: str) -> dict[str, Outcome | Exception]:
    jobs = cast(Holder, distributed.get_worker().plugins[holder]).jobs
    if any(key_of(jobs[key].run) != key for key in keys):
        cause = "a worker has other rotorlab code than this project; copy it there, and restart it"
        raise RotorlabError(f"{key_name('cluster')}: {cause}")
    with _one_at_a_time:
        return work(jobs, keys, hardware.pick_devices(choice)[0], lambda *_: None)
