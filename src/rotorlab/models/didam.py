"""DIDAM with NALF: a waveform branch and a spectrum branch, fused by attention."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from rotorlab.data.windows.noise import standardise
from rotorlab.models.attention import bottleneck
from rotorlab.models.convolution import as_map, as_tokens
from rotorlab.models.layers import Share, Size, Taps, Weight, conv_block, output_shape
from rotorlab.models.network import Network


class ChannelAttention(nn.Module):
    """Squeeze-and-excitation on each channel's mean plus its deviation (eq. 6-8, 10 and 11)."""

    def __init__(self, width: int, reduction: int = 8) -> None:
        super().__init__()
        self.excite = bottleneck(width, reduction)

    def weights(self, x: Tensor) -> Tensor:
        """(batch, positions, channels) -> (batch, 1, channels)"""
        mean = x.mean(1, keepdim=True)
        # Without the constant, a dead channel would have an infinite gradient.
        deviation = ((x - mean).square().mean(1, keepdim=True) + 1e-8).sqrt()
        return self.excite(mean + deviation).sigmoid()

    def forward(self, x: Tensor) -> Tensor:
        return x * self.weights(x)


class SpatialAttention(nn.Module):
    """x + softmax(Q G^T) K, where Q, G and K are 1x1 convolutions of x (eq. 12-14)."""

    def __init__(self, width: int, reduction: int = 8) -> None:
        super().__init__()
        self.q = nn.Linear(width, max(1, width // reduction))
        self.g = nn.Linear(width, max(1, width // reduction))
        self.k = nn.Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        """(batch, positions, channels) -> the same"""
        return x + (self.q(x) @ self.g(x).mT).softmax(-1) @ self.k(x)


def noise_aware_loss(
    logits: Tensor, labels: Tensor, progress: Tensor, low_weight: float, high_weight: float
) -> dict[str, Tensor]:
    """NALF (eq. 15-17): cross-entropy, weighted low where the true class beats a threshold.

    The threshold rises linearly with `progress`, from 1/N for N classes to 1.
    """
    chance = 1 / logits.shape[1]
    threshold = chance + (1 - chance) * progress
    losses = F.cross_entropy(logits, labels, reduction="none")
    hard = ((-losses.detach()).exp() <= threshold).float()
    weights = low_weight + (high_weight - low_weight) * hard
    return {"loss": (weights * losses).mean(), "threshold": threshold, "hard_share": hard.mean()}


class Didam(Network):
    """Cao and Zhang, PLoS One 20(6), 2025, doi 10.1371/journal.pone.0326666.

    The waveform and its FFT magnitude are standardised separately, and each passes five blocks of
    convolution and pooling. Channel and spatial attention (DIDAM) fuse them, and NALF is the loss.

    Our choices, since our copy of the paper lacks its Table 1 and its equations:
    - Widths of 16, 32, 32, 64 and 64, with batch normalisation. First kernels of 64 taps at stride
      2 (time) and of 15 taps (frequency), then 3. These were chosen on validation data.
    - The branches are stacked along channels. Both attentions reduce the width by 8.
    - The fused map is flattened into 64 hidden units.
    - NALF's threshold rises linearly from 1/N to 1. Its weights are those of the focal loss, which
      the paper cites for them.
    """

    def __init__(
        self,
        n_channels: int,
        n_classes: int,
        n_samples: int,
        *,
        attention: bool = True,
        nalf: bool = True,
        low_weight: Weight = 0.25,
        high_weight: Weight = 0.75,
        width: Size = 16,
        taps: Taps = 3,
        dropout: Share = 0.0,
    ) -> None:
        super().__init__()
        self.nalf_weights = (low_weight, high_weight) if nalf else None
        widths = (width, 2 * width, 2 * width, 4 * width, 4 * width)
        # The stride halves the waveform to the spectrum's length.
        self.time_branch, self.frequency_branch = (
            nn.Sequential(
                conv_block(n_channels, width, first_taps, stride),
                *(conv_block(n_in, n_out, taps) for n_in, n_out in pairwise(widths)),
            )
            for first_taps, stride in ((64, 2), (15, 1))
        )
        *_, length = output_shape(self.time_branch, n_channels, 1, n_samples)
        fused = 2 * widths[-1]
        self.channel_attention = ChannelAttention(fused) if attention else nn.Identity()
        self.spatial_attention = SpatialAttention(fused) if attention else nn.Identity()
        self.hidden = nn.Sequential(
            nn.Flatten(), nn.Dropout(dropout), nn.Linear(fused * length, 64), nn.ReLU()
        )
        self.classifier = nn.Linear(64, n_classes)

    def prepare(self, windows: Tensor) -> tuple[Tensor, ...]:
        # The first bin is dropped: a standardised window has no mean.
        return windows, standardise(torch.fft.rfft(windows)[..., 1:].abs())

    def encode(self, windows: Tensor, spectra: Tensor) -> Tensor:
        """(batch, positions, channels), with the time branch's channels first."""
        time = as_tokens(self.time_branch(as_map(windows)))
        frequency = as_tokens(self.frequency_branch(as_map(spectra)))
        return torch.cat([time, frequency], dim=-1)

    def forward(self, windows: Tensor, spectra: Tensor) -> Tensor:
        fused = self.spatial_attention(self.channel_attention(self.encode(windows, spectra)))
        return self.classifier(self.hidden(fused))

    def objective(self, logits: Tensor, labels: Tensor, progress: Tensor) -> dict[str, Tensor]:
        if self.nalf_weights is None:
            return super().objective(logits, labels, progress)
        return noise_aware_loss(logits, labels, progress, *self.nalf_weights)

    def inspect(self, *inputs: Tensor) -> dict[str, Tensor]:
        """The mean channel weight of the time and the frequency branch, (windows, 2)."""
        if not isinstance(self.channel_attention, ChannelAttention):
            return {}
        weights = self.channel_attention.weights(self.encode(*inputs))
        return {"domain_weights": weights.reshape(len(weights), 2, -1).mean(-1)}
