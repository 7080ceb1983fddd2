"""Bring public files into the local cache, and never hand out one whose checksum is wrong."""

import os
import shutil
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

import requests
from tqdm import tqdm

from rotorlab.data.disk import sha256
from rotorlab.data.recordings import RemoteFile
from rotorlab.errors import RotorlabError

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "IProgress not found")  # a widget that we do not use
    import pooch

MIRROR_VARIABLE = "ROTORLAB_MIRROR"
RETRIES = 3
TIMEOUT_S = 30
WRONG_CHECKSUM = "has the wrong checksum (it is truncated, or another file)"


def known_checksums(source: str) -> dict[str, str]:
    """File name -> SHA-256, for one source's files."""
    lines = (Path(__file__).parents[1] / "SHA256SUMS").read_text(encoding="utf-8").splitlines()
    entries = (line.split(maxsplit=1) for line in lines)
    return {
        path.removeprefix(f"{source}/"): digest
        for digest, path in entries
        if path.startswith(f"{source}/")
    }


def fetch(
    files: Sequence[RemoteFile], checksums: Mapping[str, str], folder: Path
) -> dict[str, Path]:
    """File name -> its verified copy in `folder`.

    A file that is missing or damaged comes from `$ROTORLAB_MIRROR/<folder's name>/` if it is
    there, and otherwise from its address. It takes its name only once its checksum is right.
    """
    wanted = [file for file in files if not _is_intact(folder / file.name, checksums[file.name])]
    if wanted:
        pooch.get_logger().setLevel("WARNING")
        wanted.sort(key=lambda file: not _in_mirror(folder.name, file.name))
        for file in tqdm(wanted, desc=f"fetching {folder.name}", unit="file"):
            if cause := _fetch_one(file, checksums[file.name], folder):
                rest = [f"{f.url} as {folder / f.name}" for f in wanted[wanted.index(file) + 1 :]]
                advice = f"Get it from {file.url} and save it as {folder / file.name}"
                raise RotorlabError(f"{folder.name}/{file.name}: {cause}. {advice}{also(rest)}")
    return {file.name: folder / file.name for file in files}


def also(missing: Sequence[str]) -> str:
    """The end of a message, so that one failure tells the user about every file."""
    return "\n  ".join([". These are missing too:", *missing]) if missing else ""


def local_copies(folder: Path, pattern: str) -> list[Path]:
    """The files that match in `folder`, or else in the mirror's folder of that name."""
    return sorted(folder.glob(pattern)) or _in_mirror(folder.name, pattern)


def _is_intact(path: Path, checksum: str) -> bool:
    return path.is_file() and sha256(path) == checksum


def _fetch_one(file: RemoteFile, checksum: str, folder: Path) -> str:
    """Gives the cause, if it fails."""
    target = folder / file.name
    mirrored = next(iter(_in_mirror(folder.name, file.name)), None)
    cache = pooch.Pooch(
        folder,
        base_url="",
        registry={file.name: checksum},
        urls={file.name: file.url},
        retry_if_failed=0 if mirrored else RETRIES,
    )
    download = pooch.HTTPDownloader(timeout=TIMEOUT_S, chunk_size=2**16)
    try:
        cache.fetch(
            file.name,
            downloader=(lambda _, to, __: shutil.copyfile(mirrored, to)) if mirrored else download,
        )
    except (OSError, ValueError) as error:
        cause = f"{mirrored or 'the download'} {_describe(error)}"
        if target.exists():
            cause = f"the copy on disk has the wrong checksum, and {cause}"
        return cause
    return ""


def _in_mirror(source: str, pattern: str) -> list[Path]:
    if not (mirror := os.environ.get(MIRROR_VARIABLE)):
        return []
    root = Path(mirror).expanduser()
    if not root.is_dir():
        raise RotorlabError(f"{MIRROR_VARIABLE}: {root.absolute()} is not a folder")
    return sorted((root / source).glob(pattern))


def _describe(error: Exception) -> str:
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return f"failed: the server answered {error.response.status_code} {error.response.reason}"
    if isinstance(error, requests.exceptions.ChunkedEncodingError):
        return "was truncated"
    if isinstance(error, requests.RequestException):
        return f"failed: no connection to the server ({type(error).__name__})"
    if isinstance(error, ValueError):
        return WRONG_CHECKSUM
    return f"failed: {error}"
