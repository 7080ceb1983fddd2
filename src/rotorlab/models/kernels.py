"""Batch normalisation, max-pooling and ReLU as one step on a CPU, compiled by Numba.

As three torch layers they cross a feature map ten times. Here they cross it four times.
Maps are (batch, length, channels), in float32 or bfloat16. A pool is given as the tuple of its
places, because the compiler knows a tuple's length and unrolls the loops over it.
"""

import math
from typing import Any

import numpy as np
import torch
from numpy import float32
from numpy import ndarray as Array
from torch import Tensor

from rotorlab.models.vectors import SIZE, compiled, full, if_at_most, if_equal, load, store

NOBODY = -1  # in place of a pool's winner, where the ReLU let nothing through


@compiled
def _start(c: int, width: int) -> int:
    """The last vector of a row overlaps the one before it, and writes the same values again."""
    return min(c, width - SIZE)


@compiled
def _moments(x: Array, out: Array) -> None:
    """For each window and column: its first value, and the sums of the rest's distances from it."""
    batch, length, width = x.shape
    for n in range(batch):
        for c in range(0, width, SIZE):
            c = _start(c, width)
            first, total, squares = load(x, n * length * width + c), full(0), full(0)
            for i in range(n * length, (n + 1) * length):
                distance = load(x, i * width + c) - first
                total, squares = total + distance, squares + distance * distance
            for row, value in enumerate((first, total, squares)):
                store(out, (3 * n + row) * width + c, value)


@compiled
def _normaliser(
    moments: Array, length: int, state: tuple, momentum: float, eps: float, terms: Array
) -> None:
    """Fills `terms` with each column's scale, shift, mean and inverse deviation."""
    weight, bias, running_mean, running_variance = state
    sums = np.zeros((2, moments.shape[2]))
    for n in range(len(moments)):
        for k in range(moments.shape[2]):
            first, total = np.float64(moments[n, 0, k]), np.float64(moments[n, 1, k])
            sums[0, k] += length * first + total
            sums[1, k] += first * (length * first + 2 * total) + moments[n, 2, k]
    count = len(moments) * length * moments.shape[2] // len(weight)
    for c in range(len(weight)):
        mean = square = 0.0
        for k in range(c, sums.shape[1], len(weight)):
            mean, square = mean + sums[0, k] / count, square + sums[1, k] / count
        variance = abs(square - mean * mean)
        running_mean[c] += momentum * (mean - running_mean[c])
        running_variance[c] += momentum * (variance * count / (count - 1) - running_variance[c])
        inverse = 1 / math.sqrt(variance + eps)
        for k in range(c, terms.shape[1], len(weight)):
            terms[0, k], terms[1, k] = weight[c] * inverse, bias[c] - weight[c] * inverse * mean
            terms[2, k], terms[3, k] = mean, inverse


@compiled
def _winner(x: Array, at: int, pool: tuple, scale: Any, shift: Any, floor: float) -> tuple:
    """The largest normalised value of a pool, if it is above `floor`: it, its place, its input."""
    best, place, source = full(floor), full(NOBODY), full(0)
    for p in range(len(pool)):
        given = load(x, at + p * x.shape[2])
        value = given * scale + shift
        place = if_at_most(value, best, place, full(p))
        source = if_at_most(value, best, source, given)
        best = if_at_most(value, best, best, value)
    return best, place, source


@compiled
def _pool(x: Array, pool: tuple, terms: Array, floor: float, y: Array) -> None:
    (batch, length, width), n_pools = x.shape, y.shape[1]
    for n in range(batch):
        for c in range(0, width, SIZE):
            c = _start(c, width)
            scale, shift = load(terms, c), load(terms, width + c)
            for j in range(n_pools):
                at = (n * length + j * len(pool)) * width + c
                best, _, _ = _winner(x, at, pool, scale, shift, floor)
                store(y, (n * n_pools + j) * width + c, best)


@compiled
def _gather(x: Array, pool: tuple, terms: Array, floor: float, g: Array, sums: Array) -> None:
    """Adds up the gradient `g` of the winners: times their normalised values, and by itself."""
    (batch, length, width), n_pools = x.shape, g.shape[1]
    for n in range(batch):
        for c in range(0, width, SIZE):
            c = _start(c, width)
            scale, shift, mean = load(terms, c), load(terms, width + c), load(terms, 2 * width + c)
            product = total = full(0)
            for j in range(n_pools):
                at = (n * length + j * len(pool)) * width + c
                _, place, source = _winner(x, at, pool, scale, shift, floor)
                given = load(g, (n * n_pools + j) * width + c)
                share = if_equal(place, full(NOBODY), full(0), given)
                product, total = product + share * (source - mean), total + share
            store(sums, 2 * n * width + c, product * load(terms, 3 * width + c))
            store(sums, (2 * n + 1) * width + c, total)


