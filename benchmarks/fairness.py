"""Are the papers and their baselines given a fair chance? Two checks on `cwru`.

    python benchmarks/fairness.py [baselines] [didam_readings]

Each writes reports/benchmarks/<name>.csv. Finished runs come from the run store.
"""

from dataclasses import dataclass, replace
from typing import Any

import command
import numpy as np
import pandas as pd

from rotorlab.config.settings import Settings
from rotorlab.data.windows.task import Task
from rotorlab.models import registry
from rotorlab.training import engine, plan
from rotorlab.training.plan import Planned
from rotorlab.training.run import Run
from rotorlab.training.store.keys import key_of


def paper_runs(settings: Settings, study: str) -> list[Planned]:
    """The `paper` profile's runs of a study's own model on cwru."""
    planned = plan.study_runs(settings, study)
    return [p for p in planned if p.model == study and p.run.task.dataset.name == "cwru"]


def changed(run: Run, model: str, epochs: int, **options: object) -> Run:
    return replace(
        run,
        model=registry.MODELS[model],
        options=options,
        recipe=replace(run.recipe, epochs=epochs),
    )


def baselines(settings: Settings) -> pd.DataFrame:
    """Every model without noise, on the DIDAM study's windows. A sound one reaches 95%."""
    epochs = {"resnet18": 4, "drsn": 30, "mcnn_lstm": 30}  # slow per epoch, or slow to converge
    run = paper_runs(settings, "didam")[0].run
    run = replace(run, task=replace(run.task, regime="clean", train_snr_db=()), test_snr_db=(None,))
    planned = [
        Planned("didam", model, "full", changed(run, model, epochs.get(model, 10)))
        for model in registry.MODELS
        if model not in ("rotornet", "envelope")  # not the papers'
    ]
    table = engine.execute(planned, settings).table
    return table[["model", "reconstruction", "n_parameters", "epochs", "accuracy"]]


@dataclass(frozen=True)
class NoisePerWindow(Task):
    """Windows are cut first, and each gets its own fixed draw of noise."""

    def windows(self, part: str, *evaluation: Any) -> tuple[np.ndarray, np.ndarray]:
        task = Task(self.dataset, self.windowing, "augmented", self.train_snr_db * 2, self.seed)
        return task.windows(part, *evaluation)


def didam_readings(settings: Settings) -> pd.DataFrame:
    """Other readings of DIDAM's paper at -10 dB, on validation windows. None is ever tested."""
    epochs, planned = 15, []
    for item in paper_runs(settings, "didam"):
        task = item.run.task
        if task.train_snr_db != (-10,) or task.seed > 1:
            continue
        run = changed(replace(item.run, test_snr_db=()), "didam", epochs)
        per_window = NoisePerWindow(task.dataset, task.windowing, "per window", (-10.0,), task.seed)
        fresh = replace(task, regime="augmented", train_snr_db=(-10.0, -10.0))
        readings = {
            "as built": run,
            "NALF's weights swapped": changed(
                run, "didam", epochs, low_weight=0.75, high_weight=0.25
            ),
            "twice the width": changed(run, "didam", epochs, width=32),
            "kernels of 7": changed(run, "didam", epochs, taps=7),
            "dropout of 0.5": changed(run, "didam", epochs, dropout=0.5),
            "one draw of noise per window": replace(run, task=per_window),
            "new crops and noise at every step": replace(run, task=fresh),
        }
        planned += [Planned("didam", "didam", name, run) for name, run in readings.items()]
    outcomes = engine.execute(planned, settings).outcomes
    return pd.DataFrame(
        {
            "reading": item.variant,
            "seed": item.run.task.seed,
            "epochs": epochs,
            "validation_accuracy": outcomes[key_of(item.run)]
            .arrays["history/validation_accuracy"]
            .max()
            .round(4),
        }
        for item in planned
    )


if __name__ == "__main__":
    command.run(__doc__, "", baselines, didam_readings)
