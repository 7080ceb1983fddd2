"""What a worker is given and what it does, on this machine or on another."""

import re
import traceback
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import torch
from threadpoolctl import threadpool_limits

from rotorlab.errors import RotorlabError
from rotorlab.models.cost import cost_of_a_window
from rotorlab.training import crops
from rotorlab.training.batches import CHUNK
from rotorlab.training.parallel import hardware
from rotorlab.training.parallel.streams import OnSteps, train_together
from rotorlab.training.run import Outcome, Run

# How Python, NumPy, torch and the CUDA libraries each say it.
NO_MEMORY = re.compile("MemoryError|out of memory|allocate memory|not enough memory|ALLOC_FAILED")


class LackOfMemory(RotorlabError):
    """The run may succeed with less company."""


@dataclass(frozen=True)
class Job:
    """A run, with rough figures for its work and its peak memory."""

    run: Run
    cost: int
    n_bytes: int


def jobs_of(runs: Mapping[str, Run]) -> dict[str, Job]:
    per_window: dict[object, tuple[int, int, int]] = {}
    jobs = {}
    for key, run in runs.items():
        if (kind := (run.model, run.shape, repr(run.options))) not in per_window:
            with torch.random.fork_rng(devices=[]):
                per_window[kind] = cost_of_a_window(run.build(), run.shape)
        work, n_written, n_parameters = per_window[kind]
        n_channels, n_classes, length = run.shape
        windowing = run.task.windowing
        n_windows = n_classes * (windowing.train + windowing.validation + windowing.test)
        n_samples = sum(recording.signal.size for recording in run.task.dataset.recordings)
        copies = 2 * max(crops.N_SURROGATES, crops.N_SPEEDS) if run.recipe.crops else 2
        n_values = 4 * n_windows * n_channels * length + copies * n_samples + 6 * n_parameters
        n_values += 3 * n_written * max(run.batch_size, CHUNK // 2)
        steps = run.n_steps if n_parameters else 0
        jobs[key] = Job(run, work * (steps * run.batch_size + n_windows), 4 * n_values + 2**26)
    return jobs


def work(
    jobs: Mapping[str, Job], keys: Sequence[str], device: torch.device, on_steps: OnSteps
) -> dict[str, Outcome | Exception]:
    """Train a bundle of the jobs, as many at once as memory allows. Errors come back as values.

    One thread makes a result independent of the machine's other work, and small networks gain
    little from a second.
    """
    torch.set_num_threads(1)
    # Saturated softmaxes give denormal gradients, which many processors handle very slowly.
    torch.set_flush_denormal(True)
    if device.type == "cuda":
        torch.cuda.set_device(device)
    fitting = hardware.how_many_fit(device, max(jobs[key].n_bytes for key in keys))
    runs = {key: jobs[key].run for key in keys}
    with threadpool_limits(1):
        finished = train_together(runs, device, min(len(keys), fitting), on_steps)
        return {key: _portable(result) for key, result in finished}


def _portable(result: Outcome | Exception) -> Outcome | Exception:
    """An error as text: it holds no tensors, and any process can unpickle it."""
    if isinstance(result, Outcome):
        return result
    if isinstance(result, RotorlabError):
        return RotorlabError(str(result))
    if NO_MEMORY.search(f"{type(result).__name__} {result}"):
        return LackOfMemory("it ran out of memory; try a smaller batch_size, or fewer windows")
    error = RuntimeError(f"{type(result).__name__}: {result}")
    error.add_note("".join(traceback.format_exception(result)))
    return error
