"""Mel-CNN: a 2-D network on the Mel spectrogram of a signal denoised by VMD."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn

from rotorlab.dsp.vmd import vmd
from rotorlab.models.network import Network

FRAME, N_MELS = 128, 32
NOMINAL_NYQUIST_HZ = 6000


def mel_filters() -> Tensor:
    """Triangular filters (mels, bins), evenly spaced on the Mel scale."""
    top = math.log1p(NOMINAL_NYQUIST_HZ / 700)
    centres = torch.linspace(0, top, N_MELS + 2).expm1() * 700 / NOMINAL_NYQUIST_HZ
    low, middle, high = (centres[k : k + N_MELS, None] for k in range(3))
    bins = torch.linspace(0, 1, FRAME // 2 + 1)
    return torch.minimum((bins - low) / (middle - low), (high - bins) / (high - middle)).relu()


class MelCnn(Network):
    """Shan et al., Measurement 207, 112408, 2023, reconstructed from a description in prose.

    Our choices: the sum of four variational modes; frames of 128 samples that overlap by half; 32
    Mel bands, laid out as at 12 kHz since a model is not told the rate; three 3x3 blocks.
    """

    filters: Tensor
    taper: Tensor

    def __init__(self, n_channels: int, n_classes: int, n_samples: int) -> None:
        super().__init__()
        self.register_buffer("filters", mel_filters(), persistent=False)
        self.register_buffer("taper", torch.hann_window(FRAME), persistent=False)
        self.encoder = nn.Sequential(nn.BatchNorm2d(n_channels))
        for n_in, n_out in pairwise((n_channels, 16, 32, 64)):
            self.encoder.append(nn.Conv2d(n_in, n_out, 3, padding=1, bias=False))
            self.encoder.extend([nn.BatchNorm2d(n_out), nn.MaxPool2d(2, ceil_mode=True), nn.ReLU()])
        self.encoder.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.hidden = nn.Sequential(nn.Flatten(), nn.Linear(64 * N_MELS // 8, 64), nn.ReLU())
        self.classifier = nn.Linear(64, n_classes)

    def prepare(self, windows: Tensor) -> tuple[Tensor, ...]:
        """(batch, channels, frames, mels)"""
        frames = vmd(windows).sum(-2).unfold(-1, FRAME, FRAME // 2) * self.taper
        return ((torch.fft.rfft(frames).abs().square() @ self.filters.T + 1).log(),)

    def forward(self, spectrograms: Tensor) -> Tensor:
        features = self.encoder(spectrograms.to(memory_format=torch.channels_last))
        return self.classifier(self.hidden(features.mean(2)))
