import shutil
from dataclasses import replace

import numpy as np
import pytest
from support import assert_same, edit, small_run, tones

from rotorlab import fingerprint
from rotorlab.config.settings import load_settings
from rotorlab.errors import RotorlabError
from rotorlab.training import engine, plan
from rotorlab.training.run import Outcome
from rotorlab.training.store import entries as store
from rotorlab.training.store.entries import Store, key_of

OUTCOME = Outcome([{"accuracy": 0.5}], {"device": "cpu"}, {"0/confusion": np.eye(2)})


def test_an_entry_comes_back_whole_or_not_at_all(tmp_path):
    runs = Store(tmp_path / "store")
    assert runs.get("k") is None
    runs.put("k", small_run(), OUTCOME)
    assert_same(runs.get("k"), OUTCOME)
    [path] = runs.folder.iterdir()
    for length in (300, 0):
        path.write_bytes(path.read_bytes()[:length])
        assert runs.get("k") is None


def test_a_failed_write_keeps_the_old_entry_and_nothing_is_pickled(tmp_path):
    runs = Store(tmp_path)
    runs.put("k", small_run(), OUTCOME)
    with pytest.raises(ValueError, match="allow_pickle"):
        runs.put("k", small_run(), replace(OUTCOME, arrays={"x": np.array([object()])}))
    assert [path.name for path in tmp_path.iterdir()] == ["k.npz"]
    assert_same(runs.get("k"), OUTCOME)


def test_an_entry_of_a_later_format_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(store, "FORMAT", store.FORMAT + 1)
        Store(tmp_path).put("k", small_run(), OUTCOME)
    with pytest.raises(RotorlabError, match=r"k\.npz: written by a newer rotorlab"):
        Store(tmp_path).get("k")


def test_the_key_follows_settings_and_data():
    others = [
        small_run(seed=1),
        small_run(epochs=9),
        small_run(regime="clean"),
        small_run(options={"width": 1}),
        small_run(model="didam"),
        small_run(dataset=replace(tones(), checksum="other")),
        replace(small_run(), test_snr_db=(1.0,)),
    ]
    assert key_of(small_run()) == key_of(small_run())
    assert len({key_of(run) for run in [small_run(), *others]}) == 1 + len(others)


@pytest.mark.parametrize(
    ("file", "addition", "changes"),
    [
        ("models/wdcnn.py", "WIDTH = 2", True),
        ("models/layers.py", "WIDTH = 2", True),
        ("training/loop.py", "WIDTH = 2", True),
        ("data/noise.py", "WIDTH = 2", True),
        ("models/wdcnn.py", '# a comment\n"""and a docstring"""', False),
        ("models/didam.py", "WIDTH = 2", False),
        ("models/registry.py", "WIDTH = 2", False),
        ("training/graphs.py", "WIDTH = 2", False),
        ("report/scores.py", "WIDTH = 2", False),
        ("config.py", "WIDTH = 2", False),
        ("errors.py", "WIDTH = 2", False),
    ],
)
def test_the_key_follows_only_the_code_that_computes_the_run(
    file, addition, changes, tmp_path, monkeypatch
):
    before = key_of(small_run("wdcnn"))
    copy = shutil.copytree(fingerprint.PACKAGE, tmp_path / "rotorlab")
    with (copy / file).open("a", encoding="utf-8") as source:
        source.write(f"\n{addition}\n")
    monkeypatch.setattr(fingerprint, "PACKAGE", copy)
    assert (key_of(small_run("wdcnn")) != before) == changes


def test_a_study_expands_to_its_runs(project):
    edit(project, {"profiles.tiny.didam.regimes": ["matched", "augmented"]})
    edit(project, {"profiles.tiny.didam.seeds": 2})
    settings = load_settings(root=project)
    planned = plan.study_runs(settings, "didam")
    assert [(p.model, p.run.task.regime, p.run.test_snr_db) for p in planned[::2]] == [
        ("didam", "matched", (-4,)),
        ("didam", "matched", (4,)),
        ("didam", "augmented", (-4, 4)),
        ("wdcnn", "matched", (4,)),
    ]
    assert [p.run.task.seed for p in planned] == [0, 1] * 4
    keys = {p.variant: key_of(p.run) for p in plan.ablation_runs(settings, "didam")[::2]}
    assert keys["both"] == keys["full"] == key_of(planned[2].run)
    assert len(set(keys.values())) == 4


def test_a_failed_run_is_named_and_the_others_are_kept(project):
    settings = load_settings(root=project)
    good = plan.Planned("didam", "wdcnn", "full", small_run())
    bad = plan.Planned("didam", "didam", "broken", small_run("didam", learning_rate=1e30))
    with pytest.raises(
        RotorlabError, match=r"didam \(broken\) on tones, .*seed 0: the loss is not"
    ):
        engine.execute([bad, good], settings)
    assert [path.stem for path in settings.store_folder.iterdir()] == [key_of(good.run)]
