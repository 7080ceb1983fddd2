"""Figures of what happens inside a model while it trains, and afterwards."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from rotorlab.report.style import PALETTE, data_of, look, panels, snr_label
from rotorlab.report.tables import with_labels
from rotorlab.results import Results


def _over_epochs(ax: Axes, results: Results, name: str, scale: float = 1, **style: object) -> None:
    values = results.stack(f"history/{name}")
    if values.size:
        ax.plot(np.arange(values.shape[1]) + 1, scale * values.mean(0), **style)  # type: ignore[arg-type]
        ax.set_xlabel("Epoch")
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))


def _title(results: Results) -> str:
    first = results.table.iloc[0]
    return f"{data_of(results.table)}, {snr_label(first['snr_db'])}, {first['regime']}"


def learning_curves(results: Results) -> Figure:
    """Each model's training loss, and its validation accuracy if the study has validation."""
    validated = results.stack("history/validation_accuracy").size > 0
    figure, axes = panels(1 + validated, 2, 2.3)
    for (model, name), _ in with_labels(results.table).groupby(["model", "name"], sort=False):
        rows, colour = results.where(model=model), look(model)["color"]
        _over_epochs(axes[0], rows, "loss", color=colour, label=name)
        if validated:
            _over_epochs(axes[1], rows, "validation_accuracy", 100, color=colour)
            axes[1].set_ylabel("Validation accuracy (%)")
    axes[0].set(ylabel="Training loss", yscale="log")
    figure.legend(loc="outside right center")
    figure.suptitle(_title(results))
    return figure


def nalf_schedule(results: Results, low_weight: float, high_weight: float) -> Figure:
    """NALF's threshold over the epochs, and the mean weight that it gave at each SNR."""
    figure, (left, right) = panels(2, 2, 2.2)
    _over_epochs(left, results, "threshold", color="black")
    for snr_db in np.sort(results.table["snr_db"].unique()):
        hard = results.where(snr_db=snr_db).stack("history/hard_share").mean(0)
        weights = low_weight + (high_weight - low_weight) * hard
        right.plot(np.arange(len(hard)) + 1, weights, label=snr_label(snr_db))
    right.sharex(left)
    left.set(ylabel="Threshold on the true class's probability", ylim=(0, 1.02))
    right.set(xlabel="Epoch", ylabel="Mean weight of a training window")
    figure.legend(loc="outside right center", title="SNR")
    figure.suptitle(f"{data_of(results.table)}, {results.table['regime'].iloc[0]}")
    return figure


def domain_weights(results: Results, domains: list[str]) -> Figure:
    """The weight that attention gives to each domain, as a mean per class."""
    weights, labels = results.stack("domain_weights")[0], results.stack("labels")[0]
    classes = results.stack("classes")[0]
    means = np.array([weights[labels == index].mean(0) for index in range(len(classes))])
    figure, (ax,) = panels(1, 1, 2.4)
    width = 0.8 / len(domains)
    for index, domain in enumerate(domains):
        x = np.arange(len(classes)) + (index - (len(domains) - 1) / 2) * width
        ax.bar(x, means[:, index], width, label=domain, color=PALETTE[index])
    ax.set_xticks(range(len(classes)), classes, rotation=30, ha="right")
    ax.set_ylabel("Mean attention weight")
    figure.legend(loc="outside right center")
    figure.suptitle(_title(results))
    return figure
