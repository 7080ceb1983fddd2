"""Spread runs over this machine or a cluster, behind one progress line."""

import sys
from collections.abc import Mapping
from contextlib import ExitStack, closing
from typing import Any

from tqdm import tqdm

from rotorlab.training.parallel import gpus, workers
from rotorlab.training.parallel.graphs import CaptureError, CudaError
from rotorlab.training.parallel.jobs import Job, LackOfMemory, jobs_of
from rotorlab.training.parallel.streams import Finished, Interrupted, OnSteps
from rotorlab.training.run import Run


def distribute(
    runs: Mapping[str, Run],
    device: str = "auto",
    address: str | None = None,
    in_order: bool = False,
) -> Finished:
    """Each run's key, with its outcome or its error, as it finishes.

    Unless they go `in_order`, the costliest start first, so that no long run is left to end alone.
    """
    jobs = jobs_of(runs)
    keys = list(jobs) if in_order else sorted(jobs, key=lambda key: -jobs[key].cost)
    with ExitStack() as stack:
        place: Any
        if address:
            from rotorlab.training.parallel import cluster  # here, because dask is slow to import

            place = stack.enter_context(cluster.connect(address, device, jobs))
        else:
            place = workers.place_for(gpus.usable(device), jobs)
        bar = tqdm(
            desc=f"0/{len(jobs)} runs",
            total=sum(job.cost for job in jobs.values()),
            smoothing=0,
            miniters=0,
            bar_format="{desc} {percentage:3.0f}%|{bar:20}| {elapsed}, {remaining} left{postfix}",
            postfix=place.name,
        )
        stack.enter_context(bar)
        done = dict.fromkeys(jobs, 0)

        def on_steps(key: str, n_steps: int) -> None:
            work = jobs[key].cost * n_steps // runs[key].n_steps
            bar.update(max(0, work - done[key]))
            done[key] = max(work, done[key])

        finished = stack.enter_context(closing(_with_retries(place, jobs, keys, on_steps)))
        for count, (key, result) in enumerate(finished, start=1):
            bar.set_description_str(f"{count}/{len(jobs)} runs", refresh=False)
            on_steps(key, runs[key].n_steps)
            yield key, result


def _with_retries(
    place: Any, jobs: Mapping[str, Job], keys: list[str], on_steps: OnSteps
) -> Finished:
    """Runs that lacked memory or broke CUDA are retried with half as many at once, down to one.

    A network that cannot be captured, or that breaks CUDA on its own, is retried without graphs.
    """
    at_once = place.at_once
    eager = set(keys if isinstance(place, workers.Caller) else ())
    while keys:
        at_once, again, crowded = min(at_once, len(keys)), [], False
        tried_eagerly = set(eager)
        with closing(place.train(keys, at_once, eager, on_steps)) as finished:
            for key, result in finished:
                blames_graph = CudaError if at_once == 1 else CaptureError
                if isinstance(result, blames_graph) and key not in tried_eagerly:
                    if key not in eager:
                        tqdm.write(f"A model is retried without CUDA graphs: {result}", sys.stderr)
                    eager.update(other for other in jobs if jobs[other].kind == jobs[key].kind)
                elif isinstance(result, LackOfMemory | CudaError) and at_once > 1:
                    crowded = True
                elif not isinstance(result, Interrupted):
                    yield key, result
                    continue
                again.append(key)
        keys, at_once = again, at_once // 2 if crowded else at_once
