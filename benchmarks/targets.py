"""RotorNet's and `envelope`'s headline scores: the `paper` profile's own runs, with fewer seeds.

    python benchmarks/targets.py [noise] [few_shot] [conditions] [bearings] [variable_speed]

Each writes reports/benchmarks/rotornet_<name>.csv. Finished runs come from the run store.
"""

from collections.abc import Callable
from functools import wraps

import command
import pandas as pd

from rotorlab.config import Settings
from rotorlab.training import engine, plan, robustness
from rotorlab.training.plan import Planned

COLUMNS = ["dataset", "model", "variant", "protocol", "fold", "regime", "snr_db", "seed", "steps"]


def scored(choose: Callable[[Settings], list[Planned]]) -> Callable[[Settings], pd.DataFrame]:
    @wraps(choose)
    def check(settings: Settings) -> pd.DataFrame:
        table = engine.execute(choose(settings), settings).table
        return table[[*COLUMNS, "simulated", "accuracy", "auroc", "train_seconds", "device"]]

    return check


def _first_seed(planned: list[Planned], *models: str) -> list[Planned]:
    return [p for p in planned if p.model in models and p.run.task.seed == 0]


@scored
def noise(settings: Settings) -> list[Planned]:
    """At -10 dB on cwru and mfpt."""
    planned = _first_seed(plan.study_runs(settings, "didam"), "rotornet")
    return [p for p in planned if -10 in p.run.test_snr_db and p.run.task.dataset.name != "mfpt15"]


@scored
def few_shot(settings: Settings) -> list[Planned]:
    """20 windows of each cwru class, at 5 dB. These runs are short, so three seeds take part."""
    return [
        p
        for p in plan.study_runs(settings, "msdcan")
        if (p.model, p.run.task.dataset.name, p.run.task.train_snr_db) == ("rotornet", "cwru", (5,))
        and p.run.task.seed < 3
    ]


@scored
def conditions(settings: Settings) -> list[Planned]:
    planned = _first_seed(robustness.study_runs(settings), "rotornet")
    unseen = ("unseen_load", "unseen_speed")
    return [p for p in planned if p.variant == "full" and p.run.task.dataset.protocol in unseen]


@scored
def bearings(settings: Settings) -> list[Planned]:
    return [p for p in robustness.study_runs(settings) if p.model == "envelope"]


@scored
def variable_speed(settings: Settings) -> list[Planned]:
    """The MC-VSAttn study's stand-ins."""
    planned = _first_seed(plan.study_runs(settings, "mcvsattn"), "rotornet")
    return [p for p in planned if p.variant == "full" and p.run.task.regime == "clean"]


if __name__ == "__main__":
    command.run(__doc__, "rotornet_", noise, few_shot, conditions, bearings, variable_speed)
