"""IDRSN: an improved deep residual shrinkage network."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from rotorlab.models.baselines.shrinkage import ShrinkageUnit, SoftThreshold
from rotorlab.models.convolution import as_map, channel_means
from rotorlab.models.layers import Norm, conv_block
from rotorlab.models.network import Network


class LeakyThreshold(SoftThreshold):
    """A soft threshold that lets a learnt share of each channel through untouched."""

    def __init__(self, width: int) -> None:
        super().__init__(width)
        self.leak = nn.Parameter(torch.full((width, 1, 1), -1.0))

    def forward(self, x: Tensor) -> Tensor:
        shrunk = super().forward(x)
        return shrunk + self.leak.sigmoid() * (x - shrunk)


class Idrsn(Network):
    """Tong et al., Measurement 206, 112282, 2023, known by its title alone. It settles no claim.

    A reconstruction that mends what is plainly weak in DRSN: a wide first kernel, more channels,
    and a threshold that need not erase small values.
    """

    def __init__(self, n_channels: int, n_classes: int, n_samples: int) -> None:
        super().__init__()
        self.encoder = nn.Sequential(conv_block(n_channels, 16, 64, stride=2))
        for n_in, width in pairwise((16, 16, 32, 32, 64)):
            self.encoder.append(ShrinkageUnit(n_in, width, 2, LeakyThreshold(width)))
        self.encoder.append(Norm(64))
        self.classifier = nn.Linear(64, n_classes)

    def forward(self, windows: Tensor) -> Tensor:
        return self.classifier(channel_means(self.encoder(as_map(windows))))
