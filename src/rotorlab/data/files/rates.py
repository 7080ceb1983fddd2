"""The sampling rate: what headers and time columns say of it, and which of them is believed."""

import math
import re
from decimal import Decimal

import numpy as np

from rotorlab.data.files.columns import Column, Rate, Unreadable
from rotorlab.data.files.text import GROUPED

RATE_NAME = (
    r"fs|sr|rate[ _]?hz|sampl(?:e|ing)[ _]?(?:rate|freq(?:uency)?)(?:[ _]?hz)?"
    r"|采样频?率|サンプリング(?:周波数|レート)|abtastrate"
)
STEP_NAME = (
    r"dt|delta[ _]?[tx]|x-axis delta|(?:wf_)?increment|sampl(?:e|ing)[ _]?(?:interval|period)"
)
TIME_NAME = re.compile(
    r"(?i)t|t[\W_].*|(time|zeit|temps|tiempo|tempo|sec(ond)?s?\b|elapsed|[时時][间間刻]).*|x_value"
)
SECONDS = {"ms": 1e-3, "millis": 1e-3, "\u00b5s": 1e-6, "μs": 1e-6, "us": 1e-6, "micros": 1e-6}
SECONDS |= {"s": 1, "秒": 1, "毫秒": 1e-3, "ns": 1e-9, "nanos": 1e-9, "min": 60, "h": 3600}
HERTZ = {"hz": 1, "khz": 1e3, "s/s": 1, "ks/s": 1e3, "sps": 1}
_UNIT = "|".join(sorted(SECONDS | HERTZ, key=len, reverse=True))
STATED = re.compile(
    rf"\W*(?:(?P<rate>{RATE_NAME})|{STEP_NAME})[\W_]*?(?P<before>{_UNIT})?\W+?"
    rf"(?P<number>\d[\d.,]*(?:e[-+]?\d\d?\d?)?)\s*(?P<after>{_UNIT})?\W*"
)
AGREEMENT = 0.005
SLOWEST_HZ, FASTEST_HZ = 100, 10**7
UNNAMED_HZ = 1000, 300_000  # a ramp with no name is taken for seconds only if it gives such a rate


def stated(line: str) -> list[Rate]:
    """From a line such as `Sampling rate: 12 kHz` or `Delta_X 8.333333E-5`."""
    found = STATED.fullmatch(line[:200].lower())
    if not found or GROUPED.fullmatch(found["number"]):  # that may or may not hold thousands
        return []
    unit, source = found["before"] or found["after"], f"its line '{line}'"
    try:
        number = Decimal(found["number"].replace(",", "."))
        if found["rate"]:
            sure = bool(unit) or found["rate"] not in ("fs", "sr")
            return [Rate(source, float(number) * HERTZ[unit or "hz"], sure)]
        slack = 1 / int("".join(map(str, number.as_tuple().digits)))  # of the last digit
        hz = _whole(1 / (float(number) * SECONDS[unit or "s"]), min(slack, 1e-3))
    except (ArithmeticError, KeyError):
        return []
    return [Rate(source, hz, bool(unit), slack, "has too few digits" * (slack > AGREEMENT))]


def unit_of(title: str) -> float | None:
    """In seconds. NaN for a unit in brackets that is not one of time."""
    words = re.findall(r"[^\W_]+(?:/[^\W_]+)?", title.lower().replace("time/", "time "))
    word = re.sub(r"(?<=s)ec(ond)?s?$|(?<=^min)(ute)?s?$|(?<=^h)(ou)?rs?$", "", "".join(words[-1:]))
    if word in SECONDS and (len(words) > 1 or word != "h"):
        return SECONDS[word]
    bracket = re.search(r"[(\[]\s*([^)\]]+)[)\]]", title)
    return (unit_of(bracket[1]) or math.nan) if bracket else None


