"""A model's parts, with their shapes and sizes."""

import pandas as pd
import torch
from torch import nn

from rotorlab.models.network import Network


@torch.no_grad()
def _trace(model: Network, shape: tuple[int, int, int], parts: dict[nn.Module, str]) -> list[tuple]:
    """Each of `parts`, with its output for one silent window, in the order of execution."""
    calls: list[tuple] = []
    hooks = [part.register_forward_hook(lambda m, _, out: calls.append((m, out))) for part in parts]
    model.eval()(*model.prepare(torch.zeros(1, shape[0], shape[2])))
    for hook in hooks:
        hook.remove()
    return calls


def layer_table(model: Network, shape: tuple[int, int, int]) -> pd.DataFrame:
    """The top-level parts of a model that was built for `shape` (channels, classes, samples)."""
    names = {part: name for name, part in model.named_children()}
    return pd.DataFrame(
        {
            "Part": names[part],
            "Output for one window": " x ".join(str(size) for size in output.shape if size > 1),
            "Parameters": sum(p.numel() for p in part.parameters() if p.requires_grad),
        }
        for part, output in dict(_trace(model, shape, names)).items()
    )


def cost_of_a_window(model: Network, shape: tuple[int, int, int]) -> int:
    """Roughly: a forward pass's multiplications, plus a charge for each value that it writes."""
    cost = 10**6
    if list(model.parameters()):
        leaves = {part: name for name, part in model.named_modules() if not list(part.children())}
        for part, output in _trace(model, shape, leaves):
            if isinstance(output, torch.Tensor):
                weight = getattr(part, "weight", None)
                cost += output.numel() * (20 + (0 if weight is None else weight[0].numel()))
    return cost
