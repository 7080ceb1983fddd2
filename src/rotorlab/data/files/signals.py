"""One signal and its sampling rate, from a user's file of any format."""

import math
import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from rotorlab.data.files.columns import MAX_BYTES, Column, Unreadable
from rotorlab.data.files.formats import READERS
from rotorlab.errors import RotorlabError

TIME_NAME = re.compile(
    r"(?i)(.*[./])?(t|(time(stamp)?|zeit|temps|tiempo|sec(ond)?s?|elapsed)[^./]*|t[\W_].*)"
)
INDEX_NAME = re.compile(
    r"(?i)(.*[./])?\W*(index|idx|i|n|no|nr|row|samples?|point|count|__index_level_\d+__)\W*"
)
TIME_UNIT = re.compile(
    r"(?i)(?<![a-z])(milli|micro|nano|[m\u00b5\u03bcun])?s(ec(ond)?s?)?(?![a-z])"
)
PREFIXES = {"": 1.0, "milli": 1e-3, "m": 1e-3, "nano": 1e-9, "n": 1e-9}
AGREEMENT = 0.005
SLOWEST_HZ = 100  # a time column with no unit is read as seconds only if that gives this rate


@dataclass(frozen=True)
class Signal:
    channel: str
    samples: np.ndarray = field(repr=False)  # float32
    rate_hz: float


def read_signal(
    path: Path | str, channel: str | int | None = None, rate_hz: float | None = None
) -> Signal:
    """`channel` is a name, a unique part of one, or a number that counts the signals from 1."""
    try:
        columns = _columns(Path(path))
        clocks = [column for column in columns if _is_clock(column)]
        chosen = _choose([c for c in columns if not any(c is clock for clock in clocks)], channel)
        samples = _checked(chosen)
        clocks = [clock for clock in clocks if len(clock.values) == len(samples)]
        return Signal(chosen.name, samples, _rate(chosen, clocks, rate_hz))
    except Unreadable as error:
        raise RotorlabError(f"{path}: {error}") from None


def _columns(path: Path) -> list[Column]:
    if not path.is_file():
        raise Unreadable("it is a folder" if path.is_dir() else "no such file")
    if (reader := READERS.get(path.suffix.lower())) is None:
        raise Unreadable(f"unknown format; the known ones are {', '.join(READERS)}")
    if not (size := path.stat().st_size):
        raise Unreadable("it is empty")
    if size > MAX_BYTES:
        raise Unreadable(f"it is past the size limit of {MAX_BYTES:,} bytes; save a shorter part")
    try:
        return reader(path)
    except (Unreadable, ImportError):
        raise
    except (PermissionError, MemoryError) as error:
        raise Unreadable(getattr(error, "strerror", "it does not fit in memory")) from None
    except Exception as error:  # each library has its own, and some raise a bare Exception
        detail = " ".join(str(error).split())[:120] or type(error).__name__
        raise Unreadable(f"it is truncated, damaged or not {path.suffix} ({detail})") from None


def _is_clock(column: Column) -> bool:
    """Time or an index: a ramp, whatever its name, or named so and mostly never falling."""
    with np.errstate(invalid="ignore", over="ignore"):
        head = column.values[:100_000].astype(np.float64)
        steps = np.diff(head[np.isfinite(head)])
    named = TIME_NAME.fullmatch(column.name) or INDEX_NAME.fullmatch(column.name)
    if not steps.any():
        return bool(TIME_NAME.fullmatch(column.name))
    if named:
        return bool(np.mean(steps >= 0) > 0.9)
    return bool(np.mean(steps >= 0) > 0.999 and np.mean(steps > 0) > 0.05)


def _varies(column: Column) -> bool:
    values = column.values
    return bool(len(values) and np.fmin.reduce(values) < np.fmax.reduce(values))


