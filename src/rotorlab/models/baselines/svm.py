"""A support vector machine on MSDCAN's hand-made features."""

from collections.abc import Callable

import numpy as np
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

from rotorlab.models.handmade import N_FEATURES, FeatureClassifier

MAX_WINDOWS = 2000  # an SVM's cost grows with the square of their number
C = [0.1, 1, 10, 100]
GRID = [{"kernel": ["rbf"], "C": C, "gamma": ["scale", "auto"]}, {"kernel": ["linear"], "C": C}]


class Svm(FeatureClassifier):
    """The grid is that of section 4 of MSDCAN's paper.

    Our choices: it is searched by three-fold cross-validation on the training windows, in
    contiguous folds. A larger training set is thinned evenly to MAX_WINDOWS. With one window per
    class there is no search.
    """

    def __init__(self, n_channels: int, n_classes: int, n_samples: int) -> None:
        super().__init__(n_channels * N_FEATURES)

    def fit(self, features: np.ndarray, labels: np.ndarray) -> Callable:
        kept = np.linspace(0, len(labels) - 1, min(len(labels), MAX_WINDOWS), dtype=int)
        folds = min(3, np.bincount(labels[kept]).min())
        # The limit on iterations matters only to a linear kernel on classes that do not separate.
        machine = SVC(max_iter=10**6)
        search = GridSearchCV(machine, GRID, cv=folds) if folds > 1 else machine
        search.fit(features[kept], labels[kept])

        def scores(features: np.ndarray) -> np.ndarray:
            values = search.decision_function(features)
            return values if values.ndim == 2 else np.stack([-values, values], axis=1)

        return scores
