"""What every source of data is read into."""

from dataclasses import dataclass, field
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
    shaft_hz: float  # for a sweep, the highest speed; NaN if it is not known
    fault_hz: float | None = None  # the rate of impacts that the label predicts
    sideband_hz: float | None = None  # the rate at which those impacts swell and fade
    sweeps: bool = False  # whether the speed changes within the recording
    side: Literal["train", "test"] | None = None  # set if all of it belongs to one side
    bearing: Bearing | None = None  # the one under the sensor
    group: str = ""  # names the physical bearing, where that is known


@dataclass(frozen=True)
class Dataset:
    """Labelled recordings at one sampling rate."""

    name: str
    rate_hz: float
    recordings: tuple[Recording, ...] = field(repr=False)
    simulated: bool = False
    checksum: str = ""  # of the source files and the code that read or simulated them
    named_protocol: str = ""  # how it is split, if that is not plain from the recordings' sides
    background: str = ""  # a class that only stands for "none of the others"

    @property
    def classes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(recording.label for recording in self.recordings))

    @property
    def n_channels(self) -> int:
        return len(self.recordings[0].signal)

    @property
    def protocol(self) -> str:
        held_out = any(recording.side for recording in self.recordings)
        return self.named_protocol or ("unseen_recording" if held_out else "time_split")


def of_bearing(
    name: str, label: str, signal: np.ndarray, shaft_hz: float, bearing: Bearing
) -> Recording:
    """A recording at a known bearing. The label's first word names the faulty part, if any."""
    part = label.split()[0]
    order, sideband = bearing.orders.get(part), bearing.sideband_orders.get(part)
    rates = order and order * shaft_hz, sideband and sideband * shaft_hz
    return Recording(name, label, signal, shaft_hz, *rates, bearing=bearing)
