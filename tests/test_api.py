"""`rl.load`, `rl.Dataset`, `rl.evaluate` and `rl.Classifier`, outside a project."""

import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import LinearSVC
from support import BRIEF, n_new, tones, write_manifest
from torch import nn

import rotorlab as rl
from rotorlab.data.windows.noise import standardise
from rotorlab.errors import RotorlabError
from rotorlab.training.parallel import workers

KEYS = BRIEF | {"epochs": 10, "learning_rate": 0.01, "arithmetic": "float32"}


class Spectral(nn.Module):
    def __init__(self, n_channels, n_classes, n_samples, width=8, sizes=(1, 2)):
        super().__init__()
        self.hidden, self.last = nn.LazyLinear(width), nn.Linear(width, n_classes)

    def features(self, windows):
        return self.hidden(torch.fft.rfft(windows).abs().flatten(1) / 100)

    def forward(self, windows):
        return self.last(self.features(windows))


class WithFeatures(Spectral):
    def forward(self, windows):
        return self.features(windows), super().forward(windows)


class WithOwnLoss(WithFeatures):
    def objective(self, outputs, labels, progress):
        features, logits = outputs
        size = features.square().mean()
        return {"loss": nn.functional.cross_entropy(logits, labels) + 0.01 * size, "size": size}


def spectra(windows):
    return np.abs(np.fft.rfft(windows)).reshape(len(windows), -1)


def test_every_kind_of_model_learns_and_a_small_call_starts_no_workers(monkeypatch, capsys, home):
    monkeypatch.setattr(workers, "Worker", None)
    models = {
        "plain": Spectral,
        "two outputs": WithFeatures,
        "own loss": WithOwnLoss,
        "function": lambda n_classes: Spectral(1, n_classes, 0),
        "forest": make_pipeline(FunctionTransformer(spectra), RandomForestClassifier(10)),
        "no probabilities": make_pipeline(FunctionTransformer(spectra), LinearSVC()),
        "bare": RandomForestClassifier(30),
        "wdcnn": {"epochs": 25, "learning_rate": 0.003},
    }
    state = torch.get_rng_state()
    results = rl.evaluate(models, tones(), **KEYS)
    assert torch.equal(state, torch.get_rng_state())
    table = results.table.set_index("model")
    assert list(table.index) == list(models)
    assert table["accuracy"].drop("bare").min() > 0.9
    assert table.loc[["plain", "wdcnn"], "epochs"].tolist() == [10, 25]
    assert results.where(model="own loss").history()["size"].min() > 0
    assert n_new(capsys) == len(list((home / "store").iterdir())) == len(models)
    assert rl.evaluate(models, tones(), **KEYS).table.equals(results.table)
    assert n_new(capsys) == 0


def test_a_dry_run_only_counts(capsys, home):
    results = rl.evaluate(Spectral, tones(), **KEYS | {"seeds": 2}, snr_db=(0, None), dry_run=True)
    assert capsys.readouterr().err == "Runs: 0 stored, 4 new\n"
    assert (len(results), len(results.left_out), list(home.iterdir())) == (0, 4, [])


def test_predictions_confusions_and_the_module_agree_with_the_scores(capsys):
    data, keys = tones(), KEYS | {"seeds": 2, "snr_db": -22}
    results = rl.evaluate(Spectral, data, **keys)
    windows = results.predictions(seed=1)
    assert 0 < (accuracy := (windows["label"] == windows["predicted"]).mean()) < 1
    assert accuracy == pytest.approx(results.table["accuracy"][1], abs=1e-6)
    assert windows["start"].min() == 21_000
    everything = results.predictions()
    counts = pd.crosstab(everything["label"], everything["predicted"])
    assert results.confusion().stack().loc[lambda n: n > 0].to_dict() == (
        counts.stack().loc[lambda n: n > 0].to_dict()
    )
    with pytest.raises(RotorlabError, match="differ in seed; choose, as in seed=0"):
        results.module()

    again = results.module(seed=1)
    kept = rl.evaluate(Spectral, data, **keys, keep_weights=True)
    assert n_new(capsys) == 2
    torch.testing.assert_close(kept.module(seed=1).state_dict(), again.state_dict())
    inputs = torch.tensor(results.where(seed=1).run.task.windows("test", -22)[0])
    assert type(again) is Spectral
    assert [data.classes[n] for n in again(inputs).argmax(1)] == windows["predicted"].tolist()


