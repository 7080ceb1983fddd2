"""What every file format is read into, and the limits that all of them share."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

MAX_BYTES = 2 * 10**9
MAX_SAMPLES = 10**8  # of one signal: half an hour at 51.2 kHz
MAX_VALUES = 4 * 10**8  # of all the signals in a file
SHORTEST = 16  # fewer values are a setting, not a signal
FIGURE = re.compile(r"[-+]?\d+(?:[.,]\d+)?")


class Unreadable(Exception):
    """The cause alone. Whoever knows the file's name adds it."""


@dataclass(frozen=True)
class Rate:
    """What one part of a file says of the sampling rate."""

    source: str
    hz: float
    sure: bool = True  # or else its meaning or its unit was guessed
    slack: float = 0  # how far off it may be, as a share
    doubt: str = ""  # why it can only confirm a rate that is known


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    values: np.ndarray | None = field(repr=False)  # None for numbers that cannot be read
    rates: tuple[Rate, ...] = ()
    flaw: str = ""  # why it is no whole signal
    title: str = ""  # the name without its place
    place: tuple[str, ...] = ()  # the sheet, struct or group that holds it
    in_table: bool = False  # whether its position among its neighbours means something


def check_size(n_samples: int, n_columns: int = 1) -> None:
    if n_samples > MAX_SAMPLES or n_samples * n_columns > MAX_VALUES:
        raise Unreadable(
            f"it is past the size limit of {MAX_SAMPLES:,} samples a signal, and {MAX_VALUES:,} in "
            "all; save a shorter part"
        )


def shape_flaw(n_samples: int, n_columns: int) -> str:
    if n_columns < 128 and (n_columns <= 32 or n_samples >= 100 * n_columns):
        return ""
    return (
        f"its {n_samples:,} by {n_columns:,} numbers may be windows, or channels on rows; save "
        "each signal whole, as one column"
    )


def disguised(cells: Iterable[object]) -> str:
    """A flaw, if these cells hold samples inside other text. Names and times do not swing."""
    texts = [str(cell)[:80] for cell in cells]
    forms = [FIGURE.sub("0", text) for text in texts]
    usual = Counter(form for form in forms if "0" in form).most_common(1)
    alike = [text for text, form in zip(texts, forms, strict=True) if usual and form == usual[0][0]]
    figures = [[float(f.replace(",", ".")) for f in FIGURE.findall(text)] for text in alike]
    if len({*alike}) < 5 or (np.diff(figures, axis=0) < 0).mean(0).max() < 0.2:
        return ""
    return f"it holds text such as '{alike[-1]}'; leave only the number in each cell"


def columns_of(name: str, array: np.ndarray, **about: Any) -> list[Column]:
    """The signals in an array, which run along its longer axis."""
    array, about = np.squeeze(array), {"title": name} | about
    if array.dtype.names:
        return [
            column
            for key in array.dtype.names
            for column in columns_of(f"{name} {key}".strip(), array[key], **about | {"title": key})
        ]
    if array.dtype.kind in "OSU":
        flaw = disguised(array.flat[:1000])
        return [Column(name, None, flaw=flaw, **about)] if flaw else []
    if array.dtype.kind not in "iuf" or not array.size or not array.ndim:
        return []
    if array.ndim > 2:
        return [Column(name, None, flaw=f"it has {array.ndim} dimensions; save 1 or 2", **about)]
    check_size(max(array.shape), array.size // max(array.shape))
    if array.ndim == 1:
        return [Column(name or "column 1", array, **about)]
    rows = array if array.shape[0] < array.shape[1] else array.T
    about |= {"title": "", "in_table": True, "flaw": shape_flaw(rows.shape[1], len(rows))}
    about["place"] = (*about.get("place", ()), name)
    return [Column(f"{name} column {n}".strip(), row, **about) for n, row in enumerate(rows, 1)]


def nearest(place: tuple[str, ...], places: set, with_signals: set) -> set:
    """Which of `places` speak for a signal's: those round it, or with no signal of their own."""

    def shared(other: tuple[str, ...]) -> int:
        return max(n for n in range(len(other) + 1) if other[:n] == place[:n])

    free = {
        other
        for other in places
        if shared(other) == len(other) or all(own[: len(other)] != other for own in with_signals)
    }
    most = max(map(shared, free), default=0)
    return {other for other in free if shared(other) == most}
