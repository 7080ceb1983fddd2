"""Attention blocks that several models share."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from rotorlab.models import convolution
from rotorlab.models.convolution import channel_means

HEADS = 4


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
        return x * self.excite(channel_means(x)).sigmoid()[:, :, None, None]


class EncoderLayer(nn.TransformerEncoderLayer):
    """torch's layer, but on a CPU it attends in float32, whose gradient is nine times as fast."""

    def __init__(self, width: int) -> None:
        super().__init__(width, HEADS, 2 * width, dropout=0.0, batch_first=True, norm_first=True)

    def forward(self, x: Tensor) -> Tensor:  # type: ignore[override]
        if not convolution.has_fast_path(x):
            return super().forward(x)
        attention = self.self_attn
        parts = F.linear(self.norm1(x), attention.in_proj_weight, attention.in_proj_bias).float()
        query, key, value = parts.unflatten(2, (3, HEADS, -1)).transpose(1, 3).unbind(2)
        with torch.autocast("cpu", enabled=False):
            heads = F.scaled_dot_product_attention(query, key, value)
        x = x + attention.out_proj(heads.transpose(1, 2).flatten(2))
        return x + self.linear2(self.linear1(self.norm2(x)).relu())


class TokenEncoder(nn.Module):
    """A two-layer, four-head transformer: (batch, tokens, width) -> the mean token."""

    def __init__(self, n_tokens: int, width: int) -> None:
        super().__init__()
        self.positions = nn.Parameter(0.02 * torch.randn(n_tokens, width))
        self.layers = nn.Sequential(EncoderLayer(width), EncoderLayer(width), nn.LayerNorm(width))

    def forward(self, tokens: Tensor) -> Tensor:
        return self.layers(tokens + self.positions).mean(1)
