"""The kinds of noise. Each is drawn at no particular level: `noise.add_noise` sets that."""

import numpy as np
from scipy import fft

from rotorlab.data.windows.noise import add_noise, power

# `dispersed` is the same noise as `impulsive`, scaled by the other convention.
KINDS = ("white", "pink", "impulsive", "dispersed", "machine")
MIX = ("white", "pink", "impulsive", "machine")  # what a model trained on a mix meets
ALPHA = 1.5


def draw(kind: str, shape: tuple[int, ...], rate_hz: float, rng: np.random.Generator) -> np.ndarray:
    """Noise as float32, along the last axis."""
    if kind == "white":
        return rng.standard_normal(shape, dtype=np.float32)
    if kind == "pink":
        spectrum = fft.rfft(rng.standard_normal(shape, dtype=np.float32))
        gain = np.arange(1, spectrum.shape[-1], dtype=np.float32) ** -0.5
        return fft.irfft(spectrum * np.pad(gain, (1, 0)), shape[-1])
    if kind == "machine":
        return _neighbour(shape, rate_hz, rng)
    from scipy.stats import levy_stable  # slow to import, and few studies need it

    return levy_stable.rvs(ALPHA, 0, size=shape, random_state=rng).astype(np.float32)


def disturb(
    signal: np.ndarray, kind: str, snr_db: float, rate_hz: float, rng: np.random.Generator
) -> np.ndarray:
    """`signal` under new noise of this kind.

    Alpha-stable noise has no finite power, and its measured power lies in a few spikes, so that
    little noise is left between them. `dispersed` is harsher: there the SNR is 1 over the
    dispersion (the scale to the power ALPHA), for a signal of unit power.
    """
    noise = draw(kind, signal.shape, rate_hz, rng)
    if kind == "dispersed":
        return signal + noise * power(signal) ** 0.5 * 10 ** (-snr_db / 10 / ALPHA)
    return add_noise(signal, noise, snr_db)


def _neighbour(shape: tuple[int, ...], rate_hz: float, rng: np.random.Generator) -> np.ndarray:
    """A simulated machine next door: gear mesh that its shaft modulates, mains hum and some hiss.

    Each window has another neighbour, whose mesh lies at 2 to 15% of the sampling rate.
    """

    def uniform(low: float, high: float) -> np.ndarray:
        return rng.uniform(low, high, (*shape[:-1], 1)).astype(np.float32)

    def tone(hz: np.ndarray | float) -> np.ndarray:
        return np.sin(2 * np.pi * (hz * time_s + uniform(0, 1)))

    time_s = np.arange(shape[-1], dtype=np.float32) / np.float32(rate_hz)
    mesh_hz, teeth = uniform(0.02, 0.15) * float(rate_hz), uniform(17, 47).round()
    mesh = sum(uniform(0.3, 1) / k * tone(k * mesh_hz) for k in (1, 2, 3))
    hum = sum(uniform(0.1, 0.5) / k * tone(50.0 * k) for k in (1, 2, 3))
    hiss = 0.1 * rng.standard_normal(shape, dtype=np.float32)
    return mesh * (1 + uniform(0.1, 0.6) * tone(mesh_hz / teeth)) + hum + hiss
