"""A back-propagation network on MSDCAN's hand-made features."""

from collections.abc import Callable

import numpy as np
import torch
from sklearn.neural_network import MLPClassifier

from rotorlab.models.handmade import N_FEATURES, FeatureClassifier


class Bpnn(FeatureClassifier):
    """Section 4 of MSDCAN's paper: hidden layers of 256 and 128, ReLU, Adam, L2 of 0.0001.

    Our choice: that describes scikit-learn's MLP, so we use it with its other defaults, and let it
    converge. The study's epochs and learning rate do not apply.
    """

    def __init__(self, n_channels: int, n_classes: int, n_samples: int) -> None:
        super().__init__(n_channels * N_FEATURES)
        seed = int(torch.randint(2**31, ()))
        self.estimator = MLPClassifier((256, 128), alpha=1e-4, max_iter=500, random_state=seed)

    def fit(self, features: np.ndarray, labels: np.ndarray) -> Callable:
        self.estimator.fit(features, labels)
        return lambda features: np.log(self.estimator.predict_proba(features) + 1e-30)
