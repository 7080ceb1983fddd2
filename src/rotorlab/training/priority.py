"""Spend a limited time on a profile: the runs that settle the most go first."""

import math
from enum import IntEnum, auto

from rotorlab.config.settings import FOCUS_SNR_DB, FULL, OURS, Settings
from rotorlab.errors import RotorlabError
from rotorlab.training import engine, plan, robustness
from rotorlab.training.plan import Planned
from rotorlab.training.store.entries import key_of

SLOW_MODELS = ("resnet18",)  # on a CPU it takes longer than all its study's other models together


class Turn(IntEnum):
    FEW_SHOT = auto()  # MSDCAN's study on its first data set, and one seed on the others
    HEADLINES = auto()  # one seed of each paper's own model, and of RotorNet at the harshest SNR
    RIVALS = auto()  # one seed of every baseline and ablation on real data, at one SNR
    REST_OF_FEW_SHOT = auto()
    ROBUSTNESS = auto()  # one seed
    SLOW_RIVALS = auto()  # and those on simulated data
    REST = auto()  # seed by seed


def train_for(settings: Settings, hours: float) -> tuple[int, int]:
    """Gives how many of the profile's runs the store then has, and how many there are."""
    if not hours > 0:
        raise RotorlabError(f"--hours: it should be above 0, not {hours:g}")
    plan.check(settings)
    planned: dict[str, Planned] = {}
    for item in in_order(settings):
        planned.setdefault(key_of(item.run), item)
    store = engine.open_store(settings)
    missing = {key: item for key, item in planned.items() if not store.get(key)}
    trained = engine.train(missing, settings, hours) if missing else {}
    return len(planned) - len(missing) + len(trained), len(planned)


def in_order(settings: Settings) -> list[Planned]:
    """Every run of the profile."""
    planned = []
    for study in settings.params.studies:
        planned += plan.study_runs(settings, study) + plan.ablation_runs(settings, study)
    if "robustness" in settings.beyond:
        planned += robustness.study_runs(settings)
    turns = [(_turn(item, settings), item) for item in planned]
    if "rotornet" in settings.beyond:
        for item in plan.rotornet_ablation_runs(settings):
            turns.append((Turn.REST if item.run.task.seed else Turn.RIVALS, item))
    return [item for _, item in sorted(turns, key=lambda pair: (pair[0], pair[1].run.task.seed))]


def _turn(item: Planned, settings: Settings) -> Turn:
    task = item.run.task
    if item.model == "envelope" and item.study == "robustness":  # its seeds are splits, and cheap
        return Turn.HEADLINES
    if item.study == "msdcan":
        is_first = task.dataset.name == settings.study("msdcan").datasets[0]
        return Turn.FEW_SHOT if is_first or not task.seed else Turn.REST_OF_FEW_SHOT
    if task.seed:
        return Turn.REST
    if item.study == "robustness":
        return Turn.HEADLINES if item.run.recipe.other_speeds else Turn.ROBUSTNESS

    study = settings.study(item.study)
    place = study.datasets.index(task.dataset.name)
    harshest = min(study.snr_db, key=lambda snr: math.inf if snr is None else snr)
    if (item.model, item.variant) == (item.study, FULL):
        is_headline = not place or (harshest in item.run.test_snr_db and place < 2)
        is_headline |= task.train_snr_db == (harshest,)
        return Turn.HEADLINES if is_headline else Turn.REST
    if item.model == OURS and harshest in item.run.test_snr_db:
        return Turn.HEADLINES if place < 2 and task.regime in study.regimes else Turn.REST
    focus = FOCUS_SNR_DB if FOCUS_SNR_DB in study.snr_db else harshest
    if (place and study.compare_on == "first") or focus not in item.run.test_snr_db:
        return Turn.REST
    return Turn.SLOW_RIVALS if item.model in SLOW_MODELS or task.dataset.simulated else Turn.RIVALS
