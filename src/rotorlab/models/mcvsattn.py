"""MC-VSAttn: learnable chirplets on three axes, and joint attention across two levels."""

import math
from typing import Literal

import torch
from torch import Tensor, nn

from rotorlab.models import convolution
from rotorlab.models.attention import bottleneck
from rotorlab.models.convolution import as_map, as_tokens, convolve
from rotorlab.models.layers import Conv, Norm, Size, conv_block
from rotorlab.models.network import Network

TAPS, STRIDE = 63, 4
FLOOR = 1e-6  # under a magnitude's root, whose gradient would be NaN at silence
MAX_ALPHA = 0.005  # cycles per sample squared: a sweep of 0.3 cycles a sample over the kernel


class Chirplets(nn.Module):
    """Eq. 3-4: the magnitude of each axis under each chirplet, (batch, axes x count, 1, length)."""

    time: Tensor

    def __init__(self, count: int) -> None:
        super().__init__()
        self.f0 = nn.Parameter(torch.linspace(0.03, 0.45, count))  # cycles per sample
        self.chirp = nn.Parameter(torch.zeros(count))  # alpha = MAX_ALPHA tanh(chirp)
        self.log_sigma = nn.Parameter(torch.full((count,), math.log(TAPS // 2 / 2)))
        self.register_buffer("time", torch.arange(TAPS).float() - TAPS // 2, persistent=False)

    def kernels(self) -> Tensor:
        """(2, count, taps): the cosine parts, then the sine parts."""
        f0, alpha = self.f0.clamp(0, 0.5)[:, None], MAX_ALPHA * self.chirp.tanh()[:, None]
        phase = 2 * math.pi * (alpha / 2 * self.time**2 + f0 * self.time)
        window = torch.exp(-(self.time**2) / (2 * self.log_sigma.exp()[:, None] ** 2))
        return window * torch.stack([phase.cos(), phase.sin()])

    def forward(self, x: Tensor) -> Tensor:
        batch, n_axes, _, length = x.shape
        axes = as_map(x.reshape(batch * n_axes, 1, length))
        parts = convolve(axes, self.kernels().reshape(-1, 1, 1, TAPS), None, STRIDE, TAPS // 2)
        if convolution.has_fast_path(x) and len(self.f0) >= 16:
            from rotorlab.models.magnitude import Magnitude  # here, since Numba is slow to import

            return Magnitude.apply(parts, n_axes, FLOOR)
        cosine, sine = as_tokens(parts).square().chunk(2, dim=-1)
        magnitude = (cosine + sine + FLOOR).sqrt().unflatten(0, (batch, n_axes))
        return as_map(magnitude.transpose(1, 2).flatten(2).mT)


class ChannelGate(nn.Module):
    """att_c: eq. 2, then pooled into one weight per channel. Takes (batch, positions, channels)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.strength = nn.Parameter(torch.zeros(()))  # lambda
        self.excite = bottleneck(width)

    def mix(self, x: Tensor) -> Tensor:
        return self.strength * (x @ (x.mT @ x).softmax(-1).mT) + x

    def forward(self, x: Tensor) -> Tensor:
        x = self.mix(x)
        pooled = self.excite(x.mean(1, keepdim=True)) + self.excite(x.amax(1, keepdim=True))
        return pooled.sigmoid()


class SpatialGate(nn.Module):
    """att_s: eq. 1, with values of width 1, as one weight per position."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query, self.key = nn.Linear(width, width // 8), nn.Linear(width, width // 8)
        self.value = nn.Linear(width, 1)

    def forward(self, x: Tensor) -> Tensor:
        scores = self.query(x) @ self.key(x).mT / math.sqrt(self.key.out_features)
        values = self.value(x)
        return (scores.softmax(-1) @ values + values).sigmoid()


class JointAttention(nn.Module):
    """Eq. 5-7. A gate that is left out is 1, so without both this is low + high."""

    def __init__(self, width: int, channel: bool, spatial: bool) -> None:
        super().__init__()
        self.channel_gate = ChannelGate(width) if channel else lambda _: 1
        self.spatial_gate = SpatialGate(width) if spatial else lambda _: 1

    def forward(self, low: Tensor, high: Tensor) -> Tensor:
        both = low + high
        new_high, new_low = high * self.channel_gate(both), low * self.spatial_gate(both)
        return new_high * self.spatial_gate(low + new_high) + new_low * self.channel_gate(
            new_low + high
        )


class McVsAttn(Network):
    """From "A Fault Diagnosis Method for Gas Turbine Rolling Bearings with Variable Speed Based on
    Dynamic Time-Varying Response and Joint Attention Mechanism".

    The paper gives no layer's size. Our choices follow the chirplet layer of TFN (Chen et al.,
    "TFN: an interpretable neural network with time-frequency transform embedded"):
    - 32 chirplets of 63 taps, with f0 spread over 0.03-0.45 cycles a sample, sigma at a quarter of
      the length and alpha at 0. The axes share them. Their magnitude is smooth, so the stride is 4.
    - Then widths of 16, 32, 64 and 128. The low level is the second block's output, projected to
      the shape of the high level, which is the fourth's.
    - Eq. 5-7 multiply by the attentions, so each ends in a sigmoid.
    - The "fixed-window temporal module" of ablation E is `first_layer="frozen"`.
    """

    def __init__(
        self,
        n_channels: int,
        n_classes: int,
        n_samples: int,
        *,
        first_layer: Literal["chirplet", "plain", "frozen"] = "chirplet",
        channel_attention: bool = True,
        spatial_attention: bool = True,
        n_chirplets: Size = 32,
    ) -> None:
        super().__init__()
        width = n_channels * n_chirplets
        self.first_layer: nn.Module
        if first_layer == "plain":
            self.first_layer = conv_block(n_channels, width, TAPS, STRIDE, pool=1)
        else:
            self.first_layer = Chirplets(n_chirplets).requires_grad_(first_layer == "chirplet")
        self.low_level = nn.Sequential(
            Norm(width, relu=False), conv_block(width, 16, 3), conv_block(16, 32, 3)
        )
        self.high_level = nn.Sequential(conv_block(32, 64, 3), conv_block(64, 128, 3))
        self.project_low = nn.Sequential(Conv(32, 128, 4, stride=4), Norm(128, relu=False))
        self.joint_attention = JointAttention(128, channel_attention, spatial_attention)
        self.classifier = nn.Linear(128, n_classes)

    def forward(self, windows: Tensor) -> Tensor:
        low = self.low_level(self.first_layer(as_map(windows)))
        fused = self.joint_attention(
            as_tokens(self.project_low(low)), as_tokens(self.high_level(low))
        )
        return self.classifier(fused.mean(1))

    def inspect(self, *inputs: Tensor) -> dict[str, Tensor]:
        """The chirplets' kernels before and after training, (2, 2, count, taps)."""
        if not isinstance(self.first_layer, Chirplets):
            return {}
        before = Chirplets(len(self.first_layer.f0)).kernels()
        return {"chirplets": torch.stack([before, self.first_layer.kernels().cpu()])}
