"""Bytes as text, for recordings and manifests alike."""

import re

import charset_normalizer

GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,]\d{3})+")  # a number that might hold thousands


def decode(data: bytes) -> tuple[str, str]:
    """The text, and its encoding: UTF-8, UTF-16 or the Western code page of Windows."""
    found = charset_normalizer.from_bytes(
        data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1
    ).best()
    if found is None:
        raise ValueError("it is not text")
    return str(found), found.encoding
