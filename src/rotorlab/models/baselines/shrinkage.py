"""The residual shrinkage unit of DRSN and IDRSN."""

from torch import Tensor, nn
from torch.nn import functional as F

from rotorlab.models.layers import Conv, Norm


class SoftThreshold(nn.Module):
    """Shrinks each channel towards 0 by its mean magnitude times a learnt share."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.share = nn.Sequential(
            *(nn.Linear(width, width), nn.BatchNorm1d(width), nn.ReLU()),
            *(nn.Linear(width, width), nn.Sigmoid()),
        )

    def forward(self, x: Tensor) -> Tensor:
        magnitude = x.abs()
        level = magnitude.mean((2, 3))
        threshold = (level * self.share(level))[:, :, None, None]
        return (magnitude - threshold).relu_() * x.detach().sign()


class ShrinkageUnit(nn.Module):
    """Two pre-activated convolutions and a threshold, beside a shortcut without parameters."""

    def __init__(self, n_in: int, n_out: int, stride: int, threshold: nn.Module) -> None:
        super().__init__()
        self.stride, self.n_added = stride, n_out - n_in
        self.body = nn.Sequential(
            Norm(n_in), Conv(n_in, n_out, 3, stride), Norm(n_out), Conv(n_out, n_out, 3), threshold
        )

    def forward(self, x: Tensor) -> Tensor:
        shortcut = x[..., :: self.stride] if self.stride > 1 else x
        if self.n_added:
            shortcut = F.pad(shortcut, (0, 0, 0, 0, 0, self.n_added))
        return self.body(x) + shortcut
