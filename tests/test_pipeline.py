"""`dvc repro` and nbval, in copies of the repository with a tiny profile."""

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
from support import BEYOND, REPOSITORY, TINY, edit, examples, make_project, write_manifest

from rotorlab import watch
from rotorlab.config import load_settings
from rotorlab.errors import one_line

ENVIRONMENT = {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])}
REPRO = [sys.executable, "-m", "dvc", "repro"]
ALWAYS = ("inputs", "publish")


def clone(folder):
    make_project(folder)
    for name in ("src", "notebooks"):
        shutil.copytree(REPOSITORY / name, folder / name)
    (folder / ".dvc").mkdir()
    for name in ("dvc.yaml", ".dvcignore", ".gitignore", ".dvc/config", ".dvc/.gitignore"):
        shutil.copy(REPOSITORY / name, folder / name)
    subprocess.run(["git", "init", "--quiet"], cwd=folder, check=True)
    return folder


def run(command, folder, succeeds=True, **variables):
    variables = os.environ | ENVIRONMENT | {"ROTORLAB_HOME": str(folder.parent)} | variables
    done = subprocess.run(
        command, cwd=folder, env=variables, capture_output=True, encoding="utf-8", timeout=900
    )
    assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
    return done.stdout + done.stderr


def stages_run(output):
    """Apart from the two that always run. A page's stage goes by its study."""
    names = re.findall(r"Running stage '(\w+)@\w+(?:-(\w+))?'", output)
    return [study or name for name, study in names if name not in ALWAYS]


def entries(folder):
    return {path.name: path.stat().st_mtime_ns for path in folder.glob("store/*.npz")}


def scores(path):
    return pd.read_csv(path).drop(columns="train_seconds")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """Under the name `paper`, whose report is the one to protect."""
    folder = clone(tmp_path_factory.mktemp("pipeline") / "mon prôjet")
    edit(folder, {"profile": "paper", "profiles.paper": TINY | BEYOND})
    assert {"recordings", "didam", "report"} <= {*stages_run(run(REPRO, folder))}
    return folder


