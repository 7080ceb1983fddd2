"""Change a signal's sampling rate."""

from fractions import Fraction

import numpy as np


def resample(
    signal: np.ndarray, from_hz: float, to_hz: float, roll_off: tuple[float, float] = (0.98, 1.02)
) -> np.ndarray:
    """`signal` as float32 (channels, samples) at `to_hz`.

    The filter falls by 60 dB over `roll_off`, in fractions of the lower Nyquist frequency. Match it
    to the recordings that are not resampled, or the top of the band tells which ones were.
    """
    signal = np.atleast_2d(signal)
    if from_hz != to_hz:
        from scipy import signal as filters  # slow to import, and most callers never need it

        up, down = Fraction(to_hz / from_hz).limit_denominator(1000).as_integer_ratio()
        start, stop = np.array(roll_off) / max(up, down)
        n_taps, beta = filters.kaiserord(60, stop - start)
        taps = filters.firwin(n_taps | 1, (start + stop) / 2, window=("kaiser", beta))
        signal = filters.resample_poly(signal, up, down, axis=-1, window=taps, padtype="mean")
    return np.ascontiguousarray(signal, dtype=np.float32)
