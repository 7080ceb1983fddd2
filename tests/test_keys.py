"""A stored result is never returned for another experiment, and a harmless edit trains nothing."""

import importlib
import os
import pickle
import sys
from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from support import BRIEF, n_new, small_run, tones

import rotorlab as rl
from rotorlab import fingerprint
from rotorlab.data.recordings import made_from
from rotorlab.errors import RotorlabError
from rotorlab.training.parallel import jobs, workers
from rotorlab.training.store import versions
from rotorlab.training.store.keys import key_of
from rotorlab.training.store.user_code import UsersModel

CELL = """
import torch
from torch import nn

WIDTH, GAINS, UNUSED = 4, torch.ones(2), 0

def squash(x, power=1):
    return x.abs().pow(exponent=power) * GAINS[0]

class Block(nn.Module):
    size = 3

    @staticmethod
    def bias():
        return 0.5

class Net(nn.Module):
    def __init__(self, n_channels, n_classes, n_samples):
        super().__init__()
        self.block, self.last = Block(), nn.Linear(WIDTH, n_classes)

    @torch.enable_grad()
    def forward(self, x):
        return self.last(squash(x[:, 0, :WIDTH]))
"""
MODEL = """
from torch import nn
{top}

class Net(nn.Module):
    def __init__(self, n_channels, n_classes, n_samples):
        super().__init__()
        {inside}
        self.last = nn.Sequential(nn.Linear(n_samples, {width}), nn.Linear({width}, n_classes))

    def forward(self, x):
        return self.last(x[:, 0])
"""


def key_for(model):
    return key_of(replace(small_run(), model=UsersModel(model, {})))


def from_cell(source, module="__main__"):
    namespace = {"__name__": module} if module else {}
    exec(source, namespace)
    return namespace["Net"]


def test_the_key_follows_every_setting():
    others = [
        small_run(seed=1),
        small_run(epochs=9),
        small_run(arithmetic="float32"),
        small_run(regime="clean"),
        small_run(options={"width": 1}),
        small_run(model="didam"),
        replace(small_run(), test_snr_db=(1.0,)),
        replace(small_run(), test_noise=("pink",)),
    ]
    assert key_of(small_run()) == key_of(small_run())
    assert len({key_of(run) for run in [small_run(), *others]}) == 1 + len(others)


def test_the_key_follows_what_the_data_really_is():
    data = rl.load("sim_gear")
    first, *rest = data.recordings
    changes = [{"signal": -first.signal}, {"label": "other"}, {"side": "train"}, {"shaft_hz": 1.0}]
    others = [replace(data, recordings=(replace(first, **change), *rest)) for change in changes]
    others += [replace(data, recordings=r) for r in (data.recordings[:3], data.recordings[2:])]
    others += [replace(data, rate_hz=1), tones(), tones(n_samples=20_000)]
    keys = [key_of(small_run(dataset=dataset)) for dataset in (data, *others)]
    assert key_of(small_run(dataset=replace(rl.load("sim_gear"), name="renamed"))) == keys[0]
    first.signal[0, 5] += 1  # in place
    assert len({*keys, key_of(small_run(dataset=data))}) == len(keys) + 1


def test_signals_of_another_type_train_as_float32():
    doubles = (replace(r, signal=r.signal.astype(float)) for r in tones().recordings)
    other = replace(tones(), name="doubles", recordings=tuple(doubles))
    assert rl.evaluate("wdcnn", [tones(), other], **BRIEF).table["auroc"].nunique() == 1


def test_rounding_that_differs_between_machines_is_not_in_the_key():
    here = tones()
    rounded = (replace(r, signal=np.nextafter(r.signal, 9)) for r in here.recordings)
    there = replace(here, recordings=tuple(rounded))
    assert here.checksum != there.checksum
    loaded = (made_from(dataset, "rotorlab.data.simulator", "raw") for dataset in (here, there))
    assert len({key_of(small_run(dataset=dataset)) for dataset in loaded}) == 1


@pytest.mark.parametrize(
    ("old", "new", "changes"),
    [
        ("= 4,", "= 5,", True),
        ("torch.ones", "torch.zeros", True),
        ("x.abs()", "x.relu()", True),
        ("power=1", "power=2", True),
        ("exponent=", "other=", True),
        ("size = 3", "size = 4", True),
        ("0.5", "0.6", True),
        ("[:, 0,", "[:, -1,", True),
        ("ones(2), 0", "ones(2), 1", False),
        (
            "\ndef squash(x, power=1):",
            '\n\n# a comment\ndef squash(x, power=1):\n    """Words."""',
            False,
        ),
    ],
)
@pytest.mark.parametrize("module", ["__main__", "never_imported", None])
def test_the_key_follows_a_cells_code_and_all_that_it_reads(old, new, changes, module):
    assert old in CELL
    before, after = (key_for(from_cell(cell, module)) for cell in (CELL, CELL.replace(old, new)))
    assert (before != after) == changes


