"""Envelope spectra in many bands, scaled so that noise has a known distribution."""

from dataclasses import dataclass, field

import numpy as np
from scipy import fft

from rotorlab.dsp.combs import running_median

# In eighths of the Nyquist frequency: the whole, halves, quarters and the lowest two eighths.
BANDS = ((0, 8), (0, 4), (4, 8), (0, 2), (2, 4), (4, 6), (6, 8), (0, 1), (1, 2))
EIGHTHS = tuple((k, k + 1) for k in range(8))
PADDING = 4  # so that a line never falls between two bins


@dataclass(frozen=True)
class Spectra:
    """Power spectra, each over its own floor. For noise, a bin is exponential with a mean of 1."""

    levels: np.ndarray = field(repr=False)  # (bands, bins)
    step_hz: float
    kurtosis: np.ndarray  # of each band's envelope: 0 for Gaussian noise

    def at(self, hz: np.ndarray) -> np.ndarray:
        """The levels (bands, *hz.shape). Beyond the last bin there is nothing."""
        bins = np.rint(hz / self.step_hz).astype(int)
        return self.levels.take(bins, axis=1, mode="clip") * (bins < self.levels.shape[1])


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


def envelope_spectra(
    spectrum: np.ndarray,
    seconds: float,
    top_hz: float,
    floor_hz: float,
    bands: tuple[tuple[int, int], ...] = BANDS,
    logarithmic: bool = False,
) -> Spectra:
    """Of the squared envelope in each band of a signal's `spectrum`, up to `top_hz`.

    The floor is a median over `floor_hz`. A `logarithmic` envelope gives a few violent impacts no
    more say than many mild ones.
    """
    n_bins = int(top_hz * seconds) + 1
    levels, kurtosis = np.zeros((len(bands), PADDING * n_bins), np.float32), []
    for level, (low, high) in zip(levels, bands, strict=True):
        band = spectrum[len(spectrum) * low // 8 : len(spectrum) * high // 8]
        size = fft.next_fast_len(max(len(band), n_bins) + n_bins + 1, real=True)
        power = np.abs(fft.ifft(band, size)) ** 2
        power /= power.mean() + 1e-30
        kurtosis.append(np.mean(power[size // 50 : -size // 50] ** 2) - 2)
        outline = np.log1p(power / (np.median(power) + 1e-30)) if logarithmic else power
        lines = np.abs(fft.rfft(outline - outline.mean(), PADDING * size)[: len(level)]) ** 2
        # Without a least floor, the faintest ripple on a pure tone would count as a line.
        least = 0.02 * size**2 / max(1, len(band))
        usable = int(0.9 * PADDING * len(band))  # a band cannot vary faster than it is wide
        level[:usable] = _over_floor(lines, floor_hz * seconds, least)[:usable]
    return Spectra(levels, 1 / PADDING / seconds, np.array(kurtosis))


def low_spectrum(spectrum: np.ndarray, seconds: float, top_hz: float, floor_hz: float) -> Spectra:
    """The signal's own spectrum up to `top_hz`, where the shaft's harmonics lie."""
    slow = fft.irfft(spectrum[: int(top_hz * seconds) + 2])
    lines = np.abs(fft.rfft(slow, PADDING * len(slow))) ** 2
    level = _over_floor(lines, floor_hz * seconds, 1e-7 * np.vdot(spectrum, spectrum).real)
    return Spectra(level[None], 1 / PADDING / seconds, np.zeros(1))


def _over_floor(lines: np.ndarray, width: float, least: float) -> np.ndarray:
    floor = running_median(lines[::PADDING], max(width, 65)) / np.log(2)
    return lines / np.maximum(floor, least).repeat(PADDING)[: len(lines)]