@compiled
def _backward_terms(sums: Array, count: int, terms: Array, totals: Array) -> None:
    """Fills `totals` with the weight's and the bias's gradients, and `terms` for `_spread`."""
    width = totals.shape[1]
    for k in range(sums.shape[1]):
        totals[0, k % width] += sums[0, k]
        totals[1, k % width] += sums[1, k]
    for k in range(sums.shape[1]):
        terms[4, k] = -terms[0, k] * totals[0, k % width] * terms[3, k] / count
        terms[5, k] = -terms[0, k] * totals[1, k % width] / count - terms[4, k] * terms[2, k]


@compiled
def _spread(x: Array, pool: tuple, terms: Array, floor: float, g: Array, out: Array) -> None:
    (batch, length, width), n_pools = x.shape, g.shape[1]
    for n in range(batch):
        for c in range(0, width, SIZE):
            c = _start(c, width)
            scale, shift = load(terms, c), load(terms, width + c)
            slope, offset = load(terms, 4 * width + c), load(terms, 5 * width + c)
            for j in range(n_pools):
                at = (n * length + j * len(pool)) * width + c
                _, place, _ = _winner(x, at, pool, scale, shift, floor)
                share = scale * load(g, (n * n_pools + j) * width + c)
                for p in range(len(pool)):
                    rest = slope * load(x, at + p * width) + offset
                    store(out, at + p * width, if_equal(place, full(p), rest + share, rest))
            for i in range(n * length + n_pools * len(pool), (n + 1) * length):  # in no pool
                store(out, i * width + c, slope * load(x, i * width + c) + offset)


def columns_of(features: Tensor, pool: int) -> int:
    """A narrow map is read several positions to the row, except where it is pooled."""
    _, width, _, length = features.shape
    return width * math.gcd(length, SIZE) if pool == 1 and width < SIZE else width


def rows_of(features: Tensor, columns: int) -> Array:
    """A feature map as (batch, rows, columns)."""
    features = features.detach().contiguous(memory_format=torch.channels_last)
    array = (features.view(torch.int16) if features.dtype == torch.bfloat16 else features).numpy()
    return np.ascontiguousarray(array.transpose(0, 2, 3, 1)).reshape(len(array), -1, columns)


def empty(like: Array, *shape: int) -> Array:
    """From torch, which aligns it. The rounding of a matrix product can depend on alignment."""
    return torch.from_numpy(like).new_empty(shape or like.shape).numpy()


def map_of(rows: Array, width: int) -> Tensor:
    features = torch.from_numpy(rows.reshape(len(rows), 1, -1, width).transpose(0, 3, 1, 2))
    return features if rows.dtype == float32 else features.view(torch.bfloat16)


class NormalisedPool(torch.autograd.Function):
    """One training step of `norm`, a `layers.Norm`, which also updates its running statistics."""

    @staticmethod
    def forward(ctx: Any, features: Tensor, weight: Tensor, bias: Tensor, norm: Any) -> Tensor:
        x = rows_of(features, columns_of(features, norm.pool))
        batch, length, columns = x.shape
        moments, terms = np.empty((batch, 3, columns), float32), np.empty((6, columns), float32)
        state = tuple(t.numpy() for t in (weight, bias, norm.running_mean, norm.running_var))
        _moments(x, moments)
        _normaliser(moments, length, state, norm.momentum, norm.eps, terms)
        y = empty(x, batch, length // norm.pool, columns)
        ctx.kept = x, tuple(range(norm.pool)), terms, 0.0 if norm.relu else -math.inf
        _pool(*ctx.kept, y)
        return map_of(y, len(weight))

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        kept = x, _, terms, _ = ctx.kept
        del ctx.kept
        given, width = rows_of(gradient, x.shape[2]), gradient.shape[1]
        sums, totals = np.empty((len(x), 2, x.shape[2]), float32), np.zeros((2, width), float32)
        _gather(*kept, given, sums)
        _backward_terms(sums.sum(0), x.size // width, terms, totals)
        _spread(*kept, given, out := empty(x))
        return map_of(out, width), torch.from_numpy(totals[0]), torch.from_numpy(totals[1]), None


class ScaledPool(torch.autograd.Function):
    """The same with a fixed scale and shift, as in evaluation or in plain pooling."""

    @staticmethod
    def forward(
        ctx: Any, features: Tensor, scale: Any, shift: Any, pool: int, relu: bool
    ) -> Tensor:
        x, width = rows_of(features, columns_of(features, pool)), features.shape[1]
        terms = np.zeros((6, x.shape[2] // width, width), float32)
        terms[0], terms[1] = np.asarray(scale), np.asarray(shift)
        y = empty(x, len(x), x.shape[1] // pool, x.shape[2])
        ctx.kept = x, tuple(range(pool)), terms.reshape(6, -1), 0.0 if relu else -math.inf
        _pool(*ctx.kept, y)
        return map_of(y, width)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        x = ctx.kept[0]
        _spread(*ctx.kept, rows_of(gradient, x.shape[2]), out := empty(x))
        return map_of(out, gradient.shape[1]), None, None, None, None
