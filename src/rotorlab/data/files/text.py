"""Bytes as text, for recordings and manifests alike."""

import re

import chardet

from rotorlab.data.files.columns import Unreadable

GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,]\d{3})+")  # a number that might hold thousands
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp1252", "gb18030", "cp932")


def decode(data: bytes, encoding: str | None, errors: str = "replace") -> tuple[str, str]:
    """The text, and its encoding. Rows of plain numbers would only drown the evidence for that."""
    telling = b"\n".join(line for line in data.splitlines() if not line.isascii())
    encoding = encoding or chardet.detect(telling, include_encodings=ENCODINGS)["encoding"]
    if encoding is None:
        raise Unreadable("it holds binary data, in no format that is known by this suffix")
    try:
        return data.decode(encoding, errors).removeprefix("\ufeff"), encoding
    except (LookupError, UnicodeError) as error:
        raise Unreadable(f"{error}; give --encoding, such as gbk, or save it as UTF-8") from None
