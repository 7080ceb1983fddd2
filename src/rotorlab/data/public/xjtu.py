"""Xi'an Jiaotong University's spur gear: healthy and four root cracks, at 20 Hz and 10 kHz.

doi 10.1016/j.ymssp.2021.108653. The files have tabs and no header, and their columns are the time,
twelve accelerometers and a pulse. MSDCAN's paper uses the first accelerometer.
"""

import warnings
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from rotorlab.data.recordings import Dataset, Recording
from rotorlab.dsp.resampling import resample
from rotorlab.errors import RotorlabError

URL = "https://drive.google.com/drive/folders/1ejGZu9oeL1D9nKN07Q7z72O8eFrWQTay"
RATE_HZ = 10_000
SHAFT_HZ = 20.0
# A file's name gives the crack's depth in tenths of a millimetre.
LABELS = {
    f"20Hz/spurgear{depth:02d}*.txt": f"crack {depth / 10} mm" if depth else "healthy"
    for depth in (0, 2, 6, 10, 14)
}


def read(name: str, paths: Mapping[str, Path]) -> Dataset:
    """`paths` has one file for each pattern in LABELS."""
    recordings = (_read_file(path, LABELS[pattern]) for pattern, path in paths.items())
    return Dataset(name, RATE_HZ, tuple(recordings))


def _read_file(path: Path, label: str) -> Recording:
    try:
        with warnings.catch_warnings(action="error", category=UserWarning):  # such as "no data"
            table = np.loadtxt(path, encoding="utf-8-sig", comments=None, ndmin=2)
        if table.shape[1] < 2 or not np.isfinite(table[:, 1]).all():
            raise ValueError("its second column is missing, or is not all numbers")
    except (ValueError, UserWarning) as error:
        cause = str(error).split("; use")[0].rstrip(".")
        raise RotorlabError(
            f"{path}: {cause}; expected the file as published: numbers only, separated by tabs"
        ) from None
    fault_hz = None if label == "healthy" else SHAFT_HZ
    return Recording(path.name, label, resample(table[:, 1], RATE_HZ, RATE_HZ), SHAFT_HZ, fault_hz)
