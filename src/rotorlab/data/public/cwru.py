"""Case Western Reserve University's bearing data: ten classes, drive end, 12 kHz.

Source: https://engineering.case.edu/bearingdatacenter
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from scipy.io import loadmat

from rotorlab.data.recordings import Dataset, Recording, RemoteFile, of_bearing
from rotorlab.dsp.bearings import BEARING_6205
from rotorlab.dsp.resampling import resample

URL = "https://engineering.case.edu/sites/default/files/"
RATE_HZ = 12_000
HEALTHY_RATE_HZ = 48_000
CHANNELS = ("DE", "FE")  # the sensors at the drive end and at the fan end
ROLL_OFF = (0.86, 0.98)  # that of the files which were published at 12 kHz
RPM = (1797, 1772, 1750, 1730)  # at 0, 1, 2 and 3 hp
# Each class is four files with consecutive numbers, one per load. Sizes are in inches, and the
# outer-race faults are those at 6 o'clock.
FIRST_FILE = {
    "healthy": 97,
    "ball 0.007": 118,
    "ball 0.014": 185,
    "ball 0.021": 222,
    "inner 0.007": 105,
    "inner 0.014": 169,
    "inner 0.021": 209,
    "outer 0.007": 130,
    "outer 0.014": 197,
    "outer 0.021": 234,
}


def files(healthy_files: Sequence[int], loads_hp: Sequence[int] = (0, 1, 2, 3)) -> list[RemoteFile]:
    return [
        RemoteFile(f"{number}.mat", f"{URL}{number}.mat")
        for label, first in FIRST_FILE.items()
        for number in sorted(first + load for load in loads_hp)
        if label != "healthy" or number in healthy_files
    ]


def read(name: str, paths: Mapping[str, Path], channels: Sequence[str] = CHANNELS[:1]) -> Dataset:
    recordings = tuple(_read_file(path, channels) for path in paths.values())
    return Dataset(name, RATE_HZ, recordings, channels=tuple(channels))


def _read_file(path: Path, channels: Sequence[str]) -> Recording:
    number = int(path.stem)
    label, first = next(item for item in FIRST_FILE.items() if 0 <= number - item[1] < len(RPM))
    # By its own number, because 99.mat also holds the signal of 98.mat.
    names = [f"X{number:03d}_{channel}_time" for channel in channels]
    variables = loadmat(path, variable_names=names)
    signal = np.stack([variables[name].ravel() for name in names])
    signal = resample(signal, HEALTHY_RATE_HZ if label == "healthy" else RATE_HZ, RATE_HZ, ROLL_OFF)
    load_hp = number - first
    return of_bearing(path.name, label, signal, RPM[load_hp] / 60, BEARING_6205, load=load_hp)
