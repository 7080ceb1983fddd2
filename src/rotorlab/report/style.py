"""How every figure looks, and what things are called in it."""

import math
import re
import zlib
from typing import Any

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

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
}
TITLES = {"msdcan": "MSDCAN", "didam": "DIDAM with NALF", "mcvsattn": "MC-VSAttn"}
MARKERS = "os^vDP<>Xph*d"
SCORES = {"accuracy": "Accuracy", "precision": "Precision", "recall": "Recall", "f1": "F1"}

sns.set_theme(
    context="paper",
    style="ticks",
    palette=PALETTE,
    font_scale=0.9,
    rc={"axes.spines.top": False, "axes.spines.right": False, "pdf.fonttype": 42},
)


def look(model: str) -> dict[str, Any]:
    """A model's `color` and `marker`. One that is not in LOOKS gets them from its name."""
    number = zlib.crc32(model.encode())
    colour, marker = LOOKS.get(model, (number % len(PALETTE), MARKERS[number % len(MARKERS)]))
    return {"color": [*PALETTE, "black"][colour], "marker": marker}


def panels(
    count: int, columns: int, height_in: float, extra_in: float = 0.4, **shared: Any
) -> tuple[Figure, list[Axes]]:
    """A figure of `count` panels, each `height_in` high."""
    columns = min(count, columns)
    rows = math.ceil(count / columns)
    figure = Figure(figsize=(WIDTH_IN, rows * height_in + extra_in), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **shared).flat)
    for index, spare in enumerate(axes[count:], start=count):
        spare.remove()
        axes[index - columns].tick_params(labelbottom=True)
    return figure, axes[:count]


def dataset_label(name: str, simulated: bool) -> str:
    return f"{name} (simulated)" if simulated else name


def data_of(table: pd.DataFrame) -> str:
    """The label of the one data set that these rows of runs.csv come from."""
    return dataset_label(table["dataset"].iloc[0], table["simulated"].iloc[0])


def literal(text: str) -> str:
    """A user's text for a figure, where dollar signs would start an equation."""
    return text.replace("$", r"\$")


def code(text: str) -> str:
    """A user's text for Markdown, as code that nothing inside it can end."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def snr_label(snr_db: float | None) -> str:
    return "no noise" if snr_db is None or math.isnan(snr_db) else f"{snr_db:g} dB"


def at_snr(snr_db: float | None) -> str:
    label = snr_label(snr_db)
    return "without noise" if label == snr_label(None) else f"at {label}"
