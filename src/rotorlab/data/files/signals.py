"""One signal and its sampling rate, from a user's file of any format."""

import re
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

import numpy as np

from rotorlab.data.files.columns import MAX_BYTES, SHORTEST, Column, Unreadable, nearest
from rotorlab.data.files.formats import READERS
from rotorlab.data.files.rates import TIME_NAME, rate_of, unit_of
from rotorlab.errors import RotorlabError

INDEX_NAME = re.compile(r"(?i)\W*(index|idx|i|n|no|nr|row|samples?|point|count|__index\w+)\W*")
NO_NAME = re.compile(r"(?i)[\W\d]*|x(.axis)?|(column|var|arr_) ?\d+|.*\Wtime|.*_time")
FREQUENCY_NAME = re.compile(r"(?i)^f\b|fr[eé]q|(?<![a-z])(k?hz|cpm|orders?)\b|频率|周波数")
SPECTRUM_NAME = re.compile(r"(?i)(spectrum|fft|psd)(?![a-z])")
OTHER_QUANTITY = re.compile(r"(?i)temp|°|rpm|speed|tach|温度")


@dataclass(frozen=True)
class Signal:
    channel: str
    samples: np.ndarray = field(repr=False)  # float32
    rate_hz: float

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.rate_hz

    def __str__(self) -> str:
        length = f"{len(self.samples):,} samples ({self.seconds:.4g} s)"
        return f"'{self.channel}', {length} at {self.rate_hz:g} Hz"


def read_signal(
    path: Path | str,
    channel: str | int | None = None,
    rate_hz: float | None = None,
    encoding: str | None = None,
) -> Signal:
    """`channel` is a name, a unique part of one, or a number that counts the signals from 1."""
    try:
        with np.errstate(all="ignore"):  # what is not finite is refused by name
            columns = _columns(Path(path), encoding)
            axes = [column for column in columns if _is_axis(column)]
            signals = [column for column in columns if column not in axes]
            chosen = _choose(signals, channel)
            samples = _checked(chosen)
            axes = [axis for axis in axes if np.asarray(axis.values).size == len(samples)]
            places = nearest(chosen.place, {a.place for a in axes}, {s.place for s in signals})
            clocks = _clocks(chosen, [axis for axis in axes if axis.place in places], columns)
            return Signal(chosen.name, samples, rate_of(chosen, clocks, rate_hz))
    except Unreadable as error:
        raise RotorlabError(f"{path}: {' '.join(str(error).splitlines())}") from None


def _columns(path: Path, encoding: str | None) -> list[Column]:
    if not path.is_file():
        raise Unreadable("it is a folder" if path.is_dir() else "no such file")
    if not (size := path.stat().st_size):
        raise Unreadable("it is empty")
    if size > MAX_BYTES:
        raise Unreadable(f"it is past the size limit of {MAX_BYTES:,} bytes; save a shorter part")
    try:
        if reader := READERS.get(path.suffix.lower()):
            return reader(path)
        from rotorlab.data.files.sheets import read_table  # pandas is slow to import

        return read_table(path, encoding)
    except (Unreadable, ImportError):
        raise
    except (PermissionError, MemoryError) as error:
        raise Unreadable(getattr(error, "strerror", "it does not fit in memory")) from None
    except Exception as error:  # each library has its own, and some raise a bare Exception
        detail = " ".join(str(error).split())[:120] or type(error).__name__
        raise Unreadable(f"it is truncated, damaged or not {path.suffix} ({detail})") from None


def _steps(column: Column) -> np.ndarray:
    head = np.asarray(column.values)[:100_000].astype(np.float64)
    return np.diff(head[np.isfinite(head)])


def _is_axis(column: Column) -> bool:
    """Time, an index or a frequency: any ramp, or named so and mostly never falling."""
    if column.values is None:
        return False
    if not (steps := _steps(column)).any():
        return bool(TIME_NAME.fullmatch(column.title))
    if TIME_NAME.fullmatch(column.title) or INDEX_NAME.fullmatch(column.title):
        return bool(np.mean(steps >= 0) > 0.9)
    return bool(np.mean(steps >= 0) > 0.999 and np.mean(steps > 0) > 0.05)


