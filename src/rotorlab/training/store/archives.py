"""Entries of the run store, in ZIP files that are small enough to commit."""

import io
import zipfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from rotorlab.data.disk import written_whole
from rotorlab.errors import RotorlabError
from rotorlab.training.run import Outcome
from rotorlab.training.store import entries

# Any other array, such as weights or a model's own `inspect`, could hold part of a recording.
PUBLISHED = {"confusion", "predictions", "labels", "embedding", "domain_weights", "chirplets"}


def pack(outcomes: Mapping[str, Outcome], archive: Path) -> None:
    """The archive's bytes depend on nothing but the outcomes, so git sees no idle change."""
    with written_whole(archive) as file, zipfile.ZipFile(file, "w") as packed:
        for key, outcome in sorted(outcomes.items()):
            arrays = {name: a for name, a in sorted(outcome.arrays.items()) if _is_published(name)}
            entry = zipfile.ZipInfo(f"{key}.npz")
            entry.create_system = 3  # the default differs on Windows
            content = entries.to_bytes(key, replace(outcome, arrays=arrays))
            packed.writestr(entry, content, zipfile.ZIP_DEFLATED)


def _is_published(name: str) -> bool:
    first, _, rest = name.partition("/")
    return first == "history" or (first.isdecimal() and rest in PUBLISHED)


class Archives:
    """Reads entries where they lie. They never enter the store, which holds the user's own runs."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self.opened = {}
        for path in paths:
            try:
                self.opened[path] = zipfile.ZipFile(io.BytesIO(path.read_bytes()))
            except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
                raise RotorlabError(f"{path}: {error}; restore it with git, or delete it") from None

    def get(self, key: str) -> Outcome | None:
        for path, packed in self.opened.items():
            content = b""
            with suppress(Exception):  # it is not there, or it is damaged
                content = packed.read(f"{key}.npz")
            if content and (outcome := entries.from_bytes(key, content, path)):
                return outcome
        return None
