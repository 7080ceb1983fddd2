"""Entries of the run store, as ZIP files that are small enough to commit."""

import io
import re
import zipfile
import zlib
from collections.abc import Collection, Iterable
from pathlib import Path

from rotorlab.data.disk import written_whole
from rotorlab.errors import RotorlabError


def pack(store: Path, keys: Iterable[str], archive: Path, without: Collection[str] = ()) -> None:
    """Archive these entries, less the arrays named in `without`.

    The archive's bytes depend on nothing but the entries', so git sees no idle change.
    """
    archive.parent.mkdir(parents=True, exist_ok=True)
    with written_whole(archive) as file, zipfile.ZipFile(file, "w") as packed:
        for name in sorted({f"{key}.npz" for key in keys}):
            if not (store / name).is_file():
                raise RotorlabError(f"{store / name}: not found; run `dvc repro --force`")
            entry = zipfile.ZipInfo(name)
            entry.create_system = 3  # the default differs on Windows
            packed.writestr(entry, _less(store / name, without), zipfile.ZIP_DEFLATED)


def _less(entry: Path, arrays: Collection[str]) -> bytes:
    rest = io.BytesIO()
    with zipfile.ZipFile(entry) as whole, zipfile.ZipFile(rest, "w") as kept:
        for member in whole.infolist():
            if Path(member.filename).stem not in arrays:
                kept.writestr(member, whole.read(member))
    return rest.getvalue()


def unpack(archive: Path, store: Path) -> None:
    """Add the archive's entries that the store lacks."""
    store.mkdir(parents=True, exist_ok=True)
    try:
        with zipfile.ZipFile(archive) as packed:
            for name in packed.namelist():
                if re.fullmatch(r"[0-9a-f]+\.npz", name) and not (store / name).exists():
                    with written_whole(store / name) as file:
                        file.write(packed.read(name))
    except (zipfile.BadZipFile, zlib.error) as error:
        raise RotorlabError(f"{archive}: {error}; restore it with git, or delete it") from None
