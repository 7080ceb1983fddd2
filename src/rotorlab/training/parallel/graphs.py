"""Replay a whole training step, or a validation, as one CUDA graph."""

import warnings
from contextlib import suppress

import torch
from torch import nn

from rotorlab.training.loop import Step

WARM_UP_STEPS = 3


class CudaError(Exception):
    """CUDA can no longer be trusted in this process. Its runs must start again in a new one."""


class CaptureError(CudaError):
    """The step could not be captured. Before torch 2.13, that also breaks the allocator."""


def safe_to_capture(module: nn.Module) -> bool:
    """Whether the module says that it is `capturable`, or has only torch's code and ours.

    A replay runs no Python. A counter or a draw from NumPy would silently keep the value that it
    had at the capture, and no trial of a few steps can rule that out.
    """
    if hasattr(module, "capturable"):
        return bool(module.capturable)
    known = type(module).__module__.startswith(("torch.nn.", "rotorlab."))
    hooked = module._forward_hooks or module._forward_pre_hooks or module._backward_hooks
    return known and not hooked and all(map(safe_to_capture, module.children()))


class GraphedStep:
    """Calls `step` for the first few times, then captures it on the current stream and replays it.

    The warm-up steps are real ones, and capturing executes nothing, so the run takes exactly the
    steps that it would take without a graph. A step that makes the host wait for the device cannot
    be captured. The last warm-up step watches for that, and such a step simply stays eager.
    """

    def __init__(self, step: Step) -> None:
        self.step = step
        self.calls = 0
        self.graph: torch.cuda.CUDAGraph | None = None

    def __call__(self) -> None:
        self.calls += 1
        if self.graph is not None:
            self.graph.replay()
        elif self.calls != WARM_UP_STEPS:
            self.step()
        elif not self._step_synchronises():
            self._capture()

    def _step_synchronises(self) -> bool:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            torch.cuda.set_sync_debug_mode("warn")
            try:
                self.step()
            finally:
                torch.cuda.set_sync_debug_mode("default")
        return any("synchronizing CUDA operation" in str(warning.message) for warning in caught)

    def _capture(self) -> None:
        self.graph = torch.cuda.CUDAGraph()  # kept even if the capture fails, for `close`
        try:
            # On the run's own stream, because graphs captured on one stream share a cuBLAS
            # workspace and would overwrite each other's products.
            with torch.cuda.graph(self.graph, stream=torch.cuda.current_stream()):
                self.step()
        except torch.OutOfMemoryError as error:
            raise CudaError("the GPU ran out of memory") from error
        except Exception as error:
            raise CaptureError(str(error).partition("\n")[0]) from error

    def close(self) -> None:
        """Free the graph now: later, it would take the workspace of its stream's next run."""
        if self.graph is not None:
            with suppress(RuntimeError):  # a lasting error, which the stream reports
                self.graph.reset()
            self.graph = None
