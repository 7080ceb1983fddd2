"""The rows of a manifest, checked, in an order that does not depend on the file's."""

import csv
import io
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path

from rotorlab.data.files.columns import Unreadable
from rotorlab.data.files.text import GROUPED, decode
from rotorlab.errors import RotorlabError

COLUMNS = ("file", "label", "rate_hz", "rpm", "channel", "group", "bearing")
MAX_BYTES, MAX_LABELS = 10**7, 100


@dataclass(frozen=True)
class Row:
    line: int
    file: str  # as written, with forward slashes
    path: Path
    label: str
    rate_hz: float | None
    rpm: float | None
    channel: str
    group: str
    bearing: str
    encoding: str


def read_rows(manifest: Path, encoding: str | None = None) -> list[Row]:
    if not manifest.is_file():
        raise RotorlabError(f"{manifest}: no such file")
    if manifest.stat().st_size > MAX_BYTES:
        raise RotorlabError(
            f"{manifest}: it is past a manifest's size limit of {MAX_BYTES:,} bytes"
        )
    try:
        header, lines = _table(decode(manifest.read_bytes(), encoding, "strict")[0])
    except (Unreadable, ValueError, csv.Error) as error:
        raise RotorlabError(f"{manifest}: {error}") from None
    rows = []
    for number, cells in lines:
        try:
            rows.append(_row(number, header, cells, manifest.parent))
        except ValueError as error:
            raise RotorlabError(f"{manifest}, line {number}: {error}") from None
    labels, groups = _spellings([r.label for r in rows]), _spellings([r.group for r in rows])
    if not 2 <= len({*labels.values()}) <= MAX_LABELS:
        raise RotorlabError(f"{manifest}: it needs from 2 to {MAX_LABELS} different labels")
    if "" in groups and len(groups) > 1:
        line = next(row.line for row in rows if not row.group)
        raise RotorlabError(f"{manifest}, line {line}: group is empty, but other rows have one")
    rows = [replace(row, label=labels[row.label], group=groups[row.group]) for row in rows]
    return sorted(
        rows, key=lambda r: (r.label.casefold() != "healthy", r.label.casefold(), r.file, r.channel)
    )


def _table(text: str) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """The header, which may stand under a title, and the numbered rows that are not empty."""
    for separator in ",;\t|":
        reader = csv.reader(
            io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True
        )
        lines = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
        for index, (_, cells) in enumerate(lines):
            header = [re.sub(r"[\W_]+", "_", cell.casefold()).strip("_") for cell in cells]
            if {"file", "label"} <= {*header}:
                _check(header)
                rows = [line for line in lines[index + 1 :] if any(line[1])]
                has_units = bool(rows) and not re.search(r"\d|\.\w", "".join(rows[0][1]))
                return header, rows[has_units:]
    raise ValueError("it has no header row with the columns file, label and rate_hz")


def _check(header: list[str]) -> None:
    """Columns of notes are welcome, but a misspelt `group` must not be taken for one."""
    for name in filter(None, header):
        if name in COLUMNS and header.count(name) > 1:
            raise ValueError(f"it has two columns called '{name}'")
        if name not in COLUMNS and (
            meant := get_close_matches(name, {*COLUMNS} - {*header}, 1, 0.7)
        ):
            raise ValueError(f"unknown column '{name}'; did you mean '{meant[0]}'?")


def _row(number: int, header: list[str], cells: list[str], folder: Path) -> Row:
    if any(cells[len(header) :]):
        raise ValueError("it has more cells than the header; put quotes round a cell with a comma")
    given = dict.fromkeys(COLUMNS, "") | dict(zip(header, cells, strict=False))
    for name in ("file", "label"):
        if not given[name]:
            raise ValueError(f"{name} is empty")
    file = given["file"].replace("\\", "/")
    label, group = (
        unicodedata.normalize("NFKC", " ".join(re.sub(r"[\0-\x1f]", " ", given[k]).split()))
        for k in ("label", "group")
    )
    if label.casefold() == "unsure" or len(label) > 80:
        raise ValueError("a label has up to 80 characters, and 'unsure' is kept for the verdict")
    forms = [folder / unicodedata.normalize(form, file) for form in ("NFC", "NFD")]  # macOS has NFD
    path = next((path for path in (folder / file, *forms) if path.is_file()), None)
    if path is None:
        raise ValueError(f"{folder / file}: no such file")
    rate_hz, rpm = (_number(name, given[name]) for name in ("rate_hz", "rpm"))
    channel = re.sub(r"^(\d+)[.,]0$", r"\1", given["channel"])
    bearing, encoding = given["bearing"], given.get("encoding", "")
    return Row(number, file, path, label, rate_hz, rpm, channel, group, bearing, encoding)


def _number(name: str, cell: str) -> float | None:
    text = re.sub(r"(?i)[\s'\u2019]|(hz|rpm)$", "", cell)
    if re.fullmatch(r"[1-9]\d?[.,]\d{3}" if name == "rate_hz" else r"[1-9][.,]\d{3}", text):
        text = re.sub("[.,]", "", text)  # as a decimal, it would be far too slow
    if GROUPED.fullmatch(text):
        raise ValueError(f"{name} '{cell}' may hold thousands or decimals; write no thousands mark")
    if "," in text and "." in text:
        text = text.replace(min(",.", key=text.rfind), "")
    if text and not (
        re.fullmatch(r"\+?\d+([.,]\d*)?([eE]\+?\d\d?)?", text) and float(text.replace(",", ".")) > 0
    ):
        raise ValueError(f"{name} should be a positive number, not '{cell}'")
    return float(text.replace(",", ".")) if text else None


def _spellings(names: list[str]) -> dict[str, str]:
    """Names that differ only in case are one name, in its commonest spelling."""
    counts = Counter(names)
    chosen = {name.casefold(): name for name in sorted(counts, key=lambda n: (counts[n], n))}
    return {name: chosen[name.casefold()] for name in counts}
