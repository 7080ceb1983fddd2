"""Convolutions for local patterns, and a transformer across them."""

from torch import Tensor, nn

from rotorlab.models.attention import TokenEncoder
from rotorlab.models.convolution import as_map, as_tokens
from rotorlab.models.layers import conv_block, output_shape
from rotorlab.models.network import Network


class CnnTransformer(Network):
    """The "CNN-Transformer" baseline of MC-VSAttn's paper, of which we found no description.

    A reconstruction: three convolution blocks give two encoder layers a token per 32 samples.
    """

    def __init__(self, n_channels: int, n_classes: int, n_samples: int) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            conv_block(n_channels, 32, 32, stride=4), conv_block(32, 64, 3), conv_block(64, 64, 3)
        )
        width, _, n_tokens = output_shape(self.stem, n_channels, 1, n_samples)
        self.encoder = TokenEncoder(n_tokens, width)
        self.classifier = nn.Linear(width, n_classes)

    def forward(self, windows: Tensor) -> Tensor:
        return self.classifier(self.encoder(as_tokens(self.stem(as_map(windows)))))
