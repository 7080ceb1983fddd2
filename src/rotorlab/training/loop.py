"""The one training loop, for every model and device.

A step reads and writes device tensors only, so it can be captured whole in a CUDA graph. The loop
is a generator, so that many runs can take turns.
"""

import time
from collections.abc import Callable, Generator

import numpy as np
import torch
from torch import Tensor

from rotorlab.errors import RotorlabError
from rotorlab.training.batches import Batches, prepare
from rotorlab.training.evaluation import look_inside, predict, score
from rotorlab.training.run import Outcome, Run

Step = Callable[[], None]


class Trainer:
    """A run's model, optimiser and data, on one device."""

    def __init__(self, run: Run, device: torch.device, bf16: bool = False) -> None:
        torch.manual_seed(run.task.seed)
        self.run, self.device, self.bf16 = run, device, bf16
        self.model = run.build().to(device)
        self.batches = Batches(run, self.model, device)
        self.model.calibrate(self.batches.inputs, self.batches.labels)
        self.parameters = [p for p in self.model.parameters() if p.requires_grad]
        self.progress = torch.zeros((), device=device)
        self.totals: dict[str, Tensor] = {}
        self.history: list[dict[str, Tensor]] = []

    def forward(self, *inputs: Tensor) -> Tensor:
        # Autocast's cache of cast weights would go stale inside a graph.
        with torch.autocast(self.device.type, torch.bfloat16, self.bf16, cache_enabled=False):
            return self.model(*inputs).float()

    def step(self) -> None:
        self.optimiser.zero_grad()
        inputs, labels = self.batches.draw()
        values = self.model.objective(self.forward(*inputs), labels, self.progress)
        values["loss"].backward()
        if self.run.recipe.clip_norm:
            torch.nn.utils.clip_grad_norm_(self.parameters, self.run.recipe.clip_norm)
        self.optimiser.step()
        for name, value in values.items():
            if name not in self.totals:
                self.totals[name] = torch.zeros_like(value)
            self.totals[name] += value.detach()

    def fit(self, step: Step) -> Generator[None, None, None]:
        """Train by calling `step`, and yield after each call.

        The model ends as it was after its best epoch on the validation windows (the latest among
        equals), or after its last epoch if there are none.
        """
        recipe, on_gpu = self.run.recipe, self.device.type == "cuda"
        rate = recipe.learning_rate
        self.optimiser = torch.optim.AdamW(
            self.parameters,
            lr=torch.tensor(rate, device=self.device) if on_gpu else rate,
            weight_decay=recipe.weight_decay,
            fused=True,
            capturable=on_gpu,
        )
        scheduler = torch.optim.lr_scheduler.ReduceLROnPlateau(
            self.optimiser, factor=0.5, patience=recipe.patience or 0
        )
        best = BestEpoch(self) if self.run.task.windowing.validation else None
        for epoch in range(recipe.epochs):
            self.progress.fill_(epoch / max(1, recipe.epochs - 1))
            self.batches.shuffle()
            self.model.train()
            for _ in range(self.run.steps_per_epoch):
                step()
                yield
            means = {name: total / self.run.steps_per_epoch for name, total in self.totals.items()}
            for total in self.totals.values():
                total.zero_()
            self.history.append(means | ({"validation_accuracy": best.update()} if best else {}))
            if recipe.patience is not None:
                scheduler.step(means["loss"].item())
        if not self.history[-1]["loss"].isfinite():
            raise RotorlabError("the loss is not finite; try a lower learning_rate")
        if best:
            best.restore()

    def inputs_of(self, part: str, snr_db: float | None = None) -> tuple[tuple, np.ndarray]:
        windows, labels = self.run.task.windows(part, snr_db)
        return prepare(self.model, torch.as_tensor(windows, device=self.device)), labels

    def test(self, train_seconds: float) -> Outcome:
        self.model.eval()
        arrays = {
            f"history/{name}": torch.stack([epoch[name] for epoch in self.history]).cpu().numpy()
            for name in (self.history[0] if self.history else ())
        }
        scores = []
        for index, snr_db in enumerate(self.run.test_snr_db):
            inputs, labels = self.inputs_of("test", snr_db)
            values, confusion = score(predict(self.forward, inputs), labels)
            details = look_inside(self.model, inputs, labels) if self.run.task.seed == 0 else {}
            scores.append(values)
            arrays |= {f"{index}/{k}": v for k, v in {"confusion": confusion, **details}.items()}
        facts = {
            "train_seconds": train_seconds,
            "n_parameters": sum(parameter.numel() for parameter in self.parameters),
        }
        return Outcome(scores, facts, arrays)


class BestEpoch:
    """Keeps the state that did best on validation, without making the host wait for the device."""

    def __init__(self, trainer: Trainer) -> None:
        self.model, self.forward = trainer.model, trainer.forward
        self.inputs, labels = trainer.inputs_of("validation")
        self.labels = torch.as_tensor(labels, device=trainer.device)
        self.live = list(trainer.model.state_dict().values())
        self.kept = [tensor.clone() for tensor in self.live]
        self.accuracy = torch.zeros((), device=trainer.device)

    def update(self) -> Tensor:
        """Measure the present state's accuracy, and keep the state if none was better."""
        self.model.eval()
        accuracy = (predict(self.forward, self.inputs).argmax(1) == self.labels).float().mean()
        better = accuracy >= self.accuracy
        self.accuracy = torch.maximum(accuracy, self.accuracy)
        for live, kept in zip(self.live, self.kept, strict=True):
            torch.where(better, live, kept, out=kept)
        return accuracy

    def restore(self) -> None:
        for live, kept in zip(self.live, self.kept, strict=True):
            live.copy_(kept)


def train(
    run: Run, device: torch.device, bf16: bool, accelerate: Callable[[Step], Step]
) -> Generator[None, None, Outcome]:
    """Yield after every step, and return the outcome. `accelerate` may wrap the step."""
    started = time.perf_counter()
    trainer = Trainer(run, device, bf16)
    if trainer.parameters:  # otherwise `calibrate` has done all the fitting
        yield from trainer.fit(accelerate(trainer.step))
    return trainer.test(time.perf_counter() - started)
