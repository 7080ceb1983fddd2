"""Choose recordings by their conditions, and say which of them train and which test."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rotorlab.data.recordings import Dataset, Recording
from rotorlab.errors import RotorlabError, suggest

# A condition's name -> its column in `table`.
COLUMNS = {
    "classes": "label",
    "loads": "load",
    "rpm": "rpm",
    "groups": "group",
    "recordings": "recording",
}
PROTOCOLS = {"loads": "unseen_load", "rpm": "unseen_speed", "groups": "unseen_bearing"}


def table(dataset: Dataset) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "recording": r.name,
            "label": r.label,
            "seconds": round(r.signal.shape[1] / dataset.rate_hz, 2),
            "rpm": np.round(60 * r.shaft_hz),
            "load": r.load,
            "group": r.group,
            "side": r.side,
        }
        for r in dataset.recordings
    )


def select(dataset: Dataset, channels: Any = None, **conditions: Any) -> Dataset:
    if any(values is not None for values in conditions.values()):
        kept = [dataset.recordings[n] for n in np.flatnonzero(_meets(dataset, conditions))]
        wanted = map(str, _listed(conditions.get("classes") or dataset.classes))
        dataset = _with(dataset, kept, wanted, "no recording meets the conditions")
    if channels is not None:
        names = dataset.channels or tuple(map(str, range(1, dataset.n_channels + 1)))
        chosen = channel_names(dataset.name, names, channels)
        if chosen != names:
            parts = tuple(r.part([*map(names.index, chosen)]) for r in dataset.recordings)
            dataset = replace(dataset, recordings=parts, channels=chosen)
    return dataset


def channel_names(dataset: str, names: Sequence[str], channels: Any) -> tuple[str, ...]:
    """`channels` are names, or numbers that count from 1."""
    known = {str(n): name for n, name in enumerate(names, 1)} | {n.casefold(): n for n in names}
    for channel in _listed(channels) or [None]:
        if str(channel).casefold() not in known:
            raise RotorlabError(
                f"{dataset}: it has no channel {channel!r}; give any of {', '.join(names)}, or "
                "numbers that count from 1"
            )
    return tuple(known[str(channel).casefold()] for channel in _listed(channels))


def split(dataset: Dataset, train: dict | None, test: dict | None) -> Dataset:
    if not (train or test):
        raise RotorlabError(f"{dataset.name}: say which recordings train, or which test")
    tests = _meets(dataset, test) if test else ~_meets(dataset, train or {})
    trains = _meets(dataset, train) if train else ~tests
    for index in np.flatnonzero(trains & tests):
        name = dataset.recordings[index].name
        raise RotorlabError(f"{dataset.name}/{name}: it cannot both train and test")
    sided = [
        replace(dataset.recordings[n], side="test" if tests[n] else "train")
        for n in np.flatnonzero(trains | tests)
    ]
    found = {(recording.label, recording.side) for recording in sided}
    kept = [r for r in sided if {(r.label, "train"), (r.label, "test")} <= found]
    dataset = _with(dataset, kept, dataset.classes, "it is not on both sides")
    condition, *others = {*(train or ()), *(test or ())}
    return replace(dataset, named_protocol="" if others else PROTOCOLS.get(condition, ""))


def _meets(dataset: Dataset, conditions: dict[str, Any]) -> np.ndarray:
    rows, meets = table(dataset), np.ones(len(dataset.recordings), bool)
    for name, values in conditions.items():
        if name not in COLUMNS:
            choices = suggest(name, [*COLUMNS, "channels"])
            raise RotorlabError(f"{dataset.name}: unknown condition '{name}'; {choices}")
        if values is not None:
            column, values = rows[COLUMNS[name]], _listed(values)
            values = values if name in ("loads", "rpm") else [*map(str, values)]
            for value in {*values} - {*column}:
                known = ", ".join(map(str, column.dropna().unique()[:30])) or "none is stated"
                raise RotorlabError(
                    f"{dataset.name}: {name}: it has no {value!r} (it has: {known})"
                )
            meets &= column.isin(values).to_numpy()
    return meets


def _with(dataset: Dataset, kept: list[Recording], wanted: Iterable[str], why: str) -> Dataset:
    dataset = replace(dataset, recordings=tuple(kept))
    if len(dataset.classes) < 2:
        raise RotorlabError(f"{dataset.name}: these conditions leave fewer than two classes")
    for label in wanted:
        if label not in dataset.classes:
            print(f"{dataset.name}: the class '{label}' is left out: {why}", file=sys.stderr)
    return dataset


def _listed(values: Any) -> list:
    return [values] if np.isscalar(values) else list(values)
