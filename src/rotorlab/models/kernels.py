"""Batch normalisation, max-pooling and ReLU as one step on a CPU, compiled by Numba.

As three torch layers they cross a feature map ten times. Here they cross it four times.
Maps are (batch, length, channels). A pool is given as the tuple of its places, because the compiler
knows a tuple's length and unrolls the loops over it.
"""

import math
from typing import Any

import numba
import numpy as np
import torch
from numpy import float32, int32
from numpy import ndarray as Array
from torch import Tensor

NOBODY = -1  # in place of a pool's winner, where the ReLU let nothing through
LANES = 64  # the shortest row that the compiled loops vectorise well

compiled = numba.njit(cache=True, error_model="numpy")


@compiled
def _moments(x: Array, out: Array) -> None:
    for n in range(x.shape[0]):
        for c in range(x.shape[1]):
            value = np.float64(x[n, c])
            out[0, c] += value
            out[1, c] += value * value


@compiled
def _normaliser(
    moments: Array, count: int, state: tuple, momentum: float, eps: float, terms: Array
) -> None:
    """Fills `terms` with each column's scale, shift, mean and inverse deviation."""
    weight, bias, running_mean, running_variance = state
    for c in range(len(weight)):
        mean = square = 0.0
        for k in range(c, moments.shape[1], len(weight)):
            mean, square = mean + moments[0, k] / count, square + moments[1, k] / count
        variance = abs(square - mean * mean)
        running_mean[c] += momentum * (mean - running_mean[c])
        running_variance[c] += momentum * (variance * count / (count - 1) - running_variance[c])
        inverse = 1 / math.sqrt(variance + eps)
        for k in range(c, terms.shape[1], len(weight)):
            terms[0, k], terms[1, k] = weight[c] * inverse, bias[c] - weight[c] * inverse * mean
            terms[2, k], terms[3, k] = mean, inverse


@compiled
def _pool(x: Array, pool: tuple, terms: Array, floor: float, y: Array, winner: Array) -> None:
    """The largest normalised value of each pool, if it is above `floor`, and its place."""
    for n in range(y.shape[0]):
        for j in range(y.shape[1]):
            for c in range(y.shape[2]):
                best, at = float32(floor), int32(NOBODY)
                for p in range(len(pool)):
                    value = x[n, j * len(pool) + p, c] * terms[0, c] + terms[1, c]
                    loses = value <= best  # false for NaN, which must come through
                    best, at = best if loses else value, at if loses else int32(p)
                y[n, j, c], winner[n, j, c] = best, at


@compiled
def _gather(x: Array, pool: tuple, terms: Array, g: Array, winner: Array, sums: Array) -> None:
    """Adds up the gradient `g` of the winners: times their normalised values, and by itself."""
    for n in range(g.shape[0]):
        for j in range(g.shape[1]):
            for c in range(g.shape[2]):
                at, value = winner[n, j, c], float32(0)
                for p in range(len(pool)):
                    value += x[n, j * len(pool) + p, c] * float32(at == int32(p))
                share = g[n, j, c] * float32(at >= 0)
                sums[0, c] += share * (value - terms[2, c]) * terms[3, c]
                sums[1, c] += share


@compiled
def _spread(x: Array, pool: tuple, terms: Array, g: Array, winner: Array, out: Array) -> None:
    for n in range(x.shape[0]):
        for i in range(x.shape[1]):
            j = min(i // len(pool), g.shape[1] - 1)  # what follows the last pool never wins
            p = int32(i - j * len(pool))
            for c in range(x.shape[2]):
                share = g[n, j, c] * float32(winner[n, j, c] == p)
                out[n, i, c] = terms[0, c] * share + terms[1, c] * x[n, i, c] + terms[2, c]


@compiled
def _backward_terms(sums: Array, count: int, terms: Array, totals: Array, out: Array) -> None:
    """Fills `totals` with the weight's and the bias's gradients, and `out` for `_spread`."""
    width = totals.shape[1]
    for k in range(sums.shape[1]):
        totals[0, k % width] += sums[0, k]
        totals[1, k % width] += sums[1, k]
    for k in range(sums.shape[1]):
        slope = -terms[0, k] * totals[0, k % width] * terms[3, k] / count
        offset = -terms[0, k] * totals[1, k % width] / count - slope * terms[2, k]
        out[0, k], out[1, k], out[2, k] = terms[0, k], slope, offset


def _rows(features: Tensor) -> Array:
    """A feature map as (batch, length, channels)."""
    return np.ascontiguousarray(features.numpy()[:, :, 0].swapaxes(1, 2))


def _map(rows: Array, width: int) -> Tensor:
    return torch.from_numpy(rows.reshape(len(rows), 1, -1, width).transpose(0, 3, 1, 2))


class NormalisedPool(torch.autograd.Function):
    """One training step of `norm`, a `layers.Norm`, which also updates its running statistics."""

    @staticmethod
    def forward(ctx: Any, features: Tensor, weight: Tensor, bias: Tensor, norm: Any) -> Tensor:
        batch, width, _, length = features.shape
        # A narrow map is read several positions to the row, except where it is pooled.
        wide = width * math.gcd(length, max(1, LANES // width))
        columns = wide if norm.pool == 1 else width
        x = _rows(features).reshape(batch, -1, columns)
        moments, terms = np.zeros((2, wide)), np.empty((4, columns), float32)
        state = tuple(t.numpy() for t in (weight, bias, norm.running_mean, norm.running_var))
        _moments(x.reshape(-1, wide), moments)
        _normaliser(moments, batch * length, state, norm.momentum, norm.eps, terms)
        shape, pool = (batch, x.shape[1] // norm.pool, columns), tuple(range(norm.pool))
        y, winner = np.empty(shape, float32), np.empty(shape, int32)
        _pool(x, pool, terms, 0.0 if norm.relu else -math.inf, y, winner)
        ctx.kept = x, pool, terms, winner
        return _map(y, width)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        x, pool, terms, winner = ctx.kept
        del ctx.kept
        given, width = _rows(gradient).reshape(winner.shape), gradient.shape[1]
        sums, totals = np.zeros_like(terms[:2]), np.zeros((2, width), float32)
        spread_terms, out = np.empty_like(terms[:3]), np.empty_like(x)
        _gather(x, pool, terms, given, winner, sums)
        _backward_terms(sums, x.size // width, terms, totals, spread_terms)
        _spread(x, pool, spread_terms, given, winner, out)
        return _map(out, width), torch.from_numpy(totals[0]), torch.from_numpy(totals[1]), None