def test_a_sweep_is_never_averaged_and_gives_a_curve():
    keys = KEYS | {"windows": {"train": [1, 5], "test": 4}, "seeds": 2, "baselines": ["svm"]}
    results = rl.evaluate(Spectral, tones(), **keys, options={"width": [2, 4], "sizes": [3, 4]})
    summary = results.summary()
    assert (len(results), len(summary)) == (12, 6)
    assert summary["Model"][0] == "Spectral, windows.train=1, options.width=2"
    [ax] = results.plot().axes
    assert [tick.get_text() for tick in ax.get_xticklabels()] == ["1", "5"]
    drawn = [list(line.get_ydata()) for line in ax.lines if line.get_marker() != "None"]
    means = results.where(model="svm").table.groupby("n_train")["accuracy"].mean()
    assert pytest.approx(list(100 * means)) in drawn
    assert r"windows.train=1" in results.to_latex()
    assert r"$\pm$" in results.to_latex()


def test_results_of_separate_calls_are_never_averaged():
    first, second, third = (
        rl.evaluate(Spectral, tones(), **KEYS | change)
        for change in ({}, {"epochs": 1}, {"options": {"width": 3}})
    )
    assert list((first + second).summary()["Model"]) == [
        "Spectral, epochs=10",
        "Spectral, epochs=1",
    ]
    assert len((first + third + first).summary()) == 2
    with pytest.raises(RotorlabError, match="these rows differ"):
        (first + third).confusion()


@pytest.mark.parametrize(
    ("model", "keys", "message"),
    [
        (Spectral, {"epoch": 3}, "evaluate: epoch: unknown key; did you mean 'epochs'"),
        (Spectral, {"options": {"widht": 3}}, "options.widht: unknown key; did you mean 'width'"),
        (Spectral, {"learning_rate": []}, "learning_rate: a sweep has from 1 to 1,000 points"),
        (Spectral, {"device": "gpu"}, "evaluate: device: 'gpu' is not a choice"),
        (Spectral, {"train_noise": "mix"}, r"train_noise: mix needs regimes: \[augmented\]"),
        ({"mine": {"model": Spectral, "epochs": 0}}, {}, "model.mine.epochs: should be greater"),
        ([Spectral, Spectral], {}, "two models are called 'Spectral'"),
        ({"=1+1": Spectral}, {}, "is no name"),
        (nn.Linear(2, 2), {}, "give the class Linear, .* and not an instance"),
        ("wdcn", {}, "unknown model 'wdcn'; did you mean 'wdcnn'"),
        ("nowhere:Net", {}, "'nowhere:Net' cannot be imported: No module named 'nowhere'"),
        (3, {}, "is no model"),
        (lambda *_: nn.Flatten(), {}, r"gives \(2, 1024\), not logits of shape \(2, 3\)"),
    ],
)
def test_a_mistake_names_its_cause(model, keys, message):
    with pytest.raises(RotorlabError, match=message):
        rl.evaluate(model, tones(), **BRIEF | keys)


def test_arrays_and_a_manifest_give_the_same_scores(tmp_path):
    signals = [recording.signal[0] for recording in tones().recordings]
    data = rl.Dataset.from_arrays(np.array(signals), ["a", "b", "c"], 12_000)
    manifest = write_manifest(tmp_path, labels="abc")
    assert rl.load(str(manifest)).classes == data.classes
    table = rl.evaluate(Spectral, [data, manifest], **KEYS, snr_db=-20).table
    assert table["dataset"].tolist() == ["arrays", "manifest"]
    assert table["auroc"].nunique() == 1


