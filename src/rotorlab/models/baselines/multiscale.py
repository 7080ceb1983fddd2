"""Parallel kernels of several lengths, weighed by attention."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from rotorlab.models.attention import SqueezeExcite
from rotorlab.models.layers import conv_block


class MultiScale(nn.Module):
    """One convolution block per kernel length, each `width` wide, stacked along channels."""

    def __init__(self, n_in: int, width: int, taps: Sequence[int], stride: int = 1) -> None:
        super().__init__()
        self.scales = nn.ModuleList(conv_block(n_in, width, size, stride) for size in taps)
        self.attention = SqueezeExcite(width * len(taps))

    def forward(self, x: Tensor) -> Tensor:
        return self.attention(torch.cat([scale(x) for scale in self.scales], dim=1))
