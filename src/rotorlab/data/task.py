"""The windows that a model trains, validates and is tested on, under one regime.

- `matched`: each training stretch carries one fixed draw of noise at the test SNR, scaled to the
  whole stretch. The clean signal is never seen.
- `clean`: trained without noise.
- `augmented`: the stretches stay clean, and training draws new crops and new noise at every step.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rotorlab.data.noise import add_noise, standardise
from rotorlab.data.recordings import Dataset
from rotorlab.data.splits import PARTS, Stretch, Windowing, split

Regime = Literal["matched", "clean", "augmented"]


@dataclass(frozen=True)
class Part:
    """The stretches of one part, end to end, and the windows in them."""

    signal: np.ndarray  # (channels, samples)
    starts: np.ndarray  # (windows,)
    bounds: np.ndarray  # (windows, 2): the first and last start in each window's own stretch
    labels: np.ndarray  # (windows,)
    length: int

    @property
    def raw_windows(self) -> np.ndarray:
        """(windows, channels, length), not standardised."""
        return sliding_window_view(self.signal, self.length, axis=1).swapaxes(0, 1)[self.starts]


@dataclass(frozen=True)
class Task:
    dataset: Dataset
    windowing: Windowing
    regime: Regime
    train_snr_db: tuple[float, ...]  # none without noise; `matched`: one; `augmented`: a range
    seed: int

    @cached_property
    def stretches(self) -> list[Stretch]:
        return split(self.dataset, self.windowing)

    def part(self, name: str) -> Part:
        """One part, with the noise that `matched` gives the training side."""
        stretches = [stretch for stretch in self.stretches if stretch.part == name]
        signals = [stretch.signal for stretch in stretches]
        if self.regime == "matched" and self.train_snr_db and name != "test":
            rng = self._generator(name)
            signals = [add_noise(x, _white(x, rng), self.train_snr_db[0]) for x in signals]
        counts = [len(stretch.offsets) for stretch in stretches]
        edges = np.cumsum([0, *(signal.shape[1] for signal in signals)])
        bounds = np.stack([edges[:-1], edges[1:] - self.windowing.length], axis=1).repeat(counts, 0)
        classes = self.dataset.classes
        return Part(
            signal=np.concatenate(signals, axis=1),
            starts=bounds[:, 0] + np.concatenate([stretch.offsets for stretch in stretches]),
            bounds=bounds,
            labels=np.repeat([classes.index(s.recording.label) for s in stretches], counts),
            length=self.windowing.length,
        )

    def windows(self, name: str, test_snr_db: float | None = None) -> tuple[np.ndarray, np.ndarray]:
        """A part's standardised windows (windows, channels, length), and their labels.

        Test noise depends on the data and the seed alone, so every model meets the same test set.
        Under `augmented` this gives one fixed draw from the range of training SNRs.
        """
        part = self.part(name)
        windows = part.raw_windows
        rng = self._generator(name)
        if name == "test":
            if test_snr_db is not None:
                windows = add_noise(windows, _white(windows, rng), test_snr_db)
        elif self.regime == "augmented":
            low, high = self.train_snr_db
            snr_db = rng.uniform(low, high, (len(windows), 1, 1)).astype(np.float32)
            windows = add_noise(windows, _white(windows, rng), snr_db)
        return standardise(windows), part.labels

    def _generator(self, part: str) -> np.random.Generator:
        return np.random.default_rng([self.seed, PARTS.index(part)])


def _white(like: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return rng.standard_normal(like.shape, dtype=np.float32)
