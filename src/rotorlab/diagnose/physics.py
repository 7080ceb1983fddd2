"""Name a bearing's fault from its geometry and speed, with no recordings to train on.

OrderNet proposes a part. A wrong verdict is far worse than `unsure`, so each physical check here
can only withhold one. docs/diagnosis.md says where each threshold comes from.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from rotorlab.diagnose.evidence import MAINS_HZ, Evidence, Series
from rotorlab.dsp.bearings import Bearing
from rotorlab.dsp.demodulation import BANDS
from rotorlab.dsp.orders import PARTS, SLIP

WORDS = {"inner": "inner race", "outer": "outer race", "ball": "ball"}
FEWEST_TURNS, TURNS_FOR_HEALTHY, TURNS_A_BLOCK = 8, 30, 130
MAX_BLOCK, MAX_BLOCKS, MAX_SAMPLES = 2**22, 60, 2**24  # for memory, and for speed
CLEAR, LIKELY, CERTAIN = -1.0, 0.0, 6.0  # OrderNet's logits
DEEP = 0.5  # a modulation that a sound bearing does not reach
CROWDED = 0.05  # the envelope's variance in unexplained lines
IMPULSIVE = 1.0  # the envelope's kurtosis
RINGING_HZ, SAMPLES_FOR_HEALTHY = 5000, 20_000
CLOSER = "record again for 10 s, with the sensor fixed on this bearing's housing"


@dataclass(frozen=True)
class Finding:
    """A verdict on the block that starts at `start_s`, with what a figure needs to show it."""

    verdict: str
    reason: str
    shaft_hz: float
    start_s: float = 0.0
    series: Series | None = None
    evidence: Evidence | None = field(default=None, repr=False)


def examine(signal: np.ndarray, rate_hz: float, shaft_hz: float, bearing: Bearing) -> Finding:
    """A long recording is judged block by block, and the blocks must not contradict each other."""
    turns, top_hz = len(signal) / rate_hz * shaft_hz, max(bearing.orders.values()) * shaft_hz
    if rate_hz < 12 * top_hz:
        reason = f"{rate_hz:g} Hz is too slow a rate to show impacts at {top_hz:.0f} Hz"
        return Finding("unsure", f"{reason}; record at {max(25_000, 50 * top_hz):.0f} Hz", shaft_hz)
    n_blocks = int(np.ceil(max(turns / TURNS_A_BLOCK, len(signal) / MAX_BLOCK)))
    if turns / n_blocks < FEWEST_TURNS:
        return Finding("unsure", _too_short(turns / n_blocks, shaft_hz), shaft_hz)
    size = len(signal) // n_blocks
    count = min(n_blocks, MAX_BLOCKS, MAX_SAMPLES // size)
    first: dict[str, Finding] = {}
    verdicts = []
    for start in np.linspace(0, len(signal) - size, count).astype(int):
        evidence = Evidence.of(signal[start : start + size], rate_hz, shaft_hz, bearing)
        finding = _judge(evidence, alone=count == 1)
        first.setdefault(finding.verdict, replace(finding, start_s=start / rate_hz))
        verdicts.append(finding.verdict)
    return _combine(first, verdicts)


def _combine(first: dict[str, Finding], verdicts: list[str]) -> Finding:
    """One verdict from those of all blocks, and the `first` finding of each kind."""
    named = [part for part in PARTS if part in first]
    if len(named) > 1:
        parts = " and the ".join(WORDS[part] for part in named)
        reason = f"its blocks point to both the {parts}; {CLOSER}"
        return replace(first[named[0]], verdict="unsure", reason=reason)
    cleared = verdicts.count("healthy") >= 0.9 * len(verdicts)
    finding = first[named[0] if named else "healthy" if cleared else "unsure"]
    count = verdicts.count(finding.verdict)
    if count == len(verdicts):
        return finding
    reason = f"in {count} of {len(verdicts)} blocks, {finding.reason}"
    if named and count < 0.1 * len(verdicts):
        return replace(finding, verdict="unsure", reason=f"{reason}; {CLOSER}")
    return replace(finding, reason=reason)


def _too_short(turns: float, shaft_hz: float) -> str:
    seconds = np.ceil(max(5, 2 * TURNS_FOR_HEALTHY / shaft_hz))
    return f"it is too short, with {turns:.1f} turns of the shaft; record {seconds:.0f} s or more"


def _judge(evidence: Evidence, alone: bool) -> Finding:
    """A block that is `alone` has no other to confirm it."""
    speeds = [evidence.measured_hz or evidence.stated_hz]
    if abs(speeds[0] / evidence.stated_hz - 1) > SLIP:  # what was measured may be another shaft
        speeds.append(evidence.stated_hz)
    candidates = [series for hz in speeds for series in evidence.series(hz).values()]
    best = max(candidates, key=lambda series: series.logit)
    if _is_fault(best):
        doubt = _doubt_about_part(evidence, best, candidates)
        found = Finding(best.part, f"{_lines(best)}, and at its harmonics", best.shaft_hz)
    else:
        doubt = _doubt_about_health(evidence, best, alone)
        reason = (
            "there are no impacts, and no strong lines at this bearing's rates. A fault that noise "
            "buries, or that rings above half the sampling rate, would not show"
        )
        found = Finding("healthy", reason, speeds[0])
    found = replace(found, series=best, evidence=evidence)
    return replace(found, verdict="unsure", reason=doubt) if doubt else found


def _is_fault(series: Series) -> bool:
    """The shallower the modulation, the surer OrderNet has to be."""
    return bool(series.logit > np.interp(series.depth, (DEEP, 2 * DEEP), (CERTAIN, LIKELY)))


def _lines(series: Series) -> str:
    return f"the envelope repeats at {series.hz:.1f} Hz, the {WORDS[series.part]}'s rate"


def _wrong_speed(series: Series) -> str:
    return (
        f"{_lines(series)} if the shaft turns at {60 * series.shaft_hz:.0f} rpm; measure the speed "
        "with a tachometer, and record again"
    )


def _doubt_about_part(evidence: Evidence, best: Series, candidates: list[Series]) -> str | None:
    """Why the series may not be this part's, and what to record next."""
    # Half the shaft's rate, because a rub or a loose fit may strike on every second turn.
    half_hz = best.shaft_hz / 2 if best.shaft_hz == evidence.measured_hz else None
    if evidence.is_locked(best.hz, half_hz, 0.25):
        return (
            f"{_lines(best)}, but that is also a harmonic of the shaft or the mains; record at "
            "another speed or load"
        )
    if max(evidence.spectra.depth(2 * hz / evidence.rate_hz) for hz in MAINS_HZ) > 1.5 * best.depth:
        return f"{_lines(best)}, but the mains strikes harder; record with an isolated sensor"
    whitened = evidence.spectra.depth(best.hz / evidence.rate_hz, slice(len(BANDS)))
    if whitened < DEEP / 3 and evidence.spectra.kurtosis.max() < IMPULSIVE:
        return f"{_lines(best)}, but from tones and not from impacts; {CLOSER}"
    # At another speed the same line is another part's. Their sidebands tell them apart. An outer
    # race needs none, and a stated speed that the signal confirms is hard to overrule.
    confirmed = half_hz and abs(best.shaft_hz / evidence.stated_hz - 1) < SLIP
    allowance = 3 if confirmed else 0 if best.part == "outer" else -1
    # The line may also be a harmonic of another part's, or a sideband.
    for hz in (best.hz, best.hz / 2, best.hz / 3, evidence.deepest_hz()):
        least = best.logit + (allowance if abs(hz / best.hz - 1) < SLIP else min(allowance, 0))
        for other in evidence.explanations(hz):
            if other.part != best.part and other.logit > least:
                return _wrong_speed(other)
    for series in candidates:
        if series.part != best.part and _is_fault(series) and series.logit > best.logit - 2:
            return f"{_lines(best)}, but also at the {WORDS[series.part]}'s; {CLOSER}"
    return None


