"""`dvc repro` and nbval, in a copy of the repository with a tiny profile."""

import ast
import json
import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
from ruamel.yaml import YAML
from support import REPOSITORY, TINY, edit, make_project, write_manifest

from rotorlab import fingerprint
from rotorlab.stage import NOTEBOOKS

STAGES = YAML(typ="safe").load(REPOSITORY / "dvc.yaml")["stages"]
PAPER_STAGES = [stage for stage in STAGES if stage != "manifest"]
ENVIRONMENT = {
    **os.environ,
    "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
}
REPRO = [sys.executable, "-m", "dvc", "repro"]


def clone(folder):
    make_project(folder)
    for name in ("src", "notebooks", "manifests"):
        shutil.copytree(REPOSITORY / name, folder / name)
    (folder / ".dvc").mkdir()
    for name in ("dvc.yaml", ".dvcignore", ".gitignore", ".dvc/config", ".dvc/.gitignore"):
        shutil.copy(REPOSITORY / name, folder / name)
    subprocess.run(["git", "init", "--quiet"], cwd=folder, check=True)
    return folder


def run(command, folder, succeeds=True, **variables):
    done = subprocess.run(
        command,
        cwd=folder,
        env=ENVIRONMENT | variables,
        capture_output=True,
        encoding="utf-8",
        timeout=900,
    )
    assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
    return done.stdout + done.stderr


def stages_run(output):
    return re.findall(r"Running stage '(\w+)@", output)


def entries(folder):
    return {path.name: path.stat().st_mtime_ns for path in folder.glob("store/*.npz")}


def scores(path):
    return pd.read_csv(path).drop(columns="train_seconds")


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = clone(tmp_path_factory.mktemp("pipeline") / "mon prôjet")
    assert stages_run(run(REPRO, folder)) == PAPER_STAGES
    return folder


@pytest.mark.xdist_group("pipeline")
class TestFinishedPipeline:
    def test_a_second_repro_does_nothing(self, finished):
        assert stages_run(run(REPRO, finished)) == []

    def test_the_report_is_whole_offline_and_labelled(self, finished):
        report = finished / "reports" / "tiny"
        pages = list(report.rglob("*.html"))
        assert len(pages) == 2 + 6  # the front page and the study's, and the notebooks
        for page in pages:
            html = page.read_text(encoding="utf-8")
            assert "<script" not in html
            assert str(finished) not in html
            for link in re.findall(r'(?:src|href)="(?!data:|#)([^"]*)"', html):
                assert (page.parent / link).exists(), link
        assert "<math" in (report / "notebooks" / "didam_train.html").read_text(encoding="utf-8")
        assert "sim_gear (simulated)" in (report / "README.md").read_text(encoding="utf-8")
        table = pd.read_csv(report / "runs.csv", dtype=str)
        assert set(table["simulated"]) == {"true"}
        assert set(table["model"]) == {"didam", "wdcnn"}
        assert set(table["variant"]) == {"full", "neither", "attention_only", "nalf_only", "both"}

    def test_a_killed_repro_keeps_its_runs_and_ends_with_the_same_scores(self, finished, tmp_path):
        folder = clone(tmp_path)
        train = [*REPRO, "train@tiny-didam"]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        # On one core the runs finish one by one, so the kill falls between them.
        process = psutil.Popen(
            train, cwd=folder, env={**ENVIRONMENT, "LOKY_MAX_CPU_COUNT": "1"}, **quiet
        )
        while not entries(folder):
            assert process.poll() is None
            time.sleep(0.005)
        # DVC goes first. If it saw its child die, it might be killed while it rewrites its locks.
        for victim in [process, *process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                victim.kill()
        process.wait()
        kept = entries(folder)

        assert stages_run(run(train, folder)) == ["train"]
        assert kept.items() < entries(folder).items()
        path = "build/tiny/train/didam/runs.csv"
        pd.testing.assert_frame_equal(scores(folder / path), scores(finished / path))

    def test_a_new_ablation_trains_only_its_own_run(self, finished):
        before = entries(finished)
        edit(finished, {"ablations.didam.narrow": {"width": 4}})
        stages = ["download", "ablations", "robustness", "figures", "summary"]
        assert stages_run(run(REPRO, finished)) == stages
        assert before.items() < entries(finished).items()
        assert len(entries(finished)) == len(before) + 1
        assert "narrow" in set(scores(finished / "reports/tiny/runs.csv")["variant"])

    def test_editing_a_figure_trains_nothing(self, finished):
        before = entries(finished)
        figure = finished / "reports/tiny/figures/didam_sim_gear_confusion_per_snr.png"
        old = figure.read_bytes()
        code = finished / "src/rotorlab/report/classes.py"
        code.write_bytes(code.read_bytes().replace(b'"Blues"', b'"Greens"'))
        assert stages_run(run(REPRO, finished)) == ["figures", "summary"]
        assert entries(finished) == before
        assert figure.read_bytes() != old


def test_git_ignores_the_demos_report_but_for_what_dvc_metrics_diff_reads(tmp_path):
    paths = ["reports/demo/index.html", "reports/demo/metrics.json"]
    assert run(["git", "check-ignore", *paths], clone(tmp_path)).split() == paths[:1]


def test_a_mistake_in_params_stops_the_first_stage_with_one_line(tmp_path):
    folder = clone(tmp_path)
    edit(folder, {"profile": "tinny"})
    output = run(REPRO, folder, succeeds=False)
    assert "error: params.yaml: profile: unknown profile 'tinny'; did you mean 'tiny'?" in output
    assert "Traceback" not in output
    assert stages_run(output) == ["download"]


@pytest.mark.xdist_group("nbval")
def test_a_new_project_from_the_wheel_runs_a_manifest_and_notices_a_changed_file(tmp_path):
    run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], REPOSITORY)
    shutil.unpack_archive(next(tmp_path.glob("*.whl")), tmp_path / "site", "zip")
    installed, folder = {"PYTHONPATH": str(tmp_path / "site")}, tmp_path / "mon prôjet"
    assert (tmp_path / "site/rotorlab/starter/dvc.yaml").is_file()
    run([sys.executable, "-m", "rotorlab", "init", folder], tmp_path, **installed)
    assert (folder / "params.yaml").read_bytes() == (REPOSITORY / "params.yaml").read_bytes()
    make_project(folder)
    labels = ["<b>", "=1+1", "`a` $^_$ [x](y)"]
    manifest = write_manifest(tmp_path / "rig", labels)
    edit(folder, {"manifests": {"rig": str(manifest)}, "ablations.didam": {"narrow": {"width": 4}}})
    edit(folder, {"profiles.tiny.didam.datasets": ["rig"], "profiles.tiny.didam.snr_db": [4]})

    assert stages_run(run(REPRO, folder, **installed)) == ["manifest", *PAPER_STAGES]
    assert set(scores(folder / "reports/tiny/runs.csv")["dataset"]) == {"rig"}
    pages = "".join(page.read_text("utf-8") for page in folder.glob("reports/tiny/**/*.html"))
    assert "&lt;b&gt;" in pages
    assert "<b>" not in pages
    assert 'href="y"' not in pages
    assert not any(",=1+1" in path.read_text("utf-8") for path in folder.glob("build/**/*.csv"))
    assert stages_run(run(REPRO, folder, **installed)) == ["manifest"]
    before = entries(folder)
    np.save(manifest.parent / "0.npy", -np.load(manifest.parent / "0.npy"))
    run([*REPRO, "train@tiny-didam"], folder, **installed)
    assert len(entries(folder)) == len(before) + 2


