"""Expand a study's settings into a list of runs."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from rotorlab.config.settings import EQUAL, FULL, OURS, Options, RotorNetRecipe, Settings, Study
from rotorlab.config.validation import key_name, validate
from rotorlab.data import catalog
from rotorlab.data.recordings import Dataset
from rotorlab.data.windows.task import Regime, Task
from rotorlab.errors import RotorlabError
from rotorlab.models import registry
from rotorlab.training.parallel import hardware
from rotorlab.training.run import Recipe, Run

RECIPE_KEYS = set(RotorNetRecipe.model_fields)


@dataclass(frozen=True)
class Planned:
    """A run, and the names that it has in the results. Names do not enter its key."""

    study: str
    model: str
    variant: str
    run: Run
    fold: str = ""

    def __str__(self) -> str:
        task = self.run.task
        snrs = ", ".join("no noise" if s is None else f"{s:g} dB" for s in self.run.test_snr_db)
        data = " ".join(filter(None, [task.dataset.name, task.dataset.named_protocol, self.fold]))
        return f"{self.model} ({self.variant}) on {data}, {task.regime}, {snrs}, seed {task.seed}"


def check(settings: Settings) -> None:
    """Refuse unknown data sets, models and options, or a missing GPU, before any work starts."""
    if settings.params.device == "cuda" and not settings.params.cluster:
        hardware.pick_devices("cuda")
    for model in settings.params.models:
        registry.check_name(model, key_name("models"))
        options_of(settings, model)
    for study in settings.params.studies:
        for profile in settings.params.profiles:
            catalog.sources(replace(settings, profile=profile), study)
            _baselines(replace(settings, profile=profile), study)
        _variants(settings, study)
    _variants(settings, OURS)
    if "robustness" in settings.beyond:
        for profile in settings.params.profiles:
            under = replace(settings, profile=profile)
            catalog.sources(under, "robustness")
            for model in under.robustness().models:
                registry.check_name(model, under.key("robustness", "models"))


def study_runs(settings: Settings, study: str) -> list[Planned]:
    """The study's own model and RotorNet everywhere, and baselines where models are compared."""
    chosen = settings.study(study)
    baselines = _baselines(settings, study)
    datasets = list(catalog.load_datasets(settings, study).values())
    options = options_of(settings, study)
    planned = [
        Planned(study, study, FULL, run)
        for regime in chosen.regimes
        for run in _runs(chosen, study, options, datasets, regime, _snrs(chosen))
    ]
    planned += [
        Planned(study, model, FULL, run)
        for model in baselines
        for run in _compared(chosen, model, options_of(settings, model), datasets)
    ]
    if chosen.rotornet:
        options, recipe = options_of(settings, OURS), rotornet_recipe(chosen.rotornet)
        planned += [
            Planned(study, OURS, FULL, replace(run, recipe=recipe))
            for regime in dict.fromkeys([*chosen.regimes, "augmented"])
            for run in _runs(chosen, OURS, options, datasets, regime, _snrs(chosen))
        ]
        planned += [
            Planned(study, OURS, EQUAL, r) for r in _compared(chosen, OURS, options, datasets)
        ]
    return planned


def ablation_runs(settings: Settings, study: str) -> list[Planned]:
    """The study's own model, whole and in each of its variants, where models are compared."""
    datasets = list(catalog.load_datasets(settings, study).values())
    return [
        Planned(study, study, variant, run)
        for variant, (options, _) in _variants(settings, study).items()
        for run in _compared(settings.study(study), study, options, datasets)
    ]


