"""Train runs side by side in one process: on a GPU, each on its own stream and in its own graph."""

from collections import deque
from collections.abc import Callable, Collection, Generator, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import torch

from rotorlab.training import arithmetic
from rotorlab.training.loop import Step, steps_of
from rotorlab.training.parallel.graphs import CudaError, GraphedStep, safe_to_capture
from rotorlab.training.run import Outcome, Run

STEPS_PER_TURN = 8

Finished = Generator[tuple[str, Outcome | Exception], None, None]  # by key, as they finish
OnSteps = Callable[[str, int], None]  # told a run's key, and how many steps it has taken so far


class Interrupted(Exception):
    """Another run broke this run's process. It must start again in a new one."""


class ActiveRun:
    """One run with its own random state, so that its result never depends on its neighbours."""

    def __init__(
        self, run: Run, device: torch.device, stream: torch.cuda.Stream | None, capture: bool
    ) -> None:
        self.run, self.device, self.stream, self.capture = run, device, stream, capture
        self.host_state = arithmetic.random_state()
        self.device_state = torch.Generator(device)
        self.graphed: list[GraphedStep] = []
        self.steps = self._steps()
        self.n_steps, self.runs_at_once = 0, 1

    def _steps(self) -> Generator[None, None, Outcome]:
        self.capture = self.capture and safe_to_capture(self.run.build())
        arithmetic.seed_host(self.run.task.seed)
        bf16 = arithmetic.uses_bf16(self.run, self.device)
        outcome = yield from steps_of(self.run, self.device, bf16, self._accelerate)
        captured = bool(self.graphed) and self.graphed[0].graph is not None
        facts = {
            "precision": "bfloat16" if bf16 else "float32",
            "mode": "cpu" if self.stream is None else "cuda graph" if captured else "cuda eager",
            "runs_at_once": self.runs_at_once,
        }
        return replace(outcome, facts=outcome.facts | facts)

    def _accelerate(self, step: Step) -> Step:
        if not self.capture:
            return step
        self.graphed.append(GraphedStep(step))
        return self.graphed[-1]

    @contextmanager
    def _own_state(self) -> Iterator[None]:
        arithmetic.set_random_state(self.host_state)
        with ExitStack() as stack:
            if self.stream is not None:
                stack.enter_context(torch.cuda.stream(self.stream))
                # Dropout can only draw from the default generator, so its state is swapped.
                default = torch.cuda.default_generators[self.stream.device.index]
                stack.callback(default.graphsafe_set_state, default.graphsafe_get_state())
                default.graphsafe_set_state(self.device_state)
            yield
        self.host_state = arithmetic.random_state()

    def advance(self) -> Outcome | Exception | None:
        """Take a few steps. Gives None until the run has finished or failed."""
        try:
            with self._own_state():
                for _ in range(STEPS_PER_TURN):
                    next(self.steps)
                    self.n_steps += 1
            return None
        except StopIteration as stop:
            self.close()  # its scores are on the host by now, so no error here can spoil them
            return stop.value
        except Exception as error:
            lasting = self.close()
            return error if isinstance(error, CudaError) else lasting or error

    def close(self) -> CudaError | None:
        """Wait for the stream, and free the graphs. Gives the error that CUDA is left with."""
        try:
            if self.stream is not None:
                self.stream.synchronize()
        except RuntimeError as error:
            return CudaError(str(error).partition("\n")[0])
        finally:
            while self.graphed:
                self.graphed.pop().close()
        return None


def train_together(
    runs: Mapping[str, Run],
    device: torch.device,
    at_once: int,
    on_steps: OnSteps,
    eager: Collection[str] = (),
) -> Finished:
    """Train `runs`, `at_once` at a time, each taking a few steps in its turn.

    Those in `eager` get no graph. After a `CudaError`, all unfinished runs are `Interrupted`.
    """
    on_gpu = device.type == "cuda"
    free = [torch.cuda.Stream(device) if on_gpu else None for _ in range(at_once)]
    waiting = deque(runs)
    active: dict[str, ActiveRun] = {}
    try:
        while waiting or active:
            while waiting and free:
                key = waiting.popleft()
                active[key] = ActiveRun(runs[key], device, free.pop(), on_gpu and key not in eager)
            with arithmetic.repeatable(device):  # and not while the caller has control
                key, result = _next_to_finish(active, on_steps)
            free.append(active.pop(key).stream)
            yield key, result
            if isinstance(result, CudaError):
                yield from ((other, Interrupted()) for other in [*active, *waiting])
                return
    finally:
        for run in active.values():
            run.close()


def _next_to_finish(
    active: Mapping[str, ActiveRun], on_steps: OnSteps
) -> tuple[str, Outcome | Exception]:
    for run in active.values():
        run.runs_at_once = max(run.runs_at_once, len(active))
    while True:
        for key, run in active.items():
            result = run.advance()
            on_steps(key, run.n_steps)
            if result is not None:
                return key, result
