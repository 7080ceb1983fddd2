"""Execute any list of runs: skip the stored ones, place the rest, and gather the results."""

import math
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from dulwich.errors import NotGitRepository
from dulwich.repo import Repo

from rotorlab.config.settings import Settings
from rotorlab.config.validation import key_name
from rotorlab.errors import RotorlabError
from rotorlab.models.registry import RECONSTRUCTIONS
from rotorlab.training.parallel import placement
from rotorlab.training.plan import Planned
from rotorlab.training.results import RUN, TYPES, Results
from rotorlab.training.run import Outcome
from rotorlab.training.store import archives
from rotorlab.training.store.entries import Store, key_of


def execute(planned: Sequence[Planned], settings: Settings) -> Results:
    """The results of `planned`. What the store lacks is trained, unless `train_missing` is off."""
    outcomes = outcomes_of(planned, settings)
    rows: list[dict[str, Any]] = []
    arrays, left_out = {}, []
    for item in planned:
        key, dataset = key_of(item.run), item.run.task.dataset
        if key not in outcomes:
            left_out.append((item.study, dataset.name, item.model, item.variant, key, str(item)))
            continue
        rows += _rows(item, key, outcomes[key])
        arrays[f"{key}/classes"] = np.array(dataset.classes)
        arrays |= {f"{key}/{name}": array for name, array in outcomes[key].arrays.items()}
    if not rows:
        raise RotorlabError(
            f"{key_name('train_missing')}: the store has no run like {planned[0]}; set this to "
            "true, or set reuse_published to true under the paper profile"
        )
    return Results(pd.DataFrame(rows).astype(TYPES), arrays, pd.DataFrame(left_out, columns=RUN))


def outcomes_of(planned: Sequence[Planned], settings: Settings) -> dict[str, Outcome]:
    """The outcomes by key, from the store or from training."""
    store = open_store(settings)
    by_key = {key_of(item.run): item for item in planned}
    outcomes = {key: outcome for key in by_key if (outcome := store.get(key))}
    missing = {key: item for key, item in by_key.items() if key not in outcomes}
    fate = "to train" if settings.params.train_missing else "left out"
    print(f"Runs: {len(outcomes)} in the store, {len(missing)} {fate}", file=sys.stderr)
    if missing and settings.params.train_missing:
        outcomes |= train(missing, settings)
    return outcomes


def open_store(settings: Settings) -> Store:
    if settings.params.reuse_published:
        for archive in sorted(settings.published_folder.glob("*.zip")):
            archives.unpack(archive, settings.store_folder)
    return Store(settings.store_folder)


def train(
    planned: Mapping[str, Planned], settings: Settings, hours: float | None = None
) -> dict[str, Outcome]:
    """Train these runs, and store each as it finishes. If some fail, the others finish first.

    With `hours`, they go in order, and training stops with the first run to finish after that time.
    """
    store, commit = Store(settings.store_folder), _commit(settings.root)
    runs = {key: item.run for key, item in planned.items()}
    deadline = math.inf if hours is None else time.monotonic() + 3600 * hours
    where = settings.params.device, settings.params.cluster
    outcomes, failures = {}, []
    with closing(placement.distribute(runs, *where, in_order=hours is not None)) as finished:
        for key, result in finished:
            if isinstance(result, Outcome):
                outcomes[key] = replace(result, facts=result.facts | {"commit": commit})
                store.put(key, runs[key], outcomes[key])
            else:
                print(*getattr(result, "__notes__", ()), end="", file=sys.stderr)  # its traceback
                failures.append(f"{planned[key]}: {result}")
            if time.monotonic() > deadline:
                break
    if failures:
        heading = f"{len(failures)} of {len(runs)} runs failed, and the others are stored:"
        raise RotorlabError("\n  ".join([heading, *failures]))
    return outcomes


def _commit(root: Path) -> str:
    try:
        with Repo.discover(root) as repository:
            return repository.head().decode()[:7]
    except (NotGitRepository, KeyError):  # no git, or no commit yet
        return ""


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
            "arithmetic": outcome.facts["precision"],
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
            **{name: outcome.facts[name] for name in ("software", "commit")},
            "key": key,
            "evaluation": index,
        }
