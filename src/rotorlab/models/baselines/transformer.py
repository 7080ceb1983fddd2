"""A transformer on patches of the waveform."""

from torch import Tensor, nn

from rotorlab.models.attention import TokenEncoder
from rotorlab.models.convolution import as_map, as_tokens
from rotorlab.models.layers import Conv, Share, output_shape
from rotorlab.models.network import Network


class Transformer(Network):
    """The "transformer" baseline of MSDCAN's paper, which does not describe it.

    A reconstruction: patches of 64 samples, overlapping by half, are embedded linearly in 128
    values. Two encoder layers follow, and the dropout of its Table 2 on the mean token.
    """

    def __init__(
        self, n_channels: int, n_classes: int, n_samples: int, *, dropout: Share = 0.3
    ) -> None:
        super().__init__()
        self.patches = Conv(n_channels, 128, 64, stride=32, bias=True)
        *_, n_tokens = output_shape(self.patches, n_channels, 1, n_samples)
        self.encoder = TokenEncoder(n_tokens, 128)
        self.dropout = nn.Dropout(dropout)
        self.classifier = nn.Linear(128, n_classes)

    def forward(self, windows: Tensor) -> Tensor:
        return self.classifier(self.dropout(self.encoder(as_tokens(self.patches(as_map(windows))))))
