"""A recipe's optimisers and its schedule. The rate is a tensor, so a graph can follow it."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from rotorlab.models.network import Network
from rotorlab.training.run import Run

WARM_UP = 0.05  # as a share of the steps
MOMENTUM = 0.9


class AdamW:
    """torch's fused step, without its class, whose first use spends two seconds on imports."""

    def __init__(self, parameters: Sequence[Tensor], weight_decay: float) -> None:
        self.weight_decay = weight_decay
        self.state = [
            (p, torch.zeros_like(p), torch.zeros_like(p), p.new_zeros(())) for p in parameters
        ]

    def step(self, rate: Tensor) -> None:
        if used := [(p, p.grad, *rest) for p, *rest in self.state if p.grad is not None]:
            parameters, gradients, means, squares, counts = map(list, zip(*used, strict=True))
            adamw(
                parameters,
                gradients,
                means,
                squares,
                [],
                counts,
                beta1=0.9,
                beta2=0.999,
                eps=1e-8,
                amsgrad=False,
                maximize=False,
                lr=rate,
                weight_decay=self.weight_decay,
                fused=True,
                capturable=rate.is_cuda,
            )


class Optimiser:
    def __init__(
        self, model: Network, run: Run, device: torch.device, extra: nn.Module | None = None
    ) -> None:
        """`extra` has further parameters, which are no part of the model."""
        self.recipe, self.n_steps = run.recipe, run.n_steps
        self.parameters = [p for p in model.parameters() if p.requires_grad]
        self.parameters += extra.parameters() if extra else []
        last = set(model.classifier.parameters())
        hidden = [p for p in self.parameters if p.ndim > 1 and p not in last and self.recipe.muon]
        self.momenta = {p: torch.zeros_like(p) for p in hidden}
        rest = [p for p in self.parameters if p not in self.momenta]
        # Annealing comes with a strong decay, which scales and biases are spared.
        spared = {p for p in rest if p.ndim < 2 and self.recipe.anneal}
        self.rate = torch.tensor(self.recipe.learning_rate, device=device)
        self.taken = torch.zeros((), device=device)
        self.groups = [
            AdamW([p for p in rest if p not in spared], self.recipe.weight_decay),
            AdamW([p for p in rest if p in spared], 0.0),
        ]
        self.lowest_loss, self.idle_epochs = float("inf"), 0

    @torch.no_grad()
    def step(self) -> None:
        """Apply the gradients, and clear them."""
        if self.recipe.clip_norm:
            torch.nn.utils.clip_grad_norm_(self.parameters, self.recipe.clip_norm)
        if self.recipe.anneal:
            rising = (self.taken + 1) / (WARM_UP * self.n_steps)
            falling = 1 - self.taken / self.n_steps
            self.rate.copy_(self.recipe.learning_rate * torch.minimum(rising, falling))
            self.taken += 1
        for group in self.groups:
            group.step(self.rate)
        for weight, momentum in self.momenta.items():
            if weight.grad is not None:
                ahead = weight.grad.lerp(momentum.lerp_(weight.grad, 1 - MOMENTUM), MOMENTUM)
                update = _orthogonal(ahead.flatten(1)).view_as(weight)
                weight.sub_(self.rate * update.add_(weight, alpha=self.recipe.weight_decay))
        for parameter in self.parameters:
            parameter.grad = None

    def end_epoch(self, loss: Tensor) -> None:
        """Halve the rate once the loss has not fallen for more than `patience` epochs."""
        if self.recipe.patience is not None:
            fell = loss.item() < self.lowest_loss * (1 - 1e-4)
            self.lowest_loss = loss.item() if fell else self.lowest_loss
            self.idle_epochs = 0 if fell else self.idle_epochs + 1
            if self.idle_epochs > self.recipe.patience:
                self.rate /= 2
                self.idle_epochs = 0


def _orthogonal(matrix: Tensor) -> Tensor:
    """Muon's update: `matrix` with its singular values near one another, at the size of Adam's.

    `torch.optim.Muon` takes no convolutions, and works in bfloat16, which most CPUs emulate.
    """
    tall = matrix.shape[0] > matrix.shape[1]
    x = (matrix.T if tall else matrix) / (matrix.norm() + 1e-7)
    for _ in range(5):  # Newton-Schulz
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return (x.T if tall else x).contiguous() * (0.2 * max(matrix.shape) ** 0.5)
