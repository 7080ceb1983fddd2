"""A user's own recordings, listed in a CSV file, as a data set."""

import hashlib
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from rotorlab.data.files.manifest_rows import Row, read_rows
from rotorlab.data.files.signals import read_signal
from rotorlab.data.recordings import Dataset, Recording, made_from
from rotorlab.data.windows.splits import TRAINING_SHARE
from rotorlab.dsp import bearing_list
from rotorlab.dsp.resampling import resample
from rotorlab.errors import RotorlabError
from rotorlab.fingerprint import digest

MAX_SAMPLES = 10**9
# Of the lowest rate. Above this each instrument rolls off in its own way, which would mark a class.
COMMON_BAND = 0.8
COPY_CORRELATION = 0.999


def read(
    name: str, manifest: Path, encoding: str | None = None, max_rows: float = np.inf
) -> Dataset:
    recordings, rates, facts = [], [], []
    n_samples = 0
    if len(rows := read_rows(manifest, encoding)) > max_rows:
        raise RotorlabError(f"{manifest}: it is past the limit of {max_rows:,} recordings")
    for row in rows:
        try:
            signal = read_signal(row.path, row.channel or None, row.rate_hz, row.encoding or None)
            bearing = bearing_list.by_text(row.bearing) if row.bearing else None
        except RotorlabError as error:
            raise RotorlabError(f"{manifest}, line {row.line}: {error}") from None
        if (n_samples := n_samples + len(signal.samples)) > MAX_SAMPLES:
            raise RotorlabError(f"{manifest}: it is past the size limit of {MAX_SAMPLES:,} samples")
        checksum = hashlib.sha256(signal.samples.data).hexdigest()
        title, shaft_hz = f"{row.file} {row.channel}".strip(), (row.rpm or np.nan) / 60
        samples = signal.samples[None]
        recordings.append(
            Recording(title, row.label, samples, shaft_hz, bearing=bearing, group=row.group)
        )
        rates.append(signal.rate_hz)
        facts.append([checksum, row.label, signal.rate_hz, row.rpm, row.group, row.bearing])

    _refuse_copies([r.signal[0] for r in recordings], rows, manifest)
    rate_hz = min(rates)
    if max(rates) > 1.001 * rate_hz:
        rate_hz = float(round(COMMON_BAND * rate_hz))
        recordings = [
            replace(r, signal=resample(r.signal, hz, rate_hz))
            for r, hz in zip(recordings, rates, strict=True)
        ]
    dataset = Dataset(name, rate_hz, tuple(recordings))
    return made_from(
        _by_group(dataset, manifest) if recordings[0].group else dataset, __name__, facts
    )


def _refuse_copies(signals: list[np.ndarray], rows: list[Row], manifest: Path) -> None:
    """A copy may have another unit, sign, offset, rounding or end. Its steps still correlate."""

    def steps(signal: np.ndarray) -> np.ndarray:
        found = np.diff(signal.astype(np.float64)) + 1e-100  # so that silence matches silence
        return found / np.linalg.norm(found)

    sketches = np.array([steps(np.resize(signal, 4096)[::64]) for signal in signals])
    for index, (row, signal) in enumerate(zip(rows, signals, strict=True)):
        for other in np.flatnonzero(abs(sketches[:index] @ sketches[index]) > 0.99):
            twin, size = rows[other], min(len(signal), len(signals[other]), 2**20)
            if abs(steps(signal[:size]) @ steps(signals[other][:size])) > COPY_CORRELATION:
                how = "twice" if twin.label == row.label else f"as '{twin.label}' and '{row.label}'"
                raise RotorlabError(
                    f"{manifest}: the same recording is listed {how}, on line {twin.line} "
                    f"({twin.file}) and line {row.line} ({row.file}), perhaps at another scale"
                )


def _by_group(dataset: Dataset, manifest: Path) -> Dataset:
    """Whole groups go to the test side: about 30% of each label's, and never all of them."""
    labels: dict[str, set[str]] = {}
    for recording in dataset.recordings:
        labels.setdefault(recording.group, set()).add(recording.label)
    total = Counter(label for own in labels.values() for label in own)
    tested: Counter[str] = Counter()
    chosen = set()
    for label in sorted(total, key=lambda label: (total[label], label)):
        wanted = max(1, round((1 - TRAINING_SHARE) * total[label]))
        for group in sorted(labels, key=lambda group: digest(group.casefold())):
            spare = all(tested[other] + 1 < total[other] for other in labels[group])
            if label in labels[group] and group not in chosen and tested[label] < wanted and spare:
                chosen.add(group)
                tested.update(labels[group])
        if not tested[label]:
            raise RotorlabError(
                f"{manifest}: '{label}' has too few groups to both train and test. Add a recording "
                "of another bearing, or remove the group column to split each recording in time"
            )
    sided = (replace(r, side="test" if r.group in chosen else "train") for r in dataset.recordings)
    return replace(dataset, recordings=tuple(sided), named_protocol="unseen_bearing")
