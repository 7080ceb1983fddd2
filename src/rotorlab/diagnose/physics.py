"""Name a bearing's fault from its geometry and speed, with no training.

A wrong name is far worse than `unsure`, so each rule here can only withhold one.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace

import numpy as np

from rotorlab.diagnose.evidence import HARMONICS, SPEED_DOUBT, Comb, Evidence
from rotorlab.dsp.bearings import Bearing
from rotorlab.dsp.demodulation import Spectra

PARTS = ("inner", "outer", "ball")
WORDS = {"inner": "inner race", "outer": "outer race", "ball": "ball"}
TURNS_A_BLOCK, MAX_BLOCK = 300, 2**23  # a speed rarely holds for longer; and samples, for memory
FEWEST_TURNS, TURNS_FOR_HEALTHY = 8, 30
SLIP = 0.025  # how far from its geometric rate a fault is sought, at a measured speed
NOISE_SCORE = 2.1  # which noise passes in about one search of 10,000
LEAD = 0.5
HUMP = 0.025  # the smoothing that shows a ball's hump, as a share of its rate
IMPULSIVE = 1.0  # the envelope's kurtosis


@dataclass(frozen=True)
class Finding:
    """A verdict on the block that starts at `start_s`, with what a figure needs to show it."""

    verdict: str
    reason: str
    shaft_hz: float
    start_s: float = 0.0
    comb: Comb | None = None
    spectra: Spectra | None = field(default=None, repr=False)
    evidence: Evidence | None = field(default=None, repr=False)


def examine(signal: np.ndarray, rate_hz: float, shaft_hz: float, bearing: Bearing) -> Finding:
    """A long recording is judged block by block, and the blocks must not contradict each other."""
    turns, top_order = len(signal) / rate_hz * shaft_hz, max(bearing.orders.values())
    if rate_hz < 12 * top_order * shaft_hz:
        reason = (
            f"{rate_hz:g} Hz is too slow a rate to show impacts at {top_order * shaft_hz:.0f} Hz"
        )
        return Finding("unsure", reason, shaft_hz)
    n_blocks = max(round(turns / TURNS_A_BLOCK), -(-len(signal) // MAX_BLOCK))
    if turns / n_blocks < FEWEST_TURNS:
        return Finding("unsure", _too_short(turns / n_blocks), shaft_hz)

    def judged(block: np.ndarray) -> Finding:
        return _judge(Evidence.of(block, rate_hz, shaft_hz, top_order), bearing)

    first: dict[str, Finding] = {}
    verdicts = []
    with ThreadPoolExecutor(2) as threads:  # more would gain little, and each needs its memory
        for index, finding in enumerate(threads.map(judged, np.array_split(signal, n_blocks))):
            start_s = index * len(signal) / n_blocks / rate_hz
            first.setdefault(finding.verdict, replace(finding, start_s=start_s))
            verdicts.append(finding.verdict)
    named = [part for part in PARTS if part in first]
    finding = first[next(v for v in (*named, "unsure", "healthy") if v in first)]
    count = verdicts.count(finding.verdict)
    if len(named) > 1:
        parts = " and the ".join(WORDS[part] for part in named)
        return replace(finding, verdict="unsure", reason=f"its parts point to both the {parts}")
    if count == n_blocks:
        return finding
    verdict = finding.verdict if 10 * count >= n_blocks else "unsure"
    return replace(
        finding, verdict=verdict, reason=f"in {count} of {n_blocks} parts, {finding.reason}"
    )


def _too_short(turns: float) -> str:
    return f"it is too short: {turns:.1f} turns of the shaft, where {TURNS_FOR_HEALTHY} are needed"


def _judge(evidence: Evidence, bearing: Bearing) -> Finding:
    stated, measured = evidence.stated_hz, evidence.measured_hz
    if measured is None:
        return _at_speed(evidence, bearing, stated, SPEED_DOUBT)
    finding = _at_speed(evidence, bearing, measured, SLIP)
    if abs(measured / stated - 1) > SPEED_DOUBT:  # it may be another shaft's
        other = _at_speed(evidence, bearing, stated, SPEED_DOUBT)
        if other.verdict in PARTS and other.verdict != finding.verdict:
            reason = (
                f"the signal shows {60 * measured:.0f} rpm, not {60 * stated:.0f}, and the verdict "
                "depends on which is right; check the speed"
            )
            return replace(finding, verdict="unsure", reason=reason)
    return finding


def _at_speed(evidence: Evidence, bearing: Bearing, shaft_hz: float, tolerance: float) -> Finding:
    rates = {part: order * shaft_hz for part, order in (bearing.orders | {"shaft": 1}).items()}
    # Sound bearings show faint lines too. A score above this means a deep modulation.
    large = np.log1p(4 * np.sqrt(evidence.turns))
    doubts, sharp = [], False
    for spectra in (evidence.white, evidence.plain):
        combs = {part: evidence.best_comb(spectra, rates[part], tolerance) for part in PARTS}
        _, scores = evidence.combs(spectra, 0.9 * rates["ball"], 1.05 * rates["ball"])
        sharp = sharp or scores.max() > large + 1  # whose flanks would pass for a hump
        combs |= {p: replace(c, score=0.0) for p, c in combs.items() if evidence.is_locked(c.hz)}
        part, second, _ = sorted(PARTS, key=lambda part: -combs[part].score)
        comb, rival = combs[part], _rival(evidence, spectra, rates, part, combs[part])
        lines = f"the envelope repeats at {comb.hz:.1f} Hz, the {WORDS[part]}'s rate"
        found = Finding("unsure", "", shaft_hz, 0, comb, spectra, evidence)
        if spectra is evidence.plain and spectra.kurtosis[comb.band] < IMPULSIVE:
            continue  # tones that beat against each other
        if rival.score > max(large, comb.score - LEAD):
            doubt = f"the envelope repeats at {rival.hz:.1f} Hz, which is no rate of this bearing"
        elif comb.score <= large:
            doubt = f"{lines}, but too faintly to name a fault" if comb.score > NOISE_SCORE else ""
        elif combs[second].score > comb.score - LEAD:
            doubt = f"{lines}, but as strongly at the {WORDS[second]}'s"
        else:
            return replace(found, verdict=part, reason=f"{lines}, and at its harmonics")
        doubts.append(replace(found, reason=doubt))

    found = doubts[0]
    impulsive = max(evidence.white.kurtosis.max(), evidence.plain.kurtosis.max()) > IMPULSIVE
    strong = any(doubt.comb and doubt.comb.score > large for doubt in doubts)
    if impulsive and not (strong or sharp) and (hz := _wandering_ball(evidence, rates)):
        reason = f"impacts come in bursts at about {hz:.0f} Hz, as from a ball that rolls askew"
        return replace(found, verdict="ball", reason=reason)
    if doubted := [doubt for doubt in doubts if doubt.reason]:
        return doubted[0]
    if impulsive:
        return replace(found, reason="there are impacts, but at no rate of this bearing")
    if np.log1p(evidence.white.at(shaft_hz * HARMONICS)).mean(1).max() > NOISE_SCORE:
        reason = "no rate of this bearing shows, but a swell once a turn could hide a weak fault"
        return replace(found, reason=reason)
    if evidence.turns < TURNS_FOR_HEALTHY:
        return replace(found, reason=_too_short(evidence.turns))
    reason = (
        "there are no impacts, and no lines at this bearing's rates. A fault that noise buries, or "
        "that rings above half the sampling rate, would not show"
    )
    return replace(found, verdict="healthy", reason=reason)


def _rival(
    evidence: Evidence, spectra: Spectra, rates: dict[str, float], part: str, comb: Comb
) -> Comb:
    """The best comb at any rate that a fault in `part` would not itself cause."""
    hz, scores = evidence.combs(spectra, 0.3 * evidence.stated_hz, 1.5 * max(rates.values()))

    def multiples(of_hz: float) -> np.ndarray:
        return np.abs(hz / of_hz / np.maximum(1, np.rint(hz / of_hz)) - 1) < SLIP

    scores[:, multiples(comb.hz)] = 0
    if part == "ball":  # it rides with the cage
        scores[:, multiples(rates["cage"]) & (hz < comb.hz / 3)] = 0
    spacing = rates["cage"] if part == "ball" else rates["shaft"]
    sidebands = (hz - comb.hz) / spacing  # they too form combs
    scores[:, np.abs(sidebands - np.rint(sidebands)) * spacing < 0.01 * hz] = 0
    scores[:, evidence.is_locked(hz, slack=0.01)] = 0
    for other in PARTS:
        scores[:, np.abs(hz / rates[other] - 1) < SLIP] = 0
    return Comb.best(hz, scores)


def _wandering_ball(evidence: Evidence, rates: dict[str, float]) -> float | None:
    """The centre of a hump at the ball's rate, if that is the envelope's one hump.

    A ball's axis wanders, so its flaw meets the races only in bursts, and the ball skids. That
    smears its line into a hump, at or a little under the geometric rate.
    """
    ball = rates["ball"]
    hz, levels, scatter = evidence.humps(HUMP * ball)
    own = (hz > 0.92 * ball) & (hz < 1.03 * ball)
    peak_hz, height = hz[own][levels[own].argmax()], levels[own].max() - 1
    elsewhere = (
        (hz > 0.6 * ball) & (np.abs(hz / ball - 0.97) > 0.15) & (np.abs(hz / ball - 1.94) > 0.2)
    )
    races = [k * rates[race] for race in ("inner", "outer") for k in (1, 2)]
    on_a_race = any(abs(peak_hz / race - 1) < SPEED_DOUBT for race in races)
    # The cage carries the ball in and out of the load zone, so its comb is a second witness.
    witnessed = evidence.best_comb(evidence.white, rates["cage"], SLIP).score > NOISE_SCORE + LEAD
    margin = 1 if witnessed else 1.5
    clear = height > margin * max(1 / 3, 5 * scatter, levels[elsewhere].max() - 1)
    return float(peak_hz) if clear and not on_a_race else None
