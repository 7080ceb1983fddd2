"""Features that take milliseconds for each window, computed once in each process."""

import hashlib
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

MAX_KEPT = 8192  # windows; a transfer study meets the same few thousand in every fold and seed
_kept: dict[tuple[Callable, bytes], np.ndarray] = {}


def per_window(
    features: Callable[[np.ndarray, np.ndarray], np.ndarray], windows: Tensor, rates: Tensor
) -> Tensor:
    """`features` takes one channel and its fault rates. Channels are joined as by `np.hstack`."""
    rows = []
    for window, own in zip(windows.cpu().numpy(), rates.cpu().numpy(), strict=True):
        key = (
            features,
            hashlib.sha256(repr(window.shape).encode() + window.tobytes() + own.tobytes()).digest(),
        )
        if key not in _kept:
            if len(_kept) >= MAX_KEPT:
                del _kept[next(iter(_kept))]
            _kept[key] = np.hstack([features(channel, own) for channel in window])
        rows.append(_kept[key])
    return torch.as_tensor(np.stack(rows), device=windows.device)
