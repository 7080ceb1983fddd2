"""Expand the robustness study into a list of runs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from rotorlab.config.settings import BORROWED, EQUAL, FULL, OURS, Robustness, Settings
from rotorlab.data import catalog
from rotorlab.data.recordings import Dataset
from rotorlab.data.windows import interference, protocols
from rotorlab.data.windows.splits import Windowing
from rotorlab.data.windows.task import Regime, Task
from rotorlab.models import registry
from rotorlab.training import plan
from rotorlab.training.plan import Planned
from rotorlab.training.run import Recipe, Run

STUDY = "robustness"


@dataclass(frozen=True)
class Entrant:
    model: str
    variant: str
    options: dict[str, Any]
    recipe: Recipe

    def on(self, task: Task, snr_db: float | None = None, fold: str = "", **recipe: Any) -> Planned:
        kinds = interference.KINDS if task.regime == "augmented" else ("white",)
        path, changed = registry.MODELS[self.model], replace(self.recipe, **recipe)
        run = Run(task, path, self.options, changed, (snr_db,), kinds)
        return Planned(STUDY, self.model, self.variant, run, fold)


def study_runs(settings: Settings) -> list[Planned]:
    """The runs of every question whose data set is named."""
    chosen = settings.robustness()
    loaded = catalog.load_datasets(settings, STUDY)
    standard = Recipe(1, chosen.batch_size, chosen.learning_rate, steps=chosen.steps)
    ours = plan.rotornet_recipe(steps=chosen.steps, batch_size=chosen.batch_size)
    # RotorNet enters twice: as it is meant to be trained, and as the others are.
    entrants, borrowers = [], []
    for model in chosen.models:
        entrant = Entrant(model, FULL, plan.options_of(settings, model), standard)
        if model == OURS:
            entrants += [replace(entrant, recipe=ours), replace(entrant, variant=EQUAL)]
        else:
            entrants.append(entrant)
            borrowers.append(replace(entrant, variant=BORROWED, recipe=ours))
    planned: list[Planned] = []
    for question, name in chosen.datasets:
        if question == "noise" and name:
            planned += _under_noise(chosen, loaded[name], entrants, borrowers)
        elif question == "unseen_bearing" and name:
            planned += _on_other_bearings(chosen, loaded[name], entrants)
        elif name:
            planned += _in_other_conditions(chosen, loaded[name], question, entrants)
    return planned


def _under_noise(
    chosen: Robustness, dataset: Dataset, entrants: list[Entrant], borrowers: list[Entrant]
) -> Iterator[Planned]:
    """Architecture or recipe, leakage, and other kinds of noise."""
    snr_db, windowing = chosen.snr_db, catalog.windowing(chosen.windows, dataset.name)
    levels: dict[Regime, tuple[float, ...]] = {
        "clean": (),
        "matched": (snr_db,),
        "augmented": tuple(sorted(chosen.augment_snr_db)),
    }
    for seed in range(chosen.seeds):
        clean, matched, augmented = (Task(dataset, windowing, *x, seed) for x in levels.items())
        leaky = replace(matched, dataset=protocols.shuffled(dataset))
        mixed = replace(augmented, train_noise=interference.MIX)
        tasks = (clean, matched, augmented, leaky, replace(leaky, shared_noise=True), mixed)
        yield from (entrant.on(task, snr_db) for task in tasks for entrant in entrants)
        yield from (b.on(task, snr_db) for task in (matched, augmented) for b in borrowers)


def _in_other_conditions(
    chosen: Robustness, dataset: Dataset, protocol: str, entrants: list[Entrant]
) -> Iterator[Planned]:
    windowing = catalog.windowing(chosen.windows, dataset.name)
    for fold, split in protocols.unseen_condition(dataset, protocol).items():
        for seed in range(chosen.seeds):
            task = Task(split, windowing, "clean", (), seed)
            yield from (e.on(task, fold=fold, other_speeds=e.recipe.crops) for e in entrants)


def _on_other_bearings(
    chosen: Robustness, dataset: Dataset, entrants: list[Entrant]
) -> Iterator[Planned]:
    """Each split has a seed of its own, and the networks take the first few."""
    limits = chosen.bearings
    windowing = Windowing(round(dataset.rate_hz), limits.train, 0, limits.test)
    envelope = Entrant("envelope", FULL, {}, Recipe(1, limits.batch_size, chosen.learning_rate))
    for seed in range(limits.splits):
        task = Task(protocols.unseen_bearing(dataset, seed), windowing, "clean", (), seed)
        for entrant in [envelope, *(entrants if seed < limits.network_splits else ())]:
            yield entrant.on(task, fold=f"split {seed}", batch_size=limits.batch_size)
