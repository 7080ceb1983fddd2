"""Domain adaptation: a loss that draws the source's and the target's features together.

The features are what any network's last layer receives. The methods are DANN (Ganin et al. 2016),
CORAL (Sun and Saenko 2016) and MMD (Long et al. 2015).
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from rotorlab.errors import RotorlabError
from rotorlab.models.network import Network


class Adaptation(nn.Module):
    """`target` has the model's inputs for the unlabelled windows."""

    def __init__(
        self, method: str, weight: float, model: Network, target: tuple[Tensor, ...]
    ) -> None:
        super().__init__()
        self.method, self.weight, self.target = method, weight, target
        with torch.no_grad():
            _, features = _with_features(model.eval(), model, tuple(x[:2] for x in target))
        model.train()
        if method == "dann":
            layers = nn.Linear(features.shape[1], 64), nn.ReLU(), nn.Linear(64, 1)
            self.discriminator = nn.Sequential(*layers).to(features.device)

    def forward(
        self, model: Network, logits_of: Callable, inputs: tuple[Tensor, ...], progress: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The source's logits, and the loss. One batch holds both, so they are normalised alike."""
        count = len(inputs[0])
        chosen = torch.randint(len(self.target[0]), (count,), device=progress.device)
        both = tuple(torch.cat([a, b[chosen]]) for a, b in zip(inputs, self.target, strict=True))
        logits, features = _with_features(model, logits_of, both)
        weight = self.weight * torch.tanh(5 * progress)  # from 0, while the features mean little
        if self.method == "dann":  # the gradient is reversed on its way back to the features
            guesses = self.discriminator(((1 + weight) * features).detach() - weight * features)
            is_target = (torch.arange(2 * count, device=features.device) >= count).float()
            return logits[:count], F.binary_cross_entropy_with_logits(guesses[:, 0], is_target)
        distance = {"coral": coral, "mmd": mmd}[self.method]
        return logits[:count], weight * distance(*features.split(count))


def coral(source: Tensor, target: Tensor) -> Tensor:
    """The squared gap between the covariances, over their size, so that it suits any network."""
    first, second = (x.T @ x / len(x) for x in (source - source.mean(0), target - target.mean(0)))
    size = (first.square().sum() + second.square().sum()).detach()
    return (first - second).square().sum() / (size + 1e-12)


def mmd(source: Tensor, target: Tensor) -> Tensor:
    """The squared maximum mean discrepancy, under five Gaussian kernels round the mean distance."""
    both = torch.cat([source, target])
    sizes = both.square().sum(1)
    distances = sizes[:, None] + sizes - 2 * both @ both.T
    scaled = distances / (distances.mean().detach() + 1e-12)
    kernel = torch.stack([(-scaled * 2.0**power).exp() for power in range(-2, 3)]).sum(0)
    count = len(source)
    return (
        kernel[:count, :count].mean()
        + kernel[count:, count:].mean()
        - 2 * kernel[:count, count:].mean()
    )


def _with_features(model: Network, logits_of: Callable, inputs: tuple) -> tuple[Tensor, Tensor]:
    received: list[Tensor] = []
    with model.classifier.register_forward_pre_hook(lambda _, args: received.extend(args[:1])):
        logits = logits_of(*inputs)
    if len(received) != 1 or not model.takes_steps:
        raise RotorlabError("adaptation needs a network whose last layer is called `classifier`")
    return logits, received[0].flatten(1).float()
