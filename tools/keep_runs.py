"""Keep the stored runs after an edit that changes no result, such as a move or a rename.

    python tools/keep_runs.py                     # replay what was edited, and keep its runs
    python tools/keep_runs.py --new-version NAME  # the results are meant to change

The engine, each model and each reader has a version in training/store/versions.json, and recorded
values in replays.json. An edited one is replayed on the CPU, in float32. Its new hash is entered
under its old version only if every value agrees within TOLERANCE. Otherwise nothing is written.
"""

import argparse
import inspect
import json
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Literal, get_args, get_origin
from unittest.mock import patch

import numpy as np
import pandas as pd
import torch

from rotorlab.config.settings import nearest_settings
from rotorlab.data import catalog, random_machines, simulator
from rotorlab.data.files import manifest
from rotorlab.data.public import packaged, xjtu
from rotorlab.data.recordings import Dataset, Recording
from rotorlab.data.windows import interference, protocols, transfer
from rotorlab.data.windows.splits import Windowing
from rotorlab.data.windows.task import Task
from rotorlab.dsp.bearings import BEARING_6205
from rotorlab.errors import RotorlabError
from rotorlab.fingerprint import code_digest, digest
from rotorlab.models import registry
from rotorlab.training import arithmetic, loop
from rotorlab.training.parallel import streams
from rotorlab.training.run import Recipe, Run
from rotorlab.training.store import versions

RECORDED = Path(__file__).with_name("replays.json")
# Of a group's largest value. Between SSE, AVX2 and AVX-512, rounding moves the values far less.
TOLERANCE = 0.001
CPU = torch.device("cpu")
READERS = {
    "cwru": ["cwru"],
    "cwru_ends": ["cwru_ends"],
    "mfpt": ["mfpt15"],
    "phm09": ["phm09"],
    "hit_sm": ["hit_sm", "hit_self"],
    "ims2": ["ims2"],
}
SIMULATED = ["sim_bearing", "sim_speeds", "sim_gear", "sim_sweep"]

Values = dict[str, list[float] | str]  # text must agree exactly


def units() -> dict[str, tuple[str, Callable[[], Values]]]:
    """Each name in the table, with its module and its replay."""
    return {
        "engine": (versions.ENGINE, engine),
        **{n: (p.partition(":")[0], partial(model, n)) for n, p in registry.MODELS.items()},
        **{n: (f"rotorlab.data.public.{n}", partial(named, s)) for n, s in READERS.items()},
        "simulator": (simulator.__name__, partial(named, SIMULATED)),
        "protocols": (protocols.__name__, splits),
        "transfer": (transfer.__name__, lambda: described(_transfer())),
        "random_machines": (
            random_machines.__name__,
            lambda: described(random_machines.machines("sim_machines", count=24)),
        ),
        "xjtu": (xjtu.__name__, partial(generated, _xjtu)),
        "packaged": (packaged.__name__, partial(generated, _packaged)),
        "manifest": (manifest.__name__, partial(generated, _manifest)),
    }


def signals(n_samples: int = 12_000) -> Dataset:
    """Three classes at two speeds, on two channels: a modulated tone each, in noise."""
    rng, time_s = np.random.default_rng(0), np.arange(n_samples) / 12_000
    recordings = []
    for index, (hz, shaft_hz) in enumerate((f, s) for f in (700, 1900, 3100) for s in (25.0, 30.0)):
        tone = np.sin(2 * np.pi * hz * time_s) * (1 + np.sin(2 * np.pi * hz / 20 * time_s))
        signal = (1 + index) * (tone + rng.standard_normal((2, n_samples))) + 1
        signal = signal.astype(np.float32)
        recordings.append(Recording(str(index), f"{hz}", signal, shaft_hz, bearing=BEARING_6205))
    return Dataset("replay", 12_000, tuple(recordings), simulated=True)


