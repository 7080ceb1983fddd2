"""75 snapshots of the second run to failure of the Center for Intelligent Maintenance Systems.

Lee, Qiu, Yu, Lin and Rexnord 2007; NASA open data. Four roller bearings share one shaft, and an
outer-race fault grew by itself in the first. The source has no label per snapshot, so these are
model-labelled: all four bearings are healthy in the early snapshots, and the first is faulty in the
late ones. The other three then hear its fault, so they are left out.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

from rotorlab.data.recordings import Dataset, Recording, RemoteFile, of_bearing
from rotorlab.dsp.bearing_list import BEARINGS

URL = (
    "https://raw.githubusercontent.com/RicardoPSLopes/IMS-DATASET/"
    "24d07ee057edac93866aef41e369539dce303da0/data/"
)
RATE_HZ = 20_480  # documented as 20 kHz, but the fault's line fits this rate
SHAFT_HZ = 2000 / 60
# Each file is named by the time at which it was recorded.
HEALTHY = [datetime(2004, 2, 12, 10, 32, 39) + k * timedelta(minutes=160) for k in range(25)]
FAULTY = [datetime(2004, 2, 16, 11, 52, 39) + k * timedelta(minutes=80) for k in range(50)]
LABELS = {
    f"{time:%Y.%m.%d.%H.%M.%S}": labels
    for times, labels in ((HEALTHY, ["healthy"] * 4), (FAULTY, ["outer"]))
    for time in times
}


def files() -> list[RemoteFile]:
    return [RemoteFile(name, URL + name) for name in LABELS]


def read(name: str, paths: Mapping[str, Path]) -> Dataset:
    return Dataset(name, RATE_HZ, tuple(r for path in paths.values() for r in _read_file(path)))


def _read_file(path: Path) -> Iterator[Recording]:
    columns = np.loadtxt(path, np.float32).T
    for index, label in enumerate(LABELS[path.name]):
        group, signal = f"bearing {index + 1}", columns[[index]]
        recording = of_bearing(f"{path.name} {group}", label, signal, SHAFT_HZ, BEARINGS["ZA2115"])
        yield replace(recording, group=group)
