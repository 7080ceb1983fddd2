"""What things are called in tables, figures and sentences."""

import math
import re

import pandas as pd

TITLES = {"msdcan": "MSDCAN", "didam": "DIDAM with NALF", "mcvsattn": "MC-VSAttn"}
SCORES = {
    "accuracy": "Accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "auroc": "AUROC",
}


def dataset_label(name: str, simulated: bool) -> str:
    return f"{name} (simulated)" if simulated else name


def data_of(table: pd.DataFrame) -> str:
    """The data sets that these rows of runs.csv come from."""
    labels = map(dataset_label, table["dataset"], table["simulated"])
    return " and ".join(dict.fromkeys(labels))


def code(text: str) -> str:
    """A user's text for Markdown, as code that nothing inside it can end."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def snr_label(snr_db: float | None) -> str:
    return "no noise" if snr_db is None or math.isnan(snr_db) else f"{snr_db:g} dB"


def at_snr(label: str) -> str:
    return "without noise" if label == snr_label(None) else f"at {label}"
