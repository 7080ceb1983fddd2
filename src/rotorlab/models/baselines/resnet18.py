"""ResNet-18 in one dimension."""

from itertools import pairwise

from torch import Tensor, nn

from rotorlab.models.convolution import as_map, channel_means
from rotorlab.models.layers import Conv, Norm, Size, conv_block
from rotorlab.models.network import Network


class BasicBlock(nn.Module):
    def __init__(self, n_in: int, n_out: int, stride: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            conv_block(n_in, n_out, 3, stride, pool=1),
            Conv(n_out, n_out, 3),
            Norm(n_out, relu=False),
        )
        self.shortcut: nn.Module = nn.Identity()
        if stride > 1:
            self.shortcut = nn.Sequential(Conv(n_in, n_out, 1, stride), Norm(n_out, relu=False))

    def forward(self, x: Tensor) -> Tensor:
        return (self.body(x) + self.shortcut(x)).relu_()


class Resnet18(Network):
    """He et al., CVPR 2016, with each k x k kernel replaced by one of k taps."""

    def __init__(
        self, n_channels: int, n_classes: int, n_samples: int, *, width: Size = 64
    ) -> None:
        super().__init__()
        self.encoder = nn.Sequential(
            conv_block(n_channels, width, 7, stride=2, pool=1), nn.MaxPool2d((1, 3), (1, 2), (0, 1))
        )
        for n_in, n_out in pairwise((width, width, 2 * width, 4 * width, 8 * width)):
            self.encoder.append(BasicBlock(n_in, n_out, stride=n_out // n_in))
            self.encoder.append(BasicBlock(n_out, n_out, stride=1))
        self.classifier = nn.Linear(8 * width, n_classes)

    def forward(self, windows: Tensor) -> Tensor:
        return self.classifier(channel_means(self.encoder(as_map(windows))))