def rotornet_ablation_runs(settings: Settings) -> list[Planned]:
    """RotorNet, whole and in each of its variants, at the harshest SNR of one study.

    That is DIDAM's, or else the first that RotorNet joins, on its first two data sets. A variant
    may change the recipe too.
    """
    joined = [name for name in settings.params.studies if settings.study(name).rotornet]
    if not joined:
        raise RotorlabError(f"{key_name('beyond')}: no study trains {OURS}, so remove it here")
    study = "didam" if "didam" in joined else joined[0]
    chosen = settings.study(study)
    datasets = list(catalog.load_datasets(settings, study).values())[:2]
    harshest = min(_snrs(chosen), key=lambda snr: math.inf if snr is None else snr)
    snrs = [harshest] if chosen.regimes[0] == "matched" else _snrs(chosen)
    planned = []
    for variant, (options, changes) in _variants(settings, OURS).items():
        recipe = rotornet_recipe(chosen.rotornet, **changes)
        for run in _runs(chosen, OURS, options, datasets, chosen.regimes[0], snrs):
            planned.append(Planned(study, OURS, variant, replace(run, recipe=recipe)))
    return planned


def rotornet_recipe(chosen: RotorNetRecipe | None = None, **changes: Any) -> Recipe:
    return Recipe(1, anneal=True, crops=True, **(chosen or RotorNetRecipe()).model_dump() | changes)


def _snrs(study: Study) -> list[float | None]:
    return list(dict.fromkeys(study.snr_db + (study.compare_snr_db or [])))


def options_of(settings: Settings, model: str) -> dict[str, Any]:
    options = settings.params.models.get(model, {})
    return registry.complete_options(model, options, "models", model)


def _baselines(settings: Settings, study: str) -> list[str]:
    names = settings.study(study).baselines
    for name in names:
        registry.check_name(name, settings.key(study, "baselines"))
    return [name for name in names if name not in (study, settings.study(study).rotornet and OURS)]


def _variants(settings: Settings, study: Any) -> dict[str, tuple[Options, Options]]:
    """A model whole, and each ablation of it: the options, and any changes to RotorNet's recipe."""
    variants = settings.params.ablations.get(study, {})
    for name in {FULL, EQUAL} & variants.keys():
        key = key_name("ablations", study, name)
        raise RotorlabError(f"{key}: '{name}' is the unchanged model; choose another name")
    base = options_of(settings, study)
    checked: dict[str, tuple[Options, Options]] = {FULL: (base, {})}
    for name, changes in variants.items():
        where = "ablations", study, name
        recipe = {key: changes[key] for key in RECIPE_KEYS & {*changes} if study == OURS}
        validate(RotorNetRecipe, recipe, *where)
        options = {key: value for key, value in changes.items() if key not in recipe}
        checked[name] = registry.complete_options(study, base | options, *where), recipe
    return checked


def _compared(
    study: Study, model: str, options: Mapping[str, Any], datasets: Sequence[Dataset]
) -> Iterator[Run]:
    datasets = datasets[:1] if study.compare_on == "first" else datasets
    snrs = study.compare_snr_db or study.snr_db
    return _runs(study, model, options, datasets, study.regimes[0], snrs)


def _runs(
    study: Study,
    model: str,
    options: Mapping[str, Any],
    datasets: Sequence[Dataset],
    regime: Regime,
    snrs: Sequence[float | None],
) -> Iterator[Run]:
    recipe = Recipe(**study.model_dump(include={field.name for field in fields(Recipe)}))
    # (training SNRs, test SNRs): `matched` trains once per SNR; otherwise one model serves all.
    noises: list[tuple[tuple[float, ...], tuple[float | None, ...]]]
    if regime == "matched":
        noises = [(() if snr is None else (snr,), (snr,)) for snr in snrs]
    else:
        noises = [(tuple(sorted(study.augment_snr_db)) if regime == "augmented" else (), (*snrs,))]
    for dataset in datasets:
        windowing = catalog.windowing(study.windows, dataset.name)
        for train_snr_db, test_snr_db in noises:
            for seed in range(study.seeds):
                task = Task(dataset, windowing, regime, train_snr_db, seed)
                yield Run(task, registry.MODELS[model], dict(options), recipe, test_snr_db)
