"""How well `diagnose` does on five real machines, and on simulated ones.

    python benchmarks/diagnosis.py [physics] [simulated] [speed]

Each writes reports/benchmarks/diagnosis_<name>.csv.
"""

import time
import tracemalloc
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import command
import numpy as np
from scipy.interpolate import CubicSpline
from scipy.signal import resample_poly

from rotorlab.config.settings import Settings
from rotorlab.data.public import cwru, cwru_ends, hit_self, hit_sm, ims2, mfpt
from rotorlab.data.random_machines import CLASSES, Machine
from rotorlab.data.recordings import Recording
from rotorlab.data.sources import Public
from rotorlab.diagnose.physics import examine
from rotorlab.dsp.resampling import resample


def real_machines(cache: Path) -> Iterator[tuple[str, float, list[Recording]]]:
    """Each machine's name, sampling rate and recordings, with the sensor at the bearing judged."""
    healthy = Public("cwru", cwru.files([97])[:1], cwru.read).load("cwru", cache)
    ends = Public("cwru", cwru_ends.files(), cwru_ends.read).load("cwru_ends", cache)
    # The "healthy" sensors of cwru_ends hear the other end's fault.
    faulty = [recording for recording in ends.recordings if recording.label != "healthy"]
    yield "cwru", ends.rate_hz, [*healthy.recordings, *faulty]
    for name, reader in {
        "mfpt": mfpt,
        "hit_sm": hit_sm,
        "hit_self": hit_self,
        "ims2": ims2,
    }.items():
        dataset = Public(name, reader.files(), reader.read).load(name, cache)
        yield name, dataset.rate_hz, list(dataset.recordings)


def drifting(signal: np.ndarray, drift: float) -> np.ndarray:
    """As if the speed rose steadily by this share, about the same mean."""
    time = np.linspace(0, 1, len(signal))
    fine = resample_poly(signal, 4, 1)
    place = (time + drift / 2 * time * (time - 1)) * 4 * (len(signal) - 1)
    return CubicSpline(np.arange(len(fine)), fine)(place).astype(np.float32)


def spoilt(x: np.ndarray, rate_hz: float) -> Iterator[tuple[str, np.ndarray, float, float]]:
    """A name, the signal, its rate, and the stated speed over the true one."""
    yield "as recorded", x, rate_hz, 1
    yield "first 3 s", x[: round(3 * rate_hz)], rate_hz, 1
    yield "last 2 s", x[-round(2 * rate_hz) :], rate_hz, 1
    for drift in (0.04, 0.1):
        yield f"speed drifts {drift:.0%}", drifting(x, drift), rate_hz, 1
    for name, ratio in {"2/3": 2 / 3, "0.9": 0.9, "1.02": 1.02, "1.2": 1.2, "3/2": 1.5}.items():
        yield f"speed stated x {name}", x, rate_hz, ratio
    for slow_hz in (2000, 2560):
        yield f"resampled to {slow_hz} Hz", resample(x, rate_hz, slow_hz)[0], slow_hz, 1


def tally(pairs: Iterable[tuple[str, str]]) -> dict[str, int]:
    """Of pairs of the truth and the verdict."""
    counts = Counter(dict.fromkeys(("faulty", "named", "healthy", "cleared", "unsure", "wrong"), 0))
    for truth, verdict in pairs:
        kind, right = ("healthy", "cleared") if truth == "healthy" else ("faulty", "named")
        counts.update([kind, {truth: right, "unsure": "unsure"}.get(verdict, "wrong")])
    return dict(counts)


def physics(settings: Settings) -> Iterator[dict]:
    """Every real recording, as it is and spoilt in several ways."""
    for machine, rate_hz, recordings in real_machines(settings.download_folder):
        pairs: dict[str, list] = {}
        for r in recordings:
            for name, signal, own_hz, ratio in spoilt(r.signal[0], rate_hz):
                verdict = examine(signal, own_hz, ratio * r.shaft_hz, r.bearing).verdict
                pairs.setdefault(name, []).append((r.label.split()[0], verdict))
        for name, own in pairs.items():
            yield {"machine": machine, "recording": name, **tally(own)}


def simulated(settings: Settings) -> Iterator[dict]:
    """Simulated machines that the weights were not trained on: 3 s at 20 kHz."""
    cases = {
        "as recorded": (0.01, 1),
        "speed drifts up to 10%": (0.1, 1),
        "speed stated x 2/3": (0.01, 2 / 3),
        "speed stated x 3/2": (0.01, 1.5),
    }
    for name, (drift, ratio) in cases.items():
        pairs = []
        for index in range(200):
            rng, truth = np.random.default_rng([2, index]), CLASSES[index % len(CLASSES)]
            machine = Machine(rng, 20_000, 60_000, rng.uniform(12, 40), drift)
            stated_hz = ratio * machine.shaft_hz * rng.uniform(0.98, 1.02)
            found = examine(machine.record(truth), 20_000, stated_hz, machine.bearing)
            pairs.append((truth, found.verdict))
        yield {"machine": "simulated", "recording": name, **tally(pairs)}


def speed(settings: Settings) -> Iterator[dict]:
    """The time and memory of `examine` at 51.2 kHz, on a simulated machine that drifts."""
    for shaft_hz in (10, 30, 100):
        machine = Machine(np.random.default_rng(0), 51_200, 512_000, shaft_hz)
        ten_seconds = drifting(machine.record("outer"), 0.04)
        for repeats in (1, 60):
            signal, started = np.tile(ten_seconds, repeats), time.process_time()
            examine(signal, 51_200, shaft_hz, machine.bearing)
            cpu_s = time.process_time() - started
            tracemalloc.start()
            examine(signal[: 6 * len(ten_seconds)], 51_200, shaft_hz, machine.bearing)
            memory_mb = (tracemalloc.get_traced_memory()[1] + signal.nbytes) / 1e6
            tracemalloc.stop()
            about = {"rpm": 60 * shaft_hz, "signal_s": 10 * repeats}
            yield about | {"cpu_s": round(cpu_s, 1), "memory_mb": round(memory_mb)}


if __name__ == "__main__":
    command.run(__doc__, "diagnosis_", physics, simulated, speed)
