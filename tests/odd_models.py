"""Models that exercise the engine's edges."""

from torch import nn

from rotorlab.models.network import Network


class Dropping(Network):
    """Draws random numbers in its forward pass."""

    def __init__(self, n_channels, n_classes, n_samples):
        super().__init__()
        self.dropout = nn.Dropout(0.5)
        self.classifier = nn.Linear(n_channels * n_samples, n_classes)

    def forward(self, windows):
        return self.classifier(self.dropout(windows.flatten(1).abs()))


class Synchronising(Dropping):
    """Reads a value on the host, which a CUDA graph cannot do."""

    def forward(self, windows):
        return super().forward(windows / windows.abs().max().item())


class Diverging(Dropping):
    def forward(self, windows):
        return super().forward(windows) * float("inf")
