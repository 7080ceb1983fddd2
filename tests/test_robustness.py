"""The protocols and the kinds of noise of the robustness study."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import signal, stats
from support import REPOSITORY, small_run, tones, train_all

from rotorlab.config.settings import load_settings
from rotorlab.data import catalog, simulator
from rotorlab.data.windows import interference, protocols
from rotorlab.data.windows.splits import Windowing
from rotorlab.data.windows.task import Task
from rotorlab.errors import RotorlabError
from rotorlab.training import plan


@pytest.fixture(scope="module")
def bearings():
    return simulator.bearings("sim_bearing")


def on(dataset, side, field):
    return {getattr(r, field) for r in dataset.recordings if r.side == side}


def test_each_speed_is_held_out_in_turn_and_an_incomplete_class_is_left_out(bearings):
    folds = protocols.unseen_condition(replace(bearings, recordings=bearings.recordings[1:]), "p")
    sides = [(on(f, "train", "shaft_hz"), on(f, "test", "shaft_hz")) for f in folds.values()]
    assert sides == [({30}, {29}), ({29}, {30})]
    assert {fold.classes for fold in folds.values()} == {bearings.classes[1:]}
    assert len({fold.checksum for fold in folds.values()}) == 2
    with pytest.raises(RotorlabError, match="tones: p needs two or more"):
        protocols.unseen_condition(tones(), "p")


def test_no_bearing_of_cwru_lies_on_both_sides(mirror):
    dataset = catalog.load("cwru_ends")
    assert len(dataset.recordings) == 144
    splits = [protocols.unseen_bearing(dataset, seed) for seed in range(20)]
    for split in splits:
        train, test = (on(split, side, "group") for side in ("train", "test"))
        assert (len(train), len(test), train & test) == (13, 7, set())
        assert len({tuple(group.split()[:2]) for group in test}) == 7  # an end and a fault, once
    assert len({split.checksum for split in splits}) > 15


def test_envelope_names_the_faults_of_bearings_that_it_has_not_seen(bearings):
    task = Task(protocols.unseen_bearing(bearings, 0), Windowing(12_000, 12, 0, 4), "clean", (), 0)
    [outcome] = train_all([replace(small_run("envelope"), task=task, test_snr_db=(None,))])
    assert outcome.scores[0]["auroc"] > 0.95


@pytest.mark.parametrize(("shared", "leaks"), [(False, False), (True, True)])
def test_shuffled_windows_overlap_the_training_ones_and_may_share_their_noise(shared, leaks):
    dataset = protocols.shuffled(tones())
    task = Task(dataset, Windowing(1024, 140, 0, 60), "matched", (-20.0,), 0, shared_noise=shared)
    train, test = (task.segments(part)[0].offsets for part in ("train", "test"))
    assert 0 < np.abs(test[:, None] - train).min(1).max() < 1024
    assert not set(train) & set(test)
    seen = task.signals("train")[0][0, test[0] : test[0] + 1024]
    assert (np.corrcoef(seen, task.windows("test", -20)[0][0, 0])[0, 1] > 0.99) == leaks


@pytest.mark.parametrize("kind", interference.MIX)
def test_noise_scaled_by_power_has_the_snr_asked_for(kind):
    clean = tones().recordings[0].signal.reshape(10, 1, -1)
    noisy = interference.disturb(clean, kind, -6, 12_000, np.random.default_rng(0))
    assert noisy.dtype == np.float32
    assert np.allclose(10 * np.log10(clean.var(-1) / (noisy - clean).var(-1)), -6, atol=1e-3)


def test_each_kind_of_noise_is_what_its_name_says():
    def drawn(kind):
        return interference.draw(kind, (40, 4096), 12_000, np.random.default_rng(0))

    hz, power = signal.welch(drawn("pink"))
    assert np.polyfit(np.log(hz[3:-1]), np.log(power.mean(0)[3:-1]), 1)[0] == pytest.approx(
        -1, 0.05
    )
    assert stats.kurtosis(drawn("impulsive"), axis=1).min() > 10
    lines = np.sort(signal.periodogram(drawn("machine"), window="hann")[1])
    assert (lines[:, -60:].sum(1) / lines.sum(1)).min() > 0.8
    clean = np.resize(np.float32([-3, 3]), 10**5)
    noise = interference.disturb(clean, "dispersed", -6, 1, np.random.default_rng(0)) - clean
    # The characteristic function at 1 is exp(-dispersion).
    assert -np.log(np.cos(noise / 3).mean()) == pytest.approx(10**0.6, rel=0.05)


def test_every_network_gets_the_same_steps_and_batches():
    planned = plan.runs_of(load_settings("demo", REPOSITORY).study("robustness"))
    budgets = {
        (p.run.task.dataset.protocol, p.run.n_steps, p.run.batch_size)
        for p in planned
        if p.model != "envelope"
    }
    assert len(budgets) == len({protocol for protocol, *_ in budgets}) == 5
    assert len({steps for _, steps, _ in budgets}) == 1
