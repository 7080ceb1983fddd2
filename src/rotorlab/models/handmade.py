"""What the models that read hand-made features share."""

from typing import Any

import torch
from torch import Tensor, nn

from rotorlab.dsp.features import DOMAINS, domain_features
from rotorlab.models.network import Network

N_FEATURES = sum(DOMAINS.values())  # of one channel


def features_of(windows: Tensor) -> Tensor:
    return torch.as_tensor(domain_features(windows.cpu().numpy()), device=windows.device)


class Scaler(nn.Module):
    """Standardises each feature by the training set's mean and deviation."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, n_features: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(n_features))
        self.register_buffer("deviation", torch.ones_like(self.mean))

    def fit(self, features: Tensor) -> None:
        deviation = features.std(0)
        self.mean.copy_(features.mean(0))
        self.deviation.copy_(deviation.where(deviation > 1e-6, 1))

    def forward(self, features: Tensor) -> Tensor:
        return (features - self.mean) / self.deviation


class EstimatorLayer(nn.Module):
    """A fitted scikit-learn function from features to class scores, as a layer."""

    function: Any = None

    def forward(self, features: Tensor) -> Tensor:
        return torch.as_tensor(self.function(features.cpu().numpy()), device=features.device)


class FeatureClassifier(Network):
    """A scikit-learn estimator on scaled features. It has no parameters, so it takes no steps."""

    classifier: EstimatorLayer

    def __init__(self, n_features: int) -> None:
        super().__init__()
        self.scaler = Scaler(n_features)
        self.classifier = EstimatorLayer()

    def fit(self, features: Any, labels: Any) -> Any:
        """Gives the function from features to class scores."""
        raise NotImplementedError

    def prepare(self, windows: Tensor) -> tuple[Tensor, ...]:
        return (features_of(windows),)

    def calibrate(self, inputs: tuple[Tensor, ...], labels: Tensor) -> None:
        self.scaler.fit(*inputs)
        self.classifier.function = self.fit(
            self.scaler(*inputs).cpu().numpy(), labels.cpu().numpy()
        )

    def forward(self, features: Tensor) -> Tensor:
        return self.classifier(self.scaler(features))
