"""What runs inside a worker. It imports torch only in `start`, where that is quicker."""

import gc
import os
import threading
import time
from contextlib import suppress
from typing import Any

import psutil

_held: dict[str, Any] = {}


def start(messages: Any, parent_id: int) -> None:
    threading.Thread(target=_exit_with, args=(parent_id,), daemon=True).start()
    gc.disable()  # searching the libraries for garbage would take a quarter of the start
    from rotorlab.training.parallel.jobs import work

    gc.freeze()
    gc.enable()
    _held.update(work=work, on_steps=lambda *message: messages.put(message))


def _exit_with(parent_id: int) -> None:
    """A killed pipeline must not leave workers behind, holding the cores."""
    with suppress(psutil.Error):
        parent = psutil.Process(parent_id)
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(1)
    os._exit(1)


def first_result(jobs: Any, keys: list[str], device: Any, eager: list[str]) -> tuple:
    """Start a bundle. The jobs come with the first alone."""
    jobs = _held.setdefault("jobs", jobs)
    _held["bundle"] = _held["work"](jobs, keys, device, _held["on_steps"], eager)
    return next_result()


def next_result() -> tuple:
    return next(_held["bundle"])
