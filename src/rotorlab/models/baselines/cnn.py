"""A plain convolutional network."""

from torch import Tensor, nn

from rotorlab.models.convolution import as_map, channel_means
from rotorlab.models.layers import Share, conv_block
from rotorlab.models.network import Network


class Cnn(Network):
    """The "CNN" baseline of MSDCAN's and MC-VSAttn's papers, neither of which describes it.

    A reconstruction: four blocks of convolution and pooling, a global mean, and one hidden layer
    with the dropout of MSDCAN's Table 2.
    """

    def __init__(
        self, n_channels: int, n_classes: int, n_samples: int, *, dropout: Share = 0.3
    ) -> None:
        super().__init__()
        self.encoder = nn.Sequential(
            conv_block(n_channels, 32, 16, stride=2, pool=4),
            conv_block(32, 64, 3),
            conv_block(64, 64, 3),
            conv_block(64, 128, 3),
        )
        self.hidden = nn.Sequential(
            nn.Linear(128, 256), nn.BatchNorm1d(256), nn.ReLU(), nn.Dropout(dropout)
        )
        self.classifier = nn.Linear(256, n_classes)

    def forward(self, windows: Tensor) -> Tensor:
        return self.classifier(self.hidden(channel_means(self.encoder(as_map(windows)))))
