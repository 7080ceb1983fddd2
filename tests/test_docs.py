"""The examples and figures in the docs."""

import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from ruamel.yaml import YAML
from support import REPOSITORY, edit, tones

from rotorlab.config.settings import (
    Bearings,
    Params,
    Questions,
    Robustness,
    RotorNetRecipe,
    Study,
    Windows,
)

PAGES = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*.md"))]


def examples(page, language):
    text = (REPOSITORY / "docs" / page).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, flags=re.DOTALL)


def insert(path, after, line):
    text = path.read_text(encoding="utf-8")
    assert after in text
    path.write_text(text.replace(after, after + line, 1), encoding="utf-8")


def test_the_examples_of_extending_and_of_the_library_run(project):
    package = shutil.copytree(REPOSITORY / "src", project / "src") / "rotorlab"
    model, reader = examples("extending.md", "python")
    model_line, data_line = examples("extending.md", "text")
    (package / "models/spectrum_mlp.py").write_text(model, encoding="utf-8")
    (package / "data/my_rig.py").write_text(reader, encoding="utf-8")
    insert(package / "models/registry.py", "MODELS = {\n", model_line)
    insert(package / "data/catalog.py", "from rotorlab.data import ", "my_rig, ")
    insert(package / "data/catalog.py", "known: dict[str, Source] = {\n", data_line)
    (project / "data/my_rig").mkdir(parents=True)
    for name, recording in zip(("healthy", "inner", "outer"), tones().recordings, strict=True):
        np.save(project / "data/my_rig" / name, recording.signal[0])
    study = {"datasets": ["my_rig"], "baselines": ["spectrum_mlp"], "snr_db": [4], "epochs": 25}
    edit(project, {f"profiles.tiny.didam.{key}": value for key, value in study.items()})
    edit(project, {"ablations.didam": YAML(typ="safe").load(*examples("extending.md", "yaml"))})

    [script] = examples("training.md", "python")
    environment = {**os.environ, "PYTHONPATH": str(project / "src")}
    subprocess.run([sys.executable, "-c", script], cwd=project, env=environment, check=True)
    table = pd.read_csv(project / "my_runs.csv").set_index(["model", "variant"])
    assert set(table.index) == {("didam", "full"), ("didam", "narrow"), ("spectrum_mlp", "full")}
    assert set(table["dataset"]) == {"my_rig"}
    assert table["accuracy"]["spectrum_mlp", "full"] > 0.9


def test_every_setting_is_described():
    text = (REPOSITORY / "docs/settings.md").read_text(encoding="utf-8")
    keys = {*Params.model_fields, *Study.model_fields, *Robustness.model_fields} - {"windows"}
    keys |= {*RotorNetRecipe.model_fields, *Questions.model_fields, *Bearings.model_fields}
    keys |= {f"windows.{key}" for key in Windows.model_fields}
    assert {key for key in keys if f"`{key}`" not in text} == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
