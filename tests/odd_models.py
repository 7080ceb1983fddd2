"""Models that exercise the engine's edges."""

import os
import random
import time
from pathlib import Path

import numpy as np
import torch
from torch import nn

from rotorlab.models.network import Network
from rotorlab.training.parallel.graphs import CudaError

KEPT = []


class Dropping(Network):
    """Draws random numbers in its forward pass."""

    capturable = True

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


class Uncapturable(Dropping):
    """Waits for the GPU during the capture alone, so the warm-up does not notice."""

    def forward(self, windows):
        if windows.is_cuda and torch.cuda.is_current_stream_capturing():
            windows.sum().item()
        return super().forward(windows)


class Noisy(Dropping):
    """Draws from every generator on the host, which a CUDA graph would freeze."""

    capturable = False

    def forward(self, windows):
        gain = random.random() + np.random.rand() + torch.rand(())  # noqa: NPY002
        return super().forward(windows * gain)


class Counting(Dropping):
    """Changes with a counter in Python, which a CUDA graph would freeze."""

    capturable, calls = False, 0

    def forward(self, windows):
        self.calls += 1
        return super().forward(windows / self.calls)


class Fragile(Dropping):
    """Logs each start in `folder`, and then does as `fate` says for its first `times` starts."""

    def __init__(self, *shape, folder, fate, times=1):
        super().__init__(*shape)
        self.log, self.fate, self.times = Path(folder) / "starts", fate, times

    def calibrate(self, inputs, labels):
        with self.log.open("a", encoding="utf-8") as file:
            file.write(f"{os.getpid()}\n")
        if len(self.log.read_text(encoding="utf-8").split()) <= self.times:
            if self.fate == "no memory":
                raise torch.OutOfMemoryError("CUDA out of memory")
            if self.fate == "cuda error":
                raise CudaError("an illegal memory access")
            if self.fate == "grow":
                time.sleep(1.1)  # loky looks at the memory once a second
                KEPT.append(torch.ones(10**8))
                return
            if self.fate == "hang":
                time.sleep(600)
            if self.fate == "bug":
                raise KeyError("a bug")
            os._exit(9)


class Diverging(Dropping):
    def forward(self, windows):
        return super().forward(windows) * float("inf")