def test_the_key_follows_an_estimators_settings_functions_and_closures():
    def pipeline(count=8, strength=1.0, function=np.abs):
        features = FunctionTransformer(lambda x: function(x[:, 0, :count]))
        return make_pipeline(features, LogisticRegression(C=strength))

    assert key_for(pipeline()) == key_for(pipeline().fit(np.eye(4)[:, None], [0, 1, 0, 1]))
    others = [pipeline(), pipeline(count=9), pipeline(strength=2.0), pipeline(function=np.square)]
    assert len({*map(key_for, others)}) == 4


@pytest.mark.parametrize(
    "imports",
    [
        {"top": "import helper", "inside": "", "width": "helper.WIDTH"},
        {"top": "from helper import WIDTH", "inside": "", "width": "WIDTH"},
        {"top": "", "inside": "from helper import WIDTH", "width": "WIDTH"},
    ],
    ids=["module", "value", "lazy"],
)
def test_what_trains_is_the_code_in_the_key_even_if_its_files_change(
    imports, home, monkeypatch, capsys
):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (home / "mine.py").write_text(MODEL.format(**imports), encoding="utf-8")
    (home / "helper.py").write_text("WIDTH = 2", encoding="utf-8")
    first = rl.evaluate("mine:Net", tones(), **BRIEF).table
    (home / "helper.py").write_text("WIDTH = 30", encoding="utf-8")

    if imports["inside"]:  # a new worker would read the new file; once is enough, as they are slow
        monkeypatch.setattr(workers, "place_for", workers.Machine)
        monkeypatch.setattr(workers, "Caller", type("NeverUsed", (), {}))
    second = rl.evaluate("mine:Net", tones(), **BRIEF | {"seeds": 2}).table
    assert n_new(capsys) == 1
    assert set(second["n_parameters"]) == set(first["n_parameters"])

    monkeypatch.undo()
    monkeypatch.setenv("ROTORLAB_HOME", str(home))
    monkeypatch.chdir(home)
    monkeypatch.syspath_prepend(home)
    importlib.reload(sys.modules["helper"])
    importlib.reload(sys.modules["mine"])
    third = rl.evaluate("mine:Net", tones(), **BRIEF).table
    assert third["n_parameters"][0] > 10 * first["n_parameters"][0]


def test_a_model_from_a_cell_reaches_a_worker_as_it_is():
    model = UsersModel(from_cell(CELL), {})
    assert pickle.loads(pickle.dumps(model))(1, 3, 1024).module.last.in_features == 4


@pytest.fixture
def edited(monkeypatch):
    """Edit a module of rotorlab, as a process that started afterwards would see it."""

    def edit(module, addition):
        name = f"rotorlab.{module}"
        monkeypatch.setitem(fingerprint.SOURCES, name, fingerprint.SOURCES[name] + addition)
        versions.version_of.cache_clear()

    yield edit
    versions.version_of.cache_clear()


@pytest.mark.parametrize(
    ("module", "changes"),
    [
        *((name, True) for name in ("models.baselines.wdcnn", "models.layers", "training.loop")),
        *((name, True) for name in ("training.arithmetic", "training.parallel.streams")),
        *((name, True) for name in ("training.parallel.graphs", "data.windows.splits")),
        ("data.simulator", True),
        *((name, False) for name in ("models.didam", "models.registry", "report.plots")),
        *((name, False) for name in ("config.schema", "errors", "training.parallel.workers")),
    ],
)
def test_the_key_follows_only_the_code_that_computes_the_run(module, changes, edited):
    run = small_run("wdcnn", dataset=rl.load("sim_gear"))
    before = key_of(run)
    edited(module, b'\n# a comment\n"""and a docstring"""\n')
    assert key_of(run) == before
    edited(module, b"WIDTH = 2\n")
    assert (key_of(run) != before) == changes


def test_rotorlabs_own_code_cannot_change_under_a_running_kernel(edited, monkeypatch):
    [job] = jobs.jobs_of({"": small_run()}).values()
    jobs.check_code(job)
    with monkeypatch.context() as patch:
        patch.setattr("rotorlab.data.windows.splits.TRAINING_SHARE", 0.5)
        with pytest.raises(RotorlabError, match="TRAINING_SHARE: it was replaced in memory"):
            rl.evaluate("wdcnn", tones(), **BRIEF)
    edited("models.baselines.wdcnn", b"WIDTH = 2\n")  # so the file differs from what was imported
    with pytest.raises(RotorlabError, match=r"wdcnn\.py: it was edited after Python started"):
        rl.evaluate("wdcnn", tones(), **BRIEF)
    with pytest.raises(RotorlabError, match="a worker has other rotorlab code"):
        jobs.check_code(job)
    assert not os.listdir()  # noqa: PTH208


def test_the_order_of_the_snrs_trains_nothing(capsys):
    keys = BRIEF | {"regimes": ["augmented"]}
    first = rl.evaluate("wdcnn", tones(), snr_db=[-20, "clean", 0], **keys).table
    second = rl.evaluate("wdcnn", tones(), snr_db=[0, "clean", -20], **keys).table
    assert n_new(capsys) == 0
    assert first.equals(second)
    assert first["snr_db"].tolist()[:2] == [-20, 0]
