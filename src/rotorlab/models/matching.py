"""Each template's best match on a CPU, by an FFT that works on 32 templates at once.

Two real correlations share one complex transform, as its real and its imaginary part. They are
never written out, which makes this several times as fast as `torch.fft`.
"""

import math
from typing import Any

import numpy as np
import torch
from numpy import ndarray as Array
from torch import Tensor
from torch.nn import functional as F

from rotorlab.models.vectors import SIZE, compiled, full, if_at_most, load, store

ROW = 2 * SIZE  # one complex vector: its real parts, then its imaginary parts


@compiled
def _put_product(z: Array, at: int, real: Any, imaginary: Any, factor: complex) -> None:
    a, b = full(factor.real), full(factor.imag)
    store(z, at, real * a - imaginary * b)
    store(z, at + SIZE, real * b + imaginary * a)


@compiled
def _best(spectra: Array, filters: Array, turns: Array, z: Array, out: Array) -> None:
    """The inverse FFT of each spectrum times the filters, by decimation in frequency.

    It ends in bit-reversed order, so the first half of the shifts is in the even rows of `z`.
    """
    length = spectra.shape[1]
    for n in range(len(spectra)):
        for i in range(length):
            at = i * ROW
            _put_product(z, at, load(filters, at), load(filters, at + SIZE), spectra[n, i])
        for start in range(0, length, 2):  # depth first, so that small blocks stay in the cache
            span = start & -start if start else length
            while span > 1:
                span, step = span // 2, length // span
                for k in range(span):
                    low, high = (start + k) * ROW, (start + k + span) * ROW
                    a, b = load(z, low), load(z, low + SIZE)
                    c, d = load(z, high), load(z, high + SIZE)
                    store(z, low, a + c)
                    store(z, low + SIZE, b + d)
                    _put_product(z, high, a - c, b - d, turns[k * step])
        for column in range(0, 2 * ROW, SIZE):
            best = load(z, column)
            for at in range(column, length * ROW, 2 * ROW):
                best = if_at_most(load(z, at), best, best, load(z, at))
            store(out, n * 2 * ROW + column, best)


def best_in_halves(windows: Tensor, shapes: Tensor, channel: Tensor) -> Tensor:
    """(windows, shapes, 2). The windows' length must be a power of two."""
    batch, _, length = windows.shape
    turns = np.exp(2j * math.pi * np.arange(length // 2) / length).astype(np.complex64)
    best = torch.empty(batch, len(shapes), 2)
    z, out = torch.empty(length, ROW), torch.empty(batch, 2, ROW)
    for index in channel.unique():
        spectra = torch.fft.fft(windows[:, index]).numpy()
        for chosen in (channel == index).nonzero()[:, 0].split(ROW):
            first, second = F.pad(shapes[chosen], (0, 0, 0, ROW - len(chosen))).chunk(2)
            # The inverse transform of a real shape is its conjugate spectrum, over the length.
            packed = torch.fft.ifft(torch.complex(first, second), length).T
            filters = torch.cat([packed.real, packed.imag], dim=1).contiguous()
            _best(spectra, filters.numpy(), turns, z.numpy(), out.numpy())
            best[:, chosen] = out.mT[:, : len(chosen)]
    return best
