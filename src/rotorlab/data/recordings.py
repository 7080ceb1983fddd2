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


def resample(signal: np.ndarray, from_hz: float, to_hz: float) -> np.ndarray:
    """`signal` as float32 (channels, samples) at `to_hz`."""
    signal = np.atleast_2d(signal)
    if from_hz != to_hz:
        from scipy.signal import firwin, resample_poly  # slow to import, and workers never need it

        up, down = Fraction(to_hz / from_hz).limit_denominator(1000).as_integer_ratio()
        # SciPy's own filter droops over the top quarter of the band. Only healthy recordings are
        # resampled in CWRU and MFPT, so that droop would give their label away.
        factor = max(up, down)
        taps = firwin(200 * factor + 1, 1 / factor, window=("kaiser", 5.0))
        signal = resample_poly(signal, up, down, axis=-1, window=taps, padtype="mean")
    return np.ascontiguousarray(signal, dtype=np.float32)
