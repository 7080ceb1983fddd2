"""Any model as a scikit-learn classifier, for windows that the user has cut."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import torch
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_consistent_length, check_is_fitted

from rotorlab.config.settings import nearest_settings
from rotorlab.config.studies import Study
from rotorlab.data.recordings import Dataset, Recording
from rotorlab.data.windows.noise import standardise
from rotorlab.data.windows.splits import Windowing
from rotorlab.data.windows.task import Task
from rotorlab.errors import RotorlabError
from rotorlab.training import plan
from rotorlab.training.batches import inputs_of
from rotorlab.training.candidates import candidates
from rotorlab.training.run import Run
from rotorlab.training.scoring import predict
from rotorlab.training.single import as_given, train_here


@dataclass(frozen=True)
class GivenWindows(Task):
    given: tuple[np.ndarray, np.ndarray] = field(kw_only=True)  # windows, and their labels

    @property
    def n_train(self) -> int:
        return len(self.given[0])

    def windows(self, part: str, *_: Any) -> tuple[np.ndarray, np.ndarray]:
        return standardise(self.given[0]), self.given[1]

    def fault_rates(self, part: str) -> np.ndarray:
        raise RotorlabError("this model needs a bearing and a speed; use rl.evaluate for it")


class Classifier(ClassifierMixin, BaseEstimator):
    """`model` is anything that `evaluate` takes. After `fit`, `module_` is the trained module.

    X has the shape (windows, channels, samples) or (windows, samples), and each window is
    standardised. A search can set one of the model's options as `options__<name>`.
    """

    def __init__(
        self,
        model: Any = "wdcnn",
        *,
        options: dict[str, Any] | None = None,
        epochs: int = 20,
        batch_size: int = 64,
        learning_rate: float = 0.001,
        weight_decay: float = 0.0,
        arithmetic: str = "auto",
        device: str = "auto",
        random_state: int = 0,
    ) -> None:
        self.model, self.options = model, options
        self.epochs, self.batch_size = epochs, batch_size
        self.learning_rate, self.weight_decay = learning_rate, weight_decay
        self.arithmetic, self.device, self.random_state = arithmetic, device, random_state

    def set_params(self, **params: Any) -> Self:
        prefix = "options__"
        options = {k.removeprefix(prefix): params.pop(k) for k in [*params] if k.startswith(prefix)}
        super().set_params(**params)
        self.options = (self.options or {}) | options if options else self.options
        return self

    def fit(self, X: Any, y: Any) -> Self:
        windows = _windows(X)
        check_consistent_length(windows, y)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("y has only one class")
        keys = self.get_params(deep=False)
        device, seed = keys.pop("device"), int(keys.pop("random_state") or 0)
        settings = nearest_settings().changed("Classifier", device=device, models={})
        study = Study("", settings).under("Classifier: ", plan.as_written(keys))
        [candidate] = candidates(study)
        versions, setups = list(candidate.versions()), list(study.setups())
        if len(versions) * len(setups) > 1:
            raise ValueError("a Classifier takes one value of each setting; use GridSearchCV")
        examples = (Recording("", str(n), windows[0], np.nan) for n in range(len(self.classes_)))
        dataset, cut = Dataset("X", 1, tuple(examples)), Windowing(windows.shape[2], 1, 0, 0)
        task = GivenWindows(dataset, cut, "clean", (), seed, given=(windows, labels.ravel()))
        run = Run(task, *versions[0][1:], plan.recipe_of(setups[0][1]), ())
        self.network_ = train_here(run, device)
        self.module_ = as_given(self.network_)
        self.task_ = replace(task, given=(windows[:0].copy(), labels[:0]))
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        windows, shape = _windows(X), self.task_.given[0].shape[1:]
        if windows.shape[1:] != shape:
            raise ValueError(f"X has windows of shape {windows.shape[1:]}, but fit had {shape}")
        task = replace(self.task_, given=(windows, np.zeros(len(windows))))
        inputs, _ = inputs_of(self.network_, task, "test", torch.device("cpu"))
        return predict(self.network_.eval(), inputs).double().softmax(1).numpy()

    def predict(self, X: Any) -> np.ndarray:
        chances = self.predict_proba(X)
        return self.classes_[chances.argmax(1)]


def _windows(X: Any) -> np.ndarray:
    windows = check_array(X, dtype=np.float32, allow_nd=True)
    if windows.ndim > 3:
        raise ValueError(f"X has the shape {windows.shape}, not (windows, channels, samples)")
    return windows[:, None] if windows.ndim == 2 else windows
