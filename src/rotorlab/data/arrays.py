"""A data set from arrays in memory."""

from typing import Any

import numpy as np

from rotorlab.data.recordings import Dataset, Recording
from rotorlab.dsp import bearing_list
from rotorlab.errors import RotorlabError

MAX_CHANNELS = 64


def from_arrays(
    signals: Any,
    labels: Any,
    rate_hz: float,
    *,
    name: str = "arrays",
    simulated: bool = False,
    rpm: Any = np.nan,
    load: Any = None,
    group: Any = "",
    side: Any = None,
    bearing: Any = None,
) -> Dataset:
    """Each of the last five is one value for all signals, or a list with one value per signal."""

    def each(title: str, values: Any) -> list:
        values = list(values) if np.ndim(values) else [values] * len(signals)
        if len(values) != len(signals):
            raise RotorlabError(f"{name}: {len(signals)} signals, but {len(values)} in `{title}`")
        return values

    given = {
        "labels": labels,
        "rpm": rpm,
        "load": load,
        "group": group,
        "side": side,
        "bearing": bearing,
    }
    rows = zip(signals, *(each(*item) for item in given.items()), strict=True)
    recordings = tuple(_recording(f"{name}/signal {n}", *row) for n, row in enumerate(rows))
    dataset = Dataset(name, float(rate_hz), recordings, simulated)
    if not 0 < rate_hz < np.inf:
        raise RotorlabError(f"{name}: rate_hz should be a positive number, not {rate_hz}")
    if len(dataset.classes) < 2:
        raise RotorlabError(f"{name}: it needs signals with two or more different labels")
    if len({len(recording.signal) for recording in recordings}) > 1:
        raise RotorlabError(f"{name}: its signals differ in their number of channels")
    if not {recording.side for recording in recordings} <= {"train", "test", None}:
        raise RotorlabError(f"{name}: each `side` should be 'train' or 'test'")
    return dataset


def _recording(
    title: str, signal: Any, label: Any, rpm: float, load: Any, group: Any, side: Any, bearing: Any
) -> Recording:
    samples = np.array(signal, np.float32, ndmin=2, order="C")
    if samples.ndim > 2 or len(samples) > MAX_CHANNELS or samples.shape[1] < 2:
        raise RotorlabError(
            f"{title}: its shape is {np.shape(signal)}, but should be (samples,) or (channels, "
            f"samples), with at most {MAX_CHANNELS} channels"
        )
    if not np.isfinite(samples).all():
        raise RotorlabError(f"{title}: some of its samples are missing or infinite")
    name, side = title.rpartition("/")[2], side and str(side)
    about = {"side": side, "group": str(group), "load": load}
    known = bearing_list.by_text(str(bearing)) if bearing else None
    return Recording(name, str(label), samples, rpm / 60, bearing=known, **about)
