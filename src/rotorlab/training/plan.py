"""Expand a study's keys into a list of runs."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from rotorlab.config.schema import BORROWED, EQUAL, FULL, OURS, RotorNetRecipe, Setup, Training
from rotorlab.config.settings import Settings
from rotorlab.config.studies import Study
from rotorlab.config.validation import key_name
from rotorlab.data.recordings import Dataset
from rotorlab.data.windows import interference
from rotorlab.data.windows.task import Task
from rotorlab.errors import RotorlabError, suggest
from rotorlab.models import registry
from rotorlab.training.candidates import Candidate, candidates
from rotorlab.training.datasets import Data, sources, windowing
from rotorlab.training.parallel import gpus
from rotorlab.training.run import Recipe, Run

MAX_RUNS = 100_000
# Sweeps of these show in a column of their own, or in the variant.
OWN_COLUMNS = ("recipe", "train_noise", "protocol", "adaptation", "resample")


@dataclass(frozen=True)
class Planned:
    """A run, and the names that it has in the results. Names do not enter its key."""

    study: str
    model: str
    variant: str
    run: Run
    fold: str = ""
    sweep: dict[str, Any] = field(default_factory=dict)
    whole: Dataset | None = field(default=None, repr=False)  # the data set that the fold is of

    def __str__(self) -> str:
        task = self.run.task
        snrs = ", ".join("no noise" if s is None else f"{s:g} dB" for s in self.run.test_snr_db)
        data = " ".join(filter(None, [task.dataset.name, task.dataset.named_protocol, self.fold]))
        variant = ", ".join([self.variant, *(f"{k}={v}" for k, v in self.sweep.items())])
        return f"{self.model} ({variant}) on {data}, {task.regime}, {snrs}, seed {task.seed}"


def runs_of(*studies: Study) -> list[Planned]:
    """Each study's own models everywhere; its baselines and ablations where models are compared."""
    planned: list[Planned] = []
    data = Data()
    for study in studies:
        for part in study.parts:
            for candidate in candidates(part):
                planned += _runs(candidate, data)
    return planned


def study_runs(settings: Settings, study: str) -> list[Planned]:
    """A study without its ablations."""
    return runs_of(settings.study(study).without("ablations"))


def ablation_runs(settings: Settings, study: str) -> list[Planned]:
    """The study's own model, whole and in each of its variants, where models are compared."""
    own, *others = candidates(settings.study(study))
    variants = [other for other in others if other.name == own.name and other.variant != FULL]
    data = Data()
    return [item for c in (replace(own, compared=True), *variants) for item in _runs(c, data)]


def check(settings: Settings) -> None:
    """Refuse unknown data sets, models and options before any work starts."""
    if settings.params.device.startswith("cuda") and not settings.params.cluster:
        gpus.usable(settings.params.device)
    names = set()
    for profile, name in product(settings.params.profiles, settings.study_names):
        study = replace(settings, profile=profile).study(name)
        for part in study.parts:
            for candidate in candidates(part):
                names.add(candidate.name)
                list(candidate.versions())
                for _, setup in candidate.study.setups():
                    sources(candidate.study, setup)
    chosen = settings.params.train_missing
    for name in {*chosen} - names if isinstance(chosen, list) else ():
        where, choices = key_name("train_missing"), suggest(name, sorted(names))
        raise RotorlabError(f"{where}: no study has a model called '{name}'; {choices}")
    for name, options in settings.params.models.items():
        if name not in names:
            model = registry.find(name, key_name("models"), settings.root)
            registry.changed_options(model, options, partial(key_name, "models", name))


def as_written(value: Any, of_model: bool = False) -> Any:
    """A caller's keys with the types that YAML gives: lists, and Python's own numbers."""
    if isinstance(value, dict):
        inner = {key: of_model or key in ("options", "ablations") for key in value}
        return {key: as_written(item, inner[key]) for key, item in value.items()}
    if of_model and isinstance(value, tuple | np.ndarray):  # its constructor may want just that
        return value
    if isinstance(value, list | tuple | range):
        return [as_written(item, of_model) for item in value]
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def rotornet_recipe(chosen: RotorNetRecipe | None = None, **changes: Any) -> Recipe:
    return Recipe(1, anneal=True, crops=True, **(chosen or RotorNetRecipe()).model_dump() | changes)


def _runs(candidate: Candidate, data: Data) -> Iterator[Planned]:
    study, count = candidate.study, 0
    for (point, setup), (varied, model, options) in product(study.setups(), candidate.versions()):
        swept = {key: value for key, value in (point | varied).items() if key not in OWN_COLUMNS}
        variant, recipe = _variant(candidate, setup, point), recipe_of(setup)
        datasets = data.of(study, setup)
        datasets = datasets[:1] if candidate.compared and setup.compare_on == "first" else datasets
        for regime, dataset, seed in product(
            setup.regimes[:1] if candidate.compared else setup.regimes, datasets, range(setup.seeds)
        ):
            noises = _noises(setup, regime, candidate.compared)
            folds = data.folds(dataset, setup.protocol, seed).items()
            for (fold, split), (train_snr_db, test_snr_db) in product(folds, noises):
                fold = dataset.name if setup.target else fold
                task = Task(split, windowing(setup, dataset), regime, train_snr_db, seed)
                if setup.train_noise == "mix":
                    task = replace(task, train_noise=interference.MIX)
                elif setup.train_noise == "shared":
                    task = replace(task, shared_noise=True)
                run = Run(task, model, options, recipe, test_snr_db, tuple(setup.test_noise))
                if (count := count + 1) > MAX_RUNS:
                    raise RotorlabError(f"{study.where()}: one model has over {MAX_RUNS:,} runs")
                name = setup.part_of or study.name
                yield Planned(name, candidate.name, variant, run, fold, swept, dataset)


def _noises(setup: Setup, regime: str, compared: bool) -> list[tuple[tuple, tuple]]:
    """(training SNRs, test SNRs): `matched` trains once per SNR; otherwise one model serves all."""
    snrs = list(dict.fromkeys(setup.snr_db + (setup.compare_snr_db or [])))
    snrs = (setup.compare_snr_db or snrs) if compared else snrs
    if regime == "matched":
        return [(() if snr is None else (snr,), (snr,)) for snr in snrs]
    return [(tuple(sorted(setup.augment_snr_db)) if regime == "augmented" else (), tuple(snrs))]


def recipe_of(setup: Setup) -> Recipe:
    if setup.recipe == "standard":
        keys = setup.model_dump(include=set(Training.model_fields))
        return replace(Recipe(**keys), epochs=1 if setup.steps else setup.epochs)
    keys = setup.rotornet.model_dump(exclude_unset=True) if setup.rotornet else {}
    if setup.steps and not {"steps"} & keys.keys():  # the same budget as the standard recipe's
        keys = {"steps": setup.steps, "batch_size": setup.batch_size} | keys
    unseen = setup.protocol in ("unseen_load", "unseen_speed")
    return rotornet_recipe(
        **keys,
        other_speeds=unseen,
        **setup.model_dump(include={"arithmetic", "adaptation", "adaptation_weight"}),
    )


def _variant(candidate: Candidate, setup: Setup, swept: dict[str, Any]) -> str:
    if candidate.variant != FULL:
        return candidate.variant
    parts = [setup.variant, setup.adaptation, "resampled" if swept.get("resample") else None]
    if named := "_".join(filter(None, parts)):
        return named
    if candidate.built_in_name == OURS:
        return EQUAL if "recipe" in swept and setup.recipe == "standard" else FULL
    return BORROWED if setup.recipe == "rotornet" else FULL
