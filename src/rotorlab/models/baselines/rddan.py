"""RDDAN, read as a residual dilated network with dual attention."""

import torch
from torch import Tensor, nn

from rotorlab.models.attention import SqueezeExcite
from rotorlab.models.convolution import as_map, as_tokens, channel_means, from_tokens
from rotorlab.models.layers import Conv, MaxPool, Norm, conv_block
from rotorlab.models.network import Network


class DualAttentionBlock(nn.Module):
    """A dilated residual block, gated first by channel and then by position."""

    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            *(Conv(width, width, 3, dilation=dilation), Norm(width)),
            *(Conv(width, width, 3), Norm(width, relu=False), SqueezeExcite(width)),
        )
        self.position_gate = nn.Sequential(Conv(2, 1, 7, bias=True), nn.Sigmoid())

    def forward(self, x: Tensor) -> Tensor:
        y = self.body(x)
        tokens = as_tokens(y)
        summary = from_tokens(torch.stack([tokens.mean(2), tokens.amax(2)], dim=2))
        gated = tokens * as_tokens(self.position_gate(summary))
        return (x + from_tokens(gated)).relu_()


class Rddan(Network):
    """Shi et al., Measurement Science and Technology 34(2), 025003, 2022.

    Its title, which is all that we know, does not even spell out the name. It settles no claim.
    A reconstruction: a wide first kernel, then three blocks with dilations of 1, 2 and 4.
    """

    def __init__(self, n_channels: int, n_classes: int, n_samples: int) -> None:
        super().__init__()
        self.encoder = nn.Sequential(conv_block(n_channels, 32, 64, stride=2, pool=4))
        for dilation in (1, 2, 4):
            self.encoder.extend([DualAttentionBlock(32, dilation), MaxPool()])
        self.encoder.append(conv_block(32, 64, 3, pool=1))
        self.classifier = nn.Linear(64, n_classes)

    def forward(self, windows: Tensor) -> Tensor:
        return self.classifier(channel_means(self.encoder(as_map(windows))))
