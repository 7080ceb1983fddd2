"""A question of the robustness study: its rows of runs.csv, as a table and as a figure."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from rotorlab.config.settings import OURS
from rotorlab.report.style import MARKERS, PALETTE, data_of, look, panels, snr_label
from rotorlab.report.tables import half_interval

PLAIN = "rotornet, standard recipe"


@dataclass
class Question:
    """`rows` of runs.csv, with the `entrant` and the `case` that they are shown under."""

    rows: pd.DataFrame
    conclude: Callable[["Question"], str]
    score: str = "accuracy"

    @cached_property
    def summary(self) -> pd.DataFrame:
        percent = self.rows.assign(percent=100 * self.rows[self.score])
        groups = percent.groupby(["entrant", "case"], sort=False)["percent"]
        return groups.agg(mean="mean", error=half_interval)

    @property
    def means(self) -> pd.DataFrame:
        """Entrants by cases."""
        order = {"index": self.rows["entrant"].unique(), "columns": self.rows["case"].unique()}
        return self.summary["mean"].unstack().reindex(**order)

    @property
    def label(self) -> str:
        return "AUROC (%)" if self.score == "auroc" else "Accuracy (%)"

    @property
    def caption(self) -> str:
        seeds, steps = self.rows["seed"].nunique(), self.rows["steps"].max()
        repeats = "splits" if self.score == "auroc" else "seeds"
        spread = f"mean ± 95% interval over up to {seeds} {repeats}" if seeds > 1 else "one seed"
        length = "" if pd.isna(steps) else f"; {steps:,} steps for every network"
        snr = snr_label(self.rows["snr_db"].iloc[0])
        return f"{self.label} on {data_of(self.rows)}, {snr}{length}; {spread}."

    def answer(self) -> str:
        return self.conclude(self)

    def table(self) -> pd.DataFrame:
        cells = self.means.map("{:.1f}".format, na_action="ignore")
        return cells.rename_axis(index="Model", columns=None).reset_index()

    def figure(self) -> Figure:
        """A row of dots for each entrant. Cases of the form `panel: case` share a panel."""
        entrants = list(self.means.index)
        by_panel: dict[str, list[str]] = {}
        for case in self.means:
            by_panel.setdefault(case.rpartition(": ")[0], []).append(case)
        figure, axes = panels(len(by_panel), 2, 0.42 * len(entrants), 1.2, sharex=True, sharey=True)
        for ax, (title, cases) in zip(axes, by_panel.items(), strict=True):
            for index, case in enumerate(cases):
                values = self.summary.xs(case, level="case").reindex(entrants)
                ax.errorbar(
                    values["mean"],
                    np.arange(len(entrants)) + 0.13 * (index - (len(cases) - 1) / 2),
                    xerr=values["error"] if values["error"].notna().any() else None,
                    fmt=MARKERS[index % len(MARKERS)],
                    color=PALETTE[index % len(PALETTE)],
                    ms=4.5,
                    label=case.rpartition(": ")[2],
                )
            for band in range(0, len(entrants), 2):
                ax.axhspan(band - 0.5, band + 0.5, color="0.95", lw=0, zorder=0)
            ax.set_yticks(range(len(entrants)), entrants)
            ax.set(title=title, xlabel=self.label, ylim=(len(entrants) - 0.5, -0.5))
            ax.set_xlim(max(-2, ax.get_xlim()[0]), min(102, ax.get_xlim()[1]))
            ax.grid(axis="x", lw=0.4)
        if len(self.means.columns) > 1:
            figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
        figure.suptitle(f"{data_of(self.rows)}, {snr_label(self.rows['snr_db'].iloc[0])}")
        return figure


@dataclass
class Cost(Question):
    """Accuracy against what it costs. `rows` may have a `latency_ms`."""

    def costs(self) -> pd.DataFrame:
        columns = {"n_parameters": "Parameters", "train_seconds": "Training time (s)"}
        columns |= {"latency_ms": "CPU time a window (ms)"} if "latency_ms" in self.rows else {}
        means = self.rows.groupby("entrant", sort=False)[list(columns)].mean()
        return means.astype(float).rename(columns=columns)

    def table(self) -> pd.DataFrame:
        costs = self.costs().map(lambda cost: f"{cost:,.0f}" if cost >= 100 else f"{cost:.3g}")
        return super().table().join(costs, on="Model")

    def figure(self) -> Figure:
        costs, accuracy = self.costs(), self.means.iloc[:, 0]
        figure, axes = panels(costs.shape[1], 3, 2.0, 0.9, sharey=True)
        for ax, column in zip(axes, costs, strict=True):
            for index, (entrant, cost) in enumerate(costs[column].items()):
                model = entrant.partition(",")[0]
                style = look(model) | {"mfc": "white"} if entrant == PLAIN else look(model)
                style["marker"] = style["marker"] if model == OURS else MARKERS[index]
                ax.plot(cost, accuracy[entrant], ls="none", ms=7, label=entrant, **style)
            ax.set(xlabel=column, xlim=(0, 1.12 * costs[column].max()))
            ax.locator_params("x", nbins=4)
        axes[0].xaxis.set_major_formatter(EngFormatter(sep=""))
        axes[0].set_ylabel(self.label)
        figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
        figure.suptitle(f"{data_of(self.rows)}, {snr_label(self.rows['snr_db'].iloc[0])}")
        return figure
