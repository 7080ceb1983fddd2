"""How strongly a signal's envelope repeats at given rates."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft
from scipy.ndimage import median_filter

FRAME, HOP = 32, 4
HARMONICS, TOLERANCE = 4, 0.015
N_GROUPS = 5
N_FEATURES = 5 * (1 + N_GROUPS) + 1


def running_median(values: np.ndarray, width: float) -> np.ndarray:
    """Of a 1-D array. It is never 0, so that it can divide."""
    size = min(max(9, int(width)), len(values)) | 1
    return median_filter(values, size, mode="mirror") + 1e-12 * values.mean() + 1e-30


def whitened_spectrum(signal: np.ndarray, shaft_rate: float) -> np.ndarray:
    """The spectrum over its running median, capped: resonances flattened, and tones removed.

    `shaft_rate` is in turns a sample. The median is three orders wide.
    """
    spectrum = fft.rfft(signal - signal.mean())
    magnitude = np.abs(spectrum)
    floor = running_median(magnitude, 3 * shaft_rate * len(signal))
    return spectrum / np.maximum(floor, magnitude / 2)


def comb_features(signal: np.ndarray, rates: np.ndarray) -> np.ndarray:
    """For each of `rates` (cycles a sample, the shaft's last) its comb's score in several bands.

    Then the log kurtosis. No feature holds a band's energy, which tells bearings apart, not faults.
    """
    white = fft.irfft(whitened_spectrum(signal, rates[-1]), len(signal))
    frames = sliding_window_view(white, FRAME)[::HOP] * np.hanning(FRAME).astype(white.dtype)
    outlines = np.abs(fft.rfft(frames)).T ** 2
    size = fft.next_fast_len(2 * outlines.shape[1], real=True)
    bins = rates * HOP * size
    top = int(bins.max() * (HARMONICS + 1)) + 2
    spectra = np.abs(fft.rfft(outlines - outlines.mean(1, keepdims=True), size)[:, :top]) ** 2
    spectra = np.stack([row / running_median(row, 3 * bins[-1]) for row in spectra])
    groups = [spectra, *np.array_split(spectra, N_GROUPS)]
    levels = np.log1p(np.stack([group.mean(0) for group in groups]))
    slips = 1 + np.linspace(-TOLERANCE, TOLERANCE, 31)
    teeth = bins[:, None, None] * slips[:, None] * np.arange(1, HARMONICS + 1)
    combs = levels.take(teeth.round().astype(int), axis=1, mode="clip").mean(-1).max(-1)
    kurtosis = np.mean(white**4) / (np.mean(white**2) ** 2 + 1e-30)
    return np.append(combs, np.log(kurtosis + 1e-12)).astype(np.float32)
