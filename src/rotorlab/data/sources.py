"""The ways in which a data set reaches us. Each gives it a checksum for the run store."""

import json
import shutil
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from pathlib import Path

from rotorlab.data import simulator
from rotorlab.data.disk import sha256
from rotorlab.data.public import download, packaged
from rotorlab.data.recordings import Dataset, RemoteFile
from rotorlab.errors import RotorlabError
from rotorlab.fingerprint import code_digest, digest

Reader = Callable[[str, Mapping[str, Path]], Dataset]


@dataclass(frozen=True)
class Public:
    """Public files with known checksums. `folder` is their place, in the cache and in a mirror."""

    folder: str
    files: Sequence[RemoteFile]
    read: Reader

    def load(self, name: str, cache: Path) -> Dataset:
        checksums = download.known_checksums(self.folder)
        paths = download.fetch(self.files, checksums, cache / self.folder)
        return _read(self.read, name, paths, [checksums[file] for file in paths])


@dataclass(frozen=True)
class ByHand:
    """Files that the user fetches from `url`: one for each pattern, in `data/<name>/`."""

    url: str
    patterns: Collection[str]
    read: Reader

    def load(self, name: str, cache: Path) -> Dataset:
        paths = {}
        for pattern in self.patterns:
            found = download.local_copies(cache / name, pattern)
            if not found:
                raise RotorlabError(
                    f"{name}/{pattern}: not found, and it cannot be fetched for you. "
                    f"Get it from {self.url} and save it as {cache / name / pattern}"
                )
            if len(found) > 1:
                names = ", ".join(path.name for path in found)
                raise RotorlabError(f"{found[0].parent}: {names} all match {pattern}; keep one")
            paths[pattern] = found[0]
        return _read(self.read, name, paths, [sha256(path) for path in paths.values()])


@dataclass(frozen=True)
class Packaged:
    """A data set that the `bearing-datasets` package fetches and converts."""

    selection: packaged.Selection

    def load(self, name: str, cache: Path) -> Dataset:
        import bearing_datasets  # here, because it is slow to import and most studies do without
        from bearing_datasets.sources import DownloadError

        root, chosen = cache / "bearing_datasets", self.selection
        subset = {key: getattr(chosen, key) for key in ("files", "where", "channels")}
        built = root / f"{chosen.source}-{digest(subset)[:8]}"
        if not (built / "manifest.json").is_file():
            self._offer_local_files(cache / name, root / "_raw" / "sha256")
            try:
                bearing_datasets.build(chosen.source, root, as_name=built.name, **subset)
            except DownloadError as error:
                raise RotorlabError(
                    f"{name}: {' '.join(str(error).split())}. "
                    f"Get the file by hand, and save it under its own name in {cache / name}"
                ) from None
        opened = bearing_datasets.Dataset(built)
        code = code_digest(packaged.__name__)
        dataset = packaged.read(name, opened, chosen)
        return replace(dataset, checksum=digest(opened.manifest["content_hash"], name, code))

    def _offer_local_files(self, folder: Path, raw: Path) -> None:
        """Put files from `folder` or the mirror where the package looks before it downloads."""
        from bearing_datasets.build import load_spec

        lock = load_spec(self.selection.source)["dir"] / "files.lock.json"
        for entry in json.loads(lock.read_bytes()):
            if any(fnmatch(entry["name"], pattern) for pattern in self.selection.files or ["*"]):
                for path in download.local_copies(folder, entry["name"]):
                    if sha256(path) != entry["sha256"]:
                        raise RotorlabError(f"{path} {download.WRONG_CHECKSUM}; fetch it again")
                    raw.mkdir(parents=True, exist_ok=True)
                    Path(shutil.copyfile(path, raw / "partial")).replace(raw / entry["sha256"])


@dataclass(frozen=True)
class Simulated:
    simulate: Callable[[str], Dataset]

    def load(self, name: str, cache: Path) -> Dataset:
        # Not a hash of the samples, whose last bits differ between processors.
        return replace(self.simulate(name), checksum=digest(name, code_digest(simulator.__name__)))


@dataclass(frozen=True)
class Listed:
    """A user's recordings, which a manifest lists."""

    manifest: Path

    def load(self, name: str, cache: Path) -> Dataset:
        from rotorlab.data.files import (
            manifest,  # here, because most studies do without its readers
        )

        return manifest.read(name, self.manifest)


Source = Public | ByHand | Packaged | Simulated | Listed


def _read(read: Reader, name: str, paths: Mapping[str, Path], checksums: list[str]) -> Dataset:
    return replace(read(name, paths), checksum=digest(checksums, code_digest(read.__module__)))
