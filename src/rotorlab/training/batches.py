"""Training batches, drawn on the device, in fixed shapes and without the host's help."""

import math

import numpy as np
import torch
from torch import Tensor

from rotorlab.data.windows.noise import standardise
from rotorlab.data.windows.task import Task
from rotorlab.models.network import Network
from rotorlab.training.crops import Crops
from rotorlab.training.run import Run

CHUNK = 128  # windows at a time outside training; more would spill from a CPU's cache


def inputs_of(
    model: Network, task: Task, part: str, device: torch.device, *evaluation: object
) -> tuple[tuple[Tensor, ...], Tensor]:
    """The model's inputs for all of a part's windows, and their labels."""
    if model.reads_fault_rates and task.windowing.turns:
        windows, labels = list(task.long_windows(part)), task.labels(part)
        rates = np.split(task.fault_rates(part), np.cumsum([*map(len, windows)])[:-1])
        groups: list[tuple[np.ndarray, ...]] = list(zip(windows, rates, strict=True))
    else:
        alike, labels = task.windows(part, *evaluation)  # type: ignore[arg-type]
        groups = [(alike, task.fault_rates(part)) if model.reads_fault_rates else (alike,)]
    return prepared(model, groups, device), torch.as_tensor(labels, device=device)


def prepared(
    model: Network, groups: list[tuple[np.ndarray, ...]], device: torch.device
) -> tuple[Tensor, ...]:
    """Each group has the arguments of `prepare`, for windows of one length."""
    pieces = (
        model.prepare(*piece)
        for group in groups
        for piece in zip(
            *(torch.as_tensor(x, device=device).split(CHUNK) for x in group), strict=True
        )
    )
    return tuple(map(torch.cat, zip(*pieces, strict=True)))


class Batches:
    """Every epoch visits every training window once. A short last batch is topped up.

    With crops, a window only stands for its class and its segment.
    """

    def __init__(self, run: Run, model: Network, device: torch.device) -> None:
        self.model = model
        self.inputs, self.labels = inputs_of(model, run.task, "train", device)
        self.order = self.labels.new_zeros(run.steps_per_epoch, run.batch_size)
        self.cursor = self.labels.new_zeros(1)
        self.crops = None
        cropped = model.takes_steps and not model.reads_fault_rates  # a crop has no fault rates
        if cropped and (run.recipe.crops or run.task.regime == "augmented"):
            self.crops = Crops(run, device)

    def clearest(self, chosen: Tensor) -> Tensor:
        """The chosen windows, with as little noise as the regime lets a model see."""
        return standardise(self.crops.raw(chosen)) if self.crops else self.inputs[0][chosen]

    def shuffle(self) -> None:
        """Start an epoch. In place, because a captured step keeps reading the same memory."""
        count, needed = len(self.labels), self.order.numel()
        passes = [torch.randperm(count, device=self.order.device) for _ in range(needed // count)]
        passes = passes or [torch.randperm(count, device=self.order.device)]
        order = torch.cat(passes).repeat(math.ceil(needed / count / len(passes)))
        self.order.copy_(order[:needed].view_as(self.order))
        self.cursor.zero_()

    def draw(self) -> tuple[tuple[Tensor, ...], Tensor]:
        """The next batch's inputs and labels."""
        chosen = self.order.index_select(0, self.cursor)[0]
        self.cursor += 1
        if self.crops:
            inputs = self.model.prepare(self.crops.draw(chosen))
        else:
            inputs = tuple(tensor.index_select(0, chosen) for tensor in self.inputs)
        return inputs, self.labels.index_select(0, chosen)
