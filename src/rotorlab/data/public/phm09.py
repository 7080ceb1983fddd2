"""The spur gearbox of the PHM Society's 2009 data challenge: eight states at 30 Hz, high load.

Spur 1 is healthy, and the others mix gear, bearing and shaft faults. Each was recorded twice: the
first recording trains and the second tests. By default we use the accelerometer at the input shaft.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from urllib.parse import quote

import pandas as pd

from rotorlab.data.recordings import Dataset, Recording, RemoteFile
from rotorlab.dsp.resampling import resample

URL = (
    "https://raw.githubusercontent.com/mingzhangPHD/Supplementary-Dataset/"
    "10a5e62dab2a00e8dbbe82423af8fa30e12aee65/"
)
FOLDER = "PHM2009 Gearbox/PHM_Society_2009_Competition_Expanded_txt"
RATE_HZ = 200_000 / 3
CHANNELS = ("input", "output")  # the accelerometers, by their shafts


def files() -> list[RemoteFile]:
    names = {f"spur {n}_30hz_High_{repeat}.zip": n for n in range(1, 9) for repeat in (1, 2)}
    return [RemoteFile(name, URL + quote(f"{FOLDER}/spur {n}/{name}")) for name, n in names.items()]


def read(name: str, paths: Mapping[str, Path], channels: Sequence[str] = CHANNELS[:1]) -> Dataset:
    columns = [CHANNELS.index(channel) for channel in channels]
    recordings = tuple(_read_file(path, columns) for path in paths.values())
    return Dataset(name, RATE_HZ, recordings, channels=tuple(channels))


def _read_file(path: Path, columns: list[int]) -> Recording:
    signal = pd.read_csv(path, sep=r"\s+", header=None, usecols=columns)[columns].to_numpy().T
    return Recording(
        name=path.name,
        label=path.stem.split("_")[0],
        signal=resample(signal, RATE_HZ, RATE_HZ),
        shaft_hz=30.0,
        side="train" if path.stem.endswith("_1") else "test",
    )