def _doubt_about_health(evidence: Evidence, best: Series, alone: bool) -> str | None:
    """Why a fault may be there, or would not have shown, and what to record next."""
    turns, floor_db = evidence.seconds * evidence.stated_hz, evidence.noise_floor_db()
    lines, kurtosis = evidence.unexplained()
    loudest = evidence.spectra.rates[lines.max(0).argmax()]
    if evidence.rate_hz < 2 * RINGING_HZ or floor_db[RINGING_HZ // 500 - 1] < floor_db.max() - 50:
        return (
            f"it holds too little at {RINGING_HZ} Hz and above, where a fault rings; record "
            "acceleration at 25000 Hz, with no low-pass filter"
        )
    for other in evidence.explanations(evidence.deepest_hz()):
        if other.logit > max(LIKELY, best.logit + 2):
            return _wrong_speed(other)
    if best.logit > CLEAR:
        return f"{_lines(best)}, but not clearly enough to name a fault; {CLOSER}"
    if lines.any() and evidence.spectra.depth(loudest) > DEEP:
        return (
            f"the envelope repeats at {loudest * evidence.rate_hz:.1f} Hz, which fits no fault of "
            "this bearing; check the bearing's type, and record again with a measured speed"
        )
    if np.quantile(kurtosis, 0.75) > IMPULSIVE:
        return f"there are impacts, but at no rate of this bearing; {CLOSER}"
    crowding = lines[len(BANDS) :].sum(1)
    if np.median(crowding) > CROWDED or (alone and crowding.max() > 4 * CROWDED):
        return "tones beat against each other, and could hide a fault; record 10 s at a higher rate"
    if np.ptp(floor_db[1 : max(3, len(floor_db) * 3 // 4)]) < 3:
        return f"it is as flat as a sensor's own noise, which could bury a fault; {CLOSER}"
    if turns < TURNS_FOR_HEALTHY or len(evidence.signal) < SAMPLES_FOR_HEALTHY:
        return _too_short(turns, evidence.stated_hz)
    return None
