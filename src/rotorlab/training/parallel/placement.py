"""Spread runs over this machine or a cluster, behind one progress line."""

from collections.abc import Mapping
from contextlib import ExitStack, closing
from typing import Any

from tqdm import tqdm

from rotorlab.training.parallel import hardware
from rotorlab.training.parallel.jobs import LackOfMemory, jobs_of
from rotorlab.training.parallel.streams import Finished, OnSteps
from rotorlab.training.parallel.workers import Machine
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
            place = Machine(hardware.pick_devices(device), jobs)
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

        finished = stack.enter_context(closing(_with_retries(place, keys, on_steps)))
        for count, (key, result) in enumerate(finished, start=1):
            bar.set_description_str(f"{count}/{len(jobs)} runs", refresh=False)
            on_steps(key, runs[key].n_steps)
            yield key, result


def _with_retries(place: Any, keys: list[str], on_steps: OnSteps) -> Finished:
    """Runs that lacked memory go again with half the company, until they have been alone."""
    company = place.company
    while keys:
        company, again = min(company, len(keys)), []
        with closing(place.train(keys, company, on_steps)) as finished:
            for key, result in finished:
                if isinstance(result, LackOfMemory) and company > 1:
                    again.append(key)
                else:
                    yield key, result
        keys, company = again, company // 2
