"""Tables of samples as people and instruments save them: delimited text, and spreadsheets."""

import csv
import re
from pathlib import Path
from unicodedata import normalize

import numpy as np
import pandas as pd

from rotorlab.data.files.columns import Column, Unreadable
from rotorlab.data.files.layout import MAX_FOOTER, Layout, marks_of
from rotorlab.data.files.text import decode

HEAD_BYTES = 2**18  # in which the table must start
MAX_SHEET_BYTES = 2 * 10**8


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
    marks = marks_of(cell for row in rows[layout.start :][:2000] for cell in row)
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
    found = {}
    for title, sheet in sheets.items():
        rows = [
            ["" if pd.isna(cell) else normalize("NFKC", str(cell)).strip() for cell in row]
            for row in sheet[:5000].to_numpy()
        ]
        try:
            layout = Layout.of(rows)
        except Unreadable:  # a sheet of notes
            continue
        marks = marks_of(
            c for row in sheet[layout.start :][:2000].to_numpy() for c in row if isinstance(c, str)
        )
        found[title] = layout.columns([sheet[layout.start :].infer_objects()], **marks)
    if not found:
        raise Unreadable("it has no table of numbers")
    prefix = "{}/" * (len(found) > 1)
    return [Column(prefix.format(t) + c.name, c.values, c.rate_hz) for t in found for c in found[t]]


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
