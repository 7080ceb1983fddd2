"""Attention blocks that several models share."""

import torch
from torch import Tensor, nn


def bottleneck(width: int, reduction: int = 8) -> nn.Sequential:
    """The two layers that turn channel statistics into channel scores."""
    hidden = max(1, width // reduction)
    return nn.Sequential(nn.Linear(width, hidden), nn.ReLU(), nn.Linear(hidden, width))


class SqueezeExcite(nn.Module):
    """Scales each channel of a feature map by a weight computed from all channels' means."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.excite = bottleneck(width)

    def forward(self, x: Tensor) -> Tensor:
        return x * self.excite(x.mean((2, 3))).sigmoid()[:, :, None, None]


class TokenEncoder(nn.Module):
    """A two-layer, four-head transformer: (batch, tokens, width) -> the mean token."""

    def __init__(self, n_tokens: int, width: int) -> None:
        super().__init__()
        self.positions = nn.Parameter(0.02 * torch.randn(n_tokens, width))
        layers = (
            nn.TransformerEncoderLayer(
                width, 4, 2 * width, dropout=0.0, batch_first=True, norm_first=True
            )
            for _ in range(2)
        )
        self.layers = nn.Sequential(*layers, nn.LayerNorm(width))

    def forward(self, tokens: Tensor) -> Tensor:
        return self.layers(tokens + self.positions).mean(1)
