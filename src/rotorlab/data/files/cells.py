"""Read a table's cells as numbers. A cell that is none stays in its place, and names its row."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from rotorlab.data.files.columns import Column, check_size, shape_flaw
from rotorlab.data.files.layout import DAMAGED, NUMBER, STAMP, Layout
from rotorlab.data.files.text import GROUPED

MAX_FOOTER = 10  # rows of text after the samples
HALF_DAY_NS = 12 * 3600e9


def marks_of(cells: Iterable[str]) -> dict[str, Any]:
    """The `decimal` mark and the `thousands` separator, from the cells that leave no doubt."""
    numbers = [cell for cell in cells if NUMBER.fullmatch(cell)]
    marked = [cell for cell in numbers if "," in cell or "." in cell]
    sure = [cell for cell in marked if len({*cell} & {*",."}) == 2 or not GROUPED.fullmatch(cell)]
    commas = sum(cell.rfind(",") > cell.rfind(".") for cell in sure or marked)
    decimal, other = ",." if 2 * commas > len(sure or marked) else ".,"
    grouped = all(GROUPED.match(cell) for cell in marked if other in cell)
    return {
        "decimal": decimal,
        "thousands": other if grouped and any(other in c for c in marked) else None,
    }


@dataclass
class Gathered:
    """One column's numbers so far."""

    pieces: list[np.ndarray] = field(default_factory=list)
    length: int = 0  # up to its last cell that is not blank
    first_bad: tuple[int, str] | None = None  # the position, and the flaw

    def add(self, cells: pd.Series, values: np.ndarray) -> None:
        before = sum(map(len, self.pieces))
        swings = np.sum(values[1:] < values[:-1]) > 0.2 * len(values)
        self.pieces.append(values.astype(np.float32) if swings else values)  # a time needs 64 bits
        if len(filled := np.flatnonzero(cells.notna())):
            self.length = before + filled[-1] + 1
        if not self.first_bad and len(bad := np.flatnonzero(~np.isfinite(values))):
            cell, row = cells.iloc[bad[0]], cells.index[bad[0]] + 1
            what = "is blank" if pd.isna(cell) else f"holds '{str(cell)[:40]}', which is no sample"
            self.first_bad = before + bad[0], f"row {row:,} {what}; save a part with none missing"

    def whole(self) -> tuple[np.ndarray, str]:
        """The values and their flaw. Many blanks at the end only pad a shorter signal."""
        values, self.pieces = np.concatenate(self.pieces), []
        values = values[: self.length] if len(values) - self.length > MAX_FOOTER else values
        return values, self.first_bad[1] if self.first_bad and self.first_bad[0] < len(
            values
        ) else ""


def read_cells(layout: Layout, chunks: Iterable[pd.DataFrame], **marks: Any) -> list[Column]:
    """`chunks` are indexed by the file's rows, from 0."""
    found = {index: Gathered() for index, kind in enumerate(layout.kinds) if kind != "text"}
    n_rows = 0
    for chunk in _without_footer(chunks, list(found)):
        check_size(n_rows := n_rows + len(chunk), len(found))
        for index, own in found.items():
            cells = chunk[index]
            is_stamp = layout.kinds[index] == "stamp"
            own.add(cells, _nanoseconds(cells) if is_stamp else as_numbers(cells, **marks))
    columns = []
    for index, kind in enumerate(layout.kinds):
        title = "time (s)" if kind == "stamp" else "".join(layout.names[index : index + 1])
        name = title or f"column {index + 1}"
        if layout.flaws[index]:
            columns.append(Column(name, None, flaw=layout.flaws[index]))
        elif kind != "text" and (title or any(np.isfinite(p).any() for p in found[index].pieces)):
            values, flaw = found[index].whole()
            if kind == "stamp":  # a clock of 12 hours starts again at noon as well
                values = np.unwrap(values - values[:1], period=HALF_DAY_NS) / 1e9
            flaw = shape_flaw(n_rows, len(found)) or flaw or _stray(values)
            rates = layout.rates if len(values) == n_rows else ()  # a shorter one may be slower
            columns.append(Column(name, values, rates, flaw, title, in_table=True))
    return columns


def _without_footer(chunks: Iterable[pd.DataFrame], numeric: list[int]) -> Iterator[pd.DataFrame]:
    """The rows that are not blank, less the last few if they start with words."""
    last = pd.DataFrame()
    for chunk in (chunk.dropna(how="all") for chunk in chunks):
        if len(chunk) > MAX_FOOTER and len(last):
            yield last
        last = pd.concat([last, chunk]) if len(chunk) <= MAX_FOOTER and len(last) else chunk
    for _ in range(min(MAX_FOOTER, len(last) - 1)):
        lead = next((str(cell).strip() for cell in last.iloc[-1][numeric].dropna()), "")
        if DAMAGED.fullmatch(lead) or STAMP.fullmatch(lead) or re.fullmatch(r"\W?\.?\d\S*", lead):
            break
        last = last.iloc[:-1]
    yield last


def _stray(values: np.ndarray) -> str:
    """A flaw, if a rate or a count stands at either end: a whole number beyond all the samples."""
    inner = values[MAX_FOOTER:-MAX_FOOTER]
    if len(inner) < 100 or not (spread := np.ptp(inner)) > 0:
        return ""
    margin = spread if np.mean(inner[:1000] % 1 == 0) > 0.005 else 0  # whole samples are common
    for value in (*values[:MAX_FOOTER], *values[-MAX_FOOTER:]):
        if value > max(0, inner.max() + margin) and value.is_integer():
            return f"{value:.0f}, in its first or last rows, is unlike the samples; remove that row"
    return ""


def as_numbers(cells: pd.Series, decimal: str, thousands: str | None) -> np.ndarray:
    if cells.dtype.kind not in "iuf":
        plain = str.maketrans(
            {decimal: ".", "\u2212": "-", **({thousands: ""} if thousands else {})}
        )
        cells = cells.map(
            lambda cell: (
                normalize("NFKC", cell).strip().translate(plain) if isinstance(cell, str) else cell
            )
        )
        cells = pd.to_numeric(cells, errors="coerce")
    return cells.to_numpy(np.float64, copy=True)


def _nanoseconds(cells: pd.Series) -> np.ndarray:
    """Times of day, with any date left out: its order varies by country."""
    text = compute.replace_substring(pa.array(cells.astype(str)), ",", ".")
    clock = compute.extract_regex(text, r"(?P<h>\d+):(?P<m>\d+):(?P<s>\d+(?:\.\d+)?)")
    hours, minutes, seconds = (
        compute.struct_field(clock, part).cast(pa.float64()).to_numpy(zero_copy_only=False)
        for part in "hms"
    )
    return (hours * 60 + minutes) * 60e9 + np.round(seconds * 1e9)
