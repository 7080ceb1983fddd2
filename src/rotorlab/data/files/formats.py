"""Each binary format's signals, by a library that knows it. Each is imported when needed."""

import io
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np

from rotorlab.data.files import nested
from rotorlab.data.files.columns import Column, Rate, Unreadable, check_size, columns_of

UNKNOWN_SIZE = 0x7FFF_0000  # a program that writes a WAV to a pipe states this size or more


def _header(hz: float | None) -> tuple[Rate, ...]:
    return (Rate("its header", float(hz)),) if hz else ()


def _npy(path: Path) -> list[Column]:
    return columns_of("", np.load(path, mmap_mode="r", allow_pickle=False))


def _wav(path: Path) -> list[Column]:
    from scipy.io import wavfile

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", wavfile.WavFileWarning)  # chunks of notes
        warnings.filterwarnings("error", "Reached EOF")
        rate_hz, samples = wavfile.read(_with_true_sizes(path.read_bytes()))
    return columns_of("", samples, rates=_header(rate_hz))


def _with_true_sizes(wav: bytes) -> io.BytesIO:
    """A recorder that streams, or loses power, leaves the header's two sizes unset or stale."""

    def number(start: int, n_bytes: int = 4) -> int:
        return int.from_bytes(wav[start : start + n_bytes], "little")

    if not wav.startswith(b"RIFF"):
        return io.BytesIO(wav)
    at, frame = 12, 1
    while at < len(wav) and (chunk := wav[at : at + 4]) != b"data":
        frame = number(at + 20, 2) if chunk == b"fmt " else frame
        at += 8 + number(at + 4) + number(at + 4) % 2
    size, left = number(at + 4), len(wav) - at - 8
    if left < 0 or len(wav) < size < UNKNOWN_SIZE:
        raise Unreadable("it is truncated: its header states more samples than it holds")
    end = at + 8 + size + size % 2
    has_notes = wav[end : end + 3].isalnum() and end + number(end + 4) <= len(wav)
    size = size if has_notes else left - left % frame
    sizes = [n.to_bytes(4, "little") for n in (at + size, size)]
    return io.BytesIO(b"".join([b"RIFF", sizes[0], wav[8 : at + 4], sizes[1], wav[at + 8 :]]))


def _flac(path: Path) -> list[Column]:
    import soundfile

    with soundfile.SoundFile(path) as file:
        check_size(file.frames, file.channels)
        if len(samples := file.read(dtype="float32")) < file.frames:
            raise Unreadable("it is truncated")
        return columns_of("", samples, rates=_header(file.samplerate))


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
        columns += columns_of(name, values, in_table=True)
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
            rates = _header(1 / step if step not in (None, 0, 1) else None)
            about = {"rates": rates, "title": channel.name, "place": (group.name,)}
            columns += columns_of(name, channel[:], **about)
    return columns


def _uff(path: Path) -> list[Column]:
    from pyuff import UFF

    file, columns = UFF(str(path)), []
    for index in np.flatnonzero(file.get_set_types() == 58):
        found = file.read_sets(int(index))
        if found["func_type"] in (0, 1) and found["abscissa_spec_data_type"] != 18:  # over time
            if len(found["data"]) < found["num_pts"]:
                raise Unreadable("it is truncated")
            title = found["id1"].strip().removeprefix("NONE")
            name = f"{title} node {found['rsp_node']} direction {found['rsp_dir']}".strip()
            place = (str(index),)
            if not found["abscissa_spacing"]:
                columns += columns_of("time (s)", found["x"], place=place)
            step = found["abscissa_spacing"] and found["abscissa_inc"]
            columns += columns_of(
                name, found["data"], rates=_header(step and 1 / step), place=place
            )
    if not columns:
        raise Unreadable("it has no time waveform in a set 58; a spectrum cannot be used")
    return columns


# Any other suffix is a table: a workbook or text, as its first bytes tell.
READERS: dict[str, Callable[[Path], list[Column]]] = {
    ".mat": nested.read_mat,
    ".npz": nested.read_npz,
    **dict.fromkeys((".h5", ".hdf5", ".hdf"), nested.read_hdf5),
    ".npy": _npy,
    ".wav": _wav,
    ".flac": _flac,
    **dict.fromkeys((".parquet", ".pq"), _parquet),
    ".tdms": _tdms,
    **dict.fromkeys((".uff", ".unv", ".ufb"), _uff),
}
