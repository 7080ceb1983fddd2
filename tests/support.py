"""Small projects, data sets and runs for the tests."""

import pkgutil
import re
from pathlib import Path

import numpy as np
import torch
from ruamel.yaml import YAML

from rotorlab.data.recordings import Dataset, Recording
from rotorlab.data.windows.splits import Windowing
from rotorlab.data.windows.task import Task
from rotorlab.dsp.bearings import BEARING_6205
from rotorlab.models.registry import MODELS
from rotorlab.training.parallel.streams import train_together
from rotorlab.training.run import Recipe, Run

REPOSITORY = Path(__file__).parents[1]
CPU = torch.device("cpu")
TINY = {
    "didam": {
        "datasets": ["sim_gear"],
        "baselines": ["wdcnn"],
        "regimes": ["matched"],
        "snr_db": [-4, 4],
        "compare_snr_db": [4],
        "windows": {"train": 16, "validation": 4, "test": 8},
        "seeds": 1,
        "epochs": 2,
        "batch_size": 16,
        "rotornet": None,
    },
    "msdcan": {
        "datasets": ["sim_gear"],
        "baselines": ["svm"],
        "snr_db": ["clean"],
        "windows": {"train": 6, "test": 6},
        "seeds": 2,
        "epochs": 2,
        "rotornet": {"steps": 4, "batch_size": 8},
    },
    "mcvsattn": {
        "datasets": ["sim_sweep"],
        "baselines": ["cnn"],
        "windows": {"train": 10, "validation": 5, "test": 5},
        "seeds": 1,
        "epochs": 2,
        "rotornet": None,
    },
}
BEYOND = {
    "rotornet": {
        "datasets": ["sim_gear"],
        "snr_db": [4],
        "rotornet": {"steps": 4, "batch_size": 8},
    },
    "transfer": {
        "model": "wdcnn",
        "source": [{"dataset": "sim_speeds", "rpm": [1200]}],
        "target": ["sim_bearing"],
        "windows": {"train": 6, "test": 6},
        "seeds": 1,
        "steps": 2,
        "batch_size": 8,
        "experiments": dict.fromkeys(["simulated", "both", "ordernet_simulated", "ordernet_both"]),
    },
    "robustness": {
        "model": ["wdcnn", {"model": "rotornet", "recipe": ["rotornet", "standard"]}],
        "datasets": ["sim_gear"],
        "windows": {"train": 6, "validation": 0, "test": 4},
        "seeds": 1,
        "steps": 2,
        "batch_size": 8,
        "experiments": {
            "unseen_load": None,
            "unseen_speed": {"datasets": ["sim_speeds"]},
            "unseen_bearing": {
                "datasets": ["sim_bearing"],
                "windows": {"train": 4, "test": 2},
                "batch_size": 2,
                "seeds": 1,
                "baselines": {"envelope": {"seeds": 2}},
            },
        },
    },
}
# Keywords of `rl.evaluate` for a run of a fraction of a second.
BRIEF = {"windows": {"train": 12, "validation": 0, "test": 6}, "seeds": 1, "epochs": 3}


def make_project(folder):
    folder.mkdir(exist_ok=True)
    (folder / "params.yaml").write_bytes((REPOSITORY / "params.yaml").read_bytes())
    edit(folder, {"profiles.tiny": TINY | BEYOND, "profile": "tiny"})
    edit(folder, {"device": "cpu", "studies": ["didam"]})
    return folder


def edit(folder, changes):
    """Set dotted keys in a project's params.yaml."""
    yaml = YAML(typ="safe")
    yaml.sort_base_mapping_type_on_output = False
    params = yaml.load(folder / "params.yaml")
    for path, value in changes.items():
        *parents, key = path.split(".")
        section = params
        for parent in parents:
            section = section.setdefault(parent, {})
        section[key] = value
    yaml.dump(params, folder / "params.yaml")


def examples(page, language):
    """The fenced blocks of a Markdown file."""
    text = (REPOSITORY / page).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, flags=re.DOTALL)


def n_new(capsys):
    """How many runs the latest `evaluate` said were new."""
    return int(re.findall(r"(\d+) new", capsys.readouterr().err)[-1])


def build(name, n_channels, n_classes, n_samples, **options):
    return pkgutil.resolve_name(MODELS[name])(n_channels, n_classes, n_samples, **options)


def tones(n_channels=1, n_samples=30_000):
    """Three classes that any working model tells apart: a tone each, in mild noise."""
    rng = np.random.default_rng(0)
    recordings = []
    for hz in (300, 1100, 2300):
        tone = np.sin(2 * np.pi * hz * np.arange(n_samples) / 12_000)
        signal = tone + 0.3 * rng.standard_normal((n_channels, n_samples))
        recordings.append(
            Recording(
                f"{hz}.mat", f"{hz} Hz", signal.astype(np.float32), 30.0, bearing=BEARING_6205
            )
        )
    return Dataset("tones", 12_000, tuple(recordings), simulated=True)


def write_manifest(folder, labels=("low", "middle", "high")):
    folder.mkdir(exist_ok=True)
    for index, recording in enumerate(tones().recordings):
        np.save(folder / f"{index}.npy", recording.signal[0])
    rows = [f"{index}.npy,{label},12000\n" for index, label in enumerate(labels)]
    (folder / "manifest.csv").write_text("".join(["file,label,rate_hz\n", *rows]), encoding="utf-8")
    return folder / "manifest.csv"


OWN_RECIPE = {"anneal": True, "muon": True, "crops": True, "surrogates": True}


def small_run(model="wdcnn", regime="matched", seed=0, options=None, dataset=None, **recipe):
    snr_db = {"matched": (0.0,), "clean": (), "augmented": (-3.0, 3.0)}[regime]
    task = Task(dataset or tones(), Windowing(1024, 14, 4, 10), regime, snr_db, seed)
    recipe = Recipe(**{"epochs": 3, "batch_size": 16, "learning_rate": 1e-3, **recipe})
    return Run(task, MODELS.get(model, model), options or {}, recipe, (0.0,))


def train_all(runs, device=CPU, at_once=1):
    """The outcomes, or the errors, in the order of `runs`."""
    keyed = {str(index): run for index, run in enumerate(runs)}
    finished = dict(train_together(keyed, device, at_once, lambda *_: None))
    return [finished[key] for key in keyed]


def assert_same(first, second):
    assert first.scores == second.scores
    assert first.arrays.keys() == second.arrays.keys()
    for name, array in first.arrays.items():
        np.testing.assert_array_equal(array, second.arrays[name], err_msg=name)