@pytest.mark.xdist_group("pipeline")
class TestFinishedPipeline:
    def test_a_second_repro_runs_no_notebook(self, finished):
        assert stages_run(run(REPRO, finished)) == []

    def test_the_report_is_whole_offline_and_labelled(self, finished):
        report = finished / "reports" / "paper"
        pages = list(report.rglob("*.html"))
        assert {page.stem for page in pages} == {"index", "recordings", "didam"}
        for page in pages:
            html = page.read_text(encoding="utf-8")
            assert "<script" not in html
            assert str(finished) not in html
            for link in re.findall(r'(?:src|href)="([^"]*)"', html):
                assert f'id="{link[1:]}"' in html or (page.parent / link).exists(), link
        assert "<math" in (report / "studies" / "didam.html").read_text(encoding="utf-8")
        assert "sim_gear (simulated)" in (report / "README.md").read_text(encoding="utf-8")
        table = pd.read_csv(report / "runs.csv", dtype=str)
        assert (set(table["simulated"]), set(table["mode"])) == ({"true"}, {"cpu"})
        assert set(table["model"]) == {"didam", "wdcnn"}
        assert set(table["variant"]) == {"full", "neither", "attention_only", "nalf_only", "both"}
        metrics = json.loads((finished / "metrics/paper.json").read_bytes())
        assert "didam/sim_gear/wdcnn/full/matched/4 dB" in metrics

    def test_a_killed_repro_keeps_its_runs_and_ends_with_the_same_scores(self, finished, tmp_path):
        folder = clone(tmp_path / "project")
        train = [*REPRO, "study@tiny-didam"]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = psutil.Popen(train, cwd=folder, env=os.environ | ENVIRONMENT, **quiet)
        while not entries(folder):
            assert process.poll() is None
            time.sleep(0.005)
        # DVC goes first. If it saw its child die, it might be killed while it rewrites its locks.
        for victim in [process, *process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                victim.kill()
        process.wait()
        kept = entries(folder)

        assert stages_run(run(train, folder)) == ["didam"]
        assert kept.items() < entries(folder).items()
        ours, theirs = folder / "build/tiny/pages", finished / "build/paper/pages"
        pd.testing.assert_frame_equal(*(scores(f / "didam/runs.csv") for f in (ours, theirs)))

    def test_a_new_ablation_trains_only_its_own_run(self, finished):
        before = entries(finished)
        edit(finished, {"ablations.didam.narrow": {"width": 4}})
        assert stages_run(run(REPRO, finished)) == ["didam", "report"]
        assert before.items() < entries(finished).items()
        assert len(entries(finished)) == len(before) + 1
        assert "narrow" in set(scores(finished / "reports/paper/runs.csv")["variant"])

    def test_a_report_with_fewer_runs_leaves_the_published_one_alone(self, finished):
        """And one with no run at all of a study says so. An edit of a figure trains nothing."""
        published, trained = contents(finished / "reports/paper"), entries(finished)
        figure = "figures/didam_sim_gear_confusion_per_snr.png"
        code = finished / "src/rotorlab/report/plots.py"
        code.write_bytes(code.read_bytes().replace(b'"Blues"', b'"Greens"'))
        changes = {"studies": ["didam", "msdcan"], "train_missing": False, "reuse_published": True}
        edit(finished, changes | {"ablations.didam": {}})
        shutil.rmtree(finished / "store")

        assert "The report is reports/paper.local/index.html" in run(REPRO, finished)
        assert (contents(finished / "reports/paper"), entries(finished)) == (published, {})
        local = finished / "reports/paper.local"
        assert (local / figure).read_bytes() != published[finished / "reports/paper" / figure]
        assert scores(local / "runs.csv")["key"].nunique() == 3 < len(trained)
        assert set(pd.read_csv(local / "left_out.csv")["study"]) == {"msdcan"}
        assert "runs have not been trained" in (local / "studies/msdcan.md").read_text("utf-8")


def test_a_mistake_in_params_stops_the_first_stage_with_one_line(tmp_path):
    folder = clone(tmp_path / "project")
    edit(folder, {"profile": "tinny"})
    output = run(REPRO, folder, succeeds=False)
    assert "error: params.yaml: profile: unknown profile 'tinny'; did you mean 'tiny'?" in output
    assert "Traceback" not in output
    assert stages_run(output) == []


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("import os; os._exit(9)", "notebooks/didam.ipynb: its kernel was killed"),
        ("raise OSError(28, 'No space left on device')", "[Errno 28] No space left on device"),
    ],
)
def test_a_killed_kernel_or_a_full_disk_is_one_line(code, message, project):
    cell = {"cell_type": "code", "id": "a", "metadata": {"tags": ["parameters"]}, "source": code}
    notebook = json.loads((REPOSITORY / "notebooks/any_study.ipynb").read_bytes())
    notebook["cells"] = [cell | {"outputs": [], "execution_count": None}]
    (project / "notebooks").mkdir()
    (project / "notebooks/didam.ipynb").write_text(json.dumps(notebook), "utf-8")
    command = [sys.executable, "-m", "rotorlab.stage", "page", "tiny", "didam"]
    [line] = run(command, project, succeeds=False).splitlines()
    assert line.startswith(f"error: {message}")


def test_an_interruption_is_one_line(capsys):
    def interrupted():
        raise KeyboardInterrupt

    assert one_line(interrupted) == 130
    assert capsys.readouterr().err == "error: interrupted\n"


