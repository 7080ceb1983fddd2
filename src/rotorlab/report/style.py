"""How every figure looks."""

import io
import math
from typing import Any

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rotorlab.report.tables import interval

WIDTH_IN = 7.2  # a journal's two columns
PALETTE = sns.color_palette("colorblind").as_hex()
# One colour per model everywhere. Models share a colour only if no study has both, and then
# differ in their markers.
LOOKS = {
    "didam": (0, "o"),
    "msdcan": (0, "o"),
    "mcvsattn": (0, "o"),
    "wdcnn": (1, "s"),
    "cnn": (2, "^"),
    "mcnn_lstm": (2, "v"),
    "amfcn": (3, "D"),
    "transformer": (3, "<"),
    "cnn_transformer": (3, ">"),
    "mel_cnn": (4, "P"),
    "svm": (4, "X"),
    "resnet18": (4, "p"),
    "drsn": (5, "h"),
    "bpnn": (5, "d"),
    "mfacn": (7, "8"),
    "idrsn": (7, "X"),
    "rddan": (9, "<"),
    "envelope": (7, "d"),
    "rotornet": (10, "*"),
    "ordernet": (3, "P"),
}
COLOURS = [*PALETTE, "black"]
SPARE_COLOURS = (3, 2, 4, 1, 5, 9, 7, 6, 0, 8, 10)
MARKERS = "os^vDP<>Xph*d"
DASHES = {"matched": "-", "augmented": "--", "clean": ":"}

sns.set_theme(
    context="paper",
    style="ticks",
    palette=PALETTE,
    font_scale=0.9,
    rc={"axes.spines.top": False, "axes.spines.right": False, "pdf.fonttype": 42},
)


class Plot(Figure):
    """A figure that shows itself in a notebook, without pyplot."""

    def _repr_png_(self) -> bytes:
        file = io.BytesIO()
        self.savefig(file, format="png", dpi=110)
        return file.getvalue()


def looks(rows: pd.DataFrame, hue: str = "line") -> dict[str, Any]:
    """Arguments for `sns.pointplot`, for rows from `tables.named`.

    A model keeps its colour and marker in every figure, and its regime sets the dashes. Variants,
    and models of other names, take the colours that are left.
    """
    lines = rows.drop_duplicates(hue)
    kinds = list(zip(lines["model"], lines["variant"], lines["sweep"].fillna(""), strict=True))
    chosen: dict[tuple, tuple[int, str]] = {}
    for kind in sorted(kinds, key=lambda kind: kind[0] not in LOOKS or kind[1] != "full"):
        usual, taken = LOOKS.get(kind[0]), [part for look in chosen.values() for part in look]
        if not usual or usual[0] in taken:
            usual = min(SPARE_COLOURS, key=taken.count), min(MARKERS, key=taken.count)
        chosen.setdefault(kind, usual)
    return {
        "hue": hue,
        "hue_order": list(lines[hue]),
        "palette": [COLOURS[chosen[kind][0]] for kind in kinds],
        "markers": [chosen[kind][1] for kind in kinds],
        "linestyles": [DASHES[regime] for regime in lines["regime"]],
        "errorbar": interval,
        "linewidth": 1.2,
        "markersize": 4,
    }


def legend_beside(figure: Figure, **keywords: Any) -> None:
    """One legend for the whole figure, in place of the one that seaborn gives each panel."""
    entries: dict[str, Any] = {}
    for ax in figure.axes:
        if legend := ax.get_legend():
            texts = (text.get_text() for text in legend.get_texts())
            entries |= dict(zip(texts, legend.legend_handles, strict=True))
            legend.remove()
    keywords.setdefault("loc", "outside right center")
    figure.legend(entries.values(), entries.keys(), handlelength=2.5, **keywords)


def panels(
    count: int, columns: int, height_in: float, extra_in: float = 0.4, **shared: Any
) -> tuple[Figure, list[Axes]]:
    """A figure of `count` panels, each `height_in` high."""
    columns = min(count, columns)
    rows = math.ceil(count / columns)
    figure = Plot(figsize=(WIDTH_IN, rows * height_in + extra_in), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **shared).flat)
    for index, spare in enumerate(axes[count:], start=count):
        spare.remove()
        axes[index - columns].tick_params(labelbottom=True)
    return figure, axes[:count]


def literal(text: str) -> str:
    """A user's text for a figure, where dollar signs would start an equation."""
    return text.replace("$", r"\$")
