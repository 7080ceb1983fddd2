"""Figures of which classes a model tells apart: confusion matrices and t-SNE."""

import numpy as np
from matplotlib.figure import Figure
from sklearn.manifold import TSNE

from rotorlab.report.findings import at_focus, own_model
from rotorlab.report.style import MARKERS, PALETTE, data_of, literal, panels
from rotorlab.report.tables import with_labels
from rotorlab.training.results import Results


def views(results: Results) -> dict[str, Results]:
    """Of one data set, the rows to show per `SNR` and per `model`, where there are several."""
    rows = {"SNR": own_model(results), "model": at_focus(results)}
    several = {per: shown for per, shown in rows.items() if len(_groups(shown, per)) > 1}
    return several or {"SNR": rows["SNR"]}


def _groups(results: Results, per: str) -> dict[str, Results]:
    column = "name" if per == "model" else "SNR"
    table = with_labels(results.table).sort_values("snr_db", kind="stable")
    return {name: Results(rows, results.arrays) for name, rows in table.groupby(column, sort=False)}


def _title(results: Results, per: str) -> str:
    first = with_labels(results.table).iloc[0]
    shared = first["name" if per == "SNR" else "SNR"]
    return f"{data_of(results.table)}, {shared}, {first['regime']}"


def confusion_matrices(results: Results, per: str) -> Figure:
    """One matrix per `SNR` or per `model`, in per cent of the true class, over all seeds."""
    groups, classes = _groups(results, per), [*map(literal, results.stack("classes")[0])]
    columns = 2 if len(groups) == 4 or len(classes) > 10 else 3
    figure, axes = panels(len(groups), columns, 6.2 / columns, 1.3, sharex=True, sharey=True)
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
    figure.suptitle(_title(results, per))
    figure.supxlabel("Predicted class", size="medium")
    figure.supylabel("True class", size="medium")
    return figure


def tsne_maps(results: Results, per: str) -> Figure:
    """One map per `SNR` or per `model`, of the first seed's sample of test windows."""
    groups, classes = _groups(results, per), [*map(literal, results.stack("classes")[0])]
    columns = 2 if len(groups) == 4 else 3
    figure, axes = panels(len(groups), columns, 5.8 / columns)
    figure.set_figheight(max(figure.get_figheight(), 0.3 + 0.19 * len(classes)))  # for the legend
    for ax, (name, group) in zip(axes, groups.items(), strict=True):
        points, labels = _tsne(group.stack("embedding")[0]), group.stack("labels")[0]
        for index in range(len(classes)):
            colour, marker = PALETTE[index % len(PALETTE)], MARKERS[index % len(MARKERS)]
            ax.plot(*points[labels == index].T, marker, c=colour, ms=2.5, mew=0)
        ax.set(title=name, xticks=[], yticks=[])
        ax.spines[:].set(visible=True, linewidth=0.4)
    figure.legend(axes[0].lines, classes, loc="outside right center", markerscale=2)
    figure.suptitle(_title(results, per))
    return figure


def _tsne(embedding: np.ndarray) -> np.ndarray:
    embedding = embedding.astype(np.float32)
    if not embedding.any():  # a collapsed model, which t-SNE would turn into NaN
        return embedding[:, :2]
    perplexity = min(30, (len(embedding) - 1) / 3)
    return TSNE(perplexity=perplexity, max_iter=500, random_state=0).fit_transform(embedding)
