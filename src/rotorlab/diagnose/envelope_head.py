"""A linear model of the envelope spectrum, which a fitted model has beside its network.

A network knows each training bearing by its spectrum's shape, and a new bearing has another.
The rate of the impacts stays the same.
"""

import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor, nn
from torch.nn import functional as F

N_FRAMES, N_BINS, FLOOR_BINS = 256, 48, 9  # the bins reach about 600 Hz


def above_trend(levels: Tensor, width: int) -> Tensor:
    """Each row of (rows, bins), less its moving average."""
    return levels - F.avg_pool1d(F.pad(levels[None], (width // 2,) * 2, "replicate"), width, 1)[0]


def _power(signal: Tensor, size: int) -> Tensor:
    place = (torch.arange(signal.shape[-1]) + 0.5) / signal.shape[-1]
    spectrum = torch.fft.rfft(signal * (torch.pi * place).sin().square(), size)
    return spectrum.real.square() + spectrum.imag.square()


def envelope_peaks(windows: Tensor) -> Tensor:
    """One recording's (count, 1, length) -> (N_BINS,), as the mean over a spectrogram's rows."""
    hop = windows.shape[-1] // N_FRAMES
    envelopes = _power(windows[:, 0].unfold(1, 4 * hop, hop), 4 * hop).sqrt().transpose(1, 2)
    power = _power(envelopes / (envelopes.mean(2, keepdim=True) + 1e-6) - 1, N_FRAMES).mean(0)
    return above_trend((power[:, :N_BINS] + 1e-6).log(), FLOOR_BINS).clamp(min=0).mean(0)


def fit_head(peaks: Tensor, labels: list[int]) -> nn.Linear:
    found = LogisticRegression(class_weight="balanced", max_iter=1000).fit(peaks.numpy(), labels)
    head = nn.utils.skip_init(nn.Linear, N_BINS, max(labels) + 1).requires_grad_(False)
    # With two labels, scikit-learn gives only the second one's logit.
    head.weight.zero_()[-len(found.coef_) :] = torch.as_tensor(found.coef_)
    head.bias.zero_()[-len(found.coef_) :] = torch.as_tensor(found.intercept_)
    return head
