"""Where there is nothing to learn, every study must score at chance. A leak would lift it."""

import zlib
from dataclasses import dataclass, fields, replace

import numpy as np
import pytest
from scipy import stats
from support import edit, small_run, tones, train_all

from rotorlab.config.settings import load_settings
from rotorlab.data.windows import protocols
from rotorlab.data.windows.splits import Windowing
from rotorlab.data.windows.task import Task
from rotorlab.training import plan


@dataclass(frozen=True)
class Shuffled(Task):
    """Each part's labels are dealt to its windows at random."""

    def windows(self, part, *evaluation):
        windows, labels = super().windows(part, *evaluation)
        return windows, np.random.default_rng(zlib.crc32(part.encode())).permutation(labels)


@dataclass(frozen=True)
class Leaking(Shuffled):
    """The test windows are trained on."""

    def windows(self, part, *evaluation):
        return super().windows("test")


def under(kind, run):
    task = kind(**{field.name: getattr(run.task, field.name) for field in fields(Task)})
    return replace(run, task=task)


def luck(runs):
    """For each run: how likely guessing is to do as well."""
    chances = []
    for outcome in train_all(runs):
        counts = outcome.arrays["0/confusion"]
        chances.append(stats.binom.sf(np.trace(counts) - 1, counts.sum(), 1 / len(counts)))
    return np.array(chances)


def runs_of(study, project):
    """A tiny version of the study, which trains long enough to learn the true labels."""
    windows = {"train": 16, "validation": 4 * (study != "msdcan"), "test": 16}
    if study == "robustness":
        changes = {"steps": 40, "snr_db": [10], "augment_snr_db": [10, 20], "model": "rotornet"}
        changes |= {"recipe": "rotornet", "experiments.unseen_bearing.windows.test": 6}
        changes |= {"experiments.unseen_load": {"datasets": ["sim_bearing"]}}
        changes |= {"experiments.unseen_bearing.recipe": "standard"}
    else:
        changes = {"epochs": 8, "learning_rate": 0.001, "seeds": 1, "snr_db": [20]}
        changes |= {"compare_snr_db": [20], "rotornet": {"steps": 40, "batch_size": 16}}
    changes |= {"windows": windows}
    edit(project, {f"profiles.tiny.{study}.{key}": value for key, value in changes.items()})
    settings = load_settings(root=project)
    if study != "robustness":
        return [item.run for item in plan.study_runs(settings, study)]
    planned = plan.runs_of(settings.study(study))
    by_protocol = {
        (p.run.task.dataset.protocol, p.model): p.run for p in planned if p.variant == "full"
    }
    return [run for key, run in by_protocol.items() if key != ("unseen_bearing", "rotornet")]


@pytest.mark.parametrize("study", ["msdcan", "didam", "mcvsattn", "robustness"])
def test_with_shuffled_labels_every_study_scores_at_chance(study, project):
    runs = [replace(run, test_noise=("white",)) for run in runs_of(study, project)]
    assert luck(runs[:1]) < 0.001, "with its true labels, it must do better than chance"
    assert luck([under(Shuffled, run) for run in runs]).min() > 0.001


def test_that_check_notices_a_leak():
    run = replace(small_run(regime="clean", epochs=30), test_snr_db=(None,))
    assert luck([under(Leaking, run)]) < 0.001


@pytest.mark.parametrize(("protocol", "leaks"), [(lambda d: d, False), (protocols.shuffled, True)])
def test_classes_that_differ_in_nothing_are_told_apart_only_through_a_leak(protocol, leaks):
    rng, dataset = np.random.default_rng(0), tones()
    noises = (
        replace(recording, signal=rng.standard_normal((1, 12_000), dtype=np.float32))
        for recording in dataset.recordings
    )
    dataset = protocol(replace(dataset, recordings=tuple(noises)))
    task = Task(dataset, Windowing(1024, 70, 0, 30), "clean", (), 0)
    run = replace(small_run("rotornet", epochs=6), task=task, test_snr_db=(None,))
    [outcome] = train_all([run])
    assert (outcome.scores[0]["accuracy"] > 0.75) == leaks
