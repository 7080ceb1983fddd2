"""How well the models of `rotorlab fit` do on real recordings.

    python benchmarks/fitting.py [speeds] [bearings]

Each writes reports/benchmarks/fitting_<name>.csv.
"""

import tempfile
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import command
import numpy as np
import pandas as pd

from rotorlab.config.settings import Settings
from rotorlab.data.catalog import load
from rotorlab.data.recordings import Recording
from rotorlab.diagnose.saved_model import SavedModel
from rotorlab.fit import OUTCOMES, Fitted, fit


def fitted(recordings: list[Recording], rate_hz: float, grouped: bool) -> tuple[Fitted, SavedModel]:
    with tempfile.TemporaryDirectory() as name:
        folder, rows = Path(name), []
        for index, r in enumerate(recordings):
            np.save(file := folder / f"{index:03}.npy", r.signal[0])
            group = r.group if grouped else ""
            rows.append((file.name, r.label, rate_hz, round(60 * r.shaft_hz), group))
        table = pd.DataFrame(rows, columns=["file", "label", "rate_hz", "rpm", "group"])
        table.to_csv(folder / "manifest.csv", index=False)
        result = fit(folder / "manifest.csv", folder / "model.onnx", device="cpu")
        return result, SavedModel(result.path)


def tally(asked: str, verdicts: Iterable[tuple[str | None, str]]) -> dict:
    """Of (truth, verdict). On another machine there is no truth, and any label is wrong."""
    counts = Counter({t: "right", "unsure": "unsure"}.get(v, "wrong") for t, v in verdicts)
    return {"asked": asked, **{name: counts[name] for name in OUTCOMES}}


def strangers(settings: Settings, model: SavedModel, *names: str) -> Iterator[dict]:
    """Other machines, also as if at the model's rate, so that the rate cannot tell; and noise."""
    for other in (load(name) for name in names):
        for hz in (other.rate_hz, model.rate_hz):
            verdicts = [(None, model.ask(r.signal[0], hz).verdict) for r in other.recordings]
            yield tally(f"{other.name} as {hz:g} Hz", verdicts)
    white = np.fft.rfft(np.random.default_rng(0).standard_normal(10**5))
    slopes = [np.fft.irfft(white / np.arange(1, len(white) + 1) ** power) for power in (0, 0.5, 1)]
    verdicts = [(None, model.ask(np.float32(x), model.rate_hz).verdict) for x in slopes]
    yield tally("white, pink and brown noise", verdicts)


def speeds(settings: Settings) -> Iterator[dict]:
    """Models of hit_sm, with and without its middle speed, asked about the ends of recordings."""
    dataset = load("hit_sm")
    for trained in ((600, 900, 1200), (600, 1200)):
        chosen = [r for r in dataset.recordings if round(60 * r.shaft_hz) in trained]
        started = time.process_time()
        _, model = fitted(chosen, dataset.rate_hz, grouped=False)
        seconds = round(time.process_time() - started)
        about = {"trained_rpm": " ".join(map(str, trained)), "fit_cpu_seconds": seconds}
        for rpm in (600, 900, 1200):
            verdicts = [
                (r.label, model.ask(r.signal[0, int(0.7 * r.signal.size) :], model.rate_hz).verdict)
                for r in dataset.recordings
                if round(60 * r.shaft_hz) == rpm
            ]
            yield about | tally(f"hit_sm at {rpm} rpm", verdicts)
        yield from (about | row for row in strangers(settings, model, "cwru", "mfpt15"))


def bearings(settings: Settings) -> Iterator[dict]:
    """Models of several bearings, asked about others of the same machine."""
    ends, hit = load("cwru_ends"), load("hit_sm")
    faulty = [r for r in ends.recordings if r.label != "healthy"]
    races = [  # each size of a fault is another bearing
        Recording(r.name, r.label.split()[0], r.signal, r.shaft_hz, group=r.label)
        for r in hit.recordings
        if r.label != "healthy"
    ]
    for trained, recordings, rate_hz, others in (
        ("cwru_ends, faults", faulty, ends.rate_hz, ("hit_sm", "mfpt15")),
        ("cwru_ends, all", list(ends.recordings), ends.rate_hz, ("hit_sm", "mfpt15")),
        ("hit_sm, faults", races, hit.rate_hz, ("cwru", "mfpt15")),
    ):
        started = time.process_time()
        result, model = fitted(recordings, rate_hz, grouped=True)
        about = {"trained": trained, "fit_cpu_seconds": round(time.process_time() - started)}
        for label in model.classes:
            verdicts = [(label, v) for r, v in result.verdicts if r.label == label]
            yield about | tally(f"unseen bearings, {label}", verdicts)
        verdicts = [(r.label, model.ask(r.signal[0], rate_hz).verdict) for r in recordings]
        yield about | tally("its training recordings", verdicts)
        yield from (about | row for row in strangers(settings, model, *others))


if __name__ == "__main__":
    command.run(__doc__, "fitting_", speeds, bearings)
