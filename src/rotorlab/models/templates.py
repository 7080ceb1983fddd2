"""A bank of matched filters, found in the training signals by shift-invariant k-means.

A given fault rings the machine in much the same way every time. Correlating with that waveform
gathers its whole energy into one peak, where a spectrum or an envelope spreads it out. Gradients
find such long waveforms very slowly, so they are averaged from aligned windows instead.
"""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from rotorlab.models import convolution

TAPS = 1024
ROUNDS = 6
WINDOWS_PER_TEMPLATE, SAMPLES_PER_CLASS = 48, 2**20  # the most that the fitting looks at


class Templates(nn.Module):
    """(batch, channels, samples) -> (batch, 2 x count): how well each template matches.

    Template k belongs to class k modulo `n_classes`, and reads one channel.
    """

    channel: Tensor

    def __init__(self, n_channels: int, n_classes: int, n_samples: int, count: int) -> None:
        super().__init__()
        self.n_classes, self.most_windows = n_classes, SAMPLES_PER_CLASS // n_samples
        self.shapes = nn.Parameter(torch.zeros(count, min(TAPS, n_samples)), requires_grad=False)
        self.register_buffer("channel", torch.arange(count) // n_classes % n_channels)

    def forward(self, windows: Tensor) -> Tensor:
        """The best match in the window, and the RMS of the best in each of its halves."""
        length, half = windows.shape[-1], windows.shape[-1] // 2
        fast = convolution.has_fast_path(windows) and not windows.requires_grad
        if fast and length.bit_count() == 1:
            from rotorlab.models import matching  # here, since Numba is slow to import

            best = matching.best_in_halves(windows, self.shapes, self.channel)
        else:
            pieces = _correlations(windows, self.shapes, self.channel)
            best = torch.cat([c[..., : 2 * half].unflatten(2, (2, half)).amax(3) for c in pieces])
        return torch.cat([best.amax(2), best.square().mean(2).sqrt()], dim=1)

    def fit(self, draw: Callable[[Tensor], Tensor], labels: Tensor) -> None:
        taps = self.shapes.shape[1]
        taper = torch.hann_window(taps, device=labels.device)[None] ** 2
        for label in range(min(self.n_classes, len(self.shapes))):
            shapes, channel = (x[label :: self.n_classes] for x in (self.shapes, self.channel))
            (own,) = (labels == label).nonzero(as_tuple=True)
            if not len(own):  # a class that only the target has
                continue
            count = max(len(shapes), min(WINDOWS_PER_TEMPLATE * len(shapes), self.most_windows))
            windows = draw(own[torch.randint(len(own), (count,), device=own.device)])
            cuts = torch.cat([windows, windows], dim=2).unfold(
                2, taps, 1
            )  # correlation wraps round
            rows, first = torch.arange(count, device=own.device), channel.new_zeros(1)
            # Each starts as one window's strongest burst.
            seeds = windows[rows[: len(shapes)], channel, None]
            burst = torch.cat(list(_correlations(seeds.square(), taper, first))).argmax(2)[:, 0]
            found = F.normalize(cuts[rows[: len(shapes)], channel, burst])
            for _ in range(ROUNDS):
                best = [c.flatten(1).argmax(1) for c in _correlations(windows, found, channel)]
                nearest, shift = torch.unravel_index(
                    torch.cat(best), (len(found), windows.shape[2])
                )
                members = F.one_hot(nearest, len(found)).float()
                found = F.normalize(0.01 * found + members.T @ cuts[rows, channel[nearest], shift])
            shapes.copy_(found)


def _correlations(windows: Tensor, shapes: Tensor, channel: Tensor) -> Iterator[Tensor]:
    """Circular correlations (windows, shapes, shifts), in pieces that fit the device's cache."""
    length = windows.shape[-1]
    filters = torch.fft.rfft(shapes, length).conj().resolve_conj()
    at_once = max(1, (2**17 if windows.is_cpu else 2**24) // (len(shapes) * length))
    for spectra in torch.fft.rfft(windows).split(at_once):
        spectra = spectra if windows.shape[1] == 1 else spectra[:, channel]
        yield torch.fft.irfft(spectra * filters, length)