def _choose(signals: list[Column], channel: str | int | None) -> Column:
    if not signals:
        raise Unreadable("it holds no signal")
    if channel is None:
        found, problem = list(filter(_varies, signals)) or signals[:1], "it has several signals"
    else:
        wanted = str(channel).strip().casefold()
        names = [column.name.casefold() for column in signals]
        bare = [re.sub(r"\s*[(\[].*", "", name) for name in names]
        if wanted.isdecimal():
            found = signals[int(wanted) - 1 : int(wanted)] if int(wanted) else []
        else:
            found = [c for c, *own in zip(signals, names, bare, strict=True) if wanted in own]
            found = found or [c for c, name in zip(signals, names, strict=True) if wanted in name]
        problem = f"several channels match '{channel}'" if found else f"no channel is '{channel}'"
    if len(found) != 1:
        listed = ", ".join(f"{n} '{column.name}'" for n, column in enumerate(signals[:30], 1))
        more = f" and {len(signals) - 30} more" * (len(signals) > 30)
        raise Unreadable(f"{problem}; give a channel by its name or number: {listed}{more}")
    return found[0]


def _checked(column: Column) -> np.ndarray:
    if len(column.values) < 2:
        raise Unreadable(f"'{column.name}' is empty")
    with np.errstate(over="ignore"):
        samples = np.array(column.values, np.float32)
    if (bad := ~np.isfinite(samples)).any():
        raise Unreadable(
            f"'{column.name}' has {bad.sum():,} missing or NaN value(s) among {len(bad):,}, first "
            f"at sample {bad.argmax() + 1:,}"
        )
    if samples.min() == samples.max():
        raise Unreadable(f"'{column.name}' is constant; check the sensor and its cable")
    return samples


def _rate(signal: Column, clocks: list[Column], given_hz: float | None) -> float:
    """The first of the given rate, the header's and the time column's. All must agree."""
    stated = {"the stated rate": given_hz, "its header": signal.rate_hz}
    rates = {source: float(hz) for source, hz in stated.items() if hz is not None}
    for source, hz in rates.items():
        if not 0 < hz < math.inf:
            raise Unreadable(f"{source} gives {hz:g} Hz, which is no sampling rate")
    first = next(iter(rates.values()), None)
    for clock in clocks:
        if timed_hz := _clock_rate(clock, first):
            rates[f"its column '{clock.name}'"] = timed_hz
            break
    if not rates:
        raise Unreadable("it does not say its sampling rate; give it with --rate, or as rate_hz")
    (source, hz), *others = rates.items()
    for other, other_hz in others:
        if abs(other_hz / hz - 1) > AGREEMENT:
            raise Unreadable(f"{source} gives {hz:g} Hz, but {other} gives {other_hz:g} Hz")
    return hz


def _clock_rate(clock: Column, known_hz: float | None) -> float | None:
    """The rate that a time column gives. A count of samples gives none."""
    ticks = clock.values
    span = float(ticks[-1]) - float(ticks[0])
    if span == 0:
        return None
    step = span / (len(ticks) - 1)
    sampled = np.linspace(0, len(ticks) - 1, min(len(ticks), 10**5)).astype(int)
    drift = np.abs(ticks[sampled].astype(np.float64) - float(ticks[0]) - step * sampled)
    rounding = np.diff(np.unique(ticks[:100_000].astype(np.float64))).min(initial=abs(span))
    unit = TIME_UNIT.search(clock.name)
    if not (span > 0 and drift.max() <= max(2 * step, rounding, 1e-3 * span)):
        if TIME_NAME.fullmatch(clock.name):
            raise Unreadable(
                f"its column '{clock.name}' is uneven or has gaps, so it has no one rate"
            )
        return None
    if rounding > max(2 * step, AGREEMENT * span):
        return None  # too coarse to give a rate, like stamps in whole seconds
    if unit:
        scale = PREFIXES.get((unit[1] or "").lower(), 1e-6)
    elif step == 1 or INDEX_NAME.fullmatch(clock.name):
        return None
    elif known_hz:  # whichever usual unit fits best
        scale = min((1, 1e-3, 1e-6, 1e-9), key=lambda s: abs(math.log(known_hz * step * s)))
    elif 1 / step < SLOWEST_HZ:
        raise Unreadable(f"its column '{clock.name}' has no unit; give the rate with --rate")
    else:
        scale = 1
    hz, doubt = 1 / (step * scale), min(rounding, step) / span
    if known_hz and abs(hz / known_hz - 1) <= rounding / span:
        return known_hz
    return round(hz) if abs(round(hz) / hz - 1) <= doubt / 2 else hz
