"""The Machinery Failure Prevention Technology society's bearing data, at 48,828 Hz.

Recorded by Eric Bechhoefer; CC BY-NC-SA 4.0. Fetched from MathWorks' copy.
"""

from collections.abc import Collection, Mapping
from pathlib import Path

from scipy.io import loadmat

from rotorlab.data.recordings import Dataset, Recording, RemoteFile, of_bearing
from rotorlab.dsp.bearings import BEARING_MFPT
from rotorlab.dsp.resampling import resample

URL = (
    "https://raw.githubusercontent.com/mathworks/RollingElementBearingFaultDiagnosis-Data/"
    "d3efefb6ce84fa1ee6c0311f80f7c89cf903ad1d/"
)
RATE_HZ = 48_828
HEALTHY_LOAD_LB = 270
LOADS_LB = {
    "outer": (25, 50, 100, 150, 200, 250, 300),
    "inner": (0, 50, 100, 150, 200, 250, 300),
}
# File name -> (race, load in lb)
FAULTS = {
    f"{race.title()}RaceFault_vload_{number}.mat": (race, load)
    for race, loads in LOADS_LB.items()
    for number, load in enumerate(loads, start=1)
}


def files(loads_lb: Collection[int] | None = None) -> list[RemoteFile]:
    """The healthy files, and the faulty ones at `loads_lb` (by default, at every load)."""
    names = [f"baseline_{number}.mat" for number in (1, 2, 3)]
    names += [name for name, (_, load) in FAULTS.items() if loads_lb is None or load in loads_lb]
    in_test_folder = ("baseline_3.mat", "_6.mat", "_7.mat")
    return [
        RemoteFile(name, f"{URL}{'test' if name.endswith(in_test_folder) else 'train'}_data/{name}")
        for name in names
    ]


def read(name: str, paths: Mapping[str, Path]) -> Dataset:
    return Dataset(name, RATE_HZ, tuple(_read_file(path) for path in paths.values()))


def _read_file(path: Path) -> Recording:
    # By field name, because the order of the fields varies. Healthy files have twice the rate.
    fields = loadmat(path, simplify_cells=True)["bearing"]
    signal = resample(fields["gs"], float(fields["sr"]), RATE_HZ)
    label = "{} {} lb".format(*FAULTS[path.name]) if path.name in FAULTS else "healthy"
    load_lb = FAULTS[path.name][1] if path.name in FAULTS else HEALTHY_LOAD_LB
    return of_bearing(path.name, label, signal, float(fields["rate"]), BEARING_MFPT, load=load_lb)
