"""One-dimensional layers, on feature maps of shape (batch, channels, 1, length)."""

from typing import Annotated, Any

import torch
from annotated_types import Ge, Interval
from torch import Tensor, nn
from torch.nn import functional as F

from rotorlab.models import convolution

# Types for constructor options, so that params.yaml refuses impossible values.
Size = Annotated[int, Interval(ge=1, le=1024)]
Taps = Annotated[int, Interval(ge=1, le=255)]
Share = Annotated[float, Interval(ge=0, lt=1)]
Weight = Annotated[float, Ge(0)]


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
        return convolution.convolve(x, self.weight, self.bias, stride, padding, dilation)


def _kernels_for(x: Tensor, pool: int) -> Any:
    """The module of our compiled kernels, if they can take this feature map."""
    if convolution.has_fast_path(x) and x.shape[2] == 1 and x.shape[3] >= pool:
        from rotorlab.models import kernels  # here, since Numba is slow to import

        return kernels if kernels.columns_of(x, pool) >= kernels.SIZE else None
    return None


class MaxPool(nn.Module):
    """Halves the length."""

    def forward(self, x: Tensor) -> Tensor:
        if kernels := _kernels_for(x, 2):
            return kernels.ScaledPool.apply(x, 1.0, 0.0, 2, False)
        return F.max_pool2d(x, (1, 2))


class Norm(nn.BatchNorm2d):
    """Batch normalisation, max-pooling by `pool`, and a ReLU unless `relu` is false."""

    running_mean: Tensor
    running_var: Tensor

    def __init__(self, width: int, pool: int = 1, *, relu: bool = True) -> None:
        super().__init__(width)
        self.pool, self.relu = pool, relu

    def forward(self, x: Tensor) -> Tensor:
        kernels = x.shape[1] == self.num_features and _kernels_for(x, self.pool)
        if kernels and self.training:
            return kernels.NormalisedPool.apply(x, self.weight, self.bias, self)
        if kernels and not torch.is_grad_enabled():
            scale = self.weight * (self.running_var + self.eps).rsqrt()
            shift = self.bias - scale * self.running_mean
            return kernels.ScaledPool.apply(x, scale, shift, self.pool, self.relu)
        x = super().forward(x)
        x = F.max_pool2d(x, (1, self.pool)) if self.pool > 1 else x
        return x.relu() if self.relu else x


def conv_block(n_in: int, n_out: int, taps: int, stride: int = 1, pool: int = 2) -> nn.Sequential:
    """Convolution, batch normalisation, ReLU and max-pooling. The last two commute."""
    return nn.Sequential(Conv(n_in, n_out, taps, stride), Norm(n_out, pool))


def output_shape(module: nn.Module, *input_shape: int) -> torch.Size:
    """The shape of `module`'s output for one input, without the batch dimension."""
    with torch.no_grad():
        shape = module.eval()(torch.zeros(1, *input_shape)).shape[1:]
    module.train()
    return shape
