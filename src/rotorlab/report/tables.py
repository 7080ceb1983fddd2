"""Means over seeds with their intervals, as tables."""

import json
from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from rotorlab.report.style import SCORES, data_of, snr_label

DAGGER_NOTE = "† marks a reconstruction: its source gave too little to rebuild it exactly."


def half_interval(values: pd.Series) -> float:
    """Half of the mean's 95% confidence interval, by Student's t. One value gives none."""
    if len(values) < 2:
        return np.nan
    return stdtrit(len(values) - 1, 0.975) * np.std(values, ddof=1) / np.sqrt(len(values))


def with_labels(table: pd.DataFrame) -> pd.DataFrame:
    """Rows of runs.csv with the `name` and `SNR` that readers see."""
    names = table["model"] + np.where(table["reconstruction"].notna(), "†", "")
    variants = table["variant"].where(
        table["model"] == table["study"], names + " " + table["variant"]
    )
    names = names.where(table["variant"] == "full", variants)
    return table.assign(name=names, SNR=table["snr_db"].map(snr_label))


def snr_order(table: pd.DataFrame) -> list[str]:
    """The SNRs' labels, from the harshest to no noise."""
    return [snr_label(snr) for snr in np.sort(table["snr_db"].unique())]


def summarise(table: pd.DataFrame, score: str = "accuracy") -> pd.DataFrame:
    """Per model, variant, regime and SNR of one data set: `mean` and `error`, in per cent."""
    table = with_labels(table).assign(percent=100 * table[score])
    groups = table.groupby(["model", "variant", "name", "regime", "SNR"], sort=False)["percent"]
    return groups.agg(mean="mean", error=half_interval, deviation="std").reset_index()


def _cell(mean: float, error: float) -> str:
    return f"{mean:.2f}" + ("" if np.isnan(error) else f"\xa0±\xa0{error:.2f}")


def _cells(summary: pd.DataFrame) -> list[str]:
    return list(map(_cell, summary["mean"], summary["error"]))


def mean_accuracy(table: pd.DataFrame) -> str:
    """Of rows that differ only in their seed. Without rows, it is empty."""
    percent = 100 * table["accuracy"]
    return "" if table.empty else _cell(percent.mean(), half_interval(percent))


def accuracy_by_snr(table: pd.DataFrame) -> pd.DataFrame:
    """One row per model and regime, and one column per SNR."""
    summary = summarise(table)
    wide = summary.assign(cell=_cells(summary)).pivot_table(
        "cell", index=["name", "regime"], columns="SNR", aggfunc="first", sort=False
    )
    wide = wide.loc[list(dict.fromkeys(zip(summary["name"], summary["regime"], strict=True)))]
    wide = wide[snr_order(table)].fillna("").rename_axis(["Model", "Regime"])
    return wide.rename_axis(columns=None).reset_index()


def all_scores(table: pd.DataFrame) -> pd.DataFrame:
    """One row per model, regime and SNR, and one column per score."""
    summary = summarise(table)
    wide = summary[["name", "regime", "SNR"]].set_axis(["Model", "Regime", "SNR"], axis=1)
    wide = wide.assign(**{name: _cells(summarise(table, score)) for score, name in SCORES.items()})
    if summary["deviation"].notna().any():
        wide["Accuracy's deviation"] = summary["deviation"].map("{:.2f}".format, na_action="ignore")
    return wide


def variants(ablations: Mapping[str, Mapping[str, object]]) -> pd.DataFrame:
    changes = [", ".join(f"{k}: {json.dumps(v)}" for k, v in a.items()) for a in ablations.values()]
    return pd.DataFrame({"Variant": list(ablations), "Options": changes})


def caption(subject: str, table: pd.DataFrame) -> str:
    """For a table or plot of these rows: their data set, and how their figures came about."""
    counts = table.groupby(["model", "variant", "regime", "snr_db"], dropna=False)["seed"].nunique()
    span = " to ".join(map(str, dict.fromkeys((counts.min(), counts.max()))))
    seeds = "one seed, no interval" if span == "1" else f"mean ± 95% interval over {span} seeds"
    lengths = [f"{epochs} epochs" for epochs in table["epochs"].dropna().unique()]
    if not (own := table[table["recipe"] == "rotornet"]).empty:
        lengths.append(f"{own['steps'].max():,} steps under RotorNet's own recipe")
    note = f"{subject} on {data_of(table)}, in per cent; {', or '.join(lengths)}; {seeds}."
    return f"{note} {DAGGER_NOTE}" if table["reconstruction"].notna().any() else note


def to_markdown(table: pd.DataFrame) -> str:
    """A GitHub table, in which every cell stays text."""
    escapes = str.maketrans({"|": r"\|", "<": "&lt;", "&": "&amp;", "[": r"\[", "*": r"\*"})
    rows = [list(table.columns), ["---"] * table.shape[1], *table.fillna("").to_numpy()]
    return "\n".join(f"| {' | '.join(str(c).translate(escapes) for c in row)} |" for row in rows)
