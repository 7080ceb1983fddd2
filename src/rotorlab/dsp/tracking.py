"""The shaft's speed, from the vibration alone. Rates are in cycles a sample."""

from collections.abc import Sequence

import numpy as np
from numpy.polynomial import legendre
from scipy import fft
from scipy.ndimage import map_coordinates

from rotorlab.dsp import demodulation
from rotorlab.dsp.combs import running_median
from rotorlab.dsp.demodulation import HARMONICS, LINE, PADDING, Spectra
from rotorlab.dsp.orders import SLIP

SPEED_RANGE = 0.15  # how far from the stated speed the true one is sought
BASE_DRIFT = 0.002  # of the mains, or of a shaft whose speed is measured
TRACKED_ORDERS = 24
TRACKED_BANDS = (0, 3, 4, 2, 11)  # rows of `bands_of`
LEAST_GAIN = 0.7  # in sharpness; noise gains less


def against_angle(signal: np.ndarray, shaft_rate: float) -> tuple[np.ndarray, float]:
    """The signal at equal steps of the shaft's angle, and how far the speed drifted, as a share.

    The speed is taken as the cubic in time that makes the spectral lines sharpest.
    """
    n_bins = int(min(TRACKED_ORDERS * shaft_rate, 0.25) * len(signal))
    size = fft.next_fast_len(2 * n_bins, real=True)
    guides = _guides(demodulation.tapered(signal), shaft_rate, n_bins, 8 * size)
    grid = np.linspace(-1, 1, size, endpoint=False)
    # Each shape moves the samples between the ends, which stay where they are.
    shapes = legendre.legval(grid, legendre.legint(np.eye(4)[:, 1:], lbnd=-1))

    def sharpness(drift: np.ndarray) -> float:
        taken = guides.take(((grid + 1 + drift @ shapes) * 4 * size).astype(int), 1, mode="clip")
        lines = np.maximum(np.abs(fft.rfft(taken, norm="forward")) ** 2 - LINE / 2, 0)
        return float(np.log1p(np.sum(lines**2, 1) / (2 * LINE) ** 2).sum())

    best = np.zeros(3)
    for span in (0.12, 0.02, 0.003):
        for direction in np.eye(3):
            best = max(best + np.linspace(-span, span, 25)[:, None] * direction, key=sharpness)
    if sharpness(best) < sharpness(np.zeros(3)) + LEAST_GAIN:
        return signal, 0.0
    steps = np.linspace(-1, 1, len(signal), endpoint=False)
    times = steps + 1 + legendre.legval(steps, legendre.legint([0, *best], lbnd=-1))
    # From four times the rate, or the interpolation itself would modulate the highest bands.
    fine = demodulation.low_pass(signal, len(signal), 4 * len(signal))
    steady = map_coordinates(fine, [times * 2 * len(signal)], order=3, mode="nearest")
    return steady, float(np.ptp(legendre.legval(grid, [0, *best])))


def _guides(signal: np.ndarray, shaft_rate: float, n_bins: int, size: int) -> np.ndarray:
    """The signal's low orders and some of its envelopes, each with a flat floor of 1."""
    bands = demodulation.bands_of(signal, shaft_rate)
    envelopes = [
        demodulation.squared_envelope(bands[row], len(bands[row]) + 2 * n_bins)
        for row in TRACKED_BANDS
    ]
    guides = []
    for wave in (signal, *envelopes):
        spectrum = fft.rfft(wave)[:n_bins]
        spectrum /= running_median(np.abs(spectrum), n_bins / 6) / np.sqrt(np.log(2))
        spectrum[: n_bins // (2 * TRACKED_ORDERS) + 1] = 0
        guides.append(fft.irfft(spectrum, size, norm="forward"))
    return np.array(guides, np.float32)


def is_multiple(rates: np.ndarray | float, base: float, room: float) -> np.ndarray:
    """Whether `rates` are harmonics of `base`, give or take `room` and some drift of `base`."""
    nearest = np.rint(rates / base) * base
    return np.abs(rates - nearest) < BASE_DRIFT * nearest + room


def shaft_rate_of(
    signal: np.ndarray, spectra: Spectra, stated: float, mains: Sequence[float]
) -> float | None:
    """The rate near the stated one that shows with a harmonic, or else as one strong tone."""
    signal, n_bins = demodulation.tapered(signal[: spectra.n_samples]), spectra.levels.shape[1]
    turns = stated * len(signal)
    power = np.abs(fft.rfft(signal, PADDING * len(signal))[:n_bins]) ** 2
    tones = demodulation.over_floor(power, 3 * turns, 1e-7 * len(signal) ** 2 * signal.var())
    rows = np.vstack([spectra.levels[len(spectra.levels) // 2 :], np.resize(tones, n_bins)])
    tried = stated * np.arange(1 - SPEED_RANGE, 1 + SPEED_RANGE, 1 / (32 * turns))
    levels = rows[:, spectra.bins(tried[:, None] * HARMONICS[:3])]
    # Beside a very strong line, a weak one may be no more than its leakage or its alias. So it
    # takes a stronger one to overrule the stated speed.
    share = np.where(np.abs(tried / stated - 1) < SLIP, 0.005, 0.05)
    strongest = rows[:, : int(6 * PADDING * turns)].max(1, keepdims=True)
    lines = levels > np.maximum(LINE, strongest * share)[..., None]
    lines[..., 0] &= levels[..., 0] > 0.7 * levels[..., 0].max(1, keepdims=True)
    shown = lines[..., 0] & (lines[..., 1] | lines[..., 2])
    shown[-1] |= lines[-1, :, 0] & (levels[-1, :, 0] > 10 * LINE)
    shown &= ~np.any([is_multiple(tried, hum, 0.5 / len(signal)) for hum in mains], axis=0)
    scores = (np.log1p(levels) * shown[..., None]).sum(-1).max(0)
    return float(tried[scores.argmax()]) if shown.any() else None
