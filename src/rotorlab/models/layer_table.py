"""A model's parts, with their shapes and sizes."""

import pandas as pd
from torch import nn

from rotorlab.models.cost import trace
from rotorlab.models.network import Network


def layer_table(model: Network, shape: tuple[int, int, int]) -> pd.DataFrame:
    """The top-level parts of a model that was built for `shape` (channels, classes, samples)."""
    names: dict[nn.Module, str] = {}
    for name, part in model.named_children():
        inner = part.items() if isinstance(part, nn.ModuleDict) else [(name, part)]
        names |= {module: title for title, module in inner}
    return pd.DataFrame(
        {
            "Part": names[part],
            "Output for one window": " x ".join(str(size) for size in output.shape if size > 1),
            "Parameters": sum(p.numel() for p in part.parameters()),
        }
        for part, output in dict(trace(model, shape, names)).items()
    )
