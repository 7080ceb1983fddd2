"""The residual shrinkage unit of DRSN and IDRSN."""

import math

from torch import Tensor, nn
from torch.nn import functional as F

from rotorlab.models import convolution
from rotorlab.models.convolution import as_tokens, from_tokens
from rotorlab.models.layers import Conv, Norm


class SoftThreshold(nn.Module):
    """Shrinks each channel towards 0 by its mean magnitude times a learnt share."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.share = nn.Sequential(
            *(nn.Linear(width, width), nn.BatchNorm1d(width), nn.ReLU()),
            *(nn.Linear(width, width), nn.Sigmoid()),
        )

    def forward(self, x: Tensor) -> Tensor:
        batch, width, _, length = x.shape
        # Several positions to the row, because torch is slow over a short last dimension.
        side_by_side = math.gcd(length, max(1, 64 // width)) if convolution.has_fast_path(x) else 1
        rows = as_tokens(x).reshape(batch, -1, side_by_side * width)
        magnitude = rows.abs()
        level = magnitude.mean(1).view(batch, -1, width).mean(1)
        threshold = (level * self.share(level)).repeat(1, side_by_side)[:, None]
        shrunk = (magnitude - threshold).relu_() * rows.detach().sign()
        return from_tokens(shrunk.reshape(batch, length, width))


class ShrinkageUnit(nn.Module):
    """Two pre-activated convolutions and a threshold, beside a shortcut without parameters."""

    def __init__(self, n_in: int, n_out: int, stride: int, threshold: nn.Module) -> None:
        super().__init__()
        self.stride, self.n_added = stride, n_out - n_in
        self.body = nn.Sequential(
            Norm(n_in), Conv(n_in, n_out, 3, stride), Norm(n_out), Conv(n_out, n_out, 3), threshold
        )

    def forward(self, x: Tensor) -> Tensor:
        shortcut = as_tokens(x)[:, :: self.stride]  # as tokens, its gradient is channels-last
        if self.n_added:
            shortcut = F.pad(shortcut, (0, self.n_added))
        return self.body(x) + from_tokens(shortcut)
