"""What users wrote and stored with rotorlab 0.1 keeps working."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from ruamel.yaml import YAML
from support import REPOSITORY, TINY, edit, examples, n_new, tones, write_manifest

import rotorlab as rl
from rotorlab import cli
from rotorlab.config import load_settings
from rotorlab.training import plan
from rotorlab.training.store.keys import Keys

RELEASED = REPOSITORY / "tests" / "released"
# The project whose runs store.zip has.
STORED = {
    "profile": "tiny",
    "device": "cpu",
    "studies": ["didam"],
    "manifests": {"rig": "rig/manifest.csv"},
    "ablations.didam": {"narrow": {"width": 8}},
    "profiles.tiny.didam": TINY["didam"]
    | {"datasets": ["sim_gear", "rig"], "regimes": ["augmented"], "snr_db": ["clean", 4, -4]}
    | {"windows": {"train": 16, "validation": 4, "test": 2}},
}


@pytest.fixture
def released(tmp_path, monkeypatch):
    shutil.copyfile(RELEASED / "params.yaml", tmp_path / "params.yaml")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("profile", ["demo", "quick", "paper"])
def test_its_params_plan_the_same_runs_as_todays(profile, released, request):
    if profile != "demo":
        request.getfixturevalue("mirror")

    def runs(root):
        settings, keys = replace(load_settings(profile, root), root=released), Keys()
        plan.check(settings)
        names = [name for name in settings.study_names if name != "transfer"]  # it is newer
        planned = plan.runs_of(*map(settings.study, names))
        return {(p.study, p.model, p.variant, p.fold, keys(p.run)) for p in planned}

    assert runs(released) == runs(REPOSITORY)


@pytest.mark.parametrize("place", ["store", "archive"])
def test_its_stored_runs_are_found_under_the_new_keys(place, released, capsys):
    edit(released, STORED | {"reuse_published": place == "archive"})
    write_manifest(released / "rig")
    if place == "store":
        shutil.unpack_archive(RELEASED / "store.zip", released / "store")
    else:
        (released / "reports/paper/runs").mkdir(parents=True)
        shutil.copy(RELEASED / "store.zip", released / "reports/paper/runs")
    expected = pd.read_csv(RELEASED / "runs.csv").drop_duplicates()
    for snrs in (["clean", 4, -4], [-4, 4, "clean"]):
        table = rl.evaluate(study="didam", snr_db=snrs).table
        assert n_new(capsys) == 0
        both = table.merge(expected, on=["dataset", "model", "variant", "snr_db"])
        assert len(both) == len(table) == len(expected)
        assert both["auroc_x"].tolist() == both["auroc_y"].tolist()

    data = rl.load("sim_gear")
    for changed in (data, replace(data, recordings=data.recordings[::-1])):
        rl.evaluate("didam", changed, study="didam", dry_run=True)
        assert n_new(capsys) == (0 if changed is data else 3)
    data.recordings[0].signal[0, 0] += 1
    assert len(rl.evaluate("didam", data, study="didam", dry_run=True).left_out) == 3


def insert(path, after, line):
    text = path.read_text(encoding="utf-8")
    assert after in text
    path.write_text(text.replace(after, after + line, 1), encoding="utf-8")


def test_the_examples_in_its_docs_run_and_a_model_added_their_way_keeps_its_runs(released):
    package = shutil.copytree(REPOSITORY / "src", released / "src") / "rotorlab"
    model, reader, script = examples("tests/released/examples.md", "python")
    model_line, data_line = examples("tests/released/examples.md", "text")
    (package / "models/spectrum_mlp.py").write_text(model, encoding="utf-8")
    (package / "data/my_rig.py").write_text(reader, encoding="utf-8")
    insert(package / "models/registry.py", "MODELS = {\n", model_line)
    insert(package / "data/catalog.py", "from rotorlab.data import ", "my_rig, ")
    insert(package / "data/catalog.py", "known: dict[str, Source] = {\n", data_line)
    (released / "data/my_rig").mkdir(parents=True)
    for name, recording in zip(("healthy", "inner", "outer"), tones().recordings, strict=True):
        np.save(released / "data/my_rig" / name, recording.signal[0])
    study = {"datasets": ["my_rig"], "baselines": ["spectrum_mlp"], "snr_db": [4], "epochs": 25}
    ablations = YAML(typ="safe").load(*examples("tests/released/examples.md", "yaml"))
    edit(released, {"profile": "tiny", "profiles.tiny.didam": TINY["didam"] | study})
    edit(released, {"ablations.didam": ablations, "device": "cpu"})
    shutil.unpack_archive(RELEASED / "store.zip", released / "store")

    environment = {**os.environ, "PYTHONPATH": str(released / "src")}
    done = subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, text=True
    )
    assert "Runs: 1 stored, 2 new" in done.stderr, done.stderr  # store.zip has spectrum_mlp's
    table = pd.read_csv(released / "my_runs.csv").set_index(["model", "variant"])
    assert set(table.index) == {("didam", "full"), ("didam", "narrow"), ("spectrum_mlp", "full")}
    assert set(table["dataset"]) == {"my_rig"}
    assert table["accuracy"]["spectrum_mlp", "full"] > 0.9


def test_its_projects_are_told_how_to_upgrade_and_lose_nothing(released):
    (released / "notebooks").mkdir()
    files = [
        "dvc.yaml",
        "notebooks/04_ablations.ipynb",
        "notebooks/07_summary.ipynb",
        "notebooks/mine.ipynb",
    ]
    for name in files:
        (released / name).write_text(name, "utf-8")
    old_stage = [sys.executable, "-m", "rotorlab.stage", "download", "demo"]
    assert (
        "rotorlab init --upgrade"
        in subprocess.run(old_stage, capture_output=True, text=True).stderr
    )
    assert cli.main(["init", "--upgrade", "."]) == 0
    kept = {path.read_text("utf-8") for path in released.glob("before_upgrade_*/*")}
    assert (kept, (released / files[-1]).read_text("utf-8")) == (set(files[:-1]), files[-1])
    assert (released / "dvc.yaml").read_bytes() == (REPOSITORY / "dvc.yaml").read_bytes()
    assert (released / "params.yaml").read_bytes() == (RELEASED / "params.yaml").read_bytes()
