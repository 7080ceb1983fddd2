"""Execute any list of runs: skip the stored ones, place the rest, and gather the results."""

import sys
import traceback
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from typing import Any

import numpy as np
import pandas as pd
import torch
from tqdm import tqdm

from rotorlab.config import Settings
from rotorlab.errors import RotorlabError
from rotorlab.models.registry import RECONSTRUCTIONS
from rotorlab.models.summary import cost_of_a_window
from rotorlab.results import Results
from rotorlab.training import hardware
from rotorlab.training.lanes import train_together
from rotorlab.training.plan import Planned
from rotorlab.training.run import Outcome, Run
from rotorlab.training.store import Store, key_of
from rotorlab.training.workers import train_on_cores


def execute(planned: Sequence[Planned], settings: Settings) -> Results:
    """Train whatever the run store lacks, and give the results of all of `planned`."""
    rows: list[dict[str, Any]] = []
    arrays = {}
    for item, (key, outcome) in zip(planned, outcomes_of(planned, settings), strict=True):
        rows += _rows(item, key, outcome)
        arrays[f"{key}/classes"] = np.array(item.run.task.dataset.classes)
        arrays |= {f"{key}/{name}": array for name, array in outcome.arrays.items()}
    return Results(pd.DataFrame(rows).astype({"snr_db": float, "n_parameters": "Int64"}), arrays)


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
    for key, result in _train(missing, settings.params.device) if missing else ():
        if isinstance(result, Outcome):
            store.put(key, missing[key], result)
            outcomes[key] = result
        elif isinstance(result, RotorlabError):
            failures.append(f"{by_key[key]}: {result}")
        else:
            traceback.print_exception(result)
            failures.append(f"{by_key[key]}: {result!r}")
    if failures:
        heading = f"{len(failures)} of {len(missing)} runs failed, and the others are stored:"
        raise RotorlabError("\n  ".join([heading, *failures]))
    return [(key, outcomes[key]) for key in keys]


def _train(runs: Mapping[str, Run], choice: str) -> Iterator[tuple[str, Outcome | Exception]]:
    """Train on the best device, the longest runs first, behind one progress line."""
    device = hardware.pick_device(choice)
    at_once = min(len(runs), hardware.runs_at_once(device))
    costs = _costs(runs)
    runs = {key: runs[key] for key in sorted(runs, key=lambda key: -costs[key])}
    done = dict.fromkeys(runs, 0.0)
    with tqdm(
        desc=f"0/{len(runs)} runs",
        total=sum(costs.values()),
        smoothing=0,
        miniters=0,
        bar_format="{desc} {percentage:3.0f}%|{bar:20}| {elapsed}, {remaining} left{postfix}",
        postfix=f"{at_once} at once on {hardware.describe(device)['device']}",
    ) as bar:

        def on_steps(key: str, n_steps: int) -> None:
            work = costs[key] * n_steps // runs[key].n_steps
            bar.update(work - done[key])
            done[key] = work

        if device.type == "cuda":
            finished = train_together(runs, device, at_once, on_steps)
        else:
            finished = train_on_cores(runs, at_once, on_steps)
        with closing(finished):
            for count, (key, result) in enumerate(finished, start=1):
                bar.set_description_str(f"{count}/{len(runs)} runs", refresh=False)
                on_steps(key, runs[key].n_steps)
                yield key, result


def _costs(runs: Mapping[str, Run]) -> dict[str, int]:
    """Each run's rough cost, which orders the runs and weighs them in the time left."""
    per_window: dict[object, int] = {}
    costs = {}
    for key, run in runs.items():
        if (kind := (run.model, run.shape)) not in per_window:
            with torch.random.fork_rng(devices=[]):
                per_window[kind] = cost_of_a_window(run.build(), run.shape)
        costs[key] = run.n_steps * run.batch_size * per_window[kind]
    return costs


def _rows(item: Planned, key: str, outcome: Outcome) -> Iterator[dict[str, Any]]:
    run, task = item.run, item.run.task
    validation = outcome.arrays.get("history/validation_accuracy", np.array([np.nan])).max()
    for index, (snr_db, scores) in enumerate(zip(run.test_snr_db, outcome.scores, strict=True)):
        yield {
            "study": item.study,
            "dataset": task.dataset.name,
            "model": item.model,
            "variant": item.variant,
            "protocol": task.dataset.protocol,
            "regime": task.regime,
            "noise": "none" if snr_db is None else "white",
            "snr_db": snr_db,
            "seed": task.seed,
            "n_train": run.n_train,
            "n_test": len(task.dataset.classes) * task.windowing.test,
            "train_seconds": round(outcome.facts["train_seconds"], 2),
            "device": outcome.facts["device"],
            **{name: round(value, 6) for name, value in scores.items()},
            "simulated": task.dataset.simulated,
            "reconstruction": RECONSTRUCTIONS.get(item.model),
            "validation_accuracy": round(float(validation), 6),
            "n_classes": len(task.dataset.classes),
            "window": task.windowing.length,
            "epochs": run.recipe.epochs,
            "batch_size": run.recipe.batch_size,
            "learning_rate": run.recipe.learning_rate,
            "n_parameters": outcome.facts["n_parameters"] or None,
            "key": key,
            "evaluation": index,
        }
