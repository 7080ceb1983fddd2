"""Envelope analysis: a fault's impacts ring a resonance, and the envelope shows their rate."""

import numpy as np
from scipy import fft


def envelope(signal: np.ndarray, above: float = 0.0) -> np.ndarray:
    """The analytic signal's magnitude, of the band from `above` (a fraction of Nyquist) up."""
    n_samples = signal.shape[-1]
    spectrum = fft.rfft(signal)
    spectrum[..., : max(1, round(above * n_samples / 2))] = 0
    return 2 * np.abs(fft.ifft(spectrum, n_samples))


def envelope_spectrum(
    signal: np.ndarray, rate_hz: float, above: float = 0.25
) -> tuple[np.ndarray, np.ndarray]:
    """Frequencies in Hz, and the envelope's amplitude at each, along the last axis.

    By default the lowest quarter of the band is left out, since shaft and gear tones rule there.
    """
    n_samples = signal.shape[-1]
    outline = envelope(signal, above)
    outline -= outline.mean(axis=-1, keepdims=True)
    return fft.rfftfreq(n_samples, 1 / rate_hz), np.abs(fft.rfft(outline)) * 2 / n_samples
