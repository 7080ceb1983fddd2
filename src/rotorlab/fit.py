"""Train RotorNet on a manifest, save it, and say what it does with recordings that it never saw."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import partial
from html import escape
from pathlib import Path

import numpy as np
import torch

from rotorlab.data.files import manifest as manifests
from rotorlab.data.recordings import Dataset, Recording
from rotorlab.data.windows.splits import TRAINING_SHARE, Segment, Windowing
from rotorlab.data.windows.task import Task
from rotorlab.diagnose import export
from rotorlab.errors import RotorlabError, check_output
from rotorlab.models.registry import MODELS
from rotorlab.training import plan
from rotorlab.training.run import Run
from rotorlab.training.scoring import predict
from rotorlab.training.single import train_here

STEPS, FOLDS = 600, 3
WINDOWS = 400  # of each label, at least
LENGTHS, SECONDS = (4096, 2048, 1024, 512), 0.1
CALIBRATION_START = 0.8 * TRAINING_SHARE  # of each recording, where there are no groups
MAX_RECORDINGS, MAX_COPIED = 20_000, 500  # in all; and with copies at other speeds, in memory
OUTCOMES = ("right", "unsure", "wrong")
SPLITS = {
    "time_split": "the last 30% of each recording. These are the bearings that it trained on, so "
    "the scores say little about another bearing; add a group column to measure that",
    "unseen_bearing": "each bearing in turn, by cross-validation over the groups, with the novelty "
    "check. The saved model was then fitted in the same way on all of them",
}


@dataclass(frozen=True)
class Fitted:
    path: Path
    protocol: str
    verdicts: list[tuple[Recording, str]] = field(repr=False)  # on what was held out
    model: export.Deployed = field(repr=False)  # the same in torch

    @property
    def counts(self) -> dict[str, Counter[str]]:
        """For each label, how many of its recordings were right, unsure and wrong."""
        counts: dict[str, Counter[str]] = {label: Counter() for label in self.model.classes}
        for r, verdict in self.verdicts:
            counts[r.label][{r.label: "right", "unsure": "unsure"}.get(verdict, "wrong")] += 1
        return counts

    @property
    def recall(self) -> dict[str, float]:
        return {label: own["right"] / own.total() for label, own in self.counts.items()}

    @property
    def scores(self) -> dict[str, float]:
        """Shares of the recordings, with each label weighing the same."""
        shares = [[own[name] / own.total() for name in OUTCOMES] for own in self.counts.values()]
        return dict(zip(("accuracy", *OUTCOMES[1:]), np.mean(shares, 0).tolist(), strict=True))

    def __str__(self) -> str:
        bearings = {(r.label, r.group) for r, _ in self.verdicts if r.group}
        per_label = Counter(label for label, _ in bearings)
        basis = f" of {len({group for _, group in bearings})} bearings" if bearings else ""
        scores = ", ".join(f"{name} {value:.1%}" for name, value in self.scores.items())
        lines = [
            f"Held out ({self.protocol}): {SPLITS[self.protocol]}.",
            f"On {len(self.verdicts)} recordings{basis}, with equal weight to each label: {scores}",
            "".join(f"{name:>9}" for name in (*OUTCOMES, "bearings")),
        ]
        for label, own in self.counts.items():
            cells = (*(own[name] for name in OUTCOMES), per_label[label] or "?")
            lines.append("".join(f"{cell:>9}" for cell in cells) + f"  {label}")
        return "\n".join([*lines, f"Saved {self.path}"])

    def _repr_html_(self) -> str:
        return f'<pre style="white-space: pre-wrap">{escape(str(self))}</pre>'


class EveryRecording(Task):
    """All of the data set is one part, and each recording has windows, however many there are."""

    def segments(self, part: str) -> list[Segment]:
        found = []
        for label in self.dataset.classes:
            own = [r for r in self.dataset.recordings if r.label == label]
            counts = np.diff(np.arange(len(own) + 1) * self.windowing.train // len(own))
            for r, count in zip(own, counts, strict=True):
                offsets = np.linspace(0, r.signal.size - self.windowing.length, count, dtype=int)
                found.append(Segment(r, part, 0, r.signal.size, offsets))
        return found


def fit(
    manifest: Path | str,
    out: Path | str,
    steps: int = STEPS,
    device: str = "auto",
    *,
    overwrite: bool = False,
    encoding: str | None = None,
) -> Fitted:
    manifest, out = Path(manifest), check_output(out, ".onnx")
    if out.exists() and not overwrite:
        raise RotorlabError(f"{out}: it exists; give another name, or --overwrite to replace it")
    if not 1 <= steps <= 10**7:
        raise RotorlabError(f"steps should be from 1 to 10,000,000, not {steps}")
    dataset = manifests.read(manifest.stem, manifest, encoding, MAX_RECORDINGS)
    train = partial(_train, length=_length(dataset, manifest), steps=steps, device=device)
    if dataset.protocol == "time_split":
        model = train(_cut(dataset, 0, CALIBRATION_START))
        unseen = _cut(dataset, CALIBRATION_START, TRAINING_SHARE)
        model.calibrate([_logits(model, unseen)])
        verdicts = model.verdicts(_cut(dataset, TRAINING_SHARE, 1))
    else:
        folds = [_sides(dataset, groups) for groups in _folds(dataset, manifest)]
        trained = [(train(seen), unseen) for seen, unseen in folds]
        logits, verdicts = [_logits(*pair) for pair in trained], []
        for index, (model, unseen) in enumerate(trained):
            model.calibrate(logits[:index] + logits[index + 1 :])  # never on what it is asked
            verdicts += model.verdicts(unseen)
        model = train(dataset)
        model.calibrate(logits)
    export.save(model, dataset.protocol, out)
    return Fitted(out, dataset.protocol, verdicts, model)


def _task(dataset: Dataset, length: int) -> Task:
    count = max(WINDOWS, *Counter(r.label for r in dataset.recordings).values())
    return EveryRecording(dataset, Windowing(length, count, 0, 0), "clean", (), 0)


def _train(dataset: Dataset, length: int, steps: int, device: str) -> export.Deployed:
    speeds = [recording.shaft_hz for recording in dataset.recordings]
    copies = bool(np.isfinite(speeds).all()) and len(speeds) <= MAX_COPIED
    recipe = plan.rotornet_recipe(steps=steps, other_speeds=copies, arithmetic="float32")
    # Templates pay only under heavy noise, and hold for one speed.
    run = Run(_task(dataset, length), MODELS["rotornet"], {"templates": 0}, recipe, (None,))
    return export.Deployed(train_here(run, device), dataset, length).eval()


def _logits(model: export.Deployed, dataset: Dataset) -> tuple[torch.Tensor, torch.Tensor]:
    """For windows of these recordings, with their labels as the model numbers them."""
    windows, labels = _task(dataset, model.length).windows("test")
    numbers = np.array([model.classes.index(label) for label in dataset.classes])
    return predict(model.network, (torch.as_tensor(windows),)), torch.as_tensor(numbers[labels])


def _cut(dataset: Dataset, start: float, stop: float) -> Dataset:
    parts = (
        replace(r, signal=r.signal[:, int(start * r.signal.size) : int(stop * r.signal.size)])
        for r in dataset.recordings
    )
    return replace(dataset, recordings=tuple(parts))


def _sides(dataset: Dataset, held_out: set[str]) -> tuple[Dataset, Dataset]:
    seen = tuple(r for r in dataset.recordings if r.group not in held_out)
    unseen = tuple(r for r in dataset.recordings if r.group in held_out)
    return replace(dataset, recordings=seen), replace(dataset, recordings=unseen)


def _folds(dataset: Dataset, manifest: Path) -> list[set[str]]:
    """The groups that each fold holds out. Each label's are spread, and names play no part."""
    labels: dict[str, set[str]] = {}
    for recording in dataset.recordings:
        labels.setdefault(recording.group, set()).add(recording.label)
    total = Counter(label for own in labels.values() for label in own)
    folds: list[set[str]] = [set() for _ in range(FOLDS)]
    held: list[Counter[str]] = [Counter() for _ in folds]
    for group, own in labels.items():
        share, _, index = min(
            (max((counts[label] + 1) / total[label] for label in own), counts.total(), index)
            for index, counts in enumerate(held)
        )
        if share == 1:
            raise RotorlabError(f"{manifest}: the labels of '{group}' need more groups; add some")
        folds[index].add(group)
        held[index].update(own)
    return [fold for fold in folds if fold]


def _length(dataset: Dataset, manifest: Path) -> int:
    """About a tenth of a second, as far as every recording's shortest part has room."""
    shortest = min(dataset.recordings, key=lambda recording: recording.signal.size)
    share, spare = TRAINING_SHARE - CALIBRATION_START, 100
    for length in LENGTHS:
        if (
            length <= max(1024, SECONDS * dataset.rate_hz)
            and length + spare < share * shortest.signal.size
        ):
            return length
    needed = (LENGTHS[-1] + spare + 1) / share / dataset.rate_hz
    raise RotorlabError(
        f"{manifest}: {shortest.name} is too short; each recording needs {needed:.2f} s"
    )
