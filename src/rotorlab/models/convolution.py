"""Feature maps of shape (batch, channels, 1, length), and the fastest way to convolve them.

`Conv1d` has no channels-last kernels, and the 2-D layers do, so a signal is an image of height 1.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F


def as_map(windows: Tensor) -> Tensor:
    """(batch, channels, length) -> (batch, channels, 1, length), channels last in memory."""
    return from_tokens(windows.transpose(1, 2).contiguous())


def from_tokens(tokens: Tensor) -> Tensor:
    """(batch, length, channels) -> (batch, channels, 1, length), without a copy."""
    return tokens.unsqueeze(1).permute(0, 3, 1, 2)


def as_tokens(features: Tensor) -> Tensor:
    """(batch, channels, 1, length) -> (batch, length, channels), without a copy."""
    return features.squeeze(2).transpose(1, 2)


def channel_means(features: Tensor) -> Tensor:
    """(batch, channels, 1, length) -> (batch, channels). Its gradient stays channels-last."""
    return as_tokens(features).mean(1)


def has_fast_path(x: Tensor) -> bool:
    """Whether `x` is a batch on a CPU, where our kernels are faster than torch's own."""
    if torch.compiler.is_compiling() or not x.is_cpu:
        return False
    return x.dtype in (torch.float32, torch.bfloat16) and len(x) > 1


class _Convolution(torch.autograd.Function):
    """A convolution that keeps the length, with a matrix product per tap for its weights' gradient.

    That runs half as fast again as torch's own kernel in float32.
    """

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, padding: int, dilation: int) -> Tensor:
        ctx.shifts = range(-padding, padding + 1, dilation)
        ctx.geometry = 1, (0, padding), (1, dilation)
        ctx.save_for_backward(x, weight)
        return F.conv2d(x, weight, None, *ctx.geometry)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        x, weight = ctx.saved_tensors
        given, seen = as_tokens(gradient).contiguous(), as_tokens(x)
        mirrored = weight.transpose(0, 1).flip(3).contiguous(memory_format=torch.channels_last)
        of_x = F.conv2d(from_tokens(given), mirrored, None, *ctx.geometry)
        taps = [
            _lagged(given, seen, s) if s >= 0 else _lagged(seen, given, -s).T for s in ctx.shifts
        ]
        return of_x, from_tokens(torch.stack(taps, dim=1)), None, None


def _lagged(first: Tensor, second: Tensor, lag: int) -> Tensor:
    """The sum over windows and positions of first[i] second[i + lag]^T, without copying them."""
    rows = first.shape[0] * first.shape[1] - lag
    total = first.flatten(0, 1)[:rows].T @ second.flatten(0, 1)[lag:]
    if lag:  # take back the pairs that reach into the next window
        total.addmm_(first[:-1, -lag:].flatten(0, 1).T, second[1:, :lag].flatten(0, 1), alpha=-1)
    return total


def convolve(
    x: Tensor, weight: Tensor, bias: Tensor | None, stride: int, padding: int, dilation: int = 1
) -> Tensor:
    """A feature map convolved with `weight` (out, in, 1, taps)."""
    _, n_in, _, taps = weight.shape
    bf16 = x.is_cpu and torch.is_autocast_enabled("cpu")
    if n_in <= 4 and n_in * taps >= 16 and dilation == 1 and not x.requires_grad:
        # Convolution kernels vectorise over channels. With few, a matrix product is faster.
        x = x.bfloat16() if bf16 else x  # before the frames multiply its size
        frames = F.pad(as_tokens(x), (0, 0, padding, padding)).flatten(1)
        frames = frames.unfold(1, taps * n_in, stride * n_in).contiguous()
        return from_tokens(F.linear(frames, weight.permute(0, 2, 3, 1).flatten(1), bias))
    keeps_length = stride == 1 and 2 * padding == dilation * (taps - 1) and padding < x.shape[-1]
    if n_in >= 32 and keeps_length and bias is None and not bf16 and has_fast_path(x):
        return _Convolution.apply(x, weight, padding, dilation)
    return F.conv2d(x, weight, bias, (1, stride), (0, padding), (1, dilation))