def trained(name: str, run: Run) -> Values:
    """The history of a short run, the logits that it tested, and its scores."""
    tested = []

    def score(logits: torch.Tensor, *others: object) -> tuple:
        tested.append(logits)
        return original(logits, *others)

    original, run = loop.score, replace(run, recipe=replace(run.recipe, arithmetic="float32"))
    with patch.object(loop, "score", score), patch.object(arithmetic, "has_bf16", lambda _: False):
        [(_, outcome)] = streams.train_together({"": run}, CPU, 1, lambda *_: None)
    if isinstance(outcome, Exception):
        raise outcome
    history = {k: v for k, v in outcome.arrays.items() if k.startswith("history/")}
    return {
        **{f"{name}: {key}": values.tolist() for key, values in history.items()},
        **{
            f"{name}: logits {n}": x[:: len(x) // 3].flatten().tolist()
            for n, x in enumerate(tested)
        },
        f"{name}: parameters": str(outcome.facts["n_parameters"]),
    }


class Probe(torch.nn.Module):
    """Smooth, so that rounding is never magnified; with dropout, so that random numbers count."""

    def __init__(self, n_channels: int, n_classes: int, n_samples: int) -> None:
        super().__init__()
        self.hidden = torch.nn.Linear(n_channels * n_samples, 8)
        self.dropout = torch.nn.Dropout(0.2)
        self.classifier = torch.nn.Linear(8, n_classes)

    def forward(self, windows: torch.Tensor) -> torch.Tensor:
        hidden = self.hidden(windows.flatten(1))
        SEEN.add(f"{hidden.dtype}, {torch.get_num_threads()} thread" * self.training)
        return self.classifier(self.dropout(hidden.tanh()))


SEEN: set[str] = set()


def engine() -> Values:
    """Every regime, recipe, split and kind of noise; the scores; and the choice of arithmetic."""
    data, standard = signals(), Recipe(3, 8, 1e-3)
    ours = Recipe(1, 8, 3e-3, 0.05, steps=6, anneal=True, muon=True, crops=True, surrogates=True)
    task = Task(data, Windowing(256, 6, 3, 4), "matched", (0.0,), 1)
    clean = replace(task, regime="clean", train_snr_db=())
    augmented = replace(task, regime="augmented", train_snr_db=(-3.0, 3.0))
    sweeps = replace(
        data, recordings=tuple(replace(r, sweeps=True) for r in signals(60_000).recordings)
    )
    unseen = next(iter(protocols.unseen_condition(data, "unseen_speed").values()))
    cases = {
        "matched": (task, standard),
        "few-shot": (
            replace(clean, windowing=Windowing(256, 6, 0, 4, 0.3)),
            Recipe(6, 8, 0.02, 0.5, clip_norm=0.1, patience=0),
        ),
        "augmented": (augmented, standard),
        "mix": (replace(augmented, train_noise=interference.MIX), standard),
        "shared": (replace(task, dataset=protocols.shuffled(data), shared_noise=True), standard),
        "sweep": (replace(clean, dataset=sweeps), replace(standard, steps=4)),
        "surrogates": (task, ours),
        "harsh end": (augmented, ours),
        "other speeds": (replace(clean, dataset=unseen), replace(ours, other_speeds=True)),
    }
    moved = replace(clean, dataset=_transfer(), windowing=Windowing(256, 6, 0, 4, turns=5))
    cases |= {
        name: (moved, replace(standard, adaptation=name)) for name in ("dann", "coral", "mmd")
    }
    values: Values = {}
    for name, (chosen, recipe) in cases.items():
        kinds = interference.KINDS if name == "augmented" else ("white",)
        values |= trained(name, Run(chosen, Probe, {}, recipe, (0.0,), kinds))
    logits = torch.randn(60, 3, generator=torch.Generator().manual_seed(0))
    for dataset in (data, replace(data, recordings=data.recordings[1:], background="700")):
        scores, _ = loop.score(logits, torch.arange(60) % 3, dataset)
        values[f"scores, background '{dataset.background}'"] = list(scores.values())
    for native in (False, True):
        SEEN.clear()
        with patch.object(torch.cpu, "get_capabilities", lambda n=native: {"avx512_bf16": n}):
            run = Run(task, Probe, {}, replace(standard, epochs=1), ())
            list(streams.train_together({"": run}, CPU, 1, lambda *_: None))
        values[f"arithmetic, native bfloat16 {native}"] = " ".join(sorted(SEEN - {""}))
    return values


def model(name: str) -> Values:
    """Whole, and with each of its switches changed in turn."""
    task = Task(signals(), Windowing(1024, 8, 0, 2), "clean", (), 1)
    values: Values = {}
    for options in [{}, *_switches(registry.find(name))]:
        # A low rate, since Adam moves a weight by that much even if its gradient is mere rounding.
        run = Run(task, registry.MODELS[name], options, Recipe(3, 24, 1e-5), (None,))
        values |= trained(str(options or "whole"), run)
        with arithmetic.repeatable(CPU):
            if (trainer := loop.Trainer(run, CPU)).model.takes_steps:
                inputs, labels = trainer.batches.inputs, trainer.batches.labels
                logits = trainer.forward(*inputs)
                trainer.model.objective(logits, labels, torch.tensor(0.5))["loss"].backward()
                sizes = (
                    p.grad.norm().item() for p in trainer.model.parameters() if p.requires_grad
                )
                values[f"{options or 'whole'}: sizes of the gradients"] = sorted(sizes)
    return values


def _switches(model: type) -> Iterator[dict]:
    for name, option in inspect.signature(model).parameters.items():
        if isinstance(option.default, bool):
            yield {name: not option.default}
        elif get_origin(option.annotation) is Literal:
            yield from ({name: v} for v in get_args(option.annotation) if v != option.default)


def named(names: list[str]) -> Values:
    settings = nearest_settings().changed("keep_runs", cwru_healthy_files=[97])
    values: Values = {}
    for name in names:
        values |= described(catalog.load_part(*catalog.source_of(name, settings), settings, {}))
    return values


def splits() -> Values:
    data = simulator.bearings("sim_bearing")
    made = [protocols.shuffled(data), *protocols.unseen_condition(data, "unseen_speed").values()]
    made += [protocols.unseen_bearing(data, seed) for seed in range(2)]
    parts = (described(replace(dataset, name=str(n))) for n, dataset in enumerate(made))
    return {name: values for part in parts for name, values in part.items()}


def generated(read: Callable[[Path], Dataset]) -> Values:
    with tempfile.TemporaryDirectory() as folder:
        return described(read(Path(folder)))


def described(dataset: Dataset) -> Values:
    """Random projections of every signal, which a change of any part of it moves."""
    rng, projections = np.random.default_rng(0), []
    for r in dataset.recordings:
        weights = rng.standard_normal(r.signal.shape, np.float32)
        projections.append(
            float(np.sum(r.signal * weights, dtype=float) / np.linalg.norm(r.signal))
        )
    about = [(r.label, r.signal.shape, round(r.shaft_hz, 3), r.side) for r in dataset.recordings]
    return {f"{dataset.name}: signals": projections, f"{dataset.name}: facts": digest(about)}


def _transfer() -> Dataset:
    source, target = (
        signals(9000),
        transfer.at_rate(replace(signals(16_000), rate_hz=16_000), 12_000),
    )
    return transfer.source_and_target([source], target, {})


def _xjtu(folder: Path) -> Dataset:
    paths = {pattern: folder / f"{n}.txt" for n, pattern in enumerate(xjtu.LABELS)}
    for path, recording in zip(paths.values(), signals(500).recordings, strict=False):
        np.savetxt(path, recording.signal.T, delimiter="\t")
    return xjtu.read("xjtu", paths)


def _packaged(_: Path) -> Dataset:
    recordings = signals(2000).recordings
    table = pd.DataFrame({"recording_id": [r.name for r in recordings], "channel": "x"})
    table = table.assign(fault_type=["normal", "inner", "outer"] * 2, fs=[12_000, 16_000] * 3)
    built = SimpleNamespace(
        metadata=lambda: table.assign(n_samples=2000, speed_rpm=1500),
        signal=lambda name: recordings[int(name[0])].signal[0],
    )
    return packaged.read("packaged", built, packaged.Selection(""))


def _manifest(folder: Path) -> Dataset:
    rows = ["file,label,rate_hz,group"]
    for index, r in enumerate(signals(2000).recordings):
        np.save(folder / f"{index}.npy", r.signal[0])
        rows.append(f"{index}.npy,{r.label},{12_000 + 4000 * (index % 2)},bearing {index}")
    (folder / "manifest.csv").write_text("\n".join(rows), encoding="utf-8")
    return manifest.read("manifest", folder / "manifest.csv")


def differences(recorded: Values, replayed: Values) -> Iterator[str]:
    for name, old in recorded.items():
        new = replayed.get(name, "nothing")
        if isinstance(old, str) or isinstance(new, str) or len(old) != len(new):
            if old != new:
                yield f"{name}: it was {old}, and is {new}"
        elif (
            not (gap := np.abs(np.subtract(new, old)).max() / (np.abs(old).max() or 1)) <= TOLERANCE
        ):
            yield f"{name}: it differs by {gap:.2%}, and {TOLERANCE:.1%} is allowed"


def keep_runs(new_versions: list[str]) -> None:
    table, recorded = json.loads(versions.TABLE.read_bytes()), json.loads(RECORDED.read_bytes())
    known, problems = units(), []
    if unknown := {*new_versions} - {*known}:
        raise RotorlabError(f"unknown: {', '.join(unknown)}; choose from {', '.join(known)}")
    for name, (module, replay) in known.items():
        row, found = table.get(name), code_digest(module)
        if name in new_versions:
            table[name] = {"version": row["version"] + 1 if row else 1, "hashes": [found]}
            recorded[name] = replay()
            print(f"{name}: version {table[name]['version']}")
        elif row and found not in row["hashes"]:
            replayed = replay()
            changed = [f"{name}, {line}" for line in differences(recorded[name], replayed)]
            print(f"{name}: {'its results changed' if changed else 'the same results'}")
            problems += changed[:3]
            row["hashes"].append(found)
            recorded[name] = replayed | recorded[name]
    if problems:
        advice = "Nothing was written. If the change is meant, use --new-version NAME."
        raise RotorlabError("\n  ".join(["the results changed:", *problems, advice]))
    _write(RECORDED, recorded)
    _write(versions.TABLE, table)


def _write(path: Path, rows: dict) -> None:
    """One line for each name, with numbers to six digits."""
    rows = json.loads(json.dumps(rows), parse_float=lambda text: float(f"{float(text):.6g}"))
    lines = ",\n".join(f"  {json.dumps(name)}: {json.dumps(row)}" for name, row in rows.items())
    path.write_text(f"{{\n{lines}\n}}\n", encoding="utf-8", newline="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--new-version", nargs="+", default=[], metavar="NAME")
    try:
        keep_runs(parser.parse_args().new_version)
    except RotorlabError as error:
        sys.exit(f"error: {error}")
