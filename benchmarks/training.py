"""Train the same runs three ways, and time each: plain PyTorch, tuned PyTorch and rotorlab.

    python benchmarks/training.py [--models wdcnn didam] [--steps 100] [--runs 4]
    python benchmarks/training.py --accuracy

Each model's list of runs is timed in a new process, from its start to its last score.
"""

import argparse
import math
import os
import pickle
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from rotorlab.data import simulator, sources
from rotorlab.data.public import cwru
from rotorlab.data.recordings import Dataset
from rotorlab.data.windows.splits import Windowing
from rotorlab.data.windows.task import Task
from rotorlab.errors import RotorlabError
from rotorlab.models.cost import cost_of_a_window
from rotorlab.models.registry import MODELS
from rotorlab.training.arithmetic import has_bf16
from rotorlab.training.loop import Trainer
from rotorlab.training.parallel import hardware
from rotorlab.training.run import Recipe, Run

ROOT = Path(__file__).parents[1]
STUDY_OF = {
    **dict.fromkeys(("didam", "wdcnn", "mcnn_lstm", "amfcn", "mel_cnn"), "didam"),
    **dict.fromkeys(("drsn", "idrsn", "rddan", "rotornet"), "didam"),
    **dict.fromkeys(("msdcan", "cnn", "transformer"), "msdcan"),
    **dict.fromkeys(("mcvsattn", "resnet18", "mfacn", "cnn_transformer"), "mcvsattn"),
}
GPU_STEPS = 2000
CPU_WORK = 1.3e11  # on a CPU each model takes as many steps as fit in this: about 12 s of one core

# What each new process does. It imports no more than its own way of training needs.
PROGRAM = """
import pickle, sys, torch
way, runs, device = pickle.load(sys.stdin.buffer)
if way == "rotorlab":
    from rotorlab.training.parallel import placement
    outcomes = dict(placement.distribute(dict(enumerate(runs)), device.type))
    print(*(outcomes[index].scores[0]["accuracy"] for index in range(len(runs))))
else:
    import stock
    options = {"compiled": True} if way == "compiled" else {}
    print(*((stock.plain if way == "plain" else stock.tuned)(r, device, **options) for r in runs))
"""


def timed(way: str, runs: list[Run], device: torch.device) -> tuple[float, list[float]]:
    """Seconds, and each run's accuracy."""
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"TORCHINDUCTOR_CACHE_DIR": cache, "TQDM_DISABLE": "1"}
        started = time.perf_counter()
        output = subprocess.check_output(
            [sys.executable, "-c", PROGRAM],
            input=pickle.dumps((way, runs, device)),
            cwd=Path(__file__).parent,
            env=environment,
        )
        return time.perf_counter() - started, [float(word) for word in output.split()]


def name_of(device: torch.device) -> str:
    """With its arithmetic, since a virtual machine gives all of a maker's processors one name."""
    precision = "bfloat16" if has_bf16(device) else "float32"
    return f"{hardware.describe(device)['device']} in {precision}"


def run_of(model: str, dataset: Dataset | None = None, snr_db: float = -10) -> Run:
    """A network at its study's sizes. By default on simulated recordings, so with no download."""
    if STUDY_OF[model] == "didam":
        windowing, recipe = Windowing(1024, 560, 80, 240), Recipe(100, 128, 1e-3)
        task = Task(dataset or simulator.bearings("sim"), windowing, "matched", (snr_db,), 0)
    elif STUDY_OF[model] == "msdcan":
        windowing, recipe = Windowing(1024, 20, 0, 100, 0.3), Recipe(40, 32, 1e-4, 1e-4, 1.0)
        task = Task(dataset or simulator.bearings("sim"), windowing, "matched", (), 0)
    else:
        windowing, recipe = Windowing(1024, 180, 30, 90), Recipe(200, 64, 1e-3)
        task = Task(dataset or simulator.sweep("sim"), windowing, "clean", (), 0)
    return Run(task, MODELS[model], {}, recipe, task.train_snr_db or (None,))


def repeated(run: Run, count: int, epochs: int) -> list[Run]:
    """From seed 1, since rotorlab does more for seed 0's figures."""
    run = replace(run, recipe=replace(run.recipe, epochs=epochs))
    return [replace(run, task=replace(run.task, seed=1 + seed)) for seed in range(count)]


def shortened(run: Run, steps: int) -> tuple[Run, int]:
    """The run and its epochs, for about `steps` steps. Under an epoch, it has fewer windows."""
    if (share := steps / run.steps_per_epoch) < 1:
        windowing = run.task.windowing
        counts = {
            p: math.ceil(getattr(windowing, p) * share) for p in ("train", "validation", "test")
        }
        run = replace(run, task=replace(run.task, windowing=replace(windowing, **counts)))
    return run, max(1, round(steps / run.steps_per_epoch))


