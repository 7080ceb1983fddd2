"""Each file format's signals, by a library that knows it. Each is imported when needed."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from rotorlab.data.files.columns import RATE_NAME, Column, Unreadable, check_size, columns_of

SHORTEST = 16  # an array with fewer values is a setting, not a signal


def _text(path: Path) -> list[Column]:
    from rotorlab.data.files.sheets import read_text

    return read_text(path)


def _workbook(path: Path) -> list[Column]:
    from rotorlab.data.files.sheets import read_workbook

    return read_workbook(path)


def _npy(path: Path) -> list[Column]:
    array = np.load(path, mmap_mode="r", allow_pickle=False)
    if array.dtype.names:
        return [column for name in array.dtype.names for column in columns_of(name, array[name])]
    return columns_of("", array)


def _wav(path: Path) -> list[Column]:
    from scipy.io import wavfile

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", wavfile.WavFileWarning)  # chunks of notes
        warnings.filterwarnings("error", "Reached EOF")
        rate_hz, samples = wavfile.read(path)
    return columns_of("", samples, rate_hz)


def _mat(path: Path) -> list[Column]:
    from pymatreader import read_mat

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about objects, which hold no signals that we can read
        variables = read_mat(path)
    leaves = dict(_leaves("", variables))
    if "__header__" not in variables:  # v7.3, whose variables come in another order each time
        leaves = dict(sorted(leaves.items()))
    rates = {
        name.rpartition(".")[0]: float(array.item())
        for name, array in leaves.items()
        if array.size == 1 and RATE_NAME.fullmatch(name.rpartition(".")[2])
    }

    def rate_of(name: str) -> float | None:
        """The rate in the signal's own struct, or else in the nearest one round it."""
        parent = name.rpartition(".")[0]
        return rates.get(parent) or (rate_of(parent) if parent else None)

    only = next(iter(rates.values())) if len({*rates.values()}) == 1 else None
    signals = {name: array for name, array in leaves.items() if array.size >= SHORTEST}
    return [c for name, a in signals.items() for c in columns_of(name, a, rate_of(name) or only)]


def _leaves(name: str, value: Any) -> Iterator[tuple[str, np.ndarray]]:
    """The numeric arrays in nested structs and cells, by dotted names."""
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value, 1):
            if not str(key).startswith("__"):
                yield from _leaves(f"{name}.{key}" if name else str(key), item)
    elif (array := np.asarray(value)).dtype.kind in "iuf":
        yield name, array


def _parquet(path: Path) -> list[Column]:
    from pyarrow import parquet

    with parquet.ParquetFile(path) as file:
        check_size(file.metadata.num_rows, file.metadata.num_columns)
        table = file.read()
    columns = []
    for name, cells in zip(table.column_names, table.columns, strict=True):
        values = cells.to_numpy()
        if values.dtype.kind in "mM":
            name, values = "time (s)", (values - values[:1]) / np.timedelta64(1, "s")
        columns += columns_of(name, values)
    return columns


def _tdms(path: Path) -> list[Column]:
    from nptdms import TdmsFile
    from nptdms.log import log_manager

    log_manager.set_level("ERROR")  # it would warn of what we raise
    columns = []
    with TdmsFile.open(path) as file:
        if file.file_status.incomplete_final_segment:
            raise Unreadable("it is truncated")
        channels = [(group, channel) for group in file.groups() for channel in group.channels()]
        check_size(max((len(channel) for _, channel in channels), default=0), len(channels))
        for group, channel in channels:
            step = channel.properties.get("wf_increment")  # LabVIEW writes 1 if it was not told
            name = f"{group.name}/{channel.name}" if len(file.groups()) > 1 else channel.name
            columns += columns_of(name, channel[:], 1 / step if step not in (None, 0, 1) else None)
    return columns


def _uff(path: Path) -> list[Column]:
    from pyuff import UFF

    file, columns = UFF(str(path)), []
    for index in np.flatnonzero(file.get_set_types() == 58):
        found = file.read_sets(int(index))
        if found["func_type"] in (0, 1):  # general, or a time response
            if len(found["data"]) < found["num_pts"]:
                raise Unreadable("it is truncated")
            title = found["id1"].strip().removeprefix("NONE")
            name = f"{title} node {found['rsp_node']} direction {found['rsp_dir']}".strip()
            step = (
                found["abscissa_inc"] if found["abscissa_spacing"] else np.diff(found["x"]).mean()
            )
            columns += [
                replace(c, rate_hz=1 / step if step else None)
                for c in columns_of(name, found["data"])
            ]
    return columns


READERS: dict[str, Callable[[Path], list[Column]]] = {
    **dict.fromkeys((".csv", ".tsv", ".txt", ".dat", ".asc"), _text),
    **dict.fromkeys((".xlsx", ".xlsm"), _workbook),
    ".mat": _mat,
    ".npy": _npy,
    ".wav": _wav,
    **dict.fromkeys((".parquet", ".pq"), _parquet),
    ".tdms": _tdms,
    **dict.fromkeys((".uff", ".unv"), _uff),
}
