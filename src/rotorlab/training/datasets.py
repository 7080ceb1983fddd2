"""A study's data sets: loaded, split, and with the size of their windows."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from rotorlab.config.schema import Setup
from rotorlab.config.studies import Study
from rotorlab.data.catalog import load_part, source_of
from rotorlab.data.public import cwru
from rotorlab.data.recordings import Dataset, Hashes
from rotorlab.data.sources import Source
from rotorlab.data.windows import protocols, transfer
from rotorlab.data.windows.splits import Windowing
from rotorlab.errors import RotorlabError


class Data:
    """Loads each data set once, and splits it once."""

    def __init__(self) -> None:
        self.loaded: dict[object, Dataset] = {}
        self.hashes: Hashes = {}
        self.splits: dict[tuple, dict[str, Dataset]] = {}

    def of(self, study: Study, setup: Setup) -> list[Dataset]:
        """With a `target`, each holds one target and the sources' other recordings."""
        if not setup.target:
            return [self._load(study, setup, *named) for named in sources(study, setup).items()]
        ends = [
            [self._load(study, setup, *named) for named in _named(study, setup, key)]
            for key in ("source", "target")
        ]
        rate = min(dataset.rate_hz for end in ends for dataset in end), setup.resample
        training, targets = (
            [self._once((id(d), *rate), transfer.at_rate, d, *rate) for d in end] for end in ends
        )
        join = partial(transfer.source_and_target, training, hashes=self.hashes)
        return [self._once((*map(id, training), "to", id(t)), join, t) for t in targets]

    def _load(
        self,
        study: Study,
        setup: Setup,
        name: str,
        source: Source | Dataset,
        own: dict | None = None,
    ) -> Dataset:
        def load() -> Dataset:
            dataset = load_part(name, source, study.settings, setup.select | (own or {}))
            dataset = transfer.relabelled(dataset, setup.labels) if setup.labels else dataset
            if setup.train_on or setup.test_on:
                return dataset.split(train=setup.train_on, test=setup.test_on)
            return dataset

        given = id(source) if isinstance(source, Dataset) else source
        chosen = own, setup.select, setup.labels, setup.train_on, setup.test_on
        return self._once(repr((name, given, chosen)), load)

    def _once(self, key: object, make: Callable[..., Dataset], *arguments: object) -> Dataset:
        if key not in self.loaded:
            self.loaded[key] = make(*arguments)
        return self.loaded[key]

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
    for name, source, _ in _named(study, setup, "datasets"):
        if found.setdefault(name, source) is not source:
            advice = "rename one with dataclasses.replace(data, name=...)"
            raise RotorlabError(f"{where}: two data sets are called '{name}'; {advice}")
    for key in ("source", "target"):
        found |= {name: source for name, source, _ in _named(study, setup, key)}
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


def _named(study: Study, setup: Setup, key: str) -> Iterator[tuple[str, Source | Dataset, dict]]:
    """A source or a target may have conditions of its own: {dataset: cwru, loads: [0]}."""
    for given in getattr(setup, key):
        own = dict(given) if isinstance(given, dict) and key != "datasets" else {"dataset": given}
        if isinstance(given := own.pop("dataset", None), Dataset):
            yield given.name, given, own
        elif isinstance(given, str | Path):
            yield *source_of(given, study.settings, setup.cwru_loads_hp, study.where(key)), own
        else:
            raise RotorlabError(
                f"{study.where(key)}: give a name, a manifest's path or an rl.Dataset"
            )


def windowing(setup: Setup, dataset: Dataset) -> Windowing:
    """How a study cuts one of its data sets."""
    windows = setup.windows
    length = windows.length_for.get(dataset.name, windows.length)
    length = max(2, round(windows.seconds * dataset.rate_hz)) if windows.seconds else length
    return Windowing(
        length, windows.train, windows.validation, windows.test, windows.overlap, windows.turns
    )
