"""What every source of data is read into."""

from dataclasses import dataclass, field
from fractions import Fraction
from typing import Literal

import numpy as np

from rotorlab.dsp.bearings import Bearing


@dataclass(frozen=True)
class RemoteFile:
    """A file of a public data set."""

    name: str
    url: str


@dataclass(frozen=True)
class Recording:
    """One continuous measurement of one machine state."""

    name: str
    label: str
    signal: np.ndarray = field(repr=False)  # float32, (channels, samples)
    shaft_hz: float  # for a sweep, the highest speed
    fault_hz: float | None = None  # the rate of impacts that the label predicts
    sideband_hz: float | None = None  # the rate at which those impacts swell and fade
    sweeps: bool = False  # whether the speed changes within the recording
    side: Literal["train", "test"] | None = None  # set if all of it belongs to one side


@dataclass(frozen=True)
class Dataset:
    """Labelled recordings at one sampling rate."""

    name: str
    rate_hz: float
    recordings: tuple[Recording, ...] = field(repr=False)
    simulated: bool = False
    checksum: str = ""  # of the source files and the code that read or simulated them

    @property
    def classes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(recording.label for recording in self.recordings))

    @property
    def n_channels(self) -> int:
        return len(self.recordings[0].signal)

    @property
    def protocol(self) -> str:
        held_out = any(recording.side for recording in self.recordings)
        return "unseen_recording" if held_out else "time_split"


def fault_rates(bearing: Bearing, part: str, shaft_hz: float) -> tuple[float | None, float | None]:
    """A recording's `fault_hz` and `sideband_hz`, for a fault in `part`."""
    order, sideband = bearing.orders.get(part), bearing.sideband_orders.get(part)
    return order and order * shaft_hz, sideband and sideband * shaft_hz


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
