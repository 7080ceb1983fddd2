"""What a model costs to run."""

import statistics
import timeit

import torch
from torch import nn

from rotorlab.models.network import Network


@torch.no_grad()
def trace(model: Network, shape: tuple[int, int, int], parts: dict[nn.Module, str]) -> list[tuple]:
    """Each of `parts`, with its output for one silent window, in the order of execution."""
    calls: list[tuple] = []
    hooks = [part.register_forward_hook(lambda m, _, out: calls.append((m, out))) for part in parts]
    model.eval()(*model.prepare(torch.zeros(1, shape[0], shape[2])))
    for hook in hooks:
        hook.remove()
    return calls


def cost_of_a_window(model: Network, shape: tuple[int, int, int]) -> tuple[int, int, int]:
    """Roughly: a forward pass's work, the values that it writes, and the trained parameters.

    Work is multiplications, plus a charge for each value written.
    """
    n_values = shape[0] * shape[2]
    work, n_written = (1000 if model.takes_steps else 20_000) * n_values, 16 * n_values
    if model.takes_steps:
        leaves = {part: name for name, part in model.named_modules() if not list(part.children())}
        for part, output in trace(model, shape, leaves):
            if isinstance(output, torch.Tensor):
                weight = getattr(part, "weight", None)
                work += output.numel() * (20 + (0 if weight is None else weight[0].numel()))
                n_written += output.numel()
    return work, n_written, sum(p.numel() for p in model.parameters() if p.requires_grad)


@torch.no_grad()
def latency_ms(model: Network, shape: tuple[int, int, int]) -> float:
    """The median time from one standardised window to its logits, on one core."""
    window, threads = torch.randn(1, shape[0], shape[2]), torch.get_num_threads()
    model.eval()
    torch.set_num_threads(1)
    try:
        times = timeit.repeat(lambda: model(*model.prepare(window)), number=1, repeat=51)
    finally:
        torch.set_num_threads(threads)
    return 1000 * statistics.median(times)
