"""Find the header, the units and the start of the samples, in a table's first rows of cells."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import TypeVar
from unicodedata import normalize

from rotorlab.data.files import rates
from rotorlab.data.files.columns import Rate, Unreadable, disguised

NUMBER = re.compile(r"(?i)[-+\u2212]?[.,]?\d[\d.,]*(e[-+]?\d+)?")
MISSING = re.compile(r"(?i)[-+]?(nan(\(\w*\))?|inf(inity)?)|#?n/?a|null|none")
DAMAGED = re.compile(  # what stands where a number should
    MISSING.pattern + r"|#[\w/]+[!?]|#{3,}|err(or)?(:\d+)?|over(flow|load)?|ovf"
    r"|[^\w#]{0,3}\d+[.,]\d+[^\s\d]{0,2}\d{0,9}"
)
WORDED = re.compile(r"[a-z]+ -?\d+[.,]\d\d+")  # a sample that someone has put a word before
STAMP = re.compile(r"(\d+[-/.]\w+[-/.]\d+[ T_])?\d+:\d+:\d+([.,]\d+)?( ?[AP]M|Z| ?[-+][\d:]+)?")
UNIT = re.compile(
    r"(?i)[(\[].*[)\]]|[m\u00b5\u03bcun]?s(ec\w*)?|min|m?g|m?v(olts?)?|m?m/s.{0,2}|rpm|hz|°?c|-"
)

Value = TypeVar("Value")
Rows = Sequence[Sequence[str]]


class NoTable(Unreadable):
    pass


@dataclass(frozen=True)
class Layout:
    """Where a table's samples start, what each column holds, and what stands above them."""

    start: int
    kinds: list[str]  # "number", "stamp" or "text"
    names: list[str]  # empty where there is none
    n_headed: int  # cells in the row above the samples
    flaws: list[str]  # of the text columns that hold samples
    rates: tuple[Rate, ...]

    @classmethod
    def of(cls, rows: Rows) -> "Layout":
        filled = [index for index, row in enumerate(rows) if any(row)]
        if not filled:
            raise NoTable("it has only blank rows")
        start = _start([rows[index] for index in filled])
        body = [rows[index] for index in filled[start:]]
        above = [rows[index] for index in filled[:start]]
        sample = body[:500] + body[500:][-500:]
        columns = [list(filter(None, cells)) for cells in zip_longest(*sample)]
        kinds = [_usual([_kind(cell) for cell in cells] or ["number"]) for cells in columns]
        flaws = list(map(_flaw, columns))
        if not any(flaws) and "number" not in kinds:
            raise NoTable(f"it has no table of numbers, but rows such as '{body[-1][0][:40]}'")
        if len(body) < 8:
            raise NoTable("it has fewer than 8 rows of numbers; save each signal as a column")
        lines = [" ".join(dict.fromkeys(filter(None, row))) for row in above]
        return cls(
            filled[start],
            kinds,
            _names(above, _usual([len(row) for row in sample]), len(_trimmed(body[0]))),
            len(_trimmed(above[-1])) if above else 0,
            flaws,
            tuple(rate for line in lines for rate in rates.stated(line)),
        )


def _usual(values: Sequence[Value]) -> Value:
    return Counter(values).most_common(1)[0][0]


def _trimmed(row: Sequence[str]) -> Sequence[str]:
    return row[: max((n for n, cell in enumerate(row, 1) if cell), default=0)]


def _kind(cell: str) -> str:
    if len(cell) > 80:
        return "text"
    cell = normalize("NFKC", cell)
    if not cell or NUMBER.fullmatch(cell) or DAMAGED.fullmatch(cell):
        return "number"
    return "stamp" if STAMP.fullmatch(cell) else "text"


def _flaw(cells: Sequence[str]) -> str:
    """Why a column cannot be read, if it holds or once held samples."""
    odd = [c for c in cells if not any(form.fullmatch(c) for form in (NUMBER, MISSING, STAMP))]
    if 2 * len(odd) <= len(cells):
        return ""
    lost = all(map(DAMAGED.fullmatch, odd))
    return disguised(odd) or f"it holds '{odd[0]}' in place of numbers; mend or remove it" * lost


def _start(rows: Rows) -> int:
    """At the first long run of rows that are like the last ones, or at damaged rows above it."""
    kinds = [tuple(map(_kind, _trimmed(row))) for row in rows]
    usual = _usual(kinds[-100:])
    alike = "".join("1" if own == usual else "0" for own in kinds)
    start = run = alike.find("1" * 8) if "1" * 8 in alike else alike.find("1")
    lead = next((i for i, kind in enumerate(usual) if kind != "text" and rows[run][i]), 0)
    for position in reversed(range(run)):
        row, own = _trimmed(rows[position]), kinds[position]
        as_usual = all(kind in (other, "number") for kind, other in zip(own, usual, strict=False))
        leads = lead < len(row) and bool(row[lead]) and own[lead] == usual[lead]
        if len(row) < len(usual) and "".join(row).isdecimal():
            is_sample = False  # a bare count above several columns
        elif position + 1 == start:
            line = " ".join(row)
            worded = position > 0 and bool(WORDED.fullmatch(line)) and not rates.stated(line)
            is_sample = leads or (as_usual and lead < len(row)) or (worded and len(usual) == 1)
        else:  # above a row of text
            is_sample = leads and as_usual and len(row) == len(usual)
        if is_sample:
            start = position
        elif position + 1 != start:  # two rows of text
            break
    return start + _counts_columns(rows[start:], is_first=not start)


def _counts_columns(rows: Rows, is_first: bool) -> bool:
    """pandas and some loggers head the columns with their numbers."""
    head = list(filter(None, rows[0]))
    counts = [str(n) for n in range(len(head) + 1)]
    if len(rows) < 2 or head not in (counts[:-1], counts[1:]):
        return False
    if any({*".,"} & {*cell} for cell in rows[1]) and len(head) > (1 if is_first else 2):
        return True
    return is_first and head[0] == "0" and not (len(head) > 1 and rows[1][0] == "1")


def _names(above: Rows, width: int, n_filled: int) -> list[str]:
    """From the last row of words, with the row of units under it if there is one."""
    heads = [[" ".join(row)] if width == 1 else row for row in above[-2:]]
    heads = [row[:-1] if row[-1] == "Comment" else row for row in heads]  # LabVIEW's stays empty
    fits = [len(row) >= n_filled and len(_trimmed(row)) <= width for row in heads]
    if not fits or not fits[-1] or heads[-1][0].endswith(":") > heads[-1][-1].endswith(":"):
        return []
    names, units = heads[-1], [bool(UNIT.fullmatch(cell)) for cell in heads[-1] if cell]
    if fits == [True, True] and units and (units[0] or 2 * sum(units) >= len(units)):
        pairs = zip_longest(*heads, fillvalue="")
        names = [f"{name} ({unit.strip('()[]')})" if unit else name for name, unit in pairs]
    return [name.strip('#%" ') for name in names]
