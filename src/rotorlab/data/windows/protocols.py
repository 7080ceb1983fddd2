"""Other ways to split a data set. Each gives it anew, with its recordings assigned to sides."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from rotorlab.data.recordings import Dataset, Loaded, Recording
from rotorlab.data.windows.splits import TRAINING_SHARE
from rotorlab.errors import RotorlabError


def shuffled(dataset: Dataset) -> Dataset:
    """Overlapping windows dealt at random. It leaks, and exists only to measure by how much."""
    return _derive(dataset, "shuffled", (replace(r, side=None) for r in dataset.recordings))


def unseen_condition(dataset: Dataset, protocol: str) -> dict[str, Dataset]:
    """One fold for each shaft speed, which is held out. At CWRU, each load has its own speed.

    Classes that were not recorded at every speed are left out. As under `time_split`, only the end
    of a recording tests.
    """
    speeds = sorted({recording.shaft_hz for recording in dataset.recordings})
    found = {(recording.label, recording.shaft_hz) for recording in dataset.recordings}
    classes = [c for c in dataset.classes if all((c, speed) in found for speed in speeds)]
    if np.isnan(speeds).any() or len(speeds) < 2 or len(classes) < 2:
        raise RotorlabError(
            f"{dataset.name}: {protocol} needs two or more classes that were each recorded at the "
            "same two or more stated speeds"
        )

    def assigned(recording: Recording, held_out_hz: float) -> Recording:
        if recording.shaft_hz != held_out_hz:
            return replace(recording, side="train")
        start = int(recording.signal.shape[1] * TRAINING_SHARE)
        return replace(recording.part(start=start), side="test")

    kept = [recording for recording in dataset.recordings if recording.label in classes]
    return {
        f"{60 * speed:.0f} rpm": _derive(dataset, protocol, (assigned(r, speed) for r in kept))
        for speed in speeds
    }


def unseen_bearing(dataset: Dataset, seed: int) -> Dataset:
    """A random split by Vieira et al.'s rule, with a label's first word as its class.

    For each kind of fault in each type of bearing, one physical bearing tests and the others train.
    So does one of the healthy ones; if there is only one, it is split in time.
    """
    recordings = [replace(r, label=r.label.split()[0]) for r in dataset.recordings]
    alike: dict[object, list[str]] = {}
    for r in recordings:
        groups = alike.setdefault((r.label, r.label != "healthy" and r.bearing), [])
        if r.group not in groups:
            groups.append(r.group)
    if not all(r.group for r in recordings) or max(map(len, alike.values())) < 2:
        raise RotorlabError(f"{dataset.name}: unseen_bearing needs several bearings of each fault")
    rng = np.random.default_rng(seed)
    tested = {rng.choice(groups) for groups in alike.values() if len(groups) > 1}
    alone = {groups[0] for groups in alike.values() if len(groups) == 1}
    assigned = (
        r if r.group in alone else replace(r, side="test" if r.group in tested else "train")
        for r in recordings
    )
    return _derive(dataset, "unseen_bearing", assigned)


def _derive(dataset: Dataset, protocol: str, assigned: Iterable[Recording]) -> Dataset:
    recordings = tuple(assigned)
    sides = [(recording.name, recording.side) for recording in recordings]
    background = "healthy" if protocol == "unseen_bearing" else dataset.background
    made = replace(dataset, recordings=recordings, named_protocol=protocol, background=background)
    return replace(made, loaded=Loaded((dataset, protocol, sides), __name__, made))
