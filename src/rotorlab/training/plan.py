"""Expand a study's settings into a list of runs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from rotorlab.config import Settings, Study
from rotorlab.data import catalog
from rotorlab.data.recordings import Dataset
from rotorlab.data.task import Regime, Task
from rotorlab.errors import RotorlabError
from rotorlab.models import registry
from rotorlab.training import hardware
from rotorlab.training.run import Recipe, Run
from rotorlab.validation import key_name

FULL = "full"


@dataclass(frozen=True)
class Planned:
    """A run, and the names that it has in the results. Names do not enter its key."""

    study: str
    model: str
    variant: str
    run: Run

    def __str__(self) -> str:
        task = self.run.task
        snrs = ", ".join("no noise" if s is None else f"{s:g} dB" for s in self.run.test_snr_db)
        return (
            f"{self.model} ({self.variant}) on {task.dataset.name}, {task.regime}, {snrs}, "
            f"seed {task.seed}"
        )


def check(settings: Settings) -> None:
    """Refuse unknown data sets, models and options, or a missing GPU, before any work starts."""
    if settings.params.device == "cuda":
        hardware.pick_device("cuda")
    for model in settings.params.models:
        registry.check_name(model, key_name("models"))
        _options(settings, model)
    for study in settings.params.studies:
        for profile in settings.params.profiles:
            catalog.sources(replace(settings, profile=profile), study)
            _baselines(replace(settings, profile=profile), study)
        _ablations(settings, study)


def study_runs(settings: Settings, study: str) -> list[Planned]:
    """The study's own model everywhere, and its baselines where models are compared."""
    chosen = settings.study(study)
    baselines = _baselines(settings, study)
    datasets = list(catalog.load_datasets(settings, study).values())
    snrs = list(dict.fromkeys(chosen.snr_db + (chosen.compare_snr_db or [])))
    planned = [
        Planned(study, study, FULL, run)
        for regime in chosen.regimes
        for run in _runs(chosen, study, _options(settings, study), datasets, regime, snrs)
    ]
    return planned + [
        Planned(study, model, FULL, run)
        for model in baselines
        for run in _compared(chosen, model, _options(settings, model), datasets)
    ]


def ablation_runs(settings: Settings, study: str) -> list[Planned]:
    """The study's own model, whole and in each of its variants, where models are compared."""
    variants = {FULL: _options(settings, study), **_ablations(settings, study)}
    datasets = list(catalog.load_datasets(settings, study).values())
    return [
        Planned(study, study, variant, run)
        for variant, options in variants.items()
        for run in _compared(settings.study(study), study, options, datasets)
    ]


def _options(settings: Settings, model: str) -> dict[str, Any]:
    options = settings.params.models.get(model, {})
    return registry.complete_options(model, options, "models", model)


def _baselines(settings: Settings, study: str) -> list[str]:
    names = settings.study(study).baselines
    for name in names:
        registry.check_name(name, settings.key(study, "baselines"))
    return [name for name in names if name != study]


def _ablations(settings: Settings, study: Any) -> dict[str, dict[str, Any]]:
    variants = settings.params.ablations.get(study, {})
    if FULL in variants:
        key = key_name("ablations", study, FULL)
        raise RotorlabError(f"{key}: '{FULL}' is the unchanged model; choose another name")
    base = _options(settings, study)
    return {
        name: registry.complete_options(study, base | changes, "ablations", study, name)
        for name, changes in variants.items()
    }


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
    recipe = Recipe(**{field.name: getattr(study, field.name) for field in fields(Recipe)})
    # (training SNRs, test SNRs): `matched` trains once per SNR; otherwise one model serves all.
    noises: list[tuple[tuple[float, ...], tuple[float | None, ...]]]
    if regime == "matched":
        noises = [(() if snr is None else (snr,), (snr,)) for snr in snrs]
    else:
        noises = [(tuple(sorted(study.augment_snr_db)) if regime == "augmented" else (), (*snrs,))]
    for dataset in datasets:
        windowing = catalog.windowing(study, dataset.name)
        for train_snr_db, test_snr_db in noises:
            for seed in range(study.seeds):
                task = Task(dataset, windowing, regime, train_snr_db, seed)
                yield Run(task, registry.MODELS[model], dict(options), recipe, test_snr_db)
