"""The robustness study's questions, each with its figure, its table and a computed answer."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from rotorlab.config import BORROWED, EQUAL, OURS
from rotorlab.report.style import MARKERS, PALETTE, data_of, look, panels, snr_label
from rotorlab.report.tables import half_interval

PLAIN = "rotornet, standard recipe"
NOISES = ["white", "pink", "machine", "impulsive, by power", "impulsive, by dispersion"]
PUBLISHED_AUROC = {"a random forest": 85.5, "WDCNN": 74.5}  # Vieira et al., without 0 hp


@dataclass
class Question:
    """`rows` of runs.csv, with the `entrant` and the `case` that they are shown under."""

    name: str
    title: str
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


def questions(
    table: pd.DataFrame, latency_ms: Mapping[str, float] | None = None
) -> dict[str, Question]:
    """Those that these rows of runs.csv can answer, by name."""
    table = table.assign(entrant=table["model"].where(table["variant"] != EQUAL, PLAIN))
    own = table[table["variant"] != BORROWED]  # each entrant, trained in its own way
    white = table.query("protocol == 'time_split' and noise == 'white' and train_noise != 'mix'")
    recipes = white.query("recipe == 'standard' or regime != 'clean'").sort_values(
        "recipe", ascending=False, kind="stable"
    )
    suffix = recipes["recipe"].map({"standard": "", "rotornet": ", RotorNet's recipe"})
    recipes = recipes.assign(entrant=recipes["model"], case=recipes["regime"] + suffix)
    leak = own.query("regime == 'matched'")
    shared = np.where(
        leak["train_noise"] == "shared", " after adding the noise (leaky)", " (leaky)"
    )
    leak = leak.assign(
        case=np.where(leak["protocol"] == "shuffled", "shuffled" + shared, "time_split")
    )
    noise = own.query("regime == 'augmented'")
    kind = noise["noise"].where(noise["noise"] != "impulsive", "impulsive, by " + noise["scaling"])
    trained = noise["train_noise"].map({"white": "white noise", "mix": "a mix"})
    noise = noise.assign(case="Trained on " + trained + ": " + kind)
    cost = own.loc[own.index.intersection(white.index)].query("regime == 'augmented'")
    cost = cost.assign(case="augmented")
    if latency_ms:
        cost["latency_ms"] = cost["model"].map(latency_ms)

    def held_out(protocol: str) -> pd.DataFrame:
        rows = own[own["protocol"] == protocol]
        return rows.assign(case=rows["fold"].astype(str) + " held out")

    bearing = held_out("unseen_bearing").assign(case="AUROC")
    asked = [
        Question("recipe", "Architecture or recipe?", recipes, _recipe),
        Question("leakage", "How much does leakage flatter?", leak, _leakage),
        Question("noise", "What about other noise?", noise, _noise),
        Question("unseen_load", "Another load?", held_out("unseen_load"), _condition),
        Question("unseen_speed", "Another speed?", held_out("unseen_speed"), _condition),
        Question("unseen_bearing", "Another bearing?", bearing, _bearing, "auroc"),
        Cost("cost", "What does it cost?", cost, _cost),
    ]
    return {question.name: question for question in asked if not question.rows.empty}


def _recipe(question: Question) -> str:
    means = question.means.drop(columns="clean")
    by_recipe = (means.max(axis=1) - means.min(axis=1)).mean()
    by_model = (means.max() - means.min()).mean()
    model, case = means.stack().idxmax()
    return (
        f"Among the ways to train with noise, the choice moves one model by {by_recipe:.1f} points "
        f"on average. Under one of them, the best and the worst model lie {by_model:.1f} points "
        f"apart. So the **{'recipe' if by_recipe > by_model else 'architecture'}** matters more "
        f"here. The best pair is `{model}` under *{case}*, with {means.loc[model, case]:.1f}%. "
        f"Trained without noise, the models average {question.means['clean'].mean():.1f}%."
    )


def _leakage(question: Question) -> str:
    gains = question.means.sub(question.means["time_split"], axis=0)
    alone, shared = gains.iloc[:, 1], gains.iloc[:, 2]
    return (
        f"Dealing overlapping windows at random changes accuracy by {alone.mean():+.1f} points on "
        "average. If the noise is added before the windows are cut, so that both sides share it "
        f"too, the change is {shared.mean():+.1f} points, and {shared.max():+.1f} for "
        f"`{shared.idxmax()}`."
    )


def _noise(question: Question) -> str:
    white, mix = (
        [question.means[f"Trained on {trained}: {kind}"].mean() for kind in NOISES]
        for trained in ("white noise", "a mix")
    )
    changes = "; ".join(
        f"{k} {a:.1f}% to {b:.1f}%" for k, a, b in zip(NOISES, white, mix, strict=True)
    )
    return (
        f"For models trained on white noise, the hardest noise is *{NOISES[np.argmin(white)]}*."
        f" Training on a mix takes the models' mean accuracy from: {changes}."
    )


def _condition(question: Question) -> str:
    means = question.means.mean(axis=1).sort_values(ascending=False)
    ranked = ", ".join(f"`{entrant}` {mean:.1f}%" for entrant, mean in means.items())
    note = " Only `rotornet`, by its own recipe, trains on copies at the other stated speeds."
    hardest = question.means.mean().idxmin()
    return f"Over all folds: {ranked}. The hardest is {hardest}.{note * (OURS in means)}"


def _bearing(question: Question) -> str:
    means = question.means["AUROC"].sort_values(ascending=False)
    splits = question.rows.groupby("entrant")["seed"].nunique()
    ranked = ", ".join(f"`{name}` {mean:.1f} ({splits[name]})" for name, mean in means.items())
    answer = f"Macro AUROC, with the number of splits: {ranked}."
    if question.rows["dataset"].iloc[0] == "cwru_ends":
        published = " and ".join(f"{auroc} for {name}" for name, auroc in PUBLISHED_AUROC.items())
        answer += (
            f" Vieira et al. report {published}, also without noise, but leave out the 0 hp files. "
            "The features of `envelope` were designed with these same 18 bearings in view, so its "
            "figure is optimistic."
        )
    return answer


def _cost(question: Question) -> str:
    accuracy = question.means.iloc[:, 0]
    costs = question.rows.groupby("entrant")[["n_parameters", "train_seconds"]].mean()

    def about(entrant: str) -> str:
        size, seconds = costs.loc[entrant]
        return f"`{entrant}` ({accuracy[entrant]:.1f}%, {size:,.0f} parameters, {seconds:.1f} s)"

    return (
        f"The most accurate is {about(accuracy.idxmax())}. The smallest is "
        f"{about(costs['n_parameters'].idxmin())}, and the quickest to train is "
        f"{about(costs['train_seconds'].idxmin())}."
    )
