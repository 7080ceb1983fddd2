"""Time and peak memory at the usual size and at ten times that size, on simulated recordings.

    python benchmarks/stages.py [pipeline] [diagnose]

Each writes reports/benchmarks/scaling_<name>.csv. Every figure is of a whole command.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import command
import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
from pyarrow import csv
from ruamel.yaml import YAML
from scipy.io import wavfile

from rotorlab.config.settings import Settings
from rotorlab.data import simulator
from rotorlab.project import init

STAGES = ["inputs", "page recordings", "page didam", "beyond robustness", "report"]


def measured(folder: Path, *arguments: object) -> dict[str, float]:
    """Of `python -m` these arguments, with all the processes that it starts."""
    started, peak = time.perf_counter(), 0
    line = [sys.executable, "-m", *map(str, arguments)]
    process = psutil.Popen(line, cwd=folder, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        time.sleep(0.05)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, line)
    return {"seconds": round(time.perf_counter() - started, 1), "peak_mb": round(peak / 1e6)}


def pipeline(_: Settings) -> Iterator[dict]:
    """The DIDAM study's sizes, with one epoch, so that the work round the training shows.

    A manifest with two rates brings in reading and resampling, `svm` features and the grid, and
    `mel_cnn` VMD.
    """
    folder = Path((scratch := tempfile.TemporaryDirectory()).name)
    for size in (1, 10):
        init(project := folder / str(size))
        rows = []
        for index, r in enumerate(simulator.bearings("sim").recordings):
            np.save(project / f"{index}.npy", np.tile(r.signal[0], 2 * size))
            rows.append(
                {"file": f"{index}.npy", "label": r.label, "rate_hz": 12_000 + 3000 * (index % 2)}
            )
        pd.DataFrame(rows).to_csv(project / "rig.csv", index=False)
        windows = {"train": 560 * size, "validation": 80 * size, "test": 240 * size}
        study = {"datasets": ["rig"], "baselines": ["svm", "mel_cnn"], "regimes": ["matched"]}
        study |= {"snr_db": [0], "seeds": 1, "epochs": 1, "windows": windows, "rotornet": None}
        others = ("unseen_load", "unseen_speed", "unseen_bearing")
        beyond = {"model": "wdcnn", "datasets": ["rig"], "windows": windows, "seeds": 1}
        beyond |= {"steps": 11, "experiments": dict.fromkeys(others)}
        yaml = YAML(typ="safe")
        params = yaml.load(project / "params.yaml") | {
            "profile": "paper",
            "studies": ["didam"],
            "beyond": ["robustness"],
            "manifests": {"rig": "rig.csv"},
            "models": {"didam": {"width": 4}},
            "ablations": {"didam": {"plain": {"nalf": False}}},
            "profiles": {"paper": {"didam": study, "robustness": beyond}},
        }
        yaml.dump(params, project / "params.yaml")
        for stage, *part in map(str.split, STAGES):
            yield {
                "what": " ".join([stage, *part]),
                "size": size,
                **measured(project, "rotorlab.stage", stage, "paper", *part),
            }
    scratch.cleanup()


def diagnose(_: Settings) -> Iterator[dict]:
    """10 seconds, a minute and 10 minutes at 51.2 kHz. The CSV has a time column."""
    folder, rate_hz = Path((scratch := tempfile.TemporaryDirectory()).name), 51_200
    shaft_hz = np.full(10 * rate_hz, 30 * simulator.RATE_HZ / rate_hz)
    signal = simulator.simulate(shaft_hz, (simulator.Fault("outer", 0.5),), seed=0)[0]
    for size in (1, 6, 60):
        samples = np.tile(signal, size)
        wavfile.write(folder / "a.wav", rate_hz, samples)
        csv.write_csv(
            pa.table({"time": np.arange(len(samples)) / rate_hz, "g": samples}), folder / "a.csv"
        )
        for name in ("a.wav", "a.csv"):
            cost = measured(folder, "rotorlab", "diagnose", name, "--rpm", 1800, "--bearing", 6205)
            yield {"what": name[2:], "recorded_seconds": 10 * size, **cost}
    scratch.cleanup()


if __name__ == "__main__":
    command.run(__doc__, "scaling_", pipeline, diagnose)