def speed(device: torch.device, arguments: argparse.Namespace) -> pd.DataFrame:
    rows = []
    for model in arguments.models or STUDY_OF:
        run = run_of(model)
        work = cost_of_a_window(run.build(), run.shape)[0] * run.batch_size
        budget = GPU_STEPS if device.type == "cuda" else math.ceil(CPU_WORK / work)
        short, epochs = shortened(run, arguments.steps or budget)
        listed = repeated(short, arguments.runs, epochs)
        if device.type == "cpu":  # Numba compiles our kernels once for an installation, untimed
            next(Trainer(shortened(run, 1)[0], device, has_bf16(device)).fit())
        ways = ["plain", "tuned", *["compiled"] * arguments.compile, "rotorlab"]
        seconds = {way: timed(way, listed, device)[0] for way in ways}
        print(model, {way: round(value, 1) for way, value in seconds.items()}, flush=True)
        seconds["tuned"] = min(seconds["tuned"], seconds.get("compiled", math.inf))
        rows += [
            {
                "device": name_of(device),
                "model": model,
                "baseline": baseline,
                "baseline_seconds": round(seconds[baseline], 2),
                "rotorlab_seconds": round(seconds["rotorlab"], 2),
                "ratio": round(seconds[baseline] / seconds["rotorlab"], 2),
                "runs": len(listed),
                "steps": listed[0].n_steps,
            }
            for baseline in ("plain", "tuned")
        ]
    table = pd.DataFrame(rows)
    for baseline, ratios in table.groupby("baseline")["ratio"]:
        print(f"Against {baseline}: {np.exp(np.log(ratios).mean()):.2f}x (geometric mean)")
    return table


def accuracy(device: torch.device, arguments: argparse.Namespace) -> pd.DataFrame:
    """Each seed's test accuracy on CWRU, which the DIDAM study's models meet at -6 dB."""
    dataset = sources.Public("cwru", cwru.files([97]), cwru.read).load("cwru", ROOT / "data")
    rows = []
    for model in arguments.models or ("didam", "wdcnn"):
        run = run_of(model, dataset, -6)
        listed = repeated(run, arguments.runs, shortened(run, arguments.steps or 220)[1])
        for way in ("plain", "rotorlab"):
            seconds, scores = timed(way, listed, device)
            print(model, way, f"{np.mean(scores):.4f} +- {np.std(scores, ddof=1):.4f}", flush=True)
            about = {"device": name_of(device), "model": model, "dataset": dataset.name}
            about |= {"steps": listed[0].n_steps, "loop": way, "seconds": round(seconds, 1)}
            rows += [about | {"seed": 1 + n, "accuracy": round(s, 4)} for n, s in enumerate(scores)]
    return pd.DataFrame(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--models", nargs="+", help="by default, every network")
    parser.add_argument("--steps", type=int, help="of each run, rounded to whole epochs")
    parser.add_argument("--runs", type=int, help="of each model")
    parser.add_argument(
        "--compile",
        action=argparse.BooleanOptionalAction,
        help="also try torch.compile for `tuned`, and keep the faster; by default on a GPU only",
    )
    parser.add_argument("--accuracy", action="store_true", help="compare scores, not times")
    parser.add_argument("--out", type=Path, help="by default, a file in reports/benchmarks/")
    parser.add_argument("--device", choices=["auto", "cpu", "cuda"], default="auto")
    arguments = parser.parse_args()
    arguments.models = [name for names in arguments.models or () for name in names.split(",")]
    if unknown := set(arguments.models) - set(STUDY_OF):
        parser.error(f"unknown network: {', '.join(unknown)}; choose from {', '.join(STUDY_OF)}")
    device = hardware.usable_device(arguments.device)
    on_gpu = device.type == "cuda"
    n_runs = 16 if on_gpu else 4 if arguments.accuracy else hardware.n_cores()
    arguments.runs = arguments.runs or n_runs
    arguments.compile = on_gpu if arguments.compile is None else arguments.compile
    name, measure = ("accuracy", accuracy) if arguments.accuracy else ("training", speed)
    save(measure(device, arguments), arguments.out or ROOT / f"reports/benchmarks/{name}.csv")


def save(table: pd.DataFrame, path: Path) -> None:
    """Rows of other devices and models stay, so that a short run loses nothing."""
    if path.is_file():
        old, keys = pd.read_csv(path), ["device", "model"]
        replaced = old.set_index(keys).index.isin(table.set_index(keys).index)
        table = pd.concat([old[~replaced], table])
    path.parent.mkdir(parents=True, exist_ok=True)
    table.to_csv(path, index=False, lineterminator="\n")


if __name__ == "__main__":
    try:
        main()
    except RotorlabError as error:
        sys.exit(f"error: {error}")
