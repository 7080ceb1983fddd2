"""One training and its evaluations: what goes in, and what comes out."""

import math
import pkgutil
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from rotorlab.data.task import Task
from rotorlab.models.network import Network


@dataclass(frozen=True)
class Recipe:
    """AdamW, which is Adam when `weight_decay` is 0."""

    epochs: int
    batch_size: int
    learning_rate: float
    weight_decay: float = 0.0
    clip_norm: float | None = None
    patience: int | None = None  # epochs without a lower training loss, before the rate is halved


@dataclass(frozen=True)
class Run:
    task: Task
    model: str  # "module:class"
    options: dict[str, Any]
    recipe: Recipe
    test_snr_db: tuple[float | None, ...]  # one evaluation each; None adds no noise

    @property
    def shape(self) -> tuple[int, int, int]:
        """The model's `n_channels`, `n_classes` and `n_samples`."""
        dataset = self.task.dataset
        return dataset.n_channels, len(dataset.classes), self.task.windowing.length

    @property
    def n_train(self) -> int:
        return len(self.task.dataset.classes) * self.task.windowing.train

    @property
    def batch_size(self) -> int:
        return min(self.recipe.batch_size, self.n_train)

    @property
    def steps_per_epoch(self) -> int:
        return math.ceil(self.n_train / self.batch_size)

    @property
    def n_steps(self) -> int:
        return self.recipe.epochs * self.steps_per_epoch

    def build(self) -> Network:
        """A new, untrained model."""
        return pkgutil.resolve_name(self.model)(*self.shape, **self.options)

    def describe(self) -> dict[str, Any]:
        """Every setting that the result depends on."""
        return {
            "data": self.task.dataset.checksum,
            "windowing": asdict(self.task.windowing),
            "regime": self.task.regime,
            "train_snr_db": list(self.task.train_snr_db),
            "test_snr_db": list(self.test_snr_db),
            "seed": self.task.seed,
            "model": self.model,
            "options": self.options,
            "recipe": asdict(self.recipe),
        }


@dataclass(frozen=True)
class Outcome:
    """A finished run.

    `arrays` holds `history/<name>`, per epoch, and for each evaluation `<index>/<name>`.
    """

    scores: list[dict[str, float]]  # one per evaluation
    facts: dict[str, Any]  # the time, the device and the like
    arrays: dict[str, np.ndarray] = field(repr=False)
