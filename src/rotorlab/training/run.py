"""One training and its evaluations: what goes in, and what comes out."""

import math
import pkgutil
from dataclasses import asdict, dataclass, field
from itertools import product
from typing import Any

import numpy as np

from rotorlab.data.windows.task import Task
from rotorlab.models.network import Network

MAX_ROUNDS = 10  # how often a run that counts steps stops to validate


@dataclass(frozen=True)
class Recipe:
    """By default AdamW, which is Adam when `weight_decay` is 0, over epochs of fixed windows."""

    epochs: int
    batch_size: int
    learning_rate: float
    weight_decay: float = 0.0
    clip_norm: float | None = None
    patience: int | None = None  # epochs without a lower training loss, before the rate is halved
    steps: int | None = None  # in place of `epochs`
    # The rest is RotorNet's recipe, which any network can follow.
    anneal: bool = False  # warm up, then lower the rate to 0, and test the last state
    muon: bool = False  # for the hidden layers' weights
    crops: bool = False  # new crops at every step, in every regime
    surrogates: bool = False  # under `matched`: crop from guesses at the clean signal
    other_speeds: bool = False  # also crop from copies at the data set's other stated speeds


@dataclass(frozen=True)
class Run:
    task: Task
    model: str  # "module:class"
    options: dict[str, Any]
    recipe: Recipe
    test_snr_db: tuple[float | None, ...]  # None adds no noise
    test_noise: tuple[str, ...] = ("white",)

    @property
    def evaluations(self) -> list[tuple[float | None, str]]:
        return list(product(self.test_snr_db, self.test_noise))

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
    def n_steps(self) -> int:
        return self.recipe.steps or self.recipe.epochs * math.ceil(self.n_train / self.batch_size)

    @property
    def n_epochs(self) -> int:
        """A run that counts steps takes them in equal rounds, which stand for its epochs."""
        if self.recipe.steps is None:
            return self.recipe.epochs
        return max(n for n in range(1, MAX_ROUNDS + 1) if self.n_steps % n == 0)

    @property
    def steps_per_epoch(self) -> int:
        return self.n_steps // self.n_epochs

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
            "train_noise": list(self.task.train_noise),
            "shared_noise": self.task.shared_noise,
            "test_snr_db": list(self.test_snr_db),
            "test_noise": list(self.test_noise),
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