def _choose(signals: list[Column], channel: str | int | None) -> Column:
    if not signals:
        raise Unreadable("it holds no signal: no series of real numbers that rises and falls")
    wanted = "" if channel is None else str(channel).strip().casefold()
    if not wanted:
        found = [c for c in signals if c.values is None or _varies(c.values)] or signals[:1]
        other = len(signals) > 1 and OTHER_QUANTITY.search(found[0].title)
        found, problem = signals if other else found, "it has several signals"
    elif wanted.isdecimal():
        # Whether a column that cannot be read was counted, nobody can tell.
        unread = [column for column in signals[: int(wanted)] if column.values is None]
        found = unread[:1] or signals[int(wanted) - 1 : int(wanted)]
    else:
        names = [column.name.casefold() for column in signals]
        bare = [re.sub(r"\s*[(\[].*", "", name) for name in names]
        found = [c for c, *own in zip(signals, names, bare, strict=True) if wanted in own]
        found = found or [c for c, name in zip(signals, names, strict=True) if wanted in name]
    if wanted:
        problem = f"several channels match '{channel}'" if found else f"no channel is '{channel}'"
    for column in found:
        if column.values is None or all(other.flaw for other in found):
            advice = ", or give another channel by its name" * any(not c.flaw for c in signals)
            raise Unreadable(f"'{column.name}': {column.flaw}{advice}")
    if len(found) != 1:
        listed = ", ".join(f"{n} '{column.name}'" for n, column in enumerate(signals[:30], 1))
        more = f" and {len(signals) - 30} more" * (len(signals) > 30)
        raise Unreadable(f"{problem}; give a channel by its name or number: {listed}{more}")
    return found[0]


def _varies(values: np.ndarray) -> bool:
    return bool(len(values) >= SHORTEST // 2 and np.fmin.reduce(values) < np.fmax.reduce(values))


def _checked(column: Column) -> np.ndarray:
    if len(samples := np.array(column.values, np.float32)) < 2:
        raise Unreadable(f"'{column.name}' is empty")
    if (bad := ~np.isfinite(samples)).any():
        raise Unreadable(
            f"'{column.name}' has {bad.sum():,} missing or NaN value(s) among {len(bad):,}, first "
            f"at sample {bad.argmax() + 1:,}; save a part that has none"
        )
    if samples.min() == samples.max():
        raise Unreadable(f"'{column.name}' is constant; check the sensor and its cable")
    if np.mean(_steps(column) > 0) > 0.97:
        raise Unreadable(f"'{column.name}' rises like a time or an angle; give another channel")
    return samples


def _clocks(signal: Column, axes: list[Column], columns: list[Column]) -> list[Column]:
    """Which of the axes beside a signal may be its time."""
    named = [a for a in axes if TIME_NAME.fullmatch(a.title) or (unit_of(a.title) or 0) > 0]
    if not named and _is_spectrum(signal, axes):
        raise Unreadable(f"'{signal.name}' looks like a spectrum; export the time waveform")
    clocks = named or [axis for axis in axes if NO_NAME.fullmatch(axis.title)]
    table = [c for c in columns if c.in_table and c.place == signal.place and c not in axes]
    table = [c for c in columns if c in table or c in clocks]
    is_clock = [column in clocks for column in table]
    paired = not any(left and right for left, right in pairwise([*is_clock, True]))
    if signal.in_table and is_clock[0] and paired:  # time, signals, time, signals
        clocks = [column for column in table[: table.index(signal)] if column in clocks][-1:]
    for clock in clocks:
        if clock.flaw or not np.isfinite(np.asarray(clock.values)).all():
            raise Unreadable(f"'{clock.name}': {clock.flaw or 'a time is missing or NaN'}")
    return [c for c in clocks if unit_of(c.title) is not None or (_steps(c) != 1).any()]


def _is_spectrum(signal: Column, axes: list[Column]) -> bool:
    """By its name or its axis. With no names: magnitudes, mostly near 0, over a ramp from 0."""
    if SPECTRUM_NAME.match(signal.title) or any(FREQUENCY_NAME.search(a.title) for a in axes):
        return True
    values = np.asarray(signal.values)
    coarse = any(NO_NAME.fullmatch(a.title) and np.median(_steps(a)) > 0.01 for a in axes)
    return bool(coarse and values.min() >= 0 and np.median(values) < 0.1 * values.max())
