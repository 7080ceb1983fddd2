"""Split first, window second: which samples train, validate and test, and where windows start."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from rotorlab.data.recordings import Dataset, Recording
from rotorlab.errors import RotorlabError

PARTS = ("train", "validation", "test")
TRAINING_SHARE = 0.7  # validation included
SWEEP_BLOCKS = 10


@dataclass(frozen=True)
class Windowing:
    """The windows' length in samples, and how many of them each class has in each part.

    Windows spread evenly over their part. A few-shot study sets `overlap` instead: its windows
    then follow each other with that overlap, and each part starts where the last one ended.

    With `turns`, a window lasts that many turns of the shaft, or its whole segment if that is
    shorter. `length` is then the size of the pieces of it that a network on the waveform reads.
    """

    length: int
    train: int
    validation: int
    test: int
    overlap: float | None = None
    turns: float | None = None


@dataclass(frozen=True)
class Segment:
    """The samples `start:stop` of a recording, which belong to one part alone."""

    recording: Recording = field(repr=False)
    part: str
    start: int
    stop: int
    offsets: np.ndarray = field(repr=False)  # of its windows, from `start`
    long: int = 0  # the length of its windows, where they are measured in turns

    @property
    def signal(self) -> np.ndarray:
        return self.recording.signal[:, self.start : self.stop].astype(np.float32, copy=False)


def split(dataset: Dataset, windowing: Windowing) -> list[Segment]:
    """Every segment of the data set, class by class. Classes get equal numbers of windows."""
    cut = _shuffle_class if dataset.protocol == "shuffled" else _split_class
    return [segment for label in dataset.classes for segment in cut(dataset, label, windowing)]


def _shuffle_class(dataset: Dataset, label: str, windowing: Windowing) -> Iterator[Segment]:
    """The leaky protocol: overlapping windows of whole recordings, dealt to the parts at random."""
    recordings = [recording for recording in dataset.recordings if recording.label == label]
    sizes = np.array([recording.signal.shape[1] for recording in recordings])
    counts = np.array([_deal(getattr(windowing, part), sizes) for part in PARTS])
    rng = np.random.default_rng(0)
    for recording, size, dealt in zip(recordings, sizes, counts.T, strict=True):
        offsets = np.linspace(0, size - windowing.length, dealt.sum()).round().astype(np.int64)
        hands = np.split(rng.permutation(offsets), dealt.cumsum()[:-1])
        for part, hand in zip(PARTS, hands, strict=True):
            if len(hand):
                yield Segment(recording, part, 0, int(size), np.sort(hand))


def _split_class(dataset: Dataset, label: str, windowing: Windowing) -> Iterator[Segment]:
    blocks = [
        (recording, edges)
        for recording in dataset.recordings
        if recording.label == label and recording.side != "unlabelled"
        for edges in _blocks(recording, windowing)
    ]
    sizes = np.diff([edges for _, edges in blocks])  # (blocks, parts)
    # Between machines, a class may be on one side alone.
    is_transfer = any(recording.side == "unlabelled" for recording in dataset.recordings)
    counts = [
        _deal(0 if is_transfer and not size.any() else getattr(windowing, part), size)
        for part, size in zip(PARTS, sizes.T, strict=True)
    ]
    for (recording, (start, *stops)), *block_counts in zip(blocks, *counts, strict=True):
        for part, stop, count in zip(PARTS, stops, block_counts, strict=True):
            if windowing.overlap is not None:
                hop = max(1, round(windowing.length * (1 - windowing.overlap)))
                stop = min(stop, start + (windowing.length + hop * (count - 1) if count else 0))
            if count and windowing.turns:
                yield _in_turns(
                    dataset, Segment(recording, part, start, stop, np.zeros(count)), windowing
                )
            elif count:
                last = stop - start - windowing.length
                if last + 1 < count:
                    raise RotorlabError(
                        f"{dataset.name}/{recording.name}: its {part} segment has {stop - start} "
                        f"samples, too few for {count} distinct windows of {windowing.length}; "
                        f"lower windows.{part} or windows.length"
                    )
                offsets = np.linspace(0, last, count).round().astype(np.int64)
                yield Segment(recording, part, start, stop, offsets)
            start = stop


def _in_turns(dataset: Dataset, segment: Segment, windowing: Windowing) -> Segment:
    """Training windows overlap by half or less, and are repeated if there are too few of them."""
    recording, size, count = segment.recording, segment.stop - segment.start, len(segment.offsets)
    if not recording.shaft_hz > 0 or size < windowing.length:
        raise RotorlabError(
            f"{dataset.name}/{recording.name}: windows.turns needs its speed, and a {segment.part} "
            f"segment of {windowing.length} samples or more"
        )
    turns = round((windowing.turns or 0) * dataset.rate_hz / recording.shaft_hz)
    long = int(np.clip(turns, windowing.length, size))
    step = 1 if segment.part == "test" else long // 2
    if segment.part == "test" and size - long + 1 < count:
        raise RotorlabError(
            f"{dataset.name}/{recording.name}: it is too short for {count} distinct test windows "
            f"of {windowing.turns:g} turns; lower windows.test or windows.turns"
        )
    places = (size - long) // step + 1
    offsets = step * ((np.arange(count) + 0.5) * places / count).astype(np.int64)
    return replace(segment, offsets=offsets, long=long)


def _blocks(recording: Recording, windowing: Windowing) -> Iterator[tuple[int, int, int, int]]:
    """The edges of the three parts, in each block of a recording.

    A steady recording is one block. A sweep is many, so that every part sees every speed range.
    """
    n_blocks = SWEEP_BLOCKS if recording.sweeps else 1
    share = {"train": 1.0, "test": 0.0, None: TRAINING_SHARE}[recording.side]
    fitting = windowing.train / (windowing.train + windowing.validation)
    for start, stop in pairwise(np.linspace(0, recording.signal.shape[1], n_blocks + 1, dtype=int)):
        cut = int((stop - start) * share)
        end = start + cut * fitting
        if cut * fitting < windowing.length and not recording.sweeps:  # as with one shot per class
            end = start + min(cut, windowing.length + windowing.train)
        yield int(start), int(end), int(start + cut), int(stop)


def _deal(count: int, sizes: np.ndarray) -> list[int]:
    """`count`, shared out in proportion to `sizes`."""
    ends = np.round(count * np.cumsum(sizes) / max(1, sizes.sum())).astype(int)
    ends[-1] = count
    return np.diff(ends, prepend=0).tolist()
