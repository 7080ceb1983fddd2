"""The protocols, the kinds of noise and the sentences of the robustness study."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats
from support import REPOSITORY, small_run, tones, train_all

from rotorlab.config.settings import load_settings
from rotorlab.data import catalog, simulator
from rotorlab.data.windows import interference, protocols
from rotorlab.data.windows.splits import Windowing
from rotorlab.data.windows.task import Task
from rotorlab.errors import RotorlabError
from rotorlab.report import robustness as report
from rotorlab.report import rotornet
from rotorlab.training import robustness
from rotorlab.training.results import Results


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


def test_no_bearing_of_cwru_lies_on_both_sides(mirror, tmp_path):
    source = catalog.sources(load_settings("paper", REPOSITORY), "robustness")["cwru_ends"]
    dataset = source.load("cwru_ends", tmp_path)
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
    train, test = (task.stretches(part)[0].offsets for part in ("train", "test"))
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
    planned = robustness.study_runs(load_settings("demo", REPOSITORY))
    budgets = {
        (p.run.task.dataset.protocol, p.run.n_steps, p.run.batch_size)
        for p in planned
        if p.model != "envelope"
    }
    assert len(budgets) == len({protocol for protocol, *_ in budgets}) == 5
    assert len({steps for _, steps, _ in budgets}) == 1


def rows(*cases):
    usual = {"study": "didam", "dataset": "cwru", "simulated": False, "reconstruction": None}
    usual |= {"snr_db": -10.0, "seed": 0, "key": "", "protocol": "time_split", "noise": "white"}
    usual |= {"train_noise": "white", "scaling": "power", "recipe": "standard", "fold": None}
    names = ["model", "variant", "regime", "accuracy"]
    return pd.DataFrame(usual | dict(zip(names, case, strict=True)) for case in cases)


def test_a_loss_is_called_a_loss_and_regimes_are_never_mixed():
    table = rows(
        ("didam", "full", "matched", 0.7),
        ("rotornet", "full", "matched", 0.9),
        ("rotornet", "full", "augmented", 0.99),
        ("rotornet", "equal_budget", "matched", 0.6),
    )
    [line] = rotornet.standings(Results(table, {}))
    assert "own recipe it leads, with 90.0% against 70.0% for `didam`" in line
    assert "at equal budget it **loses**, with 60.0%" in line
    [row] = rotornet.beside_published(Results(table, {})).to_numpy().tolist()
    assert row == ["didam", "cwru", "matched", "-10 dB", "81.25", "70.00", "90.00", "60.00"]
    assert rotornet.beside_published(Results(table.assign(simulated=True), {})).empty


@pytest.mark.parametrize(("rival", "loses"), [(0.9, True), (0.8, False)])
def test_a_loss_at_an_unseen_speed_is_called_a_loss(rival, loses):
    fold = rows(
        ("didam", "full", "clean", rival),
        ("rotornet", "full", "clean", 0.8),
        ("rotornet", "equal_budget", "clean", 1.0),
    )
    table = pd.concat([fold.assign(fold=name) for name in "ab"], ignore_index=True)
    answer = report.questions(table.assign(protocol="unseen_speed"))["unseen_speed"].answer()
    assert answer.endswith("**loses** to `didam`." if loses else "stated speeds.")


@pytest.mark.parametrize(
    ("scores", "winner"), [((5, 9, 6, 9), "recipe"), ((5, 6, 9, 9), "architecture")]
)
def test_the_answer_to_architecture_or_recipe_follows_the_scores(scores, winner):
    cases = [(m, "full", regime) for m in ("didam", "wdcnn") for regime in ("matched", "augmented")]
    table = rows(
        *((*c, s / 10) for c, s in zip(cases, scores, strict=True)), ("didam", "full", "clean", 0.1)
    )
    assert f"**{winner}**" in report.questions(table)["recipe"].answer()
