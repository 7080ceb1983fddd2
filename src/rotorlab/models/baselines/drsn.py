"""DRSN: a deep residual shrinkage network, with one threshold per channel."""

from itertools import pairwise

from torch import Tensor, nn

from rotorlab.models.baselines.shrinkage import ShrinkageUnit, SoftThreshold
from rotorlab.models.convolution import as_map, channel_means
from rotorlab.models.layers import Conv, Norm
from rotorlab.models.network import Network


class Drsn(Network):
    """DRSN-CW of Zhao et al., "Deep residual shrinkage networks for fault diagnosis", 2019.

    Four kernels of 3 taps at stride 2, then three stages of four units with 4, 8 and 16 channels,
    each stage halving the length.
    """

    def __init__(self, n_channels: int, n_classes: int, n_samples: int) -> None:
        super().__init__()
        self.encoder = nn.Sequential(Conv(n_channels, 4, 3, stride=2))
        for n_in, width in pairwise((4, 4, 8, 16)):
            self.encoder.append(ShrinkageUnit(n_in, width, 2, SoftThreshold(width)))
            self.encoder.extend(
                ShrinkageUnit(width, width, 1, SoftThreshold(width)) for _ in range(3)
            )
        self.encoder.append(Norm(16))
        self.classifier = nn.Linear(16, n_classes)

    def forward(self, windows: Tensor) -> Tensor:
        return self.classifier(channel_means(self.encoder(as_map(windows))))
