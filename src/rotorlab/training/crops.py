"""New training windows at every step: a crop of a training segment, under new noise."""

import numpy as np
import torch
from torch import Tensor

from rotorlab.data.windows import variations
from rotorlab.data.windows.noise import add_noise, standardise
from rotorlab.data.windows.splits import Segment
from rotorlab.training.run import Run

N_SURROGATES, N_SPEEDS = 16, 9
LONG = 2**19  # samples, beyond which whole copies of a segment would waste memory
MARGIN_DB = 3.0
SPEED_MARGIN = 1.01  # stated speeds are never exact
NOISE_SAMPLES = 2**23  # of noise that is not white, which is drawn once and then reused


class Crops:
    def __init__(self, run: Run, device: torch.device) -> None:
        task, length = run.task, run.task.windowing.length
        pairs = zip(task.segments("train"), task.signals("train"), strict=True)
        rng = task.generator("train", 1)
        versions = [_versions(run, segment, signal, rng) for segment, signal in pairs]
        edges = np.cumsum([0, *(signal.shape[1] for signals in versions for signal in signals)])
        # For each training window and each version of its segment: the first start, and how many.
        spans = np.stack([edges[:-1], np.diff(edges) - length + 1], 1).reshape(len(versions), -1, 2)
        self.spans = torch.as_tensor(task.per_window("train", list(spans)), device=device)
        joined = np.concatenate([s for signals in versions for s in signals], 1, dtype=np.float32)
        self.crops = torch.as_tensor(joined, device=device).unfold(1, length, 1).transpose(0, 1)

        self.snr_db, self.skew = None, 1
        if task.regime == "augmented":
            low, high = task.train_snr_db
            self.snr_db = low, high
            if run.recipe.crops:  # errors gather at the harsh end, so most windows go there
                self.snr_db, self.skew = (low - MARGIN_DB / 2, high), 3
        elif _has_surrogates(run):
            self.snr_db = task.train_snr_db[0] - MARGIN_DB, task.train_snr_db[0] + MARGIN_DB
        self.noise = None
        if task.train_noise != ("white",):
            count = max(len(task.train_noise), NOISE_SAMPLES // self.crops[0].numel())
            self.noise = torch.as_tensor(task.training_noise(count, rng), device=device)

    def raw(self, chosen: Tensor) -> Tensor:
        """For each chosen training window, a crop from anywhere in its segment."""
        first, count = self.spans[chosen, torch.randint_like(chosen, self.spans.shape[1])].unbind(1)
        return self.crops[first + torch.randint_like(first, 2**31) % count]

    def draw(self, chosen: Tensor) -> Tensor:
        """The same, with the regime's noise, and standardised."""
        crops = self.raw(chosen)
        if self.snr_db:
            low, high = self.snr_db
            share = torch.rand(len(crops), 1, 1, device=crops.device) ** self.skew
            if self.noise is None:
                noise = torch.randn_like(crops)
            else:
                noise = self.noise[torch.randint_like(chosen, len(self.noise))]
            crops = add_noise(crops, noise, low + (high - low) * share)
        return standardise(crops)


def _has_surrogates(run: Run) -> bool:
    return run.recipe.surrogates and run.task.regime == "matched" and bool(run.task.train_snr_db)


def _versions(
    run: Run, segment: Segment, signal: np.ndarray, rng: np.random.Generator
) -> list[np.ndarray]:
    """The signals to crop from, in place of one segment's own."""
    if _has_surrogates(run):
        snr_db = run.task.train_snr_db[0]
        if signal.shape[1] <= LONG:
            return variations.surrogates(signal, snr_db, N_SURROGATES, rng)
        return [variations.surrogates(x, snr_db, 1, rng)[0] for x in _shares(signal, N_SURROGATES)]
    if run.recipe.other_speeds:
        stated = np.array([r.shaft_hz for r in run.task.dataset.recordings])
        low, high = np.array([stated.min(), stated.max()]) / segment.recording.shaft_hz
        factors = np.geomspace(low / SPEED_MARGIN, high * SPEED_MARGIN, N_SPEEDS)
        copies = map(variations.faster, _shares(signal, N_SPEEDS), factors)
        return [c if c.shape[1] >= run.task.windowing.length else signal for c in copies]
    return [signal]


def _shares(signal: np.ndarray, count: int) -> list[np.ndarray]:
    """What each version is made from: all of a short segment, and its own part of a long one."""
    size = min(signal.shape[1], max(LONG, signal.shape[1] // count))
    starts = np.linspace(0, signal.shape[1] - size, count, dtype=int)
    return [signal[:, start : start + size] for start in starts]
