"""What a worker is given and what it does, on this machine or on another."""

import hashlib
import re
import traceback
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import cloudpickle
import torch

from rotorlab.errors import RotorlabError
from rotorlab.models.cost import cost_of_a_window
from rotorlab.training import crops
from rotorlab.training.arithmetic import repeatable
from rotorlab.training.batches import CHUNK
from rotorlab.training.parallel import hardware
from rotorlab.training.parallel.graphs import CudaError
from rotorlab.training.parallel.streams import Finished, Interrupted, OnSteps, train_together
from rotorlab.training.run import Outcome, Run
from rotorlab.training.store.keys import modules_of
from rotorlab.training.store.versions import check_unchanged, version_of

# How Python, NumPy, torch and the CUDA libraries each say it.
NO_MEMORY = re.compile("MemoryError|out of memory|allocate memory|not enough memory|ALLOC_FAILED")
STEP_COST = 2 * 10**7  # the work that could be done while Python goes through one step

_imported_unchanged: set[str] = set()  # so that an edit during a long training does not end it


class LackOfMemory(RotorlabError):
    """The run may succeed with fewer runs at once."""


@dataclass(frozen=True)
class Job:
    """A run, with rough figures for its work and its peak memory."""

    run: Run
    cost: int
    n_bytes: int
    on_host: bool = False  # it would keep a GPU's other streams waiting
    kind: str | None = None  # the same for runs of the same network; None if it cannot be pickled
    code: tuple[
        tuple[str, str], ...
    ] = ()  # the modules of rotorlab that it uses, with their versions


def jobs_of(runs: Mapping[str, Run]) -> dict[str, Job]:
    measured: dict[str, tuple[int, int, int, bool]] = {}
    jobs, code = {}, {}
    for key, run in runs.items():
        kind = _kind(run)
        if (kind or key) not in measured:
            measured[kind or key] = _measure(run)
            code[kind or key] = tuple((name, version_of(name)) for name in modules_of(run))
        work, n_written, n_parameters, needs_host = measured[kind or key]
        n_channels, n_classes, length = run.shape
        windowing = run.task.windowing
        n_windows = n_classes * (windowing.train + windowing.validation + windowing.test)
        n_samples = sum(recording.signal.size for recording in run.task.dataset.recordings)
        copies = 2 * max(crops.N_SURROGATES, crops.N_SPEEDS) if run.recipe.crops else 2
        n_values = 4 * n_windows * n_channels * length + copies * n_samples + 6 * n_parameters
        n_values += 3 * n_written * max(run.batch_size, CHUNK // 2)
        steps = run.n_steps if n_parameters else 0
        cost = work * n_windows + steps * (work * run.batch_size + STEP_COST)
        on_host = not steps or (needs_host and (run.recipe.crops or run.task.regime == "augmented"))
        jobs[key] = Job(run, cost, 4 * n_values + 2**26, on_host, kind, code[kind or key])
    return jobs


def _kind(run: Run) -> str | None:
    try:
        return hashlib.sha256(cloudpickle.dumps((run.model, run.options, run.shape))).hexdigest()
    except Exception:
        return None


def _measure(run: Run) -> tuple[int, int, int, bool]:
    try:
        with repeatable(hardware.CPU):
            model = run.build()
            return *cost_of_a_window(model, run.shape), model.needs_host
    except Exception:  # a guess will do: if the model is broken, its own run will say how
        return 10**7, 10**5, 10**6, False


def check_code(job: Job) -> None:
    """Raise a RotorlabError if this process has other code than the job's key stands for."""
    if any(version_of(module) != version for module, version in job.code):
        raise RotorlabError(
            "a worker has other rotorlab code than this process; restart the kernel, or copy the "
            "code to the cluster and restart its workers"
        )
    check_unchanged((module for module, _ in job.code), _imported_unchanged)


def work(
    jobs: Mapping[str, Job],
    keys: Sequence[str],
    device: torch.device,
    on_steps: OnSteps,
    eager: Collection[str] = (),
) -> Finished:
    """Train a bundle of the jobs, as many at once as memory allows. Errors come back as values."""
    runs = {}
    for key in keys:
        if refusal := _refusal(jobs[key]):
            yield key, refusal
        else:
            runs[key] = jobs[key].run
    try:
        if device.type == "cuda":
            torch.cuda.set_device(device)
        machine = hardware.describe(device)
        at_once = min(len(runs), hardware.how_many_fit(device, max(jobs[k].n_bytes for k in keys)))
        for key, result in train_together(dict(runs), device, at_once, on_steps, eager):
            del runs[key]
            if isinstance(result, Outcome):
                yield key, _refusal(jobs[key]) or replace(result, facts=result.facts | machine)
            else:
                yield key, _portable(result)
    except RuntimeError as error:  # from CUDA, between runs
        if device.type != "cuda":
            raise
        yield from ((key, CudaError(str(error).partition("\n")[0])) for key in runs)


def _refusal(job: Job) -> Exception | None:
    try:
        check_code(job)
    except RotorlabError as error:
        return _portable(error)
    return None


def _portable(error: Exception) -> Exception:
    """An error as text: it holds no tensors, and any process can unpickle it."""
    if isinstance(error, CudaError | Interrupted):
        return type(error)(str(error))
    if isinstance(error, RotorlabError):
        return RotorlabError(str(error))
    if NO_MEMORY.search(f"{type(error).__name__} {error}"):
        return LackOfMemory("it ran out of memory; try a smaller batch_size, or fewer windows")
    portable = RuntimeError(f"{type(error).__name__}: {error}")
    portable.add_note("".join(traceback.format_exception(error)))
    return portable
