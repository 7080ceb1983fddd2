"""CWRU's 18 faulty bearings at 12 kHz, each through the drive-end and the fan-end sensor.

The sensor at the faulty end gives a faulty example, and the other a healthy one, as in Vieira et
al., arXiv 2509.22267.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from scipy.io import loadmat

from rotorlab.data.public import cwru
from rotorlab.data.recordings import Dataset, Recording, RemoteFile, of_bearing
from rotorlab.dsp.bearings import BEARING_6203, BEARING_6205
from rotorlab.dsp.resampling import resample

BEARINGS = {"DE": BEARING_6205, "FE": BEARING_6203}
_FAN_END_FIRST = {
    "ball 0.007": 282,
    "ball 0.014": 286,
    "ball 0.021": 290,
    "inner 0.007": 278,
    "inner 0.014": 274,
    "inner 0.021": 270,
    "outer 0.007": 294,
    "outer 0.021": 315,
}
# (faulty end, fault) -> its files at 0, 1, 2 and 3 hp. Where the fan end's outer-race fault was not
# recorded at 6 o'clock, it is the one at 3 o'clock.
NUMBERS = {
    (end, fault): list(range(first, first + 4))
    for end, firsts in (("DE", cwru.FIRST_FILE), ("FE", _FAN_END_FIRST))
    for fault, first in firsts.items()
    if fault != "healthy"
} | {("FE", "outer 0.014"): [313, 309, 311, 312]}


def files() -> list[RemoteFile]:
    return [RemoteFile(f"{n}.mat", f"{cwru.URL}{n}.mat") for ns in NUMBERS.values() for n in ns]


def read(name: str, paths: Mapping[str, Path]) -> Dataset:
    recordings = sorted(_recordings(paths), key=lambda recording: recording.label != "healthy")
    return Dataset(name, cwru.RATE_HZ, tuple(recordings))


def _recordings(paths: Mapping[str, Path]) -> Iterator[Recording]:
    for (faulty_end, fault), numbers in NUMBERS.items():
        for load_hp, (number, rpm) in enumerate(zip(numbers, cwru.RPM, strict=True)):
            variables = loadmat(paths[f"{number}.mat"])
            for end, bearing in BEARINGS.items():
                samples = variables[f"X{number}_{end}_time"].T
                signal = resample(samples, cwru.RATE_HZ, cwru.RATE_HZ)
                state = fault if end == faulty_end else "healthy"
                label = state.split()[0]
                recording = of_bearing(f"{number}.mat {end}", label, signal, rpm / 60, bearing)
                yield replace(recording, group=f"{end} {state}", load=load_hp)
