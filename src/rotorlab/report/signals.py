"""Tables and figures of the recordings themselves, and of how they are cut."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from rotorlab.data.recordings import Dataset, Recording
from rotorlab.data.windows.splits import PARTS, Windowing, split
from rotorlab.data.windows.task import Task
from rotorlab.dsp.envelope import envelope, envelope_spectrum
from rotorlab.report.style import PALETTE, code, dataset_label, literal, panels, snr_label

MAX_PANELS = 8


def recordings_table(by_study: Mapping[str, Mapping[str, Dataset]]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "study": study,
            "dataset": dataset.name,
            "simulated": dataset.simulated,
            "recording": recording.name,
            "label": recording.label,
            "rate_hz": round(dataset.rate_hz),
            "axes": dataset.n_channels,
            "seconds": round(recording.signal.shape[1] / dataset.rate_hz, 2),
            "checksum": dataset.checksum,
        }
        for study, datasets in by_study.items()
        for dataset in datasets.values()
        for recording in dataset.recordings
    )


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """A spreadsheet would run a label such as =1+1, so those get a quote in front."""
    path.parent.mkdir(parents=True, exist_ok=True)
    safe = table.replace(r"^([-+=@])", r"'\1", regex=True)
    safe.to_csv(path, index=False, lineterminator="\n")


def overview(recordings: pd.DataFrame) -> pd.DataFrame:
    """`recordings_table` for reading: one row per study and data set."""
    table = recordings.groupby(
        ["study", "dataset", "simulated", "rate_hz", "axes"], sort=False
    ).agg(
        classes=("label", "nunique"), recordings=("recording", "size"), seconds=("seconds", "sum")
    )
    return table.round().astype(int).reset_index()


def class_list(dataset: Dataset) -> str:
    return ", ".join(code(label) for label in dataset.classes)


def windows_table(dataset: Dataset, windowing: Windowing) -> pd.DataFrame:
    """Per class and part: its windows, its seconds, and how much neighbouring windows overlap."""
    stretches = pd.DataFrame(
        {
            "label": stretch.recording.label,
            "part": stretch.part,
            "windows": len(stretch.offsets),
            "seconds": (stretch.stop - stretch.start) / dataset.rate_hz,
            "pairs": len(stretch.offsets) - 1,
            "shared": np.maximum(0, 1 - np.diff(stretch.offsets) / windowing.length).sum(),
        }
        for stretch in split(dataset, windowing)
    )
    table = stretches.groupby(["label", "part"], sort=False, as_index=False).sum()
    table["overlap"] = table.pop("shared") / table.pop("pairs").clip(lower=1)
    return table.round(3).assign(dataset=dataset.name, simulated=dataset.simulated)


def overlaps(windows: pd.DataFrame) -> pd.DataFrame:
    """`windows_table` for reading: one row per class."""
    cells = [
        f"{row.windows} in {row.seconds:.1f} s, {row.overlap:.0%} overlap"
        for row in windows.itertuples()
    ]
    table = windows.assign(cell=cells).pivot_table(
        "cell", index="label", columns="part", aggfunc="first", sort=False
    )
    return table.rename_axis(index="class", columns=None).reset_index()


def examples(dataset: Dataset) -> list[Recording]:
    """A recording per kind (a label's first word), or per class if there are under three kinds."""
    by_class: dict[str, Recording] = {}
    by_kind: dict[str, Recording] = {}
    for recording in dataset.recordings:
        by_class.setdefault(recording.label, recording)
        by_kind.setdefault(recording.label.split()[0], recording)
    return list((by_kind if len(by_kind) > 2 else by_class).values())[:MAX_PANELS]


def waveforms(dataset: Dataset, seconds: float = 0.1) -> Figure:
    chosen = examples(dataset)
    figure, axes = panels(len(chosen), 2, 1.3, 0.7, sharex=True)
    for ax, recording in zip(axes, chosen, strict=True):
        middle = recording.signal.shape[1] // 2
        signal = recording.signal[0, middle : middle + round(seconds * dataset.rate_hz)]
        signal = signal - signal.mean()
        time_ms = np.arange(len(signal)) / dataset.rate_hz * 1000
        ax.plot(time_ms, signal, lw=0.4, label="signal", rasterized=True)
        ax.plot(time_ms, envelope(signal), lw=0.5, label="envelope", rasterized=True)
        ax.set_title(literal(recording.label))
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside right center")
    return _labelled(figure, dataset, "Time (ms)", "Acceleration (as recorded)")


def envelope_spectra(dataset: Dataset) -> Figure:
    """With the predicted fault frequency, its harmonics and its sidebands marked."""
    chosen = examples(dataset)
    figure, axes = panels(len(chosen), 2, 1.4, 0.7, sharex=True)
    top_hz = 3.4 * max(recording.fault_hz or 4 * recording.shaft_hz for recording in chosen)
    marks = {}
    for ax, recording in zip(axes, chosen, strict=True):
        hz, amplitude = envelope_spectrum(recording.signal[0], dataset.rate_hz)
        ax.plot(hz[hz < top_hz], amplitude[hz < top_hz], lw=0.6, rasterized=True)
        lines = [("shaft", recording.shaft_hz, PALETTE[7], "-")]
        if fault_hz := recording.fault_hz:
            lines += [("fault x 1, 2, 3", k * fault_hz, PALETTE[3], "--") for k in (1, 2, 3)]
            if spacing := recording.sideband_hz:
                lines += [("sidebands", fault_hz + k * spacing, PALETTE[2], ":") for k in (-1, 1)]
        for name, at_hz, colour, dashes in lines:
            marks[name] = ax.axvline(at_hz, color=colour, ls=dashes, lw=0.8, zorder=0)
        ax.set_title(literal(recording.label) + (f", {fault_hz:.1f} Hz" if fault_hz else ""))
    figure.legend(marks.values(), marks.keys(), loc="outside right center")
    return _labelled(figure, dataset, "Frequency (Hz)", "Envelope amplitude")


def split_diagram(dataset: Dataset, windowing: Windowing) -> Figure:
    """Which seconds of the first two classes' recordings belong to which part."""
    stretches = [s for s in split(dataset, windowing) if s.recording.label in dataset.classes[:2]]
    names = list(dict.fromkeys(stretch.recording.name for stretch in stretches))[:12]
    figure, (ax,) = panels(1, 1, 0.22 * len(names), 0.9)
    for stretch in stretches:
        if stretch.recording.name in names:
            start, width = np.array([stretch.start, stretch.stop - stretch.start]) / dataset.rate_hz
            colour = PALETTE[PARTS.index(stretch.part)]
            ax.barh(literal(stretch.recording.name), width, left=start, color=colour, lw=0)
    ax.invert_yaxis()
    used = (part for part in PARTS if getattr(windowing, part))
    handles = [Patch(color=PALETTE[PARTS.index(part)], label=part) for part in used]
    figure.legend(handles=handles, loc="outside right center")
    return _labelled(figure, dataset, "Time (s)", "")


def noisy_window(dataset: Dataset, windowing: Windowing, snrs: Sequence[float | None]) -> Figure:
    """One test window of the last class, without noise and at the mildest and harshest SNR."""
    levels = sorted(snr for snr in snrs if snr is not None)
    shown = list(dict.fromkeys([None, *levels[-1:], *levels[:1]]))
    task = Task(dataset, windowing, "clean", (), seed=0)
    figure, axes = panels(len(shown), 3, 1.3, 0.7, sharey=True)
    for ax, snr_db in zip(axes, shown, strict=True):
        window = task.windows("test", snr_db)[0][-windowing.test // 2, 0]
        ax.plot(np.arange(len(window)) / dataset.rate_hz * 1000, window, lw=0.4)
        ax.set_title(f"{literal(dataset.classes[-1])}, {snr_label(snr_db)}")
    return _labelled(figure, dataset, "Time (ms)", "Standardised")


def _labelled(figure: Figure, dataset: Dataset, x_label: str, y_label: str) -> Figure:
    figure.suptitle(dataset_label(dataset.name, dataset.simulated))
    figure.supxlabel(x_label, size="medium")
    figure.supylabel(y_label, size="medium")
    return figure
