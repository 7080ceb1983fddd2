"""Figures of the scores in runs.csv, for one data set at a time."""

from collections.abc import Collection

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rotorlab.report.claims import published_accuracies
from rotorlab.report.style import SCORES, data_of, look, panels, snr_label
from rotorlab.report.tables import snr_order, summarise

DASHES = {"matched": "-", "augmented": "--", "clean": ":"}


def against_snr(table: pd.DataFrame, scores: Collection[str] = ("accuracy",)) -> Figure:
    """One panel of `lines` per score."""
    figure, axes = panels(len(scores), 2, 2.0 if len(scores) > 1 else 2.8)
    for ax, score in zip(axes, scores, strict=True):
        lines(ax, table, score)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside right center", handlelength=3)
    figure.suptitle(data_of(table))
    return figure


def lines(ax: Axes, table: pd.DataFrame, score: str = "accuracy") -> None:
    """One line per model and regime, over the SNRs. Crosses mark the paper's accuracy."""
    order, paper = snr_order(table), published_accuracies(table)
    paper = paper.assign(SNR=paper["snr_db"].map(snr_label)).query("SNR in @order")
    groups = summarise(table, score).groupby(["model", "name", "regime"], sort=False)
    # Models measured at one SNR alone stand side by side, so that none hides another.
    lone = [key for key, line in groups if len(line) == 1]
    shifts = dict(zip(lone, 0.07 * (np.arange(len(lone)) - (len(lone) - 1) / 2), strict=True))
    for (model, name, regime), line in groups:
        line = line.assign(x=line["SNR"].map(order.index)).sort_values("x")
        ax.errorbar(
            line["x"] + shifts.get((model, name, regime), 0),
            line["mean"],
            line["error"] if line["error"].notna().any() else None,
            ls=DASHES[regime] if len(line) > 1 else "none",
            label=f"{name}, {regime}",
            capsize=2,
            markersize=4.5,
            mfc=None if line["variant"].iloc[0] == "full" else "white",
            **look(model),
        )
    if score == "accuracy" and len(paper):
        model, regime, caveat = paper[["model", "regime", "caveat"]].iloc[0]
        label = f"{model}, {regime}, published" + (f"\n({caveat})" if caveat else "")
        at = paper["SNR"].map(order.index)
        ax.plot(at, paper["published"], "+", color="crimson", ms=8, mew=1.3, label=label)
    ax.set_xticks(range(len(order)), order)
    ax.set(xlabel="Test SNR", ylabel=f"{SCORES[score]} (%)")
    ax.grid(axis="y", lw=0.4)
    bottom, top = ax.get_ylim()
    ax.set_ylim(max(bottom, -2), min(top, 102))


def bars(table: pd.DataFrame) -> Figure:
    """The accuracy of each model or variant, one panel per SNR."""
    summary, order = summarise(table), snr_order(table)
    columns = 3 if len(order) in (3, 5, 6) else 2
    height_in = 0.6 + 0.22 * summary["name"].nunique()
    figure, axes = panels(len(order), columns, height_in, 0.6, sharex=True, sharey=True)
    for ax, snr in zip(axes, order, strict=True):
        rows = summary[summary["SNR"] == snr]
        drawn = ax.barh(
            rows["name"],
            rows["mean"],
            xerr=rows["error"] if rows["error"].notna().any() else None,
            color=[look(model)["color"] for model in rows["model"]],
            capsize=2,
        )
        for bar, variant in zip(drawn, rows["variant"], strict=True):
            bar.set_alpha(1 if variant == "full" else 0.5)
        ax.bar_label(drawn, fmt="%.1f", padding=2, size="small")
        ax.set(title=snr, xlim=(0, 115), xticks=range(0, 101, 20))
        ax.spines.bottom.set_bounds(0, 100)
    axes[0].invert_yaxis()
    figure.suptitle(f"{data_of(table)}, {table['regime'].iloc[0]}")
    figure.supxlabel("Accuracy (%)", size="medium")
    return figure
