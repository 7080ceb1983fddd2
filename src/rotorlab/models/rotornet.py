"""RotorNet: three views of a window, each suited to one thing that survives heavy noise."""

import math
from collections.abc import Callable
from typing import Annotated

import torch
from annotated_types import Interval
from torch import Tensor, nn
from torch.nn import functional as F

from rotorlab.errors import RotorlabError
from rotorlab.models.convolution import from_tokens
from rotorlab.models.layers import Conv, Norm, Size
from rotorlab.models.network import Network
from rotorlab.models.templates import Templates

TAPS, STRIDE = 48, 12
MAX_BANDS = 64  # over all channels
MAX_BINS = 1025  # of the spectrum, over all channels
SPECTRUM_SIZE, MATCH_SIZE = 48, 96


class Gabor(nn.Module):
    """The log power of each channel in learnt bands, as a map of channels x count features."""

    time: Tensor

    def __init__(self, count: int) -> None:
        super().__init__()
        self.radians = nn.Parameter((torch.arange(count) + 0.5) * math.pi / count)  # a sample
        self.log_width = nn.Parameter(torch.full((count,), math.log(6)))  # in samples
        self.register_buffer("time", torch.arange(TAPS) - (TAPS - 1) / 2, persistent=False)

    def forward(self, windows: Tensor) -> Tensor:
        bell = F.normalize(torch.exp(-0.5 * (self.time / self.log_width.exp()[:, None]) ** 2))
        phase = self.radians[:, None] * self.time
        frames = F.pad(windows, ((TAPS - STRIDE) // 2,) * 2).unfold(2, TAPS, STRIDE)
        frames = frames.transpose(1, 2).contiguous()  # (batch, positions, channels, taps)
        cosine, sine = (frames @ (bell * wave).T for wave in (phase.cos(), phase.sin()))
        return from_tokens((cosine.square() + sine.square() + 1).log().flatten(2))


class Bursts(nn.Module):
    """When and in which bands the power rises: (batch, channels, samples) -> (batch, 2 x width)."""

    def __init__(self, n_channels: int, bands: int, width: int) -> None:
        super().__init__()
        bands = max(1, min(bands, MAX_BANDS // n_channels))
        self.gabor = Gabor(bands)
        self.blocks = nn.Sequential(
            *(Norm(n_channels * bands, relu=False), Conv(n_channels * bands, width, 5, 2)),
            *(Norm(width), Conv(width, width, 5, 2)),
            *(Norm(width), Conv(width, width, 5, dilation=2), Norm(width)),
        )

    def forward(self, windows: Tensor) -> Tensor:
        features = self.blocks(self.gabor(windows))
        return torch.cat([features.mean((2, 3)), features.amax((2, 3))], dim=1)


class LogSpectrum(nn.Module):
    """The periodogram with no taper, which would discard signal, padded to twice the length.

    The floor of 4 keeps the logarithm from magnifying bins that hold only noise.
    """

    def __init__(self, n_channels: int, n_samples: int) -> None:
        super().__init__()
        self.merged = math.ceil(n_channels * n_samples / MAX_BINS)  # neighbouring bins, into one
        self.size = n_channels * n_samples // self.merged

    def forward(self, windows: Tensor) -> Tensor:
        length = windows.shape[-1]
        spectrum = torch.fft.rfft(windows, 2 * length)[..., 1:]
        power = (spectrum.real.square() + spectrum.imag.square()).flatten(1) / length
        return (F.avg_pool1d(power[:, None], self.merged)[:, 0] + 4).log()


def _dense(source: nn.Module, n_in: int, n_out: int) -> nn.Sequential:
    linear = nn.Linear(n_in, n_out, bias=False)
    return nn.Sequential(source, nn.BatchNorm1d(n_in), linear, nn.BatchNorm1d(n_out), nn.ReLU())


class RotorNet(Network):
    """The project's own network. Its size hardly depends on the channels or the window's length.

    Steady tones show in the `spectrum`, trains of impacts in `bursts` of band power, and waveforms
    that repeat in their match with `templates`. One linear layer weighs all three.
    """

    def __init__(
        self,
        n_channels: int,
        n_classes: int,
        n_samples: int,
        *,
        spectrum: bool = True,
        bursts: bool = True,
        templates: Annotated[int, Interval(ge=0, le=1024)] = 96,
        bands: Size = 16,
        width: Size = 32,
    ) -> None:
        super().__init__()
        self.views = nn.ModuleDict()
        if spectrum:
            bins = LogSpectrum(n_channels, n_samples)
            self.views["spectrum"] = _dense(bins, bins.size, SPECTRUM_SIZE).append(nn.Dropout(0.1))
        if bursts:
            self.views["bursts"] = Bursts(n_channels, bands, width)
        if templates:
            bank = Templates(n_channels, n_classes, n_samples, templates)
            self.views["templates"] = _dense(bank, 2 * templates, MATCH_SIZE)
        if not self.views:
            raise RotorlabError("rotornet needs one of spectrum, bursts and templates")
        size = spectrum * SPECTRUM_SIZE + bursts * 2 * width + bool(templates) * MATCH_SIZE
        self.classifier = nn.Linear(size, n_classes)

    def learn_waveforms(self, draw: Callable[[Tensor], Tensor], labels: Tensor) -> None:
        for bank in self.modules():
            if isinstance(bank, Templates):
                bank.fit(draw, labels)

    def forward(self, windows: Tensor) -> Tensor:
        return self.classifier(torch.cat([view(windows) for view in self.views.values()], dim=1))
