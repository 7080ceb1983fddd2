"""Train RotorNet on a manifest, test it on held-out data, and save it."""

from dataclasses import dataclass, field
from html import escape
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from rotorlab.config.settings import OURS
from rotorlab.data.files import manifest as manifests
from rotorlab.data.recordings import Dataset
from rotorlab.data.windows.splits import TRAINING_SHARE, Windowing
from rotorlab.data.windows.task import Task
from rotorlab.diagnose import export
from rotorlab.errors import RotorlabError, check_output
from rotorlab.models.registry import MODELS
from rotorlab.training import plan
from rotorlab.training.loop import Trainer
from rotorlab.training.parallel import hardware
from rotorlab.training.run import Run
from rotorlab.training.scoring import predict, score

STEPS = 600
TRAIN, VALIDATION, TEST = 400, 100, 200  # windows of each class
LENGTHS, SECONDS = (4096, 2048, 1024, 512), 0.1
SPLITS = {
    "time_split": "the last 30% of each recording. These are the bearings that it trained on, so "
    "the scores say little about another bearing; add a group column to measure that",
    "unseen_bearing": "whole groups, which are bearings that it never trained on",
}


@dataclass(frozen=True)
class Fitted:
    path: Path
    protocol: str
    scores: dict[str, float]
    recall: dict[str, float]  # of each label
    model: export.Deployed = field(repr=False)  # the same in torch

    def __str__(self) -> str:
        scores = ", ".join(f"{name} {value:.1%}" for name, value in self.scores.items())
        return "\n".join(
            [
                f"Held out ({self.protocol}): {SPLITS[self.protocol]}.",
                f"On {TEST} windows of each label: {scores}",
                *(f"  {share:6.1%} right  {label}" for label, share in self.recall.items()),
                f"Saved {self.path}",
            ]
        )

    def _repr_html_(self) -> str:
        return f'<pre style="white-space: pre-wrap">{escape(str(self))}</pre>'


def fit(manifest: Path | str, out: Path | str, steps: int = STEPS, device: str = "auto") -> Fitted:
    manifest, out = Path(manifest), check_output(out, ".onnx")
    if not 1 <= steps <= 10**7:
        raise RotorlabError(f"steps should be from 1 to 10,000,000, not {steps}")
    dataset = manifests.read(manifest.stem, manifest)
    task = Task(
        dataset, Windowing(_length(dataset, manifest), TRAIN, VALIDATION, TEST), "clean", (), 0
    )
    speeds = np.array([recording.shaft_hz for recording in dataset.recordings])
    recipe = plan.rotornet_recipe(steps=steps, other_speeds=bool(np.isfinite(speeds).all()))
    # Templates pay only under heavy noise, and hold for one speed.
    run = Run(task, MODELS[OURS], {"templates": 0}, recipe, (None,))
    with torch.random.fork_rng(devices=[]):
        trainer = Trainer(run, hardware.usable_device(device))
        for _ in tqdm(trainer.fit(), "training", steps, leave=False, disable=None):
            pass

    def logits_of(part: str) -> tuple[torch.Tensor, torch.Tensor]:
        inputs, labels = trainer.inputs_of(part)
        return predict(trainer.model, inputs).cpu(), labels.cpu()

    validation, (scores, confusion) = logits_of("validation"), score(*logits_of("test"), dataset)
    model = export.Deployed(trainer.model.cpu(), task, *validation)
    export.save(model, task, out)
    recall = dict(zip(dataset.classes, (confusion.diagonal() / TEST).tolist(), strict=True))
    return Fitted(out, dataset.protocol, scores, recall, model)


def _length(dataset: Dataset, manifest: Path) -> int:
    """About a tenth of a second, as far as every recording's validation stretch has room."""
    shortest = min(dataset.recordings, key=lambda recording: recording.signal.size)
    share = TRAINING_SHARE * VALIDATION / (TRAIN + VALIDATION)
    for length in LENGTHS:
        if (
            length <= max(1024, SECONDS * dataset.rate_hz)
            and length + VALIDATION < share * shortest.signal.size
        ):
            return length
    needed = (LENGTHS[-1] + VALIDATION + 1) / share / dataset.rate_hz
    raise RotorlabError(
        f"{manifest}: {shortest.name} is too short; each recording needs {needed:.2f} s"
    )
