"""How long it takes from an edit to its result, in a copy of the project.

    python benchmarks/loop.py [pipeline] [library]

Each writes reports/benchmarks/loop_<name>.csv.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import command
import psutil

import rotorlab as rl
from rotorlab.config import Settings
from rotorlab.project import init


def pipeline(settings: Settings) -> Iterator[dict]:
    """`dvc repro` under `demo`, from an empty store."""
    with tempfile.TemporaryDirectory() as scratch:
        init(project := Path(scratch, "project"))
        shutil.copytree(settings.root / "src", project / "src")
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        variables = {"PATH": path, "ROTORLAB_HOME": scratch, "PYTHONPATH": str(project / "src")}
        edits = {
            "the whole demo": None,
            "nothing has changed": None,
            "a new ablation": ("params.yaml", "    both: {", "    narrow: {width: 8}\n    both: {"),
            "an edit of src": ("src/rotorlab/report/style.py", "scale=0.9", "scale=0.95"),
        }
        for name, edit in edits.items():
            if edit:
                text = (project / edit[0]).read_text("utf-8")
                assert edit[1] in text
                (project / edit[0]).write_text(text.replace(*edit[1:]), "utf-8", newline="\n")
            started, before = time.perf_counter(), len(list(project.glob("store/*")))
            repro = [sys.executable, "-m", "dvc", "repro"]
            subprocess.run(repro, cwd=project, env=os.environ | variables, check=True)
            seconds, after = time.perf_counter() - started, len(list(project.glob("store/*")))
            yield {"what": name, "seconds": round(seconds, 1), "runs_trained": after - before}


def library(_: Settings) -> Iterator[dict]:
    """`rl.evaluate` on `cwru` by its name, so with loading. The first call also imports torch."""
    small = {"windows": {"train": 40, "validation": 0, "test": 20}, "epochs": 3, "seeds": 1}
    published = {"study": rl.study("msdcan", "paper"), "datasets": "cwru", "reuse_published": True}
    calls = {
        "a small call, with imports": {"model": "wdcnn", "datasets": "cwru", **small},
        "another small call": {"model": "didam", "datasets": "cwru", **small},
        "the same, stored": {"model": "didam", "datasets": "cwru", **small},
        "MSDCAN's study, from the published runs": published,
    }
    rl.load("cwru")  # any download is not counted
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(
            published["study"].settings.download_folder / "cwru", f"{scratch}/data/cwru"
        )
        os.environ["ROTORLAB_HOME"], previous = scratch, Path.cwd()
        os.chdir(scratch)
        for name, keywords in calls.items():
            started = time.perf_counter()
            n_runs = rl.evaluate(**keywords).table["key"].nunique()
            seconds, n_workers = time.perf_counter() - started, len(psutil.Process().children())
            yield {
                "what": name,
                "seconds": round(seconds, 2),
                "runs": n_runs,
                "processes": n_workers,
            }
        os.chdir(previous)


if __name__ == "__main__":
    command.run(__doc__, "loop_", pipeline, library)
