"""What every source of data is read into."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from rotorlab.dsp.bearings import Bearing
from rotorlab.fingerprint import digest

Hashes = dict[int, str]  # of signals, by their id, so that one task hashes each of them once


class Origin(NamedTuple):
    """Stands for a computed signal in a run's key, since its last bits differ between machines."""

    name: str  # a hash of the raw files, and of what was done with them
    modules: tuple[str, ...]  # the code that computed it
    samples: str  # a hash of the result here. The origin holds only while the signal matches it.


class Loaded(NamedTuple):
    """How a data set was made, which is what the run store's format 1 knew it by."""

    facts: tuple
    module: str
    dataset: "Dataset"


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
    sideband_hz: float | None = None  # the rate at which those impacts are modulated
    sweeps: bool = False  # whether the speed changes within the recording
    side: Literal["train", "test", "unlabelled"] | None = None  # if all of it has one use
    bearing: Bearing | None = None  # the one under the sensor
    group: str = ""  # names the physical bearing, where that is known
    load: float | None = None  # in the data set's own unit
    origin: Origin | None = field(default=None, repr=False, compare=False)

    def identity(self, hashes: Hashes) -> Origin:
        """Its origin, or else its samples alone if it has none or they were changed since."""
        if id(self.signal) not in hashes:
            hashes[id(self.signal)] = _hash(self.signal)
        samples = hashes[id(self.signal)]
        unchanged = self.origin and self.origin.samples == samples
        return self.origin if self.origin and unchanged else Origin(samples, (), samples)

    def part(
        self, channels: Sequence[int] | None = None, start: int = 0, stop: int | None = None
    ) -> Self:
        """These channels, and these samples."""
        signal = self.signal[slice(None) if channels is None else list(channels), start:stop]
        return self.with_signal(signal, channels, start, *[stop] * (stop is not None))

    def with_signal(self, signal: np.ndarray, *how: object, code: tuple[str, ...] = ()) -> Self:
        """With a signal that the modules in `code` computed from its own, in the way `how` says."""
        whole = self.identity({})
        origin = Origin(digest(whole.name, *how), whole.modules + code, _hash(signal))
        return replace(self, signal=signal, origin=origin)


@dataclass(frozen=True)
class Dataset:
    """Labelled recordings at one sampling rate. `Dataset.from_arrays` makes one from arrays."""

    name: str
    rate_hz: float
    recordings: tuple[Recording, ...] = field(repr=False)
    simulated: bool = False
    named_protocol: str = ""  # how it is split, if that is not plain from the recordings' sides
    background: str = ""  # a class that only stands for "none of the others"
    channels: tuple[str, ...] = ()  # their names, where they have any
    loaded: Loaded | None = field(default=None, repr=False, compare=False)

    # These four import their code by name, so that a run's key holds its result and not the code.
    @staticmethod
    def from_arrays(signals: Any, labels: Any, rate_hz: float, **about: Any) -> "Dataset":
        """One recording per signal, each of shape (samples,) or (channels, samples).

        `about` may give the data set a `name`, and each recording its `rpm`, `load`, `group` (the
        physical bearing), `bearing` (its type, such as "6205") and `side` ("train" or "test").
        """
        return import_module("rotorlab.data.arrays").from_arrays(signals, labels, rate_hz, **about)

    def select(self, **conditions: Any) -> "Dataset":
        """Only these `channels`, and the recordings that meet every other condition.

        Those are lists of `classes`, `loads`, `rpm`, `groups` or `recordings` (by name).
        """
        return import_module("rotorlab.data.selection").select(self, **conditions)

    def split(self, *, train: dict | None = None, test: dict | None = None) -> "Dataset":
        """Say which recordings train and which test, as in `split(test={"loads": [3]})`.

        The conditions are those of `select`. A side that is not given takes all the rest.
        """
        return import_module("rotorlab.data.selection").split(self, train, test)

    @property
    def table(self) -> Any:
        """One row per recording, as a pandas table."""
        return import_module("rotorlab.data.selection").table(self)

    def identity(self, hashes: Hashes) -> tuple[str, set[str]]:
        """A hash of all in it that can affect a result, and the modules that made its signals."""
        origins = [recording.identity(hashes) for recording in self.recordings]
        facts = [
            (origin.name, str(r.label), r.side, bool(r.sweeps), float(r.shaft_hz), _orders(r))
            for r, origin in zip(self.recordings, origins, strict=True)
        ]
        checksum = digest(facts, float(self.rate_hz), self.protocol, self.background)
        return checksum, {module for origin in origins for module in origin.modules}

    @property
    def checksum(self) -> str:
        return self.identity({})[0]

    @property
    def classes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(recording.label for recording in self.recordings))

    def classes_in(self, side: str) -> list[str]:
        """Those that "train", or those that "test". They differ only between machines."""
        found = {recording.label for recording in self.recordings if recording.side in (side, None)}
        return [label for label in self.classes if label in found]

    @property
    def n_channels(self) -> int:
        return len(self.recordings[0].signal)

    @property
    def protocol(self) -> str:
        held_out = any(recording.side for recording in self.recordings)
        return self.named_protocol or ("unseen_recording" if held_out else "time_split")


def made_from(dataset: Dataset, module: str, *facts: object) -> Dataset:
    """`dataset`, with the origin of each signal: `facts` about raw content, read by `module`."""
    source = digest(*facts)
    recordings = tuple(
        replace(r, origin=Origin(digest(source, index), (module,), _hash(r.signal)))
        for index, r in enumerate(dataset.recordings)
    )
    dataset = replace(dataset, recordings=recordings)
    return replace(dataset, loaded=Loaded(facts, module, dataset))


def _hash(signal: np.ndarray) -> str:
    samples = hashlib.sha256(np.ascontiguousarray(signal).data).hexdigest()
    return digest(samples, signal.shape, signal.dtype.str)


def _orders(recording: Recording) -> list[str] | None:
    """To six digits, since a cosine's last bit differs between machines."""
    bearing = recording.bearing
    return [f"{order:.6g}" for order in bearing.orders.values()] if bearing else None


def of_bearing(
    name: str, label: str, signal: np.ndarray, shaft_hz: float, bearing: Bearing, **more: Any
) -> Recording:
    """A recording at a known bearing. The label's first word names the faulty part, if any."""
    part = label.split()[0]
    order, sideband = bearing.orders.get(part), bearing.sideband_orders.get(part)
    rates = order and order * shaft_hz, sideband and sideband * shaft_hz
    return Recording(name, label, signal, shaft_hz, *rates, bearing=bearing, **more)