def rate_of(signal: Column, clocks: list[Column], given_hz: float | None) -> float:
    """A given rate yields only to a sure one. Without it, all that the file says must agree."""
    headed = [rate for rate in signal.rates if rate.sure or _plausible(rate)]
    known_hz = given_hz or next((rate.hz for rate in headed if not rate.slack), None)
    timed = [rate for clock in clocks if (rate := _timed(clock, known_hz))]
    rates = [r for r in headed if not r.slack] + timed + [r for r in headed if r.slack]
    if given_hz is not None:
        if not 0 < given_hz < math.inf:
            raise Unreadable(f"the stated rate gives {given_hz:g} Hz, which is no sampling rate")
        chosen = Rate("the stated rate", float(given_hz))
        against = [rate for rate in rates if rate.sure and _plausible(rate)]
        against = [] if any(_agrees(rate, given_hz) for rate in against) else against
    elif usable := [rate for rate in rates if _plausible(rate) and not rate.doubt]:
        chosen = usable[0]
        against = [rate for rate in rates if rate.hz > 0 and not _agrees(rate, chosen.hz)]
    else:
        why = [
            f" ({rate.source} {rate.doubt or f'gives {rate.hz:g} Hz, which is not plausible'})"
            for rate in (*rates, *signal.rates)
        ]
        raise Unreadable(
            f"it does not say its sampling rate{''.join(why[:1])}; give it with --rate, or as "
            "rate_hz"
        )
    for other in against:
        said = f"{other.doubt}, and gives" if other.doubt else "gives"
        way_out = (
            "correct the wrong one, or save a part with no gap"
            if given_hz
            else "give the right one with --rate"
        )
        raise Unreadable(
            f"{chosen.source} gives {chosen.hz:g} Hz, but {other.source} {said} {other.hz:g} Hz; "
            + way_out
        )
    return chosen.hz


def _plausible(rate: Rate) -> bool:
    return SLOWEST_HZ <= rate.hz <= FASTEST_HZ


def _agrees(rate: Rate, hz: float) -> bool:
    return abs(rate.hz / hz - 1) <= AGREEMENT + rate.slack


def _whole(hz: float, slack: float) -> float:
    return round(hz) if abs(round(hz) / hz - 1) <= slack / 2 else hz


def _timed(clock: Column, known_hz: float | None) -> Rate | None:
    """The mean rate of a time column, and how far to trust it."""
    ticks, source = np.asarray(clock.values), f"its column '{clock.name}'"
    if not (span := float(ticks[-1]) - float(ticks[0])):
        return None
    head, step = ticks[:100_000].astype(np.float64), span / (len(ticks) - 1)
    if step < 0 or ((ticks[1:] < ticks[:-1]).any() and not _is_straight(ticks, step, 0)):
        return Rate(source, math.nan, doubt="goes back in time")
    steps = np.diff(np.unique(head))
    rounding, tick = steps.min(initial=span), float(np.median(steps)) if len(steps) else span
    unit, named = unit_of(clock.title), TIME_NAME.fullmatch(clock.title)
    sure, doubt = unit is not None, ""
    if unit is None and known_hz:  # whichever usual unit fits best; the usual step may confirm it
        unit = min((1, 1e-3, 1e-6, 1e-9), key=lambda s: abs(math.log(known_hz * s) + np.log(step)))
        sure = bool(named) and abs(known_hz * tick * unit - 1) < 0.02
    hz = 1 / step / (unit or 1)
    low, high = (SLOWEST_HZ if named else UNNAMED_HZ[0]), UNNAMED_HZ[1]
    if not _is_straight(ticks, step, rounding) or _skips(steps, tick):
        gap = np.diff(ticks).argmax() + 1
        doubt = f"is uneven or has gaps, the longest after sample {gap:,}"
    elif rounding > max(2 * step, AGREEMENT * span):
        doubt = "is too coarse"
    elif not hz < math.inf or (unit is None and not 0.999 * low <= hz <= high):
        doubt = "has no unit that is known"
    if doubt and not (named or sure):
        return None
    if not doubt:
        hz = _whole(hz, min(rounding, step) / span)
    return Rate(source, hz, sure, 2 * tick / span, doubt)


def _is_straight(ticks: np.ndarray, step: float, rounding: float) -> bool:
    sampled = np.linspace(0, len(ticks) - 1, min(len(ticks), 10**5)).astype(int)
    drift = np.abs(ticks[sampled].astype(np.float64) - float(ticks[0]) - step * sampled)
    return bool(drift.max() <= max(2 * step, rounding, 1e-3 * step * len(ticks)) < math.inf)


def _skips(steps: np.ndarray, tick: float) -> bool:
    """Whether samples were lost. Times with few decimals also step by two, but often."""
    long = steps[steps > 1.75 * tick]
    last_digit = abs(math.log10(tick) - round(math.log10(tick))) < 0.01
    if last_digit and len(long) > 0.1 * len(steps) and long.max() < 2.5 * tick:
        return False
    return bool((long - tick).sum() > 1e-3 * steps.sum())
