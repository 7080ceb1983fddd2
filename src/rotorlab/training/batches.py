"""Training batches, drawn on the device, in fixed shapes and without the host's help."""

import torch
from torch import Tensor

from rotorlab.data.noise import add_noise, standardise
from rotorlab.models.network import Network
from rotorlab.training.run import Run

CHUNK = 128  # windows at a time outside training; more would spill from a CPU's cache


def prepare(model: Network, windows: Tensor) -> tuple[Tensor, ...]:
    """The model's inputs for any number of windows."""
    chunks = [model.prepare(chunk) for chunk in windows.split(CHUNK)]
    return tuple(torch.cat(pieces) for pieces in zip(*chunks, strict=True))


class Batches:
    """Every epoch visits every training window once. A short last batch is topped up."""

    def __init__(self, run: Run, model: Network, device: torch.device) -> None:
        self.model = model
        windows, labels = run.task.windows("train")
        self.inputs = prepare(model, torch.as_tensor(windows, device=device))
        self.labels = torch.as_tensor(labels, device=device)
        self.order = self.labels.new_zeros(run.steps_per_epoch, run.batch_size)
        self.cursor = self.labels.new_zeros(1)
        self.snr_db = run.task.train_snr_db if run.task.regime == "augmented" else None
        if self.snr_db:
            part = run.task.part("train")
            signal = torch.as_tensor(part.signal, device=device)
            self.crops = signal.unfold(1, part.length, 1).transpose(0, 1)  # a view of every crop
            self.bounds = torch.as_tensor(part.bounds, device=device)

    def shuffle(self) -> None:
        """Start an epoch. In place, because a captured step keeps reading the same memory."""
        order = torch.randperm(len(self.labels), device=self.order.device).repeat(2)
        self.order.copy_(order[: self.order.numel()].view_as(self.order))
        self.cursor.zero_()

    def draw(self) -> tuple[tuple[Tensor, ...], Tensor]:
        """The next batch's inputs and labels."""
        chosen = self.order.index_select(0, self.cursor)[0]
        self.cursor += 1
        if self.snr_db:
            inputs = self.model.prepare(self._augment(chosen, *self.snr_db))
        else:
            inputs = tuple(tensor.index_select(0, chosen) for tensor in self.inputs)
        return inputs, self.labels.index_select(0, chosen)

    def _augment(self, chosen: Tensor, low_db: float, high_db: float) -> Tensor:
        """For each chosen window, a new crop of its stretch, under new noise."""
        first, last = self.bounds.index_select(0, chosen).unbind(1)
        crops = self.crops[first + torch.randint_like(first, 2**31) % (last - first + 1)]
        snr_db = low_db + (high_db - low_db) * torch.rand(len(crops), 1, 1, device=crops.device)
        return standardise(add_noise(crops, torch.randn_like(crops), snr_db))
