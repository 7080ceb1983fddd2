"""Train runs side by side in one process: on a GPU, each on its own stream and in its own graph."""

from collections import deque
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from rotorlab.training.loop import Step, steps_of
from rotorlab.training.parallel import hardware
from rotorlab.training.parallel.graphs import CaptureError, GraphedStep
from rotorlab.training.run import Outcome, Run

STEPS_PER_TURN = 8

Finished = Generator[tuple[str, Outcome | Exception], None, None]  # by key, as they finish
OnSteps = Callable[[str, int], None]  # told a run's key, and how many steps it has taken so far


class Lane:
    """One run with its own random state, so that its result never depends on its neighbours."""

    def __init__(
        self, run: Run, device: torch.device, stream: torch.cuda.Stream | None, capture: bool
    ) -> None:
        self.device, self.stream, self.capture = device, stream, capture
        self.host_state = torch.get_rng_state()
        self.device_state = torch.Generator(device)
        self.graphed: list[GraphedStep] = []
        self.steps = steps_of(run, device, hardware.has_bf16(device), self._accelerate)
        self.n_steps = 0

    def _accelerate(self, step: Step) -> Step:
        if not self.capture:
            return step
        self.graphed.append(GraphedStep(step))
        return self.graphed[-1]

    @contextmanager
    def _active(self) -> Iterator[None]:
        with ExitStack() as stack:
            stack.callback(torch.set_rng_state, torch.get_rng_state())
            torch.set_rng_state(self.host_state)
            if self.stream is not None:
                stack.enter_context(torch.cuda.stream(self.stream))
                stack.enter_context(torch.backends.cudnn.flags(enabled=True, deterministic=True))
                stack.enter_context(sdpa_kernel(SDPBackend.MATH))  # the others are not repeatable
                # Dropout can only draw from the default generator, so its state is swapped.
                default = torch.cuda.default_generators[self.stream.device.index]
                stack.callback(default.graphsafe_set_state, default.graphsafe_get_state())
                default.graphsafe_set_state(self.device_state)
            yield
            self.host_state = torch.get_rng_state()

    def advance(self) -> Outcome | Exception | None:
        """Take a few steps. Gives None until the run has finished or failed."""
        result: Outcome | Exception
        with self._active():
            try:
                for _ in range(STEPS_PER_TURN):
                    next(self.steps)
                    self.n_steps += 1
                return None
            except StopIteration as stop:
                captured = bool(self.graphed) and self.graphed[0].graph is not None
                facts = {**stop.value.facts, **hardware.describe(self.device), "graph": captured}
                result = replace(stop.value, facts=facts)
            except Exception as error:
                result = error
            while self.graphed:
                self.graphed.pop().close()
        return result


def train_together(
    runs: Mapping[str, Run], device: torch.device, at_once: int, on_steps: OnSteps
) -> Finished:
    """Train `runs`, `at_once` at a time, each taking a few steps in its turn."""
    on_gpu = device.type == "cuda"
    free = [torch.cuda.Stream(device) if on_gpu else None for _ in range(at_once)]
    waiting = deque((key, on_gpu) for key in runs)
    active: dict[str, Lane] = {}
    while waiting or active:
        while waiting and free:
            key, capture = waiting.popleft()
            active[key] = Lane(runs[key], device, free.pop(), capture)
        for key, lane in list(active.items()):
            result = lane.advance()
            on_steps(key, lane.n_steps)
            if result is not None:
                free.append(active.pop(key).stream)
                if isinstance(result, CaptureError):
                    waiting.appendleft((key, False))
                else:
                    yield key, result
