"""Envelope spectra in many bands, scaled so that noise has a known distribution.

Rates are in cycles a sample.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy import fft

from rotorlab.dsp.combs import running_median, whitened_spectrum

# In eighths of the Nyquist frequency: the whole, halves, quarters and the lowest four eighths.
BANDS = ((0, 8), (0, 4), (4, 8), (0, 2), (2, 4), (4, 6), (6, 8), (0, 1), (1, 2), (2, 3), (3, 4))
HARMONICS = np.arange(1, 6)
PADDING = 3  # so that a line never falls between two bins
LINE = 12.0  # a level that noise reaches in one bin of 160,000


@dataclass(frozen=True)
class Spectra:
    """Of the squared envelope in each of BANDS: first after whitening, and then as recorded.

    Whitening removes tones and resonances, but also the impacts that never slip.
    """

    n_samples: int
    levels: np.ndarray = field(repr=False)  # (bands, bins), over the floor; noise has a mean of 1
    variances: np.ndarray = field(repr=False)  # each bin's share of the envelope's variance
    kurtosis: np.ndarray = field(repr=False)  # (bands,); 0 for Gaussian noise

    @property
    def rates(self) -> np.ndarray:
        return np.arange(self.levels.shape[1]) / (PADDING * self.n_samples)

    def bins(self, rates: np.ndarray) -> np.ndarray:
        """Rates beyond the spectrum get its last bin, which is empty."""
        bins = np.rint(np.abs(rates) * PADDING * self.n_samples).astype(int)
        return np.minimum(bins, self.levels.shape[1] - 1)

    def depth(self, rate: float, bands: slice = slice(None)) -> float:
        """The squared envelope's amplitude at a rate, over its mean, in the band that has most."""
        near = self.bins(rate + np.arange(-PADDING, PADDING + 1) / (PADDING * self.n_samples))
        return float(np.sqrt(2 * self.variances[bands, near].sum(1).max()))


def envelope_spectra(signal: np.ndarray, rates: np.ndarray) -> Spectra:
    """Far enough to hold the harmonics of all `rates`, of which the shaft's is the last."""
    signal = tapered(signal[: fft.prev_fast_len(len(signal), real=True)])
    n_bins = int(min(1.25 * HARMONICS[-1] * rates.max(), 0.5) * len(signal)) + 2
    levels, variances = np.zeros((2, 2 * len(BANDS), PADDING * n_bins), np.float32)
    kurtosis = []
    for row, band in enumerate(bands_of(signal, rates[-1])):
        power = squared_envelope(band, max(len(band), n_bins) + n_bins + 1)
        edge = len(power) // 50 + 1
        kurtosis.append(np.mean(power[edge:-edge] ** 2) - 2)
        lines = fft.rfft(low_pass(power - 1, n_bins, 2 * n_bins), 2 * PADDING * n_bins)
        lines = np.abs(lines[:-1] / (2 * n_bins)) ** 2
        # Without a least floor, the faintest ripple on a pure tone would count as a line.
        level = over_floor(lines, 3 * rates[-1] * len(signal), 0.02 / max(1, len(band)))
        usable = min(int(0.9 * PADDING * len(band)), len(lines) - 1)  # no faster than it is wide
        levels[row, :usable], variances[row, :usable] = level[:usable], 2 * lines[:usable] / PADDING
    return Spectra(len(signal), levels, variances, np.array(kurtosis))


def tapered(signal: np.ndarray) -> np.ndarray:
    """With no mean and soft ends, or the jump from end to start would look like an impact.

    A trace of noise fills bands that are empty, where whitening would magnify rounding errors.
    """
    signal = signal - signal.mean(dtype=np.float64)
    signal = (signal / (np.abs(signal).max() or 1)).astype(np.float32)
    ramp = np.hanning(2 * max(1, len(signal) // 100) + 1)[: max(1, len(signal) // 100)]
    signal[: len(ramp)] *= ramp
    signal[-len(ramp) :] *= ramp[::-1]
    return signal + 1e-3 * signal.std() * np.random.default_rng(0).standard_normal(
        len(signal), np.float32
    )


def bands_of(signal: np.ndarray, shaft_rate: float) -> list[np.ndarray]:
    """The spectrum in each of BANDS: first after whitening, and then as recorded."""
    return [
        spectrum[len(spectrum) * low // 8 : len(spectrum) * high // 8]
        for spectrum in (whitened_spectrum(signal, shaft_rate), fft.rfft(signal))
        for low, high in BANDS
    ]


def squared_envelope(band: np.ndarray, least_size: int) -> np.ndarray:
    """Of a band of a spectrum, with a mean of 1."""
    power = np.abs(fft.ifft(band, fft.next_fast_len(least_size, real=True))) ** 2
    return power / (power.mean() + 1e-30)


def low_pass(signal: np.ndarray, n_bins: int, size: int) -> np.ndarray:
    """The first `n_bins` of a signal's spectrum, as `size` samples of the same duration."""
    return fft.irfft(fft.rfft(signal, norm="forward")[:n_bins], size, norm="forward")


def over_floor(lines: np.ndarray, width: float, least: float) -> np.ndarray:
    """A padded power spectrum over its running median, which is `width` unpadded bins wide."""
    floor = running_median(lines[::PADDING], max(width, 65)) / np.log(2)
    return lines / np.maximum(floor, least).repeat(PADDING)[: len(lines)]
