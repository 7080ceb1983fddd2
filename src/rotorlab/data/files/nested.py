"""Files of named arrays, which may be nested: MATLAB, NumPy's .npz and HDF5."""

import re
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rotorlab.data.files.columns import (
    SHORTEST,
    Column,
    Rate,
    Unreadable,
    check_size,
    columns_of,
    nearest,
)
from rotorlab.data.files.rates import RATE_NAME, STEP_NAME


class Leaf(NamedTuple):
    name: str
    place: tuple[str, ...]
    title: str
    array: np.ndarray


def read_mat(path: Path) -> list[Column]:
    import pymatreader

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about objects, which hold no signals that we can read
        variables = pymatreader.read_mat(path, ignore_fields=["#subsystem#"])
    leaves = list(_leaves(variables, "", (), ""))
    if "__header__" not in variables:  # v7.3, whose variables come in another order each time
        leaves.sort(key=lambda leaf: leaf.name)
    if not (columns := _columns(leaves)):
        raise Unreadable(
            f"it has no array of {SHORTEST} real numbers or more. Tables, timetables and other "
            "objects cannot be read; save their columns as plain arrays"
        )
    return columns


def read_npz(path: Path) -> list[Column]:
    with np.load(path, allow_pickle=False) as file:
        check_size(1, sum(entry.file_size for entry in file.zip.infolist()) // 8)
        return _columns(Leaf(name, (), name, file[name]) for name in file)


def read_hdf5(path: Path) -> list[Column]:
    import h5py

    with h5py.File(path) as file:
        items = [file]
        file.visititems(lambda _, item: items.append(item))
        items = [item for item in items if not item.name.startswith("/#")]  # MATLAB's own
        sizes = [item.size or 0 for item in items if isinstance(item, h5py.Dataset)]
        check_size(1, sum(sizes))
        leaves = []
        for item in items:
            name, place = item.name[1:], tuple(filter(None, item.name.split("/")))
            if isinstance(item, h5py.Dataset):
                leaves.append(Leaf(name, place[:-1], place[-1], np.asarray(item[()])))
            notes = {key: np.asarray(item.attrs[key]) for key in item.attrs}
            leaves += [Leaf(f"{name}@{k}", place, k, v) for k, v in notes.items() if v.size == 1]
    return _columns(leaves)


def _leaves(value: Any, name: str, place: tuple[str, ...], title: str) -> Iterator[Leaf]:
    """The arrays in structs and cells. The n-th items of a struct's lists share a place."""
    if isinstance(value, dict):
        inside, labels = (*place, title) if title else place, value.get("Name")
        for key in (key for key in value if not key.startswith("__")):
            leaves = _leaves(value[key], f"{name}.{key}" if name else key, inside, key)
            if key == "Data" and isinstance(labels, list):  # dSPACE, as at Paderborn
                leaves = map(_labelled, leaves, labels)
            yield from leaves
    elif isinstance(value, list):
        for n, item in enumerate(value, 1):
            yield from _leaves(item, f"{name}.{n}", (*place, str(n)), title)
    else:
        yield Leaf(name, place, title, np.asarray(value))


def _labelled(leaf: Leaf, label: object) -> Leaf:
    """Only the time vectors have no `Name`."""
    if isinstance(label, str) and label:
        return leaf._replace(name=f"{leaf.name} ({label})", title=label)
    return leaf._replace(title="time")


def _columns(found: Iterable[Leaf]) -> list[Column]:
    signals, rates = [], []
    for leaf in found:
        source, key = f"its value '{leaf.name}'", leaf.title.lower()
        if leaf.array.size >= SHORTEST:
            signals.append(leaf)
        elif leaf.array.size == 1 and leaf.array.dtype.kind in "iuf" and leaf.array.item() > 0:
            value = float(leaf.array.item())
            if re.fullmatch(RATE_NAME, key):  # `fs` is often the shaft's frequency
                rates.append((leaf.place, Rate(source, value, sure=key not in ("fs", "sr"))))
            elif re.fullmatch(STEP_NAME, key):
                rates.append((leaf.place, Rate(source, float(f"{1 / value:.7g}"), False, 1e-7)))
    columns, taken = [], {(*leaf.place, leaf.title) for leaf in signals}
    for name, place, title, array in signals:
        near = nearest((*place, title), {where for where, _ in rates}, taken)
        own = tuple(rate for where, rate in rates if where in near)
        columns += columns_of(name, array, rates=own, title=title, place=place)
    return columns
