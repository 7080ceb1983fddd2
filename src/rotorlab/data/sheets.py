"""Tables of samples as people and instruments save them: delimited text, and spreadsheets."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from rotorlab.data.columns import RATE_NAME, Column, Unreadable, check_size
from rotorlab.data.text import GROUPED, decode

HEAD_BYTES = 2**18  # in which the table must start
MAX_SHEET_BYTES = 2 * 10**8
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


def read_text(path: Path) -> list[Column]:
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
        file.seek(-min(4, len(head)), 2)
        finished = file.read().rstrip(b"\0").endswith((b"\n", b"\r"))
    text, encoding = decode(head)
    lines = re.split(r"\r\n|\r|\n", text)
    lines = lines[:-1] if len(head) == HEAD_BYTES else lines
    separator = _separator([line for line in lines if line.strip()])
    rows = [_split(line, separator) for line in lines]
    layout = Layout.of(rows)
    marks = _marks(cell for row in rows[layout.start :][:2000] for cell in row)
    chunks = pd.read_csv(
        path,
        sep=separator or r"\s+",
        header=None,
        names=range(max(map(len, rows[layout.start :]))),
        skiprows=layout.start,
        index_col=False,
        keep_default_na=False,
        na_values=[""],
        skipinitialspace=True,
        encoding=encoding,
        encoding_errors="replace",
        chunksize=2**19,
        low_memory=False,
        **marks,
    )
    with chunks:
        columns = layout.columns(chunks, **marks)
    if not finished and any(np.isnan(c.values[-1]) and not np.isnan(c.values[-2]) for c in columns):
        raise Unreadable("it is truncated: its last row is incomplete")
    return columns


def read_workbook(path: Path) -> list[Column]:
    if path.stat().st_size > MAX_SHEET_BYTES:
        raise Unreadable(f"it is past the size limit of {MAX_SHEET_BYTES:,} bytes; save it as CSV")
    sheets = pd.read_excel(
        path, sheet_name=None, header=None, engine="calamine", keep_default_na=False, na_values=[""]
    )
    found, problem = {}, Unreadable("it has no table of numbers")
    for title, sheet in sheets.items():
        rows = [
            ["" if pd.isna(cell) else normalize("NFKC", str(cell)).strip() for cell in row]
            for row in sheet[:5000].to_numpy()
        ]
        try:
            layout = Layout.of(rows)
        except Unreadable:  # a sheet of notes
            continue
        marks = _marks(
            c for row in sheet[layout.start :][:2000].to_numpy() for c in row if isinstance(c, str)
        )
        found[title] = layout.columns([sheet[layout.start :].infer_objects()], **marks)
    if not found:
        raise problem
    prefix = "{}/" * (len(found) > 1)
    return [Column(prefix.format(t) + c.name, c.values, c.rate_hz) for t in found for c in found[t]]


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


def _split(line: str, separator: str | None) -> list[str]:
    if separator is None:  # a unit in brackets belongs to the name before it
        return re.findall(r'"[^"]*"|\S+(?: [(\[][^)\]]*[)\]])?', line)
    return [
        cell.strip()
        for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    ]


def _separator(lines: list[str]) -> str | None:
    """None stands for any run of spaces, which also serves a single column."""
    sample = lines[-100:]

    def mostly(pattern: str) -> bool:
        return 2 * sum(bool(re.search(pattern, line)) for line in sample) > len(sample)

    for separator in ";\t|":
        if mostly(re.escape(separator)):
            return separator
    if not mostly(",") or mostly(r"\d,\d+([eE][-+]?\d+)? +[-+]?\d+,\d"):
        return None
    if not mostly(r"^\s*[-+]?\d+,\d+([eE][-+]?\d+)?\s*$"):
        return ","
    # "3,14" is one number or two. Only a decimal mark stands in "-0,5" or "1,02", and only a
    # separator follows a count or precedes a minus.
    pairs = [
        line.strip().split(",")
        for line in lines
        if re.fullmatch(r"\s*[-+]?\d+,[-+]?\d+\S*\s*", line)
    ]
    if any(re.match(r"0\d", pair[1]) or pair[0] == "-0" for pair in pairs):
        return None
    header = next(
        (line for line in reversed(lines[:-MAX_FOOTER]) if not re.match(r"\s*[-+]?\d", line)), ""
    )
    if (
        "," in header
        or any(pair[1][0] == "-" for pair in pairs)
        or {*np.diff([int(p[0]) for p in pairs])} == {1}
    ):
        return ","
    if header:
        return None
    raise Unreadable(f"'{sample[-1].strip()}' may be one number or two; add a header row")


def _marks(cells: Iterable[str]) -> dict[str, Any]:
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
