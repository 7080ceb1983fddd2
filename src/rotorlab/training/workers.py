"""Train runs on a CPU, one single-threaded process per core.

Small networks gain little from a second thread, and one thread each makes a result independent
of how many runs share the machine.
"""

import os
import threading
import time
from collections.abc import Mapping
from concurrent.futures import FIRST_COMPLETED, wait
from contextlib import suppress
from typing import Any

import loky
import psutil
import torch

from rotorlab.training.lanes import Finished, OnSteps, train_together
from rotorlab.training.run import Outcome, Run

ENVIRONMENT = {
    **dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"),
    # Otherwise glibc hands each freed activation back to the system, and faults it in again.
    **dict.fromkeys(("MALLOC_MMAP_THRESHOLD_", "MALLOC_TRIM_THRESHOLD_"), str(2**30)),
}

_messages: Any = None  # in a worker, the queue on which it reports its steps


def train_on_cores(runs: Mapping[str, Run], at_once: int, on_steps: OnSteps) -> Finished:
    context = loky.backend.get_context("loky")
    messages = context.SimpleQueue()
    pool = loky.ProcessPoolExecutor(
        at_once,
        context=context,
        initializer=_start,
        initargs=(messages, os.getpid()),
        env=ENVIRONMENT,
    )
    try:
        pending: dict[Any, str] = {pool.submit(_train, key, run): key for key, run in runs.items()}
        while pending:
            done, _ = wait(pending, timeout=0.5, return_when=FIRST_COMPLETED)
            while not messages.empty():
                on_steps(*messages.get())
            for future in done:
                error = future.exception()
                yield (
                    pending.pop(future),
                    error if isinstance(error, Exception) else future.result(),
                )
    finally:
        pool.shutdown(kill_workers=True)


def _start(messages: Any, parent_id: int) -> None:
    global _messages
    _messages = messages
    torch.set_num_threads(1)
    # Saturated softmaxes give denormal gradients, which many processors handle very slowly.
    torch.set_flush_denormal(True)
    threading.Thread(target=_exit_with, args=(parent_id,), daemon=True).start()


def _exit_with(parent_id: int) -> None:
    """A killed pipeline must not leave workers behind, holding the cores."""
    with suppress(psutil.Error):
        parent = psutil.Process(parent_id)
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(1)
    os._exit(1)


def _train(key: str, run: Run) -> Outcome:
    [(_, result)] = train_together({key: run}, torch.device("cpu"), 1, lambda *m: _messages.put(m))
    if isinstance(result, Exception):
        raise result
    return result
