"""One-dimensional layers on feature maps of shape (batch, channels, 1, length).

`Conv1d` has no channels-last kernels, and the 2-D layers do, so a signal is an image of height 1.
"""

from typing import Annotated

import torch
from annotated_types import Ge, Interval
from torch import Tensor, nn
from torch.nn import functional as F

# Types for constructor options, so that params.yaml refuses impossible values.
Size = Annotated[int, Interval(ge=1, le=1024)]
Taps = Annotated[int, Interval(ge=1, le=255)]
Share = Annotated[float, Interval(ge=0, lt=1)]
Weight = Annotated[float, Ge(0)]


def as_map(windows: Tensor) -> Tensor:
    """(batch, channels, length) -> (batch, channels, 1, length), channels last in memory."""
    return windows.transpose(1, 2).contiguous().unsqueeze(1).permute(0, 3, 1, 2)


def as_tokens(features: Tensor) -> Tensor:
    """(batch, channels, 1, length) -> (batch, length, channels), without a copy."""
    return features.squeeze(2).transpose(1, 2)


def convolve(
    x: Tensor, weight: Tensor, bias: Tensor | None, stride: int, padding: int, dilation: int = 1
) -> Tensor:
    """A feature map convolved with `weight` (out, in, 1, taps)."""
    _, n_in, _, taps = weight.shape
    if n_in <= 3 and taps >= 16 and dilation == 1:
        # Convolution kernels vectorise over channels. With few, a matrix product is faster.
        frames = F.pad(as_tokens(x), (0, 0, padding, padding)).flatten(1)
        frames = frames.unfold(1, taps * n_in, stride * n_in).contiguous()
        out = F.linear(frames, weight.permute(0, 2, 3, 1).flatten(1), bias)
        return out.unsqueeze(1).permute(0, 3, 1, 2)
    return F.conv2d(x, weight, bias, (1, stride), (0, padding), (1, dilation))


class Conv(nn.Conv2d):
    """A 1-D convolution. By default it is padded so that it divides the length by `stride`."""

    def __init__(
        self,
        n_in: int,
        n_out: int,
        taps: int,
        stride: int = 1,
        *,
        padding: int | None = None,
        dilation: int = 1,
        bias: bool = False,
    ) -> None:
        if padding is None:
            padding = max(0, (dilation * (taps - 1) + 2 - stride) // 2)
        super().__init__(
            n_in, n_out, (1, taps), (1, stride), (0, padding), (1, dilation), bias=bias
        )
        self.weight.data = self.weight.data.to(memory_format=torch.channels_last)

    def forward(self, x: Tensor) -> Tensor:
        stride, padding, dilation = self.stride[1], int(self.padding[1]), self.dilation[1]
        return convolve(x, self.weight, self.bias, stride, padding, dilation)


def max_pool(size: int = 2) -> nn.Module:
    return nn.MaxPool2d((1, size))


def conv_block(n_in: int, n_out: int, taps: int, stride: int = 1, pool: int = 2) -> nn.Sequential:
    """Convolution, batch normalisation, ReLU and max-pooling.

    The last two commute, so pooling goes first and halves the ReLU's work.
    """
    pooling = [max_pool(pool)] if pool > 1 else []
    return nn.Sequential(
        Conv(n_in, n_out, taps, stride), nn.BatchNorm2d(n_out), *pooling, nn.ReLU(inplace=True)
    )


def output_shape(module: nn.Module, *input_shape: int) -> torch.Size:
    """The shape of `module`'s output for one input, without the batch dimension."""
    with torch.no_grad():
        shape = module.eval()(torch.zeros(1, *input_shape)).shape[1:]
    module.train()
    return shape
