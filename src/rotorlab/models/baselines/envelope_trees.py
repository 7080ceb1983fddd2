"""Trees on the envelope spectrum's combs at the bearing's fault orders."""

from collections.abc import Callable

import numpy as np
import torch
from sklearn.ensemble import ExtraTreesClassifier
from torch import Tensor

from rotorlab.dsp.combs import N_FEATURES, comb_features
from rotorlab.models.handmade import FeatureClassifier
from rotorlab.models.per_window import per_window


class EnvelopeTrees(FeatureClassifier):
    """It is told the bearing's geometry and the shaft's speed, and reads nothing but combs.

    So it learns what a fault does to any bearing, and not how one bearing sounds. It needs windows
    of many turns of the shaft: about a second.
    """

    reads_fault_rates = True

    def __init__(self, n_channels: int, n_classes: int, n_samples: int) -> None:
        super().__init__(n_channels * N_FEATURES)
        seed = int(torch.randint(2**31, ()))
        self.estimator = ExtraTreesClassifier(200, min_samples_leaf=3, random_state=seed)

    def prepare(self, windows: Tensor, rates: Tensor) -> tuple[Tensor]:  # type: ignore[override]
        return (per_window(comb_features, windows, rates),)

    def fit(self, features: np.ndarray, labels: np.ndarray) -> Callable:
        self.estimator.fit(features, labels)
        return lambda features: np.log(self.estimator.predict_proba(features) + 1e-6)
