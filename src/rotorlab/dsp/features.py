"""Hand-made features in four domains, for any number of windows in one call.

The windows are standardised, so every feature describes shape and none describes loudness.
Frequencies are fractions of Nyquist: the features need no sampling rate and no geometry.
"""

from itertools import pairwise

import numpy as np
import pywt
from scipy import fft
from scipy.special import entr

from rotorlab.dsp.envelope import envelope

DOMAINS = {"time": 9, "frequency": 23, "wavelet": 17, "cyclic": 14}  # features per channel
TINY = 1e-12


def domain_features(windows: np.ndarray) -> np.ndarray:
    """(windows, channels, samples) -> (windows, features), domain by domain as in DOMAINS."""
    windows = windows.astype(np.float64)
    domains = [np.stack(f(windows), axis=-1) for f in (_time, _frequency, _wavelet, _cyclic)]
    return np.hstack([domain.reshape(len(windows), -1) for domain in domains]).astype(np.float32)


def _time(x: np.ndarray) -> list[np.ndarray]:
    size, square = np.abs(x), x * x
    slope = np.diff(x)
    return [
        (square * x).mean(-1),  # skewness
        _log((square * square).mean(-1)),  # kurtosis (eq. 7)
        size.max(-1),  # crest factor
        np.ptp(x, axis=-1),
        size.mean(-1),  # the inverse of the shape factor
        size.max(-1) / (np.sqrt(size).mean(-1) ** 2 + TINY),  # clearance factor
        np.diff(np.signbit(x)).mean(-1),  # zero crossings
        slope.std(-1),  # Hjorth's mobility
        np.diff(slope).std(-1) / (slope.var(-1) + TINY),  # and his complexity
    ]


def _frequency(x: np.ndarray) -> list[np.ndarray]:
    magnitude = np.abs(fft.rfft(x))[..., 1:]
    bands = np.array_split(_shares(magnitude**2), 16, axis=-1)
    return [*_spectral_shape(magnitude), *(_log(band.sum(-1)) for band in bands)]


def _wavelet(x: np.ndarray) -> list[np.ndarray]:
    """The energy shares of 16 wavelet packets (eq. 11: db4, level 4), and their entropy."""
    packets = pywt.WaveletPacket(x, "db4", mode="periodization", maxlevel=4, axis=-1)
    energies = [(node.data**2).sum(-1) for node in packets.get_level(4, order="freq")]
    shares = _shares(np.stack(energies, axis=-1))
    return [*np.moveaxis(_log(shares), -1, 0), entr(shares).sum(-1)]


def _cyclic(x: np.ndarray) -> list[np.ndarray]:
    """The envelope's (eq. 6) depth, and the lowest quarter of its spectrum, also in octaves."""
    outline = envelope(x)
    depth = outline.std(-1) / (outline.mean(-1) + TINY)
    magnitude = np.abs(fft.rfft(outline))[..., 1 : x.shape[-1] // 8 + 1]
    shares = _shares(magnitude**2)
    edges = [0, *(shares.shape[-1] >> octave for octave in range(5, -1, -1))]
    octaves = [_log(shares[..., low:high].sum(-1)) for low, high in pairwise(edges)]
    return [depth, *_spectral_shape(magnitude), *octaves]


def _spectral_shape(magnitude: np.ndarray) -> list[np.ndarray]:
    shares = _shares(magnitude)
    frequency = np.arange(1, shares.shape[-1] + 1) / shares.shape[-1]
    centroid = shares @ frequency  # eq. 8
    offset = frequency - centroid[..., None]
    spread = np.sqrt((shares * offset * offset).sum(-1))
    return [
        centroid,
        spread,
        (shares * offset * offset * offset).sum(-1) / (spread**3 + TINY),  # skewness
        entr(shares).sum(-1),
        _log(shares).mean(-1),  # flatness, but for a constant
        frequency[shares.argmax(-1)],
        _log(shares.max(-1)),
    ]


def _shares(values: np.ndarray) -> np.ndarray:
    return values / (values.sum(-1, keepdims=True) + TINY)


def _log(values: np.ndarray) -> np.ndarray:
    return np.log(values + TINY)
