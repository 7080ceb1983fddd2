"""OrderNet, our network for machines that it has never seen."""

import numpy as np
import torch
from torch import Tensor, nn

from rotorlab.dsp.demodulation import envelope_spectra
from rotorlab.dsp.orders import N_READINGS, PARTS, part_logits, readings
from rotorlab.models.network import Network
from rotorlab.models.per_window import per_window


def _readings(signal: np.ndarray, rates: np.ndarray) -> np.ndarray:
    return readings(envelope_spectra(signal, rates), rates)


class OrderNet(Network):
    """It is told the fault orders and the speed, and reads the envelope spectrum around them.

    The same layers score every band and every part of the bearing, so it learns what a fault does
    to any bearing, and not how one machine rings. It needs windows of about 30 turns of the shaft.
    """

    reads_fault_rates = True

    def __init__(self, n_channels: int, n_classes: int, n_samples: int, *, width: int = 40) -> None:
        super().__init__()
        sizes = {
            "first": (N_READINGS, width),
            "second": (width, width),
            "pooled": (2 * width, width),
            "last": (width, 1),
        }
        self.layers = nn.ModuleDict({name: nn.Linear(*size) for name, size in sizes.items()})
        self.classifier = nn.Linear(len(PARTS), n_classes)

    def prepare(self, windows: Tensor, rates: Tensor) -> tuple[Tensor]:  # type: ignore[override]
        """Readings (batch, parts, bands, N_READINGS). Further channels count as further bands."""
        return (per_window(_readings, windows, rates),)

    def part_logits(self, values: Tensor) -> Tensor:
        return part_logits(values, dict(self.layers.named_parameters()), torch)

    def forward(self, values: Tensor) -> Tensor:
        return self.classifier(self.part_logits(values))