@pytest.mark.xdist_group("nbval")
def test_nbval_runs_every_notebook_as_it_is_opened(tmp_path):
    folder = clone(tmp_path)
    edit(folder, {"studies": list(TINY)})
    for study in TINY.keys() - {"didam"}:  # the summary needs them, and the notebook opens on didam
        run([sys.executable, "-m", "rotorlab.stage", "ablations", "tiny", study], folder)
    nbval = [sys.executable, "-m", "pytest", "--nbval-lax", "--nbval-current-env"]
    edit(folder, {"profiles.tiny.didam.rotornet": {"steps": 4, "batch_size": 8}})
    notebooks = sorted(folder.glob("notebooks/*.ipynb"))
    run([*nbval, *notebooks], folder)
    assert set(scores(folder / "reports/tiny/runs.csv")["study"]) == {*TINY, "robustness"}
    pages = {
        p.stem: p.read_text(encoding="utf-8") for p in folder.glob("reports/tiny/studies/*.md")
    }
    assert pages.keys() == {*TINY, "rotornet", "robustness"}
    assert len(re.findall(r"figures/robustness_\w+\.png", pages["robustness"])) == 6
    assert "at equal budget it" in pages["rotornet"]


@pytest.mark.parametrize("stage", NOTEBOOKS)
def test_a_stage_depends_on_the_code_that_it_imports(stage):
    modules = {"rotorlab.stage"}
    for path in REPOSITORY.glob(f"notebooks/{NOTEBOOKS[stage].format(study='*')}.ipynb"):
        cells = json.loads(path.read_bytes())["cells"]
        code = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
        modules.update(fingerprint.imports_in(ast.parse(code)))
    files = {fingerprint.source_of(module) for module in fingerprint.imported_by(modules)}
    deps = [REPOSITORY / dep for dep in STAGES[stage]["deps"] if dep.startswith("src/")]
    assert [file for file in files if not any(map(file.is_relative_to, deps))] == []
    unused = [dep for dep in deps if not any(file.is_relative_to(dep) for file in files)]
    assert [dep.name for dep in unused if dep.suffix not in (".css", ".csv")] == []
