"""Noise at a stated SNR, and standardising.

Each function works along the last axis, so each channel of each window is treated alone, and
takes NumPy arrays and torch tensors alike.
"""

from typing import Any, TypeVar

Array = TypeVar("Array", bound=Any)


def power(signal: Array) -> Array:
    """The mean square with the mean removed, since a sensor's offset is not vibration."""
    centred = signal - signal.mean(axis=-1, keepdims=True)
    return (centred * centred).mean(axis=-1, keepdims=True)


def add_noise(signal: Array, noise: Array, snr_db: Array | float) -> Array:
    """`signal` plus `noise`, which is scaled by its measured power so that the SNR is exact."""
    return signal + noise * (power(signal) / power(noise) / 10 ** (snr_db / 10)) ** 0.5


def standardise(signal: Array) -> Array:
    """Zero mean and unit power. Silence stays silent."""
    centred = signal - signal.mean(axis=-1, keepdims=True)
    return centred / ((centred * centred).mean(axis=-1, keepdims=True) + 1e-30) ** 0.5
