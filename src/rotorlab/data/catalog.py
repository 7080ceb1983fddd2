"""Data sets by name."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from rotorlab.config import Settings, Study
from rotorlab.data import cwru, download, mfpt, simulator
from rotorlab.data.recordings import Dataset, RemoteFile
from rotorlab.data.splits import Windowing
from rotorlab.errors import RotorlabError, suggest
from rotorlab.fingerprint import code_digest, digest


@dataclass(frozen=True)
class Public:
    """Public files with known checksums. `source` is their folder, in the cache and in a mirror."""

    source: str
    files: Sequence[RemoteFile]
    read: Callable[[str, Mapping[str, Path]], Dataset]

    def load(self, name: str, cache: Path) -> Dataset:
        checksums = download.known_checksums(self.source)
        paths = download.fetch(self.files, checksums, cache / self.source)
        checksum = digest([checksums[file] for file in paths], code_digest(self.read.__module__))
        return replace(self.read(name, paths), checksum=checksum)


@dataclass(frozen=True)
class Simulated:
    simulate: Callable[[str], Dataset]

    def load(self, name: str, cache: Path) -> Dataset:
        # Not a hash of the samples, whose last bits differ between processors.
        return replace(self.simulate(name), checksum=digest(name, code_digest(simulator.__name__)))


def sources(settings: Settings, study: str) -> dict[str, Public | Simulated]:
    """The source of each of a study's data sets."""
    chosen = settings.study(study)
    known: dict[str, Public | Simulated] = {
        "cwru": Public(
            "cwru", cwru.files(settings.params.cwru_healthy_files, chosen.cwru_loads_hp), cwru.read
        ),
        "mfpt": Public("mfpt", mfpt.files(loads_lb=(50, 150, 300)), mfpt.read),
        "mfpt15": Public("mfpt", mfpt.files(), mfpt.read),
        "sim_bearing": Simulated(simulator.bearings),
        "sim_gear": Simulated(simulator.gears),
        "sim_sweep": Simulated(simulator.sweep),
    }
    for name in chosen.datasets:
        if name not in known:
            key = settings.key(study, "datasets")
            raise RotorlabError(f"{key}: unknown data set '{name}'; {suggest(name, known)}")
    return {name: known[name] for name in chosen.datasets}


def load_datasets(settings: Settings, study: str) -> dict[str, Dataset]:
    """A study's data sets: fetched if they must be, verified and read, or else simulated."""
    return {
        name: source.load(name, settings.download_folder)
        for name, source in sources(settings, study).items()
    }


def windowing(study: Study, dataset: str) -> Windowing:
    """How a study cuts one of its data sets."""
    windows = study.windows
    length = windows.length_for.get(dataset, windows.length)
    return Windowing(length, windows.train, windows.validation, windows.test, windows.overlap)
