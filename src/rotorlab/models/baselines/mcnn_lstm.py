"""MCNN-LSTM: a coarse and a fine convolution branch, multiplied, then two LSTMs."""

import torch
from torch import Tensor, nn

from rotorlab.models.convolution import as_map
from rotorlab.models.layers import Conv, MaxPool, output_shape
from rotorlab.models.network import Network

POINTS = 250


def _layer(n_in: int, n_out: int, taps: int, stride: int = 1, pool: bool = False) -> nn.Sequential:
    conv = Conv(n_in, n_out, taps, stride, padding=0, bias=True)
    # torch's default shrinks the signal at every layer, and nothing here normalises it again.
    nn.init.kaiming_uniform_(conv.weight, nonlinearity="linear")
    # Pooling commutes with the tanh, and going first it halves its work.
    return nn.Sequential(conv, *[MaxPool()] * pool, nn.Tanh())


class McnnLstm(Network):
    """Chen, Zhang and Gao, Journal of Intelligent Manufacturing 32(4), 2021.

    It has 91,900 parameters on 250 points, which implies that the LSTMs step over the 30 filters.
    torch's LSTMs have a second bias, which adds 480.

    Our choice: the original downsamples to 250 points, which would discard the resonances in our
    windows. We fold them instead: every fourth sample of 1,000 forms one of four channels.
    """

    def __init__(self, n_channels: int, n_classes: int, n_samples: int) -> None:
        super().__init__()
        self.n_phases = n_samples // POINTS
        n_in = n_channels * self.n_phases
        self.coarse = nn.Sequential(_layer(n_in, 50, 20, 2), _layer(50, 30, 10, 2, pool=True))
        self.fine = nn.Sequential(
            *(_layer(n_in, 50, 6), _layer(50, 40, 6, pool=True)),
            *(_layer(40, 30, 6), _layer(30, 30, 6, 2, pool=True)),
        )
        *_, length = output_shape(self.coarse, n_in, 1, POINTS)
        self.lstm = nn.LSTM(length, 60, num_layers=2, batch_first=True)
        self.dropout = nn.Dropout(0.5)
        self.classifier = nn.Linear(60, n_classes)

    def prepare(self, windows: Tensor) -> tuple[Tensor, ...]:
        phases = windows[..., : POINTS * self.n_phases].unflatten(2, (POINTS, self.n_phases))
        return (phases.transpose(2, 3).flatten(1, 2),)

    def forward(self, folded: Tensor) -> Tensor:
        x = as_map(folded)
        product = (self.coarse(x) * self.fine(x)).squeeze(2)
        # Under autocast, cuDNN would use float16, in which small gradients vanish.
        with torch.autocast("cuda", enabled=False):
            states, _ = self.lstm(product.float())
        return self.classifier(self.dropout(states[:, -1]))