@pytest.mark.parametrize(
    ("signals", "about", "message"),
    [
        (np.ones((3, 99)), {}, "3 signals, but 2 in `labels`"),
        (np.ones((2, 999, 3)), {}, r"signal 0: its shape is \(999, 3\)"),
        ([[1, 2], [3, np.nan]], {}, "signal 1: some of its samples are missing"),
        (np.ones((2, 99)), {"side": ["train", "val"]}, "each `side` should be"),
    ],
)
def test_bad_arrays_are_named(signals, about, message):
    with pytest.raises(RotorlabError, match=message):
        rl.Dataset.from_arrays(signals, [0, 1], 100, **about)


def test_recordings_and_channels_are_chosen_and_sides_are_set(capsys):
    data = rl.load("sim_speeds", classes=["healthy", "inner large", "outer large"])
    split = replace(data, recordings=data.recordings[1:]).split(test={"rpm": 1800})
    assert "the class 'healthy' is left out" in capsys.readouterr().err
    assert set(split.table[["rpm", "side"]].itertuples(index=False)) == {
        (1200, "train"),
        (1800, "test"),
    }
    results = rl.evaluate(Spectral, data, **KEYS, test_on={"rpm": [1800]})
    assert set(results.table["protocol"]) == {"unseen_speed"}
    assert results.predictions()["recording"].str.endswith("30 Hz").all()
    for conditions, message in [
        ({"train": {"rpm": 1800}, "test": {"classes": "healthy"}}, "cannot both train and test"),
        ({"test": {"rpm": 1700}}, r"it has no 1700 \(it has: 1200.0, 1800.0\)"),
        ({"test": {"speed": 1800}}, "unknown condition 'speed'"),
    ]:
        with pytest.raises(RotorlabError, match=message):
            data.split(**conditions)
    whole, part = rl.load("sim_sweep"), rl.load("sim_sweep", channels=[3, 1])
    np.testing.assert_array_equal(part.recordings[0].signal, whole.recordings[0].signal[[2, 0]])
    with pytest.raises(RotorlabError, match="it has no channel 0"):
        whole.select(channels=0)


def test_loads_and_sensors_of_cwru(mirror):
    usual, both = rl.load("cwru"), rl.load("cwru", loads=[0], channels=["fe", "DE"])
    assert (both.channels, len(both.classes), set(both.table["load"])) == (("FE", "DE"), 10, {0})
    np.testing.assert_array_equal(both.recordings[1].signal[1], usual.recordings[1].signal[0])
    assert both.checksum != rl.load("cwru", loads=[0], channels=["DE", "FE"]).checksum


def test_the_classifier_is_a_scikit_learn_estimator():
    windows = np.concatenate([r.signal[0, :15_360].reshape(30, 512) for r in tones().recordings])
    kept = np.r_[0:30, 30:50, 60:72]  # classes of different sizes
    X, y = 1000 * windows[kept], np.repeat(["c", "a", "b"], 30)[kept]
    classifier = rl.Classifier(Spectral, epochs=15, learning_rate=0.01)
    assert cross_val_score(classifier, X, y, cv=2).min() > 0.9
    grid = {"learning_rate": [1e-9, 0.01], "options__width": [5]}
    search = GridSearchCV(classifier, grid, cv=2).fit(X[:, None], y)
    best = pickle.loads(pickle.dumps(search.best_estimator_))
    assert (best.learning_rate, best.module_.last.in_features, classifier.options) == (
        0.01,
        5,
        None,
    )
    logits = best.module_(torch.tensor(standardise(X[:, None])))
    np.testing.assert_allclose(best.predict_proba(X), logits.softmax(1).detach(), atol=1e-5)
    assert rl.Classifier("svm").fit(X, y).score(X, y) > 0.9
    with pytest.raises(ValueError, match=r"shape \(1, 100\), but fit had \(1, 512\)"):
        best.predict(X[:, :100])


def test_loading_data_does_not_import_torch():
    program = "import sys, rotorlab as rl; rl.load('sim_gear'); sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)
