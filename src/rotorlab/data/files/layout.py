"""Find the header, the units and the samples in rows of cells, and read the cells as numbers."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from rotorlab.data.files.columns import RATE_NAME, Column, Unreadable, check_size
from rotorlab.data.files.text import GROUPED

MAX_FOOTER = 10  # rows of text after the samples
NUMBER = re.compile(
    r"(?i)[-+\u2212]?([.,]?\d[\d.,]*(e[-+]?\d+)?|nan|inf(inity)?)|#?n/?a|null|none|"
)
STAMP = re.compile(r"(\d+[-/.]\d+[-/.]\d+[ T])?\d+:\d+:\d+([.,]\d+)?(Z|[-+][\d:]+)?")
UNIT = re.compile(
    r"(?i)[(\[].*[)\]]|[m\u00b5\u03bcun]?s(ec\w*)?|m?g|m?v(olts?)?|m?m/s.{0,2}|rpm|hz|°?c|-|"
)
STATED_RATE = re.compile(
    rf"(?i)\W*({RATE_NAME.pattern[4:]})\W*(?P<a>k?hz)?\W+(?P<n>\d[\d.,]*)\s*(?P<b>k?hz)?\W*"
)

Rows = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Layout:
    """Where a table's samples start, what each column holds, and what stands above them."""

    start: int
    kinds: tuple[str, ...]  # "number", "stamp" or "text"
    names: list[str]
    rate_hz: float | None

    @classmethod
    def of(cls, rows: Rows) -> "Layout":
        """The samples start with the first long run of rows that are like the last ones."""
        filled = [index for index, row in enumerate(rows) if any(row)]
        usual = Counter(_kinds(rows[index]) for index in filled[-100:]).most_common(1)
        if not usual or "number" not in (kinds := usual[0][0]):
            raise Unreadable("it has no table of numbers" if filled else "it is empty")
        numbered = [str(n) for n in range(len(kinds))]  # as pandas heads columns with no name
        if list(rows[filled[0]]) in (numbered, ["", *numbered[:-1]]):
            filled = filled[1:]
        alike = "".join("1" if _kinds(rows[index]) == kinds else "0" for index in filled)
        if (run := alike.find("1" * 8)) < 0:
            raise Unreadable("it has no 8 rows of numbers in a row")
        # A damaged cell among the first rows must not pass for the header.
        lead = next(
            i
            for i, kind in enumerate(kinds)
            if (kind != "text" and rows[filled[run]][i]) or i == len(kinds) - 1
        )
        start = filled[run]
        for position in reversed(range(run)):
            row = rows[filled[position]]
            if len(row) == len(kinds) and row[lead] and _kinds(row)[lead] == kinds[lead]:
                start = filled[position]
            elif filled[position + 1] != start:  # two rows of text
                break
        above = [rows[index] for index in filled if index < start]
        return cls(start, kinds, _names(above, len(kinds)), _stated_rate(above))

    def columns(self, chunks: Iterable[pd.DataFrame], **marks: Any) -> list[Column]:
        pieces: dict[int, list] = {i: [] for i, kind in enumerate(self.kinds) if kind != "text"}
        n_rows = 0
        first: dict[int, Any] = {}
        for chunk in chunks:
            chunk = chunk.dropna(how="all")
            check_size(n_rows := n_rows + len(chunk), len(pieces))
            for index, found in pieces.items():
                cells = chunk.iloc[:, index]
                if self.kinds[index] == "stamp":
                    stamps = _stamps(cells)
                    origin = first.setdefault(index, stamps.iloc[0])
                    found.append((stamps - origin).dt.total_seconds().to_numpy())
                else:
                    found.append(_numbers(cells, **marks))
        joined = {index: np.concatenate(pieces.pop(index)) for index in list(pieces)}
        last = np.isnan([values[-MAX_FOOTER - 1 :] for values in joined.values()]).all(0)
        n_rows -= 0 if last.all() else int(np.flip(last).argmin())
        names = [
            "time (s)" if k == "stamp" else n for k, n in zip(self.kinds, self.names, strict=True)
        ]
        used = [i for i in joined if names[i] != f"column {i + 1}" or not np.isnan(joined[i]).all()]
        return [Column(names[i], joined[i][:n_rows], self.rate_hz) for i in used]


def _kinds(row: Sequence[str]) -> tuple[str, ...]:
    return tuple(
        "number" if NUMBER.fullmatch(c) else "stamp" if STAMP.fullmatch(c) else "text" for c in row
    )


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


def _numbers(cells: pd.Series, decimal: str, thousands: str | None) -> np.ndarray:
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


def _stamps(cells: pd.Series) -> pd.Series:
    """Times of day, with any date left out: its order varies by country, and seconds are enough."""
    clock = cells.astype(str).str.extract(r"(\d+:\d+:\d+(?:[.,]\d+)?)")[0].str.replace(",", ".")
    return pd.to_timedelta(clock, errors="coerce")


def _names(above: Rows, width: int) -> list[str]:
    """From the last row of words, with the row of units under it if there is one."""
    heads = [row for row in above[-2:] if len(row) == width or width == 1]
    if not above or above[-1] not in heads:
        heads = []
    heads = [[" ".join(row)] if width == 1 else row for row in heads]
    if len(heads) == 2 and all(map(UNIT.fullmatch, heads[1])):
        heads = [[f"{n} ({u.strip('()[]')})" if u else n for n, u in zip(*heads, strict=True)]]
    names = heads[-1] if heads else [""] * width
    return [name.strip('#%" ') or f"column {n}" for n, name in enumerate(names, 1)]


def _stated_rate(above: Rows) -> float | None:
    """From a line such as `Sampling rate: 12000 Hz`. One that may have thousands is not used."""
    for row in above:
        found = STATED_RATE.fullmatch(" ".join(row))
        if (
            found
            and not GROUPED.fullmatch(found["n"])
            and not re.search(r"\s\d{3}\b", found.string[found.end("n") :])
        ):
            scale = 1000 if (found["a"] or found["b"] or "").lower() == "khz" else 1
            return scale * float(found["n"].replace(",", "."))
    return None
