"""The ways in which a data set reaches us. Each records what its signals were made from."""

import json
import shutil
import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from pathlib import Path

from rotorlab.data.disk import sha256
from rotorlab.data.public import download, packaged
from rotorlab.data.recordings import Dataset, RemoteFile, made_from
from rotorlab.errors import RotorlabError
from rotorlab.fingerprint import digest

Reader = Callable[..., Dataset]  # takes the data set's name, and its files by their names


class Source:
    def load(self, name: str, cache: Path) -> Dataset:
        raise NotImplementedError

    def with_channels(self, name: str, channels: Sequence) -> "Source | None":
        """A source that reads just these channels, if its files have more than it usually reads."""
        return None

    def editable_files(self, name: str, cache: Path) -> Mapping[str, Path]:
        """The files that have no fixed checksum, which `dvc repro` must watch."""
        return {}


@dataclass(frozen=True)
class Public(Source):
    """Public files with known checksums. `folder` is their place, in the cache and in a mirror."""

    folder: str
    files: Sequence[RemoteFile]
    read: Reader
    channels: tuple[str, ...] = ()

    def load(self, name: str, cache: Path) -> Dataset:
        checksums = download.known_checksums(self.folder)
        paths = download.fetch(self.files, checksums, cache / self.folder)
        chosen = [self.channels] if self.channels else []
        dataset = self.read(name, paths, *chosen)
        return made_from(dataset, self.read.__module__, [checksums[f] for f in paths], *chosen)

    def with_channels(self, name: str, channels: Sequence) -> Source | None:
        from rotorlab.data.selection import channel_names

        names = getattr(sys.modules[self.read.__module__], "CHANNELS", ())
        return replace(self, channels=channel_names(name, names, channels)) if names else None


@dataclass(frozen=True)
class ByHand(Source):
    """Files that the user fetches from `url`: one for each pattern, in `data/<name>/`."""

    url: str
    patterns: Collection[str]
    read: Reader

    def load(self, name: str, cache: Path) -> Dataset:
        paths = self.editable_files(name, cache)
        checksums = [sha256(path) for path in paths.values()]
        return made_from(self.read(name, paths), self.read.__module__, checksums)

    def editable_files(self, name: str, cache: Path) -> Mapping[str, Path]:
        found = {pattern: download.local_copies(cache / name, pattern) for pattern in self.patterns}
        if missing := [pattern for pattern in found if not found[pattern]]:
            raise RotorlabError(
                f"{name}/{missing[0]}: not found, and it cannot be fetched for you. Get it from "
                f"{self.url} and save it as {cache / name / missing[0]}{download.also(missing[1:])}"
            )
        for pattern, paths in found.items():
            if len(paths) > 1:
                names = ", ".join(path.name for path in paths)
                raise RotorlabError(f"{paths[0].parent}: {names} all match {pattern}; keep one")
        return {pattern: paths[0] for pattern, paths in found.items()}


@dataclass(frozen=True)
class Packaged(Source):
    """A data set that the `bearing-datasets` package fetches and converts."""

    selection: packaged.Selection

    def load(self, name: str, cache: Path) -> Dataset:
        import bearing_datasets  # here, because it is slow to import and most studies do without
        from bearing_datasets.sources import DownloadError

        root, chosen = cache / "bearing_datasets", self.selection
        subset = {key: getattr(chosen, key) for key in ("files", "where", "channels")}
        built = root / f"{chosen.source}-{digest(subset)[:8]}"
        if not (built / "manifest.json").is_file():
            raw = root / "_raw" / "sha256"
            needed = self._offer_local_files(cache / name, raw)
            try:
                bearing_datasets.build(chosen.source, root, as_name=built.name, **subset)
            except DownloadError as error:
                missing = [file for file in needed if not (raw / needed[file]).is_file()]
                advice = f"Get these by hand, and save them under their names in {cache / name}:"
                cause = f"{name}: {' '.join(str(error).split())}. {advice}"
                raise RotorlabError("\n  ".join([cause, *missing])) from None
        opened = bearing_datasets.Dataset(built)
        dataset = packaged.read(name, opened, chosen)
        usual = chosen.channels == packaged.SELECTIONS.get(name, packaged.Selection("")).channels
        facts = [opened.manifest["content_hash"], name, *([] if usual else [chosen.channels])]
        return made_from(dataset, packaged.__name__, *facts)

    def with_channels(self, name: str, channels: Sequence) -> Source | None:
        if not all(isinstance(channel, str) for channel in channels):
            return None  # numbers count the usual channels
        return Packaged(replace(self.selection, channels=list(channels)))

    def _offer_local_files(self, folder: Path, raw: Path) -> dict[str, str]:
        """Put files from `folder` or the mirror where the package looks before it downloads.

        Gives the checksum of every file that is needed.
        """
        from bearing_datasets.build import load_spec

        lock = load_spec(self.selection.source)["dir"] / "files.lock.json"
        needed = {
            entry["name"]: entry["sha256"]
            for entry in json.loads(lock.read_bytes())
            if any(fnmatch(entry["name"], pattern) for pattern in self.selection.files or ["*"])
        }
        for file, checksum in needed.items():
            for path in download.local_copies(folder, file):
                if sha256(path) != checksum:
                    raise RotorlabError(f"{path} {download.WRONG_CHECKSUM}; fetch it again")
                raw.mkdir(parents=True, exist_ok=True)
                Path(shutil.copyfile(path, raw / "partial")).replace(raw / checksum)
        return needed


@dataclass(frozen=True)
class Simulated(Source):
    simulate: Callable[[str], Dataset]

    def load(self, name: str, cache: Path) -> Dataset:
        return made_from(self.simulate(name), self.simulate.__module__, name)


@dataclass(frozen=True)
class Listed(Source):
    """A user's recordings, which a manifest lists."""

    manifest: Path

    def load(self, name: str, cache: Path) -> Dataset:
        from rotorlab.data.files import manifest  # here, because most studies do without it

        return manifest.read(name, self.manifest)

    def editable_files(self, name: str, cache: Path) -> Mapping[str, Path]:
        from rotorlab.data.files.manifest_rows import read_rows

        files = {row.file: row.path for row in read_rows(self.manifest)}
        return {self.manifest.name: self.manifest, **files}
