"""The figures that several notebooks draw."""

import hashlib
import re
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from threadpoolctl import threadpool_limits

from rotorlab.config.settings import home
from rotorlab.data.disk import written_whole
from rotorlab.errors import RotorlabError
from rotorlab.report.claims import published_accuracies
from rotorlab.report.labels import SCORES, data_of
from rotorlab.report.style import MARKERS, PALETTE, legend_beside, literal, looks, panels
from rotorlab.report.tables import interval, named, snr_order, varying
from rotorlab.training.results import Results

MAX_PANELS = 12


def scores(table: pd.DataFrame, score: str = "accuracy") -> Figure:
    """Curves over a setting that was swept, or else over the SNR; or else bars."""
    if table.empty:
        raise RotorlabError("there are no results to plot")
    swept = re.findall(r"([\w.]+)=", " ".join(table["sweep"].dropna().unique()))
    x = next((key for key in swept if table[key].nunique() > 1), "SNR")
    if x == "SNR" and table["snr_db"].nunique(dropna=False) == 1:
        return bars(table, score)
    rows = named(table)
    if x != "SNR":
        for column in ("line", "sweep"):  # what is left of them names a curve
            point = rf"(, |^){re.escape(x)}=(\(.*?\)|\[.*?\]|[^,]*)"
            rows[column] = rows[column].fillna("").str.replace(point, "", regex=True)
        # A row that has no value of `x`, as a baseline has no option, gives a level line.
        values = sorted(rows[x].dropna().unique())
        rows[x] = [values if pd.isna(value) else value for value in rows[x]]
        rows = rows.explode(x, ignore_index=True)
        rows[x] = pd.Categorical([*map(_tick, rows[x])], [*map(_tick, values)])
    groups = rows.groupby(["data"] + ["SNR"] * (x != "SNR"), observed=True, sort=False)
    figure, axes = panels(len(groups), 2, 2.8, sharey=True)
    for ax, (title, group) in zip(axes, groups, strict=True):
        sns.pointplot(group, x=x, y=score, ax=ax, **looks(rows))
        regime = [*rows["regime"][:1]] * (not varying(rows, ["regime"]))  # or else each line has it
        ax.set(title=literal(", ".join([*title, *regime])), ylabel=f"{SCORES[score]} (%)")
        ax.set_xlabel({"windows.train": "Training windows per class"}.get(x, x))
        ax.set_ylim(max(ax.get_ylim()[0], -2), min(ax.get_ylim()[1], 102))
        ax.grid(axis="y", lw=0.4)
    legend_beside(figure)
    return figure


def mark_published(ax: Axes, table: pd.DataFrame) -> None:
    """Crosses at the paper's own accuracies, on a plot of these rows against their SNR."""
    order, paper = snr_order(table), published_accuracies(table)
    if len(paper := paper[paper["SNR"].isin(order)]):
        model, regime, caveat = paper[["model", "regime", "caveat"]].iloc[0]
        label = f"{model}, {regime}, published" + (f"\n({caveat})" if caveat else "")
        at = paper["SNR"].map(order.index)
        ax.plot(at, paper["published"], "+", color="crimson", ms=8, mew=1.3, label=label, zorder=3)
        ax.legend()


