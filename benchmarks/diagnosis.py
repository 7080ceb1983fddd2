"""How well `diagnose` and `fit` do on real recordings.

    python benchmarks/diagnosis.py [physics] [fitted]

Each writes reports/benchmarks/diagnosis_<name>.csv.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import command
import numpy as np
import pandas as pd

from rotorlab.config.settings import Settings
from rotorlab.data import catalog
from rotorlab.data.recordings import Dataset
from rotorlab.diagnose.physics import PARTS, examine
from rotorlab.diagnose.saved_model import SavedModel


def load(settings: Settings, name: str) -> Dataset:
    sources = catalog.sources(settings, "robustness") | catalog.sources(settings, "didam")
    return sources[name].load(name, settings.download_folder)


def physics(settings: Settings) -> Iterator[dict]:
    """Verdicts with the sensor at the faulty bearing, and the speed stated rightly or not."""
    recordings = []
    for name in ("cwru_ends", "cwru", "mfpt15", "hit_sm"):
        dataset = load(settings, name)
        # cwru_ends has all of CWRU's faults, but its "healthy" sensors hear the other end's fault.
        skipped = {"cwru_ends": ["healthy"], "cwru": PARTS}.get(name, [])
        recordings += [
            (r, dataset.rate_hz) for r in dataset.recordings if r.label.split()[0] not in skipped
        ]
    for error in (0, -0.02, 0.02, -0.1, 0.1):
        for truth in (*PARTS, "healthy"):
            verdicts = [
                examine(r.signal[0], rate_hz, r.shaft_hz * (1 + error), r.bearing).verdict
                for r, rate_hz in recordings
                if r.label.startswith(truth)
            ]
            right, unsure = verdicts.count(truth), verdicts.count("unsure")
            counts = {"right": right, "unsure": unsure, "wrong": len(verdicts) - right - unsure}
            yield {"speed_error": error, "truth": truth, **counts}


def fitted(settings: Settings) -> Iterator[dict]:
    """Models of hit_sm, with and without its middle speed, asked about the ends of recordings."""
    dataset, rng = load(settings, "hit_sm"), np.random.default_rng(0)
    asked: dict[str, list] = {}
    for r in dataset.recordings:
        end = r.signal[0, int(0.7 * r.signal.size) :]
        asked.setdefault(f"hit_sm at {60 * r.shaft_hz:.0f} rpm", []).append(
            (end, dataset.rate_hz, r.label)
        )
    for name in ("cwru", "mfpt15"):  # also as if at the model's rate, so that the rate cannot tell
        other = load(settings, name)
        for rate_hz in (other.rate_hz, dataset.rate_hz):
            asked[f"{name} as {rate_hz:g} Hz"] = [
                (r.signal[0], rate_hz, "unsure") for r in other.recordings
            ]
    white = np.fft.rfft(rng.standard_normal(10**5))
    slopes = [np.fft.irfft(white / np.arange(1, len(white) + 1) ** power) for power in (0, 0.5, 1)]
    asked["white, pink and brown noise"] = [(noise, dataset.rate_hz, "unsure") for noise in slopes]
    for speeds in ((600, 900, 1200), (600, 1200)):
        rows = [
            {"file": settings.download_folder / "hit_sm" / r.name, "label": r.label, "rpm": rpm}
            for r in dataset.recordings
            if (rpm := round(60 * r.shaft_hz)) in speeds
        ]
        with tempfile.TemporaryDirectory() as folder:
            manifest, out = Path(folder, "manifest.csv"), Path(folder, "model.onnx")
            pd.DataFrame(rows).assign(rate_hz=dataset.rate_hz).to_csv(manifest, index=False)
            started = time.perf_counter()
            fit = [sys.executable, "-m", "rotorlab", "fit", manifest, "--out", out]
            printed = subprocess.check_output(fit, text=True)
            about = {
                "trained_rpm": " ".join(map(str, speeds)),
                "fit_seconds": round(time.perf_counter() - started),
            }
            about["held_out_accuracy"] = printed.partition("accuracy ")[2].partition(",")[0]
            model = SavedModel(out)
        for name, cases in asked.items():
            verdicts = [
                (model.ask(signal, rate_hz).verdict, truth) for signal, rate_hz, truth in cases
            ]
            right, unsure = (
                sum(v == t for v, t in verdicts),
                sum(v == "unsure" for v, _ in verdicts),
            )
            yield about | {
                "asked": name,
                "recordings": len(cases),
                "right": right,
                "unsure": unsure,
            }


if __name__ == "__main__":
    command.run(__doc__, "diagnosis_", physics, fitted)