def test_a_page_depends_on_recordings_placed_by_hand_and_on_a_models_helpers(project):
    shutil.copytree(REPOSITORY / "notebooks", project / "notebooks")
    files = [project / f"data/xjtu/20Hz/spurgear{depth:02d}.txt" for depth in (0, 2, 6, 10, 14)]
    files += [project / "lab" / name for name in ("net.py", "parts/helper.py", "unused.py")]
    for path in files:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("0\n", "utf-8")
    files[5].write_text("def Net(*shape):\n    from .parts import helper\n", "utf-8")
    mine = {"model": "lab.net:Net", "datasets": ["xjtu"]}
    edit(project, {"mine": mine, "studies": ["didam", "mine"]})

    def inputs():
        watch.write_inputs(load_settings(root=project))
        return {p.stem: p.read_bytes() for p in (project / "build/tiny/inputs").iterdir()}

    before = inputs()
    for index, pages in {1: {"mine", "recordings"}, 6: {"mine"}, 7: set()}.items():
        files[index].write_text("1\n", "utf-8")
        after = inputs()
        assert {name for name in after if after[name] != before[name]} == pages
        before = after


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The environment of a user who has the wheel, and no checkout."""
    folder = tmp_path_factory.mktemp("wheel")
    run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], REPOSITORY)
    shutil.unpack_archive(next(folder.glob("*.whl")), folder / "site", "zip")
    assert (folder / "site/rotorlab/published/didam.zip").is_file()
    return {"PYTHONPATH": str(folder / "site")}


@pytest.mark.xdist_group("wheel")
def test_a_new_project_runs_a_study_of_its_own_on_its_own_recordings(installed, tmp_path):
    folder = tmp_path / "mon prôjet"
    run([sys.executable, "-m", "rotorlab", "init", folder], tmp_path, **installed)
    assert (folder / "params.yaml").read_bytes() == (REPOSITORY / "params.yaml").read_bytes()
    (folder / "my_model.py").write_text(examples("docs/extending.md", "python")[0], "utf-8")
    edit(folder, YAML(typ="safe").load(examples("docs/extending.md", "yaml")[0]))
    manifest = write_manifest(tmp_path / "rig", ["<b>", "=1+1", "`a` $^_$ [x](y)"])
    edit(folder, {"manifests": {"rig": str(manifest)}, "my_study.datasets": ["rig"]})
    edit(folder, {"my_study.epochs": 2, "my_study.seeds": 2, "device": "cpu"})

    assert {"my_study", "report"} <= {*stages_run(run(REPRO, folder, **installed))}
    table = scores(folder / "reports/demo/runs.csv")
    assert table.groupby(["model", "variant", "windows.train"]).size().tolist() == [2] * 12
    pages = {p.stem: p.read_text("utf-8") for p in folder.glob("reports/demo/**/*.html")}
    assert 'href="studies/my_study.html"' in pages["index"]
    assert pages["index"].count("<td>my_study</td>") == 3  # a row for each point of the sweep
    assert "&lt;b&gt;" in pages["recordings"]
    assert not any("<b>" in page or 'href="y"' in page for page in pages.values())
    assert not any(",=1+1" in path.read_text("utf-8") for path in folder.glob("build/**/*.csv"))

    before = entries(folder)
    np.save(manifest.parent / "0.npy", -np.load(manifest.parent / "0.npy"))
    run([*REPRO, "study@demo-my_study"], folder, **installed)
    assert len(entries(folder)) == 2 * len(before)


@pytest.mark.xdist_group("wheel")
def test_the_readmes_examples_run_from_the_wheel(installed, mirror, tmp_path):
    (tmp_path / "empty").mkdir()
    script = "\n".join(examples("README.md", "python")).replace("seeds=3", "seeds=1")
    output = run(
        [sys.executable, "-c", script.replace("epochs=20", "epochs=1")],
        tmp_path / "empty",
        **installed,
    )
    assert all(name in output for name in ("mine", "forest", "wdcnn", "didam"))
    assert re.findall(r"(\d+) stored, (\d+) new", output)[-1] == ("10", "1")


NBVAL = [
    sys.executable,
    "-m",
    "pytest",
    "--nbval-lax",
    "--nbval-current-env",
    "-p",
    "no:cacheprovider",
]


@pytest.mark.xdist_group("wheel")
def test_the_tutorials_need_only_the_installed_package(installed, tmp_path):
    (tmp_path / "empty").mkdir()
    names = ("00_quickstart.ipynb", "your_recordings.ipynb")
    copies = [shutil.copy(REPOSITORY / "notebooks" / name, tmp_path / "empty") for name in names]
    run([*NBVAL, *copies], tmp_path / "empty", **installed)


@pytest.mark.xdist_group("notebooks")
@pytest.mark.parametrize("train", [True, False], ids=["trained", "nothing stored"])
def test_every_study_runs_as_it_is_opened_and_writes_none_of_dvcs_outputs(train, tmp_path):
    folder = clone(tmp_path / "project")
    edit(folder, {"studies": list(TINY), "train_missing": train})
    run([*NBVAL, *sorted(folder.glob("notebooks/0[1-7]*")), "notebooks/any_study.ipynb"], folder)
    assert not any((folder / name).exists() for name in ("build", "reports", "metrics"))
    assert bool(entries(folder)) == train
