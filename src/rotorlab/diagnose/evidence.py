"""What a stretch of vibration shows: the shaft's speed, combs in its envelope, and humps."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy import fft
from scipy.ndimage import median_filter

from rotorlab.dsp import demodulation
from rotorlab.dsp.combs import whitened_spectrum
from rotorlab.dsp.demodulation import PADDING, Spectra

HARMONICS = np.arange(1, 6)
SPEED_DOUBT, SPEED_RANGE = 0.035, 0.15  # how far a stated speed is usually off, and at most
MAINS_HZ, MAINS_DRIFT = (50, 60), 0.002
FAINT = 0.005  # of the strongest line
LINE = 12.0  # a level that noise reaches in one bin of 160,000


@dataclass(frozen=True)
class Comb:
    """Lines at a rate and its harmonics. The `score` is their mean ln(1 + level)."""

    hz: float
    score: float
    band: int

    @classmethod
    def best(cls, rates: np.ndarray, scores: np.ndarray) -> "Comb":
        band, index = np.unravel_index(scores.argmax(), scores.shape)
        return cls(float(rates[index]), float(scores[band, index]), int(band))


@dataclass(frozen=True)
class Evidence:
    """Of one stretch, over which the speed is taken as steady."""

    seconds: float
    stated_hz: float
    measured_hz: float | None  # of the shaft, if the signal shows it
    hinted_hz: float | None  # the same, on evidence too weak to overrule the stated speed
    white: Spectra = field(repr=False)  # envelopes once tones and resonances are removed
    plain: Spectra = field(repr=False)  # and as recorded, which keeps impacts that never slip
    broad: np.ndarray = field(repr=False)  # the mean level over narrow bands, per 1 / seconds

    @classmethod
    def of(
        cls, signal: np.ndarray, rate_hz: float, stated_hz: float, top_order: float
    ) -> "Evidence":
        """`top_order` is the bearing's highest fault order."""
        signal = demodulation.tapered(signal[: fft.prev_fast_len(len(signal), real=True)])
        seconds, floor_hz = len(signal) / rate_hz, 3 * stated_hz
        top_hz = HARMONICS[-1] * top_order * stated_hz * (1.05 + SPEED_RANGE)
        spectrum, flat = fft.rfft(signal), whitened_spectrum(signal, stated_hz / rate_hz)
        white, plain = (
            demodulation.envelope_spectra(s, seconds, top_hz, floor_hz) for s in (flat, spectrum)
        )
        narrow = demodulation.envelope_spectra(
            flat, seconds, top_hz / 2, floor_hz, demodulation.EIGHTHS, logarithmic=True
        )
        tones = demodulation.low_spectrum(spectrum, seconds, 6 * stated_hz, floor_hz)
        measured_hz, hinted_hz = (
            _shaft_speed(plain, tones, stated_hz, seconds, share) for share in (0.05, FAINT)
        )
        broad = np.minimum(narrow.levels[:, ::PADDING], LINE).mean(0)
        return cls(seconds, stated_hz, measured_hz, hinted_hz, white, plain, broad)

    @property
    def turns(self) -> float:
        return self.seconds * self.stated_hz

    def combs(
        self, spectra: Spectra, low_hz: float, high_hz: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Rates in this range, and their scores (bands, rates).

        Where higher harmonics fade, the first three may count alone, at a price.
        """
        rates = np.arange(low_hz, high_hz, 1 / (2 * self.seconds * HARMONICS[-1]))
        levels = np.log1p(spectra.at(rates[:, None] * HARMONICS))
        return rates, np.maximum(levels.mean(-1), levels[..., :3].mean(-1) - 0.5)

    def is_locked(self, hz: np.ndarray | float, slack: float = 0.0) -> np.ndarray:
        """Whether a rate is a multiple of the mains, or of half the shaft's. A bearing's is not."""
        locked = _is_mains(hz, MAINS_DRIFT + slack, self.seconds)
        if shaft_hz := self.measured_hz or self.hinted_hz:
            drift = 0.001 + 0.2 / self.turns + slack
            locked |= _is_multiple(hz, shaft_hz / 2, drift, self.seconds)
        return locked

    def best_comb(self, spectra: Spectra, hz: float, tolerance: float) -> Comb:
        """Within `tolerance` of `hz`. The flank of a peak just beyond that scores nothing."""
        reach = hz * (tolerance + 0.005) + 0.5 / self.seconds
        comb = Comb.best(*self.combs(spectra, hz - reach, hz + reach))
        return comb if abs(comb.hz / hz - 1) <= tolerance else replace(comb, score=0.0)

    def humps(self, width_hz: float) -> tuple[np.ndarray, np.ndarray, float]:
        """Frequencies, the median level round each, which no line can lift, and its scatter."""
        width = max(5, round(width_hz * self.seconds)) | 1
        scatter = 1.25 / np.sqrt(width * len(demodulation.EIGHTHS))
        return np.arange(len(self.broad)) / self.seconds, median_filter(self.broad, width), scatter


def _is_multiple(hz: np.ndarray | float, of_hz: float, drift: float, seconds: float) -> np.ndarray:
    nearest = np.maximum(1, np.rint(hz / of_hz)) * of_hz
    return np.abs(hz - nearest) < drift * nearest + 0.25 / seconds


def _is_mains(hz: np.ndarray | float, drift: float, seconds: float) -> np.ndarray:
    return np.any([_is_multiple(hz, mains, drift, seconds) for mains in MAINS_HZ], axis=0)


def _shaft_speed(
    envelopes: Spectra, tones: Spectra, stated_hz: float, seconds: float, far_share: float
) -> float | None:
    """The rate near the stated one that shows with a harmonic, or else as one strong tone."""
    rates = stated_hz * np.arange(1 - SPEED_RANGE, 1 + SPEED_RANGE, 1 / (32 * seconds * stated_hz))
    teeth = rates[:, None] * HARMONICS[:3]
    levels = np.concatenate([spectra.at(teeth) for spectra in (envelopes, tones)])
    # Beside a very strong line, a weak one may be no more than its leakage or its alias. So it
    # takes a stronger one to overrule the stated speed.
    strongest = np.concatenate([spectra.levels.max(1) for spectra in (envelopes, tones)])
    share = np.where(np.abs(rates / stated_hz - 1) < SPEED_DOUBT, FAINT, far_share)
    lines = levels > np.maximum(LINE, strongest[:, None] * share)[..., None]
    lines[..., 0] &= levels[..., 0] > 0.7 * levels[..., 0].max(1, keepdims=True)
    shown = lines[..., 0] & (lines[..., 1] | lines[..., 2])
    hum = _is_mains(rates, MAINS_DRIFT, seconds / 4)
    shown[-1] = lines[-1, :, 0] & ~hum & (shown[-1] | (levels[-1, :, 0] > 10 * LINE))
    scores = (np.log1p(levels) * shown[..., None]).sum(-1).max(0)
    return float(rates[scores.argmax()]) if shown.any() else None
