"""Execute any list of runs: skip the stored ones, place the rest, and gather the results."""

import sys
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from rotorlab.config import Settings
from rotorlab.errors import RotorlabError
from rotorlab.models.registry import RECONSTRUCTIONS
from rotorlab.results import TYPES, Results
from rotorlab.training import placement
from rotorlab.training.plan import Planned
from rotorlab.training.run import Outcome
from rotorlab.training.store import Store, key_of


def execute(planned: Sequence[Planned], settings: Settings) -> Results:
    """Train whatever the run store lacks, and give the results of all of `planned`."""
    rows: list[dict[str, Any]] = []
    arrays = {}
    for item, (key, outcome) in zip(planned, outcomes_of(planned, settings), strict=True):
        rows += _rows(item, key, outcome)
        arrays[f"{key}/classes"] = np.array(item.run.task.dataset.classes)
        arrays |= {f"{key}/{name}": array for name, array in outcome.arrays.items()}
    return Results(pd.DataFrame(rows).astype(TYPES), arrays)


def outcomes_of(planned: Sequence[Planned], settings: Settings) -> list[tuple[str, Outcome]]:
    """Each run's key and outcome, from the store or from training.

    Each run is stored as it finishes. If some fail, the others finish before the error is raised.
    """
    store = Store(settings.store_folder)
    keys = [key_of(item.run) for item in planned]
    by_key = dict(zip(keys, planned, strict=True))
    outcomes = {key: outcome for key in by_key if (outcome := store.get(key))}
    missing = {key: item.run for key, item in by_key.items() if key not in outcomes}
    print(f"Runs: {len(outcomes)} in the store, {len(missing)} to train", file=sys.stderr)
    failures = []
    where = settings.params.device, settings.params.cluster
    for key, result in placement.train(missing, *where) if missing else ():
        if isinstance(result, Outcome):
            store.put(key, missing[key], result)
            outcomes[key] = result
        else:
            print(*getattr(result, "__notes__", ()), end="", file=sys.stderr)  # a fault's traceback
            failures.append(f"{by_key[key]}: {result}")
    if failures:
        heading = f"{len(failures)} of {len(missing)} runs failed, and the others are stored:"
        raise RotorlabError("\n  ".join([heading, *failures]))
    return [(key, outcomes[key]) for key in keys]


def _rows(item: Planned, key: str, outcome: Outcome) -> Iterator[dict[str, Any]]:
    run, task = item.run, item.run.task
    history = outcome.arrays.get("history/validation_accuracy", np.array([np.nan]))
    validation = history[-1] if run.recipe.anneal else history.max()
    train_noise = "shared" if task.shared_noise else "mix" if task.train_noise[1:] else "white"
    for index, (snr_db, kind) in enumerate(run.evaluations):
        yield {
            "study": item.study,
            "dataset": task.dataset.name,
            "model": item.model,
            "variant": item.variant,
            "protocol": task.dataset.protocol,
            "regime": task.regime,
            "noise": "none" if snr_db is None else kind.replace("dispersed", "impulsive"),
            "snr_db": snr_db,
            "seed": task.seed,
            "n_train": run.n_train,
            "n_test": len(task.dataset.classes) * task.windowing.test,
            "train_seconds": round(outcome.facts["train_seconds"], 2),
            "device": outcome.facts["device"],
            **{name: round(value, 6) for name, value in outcome.scores[index].items()},
            "simulated": task.dataset.simulated,
            "fold": item.fold or None,
            "train_noise": train_noise if task.train_snr_db else "none",
            "scaling": "dispersion" if kind == "dispersed" else "power",
            "recipe": "rotornet" if run.recipe.crops else "standard",
            "reconstruction": RECONSTRUCTIONS.get(item.model),
            "validation_accuracy": round(float(validation), 6),
            "n_classes": len(task.dataset.classes),
            "window": task.windowing.length,
            "epochs": None if run.recipe.steps else run.recipe.epochs,
            "steps": run.n_steps if outcome.facts["n_parameters"] else None,
            "batch_size": run.recipe.batch_size,
            "learning_rate": run.recipe.learning_rate,
            "n_parameters": outcome.facts["n_parameters"] or None,
            "key": key,
            "evaluation": index,
        }
