"""A study's data sets: loaded, split, and with the size of their windows."""

from pathlib import Path

from rotorlab.config.schema import Setup
from rotorlab.config.studies import Study
from rotorlab.data.catalog import load_part, source_of
from rotorlab.data.public import cwru
from rotorlab.data.recordings import Dataset
from rotorlab.data.sources import Source
from rotorlab.data.windows import protocols
from rotorlab.data.windows.splits import Windowing
from rotorlab.errors import RotorlabError


class Data:
    """Loads each data set once, and splits it once."""

    def __init__(self) -> None:
        self.loaded: dict[str, Dataset] = {}
        self.splits: dict[tuple, dict[str, Dataset]] = {}

    def of(self, study: Study, setup: Setup) -> list[Dataset]:
        datasets = []
        for name, source in sources(study, setup).items():
            given = id(source) if isinstance(source, Dataset) else source
            key = repr((name, given, setup.select, setup.train_on, setup.test_on))
            if key not in self.loaded:
                dataset = load_part(name, source, study.settings, setup.select)
                if setup.train_on or setup.test_on:
                    dataset = dataset.split(train=setup.train_on, test=setup.test_on)
                self.loaded[key] = dataset
            datasets.append(self.loaded[key])
        return datasets

    def first_cut(self, study: Study) -> list[tuple[Dataset, Windowing]]:
        """The study's data sets, each with its windows at the first point of any sweep."""
        _, setup = next(study.setups())
        return [(dataset, windowing(setup, dataset)) for dataset in self.of(study, setup)]

    def folds(self, dataset: Dataset, protocol: str | None, seed: int) -> dict[str, Dataset]:
        """By name. Each seed has its own split of the bearings."""
        key = id(dataset), protocol, seed if protocol == "unseen_bearing" else 0
        if key not in self.splits:
            if protocol == "unseen_bearing":
                self.splits[key] = {f"split {seed}": protocols.unseen_bearing(dataset, seed)}
            elif protocol in ("unseen_load", "unseen_speed"):
                self.splits[key] = protocols.unseen_condition(dataset, protocol)
            else:
                self.splits[key] = {"": protocols.shuffled(dataset) if protocol else dataset}
        return self.splits[key]


def sources(study: Study, setup: Setup) -> dict[str, Source | Dataset]:
    """Each of a study's data sets by its name: its source, or the data set if it is loaded."""
    found: dict[str, Source | Dataset] = {}
    settings, where = study.settings, study.where("datasets")
    for given in setup.datasets:
        if not isinstance(given, str | Path | Dataset):
            raise RotorlabError(f"{where}: give a name, a manifest's path or an rl.Dataset")
        name, source = (
            (given.name, given)
            if isinstance(given, Dataset)
            else source_of(given, settings, setup.cwru_loads_hp, where)
        )
        if found.setdefault(name, source) is not source:
            advice = "rename one with dataclasses.replace(data, name=...)"
            raise RotorlabError(f"{where}: two data sets are called '{name}'; {advice}")
    if not found:
        raise RotorlabError(f"{where}: name at least one data set")
    for name in setup.windows.length_for.keys() - found.keys():
        source_of(name, settings, where=study.where("windows", "length_for"))
    healthy = {number - cwru.FIRST_FILE["healthy"] for number in settings.params.cwru_healthy_files}
    if "cwru" in found and not healthy & set(setup.cwru_loads_hp):
        raise RotorlabError(
            f"{study.where('cwru_loads_hp')}: cwru_healthy_files has no file at these loads; add "
            f"{cwru.FIRST_FILE['healthy'] + setup.cwru_loads_hp[0]} to it"
        )
    return found


def windowing(setup: Setup, dataset: Dataset) -> Windowing:
    """How a study cuts one of its data sets."""
    windows = setup.windows
    length = windows.length_for.get(dataset.name, windows.length)
    length = max(2, round(windows.seconds * dataset.rate_hz)) if windows.seconds else length
    return Windowing(length, windows.train, windows.validation, windows.test, windows.overlap)
