"""The one training loop, for every model and device.

A step reads and writes device tensors only, so it can be captured whole in a CUDA graph, and so can
a validation. The loop is a generator, so that many runs can take turns.
"""

import time
from collections.abc import Callable, Generator

import torch
from torch import Tensor

from rotorlab.errors import RotorlabError
from rotorlab.training.adaptation import Adaptation
from rotorlab.training.batches import Batches, inputs_of, prepared
from rotorlab.training.optimiser import Optimiser
from rotorlab.training.run import Outcome, Run
from rotorlab.training.scoring import look_inside, predict, score, vote

Step = Callable[[], None]
Accelerate = Callable[[Step], Step]  # may wrap a step in something faster


class Trainer:
    """A run's model, optimiser and data, on one device."""

    def __init__(self, run: Run, device: torch.device, bf16: bool = False) -> None:
        torch.manual_seed(run.task.seed)
        self.run, self.device, self.bf16 = run, device, bf16
        self.model = run.build().to(device)
        self.batches = Batches(run, self.model, device)
        self.model.calibrate(self.batches.inputs, self.batches.labels)
        self.model.learn_waveforms(self.batches.clearest, self.batches.labels)
        self.adaptation = None
        if method := run.recipe.adaptation:
            target = prepared(self.model, [(run.task.unlabelled(),)], device)
            self.adaptation = Adaptation(method, run.recipe.adaptation_weight, self.model, target)
        self.progress = torch.zeros((), device=device)
        self.totals: dict[str, Tensor] = {}
        self.history: list[dict[str, Tensor]] = []

    def forward(self, *inputs: Tensor) -> Tensor:
        # Autocast's cache of cast weights would go stale inside a graph.
        with torch.autocast(self.device.type, torch.bfloat16, self.bf16, cache_enabled=False):
            return self.model(*inputs).float()

    def step(self) -> None:
        inputs, labels = self.batches.draw()
        if self.adaptation is None:
            values = self.model.objective(self.forward(*inputs), labels, self.progress)
        else:
            logits, loss = self.adaptation(self.model, self.forward, inputs, self.progress)
            values = self.model.objective(logits, labels, self.progress)
            values |= {"loss": values["loss"] + loss, "adaptation": loss}
        values["loss"].backward()
        self.optimiser.step()
        for name, value in values.items():
            if name not in self.totals:
                self.totals[name] = torch.zeros_like(value)
            self.totals[name] += value.detach()

    def fit(self, accelerate: Accelerate = lambda step: step) -> Generator[None, None, None]:
        """Train, and yield after each step.

        The model ends as it was after its best epoch on the validation windows (the latest among
        equals). If there are none, or the recipe anneals, it ends as its last epoch left it.
        """
        run = self.run
        self.optimiser = Optimiser(self.model, run, self.device, self.adaptation)
        step = accelerate(self.step)
        best = BestEpoch(self) if run.task.windowing.validation else None
        validate = accelerate(best.update) if best else None
        for epoch in range(run.n_epochs):
            self.progress.fill_(epoch / max(1, run.n_epochs - 1))
            self.batches.shuffle()
            self.model.train()
            for _ in range(run.steps_per_epoch):
                step()
                yield
            means = {name: total / run.steps_per_epoch for name, total in self.totals.items()}
            for total in self.totals.values():
                total.zero_()
            self.model.eval()
            if best and validate:
                validate()
                means["validation_accuracy"] = best.latest.clone()
            self.history.append(means)
            self.optimiser.end_epoch(means["loss"])
        if not self.history[-1]["loss"].isfinite():
            raise RotorlabError("the loss is not finite; try a lower learning_rate")
        if best and not run.recipe.anneal:
            best.restore()

    def inputs_of(self, part: str, *evaluation: object) -> tuple[tuple[Tensor, ...], Tensor]:
        return inputs_of(self.model, self.run.task, part, self.device, *evaluation)

    def test(self, train_seconds: float) -> Outcome:
        self.model.eval()
        arrays = {
            f"history/{name}": torch.stack([epoch[name] for epoch in self.history]).cpu().numpy()
            for name in (self.history[0] if self.history else ())
        }
        scores = []
        for index, evaluation in enumerate(self.run.evaluations):
            inputs, labels = self.inputs_of("test", *evaluation)
            logits = predict(self.forward, inputs)
            logits, truth = vote(logits, labels, self.run.task.n_test)
            values, confusion = score(logits, truth, self.run.task.dataset)
            details = look_inside(self.model, inputs, labels) if self.run.task.seed == 0 else {}
            scores.append(values)
            details |= {
                "confusion": confusion,
                "predictions": logits.argmax(1).short().cpu().numpy(),
            }
            arrays |= {f"{index}/{name}": array for name, array in details.items()}
        if self.run.keep_weights:
            arrays |= {f"weights/{k}": v.cpu().numpy() for k, v in self.model.state_dict().items()}
        facts = {
            "train_seconds": train_seconds,
            "n_parameters": sum(parameter.numel() for parameter in self.model.parameters()),
        }
        return Outcome(scores, facts, arrays)


class BestEpoch:
    """Keeps the state that did best on validation, without making the host wait for the device."""

    def __init__(self, trainer: Trainer) -> None:
        self.forward = trainer.forward
        self.inputs, self.labels = trainer.inputs_of("validation")
        self.live = list(trainer.model.state_dict().values())
        self.kept = [tensor.clone() for tensor in self.live]
        self.latest, self.highest = torch.zeros(2, device=trainer.device)

    def update(self) -> None:
        """Measure the present state's accuracy, and keep the state if none was better."""
        right = predict(self.forward, self.inputs).argmax(1) == self.labels
        better = self.latest.copy_(right.float().mean()) >= self.highest
        self.highest.clamp_(min=self.latest)
        for live, kept in zip(self.live, self.kept, strict=True):
            torch.where(better, live, kept, out=kept)

    def restore(self) -> None:
        for live, kept in zip(self.live, self.kept, strict=True):
            live.copy_(kept)


def steps_of(
    run: Run, device: torch.device, bf16: bool, accelerate: Accelerate
) -> Generator[None, None, Outcome]:
    """Yield after every step, and return the outcome."""
    started = time.perf_counter()
    trainer = Trainer(run, device, bf16)
    if trainer.model.takes_steps:
        yield from trainer.fit(accelerate)
    return trainer.test(time.perf_counter() - started)
