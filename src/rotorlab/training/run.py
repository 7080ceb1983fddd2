"""One training and its evaluations: what goes in, and what comes out."""

import math
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np

from rotorlab.data.windows.interference import KINDS
from rotorlab.data.windows.task import Task
from rotorlab.models.adapters import as_network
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
    arithmetic: str = "auto"  # bfloat16 where the device has it; or "float32"
    adaptation: str | None = None  # to the target's unlabelled windows
    adaptation_weight: float = 1.0
    # The rest is RotorNet's recipe, which any network can follow.
    anneal: bool = False  # warm up, then lower the rate to 0, and test the last state
    muon: bool = False  # for the hidden layers' weights
    crops: bool = False  # new crops at every step, in every regime
    surrogates: bool = False  # under `matched`: crop from guesses at the clean signal
    other_speeds: bool = False  # also crop from copies at the data set's other stated speeds


@dataclass(frozen=True)
class Run:
    task: Task
    model: str | Callable  # "module:class", or what such a name would import
    options: dict[str, Any]
    recipe: Recipe
    test_snr_db: tuple[float | None, ...]  # None adds no noise
    test_noise: tuple[str, ...] = ("white",)
    keep_weights: bool = False

    @property
    def evaluations(self) -> list[tuple[float | None, str]]:
        """From the harshest SNR to none, in whatever order they were listed."""
        snrs = sorted(self.test_snr_db, key=lambda snr: math.inf if snr is None else snr)
        return list(product(snrs, sorted(self.test_noise, key=KINDS.index)))

    @property
    def shape(self) -> tuple[int, int, int]:
        """The model's `n_channels`, `n_classes` and `n_samples`."""
        dataset = self.task.dataset
        return dataset.n_channels, len(dataset.classes), self.task.windowing.length

    @property
    def n_train(self) -> int:
        return self.task.n_train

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
        model = pkgutil.resolve_name(self.model) if isinstance(self.model, str) else self.model
        return as_network(model, self.shape, self.options)


@dataclass(frozen=True)
class Outcome:
    """A finished run.

    `arrays` holds `history/<name>`, per epoch, and for each evaluation `<index>/<name>`.
    On request it holds `weights/<name>` too.
    """

    scores: list[dict[str, float]]  # one per evaluation
    facts: dict[str, Any]  # the time, the device and the like
    arrays: dict[str, np.ndarray] = field(repr=False)

    @property
    def has_parameters(self) -> bool:
        return bool(self.facts["n_parameters"])

    @property
    def weights(self) -> dict[str, np.ndarray]:
        """The model's state, if it was kept."""
        prefix = "weights/"
        return {k.removeprefix(prefix): v for k, v in self.arrays.items() if k.startswith(prefix)}
