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

from rotorlab.config.settings import STUDIES, Settings, load_settings
from rotorlab.models.cost import cost_of_a_window
from rotorlab.training import plan
from rotorlab.training.parallel import hardware
from rotorlab.training.run import Run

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
    return "{device} in {precision}".format(**hardware.describe(device))


def first_runs(settings: Settings) -> dict[str, Run]:
    """Each network's first run in the first study that has it, by the standard recipe."""
    runs: dict[str, Run] = {}
    for study in sorted(STUDIES, key=lambda name: name != "didam"):
        for item in plan.study_runs(settings, study):
            if (
                not item.run.recipe.crops
                and item.model not in runs
                and item.run.build().takes_steps
            ):
                runs[item.model] = item.run
    return runs


def repeated(run: Run, count: int, epochs: int) -> list[Run]:
    """At a constant rate, and from seed 1, since rotorlab does more for seed 0's figures."""
    run = replace(run, recipe=replace(run.recipe, epochs=epochs, patience=None))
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


def speed(
    runs: dict[str, Run], device: torch.device, arguments: argparse.Namespace
) -> pd.DataFrame:
    rows = []
    for model, run in runs.items():
        work = cost_of_a_window(run.build(), run.shape)[0] * run.batch_size
        budget = GPU_STEPS if device.type == "cuda" else math.ceil(CPU_WORK / work)
        short, epochs = shortened(run, arguments.steps or budget)
        listed = repeated(short, arguments.runs, epochs)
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


def accuracy(
    settings: Settings, device: torch.device, arguments: argparse.Namespace
) -> pd.DataFrame:
    """Each seed's test accuracy at -6 dB on the DIDAM study's first data set."""
    rows = []
    for item in plan.study_runs(settings, "didam"):
        run, seen = item.run, {row["model"] for row in rows}
        wanted = item.model in (arguments.models or ("didam", "wdcnn")) and item.model not in seen
        if wanted and run.task.train_snr_db == (-6,) and not run.recipe.crops:
            listed = repeated(run, arguments.runs, shortened(run, arguments.steps or 220)[1])
            for way in ("plain", "rotorlab"):
                seconds, scores = timed(way, listed, device)
                print(item.model, way, f"{np.mean(scores):.4f} +- {np.std(scores, ddof=1):.4f}")
                about = {"device": name_of(device), "model": item.model}
                about |= {"dataset": run.task.dataset.name, "steps": listed[0].n_steps, "loop": way}
                about["seconds"] = round(seconds, 1)
                rows += [
                    about | {"seed": 1 + n, "accuracy": round(s, 4)} for n, s in enumerate(scores)
                ]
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
    arguments = parser.parse_args()
    settings = load_settings("paper")
    devices = hardware.pick_devices(settings.params.device)
    device, on_gpu = devices[0], devices[0].type == "cuda"
    arguments.runs = arguments.runs or (16 if on_gpu else 4 if arguments.accuracy else len(devices))
    arguments.compile = on_gpu if arguments.compile is None else arguments.compile
    if arguments.accuracy:
        name, table = "accuracy", accuracy(settings, device, arguments)
    else:
        runs = first_runs(simulated(settings))
        models = [name for names in arguments.models or runs for name in names.split(",")]
        if unknown := set(models) - set(runs):
            parser.error(f"unknown network: {', '.join(unknown)}; choose from {', '.join(runs)}")
        name, table = "training", speed({model: runs[model] for model in models}, device, arguments)
    save(table, arguments.out or settings.root / "reports" / "benchmarks" / f"{name}.csv")


def simulated(settings: Settings) -> Settings:
    """The studies' own sizes on simulated recordings, so that timing needs no download."""
    profile = {"msdcan": ["sim_bearing"], "didam": ["sim_bearing"], "mcvsattn": ["sim_sweep"]}
    profiles = {"paper": {study: {"datasets": names} for study, names in profile.items()}}
    return replace(settings, params=settings.params.model_copy(update={"profiles": profiles}))


def save(table: pd.DataFrame, path: Path) -> None:
    """Rows of other devices and models stay, so that a short run loses nothing."""
    if path.is_file():
        old, keys = pd.read_csv(path), ["device", "model"]
        replaced = old.set_index(keys).index.isin(table.set_index(keys).index)
        table = pd.concat([old[~replaced], table])
    path.parent.mkdir(parents=True, exist_ok=True)
    table.to_csv(path, index=False, lineterminator="\n")


if __name__ == "__main__":
    main()
