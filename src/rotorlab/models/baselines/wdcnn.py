"""WDCNN: a deep convolutional network with a wide first kernel."""

from torch import Tensor, nn

from rotorlab.models.convolution import as_map
from rotorlab.models.layers import conv_block, output_shape
from rotorlab.models.network import Network


class Wdcnn(Network):
    """Zhang et al., Sensors 17(2), 425, 2017.

    16 kernels of 64 taps at stride 16, then 32, 64, 64 and 64 kernels of 3, each with batch
    normalisation and pooling by 2, then 100 hidden units.

    Our choices: every convolution is padded, so that windows of 1024 points suffice; and no
    AdaBN, which would take statistics from the test set.
    """

    def __init__(self, n_channels: int, n_classes: int, n_samples: int) -> None:
        super().__init__()
        self.encoder = nn.Sequential(
            conv_block(n_channels, 16, 64, stride=16),
            conv_block(16, 32, 3),
            conv_block(32, 64, 3),
            conv_block(64, 64, 3),
            conv_block(64, 64, 3),
            nn.Flatten(),
        )
        (n_features,) = output_shape(self.encoder, n_channels, 1, n_samples)
        self.hidden = nn.Sequential(nn.Linear(n_features, 100), nn.BatchNorm1d(100), nn.ReLU())
        self.classifier = nn.Linear(100, n_classes)

    def forward(self, windows: Tensor) -> Tensor:
        return self.classifier(self.hidden(self.encoder(as_map(windows))))
