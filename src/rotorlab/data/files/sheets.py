"""Tables of samples as people and instruments save them: delimited text, and spreadsheets."""

import csv
import mmap
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from unicodedata import normalize

import numpy as np
import pandas as pd

from rotorlab.data.files.cells import MAX_FOOTER, as_numbers, marks_of, read_cells
from rotorlab.data.files.columns import Column, Unreadable, shape_flaw
from rotorlab.data.files.layout import DAMAGED, NUMBER, Layout, NoTable, Rows
from rotorlab.data.files.text import decode

HEAD_BYTES, TAIL_BYTES = 2**18, 2**12  # the table must start within the first
MAX_SHEET_BYTES = 2 * 10**8  # of a workbook, or of samples on one row
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_COMMA = r"[-+]?\d+,\d+([eE][-+]?\d+)?"
SPACED = rf"^\s*({_COMMA} +[^\s,]|([-+]?\d+ +)+{_COMMA}(\s|$))|\d,\d+([eE][-+]?\d+)? +[-+]?\d+,\d"
WIDE = 128  # cells, from which a row is a signal or a window


def read_table(path: Path, encoding: str | None) -> list[Column]:
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES) + file.readline(TAIL_BYTES)
        file.seek(max(0, path.stat().st_size - TAIL_BYTES) // 2 * 2)
        tail = file.read()
    if head.startswith(WORKBOOKS):
        return _read_workbook(path)
    text, encoding = decode(head, encoding)
    if "\0" in text.rstrip("\0"):
        raise Unreadable("it holds binary data, or is UTF-16 and needs --encoding utf-16-le")
    lines = _lines(text.rstrip("\0"))
    lines = lines[:-1] if len(head) < path.stat().st_size and len(lines) > 8 else lines
    if sum(len(re.findall(r"\d[,;\s|]+[-+.\d]", line)) for line in lines[-3:]) > 6 * WIDE:
        return _read_row(path, encoding)
    if max(map(len, lines)) > HEAD_BYTES // 4:
        raise Unreadable("it has no table of numbers, but one very long line")
    separator = _separator([line for line in lines if line.strip()])
    rows = [_split(line, separator) for line in lines]
    layout = Layout.of(rows)
    body = rows[layout.start :]
    if separator == ",":
        _refuse_split_decimals(body[:2000], layout)
    if separator is None:
        _refuse_quoted_blanks(path)
    marks = marks_of(cell for row in body[:2000] for cell in row)
    last_rows = [_split(line, separator) for line in _lines(tail.decode(encoding, "replace"))[1:]]
    spare = max(map(len, body + last_rows[-MAX_FOOTER - 1 :])) - len(layout.kinds)
    layout = replace(
        layout, kinds=layout.kinds + ["number"] * spare, flaws=layout.flaws + [""] * spare
    )
    with path.open(encoding=encoding, errors="replace") as source:
        for _ in range(layout.start):  # pandas would miscount them, at a lone quote or CR
            source.readline()
        chunks = pd.read_csv(
            source,
            sep=separator or r"\s+",
            header=None,
            names=range(len(layout.kinds)),
            skip_blank_lines=False,
            index_col=False,
            keep_default_na=False,
            na_values=[""],
            skipinitialspace=True,
            chunksize=2**19,
            low_memory=False,
            **marks,
        )
        columns = read_cells(layout, _numbered(chunks, layout.start), **marks)
    return _aligned(columns, separator, tail.rstrip(b"\0").endswith((b"\n", b"\r")))


def _lines(text: str) -> list[str]:
    return re.split(r"\r\n|\r|\n", text)


def _numbered(chunks: Iterable[pd.DataFrame], start: int) -> Iterator[pd.DataFrame]:
    try:
        yield from (chunk.set_axis(chunk.index + start) for chunk in chunks)
    except pd.errors.ParserError as error:
        row = (
            f"row {int(found[1]) + start:,}"
            if (found := re.search(r"line (\d+)", str(error)))
            else "a row"
        )
        raise Unreadable(f"{row} has more cells than the others, or an open quote") from None


def _aligned(columns: list[Column], separator: str | None, finished: bool) -> list[Column]:
    """A row with a cell too few or too many may have its other cells in the wrong columns."""
    read = [(column, column.values) for column in columns if column.values is not None]
    for column, values in read:
        blank = np.isnan(values)
        if not finished and blank[-2:].tolist() == [False, True]:
            raise Unreadable("it is truncated: its last row is incomplete")
        if column is columns[-1] and len(read) > 1:
            short = "is blank" in column.flaw or len(values) < len(read[0][1])
            if (short and not separator) or (not column.title and blank[:8].all()):
                odd = np.argmax(np.append(blank, True) != (blank.mean() > 0.5)) + 1
                raise Unreadable(f"the row of sample {odd:,} has another number of cells; mend it")
    return columns


def _refuse_quoted_blanks(path: Path) -> None:
    """In a single column, `""` is a missing sample, though pandas reads it as an empty row."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if (at := data.find(b'\n""')) >= 0 and data[at + 3 : at + 4] in b"\r\n":
            row = data[:at].count(b"\n") + 2
            raise Unreadable(f"row {row:,} is blank; save a part with none missing")


def _refuse_split_decimals(rows: Rows, layout: Layout) -> None:
    """In `0,123,-0,045` every second comma is a decimal mark, or none is."""
    if any(NUMBER.fullmatch(cell) and {*cell} & {*".,"} for row in rows for cell in row):
        return
    width = len(layout.kinds)
    padded = [any(re.fullmatch(r"0\d+", "".join(r[i : i + 1])) for r in rows) for i in range(width)]
    too_few = not layout.names and 1 < layout.n_headed < width <= 2 * layout.n_headed
    if too_few or (not layout.names and 1 in np.diff(np.array(padded, int))):
        raise Unreadable(
            f"in row {layout.start + 1}, '{','.join(rows[0])[:60]}', commas may both separate "
            "numbers and mark decimals; save it with semicolons, or head each column with a name"
        )


def _read_row(path: Path, encoding: str) -> list[Column]:
    """All the samples on one row. Several such rows may be channels or windows."""
    _check_bytes(path, "save the samples as a column")
    rows = [line for line in _lines(path.read_text(encoding, "replace")) if len(line) > 2 * WIDE]
    line = rows[0].strip("\ufeff[](),; \t")
    separator = next((s for s in (";", "\t", "|", ", ", " ") if s in line), ",")
    cells = line.split(None if separator == " " else separator)
    if len(rows) > 1:
        raise Unreadable(shape_flaw(len(rows), max(WIDE, len(cells))))
    if separator == "," and "." not in line and re.search(r",0\d", line):
        raise Unreadable("its commas may both separate numbers and mark decimals; use semicolons")
    name = (
        cells.pop(0) if re.match(r'"?[^\W\d]', cells[0]) and not DAMAGED.fullmatch(cells[0]) else ""
    )
    values = as_numbers(pd.Series(cells), **marks_of(cells[:2000]))
    return [Column(name.strip('"') or "row 1", values)]


def _check_bytes(path: Path, way_out: str) -> None:
    if path.stat().st_size > MAX_SHEET_BYTES:
        raise Unreadable(f"it is past the size limit of {MAX_SHEET_BYTES:,} bytes; {way_out}")


def _read_workbook(path: Path) -> list[Column]:
    _check_bytes(path, "save it as CSV")
    sheets = pd.read_excel(
        path, sheet_name=None, header=None, engine="calamine", keep_default_na=False, na_values=[""]
    )
    found, problem = {}, NoTable("it has no sheets")
    for title, sheet in sheets.items():
        rows = [
            ["" if pd.isna(cell) else normalize("NFKC", str(cell)).strip() for cell in row]
            for row in sheet[:5000].to_numpy()
        ]
        try:
            layout = Layout.of(rows)
        except NoTable as error:  # a sheet of notes
            problem = NoTable(f"no sheet has samples; on '{title}', {error}")
            continue
        marks = marks_of(
            c for row in sheet[layout.start :][:2000].to_numpy() for c in row if isinstance(c, str)
        )
        found[title] = read_cells(layout, [sheet[layout.start :].infer_objects()], **marks)
    if not found:
        raise problem
    prefix = "{}/" * (len(found) > 1)
    return [replace(c, name=prefix.format(t) + c.name, place=(t,)) for t in found for c in found[t]]


def _split(line: str, separator: str | None) -> list[str]:
    if separator is None:  # a unit in brackets belongs to the name before it
        cells = re.findall(r'"[^"]*"|\S+(?: [(\[][^)\]]{0,80}[)\]])?', line)
        return [cell.strip('"') for cell in cells]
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
    if not mostly(",") or mostly(SPACED):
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
    if any(pair[1][0] == "-" for pair in pairs):
        return ","
    if any(re.match(r"0\d", pair[1]) or pair[0] == "-0" for pair in pairs):
        return None
    header = next(
        (line for line in reversed(lines[:-MAX_FOOTER]) if not re.match(r"\s*[-+]?\d", line)), ""
    )
    if "," in header or {*np.diff([int(p[0]) for p in pairs])} == {1}:
        return ","
    if header:
        return None
    raise Unreadable(f"'{sample[-1].strip()}' may be one number or two; add a header row")
