"""Training batches, drawn on the device, in fixed shapes and without the host's help."""

import math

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
    windows, labels = task.windows(part, *evaluation)  # type: ignore[arg-type]
    given = (windows, task.fault_rates(part)) if model.reads_fault_rates else (windows,)
    pieces = zip(*(torch.as_tensor(x, device=device).split(CHUNK) for x in given), strict=True)
    prepared = zip(*(model.prepare(*piece) for piece in pieces), strict=True)
    return tuple(map(torch.cat, prepared)), torch.as_tensor(labels, device=device)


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
        if model.takes_steps and (run.recipe.crops or run.task.regime == "augmented"):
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
