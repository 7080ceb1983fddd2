"""What OrderNet reads in envelope spectra, and its layers. Neither needs torch.

`rates` are those of the inner race, the outer race, the ball, the cage and the shaft, in cycles a
sample.
"""

from collections.abc import Mapping
from types import ModuleType
from typing import Any

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from rotorlab.dsp.demodulation import BANDS, HARMONICS, LINE, PADDING, Spectra

PARTS = ("inner", "outer", "ball")
SLIP = 0.03  # how far from its stated rate a line is sought
N_READINGS = 9 * len(HARMONICS) + 19


def strongest_series(spectra: Spectra, rate: float) -> tuple[np.ndarray, np.ndarray]:
    """Rates within SLIP of `rate`, and the strength (bands, rates) of the harmonics of each."""
    count = int(4 * SLIP * HARMONICS[-1] * rate * spectra.n_samples) + 3
    tried = rate * np.linspace(1 - SLIP, 1 + SLIP, count)
    return tried, np.log1p(spectra.levels[:, spectra.bins(tried[:, None] * HARMONICS)]).mean(-1)


def readings(spectra: Spectra, rates: np.ndarray) -> np.ndarray:
    """(parts, bands, N_READINGS). None is a band's energy, which tells machines apart."""
    cage, shaft = rates[-2:]
    turns, n_bands = shaft * spectra.n_samples, len(spectra.levels)
    sharp, bands = np.log1p(spectra.levels), np.arange(n_bands)
    # Sidebands are read with some room, because the shaft's speed is not known exactly.
    near = maximum_filter1d(sharp, int(0.04 * PADDING * turns) | 1)
    # A ball that skids smears its line into a broad peak.
    broad = uniform_filter1d(np.minimum(spectra.levels, LINE), int(0.2 * PADDING * turns) | 1)

    def at(values: np.ndarray, where: np.ndarray) -> np.ndarray:
        return values[bands[:, None], spectra.bins(where)]

    body = sharp[:, min(int(0.3 * PADDING * turns), sharp.shape[1] - 1) :]
    of_band = [
        np.log(np.maximum(spectra.kurtosis + 2, 1) / 2),
        bands < len(BANDS),
        np.log([(high - low) * spectra.n_samples / 2**14 for low, high in BANDS] * 2),
        np.full(n_bands, np.log(turns / 40)),
        body.max(1),
        np.log1p(100 * (body > np.log1p(LINE)).mean(1)),
        *at(near, np.array([cage, 2 * cage, shaft, 2 * shaft])).T,
    ]
    series = [strongest_series(spectra, rate) for rate in rates[: len(PARTS)]]
    # Sidebands at a spacing that is neither the shaft's nor the cage's betray a wrong speed.
    foreign = shaft * np.arange(0.2, 2.2, 0.5 / max(turns, 8))
    for base in (shaft, cage):
        foreign = foreign[np.abs((foreign + base / 2) % base - base / 2) > 0.05 * shaft]
    spacings = np.outer([-1, 1], np.append(foreign, 0.2 * shaft)).ravel()
    parts = []
    for part, (tried, strengths) in enumerate(series):
        best = strengths.argmax(1)
        rate = tried[best, None]
        lines, order = rate * HARMONICS, max(2, round(rates[part] / shaft))
        per_harmonic = [
            at(sharp, lines),
            *(at(near, lines + offset) for offset in (-shaft, shaft, -cage, cage)),
            at(sharp, lines - rate / 2),
            # Where more lines would lie, if this one were only a harmonic of the shaft.
            at(sharp, lines - rate / order),
            at(sharp, lines - rate * ((order - 1) // 2 or 1) / order),
            at(broad, rates[part] * 0.98 * HARMONICS) - 1,
        ]
        sidebands = at(sharp, (lines[:, :3, None] + spacings).reshape(n_bands, -1))
        of_part = [
            *np.log1p(1e3 * at(spectra.variances, lines[:, :2])).T,  # the depth of modulation
            sidebands.reshape(n_bands, 6, -1).mean(1).max(1),
            strengths.mean(0)[best],  # whether the other bands agree
            np.max([other.max(1) for _, other in series if other is not strengths], axis=0),
            np.abs(rate[:, 0] / rates[part] - 1) * 100,
            *np.tile(np.arange(len(PARTS)) == part, (n_bands, 1)).T,
        ]
        parts.append(np.column_stack([*per_harmonic, *of_band, *of_part]))
    return np.array(parts, np.float32) / 2


def part_logits(values: Any, weights: Mapping[str, Any], arrays: ModuleType = np) -> Any:
    """From readings (..., bands, N_READINGS) to logits (...). `arrays` is numpy or torch."""

    def layer(name: str, inputs: Any) -> Any:
        return inputs @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    hidden = layer("second", layer("first", values).clip(min=0)).clip(min=0)
    pooled = arrays.concatenate([arrays.amax(hidden, -2), hidden.mean(-2)], -1)
    return layer("last", layer("pooled", pooled).clip(min=0))[..., 0]
