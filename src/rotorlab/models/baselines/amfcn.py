"""AMFCN: an adaptive multi-scale fully convolutional network."""

from torch import Tensor, nn

from rotorlab.models.baselines.multiscale import MultiScale
from rotorlab.models.convolution import as_map
from rotorlab.models.layers import Conv, Share, conv_block
from rotorlab.models.network import Network


class Amfcn(Network):
    """Li et al., Measurement 216, 112993, 2023, reconstructed from the prose of DIDAM's paper.

    That names four traits. Random sampling: dropout on the input. Large kernels at several scales:
    32, 64 and 128 taps side by side, weighed by attention. Fully convolutional: a 1x1 convolution
    on the global mean gives the logits. The sizes are ours.
    """

    def __init__(
        self, n_channels: int, n_classes: int, n_samples: int, *, dropped: Share = 0.1
    ) -> None:
        super().__init__()
        self.sampling = nn.Dropout(dropped)
        self.encoder = nn.Sequential(
            MultiScale(n_channels, 16, (32, 64, 128), stride=4),
            conv_block(48, 32, 5),
            conv_block(32, 64, 5),
            conv_block(64, 64, 5),
        )
        self.classifier = Conv(64, n_classes, 1, bias=True)

    def forward(self, windows: Tensor) -> Tensor:
        features = self.encoder(as_map(self.sampling(windows)))
        return self.classifier(features.mean(3, keepdim=True)).flatten(1)
