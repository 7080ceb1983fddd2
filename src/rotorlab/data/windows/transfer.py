"""One data set from several: the sources train, and the target tests."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from rotorlab.data.recordings import Dataset, Hashes, Recording
from rotorlab.dsp.resampling import resample
from rotorlab.errors import RotorlabError

UNLABELLED_SHARE = 0.1  # of each target recording, from its start. No method is tested on it.


def relabelled(dataset: Dataset, labels: Mapping[str, str | None] | str) -> Dataset:
    """`labels` is "first_word", or gives new names. Others stay, and None drops a class."""
    if isinstance(labels, str):
        labels = {label: label.split()[0] for label in dataset.classes}
    renamed = ((r, labels.get(r.label, r.label)) for r in dataset.recordings)
    return replace(dataset, recordings=tuple(replace(r, label=new) for r, new in renamed if new))


def at_rate(dataset: Dataset, rate_hz: float, resampled: bool = True) -> Dataset:
    """If it is not `resampled`, it keeps its whole band, as if it were played at that rate."""
    if dataset.rate_hz == rate_hz:
        return dataset
    if not resampled:
        factor = rate_hz / dataset.rate_hz
        slower = (replace(r, shaft_hz=r.shaft_hz * factor) for r in dataset.recordings)
        return replace(dataset, rate_hz=rate_hz, recordings=tuple(slower))
    how = f"from {float(dataset.rate_hz)} Hz to {float(rate_hz)} Hz"
    recordings = (
        r.with_signal(resample(r.signal, dataset.rate_hz, rate_hz), how, code=(__name__,))
        for r in dataset.recordings
    )
    return replace(dataset, rate_hz=rate_hz, recordings=tuple(recordings))


def source_and_target(sources: Sequence[Dataset], target: Dataset, hashes: Hashes) -> Dataset:
    """All are at one rate. A recording of the target never trains, even if a source has it too."""
    tested = {recording.identity(hashes).samples for recording in target.recordings}
    training = [
        (source.name, replace(recording, side="train"))
        for source in sources
        for recording in source.recordings
        if recording.identity(hashes).samples not in tested
    ]
    if len({len(r.signal) for _, r in training} | {target.n_channels}) > 1:
        raise RotorlabError(f"{target.name}: its sources have other numbers of channels")
    known = list(dict.fromkeys(recording.label for _, recording in training))
    if len({*target.classes} & {*known}) < 2:
        raise RotorlabError(
            f"{target.name}: it shares fewer than two classes with its sources; map its own "
            f"({', '.join(target.classes)}) to theirs ({', '.join(known)}) with `labels`"
        )
    same_machine = any(name == target.name for name, _ in training)
    return replace(
        target,
        recordings=(*(recording for _, recording in training), *_sides(target)),
        named_protocol="unseen_recording" if same_machine else "unseen_machine",
    )


def _sides(target: Dataset) -> Iterator[Recording]:
    for recording in target.recordings:
        cut = int(UNLABELLED_SHARE * recording.signal.shape[1])
        yield replace(recording.part(stop=cut), side="unlabelled")
        yield replace(recording.part(start=cut), side="test")
