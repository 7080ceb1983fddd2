"""Replay a whole training step, or a validation, as one CUDA graph."""

import warnings

import torch

from rotorlab.training.loop import Step

WARM_UP_STEPS = 3


class CaptureError(Exception):
    """The step could not be captured, and the run must start again without a graph."""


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
        graph = torch.cuda.CUDAGraph()
        try:
            # On the run's own stream, because graphs captured on one stream share a cuBLAS
            # workspace and would overwrite each other's products.
            with torch.cuda.graph(graph, stream=torch.cuda.current_stream()):
                self.step()
        except torch.OutOfMemoryError:
            raise
        except RuntimeError as error:
            raise CaptureError from error
        self.graph = graph

    def close(self) -> None:
        """Free the graph now: later, it would take the workspace of its stream's next run."""
        if self.graph is not None:
            torch.cuda.current_stream().synchronize()
            self.graph.reset()
            self.graph = None
