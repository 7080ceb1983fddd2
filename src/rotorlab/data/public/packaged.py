"""Read a data set that the `bearing-datasets` package has built."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rotorlab.data.recordings import Dataset, Recording
from rotorlab.dsp.bearings import Bearing
from rotorlab.dsp.resampling import resample
from rotorlab.errors import RotorlabError, suggest

MAX_SAMPLES = 10**9


@dataclass(frozen=True)
class Selection:
    """A part of the package's data set `source`.

    By default: every file, the accelerometer that most recordings have, and one class per kind and
    severity of fault. `labels` picks the classes instead, by the package's `native_label`.
    """

    source: str
    files: Sequence[str] | None = None
    where: Mapping[str, Sequence[str]] | None = None
    channels: Sequence[str] | None = None
    labels: Mapping[str, str] | None = None


_THU_LABELS = {"health": "healthy"} | {
    f"teeth_break_and_bearing_{race}_{size}": f"{race} {size}, broken tooth"
    for race, sizes in (("inner", "LMH"), ("outer", "LM"))
    for size in sizes
}
_HUST_LABELS = {"H_VS_0_40_0Hz": "healthy"} | {
    f"{prefix}{code}_VS_0_40_0Hz": f"{part} {size}"
    for code, part in (("I", "inner"), ("O", "outer"), ("B", "ball"), ("C", "inner+outer"))
    for prefix, size in (("0.5X_", "moderate"), ("", "severe"))
}
# Tables 1 and 4 of MC-VSAttn's paper.
SELECTIONS = {
    "thu": Selection(
        "mcc5_thu_gearbox",
        where={"speed_profile": ["varying"], "native_label": list(_THU_LABELS)},
        channels=[f"gearbox_vibration_{axis}" for axis in "xyz"],
        labels=_THU_LABELS,
    ),
    "hust": Selection(
        "hustbearing", files=["*_VS_0_40_0Hz.xls"], channels=["X", "Y", "Z"], labels=_HUST_LABELS
    ),
}


def read(name: str, built: Any, selection: Selection) -> Dataset:
    """`built` is a `bearing_datasets.Dataset`. Mixed rates are brought down to the lowest."""
    table = built.metadata()
    channels = list(selection.channels or [_usual_channel(name, table)])
    for channel in {*channels} - {*table["channel"]}:
        choices = suggest(channel, table["channel"].unique())
        raise RotorlabError(f"{name}: it has no channel '{channel}'; {choices}")
    table = _labelled(table[table["channel"].isin(channels)], selection.labels)
    if table["label"].nunique() < 2:
        raise RotorlabError(f"{name}: it has fewer than two labelled classes")
    if (total := table["n_samples"].sum()) > MAX_SAMPLES:
        raise RotorlabError(f"{name}: it has {total:,} samples, and the limit is {MAX_SAMPLES:,}")
    rate_hz = float(table["fs"].min())
    recordings = []
    for identifier, rows in table.groupby("recording_id", sort=False):
        first = rows.iloc[0]
        signal = np.stack([built.signal(f"{identifier}/{channel}") for channel in channels])
        if not np.isfinite(signal).all():
            raise RotorlabError(f"{name}/{identifier}: some samples are not numbers")
        recordings.append(
            Recording(
                name=identifier,
                label=first["label"],
                signal=resample(signal.astype(float), float(first["fs"]), rate_hz),
                shaft_hz=first.get("speed_rpm", np.nan) / 60,
                sweeps=first.get("speed_profile", "constant") != "constant",
                bearing=_bearing(first),
                group=str(first.get("bearing_id", "")).replace("unknown", ""),
                load=first.get("load"),
            )
        )
    return Dataset(name, rate_hz, tuple(recordings), channels=tuple(channels))


def _bearing(row: pd.Series) -> Bearing | None:
    """A geometry with the fault orders that the package lists, if it lists them."""
    inner, outer, spin = (row.get(column, np.nan) for column in ("bpfi", "bpfo", "bsf"))
    if not min(inner, outer, spin) > 0 or not np.isfinite(inner + outer + spin):
        return None
    ratio = (inner - outer) / (
        inner + outer
    )  # the ball's diameter over the pitch, times the cosine
    pitch = 2 * spin / (1 - ratio**2)  # in diameters of a ball
    return Bearing(round(inner + outer), 1, pitch, np.degrees(np.arccos(min(1, ratio * pitch))))


def _usual_channel(name: str, table: pd.DataFrame) -> str:
    """One sensor for all classes: following the fault with the sensor would reveal the label."""
    if "quantity" in table:
        table = table[table["quantity"] == "acceleration"]
    if table.empty:
        raise RotorlabError(f"{name}: it has no accelerometer")
    return table.groupby("channel", sort=False).size().idxmax()


def _labelled(table: pd.DataFrame, labels: Mapping[str, str] | None) -> pd.DataFrame:
    """The rows that have a class, class by class, with their `label`."""
    if labels:
        table, order = table.assign(label=table["native_label"].map(labels)), [*labels.values()]
    else:
        table = table[table["fault_type"] != "unknown"]
        label = table["fault_type"]
        if "fault_severity" in table:
            label = (label + " " + table["fault_severity"]).str.removesuffix(" not graded")
        table = table.assign(label=label.where(table["fault_type"] != "normal", "healthy"))
        order = sorted(table["label"].unique(), key=lambda label: (label != "healthy", label))
    table = table.dropna(subset="label")
    return table.assign(rank=table["label"].map(order.index)).sort_values(["rank", "recording_id"])
