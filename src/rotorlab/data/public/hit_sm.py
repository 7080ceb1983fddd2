"""Harbin Institute of Technology's SpectraQuest rig: seven states of a 6205, at three speeds.

Wang et al. 2022, doi 10.1088/1361-6501/ac7941. A fault's size is its arc in degrees. The healthy
files are about 100 times quieter than the rest, which standardising the windows hides.
"""

from collections.abc import Mapping
from pathlib import Path

from scipy.io import loadmat

from rotorlab.data.recordings import Dataset, Recording, RemoteFile, of_bearing
from rotorlab.dsp.bearings import BEARING_6205
from rotorlab.dsp.resampling import resample

REPOSITORY = (
    "https://raw.githubusercontent.com/hitwzc/Bearing-datasets/"
    "12e46cd1b4a40f396c2bd6e245be5bafe18b1989/"
)
URL = REPOSITORY + "SpectraQuest%20MFS%20dataset/"
RATE_HZ = 51_200
LABELS = {"Normal": "healthy"} | {
    f"{code}{arc}": f"{race} {arc} deg"
    for code, race in (("IR", "inner"), ("OR", "outer"))
    for arc in (2, 5, 8)
}


def files(url: str = URL) -> list[RemoteFile]:
    names = [f"{state}_{rpm}.mat" for state in LABELS for rpm in (600, 900, 1200)]
    return [RemoteFile(name, url + name) for name in names]


def read(name: str, paths: Mapping[str, Path]) -> Dataset:
    return Dataset(name, RATE_HZ, tuple(_read_file(path) for path in paths.values()))


def _read_file(path: Path) -> Recording:
    state, rpm = path.stem.split("_")
    # Each file has one variable, under a name that varies.
    (signal,) = (value for key, value in loadmat(path).items() if not key.startswith("__"))
    signal = resample(signal.T, RATE_HZ, RATE_HZ)
    return of_bearing(path.name, LABELS[state], signal, int(rpm) / 60, BEARING_6205)
