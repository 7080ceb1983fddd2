"""Other signals that a training segment could have been, for a model to crop from."""

import numpy as np
from scipy import fft
from scipy.ndimage import uniform_filter1d

from rotorlab.data.windows.noise import power

DOUBT = 0.5  # how much of the Wiener estimate's uncertainty a surrogate draws
SHARPNESS = 0.6  # the power of the envelope that restores the impacts


def surrogates(
    noisy: np.ndarray, snr_db: float, count: int, rng: np.random.Generator
) -> list[np.ndarray]:
    """Guesses at the clean signal under `noisy` (channels, samples), which is all that they see.

    A network that trains on one fixed draw of noise learns that draw by heart. These differ from
    each other wherever the noise leaves room for doubt. They need to be told the SNR.
    """
    length = noisy.shape[-1]
    size = fft.next_fast_len(length, real=True)
    noise_power = power(noisy) / (1 + 10 ** (snr_db / 10)) + 1e-30
    scaled = (noisy - noisy.mean(-1, keepdims=True)) / noise_power**0.5
    spectrum = fft.rfft(np.pad(scaled, ((0, 0), (0, size - length)), "reflect"))
    periodogram = np.abs(spectrum) ** 2 / size
    expected = _smooth(periodogram, 2048)
    for width in (512, 128, 32, 8):  # finer detail, where it stands out from the estimate's scatter
        excess = _smooth(periodogram / expected, width) - 1
        expected *= 1 + excess * np.maximum(0, 1 - 6 / ((width + 1) * excess**2 + 1e-12))
    gain = np.maximum(0, 1 - 1 / expected)
    estimate = fft.irfft(gain * spectrum, size)
    outline = _smooth(estimate**2, 32)
    impacts = (outline / outline.mean(-1, keepdims=True)) ** SHARPNESS

    def guess() -> np.ndarray:
        doubt = fft.rfft(rng.standard_normal(estimate.shape, dtype=np.float32))
        drawn = gain * spectrum + DOUBT * gain**0.5 * doubt
        return _coloured(fft.irfft(drawn, size) * impacts, drawn, 512)[:, :length]

    return [guess() for _ in range(count)]


def faster(signal: np.ndarray, factor: float) -> np.ndarray:
    """`signal` (channels, samples), as if the shaft turned faster by `factor`.

    It is simply played faster. That also moves the resonances, which a real change of speed does
    not, so a model learns not to rely on where exactly they lie.
    """
    spectrum = fft.rfft(signal[:, : fft.prev_fast_len(signal.shape[-1], real=True)])
    size = fft.next_fast_len(round(2 * (spectrum.shape[-1] - 1) / factor), real=True)
    return fft.irfft(spectrum, size)


def _coloured(signal: np.ndarray, like: np.ndarray, width: int) -> np.ndarray:
    """`signal`, filtered so that its smoothed spectrum is that of the spectrum `like`."""
    spectrum = fft.rfft(signal)
    ratio = _smooth(np.abs(like) ** 2, width) / _smooth(np.abs(spectrum) ** 2, width)
    return fft.irfft(spectrum * ratio**0.5, signal.shape[-1])


def _smooth(values: np.ndarray, width: int) -> np.ndarray:
    """Two passes of a moving average over positive values. The result is never 0."""
    for _ in range(2):
        values = uniform_filter1d(values, width + 1, mode="mirror")
    return np.maximum(values, 1e-6 * values.mean(-1, keepdims=True) + 1e-20)
