"""The magnitudes of MC-VSAttn's chirplets on a CPU, in one pass over their largest feature map."""

from typing import Any

import torch
from numpy import ndarray as Array
from torch import Tensor

from rotorlab.models.kernels import empty, map_of, rows_of
from rotorlab.models.vectors import SIZE, compiled, full, load, sqrt, store


@compiled
def _magnitudes(parts: Array, floor: float, y: Array, out: Array | None) -> None:
    """Writes the magnitudes to `y`. Given `out`, it turns their gradient `y` into the parts'."""
    batch, length, width = y.shape
    count, n_axes = parts.shape[2] // 2, len(parts) // batch
    for signal in range(len(parts)):
        for c in range(0, count, SIZE):
            c = min(c, count - SIZE)
            first = signal // n_axes * length * width + signal % n_axes * count + c
            for i in range(length):
                at = (signal * length + i) * 2 * count + c
                cosine, sine = load(parts, at), load(parts, at + count)
                magnitude = sqrt(cosine * cosine + sine * sine + full(floor))
                if out is None:
                    store(y, first + i * width, magnitude)
                else:
                    share = load(y, first + i * width) / magnitude
                    store(out, at, share * cosine)
                    store(out, at + count, share * sine)


class Magnitude(torch.autograd.Function):
    """(batch x axes, 2 x count, 1, length) -> (batch, axes x count, 1, length)"""

    @staticmethod
    def forward(ctx: Any, features: Tensor, n_axes: int, floor: float) -> Tensor:
        parts = rows_of(features, features.shape[1])
        ctx.kept, width = (parts, floor), n_axes * parts.shape[2] // 2
        y = empty(parts, len(parts) // n_axes, parts.shape[1], width)
        _magnitudes(parts, floor, y, None)
        return map_of(y, width)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        out = empty(ctx.kept[0])
        _magnitudes(*ctx.kept, rows_of(gradient, gradient.shape[1]), out)
        return map_of(out, out.shape[2]), None, None
