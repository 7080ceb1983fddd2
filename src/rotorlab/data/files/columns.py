"""What every file format is read into, and the limits that all of them share."""

import re
from dataclasses import dataclass, field

import numpy as np

MAX_BYTES = 2 * 10**9
MAX_SAMPLES = 10**8  # of one signal: half an hour at 51.2 kHz
MAX_VALUES = 4 * 10**8  # of all the signals in a file

RATE_NAME = re.compile(r"(?i)fs|sr|rate[ _]?hz|sampl(e|ing)[ _]?(rate|freq(uency)?)([ _]?hz)?")


class Unreadable(Exception):
    """The cause alone. Whoever knows the file's name adds it."""


@dataclass(frozen=True)
class Column:
    name: str
    values: np.ndarray = field(repr=False)
    rate_hz: float | None = None  # as the file's own header states it


def check_size(n_samples: int, n_columns: int = 1) -> None:
    if n_samples > MAX_SAMPLES or n_samples * n_columns > MAX_VALUES:
        raise Unreadable(
            f"it is past the size limit of {MAX_SAMPLES:,} samples a signal, and {MAX_VALUES:,} in "
            "all; save a shorter part"
        )


def columns_of(name: str, array: np.ndarray, rate_hz: float | None = None) -> list[Column]:
    """The signals in an array, which run along its longer axis."""
    array = np.squeeze(array)
    if array.dtype.kind not in "iuf" or array.ndim not in (1, 2):
        return []
    check_size(max(array.shape), min(array.shape) if array.ndim == 2 else 1)
    if array.ndim == 1:
        return [Column(name or "column 1", array, rate_hz)]
    rows = array if array.shape[0] < array.shape[1] else array.T
    return [Column(f"{name} column {n}".strip(), row, rate_hz) for n, row in enumerate(rows, 1)]
