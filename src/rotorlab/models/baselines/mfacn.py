"""MFACN, read as a multi-scale feature attention convolutional network."""

from torch import Tensor, nn

from rotorlab.models.baselines.multiscale import MultiScale
from rotorlab.models.convolution import as_map, channel_means
from rotorlab.models.layers import conv_block
from rotorlab.models.network import Network


class Mfacn(Network):
    """A baseline of MC-VSAttn's paper, known to us by its name alone. It settles no claim.

    A reconstruction: a stem, then three stages that each fuse kernels of 3, 5 and 7 taps by
    channel attention.
    """

    def __init__(self, n_channels: int, n_classes: int, n_samples: int) -> None:
        super().__init__()
        self.encoder = nn.Sequential(
            conv_block(n_channels, 32, 32, stride=4),
            MultiScale(32, 16, (3, 5, 7)),
            MultiScale(48, 24, (3, 5, 7)),
            MultiScale(72, 32, (3, 5, 7)),
        )
        self.classifier = nn.Linear(96, n_classes)

    def forward(self, windows: Tensor) -> Tensor:
        return self.classifier(channel_means(self.encoder(as_map(windows))))
