"""Training on some data and testing on other data."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from support import CPU, small_run, tones

import rotorlab as rl
from rotorlab.data.random_machines import machines
from rotorlab.data.windows import transfer
from rotorlab.data.windows.splits import Windowing
from rotorlab.data.windows.task import PIECES, Task
from rotorlab.errors import RotorlabError
from rotorlab.training import adaptation
from rotorlab.training.loop import Trainer

KEYS = {
    "windows": {"train": 24, "validation": 0, "test": 8},
    "seeds": 1,
    "steps": 30,
    "batch_size": 16,
}


def rig(name, rate_hz=12_000, labels=("a", "b", "c"), hum=0.0):
    """Each label is a tone. The `hum` is another tone, which all of this rig's recordings have."""
    time_s, rng = np.arange(2 * rate_hz) / rate_hz, np.random.default_rng(list(name.encode()))
    signals = [
        np.sin(2 * np.pi * hz * time_s)
        + hum * np.sin(2 * np.pi * 4000 * time_s)
        + rng.normal(0, 0.3 * (rate_hz / 12_000) ** 0.5, len(time_s))
        for hz, _ in zip((300, 1100, 2300), labels, strict=False)
    ]
    return rl.Dataset.from_arrays(signals, labels, rate_hz, name=name, rpm=1800, bearing=6205)


def test_each_target_is_left_out_and_rates_and_labels_are_matched():
    rigs = [rig("one"), rig("two", 20_000, ["A", "B"]), rig("three", labels=["a", "b"])]
    results = rl.evaluate(
        ["wdcnn", "svm"], source=rigs, target=rigs, labels={"A": "a", "B": "b"}, **KEYS
    )
    table = results.table.set_index(["model", "fold"])
    assert set(table["protocol"]) == {"unseen_machine"}
    # Only the first rig has the third class, so without it no model can know that class.
    assert table["recall"]["svm"].to_dict() == pytest.approx({"one": 2 / 3, "two": 1, "three": 1})
    assert table.loc["svm", ["n_train", "n_test"]].to_numpy().tolist() == [
        [48, 24],
        [72, 16],
        [72, 16],
    ]
    assert table["recall"]["wdcnn"].min() > 0.6
    dataset = results.where(fold="one").run.task.dataset
    trained = [r.signal for r in dataset.recordings if r.side == "train"]
    assert len(trained) == 4
    assert not any(np.array_equal(x, r.signal) for x in trained for r in rigs[0].recordings)


def test_without_resampling_a_recording_keeps_its_samples_and_its_turns():
    fast = rig("two", 24_000)
    results = rl.evaluate(
        "envelope", source=rig("one"), target=fast, resample=[False, True], **KEYS
    )
    for variant, samples_a_turn in (("full", 800), ("resampled", 400)):
        task = results.where(variant=variant).run.task
        assert 1 / task.fault_rates("test")[0, -1] == pytest.approx(samples_a_turn)
        assert task.segments("test")[0].signal.size == 0.9 * 60 * samples_a_turn


def test_from_one_speed_to_another_no_recording_is_on_both_sides():
    target = {"dataset": "sim_speeds", "rpm": [1800]}
    results = rl.evaluate("svm", source="sim_speeds", target=target, labels="first_word", **KEYS)
    sides = results.run.task.dataset.table.groupby("side")["rpm"].unique().map(list).to_dict()
    assert sides == {"train": [1200], "test": [1800], "unlabelled": [1800]}
    assert (results.table["protocol"][0], results.table["n_classes"][0]) == ("unseen_recording", 4)


def test_unlabelled_windows_share_no_sample_with_test_windows(monkeypatch):
    monkeypatch.setattr("rotorlab.data.windows.task.standardise", lambda windows: windows)
    numbered = np.arange(60_000, dtype=np.float32).reshape(3, -1)
    target = rl.Dataset.from_arrays(numbered, tones().classes, 12_000, rpm=1800)
    task = Task(
        transfer.source_and_target([tones()], target, {}),
        Windowing(512, 90, 0, 6, turns=10),
        "clean",
        (),
        0,
    )
    tested = np.concatenate(list(task.long_windows("test")))
    pieces, _ = task.windows("test")
    assert (tested.shape, pieces.shape) == ((18, 1, 4000), (18 * PIECES, 1, 512))
    assert (pieces[0, 0, 0], pieces[PIECES - 1, 0, -1]) == (tested[0, 0, 0], tested[0, 0, -1])
    seen = np.unique(task.unlabelled())
    assert len(seen) > 5000
    assert not np.isin(seen, tested).any()


@pytest.mark.parametrize("method", ["dann", "coral", "mmd"])
def test_adaptation_draws_the_two_machines_features_together(method):
    dataset = transfer.source_and_target([rig("one")], rig("two", hum=2.0), {})
    task = Task(dataset, Windowing(1024, 40, 0, 8), "clean", (), 0)

    def gap(weight):
        run = small_run(steps=120, learning_rate=3e-3, adaptation=method, adaptation_weight=weight)
        list((trainer := Trainer(replace(run, task=task), CPU)).fit())
        if method == "dann":  # its gap is how well the discriminator does
            return 1 / trainer.history[-1]["adaptation"]
        model = trainer.model.eval()
        with torch.no_grad():
            source, target = (
                adaptation._with_features(model, model, inputs)[1]
                for inputs in (trainer.batches.inputs, trainer.adaptation.target)
            )
        return (adaptation.coral if method == "coral" else adaptation.mmd)(source, target)

    assert gap(1.0) < 0.7 * gap(0.0)


def test_ordernet_names_the_faults_of_simulated_machines_that_it_has_not_seen():
    source, target = machines("source", 160), machines("target", 48, seed=1)
    windows = {"turns": 30, "train": 40, "validation": 0, "test": 12}
    keys = KEYS | {"windows": windows, "steps": 150, "learning_rate": 0.003}
    assert rl.evaluate("ordernet", source=source, target=target, **keys).table["recall"][0] > 0.6


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"source": None}, "give both a `source` and a `target`"),
        ({"datasets": "sim_gear"}, "with a `target`, give no datasets"),
        ({"target": rig("two", labels=[*"xyz"])}, r"map its own \(x, y, z\) to theirs \(a, b, c\)"),
        ({"windows": {"turns": 30}, "snr_db": 0}, "windows.turns takes no added noise"),
        ({"model": "svm", "adaptation": "mmd"}, "adaptation needs a network"),
    ],
)
def test_a_mistake_names_its_cause(keys, message):
    keys = KEYS | {"model": "wdcnn", "source": rig("one"), "target": rig("two")} | keys
    with pytest.raises(RotorlabError, match=message):
        rl.evaluate(**{key: value for key, value in keys.items() if value is not None})