def _tick(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def bars(table: pd.DataFrame, score: str = "accuracy") -> Figure:
    """One bar per model or variant, and one panel per data set and SNR."""
    rows = named(table).sort_values("SNR", kind="stable")
    groups = rows.groupby([*varying(rows, ["data"]), "SNR"], observed=True, sort=False)
    look = looks(named(table))
    look = {key: look[key] for key in ("hue", "hue_order", "palette")} | {
        "order": look["hue_order"]
    }
    columns, height_in = 3 if len(groups) in (3, 5, 6) else 2, 0.6 + 0.22 * len(look["order"])
    figure, axes = panels(len(groups), columns, height_in, 0.6, sharex=True, sharey=True)
    for ax, (title, group) in zip(axes, groups, strict=True):
        sns.barplot(group, x=score, y="line", errorbar=interval, legend=False, ax=ax, **look)
        for line, mean in group.groupby("line")[score].mean().items():
            ax.text(118, look["order"].index(line), f"{mean:.1f}", ha="right", va="center", size=7)
        ax.set(
            title=", ".join(title), xlim=(0, 118), xticks=range(0, 101, 25), xlabel="", ylabel=""
        )
        ax.spines.bottom.set_bounds(0, 100)
    regime = [*rows["regime"][:1]] * (not varying(rows, ["regime"]))
    figure.suptitle(literal(", ".join([data_of(table), *regime])))
    figure.supxlabel(f"{SCORES[score]} (%)", size="medium")
    return figure


def learning_curves(results: Results) -> Figure:
    """Each model's training loss, and its validation accuracy if it has any, over the seeds."""
    history = results.history().merge(named(results.table)[["key", "line"]].drop_duplicates("key"))
    look = looks(named(results.table))
    palette = dict(zip(look["hue_order"], look["palette"], strict=True))
    titles = {"loss": "Training loss", "validation_accuracy": "Validation accuracy"}
    shown = [name for name in titles if name in history]
    figure, axes = panels(len(shown), 2, 2.3)
    for ax, name in zip(axes, shown, strict=True):
        sns.lineplot(history, x="epoch", y=name, hue="line", palette=palette, errorbar=None, ax=ax)
        ax.set(xlabel="Epoch", ylabel=titles[name], yscale="log" if name == "loss" else "linear")
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    legend_beside(figure)
    figure.suptitle(title_of(results))
    return figure


def weights_by_class(results: Results, domains: list[str]) -> Figure:
    """The weight that attention gave to each domain of features, in the first seed's run."""
    weights = pd.DataFrame(results.stack("domain_weights")[0], columns=domains)
    weights["class"] = np.array(_classes(results))[results.stack("labels")[0]]
    figure, (ax,) = panels(1, 1, 2.4)
    sns.barplot(weights.melt("class"), x="class", y="value", hue="variable", errorbar=None, ax=ax)
    ax.set(xlabel="", ylabel="Mean attention weight")
    ax.tick_params("x", rotation=30, rotation_mode="xtick")
    legend_beside(figure)
    figure.suptitle(title_of(results))
    return figure


def confusion_matrices(results: Results) -> Figure:
    """One for each model and SNR, in per cent of the true class, over all seeds."""
    groups, classes = _groups(results), _classes(results)
    columns = min(len(groups), 2 if len(groups) == 4 or len(classes) > 10 else 3)
    size_in = 6.2 / max(2, columns)
    figure, axes = panels(len(groups), columns, size_in, 1.3, sharex=True, sharey=True)
    for ax, (name, group) in zip(axes, groups.items(), strict=True):
        counts = group.stack("confusion").sum(0)
        percent = 100 * counts / counts.sum(1, keepdims=True)
        ax.imshow(percent, cmap="Blues", vmin=0, vmax=100)
        size = min(8, 165 / columns / len(classes))
        for row, col in np.argwhere(percent > 0.5):
            colour = "white" if percent[row, col] > 55 else "black"
            text = f"{percent[row, col]:.0f}"
            ax.text(col, row, text, ha="center", va="center", size=size, c=colour, in_layout=False)
        ax.set_xticks(range(len(classes)), classes, rotation=90, size=7)
        ax.set_yticks(range(len(classes)), classes, size=7)
        ax.tick_params(length=0)
        ax.label_outer()
        ax.spines[:].set(visible=True, linewidth=0.4)
        ax.set_title(f"{name}: {np.trace(counts) / counts.sum():.1%}")
    figure.suptitle(title_of(results))
    figure.supxlabel("Predicted class", size="medium")
    figure.supylabel("True class", size="medium")
    return figure


def tsne_maps(results: Results) -> Figure:
    """One for each model and SNR, of what the last layer receives in the first seed's run."""
    groups, classes = _groups(results), _classes(results)
    columns = 2 if len(groups) == 4 else 3
    figure, axes = panels(len(groups), columns, 5.8 / columns)
    figure.set_figheight(max(figure.get_figheight(), 0.3 + 0.19 * len(classes)))  # for the legend
    for ax, (name, group) in zip(axes, groups.items(), strict=True):
        embeddings, labels = group.stack("embedding"), group.stack("labels")
        for points in map(_tsne, embeddings[:1]):
            for index in range(len(classes)):
                colour, marker = PALETTE[index % len(PALETTE)], MARKERS[index % len(MARKERS)]
                ax.plot(*points[labels[0] == index].T, marker, c=colour, ms=2.5, mew=0)
        ax.set(title=name, xticks=[], yticks=[])
        ax.spines[:].set(visible=True, linewidth=0.4)
    figure.legend(axes[0].lines, classes, loc="outside right center", markerscale=2)
    figure.suptitle(title_of(results))
    return figure


def title_of(results: Results) -> str:
    """What all the rows have in common."""
    rows = named(results.table)
    shared = (rows[column].unique() for column in ("data", "name", "SNR", "regime"))
    return literal(", ".join(values[0] for values in shared if len(values) == 1))


def _groups(results: Results) -> dict[str, Results]:
    rows = named(results.table).sort_values("SNR", kind="stable")
    groups = rows.groupby(varying(rows, ["line", "SNR"]) or ["SNR"], observed=True, sort=False)
    return {
        ", ".join(name): replace(results, table=results.table.loc[group.index])
        for name, group in list(groups)[:MAX_PANELS]
    }


def _classes(results: Results) -> list[str]:
    return [*map(literal, results.run.task.dataset.classes)]


def _tsne(embedding: np.ndarray) -> np.ndarray:
    """It is slow, so each map is kept, under a hash of what it shows."""
    settings = {"perplexity": min(30, (len(embedding) - 1) / 3), "max_iter": 500, "random_state": 0}
    name = hashlib.sha256(embedding.tobytes() + repr((embedding.shape, settings)).encode())
    path = home() / "tsne" / f"{name.hexdigest()[:20]}.npy"
    with suppress(OSError, ValueError, EOFError):
        return np.load(path, allow_pickle=False)
    if not embedding.any():  # a collapsed model, which t-SNE would turn into NaN
        return embedding[:, :2]
    from sklearn.manifold import TSNE

    with threadpool_limits(1):  # on a busy machine, two threads take a hundred times as long
        points = TSNE(**settings).fit_transform(embedding.astype(np.float32))
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with written_whole(path) as file:
            np.save(file, points)
    return points
