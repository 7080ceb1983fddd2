"""What one block of vibration shows, once it is read against the shaft's angle."""

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np
from scipy import fft

from rotorlab.dsp import orders, tracking
from rotorlab.dsp.bearings import Bearing
from rotorlab.dsp.demodulation import LINE, Spectra, envelope_spectra, tapered
from rotorlab.dsp.orders import PARTS

WEIGHTS = Path(__file__).with_name("weights.npz")  # from tools/train_diagnosis.py
MAINS_HZ = (50, 60)


@dataclass(frozen=True)
class Series:
    """The strongest harmonic series near one part's rate. `logit` is OrderNet's, for a fault."""

    part: str
    shaft_hz: float
    logit: float
    hz: float
    band: int
    depth: float  # of the modulation at `hz`: the envelope's amplitude there, over its mean


@dataclass(frozen=True)
class Evidence:
    rate_hz: float
    bearing: Bearing
    stated_hz: float
    measured_hz: float | None  # the shaft's mean speed, if the signal shows it
    drift: float  # how far the speed changed, as a share
    signal: np.ndarray = field(repr=False)
    spectra: Spectra = field(repr=False)

    @classmethod
    def of(
        cls, signal: np.ndarray, rate_hz: float, stated_hz: float, bearing: Bearing
    ) -> "Evidence":
        stated = stated_hz / rate_hz
        signal, drift = tracking.against_angle(
            signal[: fft.prev_fast_len(len(signal), real=True)], stated
        )
        spectra = envelope_spectra(signal, _orders(bearing) * stated)
        measured = tracking.shaft_rate_of(
            signal, spectra, stated, [hz / rate_hz for hz in MAINS_HZ]
        )
        return cls(
            rate_hz, bearing, stated_hz, measured and measured * rate_hz, drift, signal, spectra
        )

    @property
    def seconds(self) -> float:
        return len(self.signal) / self.rate_hz

    def series(self, shaft_hz: float) -> dict[str, Series]:
        """Each part's, if the shaft turns at this speed."""
        rates = _orders(self.bearing) * shaft_hz / self.rate_hz
        values = orders.readings(self.spectra, rates)
        logits = np.mean([orders.part_logits(values, weights) for weights in _networks()], axis=0)
        found = {}
        for part, rate, logit in zip(PARTS, rates, logits, strict=False):
            tried, strengths = orders.strongest_series(self.spectra, rate)
            band, index = np.unravel_index(strengths.argmax(), strengths.shape)
            hz, depth = tried[index] * self.rate_hz, self.spectra.depth(tried[index])
            found[part] = Series(part, shaft_hz, float(logit), float(hz), int(band), depth)
        return found

    def deepest_hz(self) -> float:
        """The deepest line that a fault could give if the speed were wrong, but for the mains'."""
        hz = self.spectra.rates * self.rate_hz
        lowest_hz = 0.6 * min(self.bearing.orders[part] for part in PARTS) * self.stated_hz
        possible = (hz > lowest_hz) & ~self.is_locked(hz, None, 1)
        return float(hz[(self.spectra.variances * possible).max(0).argmax()])

    def explanations(self, hz: float) -> list[Series]:
        """Each part's series at the speed that would put its line at `hz`, if that is plausible."""
        speeds = {part: hz / self.bearing.orders[part] for part in PARTS}
        return [
            self.series(shaft_hz)[part]
            for part, shaft_hz in speeds.items()
            if 0.45 < shaft_hz / self.stated_hz < 2.2
        ]

    def is_locked(self, hz: np.ndarray | float, shaft_hz: float | None, bins: float) -> np.ndarray:
        """Whether a rate is a harmonic of the mains or of `shaft_hz`. A bearing's is neither."""
        bases = [*MAINS_HZ, shaft_hz] if shaft_hz else MAINS_HZ
        return np.any([tracking.is_multiple(hz, base, bins / self.seconds) for base in bases], 0)

    def unexplained(self) -> tuple[np.ndarray, np.ndarray]:
        """What remains in the envelopes without the shaft and the mains.

        That is the variance in each line (bands, bins), and the kurtosis of each band.
        """
        hz = self.spectra.rates * self.rate_hz
        locked = self.is_locked(hz, self.measured_hz, 1.5) | (hz < 0.3 * self.stated_hz)
        lines = self.spectra.variances * (self.spectra.levels > LINE)
        offsets = np.arange(-8, 9) * (self.measured_hz or 0)
        for mains_hz in MAINS_HZ if self.measured_hz else ():
            # A variable-speed drive mixes the two. That is believed if it explains most lines.
            mixed = np.add.outer(mains_hz * np.arange(1, 5), offsets)
            near = np.abs(hz - np.abs(mixed).reshape(-1, 1)).min(0) < 0.2 + 1.5 / self.seconds
            if lines[:, near & ~locked].sum() > 0.7 * lines[:, ~locked].sum():
                locked |= near
        return lines * ~locked, self.spectra.kurtosis - (lines * locked).sum(1)

    def noise_floor_db(self) -> np.ndarray:
        """In bands of 500 Hz, without the tones."""
        magnitude, width = np.abs(fft.rfft(tapered(self.signal))), round(500 * self.seconds)
        bands = magnitude[: len(magnitude) // width * width].reshape(-1, width)
        return 20 * np.log10(np.median(bands, axis=1) + 1e-30)


def _orders(bearing: Bearing) -> np.ndarray:
    return np.array([*(bearing.orders[name] for name in (*PARTS, "cage")), 1])


@cache
def _networks() -> list[dict[str, np.ndarray]]:
    with np.load(WEIGHTS, allow_pickle=False) as stacked:
        return [dict(zip(stacked, own, strict=True)) for own in zip(*stacked.values(), strict=True)]
