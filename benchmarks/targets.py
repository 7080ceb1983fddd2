"""RotorNet's and `envelope`'s headline scores: the `paper` profile's own runs, with fewer seeds.

    python benchmarks/targets.py [noise] [few_shot] [conditions] [bearings] [variable_speed]

Each writes reports/benchmarks/rotornet_<name>.csv. Finished runs come from the run store.
"""

import argparse

from rotorlab.config import Settings, load_settings
from rotorlab.training import engine, plan, robustness
from rotorlab.training.plan import Planned

COLUMNS = ["dataset", "model", "variant", "protocol", "fold", "regime", "snr_db", "seed", "steps"]


def _first_seed(planned: list[Planned], *models: str) -> list[Planned]:
    return [p for p in planned if p.model in models and p.run.task.seed == 0]


def noise(settings: Settings) -> list[Planned]:
    """At -10 dB on cwru and mfpt."""
    planned = _first_seed(plan.study_runs(settings, "didam"), "rotornet")
    return [p for p in planned if -10 in p.run.test_snr_db and p.run.task.dataset.name != "mfpt15"]


def few_shot(settings: Settings) -> list[Planned]:
    """20 windows of each cwru class, at 5 dB. These runs are short, so three seeds take part."""
    return [
        p
        for p in plan.study_runs(settings, "msdcan")
        if (p.model, p.run.task.dataset.name, p.run.task.train_snr_db) == ("rotornet", "cwru", (5,))
        and p.run.task.seed < 3
    ]


def conditions(settings: Settings) -> list[Planned]:
    planned = _first_seed(robustness.study_runs(settings), "rotornet")
    unseen = ("unseen_load", "unseen_speed")
    return [p for p in planned if p.variant == "full" and p.run.task.dataset.protocol in unseen]


def bearings(settings: Settings) -> list[Planned]:
    return [p for p in robustness.study_runs(settings) if p.model == "envelope"]


def variable_speed(settings: Settings) -> list[Planned]:
    """The MC-VSAttn study's stand-ins."""
    planned = _first_seed(plan.study_runs(settings, "mcvsattn"), "rotornet", "mcvsattn")
    return [p for p in planned if p.variant == "full" and p.run.task.regime == "clean"]


def main() -> None:
    parts = {
        part.__name__: part for part in (noise, few_shot, conditions, bearings, variable_speed)
    }
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default, all")
    names = parser.parse_args().parts or list(parts)
    if unknown := set(names) - set(parts):
        parser.error(f"unknown part: {', '.join(unknown)}")
    settings = load_settings("paper")
    for name in names:
        table = engine.execute(parts[name](settings), settings).table
        table = table[[*COLUMNS, "simulated", "accuracy", "auroc", "train_seconds", "device"]]
        path = settings.root / "reports" / "benchmarks" / f"rotornet_{name}.csv"
        table.to_csv(path, index=False, lineterminator="\n")
        cases = [column for column in COLUMNS if column not in ("fold", "seed", "steps")]
        print(
            table.groupby(cases, dropna=False, sort=False)[["accuracy", "auroc"]].mean().to_string()
        )


if __name__ == "__main__":
    main()
