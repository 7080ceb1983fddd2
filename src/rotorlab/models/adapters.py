"""Plain torch modules and scikit-learn estimators, as the `Network` that the loop expects."""

import inspect
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rotorlab.errors import RotorlabError
from rotorlab.models.network import Network

SHAPE = ("n_channels", "n_classes", "n_samples")


def is_estimator(model: Any) -> bool:
    return not isinstance(model, type) and hasattr(model, "fit") and hasattr(model, "get_params")


def shape_names(model: Any) -> dict[str, int]:
    """A constructor's arguments that take the data's shape, each with its place in SHAPE.

    They go by their usual names, or else they are its first three.
    """
    parameters = inspect.signature(model).parameters.values()
    named = {p.name: SHAPE.index(p.name) for p in parameters if p.name in SHAPE}
    first = [p for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)][:3]
    others = [p for p in first if p.name not in named]
    by_place = len(first) == 3 and all(named.get(p.name, n) == n for n, p in enumerate(first))
    if by_place and all(p.default is p.empty for p in others):
        return {p.name: place for place, p in enumerate(first)}
    return named


def as_network(model: Any, shape: tuple[int, int, int], options: Mapping[str, Any]) -> Network:
    """A new, untrained network from an estimator, or from a callable that gives one or a module."""
    if is_estimator(model):
        return Estimator(model, shape[1], options)
    if places := shape_names(model):
        built = model(**{name: shape[place] for name, place in places.items()}, **options)
    else:
        built = model(*shape, **options)
    if is_estimator(built):
        return Estimator(built, shape[1], {})
    if not isinstance(built, nn.Module):
        raise RotorlabError(f"it gives a {type(built).__name__}, not an nn.Module or an estimator")
    return built if isinstance(built, Network) else PlainModule(built, shape)


class PlainModule(Network):
    """Any module that gives logits, alone or among other outputs. It may have `Network`'s hooks."""

    def __init__(self, module: nn.Module, shape: tuple[int, int, int]) -> None:
        super().__init__()
        self.module, self.n_classes = module, shape[1]
        self.outputs: Any = None
        for hook in ("prepare", "calibrate", "learn_waveforms", "inspect"):
            if inspect.ismethod(getattr(module, hook, None)):
                setattr(self, hook, getattr(module, hook))
        with torch.no_grad():  # this shapes any lazy layers, and finds a wrong output at once
            self.eval()(*self.prepare(torch.zeros(2, shape[0], shape[2])))
        self.train()

    @property
    def classifier(self) -> nn.Module:  # type: ignore[override]
        layers = [m for m in self.module.modules() if list(m.parameters(recurse=False))]
        last = [m for m in layers if getattr(m, "out_features", None) == self.n_classes] or layers
        named = getattr(self.module, "classifier", None)
        return named if isinstance(named, nn.Module) else last[-1] if last else self.module

    def forward(self, *inputs: Tensor) -> Tensor:
        outputs = self.module(*inputs)
        self.outputs = outputs if self.training and hasattr(self.module, "objective") else None
        if isinstance(outputs, Mapping):
            outputs = [outputs["logits"]] if "logits" in outputs else list(outputs.values())
        outputs = outputs if isinstance(outputs, tuple | list) else [outputs]
        shapes = [tuple(getattr(output, "shape", ())) for output in outputs]
        if (wanted := (len(inputs[0]), self.n_classes)) not in shapes:
            given = " and ".join(map(str, shapes))
            raise RotorlabError(f"its forward gives {given}, not logits of shape {wanted}")
        return outputs[shapes.index(wanted)]

    def objective(self, logits: Tensor, labels: Tensor, progress: Tensor) -> dict[str, Tensor]:
        """The module's own objective is given all that its `forward` returned."""
        outputs, self.outputs = self.outputs, None
        if outputs is None:
            return super().objective(logits, labels, progress)
        own: Any = self.module.objective
        values = own(logits if isinstance(outputs, Tensor) else outputs, labels, progress)
        return values if isinstance(values, dict) else {"loss": values}


class Estimator(Network):
    """A copy of a scikit-learn estimator. It has no parameters, so it takes no steps."""

    def __init__(self, estimator: Any, n_classes: int, options: Mapping[str, Any]) -> None:
        from sklearn.base import clone

        super().__init__()
        self.estimator, self.n_classes = clone(estimator).set_params(**options), n_classes
        self.classifier, self.flat = nn.Identity(), False
        seed, given = int(torch.randint(2**31, ())), self.estimator.get_params()
        unseeded = [k for k in given if k.endswith("random_state") and given[k] is None]
        self.estimator.set_params(**dict.fromkeys(unseeded, seed))

    def calibrate(self, inputs: tuple[Tensor, ...], labels: Tensor) -> None:
        try:
            self.estimator.fit(self._array(inputs[0]), labels.cpu().numpy())
        except ValueError as error:
            if self.flat or "Found array with dim 3" not in str(error):
                raise
            self.flat = True  # it wants one row per window
            self.calibrate(inputs, labels)

    def forward(self, windows: Tensor) -> Tensor:
        rows = self._array(windows)
        if hasattr(self.estimator, "predict_proba"):
            scores = np.log(self.estimator.predict_proba(rows) + 1e-30)
        elif hasattr(self.estimator, "decision_function"):
            scores = self.estimator.decision_function(rows)
            scores = scores if scores.ndim == 2 else np.stack([-scores, scores], axis=1)
        else:
            scores = np.eye(self.n_classes)[self.estimator.predict(rows)]
        return self.classifier(torch.as_tensor(scores, device=windows.device))

    def _array(self, windows: Tensor) -> np.ndarray:
        return (windows.flatten(1) if self.flat else windows).cpu().numpy()
