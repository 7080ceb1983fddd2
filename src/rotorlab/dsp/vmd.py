"""Variational mode decomposition (Dragomiretskiy and Zosso, 2014), of many windows at once."""

import torch
from torch import Tensor


def vmd(windows: Tensor, n_modes: int = 4, alpha: float = 200.0, iterations: int = 15) -> Tensor:
    """(..., samples) -> (..., modes, samples): narrow-band modes. The remainder counts as noise.

    Without the Lagrange multiplier, as its authors advise under noise, each mode is the spectrum
    times a real gain. So the iteration needs only real arithmetic. Windows are taken as periodic.
    """
    spectrum = torch.fft.rfft(windows)
    power = spectrum.abs().square()
    frequency = torch.linspace(0, 0.5, power.shape[-1], device=windows.device)
    centres: list[Tensor | float] = [(k + 0.5) / (2 * n_modes) for k in range(n_modes)]
    gains = [torch.zeros_like(power) for _ in range(n_modes)]
    remainder = torch.ones_like(power)
    for _ in range(iterations):
        for k in range(n_modes):
            remainder += gains[k]
            gains[k] = remainder / (1 + 2 * alpha * (frequency - centres[k]).square())
            remainder -= gains[k]
            energy = gains[k].square() * power
            total = energy.sum(-1, keepdim=True) + 1e-12
            centres[k] = (energy * frequency).sum(-1, keepdim=True) / total
    return torch.fft.irfft(torch.stack(gains, -2) * spectrum.unsqueeze(-2), windows.shape[-1])
