"""The windows that a model trains, validates and is tested on, under one regime.

- `matched`: each training segment carries one fixed draw of noise at the test SNR, scaled to the
  whole segment. The clean signal is never seen.
- `clean`: trained without noise.
- `augmented`: the segments stay clean, and training draws new crops and new noise at every step.
"""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rotorlab.data.recordings import Dataset
from rotorlab.data.windows import interference
from rotorlab.data.windows.noise import add_noise, standardise
from rotorlab.data.windows.splits import PARTS, Segment, Windowing, split
from rotorlab.errors import RotorlabError

Regime = Literal["matched", "clean", "augmented"]
PIECES = 16
GOLDEN = (5**0.5 - 1) / 2  # its multiples spread evenly, however many there are


@dataclass(frozen=True)
class Task:
    dataset: Dataset
    windowing: Windowing
    regime: Regime
    train_snr_db: tuple[float, ...]  # none without noise; `matched`: one; `augmented`: a range
    seed: int
    train_noise: tuple[str, ...] = ("white",)  # the kinds that `augmented` draws from
    # For `shuffled` alone: the test windows are cut from the noisy training signal itself.
    shared_noise: bool = False

    @cached_property
    def _segments(self) -> list[Segment]:
        return split(self.dataset, self.windowing)

    def segments(self, part: str) -> list[Segment]:
        return [segment for segment in self._segments if segment.part == part]

    @property
    def n_train(self) -> int:
        return len(self.dataset.classes_in("train")) * self.windowing.train

    @property
    def n_test(self) -> int:
        return len(self.dataset.classes_in("test")) * self.windowing.test

    def signals(self, part: str) -> list[np.ndarray]:
        """The signal of each of a part's segments, with the noise that `matched` gives it."""
        segments, rng = self.segments(part), self.generator(part)
        noisy = self.regime == "matched" and self.train_snr_db
        if not noisy or (part == "test" and not self.shared_noise):
            return [segment.signal for segment in segments]
        signals = []
        for segment in segments:
            if self.shared_noise:
                rng = self.generator("train", zlib.crc32(segment.recording.name.encode()))
            signals.append(self._disturb(segment.signal, "white", self.train_snr_db[0], rng))
        return signals

    def windows(
        self, part: str, test_snr_db: float | None = None, test_noise: str = "white"
    ) -> tuple[np.ndarray, np.ndarray]:
        """A part's standardised windows (windows, channels, length), and their labels.

        Test noise depends on the data and the seed alone, so every model meets the same test set.
        Under `augmented` this gives one fixed draw from the range of training SNRs.
        """
        segments, rng = self.segments(part), self.generator(part)
        windows = np.concatenate(
            [
                sliding_window_view(signal, self.windowing.length, 1).swapaxes(0, 1)[
                    self._starts(s)
                ]
                for s, signal in zip(segments, self.signals(part), strict=True)
            ]
        )
        if part == "test":
            if test_snr_db is not None and not self.shared_noise:
                windows = self._disturb(windows, test_noise, test_snr_db, rng)
        elif self.regime == "augmented":
            low, high = self.train_snr_db
            snr_db = rng.uniform(low, high, (len(windows), 1, 1)).astype(np.float32)
            windows = add_noise(windows, self.training_noise(len(windows), rng), snr_db)
        labels = self.labels(part)
        return standardise(windows), labels.repeat(len(windows) // len(labels))

    def labels(self, part: str) -> np.ndarray:
        classes = self.dataset.classes
        return self.per_window(
            part, [classes.index(s.recording.label) for s in self.segments(part)]
        )

    def _starts(self, segment: Segment) -> np.ndarray:
        """A window in turns gives one piece to train on, or PIECES that are tested together."""
        if not segment.long:
            return segment.offsets
        count, room = len(segment.offsets), segment.long - self.windowing.length
        if segment.part == "test":
            return (segment.offsets[:, None] + np.linspace(0, room, PIECES, dtype=int)).ravel()
        return segment.offsets + (room * (np.arange(count) * GOLDEN % 1)).astype(int)

    def long_windows(self, part: str) -> Iterator[np.ndarray]:
        """Windows in turns, whole: one standardised array for each segment."""
        for s in self.segments(part):
            yield standardise(sliding_window_view(s.signal, s.long, 1).swapaxes(0, 1)[s.offsets])

    def unlabelled(self) -> np.ndarray:
        """As many of the target's windows as there are to train on. Its labels play no part."""
        length = self.windowing.length
        signals = [r.signal for r in self.dataset.recordings if r.side == "unlabelled"]
        views = [sliding_window_view(x, length, 1) for x in signals if x.shape[1] >= length]
        if not views:
            raise RotorlabError(
                f"adaptation needs a `target` with recordings of {10 * length} samples"
            )
        rng, count = self.generator("train", 2), -(-self.n_train // len(views))
        windows = np.concatenate([x[:, rng.integers(x.shape[1], size=count)] for x in views], 1)
        windows = windows.swapaxes(0, 1)
        if self.train_snr_db:
            windows = self._disturb(windows, "white", float(np.mean(self.train_snr_db)), rng)
        return standardise(windows)

    def training_noise(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """`count` windows of noise, of the training kinds in turn."""
        noise = np.empty((count, self.dataset.n_channels, self.windowing.length), np.float32)
        for index, kind in enumerate(self.train_noise):
            share = noise[index :: len(self.train_noise)]
            share[:] = interference.draw(kind, share.shape, self.dataset.rate_hz, rng)
        return noise

    def fault_rates(self, part: str) -> np.ndarray:
        """For each window, in cycles a sample: `Bearing.orders`, and then the shaft itself."""
        rates = []
        for segment in self.segments(part):
            recording = segment.recording
            if recording.bearing is None or recording.sweeps or not recording.shaft_hz > 0:
                raise RotorlabError(
                    f"{self.dataset.name}/{recording.name}: this model needs a known bearing, at a "
                    "known and steady speed"
                )
            orders = np.array([*recording.bearing.orders.values(), 1])
            rates.append(orders * recording.shaft_hz / self.dataset.rate_hz)
        return self.per_window(part, rates)

    def per_window(self, part: str, per_segment: list) -> np.ndarray:
        return np.repeat(per_segment, [len(s.offsets) for s in self.segments(part)], axis=0)

    def generator(self, part: str, *purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, PARTS.index(part), *purpose])

    def _disturb(
        self, signal: np.ndarray, kind: str, snr_db: float, rng: np.random.Generator
    ) -> np.ndarray:
        return interference.disturb(signal, kind, snr_db, self.dataset.rate_hz, rng)
